/* Rewrites each op of the language's arithmetic in the machine's. Most are the same op; the rest
 * have rules for cases that machines leave undefined, which the operands' ranges may rule out. */
#include "dialects/loop/loop.h"
#include "dialects/tiny/arithmetic.h"
#include "ir/rewrite.h"
#include "lower/arith/machine.h"
#include "lower/passes.h"

typedef struct {
    const Target *target;
    Ranges *ranges;
} Expander;

/* As an unsigned number, a negative count is one more that is too large. */
static Value *expand_shift(Builder *builder, Operation operation, Value *a, Value *count,
                           Range count_range)
{
    ScalarType type = a->type->element;
    const OpDef *shift = arith_like(operation);
    int last = type_bits(type) - 1;
    if (range_within(count_range, (Range){0, last}))
        return machine_binary(builder, shift, a, machine_cast(builder, type, count));
    count =
        machine_cast(builder, unsigned_of_bytes(scalar_type_bytes(count->type->element)), count);
    Value *limited = machine_cast(builder, type, machine_with(builder, ARITH(min), count, last));
    Value *shifted = machine_binary(builder, shift, a, limited);
    if (operation == OPERATION_SHR && scalar_type_is_signed(type))
        return shifted;
    Value *in_range = machine_with(builder, ARITH(le), count, last);
    return machine_select(builder, in_range, shifted, machine_integer(builder, type, 0));
}

/* A subscript that a pad wraps or reflects is mostly inside already, and a branch is far quicker
 * than a division. LLVM would not move it out of a loop, so it is for what changes in this one. */
static bool is_worth_a_branch(const Expander *expander, const Builder *builder, const Value *a,
                              const Value *b)
{
    return !expander->target->gpu && !a->type->def && !b->type->def &&
           a->type->element == TYPE_INDEX && a->region == builder->region &&
           b->region != builder->region && !value_constant(b, &(Scalar){0});
}

static Value *expand_usual_remainder(Builder *builder, Value *a, Value *b, Range a_range,
                                     Range b_range)
{
    Value *is_natural =
        machine_binary(builder, ARITH(le), machine_integer(builder, TYPE_INDEX, 0), a);
    Value *is_inside =
        machine_binary(builder, ARITH(and), is_natural, machine_binary(builder, ARITH(lt), a, b));
    builder_enter(builder);
    Region *inside = loop_yield(builder, 1, &a);
    builder_enter(builder);
    Value *rest = expand_division(builder, OPERATION_MOD, a, b, a_range, b_range);
    return loop_if(builder, is_inside, inside, loop_yield(builder, 1, &rest))[0];
}

static Value *expand_saturate(Builder *builder, ScalarType type, Value *a, Range range)
{
    Range limits = range_of_type(type);
    if (range.least < limits.least)
        a = machine_with(builder, ARITH(max), a, limits.least);
    if (range.most > limits.most)
        a = machine_with(builder, ARITH(min), a, limits.most);
    return machine_cast(builder, type, a);
}

/* An operation that has no rule but for f16 and bf16. */
static Value *expand_plain(Builder *builder, Operation operation, ScalarType type,
                           Value *const *operands)
{
    if (type_is_half(operands[0]->type->element) && operation != OPERATION_BITCAST)
        return half_apply(builder, operation, operands);
    return machine_build(builder, arith_like(operation), type, operands);
}

static Value *expand_arithmetic(Rewriter *rewriter, const Op *op, Operation operation)
{
    const Expander *expander = rewriter->pass;
    Builder *builder = rewriter->builder;
    ScalarType type = op->results[0]->type->element;
    Value **operands = rewriter_operands(rewriter, op);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = machine_unsplat(builder, operands[i]);
    Range first = ranges_of(expander->ranges, op->operands[0]);
    Range last = ranges_of(expander->ranges, op->operands[op->operand_count - 1]);
    switch (operation) {
    case OPERATION_FLOORDIV:
    case OPERATION_MOD:
        if (operation == OPERATION_MOD &&
            is_worth_a_branch(expander, builder, operands[0], operands[1]))
            return expand_usual_remainder(builder, operands[0], operands[1], first, last);
        return expand_division(builder, operation, operands[0], operands[1], first, last);
    case OPERATION_SHL:
    case OPERATION_SHR:
        return expand_shift(builder, operation, operands[0], operands[1], last);
    case OPERATION_SATURATE:
        return expand_saturate(builder, type, operands[0], first);
    case OPERATION_CONVERT:
        if (value_op(operands[0], ARITH(round)) && operands[0]->type->element == TYPE_F32 &&
            scalar_type_is_integer(type) && type_bits(type) <= 16)
            return expand_rounding(builder, type, operands[0]->op->operands[0]);
        if (scalar_type_is_float(type) && scalar_type_bytes(operands[0]->type->element) >= 4 &&
            range_fits(first, TYPE_I32)) /* the one conversion that every machine has */
            operands[0] = machine_cast(builder, TYPE_I32, operands[0]);
        return expand_conversion(builder, expander->target, type, operands[0]);
    default:
        return expand_plain(builder, operation, type, operands);
    }
}

/* The lower or the upper half of a vector's lanes; a scalar if that is one lane. */
static Value *take_half(Builder *builder, Value *vector, int upper)
{
    int count = (int)vector->type->shape[0] / 2;
    return count <= 1 ? tiny_extract(builder, vector, upper)
                      : tiny_slice(builder, vector, vector, (int64_t)upper * count, count);
}

static Value *expand_reduction(Builder *builder, Operation operation, Value *value)
{
    if (value->type->shape[0] == 1)
        return take_half(builder, value, 0);
    while (value->type->def) {
        Value *halves[MAX_ARITY] = {take_half(builder, value, 0)};
        halves[1] = take_half(builder, value, 1);
        value = expand_plain(builder, operation, value->type->element, halves);
    }
    return value;
}

static bool expand_op(Rewriter *rewriter, const Op *op)
{
    const Expander *expander = rewriter->pass;
    ranges_visit(expander->ranges, op);
    Operation operation;
    Value *value;
    if (op_tiny_operation(op, &operation)) {
        value = expand_arithmetic(rewriter, op, operation);
    } else if (op->def == TINY(sum) || (op->def == TINY(reduce) && op_combine(op) != COMBINE_ANY &&
                                        op_combine(op) != COMBINE_ALL)) {
        operation = op->def == TINY(sum) ? OPERATION_ADD : combine_operation(op_combine(op));
        value = expand_reduction(rewriter->builder, operation,
                                 rewriter_value(rewriter, op->operands[0]));
    } else {
        return false;
    }
    rewriter_map(rewriter, op->results[0],
                 machine_resplat(rewriter->builder, value, op->results[0]->type));
    return true;
}

Kernel *pass_expand(const Kernel *kernel, const Target *target)
{
    Expander expander = {target, ranges_create(kernel)};
    return rewriter_run(rewriter_create(kernel, expand_op, &expander));
}
