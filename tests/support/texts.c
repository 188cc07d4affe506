#include "support/texts.h"

#include <string.h>

bool starts_with(const char *text, const char *opening)
{
    return strncmp(text, opening, strlen(opening)) == 0;
}

bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && strcmp(text + length - tail, ending) == 0;
}

char *line_take(Arena *arena, const char **text)
{
    if (!**text)
        return NULL;
    size_t length = strcspn(*text, "\n");
    char *line = arena_string(arena, *text, length);
    *text += length + ((*text)[length] == '\n');
    return line;
}

int count_of_text(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}
