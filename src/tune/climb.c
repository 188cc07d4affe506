#include "tune/climb.h"

#include <math.h>
#include <stdlib.h>

enum { LEAPS = 64 };

/* NULL if it has been tried. */
static Setting *propose(Climb *climb, const int *choices)
{
    void **slot = map_slot(&climb->seen, choices, sizeof *choices * (size_t)climb->knob_count);
    if (*slot)
        return NULL;
    Setting *setting = *slot = NEW(climb->arena, Setting);
    *setting = (Setting){COPY_ARRAY(climb->arena, int, choices, climb->knob_count), INFINITY};
    VEC_PUSH(climb->arena, climb->tried, setting);
    return setting;
}

Climb climb_begin(Arena *arena, int knob_count, const int *choice_counts, const int *start)
{
    Climb climb = {arena, knob_count, choice_counts, .seen.arena = arena};
    climb.best = propose(&climb, start);
    climb.best->cost = 1;
    return climb;
}

/* Moves one knob of the best by at most `reach` places. It stays with a knob while that has
 * somewhere to go, so a slope is followed to its end. */
static Setting *step(Climb *climb, int *choices, int reach)
{
    for (int left = climb->knob_count; left > 0; left--) {
        int knob = climb->turn, from = choices[knob];
        for (int to = 0; to < climb->choice_counts[knob]; to++) {
            choices[knob] = to;
            Setting *setting = abs(to - from) <= reach ? propose(climb, choices) : NULL;
            if (setting)
                return setting;
        }
        choices[knob] = from;
        climb->turn = (knob + 1) % climb->knob_count;
    }
    return NULL;
}

/* Wanders further and further from the best until it finds somewhere new. */
static Setting *leap(Climb *climb, int *choices)
{
    Setting *setting = NULL;
    for (int leaps = 0; leaps < LEAPS && !setting; leaps++) {
        int knob = (int)random_below(&climb->random, climb->knob_count);
        choices[knob] = (int)random_below(&climb->random, climb->choice_counts[knob]);
        setting = propose(climb, choices);
    }
    return setting;
}

/* Counts through every setting. It passes only those that were tried, so it cannot take long. */
static Setting *sweep(Climb *climb)
{
    int *choices = NEW_ARRAY(climb->arena, int, climb->knob_count);
    for (;;) {
        Setting *setting = propose(climb, choices);
        int knob = 0;
        while (knob < climb->knob_count && ++choices[knob] == climb->choice_counts[knob])
            choices[knob++] = 0;
        if (setting || knob == climb->knob_count)
            return setting;
    }
}

Setting *climb_next(Climb *climb)
{
    int *choices = COPY_ARRAY(climb->arena, int, climb->best->choices, climb->knob_count);
    Setting *setting = step(climb, choices, 1);
    setting = setting ? setting : step(climb, choices, INT32_MAX);
    setting = setting ? setting : leap(climb, choices);
    return setting ? setting : sweep(climb);
}

void climb_report(Climb *climb, Setting *setting, double cost)
{
    setting->cost = cost;
    if (cost < climb->best->cost)
        climb->best = setting;
}

Settings climb_finalists(const Climb *climb, int most)
{
    Settings finalists = {0};
    Map chosen = {.arena = climb->arena};
    for (Setting *next = climb->tried.items[0]; next && finalists.count < most;) {
        VEC_PUSH(climb->arena, finalists, next);
        map_put(&chosen, next, next);
        next = NULL;
        EACH (setting, climb->tried)
            if (!map_get(&chosen, setting) && setting->cost < (next ? next->cost : 1))
                next = setting;
    }
    return finalists;
}
