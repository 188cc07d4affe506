/* What must hold of every automatic schedule. Its choices are shown in tests/golden/auto/. */
#include "kernel/shape_class.h"
#include "support/suite.h"

SHELL_SUITE(automatic);

static Compiler *compiler_for(const char *target, bool exact)
{
    Diagnostics *diagnostics = NEW(shell.arena, Diagnostics);
    diagnostics->arena = shell.arena;
    Compiler *compiler =
        compiler_create(shell.arena, target_find(shell.arena, target, diagnostics), diagnostics);
    compiler->exact = exact;
    return compiler;
}

/* With every size at `size`, unless that is negative. Fails the test if the script is refused. */
static const Source *choose(Compiler *compiler, const char *text, int64_t size, Variant **variant)
{
    const Bounds *bounds =
        compiler_read(compiler, source_from_text(shell.arena, "test", text, strlen(text)));
    cr_assert_not_null(bounds, "%s", text);
    Hints hints = {0};
    EACH (argument, bounds->algorithm->arguments)
        if (size >= 0 && argument.variable && argument.variable->kind == VARIABLE_SIZE)
            VEC_PUSH(shell.arena, hints, (Hint){argument.variable, {.i = size}});
    const Source *script = compiler_choose(compiler, bounds, hints);
    *variant = compiler_schedule(compiler, bounds, script);
    cr_assert_not_null(*variant, "%s", script->text);
    return script;
}

static const char *chosen_at(const char *text, int64_t size)
{
    return choose(compiler_for("x86-64-v3", false), text, size, &(Variant *){0})->text;
}

static const char *chosen(const char *text)
{
    return chosen_at(text, -1);
}

static void expect_without(const char *script, const char *part)
{
    cr_expect_null(strstr(script, part), "%s in:\n%s", part, script);
}

Test(automatic, is_legal_on_every_target_and_exact_when_asked)
{
    static const struct {
        const char *target;
        int64_t size;
    } settings[] = {{"x86-64-v3", -1},
                    {"x86-64-v4", 300},
                    {"aarch64", 0},
                    {"sim", -1},
                    {"x86-64-v3", MAX_EXTENT}};
    Paths paths = checkout_files(shell.arena, "examples");
    cr_assert_gt(paths.count, 20);
    EACH (path, paths)
        for (int i = 0;
             i < COUNT_OF(settings) && ends_with(path, ".alg") && !strstr(path, "/models/"); i++) {
            const char *text =
                shell_read(&shell, arena_format(shell.arena, "%s/%s", SOURCE_FOLDER, path));
            Variant *variant;
            choose(compiler_for(settings[i].target, true), text, settings[i].size, &variant);
            cr_expect_eq(variant->schedule->reorders.count, 0, "%s", path);
        }
}

Test(automatic, reorders_only_where_that_pays)
{
    static const char along_rows[] = "input a: f32[M, N]\noutput out: f32[M]\n"
                                     "out[i] = sum(a[i, j] for j in 0..N)\n";
    static const char down_columns[] = "input a: f32[M, N]\noutput out: f32[N]\n"
                                       "out[j] = sum(a[i, j] for i in 0..M)\n";
    Variant *variant;
    choose(compiler_for("x86-64-v3", false), along_rows, -1, &variant);
    cr_expect_eq(variant->schedule->reorders.count, 1);
    choose(compiler_for("x86-64-v3", false), down_columns, 256, &variant);
    cr_expect_eq(variant->schedule->reorders.count, 0);
}

Test(automatic, gives_up_only_the_choice_that_is_refused)
{
    static const char pattern[] = "input a: f32[H, W] pad edge\noutput out: f32[H, W]\n"
                                  "f[y, x] = exp(a[y, x])\n"
                                  "out[y, x] = f[%s, x] + f[%s + 1, x] + f[%s + 2, x]\n";
    EXPECT_IN(chosen(arena_format(shell.arena, pattern, "y", "y", "y")), "slide f");
    const char *turn = "abs(y - 100)";
    const char *backwards = chosen(arena_format(shell.arena, pattern, turn, turn, turn));
    expect_without(backwards, "slide f");
    EXPECT_IN(backwards, "fuse f");
    EXPECT_IN(backwards, "vectorize f");
}

Test(automatic, makes_names_that_the_algorithm_lacks)
{
    const char *script = chosen("const OUT_LANES = 3\ninput a: f32[N]\noutput out: f32[N]\n"
                                "out[OUT_LANES2] = a[OUT_LANES2] * OUT_LANES\n");
    EXPECT_IN(script, "vectorize out [OUT_LANES2 = OUT_LANES3]");
}

Test(automatic, bounds_what_one_definition_takes_in)
{
    const char *script = chosen("input a: f32[N]\noutput out: f32[N]\nf@0[i] = a[i]\n"
                                "for n in 1..500 { f@n[i] = f@(n - 1)[i] * 1.5 + 1 }\n"
                                "out[i] = f@499[i]\n");
    EXPECT_IN(script, "inline f@");
    EXPECT_IN(script, "fuse f@");
}

Test(automatic, schedules_every_step_of_a_long_chain)
{
    const char *script =
        chosen("input a: f32[H, W] pad edge\noutput out: f32[H, W]\nf@0[y, x] = a[y, x]\n"
               "for n in 1..200 {\n"
               "  f@n[y, x] = f@(n - 1)[y - 1, x] * f@(n - 1)[y, x + 1] + f@(n - 1)[y + 1, x]\n}\n"
               "out[y, x] = f@199[y, x]\n");
    EXPECT_IN(script, "slide ");
    for (int n = 1; n < 199; n++)
        EXPECT_IN(script, arena_format(shell.arena, " f@%d", n));
}

Test(automatic, streams_only_large_outputs_in_whole_lines)
{
    static const char text[] = "input a: f32[H, W]\noutput out: f32[H, W]\n"
                               "out[y, x] = a[y, x] * 2\n";
    EXPECT_IN(chosen_at(text, 2048), "OUT_STREAM = true");
    EXPECT_IN(chosen_at(text, 2049), "OUT_STREAM = true");
    EXPECT_IN(chosen_at(text, 2047), "OUT_STREAM = false");
    expect_without(chosen_at(text, 256), "stream");
}

Test(automatic, turns_small_pixels_as_planes)
{
    static const char pattern[] = "input a: %s[H, W, %d]\noutput out: %s[W, H, %d]\n"
                                  "out[y, x, c] = a[x, y, c]\n";
    EXPECT_IN(chosen(arena_format(shell.arena, pattern, "u8", 3, "u8", 3)), "fuse a_planes");
    expect_without(chosen(arena_format(shell.arena, pattern, "f32", 4, "f32", 4)), "a_planes");
}

Test(automatic, inlines_what_is_read_within_one_element)
{
    EXPECT_IN(chosen("input a: f32[N, 3]\noutput out: f32[N, 3]\n"
                     "t[i, k] = a[i, k] * a[i, (k + 1) % 3] - a[i, (k + 2) % 3] * 2\n"
                     "out[i, k] = t[i, k] + t[i, (k + 1) % 3] * t[i, (k + 2) % 3]\n"),
              "inline t");
}

Test(automatic, keeps_lanes_off_three_channels_that_a_scan_updates_in_place)
{
    const char *script = chosen("input a: i32[N, 3]\noutput out: i32[N, 3]\nout[i, c] = a[i, c]\n"
                                "out[i, c] += out[i - 1, c] for i in 1..N\n");
    expect_without(script, "vectorize out:1 [c = OUT_LANES2]");
}

Test(automatic, scans_a_row_of_pixels_along_the_row)
{
    static const char pattern[] = "input a: %s[H, W, %d]\noutput out: %s[H, W, %d]\n"
                                  "out[y, x, c] = a[y, x, c]\n"
                                  "out[y, x, c] += out[y, x - 1, c] for x in 1..W\n";
    for (int channels = 2; channels <= 4; channels++)
        expect_without(
            chosen_at(arena_format(shell.arena, pattern, "f32", channels, "f32", channels), 1024),
            "along y");
}

Test(automatic, prefetches_only_long_rows_that_move_with_the_loop)
{
    static const char pattern[] = "input a: f32[H, W%s] pad %s\noutput out: f32[H, W]\n"
                                  "f[y, x] = exp(a[y - 1, x%s] + a[y, x%s])\n"
                                  "out[y, x] = f[y, x] + f[y + 1, x] + f[y + 2, x]\n";
    EXPECT_IN(chosen(arena_format(shell.arena, pattern, "", "edge", "", "")),
              "OUT_PREFETCH = true");
    expect_without(chosen(arena_format(shell.arena, pattern, "", "wrap", "", "")), "prefetch");
    expect_without(chosen(arena_format(shell.arena, pattern, ", 2", "edge", ", 0", ", 1")),
                   "prefetch");
}

Test(automatic, turns_in_bands_what_it_can_stream_and_the_rest_in_a_buffer)
{
    static const char text[] = "input a: f32[M, N]\noutput out: f32[N, M]\n"
                               "out[j, i] = a[M - 1 - i, j] + 1\n";
    const char *script = chosen_at(text, 2048);
    EXPECT_IN(script, "param OUT_I = 32 ");
    EXPECT_IN(script, "prefetch a at %out_i");
    expect_without(script, "copy");
    EXPECT_IN(chosen_at("input a: f32[M, N]\noutput out: f32[N, M]\nout[j, i] = a[i, j]\n", 4097),
              "copy a");
}

Test(automatic, writes_out_padding_that_loops_read_again_and_again)
{
    static const char pattern[] = "const R = %d\ninput a: f32[H, W] pad 0\noutput out: f32[H, W]\n"
                                  "out[y, x] = max(a[y + r, x + s] for r in -R..=R, s in -R..=R)\n";
    EXPECT_IN(chosen(arena_format(shell.arena, pattern, 9)), "a_padded[y, x] = copy a");
    expect_without(chosen(arena_format(shell.arena, pattern, 2)), "copy");
    expect_without(chosen("param gap: i32\ninput a: f32[H, W] pad 0\noutput out: f32[H, W]\n"
                          "out[y, x] = max(a[y + r * gap, x + s] for r in -9..=9, s in -9..=9)\n"),
                   "copy");
}

Test(automatic, keeps_side_by_side_what_one_lane_gathers_or_scatters)
{
    EXPECT_IN(chosen("input a: u8[H, W]\nparam s: f32\noutput out: f32[6, H, W]\n"
                     "curve[t] = exp(f32(t) / s)\n"
                     "out[k, y, x] = curve[i32(a[y, x]) + 300 * k]\n"),
              "pack curve [t % 300, t // 300]");
    const char *script = chosen("input a: u8[N, 8]\noutput out: i32[N]\nbins[n, b, c] = 0\n"
                                "bins[n, a[n, s] // 32, c] += [i32(a[n, s]), 1][c] for s in 0..8\n"
                                "out[n] = max(bins[n, b, 0] * bins[n, b, 1] for b in 0..8)\n");
    EXPECT_IN(script, "along s");
    expect_without(script, "pack");
}

Test(automatic, sweeps_a_matrix_that_one_row_multiplies)
{
    EXPECT_IN(chosen("input a: f32[1, K]\ninput b: f32[K, N]\noutput out: f32[1, N]\n"
                     "out[i, j] = sum(a[i, k] * b[k, j] for k in 0..K)\n"),
              "tile out [k = OUT_BLOCK_K]");
}

Test(automatic, lets_scans_across_each_other_take_turns_at_a_plane)
{
    static const char pattern[] = "input a: f32[4, H, W]\noutput out: f32[4, H, W]\n"
                                  "f[c, y, x] = a[c, y, x]\n"
                                  "f[c, y, x] += f[c, y - 1, x] for y in 1..H\n"
                                  "g[c, x, y] = f[%s, y, x]\n"
                                  "g[c, x, y] += g[c, x - 1, y] for x in 1..W\n"
                                  "out[c, y, x] = g[c, x, y]\n";
    EXPECT_IN(chosen(arena_format(shell.arena, pattern, "c")), "fuse f into %out_c");
    expect_without(chosen(arena_format(shell.arena, pattern, "c // 2")), "fuse f");
}

Test(automatic, schedules_a_sum_inside_an_expression_as_one_outside)
{
    static const char head[] = "input x: f32[M, K]\ninput w: f32[K, N]\noutput out: f32[M, N]\n";
    static const char tile[] = "vectorize out_k [i = OUT_ROWS, j = 16]";
    const char *inside = chosen(arena_format(
        shell.arena, "%sout[i, j] = sum(x[i, k] * w[k, j] for k in 0..K) + 1\n", head));
    const char *outside = chosen(arena_format(
        shell.arena,
        "%sout_k[i, j] = sum(x[i, k] * w[k, j] for k in 0..K)\nout[i, j] = out_k[i, j] + 1\n",
        head));
    EXPECT_IN(inside, "out_k = extract k from out");
    EXPECT_IN(outside, tile);
    EXPECT_IN(inside, strstr(outside, "\n\n"));
}

Test(automatic, blocks_a_product_however_it_is_read)
{
    EXPECT_IN(chosen("input x: f32[M, K]\ninput w: f32[P, K, 64]\noutput out: f32[M, 64 * P]\n"
                     "out[i, j] = sum(x[i, k] * w[j // 64, k, j % 64] for k in 0..K)\n"),
              "[i = OUT_ROWS, j = 16]");
    EXPECT_IN(chosen("input p: f32[M, M]\ninput v: f32[M, D]\noutput out: f32[M, D]\n"
                     "out[i, d] = sum(p[i, j] * v[j, d] for j in 0..=i)\n"),
              "[i = OUT_ROWS, d = 16]");
}

Test(automatic, transposes_no_matrix_for_a_few_rows)
{
    const char *script = chosen("input x: f32[3, K]\ninput w: f32[N, K]\noutput out: f32[3, N]\n"
                                "out[i, j] = sum(x[i, k] * w[j, k] for k in 0..K)\n");
    expect_without(script, "copy w");
    EXPECT_IN(script, "along k");
}

Test(automatic, never_stores_all_that_a_reduction_passes_through)
{
    EXPECT_IN(
        chosen(
            "input p: f32[N, 32]\noutput out: f32[]\n"
            "out[] = sum(exp(sum(p[i, d] * p[j, d] for d in 0..32)) for i in 0..N, j in 0..N)\n"),
        "fuse out_d into %out_part");
}

Test(automatic, fuses_nothing_into_a_loop_that_does_not_divide_it)
{
    static const char text[] =
        "input a: f32[4, N]\noutput out: f32[4, N]\ntotal[i] = sum(a[i, j] for j in 0..N)\n"
        "out[i, j] = exp(sin(a[i, j])) / total[i]\n";
    for (int64_t size = 100; size < 1000000; size *= 3)
        expect_without(chosen_at(text, size), "fuse total into %out_j");
}

Test(automatic, shares_between_rows_what_only_the_lanes_change)
{
    EXPECT_IN(
        chosen("input a: f32[H, W]\noutput out: f32[H, W]\nout[y, x] = a[y, x] * cos(f32(x))\n"),
        "tile out [y = OUT_BLOCK_Y, x = OUT_LANES]");
}

Test(automatic, gives_lanes_to_scans_and_to_channels_of_a_recurrence)
{
    EXPECT_IN(chosen("input a: i32[N]\noutput out: i32[N]\nout[i] = a[i]\nout[i] += out[i - 1] for "
                     "i in 1..N\n"),
              "along i");
    EXPECT_IN(
        chosen("input a: f32[2, N]\noutput out: f32[2, N]\nf[c, n] = a[c, n]\n"
               "f[c, n] += f[c, n - 1] - f[c, n - 2] / 2 for n in 2..N\nout[c, n] = f[c, n]\n"),
        "pack f [n, c]");
}

Test(automatic, a_script_that_needs_its_constants_is_kept_under_an_if)
{
    static const char text[] = "input a: i32[N, C]\noutput b: i32[N, C]\nb[i, c] = a[i, c] + 1\n";
    static const char needy[] =
        "param ROWS = 4 in [4, 8]\n%i, %c = tile b [i = ROWS, c = 1]\nunroll %c\n";
    Compiler *compiler = compiler_for("x86-64-v3", false);
    Variant *general;
    const Source *free = choose(compiler, text, -1, &general);
    Assumptions class = {(Assumption[]){{2, 1, 512}, {3, 3, 3}}, 2, 2};
    cr_expect_eq(script_for_any_call(compiler, general->bounds, class, free), free);

    const Source *kept =
        script_for_any_call(compiler, general->bounds, class,
                            source_from_text(shell.arena, "auto", needy, strlen(needy)));
    EXPECT_IN(kept->text, "if 1 <= N <= 512 and C == 3 {\n  param ROWS");
    const Variant *both = compiler_schedule(compiler, general->bounds, kept);
    cr_assert_not_null(both, "%s", kept->text);
    cr_expect_eq(both->schedule->versions.count, 2);
    cr_expect_eq(both->report.knobs.count, 1);
}

Test(automatic, expects_no_load_to_leave_a_loop_that_happens_to_be_short)
{
    static const char text[] =
        "input p: f32[N]\ninput c: f32[V, 2]\noutput o: i32[N]\n"
        "o[n] = sum(i32(p[n] < c[(v + 1) % V, 0] / c[(v + 1) % V, 1]) for v in 0..V)\n";
    Compiler *compiler = compiler_for("x86-64-v4", false);
    const Bounds *bounds =
        compiler_read(compiler, source_from_text(shell.arena, "test", text, strlen(text)));
    const Argument *sizes = bounds->algorithm->arguments.items + 3;
    Hint hints[] = {{sizes[0].variable, {.i = 100000}}, {sizes[1].variable, {.i = 64}}};
    expect_without(compiler_choose(compiler, bounds, (Hints){hints, 2, 2})->text, "along v");
}
