/* Prefetches. A burst of them stalls as long as the loads would have, so a box is dealt out over
 * the loops of the last nest in its block, and arrives while that computes. */
#include "lower/tile/emitter.h"

#include <math.h>

enum {
    LONG = 1 << 10,    /* stands for any count with no small bound */
    MOST_UNROLLED = 16, /* prefetches */
    FRACTION_BITS = 16
};

/* Rows, or along the dimension that is adjacent in memory, cache lines. */
typedef struct {
    Value *corner;
    int64_t step;
    Value *from, *to; /* in steps from the corner */
    int64_t bound;    /* on to - from; at most LONG */
} Stretch;

struct Errand {
    const Array *array;
    Value *live;
    Stretch stretches[MAX_RANK];
};

const Errand *errand_create(TileEmitter *emitter, Fetch fetch)
{
    Affine *affine = emitter->bounds->affine;
    const Storage *storage = map_get(&emitter->plan->storages, fetch.array);
    Errand *errand = NEW(emitter->arena, Errand);
    *errand = (Errand){fetch.array, emit_positive(emitter, fetch.box.live)};
    for (int i = 0; i < fetch.box.rank; i++) {
        Interval interval = fetch.box.intervals[i];
        int64_t step = VEC_LAST(storage->digits).dimension == i
                           ? emitter->target->cache_line_bytes / scalar_type_bytes(fetch.array->type)
                           : 1;
        const Index *count = index_ceil_div(affine, interval_extent(affine, interval), step);
        Stretch *stretch = &errand->stretches[i];
        stretch->corner = emit_index(emitter, interval.start);
        stretch->step = step;
        stretch->from = tiny_index(emitter->builder, 0);
        stretch->to = emit_index(emitter, count);
        stretch->bound = int_min((int_max(fetch.bounds[i], 1) - 1) / step + 1, LONG);
    }
    return errand;
}

static int64_t count_bound(const Nest *loop)
{
    return int_max(int_min(loop->count->range.most, LONG), 1);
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
    return count_bound(nest) == LONG;
}

/* A short loop after a long one is likely to be its edge. */
const Nest *errand_runner(const Block *block)
{
    const Nest *last = NULL, *last_long = NULL;
    EACH (nest, block->nests) {
        last = is_serial_loop(nest) ? nest : last;
        last_long = runs_long(nest) ? nest : last_long;
    }
    return last_long ? last_long : last;
}

/* The stretch that is most nearly as long as the loop. */
static Stretch *stretch_like(Errand *errand, const Nest *loop)
{
    Stretch *best = NULL;
    double least = INFINITY;
    for (int i = 0; i < errand->array->rank; i++) {
        double ratio = (double)errand->stretches[i].bound / (double)count_bound(loop);
        if (errand->stretches[i].bound > 1 && fmax(ratio, 1 / ratio) <= least) {
            least = fmax(ratio, 1 / ratio);
            best = &errand->stretches[i];
        }
    }
    return best;
}

static Value *apply_constant(Builder *builder, Operation operation, Value *a, int64_t b)
{
    return tile_binary(builder, operation, a, tiny_index(builder, b));
}

/* Steps for each iteration, rounded up, with FRACTION_BITS after the point. */
static Value *stretch_rate(Builder *builder, const Stretch *stretch, Value *count)
{
    Value *length = tile_binary(builder, OPERATION_SUB, stretch->to, stretch->from);
    Value *scaled = apply_constant(builder, OPERATION_MUL, length, 1 << FRACTION_BITS);
    Value *divisor = apply_constant(builder, OPERATION_MAX, count, 1);
    return apply_constant(builder, OPERATION_ADD,
                          tile_binary(builder, OPERATION_FLOORDIV, scaled, divisor), 1);
}

const Errand *errand_share(TileEmitter *emitter, const Errand *whole, const Nest *loop)
{
    Builder *builder = emitter->builder;
    Errand *errand = COPY_ARRAY(emitter->arena, Errand, whole, 1);
    Value *counter = emit_index(emitter, loop->counter);
    Stretch *stretch = stretch_like(errand, loop);
    if (!stretch) {
        errand->live = emit_and(builder, errand->live,
                                apply_constant(builder, OPERATION_EQ, counter, 0));
        return errand;
    }
    bool fixed = stretch->bound < LONG && count_bound(loop) < LONG;
    int64_t share = (stretch->bound - 1) / count_bound(loop) + 1;
    Value *rate = fixed ? tiny_index(builder, share << FRACTION_BITS)
                        : stretch_rate(builder, stretch, emit_index(emitter, loop->count));
    Value *ends[2];
    for (int i = 0; i < 2; i++) {
        Value *done = tile_binary(builder, OPERATION_MUL,
                                  apply_constant(builder, OPERATION_ADD, counter, i), rate);
        done = apply_constant(builder, OPERATION_FLOORDIV, done, 1 << FRACTION_BITS);
        ends[i] = tile_binary(builder, OPERATION_ADD, stretch->from, done);
    }
    stretch->from = ends[0];
    stretch->to = tile_binary(builder, OPERATION_MIN, ends[1], stretch->to);
    stretch->bound = fixed ? share : LONG;
    return errand;
}

static Value *stretch_at(Builder *builder, const Stretch *stretch, Value *position)
{
    return tile_binary(builder, OPERATION_ADD, stretch->corner,
                       apply_constant(builder, OPERATION_MUL, position, stretch->step));
}

/* Goes through the dimensions in `order`: the first `looped` by loops, and the rest unrolled. */
static void fetch_from(TileEmitter *emitter, const Errand *errand, const int *order, int looped,
                       int depth, Value **coordinates)
{
    Builder *builder = emitter->builder;
    if (depth == errand->array->rank) {
        Values operands = {0};
        VEC_PUSH(emitter->arena, operands, map_get(&emitter->values, errand->array));
        push_subscripts(emitter, errand->array, coordinates, &operands);
        builder_op(builder, TILE(prefetch), NULL, operands.count, operands.items, NO_ATTRIBUTES);
        return;
    }
    const Stretch *stretch = &errand->stretches[order[depth]];
    if (depth < looped) {
        OpenLoop loop = loop_open(builder, "line", stretch->from, stretch->to, 0, NULL);
        coordinates[order[depth]] = stretch_at(builder, stretch, loop.index);
        fetch_from(emitter, errand, order, looped, depth + 1, coordinates);
        loop_close(builder, &loop, NULL);
        return;
    }
    /* A few lines too many cost less than a test, and cannot fault. */
    for (int64_t i = 0; i < stretch->bound; i++) {
        coordinates[order[depth]] =
            stretch_at(builder, stretch, apply_constant(builder, OPERATION_ADD, stretch->from, i));
        fetch_from(emitter, errand, order, looped, depth + 1, coordinates);
    }
}

void errand_run(TileEmitter *emitter, const Errand *errand)
{
    Builder *builder = emitter->builder;
    int rank = errand->array->rank, order[MAX_RANK], looped = 0, first_unrolled = rank;
    int64_t copies = 1;
    for (int i = 0; i < rank; i++) {
        bool unrolls = copies * errand->stretches[i].bound <= MOST_UNROLLED;
        copies *= unrolls ? errand->stretches[i].bound : 1;
        order[unrolls ? --first_unrolled : looped++] = i;
    }
    builder_enter(builder);
    fetch_from(emitter, errand, order, looped, 0, (Value *[MAX_RANK]){0});
    loop_if(builder, errand->live, loop_yield(builder, 0, NULL), NULL);
}
