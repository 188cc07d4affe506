/* What the files that simulate a GPU share.
 *
 * Time is counted in epochs: a new one starts with each block and at each barrier. Every byte that
 * threads share remembers who last read and wrote it, and when. Two accesses race if they are by
 * different blocks of one launch, or by different threads in one epoch, whichever ran first here.
 */
#pragma once

#include "dialects/gpu/gpu.h"
#include "evaluate/simulator/machine.h"

enum { MANY_THREADS = MAX_BLOCK_THREADS };

struct Shadow {
    uint32_t written, read; /* epochs; 0 is never */
    uint16_t writer, reader;
    uint16_t products;    /* that read it, and have not been waited for */
    bool copying;         /* a copy to it has not been waited for */
    bool atomic;          /* of the last write */
    uint32_t publication; /* of its writer, that would show it to warp groups */
};

typedef struct {
    int64_t at;    /* in shared memory */
    uint32_t made; /* an epoch */
    int64_t round; /* that the block has yet to wait for */
    bool is_expected;
    int64_t missing; /* bytes */
    Queue copies;
} Signal;

struct Launch {
    VEC(Signal) signals;
    SimulatedThread *threads;
    int thread_count;
    Allocation shared;
    uint32_t first_epoch, block_epoch;
};

typedef enum {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_REWRITE, /* of the value that is there */
    ACCESS_ATOMIC,
    ACCESS_PRODUCT /* a read by a warp group's matrix unit */
} AccessKind;

static inline int64_t address_swizzled(int64_t at, int64_t swizzle)
{
    return swizzle ? at ^ (at >> 7 & (swizzle / 16 - 1)) << 4 : at;
}

/* races.c */

/* Notes an access that is in bounds. False after a fault. */
bool memory_touch(SimulatedThread *thread, const Op *op, Allocation *memory, int64_t at,
                  int64_t bytes, AccessKind touch);
/* That `bytes` at an address are all in shared memory, and aligned to that size. */
bool check_shared(SimulatedThread *thread, const Op *op, const Address *address, int64_t bytes);
/* Starts to fill shared memory, with `count` bytes from an array and then zeros. */
bool copy_start(SimulatedThread *thread, const Op *op, Queue *queue, AsyncAccess to,
                const Address *from, int64_t count);
StepFunction step_copy, step_commit, step_wait, step_publish, step_group_commit, step_group_wait;

/* launch.c, matrix.c and boxes.c. A step that a team takes together is given the first of its
 * threads. */

StepFunction step_launch, step_thread, step_shared, step_barrier, step_warp_shuffle, step_extreme;
StepFunction step_signal, step_retire, step_expect, step_copy_box, step_store_box, step_await;
StepFunction step_load_matrix, step_store_matrix, step_mma, step_group_begin, step_group_mma;
