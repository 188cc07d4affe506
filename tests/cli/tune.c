/* What `tegel tune` writes. Which of two like settings wins rests on timing, so it is
 * never asked. */
#include "support/suite.h"

SHELL_SUITE(tune_command);

#define BLUR "\"$ROOT/examples/blur.alg\""

/* 0 rows are refused. */
static const char *script_with(const char *fast)
{
    return arena_format(shell.arena,
                        "# Mine.\r\n"
                        "param  ROWS = 2 * 4 in [0, 8]   # spaced just so\n"
                        "param FAST = %s in [false, true]\n"
                        "tile out [y = ROWS]\n"
                        "if FAST { vectorize rows, out [x = 32] } else { tile rows [x = 1] }",
                        fast);
}

Test(tune_command, skips_refusals_and_changes_only_values)
{
    shell_write(&shell, "mine.sched", script_with("false"));
    const char *output = shell_expect(&shell, "tegel tune " BLUR " mine.sched H=40,300 W=700 "
                                              "--seconds 600 -o mine.sched");
    EXPECT_IN(output, "tuning blur at H=40 W=700\ntuning blur at H=300 W=700\n");
    EXPECT_IN(output, "3 settings tried");
    EXPECT_IN(output, "which is all of them, 2 refused");
    const char *tuned = shell_read(&shell, "mine.sched");
    cr_expect_str_eq(tuned,
                     script_with(strstr(output, "mine.sched: FAST=true") ? "true" : "false"));
}

Test(tune_command, writes_in_what_was_held_still)
{
    shell_write(&shell, "mine.sched", script_with("false"));
    const char *output =
        shell_expect(&shell, "tegel tune " BLUR " mine.sched H=9 W=9 -D FAST=true -o out.sched");
    EXPECT_IN(output, "1 setting tried");
    cr_expect_str_eq(shell_read(&shell, "out.sched"), script_with("true"));
}

Test(tune_command, starts_from_the_automatic_schedule)
{
    shell_expect(&shell, "tegel tune " BLUR " H=64 W=64 --seconds 0.2 -o tuned.sched");
    EXPECT_IN(shell_read(&shell, "tuned.sched"), "to suit H=64 W=64");
    EXPECT_IN(shell_expect(&shell, "tegel check " BLUR " tuned.sched H=70 W=70"), "exact");
}

Test(tune_command, keeps_the_best_when_interrupted)
{
    shell_write(&shell, "many.sched",
                "param A = 9 in [1, 2, 3, 4, 5, 6, 7, 8, 9]\n"
                "param B = 9 in [1, 2, 3, 4, 5, 6, 7, 8, 9]\n"
                "param C = 9 in [1, 2, 3, 4, 5, 6, 7, 8, 9]\n"
                "tile out [y = A, x = B, y = C]\n");
    /* A shell starts a command in the background with Ctrl-C ignored, perhaps these tests too. */
    shell_write(
        &shell, "interrupt",
        "(while kill -0 $$ && ! grep -qs ^tuning log; do sleep 0.05; done; kill -INT $$) &\n"
        "exec env --default-signal=INT tegel tune " BLUR
        " many.sched H=9 W=9 --seconds 600 -o out.sched 2>log\n");
    EXPECT_IN(shell_expect(&shell, "sh interrupt"), "until interrupted");
    EXPECT_IN(shell_read(&shell, "out.sched"), "\ntile out [y = A, x = B, y = C]\n");
}

Test(tune_command, variations_have_other_structures_and_the_same_results)
{
    shell_expect(&shell, "for n in 0 3 9 20; do tegel auto " BLUR
                         " H=900 W=900 --variation $n > $n.sched; done");
    shell_expect(&shell, "tegel check " BLUR " 0.sched 3.sched 9.sched 20.sched H=37 W=131");
    EXPECT_IN(shell_read(&shell, "9.sched"), "Variation 9, which the model puts at");
    shell_expect(&shell, "[ $(for f in *.sched; do grep -v '^#\\|^param' $f | cksum; done | sort "
                         "-u | wc -l) -gt 1 ]");
}
