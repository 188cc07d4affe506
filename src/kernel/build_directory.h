/* A hidden folder in which other programs build a file. It is beside that file, where there is
 * known to be room to write. Each function returns false after an error. */
#pragma once

#include "base/diagnostic.h"

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    const char *product; /* for messages */
    const char *path;
} BuildDirectory;

typedef VEC(const char *) CommandLine;

/* Until it is closed, Ctrl-C ends what is running and then waits. */
bool build_directory_open(BuildDirectory *directory, const char *product, Diagnostics *diagnostics);
/* Removes the folder and all that is in it. */
void build_directory_close(BuildDirectory *directory);

const char *build_directory_path(const BuildDirectory *directory, const char *name);
/* `name` may be in a folder of its own, one level down. */
bool build_directory_write(BuildDirectory *directory, const char *name, const char *bytes,
                           size_t length);
bool build_directory_read(BuildDirectory *directory, const char *name, Text *contents);

/* Runs the command in the environment's `variable`, or else `otherwise`, with more arguments. The
 * command is cut at spaces, and no shell sees any of it. With no variable, it is the linker that
 * is built in. */
bool build_directory_run(BuildDirectory *directory, const char *variable, const char *otherwise,
                         CommandLine arguments);
