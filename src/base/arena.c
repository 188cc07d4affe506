#include "base/arena.h"

#include "base/budget.h"
#include "base/bug.h"
#include "base/sanitizer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first block is small, so that an arena for a moment costs little. */
enum { ALIGNMENT = 16, FIRST_BLOCK_BYTES = 1000, BLOCK_BYTES = 64 * 1024 };

/* AddressSanitizer sees only whole blocks. Under it, each allocation has a block to itself. */
enum { LARGEST_SHARING = SANITIZED ? 0 : BLOCK_BYTES / 4 };

typedef struct ArenaBlock {
    struct ArenaBlock *previous;
    _Alignas(ALIGNMENT) char bytes[];
} ArenaBlock;

struct Arena {
    ArenaBlock *last;
    char *next;
    size_t left, block_bytes;
};

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        bug_out_of_memory();
    return memory;
}

Arena *arena_create(void)
{
    Arena *arena = allocate(sizeof(Arena));
    budget_note_created(arena);
    return arena;
}

void arena_destroy(Arena *arena)
{
    if (!arena)
        return;
    budget_note_destroyed(arena);
    for (ArenaBlock *block = arena->last, *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
    free(arena);
}

void arena_absorb(Arena *arena, Arena *other)
{
    while (other && other->last) {
        ArenaBlock *block = other->last;
        other->last = block->previous;
        block->previous = arena->last;
        arena->last = block;
    }
    arena_destroy(other);
}

static char *add_block(Arena *arena, size_t size)
{
    ArenaBlock *block = allocate(sizeof(ArenaBlock) + size);
    block->previous = arena->last;
    arena->last = block;
    return block->bytes;
}

void *arena_alloc(Arena *arena, size_t size)
{
    ASSERT(size < SIZE_MAX / 2);
    budget_note_memory(size);
    if (size > LARGEST_SHARING)
        return add_block(arena, size);
    size = size ? (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
    if (size > arena->left) {
        size_t bytes = arena->block_bytes ? 4 * arena->block_bytes : FIRST_BLOCK_BYTES;
        bytes = bytes < size || bytes > BLOCK_BYTES / 2 ? BLOCK_BYTES : bytes;
        arena->next = add_block(arena, bytes);
        arena->left = arena->block_bytes = bytes;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_string(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_vformat(Arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = arena_alloc(arena, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}
