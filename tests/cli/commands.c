/* What the commands do whose output no golden file can hold. */
#include "support/suite.h"

#include <stdlib.h>

SHELL_SUITE(commands);

#define BLUR "\"$ROOT/examples/blur.alg\" \"$ROOT/schedules/blur/tiled.sched\""

Test(commands, compile_makes_a_library_that_c_can_call)
{
    shell_write(&shell, "main.c",
                "#include \"blur.h\"\n#include <stdio.h>\n"
                "int main(void) {\n"
                "    uint8_t img[3 * 4] = {0, 9, 18, 27, 0, 9, 18, 27, 0, 9, 18, 27}, out[2];\n"
                "    int status = blur(img, out, 3, 4);\n"
                "    printf(\"%d: %d %d\\n\", status, out[0], out[1]);\n"
                "    if (blur(img, out, 1, 4)) puts(blur_error());\n"
                "}\n");
    const char *output =
        shell_expect(&shell, "tegel compile " BLUR " -o blur.so &&"
                             "cc -Wall -Werror main.c ./blur.so -o main && ./main");
    EXPECT_IN(output, "0: 9 18\n");
    EXPECT_IN(output, "blur.alg:3:");
}

Test(commands, bench_prints_a_table_or_json)
{
    const char *table = shell_expect(&shell, "tegel bench " BLUR " /dev/null W=70 --seconds 0");
    EXPECT_IN(table, "W=70");
    EXPECT_IN(table, "GFLOP/s");
    EXPECT_IN(table, "\n/dev/null ");

    shell_write(&shell, "a \"b\".sched", "");
    const char *json = shell_expect(&shell, "tegel bench \"$ROOT/examples/square.alg\" a*.sched "
                                            "N=9 --seconds 0 --json --cold --threads 1");
    EXPECT_IN(json, "{\"schedule\":\"a \\\"b\\\".sched\",\"min_ms\":");
    static const char *const keys[] = {"\"min_ms\":", "\"median_ms\":", "\"compile_ms\":"};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const char *key = strstr(json, keys[i]);
        cr_expect(key && strtod(key + strlen(keys[i]), NULL) > 0, "%s", json);
    }
    cr_expect_str_eq(strchr(json, '\n'), "\n");
}

Test(commands, bench_finds_integers_that_can_end_ranges)
{
    EXPECT_IN(
        shell_expect(&shell,
                     "tegel bench \"$ROOT/examples/spmv.alg\" R=999 NNZ=999 N=999 --seconds 0"),
        "small enough to be subscripts");
}

Test(commands, time_passes_names_each_step)
{
    const char *times = shell_expect(&shell, "tegel compile " BLUR " -o blur.o --time-passes");
    EXPECT_IN(times, " ms  schedule\n");
    EXPECT_IN(times, " ms  split\n");
    EXPECT_IN(times, " ms  link\n");
    EXPECT_IN(times, " ms  total\n");
}

Test(commands, every_way_of_running_agrees)
{
    const char *run = "tegel run " BLUR " img=random H=40 W=50";
    const char *expected = shell_expect(&shell, "%s --reference", run);
    EXPECT_IN(expected, "out: u8[38, 48] min ");
    cr_expect_str_eq(shell_expect(&shell, "%s --threads 3", run), expected);
    cr_expect_str_eq(shell_expect(&shell, "%s --simulate tiny", run), expected);
    cr_expect_str_neq(shell_expect(&shell, "%s --seed 1", run), expected);
    cr_expect_str_eq(shell_expect(&shell, "tegel compile " BLUR " --emit loop -o blur.ir && tegel "
                                          "run \"$ROOT/examples/blur.alg\" --ir blur.ir img=random "
                                          "H=40 W=50"),
                     expected);
}

Test(commands, help_describes_each_command_and_transform)
{
    EXPECT_IN(shell_expect(&shell, "tegel --help"), "Examples:\n  tegel run ");
    EXPECT_IN(shell_expect(&shell, "tegel run x.alg --help"), "usage: tegel run ALG");
    EXPECT_IN(shell_expect(&shell, "tegel help check"), "--stages");
    EXPECT_IN(shell_expect(&shell, "tegel help fuse"), " into %");
    EXPECT_IN(shell_expect(&shell, "tegel help compute_at"), "fuse");
    EXPECT_IN(shell_expect(&shell, "tegel --version"), "tegel 0.");
    cr_expect_eq(shell_run(&shell, "tegel").status, 2);
}

Test(commands, the_demo_writes_a_picture_and_timings)
{
    const char *output = shell_expect(
        &shell, "ln -s \"$(command -v tegel)\" tegel && cd \"$ROOT\" && demo/run \"$TMP\"");
    EXPECT_IN(output, "\ndemo/4-sliding.sched ");
    EXPECT_IN(shell_read(&shell, "demo/sharp.png"), "\x89PNG");
}
