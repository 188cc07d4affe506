/* One step of a leaf on a GPU's matrix units. A factor that does not lie ready in shared memory is
 * worked out first, as a tile of its own. That is stored there, unless the units can take it from
 * registers. */
#include "dialects/tile/staging.h"
#include "lower/tile/emitter.h"

/* The first element of the work's box. */
static Point point_at_start(TileEmitter *emitter, const Work *work)
{
    Point point = point_create(emitter);
    EACH (extent, work->extents)
        point_bind(&point, extent.variable, emit_index(emitter, extent.interval.start));
    return point;
}

static void find_ready(TileEmitter *emitter, const Work *work, const Factor *factor, Values *corner)
{
    Point point = point_at_start(emitter, work);
    const Expr *read = factor->value;
    Value *coordinates[MAX_RANK];
    for (int i = 0; i < read->count; i++)
        coordinates[i] = emit_expr(&point, read->operands[i]);
    push_subscripts(emitter, read->array, coordinates, corner);
}

/* The factor over a matrix of these extents, with zeros outside them. */
static Value *emit_factor(TileEmitter *emitter, const Work *work, const Factor *factor,
                          const Extent *extents)
{
    Builder *builder = emitter->builder;
    Affine *affine = emitter->bounds->affine;
    Point point = point_at_start(emitter, work);
    Value *counts = point.tail;
    for (int axis = 0; axis < 2; axis++) {
        Interval interval = extents[axis].interval;
        Value *iota = tile_iota(builder, 2, axis, extents[axis].bound);
        Value *inside = tile_binary(builder, OPERATION_LT, iota,
                                    emit_index(emitter, interval_extent(affine, interval)));
        Value *at = tile_binary(builder, OPERATION_ADD, emit_index(emitter, interval.start), iota);
        if (axis == 0)
            point.edges[axis] = inside;
        else
            point.tail = inside;
        point_bind(&point, extents[axis].variable, at);
        counts = emit_and(builder, counts, inside);
    }
    Value *value = emit_expr(&point, factor->value);
    return tile_select(builder, counts, value,
                       emit_constant(builder, value->type->element, (Scalar){0}));
}

static Value *stage_factor(TileEmitter *emitter, const Work *work, const Factor *factor,
                           Values *corner)
{
    Builder *builder = emitter->builder;
    Context *context = builder->context;
    Extent extents[2];
    extents[factor->transposed] = factor->rows;
    extents[!factor->transposed] = work->product->steps;
    int64_t shape[] = {1, extents[0].bound, extents[1].bound};
    ScalarType element = factor->value->type;
    Value *value = tile_expand(builder, emit_factor(emitter, work, factor, extents),
                               type_get(context, &tile_tile_type, element, 2, shape + 1));
    Value *sizes[COUNT_OF(shape)], *zero = tiny_index(builder, 0);
    for (int i = 0; i < COUNT_OF(shape); i++) {
        sizes[i] = tiny_index(builder, shape[i]);
        VEC_PUSH(emitter->arena, *corner, zero);
    }
    Value *buffer = builder_op(
        builder, TILE(alloc), type_get(context, &tile_buffer_type, element, 3, shape), 3, sizes,
        ATTRIBUTES({"place", attribute_string(context, "shared")},
                   {"panel", attribute_int(context, panel_for(2 * shape[2]))}));
    buffer->name = "factor";
    builder_op(builder, TILE(store), NULL,
               OPERANDS(value, buffer, tiny_bool(builder, true), zero, zero, zero),
               ATTRIBUTES({"axes", attribute_ints(context, (int64_t[]){-1, 0, 1}, 3)}));
    return buffer;
}

static Value *hold_factor(TileEmitter *emitter, const Work *work, const Factor *factor)
{
    Context *context = emitter->builder->context;
    const Product *product = work->product;
    int64_t shape[] = {factor->rows.bound, product->steps.bound};
    const Type *type = type_get(context, &tile_tile_type, factor->value->type, 2, shape);
    Value *value = emit_factor(emitter, work, factor, (Extent[]){factor->rows, product->steps});
    return tile_expand(
        emitter->builder, value,
        type_with_layout(context, type, layout_of_product(context, type, product->warps)));
}

Value *emit_product(TileEmitter *emitter, const Work *work, Value *sum)
{
    Builder *builder = emitter->builder;
    Context *context = builder->context;
    const Product *product = work->product;
    builder->span = work->definition->span;
    Values operands = {0};
    for (int i = 0; i < 3; i++)
        VEC_PUSH(emitter->arena, operands, sum);
    int64_t transposed[2];
    for (int side = 0; side < 2; side++) {
        const Factor *factor = &product->factors[side];
        if (factor->is_ready)
            find_ready(emitter, work, factor, &operands);
        Value *source = factor->is_ready  ? map_get(&emitter->values, factor->value->array)
                        : factor->is_held ? hold_factor(emitter, work, factor)
                                          : stage_factor(emitter, work, factor, &operands);
        operands.items[1 + side] = source;
        transposed[side] = factor->transposed;
    }
    return builder_op(builder, TILE(product), sum->type, operands.count, operands.items,
                      ATTRIBUTES({"steps", attribute_int(context, product->steps.bound)},
                                 {"transposed", attribute_ints(context, transposed, 2)},
                                 {"warps", attribute_ints(context, product->warps, 2)},
                                 {"lags", emitter->lags ? attribute_int(context, 1) : NULL}));
}
