/* Ranges whose ends lie far out, or far apart from one element to the next. A strict range has no
 * wide end, so its steps can be counted without overflow. */
#pragma once

#include "analysis/translate.h"

/* Whether the form may be more than a small multiple of the sizes. */
bool form_is_far(const Index *form);
/* Whether the form may change by much from one point to the next. A loop over all the steps of
 * several points, whose ranges start so, would spend its time between them. */
bool form_leaps(Affine *affine, const Index *index);

/* The b of `a..b` or `a..=b`. The end of the second is b + 1, which wraps for the greatest b. */
const Expr *step_limit(ExprPool *pool, Step step);
/* A step with as many values, between ends that are not wide. It has an `excess` if its variable
 * counts from elsewhere: from the start's stand-in, where a short range may lie far out, and from 0
 * where the start leaps and the length does not. A range of more than 2^52
 * steps, which no call could finish, may be cut to about that many. */
Step step_narrow(Translator *translator, Step step);
/* The same for a step loop's range. */
Step repeat_step(Translator *translator, const Repeat *repeat);
/* Maps the variable of this loop and of each around it to its value, where it has an excess. */
void repeat_rebase(Translator *translator, const Repeat *repeat, Map *values);
/* The value that the user's variable has at a step. */
const Expr *step_value(ExprPool *pool, Step step);
/* The user's result of an argmin or argmax over the step, given the one in its own variable. */
const Expr *step_position(ExprPool *pool, Step step, const Expr *found);

/* A constant bound on the steps of an EXPR_REDUCE, or INT64_MAX. */
int64_t reduction_most_steps(Translator *translator, const Facts *facts, const Expr *reduce);
