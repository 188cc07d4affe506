/* A kernel as a library for C programs: its machine code, an entry point, the runtime, a header. */
#pragma once

#include "algorithm/algorithm.h"
#include "ir/ir.h"
#include "target/target.h"

/* Whether the path ends in .so, .a or .o. */
bool library_has_extension(const char *path);

/* Writes `path`, and beside it a header with the extension .h; each appears whole or not at all.
 * `kernel` is the algorithm's arith stage. The C function is called `name`, which must be an
 * identifier; if that is NULL, one is made from the algorithm's. Runs $CC (else cc) and $AR (else
 * ar). False after an error. */
bool library_write(Arena *arena, const Algorithm *algorithm, const Kernel *kernel,
                   const Target *target, const char *name, const char *path,
                   Diagnostics *diagnostics);
