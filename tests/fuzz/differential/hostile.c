/* Calls a kernel in the least forgiving way that the runtime's contract allows. */
#include "fuzz/differential/fuzz.h"
#include "kernel/buffer.h"

#include <string.h>

enum { POISON = 0xA5, MOST_BLOCKS = 64, WORKERS = 3, STACK_POISONED = 1 << 16 };

typedef struct {
    TegelCall call; /* first, so that the runtime's parts can find the rest */
    Random *random;
    Buffer blocks[MOST_BLOCKS];
    atomic_int block_count;
} Host;

static void *poisoned_scratch(TegelCall *call, int64_t bytes)
{
    Host *host = (Host *)call;
    int at = atomic_fetch_add(&host->block_count, 1);
    Shape shape = {1, {(bytes + TEGEL_SCRATCH_SLACK)}};
    if (at >= MOST_BLOCKS || bytes < 0 ||
        !buffer_allocate(&host->blocks[at], TYPE_U8, &shape, GUARD_START)) {
        tegel_report(call, "cannot get %d bytes of scratch memory", &bytes);
        return NULL;
    }
    memset(host->blocks[at].data, POISON, shape.extents[0]);
    return host->blocks[at].data;
}

/* One task after another, backwards from anywhere, each on any worker. */
static int shuffled_parallel(TegelCall *call, TegelTask *task, void *captures, int64_t count)
{
    Random *random = ((Host *)call)->random;
    int64_t first = random_below(random, 1 << 20);
    for (int64_t i = count; i > 0 && !call->failed; i--)
        task(call, captures, (first + i) % count,
             random_below(random, (int)(count < WORKERS ? count : WORKERS)));
    return call->failed;
}

static int has_failed(TegelCall *call)
{
    return call->failed;
}

__attribute__((noinline)) static void poison_stack(void)
{
    char stack[STACK_POISONED];
    memset(stack, POISON, sizeof stack);
    __asm__ volatile("" : : "r"(stack) : "memory");
}

static bool slack_is_intact(const Buffer *block)
{
    const unsigned char *slack = block->data + block->count - TEGEL_SCRATCH_SLACK;
    return slack[0] == POISON && memcmp(slack, slack + 1, TEGEL_SCRATCH_SLACK - 1) == 0;
}

const char *hostile_call(TegelEntry *entry, const Call *call, Tasking tasking, Random *random)
{
    char message[TEGEL_MESSAGE_SIZE] = "";
    Host host = {{.parallel = tasking == TASKS_SHUFFLED ? shuffled_parallel : tegel_parallel,
                  .scratch = poisoned_scratch,
                  .report = tegel_report,
                  .stopped = has_failed,
                  .workers = tasking == TASKS_IN_ORDER ? 1 : WORKERS,
                  .message = message},
                 random};
    poison_stack();
    entry(&host.call, call->arguments);

    const char *failure = host.call.failed ? arena_format(call->arena, "%s", message) : NULL;
    for (int i = 0; i < host.block_count && i < MOST_BLOCKS; i++) {
        if (host.blocks[i].data && !slack_is_intact(&host.blocks[i]))
            failure = "it wrote past the end of its scratch";
        buffer_free(&host.blocks[i]);
    }
    return failure;
}
