/* Solves `subscript == target` for the variables of a read's definition. */
#pragma once

#include "tools/grad/deriver.h"

typedef struct {
    Deriver *deriver;
    ExprPool *pool;
    StepList open;
    StepList solved; /* one that is certain to be in its range has none */
    Exprs solutions; /* for each of those, in terms of the open ones and the dimensions */
    Exprs tests;     /* what the subscripts ask beyond that */
    Exprs searches;  /* the same, of values that come from a table */
    /* The variables of the targets, with no range if they have no bounds. A stride splits one into
     * a quotient and a remainder, and `places` has each in terms of the first ones. */
    StepList dimensions;
    Exprs places;
    Map remainders; /* `e % c`, once `e // c` has been solved */
    bool has_holes, has_split;
} Solver;

/* A term of a sum, or a factor of a product. */
typedef struct {
    const Expr *expr;
    bool is_inverse; /* it is subtracted, or divides */
} Operand;

typedef VEC(Operand) Operands;

/* False if that would take a search. */
bool solver_run(Solver *solver, int rank, const Expr *const *subscripts,
                const Expr *const *targets);
const Expr *solver_substitute(const Solver *solver, const Expr *expr);
/* The ranges of the dimensions, and then of these steps. */
const Facts *solver_facts(const Solver *solver, StepList steps);

/* resample.c */

/* The values of a variable that reach one element, and the most that reach any. */
typedef struct {
    const Expr *first, *end, *most;
} Preimage;

/* For the step at `at`, which reaches `place` among the values of `element`, counted from 0. */
Preimage preimage_define(Deriver *deriver, StepList steps, int at, const Expr *place, Step element);
