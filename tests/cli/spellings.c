/* Other ways to write one computation. The reference shares some of the rewriting, so results are
 * stated. */
#include "support/lowered.h"

SHELL_SUITE(spellings);

Test(spellings, a_spelled_out_update_keeps_its_values)
{
    static const struct {
        const char *start, *update, *shown;
        bool accumulates;
    } cases[] = {
        {"1", "o[] + v[i] for i in 0..3", "8", true},
        {"1", "v[i] * o[] for i in 0..3", "-15", true},
        {"1", "o[] - v[i] * v[i] for i in 0..3", "-34", true},
        {"1", "v[i] - o[] for i in 0..3", "8", false},
        {"0", "max(o[], v[i]) for i in 0..5", "5", true},
        {"0", "max(v[i], o[]) for i in 0..5", "2", false},
        {"nan", "min(o[], v[i]) for i in 0..5", "nan", true},
        {"0", "if v[i] > o[] then v[i] else o[] for i in 0..5", "5", true},
        {"0", "if o[] > v[i] then v[i] else o[] for i in 0..5", "-1", true},
        {"0", "if v[i] > o[] then v[i] + 1 else o[] for i in 0..5", "6", false},
        {"9", "v[i] for i in 0..5 where v[i] < o[]", "-1", true},
        {"1", "o[] + v[i] for i in 0..3 where o[] < 4", "4", false},
        {"1", "o[] + o[] * v[i] for i in 0..3", "0", false},
    };
    shell_write(&shell, "k.sched", "vectorize o:1 [i = 4] along i\n");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        shell_write(
            &shell, "k.alg",
            arena_format(shell.arena,
                         "output out: f32[1]\narray v: f32[5]\nv[i] = [3, -1, 5, nan, 2][i]\n"
                         "o[] = f32(%s)\no[] = %s\nout[i] = o[]\n",
                         cases[i].start, cases[i].update));
        const char *plain = shell_expect(&shell, "tegel run k.alg --reference");
        Outcome lanes = shell_run(&shell, "tegel run k.alg k.sched");
        cr_expect(strstr(plain, arena_format(shell.arena, "[%s]", cases[i].shown)), "%s: %s",
                  cases[i].update, plain);
        cr_expect_eq(lanes.status == 0, cases[i].accumulates, "%s: %s", cases[i].update,
                     lanes.output);
        if (lanes.status == 0)
            cr_expect_str_eq(lanes.output, plain);
    }
}

Test(spellings, borders_that_are_written_out_need_no_gathers)
{
    static const char *const subscripts[] = {
        "if x + s < 0 then 0 else if x + s >= W then W - 1 else x + s",
        "if x + s < 0 then -(x + s) else if x + s >= W then 2 * W - 2 - (x + s) else x + s",
        "clamp(i32(x) + i32(s), 0, i32(W) - 1)", "(x + s + W) % W"};
    for (int i = 0; i < COUNT_OF(subscripts); i++) {
        const char *code =
            lowered(&shell,
                    arena_format(shell.arena,
                                 "input a: f32[W]\noutput out: f32[W]\nrequire 16 <= W <= 9999\n"
                                 "out[x] = sum(a[%s] for s in -2..=2)\n",
                                 subscripts[i]),
                    "vectorize out [x = 16, s = 5]\n", "x86-64-v4", "tiny");
        cr_expect(!strstr(code, "tiny.gather"), "%s:\n%s", subscripts[i], code);
    }
}

Test(spellings, gathered_updates_give_the_same_bits)
{
    static const char *const updates[] = {
        "out[y, x] += a[y, k] * a[k, x] for y in 0..N, k in 0..N, x in 0..N",
        "out[x, y] = a[y, x] for y in 1..N - 1, x in 0..=y",
        "out[2 * y + r, N - x] = a[y, x] for y in 0..N, x in 0..N, r in 0..2",
        "out[y // 2, x // 3] += a[y, x] for y in 1..N, x in reverse(0..N)",
        "out[y, x] += out[y - 1, x] for x in 0..N, y in 1..N",
        "out[y + r, x] max= a[y, x] for y in 0..N, x in 0..N, r in 0..3"};
    shell_write(&shell, "k.sched", "gather out:1\n%x = tile out [x = 8]\nparallel %x\n");
    for (int i = 0; i < COUNT_OF(updates); i++) {
        shell_write(
            &shell, "k.alg",
            arena_format(shell.arena,
                         "input a: %s[N, N]\noutput out: %s[2 * N + 2, N + 1]\nout[y, x] = 3\n%s\n",
                         i < 5 ? "f32" : "i32", i < 5 ? "f32" : "i32", updates[i]));
        EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --exact --stages"), "exact");
    }
}

Test(spellings, an_empty_gathered_update_reads_nothing)
{
    shell_write(&shell, "k.alg",
                "input a: i32[H, W]\noutput out: i32[H, W]\nf[x] = u8(x) % 2\ng[] = i32(f[f[1]])\n"
                "out[y, x] = a[y, x]\nout[y, x] += g[] for x in 2..W, y in 3..H\n");
    shell_write(&shell, "k.sched", "gather out:1\n");
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --stages H=8 W=2"), "exact");
}
