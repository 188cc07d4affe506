/* A card has no 64-bit arithmetic but a product of two 32-bit numbers. So a thread works out in
 * i32 whichever indices fit, and drops the tests that their ranges decide. */
#include "lower/gpu/gpu.h"
#include "lower/ranges.h"

static Value *converted(Builder *builder, ScalarType type, Value *value)
{
    return tiny_apply(builder, OPERATION_CONVERT, type, &value);
}

static bool is_index(const Value *value)
{
    return type_is_scalar(value->type, TYPE_INDEX);
}

static bool is_long(const Ranges *ranges, const Value *value)
{
    return is_index(value) && !range_fits(ranges_of(ranges, value), TYPE_I32);
}

static Value *shorten_op(Rewriter *rewriter, const Op *op, Operation operation)
{
    const Ranges *ranges = rewriter->pass;
    Builder *builder = rewriter->builder;
    const Value *result = op->results[0];
    if (!is_index(op->operands[op->operand_count - 1]) ||
        operation_info(operation)->shape == SHAPE_CONVERT || operation == OPERATION_BITCAST ||
        operation == OPERATION_SHL || operation == OPERATION_SHR)
        return NULL;
    if (operation == OPERATION_LT || operation == OPERATION_LE) {
        Range a = ranges_of(ranges, op->operands[0]), b = ranges_of(ranges, op->operands[1]);
        int gap = operation == OPERATION_LT;
        if (a.most + gap <= b.least || a.least + gap > b.most)
            return tiny_bool(builder, a.most + gap <= b.least);
    }
    for (int i = 0; i < op->operand_count; i++)
        if (is_long(ranges, op->operands[i]))
            return NULL;
    bool widens = is_long(ranges, result);
    if (widens && operation != OPERATION_MUL)
        return NULL;
    Value **operands = rewriter_operands(rewriter, op);
    for (int i = 0; i < op->operand_count; i++) {
        if (is_index(operands[i]))
            operands[i] = converted(builder, TYPE_I32, operands[i]);
        if (widens)
            operands[i] = converted(builder, TYPE_INDEX, operands[i]);
    }
    ScalarType type = result->type->element;
    Value *value =
        tiny_apply(builder, operation, is_index(result) && !widens ? TYPE_I32 : type, operands);
    return converted(builder, type, value);
}

static void map_to_true(Rewriter *rewriter, const Value *condition)
{
    const Op *both = condition->op && condition->op->def == TINY_ARITHMETIC(OPERATION_AND)
                         ? condition->op
                         : NULL;
    for (int i = 0; both && i < 2; i++)
        map_to_true(rewriter, both->operands[i]);
    rewriter_map(rewriter, condition, tiny_bool(rewriter->builder, true));
}

static bool shorten_hook(Rewriter *rewriter, const Op *op)
{
    ranges_visit(rewriter->pass, op);
    Scalar decided;
    if (op->def == LOOP(require) && !op->parent->owner) {
        rewriter_copy(rewriter, op);
        map_to_true(rewriter, op->operands[0]);
        return true;
    }
    if (op->def == LOOP(if) &&
        value_constant(rewriter_value(rewriter, op->operands[0]), &decided)) {
        rewriter_map_results(rewriter, op, rewriter_splice(rewriter, op->regions[!decided.i]));
        return true;
    }
    Operation operation;
    Value *value = op_tiny_operation(op, &operation) && region_launch(op->parent)
                       ? shorten_op(rewriter, op, operation)
                       : NULL;
    if (value)
        rewriter_map(rewriter, op->results[0], value);
    return value;
}

Kernel *pass_shorten(const Kernel *kernel, const Target *target)
{
    (void)target;
    return rewriter_run(rewriter_create(kernel, shorten_hook, ranges_create(kernel)));
}
