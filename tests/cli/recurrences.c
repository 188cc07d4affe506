/* Scans and recurrences keep their state in registers, and work that is not wanted is not done. */
#include "support/suite.h"

#include <stdlib.h>

SHELL_SUITE(recurrences);

/* Checks the pair natively and at every stage, and returns the loop stage's text. */
static const char *lower(const char *algorithm, const char *schedule, const char *verdict)
{
    shell_write(&shell, "k.alg", algorithm);
    shell_write(&shell, "k.sched", schedule);
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --stages"), verdict);
    return shell_expect(&shell, "tegel compile k.alg k.sched --target x86-64-v3 --emit loop");
}

/* How many lines have both. */
static int count_lines(const char *text, const char *first, const char *second)
{
    int count = 0;
    for (const char *line; (line = line_take(shell.arena, &text));)
        count += strstr(line, first) && strstr(line, second);
    return count;
}

static const char integral[] = "input img: u8[H, W]\noutput out: i32[H, W]\n"
                               "out[y, x] = i32(img[y, x])\n"
                               "out[y, x] += out[y, x - 1] for x in 1..W\n"
                               "out[y, x] += out[y - 1, x] for y in 1..H\n";

static const char smoothing[] = "input a: f32[N]\noutput out: f32[N]\nout[i] = a[i]\n"
                                "out[i] = out[i - 1] + (a[i] - out[i - 1]) * 0.25 for i in 1..N\n";

Test(recurrences, what_a_step_reads_back_is_carried_past_the_pad)
{
    const char *text =
        lower("input a: f32[N]\noutput out: f32[N] pad 0\nout[i] = a[i]\n"
              "out[i] = out[i] - 0.5 * out[i - 1] + 0.25 * out[i - 2] for i in 0..N\n",
              "", "exact");
    /* In the interior, and at the edge. */
    cr_expect_eq(count_lines(text, "loop.accumulate", ": f32, f32, f32 ("), 2);
    text = lower(smoothing, "%i = tile out:1 [i = 1]\nunroll %i by 4\n", "exact");
    cr_expect_eq(count_lines(text, "loop.accumulate", ": f32 ("), 2);
}

Test(recurrences, what_is_carried_joins_a_minimum_last)
{
    const char *text = lower("input a: i32[N]\ninput b: i32[N]\noutput out: i32[N]\nout[i] = 0\n"
                             "out[i] = min(out[i - 1] + 1, a[i], b[i]) for i in 1..N\n",
                             "", "exact");
    const char *minimum = strstr(strstr(text, "(%i: index, "), "tiny.min");
    for (int i = 0; i < 2; i++) {
        minimum = strchr(minimum, '%') + 1;
        EXPECT_IN(text, arena_format(shell.arena, "%%%ld = tile.load", strtol(minimum, NULL, 10)));
    }
}

Test(recurrences, a_scan_in_lanes_doubles_and_carries_its_last_lane)
{
    const char *text = lower(integral, "vectorize out:1 [x = 8] along x\n", "exact");
    cr_expect_eq(count_lines(text, "tile.slice", "!tile.tile<8xi32>"), 2 * 3);
    cr_expect_eq(count_lines(text, "tile.slice", "{from = 7} : i32"), 1);
}

Test(recurrences, every_form_of_scan_is_exact_on_integers_in_both_directions)
{
    static const char *const values[] = {"3 * P + a[i]", "a[i] - P * a[i]", "P * (a[i] | 1)",
                                         "min(a[i], P)", "out[i] ^ P ^ 5",  "P & ~a[i]"};
    for (int i = 0; i < 2 * COUNT_OF(values); i++)
        lower(arena_format(shell.arena,
                           "input a: i16[N]\noutput out: i16[N] pad 7\nout[i] = a[i] + 1\n"
                           "out[i] = { let P = out[i %s 1]; %s } for i in %s\n",
                           i % 2 ? "+" : "-", values[i / 2], i % 2 ? "reverse(0..N)" : "0..N"),
              "vectorize out:1 [i = 12]\n", "exact");
}

Test(recurrences, a_scan_of_interleaved_channels_keeps_them_apart)
{
    for (int i = 0; i < 6; i++)
        lower(arena_format(shell.arena,
                           "input a: i32[N, %d]\noutput out: i32[N, %d]\nout[i, c] = a[i, c]\n"
                           "out[i, c] += out[i %s 1, c] for i in %s\n",
                           2 + i / 2, 2 + i / 2, i % 2 ? "+" : "-",
                           i % 2 ? "reverse(0..N - 1)" : "1..N"),
              "vectorize out:1 [i = 16, c = 4] along i\n", "exact");
}

Test(recurrences, a_float_scan_in_lanes_is_reordered_unless_it_only_compares)
{
    lower("input a: f32[N]\noutput out: f32[N]\nout[i] = a[i]\n"
          "out[i] = max(out[i - 1], a[i]) for i in 1..N\n",
          "vectorize out:1 [i = 8]\n", "exact");
    lower(smoothing, "vectorize out:1 [i = 8]\n", "reordered");
    EXPECT_IN(shell_expect(&shell, "! tegel check k.alg k.sched --exact 2>&1"), "--exact forbids");
}

Test(recurrences, steps_that_do_not_affect_each_other_have_lanes)
{
    static const char form[] =
        "input a: u8[M, N]\noutput f: f32[M, N] pad %s\nf[t, x] = f32(a[t, x])\n"
        "f[t, x] += 0.5 * %s for t in %d..M, x in %s\n";
    static const struct {
        const char *pad, *read;
        int first;
        const char *range;
        bool has_lanes;
    } cases[] = {{"edge", "f[t - 1, x - 1]", 1, "0..N", true},
                 {"edge", "f[t - 1, x - 1]", 0, "0..N", false}, /* the first row is its own pad */
                 {"0", "f[t, x - index(a[t, 0])]", 0, "reverse(0..N)", true},
                 {"0", "f[t, x - index(a[t, 0])]", 0, "0..N", false},
                 {"0", "f[t, x - 32]", 0, "0..N", true},
                 {"0", "f[t, x - 31]", 0, "0..N", false}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *algorithm = arena_format(shell.arena, form, cases[i].pad, cases[i].read,
                                             cases[i].first, cases[i].range);
        if (cases[i].has_lanes) {
            EXPECT_IN(lower(algorithm, "vectorize f:1 [x = 32]\n", "exact"), "!tile.tile<32xf32>");
            continue;
        }
        shell_write(&shell, "k.alg", algorithm);
        EXPECT_IN(shell_expect(&shell, "! tegel check k.alg k.sched 2>&1"), "one after another");
    }
}

Test(recurrences, auto_gives_lanes_to_the_rows_of_a_dynamic_program)
{
    shell_write(&shell, "k.alg",
                "input e: f32[H, W]\noutput f: f32[H, W] pad edge\nf[y, x] = e[y, x]\n"
                "f[y, x] += min(f[y - 1, x - 1], f[y - 1, x + 1]) for y in 1..H, x in 0..W\n");
    shell_expect(&shell, "tegel auto k.alg H=500 W=1000 --exact >k.sched");
    EXPECT_IN(shell_expect(&shell, "cat k.sched"), "vectorize f:1 [x = ");
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched"), "exact");
}

Test(recurrences, a_sweep_is_tiled_together_with_the_definitions_before_it)
{
    const char *text = lower(integral, "%y = tile out [y = 2]\n", "exact");
    cr_expect_eq(count_of_text(text, "\n  loop.accumulate"), 1);
    shell_write(&shell, "k.sched", "%y = tile out [y = 2]\nparallel %y\n");
    EXPECT_IN(shell_expect(&shell, "! tegel check k.alg k.sched 2>&1"), "one after another");
    shell_write(&shell, "k.sched", "tile out [x = 8]\n");
    EXPECT_IN(shell_expect(&shell, "! tegel check k.alg k.sched 2>&1"), "not a pure dimension");
}

Test(recurrences, a_scan_slides_in_a_short_ring)
{
    static const char algorithm[] =
        "input img: u8[H, 16]\noutput out: u32[H - 3, 16]\ntable[y, x] = u32(img[y, x])\n"
        "table[y, x] += table[y - 1, x] for y in 1..H\nout[y, x] = table[y + 3, x] - table[y, x]\n";
    static const char slides[] = "fuse table into %row\nslide table along %row\n";
    const char *text = lower(
        algorithm, arena_format(shell.arena, "%%row = tile out [y = 1]\n%s", slides), "exact");
    EXPECT_IN(text, "!tile.buffer<4x16xu32>");
    /* A strip starts from the beginning, so there is no bound on its ring. */
    lower(algorithm,
          arena_format(shell.arena,
                       "%%strip, %%row = tile out [y = 8, y = 1]\nparallel %%strip\n%s", slides),
          "exact");
}

Test(recurrences, a_window_slides_down_as_it_does_up)
{
    static const char slides[] = "%row = tile out [y = 1]\nfuse f into %row\nslide f along %row\n";
    static const char form[] = "input img: u8[H, 16]\noutput out: u32[H - 3, 16]\n"
                               "f[y, x] = u32(img[y, x])\n%s"
                               "out[y, x] = f[H - 1 - y, x] - f[H - 4 - y, x]\n";
    static const char *const updates[] = {"",
                                          "f[y, x] += f[y + 1, x] for y in reverse(0..H - 1)\n"};
    for (int i = 0; i < COUNT_OF(updates); i++)
        EXPECT_IN(lower(arena_format(shell.arena, form, updates[i]), slides, "exact"),
                  "!tile.buffer<4x16xu");
}

Test(recurrences, a_sum_inside_an_update_has_lanes)
{
    const char *text = lower("input L: i32[N, N]\noutput x: i32[N]\nx[i] = 1\n"
                             "x[i] = 3 - sum(L[i, k] * x[k] for k in 0..i) for i in 0..N\n",
                             "vectorize x:1 [k = 8]\n", "exact");
    EXPECT_IN(text, "!tile.tile<8xi32>");
    cr_expect_eq(count_lines(text, "tiny.mul", ": i32"), 0);
}

Test(recurrences, a_costly_arm_is_behind_a_branch_and_a_cheap_one_is_not)
{
    static const char form[] = "input a: f32[16]\noutput out: f32[16]\n"
                               "out[i] = if a[i] > 0.9 then %s else a[i]\n";
    const char *text =
        lower(arena_format(shell.arena, form, "pow(sin(a[i]), a[i])"), "vectorize out\n", "exact");
    cr_assert(strstr(text, "loop.if"));
    cr_expect(strstr(text, "loop.if") < strstr(text, "\"fma\""));
    text = lower(arena_format(shell.arena, form, "a[i] * 3 + 1"), "vectorize out\n", "exact");
    cr_expect_eq(count_of_text(text, "loop.if"), 0);
}

Test(recurrences, an_array_that_no_taken_arm_reads_is_skipped)
{
    const char *text = lower("input a: i32[16]\nparam fancy: bool\noutput out: i32[16]\n"
                             "soft[i] = a[i] * 77\nout[i] = if fancy then soft[i] else a[i]\n",
                             "", "exact");
    cr_assert(strstr(text, "loop.if"));
    cr_expect(strstr(text, "loop.if") < strstr(text, "{value = 77}"));
}

Test(recurrences, an_array_that_may_fail_is_not_skipped)
{
    shell_write(&shell, "k.alg",
                "input a: i32[4]\nparam fancy: bool\noutput out: i32[4]\n"
                "soft[i] = a[a[i]]\nout[i] = if fancy then soft[i] else a[i]\n");
    const char *text = shell_expect(&shell, "tegel compile k.alg --emit tile");
    cr_expect(strstr(text, "loop.report") < strstr(strstr(text, "{"), "%fancy"));
}

Test(recurrences, a_loop_ends_once_nothing_can_change)
{
    const char *text = lower("input a: u8[H, W]\noutput out: bool[]\n"
                             "out[] = any(a[y, x] > 250 for y in 0..H, x in 0..W)\n",
                             "vectorize out [x = 32]\n", "exact");
    cr_expect_geq(count_of_text(text, "loop.break"), 2);
    lower("input a: bool[N]\noutput out: bool[]\nout[] = all(a[i] for i in 0..N)\n",
          "vectorize out [i = 64]\n", "exact");
    text = shell_expect(&shell, "tegel compile k.alg k.sched --target x86-64-v3 --emit tiny");
    EXPECT_IN(text, "loop.break");
    cr_expect_gt(count_lines(text, "tiny.load", "<32xbool>"), 0);
    text = lower("input a: u32[N]\noutput v: u32[N]\nv[i] = a[i]\n"
                 "v[i] = v[i] // 3 for t in 0..40 where v[i] > 9\n",
                 "vectorize v [i = 8]\n", "exact");
    EXPECT_IN(text, "loop.break");
    /* This filter may let an element through again later. */
    text = lower("input a: u32[N]\noutput v: u32[N]\nv[i] = a[i]\n"
                 "v[i] = v[i] // 3 for t in 0..40 where v[i] < u32(t)\n",
                 "vectorize v [i = 8]\n", "exact");
    cr_expect_eq(count_of_text(text, "loop.break"), 0);
}
