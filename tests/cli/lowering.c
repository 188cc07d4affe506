/* Each way of making code faster happens where it should, and leaves the answer as it was. */
#include "support/lowered.h"
#include "target/target.h"

SHELL_SUITE(lowering);

static const char *lower(const char *algorithm, const char *schedule, const char *stage)
{
    return lowered(&shell, algorithm, schedule, "x86-64-v3", stage);
}

Test(lowering, a_separable_stencil_weights_each_row_once)
{
    const char *text = lower("input a: i16[10, 18]\noutput out: i16[8, 16]\n"
                             "out[y, x] = sum([3, -5, 7][r] * [2, 9, -11][s] * a[y + r, x + s] for "
                             "r in 0..3, s in 0..3)\n",
                             "vectorize out\n", "arith");
    /* Three for each of ten input rows and eight output rows, where 72 were written. */
    cr_expect_leq(count_of_text(text, "arith.mul"), 3 * (10 + 8));
}

Test(lowering, sums_that_cancel_or_wrap_are_factored_exactly)
{
    lower("input a: u32[N] pad edge\noutput p: u32[N]\noutput q: u32[N]\n"
          "p[i] = (a[i] * 4000000000 - a[i + 1] * 65536) * 65537 + a[i + 2] - a[i + 2] - (a[i] + "
          "a[i + 1]) * 3\n"
          "q[i] = -a[i] * 6 - a[i + 1] * 6 - 6 * a[i + 2] - 6\n",
          "vectorize p, q [i = 8]\n", "arith");
}

Test(lowering, bytes_are_widened_without_shuffles)
{
    const char *text = lower("input a: i8[N]\ninput b: u8[N]\noutput out: i8[N]\n"
                             "out[i] = i8(max(i16(a[i]) * 5 - i16(b[i]), -300) // 7)\n",
                             "vectorize out [i = 32]\n", "arith");
    EXPECT_IN(text, "tiny.regroup");
    cr_expect_eq(count_of_text(text, "<32xi16>"), 0);
}

Test(lowering, bf16_products_run_on_the_dot_unit)
{
    Diagnostics diagnostics = {.arena = shell.arena};
    if (!target_has(target_find(shell.arena, "host", &diagnostics), FEATURE_DOT_BF16))
        cr_skip_test("this processor has no bf16 dot product");
    shell_write(&shell, "k.alg",
                "input A: bf16[M, K]\ninput B: bf16[K, N]\noutput C: f32[M, N]\n"
                "C[i, j] = sum(f32(A[i, k]) * f32(B[k, j]) for k in 0..K)\n");
    shell_write(&shell, "k.sched", "tensorize C [i = 2, j = 16, k = 2]\n");
    shell_expect(&shell, "tegel check k.alg k.sched --tolerance 1e-5");
    EXPECT_IN(shell_expect(&shell, "tegel compile k.alg k.sched --emit asm"), "vdpbf16ps");
}

Test(lowering, neighbouring_gathers_become_loads)
{
    const char *text =
        lower("input table: f32[259]\ninput at: u8[16]\noutput out: f32[16]\n"
              "fn entry(i, d) = table[i32(at[i]) + d]\n"
              "out[i] = entry(i, 2) * entry(i, 0) - entry(i, 3) / (entry(i, 1) + 2)\n",
              "vectorize out\n", "arith");
    cr_expect_eq(count_of_text(text, "tiny.gather"), 0);
}

Test(lowering, the_rows_of_a_tile_gather_together)
{
    const char *text = lower("input table: f32[259]\ninput at: u8[32]\noutput out: f32[4, 32]\n"
                             "out[d, i] = table[i32(at[i]) + d]\n",
                             "vectorize out [d = 4, i = 32] along i\n", "arith");
    cr_expect_eq(count_of_text(text, ": !tiny.vector<4xf32>"), 32);
}

Test(lowering, pairs_are_gathered_whole_where_eight_fit_a_register)
{
    lower("input table: f32[4097]\ninput at: u16[N]\noutput out: f32[N]\n"
          "out[i] = table[i32(at[i] >> 4) + 1] - table[i32(at[i] >> 4)]\n",
          "vectorize out [i = 16]\n", "arith");
    const char *text =
        shell_expect(&shell, "tegel compile k.alg k.sched --target x86-64-v4 --emit arith");
    cr_expect_eq(count_of_text(text, "{run = 2}"), 2 * 2); /* in each version */
}

Test(lowering, a_ragged_tile_gathers_neighbours_by_loads_too)
{
    const char *text = lower("input table: f32[257]\ninput at: i32[5]\noutput out: f32[5]\n"
                             "fn entry(i, d) = table[clamp(at[i], 0, 255) + d]\n"
                             "out[i] = entry(i, 1) - entry(i, 0)\n",
                             "vectorize out\n", "arith");
    cr_expect_eq(count_of_text(text, "tiny.gather"), 0);
}

Test(lowering, only_rows_that_suit_it_are_streamed)
{
    const char *algorithm = "input a: f32[H, W]\noutput out: f32[H, W]\nout[y, x] = a[y, x]\n";
    const char *text = lower(algorithm, "vectorize out [x = 8]\nstream out\n", "tiny");
    EXPECT_IN(text, "{value = 2048}");
    cr_expect_eq(count_of_text(text, "tiny.store"), 3); /* streamed, plain and masked */
}

Test(lowering, a_long_streamed_row_is_peeled)
{
    const char *algorithm = "input a: f32[H, W]\noutput out: f32[H, W]\nout[y, x] = a[y, x]\n";
    EXPECT_IN(lower(algorithm, "vectorize out [x = 32]\nstream out\n", "tiny"), "tiny.address");
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --stages H=5 W=2051"), "exact");
    algorithm =
        "input a: f32[N]\noutput out: f32[N]\nf[i] = a[i] * 2\nout[i] = f[i] + f[N - 1 - i]\n";
    EXPECT_IN(lower(algorithm, "vectorize f [i = 32]\nstream f\n", "tiny"), "tiny.address");
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --stages N=2051"), "exact");
}

Test(lowering, a_tile_of_several_rows_streams_only_whole_lines)
{
    const char *algorithm = "input a: f32[H, W]\noutput out: f32[H, W]\nout[y, x] = a[y, x]\n";
    const char *text = lower(algorithm, "vectorize out [y = 2, x = 8]\nstream out\n", "tiny");
    cr_expect(!strstr(text, "phase"), "%s", text);
    text = lower(algorithm, "vectorize out [y = 2, x = 24]\nstream out\n", "tiny");
    cr_expect_eq(count_of_text(text, "phase = 0"), 2, "%s", text);
    cr_expect_eq(count_of_text(text, "phase = 32"), 2, "%s", text);
}

Test(lowering, unrolled_steps_spill_no_vectors)
{
    shell_write(&shell, "k.alg",
                "input a: f32[H, W, C]\ninput w: f32[3, C, 64]\noutput o: f32[H - 2, W, 64]\n"
                "o[y, x, c] = sum(a[y + r, x, i] * w[r, i, c] for r in 0..3, i in 0..C)\n"
                "require C <= 1024\n");
    shell_write(
        &shell, "k.sched",
        "tile o [y = 1, x = 6]\n_, %i = tile o [r = 1, i = 1]\nunroll %i by 4\nvectorize o\n");
    const char *text =
        shell_expect(&shell, "tegel compile k.alg k.sched --target x86-64-v4 --emit asm");
    int unrolled = 0;
    for (const char *block = text, *end; (end = strstr(block, "\n.LBB")); block = end + 1) {
        const char *code = arena_string(shell.arena, block, (size_t)(end - block));
        bool is_unrolled = count_of_text(code, "vfmadd") == 96;
        cr_expect(!is_unrolled || !strstr(code, "vmovaps"), "%s", code);
        unrolled += is_unrolled;
    }
    cr_expect_gt(unrolled, 0);
}

Test(lowering, many_loops_that_differ_in_coefficients_share_their_code)
{
    shell_write(&shell, "k.alg",
                "input t: f32[N]\ninput w: f32[90]\noutput out: f32[N]\nout[i] = 0\n"
                "for k in 0..90 { out[i] += w[k] * sin(t[i] + k) }\n");
    shell_write(&shell, "k.sched", "vectorize out [i = 8]\n");
    shell_expect(&shell, "tegel check k.alg k.sched N=19");
    const char *text = shell_expect(&shell, "tegel compile k.alg k.sched --emit llvm");
    cr_expect_geq(count_of_text(text, "call preserve_mostcc void @k.loop"), 90);
    cr_expect_lt(count_of_text(text, "define internal preserve_mostcc void @k.loop"), 20);
}

Test(lowering, the_lanes_of_several_rows_are_joined_together)
{
    const char *algorithm =
        "input a: i32[64, 8]\noutput out: i32[64]\nout[i] = sum(a[i, k] for k in "
        "0..8)\n";
    const char *text = lower(algorithm, "vectorize out [i = 8, k = 8] along k\n", "arith");
    cr_expect_eq(count_of_text(text, "tiny.shuffle"), 14, "%s", text);
}

Test(lowering, the_sums_of_a_bin_are_updated_together)
{
    const char *text = lower("input at: u8[64]\ninput w: i32[64]\noutput bins: i32[256, 2]\n"
                             "bins[b, c] = 0\nbins[at[n], c] += [w[n], 1][c] for n in 0..64\n",
                             "vectorize bins:1 [c = 2, n = 8] along n\n", "arith");
    int adds = 0;
    for (const char *line; (line = line_take(shell.arena, &text));)
        adds += strstr(line, "arith.add") && strstr(line, "<2xi32>");
    cr_expect_eq(adds, 8);
}

Test(lowering, a_requirement_does_not_widen_a_buffer)
{
    const char *text = lower("input a: f32[M, N]\noutput out: f32[M, N]\nrequire N <= 1000\n"
                             "t[i, j] = a[i, j] + 1\nout[i, j] = t[i, j] * t[i, N - 1 - j]\n",
                             "%i = tile out [i = 2]\nfuse t into %i\n", "tile");
    EXPECT_IN(text, "!tile.buffer<2x?xf32>");
}

Test(lowering, small_tables_are_looked_up_in_registers)
{
    const char *text = lower("input bytes: u8[200]\ninput words: f32[19]\ninput at: u8[N]\noutput "
                             "p: u8[N]\noutput q: f32[N]\n"
                             "p[i] = bytes[at[i] % 200]\nq[i] = words[i32(p[i]) % 19]\n",
                             "vectorize p [i = 32]\nvectorize q [i = 8]\n", "asm");
    EXPECT_IN(text, "vpshufb");
    cr_expect_eq(count_of_text(text, "gather"), 0);
}

Test(lowering, a_reflecting_pad_costs_only_at_the_edges)
{
    const char *text =
        lower("input a: i16[N] pad reflect\noutput out: i16[N]\nout[i] = a[i - 3] - a[i + 2]\n",
              "vectorize out [i = 16]\n", "loop");
    for (const char *line; (line = line_take(shell.arena, &text));)
        cr_expect(!strstr(line, "tile.gather") || strstr(line, "<4xi16>"), "%s", line);
}

Test(lowering, an_array_of_one_tile_stays_in_registers)
{
    const char *text = lower(
        "input a: f32[M, K]\noutput out: f32[M]\nrequire M % 8 == 0\n"
        "total[i] = max(a[i, k] for k in 0..K)\nout[i] = total[i] * 2\n",
        "%i = tile out [i = 8]\nfuse total into %i\ntile total [k = 1]\nvectorize total, out\n",
        "loop");
    cr_expect_eq(count_of_text(text, "tiny.stack") + count_of_text(text, "loop.scratch"), 0);
}

Test(lowering, a_chain_of_arrays_takes_turns_in_two_slots)
{
    const char *text = lower("input a: f32[1000]\noutput out: f32[1000]\nt@0[i] = a[i]\n"
                             "for n in 1..9 { t@n[i] = t@(n - 1)[i] + 1 }\nout[i] = t@8[i]\n",
                             "", "loop");
    /* Two slots of 4000 bytes, rounded up to lines with one to spare, and the slack. */
    EXPECT_IN(text, "{value = 9216}");
}

Test(lowering, a_failed_check_ends_a_range_from_bad_data)
{
    shell_write(&shell, "k.alg",
                "param n: i64\ninput a: i32[N]\noutput out: i32[]\nout[] = sum(a[k % (N + 1)] for "
                "k in 0..n)\n");
    Outcome outcome = shell_run(&shell, "tegel run k.alg /dev/null a=random N=5 n=60000000000000");
    cr_expect_eq(outcome.status, 1);
    EXPECT_IN(outcome.output, "a is read at 5, but has only 0..5");
}

Test(lowering, a_tile_that_may_lack_rows_goes_row_by_row)
{
    const char *stencil =
        "input a: i32[H, W] pad edge\ninput b: i32[H]\ninput c: i32[W]\n"
        "output out: i32[H, W]\n"
        "out[y, x] = if y % 3 == 0 then b[y] else a[y - 1, x + 1] * c[x] + i32(y)\n";
    EXPECT_IN(lower(stencil, "vectorize out [y = 4, x = 8]\n", "loop"), "(%row: index)");
    EXPECT_IN(lower("input a: f32[H, W]\noutput out: f32[W, H]\nout[y, x] = a[x, y]\n",
                    "vectorize out [y = 8, x = 8] along x\n", "loop"),
              "(%row: index)");
    /* Bytes would be gathered one by one. */
    cr_expect_null(strstr(lower("input a: u8[H, W]\noutput out: u8[W, H]\nout[y, x] = a[x, y]\n",
                                "vectorize out [y = 8, x = 8] along x\n", "loop"),
                          "(%row: index)"));
}

Test(lowering, like_steps_of_a_chain_share_their_code)
{
    shell_write(&shell, "k.alg",
                "const GAP = 0\ninput a: i32[H, W] pad edge\noutput out: i32[H, W]\n"
                "f@0[y, x] = a[y, x]\nfor n in 1..=4 {\n"
                "  f@n[y, x] = sum(i32(3 * r + s + 7 + GAP * n) * f@(n - 1)[y + r, x + s]\n"
                "                  + max(f@(n - 1)[y - r, x - s] >> 3, 5)\n"
                "                  for r in -1..=1, s in -1..=1)\n"
                "}\nout[y, x] = f@4[y, x]\n");
    shell_write(&shell, "k.sched",
                "%y, %x = tile out [y = 16, x = 32]\n"
                "for n in reverse(0..=4) { fuse f@n into %x }\n"
                "for n in 1..=4 { vectorize f@n [y = 4, x = 8, r = 3, s = 3] }\nparallel %y\n");
    /* With a gap, each step has weights of its own. The last step's rows are shorter in any case.
     */
    for (int gap = 0; gap < 2; gap++) {
        EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched -D GAP=%d", gap), "exact");
        const char *text = shell_expect(
            &shell, "tegel compile k.alg k.sched -D GAP=%d --target x86-64-v3 --emit llvm", gap);
        cr_expect_eq(count_of_text(text, "define internal void @k.loop"), gap ? 0 : 1);
        cr_expect_eq(count_of_text(text, "call void @k.loop"), gap ? 0 : 3);
    }
}

Test(lowering, a_long_pipeline_is_within_the_limits)
{
    shell_expect(
        &shell,
        "tegel compile \"$ROOT\"/examples/stencil_chain.alg -D DEPTH=320 "
        "\"$ROOT\"/schedules/stencil_chain/cpu.sched --target x86-64-v4 --emit llvm > k.ll");
    EXPECT_IN(shell_expect(&shell, "grep -c '^define.*task' k.ll"), "40");
}

Test(lowering, a_long_script_that_slides_is_within_the_limits_and_still_judged)
{
    shell_write(&shell, "long.sched",
                "for n in 0..DEPTH // 2 {\n"
                "  %y = tile step@(2 * n + 1) [y = 1]\n"
                "  fuse step@(2 * n) into %y\n"
                "  slide step@(2 * n) along %y\n"
                "}\n");
    const char *command = "tegel compile \"$ROOT\"/examples/stencil_chain.alg -D DEPTH=600 "
                          "long.sched --emit tile";
    shell_expect(&shell, "%s > k.ir", command);
    EXPECT_IN(shell_expect(&shell, "grep -c 'loop.accumulate.*reached' k.ir"), "300");
    shell_expect(&shell, "echo 'vectorize out' >> long.sched");
    EXPECT_IN(shell_expect(&shell, "! %s 2>&1", command),
              "long.sched:6:1: error: out cannot be one register tile");
}

Test(lowering, a_stencil_whose_radius_is_a_param_has_an_interior_of_plain_loads)
{
    static const char *const pads[] = {"edge", "0", "wrap", "reflect"};
    shell_write(&shell, "k.sched", "tile out [y = 1, x = 64, s = 1]\nvectorize out\n");
    for (int i = 0; i < COUNT_OF(pads); i++) {
        shell_write(
            &shell, "k.alg",
            arena_format(shell.arena,
                         "input img: f32[H, W] pad %s\nparam r: i32\noutput out: f32[H, W]\n"
                         "out[y, x] = sum(img[y, x + s] for s in -r..=r)\n",
                         pads[i]));
        shell_expect(&shell, "tegel compile k.alg k.sched --emit loop > k.ir && "
                             "all=$(awk '/value = true/ { print $1 }' k.ir) && "
                             "grep \"tile.load %%img.1, $all, .*<64xf32>\" k.ir");
    }
}

Test(lowering, positions_are_converted_divided_and_compared_without_64_bit_vectors)
{
    const char *text = lower("output out: f32[N]\n"
                             "out[i] = f32(i) + f32(i // 3 % 5) + (if i % 7 < 3 then 1 else 0)\n",
                             "vectorize out [i = 32]\n", "arith");
    cr_expect_eq(count_of_text(text, "xindex>"), 0, "%s", text);
}

Test(lowering, a_scatter_to_any_number_of_neighbours_updates_them_together)
{
    const char *text = lower("input k: u8[N]\ninput v: i32[7, N]\noutput bins: i32[256, 7]\n"
                             "bins[b, c] = 0\nbins[k[i], c] += v[c, i] for i in 0..N\n",
                             "vectorize bins:1 [c = 7, i = 8] along i\n", "tiny");
    EXPECT_IN(text, "!tiny.vector<4xi32>");
    EXPECT_IN(text, "!tiny.vector<2xi32>");
}

/* Whatever the signs, and whichever way the lanes run. */
Test(lowering, integer_products_run_on_the_dot_unit)
{
    static const struct {
        const char *a, *b, *term;
    } sums[] = {{"i8", "i8", "i32(A[i, k]) * i32(B[j, k])"},
                {"u8", "u8", "u32(A[i, k]) * u32(B[j, k])"},
                {"i8", "u8", "i64(i32(A[i, k]) * i32(B[j, k]))"},
                {"u8", "i8", "(i32(A[i, k] >> 4) - 8) * i32(B[j, k])"},
                {"i16", "u8", "i32(A[i, k]) * (i32(B[j, k]) - 128)"}};
    static const char *const scripts[] = {"vectorize C [i = 2, j = 16, k = 4] along j",
                                          "vectorize C [i = 2, j = 2, k = 64] along k"};
    for (int i = 0; i < 2 * COUNT_OF(sums); i++) {
        const char *term = sums[i / 2].term;
        shell_write(&shell, "k.alg",
                    arena_format(shell.arena,
                                 "input A: %s[M, K]\ninput B: %s[N, K]\noutput C: %.3s[M, N]\n"
                                 "C[i, j] = sum(%s for k in 0..K)\n",
                                 sums[i / 2].a, sums[i / 2].b, term + (*term == '('), term));
        shell_write(&shell, "k.sched", scripts[i % 2]);
        shell_expect(&shell, "tegel check k.alg k.sched M=3 N=17 K=131");
        const char *command = "tegel compile k.alg k.sched --emit asm --target";
        EXPECT_IN(shell_expect(&shell, "%s x86-64-v3", command), "vpmaddwd");
        if (strcmp(sums[i / 2].a, "i16") == 0)
            continue;
        EXPECT_IN(shell_expect(&shell, "%s znver4", command), "vpdpbusd");
        EXPECT_IN(shell_expect(&shell, "%s neoverse-n1", command), "dot\tv");
    }
}

Test(lowering, an_output_is_fused_only_if_its_readers_cover_it)
{
    static const char form[] = "input a: i32[H, W]\noutput f: i32[H, W] pad edge\n"
                               "output out: i32[H, W]\nf[y, x] = a[y, x] * 3\nout[y, x] = %s\n";
    static const char tiles[] = "%y, %x = tile out [y = 4, x = 16]\nfuse f into %x\n"
                                "vectorize f, out [x = 8]\n";
    const char *in_parallel = arena_format(shell.arena, "%sparallel %%y, %%x\n", tiles);
    const char *text = lower(arena_format(shell.arena, form, "f[y, x] + 1"), in_parallel, "tile");
    cr_expect_eq(count_of_text(text, "\n  loop.parallel"), 1);
    cr_expect_eq(count_of_text(text, "\n  loop.accumulate"), 0);
    lower(arena_format(shell.arena, form, "f[y - 1, x] + f[y, x + 1]"), tiles, "tile");
    shell_write(&shell, "k.sched", in_parallel);
    EXPECT_IN(shell_expect(&shell, "! tegel check k.alg k.sched 2>&1"), "just once");
    shell_write(&shell, "k.alg", arena_format(shell.arena, form, "f[y, x // 2]"));
    shell_write(&shell, "k.sched", tiles);
    EXPECT_IN(shell_expect(&shell, "! tegel check k.alg k.sched 2>&1"), "may not read all of it");
}

Test(lowering, a_copy_keeps_the_box_of_its_reader)
{
    shell_write(&shell, "k.alg",
                "input a: f32[N] pad edge\noutput out: f32[M]\nb[x] = sqrt(a[x])\n"
                "out[x] = { let i = i32(floor(f32(x) * (f32(N) / f32(M)))); b[i] + b[i + 1] }\n");
    shell_write(&shell, "k.sched",
                "%x = tile out [x = 64]\nfuse b into %x\nd[x] = copy b\nprint\n");
    const char *text = shell_expect(&shell, "tegel check k.alg k.sched 2>&1");
    EXPECT_IN(text, "d [x = x' + max(min(scaled(64 * x)");
}

Test(lowering, a_loop_with_no_iterations_asks_for_no_scratch)
{
    shell_write(&shell, "k.alg",
                "param edge: index\nf[y, x] = 1\noutput out: i64[W]\nout[x] = 1\n"
                "out[x] += i64(f[1, index(f32(x))]) for r in reverse(x..edge)\n");
    shell_write(&shell, "k.sched", "%l = tile out:1 [r = 8]\nfuse f into %l\n");
    EXPECT_IN(shell_expect(&shell, "tegel run k.alg k.sched edge=-18014398509481984 W=4"),
              "[1, 1, 1, 1]");
    const char *text = shell_expect(&shell, "tegel compile k.alg k.sched --emit loop");
    cr_assert(strstr(text, "tiny.select"));
    cr_expect(strstr(text, "tiny.select") < strstr(text, "loop.scratch"));
}

Test(lowering, only_the_edges_of_a_narrow_reflected_image_gather)
{
    const char *text = lower("input a: u8[H, W] pad reflect\noutput out: u8[H, W]\n"
                             "out[y, x] = a[y, x - 1] + a[y, x + 1]\n",
                             "vectorize out [x = 64]\n", "loop");
    int whole = 0, ragged = 0;
    for (const char *line; (line = line_take(shell.arena, &text));) {
        cr_expect(!strstr(line, "tile.gather") || strstr(line, "<4xu8>"), "%s", line);
        whole += strstr(line, "tile.load") && strstr(line, "<64xu8>");
        ragged += strstr(line, "\"lt\"") && strstr(line, "<64xbool>");
    }
    cr_expect_eq(whole, 2 * 2);
    cr_expect_eq(ragged, 1);
}

Test(lowering, maths_on_a_byte_and_a_param_is_done_once_for_each_byte)
{
    shell_write(&shell, "k.alg",
                "input img: u8[H, W] pad 0\nparam g: f32 = 0.45\noutput out: u8[H, W]\n"
                "out[y, x] = u8(255 * pow(f32(img[y, x - 1]) / 255, g))\n");
    shell_write(&shell, "k.sched", "vectorize out [x = 32]\n");
    shell_expect(&shell, "tegel check k.alg k.sched H=37 W=75 --stages");
    EXPECT_IN(shell_expect(&shell, "tegel explain k.alg k.sched H=100 W=100"), "out.table");
}

Test(lowering, a_weighted_mean_works_out_each_weight_once)
{
    shell_write(&shell, "k.alg",
                "input a: f32[N] pad edge\noutput out: f32[N]\n"
                "fn weight(i, k) = exp(-abs(a[i + k] - a[i]))\n"
                "out[i] = sum(weight(i, k) * a[i + k] for k in 0..40) / sum(weight(i, j) for j in "
                "0..40)\n");
    shell_write(&shell, "k.sched",
                "top = extract k from out\nbottom = extract j from out\nboth = zip top, bottom\n"
                "inline top, bottom\nvectorize both, out [i = 16]\n");
    shell_expect(&shell, "tegel check k.alg k.sched N=75 --exact");
    EXPECT_IN(shell_expect(&shell, "tegel auto k.alg N=7500"), "= zip ");
}

/* The reference adds them as floats. */
Test(lowering, a_float_sum_that_never_rounds_is_taken_in_integers)
{
    static const struct {
        const char *term;
        bool is_exact;
    } cases[] = {
        {"[0.25, -0.5, 3][k] * f32(a[i + k])", true},
        {"abs(f32(a[i + k]) - f32(a[i])) / 8", true},
        {"-0.0 * f32(a[i + k])", true},
        {"0.1 * f32(a[i + k])", false},
        {"f32(a[i + k]) * 65537", false},
    };
    shell_write(&shell, "k.sched", "vectorize out [i = 32]\n");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        shell_write(&shell, "k.alg",
                    arena_format(shell.arena,
                                 "output out: f32[N]\ninput a: u8[N + 2]\n"
                                 "out[i] = 1 / sum(%s for k in 0..3)\n",
                                 cases[i].term));
        shell_expect(&shell, "tegel check k.alg k.sched --exact");
        const char *code = shell_expect(&shell, "tegel compile k.alg k.sched --emit tile");
        cr_expect_eq(strstr(code, "xi32>") != NULL, cases[i].is_exact, "%s", cases[i].term);
    }
}

Test(lowering, a_pad_that_wraps_is_read_from_far_away)
{
    shell_write(&shell, "k.alg",
                "input a: f32[N] pad wrap\noutput out: f32[N]\nout[i] = a[i - 281474976710676]\n");
    shell_write(&shell, "k.sched", "vectorize out [i = 32]\n");
    shell_expect(&shell, "tegel check k.alg k.sched N=45");
}

/* The last division shows the sign of a zero. */
Test(lowering, products_in_place_of_a_division_give_its_bits)
{
    static const char *const types[] = {"f32", "f64"};
    for (int i = 0; i < COUNT_OF(types); i++) {
        const char *type = types[i];
        const char *code = lowered(
            &shell,
            arena_format(shell.arena,
                         "input a: i32[N]\ninput b: i8[N]\noutput out: %s[N]\noutput signs: %s[N]\n"
                         "out[i] = %s(a[i]) / 16777215 / 0.1\nsigns[i] = 1 / (-%s(b[i]) / 255)\n",
                         type, type, type, type),
            "vectorize out, signs [i = 16]\n", "x86-64-v3", "arith");
        EXPECT_IN(code, "arith.fma");
        shell_expect(&shell, "tegel check k.alg k.sched --exact N=100000");
    }
}
