/* What the parts of `tegel grad` share. An array's *adjoint* is the gradient with respect to it. */
#pragma once

#include "tools/grad/grad.h"

typedef VEC(Step) StepList;
typedef struct ArrayState ArrayState;
typedef VEC(Group *) GroupList;

/* A step loop, which is printed again but never differentiated. Each state is a new array, so that
 * its start and its last value keep names of their own. */
typedef struct {
    Repeat repeat; /* first, so that a group leads to the rest */
    const Repeat *original;
    const Expr *condition;
    GroupList states; /* each one's start, and then each one's next value */
} LoopCopy;

/* What one read adds to its array's adjoint: `value`, at `subscripts`, at each point of the steps
 * where all the guards hold. Each guard is safe to evaluate only after those before it. */
typedef struct {
    StepList steps; /* the reader's pure variables come first */
    const Expr *subscripts[MAX_RANK];
    Exprs guards;
    const Expr *value;
    const ArrayState *reader; /* if the read is in its first definition; else NULL */
    bool is_sparse;
} Contribution;

/* Whether `inner`, which may be NULL, is the loop or lies in it. */
static inline bool repeat_holds(const Repeat *loop, const Repeat *inner)
{
    while (inner && inner != loop)
        inner = inner->outer;
    return inner;
}

typedef struct {
    const Expr *starts[MAX_RANK], *ends[MAX_RANK];
} Ranges;

/* An array of the forward algorithm, or a param as an array of no dimensions. */
struct ArrayState {
    Array *array;
    const char *written; /* its name in the user's algorithm */
    Ranges computed;     /* its box */
    Ranges stored;       /* what its adjoint holds: its shape if it has one, and else its box */
    const Expr *live;    /* whether it is computed at all */
    bool is_active;      /* it depends on what the gradient is of */
    bool is_constant;
    const LoopCopy *loop; /* that it is a state of */
    const LoopCopy *ends; /* that it is a last value of */
    const State *inout;   /* that it is the first or last value of */
    bool needs_shape;     /* its box might not be found again from the gradient's reads */
    bool is_sparse;       /* its adjoint may be 0 where its value is not even finite */
    Exprs support; /* tests of its first definition's variables, without which its adjoint is 0 */
    VEC(Contribution) contributions;
    Array *seed;    /* of an output: OUTPUT_grad */
    Array *result;  /* of what the gradient is of */
    Array *adjoint; /* once all its readers have been differentiated; NULL if it is 0 */
};

typedef struct {
    Arena *arena;
    ExprPool *pool;
    const Bounds *bounds;
    Diagnostics *diagnostics;
    Translator *translator;
    const Facts *facts;    /* on the sizes and params */
    Map names;             /* that are taken */
    Map states;            /* by array, original or copy, and by param */
    Map parts;             /* arrays that several gathers read, by their value */
    const Facts *occupied; /* the bounds' own, and that no box is empty */
    VEC(ArrayState *) arrays;
    /* More of some declared array may be computed than the algorithm did, and be left unused. */
    bool computes_more;
    LoopCopy *loop;              /* that is being copied */
    GroupList forward, backward; /* each reads only what comes before it */
} Deriver;

/* algebra.c */

const Expr *expr_number(ExprPool *pool, ScalarType type, double value);
const Expr *expr_negate(ExprPool *pool, const Expr *a);
const Expr *expr_times(ExprPool *pool, const Expr *a, const Expr *b);
/* Fused if either is a product. `a` may be NULL. */
const Expr *expr_plus(ExprPool *pool, const Expr *a, const Expr *b);
const Expr *expr_as(ExprPool *pool, ScalarType type, const Expr *a);
const Expr *expr_not(ExprPool *pool, const Expr *condition);
const Expr *expr_if(ExprPool *pool, const Expr *condition, const Expr *a, const Expr *b);
/* `and` of them all, in order. */
const Expr *expr_all(ExprPool *pool, Exprs conditions);
/* The value where they all hold, and else 0. */
const Expr *expr_guarded(ExprPool *pool, Exprs conditions, const Expr *value);
const Expr *expr_reduction(ExprPool *pool, Reduction model, StepList steps, const Expr *filter,
                           const Expr *value);
/* A value as the term of a sum. */
const Expr *expr_summand(ExprPool *pool, const Expr *value);
const Expr *expr_element(ExprPool *pool, const Array *array, const Expr *const *subscripts);
/* With each key of the map replaced by its value. The map also remembers what has been done. */
const Expr *expr_replace(ExprPool *pool, const Expr *expr, Map *map);
bool expr_uses_any(Arena *arena, const Expr *expr, StepList steps);
StepList reduction_steps(Arena *arena, const Expr *reduce);

const Expr *form_to_expr(ExprPool *pool, const Index *form);
/* Index arithmetic in its simplest form. */
const Expr *deriver_tidy(const Deriver *deriver, const Facts *facts, const Expr *expr);
/* `a - b`, likewise. */
const Expr *deriver_difference(const Deriver *deriver, const Expr *a, const Expr *b);
/* Whether a <= b - gap follows from the facts. */
bool deriver_proves(const Deriver *deriver, const Facts *facts, const Expr *a, const Expr *b,
                    int gap);
/* The facts, and that each variable is in its range. */
const Facts *deriver_facts(const Deriver *deriver, StepList steps);
/* The invariant range that holds all of the expression's values. False if there is none. */
bool deriver_range(const Deriver *deriver, StepList steps, const Expr *expr, Step *range);

/* forward.c */

/* A name like this one that nothing else has. */
const char *deriver_name(Deriver *deriver, const char *name, const char *suffix);
Step deriver_step(Deriver *deriver, const char *name, const Expr *start, const Expr *end);
/* The definition's pure variables, over these ranges. */
StepList definition_pure_steps(Arena *arena, const Definition *definition, const Ranges *ranges);
/* With the shape that holds the ranges, or none if they are NULL. */
Array *deriver_array(Deriver *deriver, const char *name, ScalarType type, int rank,
                     const Ranges *ranges);
/* Gives the array a group of its own, whose first definition has the steps' variables. */
Group *deriver_define(Deriver *deriver, Array *array, StepList pure, const Expr *value);
ArrayState *deriver_state(Deriver *deriver, Array *array, Ranges box, const Expr *live);
/* Fills in `forward`, with a state for each array. */
void forward_normalise(Deriver *deriver);
bool definition_reads_own(Arena *arena, const Definition *definition);

/* invariance.c */

/* Whether the array is a maximum that is subtracted only to keep exponentials finite, so that no
 * output would change with it. */
bool maximum_cancels(const Deriver *deriver, const ArrayState *state);

/* adjoint.c */

bool expr_is_active(const Deriver *deriver, const Expr *expr, Map *known);
/* The adjoint's element at these subscripts of the array. */
const Expr *adjoint_at(const Deriver *deriver, const ArrayState *state,
                       const Expr *const *subscripts);
/* Adds the contributions of every read in the group's definitions. */
void group_differentiate(Deriver *deriver, const Group *group);

/* gather.c */

typedef struct {
    const Expr *value; /* NULL if it would take a search */
    Exprs support;     /* tests of the dimensions alone, without which it is 0 */
    bool has_holes;    /* it may be 0 at elements well inside the box */
} Gather;

/* The contribution as a function of the element that it adds to, whose subscripts are `targets`.
 * Those use the dimensions, of which one with no bounds has no range. */
Gather contribution_gather(Deriver *deriver, Contribution contribution, const char *name,
                           StepList dimensions, const Expr *const *targets);

/* resample.c */

/* Which of the steps the subscript scales by a fraction, or -1. Any other that it uses is short. */
int subscript_resamples(Arena *arena, const Expr *subscript, StepList steps);

/* sums.c */

/* Has the backward sums that pass over the same memory do so once, as a tuple. */
void sums_merge(Deriver *deriver);

/* transpose.c */

/* Defines the array's adjoint, from all its contributions. */
void adjoint_define(Deriver *deriver, ArrayState *state);

/* print.c */

typedef struct {
    VEC(Argument) arguments; /* a size among them is declared as a param */
    GroupList groups;
    int forward_count; /* of the groups; a blank line follows them */
} Listing;

void listing_print(Deriver *deriver, Listing listing, bool in_f64, Text *whole);
