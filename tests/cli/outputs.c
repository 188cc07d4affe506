/* Outputs appear whole or not at all, whatever goes wrong. */
#include "support/suite.h"

SHELL_SUITE(outputs);

#define HEAD "input a: f32[N]\noutput out: f32[N]\n"

static void write_programs(void)
{
    shell_write(&shell, "double.alg", HEAD "out[i] = 2 * a[i]\n");
    shell_write(&shell, "ramp.alg", "output out: f32[N]\nout[i] = f32(i)\n");
    shell_write(&shell, "out.npy", "precious");
    shell_expect(&shell, "tegel run ramp.alg N=3 out=a.npy");
}

/* The command fails with this message, and no file appears or changes. */
static void expect_harmless(const char *command, const char *message)
{
    const char *before = shell_expect(&shell, "ls -A; cksum *.*");
    Outcome outcome = shell_run(&shell, "%s", command);
    cr_expect_eq(outcome.status, 1, "`%s` gave status %d", command, outcome.status);
    EXPECT_IN(outcome.output, message);
    cr_expect_str_eq(shell_expect(&shell, "ls -A; cksum *.*"), before);
}

Test(outputs, survive_faults_in_the_programs)
{
    write_programs();
    shell_write(&shell, "syntax.alg", HEAD "out[i] = a[i] + * 2\n");
    shell_write(&shell, "name.alg", HEAD "twice[i] = 2 * a[i]\nout[i] = twise[i]\n");
    shell_write(&shell, "type.alg", HEAD "out[i] = a[i] + i32(i)\n");
    shell_write(&shell, "total.alg", HEAD "out[i] = sum(a[k] for k in 0..N)\n");
    shell_write(&shell, "illegal.sched", "%k = tile out [k = 8]\nparallel %k\n");
    expect_harmless("tegel run syntax.alg a=a.npy out=out.npy", "syntax.alg:3:17: error: ");
    expect_harmless("tegel run name.alg a=a.npy out=out.npy", "did you mean");
    expect_harmless("tegel run type.alg a=a.npy out=out.npy", "type.alg:3:");
    expect_harmless("tegel run total.alg illegal.sched a=a.npy out=out.npy", "illegal.sched:2:");
    shell_write(&shell, "lib.so", "precious");
    expect_harmless("tegel compile total.alg illegal.sched -o lib.so", "illegal.sched:2:");
}

Test(outputs, survive_faults_in_the_data)
{
    write_programs();
    shell_write(&shell, "lookup.alg", HEAD "out[i] = a[i32(a[i]) + 1]\n");
    expect_harmless("tegel run double.alg a=a.npy N=4 out=out.npy", "a has the shape [3]");
    expect_harmless("tegel run double.alg a=none.npy out=out.npy", "none.npy for a: No such file");
    expect_harmless("tegel run none.alg a=a.npy out=out.npy", "none.alg: No such file");
    expect_harmless("tegel run double.alg none.sched a=a.npy out=out.npy", "none.sched: No such");
    expect_harmless("tegel run lookup.alg a=a.npy out=out.npy", "lookup.alg:3:");
    expect_harmless("tegel run lookup.alg a=a.npy out=out.npy --reference", "lookup.alg:3:");
    expect_harmless("tegel run ramp.alg N=9000000000000000 out=out.npy", "a size runs from 0");
    shell_write(&shell, "plane.alg", "output out: f32[N, N]\nout[y, x] = 1\n");
    expect_harmless("tegel run plane.alg N=200000000 out=out.npy", "out of memory");
}

Test(outputs, survive_a_full_disk)
{
    write_programs();
    expect_harmless("ulimit -f 8; tegel run ramp.alg N=100000 out=out.npy", "cannot write out.npy");
    expect_harmless("tegel run ramp.alg N=3 >/dev/full", "standard output: No space left");
    expect_harmless("tegel compile ramp.alg --emit all >/dev/full", "output: No space left");
    expect_harmless("tegel help >/dev/full", "standard output: No space left");
    expect_harmless("ulimit -f 8; tegel compile ramp.alg -o ramp.so", "ramp.so: File too large");
}

Test(outputs, that_are_not_named_replace_only_what_tegel_made)
{
    write_programs();
    shell_write(&shell, "ramp.h", "int mine(void);\n");
    expect_harmless("tegel compile ramp.alg -o ramp.so", "ramp.h: it is there already");
    shell_expect(&shell, "rm ramp.h");
    shell_write(&shell, "ramp.d", "ramp.o: ramp.c ramp.h\nramp.h:\n");
    expect_harmless("tegel compile ramp.alg -o ramp.o -MD", "ramp.d: it is there already");
    shell_expect(&shell, "rm ramp.d && tegel compile ramp.alg -o ramp.a -MD &&"
                         "tegel compile double.alg -o ./ramp.so -MD && test -x ramp.so");
    EXPECT_IN(shell_read(&shell, "ramp.h"), "from double.alg");
    EXPECT_IN(shell_read(&shell, "ramp.d"), ": double.alg");
}

/* The stand-in for the C compiler has a child and a temporary file, as the real one does. */
Test(outputs, leave_no_file_or_child_when_a_link_is_interrupted)
{
    write_programs();
    shell_write(&shell, "linker", "mktemp; sleep 100 & echo $! >started; wait\n");
    const char *files = shell_expect(&shell, "mkfifo started; ls -A");
    Outcome outcome =
        shell_run(&shell, "TMPDIR=$TMP CC='sh linker' tegel compile ramp.alg -o ramp.so &"
                          "read child <started; kill $!; wait $!; status=$?;"
                          "test -e /proc/$child || exit $status");
    cr_expect_eq(outcome.status, 128 + 15);
    cr_expect_str_eq(shell_expect(&shell, "ls -A"), files);
}

Test(outputs, appear_together_or_not_at_all)
{
    write_programs();
    shell_write(&shell, "two.alg",
                "output small: u8[1]\noutput large: u8[N, N]\nsmall[i] = 1\n"
                "large[y, x] = u8((x * x * 7919 + y * y * y * 104729) % 251)\n");
    expect_harmless("ulimit -f 8; tegel run two.alg N=500 small=out.npy large=b.png",
                    "write b.png");
    expect_harmless("ulimit -f 8; tegel run two.alg N=500 small=out.npy large=b.jpg",
                    "write b.jpg");
    expect_harmless("tegel run two.alg N=1 small=out.npy large=no/b.npy", "folder does not exist");
    expect_harmless("tegel run two.alg N=1 small=out.npy large=./out.npy", "two outputs");
}

/* Writing to a pipe that nobody has emptied keeps tegel waiting with a draft on the disk. */
Test(outputs, leave_no_draft_when_interrupted)
{
    write_programs();
    shell_write(&shell, "two.alg",
                "output first: u8[1]\noutput second: u8[N]\nfirst[i] = 1\nsecond[i] = 2\n");
    const char *files = shell_expect(&shell, "mkfifo pipe.npy; ls -A");
    Outcome outcome =
        shell_run(&shell, "tegel run two.alg N=9000000 first=out.npy second=pipe.npy &"
                          "exec 3<pipe.npy; ls -A; kill $!; cat <&3 >/dev/null; wait $!");
    cr_expect_eq(outcome.status, 128 + 15);
    EXPECT_IN(outcome.output, ".tegel-");
    cr_expect_str_eq(shell_expect(&shell, "ls -A"), files);
    cr_expect_str_eq(shell_read(&shell, "out.npy"), "precious");
}

Test(outputs, leave_no_draft_when_a_pipe_closes)
{
    write_programs();
    shell_write(&shell, "two.alg",
                "output first: u8[1]\noutput second: u8[N]\nfirst[i] = 1\nsecond[i] = 2\n");
    shell_expect(&shell, "mkfifo pipe");
    shell_expect(&shell, "mkdir to && ln -s ../pipe to/pipe.npy");
    expect_harmless("trap '' PIPE; head -c 1 pipe >/dev/null &"
                    "tegel run two.alg N=9000000 first=out.npy second=to/pipe.npy",
                    "Broken pipe");
}

Test(outputs, survive_a_lack_of_scratch)
{
    write_programs();
    shell_write(&shell, "vast.alg",
                HEAD "t[i, j] = a[0] + f32(i - j)\n"
                     "out[i] = t[0, 0] + t[N * 100000000, N * 100000000]\n");
    expect_harmless("tegel run vast.alg /dev/null a=a.npy out=out.npy", "bytes of scratch memory");
}

Test(outputs, may_replace_an_input_and_keep_its_link_and_mode)
{
    write_programs();
    shell_expect(&shell, "chmod 640 a.npy; ln -s a.npy 'my link.npy';"
                         "tegel run double.alg 'a=my link.npy' 'out=my link.npy'");
    EXPECT_IN(shell_expect(&shell, "tegel run double.alg a=a.npy"), "[0, 4, 8]");
    cr_expect_str_eq(shell_expect(&shell, "test -L 'my link.npy' && stat -c %%a a.npy"), "640\n");
}

Test(outputs, go_through_a_link_to_a_file_that_is_not_there_yet)
{
    write_programs();
    shell_expect(&shell, "mkdir far && ln -s far/b.npy b.npy && tegel run ramp.alg N=3 out=b.npy &&"
                         "test -L b.npy && cmp a.npy far/b.npy");
}
