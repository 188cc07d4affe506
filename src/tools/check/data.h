/* Random inputs that an algorithm accepts. Integers may be subscripts or the ends of ranges, so
 * they are drawn from narrower and narrower ranges until a call succeeds. */
#pragma once

#include "kernel/runner.h"
#include "tools/check/sizes.h"

typedef struct {
    uint64_t seed;
    Guard guard;
    bool negatives; /* floats run from -1, not from 0 */
} DataOptions;

typedef struct {
    Call *call;          /* with all its arrays, and the runner's outputs; NULL if nothing suited */
    const char *refusal; /* why the last attempt failed; NULL after an error in the diagnostics */
    bool narrowed;       /* some integers do not cover their type */
} Data;

/* Fills the inputs that have neither an array nor a range, in a copy of the trial's call. */
Data data_find(const Trial *trial, const Runner *runner, DataOptions options,
               Diagnostics *diagnostics);
