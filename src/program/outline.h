/* What an editor shows of an algorithm: its top-level names, even if it has errors. */
#pragma once

#include "program/algorithm.h"

typedef struct {
    const char *name;
    const char *kind; /* "an array", "a size"... */
    Span span;
    const Array *array; /* if it is one */
    const char *value;  /* of a const that is one number; else NULL */
} OutlineName;

typedef VEC(OutlineName) OutlineNames;

/* Also reports the unknown names in every fn of the source, which the checker sees only at a call.
 * Built-in functions are among the names, with no span. */
OutlineNames algorithm_outline(Arena *arena, const Source *source, Diagnostics *diagnostics);
