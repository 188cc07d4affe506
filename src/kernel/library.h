/* A kernel as a library for C programs: its machine code, entry points, the runtime, a header. */
#pragma once

#include "kernel/compile.h"

/* The algorithm, scheduled for one of a library's targets. */
typedef struct {
    Compiler *compiler;
    Variant *variant;
    Variant *prepared; /* with its preparer, if the library has those too */
} TargetVariant;

/* At least one, and all for the same architecture. */
typedef VEC(TargetVariant) TargetVariants;

typedef struct {
    const char *path;
    const char *name; /* of the C function; if NULL, one is made from the algorithm's */
    bool dependencies;
} LibraryOptions;

/* Whether the path ends in .so, .a or .o. */
bool library_has_extension(const char *path);

/* Writes the library, and beside it a header with the extension .h and perhaps dependencies with
 * .d. They appear together or not at all, and the last two replace only files that tegel made. Runs
 * $CC and $AR if they are set. False after an error. */
bool library_write(TargetVariants targets, LibraryOptions options, Diagnostics *diagnostics);

/* depends.c: Make's rules for what a library and its header were read from. False after an error.
 */
bool depends_format(TargetVariants targets, const char *library, const char *header, Text *rules,
                    Diagnostics *diagnostics);
/* What it writes: one rule for a library and a header, and then empty ones. */
#define DEPENDS_PATTERN "^[^\n]*\\.([sS][oO]|[aAoO]) [^\n]*\\.h: [^\n]*\n([^\n\t]*:\n)+$"
