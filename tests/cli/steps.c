/* Step loops and inouts, from the commands and from C. */
#include "support/suite.h"

SHELL_SUITE(steps);

static const char counter[] =
    "inout a: i32[N]\nparam n: i64\nrepeat t in 0..n { a.next[i] += 1 }\n";

Test(steps, ctrl_c_leaves_the_file_as_it_was)
{
    shell_write(&shell, "count.alg", counter);
    shell_expect(&shell, "tegel run count.alg a=random a.next=a.npy N=99 n=1 && cp a.npy old.npy");
    shell_expect(&shell, "! timeout -s INT 0.5 env --default-signal=INT tegel run count.alg "
                         "a=a.npy a.next=a.npy n=100000000000 && cmp a.npy old.npy");
    shell_expect(&shell, "tegel run count.alg a=a.npy a.next=a.npy n=1 && ! cmp -s a.npy old.npy");
}

Test(steps, a_library_stops_when_it_is_asked_to)
{
    shell_write(&shell, "count.alg", counter);
    shell_write(&shell, "main.c",
                "#include \"count.h\"\n"
                "static int third(void *asked) { return ++*(int *)asked == 3; }\n"
                "int main(void) {\n"
                "    int32_t a[2] = {5, 7};\n"
                "    if (count(a, 10, 2) || a[0] != 15 || a[1] != 17) return 1;\n"
                "    int asked = 0;\n"
                "    TegelTensor tensor = {a, {1, 0}, 1, {0, 32, 1}, (int64_t[]){2}};\n"
                "    TegelOptions options = {sizeof options, .should_stop = third,\n"
                "                            .stop_context = &asked};\n"
                "    return count_dlpack(&tensor, 99, &options) != TEGEL_STOPPED || asked != 3;\n"
                "}\n");
    shell_expect(&shell,
                 "tegel compile count.alg -o count.a && cc main.c count.a -pthread && ./a.out");
}

Test(steps, a_packed_state_in_two_buffers_can_be_prefetched)
{
    shell_write(&shell, "k.alg",
                "output u: u8[H, W]\nu[y, x] = u8(x)\nrepeat t in 0..6 { u.next[y, x] = u[y, W - 1 "
                "- x] + 1 }\n");
    shell_write(
        &shell, "k.sched",
        "%row = tile u.next [y = 1]\npack u [y, x // 2, x % 2]\nprefetch u at %row ahead 2\n");
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --stages"), "exact");
}
