/* What follows from a loop tree: every box, every loop's count, the lanes of each register tile and
 * the shape of each array's storage. The conditions of transforms that rest on boxes are judged
 * here, so a tree that has a plan can always be lowered. */
#pragma once

#include "analysis/estimate.h"
#include "schedule/tree.h"

typedef struct Plan Plan;

/* Why a tree has no plan. */
typedef struct {
    Span demand; /* the line of the script whose condition fails */
    const char *message;
    Span cause;              /* in the algorithm, with `note`; may be nowhere */
    const char *note, *help; /* may be NULL */
} Problem;

/* NULL, with `problem` filled in, if:
 * - a vectorized leaf has a dimension with no constant bound, or too large a tile, or its lanes
 *   would run along a `for` variable of an update that does not accumulate;
 * - a loop unrolled in full has no constant bound on its count, or too large a one;
 * - a sliding array's box does not move as `slide` needs;
 * - an array stored on the stack or in registers has no constant bound, or too large a one;
 * - a copy's box has no bound;
 * - a range that depends on data is cut outside size-1 cuts of the variables that it uses.
 * It takes time in step with the whole tree. */
const Plan *plan_build(Arena *arena, const Bounds *bounds, const Target *target, const Tree *tree,
                       Problem *problem);

/* The variable that a vectorized leaf's lanes run along; NULL if none is longer than 1. */
const Variable *plan_lanes(const Plan *plan, const Node *leaf);
/* An access_stride (analysis/access.h) in the array's buffer. The subscripts are those from
 * dimension `first` on. */
double plan_stride(const Plan *plan, Estimator *estimator, Map *axes, const Array *array,
                   const Expr *const *subscripts, int first, int axis);
/* All the points of a leaf. */
Domain plan_domain(const Plan *plan, const Node *leaf);
/* A constant bound on how many values the variable takes in all, or INT64_MAX. */
int64_t plan_variable_bound(const Plan *plan, const Node *leaf, const Variable *variable);
/* The tree with its boxes and storage, in the user's names. */
void plan_print(const Plan *plan, Text *out);
