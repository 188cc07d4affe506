/* A kernel as C sees it: its name, its header, and the source of its entry point. */
#pragma once

#include "algorithm/algorithm.h"
#include "ir/ir.h"
#include "target/target.h"

/* `wanted` if a C function can be called that, else NULL after an error. If `wanted` is NULL, the
 * nearest such name to the algorithm's. */
const char *interface_name(const Algorithm *algorithm, const char *wanted,
                           Diagnostics *diagnostics);

const char *interface_header(Arena *arena, const Algorithm *algorithm, const Target *target,
                             const char *name);

/* Defines the header's functions. `kernel` and `shapes` are the symbols of the algorithm's code and
 * of interface_shapes's. */
const char *interface_entry(Arena *arena, const Algorithm *algorithm, const char *name,
                            const char *kernel, const char *shapes);

/* A kernel of the tiny stage that takes the algorithm's arguments and one more, where it writes the
 * extents of each array in turn. NULL after an error. */
Kernel *interface_shapes(Context *context, const Algorithm *algorithm, const char *name,
                         Diagnostics *diagnostics);
