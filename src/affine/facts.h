/* What is known at some point of a program, and what follows from it. */
#pragma once

#include "affine/index.h"

/* An immutable list of forms that are at least 0. NULL knows nothing. */
typedef struct Facts {
    const Index *nonnegative;
    const struct Facts *rest;
} Facts;

/* `facts`, and also a <= b. */
const Facts *facts_assume(Affine *affine, const Facts *facts, const Index *a, const Index *b);
/* `facts`, and also start <= index < end. */
const Facts *facts_assume_within(Affine *affine, const Facts *facts, const Index *index,
                                 const Index *start, const Index *end);

/* True only if a <= b follows. The search is bounded, so false means "unknown". */
bool facts_prove(Affine *affine, const Facts *facts, const Index *a, const Index *b);
/* The best constant bounds that can be found; -NO_BOUND or NO_BOUND if none. */
Wide facts_least(Affine *affine, const Facts *facts, const Index *index);
Wide facts_most(Affine *affine, const Facts *facts, const Index *index);

/* Whether each side of the term's min or max may take its place, in a form that is to be worked out
 * in 64 bits. The side that loses may be far larger than the term. */
bool facts_allow_sides(Affine *affine, const Facts *facts, Term term);

/* An equal form, without the choices and remainders that the facts decide. */
const Index *facts_simplify(Affine *affine, const Facts *facts, const Index *index);
