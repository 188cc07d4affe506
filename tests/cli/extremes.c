/* Indexes at the ends of 64 bits, in params, consts and data. Each case states its result, and is
 * run by the reference, with no schedule, and under the automatic and a vectorized one. */
#include "support/shell.h"

#include <criterion/criterion.h>
#include <string.h>

#define MOST "9223372036854775807"
#define LEAST "-9223372036854775808"

/* `shown` is part of what a run prints, whether that is the output or an error. */
typedef struct {
    const char *body, *lo, *hi, *shown;
} Extreme;

static const char preamble[] = "const MOST = " MOST "\nconst LEAST = " LEAST "\n"
                               "param lo: index\nparam hi: index\n"
                               "input a: i64[N]\ninput los: i64[N]\ninput his: i64[N]\n"
                               "output o: i64[N]\n"
                               "array ramp: i64[N] pad wrap\nramp[i] = i64(i)\n";

/* `a` holds four ones, `los` four of `lo`, and `his` four of `hi`. */
static void expect_extremes(const Extreme *cases, int count)
{
    static const char *const ways[] = {"--reference", "plain.sched", "", "lanes.sched"};
    Shell shell = shell_open();
    shell_write(&shell, "plain.sched", "");
    shell_write(&shell, "lanes.sched", "vectorize o:0 [i = 8]\n");
    for (const Extreme *at = cases; at < cases + count; at++) {
        shell_write(&shell, "k.alg", arena_format(shell.arena, "%s%s\n", preamble, at->body));
        for (int way = 0; way < COUNT_OF(ways); way++) {
            Outcome outcome =
                shell_run(&shell,
                          "tegel run k.alg %s N=4 lo=%s hi=%s a=random:1..=1 los=random:%s..=%s "
                          "his=random:%s..=%s",
                          ways[way], at->lo, at->hi, at->lo, at->lo, at->hi, at->hi);
            cr_expect(strstr(outcome.output, at->shown) && outcome.status == (*at->shown != '['),
                      "%s, with %s and %s, run %s: %s", at->body, at->lo, at->hi, ways[way],
                      outcome.output);
        }
    }
    shell_close(&shell);
}

Test(extremes, comparisons)
{
    static const Extreme cases[] = {
        {"o[i] = i64(i <= hi) + 2 * i64(i > lo)", LEAST, MOST, "[3, 3, 3, 3]"},
        {"o[i] = i64(i <= lo) + 2 * i64(i >= hi)", LEAST, MOST, "[0, 0, 0, 0]"},
        {"o[i] = i64(i <= MOST) + 2 * i64(i - 2 > LEAST)", "0", "0", "[3, 3, 3, 3]"},
        {"o[i] = i64(i < his[0]) + 2 * i64(los[i] < i)", LEAST, MOST, "[3, 3, 3, 3]"},
        {"o[i] = i64(i // 1000 < hi)", "0", MOST, "[1, 1, 1, 1]"},
        {"t[k] = i64(k)\no[i] = if i // 1000 < hi then t[i] else 9", "0", MOST, "[0, 1, 2, 3]"},
        {"t[k] = i64(k)\no[i] = if 1000 * max(min(i, hi), 0) >= 1000 then t[i] else 9", "0", MOST,
         "[9, 1, 2, 3]"},
        {"o[i] = i64(lo + i < hi - i)", LEAST, MOST, "[1, 1, 1, 1]"},
        {"o[i] = i64(lo + i < hi)", "9223372036854775805", MOST, "[1, 1, 0, 1]"},
        {"o[i] = i64((if a[i] < 0 then i else LEAST) == LEAST)", "0", "0", "[1, 1, 1, 1]"},
        {"o[i] = i64(argmin(if k == i then lo else hi for k in 0..N)) + 0", LEAST, MOST,
         "[0, 1, 2, 3]"},
    };
    expect_extremes(cases, COUNT_OF(cases));
}

Test(extremes, arithmetic)
{
    static const Extreme cases[] = {
        {"o[i] = i64(MOST % (i - 8))", "0", "0", "[-1, 0, -5, -3]"},
        {"o[i] = i64(MOST // (i - 8) + MOST // 8)", "0", "0",
         "[-1, -164703072086692426, -384307168202282327, -691752902764108187]"},
        {"o[i] = i64(lo // -2 >> 60) + i64(i)", LEAST, "0", "[4, 5, 6, 7]"},
        {"o[i] = i64((hi + i) % 3)", "0", MOST, "[1, 1, 2, 0]"},
        {"o[i] = i64((i - 1) % hi)", "0", MOST, "[9223372036854775806, 0, 1, 2]"},
        {"let p = N * N * N * N * N\no[i] = i64(i * p * p * p * 4294967296 > 0)", "0", "0",
         "[0, 1, 0, 0]"},
        {"t[k] = i64(k * 4194304 > 0)\no[i] = t[i + 2199023255550]", "0", "0", "[1, 1, 0, 0]"},
        {"o[i] = i64(clamp(i, lo, hi))", LEAST, MOST, "[0, 1, 2, 3]"},
        {"o[i] = i64(i * index(i32(lo)) * index(i32(hi)) < 0)", "2147483647", "2147483647",
         "[0, 0, 0, 1]"},
    };
    expect_extremes(cases, COUNT_OF(cases));
}

Test(extremes, subscripts)
{
    static const Extreme cases[] = {
        {"o[i] = ramp[hi - i]", "0", MOST, "[3, 2, 1, 0]"},
        {"o[i] = ramp[LEAST] + ramp[MOST]", "0", "0", "[3, 3, 3, 3]"},
        {"o[i] = ramp[min(i, hi)] + a[max(i, lo)]", LEAST, MOST, "[1, 2, 3, 4]"},
        {"o[i] = a[hi]", "0", "9223372036854775806", "9223372036854775806"},
        {"o[i] = a[los[i]]", LEAST, "0", LEAST},
        {"t[k] = i64(k)\no[i] = t[i + hi]", "0", MOST, "overflow"},
        {"t[k] = i64(k)\no[i] = t[max(i, hi) - lo]", "4611686018427387904", MOST, "overflow"},
    };
    expect_extremes(cases, COUNT_OF(cases));
}

Test(extremes, empty_ranges)
{
    static const Extreme cases[] = {
        {"o[i] = sum(a[k] for k in max(lo, 0)..min(hi, N))", MOST, "-2", "[0, 0, 0, 0]"},
        {"o[i] = sum(a[k] for k in lo..hi)", MOST, LEAST, "[0, 0, 0, 0]"},
        {"o[i] = sum(a[k] for k in reverse(lo..=hi))", "1", LEAST, "[0, 0, 0, 0]"},
        {"o[i] = sum(a[k] for k in i..hi)", "0", LEAST, "[0, 0, 0, 0]"},
        {"o[i] = 1 + sum(a[k] for k in los[i]..his[i])", MOST, LEAST, "[1, 1, 1, 1]"},
        {"t[k] = a[k]\no[i] = t[i] + sum(t[k] for k in lo..hi)", MOST, LEAST, "[1, 1, 1, 1]"},
        {"t[k] = a[k]\no[i] = t[i] + sum(t[k] for k in lo..hi)", MOST, MOST, "[1, 1, 1, 1]"},
        {"t[k] = i64(k)\no[i] = t[i] + sum(t[N - 9000 * k] for k in max(lo, 0)..min(hi, N))", MOST,
         LEAST, "[0, 1, 2, 3]"},
        {"o[i] = 7\no[k] = 1 for k in lo..hi", MOST, LEAST, "[7, 7, 7, 7]"},
    };
    expect_extremes(cases, COUNT_OF(cases));
}

Test(extremes, ranges_that_run_off_an_array)
{
    static const Extreme cases[] = {
        {"o[i] = sum(a[k] for k in max(lo, 0)..min(hi, N))", LEAST, MOST, "[4, 4, 4, 4]"},
        {"t[k] = i64(k)\no[i] = sum(t[9000 * k] for k in max(lo, 0)..min(hi, N))", LEAST, MOST,
         "[54000, 54000, 54000, 54000]"},
        {"o[i] = sum(a[k] for k in 0..hi)", "0", MOST, "a is read at 0.." MOST},
        {"o[i] = sum(a[k] for k in lo..hi)", LEAST, MOST, "a is read at " LEAST ".." MOST},
        {"o[i] = sum(a[k] for k in 0..=hi)", "0", MOST, "a is read at 0.." MOST},
        {"o[i] = 1 + sum(a[k] for k in los[i]..his[i])", "0", MOST, "error"},
        /* With lanes along k, any of the first vector's subscripts may be the one that is named. */
        {"o[i] = 1 + sum(a[k] for k in los[i]..=his[i])", LEAST, MOST, "-9223372036854775"},
    };
    expect_extremes(cases, COUNT_OF(cases));
}

Test(extremes, short_ranges_far_out)
{
    static const Extreme cases[] = {
        {"o[i] = sum(i64(hi - k) for k in lo..hi)", "9223372036854775804", MOST, "[6, 6, 6, 6]"},
        {"o[i] = sum(ramp[k] for k in hi - 2..=hi)", "0", MOST, "[6, 6, 6, 6]"},
        {"o[i] = sum(i64(1) for k in MOST - 2..=MOST)", "0", "0", "[3, 3, 3, 3]"},
        {"at[i] = argmax(k % 3 for k in reverse(lo..lo + 3))\no[i] = i64(at[i] - lo)", LEAST, "0",
         "[1, 1, 1, 1]"},
        {"o[i] = 1 + sum(i64(k % 4) for k in los[i] * i64(i)..los[i] * i64(i) + 2)",
         "2305843009213693953", "0", "[2, 4, 6, 4]"},
        {"t[i] = sum(i64(1) for k in lo..max(lo, lo + i))\no[i] = t[i]", "9223372036854775804", "0",
         "[0, 1, 2, 3]"},
        {"t[i] = sum(i64(1) for k in 0..(i ^ 1) % 1000000000000)\no[i] = t[i]", "0", "0",
         "[1, 0, 3, 2]"},
        {"o[i] = sum(i64(1) for k in (1 << 56) - 2..(1 << 56) + 3)", "0", "0", "[5, 5, 5, 5]"},
        {"let far = index(i32(hi))\no[i] = sum(i64(k % 4) for k in i * far..i * far + 2)", "0",
         "2147483645", "[1, 3, 5, 3]"},
    };
    expect_extremes(cases, COUNT_OF(cases));
}

Test(extremes, a_copy_leaves_out_padding_between_distant_reads)
{
    static const char *const cases[][2] = {
        {"edge", "[13, 14, 15, 16]"},      {"7", "[12, 13, 14, 15]"},
        {"wrap", "[11, 13, 15, 13]"},      {"reflect", "[11, 13, 15, 15]"},
        {"symmetric", "[11, 13, 15, 16]"},
    };
    Shell shell = shell_open();
    shell_write(&shell, "k.sched", "b[i] = copy a\nvectorize o [i = 8]\n");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        shell_write(&shell, "k.alg",
                    arena_format(shell.arena,
                                 "param far: index\noutput o: i32[N]\narray a: i32[N] pad %s\n"
                                 "a[i] = i32(i) + 5\no[i] = a[i] + a[i + far]\n",
                                 cases[i][0]));
        Outcome outcome = shell_run(&shell, "tegel run k.alg k.sched N=4 far=1200000000001");
        cr_expect(strstr(outcome.output, cases[i][1]), "pad %s: %s", cases[i][0], outcome.output);
    }
    shell_close(&shell);
}

/* The reference takes every step, so it is left out. */
Test(extremes, a_filter_ends_an_endless_range)
{
    static const char *const cases[][2] = {
        {"o[i] = i64(sum(f32(a[k]) for k in 0..hi where k < N))", "[4, 4, 4, 4]"},
        {"o[i] = sum(a[i + k] for k in 0..=hi where i + k < N)", "[4, 3, 2, 1]"},
        {"o[i] = 2 * sum(a[k] for k in reverse(i..hi) where N - k > 0)", "[8, 6, 4, 2]"},
        {"o[i] = sum(a[k] * i64(k) for k in lo..hi where 0 <= k <= i)", "[0, 1, 3, 6]"},
        {"o[i] = i64(argmax(a[k] for k in lo..=hi where k >= i and k < N))", "[0, 1, 2, 3]"},
        {"o[i] = 0\no[k] += a[k] for k in 0..hi where k < N - 1", "[1, 1, 1, 0]"},
    };
    Shell shell = shell_open();
    shell_write(&shell, "plain.sched", "");
    shell_write(&shell, "lanes.sched", "vectorize o:0 [i = 4]\n");
    for (int i = 0; i < 3 * COUNT_OF(cases); i++) {
        shell_write(&shell, "k.alg",
                    arena_format(shell.arena, "%s%s\n", preamble, cases[i / 3][0]));
        Outcome outcome = shell_run(&shell,
                                    "timeout 60 tegel run k.alg %s N=4 lo=" LEAST " hi=" MOST
                                    " a=random:1..=1 los=random his=random",
                                    (const char *[]){"", "plain.sched", "lanes.sched"}[i % 3]);
        cr_expect(strstr(outcome.output, cases[i / 3][1]), "%s: %s", cases[i / 3][0],
                  outcome.output);
    }
    shell_close(&shell);
}

/* The reference takes all of these steps, and its runs start from the first. */
Test(extremes, a_cut_range_keeps_its_runs)
{
    Shell shell = shell_open();
    shell_write(&shell, "plain.sched", "");
    shell_write(&shell, "k.alg",
                "param lo: i64\nparam hi: i64\ninput a: f32[N]\noutput s: f32[]\n"
                "s[] = sum(a[k] for k in lo..hi where 0 <= k < N)\n");
    const char *run = "tegel run k.alg %s N=5000 lo=-9000001 hi=9000001 a=random";
    Outcome wanted = shell_run(&shell, run, "--reference");
    cr_assert_eq(wanted.status, 0, "%s", wanted.output);
    cr_expect_str_eq(shell_run(&shell, run, "plain.sched").output, wanted.output);
    shell_close(&shell);
}
