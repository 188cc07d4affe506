#include "cli/job.h"

#include "base/clock.h"
#include "cli/crash.h"
#include "cli/report.h"
#include "cli/watch.h"
#include "kernel/shape_class.h"
#include "plan/prepare.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void show_times(const Compiler *compiler)
{
    double total = 0;
    EACH (time, compiler->pipeline.times) {
        fprintf(stderr, "%9.3f ms  %s\n", time.seconds * 1e3, time.name);
        total += time.seconds;
    }
    fprintf(stderr, "%9.3f ms  total\n", total * 1e3);
}

Status job_perform(Job *job)
{
    /* The reference needs no machine, so it does not matter if there is no such target here. */
    const char *name = job->options.reference ? "host" : job->options.target;
    const Target *target;
    Status status = command_find_target(job->arena, name, &target);
    if (status != STATUS_SUCCESS)
        return status;

    job->compiler = compiler_create(job->arena, target, &job->diagnostics);
    job->compiler->defines = job->options.defines;
    job->compiler->exact = job->options.exact;
    job->compiler->variation = (int)job->options.variation;
    job->compiler->pipeline.verifies =
        job->options.verify || job->options.stages || job->options.ir;
    crash_watch(job->compiler);
    status = job->command->work(job);
    crash_watch(NULL);

    EACH (diagnostic, job->diagnostics.list)
        EACH (remark, diagnostic->remarks)
            if (remark.span.source)
                VEC_PUSH(job->arena, job->blamed, remark.span.source);
    command_report(&job->diagnostics);
    if (job->options.time_passes)
        show_times(job->compiler);
    if (job->call)
        call_release(job->call);
    compiler_release(job->compiler);
    return status;
}

Status job_run(Arena *arena, const Command *command, int count, char *const *words)
{
    Job job = {.arena = arena, .command = command, .diagnostics.arena = arena};
    if (!invocation_parse(arena, command, count, words, &job.options))
        return STATUS_USAGE;
    if (job.options.prepare && job.options.stages)
        return command_misused(command,
                               "--stages takes a kernel as one whole, so leave out --prepare");
    return job.options.watch ? job_watch(&job) : job_perform(&job);
}

const Source *job_read_file(Job *job, const char *path)
{
    const Source *source = source_read(job->arena, path);
    if (!source)
        diagnostic_error(&job->diagnostics, (Span){0}, "cannot read %s: %s", path,
                         source_problem(errno));
    return source;
}

const Bounds *job_prepare(Job *job)
{
    const Call *call = call_create(job->arena, job->bounds);
    bool *chosen = NEW_ARRAY(job->arena, bool, call->bindings.count);
    for (const char *at = job->options.prepare; at; at = strchr(at, ',')) {
        at += *at == ',';
        const char *name = arena_string(job->arena, at, strcspn(at, ","));
        const CallBinding *named = call_find(call, name);
        if (!named || (named->array && named->array->kind != ARRAY_INPUT)) {
            diagnostic_help(
                diagnostic_error(&job->diagnostics, named ? named->span : (Span){0},
                                 "`%s` is no input, param or size, so it cannot be prepared", name),
                "list what stays the same over many calls, as in `--prepare w,b`");
            return NULL;
        }
        EACH (binding, call->bindings)
            chosen[binding_at] |= binding == named;
    }
    return bounds_prepare(job->arena, job->bounds, chosen);
}

bool job_read_algorithm(Job *job)
{
    const Source *source = job_read_file(job, job->options.algorithm);
    double start = clock_seconds();
    job->bounds = source ? compiler_read(job->compiler, source) : NULL;
    /* A library has its plain entry points too. */
    if (job->bounds && job->options.prepare &&
        (job->command->taker != FOR_COMPILE || job->options.emit))
        job->bounds = job_prepare(job);
    job->reading_seconds = clock_seconds() - start;
    return job->bounds;
}

Variant *job_make_variant(Job *job, const Source *script)
{
    if (job->chosen_for)
        return compiler_schedule(job->compiler, job->chosen_for, script);
    Variant *variant = compiler_schedule(job->compiler, job->bounds, script);
    return variant ? variant_specialise(job->compiler, variant, job->assumptions) : NULL;
}

static bool add_variant(Job *job, const Source *script)
{
    Variant *variant = job_make_variant(job, script);
    if (variant)
        VEC_PUSH(job->arena, job->variants, variant);
    return variant;
}

Hints job_hints(const Job *job)
{
    Hints hints = {0};
    EACH (binding, job->call->bindings)
        if (binding->variable && binding->bound)
            VEC_PUSH(job->arena, hints, (Hint){binding->variable, binding->value});
    return hints;
}

Assumptions job_values(const Job *job)
{
    Assumptions values = {0};
    EACH (binding, job->call->bindings)
        if (binding->variable && binding->bound && !scalar_type_is_float(binding->type))
            VEC_PUSH(job->arena, values,
                     (Assumption){binding_at, binding->value.i, binding->value.i});
    return values;
}

const Source *job_choose_schedule(Job *job)
{
    Classifier classifier =
        classifier_create(job->arena, job->bounds->algorithm, job->compiler->target);
    Assumptions constants = classifier_keep_constants(job->arena, &classifier, job_values(job));
    return choose_for_any_call(job->compiler, job->bounds, constants, job_hints(job));
}

/* A call that cannot be made has no class, and the command will say why. */
static bool specialise_variants(Job *job)
{
    if (!job_bind(job))
        return false;
    Call *call = call_copy(job->arena, job->call);
    sizes_typical(job->bounds, call);
    Hints hints = {0};
    if (call_resolve(call, &(Diagnostics){.arena = job->arena})) {
        Classifier classifier =
            classifier_create(job->arena, job->bounds->algorithm, job->compiler->target);
        const Bucket *buckets = class_of_call(job->arena, &classifier, call->arguments);
        job->assumptions = class_assumptions(job->arena, &classifier, buckets);
        hints = class_hints(job->arena, &classifier, buckets);
    }
    EACH (variant, job->variants)
        job->variants.items[variant_at] =
            variant_specialise(job->compiler, variant, job->assumptions);
    if (job->variants.count)
        return true;
    job->chosen_for = compiler_specialise(job->compiler, job->bounds, job->assumptions);
    return add_variant(job, compiler_choose(job->compiler, job->chosen_for, hints));
}

static bool make_variants(Job *job, bool for_call)
{
    if (!job_read_algorithm(job))
        return false;
    bool sound = for_call || job->options.schedules.count ||
                 (job_bind(job) &&
                  add_variant(job, job->command->taker == FOR_COMPILE
                                       ? compiler_choose(job->compiler, job->bounds, (Hints){0})
                                       : job_choose_schedule(job)));
    EACH (path, job->options.schedules) {
        const Source *script = job_read_file(job, path);
        sound &= script && add_variant(job, script);
    }
    fputs(text_string(&job->compiler->printed), stderr);
    return sound && (!for_call || specialise_variants(job)) &&
           compiler_check_defines(job->compiler, job->bounds->algorithm->source);
}

bool job_schedule(Job *job)
{
    return make_variants(job, false);
}

bool job_schedule_for_call(Job *job)
{
    return make_variants(job, true);
}

bool job_size_trial(Job *job, Trial *trial)
{
    sizes_typical(job->bounds, trial->call);
    return call_resolve(trial->call, &job->diagnostics) &&
           !job_report_call(job, work_estimate(job->bounds, trial->call, &trial->work));
}

Data job_find_data(Job *job, const Trial *trial)
{
    Runner runner;
    if (!runner_prepare(job->compiler, job->variants.items[0], (int)job->options.threads, &runner))
        return (Data){0};
    Data data =
        data_find(trial, &runner, (DataOptions){.seed = job->options.seed}, &job->diagnostics);
    job_report_call(job, data.refusal);
    return data;
}

static bool check_job(Job *job, bool quick, CheckReport *report)
{
    CheckOptions options = {.seed = job->options.seed,
                            .tolerance = job->options.tolerance,
                            .stages = job->options.stages,
                            .quick = quick,
                            .threads = (int)job->options.threads};
    return check_variants(job->compiler, job->variants, job->call, options, report);
}

bool job_check(Job *job, CheckReport *report)
{
    return check_job(job, false, report);
}

bool job_check_briefly(Job *job, CheckReport *report)
{
    if (!check_job(job, true, report))
        return false;
    if (check_report_failed(report))
        report_verdicts(report, stderr);
    return !check_report_failed(report);
}

Status job_report_call(Job *job, const char *failure)
{
    if (!failure)
        return STATUS_SUCCESS;
    command_report(&job->diagnostics);
    fputs(failure, stderr);
    return STATUS_FAULT;
}
