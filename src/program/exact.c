/* Built-ins that are a few exact operations, and so need no operation of their own. */
#include "program/checker.h"

#include <math.h>

static const Expr *number_like(ExprPool *pool, const Expr *model, int64_t value)
{
    return expr_constant(pool, model->type, scalar_from_int(model->type, value));
}

/* The same bits, as an unsigned integer. */
static const Expr *bits_of(ExprPool *pool, const Expr *x)
{
    static const ScalarType naturals[] = {
        [1] = TYPE_U8, [2] = TYPE_U16, [4] = TYPE_U32, [8] = TYPE_U64};
    return expr_convert(pool, scalar_type_is_float(x->type) ? OPERATION_BITCAST : OPERATION_CONVERT,
                        naturals[scalar_type_bytes(x->type)], x);
}

const Expr *exact_isnan(ExprPool *pool, const Expr *const *x)
{
    return expr_binary(pool, OPERATION_NE, x[0], x[0]);
}

const Expr *exact_isinf(ExprPool *pool, const Expr *const *x)
{
    const Expr *magnitude = expr_unary(pool, OPERATION_ABS, x[0]);
    return expr_binary(pool, OPERATION_EQ, magnitude,
                       expr_constant(pool, x[0]->type, (Scalar){.f = INFINITY}));
}

const Expr *exact_sign(ExprPool *pool, const Expr *const *x)
{
    const Expr *one = number_like(pool, x[0], 1);
    if (scalar_type_is_float(x[0]->type)) {
        const Expr *zero = number_like(pool, x[0], 0), *minus = number_like(pool, x[0], -1);
        const Expr *rest =
            expr_select(pool, expr_binary(pool, OPERATION_LT, x[0], zero), minus, x[0]);
        return expr_select(pool, expr_binary(pool, OPERATION_LT, zero, x[0]), one, rest);
    }
    const Expr *lowered = expr_binary(pool, OPERATION_MIN, x[0], one);
    return scalar_type_is_signed(x[0]->type)
               ? expr_binary(pool, OPERATION_MAX, lowered, number_like(pool, x[0], -1))
               : lowered;
}

const Expr *exact_copysign(ExprPool *pool, const Expr *const *x)
{
    const Expr *sign = bits_of(pool, expr_constant(pool, x[0]->type, (Scalar){.f = -0.0}));
    sign = expr_binary(pool, OPERATION_AND, bits_of(pool, x[1]), sign);
    const Expr *magnitude = bits_of(pool, expr_unary(pool, OPERATION_ABS, x[0]));
    return expr_convert(pool, OPERATION_BITCAST, x[0]->type,
                        expr_binary(pool, OPERATION_OR, magnitude, sign));
}

static const Expr *count_as(ExprPool *pool, ScalarType type, const Expr *bits)
{
    return expr_convert(pool, OPERATION_CONVERT, type, expr_unary(pool, OPERATION_POPCOUNT, bits));
}

/* Copies the highest set bit into all below it, and counts the rest. */
const Expr *exact_clz(ExprPool *pool, const Expr *const *x)
{
    const Expr *bits = bits_of(pool, x[0]);
    for (int shift = 1; shift < 8 * scalar_type_bytes(bits->type); shift *= 2)
        bits = expr_binary(pool, OPERATION_OR, bits,
                           expr_binary(pool, OPERATION_SHR, bits, number_like(pool, bits, shift)));
    return count_as(pool, x[0]->type, expr_unary(pool, OPERATION_NOT, bits));
}

/* Taking 1 away sets just the bits below the lowest set one. */
const Expr *exact_ctz(ExprPool *pool, const Expr *const *x)
{
    const Expr *bits = bits_of(pool, x[0]);
    const Expr *less = expr_binary(pool, OPERATION_SUB, bits, number_like(pool, bits, 1));
    return count_as(pool, x[0]->type,
                    expr_binary(pool, OPERATION_AND, less, expr_unary(pool, OPERATION_NOT, bits)));
}

const Expr *small_power(ExprPool *pool, const Expr *x, int exponent)
{
    const Expr *one = number_like(pool, x, 1);
    if (exponent < 0)
        return expr_binary(pool, OPERATION_DIV, one, small_power(pool, x, -exponent));
    if (exponent == 0 && (x->has_read || x->has_pick))
        return expr_make(pool, (Expr){.kind = EXPR_SEQUENCE,
                                      .type = x->type,
                                      .count = 2,
                                      .operands = (const Expr *[]){x, one}});
    if (exponent < 2)
        return exponent ? x : one;
    const Expr *half = small_power(pool, x, exponent / 2);
    return expr_binary(pool, OPERATION_MUL, small_power(pool, x, exponent - exponent / 2), half);
}
