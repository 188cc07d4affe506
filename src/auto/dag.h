/* A loop tree's arrays as the automatic scheduler sees them: how large each is, what it costs, and
 * how it reads the others. The later steps write their choices into the same records. */
#pragma once

#include "analysis/access.h"
#include "analysis/cost.h"
#include "analysis/online.h"
#include "analysis/scan.h"
#include "auto/auto.h"
#include "schedule/tree.h"

enum { NO_AXIS = -1 };
enum { MANY_TIMES = 12, PAGE_BYTES = 4096 };

typedef struct Func Func;
typedef struct Cluster Cluster;
typedef VEC(Func *) Funcs;

/* One of a definition's variables. */
typedef struct {
    const Variable *variable;
    int dimension;                      /* of the array, for a pure variable; else -1 */
    const AffineSubscript *start, *end; /* of a step */
    double extent;
    bool constant;       /* whether that is known at compile time */
    bool sweeps;         /* a step that goes along the array's swept dimension */
    const Index *length; /* its extent at any size, if it starts at 0; else NULL */
} Axis;

typedef struct {
    Func *func;
    const Array *array;
    const AffineSubscript *subscripts[MAX_RANK];
    Axes axes;
    Axes joined;              /* that go through its last two dimensions as one row */
    double times;             /* in each step: more than once under an inner reduction */
    double strides[MAX_AXES]; /* in elements, once the arrays are ordered; infinite if they vary */
} ArrayAccess;

/* Operations on values of one size that change with the same axes. */
typedef struct {
    Axes axes;
    int bytes;
    double count;
} OperationGroup;

/* A reduction inside an expression. */
typedef struct {
    const Expr *expr;
    double steps, longest; /* in all, and of one variable */
    bool constant;         /* whether they are known at compile time */
    bool is_product;       /* each of two operands runs along a long axis that the other lacks */
} InnerReduction;

typedef enum {
    PATTERN_PLAIN,
    PATTERN_STENCIL,   /* neighbouring rows share what they read */
    PATTERN_COLUMN,    /* a loop along rows shares arithmetic on the lanes */
    PATTERN_TRANSPOSE, /* memory runs along two axes */
    PATTERN_REDUCTION, /* lanes take a reduction's steps */
    PATTERN_SCAN,      /* lanes take the steps of a scan, or independent ones */
    PATTERN_SWEEP,     /* each step passes along whole rows */
    PATTERN_PRODUCT    /* rows share one operand, and lanes the other */
} Pattern;

/* How a definition runs, wherever it stands. */
typedef struct {
    Pattern pattern;
    int lanes, rows, columns;  /* axes, or NO_AXIS */
    int64_t sizes[MAX_AXES];   /* of the register tile */
    int64_t blocks[MAX_AXES];  /* of a tile around that for the cache's sake; 0 for none */
    int64_t dot_steps;         /* how many steps a dot-product instruction could take at once */
    double taps;               /* how many rows each point of a stencil reads */
    int64_t tall_rows;         /* that a stencil takes outside a loop over rows; 0 for no more */
    double cycles;             /* for each step at each point */
    double shared_cycles;      /* more, in a column of just one row */
    double merit;              /* the same, weighted against reordering floats; less is better */
    const ArrayAccess *packed; /* a read that the tile needs a packed copy of, or NULL */

    /* On a GPU the tile is a block's, and `blocks` has the parts of a split step. */
    int64_t threads[MAX_AXES], vector;
    int64_t depth, resident; /* of a product's pipeline, and blocks on a multiprocessor */
    int64_t turns;           /* of the threads' step that are unrolled, for more loads in flight */
    bool uses_matrix_units;
    bool joins_taps; /* all steps but the last are joined, and pipelined inside it */
} Tiling;

typedef struct {
    const Node *leaf;
    const char *name; /* as a script says it */
    VEC(Axis) axes;
    int pure_count;
    ArrayAccess store;
    VEC(ArrayAccess) reads;               /* each once */
    double operations;                    /* in each step, not counting reads */
    VEC(OperationGroup) operation_groups; /* the same, but for combining the steps */
    int total_bytes;                      /* of what it accumulates in */
    int widest, narrowest; /* the bytes of its values, and of the elements in memory */
    VEC(InnerReduction) inner_reductions;
    double inner_steps; /* of the longest reduction inside its expression */
    Axes branches;      /* along which it chooses between values */
    bool accumulates, rounds;
    const Scan *scan;      /* if it is one, and may have lanes along its step */
    int dot_length;        /* how many of its terms one integer instruction adds to a lane; or 1 */
    bool multiplies;       /* its terms have two factors */
    bool has_like_factors; /* of that instruction, in type */
    int64_t independent_steps; /* how many values of an ordered update's last step may be lanes */
    bool has_sparse_steps;     /* its `where` rests on data, and is the same for every element */
    bool ragged;               /* a range rests on another variable, or on data */
    Tiling tiling;
} Summary;

typedef VEC(Summary *) Summaries;

/* From the outside in, the loops of a cluster that a func may stand in. */
typedef enum { DEPTH_TASK, DEPTH_ROW, DEPTH_STEP, DEPTH_COUNT } Depth;

typedef struct {
    RealInterval intervals[MAX_RANK];
} RealBox;

/* An input, or a group of arrays. */
struct Func {
    const Array *array; /* the first */
    int index;
    Summaries summaries; /* none for an input, or for what cannot be judged */
    const Node *idle;    /* a first definition that should not have to run, and so has no summary */
    Funcs readers;
    const Repeat *repeat; /* the innermost step loop that it is in, or NULL */
    double runs;          /* how often it is computed in a call */
    RealBox whole;
    const Index *lengths[MAX_RANK]; /* its extents at any size */
    double bytes;                   /* at each point */
    unsigned constant_dimensions;   /* a bit for each whose extent is known at compile time */
    unsigned pure_dimensions;       /* and for each that every definition has a pure variable in */
    int swept; /* the dimension along which it can be computed piece after piece, or -1 */
    bool sweeps_back;
    bool is_fixed;       /* the caller's memory, or a state */
    int order[MAX_RANK]; /* the dimensions in memory, outermost first */
    bool is_unsettled;   /* it is held, and may yet be given any layout at no cost */
    bool is_packed;      /* by the script so far */
    bool is_rearranged;  /* so that it needs a `pack` */
    int64_t period;      /* of a table whose entries that far apart are to lie side by side, or 0 */
    /* Of a copy that is packed for a product, else 0: the lanes in a panel, and how many values of
     * `panel_dimension` lie side by side in each lane. */
    int64_t panel_width, panel_steps;
    int panel_dimension;

    /* If it is to be in a loop of `online`, else NULL; and the dimension that the loop cuts, or -1
     * if it is one of the reductions. */
    Func *leader;
    int block_dimension;
    int64_t block;       /* of a leader: the steps in one iteration */
    bool hinders_online; /* unless it is inlined */
    bool is_only_copied; /* in that loop, where its factors are applied later */
    bool is_online;      /* of a reduction: the script has that loop */

    int row_dimension; /* that its tasks would be strips across, or -1 */
    Cluster *cluster;
    Depth depth;
    Func *host; /* whose steps it stands in, at DEPTH_STEP */
    bool slides, hosts;
    RealBox region; /* what it computes each time */
};

typedef struct {
    Arena *arena;
    const Bounds *bounds;
    const Target *target;
    bool exact;
    Estimator *estimator;
    const Tree *tree;
    int variation;
    const Map *passed_over;  /* choices of lanes, by lanes_key */
    Hints given;             /* the sizes and params that are not guessed */
    Funcs funcs;             /* each after those that it reads */
    OnlinePatterns patterns; /* none if it is exact */
} Dag;

/* The schedule has no loops. Arrays that are inlined, or that no output needs, are left out. */
Dag *dag_create(Estimator *estimator, const Schedule *schedule, bool exact, const Map *vetoes);

/* In the loops of `batch`, an array is one tile, which is computed that much more often. (steps.c)
 */
void fit_to_steps(const Dag *dag, Func *func);

/* What a variation multiplies the cost of one kind of choice about the func by; 1 if there is none.
 */
double dag_doubt(const Dag *dag, const Func *func, int64_t kind);

/* Whether it may be anywhere along some dimension. */
bool access_is_indirect(const ArrayAccess *access);
/* Makes the region, or with `joins` widens it to, what is read while the axes cover so much. */
void access_widen(const ArrayAccess *access, const RealInterval *axes, bool joins, RealBox *region);
double region_volume(const Func *func, const RealBox *region);
double func_extent(const Func *func, int dimension);
double func_volume(const Func *func);
double func_bytes(const Func *func);
static inline bool func_is_pure_in(const Func *func, int dimension)
{
    return func->pure_dimensions >> dimension & 1;
}
static inline bool func_is_held_in_panels(const Func *func)
{
    return func->panel_width && !func->summaries.count;
}
/* Whether it is an output that only copies an array which others read, as for a gradient. */
bool func_is_kept_copy(const Func *func);
bool func_has_pattern(const Func *func, Pattern pattern);
/* The name of a dimension of a computed array. */
const char *func_dimension(const Func *func, int dimension);
/* The product of these axes' extents. */
double summary_volume(const Summary *summary, Axes axes);
Axes summary_steps(const Summary *summary);
Axes summary_axes(const Summary *summary);
/* Whether a reduction inside its expression is a loop, and not unrolled. */
bool summary_has_inner_loop(const Summary *summary);
/* Whether the axis is a step over a filter's taps, as in `a[x + s]`. */
bool summary_slides(const Summary *summary, int step);
/* Whether its array is MANY_TIMES as large as any that it reads, which so stay in the cache. */
bool summary_rereads(const Summary *summary);
/* Pure axes that are so short that a register tile takes them whole. */
Axes summary_channels(const Summary *summary);
/* How many values of its last step a host takes in one turn, with its totals in registers. */
int64_t summary_turn(const Summary *summary);
/* What each axis covers while the array's region is computed; with `one_turn`, in a single turn. */
void summary_intervals(const Summary *summary, const RealBox *region, bool one_turn,
                       RealInterval *axes);
