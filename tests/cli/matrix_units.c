/* `pipeline` and `tensorize` on both kinds of card, in the simulator. */
#include "support/suite.h"

SHELL_SUITE(matrix_units);

/* Rows of 16-byte multiples take the copy engines, and the others the way round them. */
#define ALIGNED "M=72 N=88 K=104"
#define UNALIGNED "M=19 N=67 K=37"

#define TILED(i, j, k) \
    "%i, %j = tile C [i = " #i ", j = " #j "]\nparallel %i, %j\n%k = tile C [k = " #k "]\n"
#define COPIED                                                                                \
    "As[a, b] = copy A for C\nBs[a, b] = copy B for C\nfuse As, Bs into %k\nstore As, Bs in " \
    "shared\n"
#define STAGED(i, j, k) TILED(i, j, k) COPIED

/* `a` and `b` are the factors' subscripts, such as "i, k". */
static void write_product(const char *type, const char *a, const char *b)
{
    const char *first = a[0] == 'i' ? "M, K" : "K, M", *second = b[0] == 'j' ? "N, K" : "K, N";
    shell_write(&shell, "k.alg",
                arena_format(shell.arena,
                             "input A: %s[%s]\ninput B: %s[%s]\noutput C: f32[M, N]\n"
                             "C[i, j] = sum(f32(A[%s]) * f32(B[%s]) for k in 0..K)\n",
                             type, first, type, second, a, b));
}

static void expect_tolerably_right(const char *schedule, const char *sizes, const char *tolerance)
{
    static const char *const cards[] = {"sm_80", "sm_90a"};
    shell_write(&shell, "k.sched", schedule);
    for (int i = 0; i < COUNT_OF(cards); i++)
        shell_expect(&shell, "tegel check k.alg k.sched %s --tolerance %s --verify --target sim:%s",
                     sizes, tolerance, cards[i]);
}

static void expect_right(const char *schedule, const char *sizes)
{
    expect_tolerably_right(schedule, sizes, "1e-5");
}

static const char *emitted(const char *stage, const char *card)
{
    return shell_expect(&shell, "tegel compile k.alg k.sched --emit %s --target sim:%s", stage,
                        card);
}

Test(matrix_units, either_factor_may_lie_either_way)
{
    for (int i = 0; i < 4; i++) {
        write_product(i % 3 ? "bf16" : "f16", i & 1 ? "k, i" : "i, k", i & 2 ? "k, j" : "j, k");
        expect_right(STAGED(64, 128, 32) "tensorize C\npipeline %k depth 3\n", ALIGNED);
        EXPECT_IN(emitted("gpu", "sm_90a"), "gpu.group_mma");
        cr_expect_null(strstr(emitted("tile", "sm_90a"), "%factor"));
    }
}

Test(matrix_units, each_card_uses_its_own_instructions)
{
    write_product("f16", "i, k", "j, k");
    expect_right(STAGED(64, 64, 16) "tensorize C\npipeline %k depth 4\n", UNALIGNED);
    const char *ampere = emitted("ptx", "sm_80"), *hopper = emitted("ptx", "sm_90a");
    EXPECT_IN(ampere, "cp.async.cg.shared.global");
    EXPECT_IN(ampere, "cp.async.wait_group 4");
    EXPECT_IN(ampere, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32");
    EXPECT_IN(hopper, "cp.async.bulk.tensor.2d");
    EXPECT_IN(hopper, "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16");
    EXPECT_IN(hopper, "wgmma.wait_group.sync.aligned 1");
    cr_expect_null(strstr(hopper, ".local"), "a tensor map is copied");
}

Test(matrix_units, tiles_and_warps_of_other_shapes)
{
    write_product("f16", "i, k", "k, j");
    expect_right(STAGED(48, 80, 48) "tensorize C\npipeline %k depth 2\n", ALIGNED);
    expect_right(STAGED(128, 48, 128) "tensorize C warps [i = 4, j = 2]\n", ALIGNED);
    expect_right(STAGED(128, 96, 32) "tensorize C warps [i = 4]\npipeline %k depth 3\n", ALIGNED);
    expect_right(
        STAGED(64, 32, 64) "pack Bs [b, a]\ntile C [k = 16]\ntensorize C\npipeline %k depth 3\n",
        ALIGNED);
    expect_right(STAGED(64, 64, 32) "tensorize C along i\npipeline %k depth 3\nunroll %k by 2\n",
                 ALIGNED);
}

Test(matrix_units, factors_may_be_computed_or_read_where_they_are)
{
    shell_write(&shell, "k.alg",
                "input A: f16[H, M, K]\ninput B: f16[K, N] pad 0\noutput C: f32[H, M, N]\n"
                "C[h, i, j] = sum(f32(B[k - 1, j]) * f32(max(A[h, i, k], 0.5)) for k in 0..K)\n");
    expect_right("tensorize C [i = 64, j = 32, k = 32]\n", "H=2 " UNALIGNED);
    expect_right(
        "%h, %i, %j = tile C [h = 1, i = 32, j = 32]\nparallel %h, %i, %j\n%k = tile C [k = 16]\n"
        "As[h, i, k] = copy A\nBs[k, j] = copy B\nfuse As, Bs into %k\ntensorize C\npipeline %k "
        "depth 3\n",
        "H=2 M=40 N=24 K=56");
}

Test(matrix_units, bytes_of_either_sign_are_multiplied_exactly)
{
    for (int i = 0; i < 4; i++) {
        shell_write(&shell, "k.alg",
                    arena_format(shell.arena,
                                 "input A: %s[M, K]\ninput B: %s[N, K]\noutput C: i32[M, N]\n"
                                 "C[i, j] = sum(i32(A[i, k]) * i32(B[j, k]) for k in 0..K)\n",
                                 i & 1 ? "i8" : "u8", i & 2 ? "i8" : "u8"));
        expect_right(STAGED(64, 64, 64) "tensorize C\npipeline %k depth 3\n",
                     i % 3 ? "M=40 N=24 K=144 --exact" : UNALIGNED " --exact");
    }
    EXPECT_IN(emitted("ptx", "sm_80"), "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32");
    EXPECT_IN(emitted("ptx", "sm_90a"), "wgmma.mma_async.sync.aligned.m64n64k32.s32.s8.s8");
}

Test(matrix_units, the_copy_engines_fill_in_a_pad_of_zeros)
{
    shell_write(&shell, "k.alg",
                "input A: f16[M, K] pad 0\ninput B: f16[N, K]\noutput C: f32[M, N]\n"
                "C[i, j] = sum(f32(A[i - 3, k]) * f32(B[j, k]) for k in 0..K)\n");
    expect_right(STAGED(64, 64, 32) "tensorize C\npipeline %k depth 3\n", ALIGNED);
    expect_right(STAGED(64, 64, 32) "tensorize C\npipeline %k depth 3\n", UNALIGNED);
    const char *ptx = emitted("ptx", "sm_90a");
    EXPECT_IN(ptx, "cp.async.bulk.tensor.2d");
    cr_expect_null(strstr(emitted("tile", "sm_90a"), "tile.load %A"));
}

Test(matrix_units, halves_leave_by_the_copy_engines_and_blocks_share_a_multiprocessor)
{
    static const char schedule[] =
        "%i, %j = tile C [i = 128, j = 128]\nparallel %i, %j resident 2\nfuse acc into %j\n"
        "%k = tile acc [k = 32]\nAs[i, k] = copy A\nBs[j, k] = copy B\nfuse As, Bs into %k\n"
        "tensorize acc\npipeline %k depth 3\nvectorize C\n";
    shell_expect(&shell, "cp \"$ROOT\"/examples/matmul_f16.alg k.alg");
    expect_tolerably_right(schedule, ALIGNED, "1e-2");
    expect_tolerably_right(schedule, UNALIGNED, "1e-2");
    const char *ptx = emitted("ptx", "sm_90a");
    EXPECT_IN(ptx, ".minnctapersm 2");
    EXPECT_IN(ptx, "stmatrix");
    EXPECT_IN(ptx, "cp.async.bulk.tensor.2d.global.shared");
}

/* The elements that follow are infinite, and 0 times that would spoil the sum. */
Test(matrix_units, a_sum_that_stops_short_reads_no_further)
{
    shell_write(&shell, "k.alg",
                "input X: f16[M, K]\ninput B: f16[N, K]\noutput C: f32[M, N]\noutput D: f16[M, "
                "K]\nrequire K > 5\n"
                "A[i, k] = if k < K - 5 then X[i, k] else X[i, k] / 0\nD[i, k] = A[i, k]\n"
                "C[i, j] = sum(f32(A[i, k]) * f32(B[j, k]) for k in 0..K - 5)\n");
    expect_right(STAGED(64, 32, 32) "tensorize C\npipeline %k depth 3\n", "M=20 N=24 K=48");
}

/* A factor is infinite at step 40, which only some elements take. */
Test(matrix_units, a_range_or_a_filter_may_leave_steps_out)
{
    static const char *const steps[] = {"0..min(i, K)", "j..K", "0..K where k <= i and k % 3 != 2",
                                        "0..K where k % 8 != 0", "0..K where X[i, k] > 0"};
    for (int i = 0; i < COUNT_OF(steps); i++) {
        shell_write(&shell, "k.alg",
                    arena_format(shell.arena,
                                 "input X: f16[M, K]\ninput Y: f16[N, K]\noutput C: f32[M, N]\n"
                                 "array A: f16[M, K]\narray B: f16[N, K]\n"
                                 "A[i, k] = if k == 40 and i %% 2 == 0 then inf else X[i, k]\n"
                                 "B[j, k] = if k == 40 and j %% 2 == 0 then inf else Y[j, k]\n"
                                 "C[i, j] = sum(f32(A[i, k]) * f32(B[j, k]) for k in %s)\n",
                                 steps[i]));
        expect_right(STAGED(64, 32, 32) "tensorize C\npipeline %k depth 3\n", "M=70 N=48 K=72");
    }
}

/* B has too few steps only for the rows past K - 1, and then the call must fail. */
Test(matrix_units, a_subscript_is_checked_just_at_the_steps_that_are_taken)
{
    shell_write(&shell, "k.alg",
                "input A: f16[M, M]\ninput B: f16[N, K]\noutput C: f32[M, N]\n"
                "C[i, j] = sum(f32(A[i, k]) * f32(B[j, k]) for k in 0..=i)\n");
    expect_right(STAGED(32, 32, 32) "tensorize C\n", "M=40 N=24 K=40");
    shell_expect(&shell,
                 "tegel run k.alg k.sched A=random B=random M=40 N=24 K=39 --target sim 2>&1 | "
                 "grep 'B is read at 39'");
}

static void write_attention(const char *steps)
{
    const char *text = shell_read(&shell, SOURCE_FOLDER "/examples/attention.alg");
    shell_write(&shell, "plain.alg", text);
    shell_expect(&shell, "sed 's/for j in 0..N/for j in %s/' plain.alg >k.alg", steps);
}

Test(matrix_units, attention_is_one_launch_with_two_products_and_no_array_in_memory)
{
    static const char *const steps[] = {"0..N", "0..N where j <= i", "0..=i"};
    const char *schedule = shell_read(&shell, SOURCE_FOLDER "/schedules/attention/gpu.sched");
    for (int i = 0; i < COUNT_OF(steps); i++) {
        write_attention(steps[i]);
        expect_tolerably_right(schedule, "B=1 M=140 N=150 D=16", "2e-3");
        shell_expect(&shell, "echo 'require D == 64 and M <= 4096 and N <= 4096' >>k.alg && "
                             "tegel compile k.alg k.sched --emit tile --target sim:sm_80 >tile");
        cr_expect_str_eq(shell_expect(&shell, "grep -c loop.parallel tile"), "1\n");
        cr_expect_str_eq(shell_expect(&shell, "grep -c tile.product tile"), "2\n");
        shell_expect(&shell, "! grep -E '%%(score|peak|p|total|mixed)[a-z.]* = tile.alloc' tile");
    }
}

Test(matrix_units, a_pipeline_keeps_every_bit)
{
    write_product("f32", "i, k", "k, j");
    const char *schedule = STAGED(
        32, 32,
        8) "pack As [b, a]\nvectorize C threads [i = 8, j = 8] vector 4\npipeline %k depth 3\n";
    expect_right(schedule, "M=40 N=36 K=44 --exact");
    expect_right(schedule, UNALIGNED " --exact");
    shell_write(
        &shell, "k.alg",
        "input A: u8[M, N]\noutput C: u8[M, N]\nC[i, j] = A[i, j] + A[i, min(j + 1, N - 1)]\n");
    expect_right("%i, %j = tile C [i = 8, j = 63]\nAs[i, j] = copy A\nfuse As into %j\npipeline %j "
                 "depth 2\n",
                 "M=19 N=320");
}

Test(matrix_units, the_stages_before_threads_run_too)
{
    write_product("f16", "k, i", "j, k");
    expect_right(STAGED(64, 16, 16) "tensorize C\npipeline %k depth 3\n", "M=24 N=9 K=72 --stages");
}

/* Runs the gpu stage without the lines that match. */
static void expect_fault(const char *card, const char *lines, const char *sizes,
                         const char *message)
{
    shell_write(&shell, "whole.ir", emitted("gpu", card));
    Outcome outcome = shell_run(&shell,
                                "grep -v '%s' whole.ir >cut.ir; tegel run k.alg --ir cut.ir "
                                "A=random B=random %s --target sim:%s",
                                lines, sizes, card);
    cr_expect_eq(outcome.status, 1, "without %s", lines);
    EXPECT_IN(outcome.output, message);
}

Test(matrix_units, the_simulator_misses_each_kind_of_wait)
{
    write_product("f16", "i, k", "j, k");
    shell_write(&shell, "k.sched", STAGED(64, 64, 16) "tensorize C\npipeline %k depth 3\n");
    expect_fault("sm_80", "gpu.barrier", ALIGNED, "with no barrier since: a race");
    expect_fault("sm_80", "gpu.wait", ALIGNED, "a copy is still filling");
    expect_fault("sm_80", "gpu.commit", ALIGNED, "a copy is still filling");
    expect_fault("sm_90a", "gpu.await", ALIGNED, "a copy is still filling");
    expect_fault("sm_90a", "gpu.copy_box", ALIGNED, "would wait for ever");
    expect_fault("sm_90a", "gpu.group_wait {", ALIGNED, "a product is still reading");
    expect_fault("sm_90a", "gpu.group_begin", ALIGNED, "needs a gpu.group_begin");
    expect_fault("sm_90a", "gpu.publish", UNALIGNED, "its writer has not published");
}
