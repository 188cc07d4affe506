/* Prefetches. A burst of them stalls as long as the loads would have, so a box is dealt out over
 * the loops of the costliest nest in its block, and arrives while that computes. It is fetched in
 * the order in which it lies, which memory serves fastest. */
#include "analysis/cost.h"
#include "analysis/strict.h"
#include "lower/tile/emitter.h"

#include <math.h>

enum {
    /* A place in the box is a count of rows, in fixed point. No cache holds more rows than this,
     * or longer ones. */
    ONE_ROW = 1 << 20,
    SHORT = 32 /* a count or an extent with a bound up to this */
};

/* Some of a box. */
typedef struct {
    const Array *array;
    int along;    /* the dimension that rows run along; -1 for a scalar */
    int64_t step; /* along it, from one cache line to the next */
    Value *starts[MAX_RANK];
    Value *counts[MAX_RANK]; /* of rows; and `along`, of cache lines */
    Value *from, *to;
    /* If the box is one run of memory, a place is a count of its cache lines, in the same fixed
     * point. `run` has the buffer and the subscripts of its start, and `along` picks one of them.
     */
    Values run;
    bool is_in_panels;
    Value *length; /* from `from` to `to`, but the same in every iteration */
} PrefetchSlice;

typedef VEC(const PrefetchSlice *) PrefetchSlices;

static Value *apply_constant(Builder *builder, Operation operation, Value *a, int64_t b)
{
    return tile_binary(builder, operation, a, tiny_index(builder, b));
}

/* Innermost dimensions that share a cache line, as a pixel's channels do, need no more than their
 * first element fetched. Returns the set of them. */
static unsigned find_rows(const TileEmitter *emitter, PrefetchSlice *slice)
{
    const Storage *storage = map_get(&emitter->plan->storages, slice->array);
    unsigned inside = 0;
    slice->along = -1;
    slice->step = emitter->target->cache_line_bytes / scalar_type_bytes(slice->array->type);
    for (int i = storage->digits.count - 1; i >= 0; i--) {
        const Index *extent = storage->extents[i];
        slice->along = storage->digits.items[i].dimension;
        if (i == 0 || storage->digits.count != slice->array->rank || !index_is_constant(extent) ||
            extent->constant < 1 || extent->constant >= slice->step)
            break;
        slice->step /= extent->constant;
        inside |= 1U << slice->along;
    }
    return inside;
}

/* A box is a hull, which may be far longer than the array. */
static const Index *held_extent(const TileEmitter *emitter, Fetch fetch, int dimension)
{
    Affine *affine = emitter->bounds->affine;
    const Storage *storage = map_get(&emitter->plan->storages, fetch.array);
    const Index *held = index_constant(affine, 1);
    EACH (digit, storage->digits)
        if (digit.dimension == dimension)
            held = index_mul(affine, held, storage->extents[digit_at]);
    return index_min(affine, interval_extent(affine, fetch.box.intervals[dimension]), held);
}

/* Whole panels lie one after another. NULL unless the box is such a run. Past the loop's end it is
 * fetched all the same, since what follows in memory is likely to be read next. */
static const PrefetchSlice *run_create(TileEmitter *emitter, Fetch fetch)
{
    Builder *builder = emitter->builder;
    Affine *affine = emitter->bounds->affine;
    const Storage *storage = map_get(&emitter->plan->storages, fetch.array);
    if (storage->digits.count == fetch.array->rank || storage->ring >= 0 || storage->turn ||
        storage->slots)
        return NULL;
    PrefetchSlice *slice = NEW(emitter->arena, PrefetchSlice);
    *slice =
        (PrefetchSlice){fetch.array, storage->digits.count,
                        emitter->target->cache_line_bytes / scalar_type_bytes(fetch.array->type),
                        .is_in_panels = true};
    VEC_PUSH(emitter->arena, slice->run, map_get(&emitter->values, fetch.array));
    const Index *elements = index_constant(affine, 1);
    bool has_begun = false;
    EACH (digit, storage->digits) {
        Interval interval = fetch.box.intervals[digit.dimension];
        const Index *start = index_sub(affine, interval.start, storage->corner[digit.dimension]),
                    *count = storage->extents[digit_at];
        int64_t bound = fetch.bounds[digit.dimension];
        if (!digit.modulus && bound < INT64_MAX)
            count = index_min(affine, count,
                              index_constant(affine, (bound + digit.divisor - 1) / digit.divisor));
        if (has_begun && count != storage->extents[digit_at])
            return NULL;
        start = has_begun || digit.modulus
                    ? index_constant(affine, 0)
                    : index_div(affine, start, index_constant(affine, digit.divisor));
        has_begun |= count->range.most > 1;
        VEC_PUSH(emitter->arena, slice->run, emit_index(emitter, start));
        elements = index_mul(affine, elements, count);
    }
    const Index *lines = index_min(affine, index_ceil_div(affine, elements, slice->step),
                                   index_constant(affine, ONE_ROW));
    slice->length = emit_index(emitter, index_scale(affine, lines, ONE_ROW));
    slice->from = apply_constant(builder, OPERATION_MUL, slice->length, fetch.runs_ahead);
    return slice;
}

/* A single row is a run too, unless it lies in panels or goes round a ring. */
static void row_to_run(TileEmitter *emitter, PrefetchSlice *slice)
{
    const Storage *storage = map_get(&emitter->plan->storages, slice->array);
    if (slice->along < 0 || storage->digits.count != slice->array->rank ||
        storage->ring == slice->along)
        return;
    VEC_PUSH(emitter->arena, slice->run, map_get(&emitter->values, slice->array));
    push_subscripts(emitter, slice->array, slice->starts, &slice->run);
    slice->length =
        tile_binary(emitter->builder, OPERATION_MUL, slice->to, slice->counts[slice->along]);
    int from_end = 1;
    while (storage->digits.items[storage->digits.count - from_end].dimension != slice->along)
        from_end++;
    slice->along = slice->run.count - from_end;
}

static const PrefetchSlice *slice_create(TileEmitter *emitter, Fetch fetch)
{
    const PrefetchSlice *run = run_create(emitter, fetch);
    if (run)
        return run;
    Builder *builder = emitter->builder;
    Affine *affine = emitter->bounds->affine;
    PrefetchSlice *slice = NEW(emitter->arena, PrefetchSlice);
    slice->array = fetch.array;
    unsigned inside = find_rows(emitter, slice);
    Value *rows = tiny_index(builder, 1);
    bool is_one_row = true;
    for (int i = 0; i < fetch.box.rank; i++) {
        /* A few lines too many cannot fault, and a constant is quicker to divide by. */
        int64_t bound = inside >> i & 1 ? 1 : fetch.bounds[i];
        const Index *count =
            bound <= SHORT ? index_constant(affine, bound) : held_extent(emitter, fetch, i);
        if (i == slice->along)
            count = index_ceil_div(affine, count, slice->step);
        count = index_min(affine, index_max(affine, count, index_constant(affine, 1)),
                          index_constant(affine, ONE_ROW));
        slice->starts[i] = emit_index(emitter, fetch.box.intervals[i].start);
        slice->counts[i] = emit_index(emitter, count);
        is_one_row &= i == slice->along || count->range.most == 1;
        if (i != slice->along)
            rows = apply_constant(builder, OPERATION_MIN,
                                  tile_binary(builder, OPERATION_MUL, rows, slice->counts[i]),
                                  ONE_ROW);
    }
    Value *end = apply_constant(builder, OPERATION_MUL, rows, ONE_ROW);
    slice->from = tiny_index(builder, 0);
    slice->to = tile_select(builder, emit_positive(emitter, fetch.box.live), end, slice->from);
    if (is_one_row)
        row_to_run(emitter, slice);
    return slice;
}

static bool is_serial_loop(const Nest *nest)
{
    return nest->kind == NEST_LOOP && !nest->parallel;
}

static bool runs_long(const Nest *nest)
{
    if (!is_serial_loop(nest))
        return false;
    EACH (inner, nest->body.nests)
        if (runs_long(inner))
            return true;
    return nest->count->range.most > SHORT;
}

/* Of one point of the nest's costliest work. */
static double heaviest_point(Arena *arena, const Nest *nest)
{
    double weight = 0;
    if (nest->kind == NEST_STEP) {
        Exprs parts = definition_parts(arena, nest->work->definition);
        EACH (part, parts)
            weight += part->type == TYPE_INDEX || part->invariant
                          ? 0
                          : operation_weight(part) + (part->kind == EXPR_READ);
    }
    EACH (inner, nest->body.nests)
        weight = fmax(weight, heaviest_point(arena, inner));
    return weight;
}

/* The loop whose iterations should share the block's fetches, or NULL: the long one that leaves
 * memory idle longest, or else the last. */
static const Nest *find_runner(Arena *arena, const Block *block)
{
    const Nest *last = NULL, *heaviest = NULL;
    double most = 0;
    EACH (nest, block->nests) {
        last = is_serial_loop(nest) ? nest : last;
        double weight = runs_long(nest) ? heaviest_point(arena, nest) : -1;
        heaviest = weight >= most ? nest : heaviest;
        most = fmax(most, weight);
    }
    return heaviest ? heaviest : last;
}

/* Panels are cheap to deal out, so they go down to the steps of the block's deepest nest. Returns
 * how deep that is. */
static int find_deepest(const Block *block, const Nest **deepest)
{
    int most = 0;
    *deepest = NULL;
    EACH (nest, block->nests) {
        const Nest *inner;
        bool leads_on = is_serial_loop(nest) || nest->kind == NEST_ACCUMULATE;
        int depth = leads_on ? 1 + find_deepest(&nest->body, &inner) : 0;
        *deepest = depth > most ? nest : *deepest;
        most = depth > most ? depth : most;
    }
    return most;
}

static const PrefetchSlice *slice_share(TileEmitter *emitter, const PrefetchSlice *whole,
                                        const Nest *loop)
{
    Builder *builder = emitter->builder;
    Value *length = whole->run.count ? whole->length
                                     : tile_binary(builder, OPERATION_SUB, whole->to, whole->from);
    Value *count = apply_constant(builder, OPERATION_MAX, emit_index(emitter, loop->count), 1);
    Value *share = apply_constant(builder, OPERATION_ADD,
                                  tile_binary(builder, OPERATION_FLOORDIV, length, count), 1);
    Value *done = tile_binary(builder, OPERATION_MUL, emit_index(emitter, loop->counter), share);
    PrefetchSlice *slice = COPY_ARRAY(emitter->arena, PrefetchSlice, whole, 1);
    slice->from = tile_binary(builder, OPERATION_ADD, whole->from, done);
    slice->length = share;
    if (!whole->run.count)
        slice->to = tile_binary(builder, OPERATION_MIN,
                                tile_binary(builder, OPERATION_ADD, slice->from, share), whole->to);
    return slice;
}

/* The line of a row that a place lies in, or its first or its end if the place is in another. */
static Value *line_at(Builder *builder, const PrefetchSlice *slice, Value *row, Value *place)
{
    Value *part = tile_binary(builder, OPERATION_SUB, place,
                              apply_constant(builder, OPERATION_MUL, row, ONE_ROW));
    part = apply_constant(builder, OPERATION_MIN, apply_constant(builder, OPERATION_MAX, part, 0),
                          ONE_ROW);
    if (slice->along >= 0)
        part = tile_binary(builder, OPERATION_MUL, part, slice->counts[slice->along]);
    return apply_constant(builder, OPERATION_FLOORDIV, part, ONE_ROW);
}

/* Each iteration makes the same number of requests, so their loop is foreseen. Some may repeat. */
static void run_fetch(TileEmitter *emitter, const PrefetchSlice *run)
{
    Builder *builder = emitter->builder;
    Value *count = apply_constant(
        builder, OPERATION_FLOORDIV,
        apply_constant(builder, OPERATION_ADD, run->length, ONE_ROW - SHORT), ONE_ROW);
    OpenLoop lines = loop_open(builder, "line", tiny_index(builder, 0), count, 0, NULL);
    Value *line = tile_binary(builder, OPERATION_ADD, lines.index,
                              apply_constant(builder, OPERATION_FLOORDIV, run->from, ONE_ROW));
    Value **operands = COPY_ARRAY(emitter->arena, Value *, run->run.items, run->run.count);
    operands[run->along] = tile_binary(builder, OPERATION_ADD, operands[run->along],
                                       apply_constant(builder, OPERATION_MUL, line, run->step));
    builder_op(builder, TILE(prefetch), NULL, run->run.count, operands, NO_ATTRIBUTES);
    loop_close(builder, &lines, NULL);
}

static void slice_fetch(TileEmitter *emitter, const PrefetchSlice *slice)
{
    Builder *builder = emitter->builder;
    Value *first = apply_constant(builder, OPERATION_FLOORDIV, slice->from, ONE_ROW);
    Value *end = apply_constant(builder, OPERATION_ADD, slice->to, ONE_ROW - 1);
    OpenLoop rows = loop_open(builder, "row", first,
                              apply_constant(builder, OPERATION_FLOORDIV, end, ONE_ROW), 0, NULL);
    Value *coordinates[MAX_RANK], *rest = rows.index;
    for (int i = slice->array->rank - 1; i >= 0; i--) {
        if (i == slice->along)
            continue;
        bool is_outermost = i == (slice->along == 0);
        Value *within =
            is_outermost ? rest : tile_binary(builder, OPERATION_MOD, rest, slice->counts[i]);
        coordinates[i] = tile_binary(builder, OPERATION_ADD, slice->starts[i], within);
        rest = tile_binary(builder, OPERATION_FLOORDIV, rest, slice->counts[i]);
    }
    first = line_at(builder, slice, rows.index, slice->from);
    OpenLoop lines =
        loop_open(builder, "line", first, line_at(builder, slice, rows.index, slice->to), 0, NULL);
    if (slice->along >= 0)
        coordinates[slice->along] =
            tile_binary(builder, OPERATION_ADD, slice->starts[slice->along],
                        apply_constant(builder, OPERATION_MUL, lines.index, slice->step));
    Values operands = {0};
    VEC_PUSH(emitter->arena, operands, map_get(&emitter->values, slice->array));
    push_subscripts(emitter, slice->array, coordinates, &operands);
    builder_op(builder, TILE(prefetch), NULL, operands.count, operands.items, NO_ATTRIBUTES);
    loop_close(builder, &lines, NULL);
    loop_close(builder, &rows, NULL);
}

void prefetch_in_block(TileEmitter *emitter, const Block *block)
{
    const PrefetchSlices *handed = map_get(&emitter->fetches, block);
    PrefetchSlices slices = handed ? *handed : (PrefetchSlices){0};
    EACH (fetch, block->fetches)
        VEC_PUSH(emitter->arena, slices, slice_create(emitter, fetch));
    const Nest *runners[2] = {0}; /* for boxes, and for panels */
    if (slices.count && target_has(emitter->target, FEATURE_CACHE_CONTROL)) {
        runners[0] = find_runner(emitter->arena, block);
        find_deepest(block, &runners[1]);
    }
    PrefetchSlices *shares = slices.count ? NEW_ARRAY(emitter->arena, PrefetchSlices, 2) : NULL;
    EACH (slice, slices) {
        const Nest *runner = runners[slice->is_in_panels];
        if (!runner) {
            (slice->run.count ? run_fetch : slice_fetch)(emitter, slice);
            continue;
        }
        PrefetchSlices *share = &shares[runner != runners[0]];
        VEC_PUSH(emitter->arena, *share, slice);
        map_put(&emitter->fetches, &runner->body, share);
    }
}

void prefetch_in_iteration(TileEmitter *emitter, const Nest *loop)
{
    const PrefetchSlices *handed = map_get(&emitter->fetches, &loop->body);
    for (int i = 0; handed && i < handed->count; i++)
        handed->items[i] = slice_share(emitter, handed->items[i], loop);
}
