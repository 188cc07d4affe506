/* Rewrites a kernel under what is known at each point: index arithmetic takes its canonical form,
 * decided comparisons and masks go, and gathers and scatters of blocks become loads and stores. */
#pragma once

#include "ir/rewrite.h"
#include "lower/forms.h"

typedef struct {
    Rewriter *rewriter;
    Forms *forms;
    Affine *affine;
    Map facts; /* by source region: what is known at the op that the rewrite has reached in it */
    Map tests; /* bools worked out again, by source value and new region */
} Simplifier;

/* `hook` must call simplifier_op for whatever it does not take. */
void simplifier_start(Simplifier *simplifier, const Kernel *kernel, RewriteHook *hook, void *pass);
/* Rewrites any op. */
void simplifier_op(Simplifier *simplifier, const Op *op);

const Facts *simplifier_facts(const Simplifier *simplifier, const Region *region);
/* Says what is known on entering a region that the caller is about to splice. */
void simplifier_enter(Simplifier *simplifier, const Region *region, const Facts *facts);
/* A form of the source's values, in the new kernel. Its axes are those of a tile of this rank. */
Value *simplifier_emit(Simplifier *simplifier, const Index *index, int rank);
/* Whether the op compares two indexes, and if so which forms: the result is `a <= b`, `a == b` or
 * `a != b`. */
bool simplifier_comparison(Simplifier *simplifier, const Op *op, Operation *operation,
                           const Index **a, const Index **b);
