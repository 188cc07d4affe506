#include "affine/range.h"

__extension__ typedef __int128 Wide;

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

/* A missing bound becomes a number that no sum of real ones can bring back into range. */
#define FAR ((Wide)1 << 100)

static Wide widen(int64_t bound)
{
    if (bound == INT64_MIN)
        return -FAR;
    return bound == INT64_MAX ? FAR : bound;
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
        value = value < 0 ? -FAR : FAR;
    return narrow(value, value);
}

Range range_mul(Range a, Range b)
{
    return range_union(range_union(product(a.least, b.least), product(a.least, b.most)),
                       range_union(product(a.most, b.least), product(a.most, b.most)));
}

Range range_div(Range a, Range b)
{
    if (b.least < 0)
        return range_union(range_point(0), range_mul(a, (Range){-1, 1}));
    Range result = {
        a.least == INT64_MIN ? a.least
                             : int_div(a.least, a.least < 0 ? int_max(b.least, 1) : b.most),
        a.most == INT64_MAX ? a.most : int_div(a.most, a.most < 0 ? b.most : int_max(b.least, 1)),
    };
    return b.least == 0 ? range_union(result, range_point(0)) : result;
}

Range range_mod(Range a, Range b)
{
    Range result = range_union(range_point(0), (Range){range_add(b, range_point(1)).least,
                                                       range_add(b, range_point(-1)).most});
    if (a.least >= 0 && b.least >= 0)
        result.most = int_min(result.most, a.most);
    return result;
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

static Range range_negate(Range a)
{
    return range_mul(a, range_point(-1));
}

static Range range_bitwise(Operation operation, Range a, Range b)
{
    if (operation == OPERATION_AND && (a.least >= 0 || b.least >= 0))
        return (Range){
            0, int_min(a.least >= 0 ? a.most : INT64_MAX, b.least >= 0 ? b.most : INT64_MAX)};
    if (a.least < 0 || b.least < 0 || int_max(a.most, b.most) >= INT64_MAX / 2)
        return RANGE_ALL;
    return (Range){0, int_round_to_power(int_max(a.most, b.most) + 1) - 1};
}

static Range range_shift(Operation operation, ScalarType type, Range a, Range count)
{
    if (!range_within(count, (Range){0, int_min(8 * scalar_type_bytes(type) - 1, 62)}))
        return operation == OPERATION_SHR ? range_union(a, range_point(-(a.least < 0))) : RANGE_ALL;
    Range factor = {(int64_t)1 << count.least, (int64_t)1 << count.most};
    return operation == OPERATION_SHL ? range_mul(a, factor) : range_div(a, factor);
}

static Range range_unwrapped(Operation operation, ScalarType type, const Range *in)
{
    Range limits = range_of_type(type);
    switch (operation) {
    case OPERATION_ADD:
        return range_add(in[0], in[1]);
    case OPERATION_SUB:
        return range_add(in[0], range_negate(in[1]));
    case OPERATION_MUL:
        return range_mul(in[0], in[1]);
    case OPERATION_FLOORDIV:
        return range_div(in[0], in[1]);
    case OPERATION_MOD:
        return range_mod(in[0], in[1]);
    case OPERATION_NEG:
        return range_negate(in[0]);
    case OPERATION_ABS:
        return range_max(range_max(in[0], range_negate(in[0])), range_point(0));
    case OPERATION_MIN:
        return range_min(in[0], in[1]);
    case OPERATION_MAX:
        return range_max(in[0], in[1]);
    case OPERATION_AND:
    case OPERATION_OR:
    case OPERATION_XOR:
        return range_bitwise(operation, in[0], in[1]);
    case OPERATION_SHL:
    case OPERATION_SHR:
        return range_shift(operation, type, in[0], in[1]);
    case OPERATION_POPCOUNT:
        return (Range){0, (int64_t)8 * scalar_type_bytes(type)};
    case OPERATION_SELECT:
        return range_union(in[1], in[2]);
    case OPERATION_CONVERT:
        return in[0];
    case OPERATION_SATURATE:
        return range_min(range_max(in[0], range_point(limits.least)), range_point(limits.most));
    default:
        return RANGE_ALL;
    }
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
    Range range = range_unwrapped(operation, type, operands);
    bool can_wrap = operation == OPERATION_ADD || operation == OPERATION_SUB ||
                    operation == OPERATION_MUL || operation == OPERATION_NEG ||
                    operation == OPERATION_ABS || operation == OPERATION_SHL;
    return range_within(range, limits) && (range_is_bounded(range) || !can_wrap) ? range : limits;
}
