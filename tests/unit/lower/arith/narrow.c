/* Random arithmetic on vectors of indices, narrowed and compiled, against operation_apply. */
#include "dialects/dialects.h"
#include "dialects/loop/loop.h"
#include "dialects/tiny/tiny.h"
#include "support/native.h"

#include <criterion/criterion.h>
#include <string.h>

enum { LANES = 4, SCALARS = 3, STEPS = 40, PROGRAMS = 150, CALLS = 60 };

/* The first has no bounds; the kernel requires the others to be within these. */
static const int64_t bounds[SCALARS] = {INT64_MAX, (int64_t)1 << 48, 1000};

typedef struct {
    Builder *builder;
    uint64_t state;
    VEC(Value *) vectors;
    VEC(Value *) stored;
} Program;

static uint64_t draw(Program *program, uint64_t count)
{
    program->state = program->state * 6364136223846793005 + 1442695040888963407;
    return (program->state >> 20) % count;
}

/* Near 0 or a power of two, of either sign. */
static int64_t draw_number(Program *program)
{
    static const int powers[] = {0, 0, 0, 1, 2, 3, 8, 29, 30, 31, 32, 47, 62, 63};
    uint64_t size = ((uint64_t)1 << powers[draw(program, COUNT_OF(powers))]) + draw(program, 5) - 2;
    return (int64_t)(draw(program, 4) ? size : -size);
}

static Value *draw_vector(Program *program)
{
    if (draw(program, 4) == 0)
        return tiny_splat(program->builder, tiny_index(program->builder, draw_number(program)),
                          LANES);
    return program->vectors.items[draw(program, program->vectors.count)];
}

static void store(Program *program, Value *value)
{
    Builder *builder = program->builder;
    Value *row =
        builder_op(builder, TINY(offset), type_pointer(builder->context, value->type->element),
                   OPERANDS(builder->kernel->body->arguments.items[0],
                            tiny_index(builder, (int64_t)program->stored.count * LANES)),
                   NO_ATTRIBUTES);
    builder_op(builder, TINY(store), NULL, OPERANDS(value, row, tiny_index(builder, 0)),
               NO_ATTRIBUTES);
    VEC_PUSH(builder->arena, program->stored, value);
}

static void add_step(Program *program)
{
    static const Operation operations[] = {
        OPERATION_ADD, OPERATION_ADD, OPERATION_ADD, OPERATION_SUB,      OPERATION_MUL,
        OPERATION_MIN, OPERATION_MAX, OPERATION_MOD, OPERATION_FLOORDIV, OPERATION_SHL,
        OPERATION_SHR, OPERATION_AND, OPERATION_XOR, OPERATION_NEG,      OPERATION_ABS,
        OPERATION_LT,  OPERATION_LE,  OPERATION_EQ};
    static const ScalarType types[] = {TYPE_INDEX, TYPE_F32, TYPE_U8,
                                       TYPE_I32,   TYPE_F64, TYPE_BOOL};
    Builder *builder = program->builder;
    Operation operation = operations[draw(program, COUNT_OF(operations))];
    Value *a = draw_vector(program);
    Value *b = draw_vector(program);
    bool tests = operation_info(operation)->shape == SHAPE_TEST;
    Value *result =
        tiny_apply(builder, operation, tests ? TYPE_BOOL : TYPE_INDEX, (Value *[]){a, b});
    if (tests) {
        store(program, result);
        result = tiny_apply(builder, OPERATION_SELECT, TYPE_INDEX,
                            (Value *[]){result, draw_vector(program), a});
    }
    VEC_PUSH(builder->arena, program->vectors, result);
    store(program,
          tiny_apply(builder, OPERATION_CONVERT, types[draw(program, COUNT_OF(types))], &result));
}

static void require_order(Builder *builder, Value *a, Value *b)
{
    builder_op(builder, LOOP(require), NULL, OPERANDS(tiny_binary(builder, OPERATION_LE, a, b)),
               ATTRIBUTES({"message", attribute_string(builder->context, "out of bounds")}));
}

static void build_program(Program *program)
{
    Builder *builder = program->builder;
    builder_argument(builder, type_pointer(builder->context, TYPE_INDEX), "out");
    Value *ramp = tiny_constants(builder, type_vector(builder->context, TYPE_INDEX, LANES),
                                 (Scalar[]){{0}, {1}, {2}, {3}});
    VEC_PUSH(builder->arena, program->vectors, ramp);
    for (int i = 0; i < SCALARS; i++) {
        Value *scalar = builder_argument(builder, type_scalar(builder->context, TYPE_INDEX), NULL);
        if (i > 0) {
            require_order(builder, tiny_index(builder, -bounds[i]), scalar);
            require_order(builder, scalar, tiny_index(builder, bounds[i]));
        }
        VEC_PUSH(builder->arena, program->vectors, tiny_splat(builder, scalar, LANES));
        VEC_PUSH(builder->arena, program->vectors,
                 tiny_binary(builder, OPERATION_ADD, scalar, ramp));
    }
    Value *wrapped = tiny_apply(builder, OPERATION_CONVERT, TYPE_I32, &program->vectors.items[2]);
    VEC_PUSH(builder->arena, program->vectors,
             tiny_apply(builder, OPERATION_CONVERT, TYPE_INDEX, &wrapped));
    for (int step = 0; step < STEPS; step++)
        add_step(program);
}

static void evaluate_lane(const Kernel *kernel, const int64_t *scalars, int lane, Scalar *values)
{
    for (int i = 0; i < SCALARS; i++)
        values[kernel->body->arguments.items[1 + i]->id].i = scalars[i];
    EACH (op, kernel->body->ops) {
        if (op->result_count == 0 || op->def == TINY(offset))
            continue;
        Scalar *result = &values[op->results[0]->id];
        ScalarType types[MAX_ARITY];
        Scalar operands[MAX_ARITY] = {0};
        for (int i = 0; i < op->operand_count; i++) {
            types[i] = op->operands[i]->type->element;
            operands[i] = values[op->operands[i]->id];
        }
        if (op->def == TINY(splat))
            *result = operands[0];
        else if (!tiny_constant_lane(op->results[0], lane, result))
            *result = operation_apply((Operation)(op->def->code - TINY_OP_ARITHMETIC),
                                      op->results[0]->type->element, types, operands);
    }
}

static void check_call(Program *program, TegelEntry *entry, int seed)
{
    const Kernel *kernel = program->builder->kernel;
    Arena *arena = program->builder->arena;
    int64_t scalars[SCALARS];
    for (int i = 0; i < SCALARS; i++)
        scalars[i] = i ? draw_number(program) % bounds[i] : draw_number(program);
    int64_t out[2 * STEPS][LANES];
    cr_assert_null(
        native_call(arena, entry, (void *[]){out, scalars, scalars + 1, scalars + 2}, 1));
    Scalar *values = NEW_ARRAY(arena, Scalar, kernel->value_count);
    for (int lane = 0; lane < LANES; lane++) {
        evaluate_lane(kernel, scalars, lane, values);
        EACH (value, program->stored) {
            ScalarType type = value->type->element;
            Scalar found =
                scalar_load(type, (char *)out[value_at] + lane * scalar_type_bytes(type));
            if (found.u != values[value->id].u)
                cr_assert_fail("program %d, store %d, lane %d, at %ld %ld %ld", seed, value_at,
                               lane, scalars[0], scalars[1], scalars[2]);
        }
    }
}

Test(arith_narrow, random_programs_keep_their_results)
{
    for (int seed = 0; seed < PROGRAMS; seed++) {
        Arena *arena = arena_create();
        Program program = {.builder = builder_create(dialects_context(arena), "random"),
                           .state = seed};
        build_program(&program);
        TegelEntry *entry = native_load(program.builder->kernel);
        for (int call = 0; call < CALLS; call++)
            check_call(&program, entry, seed);
        arena_destroy(arena);
    }
}

Test(arith_narrow, a_clamped_and_halved_subscript_has_no_wide_lanes)
{
    Arena *arena = arena_create();
    const Kernel *kernel =
        native_read(arena,
                    "kernel @sample(%in: !tiny.ptr<f32>, %out: !tiny.ptr<f32>, %w: index) {\n"
                    "%zero = tiny.constant {value = 0} : index\n"
                    "%huge = tiny.constant {value = 1000000000000} : index\n"
                    "%small = tiny.le %w, %huge : bool\n"
                    "%natural = tiny.le %zero, %w : bool\n"
                    "%sane = tiny.and %small, %natural : bool\n"
                    "loop.require %sane {message = \"too large\"}\n"
                    "%ramp = tiny.constant {value = [-1, 0, 1, 2]} : !tiny.vector<4xindex>\n"
                    "%zeros = tiny.constant {value = 0} : !tiny.vector<4xindex>\n"
                    "%twos = tiny.constant {value = 2} : !tiny.vector<4xindex>\n"
                    "%ws = tiny.splat %w : !tiny.vector<4xindex>\n"
                    "loop.accumulate %zero, %w (%x: index) {\n"
                    "  %xs = tiny.splat %x : !tiny.vector<4xindex>\n"
                    "  %lanes = tiny.add %xs, %ramp : !tiny.vector<4xindex>\n"
                    "  %inside = tiny.lt %lanes, %ws : !tiny.vector<4xbool>\n"
                    "  %half = tiny.floordiv %lanes, %twos : !tiny.vector<4xindex>\n"
                    "  %at = tiny.max %half, %zeros : !tiny.vector<4xindex>\n"
                    "  %v = tiny.gather %in, %at, %inside : !tiny.vector<4xf32>\n"
                    "  tiny.store %v, %out, %zero\n"
                    "  loop.yield\n"
                    "}\n}\n",
                    TYPE_F32, 4);
    const char *text = native_arith(kernel, "x86-64-v3");
    cr_assert_null(strstr(text, "xindex>"), "%s", text);
    float in[] = {10, 11, 12};
    float out[4];
    int64_t w = 5;
    cr_assert_null(native_call(arena, native_load(kernel), (void *[]){in, out, &w}, 1));
    cr_assert_arr_eq(out, ((float[]){11, 12, 0, 0}), sizeof out);
    arena_destroy(arena);
}

Test(arith_narrow, a_remainder_by_a_wide_scalar_takes_no_wide_lanes_to_divide)
{
    Arena *arena = arena_create();
    const Kernel *kernel =
        native_read(arena,
                    "kernel @wrap(%out: !tiny.ptr<index>, %wide_x: index, %wide_m: index) {\n"
                    "%zero = tiny.constant {value = 0} : index\n"
                    "%eight = tiny.constant {value = 8} : index\n"
                    "%x = tiny.shr %wide_x, %eight : index\n"
                    "%m = tiny.shr %wide_m, %eight : index\n"
                    "%ramp = tiny.constant {value = [-3, 0, 1, 5]} : !tiny.vector<4xindex>\n"
                    "%xs = tiny.splat %x : !tiny.vector<4xindex>\n"
                    "%ms = tiny.splat %m : !tiny.vector<4xindex>\n"
                    "%lanes = tiny.add %xs, %ramp : !tiny.vector<4xindex>\n"
                    "%rest = tiny.mod %lanes, %ms : !tiny.vector<4xindex>\n"
                    "tiny.store %rest, %out, %zero\n}\n",
                    TYPE_INDEX, 4);
    cr_assert_leq(count_of_text(native_assembly(kernel, "aarch64"), "\tsdiv"), 1);
    TegelEntry *entry = native_load(kernel);
    static const int64_t ramp[] = {-3, 0, 1, 5};
    static const int64_t centres[] = {0, (int64_t)1 << 40, -((int64_t)1 << 40)};
    enum { NEAR = 29, CHOICES = NEAR * COUNT_OF(centres) };
    for (int i = 0; i < CHOICES * CHOICES; i++) {
        int64_t x = centres[i % CHOICES / NEAR] + i % NEAR - NEAR / 2;
        int64_t m = centres[i / CHOICES / NEAR] + i / CHOICES % NEAR - NEAR / 2;
        int64_t out[LANES];
        int64_t wide[] = {x * 256, m * 256};
        cr_assert_null(native_call(arena, entry, (void *[]){out, wide, wide + 1}, 1));
        for (int lane = 0; lane < LANES; lane++) {
            int64_t expected = m ? ((x + ramp[lane]) % m + m) % m : 0;
            if (out[lane] != expected)
                cr_assert_fail("%ld %% %ld is not %ld", x + ramp[lane], m, out[lane]);
        }
    }
    arena_destroy(arena);
}
