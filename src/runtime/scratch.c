/* Scratch memory. Each thread keeps its block from one call to the next, because touching fresh
 * pages can cost more than the kernel's own work. */
#include "runtime/runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

struct TegelScratch {
    TegelScratch *next;
    size_t bytes;
    _Alignas(TEGEL_SCRATCH_ALIGNMENT) char memory[];
};

static pthread_once_t key_made = PTHREAD_ONCE_INIT;
static pthread_key_t kept_key;
static bool can_keep;

static void make_key(void)
{
    can_keep = pthread_key_create(&kept_key, free) == 0;
}

/* The thread gives its block up while a call uses it, so a call inside that call gets another. */
static TegelScratch *take_kept(void)
{
    pthread_once(&key_made, make_key);
    TegelScratch *block = can_keep ? pthread_getspecific(kept_key) : NULL;
    if (block)
        pthread_setspecific(kept_key, NULL);
    return block;
}

static TegelScratch *block_create(size_t bytes)
{
    size_t size = sizeof(TegelScratch) + bytes + TEGEL_SCRATCH_SLACK;
    bool huge = size >= HUGE_PAGE_BYTES;
    void *memory;
    if (posix_memalign(&memory, huge ? HUGE_PAGE_BYTES : TEGEL_SCRATCH_ALIGNMENT, size) != 0)
        return NULL;
    if (huge)
        madvise(memory, size, MADV_HUGEPAGE); /* only advice, so it may be refused */
    TegelScratch *block = memory;
    block->bytes = bytes;
    return block;
}

void *tegel_scratch(TegelCall *call, int64_t bytes)
{
    TegelScratch *block = bytes < 0 ? NULL : take_kept();
    if (bytes >= 0 && (!block || block->bytes < (size_t)bytes)) {
        free(block);
        block = block_create((size_t)bytes);
    }
    if (!block) {
        tegel_fail(call, TEGEL_NO_MEMORY, "cannot get %d bytes of scratch memory", &bytes);
        return NULL;
    }
    block->next = atomic_exchange(&call->blocks, block);
    return block->memory;
}

void tegel_scratch_release(TegelCall *call)
{
    TegelScratch *block = atomic_load(&call->blocks);
    if (!block)
        return;
    TegelScratch *largest = take_kept();
    while (block) {
        TegelScratch *next = block->next;
        bool larger = !largest || block->bytes > largest->bytes;
        free(larger ? largest : block);
        largest = larger ? block : largest;
        block = next;
    }
    if (!can_keep || pthread_setspecific(kept_key, largest) != 0)
        free(largest);
}
