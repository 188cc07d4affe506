/* Division that rounds down and never traps, on machines whose own does neither, and that have none
 * for vectors. */
#include "lower/arith/machine.h"

static int ceiling_log2(Wide value)
{
    int log = 0;
    while ((Wide)1 << log < value)
        log++;
    return log;
}

/* The upper half of a u64 times a constant, from the products of their 32-bit halves. */
static Value *multiply_high(Builder *builder, Value *a, uint64_t b)
{
    Value *low = machine_with(builder, ARITH(and), a, UINT32_MAX);
    Value *high = machine_with(builder, ARITH(shr), a, 32);
    Value *products[2][2];
    for (int i = 0; i < 4; i++)
        products[i / 2][i % 2] =
            machine_with(builder, ARITH(mul), i / 2 ? high : low, i % 2 ? b >> 32 : (uint32_t)b);
    Value *first = machine_with(builder, ARITH(shr), products[0][0], 32);
    first = machine_binary(builder, ARITH(add), products[1][0], first);
    Value *second = machine_with(builder, ARITH(and), first, UINT32_MAX);
    second = machine_binary(builder, ARITH(add), products[0][1], second);
    Value *carries = machine_with(builder, ARITH(shr), first, 32);
    carries =
        machine_binary(builder, ARITH(add), carries, machine_with(builder, ARITH(shr), second, 32));
    return machine_binary(builder, ARITH(add), products[1][1], carries);
}

/* Granlund and Montgomery's method: multiplies by 2^(64 + log) / divisor, rounded up. That has 65
 * bits, and adding `a` stands for the top one. */
static Value *divide_wide_lanes(Builder *builder, Value *a, Wide divisor)
{
    int log = ceiling_log2(divisor);
    unsigned __int128 excess = (unsigned __int128)(((Wide)1 << log) - divisor) << 64;
    Value *high = multiply_high(builder, a, (uint64_t)(excess / (uint64_t)divisor) + 1);
    Value *half =
        machine_with(builder, ARITH(shr), machine_binary(builder, ARITH(sub), a, high), 1);
    return machine_with(builder, ARITH(shr), machine_binary(builder, ARITH(add), half, high),
                        log - 1);
}

/* For `a` in [0, most]. LLVM knows the multipliers for all but lanes of 64 bits, and the narrower
 * the lanes the cheaper they are, down to 16 bits. */
static Value *divide_natural(Builder *builder, Value *a, Wide most, Wide divisor)
{
    ScalarType type = a->type->element;
    if (most < divisor)
        return machine_integer(builder, type, 0);
    int bytes = scalar_type_bytes(type);
    while (a->type->def && bytes > 2 && most >> 4 * bytes == 0)
        bytes /= 2;
    a = machine_cast(builder, unsigned_of_bytes(bytes), a);
    return machine_cast(builder, type,
                        a->type->def && bytes == 8
                            ? divide_wide_lanes(builder, a, divisor)
                            : machine_with(builder, ARITH(quot), a, divisor));
}

/* For a negative a, a // d = ~(~a // d), and ~a is not negative. */
static Value *divide_by_positive(Builder *builder, Value *a, Range range, Wide divisor)
{
    if (range.least >= 0)
        return divide_natural(builder, a, range.most, divisor);
    Value *sign = machine_with(builder, ARITH(shr), a, type_bits(a->type->element) - 1);
    Value *quotient =
        divide_natural(builder, machine_binary(builder, ARITH(xor), a, sign),
                       range.most > ~range.least ? range.most : ~range.least, divisor);
    return machine_binary(builder, ARITH(xor), quotient, sign);
}

/* A quotient of integers that a float holds exactly never rounds up to the next integer. */
static Value *divide_as_floats(Builder *builder, Value *a, Value *b, Range both)
{
    ScalarType type = a->type->element;
    bool fits_f32 = range_within(both, (Range){-(1 << 24), 1 << 24});
    ScalarType real = fits_f32 ? TYPE_F32 : TYPE_F64;
    ScalarType whole = range_fits(both, TYPE_I32) ? TYPE_I32 : TYPE_U32;
    Value *dividend = machine_cast(builder, real, machine_cast(builder, whole, a));
    Value *divisor = machine_cast(builder, real, machine_cast(builder, whole, b));
    Value *quotient = machine_binary(builder, ARITH(div), dividend, divisor);
    if (both.least < 0)
        quotient = machine_unary(builder, ARITH(floor), quotient);
    return machine_cast(builder, type, machine_cast(builder, whole, quotient));
}

/* Rounding towards zero is one too high if there is a remainder whose sign is not the divisor's. */
static Value *divide_as_integers(Builder *builder, Value *a, Value *b, Range both)
{
    ScalarType type = a->type->element;
    if (both.least >= 0) {
        ScalarType natural = unsigned_of_bytes(scalar_type_bytes(type));
        a = machine_cast(builder, natural, a);
        b = machine_cast(builder, natural, b);
        return machine_cast(builder, type, machine_binary(builder, ARITH(quot), a, b));
    }
    Value *quotient = machine_binary(builder, ARITH(quot), a, b);
    Value *rest =
        machine_binary(builder, ARITH(sub), a, machine_binary(builder, ARITH(mul), quotient, b));
    Value *inexact = machine_with(builder, ARITH(ne), rest, 0);
    Value *signs_differ =
        machine_with(builder, ARITH(lt), machine_binary(builder, ARITH(xor), rest, b), 0);
    Value *too_high = machine_binary(builder, ARITH(and), inexact, signs_differ);
    return machine_binary(builder, ARITH(sub), quotient, machine_cast(builder, type, too_high));
}

/* Lanes of 16 or 32 bits over a positive u64 scalar that fits them. The multiplier is scalar work,
 * which leaves any loop that keeps the divisor. */
static Value *multiply_by_inverse(Builder *builder, Value *a, Value *divisor, Wide largest_product)
{
    ScalarType type = a->type->element;
    int bits = type_bits(type);
    if (largest_product <
        (Wide)1 << bits) { /* rounding the multiplier down loses less than 1 in a + 1 */
        Value *all = machine_integer(builder, TYPE_U64, ((Wide)1 << bits) - 1);
        Value *inverse =
            machine_cast(builder, type, machine_binary(builder, ARITH(quot), all, divisor));
        return machine_binary(builder, ARITH(mulhi), machine_with(builder, ARITH(add), a, 1),
                              inverse);
    }
    /* As in divide_wide_lanes. */
    Value *below = machine_with(builder, ARITH(sub), divisor, 1), *ones = below;
    for (int shift = 1; shift < bits; shift *= 2)
        ones = machine_binary(builder, ARITH(or), ones,
                              machine_with(builder, ARITH(shr), ones, shift));
    Value *log = machine_cast(builder, type, machine_unary(builder, ARITH(popcount), ones));
    Value *excess =
        machine_with(builder, ARITH(shl), machine_binary(builder, ARITH(sub), ones, below), bits);
    Value *inverse =
        machine_with(builder, ARITH(add), machine_binary(builder, ARITH(quot), excess, divisor), 1);
    Value *high = machine_binary(builder, ARITH(mulhi), a, machine_cast(builder, type, inverse));
    Value *first = machine_with(builder, ARITH(min), log, 1);
    Value *half =
        machine_binary(builder, ARITH(shr), machine_binary(builder, ARITH(sub), a, high), first);
    Value *sum = machine_binary(builder, ARITH(add), half, high);
    return machine_binary(builder, ARITH(shr), sum,
                          machine_binary(builder, ARITH(sub), log, first));
}

/* A vector over a scalar, both of 32 bits at most. For a negative b, a // b = -a // -b; and the
 * magnitudes fit an unsigned type. */
static Value *divide_by_uniform(Builder *builder, Value *a, Value *b, Range a_range, Range b_range)
{
    ScalarType type = a->type->element, natural = unsigned_of_bytes(scalar_type_bytes(type));
    Value *zero = machine_integer(builder, type, 0), *turn = zero, *sign = zero;
    if (b_range.least < 0) {
        turn = machine_with(builder, ARITH(shr), b, type_bits(type) - 1);
        a = machine_binary(builder, ARITH(xor), a, turn);
        b = machine_unary(builder, ARITH(abs), b);
    }
    if (a_range.least < 0 || b_range.least < 0) {
        Value *all = machine_integer(builder, type, -1);
        sign = machine_select(builder, machine_binary(builder, ARITH(lt), a, turn), all, zero);
        a = machine_binary(builder, ARITH(xor), machine_binary(builder, ARITH(sub), a, turn), sign);
    }
    Wide a_most = range_radius(a_range), b_most = range_radius(b_range);
    a = machine_cast(builder, wide_max(a_most, b_most) <= UINT16_MAX ? TYPE_U16 : TYPE_U32,
                     machine_cast(builder, natural, a));
    Value *divisor = machine_cast(builder, TYPE_U64, machine_cast(builder, natural, b));
    Value *quotient = multiply_by_inverse(builder, a, machine_with(builder, ARITH(max), divisor, 1),
                                          (a_most + 1) * wide_max(b_most, 1));
    quotient = machine_binary(builder, ARITH(xor), machine_cast(builder, type, quotient), sign);
    if (b_range.least > 0 || b_range.most < 0)
        return quotient;
    Value *any = machine_cast(builder, type, machine_with(builder, ARITH(ne), b, 0));
    return machine_binary(builder, ARITH(and), quotient, machine_unary(builder, ARITH(neg), any));
}

/* Dividing by 0 or -1 could trap. Those lanes divide by 1, and the right answer is a times b. */
static Value *divide_by_any(Builder *builder, Value *a, Value *b, Range a_range, Range b_range)
{
    if (a->type->def && !b->type->def && range_radius(range_union(a_range, b_range)) <= UINT32_MAX)
        return divide_by_uniform(builder, a, b, a_range, b_range);
    Value *one = machine_integer(builder, b->type->element, 1);
    Value *awkward = tiny_bool(builder, false);
    if (b_range.least <= 0 && b_range.most >= 0)
        awkward = machine_with(builder, ARITH(eq), b, 0);
    if (b_range.least <= -1 && b_range.most >= -1)
        awkward =
            machine_binary(builder, ARITH(or), machine_with(builder, ARITH(eq), b, -1), awkward);
    Value *divisor = machine_select(builder, awkward, one, b);
    Range both = range_union(a_range, b_range);
    bool as_floats = (a->type->def || b->type->def) &&
                     (range_fits(both, TYPE_I32) || range_fits(both, TYPE_U32));
    Value *quotient = as_floats ? divide_as_floats(builder, a, divisor, both)
                                : divide_as_integers(builder, a, divisor, both);
    Value *product = b_range.least < 0 ? machine_binary(builder, ARITH(mul), a, b) : b;
    return machine_select(builder, awkward, product, quotient);
}

Value *expand_division(Builder *builder, Operation operation, Value *a, Value *b, Range a_range,
                       Range b_range)
{
    Wide divisor;
    bool is_positive = value_integer(b, &divisor) && divisor > 0;
    if (is_positive && (divisor & (divisor - 1)) == 0)
        return operation == OPERATION_MOD
                   ? machine_with(builder, ARITH(and), a, divisor - 1)
                   : machine_with(builder, ARITH(shr), a, ceiling_log2(divisor));
    Value *quotient = is_positive ? divide_by_positive(builder, a, a_range, divisor)
                                  : divide_by_any(builder, a, b, a_range, b_range);
    if (operation == OPERATION_FLOORDIV)
        return quotient;
    Value *rest =
        machine_binary(builder, ARITH(sub), a, machine_binary(builder, ARITH(mul), quotient, b));
    if (b_range.least > 0 || b_range.most < 0)
        return rest;
    return machine_select(builder, machine_with(builder, ARITH(eq), b, 0), b, rest);
}
