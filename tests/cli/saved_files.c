/* However a person's editor and system save the files, the result is the same. */
#include "ir/text.h"
#include "kernel/compile.h"
#include "support/suite.h"

#include <locale.h>
#include <stdlib.h>

SHELL_SUITE(saved_files);

static const char algorithm[] = "import \"gain.alg\"\n"
                                "input a: f32[N]  # \xe6\xb3\xa8 \xd7\x90 \xf0\x9f\x99\x82\n"
                                "param bias: f32 = 0.25\n"
                                "output out: f32[N]\n"
                                "out[i] = a[i] * GAIN +\n"
                                "    bias\n";

static void write_files(void)
{
    shell_write(&shell, "gain.alg", "const GAIN = 1.5\n");
    shell_write(&shell, "k.alg", algorithm);
    shell_write(&shell, "k.sched", "# \xc3\xa9\n%i = tile out [i = 8]\nvectorize out\n");
    shell_expect(&shell, "tegel run k.alg a=random:1..=1 N=2 out=a.npy &&"
                         "tegel compile k.alg k.sched --emit tile -o k.ir");
}

Test(saved_files, in_each_editors_way)
{
    static const char *const editors[] = {"sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'",
                                          "sed 's/  */\\t/g'", "head -c -1"};
    write_files();
    for (int i = 0; i < COUNT_OF(editors); i++)
        cr_expect_str_eq(
            shell_expect(
                &shell,
                "mkdir -p saved && for file in *.alg k.sched k.ir; do"
                "  %s $file >saved/$file; done; cd saved &&"
                "tegel run k.alg k.sched a=../a.npy && tegel run k.alg --ir k.ir a=../a.npy",
                editors[i]),
            "out: f32[2] = [2.875, 2.875]\nout: f32[2] = [2.875, 2.875]\n");
}

Test(saved_files, errors_count_lines_however_they_end)
{
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    for (int i = 0; i < COUNT_OF(ends); i++) {
        shell_write(&shell, "k.alg",
                    arena_format(shell.arena, "input a: f32[N]%soutput b: f32[N]%sb[i] = c[i]%s",
                                 ends[i], ends[i], ends[i]));
        const char *error = shell_expect(&shell, "! tegel compile k.alg --emit tile 2>&1");
        EXPECT_IN(error, "k.alg:3:8: error:");
        EXPECT_IN(error, "3 | b[i] = c[i]\n");
    }
}

Test(saved_files, under_any_name)
{
    write_files();
    cr_expect_str_eq(
        shell_expect(&shell, "mkdir 'My Files' && cp gain.alg 'My Files' && cd 'My Files' &&"
                             "cp ../k.alg '2nd try (new).ALG' && cp ../k.sched 'A B.SCHED' &&"
                             "cp ../a.npy 'x=1 y.NPY' && tegel compile 2nd* A* -o 'My Lib.SO' &&"
                             "tegel run 2nd* A* 'a=x=1 y.NPY' 'out=O K.Npy' &&"
                             "cd .. && tegel run M*/2nd* 'a=My Files/O K.Npy'"),
        "out: f32[2] = [4.5625, 4.5625]\n");
}

Test(saved_files, in_a_folder_named_like_an_argument)
{
    write_files();
    shell_write(&shell, "Makefile", "k.o:\n\ttegel compile N=2/k.alg -MD -o $@\n-include k.d\n");
    cr_expect_str_eq(shell_expect(&shell,
                                  "mkdir N=2 && mv *.alg a.npy N=2 && mv k.sched N=2/fast &&"
                                  "tegel run N=2/k.alg N=2/fast N=2 a=N=2/a.npy"),
                     "out: f32[2] = [2.875, 2.875]\n");
    shell_expect(&shell, "unset MAKEFLAGS; make && make -q && touch -d tomorrow N=2/gain.alg &&"
                         "{ make -q; test $? = 1; }");
}

/* Programs that use libtegel set their locale, which tegel itself never does. */
Test(saved_files, in_a_locale_with_a_decimal_comma)
{
    write_files();
    shell_expect(&shell, "localedef -i de_DE -f ISO-8859-1 ./comma");
    setenv("LOCPATH", shell.folder, 1);
    cr_expect_str_eq(shell_expect(&shell, "LC_ALL=comma tegel run k.alg a=a.npy bias=0.5"),
                     "out: f32[2] = [3.125, 3.125]\n");
    cr_assert_not_null(setlocale(LC_NUMERIC, "comma"));
    cr_assert_str_eq(localeconv()->decimal_point, ",");

    Arena *arena = shell.arena;
    Diagnostics diagnostics = {.arena = arena};
    Compiler *compiler =
        compiler_create(arena, target_find(arena, "host", &diagnostics), &diagnostics);
    const Bounds *bounds = compiler_read(compiler, source_read(arena, shell_path(&shell, "k.alg")));
    Variant *variants[] = {
        compiler_schedule(compiler, bounds, NULL),
        compiler_read_ir(compiler, bounds, source_read(arena, shell_path(&shell, "k.ir")))};
    for (int i = 0; i < COUNT_OF(variants); i++) {
        Text text = {.arena = arena};
        cr_assert_not_null(variants[i]);
        kernel_print(variant_stage(compiler, variants[i], STAGE_TILE), &text);
        EXPECT_IN(text_string(&text), "value = 1.5}");
    }
}
