#include "dialects/dialects.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "ir/verify.h"
#include "support/kernels.h"

#include <criterion/criterion.h>

static Arena *arena;
static Context *context;
static Builder *builder;
static Value *a, *b;

static void start(void)
{
    arena = arena_create();
    context = dialects_context(arena);
    builder = builder_create(context, "test");
    a = builder_argument(builder, type_scalar(context, TYPE_INDEX), "a");
    b = builder_argument(builder, type_scalar(context, TYPE_INDEX), "b");
}

static void finish(void)
{
    arena_destroy(arena);
}

TestSuite(ir_builder, .init = start, .fini = finish);

Test(ir_builder, interns_types_and_attributes)
{
    cr_assert_eq(type_vector(context, TYPE_F32, 8), type_vector(context, TYPE_F32, 8));
    cr_assert_neq(type_vector(context, TYPE_F32, 8), type_vector(context, TYPE_F32, 4));
    cr_assert_neq(type_vector(context, TYPE_F32, 8),
                  type_get(context, &tile_tile_type, TYPE_F32, 1, (int64_t[]){8}));
    cr_assert_eq(attribute_ints(context, (int64_t[]){1, 2}, 2),
                 attribute_ints(context, (int64_t[]){1, 2}, 2));
    cr_assert_eq(attribute_string(context, "add"), attribute_string(context, "add"));
    cr_assert_neq(attribute_scalar(context, TYPE_F32, (Scalar){.f = 0.0}),
                  attribute_scalar(context, TYPE_F32, (Scalar){.f = -0.0}));
}

Test(ir_builder, shares_commutative_ops_in_either_order)
{
    cr_assert_eq(tiny_binary(builder, OPERATION_ADD, a, b),
                 builder_op(builder, TINY_ARITHMETIC(OPERATION_ADD), a->type, OPERANDS(b, a),
                            NO_ATTRIBUTES));
    cr_assert_neq(tiny_binary(builder, OPERATION_SUB, a, b),
                  tiny_binary(builder, OPERATION_SUB, b, a));
    Value *iota = tile_iota(builder, 1, 0, 8);
    cr_assert_eq(tile_binary(builder, OPERATION_MUL, iota, a),
                 tile_binary(builder, OPERATION_MUL, a, iota));
}

Test(ir_builder, shares_only_what_is_in_sight)
{
    Value *outer = tiny_binary(builder, OPERATION_ADD, a, b);
    builder_enter(builder);
    cr_assert_eq(tiny_binary(builder, OPERATION_ADD, a, b), outer);
    Value *inner = tiny_binary(builder, OPERATION_MUL, a, b);
    builder_leave(builder);
    builder_enter(builder);
    Value *sibling = tiny_binary(builder, OPERATION_MUL, a, b);
    builder_leave(builder);
    cr_assert_neq(sibling, inner);
    cr_assert_neq(tiny_binary(builder, OPERATION_MUL, a, b), sibling);
}

Test(ir_builder, keeps_sharing_as_its_table_grows)
{
    enum { COUNT = 5000 };
    Value **first = NEW_ARRAY(arena, Value *, COUNT);
    for (int i = 0; i < COUNT; i++)
        first[i] = tiny_index(builder, i);
    for (int i = 0; i < COUNT; i++)
        cr_assert_eq(tiny_index(builder, i), first[i]);
    cr_assert_eq(builder->region->ops.count, COUNT);
}

Test(ir_builder, never_shares_loads)
{
    Value *pointer = builder_argument(builder, type_pointer(context, TYPE_INDEX), "p");
    cr_assert_neq(builder_op(builder, TINY(load), a->type, OPERANDS(pointer, a), NO_ATTRIBUTES),
                  builder_op(builder, TINY(load), a->type, OPERANDS(pointer, a), NO_ATTRIBUTES));
}

Test(ir_builder, a_folded_tile_keeps_its_shape)
{
    Value *rows = tile_iota(builder, 2, 0, 6);
    Value *zeros =
        tile_binary(builder, OPERATION_MUL, tile_iota(builder, 2, 1, 8), tiny_index(builder, 0));
    Value *sum = tile_binary(builder, OPERATION_ADD, rows, zeros);
    cr_assert_eq(sum->type, type_get(context, &tile_tile_type, TYPE_INDEX, 2, (int64_t[]){6, 8}));
    cr_assert_eq(value_unrepeated(sum), rows);
}

Test(ir_builder, hints_become_names_that_read_back)
{
    static const char *const hints[] = {"gauss@2", "%y", "y", "y.1", "7", "", "größe", ".x", "a"};
    for (int i = 0; i < COUNT_OF(hints); i++)
        builder_argument(builder, type_scalar(context, TYPE_U8), hints[i]);
    builder->kernel->name = "my \"blur\"";
    cr_assert_str_eq(
        kernel_checked_text(builder->kernel),
        "kernel @\"my \\\"blur\\\"\"(%a: index, %b: index, %gauss_2: u8, %y: u8, "
        "%y.1: u8, %y.1.1: u8, %_7: u8, %_: u8, %gr____e: u8, %_x: u8, %a.1: u8) {\n}\n");
}

Test(ir_builder, the_verifier_finds_a_value_that_left_its_region)
{
    OpenLoop loop = loop_open(builder, "i", a, b, 0, NULL);
    loop_close(builder, &loop, NULL);
    tiny_binary(builder, OPERATION_ADD, a, loop.index);
    Diagnostics diagnostics = {.arena = arena};
    cr_assert_not(kernel_verify(builder->kernel, &diagnostics));
    cr_assert_str_eq(diagnostics.list.items[0]->remarks.items[0].message,
                     "tiny.add uses, as operand 2, a value that is not defined before it");
}
