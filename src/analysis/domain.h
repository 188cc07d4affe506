/* The points at which an expression is evaluated, and the part of an array that it then touches. */
#pragma once

#include "affine/hull.h"
#include "analysis/translate.h"

/* [start, end) */
typedef struct {
    const Index *start, *end;
} Interval;

/* Nothing is needed unless `live` is positive and every interval has something in it. */
typedef struct Box {
    int rank;
    Interval *intervals;
    const Index *live;
} Box;

typedef struct VariableHull VariableHull;

/* A value: each function below gives a new one. */
typedef struct {
    Translator *translator;
    const Facts *facts;           /* about what does not vary, given that there is a point at all */
    const VariableHull *bindings; /* each variable's hull */
    Indexes conditions;           /* at least 0 at every point, beyond what the hulls say */
    const Index *live;            /* there is no point unless this is positive */
} Domain;

Domain domain_bind(Domain domain, const Variable *variable, Hull hull);
/* With a step's variable running over its range, as far as that lies in `within`. */
Domain domain_step(Domain domain, Step step, Hull within);
/* Only the points where a strict bool holds. */
Domain domain_assume(Domain domain, const Expr *condition);
/* The steps of a loop, which may be NULL, and of those around it. `now` may be NULL, or give some
 * of the loops the one form that their variable has. */
Domain domain_of_repeat(Translator *translator, const Facts *facts, const Repeat *repeat,
                        const Map *now);
/* With a definition's pure variables, running over a box of its arrays. */
Domain domain_over_box(Domain domain, const Definition *definition, Box box);
/* The same, at every step of the loops that the definition is in. */
Domain domain_of_box(Translator *translator, const Facts *facts, const Definition *definition,
                     Box box);

/* The hull of a bound variable. */
Hull domain_variable(Domain domain, const Variable *variable);
/* Bounds on a form, in terms of what does not vary. */
Hull domain_hull(Domain domain, const Index *index);
/* The same, if no wide arithmetic on variables wraps. Appends forms that are at least 0 if none
 * does. */
Hull domain_hull_unwrapped(Domain domain, const Index *index, Indexes *provided);
/* Whether the form takes both ends of its hull at some point. */
bool domain_is_exact(Domain domain, const Index *index);
/* True only if 0 <= index < extent at every point. */
bool domain_within(Domain domain, const Index *index, const Index *extent);
/* Whether the two forms have a varying symbol in common. */
bool forms_share_variable(Affine *affine, const Index *a, const Index *b);

/* Is shown each read in a strict expression, with the points at which it happens. */
typedef void ReadVisitor(void *context, const Expr *read, Domain domain);
/* Visits the reads of an unpadded definition. `domain` has its pure variables, and `within` bounds
 * each step further, if it is not NULL. Returns the domain of its steps. */
Domain definition_visit_reads(const Definition *definition, Domain domain, const Hull *within,
                              ReadVisitor *visit, void *context);

/* Visits those of an expression. */
void expr_visit_reads(const Expr *expr, Domain domain, ReadVisitor *visit, void *context);

/* Forms that are positive where both are, and where either is; 1 where that is certain. */
const Index *live_both(Affine *affine, const Facts *facts, const Index *a, const Index *b);
const Index *live_either(Affine *affine, const Facts *facts, const Index *a, const Index *b);

Hull interval_hull(Affine *affine, Interval interval);
/* The hull must have both ends. */
Interval hull_interval(Affine *affine, Hull hull);
const Index *interval_extent(Affine *affine, Interval interval);
/* NULL unless the hull has both ends. */
const Index *hull_extent(Affine *affine, Hull hull);
/* Positive if anything in the box is needed. */
const Index *box_occupied(Affine *affine, const Facts *facts, Box box);
