/* The page that sets several schedules' times side by side. */
#pragma once

#include "tools/check/timing.h"

typedef struct {
    const Variant *variant;
    Timing timing;
    double compile_seconds;
    const char *check; /* the verdict, in a word */
} BenchRow;

typedef struct {
    const char *title;
    const Algorithm *algorithm;
    double operations, bytes; /* of one call; no operations if they rest on data */
    VEC(BenchRow) rows;
} BenchReport;

const char *bench_page(Arena *arena, const BenchReport *report);
