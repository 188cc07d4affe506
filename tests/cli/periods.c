/* Positions that are divided by something long. */
#include "support/lowered.h"

SHELL_SUITE(periods);

Test(periods, each_length_and_shift_gives_the_same_answer)
{
    static const char *const calls[] = {"W=32 s=0",   "W=33 s=-1",  "W=100 s=37", "W=100 s=-1234",
                                        "W=31 s=500", "W=0 s=3",    "W=-70 s=9",  "W=1 s=1",
                                        "W=64 s=-16", "W=999 s=900"};
    shell_write(&shell, "k.alg",
                "input a: i32[N] pad 0\nparam W: i32\nparam s: i32\n"
                "output out: i32[N]\noutput total: i32[]\n"
                "out[i] = a[(i + s) % W] + 1000 * i32((i + s) // W) + i32(i % 77)\n"
                "total[] = sum(a[i] * i32((i + s) % W) for i in 0..N)\n");
    shell_write(&shell, "k.sched", "vectorize out, total [i = 16]\n");
    EXPECT_IN(shell_expect(&shell, "tegel compile k.alg k.sched --emit loop"), "%period");
    for (int i = 0; i < COUNT_OF(calls); i++)
        shell_expect(&shell, "tegel check k.alg k.sched --stages N=411 %s", calls[i]);
}

Test(periods, pixels_that_start_again_are_not_gathered)
{
    const char *code = lowered(&shell,
                               "input a: u8[W, 3]\noutput out: u8[N, 3]\nrequire W >= 64\n"
                               "out[x, c] = a[x % W, c]\n",
                               "vectorize out [x = 64, c = 3]\n", "x86-64-v4", "tiny");
    cr_expect(!strstr(code, "gather"), "%s", code);
    shell_expect(&shell, "tegel check k.alg k.sched W=150 N=1000");
}

Test(periods, neighbours_that_wrap_at_the_edges_need_no_runs)
{
    const char *code = lowered(
        &shell, "input a: f32[W]\noutput out: f32[W]\nout[x] = a[(x + 1) % W] - a[(x - 1) % W]\n",
        "vectorize out [x = 16]\n", "x86-64-v3", "loop");
    cr_expect(!strstr(code, "%period"), "%s", code);
}
