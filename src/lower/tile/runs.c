/* The runs of long sums (program/runs.h), where their accumulators are tiles. */
#include "analysis/steps.h"
#include "analysis/strict.h"
#include "lower/tile/emitter.h"

Value *emit_run_is_due(Builder *builder, Value *is_long, Value *position, int64_t period)
{
    Value *rest = tile_binary(builder, OPERATION_MOD, position, tiny_index(builder, period));
    return emit_and(builder, is_long,
                    tile_binary(builder, OPERATION_EQ, rest, tiny_index(builder, 0)));
}

Value *emit_no_terms(Builder *builder, ScalarType type)
{
    return emit_constant(builder, type, combine_neutral(COMBINE_SUM, type));
}

Value *emit_total(Builder *builder, Value *total, Value *run)
{
    return tile_binary(builder, OPERATION_ADD, total, emit_convert(builder, TYPE_F64, run));
}

const Expr *reduction_is_long(const TileEmitter *emitter, const Expr *reduce)
{
    int64_t limit = emitter->bounds->runs.short_steps;
    if (reduce->reduction->combine != COMBINE_SUM || !scalar_type_is_float(reduce->type) ||
        reduction_most_steps(emitter->bounds->translator, emitter->plan->facts, reduce) <= limit)
        return NULL;
    ExprPool *pool = emitter->bounds->algorithm->pool;
    Step steps[MAX_RANK];
    int count = reduce->reduction->steps.count;
    for (int i = 0; i < count; i++)
        steps[i] = step_defined(pool, reduction_step(reduce, i));
    return steps_exceed(pool, steps, count, limit);
}

/* A buffer that is shaped like a tile. */
static Value *emit_tile_buffer(TileEmitter *emitter, const Type *tile, ScalarType element)
{
    Builder *builder = emitter->builder;
    Value *sizes[MAX_RANK + 2];
    for (int i = 0; i < tile->rank; i++)
        sizes[i] = tiny_index(builder, tile->shape[i]);
    const Attribute *place = target_has(emitter->target, FEATURE_STACK)
                                 ? attribute_string(builder->context, "stack")
                                 : NULL;
    return builder_op(
        builder, TILE(alloc),
        type_get(builder->context, &tile_buffer_type, element, tile->rank, tile->shape), tile->rank,
        sizes, ATTRIBUTES({"place", place}));
}

/* Loads all of such a buffer, or else one row of it; or stores `value` there. */
static Value *access_tile_buffer(Builder *builder, Value *buffer, Value *row, Value *value)
{
    const Type *type = buffer->type;
    int first = row != NULL, rank = type->rank - first, count = value != NULL;
    const Type *tile = type_get(builder->context, rank ? &tile_tile_type : NULL, type->element,
                                rank, type->shape + first);
    Value *operands[3 + MAX_RANK + 2] = {value};
    if (value && !value->type->rank)
        operands[0] = tile_expand(builder, value, tile);
    int64_t axes[MAX_RANK + 2];
    operands[count++] = buffer;
    operands[count++] = tiny_bool(builder, true);
    for (int i = 0; i < type->rank; i++) {
        operands[count++] = i < first ? row : tiny_index(builder, 0);
        axes[i] = i - first;
    }
    return builder_op(builder, value ? TILE(store) : TILE(load), value ? NULL : tile, count,
                      operands,
                      ATTRIBUTES({"axes", attribute_ints(builder->context, axes, type->rank)}));
}

void emit_totals(TileEmitter *emitter, Arrays totals, Value *const *accumulators)
{
    EACH (array, totals) {
        const Storage *storage = array ? map_get(&emitter->plan->storages, array) : NULL;
        if (storage) {
            emit_buffer(emitter, storage, NULL);
        } else if (array) {
            Value *buffer = emit_tile_buffer(emitter, accumulators[array_at]->type, TYPE_F64);
            buffer->name = array->name;
            map_put(&emitter->values, array, buffer);
        }
    }
}

/* Loads the totals of the tile, whose target they are; or stores `value` there. */
static Value *access_totals(const Tile *tile, Value *row, Value *value)
{
    const TileEmitter *emitter = tile->point.emitter;
    const Array *totals = tile->work->targets.items[0];
    Value *all = tiny_bool(emitter->builder, true);
    if (!map_get(&emitter->plan->storages, totals))
        return access_tile_buffer(emitter->builder, map_get(&emitter->values, totals), row, value);
    if (!value)
        return load_targets(tile, all)[0];
    store_targets(tile, &value, tile->point.active, COMBINE_NONE);
    return NULL;
}

/* Does the nest's work on one accumulator, or one row of it. Clearing the totals needs none. */
static Value *total_whole(TileEmitter *emitter, const Nest *nest, const Work *work, Value *row,
                          Value *accumulator)
{
    Builder *builder = emitter->builder;
    Tile tile = tile_create(emitter, work, nest->at_step);
    if (nest->kind == NEST_CLEAR_TOTALS || !accumulator) {
        access_totals(&tile, row, emit_no_terms(builder, TYPE_F64));
        return accumulator;
    }
    ScalarType type = accumulator->type->element;
    Value *keep = emit_and(builder, emit_expr(&tile.point, nest->filter), tile.point.active);
    Value *old = access_totals(&tile, row, NULL), *total = emit_total(builder, old, accumulator);
    Value *next = nest->kind == NEST_END_RUN ? emit_no_terms(builder, type)
                                             : emit_convert(builder, type, total);
    if (nest->kind == NEST_END_RUN)
        access_totals(&tile, row, tile_select(builder, keep, total, old));
    return tile_expand(builder, tile_select(builder, keep, next, accumulator), accumulator->type);
}

/* The same through memory, a row at a time. This is rarely run, and written out for a large tile it
 * would be more code than the steps are. */
static Value *total_by_rows(TileEmitter *emitter, const Nest *nest, Work work, int rows,
                            Value *accumulator)
{
    Builder *builder = emitter->builder;
    Affine *affine = emitter->bounds->affine;
    Value *buffer = NULL;
    if (nest->kind != NEST_CLEAR_TOTALS) {
        buffer = emit_tile_buffer(emitter, accumulator->type, accumulator->type->element);
        access_tile_buffer(builder, buffer, NULL, accumulator);
    }
    work.extents.items = COPY_ARRAY(emitter->arena, Extent, work.extents.items, work.extents.count);
    Extent *extent = &work.extents.items[rows];
    Value *count = emit_index(emitter, interval_extent(affine, extent->interval));
    OpenLoop loop = loop_open(builder, "row", tiny_index(builder, 0), count, 0, NULL);
    const Index *row = index_symbol(affine, "row", (Range){0, extent->bound - 1}, NULL);
    bind_symbol(emitter, row, loop.index);
    row = index_add(affine, extent->interval.start, row);
    *extent = (Extent){extent->variable, {row, index_offset(affine, row, 1)}, 1};
    Value *next = buffer ? access_tile_buffer(builder, buffer, loop.index, NULL) : NULL;
    next = total_whole(emitter, nest, &work, loop.index, next);
    if (buffer)
        access_tile_buffer(builder, buffer, loop.index, next);
    loop_close(builder, &loop, NULL);
    return buffer ? access_tile_buffer(builder, buffer, NULL, NULL) : accumulator;
}

/* The extent that is the tile's first axis, if the tile is best taken by rows; else -1. */
static int find_many_rows(const TileEmitter *emitter, const Work *work)
{
    enum { FEW_ROWS = 2 };
    EACH (extent, work->extents)
        if (extent.variable->kind == VARIABLE_PURE && extent.variable != work->lanes &&
            extent.bound > 1)
            return extent.bound > FEW_ROWS && work->lanes && !emitter->target->gpu ? extent_at : -1;
    return -1;
}

Value **accumulators_total(TileEmitter *emitter, const Nest *nest, Value *const *accumulators)
{
    Value **next = COPY_ARRAY(emitter->arena, Value *, accumulators, nest->totals.count);
    Work work = *nest->work;
    Definition definition = *work.definition;
    emitter->builder->span = definition.span = runs_span(&definition);
    work.definition = &definition;
    int rows = find_many_rows(emitter, &work);
    for (int i = 0; i < nest->totals.count; i++) {
        work.targets = (Arrays){&nest->totals.items[i], 1, 1};
        if (nest->totals.items[i])
            next[i] = rows >= 0 ? total_by_rows(emitter, nest, work, rows, next[i])
                                : total_whole(emitter, nest, &work, NULL, next[i]);
    }
    return next;
}
