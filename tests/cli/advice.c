/* Following an error's help gives the program that was meant. Each test pastes in what is quoted.
 */
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

SHELL_SUITE(advice);

static Outcome run(const char *algorithm)
{
    shell_write(&shell, "k.alg", algorithm);
    return shell_run(&shell, "tegel run k.alg --reference");
}

/* What is quoted after the colon in the nth line of help. */
static const char *suggestion(const char *algorithm, int n)
{
    const char *output = run(algorithm).output, *rest = output, *line;
    while ((line = line_take(shell.arena, &rest)) && !(starts_with(line, "help:") && n-- == 0))
        continue;
    cr_assert(line && strstr(line, ": `"), "%s", output);
    const char *start = strstr(line, ": `") + strlen(": `");
    return arena_string(shell.arena, start, strcspn(start, "`"));
}

#define DATA "array a: i32[4]\na[i] = [3, 1, 4, 2][i]\n"
#define GRID "array e: i32[3, 3]\ne[y, x] = [[3, 1, 4], [1, 5, 9], [2, 6, 5]][y, x]\n"

Test(advice, completes_a_recurrence)
{
    static const char *const cases[][2] = {
        {DATA "output s: i32[4]\ns[i] = a[i]\ns[i] += s[i - 1]", "[3, 4, 8, 10]"},
        {DATA "output s: i32[4]\ns[i] = a[i]\ns[i] max= s[i + 1]", "[4, 4, 4, 2]"},
        {DATA "output s: i32[4] pad 0\ns[i] = 0\ns[i] = a[i] + s[i - 1]", "[3, 4, 8, 10]"},
        {DATA "output s: i32[4]\ns[i] = a[i]\ns[i] = 2 * s[i] + (if i > 0 then s[i - 1] else 0)",
         "[6, 8, 16, 20]"},
        {GRID "output d: i32[3, 3]\nd[y, x] = e[y, x]\nd[i, i] += d[i - 1, i - 1]",
         "[[3, 1, 4], [1, 8, 9], [2, 6, 13]]"},
        {GRID "output c: i32[3, 3] pad edge\nc[y, x] = e[y, x]\n"
              "c[y, x] += min(c[y - 1, x - 1], c[y - 1, x], c[y - 1, x + 1])",
         "[[3, 1, 4], [2, 6, 10], [4, 8, 11]]"},
        {GRID "output s: i32[3, 3] pad 0\ns[y, x] = e[y, x]\n"
              "s[y, x] += s[y - 1, x] + s[y, x - 1] - s[y - 1, x - 1]",
         "[[3, 4, 8], [4, 10, 23], [6, 18, 36]]"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        EXPECT_IN(
            run(arena_format(shell.arena, "%s %s", cases[i][0], suggestion(cases[i][0], 0))).output,
            cases[i][1]);
}

Test(advice, covers_every_element_of_a_recurrence_over_rows)
{
    static const char start[] = GRID "output o: i32[3]\nc[y, x] = e[y, x]\n"
                                     "c[y, x] += min(c[y - 1, max(x - 1, 0)], c[y - 1, x])";
    static const char end[] = "\no[x] = c[2, x]";
    const char *steps = suggestion(arena_format(shell.arena, "%s for y in 1..3%s", start, end), 0);
    EXPECT_IN(run(arena_format(shell.arena, "%s %s%s", start, steps, end)).output, "[6, 10, 11]");
}

Test(advice, keeps_a_stencil_on_the_old_values)
{
    static const char start[] = DATA "output o: i32[4]\narray u: i32[4] pad 0\nu[i] = a[i]\n";
    static const char *const cases[][2] = {
        {"u[i] = u[i - 1] + u[i + 1]", "[1, 7, 3, 4]"},
        {"u[i] *= u[(i - 1)] + u[1 + i] where i > 0", "[3, 7, 12, 8]"},
        {"u[i] += u[i + k] for k in -1..=1 where k != 0", "[4, 8, 7, 6]"},
        {"u[i] = u[3 - i]", "[2, 4, 1, 3]"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *next =
            suggestion(arena_format(shell.arena, "%s%s\no[i] = u[i]", start, cases[i][0]), 0);
        EXPECT_IN(run(arena_format(shell.arena, "%s%s\no[i] = next[i]", start, next)).output,
                  cases[i][1]);
    }
    const char *loop = suggestion(
        arena_format(shell.arena, "%su[i] += u[(i - 1)] + u[i + 1] for t in 0..2\no[i] = u[i]",
                     start),
        0);
    EXPECT_IN(run(arena_format(shell.arena, "%s%s\no[i] = u[i]", start, loop)).output,
              "[12, 19, 21, 13]");
}

Test(advice, defines_a_missing_function_as_libm_does)
{
    static const struct {
        const char *call;
        double (*exact)(double);
    } functions[] = {{"asinh(x)", asinh}, {"arccosh(x)", acosh}, {"atanhf(x)", atanh},
                     {"exp10(x)", exp10}, {"cbrt(x)", cbrt},     {"roundf(x)", round}};
    static const float xs[] = {0, 1e-9F, -1e-5F, 0.5F, -0.999F, 1, 2.5F, -30, 1e30F, INFINITY};
    for (int i = 0; i < COUNT_OF(functions); i++) {
        const char *use = arena_format(
            shell.arena,
            "output o: f32[10]\no[i] = { let x = f32([0, 1e-9, -1e-5, 0.5, -0.999, 1, 2.5, -30, "
            "1e30, inf][i]); f32(%s) }",
            functions[i].call);
        const char *output =
            run(arena_format(shell.arena, "%s\n%s", suggestion(use, 0), use)).output;
        char *at = strstr(output, "= [");
        cr_assert_not_null(at, "%s", output);
        at += strlen("= ");
        for (int j = 0; j < COUNT_OF(xs); j++) {
            float got = strtof(at + 1, &at), wanted = (float)functions[i].exact(xs[j]);
            cr_expect(got == wanted || fabsf(got / wanted - 1) < 2e-6 ||
                          (isnan(got) && isnan(wanted)),
                      "%s at %g is %g, not %g", functions[i].call, xs[j], got, wanted);
        }
    }
}

Test(advice, never_names_another_function)
{
    static const char *const names[] = {"sinc", "erfi", "cosd", "isin",
                                        "mad",  "sub",  "i0",   "bincount"};
    static const char use[] = "output o: f32[]\no[] = %s(1.0)";
    for (int i = 0; i < COUNT_OF(names); i++)
        EXPECT_IN(run(arena_format(shell.arena, use, names[i])).output, "it is not built in");
    EXPECT_IN(run(arena_format(shell.arena, use, "Flor")).output, "did you mean floor?");
}
