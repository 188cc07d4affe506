/* What a prefetch asks for. In the tile stage's text, each is turned into a store that counts. */
#include "evaluate/simulator/simulator.h"
#include "support/native.h"
#include "support/suite.h"

SHELL_SUITE(prefetch);

enum { HEIGHT = 10, WIDTH = 80, LINE = 16 };

static const char header[] = "input a: i32[2, 10, W]\n"
                             "output seen: i32[2, 12, W]\n"
                             "output out: i32[9, W]\n"
                             "seen[c, y, x] = 0\n";
static const char two_planes[] = "a[0, y, x] + a[1, y + 1, x]";

/* Each line of the rows from `first` on must be fetched just once, and nothing before them, in as
 * many planes as `out` reads. */
static void expect_fetches(const char *value, int planes, const char *schedule, int first)
{
    shell_write(&shell, "k.alg", arena_format(shell.arena, "%sout[y, x] = %s\n", header, value));
    shell_write(&shell, "k.sched", schedule);
    const char *text = shell_expect(
        &shell, "tegel compile k.alg k.sched --target x86-64-v3 --emit tile | sed '"
                "s/tile.prefetch %%a.1\\(.*\\)/%%one = tiny.constant {value = 1} : i32\\n"
                "%%yes = tiny.constant {value = true} : bool\\n"
                "tile.scatter %%one, %%seen.1, %%yes\\1 {combine = \"sum\"}/'");
    static int32_t a[2][HEIGHT][WIDTH], seen[2][HEIGHT + 2][WIDTH], out[HEIGHT - 1][WIDTH];
    Simulation simulation =
        kernel_simulate(shell.arena, native_read(shell.arena, text, TYPE_I32, 1),
                        (void *[]){a, seen, out, &(int64_t){WIDTH}},
                        (size_t[]){sizeof a, sizeof seen, sizeof out, 8});
    cr_assert_eq(simulation.outcome, SIMULATION_DONE, "%s", simulation.message);
    for (int c = 0; c < 2; c++)
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                cr_assert_eq(seen[c][y][x], c < planes && y >= first && x % LINE == 0,
                             "%d fetches of [%d, %d, %d]", seen[c][y][x], c, y, x);
}

Test(prefetch, the_inner_loops_share_what_is_new_to_the_next_iteration)
{
    expect_fetches(two_planes, 2,
                   "%y = tile out [y = 3]\nvectorize out [x = 12]\nprefetch a at %y\n", 4);
}

Test(prefetch, one_inner_iteration_may_take_several_rows)
{
    expect_fetches(two_planes, 2,
                   "%y = tile out [y = 3]\nvectorize out [y = 3, x = 64]\n"
                   "prefetch a at %y ahead 2\n",
                   7);
}

Test(prefetch, a_single_row_is_dealt_out_line_by_line)
{
    expect_fetches("a[0, y + 1, x]", 1,
                   "%y = tile out [y = 1]\nvectorize out [x = 16]\nprefetch a at %y\n", 2);
}

Test(prefetch, a_sum_reads_its_own_array)
{
    shell_write(&shell, "k.alg",
                "input a: i32[K, N]\noutput out: i32[N]\nout[j] = sum(a[k, j] for k in 0..K)\n");
    shell_write(&shell, "k.sched", "_, %j = tile out [k = 4, j = 64]\nprefetch out at %j\n");
    EXPECT_IN(shell_expect(&shell, "tegel compile k.alg k.sched --emit tile"),
              "tile.prefetch %out");
    EXPECT_IN(shell_expect(&shell, "tegel check k.alg k.sched --stages"), "exact");
}

Test(prefetch, channels_share_their_lines)
{
    shell_write(
        &shell, "k.alg",
        "input a: u8[H, W, 3]\noutput out: u8[H, W]\nout[y, x] = a[y, x, 0] ^ a[y, x, 2]\n");
    shell_write(&shell, "k.sched", "%y = tile out [y = 1]\nprefetch a at %y\n");
    const char *text = shell_expect(&shell, "tegel compile k.alg k.sched --emit tile");
    EXPECT_IN(text, "{value = 21}"); /* pixels in a line */
}

Test(prefetch, a_part_that_never_moves_is_refused)
{
    shell_write(&shell, "k.alg",
                "input a: u8[H, W] pad wrap\noutput out: u8[H, W]\nout[y, x] = a[y - 1, x]\n");
    shell_write(&shell, "k.sched", "%y = tile out [y = 4]\nprefetch a at %y\n");
    EXPECT_IN(
        shell_expect(&shell, "! tegel compile k.alg k.sched --emit tile 2>&1"),
        "k.sched:2:1: error: a cannot be prefetched at %y: every iteration may read the same");
}

Test(prefetch, a_row_arrives_during_the_costliest_loop)
{
    shell_write(&shell, "k.alg",
                "input a: f32[H, W]\noutput out: f32[H, W]\n"
                "e[y, x] = sqrt(a[y, x])\nout[y, x] = e[y, W - 1 - x]\n");
    shell_write(&shell, "k.sched",
                "%y = tile out [y = 1]\nfuse e into %y\nvectorize e, out [x = 16]\n"
                "prefetch a at %y\n");
    const char *text = shell_expect(&shell, "tegel compile k.alg k.sched --emit tile");
    const char *fetch = strstr(text, "tile.prefetch"), *root = strstr(text, "\"sqrt\"");
    cr_assert(fetch && root && fetch < root, "%s", text);
    cr_assert(!strstr(text, "(%row"), "one row needs no loop over rows:\n%s", text);
}
