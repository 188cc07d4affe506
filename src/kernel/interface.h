/* A kernel as C sees it: its name, its header, and the source of its entry point. */
#pragma once

#include "ir/ir.h"
#include "program/algorithm.h"
#include "runtime/tensors.h"
#include "target/target.h"

/* `wanted` if a C function can be called that, else NULL after an error. If `wanted` is NULL, the
 * nearest such name to the algorithm's. */
const char *interface_name(const Algorithm *algorithm, const char *wanted,
                           Diagnostics *diagnostics);

/* The symbols of one target's machine code. */
typedef struct {
    const Target *target;
    const char *parts[TEGEL_PART_COUNT];
} Build;

/* In order of preference. */
typedef VEC(Build) Builds;

/* One of a library's kernels. Callers give the first so many of its arguments. */
typedef struct {
    const Algorithm *algorithm;
    int given;
    Builds builds;
} EntryPoint;

/* The last two have no algorithm unless some arguments are prepared. */
enum { ENTRY_PLAIN, ENTRY_PREPARE, ENTRY_RUN, ENTRY_COUNT };

const char *interface_header(Arena *arena, const EntryPoint *entries, const char *name);
/* Defines the header's functions, in LLVM's IR. */
const char *interface_entry(Arena *arena, const EntryPoint *entries, const char *name);
