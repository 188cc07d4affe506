/* One step of a leaf, over its whole register tile. The tile's axes are the pure variables that
 * have more than one value, with the lanes' variable last. */
#include "analysis/strict.h"
#include "dialects/tile/staging.h"
#include "lower/tile/emitter.h"

static void bind_extent(Tile *tile, Extent extent, int axis)
{
    TileEmitter *emitter = tile->point.emitter;
    Builder *builder = emitter->builder;
    Affine *affine = emitter->bounds->affine;
    Value *at = emit_index(emitter, extent.interval.start);
    if (extent.bound > 1) {
        Value *iota = tile_iota(builder, tile->rank, axis, extent.bound);
        Value *inside = tile_binary(builder, OPERATION_LT, iota,
                                    emit_index(emitter, interval_extent(affine, extent.interval)));
        at = tile_binary(builder, OPERATION_ADD, at, iota);
        tile->shape[axis] = extent.bound;
        tile->variables[axis] = extent.variable;
        map_put(&tile->unclamped, extent.variable, at);
        if (extent.variable == tile->work->lanes) {
            tile->point.tail = inside;
        } else {
            Value **mask = extent.variable == tile->work->dot ? &tile->products : &tile->rows;
            *mask = emit_and(builder, *mask, inside);
            if (emitter->target->gpu)
                tile->point.edges[axis] = inside;
            else
                at =
                    tile_binary(builder, OPERATION_MIN, at,
                                emit_index(emitter, index_offset(affine, extent.interval.end, -1)));
        }
    }
    point_bind(&tile->point, extent.variable, at);
}

static bool is_row(const Work *work, Extent extent)
{
    return extent.bound > 1 && extent.variable != work->lanes && extent.variable != work->dot;
}

Tile tile_create(TileEmitter *emitter, const Work *work, bool with_steps)
{
    Point point = point_create(emitter);
    Tile tile = {point, work, .rows = point.tail, .products = point.tail,
                 .unclamped = {.arena = emitter->arena}};
    emitter->builder->span = work->definition->span;
    if (work->part)
        point_bind(&tile.point, work->part_variable, emit_index(emitter, work->part));
    int axis = with_steps && work->dot && work->dot != work->lanes;
    tile.rank = axis;
    EACH (extent, work->extents)
        tile.rank += is_row(work, extent);
    tile.rank += tile.rank || work->lanes;
    for (int i = 0; i < tile.rank; i++)
        tile.shape[i] = 1;
    EACH (extent, work->extents) {
        extent.bound = dot_tile_extent(emitter, work, extent, with_steps);
        int own = extent.variable == work->lanes ? tile.rank - 1 : 0;
        if (with_steps || extent.variable->kind == VARIABLE_PURE) {
            bind_extent(&tile, extent, is_row(work, extent) ? axis++ : own);
        } else if (extent.variable == work->lanes) {
            tile.shape[own] = extent.bound;
            tile.variables[own] = extent.variable;
        }
    }
    if (with_steps)
        EACH (step, work->unsettled)
            tile.point.active =
                emit_and(emitter->builder, tile.point.active, emit_in_range(&tile.point, step));
    return tile;
}

bool lanes_are_steps(const Work *work)
{
    return work->lanes && work->lanes->kind == VARIABLE_STEP;
}

/* The coordinates of the elements that the tile updates. */
static Value **target_coordinates(const Tile *tile, bool to_store)
{
    const Work *work = tile->work;
    int rank = work->targets.items[0]->rank, first = work->part != NULL;
    Value **coordinates = NEW_ARRAY(tile->point.emitter->arena, Value *, rank);
    if (work->part)
        coordinates[0] = emit_index(tile->point.emitter, work->part);
    for (int i = first; i < rank; i++) {
        const Variable *variable = definition_pure_variable(work->definition, i - first);
        coordinates[i] = to_store && variable ? map_get(&tile->unclamped, variable) : NULL;
        if (!coordinates[i])
            coordinates[i] = emit_expr(&tile->point, work->definition->subscripts[i - first]);
    }
    return coordinates;
}

Value **load_targets(const Tile *tile, Value *keep)
{
    Arrays targets = tile->work->targets;
    Value **coordinates = target_coordinates(tile, false),
          **values = NEW_ARRAY(tile->point.emitter->arena, Value *, targets.count);
    Value *mask = point_mask(&tile->point, keep, targets.items[0]->rank, coordinates);
    EACH (target, targets)
        values[target_at] = emit_read(tile->point.emitter, target, coordinates, mask);
    return values;
}

void store_targets(const Tile *tile, Value *const *values, Value *keep, Combine combine)
{
    Builder *builder = tile->point.emitter->builder;
    Value **coordinates = target_coordinates(tile, true);
    Value *mask = emit_and(builder, emit_and(builder, keep, tile->point.tail), tile->rows);
    EACH (target, tile->work->targets)
        emit_write(tile->point.emitter, target, coordinates, mask,
                   emit_convert(builder, target->type, values[target_at]), combine);
}

/* The layout that the script's `threads` ask for. */
static const TileLayout *asked_layout(const Tile *tile, const Type *type)
{
    ThreadList list = tile->work->threads;
    ThreadAxis *axes = NEW_ARRAY(tile->point.emitter->arena, ThreadAxis, list.count);
    EACH (threads, list) {
        axes[threads_at] = (ThreadAxis){-1, threads.count};
        for (int axis = 0; axis < tile->rank && threads.variable; axis++)
            if (tile->variables[axis] == threads.variable)
                axes[threads_at].axis = axis;
    }
    return layout_blocked(tile->point.emitter->builder->context, type, list.count, axes,
                          tile->work->vector);
}

static const Type *tile_type(const Tile *tile, ScalarType element)
{
    Context *context = tile->point.emitter->builder->context;
    const Type *type =
        type_get(context, tile->rank ? &tile_tile_type : NULL, element, tile->rank, tile->shape);
    if (tile->work->product)
        return type_with_layout(context, type,
                                layout_of_product(context, type, tile->work->product->warps));
    return tile->rank && tile->work->threads.count
               ? type_with_layout(context, type, asked_layout(tile, type))
               : type;
}

typedef enum { START_AFRESH, START_FROM_MEMORY, START_PARTIAL } Start;

/* The targets' values in memory, or their identities, as tiles of this shape. */
static Value **held_values(const Tile *tile, Start start, const Type *shape)
{
    bool from_memory = start == START_FROM_MEMORY;
    Builder *builder = tile->point.emitter->builder;
    const Work *work = tile->work;
    Value **values = from_memory ? load_targets(tile, tile->point.active)
                                 : NEW_ARRAY(builder->arena, Value *, work->targets.count);
    for (int i = 0; i < work->targets.count; i++) {
        ScalarType type = work->values[i]->type;
        Scalar first = start == START_PARTIAL && work->definition->combine == COMBINE_SUM
                           ? combine_neutral(COMBINE_SUM, type)
                           : work_identity(work, i);
        Value *value = from_memory ? emit_convert(builder, type, values[i])
                                   : emit_constant(builder, type, first);
        values[i] = tile_expand(builder, value, type_with_element(builder->context, shape, type));
    }
    return values;
}

/* What the steps before this accumulator's came to. */
static Value **earlier_values(const Tile *tile, const Index *fresh, const Type *shape)
{
    TileEmitter *emitter = tile->point.emitter;
    if (index_is_constant(fresh))
        return held_values(tile, fresh->constant > 0 ? START_AFRESH : START_FROM_MEMORY, shape);
    Value *is_first = emit_positive(emitter, fresh);
    Region *arms[2];
    for (int i = 0; i < 2; i++) {
        builder_enter(emitter->builder);
        arms[i] = loop_yield(emitter->builder, tile->work->targets.count,
                             held_values(tile, i ? START_FROM_MEMORY : START_AFRESH, shape));
    }
    return loop_if(emitter->builder, is_first, arms[0], arms[1]);
}

Value **accumulators_start(TileEmitter *emitter, const Nest *nest)
{
    Tile tile = tile_create(emitter, nest->work, false);
    const Type *shape = tile_type(&tile, nest->work->values[0]->type);
    if (!lanes_are_steps(nest->work))
        return earlier_values(&tile, nest->fresh, shape);
    return held_values(&tile, nest->fresh->range.least > 0 ? START_AFRESH : START_PARTIAL, shape);
}

void accumulators_finish(TileEmitter *emitter, const Nest *nest, Value **accumulators)
{
    const Work *work = nest->work;
    Tile tile = tile_create(emitter, work, false);
    Value *all = tile.point.active;
    if (lanes_are_steps(work))
        accumulators = emit_join_lanes(emitter->builder, &work->reducer, accumulators);
    if (lanes_are_steps(work) && nest->fresh->range.least <= 0) {
        Addend *addends = NEW_ARRAY(emitter->arena, Addend, work->targets.count);
        for (int i = 0; i < work->targets.count; i++)
            addends[i].value = accumulators[i];
        accumulators =
            emit_combine(emitter->builder, &work->reducer,
                         earlier_values(&tile, nest->fresh, accumulators[0]->type), addends, all);
    }
    store_targets(&tile, accumulators, all, COMBINE_NONE);
}

/* Whether two lanes may update one element. */
static bool lanes_collide(const TileEmitter *emitter, const Work *work)
{
    Translator *translator = emitter->bounds->translator;
    Affine *affine = emitter->bounds->affine;
    if (!lanes_are_steps(work))
        return false;
    const Index *lane = translate_variable(translator, work->lanes, RANGE_ALL);
    for (int i = 0; i < work->targets.items[0]->rank - (work->part != NULL); i++) {
        const Index *form = translate(translator, work->definition->subscripts[i]);
        int64_t step = index_coefficient(form, lane);
        Indexes others = {0};
        index_symbols(affine, index_add_scaled(affine, form, -step, lane), &others);
        bool apart = step != 0;
        EACH (other, others) {
            const Meaning *meaning = index_atom(other)->meaning;
            apart &= !expr_uses(emitter->arena, meaning->expr, work->lanes);
        }
        if (apart)
            return false;
    }
    return true;
}

static void step_in_memory(const Tile *tile, const Addend *addends, Value *keep)
{
    Builder *builder = tile->point.emitter->builder;
    const Work *work = tile->work;
    Combine combine = work->definition->combine;
    int count = work->targets.count;
    if (combine != COMBINE_NONE && !work->is_atomic && !lanes_collide(tile->point.emitter, work)) {
        Value *all = tiny_bool(builder, true);
        Value **next =
            emit_combine(builder, &work->reducer, load_targets(tile, keep), addends, all);
        for (int i = 0; i < count; i++)
            next[i] = tile_expand(builder, next[i], tile_type(tile, next[i]->type->element));
        store_targets(tile, next, keep, COMBINE_NONE);
        return;
    }
    Value **values = NEW_ARRAY(builder->arena, Value *, count);
    for (int i = 0; i < count; i++) {
        Value *value = addends[i].factor ? tile_binary(builder, OPERATION_MUL, addends[i].value,
                                                       addends[i].factor)
                                         : addends[i].value;
        values[i] = tile_expand(builder, value, tile_type(tile, value->type->element));
    }
    store_targets(tile, values, keep, combine);
}

/* The first test of an update's filter, if it rests on data and one answer serves a whole vector.
 */
static Value *emit_common_test(Tile *tile, const Work *work)
{
    const Expr *test = work->definition->filter;
    while (expr_is_operation(test, OPERATION_AND) || test->kind == EXPR_CHECK)
        test = test->operands[0];
    if (!test->has_read || tile->point.emitter->target->gpu || !tile_type(tile, TYPE_BOOL)->rank)
        return NULL;
    Value *value = emit_expr(&tile->point, test);
    return value->type->rank || tile->point.active->type->rank
               ? NULL
               : emit_and(tile->point.emitter->builder, tile->point.active, value);
}

Value **emit_step(TileEmitter *emitter, const Work *work, Value **accumulators)
{
    Builder *builder = emitter->builder;
    int count = work->targets.count;
    if (work->product)
        return COPY_ARRAY(emitter->arena, Value *,
                          (Value *[]){emit_product(emitter, work, accumulators[0])}, 1);
    Tile tile = tile_create(emitter, work, true);
    if (work->dot)
        return COPY_ARRAY(emitter->arena, Value *,
                          (Value *[]){emit_dot_product(&tile, accumulators[0])}, 1);
    if (work->scan) {
        Value *value = emit_scan(&tile, tile_type(&tile, work->values[0]->type));
        store_targets(&tile, &value, tile.point.active, COMBINE_NONE);
        return NULL;
    }
    tile.point.inner = &work->inner;
    tile.point.held = accumulators ? work : NULL;
    tile.point.accumulators = accumulators;
    Value *guard = accumulators ? NULL : emit_common_test(&tile, work);
    if (guard)
        builder_enter(builder);
    Value *keep =
        emit_and(builder, emit_expr(&tile.point, work->definition->filter), tile.point.active);
    Addend *addends = NEW_ARRAY(emitter->arena, Addend, count);
    for (int i = 0; i < count; i++)
        addends[i] = emit_addend(&tile.point, work->values[i]);
    if (!accumulators) {
        step_in_memory(&tile, addends, keep);
        if (guard) {
            Region *then = loop_yield(builder, 0, NULL);
            builder_enter(builder);
            loop_if(builder, guard, then, loop_yield(builder, 0, NULL));
        }
        return NULL;
    }
    /* Lanes outside the box must not keep a filtered loop going either. */
    if (lanes_are_steps(work) || (work->definition->filter->has_read && !emitter->target->gpu))
        keep = emit_and(builder, keep, tile.point.tail);
    if (lanes_are_steps(work) && count == 1 && !emitter->target->gpu &&
        (work->definition->combine == COMBINE_ANY || work->definition->combine == COMBINE_ALL)) {
        /* Every lane learns what any has found, so that the loop can end there. */
        Value *value = tile_expand(builder, addends[0].value, accumulators[0]->type);
        addends[0].value = emit_join_some(builder, work->definition->combine, keep, value);
        keep = tiny_bool(builder, true);
    }
    Value **next = emit_combine(builder, &work->reducer, accumulators, addends, keep);
    for (int i = 0; i < count; i++)
        next[i] = tile_expand(builder, next[i], accumulators[i]->type);
    return next;
}
