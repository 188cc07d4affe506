/* Finds the pattern that `online` takes in one pass: a maximum m, the *leader*, and sums of terms
 * that have a factor exp((x - m) * c), its *followers*. The arrays through which they read m are
 * *between* them. */
#pragma once

#include "analysis/bounds.h"

typedef VEC(const Definition *) Definitions;

typedef struct {
    /* As they are to run in one loop, in the program's order, so the leader is first. */
    Definitions reductions, between;

    /* Or else why not: */
    const Array *culprit; /* one of those listed */
    const char *obstacle, *note, *help;
    Span cause;
} OnlineMatch;

/* `program` is every strict definition, each after those that it reads. `listed` is a leader and
 * then its followers. */
OnlineMatch online_match(const Bounds *bounds, Definitions program, Arrays listed);
