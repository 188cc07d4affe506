/* What the parts of bounds_analyse share. */
#pragma once

#include "analysis/bounds.h"
#include "analysis/need.h"

/* What is known of a group while its readers are being analysed. */
typedef struct {
    Need need;
    const Definition *reader; /* the last to widen the need */
    const Span *site;         /* where it did */
} GroupNeed;

typedef struct {
    Arena *arena;
    Bounds *bounds;
    Affine *affine;
    ExprPool *pool;
    Diagnostics *diagnostics;
    Map demands;       /* by group */
    Map sites;         /* from a strict read to where it was first written */
    Map harmless;      /* strict forms of expressions that read nothing */
    Map reported;      /* the places of errors so far */
    int64_t tabulated; /* the entries of all tables so far */
} Analysis;

/* Stands in a message for a number that is known only at run time. */
#define NUMBER "\x7f"

/* An error about one subscript of a read or write. Each is reported once, however often its `fn` is
 * expanded. */
Diagnostic *subscript_error(Analysis *analysis, Span span, int dimension, const char *message);
/* A diagnostic that belongs to no list, to become a check's message. */
Diagnostic *failure_create(Analysis *analysis, Span span, const char *message);
/* Rendered as RangeCheck.message, with `count` numbers. */
const char *failure_message(const Diagnostic *failure, int count);
/* An invariant bool: that no step in working out the invariant form comes near overflowing. */
const Expr *form_is_computable(const Analysis *analysis, const Index *index);
/* Adds an entry check that `slack` is at least 0 wherever `live` is positive, unless it is proven.
 * Returns it if it was added, for its message to be set. */
EntryCheck *entry_check_add(Analysis *analysis, EntryChecks *checks, const Index *live,
                            const Index *slack);
/* Notes the definitions that asked for the group's box, one after another. */
void note_readers(const Analysis *analysis, Diagnostic *diagnostic, const Group *group);

/* Checks on sizes, params and shapes, and whether there is any work. */
void check_arguments(Analysis *analysis);
/* Tells the translator what the arrays that subscripts are read from may hold. */
void bound_values(Analysis *analysis);
/* Once every group has its box: finds the needs, and checks that the windows hold them. */
void check_windows(Analysis *analysis);

/* The strict form of a definition that is computed over `box`. If `classifies`, its subscripts are
 * classed, and errors and entry checks added; if not, every guard is kept as a mask. */
const Definition *definition_make_strict(Analysis *analysis, const Definition *definition, Box box,
                                         bool classifies);
/* A strict definition, with constant tables in place of the maths that can be done now. */
const Definition *definition_tabulate(Analysis *analysis, const Definition *definition);
