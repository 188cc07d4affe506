/* Growable arrays in an arena. A zeroed one is empty. */
#pragma once

#include "base/arena.h"

#define VEC(T)               \
    struct {                 \
        T *items;            \
        int count, capacity; \
    }

/* The item is evaluated first, so computing it may push to the same vec. */
#define VEC_PUSH(arena, vec, ...)                                                                \
    do {                                                                                         \
        __typeof__(*(vec).items) pushed_ = __VA_ARGS__;                                          \
        if ((vec).count == (vec).capacity)                                                       \
            (vec).items = (__typeof__((vec).items))vec_grow(                                     \
                arena, (const void *)(vec).items, &(vec).capacity, sizeof(__typeof__(pushed_))); \
        (vec).items[(vec).count++] = pushed_;                                                    \
    } while (0)

#define VEC_LAST(vec) ((vec).items[(vec).count - 1])

/* `EACH (item, vec) { ... }` binds a copy of each item in turn; break and continue work. */
#define EACH(item, vec)                                                                           \
    for (int item##_at = 0, item##_more = 1; item##_more && item##_at < (vec).count; item##_at++) \
        for (__typeof__(*(vec).items) item = (item##_more = 0, (vec).items[item##_at]);           \
             !item##_more; item##_more = 1)

/* A copy of the full array `items` with more room. */
void *vec_grow(Arena *arena, const void *items, int *capacity, size_t item_size);

#define SWAP(a, b)                   \
    do {                             \
        __typeof__(a) swapped = (a); \
        (a) = (b);                   \
        (b) = swapped;               \
    } while (0)
