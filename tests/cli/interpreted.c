/* The PTX that ships, run by the driver in tests/driver: its results, what it costs, and that the
 * driver would notice if it were wrong. */
#include "support/cases.h"
#include "support/suite.h"

#include <stdlib.h>

SHELL_SUITE(interpreted);

typedef struct {
    const char *name;
    const char *ragged, *whole;
    int most[4]; /* at the whole sizes: launches, sectors read and written, bank conflicts */
} ScheduledExample;

static const ScheduledExample scheduled[] = {
    {"adam", "N=149", "N=2048", {12, 7168, 3072, 0}},
    {"attention", "B=2 M=19 N=137 D=24", "B=1 M=128 N=256 D=64", {1, 2560, 1024, 0}},
    {"blur", "H=45 W=301", "H=58 W=2048", {1, 48960, 5245, 2048}},
    {"canny", "H=11 W=37 low=300 high=900", "H=8 W=256 low=300 high=900", {69, 7216, 849, 352}},
    {"conjugate_gradients",
     "H=3 W=5 tolerance=0.1",
     "H=4 W=256 tolerance=100",
     {27, 10688, 2322, 0}},
    {"harris", "H=41 W=75", "H=68 W=516", {1, 20160, 4352, 0}},
    {"heat", "H=17 W=37 steps=3", "H=14 W=252 steps=2", {3, 4123, 1365, 224}},
    {"kmeans", "N=37 K=3 D=5 limit=2", "N=256 K=4 D=32 limit=1", {11, 166226, 8379, 0}},
    {"layernorm", "M=11 N=149", "M=8 N=4096", {1, 12288, 4096, 0}},
    {"lstm", "T=2 B=3 D=5 N=7", "T=2 B=8 D=8 N=32", {12, 8640, 832, 0}},
    {"lucas_kanade",
     "-D LEVELS=2 -D R=2 H=17 W=19 N=3 limit=1",
     "-D LEVELS=2 -D R=2 H=16 W=64 N=4 limit=1",
     {28, 1822, 314, 0}},
    {"matmul", "M=19 K=37 N=75", "M=128 N=128 K=64", {1, 2048, 2048, 2048}},
    {"matmul_bias", "M=19 K=37 N=75", "M=128 N=128 K=64", {1, 4096, 2048, 2048}},
    {"matmul_f16", "M=19 K=137 N=21", "M=128 N=256 K=320", {1, 10240, 2048, 0}},
    {"row_dot", "M=37 K=149", "M=8 K=4096", {1, 4096, 8, 0}},
    {"softmax", "M=11 N=149", "M=8 N=4096", {1, 4096, 4096, 0}},
    {"square", "N=149", "N=16384", {1, 1024, 1024, 0}},
    {"transpose", "M=37 N=75", "M=128 N=128", {1, 2048, 2048, 512}},
    {"unsharp", "H=37 W=75", "H=64 W=512", {2, 66064, 12289, 11384}},
    {"wave", "D=5 H=6 W=9 steps=3", "D=4 H=4 W=128 steps=2", {5, 3856, 1280, 0}},
};

ParameterizedTestParameters(interpreted, schedules_are_right_and_frugal_on_each_card)
{
    Arena *arena = arena_create();
    Paths files = checkout_files(arena, "schedules"), schedules = {0};
    EACH (path, files)
        if (ends_with(path, "/gpu.sched"))
            VEC_PUSH(arena, schedules, path);
    struct criterion_test_params cases = cases_from_paths(paths_thinned(schedules));
    arena_destroy(arena);
    return cases;
}

static void expect_frugal(const ScheduledExample *example, int card)
{
    static const char *const names[] = {"launches", "sectors read", "sectors written",
                                        "bank conflicts"};
    char *counts = (char *)shell_expect(
        &shell,
        "awk '/^counted/ { n++; r += $4; w += $7; c += $9 } END { print n, r, w, c }' calls");
    for (int i = 0; i < COUNT_OF(names); i++) {
        long count = strtol(counts, &counts, 10);
        cr_expect(count <= example->most[i] && (count || i == COUNT_OF(names) - 1),
                  "%s on sm_%d has %ld %s, and may have %d", example->name, card, count, names[i],
                  example->most[i]);
    }
}

ParameterizedTest(Case *test, interpreted, schedules_are_right_and_frugal_on_each_card)
{
    static const int cards[] = {80, 86, 90};
    static const char check[] =
        WITH_DRIVER "rm -f calls; cd \"$ROOT\" && DRIVER_CARD=%d tegel check "
                    "examples/%s.alg %s %s --target cuda";
    const ScheduledExample *example = scheduled;
    while (!strstr(test->path, arena_format(shell.arena, "/%s/", example->name)))
        cr_assert_lt(++example - scheduled, COUNT_OF(scheduled), "%s needs a row", test->path);
    for (int i = 0; i < COUNT_OF(cards); i++) {
        shell_expect(&shell, check, cards[i], example->name, test->path, example->ragged);
        shell_expect(&shell, check, cards[i], example->name, test->path, example->whole);
        expect_frugal(example, cards[i]);
    }
}

/* With no schedule, each of these is one launch. */
Test(interpreted, everyday_jobs_fuse)
{
    static const char *const jobs[][3] = {
        {"examples/attention", "B=1 M=128 N=256 D=64", "ex2.approx"},
        {"bench/gpu/causal", "B=1 S=192 H=1 D=64", "wgmma"},
        {"bench/gpu/matmul_relu", "M=128 N=128 K=128", "wgmma"},
        {"bench/gpu/linear_i8", "M=128 N=128 K=256", "wgmma"},
        {"bench/gpu/conv", "B=1 H=2 W=56 CI=64 CO=64", "wgmma"},
        {"bench/gpu/gaussian", "H=37 W=131", "st.global"},
        {"bench/gpu/rmsnorm", "M=4 N=4096", "ld.global.nc.v4"},
    };
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        shell_expect(&shell,
                     WITH_DRIVER "rm -f calls; DRIVER_CARD=90 DRIVER_FILTER='tee k.ptx' "
                                 "tegel check \"$ROOT\"/%s.alg %s --target cuda",
                     jobs[i][0], jobs[i][1]);
        cr_expect_str_eq(shell_expect(&shell, "grep -c ^counted calls"), "1\n", "%s", jobs[i][0]);
        EXPECT_IN(shell_read(&shell, "k.ptx"), jobs[i][2]);
    }
}

Test(interpreted, a_histogram_counts_in_shared_memory)
{
    shell_expect(&shell,
                 WITH_DRIVER "DRIVER_FILTER='tee k.ptx' tegel check "
                             "\"$ROOT\"/bench/gpu/histogram.alg H=300 W=1000 --target cuda");
    EXPECT_IN(shell_read(&shell, "k.ptx"), ".shared.add");
}

Test(interpreted, special_values)
{
    shell_expect(&shell, WITH_DRIVER
                 "LSAN_OPTIONS=detect_leaks=0 fuzz --sweep all --constants 1 --target cuda");
}

Test(interpreted, a_choice_of_minus_one_keeps_its_sign_as_a_float)
{
    shell_write(
        &shell, "k.alg",
        "input a: u8[N]\noutput single: f32[N]\noutput double: f64[N]\noutput half: f16[N]\n"
        "sign[i] = if a[i] > 100 then i32(-1) else i32(0)\n"
        "single[i] = f32(sign[i])\ndouble[i] = f64(sign[i])\nhalf[i] = f16(sign[i])\n");
    shell_expect(&shell, WITH_DRIVER "tegel check k.alg N=99 --target cuda");
}

/* Tiles of 128 x 128 x 32, with rows that the copy engines can take. */
static void write_product(void)
{
    shell_write(&shell, "k.sched",
                "%i, %j = tile C [i = 128, j = 128]\nparallel %i, %j\nfuse acc into %j\n"
                "%k = tile acc [k = 32]\nAs[i, k] = copy A\nBs[j, k] = copy B\n"
                "fuse As, Bs into %k\ntensorize acc\npipeline %k depth 3\nvectorize C\n");
}

#define ALIGNED "M=72 N=88 K=200"
#define UNALIGNED "M=19 N=67 K=137"

Test(interpreted, each_planted_fault_is_found)
{
    static const struct {
        int card;
        const char *sizes, *edit, *finding;
    } faults[] = {
        {90, ALIGNED,
         "s/(wgmma.mma_async.*, (%rd[0-9]+), 1, 1, 1)/xor.b64 \\2, \\2, 0x4000000000000000; \\1/",
         "wrong"},
        {90, ALIGNED, "s/(wgmma.mma_async.*), 0;/\\1, 1;/", "wrong"},
        {90, ALIGNED, "/wgmma.fence/d", "no wgmma.fence has come before it"},
        {90, ALIGNED, "s/(wgmma.wait_group[^ ]*) 1/\\1 2/", "may still be reading byte"},
        {90, ALIGNED, "s/(wgmma.wait_group[^ ]*) 0/\\1 1/", "a wgmma may still be making"},
        {90, ALIGNED, "/try_wait|bra retry/d", "has not been awaited"},
        {90, ALIGNED, "s/(expect_tx.*), [^,]*;/\\1, 99999;/", "it waits for ever"},
        {90, ALIGNED, "/fence.proxy/d", "initialised with no fence.proxy.async since"},
        {90, UNALIGNED, "/mbarrier.init/{n;b}; /fence.proxy/d",
         "written with no fence.proxy.async since"},
        {80, ALIGNED, "s/(cp.async.wait_group) [0-9]+/\\1 9/", "has not been awaited"},
        {80, ALIGNED, "/bar.sync/d", "with no barrier since"},
        {80, ALIGNED, "s/(ldmatrix.*)\\.x4/\\1.x4.trans/", "wrong"},
        {80, ALIGNED, "s/(st.global.*\\[%rd[0-9]+)[^]]*/\\1+2/", "is not a multiple of"},
        {80, ALIGNED, "s/(st.global.*\\[%rd[0-9]+)[^]]*/\\1+12672/", "outside every allocation"},
        {80, ALIGNED, "s/bar.sync 0/nanosleep.u32 0/", "know the instruction `nanosleep.u32`"},
        {80, ALIGNED, "s/cvt.rn/cvt.rna/", "know the instruction `cvt.rna."},
    };
    static const char check[] =
        WITH_DRIVER "DRIVER_CARD=%d DRIVER_FILTER=\"sed -E '%s'\" tegel check "
                    "\"$ROOT\"/examples/matmul_f16.alg k.sched --target cuda %s";
    write_product();
    for (int i = 0; i < 4; i++)
        shell_expect(&shell, check, i & 1 ? 80 : 90, "", i & 2 ? ALIGNED : UNALIGNED);
    for (int i = 0; i < COUNT_OF(faults); i++) {
        Outcome outcome = shell_run(&shell, check, faults[i].card, faults[i].edit, faults[i].sizes);
        cr_expect(outcome.status == 1 && strstr(outcome.output, faults[i].finding), "after %s:\n%s",
                  faults[i].edit, outcome.output);
    }
}
