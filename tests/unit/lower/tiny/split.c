/* The kinds of access that splitting picks for hand-written tile IR. Each kernel is also simulated
 * before and after, on arrays that end just where its accesses do. */
#include "dialects/dialects.h"
#include "evaluate/simulator/simulator.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "lower/passes.h"

#include <criterion/criterion.h>
#include <string.h>

static Arena *arena;
static const char *machine;

static void start(void)
{
    arena = arena_create();
    machine = "x86-64-v3";
}

static void finish(void)
{
    arena_destroy(arena);
}

TestSuite(split, .init = start, .fini = finish);

typedef struct {
    ScalarType element;
    const Kernel *before, *after;
    const char *text; /* of `after` */
} Split;

/* Writes `<2x8 f32>` as a tile's type, and T as the element. */
static const char *expand(const char *body, const char *element)
{
    Text text = {.arena = arena};
    bool in_type = false;
    for (const char *at = body; *at; at++) {
        if (*at == '<' && at[-1] == ' ') {
            text_add(&text, "!tile.tile<");
            in_type = true;
        } else if (*at == ' ' && in_type) {
            text_add(&text, "x");
            in_type = false;
        } else if (*at == 'T') {
            text_add(&text, element);
        } else {
            text_append(&text, at, 1);
        }
    }
    return text_string(&text);
}

/* The body sees %in and %out as ?x? buffers of [%h, %w] and [%h2, %w2], and the scalars %x and %n.
 */
static Split split(const char *element, int slack, const char *body)
{
    const char *text = arena_format(
        arena,
        "kernel @test(%%a: !tiny.ptr<T>, %%b: !tiny.ptr<T>, %%h: index, %%w: index, %%h2: index, "
        "%%w2: index, %%x: index, %%n: index) {\n"
        "%%in = tile.view %%a, %%h, %%w {slack = %d} : !tile.buffer<?x?xT>\n"
        "%%out = tile.view %%b, %%h2, %%w2 : !tile.buffer<?x?xT>\n"
        "%%all = tiny.constant {value = true} : bool\n"
        "%%zero = tiny.constant {value = 0} : index\n"
        "%%one = tiny.constant {value = 1} : index\n"
        "%%two = tiny.constant {value = 2} : index\n"
        "%%three = tiny.constant {value = 3} : index\n"
        "%s}\n",
        slack, body);
    text = expand(text, element);
    Diagnostics diagnostics = {.arena = arena};
    Split result = {0};
    cr_assert(scalar_type_parse(element, &result.element));
    Source *source = source_from_text(arena, "test.ir", text, strlen(text));
    result.before = kernel_read(dialects_context(arena), source, &diagnostics);
    if (result.before) {
        result.after = pass_split(result.before, target_find(arena, machine, &diagnostics));
        kernel_verify(result.after, &diagnostics);
    }
    Text errors = {.arena = arena}, printed = {.arena = arena};
    diagnostics_render(&diagnostics, &errors, false);
    cr_assert_str_empty(text_string(&errors));
    kernel_print(result.after, &printed);
    result.text = text_string(&printed);
    cr_assert_null(strstr(result.text, "tile."));
    return result;
}

typedef struct {
    int64_t h, w, h2, w2, x, n;
    int slack;
} Call;

static unsigned char *simulate(const Split *result, const Kernel *kernel, Call call)
{
    size_t size = (size_t)scalar_type_bytes(result->element);
    size_t bytes[8] = {(size_t)(call.h * call.w) * size + (size_t)call.slack,
                       (size_t)(call.h2 * call.w2) * size};
    unsigned char *in = arena_alloc(arena, bytes[0]), *out = arena_alloc(arena, bytes[1]);
    for (size_t i = 0; i < bytes[0] / size; i++)
        scalar_store(result->element, in + i * size,
                     scalar_from_int(result->element, (int64_t)(i * 37 % 251)));
    void *arguments[] = {in, out, &call.h, &call.w, &call.h2, &call.w2, &call.x, &call.n};
    Simulation simulation = kernel_simulate(arena, kernel, arguments, bytes);
    cr_assert_eq(simulation.outcome, SIMULATION_DONE, "%s the split: %s\n%s",
                 kernel == result->before ? "before" : "after", simulation.message, result->text);
    return out;
}

static void expect_same(const Split *result, Call call)
{
    size_t bytes = (size_t)(call.h2 * call.w2 * scalar_type_bytes(result->element));
    unsigned char *expected = simulate(result, result->before, call);
    cr_expect_arr_eq(simulate(result, result->after, call), expected, bytes, "x = %d, n = %d\n%s",
                     (int)call.x, (int)call.n, result->text);
}

static int count(const Split *result, const char *text)
{
    int found = 0;
    for (const char *at = result->text; (at = strstr(at, text)); at++)
        found++;
    return found;
}

#define EXPECT_COUNT(result, op, expected)                                                    \
    cr_expect_eq(count(&(result), op), expected, "%d of %s in\n%s", count(&(result), op), op, \
                 (result).text)

/* out[0, i] = in[0, %s] for 32 lanes, where `subscript` makes %s from %i, under the mask %on. */
static Split split_gather(const char *element, int slack, const char *subscript, bool ragged)
{
    return split(element, slack,
                 arena_format(arena,
                              "%%i = tile.iota {axis = 0} : <32 index>\n"
                              "%%on = %s\n%s"
                              "%%v = tile.gather %%in, %%on, %%zero, %%s : <32 T>\n"
                              "tile.store %%v, %%out, %%on, %%zero, %%zero {axes = [-1, 0]}\n",
                              ragged ? "tile.elementwise %i, %n {operation = \"lt\"} : <32 bool>"
                                     : "tiny.constant {value = true} : bool",
                              subscript));
}

#define APPLY(name, operation, operands) \
    "%" name " = tile.elementwise " operands " {operation = \"" operation "\"} : <32 index>\n"

Test(split, a_matrix_product_keeps_to_two_loads_and_six_broadcasts)
{
    Split result = split(
        "f32", 0,
        "%nought = tiny.constant {value = 0} : f32\n"
        "%start = tile.splat %nought : <6x16 f32>\n"
        "%sum = loop.accumulate %zero, %n, %start : <6x16 f32> (%k: index, %acc: <6x16 f32>) {\n"
        "  %left = tile.load %in, %all, %zero, %k {axes = [0, -1]} : <6x1 f32>\n"
        "  %right = tile.load %in, %all, %k, %x {axes = [-1, 1]} : <1x16 f32>\n"
        "  %next = tile.elementwise %left, %right, %acc {operation = \"fma\"} : <6x16 f32>\n"
        "  loop.yield %next\n"
        "}\n"
        "tile.store %sum, %out, %all, %zero, %zero {axes = [0, 1]}\n");
    EXPECT_COUNT(result, "tiny.load", 8);
    EXPECT_COUNT(result, "tiny.splat", 6);
    EXPECT_COUNT(result, "tiny.fma", 12);
    const char *second_row = strstr(strstr(result.text, "tiny.splat") + 1, "tiny.splat");
    cr_expect_lt(strstr(result.text, "tiny.fma"), second_row, "rows are made one by one");
    expect_same(&result, (Call){7, 19, 6, 16, .x = 3, .n = 7});
}

Test(split, rows_of_a_stencil_share_loads)
{
    Split result = split("f32", 0,
                         "%p = tile.load %in, %all, %zero, %x {axes = [0, 1]} : <4x8 f32>\n"
                         "%q = tile.load %in, %all, %one, %x {axes = [0, 1]} : <4x8 f32>\n"
                         "%v = tile.elementwise %p, %q {operation = \"add\"} : <4x8 f32>\n"
                         "tile.store %v, %out, %all, %zero, %zero {axes = [0, 1]}\n");
    EXPECT_COUNT(result, "tiny.load", 5);
    expect_same(&result, (Call){5, 9, 4, 8, .x = 1});
}

Test(split, a_load_stays_ahead_of_a_store_over_it)
{
    Split result = split("i32", 0,
                         "%p = tile.load %in, %all, %zero, %zero {axes = [-1, 0]} : <24 i32>\n"
                         "tile.store %p, %out, %all, %zero, %zero {axes = [-1, 0]}\n"
                         "%q = tile.load %out, %all, %zero, %zero {axes = [-1, 0]} : <24 i32>\n"
                         "tile.store %q, %out, %all, %zero, %one {axes = [-1, 0]}\n"
                         "%r = tile.load %out, %all, %zero, %zero {axes = [-1, 0]} : <24 i32>\n"
                         "tile.store %q, %out, %all, %zero, %zero {axes = [-1, 0]}\n"
                         "tile.store %r, %out, %all, %one, %zero {axes = [-1, 0]}\n");
    expect_same(&result, (Call){1, 24, 2, 25, .x = 0});
}

Test(split, a_view_may_take_over_the_memory_of_one_just_read)
{
    Split result = split("i32", 0,
                         "%moved = tiny.offset %a, %x : !tiny.ptr<i32>\n"
                         "%heir = tile.view %moved, %n : !tile.buffer<?xi32>\n"
                         "%p = tile.load %in, %all, %zero, %zero {axes = [-1, 0]} : <16 i32>\n"
                         "tile.store %p, %heir, %all, %zero {axes = [0]}\n"
                         "%q = tile.load %heir, %all, %zero {axes = [0]} : <16 i32>\n"
                         "tile.store %q, %out, %all, %zero, %zero {axes = [-1, 0]}\n");
    expect_same(&result, (Call){1, 20, 1, 16, .x = 4, .n = 16});
}

Test(split, a_tile_updated_in_place_goes_piece_by_piece)
{
    Split result = split("i32", 0,
                         "%p = tile.load %out, %all, %zero, %zero {axes = [0, 1]} : <2x8 i32>\n"
                         "%q = tile.elementwise %p {operation = \"not\"} : <2x8 i32>\n"
                         "tile.store %q, %out, %all, %zero, %zero {axes = [0, 1]}\n");
    cr_expect_not_null(strstr(strstr(result.text, "tiny.store"), "tiny.load"), "%s", result.text);
    expect_same(&result, (Call){1, 1, 2, 8, .x = 0});
}

Test(split, strided_reversed_and_repeated_lanes_are_shuffled)
{
    static const struct {
        const char *subscript;
        int64_t x, width;
    } cases[] = {
        {APPLY("t", "mul", "%i, %three") APPLY("s", "add", "%t, %x"), 0, 94},
        {APPLY("s", "sub", "%x, %i"), 31, 32},
        {APPLY("t", "floordiv", "%i, %two") APPLY("s", "add", "%t, %x"), 0, 16},
        {APPLY("t", "mod", "%i, %three") APPLY("s", "add", "%t, %x"), 0, 3},
        {APPLY("t", "add", "%i, %x") APPLY("s", "floordiv", "%t, %two"), 0, 16},
        {APPLY("t", "add", "%i, %x") APPLY("s", "floordiv", "%t, %two"), 1, 17},
    };
    for (int i = 0; i < 2 * COUNT_OF(cases); i++) {
        Split result = split_gather(i % 2 ? "u8" : "f32", 0, cases[i / 2].subscript, false);
        EXPECT_COUNT(result, "tiny.gather", 0);
        EXPECT_COUNT(result, "tiny.mask", 0);
        expect_same(&result, (Call){1, cases[i / 2].width, 1, 32, .x = cases[i / 2].x});
    }
}

Test(split, a_ragged_strided_load_is_masked_and_no_gather)
{
    Split result = split_gather("f32", 0, APPLY("s", "mul", "%i, %two"), true);
    EXPECT_COUNT(result, "tiny.gather", 0);
    for (int n = 1; n <= 32; n++)
        expect_same(&result, (Call){1, 2 * n - 1, 1, n, .n = n});
}

Test(split, slack_spares_a_load_its_mask)
{
    const char *dense = APPLY("s", "add", "%i, %x");
    Split tight = split_gather("u8", 30, dense, true), roomy = split_gather("u8", 31, dense, true);
    EXPECT_COUNT(tight, "loop.if", 0);
    EXPECT_COUNT(roomy, "loop.if", 1); /* only %n > 0 is tested */
    for (int n = 0; n <= 32; n++) {
        expect_same(&tight, (Call){1, n, 1, 32, .n = n, .slack = 30});
        expect_same(&roomy, (Call){1, n, 1, 32, .n = n, .slack = 31});
    }
}

Test(split, clamped_lanes_do_not_gather)
{
    const char *clamped = "%last = tiny.sub %w, %one : index\n" APPLY("t", "add", "%i, %x")
        APPLY("u", "max", "%t, %zero") APPLY("s", "min", "%u, %last");
    for (int i = 0; i < 4; i++) {
        Split result = split_gather(i % 2 ? "u8" : "f32", 0, clamped, i / 2);
        EXPECT_COUNT(result, "tiny.gather", 0);
        for (int x = -40; x < 50; x += 7)
            for (int width = 1; width < 50; width += 12)
                expect_same(&result, (Call){1, width, 1, 32, .x = x, .n = 19});
    }
}

Test(split, a_look_up_gathers_with_narrow_offsets)
{
    Split result =
        split_gather("u8", 0,
                     "%k = tile.load %in, %all, %zero, %zero {axes = [-1, 0]} : <32 u8>\n" APPLY(
                         "s", "convert", "%k"),
                     false);
    EXPECT_COUNT(result, "tiny.gather", 1);
    cr_expect_gt(count(&result, "32xi32"), 0, "%s", result.text);
    expect_same(&result, (Call){1, 256, 1, 32, .x = 0});
}

Test(split, a_table_folds_and_channels_are_woven)
{
    Split result = split("u8", 0,
                         "%colour = tile.table {values = [255, 7, 0]} : !tile.buffer<3xu8>\n"
                         "%c = tile.load %colour, %all, %zero {axes = [0]} : <3x1 u8>\n"
                         "%p = tile.load %in, %all, %zero, %zero {axes = [0, 1]} : <3x32 u8>\n"
                         "%v = tile.elementwise %p, %c {operation = \"add\"} : <3x32 u8>\n"
                         "%pixels = tile.view %b, %h2, %three : !tile.buffer<?x3xu8>\n"
                         "%i = tile.iota {axis = 1} : <1x32 index>\n"
                         "%on = tile.elementwise %i, %n {operation = \"lt\"} : <1x32 bool>\n"
                         "tile.store %v, %pixels, %on, %zero, %zero {axes = [1, 0]}\n");
    EXPECT_COUNT(result, "tiny.table", 0);
    EXPECT_COUNT(result, "tiny.scatter", 0);
    EXPECT_COUNT(result, "tiny.store", 3);
    for (int n = 1; n <= 32; n++)
        expect_same(&result, (Call){3, 32, n, 3, .n = n});
}

Test(split, a_transpose_is_shuffled_on_either_side)
{
    for (int side = 0; side < 2; side++) {
        Split result =
            split("f32", 0,
                  arena_format(
                      arena,
                      "%%v = tile.load %%in, %%all, %%zero, %%zero {axes = [%d, %d]} : <8x8 f32>\n"
                      "tile.store %%v, %%out, %%all, %%zero, %%zero {axes = [%d, %d]}\n",
                      side, !side, !side, side));
        EXPECT_COUNT(result, "tiny.gather", 0);
        EXPECT_COUNT(result, "tiny.scatter", 0);
        EXPECT_COUNT(result, side ? "tiny.load" : "tiny.store", 16);
        expect_same(&result, (Call){8, 8, 8, 8, .x = 0});
    }
}

Test(split, ragged_rows_are_tested_once_each)
{
    Split result =
        split("f32", 0,
              "%v = tile.load %in, %all, %zero, %zero {axes = [0, 1]} : <3x16 f32>\n"
              "%r = tile.iota {axis = 0} : <3x1 index>\n"
              "%i = tile.iota {axis = 1} : <1x16 index>\n"
              "%rows = tile.elementwise %r, %x {operation = \"lt\"} : <3x1 bool>\n"
              "%lanes = tile.elementwise %i, %n {operation = \"lt\"} : <1x16 bool>\n"
              "%on = tile.elementwise %rows, %lanes {operation = \"and\"} : <3x16 bool>\n"
              "tile.store %v, %out, %on, %zero, %zero {axes = [0, 1]}\n");
    EXPECT_COUNT(result, "loop.if", 3);
    EXPECT_COUNT(result, "tiny.mask", 2);
    EXPECT_COUNT(result, "xindex>", 0);
    expect_same(&result, (Call){3, 16, 2, 11, .x = 2, .n = 11});
}

Test(split, colliding_lanes_all_count)
{
    Split result = split(
        "i32", 0,
        "%v = tile.load %in, %all, %zero, %zero {axes = [-1, 0]} : <32 i32>\n"
        "%i = tile.iota {axis = 0} : <32 index>\n" APPLY("k", "convert", "%v")
            APPLY("s", "mod",
                  "%k, %three") "%on = tile.elementwise %i, %n {operation = \"lt\"} : <32 bool>\n"
                                "tile.scatter %v, %out, %all, %zero, %s {combine = \"sum\"}\n"
                                "tile.scatter %v, %out, %on, %one, %s {combine = \"sum\"}\n");
    expect_same(&result, (Call){1, 32, 2, 3, .n = 21});
}

Test(split, a_float_sum_has_one_order_on_every_target)
{
    static const char *const machines[] = {"aarch64", "x86-64-v3", "x86-64-v4"};
    for (int i = 0; i < COUNT_OF(machines); i++) {
        machine = machines[i];
        Split result = split("f32", 0,
                             "%p = tile.load %in, %all, %zero, %zero {axes = [0, 1]} : <5x43 f32>\n"
                             "%v = tile.elementwise %p {operation = \"sqrt\"} : <5x43 f32>\n"
                             "%down = tile.reduce %v {combine = \"sum\"} : <1x43 f32>\n"
                             "%across = tile.reduce %v {combine = \"sum\"} : <5x1 f32>\n"
                             "%total = tile.reduce %v {combine = \"sum\"} : f32\n"
                             "%least = tile.reduce %down {combine = \"min\"} : f32\n"
                             "tile.store %down, %out, %all, %zero, %zero {axes = [0, 1]}\n"
                             "tile.store %across, %out, %all, %one, %zero {axes = [1, 0]}\n"
                             "tile.store %total, %out, %all, %two, %zero {axes = [-1, -1]}\n"
                             "tile.store %least, %out, %all, %two, %one {axes = [-1, -1]}\n");
        expect_same(&result, (Call){5, 43, 3, 43, .x = 0});
    }
}

Test(split, a_long_chain_does_not_exhaust_the_stack)
{
    enum { LENGTH = 30000 };
    Text body = {.arena = arena};
    text_add(&body, "%v0 = tile.load %in, %all, %zero, %zero {axes = [-1, 0]} : <8 f32>\n");
    for (int i = 0; i < LENGTH; i++)
        text_format(&body, "%%v%d = tile.elementwise %%v%d {operation = \"sqrt\"} : <8 f32>\n",
                    i + 1, i);
    text_format(&body, "tile.store %%v%d, %%out, %%all, %%zero, %%zero {axes = [-1, 0]}\n", LENGTH);
    Split result = split("f32", 0, text_string(&body));
    cr_expect_eq(count(&result, "tiny.sqrt"), LENGTH);
}

/* A 2x16 sum of products over four steps; `layout` views %bytes as the right factor's buffer. */
static Split split_dot(const char *layout, const char *axes)
{
    machine = "sapphirerapids";
    return split(
        "i32", 0,
        arena_format(
            arena,
            "%%four = tiny.constant {value = 4} : index\n"
            "%%sixteen = tiny.constant {value = 16} : index\n"
            "%%unsigned = tiny.offset %%a, %%x : !tiny.ptr<u8>\n"
            "%%bytes = tiny.offset %%a, %%zero : !tiny.ptr<i8>\n"
            "%%lefts = tile.view %%unsigned, %%two, %%four : !tile.buffer<2x4xu8>\n"
            "%%rights = tile.view %%bytes, %s\n"
            "%%left = tile.load %%lefts, %%all, %%zero, %%zero {axes = [1, 0]} : <4x2x1 u8>\n"
            "%%right = tile.load %%rights, %%all, %%zero, %%zero {axes = %s} : <4x1x16 i8>\n"
            "%%acc = tile.load %%in, %%all, %%zero, %%zero {axes = [0, 1]} : <2x16 i32>\n"
            "%%sum = tile.matmul %%acc, %%left, %%right : <2x16 i32>\n"
            "tile.store %%sum, %%out, %%all, %%zero, %%zero {axes = [0, 1]}\n",
            layout, axes));
}

Test(split, a_dot_product_loads_packed_groups_whole)
{
    Split result = split_dot("%sixteen, %four : !tile.buffer<16x4xi8>", "[2, 0]");
    EXPECT_COUNT(result, "arith.dot", 2);
    EXPECT_COUNT(result, "tiny.load", 2 + 2 + 1);
    EXPECT_COUNT(result, "tiny.shuffle", 2);
    expect_same(&result, (Call){2, 16, 2, 16, .x = 1});
}

Test(split, a_dot_product_weaves_other_groups)
{
    Split result = split_dot("%four, %sixteen : !tile.buffer<4x16xi8>", "[0, 2]");
    EXPECT_COUNT(result, "tiny.load", 2 + 2 + 4);
    expect_same(&result, (Call){2, 16, 2, 16, .x = 1});
}

Test(split, a_dot_product_of_bf16_takes_any_width)
{
    machine = "sapphirerapids";
    for (int width = 1; width < 40; width += width < 4 ? 1 : 11) {
        Split result = split(
            "f32", 0,
            arena_format(
                arena,
                "%%halves = tiny.offset %%a, %%zero : !tiny.ptr<bf16>\n"
                "%%pairs = tile.view %%halves, %%w, %%two : !tile.buffer<?x2xbf16>\n"
                "%%left = tile.load %%pairs, %%all, %%x, %%zero {axes = [-1, 0]} : <2x1 bf16>\n"
                "%%right = tile.load %%pairs, %%all, %%zero, %%zero {axes = [1, 0]} : <2x%d bf16>\n"
                "%%acc = tile.load %%in, %%all, %%zero, %%zero {axes = [-1, 0]} : <%d f32>\n"
                "%%sum = tile.matmul %%acc, %%left, %%right : <%d f32>\n"
                "tile.store %%sum, %%out, %%all, %%zero, %%zero {axes = [-1, 0]}\n",
                width, width, width));
        EXPECT_COUNT(result, "arith.dot", (width + 31) / 32);
        expect_same(&result, (Call){1, width, 1, width, .x = width - 1});
    }
}
