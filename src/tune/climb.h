/* The order in which a tuner tries values for its knobs. It measures nothing itself: it proposes a
 * setting, is told its cost, and proposes the next. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "driver/random.h"

/* A choice for each knob, by its place in the knob's list. */
typedef struct {
    int *choices;
    double cost; /* infinite if it was refused, or is yet to be measured */
} Setting;

typedef VEC(Setting *) Settings;

typedef struct {
    Arena *arena;
    int knob_count;
    const int *choice_counts;
    Settings tried; /* the first is the start */
    Setting *best;
    Map seen;
    int turn; /* the knob that is being varied */
    Random random;
} Climb;

/* The start costs 1. */
Climb climb_begin(Arena *arena, int knob_count, const int *choice_counts, const int *start);
/* A setting that has not been tried; NULL once all have. Neighbours of the best come first, then
 * each knob's other values, and then changes to several knobs at once. */
Setting *climb_next(Climb *climb);
void climb_report(Climb *climb, Setting *setting, double cost);
/* The start, then the cheapest few of those that beat it. */
Settings climb_finalists(const Climb *climb, int most);
