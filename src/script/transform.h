/* What a transform is made of, and what it may use. Each is a file in transforms/, or a part of
 * one, and one row of transforms.def.
 *
 * A refusal either ends the script or sends `alternatives` back to a copy of the tree, so a
 * transform may edit first and check the result. */
#pragma once

#include "plan/order.h"
#include "schedule/draft.h"
#include "script/script.h"

/* MAX_SIZE bounds every number that a transform takes, so that a product of two cannot overflow. */
enum { MAX_LOOPS = 20000, MAX_LOOP_DEPTH = 200, MAX_SIZE = 1 << 30 };

typedef struct Interpreter Interpreter;

/* The script, as a transform sees it. */
typedef struct {
    Arena *arena;
    const Bounds *bounds;
    const Target *target;
    ExprPool *pool;
    Diagnostics *diagnostics;
    bool exact;

    Draft *draft;    /* the version being edited */
    Tree *tree;      /* its tree */
    Span line;       /* the statement being run */
    int catchers;    /* how many `alternatives` are waiting for a refusal */
    bool refused;    /* whether the latest failure was a refusal, and so may be caught */
    int64_t planned; /* arrays, over all the plans that its lines have asked for */
    Interpreter *interpreter;
} Script;

/* Operands, with names looked up */

typedef struct {
    const char *text; /* NULL if the operand was left out */
    Span span;
} Word;

/* `f` or `f:1`. */
typedef struct {
    const char *name;
    Span span;
    const Array *array;
    Placement *placement; /* NULL for an input */
    Nodes leaves;         /* the definitions named */
} Subject;

typedef struct {
    const char *name;
    Span span;
    Node *node;
    Span removed; /* the line that took the loop away; a transform never sees such a handle */
} Handle;

/* `i = 6` */
typedef struct {
    Word dimension;
    int64_t size;
    Span span; /* of the size */
} Size;

/* `j // 64 % 4` */
typedef struct {
    Word dimension;
    int64_t divisor, modulus;
} PackLevel;

typedef VEC(Word) Words;
typedef VEC(Subject) Subjects;
typedef VEC(Size) Sizes;

typedef struct {
    const char *transform;
    Subjects arrays, readers;
    VEC(Handle) loops;
    Sizes sizes, threads; /* the second after `threads` or `warps` */
    VEC(PackLevel) levels;
    Word word;
    int64_t number;
    Span number_span; /* nowhere if no number was given */
    Word gpu_clause;  /* the keyword of a clause that only a GPU has */

    Word new_name; /* `Bp[k, j] =` */
    Words new_dimensions;
    Nodes results; /* the loops that the transform hands back */
    Arrays steps;  /* or the arrays, once it has unrolled a step loop */
} TransformCall;

/* The table's row */

typedef enum {
    OPERAND_NONE,
    OPERAND_SOURCES,     /* any arrays, inputs too */
    OPERAND_ARRAYS,      /* computed arrays; those defined together count once */
    OPERAND_DEFINITIONS, /* the same, or `f:1` */
    OPERAND_READERS,     /* the same again, for TransformCall.readers */
    OPERAND_LOOPS,
    OPERAND_SIZES, /* this and the rest are never lists */
    OPERAND_LEVELS,
    OPERAND_NUMBER,
    OPERAND_WORD,
    OPERAND_NUMBERED_WORD /* `k` or `k:1`, for TransformCall.word and number */
} OperandKind;

enum { OPTIONAL = 1, SINGLE = 2, GPU_ONLY = 4 };

typedef struct {
    const char *keyword; /* that comes before it, or NULL */
    OperandKind kind;
    unsigned flags;
} OperandSpec;

typedef enum {
    GIVES_NOTHING,
    GIVES_LOOPS,
    GIVES_STEPS,
    GIVES_ARRAY,
    GIVES_SUBSCRIPTED_ARRAY
} Gives;

enum { MAX_OPERANDS = 5 };

typedef struct {
    TransformHelp help;
    OperandSpec operands[MAX_OPERANDS];
    Gives gives;
    bool reshapes; /* it may change any box, so what earlier lines need of them is checked again */
    bool claims;   /* it rests on its arrays' storage and on its loops, so these must stay */
    bool takes_step_loop;
    bool (*apply)(Script *script, TransformCall *call);
    /* What its lines need of the tree, which a later line could break. Each may be NULL. The first
     * is asked after a transform that reshapes, and the second of every plan. */
    bool (*check_tree)(Script *script);
    bool (*check_plan)(Script *script, const Plan *plan);
} Transform;

#define TRANSFORM(name) extern const Transform transform_##name;
#include "script/transforms.def"
#undef TRANSFORM

const Transform *transform_find(const char *name);
/* NULL past the last. */
const Transform *transform_at(int index);

/* Failing (judge.c) */

/* The transform cannot be applied here; `alternatives` may try another. */
Diagnostic *script_refuse(Script *script, Span span, const char *format, ...) PRINTF(3, 4);
/* The script itself is wrong, as with an unknown name. Never caught. */
Diagnostic *script_error(Script *script, Span span, const char *format, ...) PRINTF(3, 4);
/* Refuses something that only a GPU has. Returns false. */
bool script_refuse_gpu(Script *script, Word what, const char *help);
/* The line to blame for a condition that `demand` set: the one being run or, once the script has
 * ended, `demand` itself. */
Span script_blame(const Script *script, Span demand);
/* Notes an earlier line of the script, unless it is the one being run or the script has ended. */
void note_earlier(const Script *script, Diagnostic *error, Span line, const char *message);
/* Notes why the variable's steps must keep their order. */
void note_ordered(Arena *arena, Diagnostic *error, const Node *leaf, const Variable *variable);

/* Checks (judge.c). Each refuses, and returns false, if what it names does not hold. */

/* Every condition that rests on boxes, of this line and all before it. That costs a plan of the
 * whole tree, so it is for transforms that have such a condition. Once a script has planned many
 * arrays it leaves this to its last check, unless an `alternatives` needs the answer now. */
bool script_demand(Script *script);
/* What the leaf's loops must respect: the order of its steps, and ranges that depend on data. */
bool script_check_loops(Script *script, const Node *leaf);
/* What earlier lines need, after a transform that reshapes the tree. */
bool script_recheck(Script *script);
/* That the leaves in the node lie no deeper than the limit. */
bool script_check_depth(Script *script, Node *node);
/* That the loop may be parallel, split, unrolled and slid along, if it is. (marks.c) */
bool script_check_marks(Script *script, Handle loop);
/* That the call lists two or more loops, all different. */
bool script_check_several(Script *script, const TransformCall *call);
/* That no line has fused the array, or given it loops or storage. */
bool script_check_untouched(Script *script, const TransformCall *call, Subject subject);
/* That the group has no output or next value; `verb` is as in "an output cannot be fused". */
bool script_check_intermediate(Script *script, Subject subject, const char *verb);
/* That no loop of the group's own was merged. */
bool script_check_unmerged(Script *script, Subject subject, const Node *below, const char *verb);

/* Whether this script must keep the leaf's steps in their written order. */
bool script_order_matters(const Script *script, const Node *leaf);
/* The last check of a finished version, which adds its lines that reorder floats to the schedule.
 */
bool script_finish(Script *script, Schedule *schedule);
/* After that: computes long reductions outside the loops that they do not depend on. (hoist.c) */
void script_hoist(Script *script);
/* Appends the tree with its boxes. */
bool script_print(Script *script, Text *out);

/* Shared by several transforms */

/* The variable that a dimension's name means in a definition, or NULL. (dimensions.c) */
const Variable *leaf_variable(const Node *leaf, const char *name);
/* Which of the array's dimensions has the name, or -1. */
int placement_dimension(const Placement *placement, const char *name);
/* Fails, as for an unknown name, unless one of the subject's definitions has the dimension. */
bool script_check_dimension(Script *script, Subject subject, Word dimension);

/* Whether it is a float sum that some call may take in runs. (join.c) */
bool sum_may_be_long(const Script *script, const Definition *definition);

/* A new loop in place of `inside`, which is siblings in order; it has no cuts yet. (tile.c) */
Node *tile_wrap(Script *script, Nodes inside, const char *name);
/* Moves what stands between these siblings, and must wait for one of them, behind the last.
 * Returns whether one of them must wait for another. (merge.c) */
bool merge_clear_between(Script *script, Nodes siblings);
/* Makes each of the subject's leaves a register tile. (vectorize.c) */
bool vectorize_leaves(Script *script, const TransformCall *call, Subject subject);
/* Spreads them over the threads that the call lists. (threads.c) */
bool vectorize_threads(Script *script, const TransformCall *call, Subject subject);
/* The checks that follow, for every subject of the call. */
bool vectorize_check(Script *script, const TransformCall *call);
/* The leaves that are to read a copy or clone: those listed, or else all. (copy.c) */
bool copy_choose_readers(Script *script, const TransformCall *call, bool whole_group,
                         Nodes *readers);
/* Whether a line gave lanes to this reduction in the leaf, or to one inside it. (extract.c) */
bool reduction_has_lanes(Arena *arena, const Node *leaf, const Expr *reduce);
/* Of a state's values, the one that the first of the leaves to read any of them reads. (judge.c) */
const Array *array_as_read(const Array *array, Nodes leaves);
/* That the group holds no starting value of a state. (judge.c) */
bool script_check_unstarted(Script *script, Subject subject, const char *verb);
/* Moves the loop of the state, and what starts it, into a loop of its readers. (fuse.c) */
bool fuse_step_loop(Script *script, Subject state, Handle into);
/* Has each iteration of a step loop take several steps. (steps.c) */
bool unroll_steps(Script *script, TransformCall *call);
/* Refuses if the array is both streamed and kept in registers. (stream.c) */
bool stream_check(Script *script, Subject subject);
