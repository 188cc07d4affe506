/* The language's conversions: floats to integers saturate, and nothing is rounded twice. */
#include "lower/arith/machine.h"

/* NaN gives 0. `max` keeps its first operand against a NaN, so for an unsigned type that is free.
 */
static Value *float_to_integer(Builder *builder, ScalarType type, Value *a, bool rounds)
{
    ScalarType real = a->type->element;
    Range limits = range_of_type(type);
    Value *lowest = machine_float(builder, real, (double)limits.least);
    Value *within = machine_binary(builder, ARITH(max), lowest, a);
    if (limits.least < 0) {
        Value *is_number = machine_binary(builder, ARITH(eq), a, a);
        within = machine_select(builder, is_number, within, machine_float(builder, real, 0));
    }
    if (type_bits(type) < type_bits(real)) { /* the float holds the type's highest value */
        Value *highest = machine_float(builder, real, (double)limits.most);
        within = machine_binary(builder, ARITH(min), within, highest);
        if (rounds) { /* beside this the integer is in the lowest bits */
            within =
                machine_binary(builder, ARITH(add), within, machine_float(builder, real, 0x1.8p23));
            return machine_cast(builder, type, machine_bitcast(builder, TYPE_I32, within));
        }
        ScalarType whole = type == TYPE_U32 ? TYPE_U32 : TYPE_I32;
        return machine_cast(builder, type, machine_cast(builder, whole, within));
    }
    Value *beyond = machine_float(builder, real, (double)(limits.most + 1));
    Value *too_large = machine_binary(builder, ARITH(le), beyond, a);
    Value *highest = machine_integer(builder, type, limits.most);
    return machine_select(builder, too_large, highest, machine_cast(builder, type, within));
}

/* An f64 that rounds to any narrower float as the integer would. Where the integer has too many
 * bits, the lowest that can stay is set if any below it was. */
static Value *integer_to_odd_f64(Builder *builder, Value *a)
{
    enum { LOST = (1 << 11) - 1 };
    const Wide exact = (Wide)1 << 53;
    if (type_bits(a->type->element) < 64)
        return machine_cast(builder, TYPE_F64, a);
    Value *sticky =
        machine_with(builder, ARITH(add), machine_with(builder, ARITH(and), a, LOST), LOST);
    Value *odd =
        machine_with(builder, ARITH(and), machine_binary(builder, ARITH(or), a, sticky), ~LOST);
    Value *size = machine_cast(builder, TYPE_U64, machine_unary(builder, ARITH(abs), a));
    Value *fits = machine_with(builder, ARITH(lt), size, exact);
    return machine_cast(builder, TYPE_F64, machine_select(builder, fits, a, odd));
}

static Value *integer_to_float(Builder *builder, const Target *target, ScalarType type, Value *a)
{
    int bits = type_bits(a->type->element);
    /* For NEON's wide lanes, LLVM itself would round to f64 on the way. */
    bool through_f64 = a->type->def && bits == 64 && target->architecture == ARCHITECTURE_AARCH64;
    if (type == TYPE_BF16 && bits > 16)
        return half_round(builder, type, integer_to_odd_f64(builder, a));
    if (type_is_half(type)) /* what an f32 does not hold exactly is beyond f16 */
        return half_round(builder, type, machine_cast(builder, TYPE_F32, a));
    if (type == TYPE_F32 && through_f64)
        a = integer_to_odd_f64(builder, a);
    return machine_cast(builder, type, a);
}

Value *expand_rounding(Builder *builder, ScalarType type, Value *a)
{
    return float_to_integer(builder, type, a, true);
}

Value *expand_conversion(Builder *builder, const Target *target, ScalarType type, Value *a)
{
    if (a->type->element == type)
        return a;
    if (type_is_half(a->type->element))
        a = half_to_f32(builder, a);
    ScalarType from = a->type->element;
    if (type == TYPE_BOOL)
        return machine_with(builder, ARITH(ne), a, 0);
    if (!scalar_type_is_float(type))
        return scalar_type_is_float(from) ? float_to_integer(builder, type, a, false)
                                          : machine_cast(builder, type, a);
    if (!scalar_type_is_float(from))
        return integer_to_float(builder, target, type, a);
    if (from == TYPE_F32 && !a->type->def && target->gpu)
        return machine_cast(builder, type, a);
    return type_is_half(type) ? half_round(builder, type, a) : machine_cast(builder, type, a);
}
