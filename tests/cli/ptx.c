/* The PTX of the GPU examples: NVIDIA's assembler must take it without a murmur, and its
 * arithmetic must be the CPU's. */
#include "base/sanitizer.h"
#include "support/cases.h"
#include "support/suite.h"

#include <limits.h>
#include <stdlib.h>

SHELL_SUITE(ptx);

ParameterizedTestParameters(ptx, assembles_without_spills_or_serialised_products)
{
    Arena *arena = arena_create();
    Paths files = checkout_files(arena, "schedules"), schedules = {0};
    EACH (path, files)
        if (strstr(path, "/gpu"))
            VEC_PUSH(arena, schedules, path);
    struct criterion_test_params cases = cases_from_paths(schedules);
    arena_destroy(arena);
    return cases;
}

/* The bytes that the launch which a note of ptxas names may spill. One for long sums, which alone
 * has an f64 in the examples, may spill where it adds a run to the totals. One that gives up half
 * its registers for a second resident block may spill a few counts and addresses. */
static long allowed_spills(const char *ptx, const char *note)
{
    const char *name = strchr(note, '\'') + 1;
    const char *entry =
        strstr(ptx, arena_format(shell.arena, ".entry %.*s(", (int)strcspn(name, "'"), name));
    const char *next = strstr(entry + 1, ".entry "), *wide = strstr(entry, "add.rn.f64");
    const char *resident = strstr(entry, ".minnctapersm");
    if (wide && (!next || wide < next))
        return LONG_MAX;
    return resident && (!next || resident < next) ? 64 : 0;
}

ParameterizedTest(Case *test, ptx, assembles_without_spills_or_serialised_products)
{
    static const char *const cards[] = {"sm_80", "sm_90a"};
    if (SANITIZED)
        cr_skip_test("this judges the code's speed, which is left to the usual build");
    const char *name = test->path + strlen("schedules/");
    for (int i = 0; i < COUNT_OF(cards); i++) {
        shell_expect(&shell,
                     "tegel compile \"$ROOT\"/examples/%.*s.alg \"$ROOT\"/%s --target cuda:%s "
                     "--emit ptx -o k.ptx",
                     (int)strcspn(name, "/"), name, test->path, cards[i]);
        const char *notes = shell_expect(&shell, "ptxas -v -arch=%s k.ptx -o k.cubin", cards[i]);
        EXPECT_IN(notes, "bytes spill stores");
        const char *ptx = shell_read(&shell, "k.ptx");
        long allowed = 0;
        for (const char *line; (line = line_take(shell.arena, &notes));) {
            if (strstr(line, "Compiling entry function"))
                allowed = allowed_spills(ptx, line);
            const char *spills = strstr(line, "stack frame, ");
            long spilled = spills ? strtol(spills + strlen("stack frame, "), NULL, 10) : 0;
            cr_expect(!strstr(line, "(C75") && spilled <= allowed, "%s on %s: %s", test->path,
                      cards[i], line);
        }
    }
}

/* A negated product is not one that the language fuses, though a compiler could. */
Test(ptx, floats_are_rounded_as_on_a_cpu)
{
    shell_write(&shell, "k.alg",
                "input a: f32[N]\ninput b: f64[N]\noutput p: f16[N]\noutput q: f64[N]\n"
                "p[i] = f16(sqrt(-(a[i] * a[i]) + 3) / a[i])\n"
                "q[i] = sqrt(-(b[i] * b[i]) + 3) / b[i]\n");
    const char *text =
        shell_expect(&shell, "tegel compile k.alg /dev/null --target cuda:sm_80 --emit ptx");
    static const char *const wanted[] = {"mul.rn.f32", "sub.rn.f32",     "sqrt.rn.f32",
                                         "div.rn.f32", "cvt.rn.f16.f32", "mul.rn.f64",
                                         "sub.rn.f64", "sqrt.rn.f64",    "div.rn.f64"};
    static const char *const barred[] = {"fma.",    ".ftz",    ".approx", "div.full",
                                         "mul.f32", "sub.f32", "call"};
    for (int i = 0; i < COUNT_OF(wanted); i++)
        EXPECT_IN(text, wanted[i]);
    for (int i = 0; i < COUNT_OF(barred); i++)
        cr_expect_null(strstr(text, barred[i]), "%s", barred[i]);
}
