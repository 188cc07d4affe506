/* tegel check: holds schedules to the reference interpreter. */
#include "cli/job.h"
#include "cli/report.h"
#include "tools/grad/differences.h"

static Status check_gradient(Job *job)
{
    if (job->options.schedules.count)
        return command_misused(job->command, "--grad checks the algorithm alone, so leave out %s",
                               job->options.schedules.items[0]);
    if (!job_read_algorithm(job) || !job_bind_inputs(job) ||
        !compiler_check_defines(job->compiler, job->bounds->algorithm->source))
        return STATUS_FAULT;
    GradVerdicts verdicts = gradient_check(job->compiler, job->bounds, job->options.gradient,
                                           job->call, job->options.seed, job->options.tolerance);
    bool has_failed = !verdicts.count;
    EACH (verdict, verdicts) {
        printf("%s: ", verdict.name);
        if (verdict.failure)
            printf("WRONG\n  %s\n", verdict.failure);
        else if (!verdict.compared)
            printf("NOT CHECKED: it has no element where the result is finite and smooth\n");
        else
            printf("agrees with central differences at %d elements, within %.0e\n",
                   verdict.compared, verdict.error);
        has_failed |= verdict.failure || !verdict.compared;
    }
    return has_failed ? STATUS_FAULT : STATUS_SUCCESS;
}

static Status check(Job *job)
{
    if (job->options.checks_gradient)
        return check_gradient(job);
    if (job->options.gradient.of)
        return command_misused(job->command, "--of goes with --grad");
    CheckReport report;
    if (!job_schedule(job) || !job_bind_inputs(job) || !job_check(job, &report))
        return STATUS_FAULT;
    report_verdicts(&report, stdout);
    report_coverage(&report, stdout);
    return check_report_failed(&report) ? STATUS_FAULT : STATUS_SUCCESS;
}

const Command check_command = {
    .name = "check",
    .usage = "ALG [SCHED...] [NAME=VALUE...] [OPTION...]",
    .summary = "Tests schedules against the reference interpreter",
    .details =
        "Inputs that are left out are random. Sizes that are left out take awkward values: 0, 1,\n"
        "primes, and either side of each tile size. A schedule must give the reference's bits,\n"
        "unless it reorders a float reduction.\n\n"
        "Options:\n"
        "  --stages         Also simulates each stage, and names the first that is wrong\n"
        "  --grad           Instead holds what `tegel grad` prints to central differences, in f64\n"
        "  --of A,B         With --grad: the inputs and params; by default every float input\n"
        "  --tolerance X    The largest relative error allowed to a schedule that reorders\n"
        "  --seed N         For the sizes and data; 0 by default\n" PREPARE_OPTION COMMON_OPTIONS
        "\n"
        "Examples:\n"
        "  tegel check blur.alg tiled.sched sliding.sched\n"
        "  tegel check matmul.alg packed.sched M=1000 K=1001 N=1003\n"
        "  tegel check lookup.alg fast.sched ids=random:0..100 V=100 --stages\n",
    .taker = FOR_CHECK,
    .work = check,
};
