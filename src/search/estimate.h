/* Numbers in place of an algorithm's symbols. Choosing a schedule needs magnitudes, not proofs, so
 * nothing here need be exact: what is legal is decided by the transforms. */
#pragma once

#include "bounds/evaluate.h"
#include "search/auto.h"

/* A definition with more variables than this is left as it is. */
enum { MAX_AXES = 20 };

/* A set of one definition's variables, numbered with the pure ones first. */
typedef uint32_t Axes;

static inline Axes axis_bit(int axis)
{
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
} Stretch;

static inline double stretch_length(Stretch stretch)
{
    return stretch.high > stretch.low ? stretch.high - stretch.low + 1 : 1;
}

Stretch stretch_join(Stretch a, Stretch b);

/* A subscript, as a slope along each axis plus an offset. */
typedef struct {
    double slopes[MAX_AXES];
    Stretch offset;
    Axes axes;      /* that it changes with */
    Axes irregular; /* along which it takes steps of no fixed pattern */
    bool wild;      /* it may be anywhere, as when it rests on data */
} Slant;

/* What is not among the hints has its default, or else a size that is typical of its arrays. */
Estimator estimator_create(Arena *arena, const Algorithm *algorithm, Hints given);
double estimate_invariant(Estimator *estimator, const Expr *expr);
/* Of an interval of a box that bounds_analyse found. */
Stretch estimate_interval(Estimator *estimator, Interval interval);

/* `slants` has one for each variable in scope, and remembers those of expressions. */
const Slant *estimate_slant(Estimator *estimator, Map *slants, const Expr *expr);
/* What it covers while each axis that it has a slope along covers its own stretch. */
Stretch slant_stretch(const Slant *slant, const Stretch *axes);
