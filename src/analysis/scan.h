/* Updates that read back what their earlier steps wrote. */
#pragma once

#include "analysis/translate.h"

/* An update whose one step runs along a dimension, and whose value joins `prior`, the element of
 * the step before, to what does not depend on that:
 *
 *     operation(factor * prior, term)
 *
 * The operation is associative, so that neighbouring steps can be taken at once. */
typedef struct {
    const Variable *step;
    Operation operation;
    const Expr *prior;
    const Expr *factor; /* NULL for 1; only a sum has one */
    const Expr *term;
    Scalar neutral; /* the term that changes nothing */
    bool rounds;    /* another grouping of the steps may give other bits */
} Scan;

/* Whether a strict definition is a scan, and if so its parts. */
bool definition_scan(ExprPool *pool, const Definition *definition, Scan *scan);

/* An update whose first step runs along a dimension, in a range that no loop changes, and that
 * reads its arrays there no further on than it writes them. */
typedef struct {
    int64_t offset;   /* what it writes, less its step */
    int64_t lookback; /* how many elements behind that it may read */
    bool reverse;
} Sweep;

bool definition_sweep(Arena *arena, const Definition *definition, int dimension, Sweep *sweep);

/* How many neighbouring values of an update's last step may be taken at once, since none reads what
 * an earlier one writes, and they write different elements or scatter; INT64_MAX for any number. */
int64_t definition_independent_steps(Translator *translator, const Definition *definition);
