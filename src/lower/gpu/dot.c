/* tile.matmul, a CPU's dot-product instruction, as plain arithmetic with the same bits. A GPU's own
 * matrix instructions come from tile.product. */
#include "lower/gpu/gpu.h"

#include <float.h>

/* The part of a spilt factor at one place along its first axis, widened to `element`. */
static Value *factor_slice(Builder *builder, Value *buffer, int64_t at, ScalarType element)
{
    const Type *type = buffer->type;
    Value *operands[2 + MAX_TYPE_RANK] = {buffer, tiny_bool(builder, true)};
    int64_t axes[MAX_TYPE_RANK] = {0};
    for (int i = 0; i < type->rank; i++) {
        operands[2 + i] = tiny_index(builder, i ? 0 : at);
        axes[i] = i - 1;
    }
    Value *slice = builder_op(
        builder, TILE(load),
        type_get(builder->context, &tile_tile_type, type->element, type->rank - 1, type->shape + 1),
        2 + type->rank, operands,
        ATTRIBUTES({"axes", attribute_ints(builder->context, axes, type->rank)}));
    return tile_apply(builder, OPERATION_CONVERT, element, &slice);
}

/* The instruction takes subnormal numbers for zeros of the same sign. */
static Value *flush(Builder *builder, Value *value)
{
    const Type *scalar = type_scalar(builder->context, TYPE_F32);
    Value *size = tile_apply(builder, OPERATION_ABS, TYPE_F32, &value);
    Value *tiny = tile_binary(builder, OPERATION_LT, size,
                              tiny_constant(builder, scalar, (Scalar){.f = FLT_MIN}));
    Value *zero = tile_binary(builder, OPERATION_MUL, value,
                              tiny_constant(builder, scalar, (Scalar){.f = 0}));
    return tile_select(builder, tiny, zero, value);
}

void dot_expand(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    const Type *type = op->results[0]->type;
    Value **operands = rewriter_operands(rewriter, op), *sum = operands[0];
    Value *first = tile_spill(builder, operands[1]), *second = tile_spill(builder, operands[2]);
    for (int64_t at = first->type->shape[0] - 1; at >= 0; at--) {
        Value *a = factor_slice(builder, first, at, type->element);
        Value *b = factor_slice(builder, second, at, type->element);
        if (type->element == TYPE_I32) {
            sum =
                tile_binary(builder, OPERATION_ADD, sum, tile_binary(builder, OPERATION_MUL, a, b));
            continue;
        }
        Value *terms[] = {a, b, sum};
        for (int i = 0; i < COUNT_OF(terms); i++)
            terms[i] = flush(builder, terms[i]);
        sum = flush(builder, tile_apply(builder, OPERATION_FMA, TYPE_F32, terms));
    }
    rewriter_map(rewriter, op->results[0], tile_expand(builder, sum, type));
}
