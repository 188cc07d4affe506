/* Holds a derived gradient to central differences. Both are worked out in f64, by the reference. */
#pragma once

#include "kernel/runner.h"
#include "tools/grad/grad.h"

typedef struct {
    const char *name; /* of the input or param */
    int compared;     /* elements */
    int skipped;      /* where the result jumps, has a corner, or is not finite */
    double error;     /* the largest, relative to the gradient's size */
    const char *failure;
} GradVerdict;

typedef VEC(GradVerdict) GradVerdicts;

/* `given` has whatever the user bound. A negative tolerance is the usual one. There are no verdicts
 * after an error. */
GradVerdicts gradient_check(Compiler *compiler, const Bounds *bounds, GradOptions options,
                            const Call *given, uint64_t seed, double tolerance);
