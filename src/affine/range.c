#include "affine/range.h"

#include "affine/limits.h"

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

Range range_of_type(ScalarType type)
{
    return scalar_type_bytes(type) == 8 ? RANGE_ALL
                                        : (Range){scalar_lowest(type).i, scalar_highest(type).i};
}

static Wide widen(int64_t bound)
{
    if (bound == INT64_MIN)
        return LIMITS_UNBOUNDED.least;
    return bound == INT64_MAX ? LIMITS_UNBOUNDED.most : bound;
}

static Range narrow(Wide least, Wide most)
{
    Range range = RANGE_ALL;
    if (least > INT64_MIN)
        range.least = least < INT64_MAX ? (int64_t)least : INT64_MAX - 1;
    if (most < INT64_MAX)
        range.most = most > INT64_MIN ? (int64_t)most : INT64_MIN + 1;
    return range;
}

Range range_add(Range a, Range b)
{
    return narrow(widen(a.least) + widen(b.least), widen(a.most) + widen(b.most));
}

static Range product(int64_t a, int64_t b)
{
    bool unbounded = !range_is_bounded(range_point(a)) || !range_is_bounded(range_point(b));
    Wide value = (Wide)a * b;
    if (unbounded && value != 0)
        value = value < 0 ? LIMITS_UNBOUNDED.least : LIMITS_UNBOUNDED.most;
    return narrow(value, value);
}

Range range_mul(Range a, Range b)
{
    return range_union(range_union(product(a.least, b.least), product(a.least, b.most)),
                       range_union(product(a.most, b.least), product(a.most, b.most)));
}

static Range apply_widened(Operation operation, Range a, Range b)
{
    Limits result = limits_apply(operation, (Limits){widen(a.least), widen(a.most)},
                                 (Limits){widen(b.least), widen(b.most)});
    return narrow(result.least, result.most);
}

Range range_div(Range a, Range b)
{
    return apply_widened(OPERATION_FLOORDIV, a, b);
}

Range range_mod(Range a, Range b)
{
    return apply_widened(OPERATION_MOD, a, b);
}

Range range_min(Range a, Range b)
{
    return (Range){int_min(a.least, b.least), int_min(a.most, b.most)};
}

Range range_max(Range a, Range b)
{
    return (Range){int_max(a.least, b.least), int_max(a.most, b.most)};
}

Range range_union(Range a, Range b)
{
    return (Range){int_min(a.least, b.least), int_max(a.most, b.most)};
}

/* A u64 has the range of its bits taken as signed, which says nothing about its order unless it is
 * not negative. */
static bool order_is_known(Operation operation, ScalarType type, const Range *operands)
{
    bool ordered = operation == OPERATION_MIN || operation == OPERATION_MAX ||
                   operation == OPERATION_FLOORDIV || operation == OPERATION_MOD ||
                   operation == OPERATION_SHR || operation == OPERATION_ABS ||
                   operation == OPERATION_SATURATE;
    for (int i = 0; i < operation_info(operation)->arity; i++)
        if (ordered && type == TYPE_U64 && operands[i].least < 0)
            return false;
    return true;
}

Range range_apply(Operation operation, ScalarType type, const Range *operands)
{
    Range limits = range_of_type(type);
    if (!order_is_known(operation, type, operands)) {
        bool below_second =
            (operation == OPERATION_MIN || operation == OPERATION_MOD) && operands[1].least >= 0;
        return below_second ? (Range){0, operands[1].most} : limits;
    }
    Limits exact[MAX_ARITY] = {0};
    for (int i = 0; i < operation_info(operation)->arity; i++)
        exact[i] = (Limits){operands[i].least, operands[i].most};
    Limits result = limits_of_operation(operation, type, exact);
    return limits_within(result, (Limits){limits.least, limits.most})
               ? (Range){(int64_t)result.least, (int64_t)result.most}
               : limits;
}
