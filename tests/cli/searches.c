/* argmin and argmax, by way of the best key of each block. */
#include "support/lowered.h"

SHELL_SUITE(searches);

Test(searches, blocks_give_the_earliest_best_step)
{
    static const struct {
        const char *keys, *filter, *place;
    } cases[] = {
        {"f32([1, 5, 2, 5, 3, 0, 5][i])", "true", "[1]"},
        {"f32([1, 2, 3, 4, 5, 6, 7][i])", "true", "[6]"},
        {"f32([nan, nan, nan, nan, -inf, nan, -inf][i])", "true", "[4]"},
        {"f32([nan, nan, nan, nan, nan, nan, nan][i])", "i > 3", "[4]"},
        {"f32([-1, -1, -1, -0.0, -1, -1, 0.0][i])", "true", "[3]"},
        {"u8([0, 0, 0, 0, 0, 0, 0][i])", "i > 4", "[5]"},
        {"u8([9, 1, 1, 1, 2, 1, 2][i])", "i > 0", "[4]"},
        {"u8([1, 2, 3, 4, 5, 6, 7][i])", "i > 6", "[-1]"},
    };
    shell_write(&shell, "k.sched",
                "best = factor i from place by 3\nvectorize best, place [i = 4]\n");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        shell_write(
            &shell, "k.alg",
            arena_format(shell.arena,
                         "output out: index[1]\nplace[] = argmax(%s for i in 0..7 where %s)\n"
                         "out[j] = place[]\n",
                         cases[i].keys, cases[i].filter));
        EXPECT_IN(shell_expect(&shell, "tegel run k.alg k.sched --exact"), cases[i].place);
    }
}

Test(searches, auto_takes_a_picture_in_blocks_of_rows)
{
    shell_write(&shell, "k.alg",
                "input a: f32[H, W]\noutput row: index[]\noutput column: index[]\n"
                "least[], row[], column[] = argmin((a[y, x], y, x) for y in 0..H, x in 0..W)\n");
    shell_expect(&shell, "tegel auto k.alg H=500 W=700 --exact > k.sched");
    EXPECT_IN(shell_expect(&shell, "cat k.sched"), "factor y from");
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --exact"), "exact");
}

Test(searches, joined_blocks_are_still_needed_before_the_search)
{
    shell_write(&shell, "k.alg",
                "input a: f32[H, 9, 5]\noutput place: index[H]\n"
                "best[y], place[y] = argmin((a[y, r, s], r) for r in 0..9, s in 0..5)\n");
    shell_write(&shell, "k.sched",
                "part = factor r from best by 3\njoin part [y, block] as p\n"
                "%y, %r, %s = tile best [y = 1, r = 1, s = 2]\nfuse part into %s\n");
    EXPECT_IN(shell_run(&shell, "tegel check k.alg k.sched").output, "needed before %s can start");
}
