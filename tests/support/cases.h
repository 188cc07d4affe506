/* For Criterion's parameterized tests that have a case for each of some files, and for holding a
 * case's output to a golden file. */
#pragma once

#include "support/shell.h"

#include <criterion/criterion.h>
#include <criterion/parameterized.h>

/* Criterion copies a parameter into the test's own process, so it can hold no pointer. */
typedef struct {
    char path[256];
} Case;

/* A case for each path that contains $ONLY, which is every path unless that is set. */
struct criterion_test_params cases_from_paths(Paths paths);

/* Every $ONE_IN-th path, for cases that are too slow to run them all under a sanitizer. */
Paths paths_thinned(Paths paths);

/* Expects the file at `path`, from the checkout, to hold `text`. With $GOLDEN_UPDATE set, writes
 * it. */
void golden_compare(Shell *shell, const char *path, const char *text);
