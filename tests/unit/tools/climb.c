/* The tuner's order of search, against costs that are formulas and not times. */
#include "tools/tune/climb.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

static const int counts[] = {6, 5, 1, 4}, start[] = {0, 4, 0, 1};

/* 1 at the start, and least at {4, 1, 0, 3}. */
static double bowl(const int *choices)
{
    return (1 + abs(choices[0] - 4) + abs(choices[1] - 1) + abs(choices[3] - 3)) / 10.0;
}

Test(climb, follows_a_slope_in_few_steps)
{
    Arena *arena = arena_create();
    HillClimb climb = climb_begin(arena, COUNT_OF(counts), counts, start);
    while (climb.best->cost > 0.1) {
        Configuration *setting = climb_next(&climb);
        climb_report(&climb, setting, bowl(setting->choices));
    }
    cr_expect_leq(climb.tried.count, 14);

    Configurations finalists = climb_finalists(&climb, 3);
    cr_assert_eq(finalists.count, 3);
    cr_expect_eq(finalists.items[0], climb.tried.items[0]);
    cr_expect_eq(finalists.items[1], climb.best);
    cr_expect_eq(finalists.items[2]->cost, 0.2);
    arena_destroy(arena);
}

Test(climb, tries_each_setting_once_and_so_finds_a_lone_winner)
{
    Arena *arena = arena_create();
    HillClimb climb = climb_begin(arena, COUNT_OF(counts), counts, start);
    int visits[6][5][4] = {[0][4][1] = 1};
    for (Configuration *setting; (setting = climb_next(&climb));) {
        const int *at = setting->choices;
        cr_expect_eq(++visits[at[0]][at[1]][at[3]], 1);
        climb_report(&climb, setting, at[0] == 5 && at[1] == 0 && at[3] == 3 ? 0.5 : INFINITY);
    }
    cr_expect_eq(climb.tried.count, 6 * 5 * 4);
    cr_expect_eq(climb.best->cost, 0.5);
    cr_expect_eq(climb_finalists(&climb, 4).count, 2);
    arena_destroy(arena);
}
