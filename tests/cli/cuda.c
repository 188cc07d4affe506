/* The CUDA runtime, against the driver in tests/driver. */
#include "support/suite.h"

SHELL_SUITE(cuda);

#define GPU_FOLDER "\"$ROOT\"/tests/golden/gpu/"
#define REVERSE "tegel run " GPU_FOLDER "reverse.alg N=128 "
#define ON_CARD REVERSE "--ir " GPU_FOLDER "reverse.ir --target cuda "

/* Leaks are not looked for, since a driver that is told to fail keeps what it was to free. */
static Outcome run_driven(const char *settings, const char *command)
{
    return shell_run(&shell, WITH_DRIVER "rm -f calls; export LSAN_OPTIONS=detect_leaks=0 %s; %s",
                     settings, command);
}

static void expect_failure(const char *settings, const char *message)
{
    Outcome outcome = run_driven(settings, ON_CARD "x=random:0..9");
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
    Outcome outcome = run_driven("", ON_CARD "x=random:0..9");
    cr_assert_str_eq(outcome.output, shell_expect(&shell, REVERSE "--reference x=random:0..9"));
    cr_assert_str_eq(shell_expect(&shell, "grep -E '^loaded|blocks' calls"),
                     "loaded sm_90a\n"
                     "reverse_launch_0: 2 blocks of 64, 65536 bytes\n"
                     "reverse_launch_1: 2 blocks of 16, 0 bytes\n");
    expect_all_freed();
}

Test(cuda, a_check_that_fails_on_the_card_is_reported)
{
    Outcome outcome = run_driven("", ON_CARD "x=random:-7..-6");
    cr_assert_eq(outcome.status, 1);
    EXPECT_IN(outcome.output, "x[0] is -7");
    expect_all_freed();
}

Test(cuda, the_card_decides_the_code)
{
    cr_assert_eq(run_driven("DRIVER_CARD=89", ON_CARD "x=random:0..9").status, 0);
    EXPECT_IN(shell_read(&shell, "calls"), " sm_80\n");
    expect_failure("DRIVER_CARD=75", "this card is an sm_75, and tegel needs sm_80 or later");
}

Test(cuda, no_driver_no_card_and_no_memory_are_told_apart)
{
    shell_write(&shell, "libcuda.so.1", "");
    expect_failure("LD_LIBRARY_PATH=\"$TMP\"", "there is no NVIDIA driver here");
    expect_failure("DRIVER_VERSION=11080", "the NVIDIA driver is too old");
    expect_failure("DRIVER_FAILING=cuInit DRIVER_RESULT=100", "the NVIDIA driver finds no card");
    expect_failure("DRIVER_FAILING=cuMemAllocAsync DRIVER_RESULT=2", "the GPU is out of memory");
}

/* But for those that unload a kernel, when the work is done. */
Test(cuda, every_call_of_the_driver_is_checked)
{
    for (int own = 0; own <= 1; own++) {
        const char *context = own ? "DRIVER_CURRENT=0" : "";
        run_driven(context, ON_CARD "x=random:0..9");
        const char *names = shell_expect(&shell, "sed '/ModuleUnload/,$d' calls | head -n -3 | "
                                                 "grep -o '^cu[^ ]*' | sort -u");
        int count = 0;
        for (const char *name; (name = line_take(shell.arena, &names)); count++)
            expect_failure(arena_format(shell.arena, "%s DRIVER_FAILING=%s", context, name),
                           "a made-up fault (CUDA error 999)");
        cr_assert_geq(count, 15);
    }
}

/* The program's own context may be gone by then, so only its thread can unload from it. */
Test(cuda, a_kernel_freed_with_no_context_is_unloaded_now_or_at_the_next_load)
{
    shell_expect(&shell,
                 "%s -I'%s/include' -x c \"$ROOT\"/tests/cli/callers/unloading.c.in -pthread "
                 "-L'%s' -Wl,-rpath,'%s' -ltegel",
                 LIBRARY_CC, BUILD_FOLDER, BUILD_FOLDER, BUILD_FOLDER);
    for (int own = 0; own <= 1; own++) {
        Outcome outcome = run_driven(
            own ? "DRIVER_CURRENT=0" : "",
            "DRIVER_HOST_MEMORY=1 ./a.out && grep -oE 'Unload|Load|on a stream' calls | xargs");
        cr_assert_str_eq(outcome.output, "Load on a stream Unload Load on a stream Unload\n");
    }
}

Test(cuda, a_library_runs_on_its_arrays_card_and_goes_back_to_the_callers)
{
    shell_write(&shell, "twice.alg", "input a: u8[N]\noutput b: u8[N]\nb[i] = 2 * a[i]\n");
    shell_expect(&shell,
                 "tegel compile twice.alg --target cuda:sm_80 -o twice.o && "
                 "cc -I. twice.o -Wl,--no-as-needed '" BUILD_FOLDER "/driver/libcuda.so.1' -x c "
                 "\"$ROOT\"/tests/cli/callers/cards.c.in");
    Outcome outcome = run_driven("DRIVER_CURRENT=3", "./a.out && grep ' card ' calls");
    cr_assert_str_eq(outcome.output, "allocated card 1\nallocated card 2\nallocated card 3\n"
                                     "opened card 1\nlaunched card 1\n"
                                     "opened card 2\nlaunched card 2\n"
                                     "allocated card 1\nlaunched card 1\nlaunched card 1\n"
                                     "launched card 3\n");
}

Test(cuda, tensor_maps_are_made_only_for_aligned_arrays)
{
    shell_write(&shell, "k.sched",
                "%i, %j = tile C [i = 64, j = 32]\nparallel %i, %j\nfuse acc into %j\n"
                "%k = tile acc [k = 64]\nAs[i, k] = copy A\nBs[j, k] = copy B\n"
                "fuse As, Bs into %k\ntensorize acc\npipeline %k depth 2\nvectorize C\n");
#define PRODUCT "tegel check \"$ROOT\"/examples/matmul_f16.alg k.sched --target cuda M=3 N=5 "
    cr_assert_eq(run_driven("", PRODUCT "K=24").status, 0);
    cr_assert_str_eq(shell_expect(&shell, "grep '^map.*stride 48' calls | sort -u"),
                     "map of 24 x 3, stride 48, box 64 x 64, swizzle 128\n"
                     "map of 24 x 5, stride 48, box 64 x 32, swizzle 128\n");
    cr_assert_eq(run_driven("", PRODUCT "K=25").status, 0);
    cr_assert_null(strstr(shell_read(&shell, "calls"), "TensorMap"));
}

Test(cuda, check_and_bench_go_to_the_card)
{
#define SQUARE "\"$ROOT\"/examples/square.alg /dev/null N=9 --target cuda"
    cr_assert_eq(run_driven("", "tegel check " SQUARE).status, 0);
    Outcome outcome = run_driven("DRIVER_FILTER='grep -v st.global'", "tegel check " SQUARE);
    cr_assert_eq(outcome.status, 1);
    EXPECT_IN(outcome.output, "9 of 9 are wrong");
    outcome = run_driven("", "tegel bench --seconds 0.01 " SQUARE);
    cr_assert_eq(outcome.status, 0, "%s", outcome.output);
    expect_all_freed();
}

Test(cuda, the_pool_keeps_its_memory_in_the_callers_context_too)
{
    for (int own = 0; own <= 1; own++) {
        cr_assert_eq(run_driven(own ? "DRIVER_CURRENT=0" : "", ON_CARD "x=random:0..9").status, 0);
        cr_assert_str_eq(shell_expect(&shell, "grep ^pool calls"),
                         "pool 0 keeps 18446744073709551615 bytes\n");
    }
}

Test(cuda, a_card_with_less_shared_memory_is_named)
{
    shell_write(&shell, "k.alg",
                "input a: f32[N]\noutput b: f32[N]\nt[i] = a[i] + 1\nb[i] = t[i]\n");
    shell_write(&shell, "k.sched",
                "param spare = 0\n%i = tile b [i = (target.shared_bytes - spare) // 4]\n"
                "parallel %i\nfuse t into %i\nstore t in shared\n"
                "tile t [i = 256]\ntile b [i = 256]\nvectorize t, b\n");
#define FILLED "tegel check k.alg k.sched N=9 --target "
    cr_assert_eq(run_driven("DRIVER_CARD=120", FILLED "cuda").status, 0);
    EXPECT_IN(shell_read(&shell, "calls"), ", 101376 bytes\n");
    EXPECT_IN(run_driven("DRIVER_CARD=89", FILLED "cuda -D spare=-1024").output,
              "a block on sm_89 has 101376");
    EXPECT_IN(
        run_driven("DRIVER_CARD=86", FILLED "cuda:sm_80").output,
        "needs 166912 bytes of shared memory, and a block on this card, an sm_86, has 101376");
}
