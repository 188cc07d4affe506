/* What the parts of plan_build share. It walks the tree from the root, narrowing each leaf's piece
 * at every loop that cuts it, and each array's box at every loop that something is fused into. */
#pragma once

#include "analysis/strict.h"
#include "plan/nest.h"

/* What is known of a group's box at the point that the walk has reached. */
typedef struct {
    Box box;
    Box whole;           /* at the root */
    bool bounded;        /* false until there is a box, for a copy that includes padding */
    const Index *wanted; /* invariant; positive if the call uses its values. NULL if all do */
    int swept;           /* 1 + the dimension along which its last update slides, or 0 */
} Reach;

/* Where a float sum is long. */
typedef struct {
    const Index *in_call; /* invariant; positive if it may be so anywhere */
    const Index *in_box;  /* positive if it may be so for an element of the piece's box */
    const Expr *element;  /* and whether it then is so for each */
} Longness;

typedef struct StepLoop StepLoop;

/* What a leaf covers at the point that the walk has reached. */
typedef struct Piece {
    const Node *leaf;
    const Definition *definition; /* unpadded */
    Box box;
    int64_t bounds[MAX_RANK]; /* by pure variable: on its extent, as cuts and proofs gave; or 0 */
    Hull *steps;              /* the cuts of each step so far */
    bool *measured;           /* by step: its cuts lie within its own range, as read from data */
    Work *work;
    bool stepping;           /* inside a loop over one of its steps */
    const Index *untouched;  /* positive where its targets hold nothing yet, or NULL */
    bool accumulating;       /* inside its NEST_ACCUMULATE */
    bool shaped;             /* its pure extents are in its work */
    bool laned;              /* and so are its lanes */
    bool spread[MAX_RANK];   /* on a GPU: by pure variable, whether a default loop has cut it */
    bool spreads_steps;      /* and whether one has yet to cut the lanes, which are steps */
    bool joins;              /* partial results, whose order is the planner's to choose */
    bool dotted;             /* inside the loop over its dot products */
    const Node *narrow_loop; /* at an edge: the loop whose tiles are single elements instead */
    const Reach *reach;
    const Longness *longness; /* from its first loop over steps on; NULL if it is never long */
    const Index *run_origin;  /* where its run variable starts, if that was read from data */
    StepLoop *step_loop;      /* then the innermost such loop that adds to its present targets */
    const Definition *first_pass; /* what it is in a step loop's first pass, if that differs */
    const State *last_pass;       /* whose output it writes in the last, or NULL */
    /* In a loop of `online`: */
    const Follower *follower;   /* its definition's, safe to read all over its box */
    const struct Piece *leader; /* as it was when it got the running array that this one goes by */
    bool one_tile;              /* on a GPU: its box is one tile, and so are its own leaves */
} Piece;

/* Leaves to be planned after a loop. */
typedef VEC(const Node *) Sequels;

typedef struct {
    Arena *arena;
    Plan *plan;
    const Tree *tree;
    const Target *target;
    Translator *translator;
    Affine *affine;
    ExprPool *pool;
    Map pieces;                 /* by leaf */
    Map reaches;                /* by group */
    Map homes;                  /* the nodes that are a home, or prefetch */
    int64_t unrolled;           /* the product of the unroll factors around this point */
    Problem *problem;           /* its message is set at the first one */
    Estimator typical;          /* sizes and params, for choosing lanes */
    VEC(StepLoop *) step_loops; /* of sums that may be long, outer ones first */
    Map times;                  /* by step loop that the walk is in, its variable */
    Map turns;                  /* by step loop, the symbol of Nest.turn */
    Map copies;                 /* by state, its StateCopies */
    Map unmoved;                /* the loops whose iterations must not overlap */
    const Nest *passes;         /* the latest step loop that the walk has entered */
    /* On a GPU: */
    bool in_grid;
    bool widens_grid;     /* a loop here may be one more dimension of a default grid */
    int64_t shared_bytes; /* that the arrays around this point have asked for */
} Planner;

enum {
    BLOCK_THREADS = 256,           /* where no script says how many */
    MOST_CONSTANT_BOUND = 1 << 20, /* a larger one merely restates a type's or a size's limit */
    MOST_UNROLLED = 1 << 12, /* copies of a body, or vectors of a tile, all loops around counted */
};

/* Records the first problem, and returns it for a note or help to be added. */
Problem *planner_refuse(Planner *planner, Span demand, const char *format, ...) PRINTF(3, 4);
/* "C", or "count:1" for an update. */
const char *definition_label(Arena *arena, const Definition *definition);

/* loops.c */
void plan_node(Planner *planner, const Node *node, const Facts *facts, Block *block);
void plan_loop(Planner *planner, const Node *node, const Facts *facts, Block *block);
Nest *nest_add(Planner *planner, Block *block, NestKind kind, const Node *node, const Index *live);
/* A loop that no script made, around a leaf or another such loop. Its id is negative. */
Node *loop_around(Planner *planner, const Node *inner, const Node *leaf, const Variable *variable,
                  int64_t size);

/* edges.c: plans the loop and returns true, if its edges are best kept apart. */
bool plan_with_edges(Planner *planner, const Node *loop, const Facts *facts, Block *block);

/* ends.c */
/* Positive if a loop with an invariant range has no steps. */
const Index *repeat_is_idle(const Planner *planner, const Repeat *repeat);
/* These spare an unrolled loop a state's copy in, and its copy out, where they can. */
void read_start_directly(Planner *planner, const State *state);
bool write_output_directly(Planner *planner, const State *state);
/* Plans the node and returns true, if it is all of a leaf that they have changed. */
bool plan_with_ends(Planner *planner, const Node *node, const Facts *facts, Block *block);

/* pieces.c */
Piece *piece_create(Planner *planner, const Node *leaf, const Definition *definition);
void piece_set_box(Planner *planner, Piece *piece, const Facts *facts, Box box);
/* A copy that later cuts of the piece leave as it is. */
Piece piece_copy(const Planner *planner, const Piece *piece);
/* Leaves a sweep only the steps that write its box along that dimension. */
void piece_follow_box(Planner *planner, Piece *piece, int dimension);
/* Its points, with the pure variables and the first `steps` steps bound. */
Domain piece_domain(const Planner *planner, const Piece *piece, const Facts *facts, int steps);
/* Keeps a bound on the extent of a pure variable, which a later proof might not find again. */
void piece_note_bound(Piece *piece, const Variable *variable, int64_t bound);
/* The least of those, or INT64_MAX. */
int64_t piece_bound(const Piece *piece, const Variable *variable);
/* The place of a step among the definition's, or -1. */
int piece_step_number(const Piece *piece, const Variable *variable);
/* The first dimension whose subscript is the pure variable. */
int piece_dimension(const Piece *piece, const Variable *variable);
/* A constant bound on the form, or INT64_MAX. */
int64_t constant_bound(const Planner *planner, const Facts *facts, const Index *index);
/* A bound on the form in sizes and params, or NULL. */
const Index *symbolic_bound(const Planner *planner, const Facts *facts, const Index *index);
/* The constant bound if there is one, or else the symbolic. No loop changes either. */
const Index *invariant_bound(const Planner *planner, const Facts *facts, const Index *index);

/* levels.c: the boxes, storage and prefetches of the root or of a loop's body. `loop` may be NULL.
 */
void plan_level(Planner *planner, const Node *node, Nest *loop, const Facts *facts, Block *block);

/* wanted.c: finds each group's `wanted`. */
void find_wanted(Planner *planner);

/* repeat.c */
/* The part of one of a state's arrays that is computed at this point of the walk. */
Box state_box(const Planner *planner, const Array *array);
/* Gives storage to the states of the step loops in the node's body, and at the root to inouts. */
void house_states(Planner *planner, const Node *node, const Facts *facts, Block *block);
void plan_repeat(Planner *planner, const Node *node, const Facts *facts, Block *block);
/* At the end of the call, hands back what the caller's memory does not hold yet. */
void plan_write_back(Planner *planner, Block *block);

/* storage.c */
void storage_of_held(Planner *planner, HeldUse use);
void storage_of_argument(Planner *planner, const Array *array, bool stream);
/* Room in the block for a box of the array. `placement` may be NULL. */
Storage *storage_add(Planner *planner, Block *block, const Facts *facts, const Array *array,
                     const Placement *placement, Box box, Box whole, int ring);

/* leaves.c */
void plan_leaf(Planner *planner, Piece *piece, const Facts *facts, Block *block);
/* Settles the extents of the pure variables, unless that is done. */
void piece_shape(Planner *planner, Piece *piece, const Facts *facts);
/* Whether the pure variables need no more loops. Those with one value at most become points. */
bool piece_is_one_tile(Planner *planner, Piece *piece, const Facts *facts);

/* lanes.c: the variable among the work's extents that is cheapest to run lanes along, or NULL. */
const Variable *choose_lanes(Planner *planner, const Work *work, const Extents *extents);

/* gpu.c */
typedef enum { LOOP_SERIAL, LOOP_PARALLEL, LOOP_DEFAULT_GRID, LOOP_IN_ONE_BLOCK } LoopKind;

/* How a loop runs at this point of the walk. On a CPU it is one of the first two. */
LoopKind loop_kind(Planner *planner, const Node *loop, const Facts *facts);
/* Plans the node inside a grid of one block. */
void plan_in_one_block(Planner *planner, const Node *node, const Facts *facts, Block *block);
/* The variable to cut next, and by how much, until a block's threads can take the piece's box as
 * one tile; then NULL. */
const Variable *spread_next(Planner *planner, Piece *piece, const Facts *facts, int64_t *size);
/* Gives lanes to such a piece, which no script vectorized. */
void spread_lanes(Planner *planner, Piece *piece, const Facts *facts);
/* Whether the parts of a split scatter can all update its array, and need no partial results. */
bool scatters_atomically(const Planner *planner, const Piece *piece, const Facts *facts);
/* These refuse what a thread's registers, or a block's shared memory, cannot hold. */
void check_thread_tile(Planner *planner, const Piece *piece, const Extents *extents);
void claim_shared(Planner *planner, const Storage *storage, Span demand, int64_t bytes);

/* staging.c */
/* Gives a copy its slots and its source, where it can have them. */
void storage_stage(Planner *planner, Storage *storage, const Placement *placement, Box box,
                   Box whole);
/* Once its extents are known to be constants: returns what it takes in all, given one slot's bytes.
 */
int64_t storage_finish_staging(const Planner *planner, Storage *storage, const Placement *placement,
                               int64_t bytes);
/* Says how the matrix units do a step of the piece, whose work has all its extents. */
void plan_product(Planner *planner, Piece *piece, Domain domain);

/* own.c: leaves that no script made, which run all over a piece's box. */
/* A definition of the targets, as yet with no values. It has the piece's pure variables, and a new
 * one for each other dimension. */
Definition *own_definition(Planner *planner, const Piece *piece, Arrays targets);
/* The element of the array that such a definition is at. */
const Expr *own_read(Planner *planner, const Piece *piece, const Definition *definition,
                     const Array *array);
/* Its leaf, and the loops around that. */
const Node *own_nodes(Planner *planner, const Piece *piece, const Definition *definition,
                      Arrays targets);
/* The piece of that leaf. */
Piece *own_piece(const Planner *planner, const Node *nodes);
/* The leaf that converts each array to the type of another, and stores it there. */
const Node *own_conversion(Planner *planner, const Piece *piece, Arrays from, Arrays to);
/* A new array, named after `model`. */
const Array *own_name(Planner *planner, const Array *model, const char *suffix, ScalarType type,
                      int rank);
/* The same, with room for the box. */
const Array *own_array(Planner *planner, Block *block, const Facts *facts, const Array *model,
                       const char *suffix, ScalarType type, Box box, Box whole);
/* The box with one more dimension in front. */
Box box_prepend(Planner *planner, Box box, Interval first);

/* runs.c: what keeps long sums accurate. */
/* Before the first loop over a float sum's steps, which is `loop`: finds whether it may be long. */
void find_longness(Planner *planner, Piece *piece, const Facts *facts, Nest *loop);
/* Notes a loop over the steps of a sum that may be long, just before it cuts `whole`. */
StepLoop *step_loop_open(Planner *planner, Piece *piece, const Facts *facts, Nest *loop, Cut cut,
                         Interval whole);
/* And just after. */
void step_loop_enter(Planner *planner, StepLoop *loop, const Piece *piece, const Facts *facts);
/* Once the walk is over: gives the right loops the code that ends runs. */
void plan_runs(Planner *planner);

/* online.c */
/* Moves its definition's `follower` to the piece. */
void online_detach_follower(Planner *planner, Piece *piece);
/* Before each loop of `online`: at the outermost, starts the running arrays and adds the endings.
 */
void online_open(Planner *planner, const Node *loop, const Facts *facts, Block *block,
                 Sequels *sequels);
/* As plan_partials, for all of such a loop's reductions. */
void online_split(Planner *planner, const Nest *loop, const Facts *facts, Block *block,
                  const Index *count, const Index *most_count, Sequels *sequels);
void online_plan_body(Planner *planner, const Node *loop, const Facts *facts, Block *block);
/* An array for the leader's value at some time, and the leaf that stores the present one there. */
const Array *online_reference(Planner *planner, const Piece *leader, const Facts *facts,
                              Block *block);
const Node *online_remember(Planner *planner, const Piece *leader, const Array *reference);
/* A follower's `sum`, which is relative to `reference` or to one `part` of it, made relative to the
 * running maximum. */
const Expr *online_repair(const Planner *planner, const Piece *piece, const Expr *sum,
                          const Array *reference, const Expr *part);

/* reductions.c */
/* Narrows the box to the element that an update writes, where that is known. */
void piece_pin(Planner *planner, Piece *piece, const Facts *facts);
/* Turns a piece that adds to 16-bit floats in memory to arrays of f32. Returns the leaf that rounds
 * those, to be planned after its steps; NULL for any other piece. */
const Node *plan_wide_targets(Planner *planner, Piece *piece, const Facts *facts, Block *block);
/* Whether each step touches only the same elements of its arrays. */
bool piece_can_accumulate(const Planner *planner, const Piece *piece, const Facts *facts);
/* Adds the NEST_ACCUMULATE of the piece, and returns its body. */
Block *accumulate_open(Planner *planner, Piece *piece, const Facts **facts, Block *block);
/* Stores the identity all over the piece, where it is untouched. */
void plan_fill(Planner *planner, Piece *piece, const Facts *facts, Block *block);
/* If the piece is an argmin or argmax, its reducer, and storage for the accumulators that are not
 * results. */
void plan_search_state(Planner *planner, Piece *piece, const Facts *facts, Block *block, Box whole);
/* Turns the piece to partial results, one for each of `count` iterations. Returns the leaf that
 * joins them, to be planned after the loop. */
const Node *plan_partials(Planner *planner, Piece *piece, const Facts *facts, Block *block,
                          const Nest *loop, const Index *count, const Index *most_count);
