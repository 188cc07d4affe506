/* tegel compile: a kernel as a library for C programs, or the text of any stage on the way. */
#include "cli/job.h"
#include "kernel/forms.h"
#include "kernel/library.h"
#include "kernel/output.h"
#include "plan/prepare.h"

#include <string.h>

/* The values on the command line get code of their own, in front of that for all others. */
static void add_given_values(Job *job, Compiler *compiler, Variant *variant)
{
    Assumptions values = job_values(job);
    const Preparation *preparation = variant->bounds->algorithm->preparation;
    if (!values.count || (preparation && !preparation->is_settled))
        return;
    const Variant *special = NULL;
    if (job->options.schedules.count) {
        special = variant_specialise(compiler, variant, values);
    } else {
        const Bounds *bounds = compiler_specialise(compiler, variant->bounds, values);
        int reported = job->diagnostics.list.count;
        special =
            compiler_schedule(compiler, bounds, compiler_choose(compiler, bounds, job_hints(job)));
        job->diagnostics.list.count = reported;
    }
    if (special)
        variant_add_special_case(compiler, variant, special);
}

static bool emit(Job *job)
{
    const char *path = job->options.output;
    const char *text = variant_text(job->compiler, job->variants.items[0], job->options.emit);
    if (!text)
        return false;
    /* Adding --emit to a command that builds a library must not put text in the library's place. */
    if (!path || library_has_extension(path) || strcmp(path, "-") == 0) {
        fputs(text, stdout);
        return true;
    }
    return output_write_text(path, text, &job->diagnostics);
}

static const Target *find_another_target(Job *job, TargetVariants targets, const char *name)
{
    const Target *target = target_find(job->arena, name, &job->diagnostics);
    for (int i = 0; target && i < targets.count; i++) {
        const Target *other = targets.items[i].compiler->target;
        bool alike = other->architecture == target->architecture && !target->gpu;
        if (alike && other->extensions != target->extensions)
            continue;
        diagnostic_help(diagnostic_error(&job->diagnostics, (Span){0},
                                         "one library cannot choose between %s and %s", other->name,
                                         target->name),
                        alike ? "they need the same instructions, so name only one"
                              : "it chooses among CPUs of one architecture; build one for each");
        return NULL;
    }
    return target;
}

static const Source *given_script(const Job *job)
{
    return job->options.schedules.count ? job->variants.items[0]->report.sources.items[0] : NULL;
}

/* A schedule may ask about the target, so it is run again for each. */
static Variant *schedule_for(Job *job, Compiler *compiler, const Bounds *bounds)
{
    const Source *script = given_script(job);
    Variant *variant = compiler_schedule(
        compiler, bounds, script ? script : compiler_choose(compiler, bounds, (Hints){0}));
    if (variant)
        add_given_values(job, compiler, variant);
    return variant;
}

/* All the targets hold what the first does. */
static bool add_prepared(Job *job, TargetVariants targets)
{
    const Bounds *bounds = job_prepare(job);
    bounds =
        bounds ? compiler_settle(job->compiler, bounds, given_script(job), job_hints(job)) : NULL;
    for (TargetVariant *at = targets.items; bounds && at < targets.items + targets.count; at++) {
        at->prepared = schedule_for(job, at->compiler, bounds);
        if (at->prepared)
            at->prepared->preparer = compiler_schedule_preparer(
                at->compiler, bounds->algorithm, bounds->algorithm->preparation, job_hints(job));
        if (!at->prepared || !at->prepared->preparer)
            return false;
    }
    return bounds;
}

static Status add_target(Job *job, TargetVariants *targets, const char *name)
{
    const Target *target = find_another_target(job, *targets, name);
    if (!target)
        return STATUS_USAGE;
    Compiler *compiler = compiler_create(job->arena, target, &job->diagnostics);
    compiler->defines = job->compiler->defines;
    compiler->exact = job->compiler->exact;
    compiler->pipeline.verifies = job->compiler->pipeline.verifies;
    Variant *variant = schedule_for(job, compiler, job->bounds);
    VEC_PUSH(job->arena, *targets, (TargetVariant){compiler, variant});
    return variant ? STATUS_SUCCESS : STATUS_FAULT;
}

static Status build(Job *job)
{
    const Invocation *options = &job->options;
    TargetVariants targets = {0};
    VEC_PUSH(job->arena, targets, (TargetVariant){job->compiler, job->variants.items[0]});
    for (const char *rest = options->more_targets; *rest; rest += 1 + strcspn(rest + 1, ",")) {
        Status status =
            add_target(job, &targets, arena_string(job->arena, rest + 1, strcspn(rest + 1, ",")));
        if (status != STATUS_SUCCESS)
            return status;
    }
    if (options->prepare && !add_prepared(job, targets))
        return STATUS_FAULT;
    LibraryOptions library = {options->output, options->name, options->dependencies};
    return library_write(targets, library, &job->diagnostics) ? STATUS_SUCCESS : STATUS_FAULT;
}

static Status compile(Job *job)
{
    const Invocation *options = &job->options;
    if (options->emit && !form_is_known(options->emit))
        return command_misused(job->command, "--emit takes " FORM_NAMES ", not `%s`",
                               options->emit);
    if (!options->emit && !options->output)
        return command_misused(job->command, "say what to make: -o FILE, or --emit STAGE");
    if (!options->emit && !library_has_extension(options->output))
        return command_misused(job->command, "%s must end in .so, .a or .o", options->output);
    if (options->emit && *options->more_targets)
        return command_misused(job->command, "--emit shows one target at a time");
    if (!job_schedule(job) || !job_bind_inputs(job))
        return STATUS_FAULT;
    add_given_values(job, job->compiler, job->variants.items[0]);
    if (options->emit)
        return emit(job) ? STATUS_SUCCESS : STATUS_FAULT;
    return build(job);
}

const Command compile_command = {
    .name = "compile",
    .usage = "ALG [SCHED] [NAME=VALUE...] (-o FILE | --emit STAGE) [OPTION...]",
    .summary = "Builds a library for C programs, or prints a stage",
    .details =
        "Sizes and integer params that are given get code of their own, with them as constants.\n"
        "The library is right for all other values too.\n\n"
        "Options:\n"
        "  -o FILE          A .so, .a or .o; its header is written beside it\n"
        "  --name NAME      Of the C function; by default the algorithm's\n"
        "  -MD              Also writes a .d file, which tells Make what was read\n"
        "  --target A,B     Builds for both; each call takes the best that can run\n"
        "  --emit STAGE     Prints " FORM_NAMES " instead\n" PREPARE_OPTION COMMON_OPTIONS "\n"
        "Examples:\n"
        "  tegel compile blur.alg tiled.sched -o libblur.so\n"
        "  tegel compile blur.alg tiled.sched -o blur.a --name smooth --target x86-64-v3\n"
        "  tegel compile blur.alg H=1080 W=1920 -o libblur.so\n"
        "  tegel compile blur.alg tiled.sched --emit asm\n",
    .taker = FOR_COMPILE,
    .work = compile,
};
