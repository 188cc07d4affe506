/* The tree that each transform leaves. The text of refusals is in tests/golden/schedule-errors. */
#include "support/outline.h"

#include <criterion/criterion.h>
#include <string.h>

static const char chain[] = "input a: i32[M, N]\n"
                            "output out: i32[M, N]\n"
                            "p[y, x] = a[y, x] + 1\n"
                            "q[y, x] = p[y, x] * 2\n"
                            "out[y, x] = q[y, x] - 3\n";

static const char updated[] = "input a: i32[M, N]\n"
                              "output out: i32[M, N]\n"
                              "g[y, x] = a[y, x] + 1\n"
                              "out[y, x] = 0\n"
                              "out[v, u] += g[v, u] * i32(r + s) for r in 0..3, s in 0..3\n";

static const char siblings[] = "input a: i32[N]\n"
                               "output first: i32[N]\n"
                               "output after: i32[N]\n"
                               "output second: i32[N]\n"
                               "first[i] = a[i]\n"
                               "after[i] = first[N - 1 - i]\n"
                               "free[i] = a[i] * 2\n"
                               "second[j] = free[j]\n";

static const char product[] = "input A: f32[M, K]\n"
                              "input B: f32[K, N]\n"
                              "output C: f32[M, N]\n"
                              "C[i, j] = sum(A[i, k] * B[k, j] for k in 0..K)\n";

static const char window[] = "input a: f32[N, R, 4]\n"
                             "output out: f32[N]\n"
                             "out[i] = sum(a[i, r, s] for r in 0..R, s in 0..4)\n";

Test(transforms, an_empty_script_is_the_definitions_in_order)
{
    EXPECT_OUTLINE(updated, "", "g out:0 out:1");
}

Test(transforms, tile_nests_inside_earlier_loops)
{
    EXPECT_OUTLINE(chain, "tile q [x = 8, y = 4]; tile q [x = 2]", "p x8 { y4 { x2 { q } } } out");
}

Test(transforms, tile_takes_all_definitions_by_the_arrays_names)
{
    EXPECT_OUTLINE(updated, "tile out [y = 4, x = 2]", "g y4,v4 { x2,u2 { out:0 out:1 } }");
    EXPECT_OUTLINE(updated, "tile out:1 [x = 4, v = 2]", "g out:0 u4 { v2 { out:1 } }");
    EXPECT_OUTLINE(updated, "tile out:1 [r = 1]; tile out [y = 4]",
                   "g y4,v4 { out:0 r1 { out:1 } }");
}

Test(transforms, tile_moves_a_producer_from_between_definitions)
{
    EXPECT_OUTLINE(updated, "%y = tile out [y = 4]; fuse g into %y", "y4,v4 { out:0 g out:1 }");
    EXPECT_OUTLINE(updated, "%y = tile out [y = 4]; fuse g into %y; tile out [x = 2]",
                   "y4,v4 { g x2,u2 { out:0 out:1 } }");
}

Test(transforms, fuse_takes_its_list_in_any_order)
{
    EXPECT_OUTLINE(chain, "%y = tile out [y = 4]; fuse p, q into %y", "y4 { p q out }");
    EXPECT_OUTLINE(chain, "%y = tile out [y = 4]; fuse q, p into %y", "y4 { p q out }");
}

Test(transforms, fuse_brings_an_arrays_loops_and_what_is_in_them)
{
    EXPECT_OUTLINE(chain,
                   "%x = tile q [x = 2]; fuse p into %x; %y = tile out [y = 4]; fuse q into %y",
                   "y4 { x2 { p q } out }");
}

Test(transforms, fuse_moves_an_array_deeper_or_back_out)
{
    EXPECT_OUTLINE(chain, "%y, %x = tile out [y = 4, x = 2]; fuse p, q into %y; fuse q into %x",
                   "y4 { p x2 { q out } }");
    EXPECT_OUTLINE(chain, "%y, %x = tile out [y = 4, x = 2]; fuse p, q into %x; fuse q, p into %y",
                   "y4 { p q x2 { out } }");
}

Test(transforms, fuse_accepts_an_array_that_nothing_reads)
{
    EXPECT_OUTLINE(chain, "again = clone q; %y = tile out [y = 4]; fuse p, q, again into %y",
                   "y4 { p again out q }");
}

Test(transforms, inline_takes_away_the_leaf_and_its_loops)
{
    EXPECT_OUTLINE(chain, "tile q [x = 2]; inline q", "p out");
    EXPECT_OUTLINE(chain, "inline q; %y = tile out [y = 4]; fuse p into %y", "y4 { p out }");
    EXPECT_OUTLINE(chain, "inline q, p", "out");
}

Test(transforms, vectorize_tiles_each_definition_in_its_own_order)
{
    EXPECT_OUTLINE(updated, "vectorize out [s = 3, x = 8]",
                   "g y1 { x8 { out:0* } } v1 { u8 { r1 { s3 { out:1* } } } }");
}

Test(transforms, interchange_keeps_handles_and_fused_arrays)
{
    EXPECT_OUTLINE(chain,
                   "%y, %x = tile out [y = 4, x = 2]; fuse q into %x; interchange %x, %y\n"
                   "parallel %x; fuse p into %x",
                   "parallel x2 { p y4 { q out } }");
    EXPECT_OUTLINE(product, "%i, %j, %k = tile C [i = 1, j = 2, k = 3]; interchange %k, %i, %j",
                   "k3 { i1 { j2 { C } } }");
}

Test(transforms, merge_sorts_what_stands_between)
{
    EXPECT_OUTLINE(siblings, "%a = tile first [i = 4]; %b = tile second [j = 8]; merge %b, %a",
                   "free i4,j8 { first second } after");
}

Test(transforms, merge_leaves_one_loop_with_both_names_and_marks)
{
    EXPECT_OUTLINE(siblings,
                   "%a, %c = tile first [i = 4, i = 2]; %b, %d = tile second [j = 8, j = 1]\n"
                   "fuse free into %d; parallel %b; merge %a, %b; merge %c, %d; unroll %d",
                   "parallel i4,j8 { unroll i2,j1 { first free second } } after");
}

Test(transforms, copies_and_clones_start_where_their_source_is)
{
    EXPECT_OUTLINE(chain,
                   "%y = tile out [y = 4]; fuse p, q into %y; c[y, x] = copy p; b[y, x] = copy a",
                   "b y4 { p c q out }");
    EXPECT_OUTLINE(updated, "h = clone g for out:1; %r = tile out:1 [r = 1]; fuse h into %r",
                   "g out:0 r1 { h out:1 }");
}

Test(transforms, pack_records_digits)
{
    ScriptOutcome outcome =
        script_try((ScriptTest){chain, "pack p [x // 32, y, x % 32 // 4, x % 4]", .exact = false});
    cr_assert(outcome.schedule, "%s", outcome.outline);
    const Placement *placement = outcome.schedule->versions.items[0]->placements.items[0];
    const Digit expected[] = {{1, 32, 0}, {0, 1, 0}, {1, 4, 8}, {1, 1, 4}};
    cr_assert_eq(placement->digits.count, 4);
    EACH (digit, placement->digits) {
        cr_expect_eq(digit.dimension, expected[digit_at].dimension);
        cr_expect_eq(digit.divisor, expected[digit_at].divisor);
        cr_expect_eq(digit.modulus, expected[digit_at].modulus);
    }
}

Test(transforms, pack_accepts_only_levels_that_tell_positions_apart)
{
    Arena *arena = arena_create();
    for (int code = 0; code < 5 * 4 * 4 * 4; code++) {
        int top = 1 + code % 5 * 2, divisor = 1 + code / 5 % 4, middle = 1 + code / 20 % 4,
            low = 1 + code / 80;
        bool distinct = true;
        for (int a = 0; a < 300; a++)
            for (int b = a + 1; a / top == b / top; b++)
                distinct = distinct &&
                           (a / divisor % middle != b / divisor % middle || a % low != b % low);
        const char *script = arena_format(arena, "pack p [y, x // %d, x // %d %% %d, x %% %d]", top,
                                          divisor, middle, low);
        bool accepted = script_try((ScriptTest){.algorithm = chain, .script = script}).schedule;
        cr_expect(distinct || !accepted, "%s", script);
        cr_expect(accepted || divisor != low || top > divisor * middle, "%s", script);
    }
}

/* The lines that reorder a float reduction, as digits; --exact must refuse the first of them. */
static int reordering_lines(const char *algorithm, const char *script)
{
    ScriptOutcome loose = script_try((ScriptTest){.algorithm = algorithm, .script = script});
    ScriptOutcome exact =
        script_try((ScriptTest){.algorithm = algorithm, .script = script, .exact = true});
    cr_assert(loose.schedule, "%s", loose.outline);
    int lines = 0;
    EACH (reorder, loose.schedule->reorders)
        lines = 10 * lines + span_position(reorder.line).line;
    cr_expect_eq(!exact.schedule, lines > 0, "%s", script);
    if (lines)
        cr_expect_eq(exact.outline[0] - '0',
                     span_position(loose.schedule->reorders.items[0].line).line);
    return lines;
}

Test(transforms, reordered_floats_are_reported_by_line)
{
    cr_expect_eq(reordering_lines(product, "tile C [k = 8, i = 4]\nvectorize C [j = 8, k = 2]"), 0);
    cr_expect_eq(reordering_lines(product, "\nvectorize C [k = 8]"), 2);
    cr_expect_eq(reordering_lines(product, "vectorize C [j = 2, k = 8] along k"), 1);
    cr_expect_eq(
        reordering_lines(product, "%k = tile C [k = 64]\nsplit_reduction %k\nvectorize C [k = 8]"),
        23);
    cr_expect_eq(reordering_lines(window, "tile out [r = 1, s = 2]"), 0);
    cr_expect_eq(reordering_lines(window, "tile out [r = 2, s = 4]"), 0);
    cr_expect_eq(reordering_lines(window, "tile out [r = 2]\ntile out [s = 2]"), 2);
    cr_expect_eq(reordering_lines(window, "%r, %s = tile out [r = 1, s = 1]\ninterchange %s, %r"),
                 2);
    cr_expect_eq(reordering_lines(updated, "%s = tile out:1 [s = 1]\nsplit_reduction %s"), 0);
}

Test(transforms, alternatives_catches_what_exact_refuses)
{
    ScriptTest test = {product, "alternatives { vectorize C [k = 8] } or { vectorize C [j = 8] }",
                       .exact = true};
    cr_expect_str_eq(script_try(test).outline, "i1 { j8 { k1 { C* } } }");
}

Test(transforms, tensorize_follows_the_targets_features)
{
    ScriptTest test = {.algorithm = "input A: u8[M, K]; input B: i8[K, N]; output C: i32[M, N]\n"
                                    "C[i, j] = sum(i32(B[k, j]) * i32(A[i, k]) for k in 0..K)\n",
                       .script = "tensorize C [j = 8, k = 4]"};
    cr_expect_str_eq(script_try(test).outline, "i1 { j8 { k4 { C* } } }");
    test.script = "tensorize C [k = 32]";
    cr_expect_str_eq(script_try(test).outline, "i1 { j1 { k32 { C* } } }");
    test.algorithm = "input A: bf16[K]; output C: f32[]\n"
                     "C[] = sum(f32(A[k]) * f32(A[k]) for k in 0..K)\n";
    cr_expect(strstr(script_try(test).outline, "the target has no dot product of bf16"));
}

Test(transforms, every_row_has_help)
{
    int count = 0;
    for (const TransformHelp *help; (help = transform_help_at(count)); count++) {
        cr_expect_eq(transform_help(help->name), help);
        cr_expect(strstr(help->usage, help->name) && *help->summary && *help->details);
        cr_expect_null(transform_habit(help->name));
    }
    cr_expect_gt(count, 0);
    cr_expect(strstr(transform_habit("rfactor"), "split_reduction"));
    cr_expect_null(transform_habit("compute"));
}

Test(transforms, inlining_that_explodes_is_refused)
{
    const char *algorithm = "input a: i32[N] pad 0; output out: i32[N]\n"
                            "t@0[x] = a[x]\n"
                            "for l in 1..=24 { t@l[x] = t@(l - 1)[2 * x] * t@(l - 1)[2 * x + 1] }\n"
                            "out[x] = t@24[x % 2]\n";
    ScriptTest test = {.algorithm = algorithm, .script = "%all = match \"t@*\"; inline %all"};
    cr_expect(strstr(script_try(test).outline, "too large"));
}
