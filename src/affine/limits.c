#include "affine/limits.h"

static Wide wide_min(Wide a, Wide b)
{
    return a < b ? a : b;
}

static Wide wide_max(Wide a, Wide b)
{
    return a > b ? a : b;
}

Wide scalar_wide(ScalarType type, Scalar value)
{
    return scalar_type_is_signed(type) ? (Wide)value.i : (Wide)value.u;
}

Limits limits_of_type(ScalarType type)
{
    if (scalar_type_is_float(type))
        return LIMITS_UNBOUNDED;
    return (Limits){scalar_wide(type, scalar_lowest(type)),
                    scalar_wide(type, scalar_highest(type))};
}

bool limits_within(Limits inner, Limits outer)
{
    return outer.least <= inner.least && inner.most <= outer.most;
}

bool limits_fits(Limits limits, ScalarType type)
{
    return limits_within(limits, limits_of_type(type));
}

Limits limits_join(Limits a, Limits b)
{
    return (Limits){wide_min(a.least, b.least), wide_max(a.most, b.most)};
}

Limits limits_meet(Limits a, Limits b)
{
    return (Limits){wide_max(a.least, b.least), wide_min(a.most, b.most)};
}

static Limits multiply(Limits a, Limits b)
{
    Limits result = {LIMITS_UNBOUNDED.most, LIMITS_UNBOUNDED.least};
    for (int corner = 0; corner < 4; corner++) {
        Wide product;
        if (__builtin_mul_overflow(corner & 1 ? a.most : a.least, corner & 2 ? b.most : b.least,
                                   &product))
            return LIMITS_UNBOUNDED;
        result = limits_join(result, (Limits){product, product});
    }
    return result;
}

static Wide divide_down(Wide a, Wide b)
{
    return a / b - (a % b < 0);
}

static Limits divide(Limits a, Limits b)
{
    if (b.least < 0)
        return limits_join(a, (Limits){-a.most, -a.least}); /* which takes in 0 */
    if (b.least == 0)
        return b.most ? limits_join(divide(a, (Limits){1, b.most}), (Limits){0, 0}) : b;
    return (Limits){divide_down(a.least, a.least < 0 ? b.least : b.most),
                    divide_down(a.most, a.most < 0 ? b.most : b.least)};
}

static Limits modulo(Limits a, Limits b)
{
    Limits result = {wide_min(b.least + 1, 0), wide_max(b.most - 1, 0)};
    if (a.least >= 0)
        result.most = wide_min(result.most, a.most);
    return result;
}

static Limits shift(Operation operation, Limits a, Limits count)
{
    if (!limits_within(count, (Limits){0, 63}))
        return operation == OPERATION_SHR ? limits_join(a, (Limits){-(a.least < 0), 0})
                                          : LIMITS_UNBOUNDED;
    Limits power = {(Wide)1 << count.least, (Wide)1 << count.most};
    return operation == OPERATION_SHR ? divide(a, power) : multiply(a, power);
}

static Limits combine_bits(Operation operation, Limits a, Limits b)
{
    if (operation == OPERATION_AND && (a.least >= 0 || b.least >= 0))
        return (Limits){0, a.least < 0 ? b.most : b.least < 0 ? a.most : wide_min(a.most, b.most)};
    if (a.least < 0 || b.least < 0)
        return LIMITS_UNBOUNDED;
    Wide ones = 0;
    while (ones < a.most || ones < b.most)
        ones = 2 * ones + 1;
    return (Limits){0, ones};
}

Limits limits_apply(Operation operation, Limits a, Limits b)
{
    switch (operation) {
    case OPERATION_ADD:
        return (Limits){a.least + b.least, a.most + b.most};
    case OPERATION_SUB:
        return (Limits){a.least - b.most, a.most - b.least};
    case OPERATION_MUL:
        return multiply(a, b);
    case OPERATION_FLOORDIV:
        return divide(a, b);
    case OPERATION_MOD:
        return modulo(a, b);
    case OPERATION_MIN:
        return (Limits){wide_min(a.least, b.least), wide_min(a.most, b.most)};
    case OPERATION_MAX:
        return (Limits){wide_max(a.least, b.least), wide_max(a.most, b.most)};
    case OPERATION_SHL:
    case OPERATION_SHR:
        return shift(operation, a, b);
    case OPERATION_AND:
    case OPERATION_OR:
    case OPERATION_XOR:
        return combine_bits(operation, a, b);
    default:
        return LIMITS_UNBOUNDED;
    }
}

Limits limits_of_operation(Operation operation, ScalarType type, const Limits *operands)
{
    Limits a = operands[0], all = limits_of_type(type);
    switch (operation) {
    case OPERATION_NEG:
        return (Limits){-a.most, -a.least};
    case OPERATION_ABS:
        return (Limits){wide_max(wide_max(a.least, -a.most), 0), wide_max(a.most, -a.least)};
    case OPERATION_POPCOUNT:
        return (Limits){0, (Wide)8 * scalar_type_bytes(type)};
    case OPERATION_CONVERT:
    case OPERATION_BITCAST:
        return a;
    case OPERATION_SATURATE:
        a = limits_apply(OPERATION_MAX, a, (Limits){all.least, all.least});
        return limits_apply(OPERATION_MIN, a, (Limits){all.most, all.most});
    case OPERATION_SELECT:
        return limits_join(operands[1], operands[2]);
    default:
        return operation_info(operation)->arity == 2 ? limits_apply(operation, a, operands[1])
                                                     : LIMITS_UNBOUNDED;
    }
}
