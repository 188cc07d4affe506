#include "kernel/buffer.h"

#include "kernel/random.h"
#include "tools/check/compare.h"

#include <criterion/criterion.h>
#include <math.h>

Test(buffer, counts_elements_without_overflow)
{
    cr_expect_eq(shape_count(&(Shape){0}), 1);
    cr_expect_eq(shape_count(&(Shape){3, {2, 3, 4}}), 24);
    cr_expect_eq(shape_count(&(Shape){3, {INT64_MAX, INT64_MAX, 0}}), 0);
    cr_expect_eq(shape_count(&(Shape){2, {1LL << 32, 1LL << 32}}), -1);
    cr_expect_eq(shape_count(&(Shape){2, {0, -1}}), -1);
}

Test(buffer, has_a_canary_at_the_end_that_is_not_guarded)
{
    for (Guard guard = GUARD_START; guard <= GUARD_END; guard++) {
        Buffer buffer;
        cr_assert(buffer_allocate(&buffer, TYPE_U8, &(Shape){1, {5}}, guard));
        buffer.data[0] = buffer.data[4] = 1;
        cr_expect(buffer_canary_intact(&buffer));
        buffer.data[guard == GUARD_START ? 5 : -1] = 1;
        cr_expect(!buffer_canary_intact(&buffer));
        buffer_free(&buffer);
    }
}

Test(buffer, random_integers_cover_their_range_and_no_more)
{
    int8_t values[200];
    Buffer buffer = {TYPE_I8, {1, {200}}, 200, .data = (unsigned char *)values};
    random_fill(&(Random){1}, &buffer, (ValueRange){{.i = -2}, {.i = 1}});
    unsigned seen = 0;
    for (int i = 0; i < COUNT_OF(values); i++)
        seen |= 1U << (values[i] + 8);
    cr_expect_eq(seen, 0xF << 6);
}

static Comparison compare_one(float got, float expected, Tolerance tolerance)
{
    Buffer a = {TYPE_F32, .count = 1, .data = (unsigned char *)&got}, b = a;
    b.data = (unsigned char *)&expected;
    return buffer_compare(&a, &b, tolerance);
}

Test(buffer, compares_bits_or_errors)
{
    Tolerance exact = {.exact = true}, loose = {.error = 0.25};
    cr_expect_eq(compare_one(NAN, -NAN, exact).wrong, 0);
    cr_expect_eq(compare_one(0.0F, -0.0F, exact).wrong, 1);
    cr_expect_eq(compare_one(0.0F, -0.0F, loose).wrong, 0);
    cr_expect_eq(compare_one(5, 4, loose).wrong, 0);
    cr_expect_eq(compare_one(6, 4, loose).error, 0.5);
    cr_expect_eq(compare_one(6, 4, loose).wrong, 1);
    cr_expect_eq(compare_one(NAN, 4, loose).wrong, 1);
    cr_expect_eq(compare_one(4, INFINITY, loose).wrong, 1);
}
