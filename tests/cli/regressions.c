/* Programs that once went wrong. Each NAME.alg in tests/fuzz/regressions, under NAME.sched, must be
 * accepted and give the reference's bits at every stage. */
#include "support/cases.h"

#include <stdlib.h>
#include <string.h>

/* The fuzzer leaves its tidying to the end of each process. */
static void allow_leaks(void)
{
    setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
}

TestSuite(fuzz, .init = allow_leaks);

ParameterizedTestParameters(fuzz, regressions)
{
    Arena *arena = arena_create();
    Paths files = checkout_files(arena, "tests/fuzz/regressions"), stems = {0};
    EACH (path, files)
        if (ends_with(path, ".alg"))
            VEC_PUSH(arena, stems, arena_string(arena, path, strlen(path) - strlen(".alg")));
    struct criterion_test_params cases = cases_from_paths(stems);
    arena_destroy(arena);
    return cases;
}

/* The schedule's first line has the options that first showed the fault: `# --seed 7`. */
ParameterizedTest(Case *test, fuzz, regressions)
{
    Shell shell = shell_open();
    shell_expect(&shell, "cd \"$ROOT\" && '%s/fuzz' --replay %s $(sed -n '1s/^#//p' %s.sched)",
                 BUILD_FOLDER, test->path, test->path);
    shell_close(&shell);
}

Test(fuzz, runs_aarch64_under_qemu)
{
    Shell shell = shell_open();
    const char *report =
        shell_expect(&shell, "'%s/fuzz' --target aarch64 --programs 15", BUILD_FOLDER);
    cr_expect(strstr(report, " under qemu") && !strstr(report, ", 0 under qemu"), "%s", report);
    shell_close(&shell);
}

Test(fuzz, special_values)
{
    static const char *const targets[] = {"host", "x86-64-v3", "aarch64"};
    Shell shell = shell_open();
    for (int i = 0; i < COUNT_OF(targets); i++)
        shell_expect(&shell, "'%s/fuzz' --sweep all --constants 3 --target %s", BUILD_FOLDER,
                     targets[i]);
    shell_close(&shell);
}

/* PTX's own order two zeros, where the language keeps the first. */
Test(fuzz, no_float_minimum_or_maximum_is_left_to_a_card)
{
    Shell shell = shell_open();
    shell_write(&shell, "k.alg",
                "input a: f32[N]\ninput b: f64[N]\noutput o: f32[N]\n"
                "o[i] = min(0, a[i]) + f32(if b[i] > -0.0 then b[i] else -0.0)\n");
    const char *ptx = shell_expect(&shell, "tegel compile k.alg --target cuda:sm_80 --emit asm");
    cr_expect(strstr(ptx, "selp.") && !strstr(ptx, "min.f") && !strstr(ptx, "max.f"), "%s", ptx);
    shell_close(&shell);
}
