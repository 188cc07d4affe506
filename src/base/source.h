/* Source files, and places in them. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

#include <stdio.h>

typedef struct {
    const char *path; /* as the user gave it */
    const char *text; /* terminated */
    size_t length;
    const Map *bundle;          /* if not NULL, its imports are here by path, and not on disk */
    const uint32_t *line_marks; /* newlines before each block of the text; may be NULL */
    bool on_disk;
} Source;

typedef VEC(const Source *) Sources;

/* The bytes [start, end) of a source. A zeroed span is nowhere. */
typedef struct {
    const Source *source;
    uint32_t start, end;
} Span;

/* Both count from 1; columns count characters, not bytes. */
typedef struct {
    int line, column;
} Position;

enum { MAX_SOURCE_BYTES = 64 << 20 };

Source *source_from_text(Arena *arena, const char *path, const char *text, size_t length);
/* NULL, with errno set, if the file cannot be read or is over the limit. */
Source *source_read(Arena *arena, const char *path);
/* The same for a file that is open, and stays so. */
Source *source_read_stream(Arena *arena, const char *path, FILE *file);
/* Why one of those failed, from its errno. */
const char *source_problem(int cause);

Position span_position(Span span);
/* Where its first line begins, after any byte-order mark. */
uint32_t span_line_start(Span span);
/* From the start of `first` to the end of `last`. */
Span span_join(Span first, Span last);
/* Whether `inner` is somewhere, and all of it is within `outer`. */
bool span_contains(Span outer, Span inner);
const char *span_text(Arena *arena, Span span);

static inline bool utf8_starts_character(char byte)
{
    return (byte & 0xC0) != 0x80;
}
/* Lines end with LF, CRLF or CR. `at` may be the text's length. */
bool source_starts_line(const char *text, size_t at);
