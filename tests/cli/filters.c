/* What filters are lowered to. */
#include "support/lowered.h"

SHELL_SUITE(filters);

static const char *lower(const char *algorithm, const char *schedule, const char *stage)
{
    return lowered(&shell, algorithm, schedule, "x86-64-v4", stage);
}

Test(filters, a_sum_of_bytes_that_is_written_in_floats_runs_in_integers)
{
    const char *text = lower("input a: u8[66]\noutput out: f32[64]\n"
                             "out[i] = f32(a[i]) - 2 * f32(a[i + 1]) + 0.25 * f32(a[i + 2])\n",
                             "vectorize out\n", "asm");
    cr_expect(!strstr(text, "vaddps") && !strstr(text, "vfmadd"), "%s", text);
}

Test(filters, such_a_sum_keeps_a_negative_zero)
{
    lower("input a: bool[66]\noutput out: f32[64]\n"
          "out[i] = 1 / (-f32(a[i]) - f32(a[i + 1]) - 2 * f32(a[i + 2]))\n",
          "vectorize out\n", "tile");
}

Test(filters, a_reflecting_pad_that_is_inlined_needs_no_gather)
{
    const char *text = lower("input a: f32[H, W, 3]\noutput out: f32[H, W, 3]\n"
                             "array p: f32[H, W, 3] pad reflect\np[y, x, c] = a[y, x, c]\n"
                             "out[y, x, c] = p[y, x - 2, c] + p[y, x + 2, c]\n",
                             "inline p\nvectorize out [x = 16, c = 3] along x\n", "asm");
    cr_expect(!strstr(text, "gather"), "%s", text);
}

Test(filters, the_taps_of_a_shifted_tile_are_not_cut_into_loops)
{
    const char *text = lower("input a: u8[H, W] pad edge\noutput out: u8[H, W]\n"
                             "least[y, x] = min(a[y + r, x + s] for r in -2..=2, s in -2..=2)\n"
                             "out[y, x] = least[y, x] + 1\n",
                             "%y = tile out [y = 8]\nfuse least into %y\n"
                             "vectorize least [y = 8, x = 64, r = 5, s = 5]\n",
                             "loop");
    cr_expect_leq(count_of_text(text, "(%s: index"), 2, "%s", text); /* at the edges */
}

Test(filters, the_interior_tests_no_row_for_padding)
{
    const char *text = lower("input a: f32[H, W] pad 0\noutput out: f32[H, W]\n"
                             "out[y, x] = a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1]\n",
                             "vectorize out [x = 16]\n", "loop");
    const char *interior = strstr(text, "loop.if");
    cr_assert(interior, "%s", text);
    cr_expect(!strstr(interior, "\"select\""), "%s", interior);
}

Test(filters, packed_nibbles_reach_a_dot_product_with_no_shuffle)
{
    const char *text =
        lowered(&shell,
                "input a: i8[64]\ninput w: u8[16, 32, 4]\noutput y: i32[32]\n"
                "y[j] = sum(i32(a[k]) * i32(w[k // 4, j, k % 4] >> 4) for k in 0..64)\n",
                "vectorize y [j = 32, k = 4]\n", "znver4", "asm");
    EXPECT_IN(text, "vpdpbusd");
    cr_expect(!strstr(text, "vperm"), "%s", text);
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched"), "exact");
}

Test(filters, later_taps_are_shuffled_out_of_the_first)
{
    const char *text = lower("input a: f32[N]\ninput w: f32[8]\noutput out: f32[N - 7]\n"
                             "out[i] = sum(a[i + k] * w[k] for k in 0..8)\n",
                             "vectorize out [i = 64, k = 8]\n", "asm");
    EXPECT_IN(text, "valignd");
}

Test(filters, what_is_computed_from_one_tap_is_computed_once)
{
    const char *text = lower("input a: f32[72]\noutput out: f32[64]\n"
                             "out[i] = sum(sqrt(abs(a[i + k])) for k in 0..9)\n",
                             "vectorize out [i = 64, k = 9]\n", "asm");
    cr_expect_lt(count_of_text(text, "vsqrtps"), 4 * 9 / 2, "%s", text);
}

Test(filters, whole_tiles_of_a_run_time_number_of_taps_are_unrolled)
{
    const char *text = lower("input a: f32[N]\ninput w: f32[K]\noutput out: f32[N - K + 1]\n"
                             "out[i] = sum(a[i + k] * w[k] for k in 0..K)\n",
                             "vectorize out [i = 128, k = 2]\n", "asm");
    EXPECT_IN(text, "valignd");
}
