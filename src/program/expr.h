/* Typed expressions, with functions, lets and families expanded. They are immutable and interned:
 * equal expressions are one pointer, so a walk must remember what it has visited. */
#pragma once

#include "base/map.h"
#include "base/operation.h"
#include "base/source.h"
#include "base/vec.h"

enum { MAX_RANK = 16 };

typedef struct Array Array;
typedef struct Expr Expr;
typedef struct MathsFunction MathsFunction;
typedef struct RangeCheck RangeCheck;

typedef enum {
    VARIABLE_SIZE,
    VARIABLE_PARAM,
    VARIABLE_PURE, /* a dimension of the array being defined */
    VARIABLE_STEP, /* bound by a `for`, of a reduction or an update */
    VARIABLE_TIME  /* bound by a `repeat` */
} VariableKind;

typedef struct {
    VariableKind kind;
    const char *name;
    Span span;
    ScalarType type;
    int id;                    /* unique in its pool */
    bool reverse;              /* a step that runs from the end of its range to the start */
    bool inclusive;            /* a step of `a..=b`, whose end is b + 1 even where that wraps */
    int64_t run_weight;        /* of a run variable (runs.h), the steps in each value; else 0 */
    const Expr *default_value; /* a param's constant, if it has one */
} Variable;

typedef VEC(const Variable *) Variables;

typedef enum {
    EXPR_CONSTANT,
    EXPR_VARIABLE,
    EXPR_OPERATION,
    EXPR_CALL,     /* the arguments of a function of the maths library (maths.h) */
    EXPR_READ,     /* index subscripts; in a strict expression, perhaps then a mask */
    EXPR_PICK,     /* an index, then the list's elements; nested lists are picks of picks */
    EXPR_IF,       /* condition, then, else; only one arm is evaluated. Never strict */
    EXPR_SEQUENCE, /* evaluates every operand, for its reads, and gives the last */
    EXPR_REDUCE,   /* value, filter, then each step's start and end (exclusive) */
    EXPR_PRODUCT,  /* two factors that a sum adds in one fused multiply-add; only as its value */
    EXPR_RANKED,   /* the first element of a tuple that is searched, and another; only as the value
 of a search, which gives that other */
    EXPR_CHECK     /* mask, subscript, extent; only strict. True if the mask holds and the subscript
                      is in range; fails the call if the mask holds and it is not */
} ExprKind;

enum { REDUCE_VALUE, REDUCE_FILTER, REDUCE_RANGES };

/* Of a tuple, it is shared by an EXPR_REDUCE for each element. */
typedef struct {
    Combine combine;
    Variables steps; /* outermost first */
    bool of_tuple;
} Reduction;

struct Expr {
    ExprKind kind;
    ScalarType type;
    union {
        Scalar constant;
        const Variable *variable;
        Operation operation;
        const MathsFunction *function;
        const Array *array;
        const Reduction *reduction;
        const RangeCheck *check;
    };
    /* Where a read or pick was written. Those from different places stay apart. */
    const Span *site;
    unsigned
        inside;   /* of a strict read: a bit for each subscript that is proven to need no padding */
    bool rebased; /* a strict sum of a step's variable, which is its stand-in, and its excess */
    int count;
    const Expr *const *operands;

    /* Filled in by expr_make. */
    int id;         /* dense in its pool, and greater than its operands' */
    int height;     /* of a leaf, 1 */
    bool has_read;  /* somewhere in it */
    bool has_pick;  /* likewise; a pick, like a read, may be out of range */
    bool invariant; /* made of constants, sizes and params alone */
};

typedef VEC(const Expr *) Exprs;

typedef struct {
    Arena *arena;
    Map interned;
    int expr_count, variable_count, array_count;
} ExprPool;

ExprPool *expr_pool_create(Arena *arena);
Variable *variable_create(ExprPool *pool, VariableKind kind, const char *name, ScalarType type,
                          Span span);

/* The one expression like `model`. An operation or call on constants is folded, and so is a choice
 * by one. */
const Expr *expr_make(ExprPool *pool, Expr model);
/* Like `expr`, with other operands. */
const Expr *expr_with_operands(ExprPool *pool, const Expr *expr, const Expr *const *operands);

const Expr *expr_constant(ExprPool *pool, ScalarType type, Scalar value);
const Expr *expr_index(ExprPool *pool, int64_t value);
const Expr *expr_bool(ExprPool *pool, bool value);
const Expr *expr_variable(ExprPool *pool, const Variable *variable);
/* Any operation but a conversion. */
const Expr *expr_operation(ExprPool *pool, Operation operation, const Expr *const *operands);
const Expr *expr_unary(ExprPool *pool, Operation operation, const Expr *a);
const Expr *expr_binary(ExprPool *pool, Operation operation, const Expr *a, const Expr *b);
const Expr *expr_select(ExprPool *pool, const Expr *condition, const Expr *a, const Expr *b);
const Expr *expr_ranked(ExprPool *pool, const Expr *key, const Expr *other);
/* OPERATION_CONVERT, SATURATE or BITCAST. */
const Expr *expr_convert(ExprPool *pool, Operation operation, ScalarType type, const Expr *a);

/* Whether it is an argmin or argmax of one value, which gives a value of its variable. */
bool expr_finds_position(const Expr *expr);
bool expr_is_true(const Expr *expr);
bool expr_is_operation(const Expr *expr, Operation operation);

/* Appends each part of `expr` that is not yet in `seen` to `parts`, operands first. */
void expr_collect(const Expr *expr, Map *seen, Exprs *parts);
bool expr_uses(Arena *arena, const Expr *expr, const Variable *variable);
/* What is left of an index once constants have been taken away, or NULL for nothing. They are added
 * to `offset`. */
const Expr *expr_without_offset(const Expr *expr, uint64_t *offset);

/* Whether a bool holds just where its first two operands do, as `&` and `and` do. */
static inline bool expr_is_conjunction(const Expr *expr)
{
    return expr_is_operation(expr, OPERATION_AND) ||
           (expr->kind == EXPR_IF && expr->operands[2]->kind == EXPR_CONSTANT &&
            !expr->operands[2]->constant.i);
}
