/* `--watch`: a job that is done again whenever one of its source files is saved. */
#pragma once

#include "cli/job.h"

/* Does as job_perform does, each time in a new job with the model's options. An error in a
 * file only ends that round, so this returns only for wrong usage. */
Status job_watch(const Job *model);
