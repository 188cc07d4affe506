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

/* Where one thread keeps its block. They are in a table, so that dlclose can free them all. */
typedef struct {
    _Alignas(64) _Atomic(TegelScratch *) block;
    atomic_bool is_taken;
} ScratchSlot;

static ScratchSlot scratch_slots[TEGEL_MAX_THREADS];
static pthread_once_t key_made = PTHREAD_ONCE_INIT;
static pthread_key_t slot_key;
static atomic_bool has_key;

static void slot_release(void *own)
{
    ScratchSlot *slot = own;
    free(atomic_exchange(&slot->block, NULL));
    slot->is_taken = false;
}

static void make_key(void)
{
    has_key = pthread_key_create(&slot_key, slot_release) == 0;
}

/* This also runs at exit, when other threads may be in calls: those hold their blocks themselves.
 */
__attribute__((destructor)) static void free_kept_blocks(void)
{
    if (!atomic_exchange(&has_key, false))
        return;
    pthread_key_delete(slot_key);
    for (int i = 0; i < TEGEL_MAX_THREADS; i++)
        if (scratch_slots[i].block)
            free(atomic_exchange(&scratch_slots[i].block, NULL));
}

/* The calling thread's, or NULL if there is none to be had. */
static ScratchSlot *own_slot(void)
{
    pthread_once(&key_made, make_key);
    ScratchSlot *slot = has_key ? pthread_getspecific(slot_key) : NULL;
    for (int i = 0; has_key && !slot && i < TEGEL_MAX_THREADS; i++) {
        if (atomic_exchange(&scratch_slots[i].is_taken, true))
            continue;
        if (pthread_setspecific(slot_key, &scratch_slots[i]) == 0)
            return &scratch_slots[i];
        scratch_slots[i].is_taken = false;
    }
    return slot;
}

/* The thread gives its block up while a call uses it, so a call inside that call gets another. */
static TegelScratch *take_kept(void)
{
    ScratchSlot *slot = own_slot();
    return slot ? atomic_exchange(&slot->block, NULL) : NULL;
}

static void keep_larger(TegelScratch *block)
{
    ScratchSlot *slot = own_slot();
    size_t bytes = block->bytes; /* once it is in the slot, another thread may free it */
    TegelScratch *spare = slot ? atomic_exchange(&slot->block, block) : block;
    if (slot && spare && spare->bytes > bytes)
        spare = atomic_exchange(&slot->block, spare);
    free(spare);
}

void *tegel_memory_allocate(size_t bytes, size_t alignment)
{
    bool huge = bytes >= HUGE_PAGE_BYTES;
    void *memory;
    if (posix_memalign(&memory, huge ? HUGE_PAGE_BYTES : alignment, bytes ? bytes : 1) != 0)
        return NULL;
    if (huge)
        madvise(memory, bytes, MADV_HUGEPAGE); /* only advice, so it may be refused */
    return memory;
}

static TegelScratch *block_create(size_t bytes)
{
    TegelScratch *block =
        tegel_memory_allocate(sizeof *block + bytes + TEGEL_SCRATCH_SLACK, TEGEL_SCRATCH_ALIGNMENT);
    if (block)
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
    for (TegelScratch *block = atomic_load(&call->blocks), *next; block; block = next) {
        next = block->next;
        keep_larger(block);
    }
}
