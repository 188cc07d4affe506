/* Numbers in place of an algorithm's symbols. Choosing a schedule needs magnitudes, not proofs, so
 * nothing here need be exact: what is legal is decided by the transforms. */
#pragma once

#include "analysis/evaluate.h"
#include "auto/auto.h"
#include "base/bug.h"

/* A definition with more variables than this is left as it is. */
enum { MAX_AXES = 20 };

/* Up to SHORT_EXTENT values are as good as named channels; from LONG_EXTENT they fill vectors. */
enum { SHORT_EXTENT = 4, LONG_EXTENT = 16 };

/* A set of one definition's variables, numbered with the pure ones first. */
typedef uint32_t Axes;

static inline Axes axis_bit(int axis)
{
    ASSERT(axis >= 0 && axis <= MAX_AXES);
    return (Axes)1 << axis;
}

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

/* A subscript, as a slope along each axis plus an offset. */
typedef struct {
    double slopes[MAX_AXES];
    RealInterval offset;
    Axes axes;      /* that it changes with */
    Axes irregular; /* along which it takes steps of no fixed pattern */
    Axes cyclic;    /* along which it goes up by one, but starts again now and then */
    bool indirect;  /* it may be anywhere, as when it rests on data */
} AffineSubscript;

/* What is not among the hints has its default, or else a size that is typical of its arrays. */
Estimator estimator_create(Arena *arena, const Algorithm *algorithm, Hints given);
double estimate_invariant(Estimator *estimator, const Expr *expr);
/* Of an interval of a box that bounds_analyse found. */
RealInterval estimate_interval(Estimator *estimator, Interval interval);

/* `subscripts` has one for each variable in scope, and remembers those of expressions. */
const AffineSubscript *estimate_subscript(Estimator *estimator, Map *subscripts, const Expr *expr);
/* What it covers while each axis that it has a slope along covers its own interval. */
RealInterval affine_subscript_span(const AffineSubscript *subscript, const RealInterval *axes);
