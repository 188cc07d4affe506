/* GPU schedules, run by the simulator's threads against the reference. Sums are of integers, so
 * that any order must give the same bits. */
#include "support/shell.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

/* Checks each set of sizes, and returns the gpu stage. */
static char *check(const char *algorithm, const char *schedule, const char *sizes)
{
    Shell shell = shell_open();
    shell_write(&shell, "k.alg", algorithm);
    shell_write(&shell, "k.sched", schedule);
    for (char *line; (line = line_take(shell.arena, &sizes));)
        shell_expect(&shell, "tegel check k.alg k.sched --target sim --verify %s", line);
    char *text =
        strdup(shell_expect(&shell, "tegel compile k.alg k.sched --target sim --emit gpu"));
    shell_close(&shell);
    return text;
}

/* `wanted` and `unwanted` may be NULL. */
static void expect(const char *algorithm, const char *schedule, const char *sizes,
                   const char *wanted, const char *unwanted)
{
    char *text = check(algorithm, schedule, sizes);
    cr_expect(!wanted || strstr(text, wanted), "no %s under:\n%s", wanted, schedule);
    cr_expect(!unwanted || !strstr(text, unwanted), "%s under:\n%s", unwanted, schedule);
    free(text);
}

static const char scale[] = "input a: i32[M, N]\n"
                            "output out: i32[M, N]\n"
                            "out[y, x] = a[y, x] * 3 + i32(y - x)\n";

Test(gpu_lowering, tiles_that_are_not_square_in_rows_that_are_wider)
{
    expect(scale, "vectorize out [y = 4, x = 64] threads [y = 4, x = 16] vector 4",
           "M=8 N=192\nM=5 N=131\nM=9 N=68\n", "align = 16", "gpu.barrier");
}

Test(gpu_lowering, thread_counts_that_divide_nothing)
{
    expect(scale, "vectorize out [y = 7, x = 50] threads [y = 3, x = 20] vector 3", "M=15 N=101\n",
           "threads = 64", NULL);
    expect(scale, "vectorize out [y = 16, x = 8] threads [x = 8, y = 4] vector 2", "M=33 N=17\n",
           "threads = 32", NULL);
}

static const char sums[] = "input a: i32[M, K]\n"
                           "output out: i32[M]\n"
                           "out[m] = sum(a[m, k] for k in 0..K)\n";

Test(gpu_lowering, sums_within_a_warp_need_no_memory)
{
    expect(sums, "vectorize out [m = 8, k = 64] threads [m = 4, k = 16] vector 4", "M=11 K=200\n",
           "gpu.shuffle", "gpu.barrier");
}

Test(gpu_lowering, sums_over_several_warps)
{
    expect(sums, "vectorize out [m = 4, k = 512] threads [m = 2, k = 128] vector 2",
           "M=5 K=1100\nM=1 K=0\n", "gpu.barrier", NULL);
    expect(sums, "vectorize out [m = 8, k = 24] threads [k = 12, m = 8]", "M=9 K=50\n",
           "gpu.shuffle", NULL);
    expect(sums, "vectorize out [m = 3, k = 20] threads [k = 20, m = 3]", "M=7 K=50\n",
           "gpu.barrier", "gpu.shuffle");
}

Test(gpu_lowering, a_split_reduction_has_a_block_for_each_part)
{
    expect(sums,
           "%k = tile out [k = 128]\nsplit_reduction %k\nparallel %k\n"
           "vectorize out [k = 128] threads [k = 64] vector 2\n",
           "M=2 K=500\nM=1 K=0\n", "loop.scratch", NULL);
}

Test(gpu_lowering, an_argmin_over_threads_takes_the_first_of_equals)
{
    expect("input a: u8[M, K]\noutput out: i32[M]\n"
           "best[m] = argmin(a[m, k] for k in 0..K)\nout[m] = i32(best[m])\n",
           "vectorize best [k = 128] threads [k = 64] vector 2", "a=random:0..4 M=3 K=300\n",
           "gpu.shuffle", NULL);
}

static const char chain[] = "input a: i32[M, N]\n"
                            "output out: i32[M, N]\n"
                            "b[y, x] = sum(a[y, x] * i32(k) for k in 0..5)\n"
                            "out[y, x] = b[y, x] + 1\n";

Test(gpu_lowering, a_fused_tile_stays_in_registers_unless_layouts_differ)
{
    expect(chain,
           "%y, %x = tile out [y = 8, x = 32]\nfuse b into %x\n"
           "vectorize b threads [y = 8, x = 8] vector 4\nvectorize out\n",
           "M=11 N=40\n", "shared = 0", "gpu.barrier");
    expect(chain,
           "%y, %x = tile out [y = 8, x = 32]\nfuse b into %x\n"
           "vectorize b threads [y = 8, x = 8] vector 4\nvectorize out threads [x = 16, y = 2]\n",
           "M=11 N=40\n", "shared = 1024", NULL);
}

Test(gpu_lowering, a_block_has_scratch_for_what_has_no_constant_size)
{
    expect("input a: i32[M, N]\noutput out: i32[M, N]\n"
           "b[y, x] = a[y, x] + 1\nout[y, x] = b[y, N - 1 - x]\n",
           "%y = tile out [y = 1]\nparallel %y\nfuse b into %y\n"
           "vectorize b, out [x = 32] threads [x = 32]\n",
           "M=520 N=40\n", "loop.scratch", NULL);
}

Test(gpu_lowering, a_scan_needs_barriers_only_where_threads_read_each_other)
{
    static const char scan[] = "input a: i32[M, 64]\noutput out: i32[M, 64]\n"
                               "out[y, x] = a[y, x]\nout[t, x] += out[t - 1, x] for t in 1..M\n";
    expect(scan, "%x = tile out [x = 64]\nparallel %x\nvectorize out [x = 64] threads [x = 64]\n",
           "M=6\n", NULL, "gpu.barrier");
    expect(
        scan,
        "%x = tile out [x = 64]\nparallel %x\nvectorize out:0 [x = 64] threads [x = 32] vector 2\n"
        "vectorize out:1 [x = 64] threads [x = 64]\n",
        "M=6\n", "gpu.barrier", NULL);
}

Test(gpu_lowering, a_ring_slides_in_shared_memory)
{
    expect("input a: i32[M, N]\noutput out: i32[M - 2, N - 1]\nb[y, x] = a[y, x] * 2\n"
           "out[y, x] = b[y, x] + b[y + 2, x + 1]\n",
           "%x, %y = tile out [x = 64, y = 1]\nparallel %x\nfuse b into %y\nslide b along %y\n"
           "store b in shared\n",
           "M=9 N=100\n", "gpu.barrier", "loop.scratch");
}

Test(gpu_lowering, colliding_lanes_all_take_effect)
{
    expect("input a: u8[N]\noutput count: i32[256]\ncount[b] = 0\ncount[a[n]] += 1 for n in 0..N\n",
           "", "a=random:0..5 N=700\n", "gpu.atomic", NULL);
    expect(
        "input a: u8[N]\noutput count: u8[256]\ncount[b] = u8(0)\ncount[a[n]] += 1 for n in 0..N\n",
        "vectorize count:1 [n = 32] threads [n = 32]", "a=random:0..5 N=70\n", NULL, "gpu.atomic");
}

Test(gpu_lowering, a_failed_range_check_in_any_thread_fails_the_call)
{
    Shell shell = shell_open();
    shell_write(&shell, "k.alg",
                "input table: f32[V]\ninput ids: i32[N]\noutput out: f32[N]\n"
                "out[n] = table[ids[n] + i32(n == 777)]\n");
    shell_write(&shell, "k.sched", "");
    static const char run[] = "tegel run k.alg k.sched --target sim table=random ids=random:0..1";
    shell_expect(&shell, "%s V=2 N=1000 && %s V=1 N=777", run, run);
    Outcome outcome = shell_run(&shell, "%s V=1 N=1000", run);
    cr_assert_neq(outcome.status, 0);
    cr_assert(strstr(outcome.output, "k.alg:4:"), "%s", outcome.output);
    shell_close(&shell);
}

Test(gpu_lowering, both_versions_of_the_row_schedules)
{
    Shell shell = shell_open();
    shell_expect(&shell,
                 "cd \"$ROOT\" && for name in softmax layernorm; do for n in 4096 4100; do "
                 "tegel check examples/$name.alg schedules/$name/gpu.sched --target sim M=1 N=$n "
                 "|| exit; done; done");
    shell_close(&shell);
}
