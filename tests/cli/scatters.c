/* Updates at places that data pick, with lanes along their steps. */
#include "support/lowered.h"

SHELL_SUITE(scatters);

Test(scatters, the_last_of_several_writes_to_one_place_wins)
{
    static const char *const types[] = {"u8", "f32", "f64"};
    for (int i = 0; i < COUNT_OF(types); i++) {
        const char *algorithm = arena_format(
            shell.arena,
            "input a: %s[H, N, 2]\ninput at: u8[H, N]\noutput out: %s[5, 2]\nout[k, c] = 0\n"
            "out[at[y, n] %% 5, c] = a[y, n, c] for y in 0..H, n in 0..N where at[y, n] > 99\n",
            types[i], types[i]);
        EXPECT_IN(lowered(&shell, algorithm, "vectorize out:1 [c = 2, n = 32] along n\n",
                          "x86-64-v3", "tiny"),
                  "tiny.scatter");
        shell_expect(&shell, "tegel check k.alg k.sched --exact H=3 N=100");
    }
}

Test(scatters, one_that_reads_its_own_array_keeps_its_order)
{
    shell_write(&shell, "k.alg",
                "input at: u8[N]\noutput out: i32[256]\nout[k] = 1\n"
                "out[at[n]] = out[0] + 1 for n in 0..N\n");
    shell_write(&shell, "k.sched", "vectorize out:1 [n = 16] along n\n");
    shell_expect(&shell, "! tegel compile k.alg k.sched --emit tile 2>&1");
}

Test(scatters, a_filtered_histogram_visits_only_the_lanes_that_count)
{
    static const char *const masks[] = {"0..=0", "0..=1", "1..=1"};
    EXPECT_IN(lowered(&shell,
                      "input a: u8[N]\ninput m: u8[N]\noutput out: i32[256]\nout[k] = 0\n"
                      "out[a[n]] += 1 for n in 0..N where m[n] != 0\n",
                      "vectorize out:1 [n = 64]\n", "x86-64-v3", "tiny"),
              "tiny.bits");
    for (int i = 0; i < COUNT_OF(masks); i++)
        shell_expect(&shell, "tegel check k.alg k.sched --stages N=300 m=random:%s", masks[i]);
}

Test(scatters, a_few_channels_are_loaded_in_the_parts_that_they_are_stored_in)
{
    const char *code =
        lowered(&shell,
                "input a: f32[N, 3]\ninput at: u8[N]\noutput out: f32[256, 3]\nout[k, c] = 0\n"
                "out[at[n], c] += a[n, c] for n in 0..N\n",
                "vectorize out:1 [c = 3]\n", "x86-64-v4", "tiny");
    EXPECT_IN(code, " : !tiny.vector<2xf32>");
    EXPECT_IN(code, " : f32\n");
}
