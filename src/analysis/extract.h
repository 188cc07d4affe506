/* Makes a reduction that stands inside a strict definition an array of its own: the inverse of
 * definition_inline. */
#pragma once

#include "analysis/bounds.h"

typedef struct {
    const Expr *expr; /* an EXPR_REDUCE */
    Exprs elements;   /* that one, and those for the other elements of a tuple */
    const char *name; /* what follows `extract`: "k", or "k:1" if several bind a `k` */
    VEC(Step) around; /* the steps of the definition, and of other reductions, that it stands in */
    bool repeated;    /* it stands in several reductions, which are not in `around` */
    bool keeps_type;  /* even if a narrower one would hold it */
    Variables free;   /* the enclosing variables that it uses, outermost first */
} NestedReduction;

typedef VEC(NestedReduction) NestedReductions;

/* At any depth, from left to right, so each comes before those in it. Extracting one renumbers
 * those that share its variable's name, and takes away those in it. */
NestedReductions definition_nested_reductions(Arena *arena, const Definition *definition);
/* The one of its variables that has the name, or NULL. */
const Variable *reduction_variable(const Expr *reduce, const char *name);

/* The calls of maths functions in its values, but not in a reduction, that vary; each after those
 * in its arguments. With a name, only the calls of that function. */
Exprs definition_calls(Arena *arena, const Definition *definition, const char *name);

typedef struct {
    const Group *group;       /* NULL if the reduction must stay where it is */
    const Definition *reader; /* which reads the group in its place */
    const char *obstacle;     /* why it must stay: "it reads f, which is being updated" */
    Span cause;
    const Expr *read; /* of the first new array, where it stands in the reader */
    int shift;        /* of that array's sum, if it is narrowed (sums.h) */
    bool is_masked;   /* its box holds points whose reads are masked */
} Extraction;

static inline Extraction obstructed(const char *obstacle, Span cause)
{
    return (Extraction){.obstacle = obstacle, .cause = cause};
}

/* The new array is called `name`, and any more of its group are numbered after it. It changes no
 * tree, so it also serves to ask whether `extract` would be refused. */
Extraction definition_extract(const Bounds *bounds, const Definition *definition,
                              const NestedReduction *nested, const char *name, Span span);
/* The same for any part of the definition's values that stands in no reduction. */
Extraction definition_extract_part(const Bounds *bounds, const Definition *definition,
                                   const Expr *part, const char *name, Span span);
/* Whether a new group can be computed all over its box without failing, or taking very long. */
bool group_is_safe_everywhere(const Bounds *bounds, const Group *group);
