/* How an access moves along each of a definition's variables. The planner's choice of lanes, the
 * automatic scheduler and the reports all ask here. */
#pragma once

#include "analysis/estimate.h"
#include "base/bug.h"

/* The automatic scheduler leaves a definition with more variables as it is. */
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

/* A subscript, as a slope along each axis plus an offset. */
typedef struct {
    double slopes[MAX_AXES];
    RealInterval offset;
    Axes axes;      /* that it changes with */
    Axes irregular; /* along which it takes steps of no fixed pattern */
    Axes cyclic;    /* along which it goes up by one, but starts again now and then */
    Axes turns;     /* along which it goes round a few values */
    Axes divided;   /* along which it is a quotient by what is known only at run time */
    bool is_sum;    /* of variables and invariants, so that its slopes are exact */
    bool indirect;  /* it may be anywhere, as when it rests on data */
} AffineSubscript;

/* Makes the variable an axis. `subscripts` has one for each variable that is known, and remembers
 * those of expressions. Any other variable may be anywhere, and does not change along an axis. */
AffineSubscript *subscripts_add_axis(Map *subscripts, const Variable *variable, int axis);
const AffineSubscript *estimate_subscript(Estimator *estimator, Map *subscripts, const Expr *expr);
/* What it covers while each axis that it has a slope along covers its own interval. */
RealInterval affine_subscript_span(const AffineSubscript *subscript, const RealInterval *axes);

/* How many elements an access moves for one step along the axis; infinite if it has no pattern.
 * `distances` has, for each dimension, how many elements apart its neighbours lie. */
double access_stride(int rank, const AffineSubscript *const *subscripts, const double *distances,
                     int axis);
