/* tegel run: one call of a kernel, from files to files. */
#include "cli/files/array_file.h"
#include "cli/job.h"
#include "kernel/forms.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_SHOWN = 32 };

/* FNV-1a of the elements' bytes. Every NaN counts as the same one. */
static uint32_t checksum(const Buffer *buffer)
{
    uint32_t hash = 0x811C9DC5;
    int64_t size = scalar_type_bytes(buffer->type);
    for (int64_t i = 0; i < buffer->count; i++) {
        bool is_nan = isnan(buffer_get_double(buffer, i));
        for (int64_t byte = i * size; byte < (i + 1) * size; byte++)
            hash = (hash ^ (is_nan ? UINT8_MAX : buffer->data[byte])) * 0x01000193;
    }
    return hash;
}

static const char *element_text(Arena *arena, const Buffer *buffer, int64_t position)
{
    return scalar_format(arena, buffer->type, buffer_get(buffer, position));
}

/* As a list of lists. Returns the position after them. */
static int64_t show_elements(Arena *arena, const Buffer *buffer, int dimension, int64_t position)
{
    if (dimension == buffer->shape.rank) {
        fputs(element_text(arena, buffer, position), stdout);
        return position + 1;
    }
    putchar('[');
    for (int64_t i = 0; i < buffer->shape.extents[dimension]; i++) {
        fputs(i ? ", " : "", stdout);
        position = show_elements(arena, buffer, dimension + 1, position);
    }
    putchar(']');
    return position;
}

static void show_statistics(Arena *arena, const Buffer *buffer)
{
    int64_t least = -1, most = -1, nans = 0;
    double sum = 0, low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < buffer->count; i++) {
        double value = buffer_get_double(buffer, i);
        nans += isnan(value) != 0;
        sum += isnan(value) ? 0 : value;
        if (value <= low)
            low = value, least = i;
        if (value >= high)
            high = value, most = i;
    }
    if (nans < buffer->count)
        printf("min %s, max %s, mean %.6g, ", element_text(arena, buffer, least),
               element_text(arena, buffer, most), sum / (double)(buffer->count - nans));
    if (nans)
        printf("%" PRId64 " NaN, ", nans);
    printf("checksum %08" PRIx32, checksum(buffer));
}

static void summarise(Arena *arena, const CallBinding *output)
{
    const Buffer *buffer = &output->buffer;
    printf("%s: %s ", output->name, buffer_describe(arena, buffer));
    if (buffer->count == 0) {
        fputs("is empty", stdout);
    } else if (buffer->count <= MOST_SHOWN) {
        fputs("= ", stdout);
        show_elements(arena, buffer, 0, 0);
    } else {
        show_statistics(arena, buffer);
    }
    putchar('\n');
}

/* The reference ignores the schedule, but a -D may be meant for it. */
static bool prepare_reference(Job *job)
{
    if (!job_read_algorithm(job))
        return false;
    EACH (path, job->options.schedules) {
        const Source *script = job_read_file(job, path);
        if (!script)
            return false;
        int reported = job->diagnostics.list.count;
        if (job->options.defines.count && !compiler_schedule(job->compiler, job->bounds, script)) {
            job->diagnostics.list.count = reported;
            return true;
        }
    }
    return compiler_check_defines(job->compiler, job->bounds->algorithm->source);
}

static bool prepare_ir(Job *job)
{
    const Source *text = job_read_algorithm(job) ? job_read_file(job, job->options.ir) : NULL;
    Variant *variant = text ? compiler_read_ir(job->compiler, job->bounds, text) : NULL;
    if (variant)
        VEC_PUSH(job->arena, job->variants, variant);
    return variant && compiler_check_defines(job->compiler, job->bounds->algorithm->source);
}

static bool has_every_input(Job *job)
{
    bool sound = true;
    EACH (binding, job->call->bindings)
        if (binding_is(binding, ARRAY_INPUT) && !job_assigned(job, binding->name)) {
            diagnostic_help(diagnostic_error(&job->diagnostics, binding->span,
                                             "nothing is given for the input %s", binding->name),
                            "add %s=FILE or %s=random", binding->name, binding->name);
            sound = false;
        }
    return sound;
}

static bool plan_outputs(Job *job, Outputs *outputs)
{
    bool sound = true;
    EACH (binding, job->call->bindings) {
        const char *path = job_destination(job, binding);
        if (path) {
            sound &= array_file_can_hold(binding, path, &job->diagnostics);
            VEC_PUSH(job->arena, *outputs,
                     array_file_output(job->arena, binding, path, job->pictures));
        }
    }
    return sound && outputs_check(*outputs, &job->diagnostics);
}

static bool make_runner(Job *job, Stage stage, Runner *runner)
{
    *runner = (Runner){.bounds = job->bounds, .threads = (int)job->options.threads};
    if (job->options.reference)
        return true;
    if (job->options.simulate)
        return form_suits_target(job->options.simulate, job->compiler->target, &job->diagnostics) &&
               (runner->kernel = variant_stage(job->compiler, job->variants.items[0], stage));
    return runner_prepare(job->compiler, job->variants.items[0], runner->threads, runner);
}

static Status run(Job *job)
{
    const Invocation *options = &job->options;
    Stage stage = STAGE_TILE;
    if (options->simulate && !stage_parse(options->simulate, &stage))
        return command_misused(job->command,
                               "--simulate takes tile, loop, tiny, arith or gpu, not `%s`",
                               options->simulate);
    if (options->reference && (options->ir || options->simulate))
        return command_misused(job->command, "--reference runs the algorithm itself, not any IR");
    if (options->ir && options->schedules.count)
        return command_misused(job->command, "--ir takes the place of a schedule");

    bool (*prepare)(Job *) = options->reference ? prepare_reference
                             : options->ir      ? prepare_ir
                                                : job_schedule_for_call;
    Outputs outputs = {0};
    Runner runner;
    if (!prepare(job) || !job_bind(job) || !has_every_input(job) ||
        !call_resolve(job->call, &job->diagnostics) || !plan_outputs(job, &outputs) ||
        !call_allocate(job->call, options->seed, GUARD_NONE, &job->diagnostics) ||
        !make_runner(job, stage, &runner))
        return STATUS_FAULT;

    job->compiler->activity = "the kernel";
    Status status = job_report_call(job, runner_call(&runner, job->call));
    job->compiler->activity = NULL;
    if (status != STATUS_SUCCESS || !outputs_write(outputs, &job->diagnostics))
        return STATUS_FAULT;
    EACH (binding, job->call->bindings)
        if (binding_is(binding, ARRAY_OUTPUT) && !job_destination(job, binding))
            summarise(job->arena, binding);
    return STATUS_SUCCESS;
}

const Command run_command = {
    .name = "run",
    .usage = "ALG [SCHED] NAME=VALUE... [OPTION...]",
    .summary = "Compiles an algorithm and runs it",
    .details =
        "NAME=VALUE gives an input or output a .npy, .png or .jpg file, or a param or size a\n"
        "number. NAME=random or NAME=random:0..N fills an input. An output that is given no file\n"
        "is summarised. An inout is read from NAME=FILE and written to NAME.next=FILE. With no\n"
        "SCHED, tegel chooses one for the call's shape class.\n\n"
        "Options:\n"
        "  --reference      Uses the plain interpreter, whatever the schedule and target\n"
        "  --simulate STAGE Runs the tile, loop, tiny, arith or gpu stage in the simulator\n"
        "  --ir FILE        Runs IR written by hand, on the algorithm's arguments\n"
        "  --seed N         For random inputs; 0 by default\n" COMMON_OPTIONS "\n"
        "Examples:\n"
        "  tegel run unsharp.alg fast.sched img=photo.jpg sigma=2 out=sharp.png\n"
        "  tegel run matmul.alg A=a.npy B=b.npy C=c.npy\n"
        "  tegel run matmul.alg A=random B=random M=2 K=3 N=4 --reference\n",
    .taker = FOR_RUN,
    .work = run,
};
