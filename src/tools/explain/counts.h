/* A plan in numbers: how often each loop runs at one call's sizes, how much each leaf computes, and
 * what an iteration touches. Long loops are sampled, so the cost does not grow with the sizes. */
#pragma once

#include "kernel/call.h"
#include "plan/nest.h"

/* numbers.c: the values of forms and expressions. */

typedef struct {
    Arena *arena;
    const Call *call;
    Map symbols; /* by atom */
} SymbolValues;

void numbers_bind(SymbolValues *numbers, const Index *symbol, int64_t value);
int64_t numbers_index(SymbolValues *numbers, const Index *index);
/* As point_value and point_set, over ranges. */
Range numbers_range(const SymbolValues *numbers, Map *ranges, const Expr *expr);
void ranges_set(Map *ranges, const Variable *variable, Range range);

static inline double range_length(Range range)
{
    return range.most < range.least ? 0 : (double)range.most - (double)range.least + 1;
}

/* counts.c: the walk. */

typedef VEC(const Nest *) Nests;

/* What one leaf covers in some part of the call. */
typedef struct {
    const Nest *step;
    Range *ranges; /* by the work's extent */
    double points;
} LeafCoverage;

/* Some part of the call. */
typedef struct {
    VEC(LeafCoverage *) visits;
    Map by_work;
    double weight; /* how many such parts the walk took it to stand for */
} Coverage;

/* The counts of a loop or step. */
typedef struct NestStats {
    const Nest *nest;
    struct NestStats *again; /* the next of the same node, whose edges may be planned apart */
    Nests loops;             /* around it, outermost first */
    double runs;             /* times that it is reached */

    double iterations;
    Range count;
    int64_t typical_count; /* that of `all` */
    bool guessed;
    Coverage all, one; /* a run from the middle of the call, and an iteration from its middle */

    double points;   /* values of all of its variables */
    double elements; /* the same, but a whole reduction counts once */
} NestStats;

/* A buffer of the plan's. */
typedef struct {
    const Storage *storage;
    const Nest *home; /* the loop that it is in, or NULL */
    bool per_thread;
} BufferInfo;

typedef struct {
    Arena *arena;
    const Tree *tree;
    const Plan *plan;
    SymbolValues numbers;
    Map stats;                 /* by nest; and by node, the first */
    VEC(NestStats *) in_order; /* of running */
    VEC(BufferInfo) buffers;
    Coverage whole;
} PlanCounts;

PlanCounts *counts_create(Arena *arena, const Tree *tree, const Plan *plan, const Call *call);
NestStats *nest_stats(const PlanCounts *counts, const void *nest_or_node);
/* Whether the loop runs another of the same node at each of two edges. */
bool nest_visits_edges(const Nest *loop);

/* footprints.c: from variables to elements. */

/* The box around the elements of an array that a part of the call touches. */
typedef struct {
    const Array *array;
    Range ranges[MAX_RANK];
    double accesses; /* where these are few, most of the box is never touched */
    bool written;
} Footprint;

typedef VEC(Footprint *) Footprints;

Footprints coverage_footprints(PlanCounts *counts, const Coverage *coverage);
/* NULL if the array is not among them. */
Footprint *footprints_find(Footprints footprints, const Array *array);
/* All that the algorithm needs of the array. */
Footprint footprint_of_array(PlanCounts *counts, const Array *array);
/* Of those that are touched, at most. */
double footprint_elements(const Footprint *footprint);
double footprint_bytes(const Footprint *footprint);
/* The memory that they take, which for an array is never more than its buffer. */
double footprints_bytes(PlanCounts *counts, Footprints footprints);
double storage_bytes(PlanCounts *counts, const Storage *storage);

/* Each of the work's variables at the middle of what it covers in the call. */
Map counts_middle(const PlanCounts *counts, const Work *work);

/* How many times, on average, each needed element of the group is computed; 0 if none is. */
double counts_recompute(PlanCounts *counts, const Placement *placement);
