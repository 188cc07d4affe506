/* `-D MR=4,6,8`: a variant for each combination of values. */
#pragma once

#include "cli/job.h"

/* As job_schedule, but a schedule that has swept knobs gives way to one variant for each
 * combination of them. One that is refused is left out, with a warning. */
bool job_schedule_sweeps(Job *job);
