#include "base/source.h"

#include "base/text.h"

#include <errno.h>
#include <string.h>

enum { BLOCK_BYTES = 1024 };

bool source_starts_line(const char *text, size_t at)
{
    return at == 0 || text[at - 1] == '\n' || (text[at - 1] == '\r' && text[at] != '\n');
}

static uint32_t count_newlines(const char *text, size_t start, size_t end)
{
    uint32_t count = 0;
    for (size_t at = start; at < end; at++)
        count += source_starts_line(text, at + 1);
    return count;
}

Source *source_from_text(Arena *arena, const char *path, const char *text, size_t length)
{
    Source *source = NEW(arena, Source);
    source->path = arena_string(arena, path, strlen(path));
    source->text = arena_string(arena, text, length);
    source->length = length;
    uint32_t *marks = NEW_ARRAY(arena, uint32_t, length / BLOCK_BYTES + 1);
    for (size_t i = 0; i < length / BLOCK_BYTES; i++)
        marks[i + 1] =
            marks[i] + count_newlines(source->text, i * BLOCK_BYTES, (i + 1) * BLOCK_BYTES);
    source->line_marks = marks;
    return source;
}

Source *source_read_stream(Arena *arena, const char *path, FILE *file)
{
    Text text = {.arena = arena};
    if (!text_read(&text, file, MAX_SOURCE_BYTES))
        return NULL;
    return source_from_text(arena, path, text_string(&text), text.length);
}

Source *source_read(Arena *arena, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    Source *source = source_read_stream(arena, path, file);
    if (source)
        source->on_disk = true;
    int failure = errno;
    fclose(file);
    errno = failure;
    return source;
}

const char *source_problem(int cause)
{
    _Static_assert(MAX_SOURCE_BYTES == 64 << 20, "the message names the limit");
    return cause == EFBIG ? "it is larger than the limit, 64 MB" : strerror(cause);
}

uint32_t span_line_start(Span span)
{
    const char *text = span.source->text;
    uint32_t start = span.start;
    while (!source_starts_line(text, start))
        start--;
    bool marked = start == 0 && span.start >= 3 && !memcmp(text, "\xEF\xBB\xBF", 3);
    return marked ? 3 : start;
}

Position span_position(Span span)
{
    const char *text = span.source->text;
    Position position = {1, 1};
    uint32_t line_start = span_line_start(span);
    const uint32_t *marks = span.source->line_marks;
    size_t block = marks ? line_start / BLOCK_BYTES : 0;
    position.line +=
        (marks ? marks[block] : 0) + count_newlines(text, block * BLOCK_BYTES, line_start);
    for (uint32_t at = line_start; at < span.start; at++)
        position.column += utf8_starts_character(text[at]);
    return position;
}

Span span_join(Span first, Span last)
{
    if (first.source == last.source && last.end > first.end)
        first.end = last.end;
    return first;
}

bool span_contains(Span outer, Span inner)
{
    return inner.source && inner.source == outer.source && inner.start >= outer.start &&
           inner.end <= outer.end;
}

const char *span_text(Arena *arena, Span span)
{
    return span.source ? arena_string(arena, span.source->text + span.start, span.end - span.start)
                       : "";
}
