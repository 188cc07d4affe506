/* Finds the pattern that `online` takes in one pass: a maximum m, the *leader*, and sums of terms
 * that have a factor exp((x - m) * c), its *followers*. The arrays through which they read m are
 * *between* them. */
#pragma once

#include "analysis/bounds.h"

typedef struct {
    /* As they are to run in one loop, in the program's order, so the leader is first. */
    Definitions reductions, between;

    /* Or else why not: */
    const Array *culprit; /* one of those listed */
    const char *obstacle, *note, *help;
    Span cause;
    Arrays shared; /* if that is all that is wrong: the arrays between that others read */
} OnlineMatch;

/* `program` is every strict definition, each after those that it reads. `listed` is a leader and
 * then its followers. With `is_near`, their exponentials become a card's own. */
OnlineMatch online_match(const Bounds *bounds, Definitions program, Arrays listed, bool is_near);
/* A call of `exp` or `exp2`, by a card's own instruction if it is in f32. */
const Expr *online_near_power(ExprPool *pool, const Expr *call);

/* A maximum with every sum that can follow it. */
typedef struct {
    Arrays listed; /* as `online` takes them */
    Arrays between;
    Arrays copies; /* those between that only read another, once the late factors are gone */
    Arrays shared; /* those between that something else reads, so they must be inlined or cloned */
} OnlinePattern;

typedef VEC(OnlinePattern) OnlinePatterns;

/* All that the program has, in its order. No array is listed in two. */
OnlinePatterns online_find(const Bounds *bounds, Definitions program);
