#include "analysis/folds.h"

#include <stdlib.h>

enum { FAR = 1 << 16, DEEPEST = 16 }; /* FAR stands for any greater distance */

/* factor * fold + rest */
typedef struct {
    int64_t factor;
    Fold fold;
    const Index *rest;
} FoldTerm;

/* least..least + width, which holds a form's values unless the width is FAR. */
typedef struct {
    const Index *least;
    int64_t width;
} BoundedHull;

typedef struct {
    Affine *affine;
    const Facts *facts;
    int depth;
} FoldContext;

static bool find_fold(Affine *affine, const Index *form, FoldTerm *folded)
{
    for (int i = form->count - 1; i >= 0; i--) {
        Term term = form->terms[i];
        if (term.coefficient > -FAR && term.coefficient < FAR &&
            atom_is_fold(affine, term.atom, &folded->fold) && folded->fold.period->level <= 0) {
            folded->factor = term.coefficient;
            folded->rest = index_without(affine, form, i);
            return true;
        }
    }
    return false;
}

/* How far `index` can be above 0. */
static int64_t distance(FoldContext context, const Index *index)
{
    return wide_min(wide_max(facts_most(context.affine, context.facts, index), 0), FAR);
}

static int64_t combine(int64_t factor, int64_t inner, int64_t rest)
{
    return int_min(llabs(factor) * inner + rest, FAR);
}

/* Nothing is read through the pad of an empty array. */
static FoldContext context_within(FoldContext context, Fold fold)
{
    Affine *affine = context.affine;
    return (FoldContext){affine,
                         facts_assume(affine, context.facts, index_constant(affine, 0), fold.top),
                         context.depth + 1};
}

static BoundedHull bounded_hull(FoldContext context, DomainSubscript read)
{
    Affine *affine = context.affine;
    FoldTerm folded;
    if (context.depth == DEEPEST || !find_fold(affine, read.subscript, &folded)) {
        Hull hull = domain_hull(read.domain, read.subscript);
        return (BoundedHull){hull.least,
                             hull.least && hull.most
                                 ? distance(context, index_sub(affine, hull.most, hull.least))
                                 : FAR};
    }
    context = context_within(context, folded.fold);
    BoundedHull x = bounded_hull(context, (DomainSubscript){folded.fold.x, read.domain}),
                rest = bounded_hull(context, (DomainSubscript){folded.rest, read.domain});
    if (combine(folded.factor, x.width, rest.width) == FAR)
        return (BoundedHull){NULL, FAR};
    const Index *low =
        fold_least(affine, context.facts, folded.fold, x.least, index_constant(affine, x.width));
    return (BoundedHull){
        index_add_scaled(affine, rest.least, folded.factor,
                         index_offset(affine, low, folded.factor < 0 ? x.width : 0)),
        combine(folded.factor, x.width, rest.width)};
}

/* Restates a form as `model` is stated, if it lies where that fold changes nothing. */
static bool fold_needlessly(FoldContext context, DomainSubscript read, FoldTerm model,
                            FoldTerm *folded)
{
    Affine *affine = context.affine;
    const Index *last = index_div(affine, model.fold.top, index_constant(affine, 2));
    for (int i = 0; i < 2 && model.factor == 1; i++) {
        *folded = model;
        folded->rest = index_constant(affine, i * read.subscript->constant);
        folded->fold.x = index_sub(affine, read.subscript, folded->rest);
        if (domain_within(read.domain, folded->fold.x, index_offset(affine, last, 1)))
            return true;
    }
    return false;
}

/* How far a probe's values may lie from those that the base's subscript takes, as each of its
 * innermost parts runs over its cover. */
static int64_t greatest_distance(FoldContext context, DomainSubscript read, DomainSubscript base)
{
    Affine *affine = context.affine;
    FoldTerm own, other;
    if (context.depth == DEEPEST)
        return FAR;
    bool folds = find_fold(affine, read.subscript, &own);
    if (!find_fold(affine, base.subscript, &other)) {
        BoundedHull a = bounded_hull(context, read), b = bounded_hull(context, base);
        if (a.width == FAR || b.width == FAR)
            return FAR;
        const Index *gap = index_sub(affine, a.least, b.least);
        int64_t below = distance(context, index_scale(affine, gap, -1));
        return int_max(below, distance(context, index_offset(affine, gap, a.width - b.width)));
    }
    if ((!folds && !fold_needlessly(context, read, other, &own)) || own.factor != other.factor ||
        own.fold.period != other.fold.period || own.fold.top != other.fold.top)
        return FAR;
    context = context_within(context, own.fold);
    int64_t inner = greatest_distance(context, (DomainSubscript){own.fold.x, read.domain},
                                      (DomainSubscript){other.fold.x, base.domain});
    return combine(own.factor, inner,
                   greatest_distance(context, (DomainSubscript){own.rest, read.domain},
                                     (DomainSubscript){other.rest, base.domain}));
}

void cluster_add(ReflectedReads *cluster, const Index *subscript, Domain domain)
{
    Affine *affine = translator_affine(domain.translator);
    int depth = 0;
    for (FoldTerm folded = {.fold.x = subscript}; find_fold(affine, folded.fold.x, &folded);)
        depth++;
    if (depth > cluster->depth)
        *cluster = (ReflectedReads){cluster->reads, .base = cluster->reads.count, .depth = depth};
    VEC_PUSH(affine->arena, cluster->reads, (DomainSubscript){subscript, domain});
}

Hull cluster_shorten(ReflectedReads *cluster, const Facts *facts, Hull hull)
{
    DomainSubscript base = cluster->reads.items[cluster->base];
    FoldContext context = {translator_affine(base.domain.translator), facts};
    if (!cluster->depth || cluster->reach == FAR || !hull.least || !hull.most ||
        distance(context, index_sub(context.affine, hull.most, hull.least)) < FAR)
        return hull;
    BoundedHull held = bounded_hull(context, base);
    cluster->reach = held.width == FAR ? FAR : cluster->reach;
    while (cluster->reach < FAR && cluster->measured < cluster->reads.count)
        cluster->reach =
            int_max(cluster->reach,
                    greatest_distance(context, cluster->reads.items[cluster->measured++], base));
    if (cluster->reach == FAR)
        return hull;
    return (Hull){index_offset(context.affine, held.least, -cluster->reach),
                  index_offset(context.affine, held.least, held.width + cluster->reach)};
}
