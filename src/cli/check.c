/* tegel check: holds schedules to the reference interpreter. */
#include "cli/job.h"
#include "cli/report.h"

static Status check(Job *job)
{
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
        "  --tolerance X    The largest relative error allowed to a schedule that reorders\n"
        "  --seed N         For the sizes and data; 0 by default\n" COMMON_OPTIONS "\n"
        "Examples:\n"
        "  tegel check blur.alg tiled.sched sliding.sched\n"
        "  tegel check matmul.alg packed.sched M=1000 K=1001 N=1003\n"
        "  tegel check lookup.alg fast.sched ids=random:0..100 V=100 --stages\n",
    .taker = FOR_CHECK,
    .work = check,
};
