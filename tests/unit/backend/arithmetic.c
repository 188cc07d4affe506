/* The ops that only the arith dialect has, and the width of vector code. */
#include "dialects/arith/arith.h"
#include "support/native.h"

#include <criterion/criterion.h>
#include <string.h>

static const Kernel *dot_kernel(Arena *arena, const char *sum, const char *b, const char *c,
                                int lanes, int share)
{
    const char *text =
        arena_format(arena,
                     "kernel @dot(%%a: !tiny.ptr<%s>, %%b: !tiny.ptr<%s>, %%c: !tiny.ptr<%s>) {\n"
                     "%%zero = tiny.constant {value = 0} : index\n"
                     "%%x = tiny.load %%a, %%zero : !tiny.vector<%dx%s>\n"
                     "%%y = tiny.load %%b, %%zero : !tiny.vector<$Nx%s>\n"
                     "%%z = tiny.load %%c, %%zero : !tiny.vector<$Nx%s>\n"
                     "%%r = arith.dot %%x, %%y, %%z : !tiny.vector<%dx%s>\n"
                     "tiny.store %%r, %%a, %%zero\n}\n",
                     sum, b, c, lanes, sum, b, c, lanes, sum);
    return native_read(arena, text, TYPE_I32, lanes * share);
}

static void check_dot(ScalarType sum, ScalarType b, ScalarType c, int lanes)
{
    Arena *arena = arena_create();
    int size = scalar_type_bytes(b);
    uint32_t words[3][32];
    for (int i = 0; i < 3 * 32; i++) /* for floats, exponents from subnormal to about 1 */
        words[i / 32][i % 32] = (i + 1) * 0x9e3779b9U & (sum == TYPE_F32 ? 0xbfffbfff : UINT32_MAX);
    Scalar expected[32];
    for (int lane = 0; lane < lanes; lane++) {
        Scalar factors[2][4];
        for (int i = 0; i < 4 / size; i++) {
            factors[0][i] = scalar_load(b, (char *)&words[1][lane] + i * size);
            factors[1][i] = scalar_load(c, (char *)&words[2][lane] + i * size);
        }
        expected[lane] =
            arith_evaluate_dot(b, scalar_load(sum, &words[0][lane]), factors[0], factors[1]);
    }
    const Kernel *kernel = dot_kernel(arena, scalar_type_name(sum), scalar_type_name(b),
                                      scalar_type_name(c), lanes, 4 / size);
    cr_assert_null(
        native_call(arena, native_load(kernel), (void *[]){words[0], words[1], words[2]}, 1));
    for (int lane = 0; lane < lanes; lane++)
        cr_assert_eq(scalar_load(sum, &words[0][lane]).u, expected[lane].u, "lane %d of %d", lane,
                     lanes);
    arena_destroy(arena);
}

Test(llvm_arithmetic, integer_dot_products_are_exact)
{
    for (int lanes = 1; lanes <= 32; lanes *= 2) {
        for (int mix = 0; mix < 4; mix++)
            check_dot(TYPE_I32, mix % 2 ? TYPE_U8 : TYPE_I8, mix / 2 ? TYPE_U8 : TYPE_I8, lanes);
        check_dot(TYPE_I32, TYPE_I16, TYPE_I16, lanes);
    }
}

Test(llvm_arithmetic, bf16_dot_products_are_as_simulated)
{
    Diagnostics diagnostics = {.arena = arena_create()};
    bool has_unit =
        target_has(target_find(diagnostics.arena, "host", &diagnostics), FEATURE_DOT_BF16);
    arena_destroy(diagnostics.arena);
    if (!has_unit)
        cr_skip_test("this processor has no bf16 dot product");
    for (int lanes = 4; lanes <= 32; lanes *= 2)
        check_dot(TYPE_F32, TYPE_BF16, TYPE_BF16, lanes);
}

Test(llvm_arithmetic, dot_products_use_the_units_that_a_target_has)
{
    Arena *arena = arena_create();
    const Kernel *bytes = dot_kernel(arena, "i32", "u8", "i8", 32, 4);
    const Kernel *pairs = dot_kernel(arena, "i32", "i16", "i16", 8, 2);
    const Kernel *floats = dot_kernel(arena, "f32", "bf16", "bf16", 32, 2);
    cr_expect_eq(count_of_text(native_assembly(bytes, "sapphirerapids"), "vpdpbusd"), 2);
    cr_expect_eq(count_of_text(native_assembly(bytes, "alderlake"), "vpdpbusd"), 4);
    cr_expect_eq(count_of_text(native_assembly(pairs, "x86-64-v3"), "vpmaddwd"), 1);
    cr_expect_eq(count_of_text(native_assembly(floats, "znver4"), "vdpbf16ps"), 2);
    arena_destroy(arena);
}

Test(llvm_arithmetic, vectors_fill_each_target_s_registers)
{
    Arena *arena = arena_create();
    static const char text[] = "kernel @square(%p: !tiny.ptr<$T>) {\n"
                               "%zero = tiny.constant {value = 0} : index\n"
                               "%x = tiny.load %p, %zero : !tiny.vector<$Nx$T>\n"
                               "%y = tiny.fma %x, %x, %x : !tiny.vector<$Nx$T>\n"
                               "tiny.store %y, %p, %zero\n}\n";
    const Kernel *kernel = native_read(arena, text, TYPE_F32, 32);
    cr_expect_eq(count_of_text(native_assembly(kernel, "sapphirerapids"), "\tvfmadd"), 2);
    cr_expect_eq(count_of_text(native_assembly(kernel, "x86-64-v3"), "\tvfmadd"), 4);
    cr_expect_eq(count_of_text(native_assembly(kernel, "aarch64"), "\tfmla"), 8);
    arena_destroy(arena);
}
