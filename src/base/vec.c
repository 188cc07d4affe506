#include "base/vec.h"

#include <string.h>

void *vec_grow(Arena *arena, const void *items, int *capacity, size_t item_size)
{
    size_t used = (size_t)*capacity * item_size;
    *capacity = *capacity ? *capacity * 2 : 4;
    void *grown = arena_alloc(arena, (size_t)*capacity * item_size);
    return used ? memcpy(grown, items, used) : grown;
}
