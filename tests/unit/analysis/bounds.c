/* Which of the four classes each subscript falls in, and which part of each array is needed. */
#include "analysis/restate.h"
#include "analysis/strict.h"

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

TestSuite(bounds, .init = open_arena, .fini = close_arena);

static Bounds *analyse(const char *body)
{
    const char *text = arena_format(arena,
                                    "input a: i32[N]\ninput b: i32[M]\ninput bytes: u8[N]\n"
                                    "input table: i32[256]\nparam p: i32\nparam scale: f32\n"
                                    "output out: i32[N]\n%s\n",
                                    body);
    Diagnostics diagnostics = {.arena = arena};
    Source *source = source_from_text(arena, "test.alg", text, strlen(text));
    Algorithm *algorithm = algorithm_read(arena, source, &(Defines){0}, &diagnostics);
    cr_assert(algorithm, "%s: %s", body, diagnostics.list.items[0]->remarks.items[0].message);
    return bounds_analyse(arena, algorithm, &diagnostics);
}

/* The worst class of any subscript in the program. */
static const char *class_of(const char *body)
{
    const Bounds *bounds = analyse(body);
    if (!bounds)
        return "refused";
    EACH (group, bounds->algorithm->groups)
        EACH (definition, group->definitions) {
            Exprs parts = definition_parts(arena, map_get(&bounds->strict, definition));
            EACH (part, parts)
                if (part->kind == EXPR_CHECK)
                    return "running";
        }
    return bounds->read_checks.count ? "on entry" : "proven";
}

static void expect_class(const char *wanted, const char *const *bodies, int count)
{
    for (int i = 0; i < count; i++)
        cr_expect_str_eq(class_of(bodies[i]), wanted, "%s is %s", bodies[i], class_of(bodies[i]));
}

Test(bounds, proven_subscripts_cost_nothing)
{
    static const char *const bodies[] = {
        "out[i] = a[N - 1 - i] + a[i // 2]",
        "out[i] = table[bytes[i]]",
        "out[i] = table[bytes[i] + 1]",
        "out[i] = table[a[i] & 255] + table[a[i] % 256]",
        "out[i] = a[clamp(i + p, 0, N - 1)] + a[min(i + 1, N - 1)] + a[max(i - 1, 0)]",
        "out[i] = a[(i + p) % N]",
        "out[i] = if i > 0 then a[i - 1] else 0",
        "out[i] = if 0 <= a[i] < M then b[a[i]] else 0",
        "out[i] = i32(i + 1 < N and a[i + 1] > 0)",
        "out[i] = sum(a[i + r] for r in -2..=2 where 0 <= i + r < N)",
        "out[i] = sum(a[j] for j in 0..=i)",
        "require M >= N + 2\nout[i] = b[i + 2]",
        "input flat: i32[N * M]\nout[i] = sum(flat[i * M + j] for j in 0..M)",
        "out[i] = [1, 2, 3][i % 3]",
        "out[i] = 0\nout[j] += out[j - 1] for j in 1..N",
        "at[i] = clamp(a[i], 0, N - 1)\nout[i] = a[at[i]]",
        "at[i] = a[i] & 127\nnext[i] = at[i] + 128\nout[i] = table[next[i]]",
        "at[i] = argmin(a[i] ^ j for j in 0..9)\nout[i] = table[at[i] + 1]",
        "unused[i] = a[i + 1]\nout[i] = a[i]",
    };
    expect_class("proven", bodies, COUNT_OF(bodies));
}

Test(bounds, subscripts_that_are_never_in_range_are_refused)
{
    static const char *const bodies[] = {
        "out[i] = a[i + 1]",
        "out[i] = a[i - 1]",
        "out[i] = table[256]",
        "f[i] = a[i]\nout[i] = f[i + 1]",
        "out[i] = sum(a[i + r] for r in 0..3)",
        "out[i] = 0\nout[j + 1] += 1 for j in 0..N",
        "f[i] = 1\nout[i] = f[a[i]]",
    };
    expect_class("refused", bodies, COUNT_OF(bodies));
}

Test(bounds, what_sizes_decide_is_checked_on_entry)
{
    static const char *const bodies[] = {
        "out[i] = b[i]",
        "out[i] = a[2 * i]",
        "out[i] = table[i]",
        "out[i] = a[i + p]",
        "out[i] = b[clamp(i, 0, M - 1)]",
        "out[i] = a[i32(floor(f32(i) / scale))]",
        "input padded: i32[M] pad edge\nout[i] = padded[i]",
        "out[i] = 0\nout[j] += b[j] for j in 0..M",
    };
    expect_class("on entry", bodies, COUNT_OF(bodies));
}

Test(bounds, the_rest_is_checked_as_it_runs)
{
    static const char *const bodies[] = {
        "out[i] = b[a[i]]",
        "out[i] = a[bytes[i]]",
        "out[i] = table[i32(bytes[i]) + 1]",
        "out[i] = if a[i] > 0 then a[i + 1] else 0",
        "out[i] = if a[i] < M then b[a[i]] else 0",
        "out[i] = sum(b[j] for j in 0..a[i])",
        "out[i] = [1, 2, 3][a[i]]",
        "at[i] = a[i] & 255\nat[i] += 1\nout[i] = table[at[i]]",
        "at[i] = a[i] & 255\nat[0] = 256\nout[i] = table[at[i]]",
        "array at: i32[N] pad 256\nat[i] = a[i] & 255\nout[i] = table[at[i + 1]]",
        "out[i] = 0\nout[a[j]] += 1 for j in 0..N",
    };
    expect_class("running", bodies, COUNT_OF(bodies));
}

static Interval needed_of_f(const Bounds *bounds)
{
    const Array *f = NULL;
    EACH (array, bounds->algorithm->arrays)
        f = strcmp(array->name, "f") == 0 ? array : f;
    cr_assert(f);
    return bounds->boxes[f->id].intervals[0];
}

Test(bounds, boxes_are_what_the_readers_need)
{
    static const struct {
        const char *body, *box;
    } cases[] = {
        {"f[i] = 1\nout[i] = f[i - 1] + f[i + 2]", "-1..N + 2"},
        {"f[i] = 1\ng[i] = f[2 * i]\nout[i] = g[i + 1]", "2..2 * N + 1"},
        {"f[i] = 1\nout[i] = f[bytes[i]]", "0..256"},
        {"f[i] = 1\nout[i] = f[clamp(a[i], -3, 3)]", "-3..4"},
        {"f[i] = 1\nat[i] = clamp(a[i], 10, 20)\nout[i] = f[at[i]]", "10..21"},
        {"f[i] = 1\nat[i] = clamp(index(a[i]), 2, M + 2)\nout[i] = f[at[i]]", "2..M + 3"},
        {"require p >= 0\nf[i] = 1\nout[i] = f[clamp(a[i], 0, p) + 1]", "1..p + 2"},
        {"f[i] = 1\nout[i] = sum(f[i - j] for j in 0..=i)", "0..N"},
        {"array f: i32[N] pad edge\nf[i] = 1\nout[i] = f[i - 5] + f[i + 5]", "0..N"},
        {"f[i] = 0\nf[bytes[j]] += 1 for j in 0..N\nout[i] = f[3]", "0..256"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const Bounds *bounds = analyse(cases[i].body);
        cr_assert(bounds, "%s", cases[i].body);
        Interval needed = needed_of_f(bounds);
        const char *box = arena_format(arena, "%s..%s", index_text(bounds->affine, needed.start),
                                       index_text(bounds->affine, needed.end));
        cr_expect_str_eq(box, cases[i].box, "%s needs %s", cases[i].body, box);
    }
}

Test(bounds, a_restated_bound_translates_back)
{
    const Bounds *bounds = analyse("f[i] = 1\nout[i] = f[min(3 * i, M) // 2 + p % 5]");
    const Index *end = needed_of_f(bounds).end;
    cr_expect_not(index_is_constant(end));
    cr_expect_eq(translate(bounds->translator, index_restate(bounds->algorithm->pool, end)), end);
}
