#include "affine/range.h"

int64_t int_div(int64_t a, int64_t b)
{
    if (b == 0)
        return 0;
    if (b == -1)
        return (int64_t)(0 - (uint64_t)a);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

int64_t int_mod(int64_t a, int64_t b)
{
    return b == 0 ? 0 : (int64_t)((uint64_t)a - (uint64_t)int_div(a, b) * (uint64_t)b);
}

Wide wide_div(Wide a, Wide b)
{
    return a / b - (a % b < 0);
}

int64_t int_gcd(int64_t a, int64_t b)
{
    uint64_t x = a < 0 ? 0 - (uint64_t)a : (uint64_t)a, y = b < 0 ? 0 - (uint64_t)b : (uint64_t)b;
    while (y) {
        uint64_t rest = x % y;
        x = y;
        y = rest;
    }
    return x > INT64_MAX ? 1 : (int64_t)x;
}

int64_t int_round_to_power(int64_t value)
{
    int64_t power = 1;
    while (power < value && power <= INT64_MAX / 2)
        power *= 2;
    return power;
}

int64_t int_saturate(Wide value)
{
    return (int64_t)wide_min(wide_max(value, INT64_MIN), INT64_MAX);
}

int64_t int_product(int64_t a, int64_t b)
{
    return int_saturate((Wide)a * b);
}

Wide scalar_wide(ScalarType type, Scalar value)
{
    return scalar_type_is_signed(type) ? (Wide)value.i : (Wide)value.u;
}

Range range_of_type(ScalarType type)
{
    if (scalar_type_is_float(type))
        return RANGE_ALL;
    return (Range){scalar_wide(type, scalar_lowest(type)), scalar_wide(type, scalar_highest(type))};
}

bool range_fits(Range range, ScalarType type)
{
    return range_within(range, range_of_type(type));
}

Wide range_radius(Range range)
{
    return wide_max(range.most, -range.least);
}

Range range_union(Range a, Range b)
{
    return (Range){wide_min(a.least, b.least), wide_max(a.most, b.most)};
}

Range range_intersect(Range a, Range b)
{
    return (Range){wide_max(a.least, b.least), wide_min(a.most, b.most)};
}

/* No closed end is further out, so that adding one to an open end leaves that open. */
#define LARGEST (NO_BOUND / 4)

static Range loosened(Wide least, Wide most)
{
    return (Range){least < -LARGEST ? -NO_BOUND : wide_min(least, LARGEST),
                   most > LARGEST ? NO_BOUND : wide_max(most, -LARGEST)};
}

Range range_add(Range a, Range b)
{
    return loosened(a.least + b.least, a.most + b.most);
}

static Range product(Wide a, Wide b)
{
    Wide value;
    if (__builtin_mul_overflow(a, b, &value))
        value = (a < 0) == (b < 0) ? NO_BOUND : -NO_BOUND;
    return loosened(value, value);
}

Range range_mul(Range a, Range b)
{
    return range_union(range_union(product(a.least, b.least), product(a.least, b.most)),
                       range_union(product(a.most, b.least), product(a.most, b.most)));
}

static Range negated(Range a)
{
    return (Range){-a.most, -a.least};
}

static Wide divide_end(Wide end, Wide divisor)
{
    return end == NO_BOUND || end == -NO_BOUND ? end : wide_div(end, divisor);
}

static Range divide(Range a, Range b)
{
    if (b.least < 0)
        return range_around_zero(range_radius(a));
    if (b.least == 0)
        return b.most ? range_union(divide(a, (Range){1, b.most}), range_point(0)) : b;
    return (Range){divide_end(a.least, a.least < 0 ? b.least : b.most),
                   divide_end(a.most, a.most < 0 ? b.most : b.least)};
}

static Range modulo(Range a, Range b)
{
    Range result = loosened(wide_min(b.least + 1, 0), wide_max(b.most - 1, 0));
    if (a.least >= 0)
        result.most = wide_min(result.most, a.most);
    return result;
}

static Range shift(Operation operation, Range a, Range count)
{
    if (!range_within(count, (Range){0, 63}))
        return operation == OPERATION_SHR ? range_union(a, (Range){-(a.least < 0), 0}) : RANGE_ALL;
    Range power = {(Wide)1 << count.least, (Wide)1 << count.most};
    return operation == OPERATION_SHR ? divide(a, power) : range_mul(a, power);
}

static Range combine_bits(Operation operation, Range a, Range b)
{
    if (operation == OPERATION_AND && (a.least >= 0 || b.least >= 0))
        return (Range){0, a.least < 0 ? b.most : b.least < 0 ? a.most : wide_min(a.most, b.most)};
    if (a.least < 0 || b.least < 0)
        return RANGE_ALL;
    Wide ones = 0;
    while (ones < a.most || ones < b.most)
        ones = 2 * ones + 1;
    return loosened(0, ones);
}

Range range_binary(Operation operation, Range a, Range b)
{
    switch (operation) {
    case OPERATION_ADD:
        return range_add(a, b);
    case OPERATION_SUB:
        return range_add(a, negated(b));
    case OPERATION_MUL:
        return range_mul(a, b);
    case OPERATION_FLOORDIV:
        return divide(a, b);
    case OPERATION_MOD:
        return modulo(a, b);
    case OPERATION_MIN:
        return (Range){wide_min(a.least, b.least), wide_min(a.most, b.most)};
    case OPERATION_MAX:
        return (Range){wide_max(a.least, b.least), wide_max(a.most, b.most)};
    case OPERATION_SHL:
    case OPERATION_SHR:
        return shift(operation, a, b);
    case OPERATION_AND:
    case OPERATION_OR:
    case OPERATION_XOR:
        return combine_bits(operation, a, b);
    default:
        return RANGE_ALL;
    }
}

static Range before_wrapping(Operation operation, ScalarType type, const Range *operands)
{
    Range a = operands[0], all = range_of_type(type);
    switch (operation) {
    case OPERATION_NEG:
        return negated(a);
    case OPERATION_ABS:
        return (Range){wide_max(wide_max(a.least, -a.most), 0), range_radius(a)};
    case OPERATION_POPCOUNT:
        return (Range){0, (Wide)8 * scalar_type_bytes(type)};
    case OPERATION_CONVERT:
    case OPERATION_BITCAST:
        return a;
    case OPERATION_SATURATE:
        a = range_binary(OPERATION_MAX, a, range_point(all.least));
        return range_binary(OPERATION_MIN, a, range_point(all.most));
    case OPERATION_SELECT:
        return range_union(operands[1], operands[2]);
    default:
        return operation_info(operation)->arity == 2 ? range_binary(operation, a, operands[1])
                                                     : RANGE_ALL;
    }
}

Range range_apply(Operation operation, ScalarType type, const Range *operands)
{
    Range result = before_wrapping(operation, type, operands);
    return range_fits(result, type) ? result : range_of_type(type);
}
