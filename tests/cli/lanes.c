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

static const char resample[] =
    "input img: u8[H, W, 3] pad %s\nparam step: f32\noutput out: u8[H, V, 3]\n"
    "out[y, x, c] = img[y, index(floor(f32(x) * step)), c] - img[y, index(floor(f32(x) * step)) + "
    "1, c]\n";

Test(lanes, neighbouring_pixels_share_one_load)
{
    write_exact(arena_format(shell.arena, resample, "9"), "vectorize out [x = 16, c = 3]\n",
                "step=0.7");
    for (int i = 0; i < COUNT_OF(machines); i++)
        cr_expect_eq(count_of_text(lowered(machines[i], "arith"), "{run = 8}"), 1);
}

Test(lanes, positions_that_lie_close_are_a_permute)
{
    static const char *const steps[] = {"step=1.5", "step=-0.3", "step=9", "step=1e30",
                                        "step=-1e19"};
    for (int i = 0; i < COUNT_OF(steps); i++)
        write_exact(arena_format(shell.arena, resample, "edge"), "vectorize out [x = 16, c = 3]\n",
                    arena_format(shell.arena, "%s H=2 W=90 V=70", steps[i]));
    EXPECT_IN(lowered("sapphirerapids", "arith"), "entries = 128");
}

Test(lanes, a_wide_param_leaves_a_load_dense)
{
    static const char *const shifts[] = {"r=-3", "r=200000000", "r=9223372036854775800"};
    for (int i = 0; i < COUNT_OF(shifts); i++)
        write_exact(
            "input a: f32[N] pad edge\nparam r: index\noutput out: f32[N]\nout[x] = a[x + r]\n",
            "vectorize out [x = 16]\n", shifts[i]);
    EXPECT_IN(lowered("x86-64-v3", "loop"), "tile.load %a");
}

Test(lanes, a_uniform_divisor_is_a_multiplication)
{
    write_exact("input a: u8[N]\ninput b: i32[N]\nparam d: u8\nparam e: i32\nparam k: index\n"
                "require 1 <= k <= 1000000\noutput out: i32[N]\n"
                "out[i] = i32(a[i] // d) + b[i // k] % e\n",
                "vectorize out [i = 32]\n", "k=3");
    expect_never("arith.div ");
    for (int i = 0; i < COUNT_OF(machines); i++) {
        const char *text = lowered(machines[i], "arith");
        for (const char *line; (line = line_take(shell.arena, &text));)
            cr_expect(!strstr(line, "arith.quot") || !strstr(line, "vector"), "%s", line);
    }
}

Test(lanes, tables_of_every_width_are_looked_up_in_registers)
{
    static const struct {
        const char *type;
        int entries;
        const char *machine, *instruction;
    } tables[] = {{"u8", 13, "x86-64-v3", "vpshufb"},     {"u8", 256, "aarch64", "\ttbl"},
                  {"u8", 1023, "sapphirerapids", "2b\t"}, {"u8", 301, "x86-64-v4", "2w\t"},
                  {"i16", 50, "x86-64-v3", "vpshufb"},    {"u16", 700, "x86-64-v4", "2w\t"},
                  {"f32", 250, "x86-64-v4", "vperm"},     {"f64", 7, "x86-64-v3", "vperm"}};
    for (int i = 0; i < COUNT_OF(tables); i++) {
        write_exact(
            arena_format(shell.arena,
                         "input table: %s[E]\ninput at: u16[N]\noutput out: %s[N]\n"
                         "require E >= %d\nout[i] = table[at[i] %% %d]\n",
                         tables[i].type, tables[i].type, tables[i].entries, tables[i].entries),
            "vectorize out [i = 64]\n", arena_format(shell.arena, "E=%d", tables[i].entries));
        const char *text = lowered(tables[i].machine, "asm");
        EXPECT_IN(text, tables[i].instruction);
        cr_expect(!strstr(text, "gather"), "%d of %s are gathered", tables[i].entries,
                  tables[i].type);
    }
}

Test(lanes, joined_rows_share_a_vector)
{
    write_exact("input a: f32[C, H, W]\ninput w: f32[C]\noutput out: f32[H, W]\n"
                "mix[y, x] = sum(w[c] * a[c, y, x] for c in 0..C)\nout[y, x] = max(mix[y, x], 0)\n",
                "join mix, out [y, x] as p\n%p = tile out [p = 16]\nfuse mix into %p\n"
                "vectorize mix, out [p = 16]\n",
                "");
    expect_never("tiny.gather");
}

Test(lanes, many_joined_dimensions_are_one_run)
{
    write_exact("input a: i32[A, B, C, D]\noutput out: i32[A, B, C, D]\n"
                "out[i, j, k, l] = a[i, j, k, l] + 1\n",
                "join out [i, j, k, l] as p\nvectorize out [p = 16]\n", "");
    cr_expect_eq(count_of_text(lowered("x86-64-v3", "tiny"), "tiny.floordiv %D"), 0);
    expect_never("tiny.gather");
}

Test(lanes, joined_steps_share_a_vector)
{
    write_exact("input a: i32[H, W]\noutput out: i32[]\n"
                "out[] = sum(a[y, x] for y in 0..H, x in 0..W)\n",
                "join out [y, x] as k\nvectorize out [k = 16]\n", "");
    expect_never("tiny.gather");
}
