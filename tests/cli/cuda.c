/* The CUDA runtime, against a mock of the driver. */
#include "support/suite.h"

SHELL_SUITE(cuda);

#define GPU_FOLDER "\"$ROOT\"/tests/golden/gpu/"
#define REVERSE "tegel run " GPU_FOLDER "reverse.alg N=128 "
#define ON_CARD REVERSE "--ir " GPU_FOLDER "reverse.ir --target cuda "

static void build_mock(void)
{
    shell_expect(&shell,
                 "cc -shared -fPIC -x c \"$ROOT\"/tests/cli/mock_driver.c.in -o libcuda.so.1");
}

/* Leaks are not looked for, since a mock that is told to fail keeps what it was to free. */
static Outcome run_mocked(const char *settings, const char *command)
{
    return shell_run(
        &shell, "rm -f calls; export LSAN_OPTIONS=detect_leaks=0 LD_LIBRARY_PATH=\"$TMP\" %s; %s",
        settings, command);
}

static void expect_failure(const char *settings, const char *message)
{
    Outcome outcome = run_mocked(settings, ON_CARD "x=random:0..9");
    cr_expect_eq(outcome.status, 1, "with %s: %s", settings, outcome.output);
    EXPECT_IN(outcome.output, message);
}

static void expect_all_freed(void)
{
    shell_expect(&shell, "test $(grep -c cuMemAlloc calls) = $(grep -c cuMemFree calls) && "
                         "test $(grep -c cuModuleLoad calls) = $(grep -c cuModuleUnload calls)");
}

Test(cuda, a_run_copies_launches_and_frees)
{
    build_mock();
    Outcome outcome = run_mocked("REVERSES=1", ON_CARD "x=random:0..9");
    cr_assert_str_eq(outcome.output, shell_expect(&shell, REVERSE "--reference x=random:0..9"));
    cr_assert_str_eq(shell_expect(&shell, "grep -E 'Launch|Load|FuncSet|sm_' calls"),
                     "cuModuleLoadDataEx\n sm_90a\ncuFuncSetAttribute\n"
                     "cuLaunchKernel launch_0: 2 blocks of 64, 65536 bytes\n"
                     "cuLaunchKernel launch_1: 2 blocks of 16, 0 bytes\n");
    expect_all_freed();
}

Test(cuda, a_check_that_fails_on_the_card_is_reported)
{
    build_mock();
    Outcome outcome = run_mocked("REVERSES=1", ON_CARD "x=random:-7..-6");
    cr_assert_eq(outcome.status, 1);
    EXPECT_IN(outcome.output, "x[0] is -7");
    expect_all_freed();
}

Test(cuda, the_card_decides_the_code)
{
    build_mock();
    cr_assert_eq(run_mocked("CARD=89", ON_CARD "x=random:0..9").status, 0);
    EXPECT_IN(shell_read(&shell, "calls"), " sm_80\n");
    expect_failure("CARD=75", "this card is an sm_75, and tegel needs sm_80 or later");
}

Test(cuda, no_driver_no_card_and_no_memory_are_told_apart)
{
    shell_write(&shell, "libcuda.so.1", "");
    expect_failure("", "there is no NVIDIA driver here");
    build_mock();
    expect_failure("VERSION=11080", "the NVIDIA driver is too old");
    expect_failure("FAILING=cuInit RESULT=100", "the NVIDIA driver finds no card");
    expect_failure("FAILING=cuMemAllocAsync RESULT=2", "the GPU is out of memory");
}

/* But for those that unload a kernel, when the work is done. */
Test(cuda, every_call_of_the_driver_is_checked)
{
    build_mock();
    for (int own = 0; own <= 1; own++) {
        const char *context = own ? "CURRENT=0" : "";
        run_mocked(context, ON_CARD "x=random:0..9");
        const char *names = shell_expect(&shell, "sed '/ModuleUnload/,$d' calls | head -n -3 | "
                                                 "grep -o '^cu[^ ]*' | sort -u | grep -v Version");
        int count = 0;
        for (const char *name; (name = line_take(shell.arena, &names)); count++)
            expect_failure(arena_format(shell.arena, "%s FAILING=%s", context, name),
                           "a made-up fault (CUDA error 999)");
        cr_assert_geq(count, 15);
    }
}

/* The program's own context may be gone by then, so only its thread can unload from it. */
Test(cuda, a_kernel_freed_with_no_context_is_unloaded_now_or_at_the_next_load)
{
    build_mock();
    shell_expect(&shell,
                 "%s -I'%s/include' -x c \"$ROOT\"/tests/cli/callers/unloading.c.in -pthread "
                 "-L'%s' -Wl,-rpath,'%s' -ltegel",
                 LIBRARY_CC, BUILD_FOLDER, BUILD_FOLDER, BUILD_FOLDER);
    for (int own = 0; own <= 1; own++) {
        Outcome outcome = run_mocked(own ? "CURRENT=0" : "",
                                     "./a.out && grep -oE 'Unload|Load|on a stream' calls | xargs");
        cr_assert_str_eq(outcome.output, "Load on a stream Unload Load on a stream Unload\n");
    }
}

Test(cuda, a_library_runs_on_its_arrays_card_and_goes_back_to_the_callers)
{
    build_mock();
    shell_write(&shell, "twice.alg", "input a: u8[N]\noutput b: u8[N]\nb[i] = 2 * a[i]\n");
    shell_expect(&shell, "tegel compile twice.alg --target cuda:sm_80 -o twice.o && "
                         "cc -I. twice.o -Wl,--no-as-needed ./libcuda.so.1 -x c "
                         "\"$ROOT\"/tests/cli/callers/cards.c.in");
    Outcome outcome = run_mocked("CURRENT=3", "./a.out && grep ' card ' calls");
    cr_assert_str_eq(outcome.output, "opened card 1\nlaunched card 1\n"
                                     "opened card 2\nlaunched card 2\n"
                                     "allocated card 1\nlaunched card 1\nlaunched card 1\n"
                                     "launched card 3\n");
}

#define PRODUCT \
    "\"$ROOT\"/examples/matmul_f16.alg \"$ROOT\"/schedules/matmul_f16/gpu.sched --target cuda "

Test(cuda, tensor_maps_are_made_only_for_aligned_arrays)
{
    build_mock();
    cr_assert_eq(run_mocked("", "tegel run " PRODUCT "A=random B=random M=3 N=5 K=24").status, 0);
    cr_assert_str_eq(
        shell_expect(&shell, "grep TensorMap calls | sort"),
        "cuTensorMapEncodeTiled type 1, rank 2, 24 x 3, stride 48, box 64 x 128, swizzle 3\n"
        "cuTensorMapEncodeTiled type 1, rank 2, 24 x 5, stride 48, box 64 x 256, swizzle 3\n");
    cr_assert_eq(run_mocked("", "tegel run " PRODUCT "A=random B=random M=3 N=5 K=25").status, 0);
    cr_assert_null(strstr(shell_read(&shell, "calls"), "TensorMap"));
}

/* The mock computes nothing, so `check` must find that out, and an empty output is all that `bench`
 * can get past it. */
Test(cuda, check_and_bench_go_to_the_card)
{
    build_mock();
    Outcome outcome =
        run_mocked("", "tegel check \"$ROOT\"/examples/square.alg /dev/null N=9 --target cuda");
    cr_assert_eq(outcome.status, 1);
    EXPECT_IN(outcome.output, "9 of 9 are wrong");
    outcome = run_mocked(
        "", "tegel bench \"$ROOT\"/examples/square.alg /dev/null N=0 --seconds 0.01 --target cuda");
    cr_assert_eq(outcome.status, 0, "%s", outcome.output);
    expect_all_freed();
}
