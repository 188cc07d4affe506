/* Compiled kernels in the hands of demanding programs, which are in tests/cli/callers/. */
#include "support/suite.h"

SHELL_SUITE(callers);

static void build_and_run(const char *name, const char *flags)
{
    shell_expect(
        &shell,
        "from=\"$ROOT/tests/cli/callers/%s\" &&"
        "tegel compile \"$from.alg\" \"$from.sched\" -o %s.a &&"
        "cc -O1 -Wall -Werror %s -I. -x c \"$from.c.in\" -x none %s.a -pthread -o caller &&"
        "TEGEL_THREADS=3 timeout 300 ./caller",
        name, name, flags, name);
}

Test(callers, from_threads_parallel_regions_and_forks)
{
    build_and_run("busy", "-fopenmp");
}

Test(callers, with_more_than_2_to_the_31_elements)
{
    build_and_run("huge", "");
}

Test(callers, with_prepared_arguments)
{
    shell_expect(
        &shell,
        "from=\"$ROOT/tests/cli/callers/prepared\" &&"
        "tegel compile \"$from.alg\" --prepare w,ids,gain M=9 --name layer -o prepared.a &&"
        "cc -O1 -Wall -Werror -I. -x c \"$from.c.in\" -x none prepared.a -pthread -o caller &&"
        "./caller");
}
