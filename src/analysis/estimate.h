/* Numbers in place of an algorithm's symbols. Choosing and reporting need magnitudes, not proofs,
 * so nothing here need be exact, and nothing that decides what is legal may rest on it. */
#pragma once

#include "analysis/evaluate.h"

/* The value that a size or param is expected to have. */
typedef struct {
    const Variable *variable;
    Scalar value;
} Hint;

typedef VEC(Hint) Hints;

typedef struct {
    Arena *arena;
    Hints hints; /* one for every size and param, in the order of the arguments */
    Environment environment;
} Estimator;

/* Both ends are included. */
typedef struct {
    double low, high;
} RealInterval;

static inline double real_interval_length(RealInterval interval)
{
    return interval.high > interval.low ? interval.high - interval.low + 1 : 1;
}

RealInterval real_interval_join(RealInterval a, RealInterval b);

/* What is not among the hints has its default, or else a size that is typical of its arrays. */
Estimator estimator_create(Arena *arena, const Algorithm *algorithm, Hints given);
double estimate_invariant(Estimator *estimator, const Expr *expr);
/* Of an interval of a box that bounds_analyse found. */
RealInterval estimate_interval(Estimator *estimator, Interval interval);
/* Nothing is further from 0 than MAX_COORDINATE. */
double within_reach(double value);
/* How many steps the loop takes each time, and in a whole call; for NULL, 1. */
double estimate_steps(Estimator *estimator, const Repeat *repeat);
double estimate_runs(Estimator *estimator, const Repeat *repeat);
