/* The driver in tests/driver, on PTX that is written by hand. */
#include "runtime/cuda.h"
#include "support/suite.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>

SHELL_SUITE(driver);

/* Runs a block of threads. Each has its number in `t`, and in `cell` the address of some zeros,
 * which `map` has as rows of 8 halves.
 * Returns NULL and the first word there, or else what went wrong. */
static const char *run_block(int threads, const char *body, uint64_t *word)
{
    static uint8_t zeros[8192];
    setenv("DRIVER_LOG", shell_path(&shell, "calls"), 1);
    cr_assert_not_null(dlopen(BUILD_FOLDER "/driver/libcuda.so.1", RTLD_NOW));
    TegelModule module = {arena_format(
        shell.arena,
        ".version 8.0\n.target sm_90a\n.address_size 64\n"
        ".extern .shared .align 16 .b8 memory[];\n"
        ".entry k(.param .u64 report, .param .u64 zeros, .param .align 64 .b8 map[128]) {\n"
        ".reg .pred p; .reg .b32 t, x, y, z; .reg .b64 cell, at;\n"
        "mov.u32 t, %%tid.x; ld.param.u64 cell, [zeros];\n%s\n}\n",
        body)};
    TegelCall call = {.message = arena_alloc(shell.arena, TEGEL_MESSAGE_SIZE)};
    void *memory = tegel_cuda_allocate(&call, sizeof zeros);
    tegel_cuda_upload(&call, memory, zeros, sizeof zeros);
    _Alignas(64) char map[TEGEL_MAP_BYTES];
    tegel_cuda_describe(&call, &(TegelBoxes){memory, 2, 0, 2, {{8, 1, 8}, {64, 8, 8}}}, map);
    tegel_cuda_launch(&call, &(TegelLaunch){&module, "k", 1, threads, sizeof zeros,
                                            (void *[]){NULL, (void *)&memory, map}});
    tegel_cuda_download(&call, word, memory, sizeof *word);
    tegel_cuda_free(&call, memory);
    tegel_cuda_unload(&module);
    return call.failed ? call.message : NULL;
}

Test(driver, instructions_give_what_a_card_gives)
{
    const char *text = shell_read(&shell, SOURCE_FOLDER "/tests/driver/instructions.txt");
    int count = 0;
    for (char *line; (line = line_take(shell.arena, &text));) {
        if (!*line || *line == '#')
            continue;
        const char *type = strsep(&line, ":"), *code = strsep(&line, "=");
        uint64_t word = 0;
        const char *failure = run_block(
            32,
            arena_format(shell.arena,
                         ".reg .%s d; %s; setp.eq.u32 p, %%tid.x, 5; @p st.global.%s [cell], d;",
                         type, code, type),
            &word);
        cr_assert_null(failure, "%s: %s", code, failure);
        cr_expect_eq(word, strtoull(line, NULL, 16), "%s gives %#" PRIx64, code, word);
        count++;
    }
    cr_assert_gt(count, 50);
}

#define GLOBAL_AT(stride) "mad.wide.u32 at, t, " #stride ", cell; "
#define SHARED_AT(stride) "mov.u32 x, memory; mad.lo.u32 x, t, " #stride ", x; "

Test(driver, sectors_and_bank_conflicts_are_counted)
{
    static const char *const cases[][2] = {
        {GLOBAL_AT(4) "ld.global.u32 x, [at];", " 4 sectors read, 0 written"},
        {GLOBAL_AT(4) "ld.global.u32 x, [at+4];", " 5 sectors read"},
        {GLOBAL_AT(64) "st.global.u8 [at], t;", " 0 sectors read, 32 written"},
        {SHARED_AT(0) "ld.shared.u32 y, [x];", " 0 bank"},
        {SHARED_AT(1) "st.shared.u8 [x], t;", " 0 bank"},
        {SHARED_AT(8) "ld.shared.u32 y, [x];", " 1 bank"},
        {SHARED_AT(128) "st.shared.u32 [x], t;", " 31 bank"},
        {SHARED_AT(132) "st.shared.u32 [x], t;", " 0 bank"},
        {SHARED_AT(16) "st.shared.v4.u32 [x], {t, t, t, t};", " 0 bank"},
        {SHARED_AT(128) "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {y, z}, [x];", " 14 bank"},
        /* The threads meet again for one load, though the arm lies after it in the text. */
        {GLOBAL_AT(0) "setp.lt.u32 p, t, 9; @p bra arm; joined: ld.global.u32 x, [at]; ret;"
                      "arm: mov.u32 y, 1; bra joined;",
         " 1 sectors read"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_null(run_block(32, cases[i][0], &(uint64_t){0}));
        EXPECT_IN(shell_expect(&shell, "grep ^counted calls | tail -1"), cases[i][1]);
    }
}

static void expect_fault(int threads, const char *body, const char *finding)
{
    const char *failure = run_block(threads, body, &(uint64_t){0});
    cr_assert_not_null(failure);
    EXPECT_IN(failure, finding);
}

/* A fault spoils the context, so each has a test of its own. */

Test(driver, a_write_races_with_an_earlier_read)
{
    expect_fault(64,
                 SHARED_AT(4) "xor.b32 z, x, 128; ld.shared.u32 y, [z]; setp.ge.u32 p, t, 32;"
                              "@p st.shared.u32 [x], t;",
                 "warp 0 read byte 128 of shared memory, with no barrier since");
}

Test(driver, a_barrier_needs_all_of_a_warp)
{
    expect_fault(32, "setp.lt.u32 p, t, 9; @p bra other; bar.sync 0; ret; other: bar.sync 0;",
                 "it waits for ever");
}

Test(driver, memory_that_the_launch_writes_is_not_read_only)
{
    expect_fault(32, "st.global.u32 [cell], t; ld.global.nc.u32 x, [cell];", "by ld.global.nc");
}

/* A matrix of the lanes' numbers goes to shared memory transposed, and from there in a box. */
#define STORE_MATRIX SHARED_AT(16) "stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [x], {t};"
#define FENCE "fence.proxy.async.shared::cta;"
#define STORE_BOX                                                                 \
    "setp.eq.u32 p, t, 0; mov.u64 at, map; cvta.param.u64 at, at;"                \
    "@p cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [at, {0, 0}], [x];" \
    "cp.async.bulk.commit_group;"
#define WAIT "cp.async.bulk.wait_group.read 0;"

Test(driver, a_matrix_is_stored_in_a_box)
{
    uint64_t word = 0;
    cr_assert_null(run_block(32, STORE_MATRIX FENCE STORE_BOX WAIT, &word));
    cr_assert_eq(word, 0x000c000800040000);
}

Test(driver, a_bulk_store_needs_a_fence)
{
    expect_fault(32, STORE_MATRIX STORE_BOX WAIT, "no fence.proxy.async since");
}

Test(driver, a_bulk_store_needs_a_wait)
{
    expect_fault(32, STORE_MATRIX FENCE STORE_BOX, "its bulk store may still be reading");
}
