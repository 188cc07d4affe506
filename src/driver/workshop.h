/* A hidden folder in which other programs build a file. It is beside that file, so that the result
 * can be renamed into place. Each function returns false after an error. */
#pragma once

#include "base/diagnostic.h"

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    const char *product; /* for messages */
    const char *folder;
} Workshop;

typedef VEC(const char *) Words;

bool workshop_open(Workshop *workshop, const char *product, Diagnostics *diagnostics);
/* Removes the folder and all that is left in it. */
void workshop_close(Workshop *workshop);

/* `name` may be in a folder of its own, one level down. */
bool workshop_write(Workshop *workshop, const char *name, const char *bytes, size_t length);
const char *workshop_path(const Workshop *workshop, const char *name);

/* Runs the command in the environment's `variable`, or else `otherwise`, with more arguments. The
 * command is cut at spaces, and no shell sees any of it. */
bool workshop_run(Workshop *workshop, const char *variable, const char *otherwise, Words arguments);

/* Whether a file could be put at `path`, and putting it there. A symbolic link stays one. */
bool workshop_can_deliver(const Workshop *workshop, const char *path);
bool workshop_deliver(Workshop *workshop, const char *name, const char *path);
