/* The files that the build puts inside the compiler: the libraries of maths, algorithms and
 * schedules, and templates. The Makefile's EMBEDDED lists them. */
#pragma once

#include "base/source.h"

/* Ended by a NULL path. Paths are from the top of the project, but for the built runtime. */
extern const Source embedded_files[];

/* The file at a path such as "schedules/lib/gemm.sched", or NULL. */
const Source *embedded_find(const char *path);
bool source_is_built_in(const Source *source);
