/* Every operation on every type, as machine code, against operation_apply. */
#include "dialects/dialects.h"
#include "dialects/loop/loop.h"
#include "dialects/tiny/tiny.h"
#include "support/native.h"
#include "support/texts.h"

#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum { SPECIALS = 64, SAMPLES = 2 * SPECIALS * SPECIALS };

/* One operation, whose second operand is a column of samples, a constant, or the same in all lanes.
 */
typedef struct {
    Operation operation;
    ScalarType result, types[MAX_ARITY];
    enum { VARYING, FIXED, UNIFORM } second;
    Scalar fixed;
} Use;

typedef VEC(Use) Uses;

static uint64_t scramble(uint64_t x)
{
    x = (x + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9;
    return x ^ x >> 29;
}

/* Limits of every type, and values just off the ties of f16, bf16 and f32. */
/* clang-format off */
static const double special_floats[SPECIALS / 2] = {
    0, 1, 0.5, 1.5, 2.5, 3, 127.5, 128, 255.5, 256, 32768, 65504, 65519.999999999, 65520,
    0x1p31 - 0.5, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 0x1.0020000001p0, 0x1.0100000001p0,
    0x1.02ffffffffp0, 0x1.1p0, 0x1.0000000001p-25, 0x1p-24, 0x1.0000000001p-134, 0x1p-133, 0x1p-149,
    FLT_MAX, DBL_MAX, INFINITY, NAN};
static const uint64_t special_integers[SPECIALS / 2] = {
    0, 1, 2, 3, 7, 8, 9, 15, 16, 31, 32, 63, 64, 127, 128, 255, 256, 2049, 32767, 32768, 65535, 65520,
    0x1010001, 0x7fffffff, 0x80000000, 0xffffffff, 0x100000000, 0x20000020000001, 0x4000004000000001,
    0x4040000000000001, 0x7fffffffffffffff, 0x8000000000000000};
/* clang-format on */

static Scalar special(ScalarType type, int which)
{
    if (type == TYPE_BOOL)
        return (Scalar){.i = which % 2};
    if (scalar_type_is_float(type))
        return scalar_from_double(type, special_floats[which / 2] * (which % 2 ? -1 : 1));
    uint64_t size = special_integers[which / 2];
    return scalar_from_int(type, (int64_t)(which % 2 ? -size : size));
}

/* Every pair of special values, then random bits. */
static Scalar sample(ScalarType type, int operand, int row)
{
    uint64_t bits = scramble((uint64_t)row * MAX_ARITY + operand);
    if (row < SPECIALS * SPECIALS || type == TYPE_BOOL)
        return special(type, operand == 0   ? row % SPECIALS
                             : operand == 1 ? row / SPECIALS % SPECIALS
                                            : (int)(bits % SPECIALS));
    if (scalar_type_is_integer(type) && operand == 1)
        bits >>= bits % 64;
    return scalar_load(type, &bits);
}

static void add_use(Arena *arena, Uses *uses, Use use)
{
    if (operation_accepts(use.operation, use.result, use.types) &&
        use.operation != OPERATION_NEAR_EXP2)
        VEC_PUSH(arena, *uses, use);
}

static Uses uses_of(Arena *arena, ScalarType type)
{
    static const int64_t constants[] = {0,  1,  -1, 3,   7,         8,        10,
                                        -3, -8, 64, 127, INT64_MAX, INT64_MIN};
    Uses uses = {0};
    for (Operation operation = 0; operation < OPERATION_COUNT; operation++) {
        OperationShape shape = operation_info(operation)->shape;
        Use use = {.operation = operation,
                   .result = shape == SHAPE_TEST ? TYPE_BOOL : type,
                   .types = {shape == SHAPE_SELECT ? TYPE_BOOL : type, type, type}};
        for (ScalarType other = 0; other < SCALAR_TYPE_COUNT; other++) {
            Use variant = use;
            *(shape == SHAPE_SHIFT ? &variant.types[1] : &variant.result) = other;
            if (shape == SHAPE_SHIFT || shape == SHAPE_CONVERT || other == use.result)
                add_use(arena, &uses, variant);
        }
        if (operation_info(operation)->takes != TAKES_INTEGER ||
            operation_info(operation)->arity < 2 || !scalar_type_is_integer(type))
            continue;
        use.second = UNIFORM;
        add_use(arena, &uses, use);
        use.second = FIXED;
        for (int i = 0; i < COUNT_OF(constants); i++) {
            use.fixed = scalar_from_int(type, constants[i]);
            add_use(arena, &uses, use);
        }
    }
    return uses;
}

/* Each column has room for SAMPLES elements of any type. */
static Value *column(Builder *builder, Value *memory, int number, ScalarType element)
{
    return builder_op(builder, TINY(offset), type_pointer(builder->context, element),
                      OPERANDS(memory, tiny_index(builder, (int64_t)number * SAMPLES)),
                      NO_ATTRIBUTES);
}

static Value *build_operand(Builder *builder, const Use *use, int operand, Value *row, int lanes)
{
    ScalarType element = use->types[operand];
    const Type *type = type_scalar(builder->context, element);
    if (operand == 1 && use->second == FIXED)
        return tiny_constant(builder, type, use->fixed);
    if (lanes > 1 && !(operand == 1 && use->second == UNIFORM))
        type = type_vector(builder->context, element, lanes);
    Value *inputs = builder->kernel->body->arguments.items[0];
    Value *pointer = column(builder, inputs, (int)element * MAX_ARITY + operand, element);
    return builder_op(builder, TINY(load), type, OPERANDS(pointer, row), NO_ATTRIBUTES);
}

static const Kernel *build_kernel(Arena *arena, Uses uses, int lanes)
{
    Builder *builder = builder_create(dialects_context(arena), "uses");
    builder_argument(builder, type_pointer(builder->context, TYPE_U64), "inputs");
    Value *outputs = builder_argument(builder, type_pointer(builder->context, TYPE_U64), "outputs");
    OpenLoop loop = loop_open(builder, "i", tiny_index(builder, 0),
                              tiny_index(builder, SAMPLES / lanes), 0, NULL);
    Value *row = tiny_binary(builder, OPERATION_MUL, loop.index, tiny_index(builder, lanes));
    EACH (use, uses) {
        Value *operands[MAX_ARITY];
        for (int i = 0; i < operation_info(use.operation)->arity; i++)
            operands[i] = build_operand(builder, &use, i, row, lanes);
        Value *result = tiny_apply(builder, use.operation, use.result, operands);
        builder_op(builder, TINY(store), NULL,
                   OPERANDS(result, column(builder, outputs, use_at, use.result), row),
                   NO_ATTRIBUTES);
    }
    loop_close(builder, &loop, NULL);
    return builder->kernel;
}

static void *element_at(uint64_t *memory, int number, ScalarType type, int row)
{
    return (char *)(memory + number * SAMPLES) + row * scalar_type_bytes(type);
}

static void check_use(Arena *arena, const Use *use, uint64_t *results, int lanes)
{
    for (int row = 0; row < SAMPLES; row++) {
        Scalar operands[MAX_ARITY];
        for (int i = 0; i < MAX_ARITY; i++)
            operands[i] = sample(use->types[i], i,
                                 i == 1 && use->second == UNIFORM ? row - row % lanes : row);
        if (use->second == FIXED)
            operands[1] = use->fixed;
        Scalar expected = operation_apply(use->operation, use->result, use->types, operands);
        Scalar found = scalar_load(use->result, element_at(results, 0, use->result, row));
        bool both_nan = scalar_type_is_float(use->result) && isnan(expected.f) && isnan(found.f);
        bool nan_bits = use->operation == OPERATION_BITCAST &&
                        scalar_type_is_float(use->types[0]) && isnan(operands[0].f);
        if (expected.u == found.u || both_nan || nan_bits)
            continue;
        cr_expect_fail(
            "%s(%s %s, %s) as %s in %d lanes is %s, not %s", operation_info(use->operation)->name,
            scalar_type_name(use->types[0]), scalar_format(arena, use->types[0], operands[0]),
            scalar_format(arena, use->types[1], operands[1]), scalar_type_name(use->result), lanes,
            scalar_format(arena, use->result, found), scalar_format(arena, use->result, expected));
        return;
    }
}

static void check_every_type(int lanes)
{
    Arena *arena = arena_create();
    uint64_t *inputs = NEW_ARRAY(arena, uint64_t, SCALAR_TYPE_COUNT *MAX_ARITY *SAMPLES);
    for (int number = 0; number < SCALAR_TYPE_COUNT * MAX_ARITY; number++) {
        ScalarType type = (ScalarType)(number / MAX_ARITY);
        for (int row = 0; row < SAMPLES; row++)
            scalar_store(type, element_at(inputs, number, type, row),
                         sample(type, number % MAX_ARITY, row));
    }
    for (ScalarType type = 0; type < SCALAR_TYPE_COUNT; type++) {
        Uses uses = uses_of(arena, type);
        uint64_t *outputs = NEW_ARRAY(arena, uint64_t, uses.count *SAMPLES);
        TegelEntry *entry = native_load(build_kernel(arena, uses, lanes));
        cr_assert_null(native_call(arena, entry, (void *[]){inputs, outputs}, 1));
        EACH (use, uses)
            check_use(arena, &use, outputs + use_at * SAMPLES, lanes);
    }
    arena_destroy(arena);
}

Test(arith_expand, scalars_match_the_language)
{
    check_every_type(1);
}

Test(arith_expand, short_vectors_match_the_language)
{
    check_every_type(2);
}

Test(arith_expand, wide_vectors_match_the_language)
{
    check_every_type(16);
}

Test(arith_expand, no_target_calls_a_library)
{
    static const char *const targets[] = {"x86-64-v3", "x86-64-v4", "aarch64"};
    Arena *arena = arena_create();
    for (ScalarType type = 0; type < SCALAR_TYPE_COUNT; type++)
        for (int i = 0; i < 2 * COUNT_OF(targets); i++) {
            const Kernel *kernel = build_kernel(arena, uses_of(arena, type), i % 2 ? 4 : 1);
            const char *assembly = native_assembly(kernel, targets[i / 2]);
            for (const char *line; (line = line_take(arena, &assembly));)
                if (strstr(line, "\tcall") || strstr(line, "\tbl\t"))
                    cr_expect(strstr(line, ".part"), "%s on %s: %s", scalar_type_name(type),
                              targets[i / 2], line);
        }
    arena_destroy(arena);
}

Test(arith_expand, only_lanes_of_64_bits_are_divided_one_at_a_time)
{
    Arena *arena = arena_create();
    for (ScalarType type = TYPE_I8; type <= TYPE_U64; type++) {
        Uses divisions = {0};
        EACH (use, uses_of(arena, type))
            if (use.operation == OPERATION_FLOORDIV && use.second != UNIFORM &&
                (scalar_type_bytes(type) < 8 || (use.second == FIXED && use.fixed.i > 0)))
                VEC_PUSH(arena, divisions, use);
        const char *assembly = native_assembly(build_kernel(arena, divisions, 8), "x86-64-v3");
        cr_expect(!strstr(assembly, "\tdiv") && !strstr(assembly, "\tidiv") &&
                      !strstr(assembly, "\tmulx"),
                  "%s", scalar_type_name(type));
    }
    arena_destroy(arena);
}

Test(arith_expand, a_sum_adds_the_upper_half_to_the_lower_and_rounds_each_step)
{
    Arena *arena = arena_create();
    const Kernel *kernel = native_read(arena,
                                       "kernel @sum(%in: !tiny.ptr<$T>, %out: !tiny.ptr<$T>) {\n"
                                       "%zero = tiny.constant {value = 0} : index\n"
                                       "%v = tiny.load %in, %zero : !tiny.vector<$Nx$T>\n"
                                       "%s = tiny.sum %v : $T\n"
                                       "tiny.store %s, %out, %zero\n"
                                       "}\n",
                                       TYPE_F16, 4);
    static const double lanes[] = {2048, -2048, 1, 1}; /* 2049 rounds to 2048; -2047 is exact */
    uint16_t in[4];
    uint16_t out = 0;
    for (int i = 0; i < 4; i++)
        scalar_store(TYPE_F16, &in[i], (Scalar){.f = lanes[i]});
    cr_assert_null(native_call(arena, native_load(kernel), (void *[]){in, &out}, 1));
    cr_assert_eq(scalar_load(TYPE_F16, &out).f, 1);
    arena_destroy(arena);
}
