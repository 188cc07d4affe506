/* What an algorithm needs and whether it stays in range, before any schedule applies.
 *
 * The analysis also restates each definition in *strict* form, which is what schedules and
 * lowering work on. A strict expression can be evaluated whole, in any order: each `if` is a
 * select, a read that is safe only under a condition has it as a mask, and a subscript that is
 * checked as the kernel runs has an EXPR_CHECK in that mask. */
#pragma once

#include "affine/facts.h"
#include "algorithm/algorithm.h"

/* [start, end) */
typedef struct {
    const Index *start, *end;
} Interval;

/* Nothing is needed unless `live` is positive and every interval has something in it. */
typedef struct {
    int rank;
    Interval *intervals;
    const Index *live;
} Box;

/* A subscript that could not be proven in range. */
struct RangeCheck {
    const Span *site;
    const Array *array; /* NULL for a list */
    int dimension;
    /* The rendered error: `%d` stands for a number given at run time, and `%%` for a percent sign.
     * The numbers of an EXPR_CHECK are its subscript and its extent. */
    const char *message;
};

/* Fails the call, before anything is written, unless `condition` holds (an invariant bool) or
 * `slack` is at least 0, whichever is set. */
typedef struct {
    const Expr *condition;
    const Index *slack;
    const char *message; /* as in a RangeCheck */
    Indexes numbers;
    Span span;
} EntryCheck;

typedef struct Translator Translator;

typedef struct {
    const Algorithm *algorithm;
    Affine *affine;
    Translator *translator;
    /* In order: those on sizes, params and shapes; then, unless `work` is not positive and the
     * call is over, those on reads. */
    VEC(EntryCheck) argument_checks, read_checks;
    const Index *work;
    const Facts *facts; /* what holds once every check has passed */
    /* By array id: an input's or output's shape, or the part of an intermediate that is computed
     * (`live` is 0 if nothing reads it). Their symbols and calls mean expressions: see below. */
    Box *boxes;
    Map strict; /* from each of the algorithm's definitions to its strict form */
} Bounds;

/* NULL after errors. */
Bounds *bounds_analyse(Arena *arena, const Algorithm *algorithm, Diagnostics *diagnostics);

/* The `meaning` of a symbol or call in a box or an entry check: the value of an integer
 * expression, which is invariant but for a call's `argument`. */
typedef struct {
    const Expr *expr;
    const Variable *argument;
} Meaning;
