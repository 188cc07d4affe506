/* Chooses a schedule from an algorithm's structure and its likely sizes, without running it. */
#pragma once

#include "analysis/bounds.h"
#include "target/target.h"

/* The value that a size or param is expected to have. */
typedef struct {
    const Variable *variable;
    Scalar value;
} Hint;

typedef VEC(Hint) Hints;

/* An ordinary script, called "auto", that the target accepts. With `exact` it reorders no float
 * reduction. The hints are for any of the sizes and params; the script is right for all values. */
const Source *auto_schedule(Arena *arena, const Bounds *bounds, const Target *target, Hints hints,
                            bool exact);
