/* A reduction as a tuple of accumulators. Each starts from an identity, and each step brings a term
 * for each. Merging two tuples is a step whose terms are the second, so the same rule joins lanes
 * and partial results. lower/tile/reducer.c emits it.
 *
 * A fold, such as a sum, treats each accumulator on its own. A search takes all of a step's terms
 * or none, as one of them decides. */
#pragma once

#include "program/algorithm.h"

/* An accumulator that holds a variable of the step that a search took. */
typedef struct {
    int place;
    bool reverse;
} SearchOrder;

typedef struct {
    Combine combine;
    int count;
    const Expr *const *terms; /* the results come first */
    const Scalar *identities;

    /* Of a search: */
    int key, seen; /* the places of what it compares, and of whether there has been a step */
    VEC(SearchOrder) order; /* outermost first; these say which of two steps is the earlier */
    /* The key is no result, so a zero's sign is no matter; and it starts as the worst there is. A
     * search inside an expression is often unrolled, and then spills if its key runs ahead. */
    bool folds_key;
    bool breaks_ties; /* steps may arrive out of order, so `order` decides between equals */
} Reducer;

Reducer reducer_of_definition(ExprPool *pool, const Definition *definition);
/* For an EXPR_REDUCE, whose steps are taken in order. Gives the place of its result. */
Reducer reducer_of_expr(ExprPool *pool, const Expr *reduce, int *result);
