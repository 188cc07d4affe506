/* What explain and bench do whose output no golden file can hold: measurements, LLVM's choices and
 * the pages. tests/pages/run looks at the pages in a browser. */
#include "support/suite.h"

#include <stdlib.h>

SHELL_SUITE(explain);

#define MATMUL "\"$ROOT/examples/matmul.alg\""

Test(explain, spills_are_found_in_the_assembly_and_blamed_on_the_call_of_a_sequence)
{
    shell_write(&shell, "lib.sched",
                "sequence block(C, rows) {\n"
                "  tile C [i = rows, j = 32, k = 1]\n  vectorize C\n}\n");
    shell_write(&shell, "a.sched", "import \"lib.sched\"\nparam ROWS = 2\nblock(C, ROWS)\n");
    static const char *const targets[] = {"x86-64-v3", "aarch64"};
    for (int i = 0; i < COUNT_OF(targets); i++) {
        const char *start = "tegel explain " MATMUL " a.sched M=96 K=96 N=96 --target";
        cr_expect(!strstr(shell_expect(&shell, "%s %s", start, targets[i]), "[spill]"));
        EXPECT_IN(shell_expect(&shell, "%s %s -D ROWS=8", start, targets[i]),
                  "\na.sched:3:1: warning: C runs out of registers");
    }
}

/* The share in a row of the profile. */
static double share_of(const char *output, const char *name)
{
    const char *row = strstr(strstr(output, "\nTime "), name);
    cr_assert(row, "no row for %s in:\n%s", name, output);
    char *after_ms;
    strtod(row + strlen(name), &after_ms);
    return strtod(after_ms, NULL);
}

Test(explain, a_profile_tells_apart_definitions_of_one_line)
{
    shell_write(&shell, "a.alg",
                "input a: f32[N]\noutput out: f32[N]\n"
                "const steps = [1, 400]\n"
                "for n in 0..2 {\n"
                "  f@n[i] = sum(sqrt(a[i] + f32(k)) for k in 0..steps[n])\n"
                "}\n"
                "out[i] = f@0[i] + f@1[i]\n");
    const char *output = shell_expect(&shell, "tegel explain a.alg /dev/null N=1000 --profile "
                                              "--seconds 0.1 --threads 1");
    cr_expect_gt(share_of(output, "  f@1 "), share_of(output, "  f@0 "), "%s", output);
    cr_expect_gt(share_of(output, "  f@1 "), share_of(output, "the runtime) "), "%s", output);
    EXPECT_IN(output, "that f32 multiply-adds reach here\n");
    EXPECT_IN(output, "that a copy of that size reaches here\n");
    shell_expect(&shell,
                 "cp a.alg 'a \"b\".alg' && tegel explain a?*.alg N=9 --profile --seconds 0");
}

static void expect_sound_page(const char *path)
{
    const char *page = shell_read(&shell, path);
    cr_assert(page);
    cr_expect_eq(count_of_text(page, "<script"), 2);
    cr_expect_eq(count_of_text(page, "</script"), 2);
    static const char *const absent[] = {
        "<img", "<!--", "<link", " src=", "href", "url(", "innerHTML"};
    for (int i = 0; i < COUNT_OF(absent); i++)
        cr_expect(!strstr(page, absent[i]), "%s has %s", path, absent[i]);
    EXPECT_IN(page, "\\u003c/script>\\u003c!-- \\u003cimg> \\\"\\\\ $$");
    EXPECT_IN(page, "\\u003cimg>.sched");
}

Test(explain, pages_stand_alone_and_keep_text_as_text)
{
    shell_write(&shell, "<img>.sched",
                "# </script><!-- <img> \"\\ $$\n"
                "%y = tile out [y = 8]\nfuse rows into %y\n");
    const char *start = "\"$ROOT/examples/blur.alg\" '<img>.sched' H=66 W=130";
    shell_expect(&shell,
                 "tegel explain %s --html a.html && tegel explain %s --html b.html && "
                 "cmp a.html b.html && tegel bench %s --seconds 0 --html race.html",
                 start, start, start);
    expect_sound_page("a.html");
    expect_sound_page("race.html");

    const char *page = shell_read(&shell, "a.html");
    static const char *const stages[] = {"tile", "loop", "tiny", "arith", "llvm", "assembly"};
    for (int i = 0; i < COUNT_OF(stages); i++)
        cr_expect(
            strstr(page, arena_format(shell.arena, "{\"name\":\"%s\",\"lines\":[\"", stages[i])));
    cr_expect_eq(count_of_text(page, "\"tree\":"), 4,
                 "the last, the plain one, and one for each line");
    cr_expect(strstr(page, "{\"name\":\"H\",\"all\":66,\"offset\":24,\"one\":10,\"pitch\":0}"));
    cr_expect(strstr(page, "{\"name\":\"y\",\"all\":64,\"offset\":24,\"one\":8,\"pitch\":8}"));
}

Test(explain, bench_sweeps_each_schedule_over_its_own_knobs)
{
    shell_write(&shell, "a.sched", "param Y = 1\nparam X = 8\nvectorize out [y = Y, x = X]\n");
    const char *table = shell_expect(&shell, "tegel bench \"$ROOT/examples/blur.alg\" /dev/null "
                                             "a.sched H=20 W=40 --seconds 0 -D Y=0,2 -D X=8,16");
    EXPECT_IN(table, "a.sched:3:20: warning: leaving out a.sched Y=0 X=16: ");
    EXPECT_IN(table, "\na.sched Y=2 X=8 ");
    EXPECT_IN(table, "\na.sched Y=2 X=16 ");
    cr_expect_eq(count_of_text(table, " exact\n"), 3, "%s", table);
}

Test(explain, bench_watches_imports_and_outlasts_errors)
{
    shell_write(&shell, "lib.sched", "let V = )\n");
    shell_write(&shell, "a.sched", "import \"lib.sched\"\nvectorize out [i = 8]\n");
    shell_write(
        &shell, "drive",
        "touch log\n"
        "timeout 100 tegel bench \"$ROOT/examples/square.alg\" a.sched N=9 --seconds 0 --watch "
        ">log 2>&1 &\n"
        "watcher=$!\n"
        "await() {\n"
        "  while [ $(grep -c Watching log) -lt $1 ] && kill -0 $watcher; do sleep 0.05; done\n"
        "}\n"
        "await 1; echo 'let V = 80' > lib.sched\n"
        "await 2; echo 'let V = (' > lib.sched\n"
        "await 3; echo 'let V = 16' > new; mv new lib.sched\n"
        "await 4; kill $watcher; cat log\n");
    const char *log = shell_expect(&shell, "sh drive");
    cr_expect_eq(count_of_text(log, "lib.sched has changed"), 3, "%s", log);
    cr_expect_eq(count_of_text(log, "median ms"), 2, "%s", log);
    EXPECT_IN(log, "error: ");
}

Test(explain, a_gpu_page_has_ptx_that_leads_back_to_the_source)
{
    shell_expect(
        &shell,
        "tegel explain \"$ROOT/examples/square.alg\" /dev/null N=4096 --target sim --html a.html");
    const char *stage = strstr(shell_read(&shell, "a.html"), "{\"name\":\"assembly\"");
    cr_assert(stage && strstr(stage, ".entry"));
    const char *sets = strstr(stage, "\"from\":[") + strlen("\"from\":[");
    long first = strtol(sets, NULL, 10);
    bool varies = false;
    for (char *end; *sets != '}'; sets = end + 1)
        varies |= strtol(sets, &end, 10) != first;
    cr_expect(varies);
}
