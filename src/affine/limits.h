/* Exact interval arithmetic on the language's integers. Its numbers are wide enough that a result
 * which would wrap shows as one that does not fit its type. */
#pragma once

#include "base/operation.h"

/* Holds any integer of any type, and sums of them. */
__extension__ typedef __int128 Wide;

/* Both ends are in it. */
typedef struct {
    Wide least, most;
} Limits;

/* Wider than any type, and by so much that no sum with real bounds brings it back. */
#define LIMITS_UNBOUNDED ((Limits){-((Wide)1 << 100), (Wide)1 << 100})

/* An integer or a bool as the number that it is. */
Wide scalar_wide(ScalarType type, Scalar value);

Limits limits_of_type(ScalarType type);
bool limits_within(Limits inner, Limits outer);
bool limits_fits(Limits limits, ScalarType type);
Limits limits_join(Limits a, Limits b);
/* What is in both; its ends are crossed if nothing is. */
Limits limits_meet(Limits a, Limits b);

/* Bounds on a binary operation's result, before it wraps. */
Limits limits_apply(Operation operation, Limits a, Limits b);
/* The same for any operation whose result is a `type`. */
Limits limits_of_operation(Operation operation, ScalarType type, const Limits *operands);
