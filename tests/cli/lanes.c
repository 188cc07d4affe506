/* Ways of reading and dividing that must stay in vectors: each kernel is checked against the
 * reference, and its lowered code held to a shape. */
#include "support/suite.h"

SHELL_SUITE(lanes);

static const char *const machines[] = {"x86-64-v3", "sapphirerapids", "aarch64"};

/* The kernel must be exact on this machine, with narrower vectors too, and at every stage. */
static void write_exact(const char *algorithm, const char *schedule, const char *arguments)
{
    shell_write(&shell, "k.alg", algorithm);
    shell_write(&shell, "k.sched", schedule);
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --verify %s", arguments), "exact");
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --stages %s %s", arguments,
                           "$(uname -m | grep -q x86 && echo --target x86-64-v3)"),
              "exact");
}

static const char *lowered(const char *machine, const char *stage)
{
    return shell_expect(&shell, "tegel compile k.alg k.sched --target %s --emit %s", machine,
                        stage);
}

static void expect_never(const char *op)
{
    for (int i = 0; i < COUNT_OF(machines); i++)
        cr_expect_eq(count_of_text(lowered(machines[i], "arith"), op), 0, "%s has %s", machines[i],
                     op);
}

Test(lanes, a_stencil_over_channels_moves_no_lanes)
{
    write_exact("input img: u8[H, W, 3]\noutput out: u8[H - 1, W - 2, 3]\n"
                "out[y, x, c] = u8(sum(u32(img[y + r, x + s, c]) for r in 0..2, s in 0..3) // 6)\n",
                "vectorize out [x = 64, c = 3]\n", "");
    expect_never("tiny.shuffle");
    expect_never("tiny.gather");
}

Test(lanes, four_channels_fill_a_register)
{
    write_exact("input a: f32[N, 4]\noutput out: f32[N, 4]\nout[i, c] = a[i, c] * 2\n",
                "vectorize out [i = 8, c = 4]\n", "");
    EXPECT_IN(lowered("sapphirerapids", "arith"), "!tiny.vector<16xf32>");
    expect_never("tiny.shuffle");
}

Test(lanes, padded_channels_are_not_gathered)
{
    static const char *const pads[] = {"edge", "7"};
    for (int i = 0; i < COUNT_OF(pads); i++) {
        write_exact(arena_format(shell.arena,
                                 "input img: u8[H, W, 3] pad %s\noutput out: u8[H, W, 3]\n"
                                 "out[y, x, c] = img[y, x - 2, c] - img[y - 1, x + 1, c]\n",
                                 pads[i]),
                    "vectorize out [x = 32, c = 3]\n", "");
        expect_never("tiny.gather");
    }
}

Test(lanes, channels_meet_planes_and_gains)
{
    write_exact("input img: u8[H, V, 3]\ninput alpha: u8[H, W]\ninput gain: u8[3]\n"
                "output out: u8[H, W, 3]\noutput total: i32[3]\n"
                "out[y, x, c] = img[y, 2 * x, c] * alpha[y, x] + img[y, 2 * x + 1, c] * gain[c]\n"
                "total[c] = sum(i32(img[y, x, c]) for y in 0..H, x in 0..W)\n",
                "vectorize out, total [x = 16, c = 3] along x\n", "");
    expect_never("tiny.gather");
}

Test(lanes, strides_and_their_edges_are_shuffled)
{
    write_exact("input a: u8[N] pad edge\noutput out: u8[N]\nout[i] = a[2 * i - 3] - a[12 * i]\n",
                "vectorize out [i = 32]\n", "");
    cr_expect_eq(count_of_text(lowered("x86-64-v3", "arith"), "tiny.gather"), 0);
}

Test(lanes, a_quotient_and_its_remainder_make_one_subscript)
{
    write_exact("input a: f32[H, W]\noutput out: f32[H * W]\nout[p] = a[p // W, p % W]\n",
                "vectorize out [p = 16]\n", "");
    expect_never("tiny.gather");
}
