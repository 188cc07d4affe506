#include "analysis/folds.h"

#include <stdlib.h>

enum { FAR = 1 << 16, DEEPEST = 16 }; /* FAR stands for any greater distance */

/* factor * fold + rest */
typedef struct {
    int64_t factor;
    Fold fold;
    const Index *rest;
} Folded;

/* least..least + width, which holds a form's values unless the width is FAR. */
typedef struct {
    const Index *least;
    int64_t width;
} Cover;

typedef struct {
    Affine *affine;
    const Facts *facts;
    int depth;
} Ruler;

static bool find_fold(Affine *affine, const Index *form, Folded *folded)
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
static int64_t distance(Ruler ruler, const Index *index)
{
    return wide_min(wide_max(facts_most(ruler.affine, ruler.facts, index), 0), FAR);
}

static int64_t combine(int64_t factor, int64_t inner, int64_t rest)
{
    return int_min(llabs(factor) * inner + rest, FAR);
}

/* Nothing is read through the pad of an empty array. */
static Ruler ruler_within(Ruler ruler, Fold fold)
{
    Affine *affine = ruler.affine;
    return (Ruler){affine, facts_assume(affine, ruler.facts, index_constant(affine, 0), fold.top),
                   ruler.depth + 1};
}

static Cover cover(Ruler ruler, Probe probe)
{
    Affine *affine = ruler.affine;
    Folded folded;
    if (ruler.depth == DEEPEST || !find_fold(affine, probe.subscript, &folded)) {
        Hull hull = domain_hull(probe.domain, probe.subscript);
        return (Cover){hull.least, hull.least && hull.most
                                       ? distance(ruler, index_sub(affine, hull.most, hull.least))
                                       : FAR};
    }
    ruler = ruler_within(ruler, folded.fold);
    Cover x = cover(ruler, (Probe){folded.fold.x, probe.domain}),
          rest = cover(ruler, (Probe){folded.rest, probe.domain});
    if (combine(folded.factor, x.width, rest.width) == FAR)
        return (Cover){NULL, FAR};
    const Index *low =
        fold_least(affine, ruler.facts, folded.fold, x.least, index_constant(affine, x.width));
    return (Cover){index_add_scaled(affine, rest.least, folded.factor,
                                    index_offset(affine, low, folded.factor < 0 ? x.width : 0)),
                   combine(folded.factor, x.width, rest.width)};
}

/* Restates a form as `model` is stated, if it lies where that fold changes nothing. */
static bool fold_needlessly(Ruler ruler, Probe probe, Folded model, Folded *folded)
{
    Affine *affine = ruler.affine;
    const Index *last = index_div(affine, model.fold.top, index_constant(affine, 2));
    for (int i = 0; i < 2 && model.factor == 1; i++) {
        *folded = model;
        folded->rest = index_constant(affine, i * probe.subscript->constant);
        folded->fold.x = index_sub(affine, probe.subscript, folded->rest);
        if (domain_within(probe.domain, folded->fold.x, index_offset(affine, last, 1)))
            return true;
    }
    return false;
}

/* How far a probe's values may lie from those that the base's subscript takes, as each of its
 * innermost parts runs over its cover. */
static int64_t stray(Ruler ruler, Probe probe, Probe base)
{
    Affine *affine = ruler.affine;
    Folded own, other;
    if (ruler.depth == DEEPEST)
        return FAR;
    bool folds = find_fold(affine, probe.subscript, &own);
    if (!find_fold(affine, base.subscript, &other)) {
        Cover a = cover(ruler, probe), b = cover(ruler, base);
        if (a.width == FAR || b.width == FAR)
            return FAR;
        const Index *gap = index_sub(affine, a.least, b.least);
        int64_t below = distance(ruler, index_scale(affine, gap, -1));
        return int_max(below, distance(ruler, index_offset(affine, gap, a.width - b.width)));
    }
    if ((!folds && !fold_needlessly(ruler, probe, other, &own)) || own.factor != other.factor ||
        own.fold.period != other.fold.period || own.fold.top != other.fold.top)
        return FAR;
    ruler = ruler_within(ruler, own.fold);
    int64_t inner =
        stray(ruler, (Probe){own.fold.x, probe.domain}, (Probe){other.fold.x, base.domain});
    return combine(own.factor, inner,
                   stray(ruler, (Probe){own.rest, probe.domain}, (Probe){other.rest, base.domain}));
}

void cluster_add(Cluster *cluster, const Index *subscript, Domain domain)
{
    Affine *affine = translator_affine(domain.translator);
    int depth = 0;
    for (Folded folded = {.fold.x = subscript}; find_fold(affine, folded.fold.x, &folded);)
        depth++;
    if (depth > cluster->depth)
        *cluster = (Cluster){cluster->probes, .base = cluster->probes.count, .depth = depth};
    VEC_PUSH(affine->arena, cluster->probes, (Probe){subscript, domain});
}

Hull cluster_shorten(Cluster *cluster, const Facts *facts, Hull hull)
{
    Probe base = cluster->probes.items[cluster->base];
    Ruler ruler = {translator_affine(base.domain.translator), facts};
    if (!cluster->depth || cluster->reach == FAR || !hull.least || !hull.most ||
        distance(ruler, index_sub(ruler.affine, hull.most, hull.least)) < FAR)
        return hull;
    Cover held = cover(ruler, base);
    cluster->reach = held.width == FAR ? FAR : cluster->reach;
    while (cluster->reach < FAR && cluster->measured < cluster->probes.count)
        cluster->reach =
            int_max(cluster->reach, stray(ruler, cluster->probes.items[cluster->measured++], base));
    if (cluster->reach == FAR)
        return hull;
    return (Hull){index_offset(ruler.affine, held.least, -cluster->reach),
                  index_offset(ruler.affine, held.least, held.width + cluster->reach)};
}
