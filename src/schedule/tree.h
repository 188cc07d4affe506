/* The loop tree that a script edits: loops, with the algorithm's definitions as leaves.
 *
 * The tree records only decisions. Boxes, and the plain loops over what remains of them, are
 * worked out from it by plan.h. A span that is nowhere means "no such line was given". */
#pragma once

#include "analysis/bounds.h"
#include "target/target.h"

typedef struct Node Node;
typedef VEC(Node *) Nodes;

/* Each iteration of a loop takes the next `size` values of one of a leaf's variables. */
typedef struct {
    Node *leaf;
    const Variable *variable;
    int64_t size;
} Cut;

typedef struct {
    const char *name; /* "%strip", or the dimension's name if no handle was bound */
    /* One for each definition that was tiled; more after a merge. A loop has as many iterations
     * as its longest cut. Leaves in it that it does not cut belong to arrays fused into it. */
    VEC(Cut) cuts;
    Span parallel, split, unroll; /* the lines that asked for these */
    int64_t unroll_factor;        /* 0 for in full */
    int64_t resident;             /* blocks of its grid that a multiprocessor is to hold; or 0 */
    Span pipeline;
    int64_t depth; /* of the pipeline: how many slots each copy has */
    Span claim;    /* the latest line that needs the loop to stay */
    Span merged;   /* the latest line that merged another loop into it */
    Span batch;    /* its first cut is then of a copy of the last value of a state */
    Span online;   /* its first cut is then of a leader, and the rest are of its followers */
    Span hoisted;  /* the latest line that moved it outside another loop over a `for` variable */
} Loop;

/* So many of a GPU block's threads along a variable; NULL if the definition does not have it. */
typedef struct {
    const Variable *variable;
    int64_t count;
} ThreadCount;

typedef VEC(ThreadCount) ThreadList;

/* Lanes along reductions that are only part of a definition's value. */
typedef struct {
    Variables steps; /* the last of each */
    int64_t count;
    Span line;
} InnerLanes;

typedef struct {
    const Definition *definition; /* strict, and as inline, copy and clone have left it */
    Span vectorize;
    const Variable *along; /* where the script said that the lanes run */
    ThreadList threads;    /* slowest first; none if the compiler picks */
    int64_t vector;        /* adjacent elements that a thread holds along the last of them */
    bool tensorize;
    ThreadList warps; /* of a tensorized leaf; none if the compiler picks */
    /* Whether a loop cuts every variable, as after `vectorize f [...]`, so no box can be too big.
     */
    bool sized;
    InnerLanes inner; /* of a leaf that is not vectorized as a whole */
    Arrays reads;     /* what the definition reads, each once */
} Leaf;

/* A NODE_REPEAT is one of the algorithm's step loops. Its `loop` has a name, perhaps an unroll
 * factor, and no cuts. */
typedef enum { NODE_ROOT, NODE_REPEAT, NODE_LOOP, NODE_LEAF } NodeKind;

struct Node {
    NodeKind kind;
    int id;    /* unique in a tree and the same in its copies, so handles hold ids */
    Span span; /* the line that made a loop */
    Node *parent;
    Nodes body; /* in the order of running: every array ahead of its readers */
    Loop loop;
    Leaf leaf;
    const Repeat *repeat;
};

/* One level of a packed array: (position in `dimension`) // divisor % modulus. */
typedef struct {
    int dimension;
    int64_t divisor;
    int64_t modulus; /* 0 for none */
} Digit;

typedef enum { PLACE_ANY, PLACE_HEAP, PLACE_STACK, PLACE_REGISTERS, PLACE_SHARED } Place;

/* What the script has decided about a group's arrays. */
typedef struct {
    const Group *group;
    Nodes leaves; /* by definition number; none once it is inlined */
    Node *home;   /* the root, its step loop, or the loop that it is fused into */
    Span inlined, fused, slide, pack, store, stream;
    Span claim;        /* the latest line that rests on its storage */
    Span in_place;     /* of a next value: the line that wants it to overwrite the current one */
    VEC(Digit) digits; /* outermost first; none for the declared order */
    Place place;
} Placement;

/* At the top of the loop's body, fetch what the iteration `ahead` later reads of the array. */
typedef struct {
    const Array *array;
    Node *loop;
    int64_t ahead;
    Span span;
} Prefetch;

/* An array that is read from prepared memory: see plan/prepare.h. */
typedef struct HeldArray HeldArray;

typedef struct {
    const Array *array;
    const HeldArray *held;
} HeldUse;

typedef struct {
    Arena *arena;
    Node *root;
    int node_count;
    /* Each reads only itself, inputs and those before it. An array slides along its home. */
    VEC(Placement *) placements;
    VEC(Placement *) by_array; /* the same, by array id; NULL for an input */
    VEC(Prefetch) prefetches;
    VEC(HeldUse) held;
    /* An invariant strict bool that picks this tree at each call; the constant true if none does.
     */
    const Expr *condition;
    const Bounds
        *bounds; /* the schedule's, or those of the algorithm specialised for the condition */
} Tree;

/* A line that changes the order of a float reduction's steps. */
typedef struct {
    Span line;
    const Variable *variable;
    const Array *array;
} Reorder;

typedef struct {
    const Bounds *bounds;
    const Target *target;
    VEC(const Tree *) versions; /* exactly one's condition holds in any call */
    VEC(Reorder) reorders;
    const Preparation
        *preparation; /* with all that the versions hold; NULL if nothing is prepared */
} Schedule;

/* Adds another schedule's versions, for the calls where the condition holds too. */
void schedule_add_versions(Arena *arena, Schedule *schedule, const Schedule *other,
                           const Expr *condition);
/* The group's record. */
Placement *tree_placement(const Tree *tree, const Group *group);
/* Whether each of the group's definitions, as the tree has them, has a pure variable there. */
bool tree_is_pure_in(const Tree *tree, const Group *group, int dimension);
/* The step loop's node; for NULL, the root. */
Node *tree_repeat(const Tree *tree, const Repeat *repeat);
/* The node in whose body the array is complete. */
Node *tree_home(const Tree *tree, const Array *array);
/* Those of all the leaves, each after those that it reads. */
Definitions tree_definitions(Arena *arena, const Tree *tree);
/* Whether the array is read straight from one that is computed outside its home, by loops of its
 * own, and may lie in shared memory. A pipeline runs such copies ahead. */
bool placement_is_copy(const Tree *tree, const Placement *placement);
/* Whether `node` is `ancestor` or somewhere inside it. */
bool node_within(const Node *node, const Node *ancestor);
/* The innermost step loop that is or holds the loop, or else the root. */
const Node *node_step(const Node *loop);
/* The loop's cut of the leaf, or NULL. */
const Cut *loop_cut(const Node *loop, const Node *leaf);
/* The innermost loop of `online` that cuts the leaf, or NULL. */
const Node *leaf_online_loop(const Node *leaf);
/* That of the placement's leaf, if `reader` stands in it and so reads a running value; else NULL.
 */
const Node *placement_running_loop(const Placement *placement, const Node *reader);
