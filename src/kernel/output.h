/* Files that appear whole or not at all. Each is written under another name, and none is renamed
 * into place until all have been written. */
#pragma once

#include "base/diagnostic.h"

#include <stdio.h>

typedef struct Output {
    const char *path;
    /* NULL, or else what went wrong. */
    const char *(*write)(Arena *arena, const struct Output *output, FILE *file);
    const void *contents;
    /* For a file that the user did not name: a POSIX regular expression that tegel's own match.
     * Any other file that is there is not replaced. */
    const char *own_pattern;
    bool executable;
} Output;

typedef VEC(Output) Outputs;

/* The text need only be there by the time that it is written. */
Output output_of_text(const char *path, const Text *text);

/* Finds what can be known to fail before any work is done, such as a missing folder. */
bool outputs_check(Outputs outputs, Diagnostics *diagnostics);
bool outputs_write(Outputs outputs, Diagnostics *diagnostics);
/* The same two for one string. */
bool output_check(const char *path, Diagnostics *diagnostics);
bool output_write_text(const char *path, const char *text, Diagnostics *diagnostics);

/* The absolute folder that a file written to `path` ends up in, links followed. */
const char *output_folder(Arena *arena, const char *path);
