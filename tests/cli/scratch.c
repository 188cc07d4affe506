/* How large buffers are, as `explain` reports them. */
#include "support/suite.h"

SHELL_SUITE(scratch);

Test(scratch, a_buffer_is_sized_by_the_call_when_the_widest_radius_is_vast)
{
    shell_write(&shell, "k.alg",
                "input a: f32[H, W] pad edge\nparam s: f32\noutput out: f32[H, W]\n"
                "t[y, x, c] = a[y, x] + f32(c)\n"
                "out[y, x] = sum(t[y + k, x + k, c] for k in 0..=index(20 * s), c in 0..2)\n");
    shell_write(&shell, "k.sched", "%y, %x = tile out [y = 8, x = 16]\nfuse t into %x\n");
    EXPECT_IN(shell_expect(&shell, "tegel explain k.alg k.sched H=900 W=900 s=1"),
              "f32[28, 36, 2]");
}

Test(scratch, a_buffer_is_sized_by_the_radius_of_the_call)
{
    shell_write(&shell, "k.alg",
                "input a: f32[H, W] pad edge\nparam R: i32\noutput out: f32[H, W]\n"
                "require 0 <= R <= 900\nt[y, x] = a[y, x] * 2\n"
                "out[y, x] = sum(t[y + k, x] for k in 0..=R)\n");
    shell_write(&shell, "k.sched", "%y, %x = tile out [y = 8, x = 48]\nfuse t into %x\n");
    EXPECT_IN(shell_expect(&shell, "tegel explain k.alg k.sched H=900 W=900 R=3"), "f32[11, 48]");
}

static const char resampling[] =
    "input a: f32[H] pad wrap\nparam scale: f32\nparam shift: f32\n"
    "output out: f32[N]\nrequire N <= 1000\nt[y] = a[y] * 2\n"
    "out[y] = t[index(floor((f32(y) + shift) * scale - shift * scale))]\n";

Test(scratch, rows_that_a_float_picks_are_bounded_by_its_slope)
{
    shell_write(&shell, "k.alg", resampling);
    shell_write(&shell, "k.sched", "%y = tile out [y = 11]\nfuse t into %y\n");
    EXPECT_IN(shell_expect(&shell, "tegel explain k.alg k.sched H=9000 N=900 scale=2.5 shift=0"),
              "f32[28]");
}

/* A large shift leaves so few bits that the subscript moves in jumps. The simulator checks each
 * access against its buffer. */
Test(scratch, that_bound_allows_for_rounding)
{
    static const char *const values[] = {"scale=2.5 shift=0",   "scale=-3 shift=0.5",
                                         "scale=1.5 shift=1e9", "scale=-1 shift=-3e8",
                                         "scale=0 shift=7",     "scale=900 shift=1e9"};
    shell_write(&shell, "k.alg", resampling);
    shell_write(&shell, "k.sched", "%y = tile out [y = 11]\nfuse t into %y\n");
    for (int i = 0; i < COUNT_OF(values); i++)
        shell_expect(&shell, "tegel check k.alg k.sched --stages H=50 N=300 %s", values[i]);
}

Test(scratch, partial_results_are_as_many_as_the_call_has)
{
    shell_write(&shell, "k.alg",
                "input a: u8[N]\noutput out: u32[256]\nrequire N <= 100000\nout[i] = 0\n"
                "out[a[n]] += 1 for n in 0..N\n");
    shell_write(&shell, "k.sched", "%n = tile out:1 [n = 100]\nsplit_reduction %n\n");
    EXPECT_IN(shell_expect(&shell, "tegel explain k.alg k.sched N=950"), "u32[10, 272]");
}

Test(scratch, buffers_that_take_turns_in_one_place_are_each_on_the_heap)
{
    shell_write(&shell, "k.alg",
                "input a: f32[N]\noutput out: f32[N]\nb[i] = a[N - 1 - i]\nc[i] = b[N - 1 - i]\n"
                "d[i] = c[N - 1 - i]\nout[i] = d[N - 1 - i]\n");
    shell_write(&shell, "k.sched", "");
    EXPECT_IN(shell_expect(&shell, "tegel explain k.alg k.sched N=100000"), "\n  d     heap");
}
