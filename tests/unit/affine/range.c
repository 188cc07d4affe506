/* Holds the range of each integer operation to what it gives on operands from their ranges. */
#include "affine/range.h"
#include "kernel/random.h"

#include <criterion/criterion.h>
#include <inttypes.h>

/* Mostly near 0 or near a power of two, where wrapping and saturation begin. */
static Scalar awkward_value(Random *random, ScalarType type)
{
    uint64_t power = random_below(random, 2) ? (uint64_t)1 << random_below(random, 64) : 0;
    uint64_t base = random_below(random, 2) ? power : -power;
    return scalar_from_unsigned(type, base + random_below(random, 17) - 8);
}

Test(affine_ranges, operations_stay_in_range)
{
    static const Operation operations[] = {
        OPERATION_ADD,     OPERATION_SUB,     OPERATION_MUL, OPERATION_FLOORDIV, OPERATION_MOD,
        OPERATION_NEG,     OPERATION_ABS,     OPERATION_MIN, OPERATION_MAX,      OPERATION_AND,
        OPERATION_OR,      OPERATION_XOR,     OPERATION_SHL, OPERATION_SHR,      OPERATION_POPCOUNT,
        OPERATION_CONVERT, OPERATION_SATURATE};
    enum { ROUNDS = 400000, INTEGER_TYPES = 8 };
    Random random = {1};
    int narrowed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        Operation operation = operations[round % COUNT_OF(operations)];
        ScalarType type = TYPE_I8 + random_below(&random, INTEGER_TYPES), types[2] = {type, type};
        if (operation == OPERATION_CONVERT || operation == OPERATION_SATURATE)
            types[0] = TYPE_I8 + random_below(&random, INTEGER_TYPES);
        Scalar values[2];
        Range ranges[2];
        for (int i = 0; i < 2; i++) {
            values[i] = awkward_value(&random, types[i]);
            ranges[i] = range_point(scalar_wide(types[i], values[i]));
            for (int more = random_below(&random, 3); more > 0; more--)
                ranges[i] = range_union(
                    ranges[i],
                    range_point(scalar_wide(types[i], awkward_value(&random, types[i]))));
        }
        Range range = range_apply(operation, type, ranges);
        Scalar result = operation_apply(operation, type, types, values);
        if (!range_within(range_point(scalar_wide(type, result)), range))
            cr_assert_fail("round %d: %s of %" PRId64 " and %" PRId64 " in %s is %" PRId64
                           ", outside %" PRId64 "..=%" PRId64,
                           round, operation_info(operation)->name, values[0].i, values[1].i,
                           scalar_type_name(type), result.i, (int64_t)range.least,
                           (int64_t)range.most);
        narrowed += !range_within(range_of_type(type), range);
    }
    cr_expect_gt(narrowed, ROUNDS / 3);
}

Test(affine_ranges, open_ends_stay_open)
{
    Range open = {0, NO_BOUND};
    cr_expect(range_add(open, range_point(INT64_MIN)).most == NO_BOUND);
    cr_expect(range_mul(open, range_point(-2)).least == -NO_BOUND);
    cr_expect(range_mul(open, range_point(0)).most == 0);
    cr_expect(range_binary(OPERATION_FLOORDIV, open, range_point(INT64_MAX)).most == NO_BOUND);
    cr_expect(range_binary(OPERATION_MOD, RANGE_ALL, range_point(4)).most == 3);
}

Test(affine_ranges, the_limits_of_a_type_are_ordinary_values)
{
    Range most = range_point(INT64_MAX), least = range_point(INT64_MIN);
    cr_expect(range_add(most, range_point(-5)).most == INT64_MAX - 5);
    cr_expect(range_add(most, least).least == -1);
    cr_expect(range_binary(OPERATION_FLOORDIV, most, range_point(2)).most == INT64_MAX / 2);
    cr_expect_not(range_fits(range_add(most, range_point(1)), TYPE_INDEX));
}
