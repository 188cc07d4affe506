/* The knobs of a script that a tuner may turn, and the script with other values written in. */
#pragma once

#include "script/script.h"

typedef struct {
    const char *name;
    Span span;                /* of the value in the script */
    VEC(const char *) values; /* just one if it may not change */
    int start;                /* which of them the script ran with */
    bool is_pinned;           /* by a -D */
} Tunable;

typedef VEC(Tunable) Tunables;

/* In the order of the text. Knobs of imported files are left out, since only `script`
 * is written. */
Tunables tunables_of(Arena *arena, const Source *script, const ScriptReport *report,
                     Defines defines);
/* The script, with nothing changed but the values that differ from what it says. */
const Source *tunables_apply(Arena *arena, const Source *script, Tunables tunables,
                             const int *choices);
/* "MR=8 KC=128": the values that differ from the start. */
const char *tunables_describe(Arena *arena, Tunables tunables, const int *choices);
