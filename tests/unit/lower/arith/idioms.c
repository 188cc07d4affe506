/* Each idiom is found where the wide form cannot wrap, and only there, and keeps the result. */
#include "dialects/dialects.h"
#include "dialects/tiny/tiny.h"
#include "support/native.h"

#include <criterion/criterion.h>
#include <string.h>

enum { LANES = 16 };

/* last(narrow, (wide(a) step wide(b) + added) >> shift) */
typedef struct {
    ScalarType narrow, wide;
    Operation step;
    int added, shift;
    Operation last;
    const char *found; /* NULL if it is no idiom */
} Idiom;

static const Idiom idioms[] = {
    {TYPE_U8, TYPE_U16, OPERATION_ADD, 1, 1, OPERATION_CONVERT, "arith.average"},
    {TYPE_I16, TYPE_I32, OPERATION_ADD, 1, 1, OPERATION_CONVERT, "arith.average"},
    {TYPE_U8, TYPE_U16, OPERATION_ADD, 2, 1, OPERATION_CONVERT, NULL},
    {TYPE_I8, TYPE_U8, OPERATION_ADD, 1, 1, OPERATION_CONVERT, NULL},
    {TYPE_U16, TYPE_U32, OPERATION_MUL, 0, 16, OPERATION_CONVERT, "arith.mulhi"},
    {TYPE_I16, TYPE_I32, OPERATION_MUL, 0, 16, OPERATION_CONVERT, "arith.mulhi"},
    {TYPE_I16, TYPE_I32, OPERATION_MUL, 0, 15, OPERATION_CONVERT, NULL},
    {TYPE_U8, TYPE_U16, OPERATION_ADD, 0, 0, OPERATION_SATURATE, "arith.add_sat"},
    {TYPE_I16, TYPE_I32, OPERATION_SUB, 0, 0, OPERATION_SATURATE, "arith.sub_sat"},
    {TYPE_U8, TYPE_I16, OPERATION_SUB, 0, 0, OPERATION_SATURATE, "arith.sub_sat"},
    {TYPE_U8, TYPE_U16, OPERATION_SUB, 0, 0, OPERATION_SATURATE, NULL},
};

/* On constants this folds to the answer. */
static Value *build(Builder *builder, const Idiom *idiom, Value *a, Value *b)
{
    const Type *wide = type_scalar(builder->context, idiom->wide);
    a = tiny_apply(builder, OPERATION_CONVERT, idiom->wide, &a);
    b = tiny_apply(builder, OPERATION_CONVERT, idiom->wide, &b);
    a = tiny_binary(builder, idiom->step, a, b);
    a = tiny_binary(builder, OPERATION_ADD, a,
                    tiny_constant(builder, wide, (Scalar){idiom->added}));
    a = tiny_binary(builder, OPERATION_SHR, a,
                    tiny_constant(builder, wide, (Scalar){idiom->shift}));
    return tiny_apply(builder, idiom->last, idiom->narrow, &a);
}

static const Kernel *build_kernel(Context *context, const Idiom *idiom)
{
    Builder *builder = builder_create(context, "idiom");
    Value *pointer = builder_argument(builder, type_pointer(context, idiom->narrow), "p");
    Value *rows[2];
    for (int i = 0; i < 2; i++)
        rows[i] = builder_op(builder, TINY(load), type_vector(context, idiom->narrow, LANES),
                             OPERANDS(pointer, tiny_index(builder, i * LANES)), NO_ATTRIBUTES);
    builder_op(builder, TINY(store), NULL,
               OPERANDS(build(builder, idiom, rows[0], rows[1]), pointer, tiny_index(builder, 0)),
               NO_ATTRIBUTES);
    return builder->kernel;
}

static void check_results(Context *context, const Idiom *idiom, const Kernel *kernel)
{
    ScalarType type = idiom->narrow;
    Scalar corners[] = {scalar_lowest(type), scalar_highest(type), {1}, scalar_from_int(type, -86)};
    int size = scalar_type_bytes(type);
    _Alignas(2) char memory[2 * LANES * 2];
    for (int lane = 0; lane < LANES; lane++) {
        scalar_store(type, memory + lane * size, corners[lane / 4]);
        scalar_store(type, memory + (LANES + lane) * size, corners[lane % 4]);
    }
    cr_assert_null(native_call(context_arena(context), native_load(kernel), (void *[]){memory}, 1));
    Builder *folder = builder_create(context, "constants");
    for (int lane = 0; lane < LANES; lane++) {
        Value *a = tiny_constant(folder, type_scalar(context, type), corners[lane / 4]);
        Value *b = tiny_constant(folder, type_scalar(context, type), corners[lane % 4]);
        Scalar expected;
        cr_assert(value_constant(build(folder, idiom, a, b), &expected));
        cr_expect_eq(scalar_load(type, memory + lane * size).i, expected.i, "idiom %d, lane %d",
                     (int)(idiom - idioms), lane);
    }
}

Test(arith_idioms, are_found_and_keep_the_result)
{
    Arena *arena = arena_create();
    Context *context = dialects_context(arena);
    for (int i = 0; i < COUNT_OF(idioms); i++) {
        const Kernel *kernel = build_kernel(context, &idioms[i]);
        const char *text = native_arith(kernel, "x86-64-v3");
        cr_expect(strstr(text, idioms[i].found ? idioms[i].found : "arith.convert"), "%s", text);
        check_results(context, &idioms[i], kernel);
    }
    arena_destroy(arena);
}
