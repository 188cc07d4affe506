/* The functions of the maths library. A call stays an EXPR_CALL until lowering, which puts the
 * function's body in its place. So schedules see `exp`, and not its polynomial. */
#pragma once

#include "program/expr.h"

/* One function at one type, f32 or f64. */
struct MathsFunction {
    const char *name; /* "exp" */
    Exprs parameters; /* variables */
    const Expr *body; /* of operations, other calls, and picks among constants */
    Exprs parts;      /* of the body, operands first */
    const int *slots; /* MAX_ARITY for each part: where its operands are among the parts */
    /* The operations, picks and calls that usual arguments need. A call costs what these do. */
    Exprs usual;
};

/* A body that has a rare case is a select, whose condition holds for usual arguments. */
const MathsFunction *maths_function_create(Arena *arena, const char *name, Exprs parameters,
                                           const Expr *body, bool has_rare_case);
Scalar maths_apply(const MathsFunction *function, const Scalar *arguments);
