/* Each program here has an i32 input of N elements, a param p, and an i32 output of fixed size. */
#include "evaluate/reference/reference.h"

#include <criterion/criterion.h>
#include <string.h>

static Arena *arena;

static void open_arena(void)
{
    arena = arena_create();
}

static void close_arena(void)
{
    arena_destroy(arena);
}

TestSuite(reference, .init = open_arena, .fini = close_arena, .timeout = 120);

typedef struct {
    int32_t *elements;
    int64_t count;
    int32_t p;
} Given;

#define GIVEN(...) ((Given){(int32_t[]){__VA_ARGS__}, COUNT_OF(((int32_t[]){__VA_ARGS__})), 0})

/* The body starts on line 4. */
static Bounds *analyse(const char *pad, int outputs, const char *body)
{
    const char *text = arena_format(
        arena, "input a: i32[N] %s\nparam p: i32\noutput out: i32[%d]\n%s\n", pad, outputs, body);
    Diagnostics diagnostics = {.arena = arena};
    Source *source = source_from_text(arena, "test.alg", text, strlen(text));
    Algorithm *algorithm = algorithm_read(arena, source, &(Defines){0}, &diagnostics);
    Bounds *bounds = algorithm ? bounds_analyse(arena, algorithm, &diagnostics) : NULL;
    Text errors = {.arena = arena};
    diagnostics_render(&diagnostics, &errors, false);
    cr_assert(bounds, "%s", text_string(&errors));
    return bounds;
}

/* The output's elements with spaces between, or the error. */
static const char *run(const Bounds *bounds, Given given)
{
    int32_t out[32];
    void *arguments[] = {given.elements, &given.p, out, &given.count};
    Text text = {.arena = arena};
    if (!reference_run(bounds, arguments, &text))
        return text_string(&text);
    const Array *output = bounds->algorithm->arguments.items[2].array;
    for (int i = 0; i < output->shape[0]->constant.i; i++)
        text_format(&text, "%s%d", i ? " " : "", out[i]);
    return text_string(&text);
}

static void expect_result(const char *body, Given given, const char *expected)
{
    int outputs = 1;
    for (const char *at = expected; *at; at++)
        outputs += *at == ' ';
    const char *result = run(analyse("", outputs, body), given);
    cr_expect_str_eq(result, expected, "%s\ngave %s", body, result);
}

static void expect_to_hold(const char *text, const char *part)
{
    cr_expect(strstr(text, part), "no \"%s\" in:\n%s", part, text);
}

Test(reference, pads_as_numpy_does_at_any_distance)
{
    static const char *const cases[][3] = {
        {"pad edge", "1 1 1 1 1 1 1 1 2 3 3 3 3 3 3", "5 5 5"},
        {"pad reflect", "2 3 2 1 2 3 2 1 2 3 2 1 2 3 2", "5 5 5"},
        {"pad symmetric", "1 1 2 3 3 2 1 1 2 3 3 2 1 1 2", "5 5 5"},
        {"pad wrap", "3 1 2 3 1 2 3 1 2 3 1 2 3 1 2", "5 5 5"},
        {"pad 9", "9 9 9 9 9 9 9 1 2 3 9 9 9 9 9", "9 5 9"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *pad = cases[i][0];
        cr_expect_str_eq(run(analyse(pad, 15, "out[i] = a[i - 7]"), GIVEN(1, 2, 3)), cases[i][1]);
        cr_expect_str_eq(run(analyse(pad, 3, "out[i] = a[i - 1]"), GIVEN(5)), cases[i][2]);
    }
}

Test(reference, only_a_constant_pads_an_empty_array)
{
    cr_expect_str_eq(run(analyse("pad 9", 1, "out[i] = a[i]"), (Given){0}), "9");
    expect_to_hold(run(analyse("pad wrap", 1, "out[i] = a[i]"), (Given){0}), "error");
}

Test(reference, reductions)
{
    Given given = GIVEN(3, 7, 1, 7);
    expect_result("out[i] = sum(a[k] for k in 0..i)", given, "0 3 10 11");
    expect_result("out[i] = 1 + prod(a[k] for k in 0..N where k != i)", given, "50 22");
    expect_result("out[i] = min(a[k] for k in 0..i)", given, "2147483647 3 3 1");
    expect_result("out[i] = sum(1 for j in 0..=i, k in j..index(a[j]))", given, "3 9 9");
    expect_result("out[i] = i32(argmax(a[k] for k in 0..i))", given, "-1 0 1 1 1");
    expect_result("out[i] = i32(argmax(a[k] for k in reverse(0..N)))", given, "3");
    expect_result("out[i] = i32(argmin([nan, inf, nan][k] for k in 0..=i))", given, "0 1 1");
    expect_result("out[i] = i32(any(a[k] == 1 for k in 0..=i))", given, "0 0 1");
}

Test(reference, a_sum_of_products_rounds_once_a_step)
{
    /* 4097 * 4097 needs 25 bits. */
    expect_result("t[i] = sum(f32(a[k]) * f32(abs(a[k])) for k in 0..N)\nout[i] = i32(t[i])",
                  GIVEN(-4096, 4097), "8193");
}

Test(reference, updates_run_in_order)
{
    Given given = GIVEN(2, 0, 2, 1);
    expect_result("out[i] = 0\nout[a[k]] += 1 for k in 0..N", given, "1 1 2");
    expect_result("out[i] = -1\nout[a[k]] = i32(k) for k in reverse(0..N)", given, "1 3 0");
    expect_result("out[i] = 0\nout[0] = out[0] * 10 + a[k] for k in 0..N where k != 2", given,
                  "201");
    expect_result("t[i, j] = 1\nt[i, i] = 5\nout[i] = t[i, 1] + t[i, 2]", given, "2 6 6 2");
    expect_result("f[i], g[i] = (0, 1)\n"
                  "f[i], g[i] = (g[i], f[i] + g[i]) for k in 0..10\n"
                  "out[i] = f[i]",
                  given, "55");
}

Test(reference, reads_only_the_chosen_arm)
{
    expect_result("out[i] = if a[i] < i32(N) then a[a[i]] else -1", GIVEN(1, 99), "99 -1");
}

Test(reference, shared_parts_and_unchanged_reductions_are_evaluated_once)
{
    Text body = {.arena = arena};
    text_add(&body, "out[i] = {\nlet v0 = a[i]\n");
    for (int i = 0; i < 40; i++)
        text_format(&body, "let v%d = max(v%d + v%d - v%d + a[k] for k in 0..N)\n", i + 1, i, i, i);
    text_add(&body, "v40 }");
    expect_result(text_string(&body), GIVEN(1, 2, 0), "81 82");
}

Test(reference, a_bad_read_names_its_place_and_who_asked)
{
    const char *body = "t[i] = a[a[i]]\nu[i] = t[i] + 1\nout[i] = u[i]";
    const char *error = run(analyse("", 2, body), GIVEN(0, 7));
    expect_to_hold(error, "test.alg:4:8: error: this reads a[7], but subscript 7 is outside 0..2");
    expect_to_hold(error, "test.alg:5:1: note: t is needed by u");
    expect_to_hold(error, "test.alg:6:1: note: u is needed by out");
}

Test(reference, lists_lets_and_writes_are_checked)
{
    expect_to_hold(run(analyse("", 1, "out[i] = [4, 5][a[i]]"), GIVEN(2)),
                   "subscript 2 is outside the list's range 0..2");
    expect_to_hold(run(analyse("", 1, "out[i] = [0, a[a[i]]][i]"), GIVEN(2)), "reads a[2]");
    expect_to_hold(run(analyse("", 1, "out[i] = { let x = a[a[i]]; 0 }"), GIVEN(2)), "reads a[2]");
    expect_to_hold(run(analyse("", 1, "out[i] = 0\nout[a[0]] = 1"), GIVEN(-1)), "writes out[-1]");
}

Test(reference, entry_checks_fail_the_call)
{
    expect_to_hold(run(analyse("", 1, "require p % 2 == 1\nout[i] = p"), GIVEN(0)), "test.alg:4:");
    expect_to_hold(run(analyse("", 3, "out[i] = a[i]"), GIVEN(0, 1)), "test.alg:4:");
}

Test(reference, an_array_too_large_for_memory_fails_the_call)
{
    const char *body = "t[i, j, k] = 1\nout[i] = t[0, 0, 0] + t[p, p, p]";
    expect_to_hold(run(analyse("", 2, body), (Given){.p = INT32_MAX}), "t is too large");
}

Test(reference, an_output_may_not_overlap_an_input)
{
    int32_t elements[3] = {0}, p = 0;
    int64_t count = 2;
    Text error = {.arena = arena};
    const Bounds *bounds = analyse("", 1, "out[i] = a[i]");
    cr_expect(reference_run(bounds, (void *[]){elements, &p, elements + 2, &count}, &error));
    cr_expect_not(reference_run(bounds, (void *[]){elements, &p, elements + 1, &count}, &error));
    expect_to_hold(text_string(&error), "out overlaps a");
}

Test(reference, a_box_that_is_too_small_is_the_compilers_fault)
{
    Bounds *bounds = analyse("", 3, "t[i] = i32(i)\nout[i] = t[i]");
    EACH (array, bounds->algorithm->arrays)
        if (array->kind == ARRAY_INTERMEDIATE)
            bounds->boxes[array->id].intervals[0].end = index_constant(bounds->affine, 2);
    expect_to_hold(run(bounds, GIVEN(0)), "bug in tegel");
}
