#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Makes room for `length` more bytes and a terminator, and says where they go. */
static char *extend(Text *text, size_t length)
{
    if (text->length + length >= text->capacity) {
        text->capacity = (text->length + length) * 2 + 32;
        char *bytes = arena_alloc(text->arena, text->capacity);
        text->bytes = text->length ? memcpy(bytes, text->bytes, text->length) : bytes;
    }
    text->length += length;
    text->bytes[text->length] = '\0';
    return text->bytes + text->length - length;
}

void text_append(Text *text, const char *bytes, size_t length)
{
    if (length)
        memcpy(extend(text, length), bytes, length);
}

void text_add(Text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_format(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(extend(text, length), length + 1, format, arguments);
    va_end(arguments);
}

bool text_read(Text *text, FILE *file, size_t limit)
{
    char block[1 << 14];
    while (!feof(file)) {
        size_t length = fread(block, 1, sizeof block, file);
        if (ferror(file))
            return false;
        text_append(text, block, length);
        if (text->length > limit) {
            errno = EFBIG;
            return false;
        }
    }
    return true;
}

const char *text_string(const Text *text)
{
    return text->bytes ? text->bytes : "";
}

const char *text_whole_lines(Arena *arena, const char *message)
{
    size_t length = strlen(message);
    return arena_format(arena, "%s%s", message, length && message[length - 1] == '\n' ? "" : "\n");
}
