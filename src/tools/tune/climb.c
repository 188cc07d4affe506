#include "tools/tune/climb.h"

#include <math.h>
#include <stdlib.h>

enum { LEAPS = 64 };

/* NULL if it has been tried. */
static Configuration *propose(HillClimb *climb, const int *choices)
{
    void **slot = map_slot(&climb->seen, choices, sizeof *choices * (size_t)climb->knob_count);
    if (*slot)
        return NULL;
    Configuration *configuration = *slot = NEW(climb->arena, Configuration);
    *configuration =
        (Configuration){COPY_ARRAY(climb->arena, int, choices, climb->knob_count), INFINITY};
    VEC_PUSH(climb->arena, climb->tried, configuration);
    return configuration;
}

HillClimb climb_begin(Arena *arena, int knob_count, const int *choice_counts, const int *start)
{
    HillClimb climb = {arena, knob_count, choice_counts, .seen.arena = arena};
    climb.best = propose(&climb, start);
    climb.best->cost = 1;
    return climb;
}

/* Moves one knob of the best by at most `reach` places. It stays with a knob while that has
 * somewhere to go, so a slope is followed to its end. */
static Configuration *step(HillClimb *climb, int *choices, int reach)
{
    for (int left = climb->knob_count; left > 0; left--) {
        int knob = climb->turn, from = choices[knob];
        for (int to = 0; to < climb->choice_counts[knob]; to++) {
            choices[knob] = to;
            Configuration *configuration = abs(to - from) <= reach ? propose(climb, choices) : NULL;
            if (configuration)
                return configuration;
        }
        choices[knob] = from;
        climb->turn = (knob + 1) % climb->knob_count;
    }
    return NULL;
}

/* Wanders further and further from the best until it finds somewhere new. */
static Configuration *leap(HillClimb *climb, int *choices)
{
    Configuration *configuration = NULL;
    for (int leaps = 0; leaps < LEAPS && !configuration; leaps++) {
        int knob = (int)random_below(&climb->random, climb->knob_count);
        choices[knob] = (int)random_below(&climb->random, climb->choice_counts[knob]);
        configuration = propose(climb, choices);
    }
    return configuration;
}

/* Counts through every configuration. It passes only those that were tried, so it cannot take long.
 */
static Configuration *sweep(HillClimb *climb)
{
    int *choices = NEW_ARRAY(climb->arena, int, climb->knob_count);
    for (;;) {
        Configuration *configuration = propose(climb, choices);
        int knob = 0;
        while (knob < climb->knob_count && ++choices[knob] == climb->choice_counts[knob])
            choices[knob++] = 0;
        if (configuration || knob == climb->knob_count)
            return configuration;
    }
}

Configuration *climb_next(HillClimb *climb)
{
    int *choices = COPY_ARRAY(climb->arena, int, climb->best->choices, climb->knob_count);
    Configuration *configuration = step(climb, choices, 1);
    configuration = configuration ? configuration : step(climb, choices, INT32_MAX);
    configuration = configuration ? configuration : leap(climb, choices);
    return configuration ? configuration : sweep(climb);
}

void climb_report(HillClimb *climb, Configuration *configuration, double cost)
{
    configuration->cost = cost;
    if (cost < climb->best->cost)
        climb->best = configuration;
}

Configurations climb_finalists(const HillClimb *climb, int most)
{
    Configurations finalists = {0};
    Map chosen = {.arena = climb->arena};
    for (Configuration *next = climb->tried.items[0]; next && finalists.count < most;) {
        VEC_PUSH(climb->arena, finalists, next);
        map_put(&chosen, next, next);
        next = NULL;
        EACH (configuration, climb->tried)
            if (!map_get(&chosen, configuration) && configuration->cost < (next ? next->cost : 1))
                next = configuration;
    }
    return finalists;
}
