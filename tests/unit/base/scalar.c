#include "base/scalar.h"

#include <criterion/criterion.h>
#include <math.h>

static const ScalarType HALVES[] = {TYPE_F16, TYPE_BF16};

static double from_bits(ScalarType type, uint16_t bits)
{
    return scalar_load(type, &bits).f;
}

Test(scalar, names_read_back)
{
    ScalarType type;
    for (int i = 0; i < SCALAR_TYPE_COUNT; i++)
        cr_assert(scalar_type_parse(scalar_type_name(i), &type) && (int)type == i);
    cr_assert_not(scalar_type_parse("f8", &type));
}

Test(scalar, integers_have_limits_and_wrap)
{
    cr_assert_eq(scalar_lowest(TYPE_I8).i, -128);
    cr_assert_eq(scalar_lowest(TYPE_INDEX).i, INT64_MIN);
    cr_assert_eq(scalar_highest(TYPE_I32).i, INT32_MAX);
    cr_assert_eq(scalar_highest(TYPE_U64).u, UINT64_MAX);
    cr_assert_eq(scalar_from_int(TYPE_I8, 200).i, -56);
    cr_assert_eq(scalar_from_int(TYPE_U16, -1).i, 65535);
    cr_assert_eq(scalar_load(TYPE_BOOL, "\x80").i, 1);
}

Test(scalar, halves_mean_what_their_bits_say)
{
    cr_assert_eq(from_bits(TYPE_F16, 0x3c00), 1);
    cr_assert_eq(from_bits(TYPE_F16, 0x0001), 0x1p-24);
    cr_assert_eq(from_bits(TYPE_F16, 0xfbff), -65504);
    cr_assert_eq(from_bits(TYPE_F16, 0x7c00), INFINITY);
    cr_assert(isnan(from_bits(TYPE_F16, 0x7c01)));
    for (uint32_t bits = 0; bits < 0x7f81; bits++)
        cr_assert_eq(from_bits(TYPE_BF16, bits), scalar_load(TYPE_F32, &(uint32_t){bits << 16}).f);
}

Test(scalar, every_half_is_stored_as_it_was_loaded)
{
    for (int t = 0; t < COUNT_OF(HALVES); t++) {
        for (int bits = 0; bits <= UINT16_MAX; bits++) {
            double value = from_bits(HALVES[t], bits);
            uint16_t stored;
            scalar_store(HALVES[t], &stored, (Scalar){.f = value});
            cr_assert(isnan(value) ? isnan(from_bits(HALVES[t], stored)) : stored == bits);
        }
    }
}

Test(scalar, every_midpoint_of_halves_rounds_to_even)
{
    for (int t = 0; t < COUNT_OF(HALVES); t++) {
        ScalarType type = HALVES[t];
        for (int bits = 0; isfinite(from_bits(type, bits)); bits++) {
            double below = from_bits(type, bits), above = from_bits(type, bits + 1);
            double gap = isinf(above) ? below - from_bits(type, bits - 1) : above - below;
            double middle = below + gap / 2;
            cr_assert_eq(scalar_from_double(type, middle).f, bits % 2 ? above : below);
            cr_assert_eq(scalar_from_double(type, nextafter(middle, 0)).f, below);
            cr_assert_eq(scalar_from_double(type, -nextafter(middle, INFINITY)).f, -above);
        }
    }
    cr_assert(signbit(scalar_from_double(TYPE_F16, -1e-30).f));
}

Test(scalar, wide_integers_round_once)
{
    /* Each is just past a midpoint, and would land on it as a double. */
    cr_assert_eq(scalar_from_int(TYPE_F32, (1LL << 60) + (1LL << 36) + 1).f, 0x1.000002p60);
    cr_assert_eq(scalar_from_int(TYPE_BF16, -(1LL << 60) - (1LL << 52) - 1).f, -0x1.02p60);
    cr_assert_eq(scalar_from_unsigned(TYPE_F32, (1ULL << 63) + (1ULL << 39) + 1).f, 0x1.000002p63);
    cr_assert_eq(scalar_from_int(TYPE_F32, (1LL << 60) + (1LL << 36)).f, 0x1p60);
    cr_assert_eq(scalar_from_int(TYPE_F64, INT64_MIN).f, -0x1p63);
    cr_assert_eq(scalar_from_int(TYPE_F16, 65520).f, INFINITY);
}

Test(scalar, text_is_short_and_reads_back)
{
    static const struct {
        ScalarType type;
        const char *text;
    } cases[] = {
        {TYPE_BOOL, "true"}, {TYPE_I8, "-128"},   {TYPE_U64, "18446744073709551615"},
        {TYPE_F32, "0.1"},   {TYPE_F32, "1200"},  {TYPE_I64, "-9223372036854775808"},
        {TYPE_F32, "-0"},    {TYPE_F32, "1e-45"}, {TYPE_F64, "0.30000000000000004"},
        {TYPE_F16, "0.1"},   {TYPE_F16, "65504"}, {TYPE_F32, "3.4028235e+38"},
        {TYPE_BF16, "3.14"}, {TYPE_F64, "-inf"},  {TYPE_F64, "nan"},
    };
    Arena *arena = arena_create();
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Scalar value;
        cr_assert(scalar_parse(cases[i].type, cases[i].text, &value), "%s", cases[i].text);
        cr_assert_str_eq(scalar_format(arena, cases[i].type, value), cases[i].text);
    }
    arena_destroy(arena);
}

Test(scalar, text_that_does_not_fit_is_refused)
{
    static const struct {
        ScalarType type;
        const char *text;
    } cases[] = {
        {TYPE_U8, "256"},   {TYPE_U8, "-1"},
        {TYPE_I8, "-129"},  {TYPE_U64, "18446744073709551616"},
        {TYPE_I32, "1.5"},  {TYPE_I32, ""},
        {TYPE_I32, " 1"},   {TYPE_I32, "--1"},
        {TYPE_I32, "0x"},   {TYPE_BOOL, "2"},
        {TYPE_F32, "1,5"},  {TYPE_F32, " 1"},
        {TYPE_F32, ""},     {TYPE_F16, "7e+4"},
        {TYPE_F32, "1e39"}, {TYPE_F64, "-1e999"},
    };
    Scalar value;
    for (int i = 0; i < COUNT_OF(cases); i++)
        cr_assert_not(scalar_parse(cases[i].type, cases[i].text, &value), "%s", cases[i].text);
    cr_assert(scalar_parse(TYPE_I32, "-0x10", &value) && value.i == -16);
    cr_assert(scalar_parse(TYPE_I32, "010", &value) && value.i == 10);
}
