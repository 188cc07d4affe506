/* A growing string in an arena. `(Text){.arena = arena}` is empty. */
#pragma once

#include "base/arena.h"

#include <stdio.h>

typedef struct {
    Arena *arena;
    char *bytes;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_format(Text *text, const char *format, ...) PRINTF(2, 3);
/* Appends the rest of the file. False, with errno set, after an error or past `limit` bytes. */
bool text_read(Text *text, FILE *file, size_t limit);
/* The text so far, terminated. Never NULL. */
const char *text_string(const Text *text);

/* A copy that ends in a newline. */
const char *text_whole_lines(Arena *arena, const char *message);
