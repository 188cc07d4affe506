#include "base/operation.h"

#include <criterion/criterion.h>
#include <math.h>

static Scalar apply(Operation operation, ScalarType type, const Scalar *operands)
{
    ScalarType types[] = {type, type, type};
    return operation_apply(operation, operation_result_type(operation, types), types, operands);
}

static double apply_to_floats(Operation operation, ScalarType type, double a, double b, double c)
{
    return apply(operation, type, (Scalar[]){{.f = a}, {.f = b}, {.f = c}}).f;
}

Test(operation, integers_wrap_and_round_down)
{
    static const struct {
        Operation operation;
        ScalarType type;
        int64_t a, b, result;
    } cases[] = {
        {OPERATION_ADD, TYPE_U8, 200, 100, 44},
        {OPERATION_SUB, TYPE_I64, INT64_MIN, 1, INT64_MAX},
        {OPERATION_MUL, TYPE_I16, 300, 300, 24464},
        {OPERATION_ABS, TYPE_I8, -128, 0, -128},
        {OPERATION_ABS, TYPE_U64, -1, 0, -1},
        {OPERATION_NEG, TYPE_U8, 1, 0, 255},
        {OPERATION_FLOORDIV, TYPE_I32, -7, 2, -4},
        {OPERATION_FLOORDIV, TYPE_I32, 7, -2, -4},
        {OPERATION_FLOORDIV, TYPE_I32, -8, 2, -4},
        {OPERATION_FLOORDIV, TYPE_I32, 7, 0, 0},
        {OPERATION_FLOORDIV, TYPE_I64, INT64_MIN, -1, INT64_MIN},
        {OPERATION_FLOORDIV, TYPE_U64, -1, 2, INT64_MAX},
        {OPERATION_MOD, TYPE_I32, -7, 2, 1},
        {OPERATION_MOD, TYPE_I32, 7, -2, -1},
        {OPERATION_MOD, TYPE_I32, 7, 0, 0},
        {OPERATION_MOD, TYPE_I64, INT64_MIN, -1, 0},
        {OPERATION_SHL, TYPE_I8, 1, 7, -128},
        {OPERATION_SHL, TYPE_I8, 1, 8, 0},
        {OPERATION_SHL, TYPE_I64, 1, 64, 0},
        {OPERATION_SHL, TYPE_I32, 1, -1, 0},
        {OPERATION_SHR, TYPE_I32, -9, 1, -5},
        {OPERATION_SHR, TYPE_I32, -9, -1, -1},
        {OPERATION_SHR, TYPE_I32, 9, 32, 0},
        {OPERATION_SHR, TYPE_U64, -1, 63, 1},
        {OPERATION_POPCOUNT, TYPE_I8, -1, 0, 8},
        {OPERATION_NOT, TYPE_U8, 1, 0, 254},
        {OPERATION_NOT, TYPE_BOOL, 1, 0, 0},
        {OPERATION_LT, TYPE_U64, -1, 0, 0},
        {OPERATION_LE, TYPE_I64, -1, 0, 1},
        {OPERATION_MAX, TYPE_U64, 1, -1, -1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Scalar operands[] = {{.i = cases[i].a}, {.i = cases[i].b}};
        cr_expect_eq(apply(cases[i].operation, cases[i].type, operands).i, cases[i].result,
                     "case %d", i);
    }
}

Test(operation, floats_round_to_their_own_type)
{
    cr_assert_eq(apply_to_floats(OPERATION_ADD, TYPE_F16, 2048, 1, 0), 2048);
    cr_assert_eq(apply_to_floats(OPERATION_ADD, TYPE_F32, 0x1p24, 3, 0), 0x1p24 + 4);
    cr_assert_eq(apply_to_floats(OPERATION_DIV, TYPE_BF16, 1, 3, 0), 0x1.56p-2);
    cr_assert_eq(apply_to_floats(OPERATION_MUL, TYPE_F16, 256, 256, 0), INFINITY);
    cr_assert_eq(apply_to_floats(OPERATION_ROUND, TYPE_F32, 2.5, 0, 0), 2);
    cr_assert(signbit(apply_to_floats(OPERATION_ROUND, TYPE_F32, -0.5, 0, 0)));
}

Test(operation, fma_rounds_once)
{
    /* Each product is a midpoint, and the addend is too small to move a double off it. */
    cr_assert_eq(apply_to_floats(OPERATION_FMA, TYPE_BF16, 7, 37, -0x1p-100), 258);
    cr_assert_eq(apply_to_floats(OPERATION_FMA, TYPE_BF16, 7, 37, 0), 260);
    cr_assert_eq(apply_to_floats(OPERATION_FMA, TYPE_BF16, 9, 29, 0x1p-100), 262);
    cr_assert_eq(apply_to_floats(OPERATION_FMA, TYPE_F32, 97, 172961, 0x1p-100), 0x1p24 + 2);
    cr_assert_eq(apply_to_floats(OPERATION_FMA, TYPE_F16, 256, 256, -65504), 32);
}

Test(operation, min_and_max_keep_the_first_unless_beaten)
{
    cr_assert_eq(apply_to_floats(OPERATION_MAX, TYPE_F32, 1, NAN, 0), 1);
    cr_assert(isnan(apply_to_floats(OPERATION_MIN, TYPE_F32, NAN, 1, 0)));
    cr_assert(signbit(apply_to_floats(OPERATION_MAX, TYPE_F32, -0.0, 0, 0)));
    cr_assert(apply(OPERATION_NE, TYPE_F32, (Scalar[]){{.f = NAN}, {.f = NAN}}).i);
    cr_assert_not(apply(OPERATION_LE, TYPE_F32, (Scalar[]){{.f = NAN}, {.f = NAN}}).i);
}

Test(operation, conversions)
{
    static const struct {
        Operation operation;
        ScalarType from, to;
        Scalar value, result;
    } cases[] = {
        {OPERATION_CONVERT, TYPE_F32, TYPE_I32, {.f = -2.75}, {.i = -2}},
        {OPERATION_CONVERT, TYPE_F32, TYPE_U8, {.f = 300}, {.i = 255}},
        {OPERATION_CONVERT, TYPE_F32, TYPE_U8, {.f = -3}, {.i = 0}},
        {OPERATION_CONVERT, TYPE_F32, TYPE_I32, {.f = NAN}, {.i = 0}},
        {OPERATION_CONVERT, TYPE_F64, TYPE_I64, {.f = 0x1p63}, {.i = INT64_MAX}},
        {OPERATION_CONVERT, TYPE_F64, TYPE_U64, {.f = 0x1p63}, {.u = 1ULL << 63}},
        {OPERATION_CONVERT, TYPE_F32, TYPE_BOOL, {.f = NAN}, {.i = 1}},
        {OPERATION_CONVERT, TYPE_F32, TYPE_BOOL, {.f = -0.0}, {.i = 0}},
        {OPERATION_CONVERT, TYPE_I32, TYPE_BOOL, {.i = 256}, {.i = 1}},
        {OPERATION_CONVERT, TYPE_BOOL, TYPE_F16, {.i = 1}, {.f = 1}},
        {OPERATION_CONVERT, TYPE_U64, TYPE_F32, {.u = UINT64_MAX}, {.f = 0x1p64}},
        {OPERATION_CONVERT, TYPE_I8, TYPE_U32, {.i = -1}, {.u = UINT32_MAX}},
        {OPERATION_CONVERT, TYPE_F64, TYPE_F16, {.f = 2049.00000001}, {.f = 2050}},
        {OPERATION_SATURATE, TYPE_I16, TYPE_U8, {.i = -5}, {.i = 0}},
        {OPERATION_SATURATE, TYPE_I16, TYPE_I8, {.i = -500}, {.i = -128}},
        {OPERATION_SATURATE, TYPE_U64, TYPE_I64, {.u = UINT64_MAX}, {.i = INT64_MAX}},
        {OPERATION_BITCAST, TYPE_F32, TYPE_I32, {.f = -0.0}, {.i = INT32_MIN}},
        {OPERATION_BITCAST, TYPE_F16, TYPE_BF16, {.f = 1}, {.f = 0x1p-7}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        cr_expect_eq(
            operation_apply(cases[i].operation, cases[i].to, &cases[i].from, &cases[i].value).u,
            cases[i].result.u, "case %d", i);
}

Test(operation, exists_only_for_its_types)
{
    cr_assert(operation_accepts(OPERATION_SHL, TYPE_U8, (ScalarType[]){TYPE_U8, TYPE_I64}));
    cr_assert(operation_accepts(OPERATION_EQ, TYPE_BOOL, (ScalarType[]){TYPE_BOOL, TYPE_BOOL}));
    cr_assert_not(operation_accepts(OPERATION_ADD, TYPE_U8, (ScalarType[]){TYPE_U8, TYPE_I8}));
    cr_assert_not(operation_accepts(OPERATION_DIV, TYPE_I32, (ScalarType[]){TYPE_I32, TYPE_I32}));
    cr_assert_not(operation_accepts(OPERATION_NEG, TYPE_BOOL, (ScalarType[]){TYPE_BOOL}));
    cr_assert_not(operation_accepts(OPERATION_BITCAST, TYPE_U16, (ScalarType[]){TYPE_F32}));
    cr_assert_not(operation_accepts(OPERATION_SATURATE, TYPE_F32, (ScalarType[]){TYPE_I32}));
    cr_assert_not(
        operation_accepts(OPERATION_SELECT, TYPE_U8, (ScalarType[]){TYPE_U8, TYPE_U8, TYPE_U8}));
}

Test(operation, identities_change_nothing)
{
    for (Combine combine = COMBINE_SUM; combine <= COMBINE_ALL; combine++) {
        for (ScalarType type = 0; type < SCALAR_TYPE_COUNT; type++) {
            Operation operation = combine_operation(combine);
            if (!operation_accepts(operation, type, (ScalarType[]){type, type}))
                continue;
            Scalar operands[] = {combine_identity(combine, type), scalar_from_int(type, 1)};
            cr_expect_eq(apply(operation, type, operands).u, operands[1].u, "%s of %s",
                         combine_name(combine), scalar_type_name(type));
        }
    }
}
