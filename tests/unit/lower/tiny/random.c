/* Random gathers and scatters, simulated before and after splitting. Each runs on the smallest
 * buffers that it fits in, so that a window that strays is caught. */
#include "dialects/dialects.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "evaluate/simulator/simulator.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "lower/passes.h"

#include <criterion/criterion.h>
#include <string.h>

enum { TRIALS = 1500, CALLS = 3, MAX_ROWS = 9, MAX_LANES = 70, FAR = 10000 };

/* The kernel's scalar arguments. */
enum { TOP, LEFT, HEIGHT, WIDTH, START, LIMIT, COUNT, ROWS, SKIPPED, SCALAR_COUNT };

typedef struct {
    Arena *arena;
    uint64_t state;
    Builder *builder;
    ScalarType element;
    int slack;
    bool scatters;
    Value *probe; /* if set, the kernel only writes the bounds of its subscripts here */
    const Type *tile;
    Value *scalars[SCALAR_COUNT], *row, *lane, *data;
    int64_t values[SCALAR_COUNT];
} Trial;

static int choose(Trial *trial, int count)
{
    trial->state = trial->state * 6364136223846793005U + 1442695040888963407U;
    return (int)((trial->state >> 33) % (uint64_t)count);
}

#define APPLY(operation, a, b) tile_binary(trial->builder, OPERATION_##operation, a, b)
#define NUMBER(value) tiny_index(trial->builder, value)

static Value *random_subscript(Trial *trial, Value *axis, Value *other)
{
    Value *moved = APPLY(ADD, axis, trial->scalars[START]);
    Value *small = NUMBER(2 + choose(trial, 3) * choose(trial, 4));
    switch (choose(trial, 16)) {
    case 0:
        return APPLY(MUL, moved, small);
    case 1:
        return APPLY(SUB, trial->scalars[START], axis);
    case 2:
        return APPLY(FLOORDIV, axis, small);
    case 3:
        return APPLY(FLOORDIV, moved, small);
    case 4:
        return APPLY(MOD, choose(trial, 2) ? moved : axis, small);
    case 5:
        return APPLY(MIN, APPLY(MAX, moved, NUMBER(0)), trial->scalars[LIMIT]);
    case 6:
        return APPLY(MIN, moved, trial->scalars[LIMIT]);
    case 7:
        return APPLY(ADD, APPLY(MUL, axis, NUMBER(type_element_count(other->type))), other);
    case 8:
        return APPLY(MOD, trial->data, small);
    case 9:
        return trial->scalars[START];
    case 10:
        return APPLY(MUL, APPLY(FLOORDIV, moved, small), NUMBER(choose(trial, 2) ? 3 : -1));
    default:
        return moved;
    }
}

static Value *random_mask(Trial *trial)
{
    Value *tests[] = {
        APPLY(LT, trial->lane, trial->scalars[COUNT]),
        APPLY(LT, trial->row, trial->scalars[ROWS]),
        APPLY(LE, trial->scalars[SKIPPED], APPLY(MUL, trial->lane, NUMBER(2))),
        APPLY(NE, APPLY(MOD, trial->data, NUMBER(3)), NUMBER(0)),
        APPLY(LT, APPLY(FLOORDIV, trial->lane, NUMBER(2)), trial->scalars[COUNT]),
        APPLY(NE, trial->lane, trial->scalars[SKIPPED]),
    };
    static const int odds[] = {2, 3, 7, 12, 20, 20};
    Value *mask = tiny_bool(trial->builder, true);
    for (int i = 0; i < COUNT_OF(tests); i++)
        if (choose(trial, odds[i]) == 0)
            mask = APPLY(AND, mask, tests[i]);
    return mask;
}

static Value *view(Trial *trial, Value *pointer, Value *height, Value *width, int slack)
{
    Context *context = trial->builder->context;
    const Type *type =
        type_get(context, &tile_buffer_type, trial->element, 2, (int64_t[]){DYNAMIC, DYNAMIC});
    return builder_op(trial->builder, TILE(view), type, OPERANDS(pointer, height, width),
                      ATTRIBUTES({"slack", attribute_int(context, slack)}));
}

static void store_bound(Trial *trial, int at, Value *subscript, Value *mask)
{
    Builder *builder = trial->builder;
    Combine combine = at % 2 ? COMBINE_MAX : COMBINE_MIN;
    Value *used = tile_select(builder, mask, subscript, NUMBER(at % 2 ? -FAR : FAR));
    Value *bound =
        tile_reduce(builder, combine, tile_expand(builder, used, trial->tile), NUMBER(0)->type);
    builder_op(builder, TINY(store), NULL, OPERANDS(bound, trial->probe, NUMBER(at)),
               NO_ATTRIBUTES);
}

/* Moves a tile between a plain buffer and an odd one. */
static void build_copy(Trial *trial, Value *odd, Value *plain)
{
    Builder *builder = trial->builder;
    Value *all = tiny_bool(builder, true);
    Value *given = builder_op(builder, TILE(gather), trial->tile,
                              OPERANDS(plain, all, trial->row, trial->lane), NO_ATTRIBUTES);
    trial->data = tile_apply(builder, OPERATION_CONVERT, TYPE_INDEX, &given);
    bool transposed = choose(trial, 4) == 0;
    Value *down = transposed ? trial->lane : trial->row,
          *along = transposed ? trial->row : trial->lane;
    Value *y = choose(trial, 3) ? down : random_subscript(trial, down, along);
    Value *x = random_subscript(trial, along, down);
    if (choose(trial, 4) == 0)
        y = NUMBER(0);
    y = APPLY(ADD, y, trial->scalars[TOP]);
    x = APPLY(ADD, x, trial->scalars[LEFT]);
    Value *mask = random_mask(trial);
    if (trial->probe) {
        for (int at = 0; at < 4; at++)
            store_bound(trial, at, at < 2 ? y : x, mask);
        return;
    }
    if (trial->scatters) {
        const Attribute *combine =
            choose(trial, 3) ? NULL : attribute_string(builder->context, "sum");
        builder_op(builder, TILE(scatter), NULL, OPERANDS(given, odd, mask, y, x),
                   ATTRIBUTES({"combine", combine}));
        return;
    }
    Value *read =
        builder_op(builder, TILE(gather), trial->tile, OPERANDS(odd, mask, y, x), NO_ATTRIBUTES);
    builder_op(builder, TILE(scatter), NULL, OPERANDS(read, plain, mask, trial->row, trial->lane),
               NO_ATTRIBUTES);
}

static const Kernel *random_kernel(Trial *trial, int seed, bool probes)
{
    static const ScalarType elements[] = {TYPE_U8, TYPE_I16, TYPE_F32, TYPE_F32, TYPE_F64};
    static const int widths[] = {1, 2, 3, 4, 5, 8, 8, 12, 16, 16, 17, 32, 32, 64, MAX_LANES};
    Context *context = dialects_context(trial->arena);
    Builder *builder = trial->builder = builder_create(context, "random");
    trial->state = (uint64_t)seed * 2654435761U;
    trial->element = elements[choose(trial, COUNT_OF(elements))];
    trial->scatters = choose(trial, 3) == 0;
    trial->slack = choose(trial, 2) * choose(trial, 300);
    int64_t shape[] = {1 + choose(trial, 2) * choose(trial, MAX_ROWS),
                       widths[choose(trial, COUNT_OF(widths))]};
    trial->tile = type_get(context, &tile_tile_type, trial->element, 2, shape);

    Value *odd = builder_argument(builder, type_pointer(context, trial->element), "odd");
    Value *plain = builder_argument(builder, odd->type, "plain");
    Value *bounds = builder_argument(builder, type_pointer(context, TYPE_INDEX), "bounds");
    trial->probe = probes ? bounds : NULL;
    for (int i = 0; i < SCALAR_COUNT; i++)
        trial->scalars[i] = builder_argument(builder, type_scalar(context, TYPE_INDEX), NULL);
    trial->row = tile_iota(builder, 2, 0, shape[0]);
    trial->lane = tile_iota(builder, 2, 1, shape[1]);

    odd = view(trial, odd, trial->scalars[HEIGHT], trial->scalars[WIDTH], trial->slack);
    build_copy(trial, odd, view(trial, plain, NUMBER(shape[0]), NUMBER(shape[1]), 0));
    return builder->kernel;
}

enum { ARRAY_COUNT = 3 };

typedef struct {
    void *arguments[ARRAY_COUNT + SCALAR_COUNT];
    size_t bytes[ARRAY_COUNT + SCALAR_COUNT];
} Run;

static const char *kernel_text(Trial *trial, const Kernel *kernel)
{
    Text text = {.arena = trial->arena};
    for (int i = 0; i < SCALAR_COUNT; i++)
        text_format(&text, "%d ", (int)trial->values[i]);
    kernel_print(kernel, &text);
    return text_string(&text);
}

static Run run(Trial *trial, const Kernel *kernel, const Kernel *shown)
{
    size_t size = (size_t)scalar_type_bytes(trial->element);
    size_t odd = (size_t)(trial->values[HEIGHT] * trial->values[WIDTH]) * size;
    Run result = {.bytes = {odd + (size_t)trial->slack,
                            (size_t)type_element_count(trial->tile) * size, 4 * sizeof(int64_t)}};
    for (int i = 0; i < ARRAY_COUNT; i++) {
        char *array = result.arguments[i] = arena_alloc(trial->arena, result.bytes[i] + 1);
        for (size_t at = 0; at < result.bytes[i] / size; at++)
            scalar_store(trial->element, array + at * size,
                         scalar_from_int(trial->element, (int64_t)((at * 37 + (size_t)i) % 251)));
    }
    for (int i = 0; i < SCALAR_COUNT; i++)
        result.arguments[ARRAY_COUNT + i] = &trial->values[i];
    Simulation simulation = kernel_simulate(trial->arena, kernel, result.arguments, result.bytes);
    if (simulation.outcome != SIMULATION_DONE)
        cr_assert_fail("%s\n%s", simulation.message, kernel_text(trial, shown));
    return result;
}

static void choose_call(Trial *trial, const Kernel *probe)
{
    int64_t *values = trial->values;
    int lanes = (int)trial->tile->shape[1];
    memset(values, 0, sizeof trial->values);
    values[START] = choose(trial, 2 * lanes + 4) - lanes - 2;
    values[LIMIT] = choose(trial, lanes + 4) - 1;
    values[COUNT] = choose(trial, lanes + 4) - 1;
    values[ROWS] = choose(trial, (int)trial->tile->shape[0] + 2);
    values[SKIPPED] = choose(trial, lanes + 2) - 2;
    const int64_t *bounds = run(trial, probe, probe).arguments[2];
    if (bounds[0] == FAR)
        return;
    values[TOP] = -bounds[0];
    values[HEIGHT] = bounds[1] - bounds[0] + 1;
    values[LEFT] = -bounds[2];
    values[WIDTH] = bounds[3] - bounds[2] + 1;
}

Test(split_random, accesses_touch_the_same_elements_and_no_others)
{
    static const char *const machines[] = {"x86-64-v3", "x86-64-v4", "aarch64"};
    for (int seed = 0; seed < TRIALS; seed++) {
        Trial trial = {.arena = arena_create()};
        Diagnostics diagnostics = {.arena = trial.arena};
        const Target *target =
            target_find(trial.arena, machines[seed % COUNT_OF(machines)], &diagnostics);
        const Kernel *probe = random_kernel(&trial, seed, true);
        const Kernel *before = random_kernel(&trial, seed, false);
        const Kernel *after = pass_split(before, target);
        cr_assert(kernel_verify(after, &diagnostics), "seed %d", seed);
        for (int call = 0; call < CALLS; call++) {
            choose_call(&trial, probe);
            Run expected = run(&trial, before, before), found = run(&trial, after, before);
            for (int i = 0; i < 2; i++)
                if (memcmp(found.arguments[i], expected.arguments[i], expected.bytes[i]) != 0)
                    cr_assert_fail("seed %d: %s", seed, kernel_text(&trial, before));
        }
        arena_destroy(trial.arena);
    }
}
