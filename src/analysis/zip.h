/* Makes several strict definitions one, of a tuple, so that they share their reads and arithmetic.
 * It changes no tree, so it also serves to ask whether `zip` would be refused. */
#pragma once

#include "analysis/bounds.h"

typedef struct {
    const Group *group;   /* NULL if they cannot be one */
    Definitions readers;  /* for each of them, one that reads its element of the tuple */
    const char *obstacle; /* why they cannot */
    Span cause;
} Zip;

/* The first new array is called `name`, and the rest are numbered after it. */
Zip definitions_zip(const Bounds *bounds, Definitions definitions, const char *name, Span span);
