/* tegel auto: prints the schedule that the other commands use when they are given none. */
#include "cli/job.h"

static Status print_schedule(Job *job)
{
    if (job->options.schedules.count)
        return command_misused(job->command, "auto chooses the schedule itself, so leave out %s",
                               job->options.schedules.items[0]);
    if (!job_read_algorithm(job) || !job_bind_inputs(job) ||
        !compiler_check_defines(job->compiler, job->bounds->algorithm->source))
        return STATUS_FAULT;
    fputs(job_choose_schedule(job)->text, stdout);
    return STATUS_SUCCESS;
}

const Command auto_command = {
    .name = "auto",
    .usage = "ALG [NAME=VALUE...] [OPTION...]",
    .summary = "Prints a schedule, chosen without running anything",
    .details =
        "The other commands choose in the same way when given no SCHED. Sizes, or input files,\n"
        "say what to make it fast for; it is right at every size. Its doubtful choices are knobs\n"
        "for `tegel tune`. Unless --exact is given, it reorders float reductions where that "
        "pays.\n\n"
        "Options:\n"
        "  --variation N    Prints another good schedule, as tune tries "
        "them\n" PREPARE_OPTION COMMON_OPTIONS "\n"
        "Examples:\n"
        "  tegel auto harris.alg > harris.sched\n"
        "  tegel auto matmul.alg M=1 K=4096 N=4096 --exact\n",
    .taker = FOR_AUTO,
    .work = print_schedule,
};
