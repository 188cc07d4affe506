/* What a sum comes to when it is long, or its terms are narrow. */
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

SHELL_SUITE(sums);

/* The first number of the only output. `way` is a schedule's text, an option, or NULL for neither.
 */
static double run(const char *algorithm, const char *way, const char *arguments)
{
    bool is_script = way && !starts_with(way, "--");
    shell_write(&shell, "k.alg", algorithm);
    if (is_script)
        shell_write(&shell, "k.sched", way);
    const char *output = shell_expect(&shell, "tegel run k.alg %s %s",
                                      is_script ? "k.sched"
                                      : way     ? way
                                                : "",
                                      arguments);
    const char *value = strstr(output, "= ");
    cr_assert(value, "%s", output);
    return strtod(value + 2 + strspn(value + 2, "["), NULL);
}

static void expect_everywhere(const char *algorithm, const char *arguments, double wanted)
{
    static const char *const ways[] = {"--reference", "", NULL};
    for (int i = 0; i < COUNT_OF(ways); i++) {
        double got = run(algorithm, ways[i], arguments);
        cr_expect_eq((float)got, (float)wanted, "%s\ngives %.9g the %dth way", algorithm, got, i);
    }
}

static float add_up(int steps)
{
    float total = 0;
    for (int i = 0; i < steps; i++)
        total += 0.7F;
    return total;
}

Test(sums, runs_start_after_16384_steps)
{
    static const struct {
        const char *sizes;
        int runs, rest;
    } cases[] = {{"H=1 W=16384", 0, 16384},
                 {"H=4 W=4096", 0, 16384},
                 {"H=1 W=16385", 16, 1},
                 {"H=1 W=100000", 97, 672}};
    shell_write(&shell, "plain.sched", "");
    shell_write(&shell, "k.alg",
                "param H: index\nparam W: index\noutput o: f32[]\n"
                "o[] = sum(0.7 for y in 0..H, x in 5..W + 5)\n");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        float wanted = (float)((double)add_up(1024) * cases[i].runs + add_up(cases[i].rest));
        for (int way = 0; way < 2; way++) {
            const char *output = shell_expect(&shell, "tegel run k.alg %s %s",
                                              way ? "plain.sched" : "--reference", cases[i].sizes);
            cr_expect_eq(strtof(strstr(output, "= ") + 2, NULL), wanted, "%s: %s", cases[i].sizes,
                         output);
        }
    }
}

typedef struct {
    const char *body, *schedule;
} Scheduled;

Test(sums, long_ones_are_accurate_wherever_they_stand)
{
    static const char row[] = "o[i] = sum(v for k in 0..A * B)";
    static const char grid[] = "o[i] = sum(v for y in 0..A, x in 0..B)";
    static const Scheduled cases[] = {
        {row, NULL},
        {row, ""},
        {row, "vectorize o [i = 4]"},
        {row, "vectorize o [k = 3]"},
        {row, "tile o [k = 100]; vectorize o [i = 4, k = 5]"},
        {row, "%p = tile o [k = 8]; split_reduction %p"},
        {row, "%p = tile o [k = 3000000]; split_reduction %p; parallel %p"},
        {row, "_, %p = tile o [k = 4, k = 2]; split_reduction %p"},
        {row, "tile o [k = 4]; vectorize o [i = 1, k = 4]"},
        {grid, NULL},
        {grid, ""},
        {grid, "tile o [x = 1, y = 1]"},
        {grid, "tile o [y = 1]; vectorize o [i = 1, x = 2] along x"},
        {grid, "tile o [y = 1, i = 1, x = 2]; vectorize o"},
        {"o[i] = 2 * sum(v / 2 for k in reverse(0..A * B))", NULL},
        {"o[i] = 1 * sum(v for k in i..i + n)", "vectorize o [i = 4]"},
        {"o[i] = sum(v for k in i..i + n)", "tile o [i = 4, k = 1]; vectorize o"},
        {"o[i] = 0\no[i] += v for k in 0..A * B", NULL},
        {"o[i] = 0\no[B - 4] += v for k in 0..A * B", ""},
        {"o[i], p[i] = (0, 0)\no[i], p[i] += (v, 1) for k in 0..A * B", ""},
        {"m[i] = n\no[i] = sum(v for k in 0..m[i])", NULL},
    };
    for (const Scheduled *at = cases; at < cases + COUNT_OF(cases); at++) {
        const char *algorithm = arena_format(shell.arena,
                                             "param v: f32\nparam A: index\nparam B: index\nparam "
                                             "n: i32 = 6000000\noutput o: f32[3]\n%s\n",
                                             at->body);
        double got = run(algorithm, at->schedule, "v=0.7 A=1500000 B=4");
        cr_expect_lt(fabs(got / 4.2e6 - 1), 1e-4, "%s\nunder `%s` gives %.9g", at->body,
                     at->schedule ? at->schedule : "auto", got);
    }
    cr_expect_lt(
        fabs(run("output o: f32[]\nlet s = sum(f32(0.7) for k in 0..100000)\no[] = s\n", NULL, "") /
                 7e4 -
             1),
        1e-4);
}

Test(sums, any_tiles_keep_to_the_runs)
{
    static const char *const schedules[] = {
        "_, _, %k = tile C [i = 6, j = 32, k = 1]; vectorize C; unroll %k by 4",
        "tile C [k = 256]; tile C [i = 3, j = 16, k = 1]; vectorize C",
        "tile C [k = 384]; tile C [i = 3, j = 16, k = 1]; vectorize C",
        "tile C [k = 4096]; vectorize C [j = 16, k = 6]",
    };
    for (int i = 0; i < COUNT_OF(schedules); i++) {
        shell_write(&shell, "k.sched", schedules[i]);
        shell_expect(&shell,
                     "tegel check $ROOT/examples/matmul.alg k.sched M=7 N=17 K=20011 --exact");
    }
}

Test(sums, halves_are_added_in_f32)
{
    static const char *const bodies[] = {
        "o[i] = sum(x[k] for k in 0..N)",
        "o[i] = 1 * sum(x[k] for k in 0..N)",
        "o[i] = 0\no[i] += x[k] for k in 0..N",
        "let s = sum($T(1) for k in 0..4096)\no[i] = s",
    };
    for (int i = 0; i < 2 * COUNT_OF(bodies); i++) {
        const char *type = i % 2 ? "bf16" : "f16";
        const char *body = bodies[i / 2], *hole = strstr(body, "$T");
        if (hole)
            body = arena_format(shell.arena, "%.*s%s%s", (int)(hole - body), body, type, hole + 2);
        const char *algorithm = arena_format(
            shell.arena,
            "input x: %s[N]\narray o: %s[2]\noutput wide: f32[2]\n%s\nwide[i] = f32(o[i])\n", type,
            type, body);
        expect_everywhere(algorithm, "x=random:1..=1 N=4096", 4096);
        if (i < 2) {
            cr_expect_eq(run(algorithm, "tile o [k = 3, i = 1]", "x=random:1..=1 N=4096"), 4096);
            cr_expect_eq(
                run(algorithm, "%p = tile o [k = 1]; split_reduction %p", "x=random:1..=1 N=4096"),
                4096);
        }
    }
}

Test(sums, integers_are_widened_for_a_conversion)
{
    static const struct {
        const char *type, *value, *result;
        double wanted;
    } cases[] = {
        {"u8", "200", "f64(u32(sum(a[k] for k in 0..N)))", 600},
        {"u8", "200", "f64(sum(a[k] for k in 0..N))", 600},
        {"u8", "200", "f64(sum(a[k] for k in 0..3))", 600},
        {"u8", "200", "f64(sum(a[0] for k in 0..400))", 80000},
        {"u8", "200", "f64(saturate(i16, sum(a[0] for k in 0..400)))", 32767},
        {"i8", "-100", "f64(index(sum(a[k] for k in 0..N)))", -300},
        {"i8", "-100", "f64(sum(a[k] for k in 0..3))", -300},
        {"i32", "2000000000", "f64(sum(a[k] for k in 0..N))", 6e9},
        {"u32", "4000000000", "f64(sum(a[k] for k in 0..3))", 12e9},
        {"u8", "200", "converted", 600},
        /* Neither of these is the whole operand of a conversion that widens. */
        {"u8", "200", "f64(sum(a[k] for k in 0..N) + 0)", 88},
        {"u8", "200", "f64(i8(sum(a[k] for k in 0..N)))", 88},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        expect_everywhere(
            arena_format(shell.arena,
                         "input a: %s[N]\nparam p: u8 = 200\noutput o: f64[]\n"
                         "let converted = f64(sum(p for k in 0..3))\no[] = %s\n",
                         cases[i].type, cases[i].result),
            arena_format(shell.arena, "a=random:%s..=%s N=3", cases[i].value, cases[i].value),
            cases[i].wanted);
}

Test(sums, check_accepts_an_answer_more_accurate_than_the_written_order)
{
    shell_write(&shell, "k.alg",
                "input a: f32[N]\noutput o: f32[]\no[] = sum(a[k] for k in 0..N)\n");
    shell_write(&shell, "k.sched", "vectorize o [k = 64]\n");
    cr_assert_gt(fabs(add_up(16384) / (16384 * 0.7) - 1), 1e-4);
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched a=random:0.7..=0.7 N=16384"),
              "reordered");
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched N=4000000"), "reordered");
    Outcome strict =
        shell_run(&shell, "tegel check k.alg k.sched a=random:0.7..=0.7 N=16384 --tolerance 1e-9");
    EXPECT_IN(strict.output, "WRONG");
}
