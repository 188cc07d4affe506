/* One step of a leaf on a CPU's dot-product instruction. */
#include "schedule/dot.h"
#include "lower/tile/emitter.h"

/* The machine has no narrower dot product. */
enum { FEWEST_LANES = 4 };

int64_t dot_tile_extent(const TileEmitter *emitter, const Work *work, Extent extent,
                        bool with_steps)
{
    if (extent.variable != work->dot || work->dot != work->lanes)
        return extent.bound;
    int length = dot_product(emitter->target, work->values[0]).length;
    int64_t lanes = int_max((extent.bound + length - 1) / length, FEWEST_LANES);
    return with_steps ? lanes * length : lanes;
}

/* A factor that dot_product says can be computed in this type. */
static Value *emit_narrowly(const Point *point, const Expr *expr, ScalarType type)
{
    Builder *builder = point->emitter->builder;
    if (!expr)
        return emit_constant(builder, type, (Scalar){.i = 1});
    if (expr->kind == EXPR_CONSTANT || scalar_type_bytes(expr->type) <= 2)
        return emit_convert(builder, type, emit_expr(point, expr));
    Value *operands[MAX_ARITY] = {0};
    for (int i = 0; i < expr->count; i++)
        operands[i] = emit_narrowly(point, expr->operands[i], type);
    return expr->operation == OPERATION_CONVERT
               ? operands[0]
               : tile_apply(builder, expr->operation, type, operands);
}

/* It has `filler` where no step is, and is whole along the steps. */
static Value *emit_factor(const Tile *tile, const Expr *factor, ScalarType type, double filler)
{
    Builder *builder = tile->point.emitter->builder;
    bool along_lanes = tile->work->dot == tile->work->lanes;
    Value *value = emit_narrowly(&tile->point, factor, type);
    Value *counts =
        emit_and(builder, along_lanes ? tile->point.tail : tile->products, tile->point.active);
    Scalar zero = scalar_type_is_float(type) ? (Scalar){.f = filler} : (Scalar){0};
    value = tile_select(builder, counts, value, emit_constant(builder, type, zero));
    int64_t shape[MAX_TYPE_RANK];
    for (int axis = 0; axis < tile->rank; axis++)
        shape[axis] = axis == (along_lanes ? tile->rank - 1 : 0) ? tile->shape[axis]
                      : value->type->rank                        ? value->type->shape[axis]
                                                                 : 1;
    return tile_expand(builder, value,
                       type_get(builder->context, &tile_tile_type, type, tile->rank, shape));
}

Value *emit_dot_product(const Tile *tile, Value *sum)
{
    Builder *builder = tile->point.emitter->builder;
    DotProduct dot = dot_product(tile->point.emitter->target, tile->work->values[0]);
    /* Only adding -0 leaves every sum as it is. */
    Value *a = emit_factor(tile, dot.factors[0], dot.types[0], -0.0);
    Value *b = emit_factor(tile, dot.factors[1], dot.types[1], 0);
    ScalarType type = sum->type->element;
    if (scalar_type_bytes(type) == 4)
        return builder_op(builder, TILE(matmul), sum->type, OPERANDS(sum, a, b), NO_ATTRIBUTES);
    Value *zero = tile_expand(builder, emit_constant(builder, TYPE_I32, (Scalar){0}),
                              type_with_element(builder->context, sum->type, TYPE_I32));
    Value *groups =
        builder_op(builder, TILE(matmul), zero->type, OPERANDS(zero, a, b), NO_ATTRIBUTES);
    return tile_binary(builder, OPERATION_ADD, sum, emit_convert(builder, type, groups));
}
