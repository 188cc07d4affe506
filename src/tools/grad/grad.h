/* Reverse-mode differentiation, from an algorithm to the text of another. */
#pragma once

#include "analysis/bounds.h"

/* Each list is of names, with commas between them, and may be NULL. */
typedef struct {
    const char *of;       /* float inputs and params; by default every float input */
    const char *saved;    /* arrays that are passed in and not computed again, or "auto" */
    const char *constant; /* arrays that no gradient passes through */
    bool forward;         /* gives the algorithm itself, with the saved arrays as more outputs */
    bool in_f64;          /* with every float as an f64 */
} GradOptions;

/* The gradient of the sum of each float output times `OUTPUT_grad`, which is declared in its place.
 * The gradients are its outputs, in the order of `of`. NULL after an error. */
const Source *gradient_derive(Arena *arena, const Bounds *bounds, GradOptions options,
                              Diagnostics *diagnostics);
