/* `make install`, and each thing that it installs, used from where it was put. */
#include "support/suite.h"

SHELL_SUITE(install);

/* Everything is built by now, and `-o` keeps this make from a second opinion. */
static void make(const char *words)
{
    shell_expect(&shell, "unset MAKEFLAGS; make -s -C \"$ROOT\" BUILD='%s' -o installable %s",
                 BUILD_FOLDER, words);
}

Test(install, is_staged_and_undone)
{
    shell_expect(&shell, "install -D /dev/null 'a stage/opt/my tools/bin/other'");
    make("install DESTDIR=\"$TMP/a stage\" PREFIX='/opt/my tools'");
    EXPECT_IN(shell_expect(&shell, "PKG_CONFIG_PATH=\"$(echo a*/opt/my*/lib/pkgconfig)\" "
                                   "pkg-config --cflags --libs tegel"),
              "-I/opt/my\\ tools/include -L/opt/my\\ tools/lib -ltegel");
    const char *page = shell_read(&shell, "a stage/opt/my tools/share/man/man1/tegel.1");
    EXPECT_IN(page, "\n  \\-MD ");
    EXPECT_IN(page, "\n.SS vectorize\n");
    shell_expect(&shell, "diff -r \"$ROOT/docs\" a*/opt/my*/share/doc/tegel");
    cr_expect_str_empty(shell_expect(&shell, "nm -D --defined-only a*/opt/my*/lib/libtegel.so | "
                                             "awk '$3 !~ /^(tegel|TEGEL)_/'"));
    make("uninstall DESTDIR=\"$TMP/a stage\" PREFIX='/opt/my tools'");
    cr_expect_str_eq(shell_expect(&shell, "find . ! -type d -o -name tegel"),
                     "./a stage/opt/my tools/bin/other\n");
}

Test(install, the_c_examples_run)
{
    make("install PREFIX=\"$TMP/home\"");
    cr_expect_str_eq(
        shell_expect(&shell,
                     "unset MAKEFLAGS; export PKG_CONFIG_PATH=\"$TMP/home/lib/pkgconfig\"; "
                     "cd home/share/tegel/examples/c && "
                     "make -s sharpen TEGEL=\"$TMP/home/bin/tegel\" && make -s run CC='%s'",
                     LIBRARY_CC),
        "before   0.25 0.25 0.25 0.75 0.75 0.75\n"
        "whole    0.25 0.22 0.10 0.90 0.78 0.75\n"
        "part     0.25 0.25 0.16 0.83 0.75 0.75\n"
        "10 30 50 70\n");
}

Test(install, bash_completes)
{
    static const char *const cases[][2] = {
        {"tegel che", "check\n"},
        {"tegel help vec", "vectorize\n"},
        {"tegel compile --em", "--emit\n"},
        {"tegel run --em", "\n"},
        {"tegel run --target x86", "x86-64-v3 x86-64-v4\n"},
        {"tegel run blur.alg ''", "blur.alg img= out=\n"},
        {"tegel run blur.alg img =", "photo.png random\n"},
    };
    shell_expect(&shell, "touch photo.png");
    shell_write(&shell, "blur.alg", "input  img: u8[N]\noutput out: u8[N]\n");
    for (int i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(
            shell_expect(&shell,
                         "bash -c '. \"$ROOT/share/completion.bash\"; COMP_WORDS=(\"$@\"); "
                         "COMP_CWORD=$(($# - 1)); _tegel tegel \"${@: -1}\" \"${@: -2:1}\"; "
                         "echo \"${COMPREPLY[*]}\"' - %s",
                         cases[i][0]),
            cases[i][1]);
}

/* The group that Vim gives each word of the file's first line. */
static const char *highlight(const char *file, const char *line)
{
    shell_write(&shell, file, line);
    shell_write(&shell, "groups.vim",
                "let starts = filter(range(1, col('$') - 1),"
                " 'v:val == 1 || getline(1)[v:val - 2] == \" \"')\n"
                "let groups = map(starts, 'synIDattr(synID(1, v:val, 1), \"name\")[5:]')\n"
                "call writefile([join(groups, ',')], 'groups')\nquit\n");
    return shell_expect(&shell,
                        "vim -N -u NONE -i NONE -n -es --cmd 'set rtp+=$ROOT/share/vim' "
                        "--cmd 'syntax on' -S groups.vim %s; cat groups",
                        file);
}

Test(install, vim_highlights_both_languages)
{
    cr_expect_str_eq(highlight("a.alg", "input img: f32[3] pad edge # for\n"),
                     "Declaration,,Type,Keyword,Constant,Comment,Comment\n");
    cr_expect_str_eq(highlight("a.sched", "%y = tile out [y = 8]; fuse a into %y\n"),
                     "Handle,,Transform,,,,Number,Transform,,Keyword,Handle\n");
}
