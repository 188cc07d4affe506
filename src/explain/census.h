/* A plan in numbers: how often each loop runs at one call's sizes, how much each leaf computes, and
 * what an iteration touches. Long loops are sampled, so the cost does not grow with the sizes. */
#pragma once

#include "driver/call.h"
#include "schedule/nest.h"

/* numbers.c: the values of forms and expressions. */

typedef struct {
    Arena *arena;
    const Call *call;
    Map symbols; /* by atom */
} Numbers;

void numbers_bind(Numbers *numbers, const Index *symbol, int64_t value);
int64_t numbers_index(Numbers *numbers, const Index *index);
/* As point_value and point_set, over ranges. */
Range numbers_range(const Numbers *numbers, Map *ranges, const Expr *expr);
void ranges_set(Map *ranges, const Variable *variable, Range range);

static inline double range_length(Range range)
{
    return range.most < range.least ? 0 : (double)range.most - (double)range.least + 1;
}

/* census.c: the walk. */

typedef VEC(const Nest *) Nests;

/* What one leaf covers in some part of the call. */
typedef struct {
    const Nest *step;
    Range *ranges; /* by the work's extent */
    double points;
} Visit;

/* Some part of the call. */
typedef struct {
    VEC(Visit *) visits;
    Map by_work;
    double weight; /* how many such parts the walk took it to stand for */
} Sweep;

/* The counts of a loop or step. */
typedef struct Tally {
    const Nest *nest;
    struct Tally *again; /* the next of the same node, whose edges may be planned apart */
    Nests loops;         /* around it, outermost first */
    double runs;         /* times that it is reached */

    double iterations;
    Range count;
    int64_t typical_count; /* that of `all` */
    bool guessed;
    Sweep all, one; /* a run from the middle of the call, and an iteration from its middle */

    double points;   /* values of all of its variables */
    double elements; /* the same, but a whole reduction counts once */
} Tally;

/* A buffer of the plan's. */
typedef struct {
    const Storage *storage;
    const Nest *home; /* the loop that it is in, or NULL */
    bool per_thread;
} Tenancy;

typedef struct {
    Arena *arena;
    const Tree *tree;
    const Plan *plan;
    Numbers numbers;
    Map tallies;           /* by nest; and by node, the first */
    VEC(Tally *) in_order; /* of running */
    VEC(Tenancy) tenancies;
    Sweep whole;
} Census;

Census *census_take(Arena *arena, const Tree *tree, const Plan *plan, const Call *call);
Tally *census_tally(const Census *census, const void *nest_or_node);
/* Whether the loop runs another of the same node at each of two edges. */
bool nest_visits_edges(const Nest *loop);

/* regions.c: from variables to elements. */

/* The box around the elements of an array that a sweep touches. */
typedef struct {
    const Array *array;
    Range ranges[MAX_RANK];
    double accesses; /* where these are few, most of the box is never touched */
    bool written;
} Patch;

typedef VEC(Patch *) Patches;

Patches sweep_patches(Census *census, const Sweep *sweep);
/* NULL if the array is not among them. */
Patch *patches_find(Patches patches, const Array *array);
/* All that the algorithm needs of the array. */
Patch patch_of_array(Census *census, const Array *array);
/* Of those that are touched, at most. */
double patch_elements(const Patch *patch);
double patch_bytes(const Patch *patch);
/* The memory that they take, which for an array is never more than its buffer. */
double patches_bytes(Census *census, Patches patches);
double storage_bytes(Census *census, const Storage *storage);

/* Each of the work's variables at the middle of what it covers in the call. */
Map census_middle(const Census *census, const Work *work);

enum { STRIDE_UNKNOWN = -1 };

/* How many elements an access moves in its buffer when the variable goes up by one. */
int64_t subscripts_stride(Census *census, const Work *work, const Array *array,
                          const Expr *const *subscripts, const Variable *variable);

/* How many times, on average, each needed element of the group is computed; 0 if none is. */
double census_recompute(Census *census, const Placement *placement);
