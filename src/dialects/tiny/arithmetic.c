#include "dialects/tiny/arithmetic.h"

#include "dialects/tiny/tiny.h"
#include "ir/verify.h"

#include <math.h>

Arithmetic arithmetic_create(Operation operation, ScalarType element, Value *const *operands)
{
    Arithmetic arithmetic = {.operation = operation, .element = element};
    for (int i = 0; i < operation_info(operation)->arity; i++)
        arithmetic.operands[i] = operands[i];
    /* The min and max of floats favour their first operand, given a NaN or two zeros. */
    bool extreme = operation == OPERATION_MIN || operation == OPERATION_MAX;
    if (OPERATION_COMMUTES(operation) || (extreme && !scalar_type_is_float(element)) ||
        operation == OPERATION_FMA)
        operands_order(arithmetic.operands);
    return arithmetic;
}

bool op_tiny_operation(const Op *op, Operation *operation)
{
    if (!op_in_dialect(op, &tiny_dialect) || op->def->code < TINY_OP_ARITHMETIC)
        return false;
    *operation = (Operation)(op->def->code - TINY_OP_ARITHMETIC);
    return true;
}

bool op_operation(const Op *op, Operation *operation)
{
    if (op_tiny_operation(op, operation))
        return true;
    const char *name = op_string(op, "operation");
    return name && operation_parse(name, operation);
}

/* The operands of what made the value, if that was this operation; else NULL. */
static Value *const *made_by(const Value *value, Operation operation)
{
    Operation found;
    if (value->op && op_operation(value->op, &found) && found == operation)
        return value->op->operands;
    return NULL;
}

static Value *constant(Builder *builder, ScalarType element, Scalar value)
{
    return tiny_constant(builder, type_scalar(builder->context, element), value);
}

/* Whether the value is the constant with just these bits; so -0 is not +0. */
static bool has_bits(const Value *value, Scalar bits)
{
    Scalar found;
    return value_constant(value, &found) && found.u == bits.u;
}

static Value *fold_constants(Builder *builder, const Arithmetic *arithmetic)
{
    ScalarType types[MAX_ARITY];
    Scalar values[MAX_ARITY];
    for (int i = 0; i < MAX_ARITY && arithmetic->operands[i]; i++) {
        if (!value_constant(arithmetic->operands[i], &values[i]))
            return NULL;
        types[i] = arithmetic->operands[i]->type->element;
    }
    Scalar result = operation_apply(arithmetic->operation, arithmetic->element, types, values);
    /* A constant would lose the payload, which the arith stage may be using as a bit mask. */
    if (arithmetic->operation == OPERATION_BITCAST && scalar_type_is_float(arithmetic->element) &&
        isnan(result.f))
        return NULL;
    return constant(builder, arithmetic->element, result);
}

static Value *fold_float(const Arithmetic *arithmetic)
{
    Value *a = arithmetic->operands[0];
    const Value *b = arithmetic->operands[1];
    switch (arithmetic->operation) {
    case OPERATION_ADD: /* a + -0 = a, but -0 + 0 = 0 */
        return has_bits(b, (Scalar){.f = -0.0}) ? a : NULL;
    case OPERATION_SUB: /* a - 0 = a */
        return has_bits(b, (Scalar){.f = 0.0}) ? a : NULL;
    case OPERATION_MUL: /* a * 1 = a */
    case OPERATION_DIV: /* a / 1 = a */
        return has_bits(b, (Scalar){.f = 1.0}) ? a : NULL;
    case OPERATION_MIN: /* min(a, a) = min(a, inf) = a */
        return a == b || has_bits(b, (Scalar){.f = INFINITY}) ? a : NULL;
    case OPERATION_MAX: /* max(a, a) = max(a, -inf) = a */
        return a == b || has_bits(b, (Scalar){.f = -INFINITY}) ? a : NULL;
    default:
        return NULL;
    }
}

typedef enum { ZERO, ONE, ALL_ONES, LOWEST, HIGHEST, FIRST } Special;

/* For integers and bools: with this second operand, the operation gives that. */
static const struct {
    Operation operation;
    Special second, result;
} integer_rules[] = {
    {OPERATION_ADD, ZERO, FIRST},       /* a + 0 = a */
    {OPERATION_SUB, ZERO, FIRST},       /* a - 0 = a */
    {OPERATION_SUB, FIRST, ZERO},       /* a - a = 0 */
    {OPERATION_MUL, ZERO, ZERO},        /* a * 0 = 0 */
    {OPERATION_MUL, ONE, FIRST},        /* a * 1 = a */
    {OPERATION_FLOORDIV, ZERO, ZERO},   /* a // 0 = 0 */
    {OPERATION_FLOORDIV, ONE, FIRST},   /* a // 1 = a */
    {OPERATION_MOD, ZERO, ZERO},        /* a % 0 = 0 */
    {OPERATION_MOD, ONE, ZERO},         /* a % 1 = 0 */
    {OPERATION_MOD, FIRST, ZERO},       /* a % a = 0 */
    {OPERATION_MIN, FIRST, FIRST},      /* min(a, a) = a */
    {OPERATION_MIN, HIGHEST, FIRST},    /* min(a, highest) = a */
    {OPERATION_MIN, LOWEST, LOWEST},    /* min(a, lowest) = lowest */
    {OPERATION_MAX, FIRST, FIRST},      /* max(a, a) = a */
    {OPERATION_MAX, LOWEST, FIRST},     /* max(a, lowest) = a */
    {OPERATION_MAX, HIGHEST, HIGHEST},  /* max(a, highest) = highest */
    {OPERATION_AND, FIRST, FIRST},      /* a & a = a */
    {OPERATION_AND, ZERO, ZERO},        /* a & 0 = 0 */
    {OPERATION_AND, ALL_ONES, FIRST},   /* a & ~0 = a */
    {OPERATION_OR, FIRST, FIRST},       /* a | a = a */
    {OPERATION_OR, ZERO, FIRST},        /* a | 0 = a */
    {OPERATION_OR, ALL_ONES, ALL_ONES}, /* a | ~0 = ~0 */
    {OPERATION_XOR, FIRST, ZERO},       /* a ^ a = 0 */
    {OPERATION_XOR, ZERO, FIRST},       /* a ^ 0 = a */
    {OPERATION_SHL, ZERO, FIRST},       /* a << 0 = a */
    {OPERATION_SHR, ZERO, FIRST},       /* a >> 0 = a */
    {OPERATION_EQ, FIRST, ONE},         /* a == a */
    {OPERATION_NE, FIRST, ZERO},        /* not a != a */
    {OPERATION_LT, FIRST, ZERO},        /* not a < a */
    {OPERATION_LT, LOWEST, ZERO},       /* not a < lowest */
    {OPERATION_LE, FIRST, ONE},         /* a <= a */
    {OPERATION_LE, HIGHEST, ONE},       /* a <= highest */
};

static Scalar special_value(Special special, ScalarType type)
{
    if (special == LOWEST)
        return scalar_lowest(type);
    if (special == HIGHEST)
        return scalar_highest(type);
    if (special == ALL_ONES && type != TYPE_BOOL)
        return scalar_from_int(type, -1);
    return (Scalar){.i = special != ZERO};
}

static Value *fold_integer(Builder *builder, const Arithmetic *arithmetic)
{
    Value *a = arithmetic->operands[0];
    const Value *b = arithmetic->operands[1];
    Scalar known;
    bool is_known = value_constant(b, &known);
    if (!is_known && a != b)
        return NULL;
    for (int i = 0; i < COUNT_OF(integer_rules); i++) {
        Special second = integer_rules[i].second;
        Special result = integer_rules[i].result;
        if (integer_rules[i].operation != arithmetic->operation)
            continue;
        if (second == FIRST ? a != b
                            : !is_known || known.u != special_value(second, b->type->element).u)
            continue;
        if (result == FIRST)
            return a;
        return constant(builder, arithmetic->element, special_value(result, arithmetic->element));
    }
    return NULL;
}

static Value *fold_select(Value *condition, Value *a, Value *b)
{
    Scalar holds;
    if (value_constant(condition, &holds)) /* if true then a else b = a */
        return holds.i ? a : b;
    if (a == b) /* if c then a else a = a */
        return a;
    bool is_test = a->type->element == TYPE_BOOL && has_bits(a, (Scalar){.i = 1}) &&
                   has_bits(b, (Scalar){.i = 0});
    return is_test ? condition : NULL; /* if c then true else false = c */
}

/* Whether converting from one type to the other and back changes nothing. */
static bool survives_in(ScalarType from, ScalarType to)
{
    if (scalar_type_is_float(from))
        return scalar_type_is_float(to) && scalar_type_bytes(to) > scalar_type_bytes(from);
    if (from == TYPE_BOOL)
        return true;
    return scalar_type_is_integer(to) && scalar_type_bytes(to) >= scalar_type_bytes(from);
}

static Value *fold_unary(const Arithmetic *arithmetic)
{
    Value *a = arithmetic->operands[0];
    Value *const *inner = made_by(a, arithmetic->operation);
    ScalarType type = arithmetic->element;
    if (operation_info(arithmetic->operation)->shape == SHAPE_CONVERT && a->type->element == type)
        return a; /* T(a) = a, for a of type T */
    if (!inner)
        return NULL;
    switch (arithmetic->operation) {
    case OPERATION_NEG:     /* -(-a) = a */
    case OPERATION_NOT:     /* ~~a = a */
    case OPERATION_BITCAST: /* bitcast(T, bitcast(U, a)) = a, for a of type T */
        return inner[0]->type->element == type ? inner[0] : NULL;
    case OPERATION_CONVERT: /* T(U(a)) = a, for a of type T and a U that is no narrower */
        return inner[0]->type->element == type && survives_in(type, a->type->element) ? inner[0]
                                                                                      : NULL;
    case OPERATION_ABS: /* f(f(a)) = f(a) */
    case OPERATION_FLOOR:
    case OPERATION_CEIL:
    case OPERATION_ROUND:
    case OPERATION_TRUNC:
        return a;
    default:
        return NULL;
    }
}

Value *arithmetic_fold(Builder *builder, const Arithmetic *arithmetic)
{
    Value *const *operands = arithmetic->operands;
    Value *folded = fold_constants(builder, arithmetic);
    if (folded)
        return folded;
    if (arithmetic->operation == OPERATION_SELECT)
        return fold_select(operands[0], operands[1], operands[2]);
    if (!operands[1])
        return fold_unary(arithmetic);
    if (scalar_type_is_float(operands[0]->type->element))
        return fold_float(arithmetic);
    return fold_integer(builder, arithmetic);
}

/* (a + 1) + 2 = a + 3 for integers, and likewise with the other associative operations. */
static bool join_constants(Builder *builder, Arithmetic *arithmetic)
{
    Operation operation = arithmetic->operation;
    ScalarType type = arithmetic->element;
    bool associative = operation == OPERATION_ADD || operation == OPERATION_MUL ||
                       operation == OPERATION_MIN || operation == OPERATION_MAX ||
                       operation == OPERATION_AND || operation == OPERATION_OR;
    Scalar pair[2];
    if (!associative || scalar_type_is_float(type) ||
        !value_constant(arithmetic->operands[1], &pair[1]))
        return false;
    Value *const *inner = made_by(arithmetic->operands[0], operation);
    if (!inner || !value_constant(inner[1], &pair[0]))
        return false;
    Scalar joined = operation_apply(operation, type, (ScalarType[]){type, type}, pair);
    arithmetic->operands[0] = inner[0];
    arithmetic->operands[1] = constant(builder, type, joined);
    return true;
}

/* if not c then a else b = if c then b else a */
static bool swap_arms(Arithmetic *arithmetic)
{
    Value **operands = arithmetic->operands;
    Value *const *negated = made_by(operands[0], OPERATION_NOT);
    if (arithmetic->operation != OPERATION_SELECT || !negated)
        return false;
    *arithmetic =
        (Arithmetic){OPERATION_SELECT, arithmetic->element, {negated[0], operands[2], operands[1]}};
    return true;
}

/* not a == b is a != b; and, where there are no NaNs, not a < b is b <= a. */
static bool negate_test(Arithmetic *arithmetic)
{
    static const Operation opposites[][2] = {{OPERATION_EQ, OPERATION_NE},
                                             {OPERATION_NE, OPERATION_EQ},
                                             {OPERATION_LT, OPERATION_LE},
                                             {OPERATION_LE, OPERATION_LT}};
    for (int i = 0; arithmetic->operation == OPERATION_NOT && i < COUNT_OF(opposites); i++) {
        Value *const *test = made_by(arithmetic->operands[0], opposites[i][0]);
        if (test && (OPERATION_COMMUTES(opposites[i][0]) ||
                     !scalar_type_is_float(test[0]->type->element))) {
            *arithmetic = (Arithmetic){opposites[i][1], TYPE_BOOL, {test[1], test[0]}};
            return true;
        }
    }
    return false;
}

/* fma(a, 1, c) = a + c, and fma(a, b, -0) = a * b */
static bool split_fma(Arithmetic *arithmetic)
{
    Value **operands = arithmetic->operands;
    if (arithmetic->operation != OPERATION_FMA)
        return false;
    if (has_bits(operands[1], (Scalar){.f = 1.0}))
        *arithmetic = (Arithmetic){OPERATION_ADD, arithmetic->element, {operands[0], operands[2]}};
    else if (has_bits(operands[2], (Scalar){.f = -0.0}))
        *arithmetic = (Arithmetic){OPERATION_MUL, arithmetic->element, {operands[0], operands[1]}};
    return arithmetic->operation != OPERATION_FMA;
}

bool arithmetic_simplify(Builder *builder, Arithmetic *arithmetic)
{
    return join_constants(builder, arithmetic) || swap_arms(arithmetic) ||
           negate_test(arithmetic) || split_fma(arithmetic);
}

bool arithmetic_verify(const Op *op, Operation operation, Diagnostics *diagnostics)
{
    const OperationInfo *info = operation_info(operation);
    if (op->operand_count != info->arity)
        return op_error(op, diagnostics, "needs %d operand%s for `%s`, not %d", info->arity,
                        info->arity == 1 ? "" : "s", info->name, op->operand_count);
    ScalarType types[MAX_ARITY];
    ScalarType result = op->results[0]->type->element;
    for (int i = 0; i < info->arity; i++)
        types[i] = op->operands[i]->type->element;
    if (operation_accepts(operation, result, types))
        return true;

    Text names = {.arena = diagnostics->arena};
    for (int i = 0; i < info->arity; i++)
        text_format(&names, "%s%s", i ? ", " : "", scalar_type_name(types[i]));
    return op_error(op, diagnostics, "has no `%s` that takes %s and gives %s", info->name,
                    text_string(&names), scalar_type_name(result));
}

Combine op_combine(const Op *op)
{
    const char *name = op_string(op, "combine");
    Combine combine;
    return name && combine_parse(name, &combine) ? combine : COMBINE_NONE;
}

bool combine_verify(const Op *op, ScalarType element, Diagnostics *diagnostics)
{
    Combine combine = op_combine(op);
    if (combine == COMBINE_NONE || combine_is_search(combine))
        return op_error(op, diagnostics,
                        "needs `combine` to be \"sum\", \"prod\", \"min\", \"max\", \"any\", "
                        "\"all\", \"or\", \"and\" or \"xor\"");
    return combine_takes(combine, element) ||
           op_error(op, diagnostics, "cannot join %s elements by \"%s\"", scalar_type_name(element),
                    combine_name(combine));
}

bool value_is_operation(const Value *value, Operation wanted)
{
    Operation operation;
    return value->op && op_operation(value->op, &operation) && operation == wanted;
}
