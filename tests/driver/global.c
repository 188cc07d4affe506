/* The cards' memory: allocations, their bounds, and the rule for ld.global.nc. */
#include "driver/machine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ALLOCATION_ALIGNMENT = 256 };

typedef struct Allocation {
    uint8_t *start;
    size_t bytes;
    int card;
    uint8_t *uses; /* for each byte, a bit for each GlobalAccess that the launch has made */
    struct Allocation *next;
} Allocation;

static Allocation *allocations;
static int launch_card;
static bool launch_reaches_host;

void *global_allocate(size_t bytes, int card)
{
    Allocation *allocation = malloc(sizeof *allocation);
    void *start = NULL;
    if (!allocation || posix_memalign(&start, ALLOCATION_ALIGNMENT, bytes)) {
        free(allocation);
        return NULL;
    }
    *allocation = (Allocation){memset(start, POISON, bytes), bytes, card, .next = allocations};
    allocations = allocation;
    return start;
}

static Allocation **find_link(uintptr_t address)
{
    Allocation **link = &allocations;
    while (*link && address - (uintptr_t)(*link)->start >= (*link)->bytes)
        link = &(*link)->next;
    return link;
}

bool global_free(void *memory)
{
    Allocation **link = find_link((uintptr_t)memory), *allocation = *link;
    if (!allocation || allocation->start != memory)
        return false;
    *link = allocation->next;
    free(allocation->start);
    free(allocation->uses);
    free(allocation);
    return true;
}

int global_card(const void *memory)
{
    const Allocation *allocation = *find_link((uintptr_t)memory);
    return allocation ? allocation->card : -1;
}

bool global_holds(const void *memory, size_t bytes)
{
    const Allocation *allocation = *find_link((uintptr_t)memory);
    return allocation && (const uint8_t *)memory + bytes <= allocation->start + allocation->bytes;
}

void global_begin_launch(int card, bool reaches_host)
{
    launch_card = card;
    launch_reaches_host = reaches_host;
    for (Allocation *allocation = allocations; allocation; allocation = allocation->next) {
        free(allocation->uses);
        allocation->uses = NULL;
    }
}

/* The cache that ld.global.nc reads through does not see the launch's own writes. */
static void note_use(Allocation *allocation, size_t offset, uint32_t bytes, GlobalAccess access)
{
    if (!allocation->uses && !(allocation->uses = calloc(allocation->bytes, 1)))
        fault("the host is out of memory");
    for (uint8_t *use = allocation->uses + offset; bytes--; use++)
        if ((*use |= 1 << access) == (1 << READ_ONLY | 1 << WRITE))
            fault("the launch both writes this memory and reads it by ld.global.nc");
}

uint8_t *global_access(uint64_t address, uint32_t bytes, GlobalAccess access)
{
    Allocation *allocation = *find_link(address);
    if (!allocation && launch_reaches_host)
        return (uint8_t *)address; /* NOLINT(performance-no-int-to-ptr) */
    size_t offset = allocation ? address - (uintptr_t)allocation->start : 0;
    if (!allocation || offset + bytes > allocation->bytes)
        fault("%u bytes at %#" PRIx64 " are outside every allocation", bytes, address);
    if (allocation->card >= 0 && allocation->card != launch_card)
        fault("the memory is on card %d", allocation->card);
    if (access != READ)
        note_use(allocation, offset, bytes, access);
    return allocation->start + offset;
}
