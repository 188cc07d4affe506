/* How a float sum stays accurate at any length.
 *
 * A sum with many steps is *long*, and is taken in *runs*: each run is added up in the sum's own
 * type, and the runs are added in f64. A run is so many consecutive values of the sum's *run
 * variable*, counted from its first. That is part of what the sum means, so the
 * reference and every schedule that keeps the order of the steps give the same bits. */
#pragma once

#include "program/algorithm.h"

typedef struct {
    int64_t short_steps; /* a sum with more is long */
    int64_t run_steps;   /* the most in a run; a power of two */
} RunRules;

/* The language's. A run of f32 is then off by less than 1e-4 of the sum of its magnitudes. */
#define RUN_RULES ((RunRules){16384, 1024})

/* The place of the run variable among some steps: the last, but for a few constant ranges after it.
 * Gives the number of steps that those make together. */
int steps_choose_run(const Step *steps, int count, int64_t *weight);
/* How many values of a run variable make a run. */
int64_t run_length(RunRules rules, const Variable *variable);
/* Whether a step is the first of a run. The run variable is the first of these. */
const Expr *steps_start_run(ExprPool *pool, RunRules rules, const Step *steps, int count);
/* Whether there are more than `limit` steps. It reads no more than their ranges do. */
const Expr *steps_exceed(ExprPool *pool, const Step *steps, int count, int64_t limit);

/* The type that a sum of such terms runs in: f32 for the 16-bit floats, and otherwise their own. */
ScalarType sum_type(ScalarType term);
