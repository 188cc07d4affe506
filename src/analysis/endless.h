/* Ranges that only their `where` ends, as in `for k in 0..last where k < N` with `last` the
 * greatest i64. */
#pragma once

#include "analysis/domain.h"

/* Bounds on a step's variable, from the tests in the user's `filter` that compare it, give or take
 * other terms, with what `domain` has a bound for. `later` are the variables bound inside it. */
Hull filter_bounds(Domain domain, const Variable *variable, Variables later, const Expr *filter);
/* The step, which in a call where it is very long ends a little outside `passing`. A float sum
 * stays long, and its runs stay where they were. */
Step step_cut_endless(Translator *translator, Step step, Hull passing);
