/* One step of a leaf on a GPU's matrix units. A factor that does not lie ready in shared memory is
 * worked out first, as a tile of its own. That is stored there, unless the units can take it from
 * registers.
 *
 * A step that some elements do not take has a factor of 0 for them. That would still make NaN of an
 * infinity or a NaN in the other factor, so a box that has one is taken a step at a time. */
#include "dialects/tile/staging.h"
#include "lower/tile/emitter.h"

#include <math.h>

/* A factor as tile.product takes it: a tile, or a buffer and a corner. */
typedef struct {
    const Factor *factor;
    Value *source;
    Values corner;
} Operand;

/* The first element of the work's box. */
static Point point_at_start(TileEmitter *emitter, const Work *work)
{
    Point point = point_create(emitter);
    EACH (extent, work->extents)
        point_bind(&point, extent.variable, emit_index(emitter, extent.interval.start));
    return point;
}

/* Runs the variable along an axis of a matrix, and returns where it is inside the box. */
static Value *point_spread(Point *point, Extent extent, int axis)
{
    TileEmitter *emitter = point->emitter;
    Builder *builder = emitter->builder;
    Value *iota = tile_iota(builder, 2, axis, extent.bound);
    Value *inside =
        tile_binary(builder, OPERATION_LT, iota,
                    emit_index(emitter, interval_extent(emitter->bounds->affine, extent.interval)));
    point_bind(
        point, extent.variable,
        tile_binary(builder, OPERATION_ADD, emit_index(emitter, extent.interval.start), iota));
    *(axis == 0 ? &point->edges[0] : &point->tail) = inside;
    return inside;
}

/* Where the ranges and the filter take the point's step. */
static Value *emit_takes_step(Point *point, const Work *work)
{
    Builder *builder = point->emitter->builder;
    EACH (step, work->unsettled)
        point->active = emit_and(builder, point->active, emit_in_range(point, step));
    return emit_and(builder, point->active, emit_expr(point, work->definition->filter));
}

/* The factor as a matrix, with zeros where it does not count. */
static Value *emit_factor(TileEmitter *emitter, const Work *work, const Factor *factor)
{
    Builder *builder = emitter->builder;
    Extent extents[2];
    extents[factor->transposed] = factor->rows;
    extents[!factor->transposed] = work->product->steps;
    Point point = point_at_start(emitter, work);
    Value *counts = point.tail;
    for (int axis = 0; axis < 2; axis++)
        counts = emit_and(builder, counts, point_spread(&point, extents[axis], axis));
    if (factor == work->product->masked) {
        counts = emit_and(builder, counts, emit_takes_step(&point, work));
        Point taken = point;
        taken.outer = &point;
        taken.values = &(Map){.arena = emitter->arena};
        taken.active = counts;
        EACH (check, work->product->checks)
            emit_expr(&taken, check);
    } else if (work->product->common) {
        counts = emit_and(builder, counts, emit_expr(&point, work->product->common));
    }
    Value *value = emit_expr(&point, factor->value);
    ScalarType element = factor->value->type;
    value = tile_select(builder, counts, value, emit_constant(builder, element, (Scalar){0}));
    return tile_expand(builder, value,
                       type_get(builder->context, &tile_tile_type, element, 2,
                                (int64_t[]){extents[0].bound, extents[1].bound}));
}

static Operand stage_factor(Builder *builder, const Factor *factor, Value *value)
{
    Context *context = builder->context;
    Operand operand = {factor};
    int64_t shape[] = {1, value->type->shape[0], value->type->shape[1]};
    Value *sizes[COUNT_OF(shape)], *zero = tiny_index(builder, 0);
    for (int i = 0; i < COUNT_OF(shape); i++) {
        sizes[i] = tiny_index(builder, shape[i]);
        VEC_PUSH(builder->arena, operand.corner, zero);
    }
    operand.source = builder_op(
        builder, TILE(alloc), type_get(context, &tile_buffer_type, value->type->element, 3, shape),
        3, sizes,
        ATTRIBUTES({"place", attribute_string(context, "shared")},
                   {"panel",
                    attribute_int(context,
                                  panel_for(scalar_type_bytes(value->type->element) * shape[2]))}));
    operand.source->name = "factor";
    builder_op(builder, TILE(store), NULL,
               OPERANDS(value, operand.source, tiny_bool(builder, true), zero, zero, zero),
               ATTRIBUTES({"axes", attribute_ints(context, (int64_t[]){-1, 0, 1}, 3)}));
    return operand;
}

static Operand emit_operand(TileEmitter *emitter, const Work *work, const Factor *factor)
{
    Builder *builder = emitter->builder;
    if (factor->is_ready) {
        const Expr *read = factor->value;
        Operand operand = {factor, map_get(&emitter->values, read->array)};
        Point point = point_at_start(emitter, work);
        Value *coordinates[MAX_RANK];
        for (int i = 0; i < read->count; i++)
            coordinates[i] = emit_expr(&point, read->operands[i]);
        push_subscripts(emitter, read->array, coordinates, &operand.corner);
        for (int i = 1; i < operand.corner.count - 2; i++)
            if (operand.source->type->shape[i] == 1) /* even if its check fails */
                operand.corner.items[i] = tiny_index(builder, 0);
        return operand;
    }
    Value *value = emit_factor(emitter, work, factor);
    if (!factor->is_held)
        return stage_factor(builder, factor, value);
    const TileLayout *layout =
        layout_of_product(builder->context, value->type, work->product->warps);
    return (Operand){factor, tile_expand(builder, value,
                                         type_with_layout(builder->context, value->type, layout))};
}

static Value *emit_on_units(TileEmitter *emitter, const Product *product, const Operand *sides,
                            Value *sum)
{
    Context *context = emitter->builder->context;
    Values operands = {0};
    for (int i = 0; i < 3; i++)
        VEC_PUSH(emitter->arena, operands, i ? sides[i - 1].source : sum);
    int64_t transposed[2];
    for (int side = 0; side < 2; side++) {
        EACH (at, sides[side].corner)
            VEC_PUSH(emitter->arena, operands, at);
        transposed[side] = product->factors[side].transposed;
    }
    return builder_op(emitter->builder, TILE(product), sum->type, operands.count, operands.items,
                      ATTRIBUTES({"steps", attribute_int(context, product->steps.bound)},
                                 {"transposed", attribute_ints(context, transposed, 2)},
                                 {"warps", attribute_ints(context, product->warps, 2)},
                                 {"lags", emitter->lags ? attribute_int(context, 1) : NULL}));
}

/* The operand's elements at these rows and steps, which count from its corner, in f32. */
static Value *load_operand(Builder *builder, Operand operand, Value *rows, Value *steps)
{
    Values operands = {0};
    VEC_PUSH(builder->arena, operands, operand.source);
    VEC_PUSH(builder->arena, operands, tiny_bool(builder, true));
    EACH (at, operand.corner)
        VEC_PUSH(builder->arena, operands, at);
    Value **last = &VEC_LAST(operands);
    bool transposed = operand.factor->transposed;
    last[-1] = tile_binary(builder, OPERATION_ADD, last[-1], transposed ? steps : rows);
    last[0] = tile_binary(builder, OPERATION_ADD, last[0], transposed ? rows : steps);
    const Type *type = tile_join(builder->context, operand.source->type->element, 2, last - 1);
    return emit_convert(
        builder, TYPE_F32,
        builder_op(builder, TILE(gather), type, operands.count, operands.items, NO_ATTRIBUTES));
}

static Value *emit_all_finite(Builder *builder, const Product *product, Operand operand)
{
    if (!operand.corner.count) {
        operand.source = emit_convert(builder, TYPE_F32, operand.source);
    } else {
        int axis = operand.factor->transposed;
        Value *rows = tile_iota(builder, 2, axis, operand.factor->rows.bound);
        operand.source = load_operand(builder, operand, rows,
                                      tile_iota(builder, 2, !axis, product->steps.bound));
    }
    Value *size = tile_apply(builder, OPERATION_ABS, TYPE_F32, &operand.source);
    Value *infinity = emit_constant(builder, TYPE_F32, (Scalar){.f = INFINITY});
    return emit_join_all(builder, COMBINE_ALL, tile_binary(builder, OPERATION_LT, size, infinity));
}

static Value *emit_step_by_step(TileEmitter *emitter, const Work *work, const Operand *sides,
                                Value *sum)
{
    Builder *builder = emitter->builder;
    Operand staged[] = {sides[0], sides[1]};
    if (!staged[0].corner.count)
        staged[0] = stage_factor(builder, sides[0].factor, sides[0].source);
    Interval steps = work->product->steps.interval;
    Value *count = emit_index(emitter, interval_extent(emitter->bounds->affine, steps));
    OpenLoop loop = loop_open(builder, "step", tiny_index(builder, 0), count, 1, &sum);
    Point point = point_at_start(emitter, work);
    point_bind(&point, work->product->steps.variable,
               tile_binary(builder, OPERATION_ADD, emit_index(emitter, steps.start), loop.index));
    Value *terms[] = {NULL, NULL, loop.carried[0]};
    for (int side = 0; side < 2; side++) {
        Extent rows = staged[side].factor->rows;
        point_spread(&point, rows, side);
        terms[side] = load_operand(builder, staged[side], tile_iota(builder, 2, side, rows.bound),
                                   loop.index);
    }
    Value *takes = emit_takes_step(&point, work);
    Value *next =
        tile_select(builder, takes, tile_apply(builder, OPERATION_FMA, TYPE_F32, terms), terms[2]);
    next = tile_expand(builder, next, sum->type);
    return loop_close(builder, &loop, &next)[0];
}

Value *emit_product(TileEmitter *emitter, const Work *work, Value *sum)
{
    Builder *builder = emitter->builder;
    const Product *product = work->product;
    builder->span = work->definition->span;
    Operand sides[2];
    for (int side = 0; side < 2; side++)
        sides[side] = emit_operand(emitter, work, &product->factors[side]);
    if (!product->masked)
        return emit_on_units(emitter, product, sides, sum);

    Value *is_full = emit_positive(emitter, product->is_full), *yes = tiny_bool(builder, true);
    Region *arms[2];
    for (int i = 0; i < 2; i++) {
        builder_enter(builder);
        Value *is_safe =
            i ? emit_all_finite(builder, product, sides[product->masked == product->factors]) : yes;
        arms[i] = loop_yield(builder, 1, &is_safe);
    }
    Value *is_safe = loop_if(builder, is_full, arms[0], arms[1])[0];
    for (int i = 0; i < 2; i++) {
        builder_enter(builder);
        Value *next = i ? emit_step_by_step(emitter, work, sides, sum)
                        : emit_on_units(emitter, product, sides, sum);
        arms[i] = loop_yield(builder, 1, &next);
    }
    return loop_if(builder, is_safe, arms[0], arms[1])[0];
}
