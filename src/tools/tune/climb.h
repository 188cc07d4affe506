/* The order in which a tuner tries values for its knobs. It measures nothing itself: it proposes a
 * configuration, is told its cost, and proposes the next. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "kernel/random.h"

/* A choice for each knob, by its place in the knob's list. */
typedef struct {
    int *choices;
    double cost; /* infinite if it was refused, or is yet to be measured */
} Configuration;

typedef VEC(Configuration *) Configurations;

typedef struct {
    Arena *arena;
    int knob_count;
    const int *choice_counts;
    Configurations tried; /* the first is the start */
    Configuration *best;
    Map seen;
    int turn; /* the knob that is being varied */
    Random random;
} HillClimb;

/* The start costs 1. */
HillClimb climb_begin(Arena *arena, int knob_count, const int *choice_counts, const int *start);
/* A configuration that has not been tried; NULL once all have. Neighbours of the best come first,
 * then each knob's other values, and then changes to several knobs at once. */
Configuration *climb_next(HillClimb *climb);
void climb_report(HillClimb *climb, Configuration *configuration, double cost);
/* The start, then the cheapest few of those that beat it. */
Configurations climb_finalists(const HillClimb *climb, int most);
