/* The files that the build puts inside the compiler: the maths library, the schedule library and
 * templates. The Makefile's EMBEDDED lists them. */
#pragma once

#include "base/source.h"

/* Sorted by path, which is relative to the top of the project, and ended by a NULL path. */
extern const Source embedded_files[];

/* The file at a path such as "schedules/lib/gemm.sched", or NULL. */
const Source *embedded_find(const char *path);
