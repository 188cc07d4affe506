/* An algorithm with its names resolved and its types checked: what each element of each
 * array is. */
#pragma once

#include "base/diagnostic.h"
#include "program/expr.h"

typedef struct Group Group;
typedef struct Repeat Repeat;
typedef struct State State;

/* An ARRAY_STATE is a state's value inside its loop, or below it. */
typedef enum { ARRAY_INPUT, ARRAY_OUTPUT, ARRAY_INOUT, ARRAY_INTERMEDIATE, ARRAY_STATE } ArrayKind;
typedef enum { PAD_NONE, PAD_EDGE, PAD_REFLECT, PAD_SYMMETRIC, PAD_WRAP, PAD_CONSTANT } Pad;

/* No window cuts a constant axis this short: schedules unroll them, and nobody cuts an image
 * between its channels. */
enum { LONGEST_WHOLE_AXIS = 16 };

/* The part of an input or output that a call holds, if not all of it: see analysis/window.h. */
typedef struct {
    const Expr *starts[MAX_RANK], *extents[MAX_RANK];
} Window;

struct Array {
    ArrayKind kind;
    const char *name; /* a family's member is "gauss@2" */
    Span span;        /* of its name, where it is declared or first defined */
    int id;           /* dense: the pool's array_count when it was made */
    ScalarType type;
    int rank;
    const Expr *const *shape; /* invariant index extents; NULL if the array is undeclared */
    Pad pad;
    const Expr *pad_value; /* invariant; for PAD_CONSTANT */
    const Group *group;    /* NULL for an input, an inout, and a state's current and last */
    const Array *origin;   /* what a schedule copied or cloned to make it */
    int leading;           /* of a copy of a slice, the dimensions that the slice left out */
    const Window *window;
    const struct Box *box; /* of an extracted or joined array: where it may be computed */
    const State *state;    /* that it is one of the values of */
    bool ends_range;       /* it holds an end of a step loop's range */
};

typedef VEC(const Array *) Arrays;

/* `variable in start..end`, both of type index. They may use earlier variables, and data. */
typedef struct {
    const Variable *variable;
    const Expr *start, *end;
    const Expr *excess; /* if not NULL, what to add for the user's variable: see analysis/steps.h */
} Step;

/* What `online` has taken out of a sum of exp((x - m) * rate) * w * factor / divisor, to be applied
 * outside its steps. None of it uses those. */
typedef struct {
    const Expr *leader; /* the read of m */
    const Expr *rate, *factor, *divisor;
    const MathsFunction *power, *wide_power; /* exp or exp2, as written and in f64 */
    bool guarded;                            /* it subtracts 0 where m is -inf */
} Follower;

/* For each value of the pure variables, and each step that passes the filter,
 * `arrays[i][subscripts] = combine(arrays[i][subscripts], values[i])`.
 *
 * In a first definition the subscripts are the pure variables, and there are steps only if the
 * whole right side is a reduction. The array then starts from the identity. The first value of
 * an argmin or argmax is what it compares. */
typedef struct {
    const Group *group;
    int number; /* 0 for the first definition, 1 for the first update */
    Span span;  /* of the first name on the left */
    const Expr *const *subscripts;
    Variables pure; /* in the order of the subscripts; no two definitions share a variable */
    VEC(Step) steps;
    const Expr *filter; /* the constant true if there is none */
    Combine combine;
    const Expr *const *values; /* one for each of the group's arrays */
    /* Whether each point's steps add floats to just one element, as a `sum` does. They are then
     * taken in runs (runs.h), and the values of a 16-bit array are f32, which is rounded at the
     * end. */
    bool is_float_sum;
    bool of_tuple;            /* an argmin or argmax then gives the values of its best step */
    bool is_only_compared;    /* a min or max, for which one zero is as good as the other */
    bool is_overwritten;      /* a constant that the next definition replaces everywhere */
    const Follower *follower; /* only of a strict sum, after `online` */
} Definition;

typedef VEC(const Definition *) Definitions;

static inline bool definition_finds_position(const Definition *definition)
{
    return combine_is_search(definition->combine) && !definition->of_tuple;
}

/* Arrays defined together, usually just one. They have the same rank, and share any shape. */
struct Group {
    Arrays arrays;
    Definitions definitions;
    const Repeat *repeat; /* the innermost step loop that it belongs to, or NULL */
};

typedef VEC(const Group *) Groups;

/* What a step loop carries, as four arrays of one type, shape and pad. Only `start` and `next` have
 * definitions, so no group depends on itself. If it is an output, `last` is the argument.
 *
 * An inout is the `start` of a state. With no loop it is the `current` too, and `next` is `last`.
 */
struct State {
    const Array *start, *current, *next, *last;
    const Repeat *repeat; /* NULL if the step is the call */
};

typedef VEC(const State *) States;

/* A step loop. Its groups are adjacent among the algorithm's. */
struct Repeat {
    Step step; /* its ends read only arrays of no dimensions, and cannot fail */
    const Repeat *outer;
    States states;
    const State *goes; /* of a `while`: one more state, a bool that is tested before each step */
};

static inline bool array_is_argument(const Array *array)
{
    return array->kind <= ARRAY_INOUT;
}

static inline bool array_is_given(const Array *array)
{
    return array->kind == ARRAY_INPUT || array->kind == ARRAY_INOUT;
}

/* The caller's memory that is to hold the state's last value, or NULL. */
static inline const Array *state_argument(const State *state)
{
    return !state->start->group             ? state->start
           : array_is_argument(state->last) ? state->last
                                            : NULL;
}

/* The step loop that leaves the array as a last value, or NULL. */
static inline const Repeat *array_left_by(const Array *array)
{
    return array->state && array == array->state->last ? array->state->repeat : NULL;
}

/* The innermost step loop in which the array has new values at each step, or NULL. */
static inline const Repeat *array_repeat(const Array *array)
{
    const Repeat *loop = array->state ? array->state->repeat : NULL;
    if (array->group || !loop)
        return array->group ? array->group->repeat : NULL;
    return array == array->state->current ? loop : loop->outer;
}

typedef struct {
    const Expr *condition; /* invariant */
    Span span;
    const char *fault; /* what a call of a fn needs, if the text at the span does not say */
} Requirement;

/* How a schedule knows an array that is a parameter or result of a call, as `h.w`. */
typedef struct {
    const char *name;
    int array;   /* its id */
    int leading; /* the dimensions that a slice leaves out */
} Alias;

/* A call of a function of arrays, and the name of its first result. */
typedef struct {
    const char *fn, *name;
} ArrayCall;

/* One of the kernel's arguments: an input or output, or else a param or size. */
typedef struct {
    const Array *array;
    const Variable *variable;
} Argument;

/* `-D name=value`. Whichever of the algorithm and the schedule has the name marks it used. */
typedef struct {
    const char *name, *value;
    bool used;
} Define;

typedef VEC(Define) Defines;

/* The top-level names, for a schedule to look up. */
typedef struct Scope Scope;
typedef struct Preparation Preparation;

typedef struct {
    const char *name; /* the file's, without its folder or extension */
    const Source *source;
    Sources imports; /* at any depth, but for what is built in */
    ExprPool *pool;
    VEC(Argument) arguments; /* inputs, params and outputs as declared, then sizes as first seen */
    VEC(Requirement) requirements;
    Arrays arrays; /* by id */
    Groups groups; /* by last definition, so each reads only itself, inputs and those before it */
    VEC(Alias) aliases;
    VEC(ArrayCall) calls;
    VEC(const Repeat *) repeats;
    States states; /* of all loops, and of inouts */
    const Scope *scope;
    bool has_errors; /* only if it comes from algorithm_check */
    bool windowed;
    const Preparation *preparation; /* if some arguments are prepared: see plan/prepare.h */
    Map *copies; /* if it is specialised: from each part of the original to its own */
} Algorithm;

/* Parses and checks a file and what it imports. NULL after errors. */
Algorithm *algorithm_read(Arena *arena, const Source *source, Defines *defines,
                          Diagnostics *diagnostics);
