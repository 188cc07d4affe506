/* tegel grad: prints the algorithm of a gradient. */
#include "cli/job.h"

static Status print_gradient(Job *job)
{
    if (job->options.schedules.count || job->options.assignments.count)
        return command_misused(
            job->command, "a gradient is for every size and schedule, so leave out %s",
            job->options.schedules.count ? job->options.schedules.items[0]
                                         : job->options.assignments.items[0].name);
    if (!job_read_algorithm(job) ||
        !compiler_check_defines(job->compiler, job->bounds->algorithm->source))
        return STATUS_FAULT;
    const Source *source =
        gradient_derive(job->arena, job->bounds, job->options.gradient, &job->diagnostics);
    if (!source || !compiler_read(job->compiler, source))
        return STATUS_FAULT;
    fputs(source->text, stdout);
    return STATUS_SUCCESS;
}

const Command grad_command = {
    .name = "grad",
    .usage = "ALG [OPTION...]",
    .summary = "Prints an algorithm for the gradient",
    .details =
        "It takes the same inputs and params, and OUT_grad in place of each float output OUT.\n"
        "It gives NAME_grad, the gradient of the sum of OUT * OUT_grad with respect to NAME.\n\n"
        "Options:\n"
        "  --of A,B         Float inputs and params; by default every float input\n"
        "  --saved C,D      Takes these arrays as inputs, and does not compute them again;\n"
        "                   `auto` chooses them\n"
        "  --forward        Prints the algorithm itself, with the saved arrays as more outputs\n"
        "  --constant E,F   Lets no gradient through these arrays\n"
        "  -D NAME=VALUE    Sets a const of the algorithm\n\n"
        "Examples:\n"
        "  tegel grad layernorm.alg > layernorm_grad.alg\n"
        "  tegel grad conv_layer.alg --of filter,bias --saved conv\n",
    .taker = FOR_GRAD,
    .work = print_gradient,
};
