/* For tests that use tegel as a person does: shell commands and files in a scratch folder. */
#pragma once

#include "base/vec.h"
#include "support/texts.h"

#include <stdio.h>

/* For a program that loads libtegel, and so needs the same sanitizers. */
#ifndef LIBRARY_CC
#define LIBRARY_CC "cc"
#endif

/* Starts a command line whose programs find the driver in tests/driver, which logs to $TMP/calls.
 */
#define WITH_DRIVER "export LD_LIBRARY_PATH='" BUILD_FOLDER "/driver' DRIVER_LOG=\"$TMP/calls\"; "

typedef struct {
    Arena *arena;
    const char *folder; /* empty at first, and where commands run */
} Shell;

typedef struct {
    int status;         /* 128 plus the number of a signal that ended it */
    const char *output; /* standard output and error, in the order written */
} Outcome;

typedef VEC(const char *) Paths;

Shell shell_open(void);
/* Removes the folder. A test that fails first leaves it behind, to be looked at. */
void shell_close(Shell *shell);

/* Runs a command line with `tegel` on the path, $ROOT the checkout and $TMP the scratch folder. */
Outcome shell_run(Shell *shell, const char *format, ...) PRINTF(2, 3);
/* The same, and fails the test unless the command succeeds. Returns its output. */
const char *shell_expect(Shell *shell, const char *format, ...) PRINTF(2, 3);

/* These take a path that is absolute, or else within the folder. */
const char *shell_path(Shell *shell, const char *path);
/* For the caller to write and close. */
FILE *shell_create(Shell *shell, const char *path);
void shell_write(Shell *shell, const char *path, const char *text);
/* NULL if there is no such file. */
const char *shell_read(Shell *shell, const char *path);

/* Every file at any depth under a folder of the checkout, sorted, as paths from the checkout. */
Paths checkout_files(Arena *arena, const char *folder);
