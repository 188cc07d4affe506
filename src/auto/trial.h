/* The cost model: what a team would cost with one size of task, and who would join it.
 *
 * Costs are in cycles. They count computing (what is computed again too), moving bytes through the
 * level of cache that holds them, starting loops, and threads left idle by too few tasks. */
#pragma once

#include "auto/choices.h"

/* An array's part in a trial. */
typedef struct {
    int trial;   /* the rest is stale unless this is the latest */
    int readers; /* that have joined */
    const Member *last_reader;
    double reads;                /* that they make in all */
    bool in_rows, some_in_rows;  /* whether all, or any, stand in the loop over rows */
    Member *host;                /* in whose steps they could all stand, or NULL */
    Region regions[DEPTH_COUNT]; /* what they need of it in one iteration */
    bool has_region[DEPTH_COUNT];
    bool joined, slides;
    Depth depth;
} Demand;

typedef struct {
    const Survey *survey;
    const Map *vetoes;
    double *alone;   /* by member: the least that it costs as a team of one */
    Demand *demands; /* by member */
    int trial;
    Members asked; /* those with a demand in this trial */
    int waiting;   /* how many of them are yet to be judged */

    Team team;
    double iterations[DEPTH_COUNT]; /* in all, of the loops over tasks and rows */
    double held[DEPTH_COUNT];       /* bytes, by the members so far */
    double inside;                  /* cycles, but for those of the arrays that stay outside */
} Trial;

typedef struct {
    Team team;
    int joiners;
    double balance; /* the team's cost, less what its joiners would cost alone */
} Outcome;

/* Lets up to `most` producers join, the nearest first, and finds how many are best. */
Outcome trial_run(Trial *trial, Team team, int most);
