/* What the parts of lower_to_tile share. It writes a plan out as it stands, in the one version that
 * is right everywhere; later passes find the interior. */
#pragma once

#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "plan/nest.h"

typedef struct {
    Builder *builder;
    Arena *arena;
    const Bounds *bounds;
    const Target *target;
    const Plan *plan;
    Map values; /* of sizes and params by variable, buffers by array, and the plan's symbols by atom
                 */
    /* In `values` too: by a storage with slots, the one in use; and by its source, its signals. */
    Map fetches;   /* by the body of a loop, what it has been handed to fetch */
    bool lags;     /* the product being emitted may */
    bool has_runs; /* false in a version for calls with no long sum */
} TileEmitter;

/* Where an expression is evaluated: at one element, or at all those of a register tile at once. */
typedef struct Point {
    TileEmitter *emitter;
    const struct Point *outer;
    Map *values;   /* by expression: variables, and what has been computed here */
    Value *tail;   /* the lanes that are inside the box. Rows beyond it repeat the last that is */
    Value *active; /* the elements whose steps are inside their own ranges */
    int64_t unrolled;
    const Work *held; /* the work whose targets are in `accumulators`, not in memory */
    Value **accumulators;
    const InnerLanes *inner; /* NULL unless the point is one element of a leaf */
    /* A GPU masks its rows instead, which costs it nothing: by axis, those inside the box. */
    Value *edges[MAX_RANK + 2];
} Point;

/* expressions.c */
Value *emit_index(TileEmitter *emitter, const Index *index);
/* Whether the form is positive. */
Value *emit_positive(TileEmitter *emitter, const Index *index);
Point point_create(TileEmitter *emitter);
void point_bind(const Point *point, const Variable *variable, Value *value);
Value *emit_expr(const Point *point, const Expr *expr);
Value *emit_invariant(TileEmitter *emitter, const Expr *expr);
/* `mask`, less the elements that do not count among those of these values. */
Value *point_mask(const Point *point, Value *mask, int count, Value *const *values);
/* Whether the step's variable is inside its range. */
Value *emit_in_range(const Point *point, Step step);
Value *emit_and(Builder *builder, Value *a, Value *b);
/* A binary operation on values that may be wide, and so in i64 if they are indexes. */
Value *emit_wrapping(Builder *builder, Operation operation, Value *a, Value *b);
Value *emit_constant(Builder *builder, ScalarType type, Scalar value);
Value *emit_convert(Builder *builder, ScalarType type, Value *value);
/* Joins all the elements of a tile; a scalar stays as it is. */
Value *emit_join_all(Builder *builder, Combine combine, Value *value);

/* memory.c */
/* Makes the array's buffer: a view of `pointer`, or if that is NULL a new one. */
void emit_buffer(TileEmitter *emitter, const Storage *storage, Value *pointer);
/* Binds the symbol by which a loop is peeled. */
void emit_lead(TileEmitter *emitter, const Peel *peel);
/* Appends where the element is in its buffer. */
void push_subscripts(TileEmitter *emitter, const Array *array, Value *const *coordinates,
                     Values *operands);
Value *emit_read(TileEmitter *emitter, const Array *array, Value *const *coordinates, Value *mask);
void emit_write(TileEmitter *emitter, const Array *array, Value *const *coordinates, Value *mask,
                Value *value, Combine combine);

/* mem2reg.c: the kernel, with values in place of the `overwritten` buffers that hold one tile. */
Kernel *promote_whole_tiles(Kernel *kernel);

/* prefetch.c */
/* Starts the block's fetches, or hands them to a loop in it. */
void prefetch_in_block(TileEmitter *emitter, const Block *block);
/* Narrows what the loop was handed to the part that falls to its present iteration. */
void prefetch_in_iteration(TileEmitter *emitter, const Nest *loop);

/* reducer.c */
/* What one step brings: a value for each target, or the two factors of a fused product. */
typedef struct {
    Value *value, *factor;
} Addend;

Addend emit_addend(const Point *point, const Expr *expr);
/* The accumulators after one step, which counts where `keep` holds. */
Value **emit_combine(Builder *builder, const Reducer *reducer, Value *const *accumulators,
                     const Addend *addends, Value *keep);
/* Joins the lanes of `value` where `counts` holds. */
Value *emit_join_some(Builder *builder, Combine combine, Value *counts, Value *value);
/* The accumulators with their lanes joined. */
Value **emit_join_lanes(Builder *builder, const Reducer *reducer, Value *const *accumulators);

/* reductions.c */
/* An EXPR_REDUCE, as loops. */
Value *emit_reduce(const Point *point, const Expr *expr);

/* runs.c */
/* Whether a run ends here. The pass `strip` looks for just this. */
Value *emit_run_is_due(Builder *builder, Value *is_long, Value *position, int64_t period);
/* What a run starts from. */
Value *emit_no_terms(Builder *builder, ScalarType type);
/* The total of the earlier runs and this one. */
Value *emit_total(Builder *builder, Value *total, Value *run);
/* Whether it is a long sum; NULL if it never is. */
const Expr *reduction_is_long(const TileEmitter *emitter, const Expr *reduce);
/* Makes the buffers of a loop's totals. Those with no storage are shaped like the accumulators. */
void emit_totals(TileEmitter *emitter, Arrays totals, Value *const *accumulators);
/* The accumulators after a nest that works on their totals. */
Value **accumulators_total(TileEmitter *emitter, const Nest *nest, Value *const *accumulators);

/* leaves.c */
/* A work's variables, bound. */
typedef struct {
    Point point;
    const Work *work;
    int rank;
    int64_t shape[MAX_RANK + 2];
    const Variable *variables[MAX_RANK + 2]; /* by axis; NULL for one of extent 1 */
    Value *rows;                             /* those inside the box */
    Value *products;                         /* those of a dot product that are inside its range */
    Map unclamped;                           /* by variable: where its rows are stored */
} Tile;

/* Binds the pure variables, and the steps too if asked. A dot product's axis then comes first. */
Tile tile_create(TileEmitter *emitter, const Work *work, bool with_steps);
bool lanes_are_steps(const Work *work);
/* The tile's elements of each target, where `keep` holds. */
Value **load_targets(const Tile *tile, Value *keep);
void store_targets(const Tile *tile, Value *const *values, Value *keep, Combine combine);
Value **accumulators_start(TileEmitter *emitter, const Nest *nest);
void accumulators_finish(TileEmitter *emitter, const Nest *nest, Value **accumulators);
/* One step of the work. Returns the accumulators after it, if it is given them. */
Value **emit_step(TileEmitter *emitter, const Work *work, Value **accumulators);

/* scans.c: the elements that a step of a scan writes, as a tile of this type. */
Value *emit_scan(const Tile *tile, const Type *type);

/* products.c */
/* The sum after one step on a GPU's matrix units. */
Value *emit_product(TileEmitter *emitter, const Work *work, Value *sum);

/* staging.c */
/* A pipelined loop that is being built. */
typedef struct {
    TileEmitter *emitter;
    const Nest *nest;
    Value *count;
    int64_t depth;
    VEC(const Nest *) copies;
    int signalled, batched; /* how many of them are waited for in each way */
    bool lags;
} Pipelined;

/* The storage with slots that the nest fills, or NULL. */
const Storage *nest_staged(const TileEmitter *emitter, const Nest *nest);
/* Fills a storage of one slot, and waits for it. */
void emit_staged_at_once(TileEmitter *emitter, const Storage *storage);
/* These go before the loop, first and last in its body, and after it. */
Pipelined pipelined_open(TileEmitter *emitter, const Nest *nest, Value *count, bool carries_sum);
void pipelined_begin(const Pipelined *loop, Value *iteration);
void pipelined_end(const Pipelined *loop, Value *iteration);
Value **pipelined_close(const Pipelined *loop, Value **results);

/* nests.c */
void bind_symbol(TileEmitter *emitter, const Index *symbol, Value *value);
/* A nest that carries no accumulators. */
void emit_plain_nest(TileEmitter *emitter, const Nest *nest);
void emit_plain_block(TileEmitter *emitter, const Block *block);
void emit_plan(TileEmitter *emitter);

/* repeat.c */
void emit_repeat(TileEmitter *emitter, const Nest *nest);

/* dot.c */
/* The extent's bound. Where a dot product's lanes are its steps, a step's tile has whole groups of
 * them, and the sum's tile has a lane for each group. */
int64_t dot_tile_extent(const TileEmitter *emitter, const Work *work, Extent extent,
                        bool with_steps);
/* The sum after the tile's step. */
Value *emit_dot_product(const Tile *tile, Value *sum);
