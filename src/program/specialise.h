/* An algorithm for only some values of its sizes and params. It takes the same arguments, and has
 * the same variables and array ids, but a constant wherever a value is known. */
#pragma once

#include "program/algorithm.h"

/* That an integer or bool argument lies between two values, both included, and perhaps that it is a
 * multiple of a third. */
typedef struct {
    int argument;
    int64_t least, most;
    int64_t multiple; /* or 0 */
} Assumption;

typedef VEC(Assumption) Assumptions;

/* The invariant bool that says that they all hold. */
const Expr *assumptions_condition(const Algorithm *algorithm, Assumptions assumptions);
/* A copy that requires the invariant condition, with every value that it or a `require` fixes put
 * in. NULL if that would be no different. If callers will know of it, then as with any algorithm no
 * window cuts a short constant axis. */
const Algorithm *algorithm_specialise(const Algorithm *algorithm, const Expr *condition,
                                      bool callers_know);
/* A copy of an algorithm that was put together from parts, whose arrays have ids by their places.
 */
const Algorithm *algorithm_renumber(const Algorithm *algorithm);
/* An invariant expression, with the values that the algorithm was specialised for. */
const Expr *algorithm_substitute(const Algorithm *algorithm, const Expr *expr);
/* Whether an invariant condition says what only a copy can make use of: the one value of some
 * argument, as `k == 2 and n > 0` does, or the most that a float can be. */
bool condition_specialises(const Algorithm *algorithm, const Expr *condition);
/* With each part, and each array read, that is a key of the map replaced. The map grows. */
const Expr *expr_substitute(ExprPool *pool, Map *copies, const Expr *expr);
