/* A plan in full, as lowering reads it: every loop made explicit, with what each leaf covers. */
#pragma once

#include "analysis/scan.h"
#include "plan/plan.h"
#include "plan/reducer.h"

/* Where an array's elements lie in its buffer. */
typedef struct {
    const Array *array;
    const Index **corner;  /* by dimension: the element at the start of the buffer */
    VEC(Digit) digits;     /* the buffer's dimensions */
    const Index **extents; /* by digit; invariant */
    int ring;              /* the dimension whose positions wrap around its extent, or -1 */
    Place place;
    bool stream;
    /* The values of a state share one buffer. If that holds two of them, it has one more dimension,
     * its first, and `turn` says which of the two this is. */
    Arrays sharers; /* the other arrays that lie in it */
    const Index *turn;

    /* On a GPU. A buffer with slots has one more dimension, its first, that counts them. */
    int64_t slots;
    const Array *source; /* if a slot is filled from it in one go, with zeros beyond `whole` */
    Box box, whole;
    bool swizzled;
    bool overwritten; /* if each store is of one tile at its corner, that has all that is read */
} Storage;

/* The values that one of a definition's variables takes in a step of a leaf. */
typedef struct {
    const Variable *variable;
    Interval interval; /* never empty */
    int64_t bound;     /* on its extent; above 1, it is an axis of the register tile */
} Extent;

typedef VEC(Extent) Extents;

/* One side of a product on a GPU's matrix units. */
typedef struct {
    const Expr *value; /* before it is widened */
    Extent rows;       /* the pure variable that it has and the other has not */
    bool is_ready;     /* it is a read of a swizzled buffer, which the units can take as it lies */
    bool is_held;      /* it is worked out from tiles in registers, and stays there */
    bool transposed;   /* its steps are not adjacent in memory, but its rows are */
} Factor;

typedef struct {
    Factor factors[2]; /* the second has the lanes */
    Extent steps;
    int64_t warps[2];
    /* If a range or a filter leaves out some steps of the box: the factor that is then 0, and a
     * form that is positive where none is left out. */
    const Factor *masked;
    const Index *is_full;
    Exprs checks;       /* of the other factor's subscripts, which the masked one makes for it */
    const Expr *common; /* the tests of the filter that hold for the other factor too */
} Product;

/* What a leaf computes, and where the results go. */
typedef struct {
    const Definition *definition; /* strict and unpadded */
    /* The arrays written, and a value for each: one for each of the reducer's accumulators. */
    Arrays targets;
    const Expr *const *values;
    Reducer reducer;
    const Index *part;             /* if the targets hold partial results, their first subscript */
    const Variable *part_variable; /* and what stands for that in the values */
    bool is_atomic;                /* other blocks update the same elements */
    bool is_skipped;               /* it would copy a state onto itself */
    Extents extents;               /* the pure variables, then the steps */
    const Variable *lanes;
    ThreadList threads; /* and its vector, as the leaf has them */
    int64_t vector;
    const Variable *dot;    /* the step whose products a dot-product instruction adds */
    const Product *product; /* on a GPU, if it has such a step */
    const Scan *scan;       /* if the lanes run along one; its parts are unpadded */
    bool independent; /* the lanes are steps of an ordered update that do not affect each other */
    InnerLanes inner;
    VEC(Step) unsettled; /* steps whose extent may reach outside their own range */
} Work;

/* What one of the work's targets holds before any step. */
Scalar work_identity(const Work *work, int target);

/* What a leaf of the planner's own does to its first target: "clear". */
const char *work_action(const Work *work);

/* A range that rests on data, read before its loop. */
typedef struct {
    Step step;
    Extents points; /* the variables that it uses */
    const Index *live;
    Interval result; /* two symbols */
} Measure;

/* How far into a cache line a loop's first element lies, in steps of its variable. That is its
 * address over `divisor`, times `factor`, modulo the number of values that `lead` has. */
typedef struct {
    const Array *array;
    const Index **corner;
    const Index *is_long; /* unless this is positive, the lead is 0 */
    int64_t divisor, factor;
    const Index *lead; /* a symbol, or NULL if the loop is not peeled */
} Peel;

/* How far a sliding array has been computed, carried from one iteration to the next. If it moves
 * down, this is in negated coordinates. */
typedef struct {
    const Index *reached; /* a symbol */
    const Index *end, *live;
} Slide;

/* The elements to bring near. */
typedef struct {
    const Array *array;
    Box box;
    const int64_t *bounds; /* on its extents; INT64_MAX for none */
    int64_t runs_ahead;    /* if the loop goes round once, so that the box is this iteration's */
} Fetch;

typedef struct Nest Nest;

typedef struct {
    VEC(const Storage *) storages;
    VEC(Fetch) fetches;
    VEC(Nest *) nests;
} Block;

typedef enum {
    NEST_LOOP,
    NEST_ACCUMULATE, /* holds the work's tile in registers while its body takes steps */
    NEST_STEP,
    /* With a long sum's tile in registers, and the totals of its runs in memory: */
    NEST_CLEAR_TOTALS,
    NEST_END_RUN,    /* moves the tile into the totals */
    NEST_TAKE_TOTALS /* adds them back */
} NestKind;

/* What a long sum (program/runs.h) adds to a loop. It runs if `is_long` is positive and
 * `position` is a multiple of `period`. */
typedef struct {
    const Index *is_long, *position;
    int64_t period;
    Block body;
} RunCode;

typedef VEC(RunCode) RunCodes;

/* Where such code is said to come from, so that reports do not take it for the leaf's own. */
static inline Span runs_span(const Definition *sum)
{
    return VEC_LAST(sum->steps).variable->span;
}

struct Nest {
    NestKind kind;
    const Node *node;
    const Index *live; /* it is skipped unless this is positive */
    Block body;

    const Index *counter, *count; /* a symbol, or 0 if the count is at most 1, in [0, count) */
    const Facts *outside;         /* what is known before the loop */
    const Index *most_count;      /* of a parallel loop: an invariant bound, or NULL */
    bool parallel;                /* as the script asks, or as a GPU's default grid */
    int64_t unroll;
    bool edges; /* it runs over the two edges of a padded read */
    VEC(Measure) measures;
    Peel peel;
    VEC(Slide) slides;
    Block rings; /* the storage of what slides, which outlasts an iteration */
    /* Of a step loop: its variable in this iteration; a symbol for the turn of its current values,
     * and below it of its last; and unless its range is invariant, two symbols for that. */
    const Index *time, *turn;
    Interval range;
    RunCodes before, each, after; /* around the loop, and first in each iteration */

    const Work *work;
    const Index
        *fresh; /* positive where an accumulator starts from the identity, not from memory */
    /* By target, the totals of a long sum's runs, or NULL; a loop has those that last as long as
     * it. Ones that are only used beside a tile in registers have no storage, and take its shape.
     */
    Arrays totals;
    const Expr *filter; /* the elements whose totals are meant */
    bool at_step;       /* that uses the steps' variables, each of which has one value */
};

struct Plan {
    Arena *arena;
    const Bounds *bounds;
    const Facts *facts; /* the bounds', and the tree's condition */
    Block body;
    Map storages;               /* by array, the kernel's arguments too */
    Map works;                  /* by leaf */
    Map domains;                /* by leaf: all its points */
    const Index *has_long_sums; /* invariant; positive if a sum may be long in this call */
    /* Extents that are 0 where their array is not needed. They are worked out ahead of all loops,
     * inside which it is known to be needed and the test would be simplified away. */
    Indexes guarded_extents;
};
