/* Chooses values for the sizes and params that the user left open, within what the shapes, every
 * `require` and the entry checks allow. */
#pragma once

#include "tools/check/work.h"

/* A resolved call, and what it costs. */
typedef struct {
    Call *call;
    WorkEstimate work;
} Trial;

typedef VEC(Trial) Trials;
typedef VEC(int64_t) Integers;

/* The effort that a call should stay within: the small one, or if it cannot, the large. */
typedef struct {
    double small, large;
} Budget;

/* Calls that between them give each open size every awkward value: 0, 1, primes, and either side of
 * each of `edges`, such as tile sizes. No two are alike, and the cheapest comes first. */
Trials sizes_awkward(const Bounds *bounds, const Call *given, Integers edges, Budget budget,
                     Random *random);

/* Binds the open sizes to values at which a call is worth timing and does not take long. If there
 * are none, leaves them for call_resolve to ask for. */
void sizes_typical(const Bounds *bounds, Call *call);

/* Whether the caller could choose this argument's value to make arrays larger or smaller. */
bool binding_sets_shape(const Call *call, const CallBinding *binding);
