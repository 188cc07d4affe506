/* tile.matmul, a CPU's dot-product instruction, as plain arithmetic with the same bits. A GPU's own
 * matrix instructions come from tile.product. */
#include "lower/gpu/gpu.h"

#include <float.h>

/* One member of each of a spilt factor's groups, widened to the sum's type. */
static Value *factor_slice(Builder *builder, Value *buffer, int64_t member, const Type *sum)
{
    const Type *type = buffer->type;
    int first = type->rank - sum->rank, group = 4 / scalar_type_bytes(type->element);
    Value *operands[2 + MAX_TYPE_RANK] = {buffer, tiny_bool(builder, true),
                                          tiny_index(builder, member)};
    for (int axis = 0; axis < sum->rank; axis++) {
        bool holds_groups = !first && axis == sum->rank - 1;
        Value *at = tile_iota(builder, sum->rank, axis,
                              type->shape[first + axis] / (holds_groups ? group : 1));
        if (holds_groups) {
            at = tile_binary(builder, OPERATION_MUL, at, tiny_index(builder, group));
            at = tile_binary(builder, OPERATION_ADD, at, tiny_index(builder, member));
        }
        operands[2 + first + axis] = at;
    }
    Value *slice = builder_op(builder, TILE(gather),
                              tile_join(builder->context, type->element, type->rank, operands + 2),
                              2 + type->rank, operands, NO_ATTRIBUTES);
    return tile_apply(builder, OPERATION_CONVERT, sum->element, &slice);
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
    for (int64_t at = 4 / scalar_type_bytes(first->type->element) - 1; at >= 0; at--) {
        Value *a = factor_slice(builder, first, at, type);
        Value *b = factor_slice(builder, second, at, type);
        if (type->element != TYPE_F32) {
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
