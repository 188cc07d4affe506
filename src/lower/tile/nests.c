/* A plan's loops and blocks. */
#include "analysis/strict.h"
#include "lower/tile/emitter.h"

/* The accumulators of the leaf whose steps are being taken, if any. */
typedef struct {
    const Node *leaf;
    int count;
    Value **values;
} Carry;

static Carry emit_block(TileEmitter *emitter, const Block *block, Carry carry);

void bind_symbol(TileEmitter *emitter, const Index *symbol, Value *value)
{
    if (index_atom(symbol))
        map_put(&emitter->values, index_atom(symbol), value);
}

static bool is_certain(const Index *live)
{
    return live->range.least > 0;
}

/* Enters code that runs only if `live` is positive. Returns what guard_close needs. */
static Value *guard_open(TileEmitter *emitter, const Index *live)
{
    if (is_certain(live))
        return NULL;
    Value *condition = emit_positive(emitter, live);
    builder_enter(emitter->builder);
    return condition;
}

static Value **guard_close(TileEmitter *emitter, Value *condition, int count, Value **values,
                           Value *const *otherwise)
{
    Builder *builder = emitter->builder;
    if (!condition)
        return values;
    Region *then = loop_yield(builder, count, values);
    builder_enter(builder);
    return loop_if(builder, condition, then, loop_yield(builder, count, otherwise));
}

static void emit_measure(TileEmitter *emitter, Measure measure)
{
    Value *zero = tiny_index(emitter->builder, 0), *guard = guard_open(emitter, measure.live);
    Point point = point_create(emitter);
    EACH (extent, measure.points)
        point_bind(&point, extent.variable, emit_index(emitter, extent.interval.start));
    Value *ends[2];
    Step step = step_defined(emitter->bounds->algorithm->pool, measure.step);
    ends[0] = emit_expr(&point, step.start);
    ends[1] = emit_expr(&point, step.end);
    Value **results = guard_close(emitter, guard, 2, ends, (Value *[]){zero, zero});
    bind_symbol(emitter, measure.result.start, results[0]);
    bind_symbol(emitter, measure.result.end, results[1]);
}

static Carry emit_run_codes(TileEmitter *emitter, RunCodes codes, Carry carry)
{
    Builder *builder = emitter->builder;
    for (int i = 0; emitter->has_runs && i < codes.count; i++) {
        const RunCode *code = &codes.items[i];
        if (!code->body.nests.count)
            continue;
        Value *is_long = emit_positive(emitter, code->is_long);
        Value *due =
            emit_run_is_due(builder, is_long, emit_index(emitter, code->position), code->period);
        builder_enter(builder);
        Value **after = emit_block(emitter, &code->body, carry).values;
        carry.values = guard_close(emitter, due, carry.count, after, carry.values);
    }
    return carry;
}

static const char *loop_name(const Nest *nest)
{
    return index_atom(nest->counter) ? index_atom(nest->counter)->name : NULL;
}

static Carry emit_serial(TileEmitter *emitter, const Nest *nest, Carry carry)
{
    Builder *builder = emitter->builder;
    int count = carry.count + nest->slides.count;
    Value **carried = NEW_ARRAY(emitter->arena, Value *, count);
    for (int i = 0; i < count; i++)
        carried[i] =
            i < carry.count
                ? carry.values[i]
                : tiny_index(builder, nest->slides.items[i - carry.count].reached->range.least);

    emit_block(emitter, &nest->rings, (Carry){0});
    Value *end = emit_index(emitter, nest->count);
    bool is_pipelined = nest->node->loop.pipeline.source != NULL;
    bool may_lag = count == 1 && !(emitter->has_runs && nest->each.count);
    Pipelined pipelined =
        is_pipelined ? pipelined_open(emitter, nest, end, may_lag) : (Pipelined){0};
    OpenLoop loop =
        loop_open(builder, loop_name(nest), tiny_index(builder, 0), end, count, carried);
    loop.unroll = nest->unroll;
    loop.edges = nest->edges;
    bind_symbol(emitter, nest->counter, loop.index);
    EACH (slide, nest->slides) {
        Value *reached = loop.carried[carry.count + slide_at];
        reached->name = "reached";
        bind_symbol(emitter, slide.reached, reached);
        Value *further = emit_index(emitter, slide.end);
        carried[carry.count + slide_at] =
            tile_select(builder, emit_positive(emitter, slide.live), further, reached);
    }
    prefetch_in_iteration(emitter, nest);
    carry.values = loop.carried;
    carry = emit_run_codes(emitter, nest->each, carry);
    if (is_pipelined)
        pipelined_begin(&pipelined, loop.index);
    carry = emit_block(emitter, &nest->body, carry);
    if (is_pipelined)
        pipelined_end(&pipelined, loop.index);
    for (int i = 0; i < carry.count; i++)
        carried[i] = carry.values[i];
    builder->span = nest->node->span;
    carry.values = loop_close(builder, &loop, carried);
    if (is_pipelined)
        carry.values = pipelined_close(&pipelined, carry.values);
    return carry;
}

static bool is_parallel(const Nest *nest)
{
    return nest->kind == NEST_LOOP && nest->parallel;
}

typedef VEC(const Nest *) Grid;

static bool uses_grid(const Index *index, const Grid *grid)
{
    EACH (nest, *grid)
        if (index_uses(index, nest->counter))
            return true;
    return false;
}

/* The loop, and the parallel loops directly inside it whose counts are known or bounded outside. */
static Grid find_grid(TileEmitter *emitter, const Nest *nest)
{
    Grid grid = {0};
    for (;;) {
        VEC_PUSH(emitter->arena, grid, nest);
        const Block *body = &nest->body;
        if (body->storages.count || body->fetches.count || body->nests.count != 1)
            return grid;
        nest = body->nests.items[0];
        if (!is_parallel(nest) || nest->measures.count ||
            (uses_grid(nest->count, &grid) && !nest->most_count))
            return grid;
    }
}

static void emit_parallel(TileEmitter *emitter, const Nest *outermost)
{
    Builder *builder = emitter->builder;
    Affine *affine = emitter->bounds->affine;
    Grid grid = find_grid(emitter, outermost);
    Value **extents = NEW_ARRAY(emitter->arena, Value *, grid.count);
    const Index *live = index_constant(affine, 1);
    int64_t resident = 0;
    EACH (nest, grid) {
        resident = int_max(resident, nest->node->loop.resident);
        bool ragged = uses_grid(nest->count, &grid);
        extents[nest_at] = emit_index(emitter, ragged ? nest->most_count : nest->count);
        if (ragged)
            live = live_both(affine, NULL, live, index_sub(affine, nest->count, nest->counter));
        if (nest_at > 0)
            live = live_both(affine, NULL, live, nest->live);
    }
    builder_enter(builder);
    EACH (nest, grid)
        bind_symbol(
            emitter, nest->counter,
            builder_argument(builder, type_scalar(builder->context, TYPE_INDEX), loop_name(nest)));
    Value *guard = guard_open(emitter, live);
    emit_block(emitter, &VEC_LAST(grid)->body, (Carry){0});
    guard_close(emitter, guard, 0, NULL, NULL);
    builder->span = outermost->node->span;
    loop_parallel(builder, grid.count, extents, loop_yield(builder, 0, NULL), resident);
}

static Carry emit_loop(TileEmitter *emitter, const Nest *nest, Carry carry)
{
    bool launches = emitter->target->gpu && is_parallel(nest);
    if (emitter->has_runs)
        emit_totals(emitter, nest->totals, carry.values);
    carry = emit_run_codes(emitter, nest->before, carry);
    if (!index_atom(nest->counter) && !nest->slides.count && !launches &&
        !nest->node->loop.pipeline.source) {
        Value *guard = guard_open(emitter, nest->count);
        Value **after =
            emit_block(emitter, &nest->body, emit_run_codes(emitter, nest->each, carry)).values;
        carry.values = guard_close(emitter, guard, carry.count, after, carry.values);
    } else if (is_parallel(nest)) {
        emit_parallel(emitter, nest);
    } else {
        carry = emit_serial(emitter, nest, carry);
    }
    return emit_run_codes(emitter, nest->after, carry);
}

static bool holds_totals(const Nest *nest)
{
    EACH (inner, nest->body.nests)
        if (holds_totals(inner))
            return true;
    return nest->totals.count;
}

/* But for step loops. */
static bool is_outermost(const Block *block, const Nest *nest)
{
    EACH (outer, block->nests)
        if (outer == nest || (outer->node->repeat && is_outermost(&outer->body, nest)))
            return true;
    return false;
}

/* On a GPU the mere room for totals costs a block registers and shared memory, so a call with no
 * long sum has launches of its own. Emits both, if this is an outermost loop that needs them. */
static bool emit_if_versioned(TileEmitter *emitter, const Nest *nest)
{
    const Plan *plan = emitter->plan;
    if (!emitter->target->gpu || !is_outermost(&plan->body, nest) ||
        is_certain(plan->has_long_sums) || !holds_totals(nest))
        return false;
    Affine *affine = emitter->bounds->affine;
    Value *is_short =
        emit_positive(emitter, index_sub(affine, index_constant(affine, 1), plan->has_long_sums));
    Region *versions[2];
    for (int i = 0; i < 2; i++) {
        emitter->has_runs = i == 1;
        builder_enter(emitter->builder);
        emit_loop(emitter, nest, (Carry){0});
        versions[i] = loop_yield(emitter->builder, 0, NULL);
    }
    loop_if(emitter->builder, is_short, versions[0], versions[1]);
    return true;
}

static Carry emit_nest(TileEmitter *emitter, const Nest *nest, Carry carry)
{
    emitter->builder->span = nest->node->span;
    EACH (measure, nest->measures)
        emit_measure(emitter, measure);
    if (nest->peel.lead)
        emit_lead(emitter, &nest->peel);
    if (nest->live->range.most <= 0)
        return carry;
    Value *guard = guard_open(emitter, nest->live), **after = NULL;
    if (nest->node->repeat) {
        emit_repeat(emitter, nest);
    } else if (nest->kind == NEST_LOOP) {
        if (!emit_if_versioned(emitter, nest))
            after = emit_loop(emitter, nest, carry).values;
    } else if (nest->kind == NEST_STEP) {
        after = emit_step(emitter, nest->work, carry.values);
    } else if (nest->kind != NEST_ACCUMULATE) {
        after = accumulators_total(emitter, nest, carry.values);
    } else {
        Carry own = {nest->node, nest->work->targets.count, accumulators_start(emitter, nest)};
        accumulators_finish(emitter, nest, emit_block(emitter, &nest->body, own).values);
    }
    carry.values = guard_close(emitter, guard, carry.count, after, carry.values);
    return carry;
}

void emit_plain_nest(TileEmitter *emitter, const Nest *nest)
{
    emit_nest(emitter, nest, (Carry){0});
}

/* Whether the nest fills slots of the block's. If they are a pipeline's, that has seen to it. */
static bool emit_if_staged(TileEmitter *emitter, const Block *block, const Nest *nest)
{
    const Storage *staged = emitter->target->gpu ? nest_staged(emitter, nest) : NULL;
    bool is_own = false;
    for (int i = 0; staged && i < block->storages.count; i++)
        is_own |= block->storages.items[i] == staged;
    if (is_own && staged->slots == 1)
        emit_staged_at_once(emitter, staged);
    return is_own;
}

static Carry emit_block(TileEmitter *emitter, const Block *block, Carry carry)
{
    EACH (storage, block->storages)
        if (storage->slots <= 1)
            emit_buffer(emitter, storage, NULL);
    prefetch_in_block(emitter, block);
    EACH (nest, block->nests) {
        bool carries =
            carry.leaf && (nest->kind == NEST_LOOP ? loop_cut(nest->node, carry.leaf) != NULL
                                                   : nest->node == carry.leaf);
        if (carries)
            carry = emit_nest(emitter, nest, carry);
        else if (!emit_if_staged(emitter, block, nest))
            emit_plain_nest(emitter, nest);
    }
    return carry;
}

void emit_plain_block(TileEmitter *emitter, const Block *block)
{
    emit_block(emitter, block, (Carry){0});
}

void emit_plan(TileEmitter *emitter)
{
    emitter->has_runs = true;
    EACH (extent, emitter->plan->guarded_extents)
        emit_index(emitter, extent);
    emit_block(emitter, &emitter->plan->body, (Carry){0});
}
