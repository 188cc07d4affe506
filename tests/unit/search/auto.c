/* What must hold of every automatic schedule. Its choices are shown in tests/golden/auto/. */
#include "driver/compile.h"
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

static const char *chosen(const char *text)
{
    return choose(compiler_for("x86-64-v3", false), text, -1, &(Variant *){0})->text;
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
        for (int i = 0; i < COUNT_OF(settings) && ends_with(path, ".alg"); i++) {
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
    choose(compiler_for("x86-64-v3", false), down_columns, -1, &variant);
    cr_expect_eq(variant->schedule->reorders.count, 0);
}

Test(automatic, gives_up_only_the_choice_that_is_refused)
{
    static const char pattern[] = "input a: f32[H, W] pad edge\noutput out: f32[H, W]\n"
                                  "f[y, x] = exp(a[y, x])\n"
                                  "out[y, x] = f[%s, x] + f[%s + 1, x] + f[%s + 2, x]\n";
    EXPECT_IN(chosen(arena_format(shell.arena, pattern, "y", "y", "y")), "slide f");
    const char *backwards = chosen(arena_format(shell.arena, pattern, "H - y", "H - y", "H - y"));
    cr_expect_null(strstr(backwards, "slide f"), "%s", backwards);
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
    EXPECT_IN(script, "fuse ");
    for (int n = 1; n < 199; n++)
        EXPECT_IN(script, arena_format(shell.arena, " f@%d", n));
}
