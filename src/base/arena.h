/* Memory that is handed out piece by piece and freed all at once. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef struct Arena Arena;

Arena *arena_create(void);
void arena_destroy(Arena *arena);
/* Ends `other`, which may be NULL, but keeps what it handed out for as long as `arena` lasts. */
void arena_absorb(Arena *arena, Arena *other);

/* Zeroed memory, aligned for any scalar. Never NULL. */
void *arena_alloc(Arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));

/* A terminated copy of `length` bytes. */
char *arena_string(Arena *arena, const char *text, size_t length);
char *arena_format(Arena *arena, const char *format, ...) PRINTF(2, 3);
char *arena_vformat(Arena *arena, const char *format, va_list arguments) PRINTF(2, 0);

#define NEW(arena, T) ((T *)arena_alloc(arena, sizeof(T)))
#define NEW_ARRAY(arena, T, count) ((T *)arena_alloc(arena, sizeof(T) * (size_t)(count)))
#define COPY_ARRAY(arena, T, items, count) \
    ((T *)arena_copy(arena, (const void *)(items), sizeof(T) * (size_t)(count)))
