/* Scripting: values, loops, sequences, alternatives and versions. */
#include "support/outline.h"

#include <criterion/criterion.h>
#include <string.h>

static const char family[] = "const D = 2\n"
                             "input a: i32[M, N]\n"
                             "output out: i32[M, N]\n"
                             "t@0[y, x] = a[y, x]\n"
                             "for l in 1..=D { t@l[y, x] = t@(l - 1)[y, x] + 1 }\n"
                             "out[y, x] = t@D[y, x]\n";

static const char single[] = "input a: i32[M, N]\n"
                             "output out: i32[M, N]\n"
                             "out[y, x] = a[y, x]\n";

Test(script, lets_see_consts_and_the_target)
{
    EXPECT_OUTLINE(family,
                   "let V = target.vector_bytes // 4 * D; let s = [x = V]; let f = t@1; tile f s",
                   "t@0 x16 { t@1 } t@2 out");
    EXPECT_OUTLINE(single, "let s = if target.gpu then [x = 2] else [y = 3]; tile out s",
                   "y3 { out }");
}

Test(script, for_visits_ranges_lists_and_matches)
{
    EXPECT_OUTLINE(family, "for l in 1..=D { tile t@l [x = l] }", "t@0 x1 { t@1 } x2 { t@2 } out");
    EXPECT_OUTLINE(single, "for n in [8, 2] { for d in [y, x] { tile out [d = n] } }",
                   "y8 { x8 { y2 { x2 { out } } } }");
    EXPECT_OUTLINE(family, "%all = match \"t@?\"; for f in %all { tile f [y = 2] }",
                   "y2 { t@0 } y2 { t@1 } y2 { t@2 } out");
    EXPECT_OUTLINE(family, "%some = match \"*@*1\"; inline %some", "t@0 t@2 out");
}

Test(script, a_loop_variable_does_not_rename_a_dimension)
{
    EXPECT_OUTLINE(single, "for x in 4..5 { tile out [x = x] }", "x4 { out }");
}

Test(script, sequences_take_every_kind_of_argument)
{
    EXPECT_OUTLINE(family,
                   "sequence stage(f, d, n, sizes, loop) {\n"
                   "  fuse f into loop; %a = tile f:0 [d = n]; %b = tile f sizes; yield %a, %b\n"
                   "}\n"
                   "%y = tile out [y = 8]; _, %b = stage(t@2, x, 2 * D, [y = 1], %y); unroll %b",
                   "t@0 t@1 y8 { x4 { unroll y1 { t@2 } } out }");
}

Test(script, handles_outlive_branches_but_not_loops_or_sequences)
{
    EXPECT_OUTLINE(single, "if true { %y = tile out [y = 2] }; parallel %y", "parallel y2 { out }");
    EXPECT_OUTLINE(single, "for n in 0..1 { %y = tile out [y = 2] }; parallel %y",
                   "1: %y is not bound");
    EXPECT_OUTLINE(single, "sequence s() { %y = tile out [y = 2] }; s(); parallel %y",
                   "1: %y is not bound");
    EXPECT_OUTLINE(single,
                   "%y = tile out [y = 4]; for n in 0..1 { %y = tile out [y = 2] }; parallel %y",
                   "parallel y4 { y2 { out } }");
}

Test(script, a_refused_branch_leaves_no_trace)
{
    const char *script = "%y = tile out [y = 4]\n"
                         "alternatives {\n"
                         "  parallel %y; c[y, x] = copy a; %y = tile out [x = 2]; print\n"
                         "  if M < 4 { inline c } else { inline out }\n"
                         "} or { c[y, x] = copy a }\n"
                         "fuse c into %y";
    ScriptOutcome outcome = script_try((ScriptTest){.algorithm = single, .script = script});
    cr_expect_str_eq(outcome.outline, "y4 { c out }");
    cr_expect_str_eq(outcome.report.printed, "");
}

Test(script, alternatives_nest_and_do_not_catch_unknown_names)
{
    EXPECT_OUTLINE(
        single,
        "alternatives { alternatives { inline out } or { inline a } } or { tile out [x = 2] }",
        "x2 { out }");
    EXPECT_OUTLINE(single, "alternatives { inline out } or { tile out [z = 2] } or {}",
                   "1: out has no dimension called z");
    EXPECT_OUTLINE(single,
                   "alternatives { vectorize out threads [x = 4] } or { tile out [x = 0] } or {}",
                   "out");
}

Test(script, the_rest_applies_to_each_version)
{
    EXPECT_OUTLINE(single,
                   "if M < 4 { %l = tile out [x = 2] } else if N < 4 { %l = tile out [y = 3] }\n"
                   "else { %l = tile out [y = 5] }\n"
                   "parallel %l",
                   "parallel x2 { out } | parallel y3 { out } | parallel y5 { out }");
    EXPECT_OUTLINE(single,
                   "sequence s() { if M < 4 { %l = tile out [x = 2]; yield %l }; %l = tile out [y "
                   "= 3]; yield %l }\n"
                   "%m = s(); parallel %m",
                   "parallel x2 { out } | parallel y3 { out }");
}

Test(script, a_condition_is_decided_once_in_a_version)
{
    EXPECT_OUTLINE(single, "for n in 1..3 { if M < 4 { tile out [x = n] } }",
                   "x1 { x2 { out } } | out");
    EXPECT_OUTLINE(single, "if M == 3 { if M < 4 { tile out [x = 2] } else { tile out [x = 5] } }",
                   "x2 { out } | out");
}

Test(script, a_version_knows_its_condition)
{
    EXPECT_OUTLINE(single, "if M <= 2 and N <= 8 { vectorize out }", "out* | out");
}

Test(script, knobs_are_set_and_reported)
{
    Define set[] = {{"T", "8", false}, {"Other", "1", false}, {"Hidden", "1", false}};
    Defines defines = {set, 3, 3};
    const char *script = "param T = 6 in [4, 6, 2 * 4]\n"
                         "for n in 0..2 { param U = 3; tile out [x = T, y = U, y = 1] }\n"
                         "if false { param Hidden = 2 }";
    ScriptReport report = script_try((ScriptTest){single, script, .defines = &defines}).report;
    cr_assert_eq(report.knobs.count, 2);
    Knob knob = report.knobs.items[0];
    cr_expect_str_eq(knob.value, "8");
    cr_expect_eq(script[knob.default_span.start], '6');
    cr_assert_eq(knob.choices.count, 3);
    cr_expect_str_eq(knob.choices.items[2], "8");
    cr_expect(set[0].used && !set[1].used && set[2].used);
    cr_assert_eq(report.tile_sizes.count, 2);
    cr_expect(report.tile_sizes.items[0] == 3 && report.tile_sizes.items[1] == 8);
}

Test(script, runaway_scripts_meet_a_limit)
{
    EXPECT_OUTLINE(single, "for a in 0..9999 { for b in 0..9999 { for c in 0..9999 {} } }",
                   "1: the schedule runs for more than 500000 steps");
    EXPECT_OUTLINE(single, "for n in 0..9999 { tile out [x = 2] }",
                   "1: loops would nest more than 200 deep");
    EXPECT_OUTLINE(single, "for n in 0..9999 { if M == n { } }",
                   "1: the schedule has more than 64 versions");
}

/* Whatever order transforms come in, each is refused or leaves a tree that script_try accepts. */
Test(script, random_scripts_leave_sound_trees)
{
    static const char algorithm[] = "input a: i32[M, N] pad edge\n"
                                    "output e: i32[M, N]; output f: i32[M, N]\n"
                                    "b[y, x] = a[y - 1, x] + a[y, x + 1]\n"
                                    "c[y, x] = b[y + 1, x]\n"
                                    "d[y, x] = 0\n"
                                    "d[y, x] += c[y + r, x] for r in 0..3\n"
                                    "e[y, x] = d[y, x] + c[y, x]\n"
                                    "f[y, x] = b[y, x]\n";
    static const char *const arrays[] = {"b", "c", "d", "e", "f", "g", "h"};
    static const char *const forms[] = {"%L = tile A [y = 4]",   "%L = tile A [x = 2]",
                                        "%L = tile d:1 [r = 1]", "fuse A into %L",
                                        "fuse A, A into %L",     "fuse A, A, A into %L",
                                        "merge %L, %L",          "merge %L, %L",
                                        "interchange %L, %L",    "inline A",
                                        "parallel %L",           "vectorize A [x = 4]"};
    Arena *arena = arena_create();
    uint32_t seed = 1;
    for (int round = 0; round < 100; round++) {
        Text script = {.arena = arena};
        text_add(&script, "g[y, x] = copy b for f; h = clone c for e\n"
                          "%l0, %l1 = tile e [y = 8, x = 8]; %l2, %l3 = tile f [y = 8, x = 8]\n");
        for (int line = 0; line < 30; line++) {
            text_add(&script, "alternatives { ");
            seed = seed * 1664525 + 1013904223;
            for (const char *at = forms[(seed >> 16) % COUNT_OF(forms)]; *at; at++) {
                seed = seed * 1664525 + 1013904223;
                if (*at == 'A')
                    text_add(&script, arrays[(seed >> 16) % COUNT_OF(arrays)]);
                else if (*at == 'L')
                    text_format(&script, "l%u", (seed >> 16) % 4);
                else
                    text_append(&script, at, 1);
            }
            text_add(&script, " } or {}\n");
        }
        ScriptOutcome outcome =
            script_try((ScriptTest){.algorithm = algorithm, .script = text_string(&script)});
        cr_assert(outcome.schedule, "%s\n%s", outcome.outline, text_string(&script));
    }
}

Test(script, print_shows_each_version_as_it_stands)
{
    const char *script = "if M < 4 { %few = tile out [x = 2] }\nprint\n%later = tile out [y = 2]";
    const char *printed = script_try((ScriptTest){single, script, .exact = false}).report.printed;
    cr_expect(strstr(printed, "test.sched:2: where `M < 4` is true\n"), "%s", printed);
    cr_expect(strstr(printed, "test.sched:2: where `M < 4` is false\n"), "%s", printed);
    cr_expect(strstr(printed, "few") && !strstr(printed, "later"), "%s", printed);
}
