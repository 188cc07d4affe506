/* Pipelined loops, and the copies that fill their slots. Turn t is the copy for iteration t, and
 * goes to slot t % depth. Iteration t starts turn t + depth - 1, into the slot that iteration t - 1
 * read.
 *
 * It does so first, after a barrier. But where the loop is one product that can lag, it starts that
 * product first, and the barrier then says that the one before it has ended. */
#include "dialects/tile/staging.h"
#include "lower/tile/emitter.h"

enum { LEAST_LAGGING_DEPTH = 3, SIGNALLED_ALIGNMENT = 128 };

const Storage *nest_staged(const TileEmitter *emitter, const Nest *nest)
{
    while (nest->kind == NEST_LOOP && nest->body.nests.count == 1 && !nest->body.storages.count)
        nest = nest->body.nests.items[0];
    const Storage *storage = nest->kind == NEST_STEP
                                 ? map_get(&emitter->plan->storages, nest->work->targets.items[0])
                                 : NULL;
    return storage && storage->slots ? storage : NULL;
}

static void emit_barrier(TileEmitter *emitter)
{
    builder_op(emitter->builder, TILE(barrier), NULL, NO_OPERANDS, NO_ATTRIBUTES);
}

static void set_turn(TileEmitter *emitter, const Storage *storage, Value *turn)
{
    Builder *builder = emitter->builder;
    map_put(&emitter->values, storage,
            tile_binary(builder, OPERATION_MOD, turn, tiny_index(builder, storage->slots)));
}

static Value *signals_of(const TileEmitter *emitter, const Storage *storage)
{
    return map_get(&emitter->values, &storage->source);
}

/* Whether one thread can have the box copied, where its source turns out to be aligned. */
static bool suits_signals(const TileEmitter *emitter, const Storage *storage)
{
    int rank = storage->digits.count;
    int64_t bytes = scalar_type_bytes(storage->array->type);
    bool suits = storage->source && rank <= MAX_BOX_RANK &&
                 target_has(emitter->target, FEATURE_WARP_GROUPS) &&
                 storage->extents[rank - 1]->constant * bytes % 16 == 0;
    int axes[MAX_RANK];
    int64_t extents[MAX_RANK];
    for (int i = 0; suits && i < rank; i++) {
        axes[i] = storage->digits.items[i].dimension;
        extents[i] = storage->extents[i]->constant;
        suits = extents[i] <= MAX_BOX_EXTENT || (i == rank - 1 && storage->swizzled);
        bytes *= extents[i];
    }
    return suits && box_keeps_order(rank, axes, extents) && bytes % SIGNALLED_ALIGNMENT == 0;
}

/* The copy is not cut short at its box, but only where the whole array is no longer needed. */
static void emit_box_copy(TileEmitter *emitter, const Storage *storage, Value *live, Value *turn)
{
    Arena *arena = emitter->arena;
    Affine *affine = emitter->bounds->affine;
    const Storage *source = map_get(&emitter->plan->storages, storage->source);
    int rank = storage->digits.count;
    Value *operands[5 + 2 * MAX_RANK] = {map_get(&emitter->values, storage->array),
                                         map_get(&emitter->values, storage->source), live, turn};
    int64_t *axes = NEW_ARRAY(arena, int64_t, rank);
    emitter->builder->span = storage->array->span;
    for (int i = 0; i < rank; i++) {
        const Index *end = index_sub(affine, storage->whole.intervals[i].end, source->corner[i]);
        operands[4 + i] =
            emit_index(emitter, index_sub(affine, storage->corner[i], source->corner[i]));
        operands[4 + rank + i] = emit_index(emitter, index_min(affine, end, source->extents[i]));
        axes[i] = storage->digits.items[i].dimension;
    }
    operands[4 + 2 * rank] = signals_of(emitter, storage);
    builder_op(emitter->builder, TILE(copy), NULL,
               4 + 2 * rank + (signals_of(emitter, storage) != NULL), operands,
               ATTRIBUTES({"axes", attribute_ints(emitter->builder->context, axes, rank)}));
}

static void emit_await(TileEmitter *emitter, const Storage *storage, Value *turn, int64_t pending)
{
    Value *signals = signals_of(emitter, storage);
    Value *operands[] = {map_get(&emitter->values, storage->array), turn, signals};
    const Attribute *later =
        signals ? NULL : attribute_int(emitter->builder->context, int_min(pending, MAX_PENDING));
    builder_op(emitter->builder, TILE(await), NULL, signals ? 3 : 2, operands,
               ATTRIBUTES({"pending", later}));
}

void emit_staged_at_once(TileEmitter *emitter, const Storage *storage)
{
    Value *turn = tiny_index(emitter->builder, 0);
    set_turn(emitter, storage, turn);
    emit_barrier(emitter);
    emit_box_copy(emitter, storage, emit_positive(emitter, storage->box.live), turn);
    emit_await(emitter, storage, turn, 0);
    emit_barrier(emitter);
}

/* Starts a turn's copies, if the loop gets that far. */
static void start_turn(const Pipelined *loop, Value *turn)
{
    TileEmitter *emitter = loop->emitter;
    Builder *builder = emitter->builder;
    Value *live = tile_binary(builder, OPERATION_LT, turn, loop->count);
    bind_symbol(emitter, loop->nest->counter, turn);
    EACH (nest, loop->copies) {
        const Storage *storage = nest_staged(emitter, nest);
        if (storage->source) {
            emit_box_copy(emitter, storage, live, turn);
            continue;
        }
        builder_enter(builder);
        set_turn(emitter, storage, turn);
        emit_plain_nest(emitter, nest);
        loop_if(builder, live, loop_yield(builder, 0, NULL), NULL);
    }
}

static void emit_signals(const Pipelined *loop, bool open)
{
    TileEmitter *emitter = loop->emitter;
    emit_barrier(emitter);
    EACH (nest, loop->copies) {
        Value *signals = signals_of(emitter, nest_staged(emitter, nest));
        if (signals)
            builder_op(emitter->builder, TILE(signals), NULL, OPERANDS(signals),
                       ATTRIBUTES({"open", attribute_int(emitter->builder->context, open)}));
    }
    emit_barrier(emitter);
}

static Value *signals_create(Builder *builder, int64_t depth)
{
    const Type *type = type_get(builder->context, &tile_buffer_type, TYPE_U64, 1, &depth);
    Value *signals =
        builder_op(builder, TILE(alloc), type, OPERANDS(tiny_index(builder, depth)),
                   ATTRIBUTES({"place", attribute_string(builder->context, "shared")}));
    signals->name = "signals";
    return signals;
}

static bool can_lag(const Pipelined *loop)
{
    const Block *body = &loop->nest->body;
    const Nest *last = VEC_LAST(body->nests);
    const Product *product = last->kind == NEST_STEP ? last->work->product : NULL;
    return product && product->factors[0].is_ready && product->factors[1].is_ready &&
           last->live->range.least > 0 && loop->signalled == body->nests.count - 1 &&
           loop->depth >= LEAST_LAGGING_DEPTH;
}

Pipelined pipelined_open(TileEmitter *emitter, const Nest *nest, Value *count, bool carries_sum)
{
    Builder *builder = emitter->builder;
    Pipelined loop = {emitter, nest, count, nest->node->loop.depth};
    EACH (inner, nest->body.nests) {
        const Storage *storage = nest_staged(emitter, inner);
        if (!storage || storage->slots == 1)
            continue;
        VEC_PUSH(emitter->arena, loop.copies, inner);
        emit_buffer(emitter, storage, NULL);
    }
    EACH (inner, loop.copies) {
        const Storage *storage = nest_staged(emitter, inner);
        bool signalled = suits_signals(emitter, storage);
        map_put(&emitter->values, &storage->source,
                signalled ? signals_create(builder, loop.depth) : NULL);
        loop.signalled += signalled;
        loop.batched += storage->source && !signalled;
    }
    loop.lags = carries_sum && can_lag(&loop);
    if (loop.signalled)
        emit_signals(&loop, true);
    else
        emit_barrier(emitter);
    Value *ahead = tiny_index(builder, loop.depth - 1);
    OpenLoop first = loop_open(builder, "turn", tiny_index(builder, 0), ahead, 0, NULL);
    start_turn(&loop, first.index);
    loop_close(builder, &first, NULL);
    if (loop.lags)
        emit_barrier(emitter);
    return loop;
}

static void refill(const Pipelined *loop, Value *iteration)
{
    Builder *builder = loop->emitter->builder;
    emit_barrier(loop->emitter);
    start_turn(
        loop, tile_binary(builder, OPERATION_ADD, iteration, tiny_index(builder, loop->depth - 1)));
}

void pipelined_begin(const Pipelined *loop, Value *iteration)
{
    TileEmitter *emitter = loop->emitter;
    EACH (nest, loop->copies)
        if (nest_staged(emitter, nest)->source)
            emit_await(emitter, nest_staged(emitter, nest), iteration,
                       loop->batched * (loop->depth - 2));
    if (!loop->lags)
        refill(loop, iteration);
    EACH (nest, loop->copies)
        set_turn(emitter, nest_staged(emitter, nest), iteration);
    bind_symbol(emitter, loop->nest->counter, iteration);
    emitter->lags = loop->lags;
}

void pipelined_end(const Pipelined *loop, Value *iteration)
{
    loop->emitter->lags = false;
    if (loop->lags)
        refill(loop, iteration);
}

Value **pipelined_close(const Pipelined *loop, Value **results)
{
    Builder *builder = loop->emitter->builder;
    if (loop->lags) {
        Value *sum = builder_op(builder, TILE(settle), results[0]->type, 1, results, NO_ATTRIBUTES);
        results = COPY_ARRAY(builder->arena, Value *, &sum, 1);
    }
    if (loop->signalled)
        emit_signals(loop, false);
    return results;
}
