/* An algorithm for only some values of its sizes and params. It takes the same arguments, and has
 * the same variables and array ids, but a constant wherever a value is known. */
#pragma once

#include "program/algorithm.h"

/* That an integer or bool argument lies between two values, both included. */
typedef struct {
    int argument;
    int64_t least, most;
} Assumption;

typedef VEC(Assumption) Assumptions;

/* A copy that requires the assumptions, with every value that they or a `require` fix put in.
 * NULL if that would be no different. */
const Algorithm *algorithm_specialise(const Algorithm *algorithm, Assumptions assumptions);
/* An invariant expression, with the values that the algorithm was specialised for. */
const Expr *algorithm_substitute(const Algorithm *algorithm, const Expr *expr);
/* Adds the values that must be so for an invariant condition to hold: `k == 2 and flag`. */
void condition_find_values(const Algorithm *algorithm, const Expr *condition, Assumptions *values);
