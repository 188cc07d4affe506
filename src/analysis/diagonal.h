/* Two variables that an expression uses only through one sum, as a stencil's `img[y + r]` uses `y`
 * and `r`. Its values then repeat along diagonals, and one dimension holds them all. */
#pragma once

#include "program/expr.h"

/* The expression is the same with `sum` for `unit`, and 0 for `scaled`. */
typedef struct {
    const Variable *unit, *scaled;
    int64_t scale;
    const Expr *sum; /* unit + scale * scaled */
} Diagonal;

/* Whether each of the expressions uses the two so. */
bool diagonal_find(ExprPool *pool, Exprs exprs, const Variable *a, const Variable *b,
                   Diagonal *diagonal);
