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

/* Finds what can be known to fail before any work is done, such as a missing folder. */
bool outputs_check(Outputs outputs, Diagnostics *diagnostics);
bool outputs_write(Outputs outputs, Diagnostics *diagnostics);
/* The same two for one file of text. */
bool output_check(const char *path, Diagnostics *diagnostics);
bool output_write_text(const char *path, const char *text, Diagnostics *diagnostics);

/* Between these, Ctrl-C and other requests to stop wait, so that there is time to tidy up. */
void interrupts_hold(void);
void interrupts_release(void);
