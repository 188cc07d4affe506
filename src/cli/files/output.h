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
} Output;

typedef VEC(Output) Outputs;

Output output_of_text(const char *path, const char *text);

/* Finds what can be known to fail before any work is done, such as a missing folder. */
bool outputs_check(Outputs outputs, Diagnostics *diagnostics);
bool outputs_write(Outputs outputs, Diagnostics *diagnostics);

/* Between these, Ctrl-C and other requests to stop wait, so that there is time to tidy up. */
void interrupts_hold(void);
void interrupts_release(void);
