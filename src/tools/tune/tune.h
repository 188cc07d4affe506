/* Searches other structures of an automatic schedule, and then a script's knobs, by measuring. Each
 * candidate is compiled, held to the results of the script as it was given, and timed in turns with
 * the best so far. */
#pragma once

#include "tools/check/check.h"
#include "tools/tune/tunables.h"

typedef VEC(Call *) Calls;

typedef struct {
    int tried, refused, wrong;
    const char *first_wrong; /* the values of a candidate that gave other results, or NULL */
    const char *values;   /* of the best so far: its variation, and what tunables_describe gives */
    const Source *script; /* with those written in */
    double gain;          /* its speed over that of the start: a geometric mean over the calls */
    double seconds;       /* spent so far */
    bool improved;        /* by the latest candidate */
    bool exhausted;       /* every configuration has been tried */
} Progress;

typedef struct {
    const Compiler *compiler; /* each candidate has its own, with these options */
    const Variant *variant;   /* the start, loaded and already checked */
    const Source *script;
    /* If `auto` chose it, for these constants and hints, its rivals are tried too. */
    bool is_automatic;
    Assumptions constants;
    Hints hints;
    Assumptions assumptions; /* that candidates are specialised for */
    Calls calls;             /* with the outputs that the start gives */
    int threads;
    double seconds;
    double tolerance; /* for when either reorders a float reduction */

    /* Is told at the start, and after each candidate. May be NULL. */
    void (*watch)(void *context, const Progress *progress);
    void *context;
} Tuning;

Progress tune(Arena *arena, const Tuning *tuning);
