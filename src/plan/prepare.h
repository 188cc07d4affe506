/* Prepared arguments: those that stay the same over many calls. An array that rests on them alone
 * is *fixed*, and if it stands at the root of the tree it is *held*: a kernel of its own, the
 * *preparer*, computes it once, and each call takes it as an input. */
#pragma once

#include "schedule/tree.h"

/* A box of one of the algorithm's arrays, or of its padding, as it lies in prepared memory. */
struct HeldArray {
    int source;   /* that array's id */
    Array buffer; /* the argument: an input with a dimension for each digit */
    VEC(Digit) digits;
    const Expr *starts[MAX_RANK], *extents[MAX_RANK];
    bool is_whole; /* the box is the source's shape */
};

struct Preparation {
    bool *is_prepared; /* by argument */
    bool *is_fixed;    /* by array id */
    Map variables;     /* the prepared sizes and params */
    VEC(const HeldArray *) held;
    /* Once it is settled, every schedule must make do with what is held, and an automatic one
     * starts with the script that it was settled for. */
    bool is_settled;
    const Source *layouts;
};

/* The bounds of the same algorithm with these arguments prepared, which are inputs, params or
 * sizes. So are the sizes and params in those inputs' shapes. */
const Bounds *bounds_prepare(Arena *arena, const Bounds *bounds, const bool *chosen);
/* The same, settled on what the schedule holds. `layouts` may be NULL. */
const Bounds *bounds_settle(Arena *arena, const Bounds *bounds, const Schedule *schedule,
                            const Source *layouts);
/* The algorithm's array whose values this one has, if that is fixed; else NULL. */
const Array *array_fixed_source(const Algorithm *algorithm, const Array *array);

/* Takes the held arrays out of the trees, with all that only they read. Returns NULL, or else an
 * input that the trees read though a settled preparation does not hold it. With `trusts`, a held
 * box is taken to be large enough. */
const Array *schedule_hold(Arena *arena, Schedule *schedule, bool trusts);

/* preparer.c */

/* The preparer's algorithm. It takes the prepared arguments, and then an output for each held
 * array. */
const Algorithm *preparer_create(const Algorithm *algorithm, const Preparation *preparation);
/* The bounds as a call sees them: with the arguments that are not prepared, then the prepared sizes
 * and params, and then the held arrays. They serve only to bind and check a call. */
const Bounds *bounds_of_call(Arena *arena, const Bounds *bounds, const Preparation *preparation);
/* Where one of the algorithm's arguments stands among those; -1 for a prepared input. */
int argument_place(const Algorithm *algorithm, const Preparation *preparation, int argument);
