/* The cost model: what a cluster would cost with one size of task, and who would join it.
 *
 * Costs are in cycles. They count computing (what is computed again too), moving bytes through the
 * level of cache that holds them, starting loops, and threads left idle by too few tasks. */
#pragma once

#include "auto/choices.h"

/* Stands for the step that a split reduction's tasks divide, among the root's dimensions. */
enum { SPLIT_DIMENSION = MAX_RANK };

/* An array's part in the cluster that is being costed. */
typedef struct {
    int round;   /* the rest is stale unless this is the latest */
    int readers; /* that have joined */
    const Func *last_reader;
    double reads;                 /* that they make in all */
    bool in_rows, some_in_rows;   /* whether all, or any, stand in the loop over rows */
    Func *host;                   /* in whose steps they could all stand, or NULL */
    RealBox regions[DEPTH_COUNT]; /* what they need of it in one iteration */
    bool has_region[DEPTH_COUNT];
    unsigned follows[MAX_RANK]; /* by its dimension: a bit for each of the root's that moves it */
    bool needed_outside;        /* by a definition that is not in the tasks */
    bool joined, slides;
    Depth depth;
} Demand;

typedef struct {
    const Dag *dag;
    const Map *vetoes;
    double *alone;   /* by func: the least that it costs as a cluster of one */
    Demand *demands; /* by func */
    int round;
    Funcs asked; /* those with a demand in this fusion */
    int waiting; /* how many of them are yet to be judged */

    Cluster cluster;
    double iterations[DEPTH_COUNT]; /* in all, of the loops over tasks and rows */
    double held[DEPTH_COUNT];       /* bytes, by the funcs so far */
    double inside;                  /* cycles, but for those of the arrays that stay outside */
} Fusion;

typedef struct {
    Cluster cluster;
    int joiners;
    double balance; /* the cluster's cost, less what its joiners would cost alone */
} Outcome;

/* Lets up to `most` producers join, the nearest first, and finds how many are best. */
Outcome fusion_evaluate(Fusion *fusion, Cluster cluster, int most);
