/* People widen small integers so that a step cannot wrap, and narrow the result. Machines have one
 * instruction for several such round trips, and it works on twice the lanes or more. */
#include "ir/rewrite.h"
#include "lower/arith/machine.h"
#include "lower/passes.h"

static Value *const *made_by(const Value *value, Operation operation)
{
    const Op *op = value_op(value, TINY_ARITHMETIC(operation));
    return op ? op->operands : NULL;
}

/* The same number as a `type`, if the value is a constant or was widened from one; else NULL. */
static Value *unwiden(Builder *builder, const Value *value, ScalarType type)
{
    Wide constant;
    if (value_integer(value, &constant) && range_fits((Range){constant, constant}, type))
        return machine_integer(builder, type, constant);
    Value *const *source = made_by(value, OPERATION_CONVERT);
    return source && source[0]->type->element == type ? source[0] : NULL;
}

/* `def` on the narrow forms of an operation's operands, if they have them and the wide operation,
 * with `added` added, cannot wrap. */
static Value *narrowly(Builder *builder, const OpDef *def, ScalarType type, const Value *wide,
                       Operation operation, int added)
{
    Value *const *operands = made_by(wide, operation);
    Range limits = range_of_type(type);
    Range result = range_binary(operation, limits, limits);
    result.most += added;
    if (!operands || !range_fits(result, wide->type->element))
        return NULL;
    Value *a = unwiden(builder, operands[0], type);
    Value *b = unwiden(builder, operands[1], type);
    return a && b ? machine_binary(builder, def, a, b) : NULL;
}

/* What the value is, shifted right by `count`; else NULL. */
static const Value *unshift(const Value *value, int count)
{
    Wide constant;
    Value *const *shift = made_by(value, OPERATION_SHR);
    if (shift && value_integer(shift[1], &constant) && constant == count)
        return shift[0];
    Value *const *division = made_by(value, OPERATION_FLOORDIV);
    if (division && value_integer(division[1], &constant) && constant == (Wide)1 << count)
        return division[0];
    return NULL;
}

/* T((W(a) + W(b) + 1) >> 1) */
static Value *match_average(Builder *builder, ScalarType type, const Value *wide)
{
    const Value *sum = unshift(wide, 1);
    Value *const *terms = sum ? made_by(sum, OPERATION_ADD) : NULL;
    Wide constant;
    if (!terms || !value_integer(terms[1], &constant) || constant != 1)
        return NULL;
    return narrowly(builder, ARITH(average), type, terms[0], OPERATION_ADD, 1);
}

/* T(W(a) * W(b) >> the width of T) */
static Value *match_multiply_high(Builder *builder, ScalarType type, const Value *wide)
{
    const Value *product = unshift(wide, type_bits(type));
    return product ? narrowly(builder, ARITH(mulhi), type, product, OPERATION_MUL, 0) : NULL;
}

/* saturate(T, W(a) + W(b)), or with - */
static Value *match_saturating(Builder *builder, ScalarType type, const Value *wide)
{
    Value *sum = narrowly(builder, ARITH(add_sat), type, wide, OPERATION_ADD, 0);
    return sum ? sum : narrowly(builder, ARITH(sub_sat), type, wide, OPERATION_SUB, 0);
}

static const struct {
    Operation last;
    Value *(*match)(Builder *builder, ScalarType type, const Value *wide);
} idioms[] = {
    {OPERATION_CONVERT, match_average},
    {OPERATION_CONVERT, match_multiply_high},
    {OPERATION_SATURATE, match_saturating},
};

static bool replace_idiom(Rewriter *rewriter, const Op *op)
{
    Operation operation;
    if (!op_tiny_operation(op, &operation))
        return false;
    const Type *type = op->results[0]->type;
    if (!type->def || !scalar_type_is_integer(type->element) || type_bits(type->element) > 16 ||
        !scalar_type_is_integer(op->operands[0]->type->element))
        return false;
    const Value *wide = rewriter_value(rewriter, op->operands[0]);
    for (int i = 0; i < COUNT_OF(idioms); i++) {
        Value *value = idioms[i].last == operation
                           ? idioms[i].match(rewriter->builder, type->element, wide)
                           : NULL;
        if (value) {
            rewriter_map(rewriter, op->results[0], machine_resplat(rewriter->builder, value, type));
            return true;
        }
    }
    return false;
}

Kernel *pass_idioms(const Kernel *kernel, const Target *target)
{
    (void)target;
    return rewriter_run(rewriter_create(kernel, replace_idiom, NULL));
}
