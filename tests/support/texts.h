/* Looking in the text that a test is given. */
#pragma once

#include "base/arena.h"

bool starts_with(const char *text, const char *opening);
bool ends_with(const char *text, const char *ending);
/* Cuts the next line off `*text`, without its newline. NULL at the end. */
char *line_take(Arena *arena, const char **text);
/* Overlaps count. */
int count_of_text(const char *text, const char *part);
