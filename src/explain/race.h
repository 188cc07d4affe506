/* The page that sets several schedules' times side by side. */
#pragma once

#include "driver/timing.h"

typedef struct {
    const Variant *variant;
    Timing timing;
    double compile_seconds;
    const char *check; /* the verdict, in a word */
} Entrant;

typedef struct {
    const char *title;
    const Algorithm *algorithm;
    double operations, bytes; /* of one call; no operations if they rest on data */
    VEC(Entrant) entrants;
} Race;

const char *race_page(Arena *arena, const Race *race);
