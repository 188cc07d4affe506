/* tegel explain: shows what a schedule does at some sizes, and what holds it back. */
#include "tools/explain/explain.h"

#include "cli/job.h"
#include "kernel/output.h"

#include <unistd.h>

static Status show(Job *job, const Call *call)
{
    ExplainOptions options = {(int)job->options.threads, job->options.profile,
                              job->options.seconds};
    Explanation *explanation =
        explanation_create(job->compiler, job->variants.items[0], call, options);
    if (!explanation)
        return STATUS_FAULT;
    fputs(explanation_text(explanation, command_wants_colour(STDOUT_FILENO)), stdout);
    if (!job->options.html)
        return STATUS_SUCCESS;
    const char *page = explanation_page(explanation);
    return page && output_write_text(job->options.html, page, &job->diagnostics) ? STATUS_SUCCESS
                                                                                 : STATUS_FAULT;
}

static Status show_with_data(Job *job, const Trial *trial)
{
    Call *call = job_find_data(job, trial).call;
    if (!call)
        return STATUS_FAULT;
    Status status = show(job, call);
    call_release(call);
    return status;
}

static Status explain(Job *job)
{
    if (job->options.profile && job->compiler->target->gpu)
        return command_misused(job->command, "--profile is for CPU targets");
    if ((job->options.html && !output_check(job->options.html, &job->diagnostics)) ||
        !job_schedule_for_call(job) || !job_bind_inputs(job))
        return STATUS_FAULT;
    Trial trial = {job->call};
    if (!job_size_trial(job, &trial))
        return STATUS_FAULT;
    return job->options.profile ? show_with_data(job, &trial) : show(job, job->call);
}

const Command explain_command = {
    .name = "explain",
    .usage = "ALG [SCHED] [NAME=VALUE...] [OPTION...]",
    .summary = "Shows a schedule's loops and arrays, and what slows it down",
    .details =
        "The figures are for one call, and sizes that are left out are chosen. Nothing is run\n"
        "without --profile.\n\n"
        "Options:\n"
        "  --profile        Measures each definition's time, and this machine's limits\n"
        "  --seconds X      To spend on timing, and again on sampling; 0.5 by default\n"
        "  --html FILE      Also writes a page, with pictures of the tiles and every stage\n"
        "  --seed N         For random inputs; 0 by default\n" PREPARE_OPTION COMMON_OPTIONS "\n"
        "Examples:\n"
        "  tegel explain blur.alg tiled.sched H=2160 W=3840\n"
        "  tegel explain matmul.alg packed.sched --profile --html packed.html\n",
    .taker = FOR_EXPLAIN,
    .work = explain,
};
