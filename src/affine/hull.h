/* Symbolic bounds on a form while some of its symbols run over intervals. */
#pragma once

#include "affine/facts.h"

/* Both inclusive; NULL where there is no bound. */
typedef struct {
    const Index *least, *most;
} Hull;

/* Whether the symbol varies, and if so over what. */
typedef bool SymbolHull(void *context, const Atom *symbol, Hull *hull);

/* Bounds in terms of the symbols that do not vary, right whenever no interval is empty. */
Hull index_hull(Affine *affine, const Facts *facts, const Index *index, SymbolHull *hull_of,
                void *context);
/* The same, for one symbol. */
Hull index_hull_over(Affine *affine, const Facts *facts, const Index *index, const Index *symbol,
                     Hull over);

/* Simplified, and taking NULL as no bound: the tighter or the looser of two. */
Hull hull_intersect(Affine *affine, const Facts *facts, Hull a, Hull b);
Hull hull_union(Affine *affine, const Facts *facts, Hull a, Hull b);

/* min(m, top - m), where m = x % period and top is the period or one less. It folds x back and
 * forth as reflecting pads do, and its values are never further apart than those of x. */
typedef struct {
    const Index *x, *period, *top;
} Fold;

bool atom_is_fold(Affine *affine, const Atom *atom, Fold *fold);
/* With x in least..=least + length, and top >= 0, the fold lies at most `length` above this. */
const Index *fold_least(Affine *affine, const Facts *facts, Fold fold, const Index *least,
                        const Index *length);

/* Narrows `hull`, which holds `symbol`, to where `condition` can be at least 0. The bounds use only
 * the condition's other symbols. Returns whether the condition then holds all over it; if not, the
 * hull is right but may be as it was. */
bool index_solve(Affine *affine, const Facts *facts, const Index *condition, const Index *symbol,
                 Hull *hull);

/* True only if the form never falls as the symbol rises, going by its shape. */
bool index_never_falls(Affine *affine, const Facts *facts, const Index *index, const Index *symbol);
