/* What an algorithm needs and whether it stays in range, before any schedule applies.
 *
 * The analysis also restates each definition in *strict* form, which is what schedules and
 * lowering work on. A strict expression can be evaluated whole, in any order: each `if` is a
 * select, a read that is safe only under a condition has it as a mask, and a subscript that is
 * checked as the kernel runs has an EXPR_CHECK in that mask. */
#pragma once

#include "analysis/domain.h"
#include "program/runs.h"
#include "program/specialise.h"

/* A subscript that is checked as the kernel runs. */
struct RangeCheck {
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

typedef VEC(EntryCheck) EntryChecks;

typedef struct Bounds {
    const Algorithm *algorithm;
    Affine *affine;
    Translator *translator;
    /* In order: those on sizes, params and shapes; then, unless `work` is not positive and the
     * call is over, those on reads. */
    EntryChecks argument_checks, read_checks;
    const Index *work;
    const Facts *facts; /* what holds once every check has passed */
    /* By array id: an input's or output's shape, or the part of an intermediate that is computed
     * (`live` is 0 if nothing reads it). Their symbols and calls each have a Meaning. */
    Box *boxes;
    Box *needs;    /* by argument, if there are windows: what other arrays read of each */
    Map strict;    /* from each of the algorithm's definitions to its strict form */
    RunRules runs; /* the language's, unless a check wants others */
    /* If the algorithm is specialised: the bounds of the original, and what was assumed of it. */
    const struct Bounds *original;
    const Expr *assumed;
} Bounds;

/* The box within which the array's range checks were made, even if a schedule made the array. NULL
 * for a copy of padding, which has none. */
const Box *bounds_checked_box(const Bounds *bounds, const Array *array);

/* NULL after errors. */
Bounds *bounds_analyse(Arena *arena, const Algorithm *algorithm, Diagnostics *diagnostics);
/* The bounds of the algorithm under an invariant condition, what was assumed before, and its own
 * requirements. They are the original's if nothing is gained, or if every such call would fail. */
const Bounds *bounds_specialise(Arena *arena, const Bounds *bounds, const Expr *condition,
                                bool callers_know);

static inline const Bounds *bounds_original(const Bounds *bounds)
{
    return bounds->original ? bounds->original : bounds;
}
