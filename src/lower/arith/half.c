/* f16 and bf16 arithmetic, done in f32. That has more than twice their precision, so rounding to it
 * and again to them gives what one rounding would, for + - * / and the square root. */
#include "lower/arith/machine.h"

enum { SIGN_BIT = 0x8000, BF16_NAN = 0x7fc0 };

Value *half_to_f32(Builder *builder, Value *a)
{
    if (a->type->element == TYPE_F16)
        return machine_cast(builder, TYPE_F32, a);
    Value *bits = machine_cast(builder, TYPE_U32, machine_bitcast(builder, TYPE_U16, a));
    return machine_bitcast(builder, TYPE_F32, machine_with(builder, ARITH(shl), bits, 16));
}

/* Turns a rounding to nearest into a rounding to odd: towards zero, with the last bit set if
 * anything was lost. A later rounding to fewer bits then sees a tie only where there was one. */
static Value *round_to_odd(Builder *builder, Value *nearest, Value *inexact, Value *too_large)
{
    ScalarType type = unsigned_of_bytes(scalar_type_bytes(nearest->type->element));
    Value *bits = machine_bitcast(builder, type, nearest);
    bits = machine_binary(builder, ARITH(sub), bits, machine_cast(builder, type, too_large));
    bits = machine_binary(builder, ARITH(or), bits, machine_cast(builder, type, inexact));
    return machine_bitcast(builder, nearest->type->element, bits);
}

static Value *f64_to_odd_f32(Builder *builder, Value *a)
{
    Value *nearest = machine_cast(builder, TYPE_F32, a);
    Value *back = machine_cast(builder, TYPE_F64, nearest);
    Value *inexact = machine_binary(builder, ARITH(ne), a, back);
    Value *size = machine_unary(builder, ARITH(abs), a);
    Value *too_large =
        machine_binary(builder, ARITH(lt), size, machine_unary(builder, ARITH(abs), back));
    return round_to_odd(builder, nearest, inexact, too_large);
}

/* By integer arithmetic, since the instructions for this flush subnormals. */
static Value *f32_to_bf16(Builder *builder, Value *a)
{
    Value *bits = machine_bitcast(builder, TYPE_U32, a);
    Value *odd = machine_with(builder, ARITH(and), machine_with(builder, ARITH(shr), bits, 16), 1);
    bits =
        machine_binary(builder, ARITH(add), machine_with(builder, ARITH(add), bits, 0x7fff), odd);
    bits = machine_with(builder, ARITH(shr), bits, 16);
    Value *is_nan = machine_binary(builder, ARITH(ne), a, a);
    bits = machine_select(builder, is_nan, machine_integer(builder, TYPE_U32, BF16_NAN), bits);
    return machine_bitcast(builder, TYPE_BF16, machine_cast(builder, TYPE_U16, bits));
}

Value *half_round(Builder *builder, ScalarType type, Value *a)
{
    if (a->type->element == TYPE_F64)
        a = f64_to_odd_f32(builder, a);
    return type == TYPE_F16 ? machine_cast(builder, TYPE_F16, a) : f32_to_bf16(builder, a);
}

/* In f64 the product is exact, and the sum's error can be found exactly (Knuth's two-sum). */
static Value *fma_to_odd_f64(Builder *builder, Value *const *operands)
{
    Value *wide[MAX_ARITY];
    for (int i = 0; i < MAX_ARITY; i++)
        wide[i] = machine_cast(builder, TYPE_F64, operands[i]);
    Value *product = machine_binary(builder, ARITH(mul), wide[0], wide[1]);
    Value *sum = machine_binary(builder, ARITH(add), product, wide[2]);
    Value *addend_kept = machine_binary(builder, ARITH(sub), sum, product);
    Value *product_kept = machine_binary(builder, ARITH(sub), sum, addend_kept);
    Value *addend_lost = machine_binary(builder, ARITH(sub), wide[2], addend_kept);
    Value *product_lost = machine_binary(builder, ARITH(sub), product, product_kept);
    Value *error = machine_binary(builder, ARITH(add), product_lost, addend_lost);

    /* An infinite sum makes the error NaN, which passes neither test. */
    Value *zero = machine_float(builder, TYPE_F64, 0);
    Value *inexact =
        machine_binary(builder, ARITH(lt), zero, machine_unary(builder, ARITH(abs), error));
    Value *too_large =
        machine_binary(builder, ARITH(lt), machine_binary(builder, ARITH(mul), error, sum), zero);
    return round_to_odd(builder, sum, inexact, too_large);
}

Value *half_apply(Builder *builder, Operation operation, Value *const *operands)
{
    ScalarType type = operands[0]->type->element;
    if (operation == OPERATION_NEG || operation == OPERATION_ABS) {
        Value *bits = machine_bitcast(builder, TYPE_U16, operands[0]);
        bits = operation == OPERATION_NEG ? machine_with(builder, ARITH(xor), bits, SIGN_BIT)
                                          : machine_with(builder, ARITH(and), bits, SIGN_BIT - 1);
        return machine_bitcast(builder, type, bits);
    }
    Value *wide[MAX_ARITY] = {0};
    for (int i = 0; i < operation_info(operation)->arity; i++)
        wide[i] = half_to_f32(builder, operands[i]);
    if (operation == OPERATION_MIN || operation == OPERATION_MAX) {
        bool least = operation == OPERATION_MIN;
        Value *second_wins = machine_binary(builder, ARITH(lt), wide[least], wide[!least]);
        return machine_select(builder, second_wins, operands[1], operands[0]);
    }
    if (operation_info(operation)->shape == SHAPE_TEST)
        return machine_build(builder, arith_like(operation), TYPE_BOOL, wide);
    return half_round(builder, type,
                      operation == OPERATION_FMA
                          ? fma_to_odd_f64(builder, wide)
                          : machine_build(builder, arith_like(operation), TYPE_F32, wide));
}
