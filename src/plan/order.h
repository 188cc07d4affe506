/* The order of a definition's steps: when it may change, and which lines of a script change it. */
#pragma once

#include "analysis/free.h"
#include "analysis/scan.h"
#include "plan/plan.h"

typedef enum {
    ROLE_PURE,      /* iterations write different elements */
    ROLE_FREE,      /* so do they, though it is a `for` variable: see step_is_free */
    ROLE_REDUCTION, /* iterations combine into the same elements, in any order */
    ROLE_ORDERED    /* a `for` variable of an update that does not accumulate */
} Role;

Role leaf_role(const Node *leaf, const Variable *variable);
/* Whether it is a reduction, or a `+=`, `*=`, `min=` or `max=` that does not read its array. */
bool leaf_accumulates(const Node *leaf);
/* Whether it accumulates floats, so that another order of steps may give other bits. */
bool leaf_rounds(const Node *leaf);

/* Whether the array can be computed piece after piece along a dimension: its last update sweeps
 * along that, and all its other definitions are pure there. */
bool placement_sweep(Arena *arena, const Placement *placement, int dimension, Sweep *sweep);
/* The pure variable that stands at the dimension on the left of a definition, and nowhere else. */
const Variable *definition_lone_variable(const Definition *definition, int dimension);

/* Whether the range of `variable` uses `other`, directly or through another range. */
bool definition_range_uses(Arena *arena, const Definition *definition, const Variable *variable,
                           const Variable *other);

/* At most how many values the step takes. With no plan, only a constant range has a bound. */
int64_t step_bound(const Plan *plan, const Node *leaf, Step step);

typedef enum {
    DISORDER_LOOPS,
    DISORDER_SPLIT,
    DISORDER_LANES,
    DISORDER_TENSORIZE,
    DISORDER_ONLINE,
    DISORDER_REGROUPED /* lanes along a float scan, or a reduction inside a value */
} DisorderKind;

/* One reason why a leaf's steps do not run as written. */
typedef struct {
    DisorderKind kind;
    Span line;
    const Variable *variable;
    const Variable *overtaken; /* for loops: the earlier variable that now runs inside */
} Disorder;

typedef VEC(Disorder) Disorders;

/* With no plan, lanes are left out, and a range is taken to be long unless it is constant. */
Disorders leaf_disorders(Arena *arena, const Plan *plan, const Node *leaf);
