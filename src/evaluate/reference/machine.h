/* The state of one call of the reference interpreter, shared by its files. */
#pragma once

#include "program/runs.h"

typedef struct RefNode RefNode;
typedef VEC(RefNode *) RefNodes;

/* `variable in start..end`, and while it runs, its first and last values. */
typedef struct {
    RefNode *variable, *start, *end;
    int64_t first, last;
} RefLoop;

/* Outermost first. */
typedef VEC(RefLoop) RefNest;

/* An expression and its latest value, which is kept until something that it rests on changes. So a
 * part that is shared, or that an inner loop does not change, is evaluated once. */
struct RefNode {
    Scalar value;
    bool known;
    bool is_table; /* a pick from constants */
    const Expr *expr;
    RefNode **operands;
    ScalarType operand_types[MAX_ARITY];
    RefNest nest;        /* of a reduction */
    RefNodes causes;     /* what can change it: its free variables, and its own group's `writes` */
    RefNodes dependents; /* of a cause */
};

/* The elements of an array that exist in this call: `counts` of them from `corner` on. */
typedef struct {
    char *bytes;
    int64_t corner[MAX_RANK], counts[MAX_RANK];
    int64_t shape[MAX_RANK]; /* if the array is declared */
    Scalar pad_value;
    const Definition *reader; /* one that needs it, to say why it is computed */
} RefStorage;

typedef struct {
    Arena *arena;
    const Algorithm *algorithm;
    void *const *arguments;
    RunRules runs;
    Map nodes;                    /* by expression, by variable, and by group for its writes */
    RefStorage *storage;          /* by array id */
    const Definition *definition; /* being prepared or run, if any */
    Diagnostics diagnostics;
    bool failed; /* from then on values mean nothing, and every loop ends */
} Reference;

/* evaluate.c */

RefNode *node_of(Reference *machine, const Expr *expr);
RefNode *node_of_variable(Reference *machine, const Variable *variable);
/* The cause that stands for the group's elements, which change under its own updates. */
RefNode *node_of_writes(Reference *machine, const Group *group);
RefNode *node_of_integer(Reference *machine, int64_t value);
/* Gives a cause a new value, and forgets what rested on the old. */
void node_assign(RefNode *cause, int64_t value);
Scalar node_evaluate(Reference *machine, RefNode *node);

/* Starts the loop. False if its range is empty. */
bool loop_enter(Reference *machine, RefLoop *loop);
/* Moves it on. False after its last step. */
bool loop_advance(RefLoop *loop);
/* `for (bool more = nest_first(...); more; more = nest_next(...))` visits each point in order. */
bool nest_first(Reference *machine, RefNest *nest);
bool nest_next(Reference *machine, RefNest *nest);

/* reduce.c */

/* A reduction under way, by any combination but argmin and argmax. */
typedef struct {
    Combine combine;
    ScalarType type; /* of its terms */
    Scalar value;    /* of a long sum, the present run's */
    /* Of a long sum: */
    int keys; /* how many variables tell one run from another; else 0 */
    int64_t
        key[MAX_RANK]; /* their values in the present run, but for the last the number of the run */
    double total;      /* of the earlier runs */
} Accumulator;

/* Whether a float sum over these points is long. Call it before visiting them. */
bool nest_is_long(Reference *machine, RefNest *nest);
Accumulator accumulator_start(Combine combine, ScalarType type, Scalar first, const RefNest *nest,
                              bool is_long);
/* Takes the term at the nest's present point. */
void accumulator_step(Reference *machine, Accumulator *accumulator, const RefNest *nest,
                      RefNode *term);
Scalar accumulator_result(const Accumulator *accumulator);
/* `old` joined with the value of `term`, for any combination but argmin and argmax. */
Scalar combine_step(Reference *machine, Combine combine, Scalar old, RefNode *term);
/* An argmin or argmax of `key`: its position, or of a tuple the best key, or `other` there if that
 * is not NULL. */
Scalar search_nest(Reference *machine, Combine combine, bool of_tuple, RefNest *nest,
                   RefNode *filter, RefNode *key, RefNode *other);
/* Any other combination of `term`, over the points of the nest that pass the filter. */
Scalar combine_nest(Reference *machine, Combine combine, RefNest *nest, RefNode *filter,
                    RefNode *term);

/* storage.c */

/* The element, or what the array's padding gives. Fails the call if there is neither. */
Scalar storage_read(Reference *machine, const Array *array, int64_t *subscripts, Span site);
/* Where the element is to be written. NULL, having failed the call, if there is no such element. */
void *storage_target(Reference *machine, const Array *array, const int64_t *subscripts, Span site);

/* Fails the call, with the chain of definitions that led here. Only the first failure is kept. */
void machine_fail(Reference *machine, Span span, const char *format, ...) PRINTF(3, 4);
