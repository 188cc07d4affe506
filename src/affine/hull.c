#include "affine/hull.h"

#include <stdlib.h>

typedef struct {
    Affine *affine;
    const Facts *facts;
    SymbolHull *hull_of;
    void *context;
    Map done; /* by atom */
} HullFinder;

typedef const Index *Choice(Affine *affine, const Index *a, const Index *b);

/* The choice between two bounds, of which a missing one always wins. */
static const Index *choose_loosely(Affine *affine, const Facts *facts, Choice *choice,
                                   const Index *a, const Index *b)
{
    return a && b ? facts_simplify(affine, facts, choice(affine, a, b)) : NULL;
}

/* The same where a missing one never wins. */
static const Index *choose_tightly(Affine *affine, const Facts *facts, Choice *choice,
                                   const Index *a, const Index *b)
{
    if (!a || !b)
        return a ? a : b;
    return choose_loosely(affine, facts, choice, a, b);
}

Hull hull_intersect(Affine *affine, const Facts *facts, Hull a, Hull b)
{
    return (Hull){choose_tightly(affine, facts, index_max, a.least, b.least),
                  choose_tightly(affine, facts, index_min, a.most, b.most)};
}

Hull hull_union(Affine *affine, const Facts *facts, Hull a, Hull b)
{
    return (Hull){choose_loosely(affine, facts, index_min, a.least, b.least),
                  choose_loosely(affine, facts, index_max, a.most, b.most)};
}

static Hull point(const Index *index)
{
    return (Hull){index, index};
}

static bool is_point(Hull hull)
{
    return hull.least && hull.least == hull.most;
}

static bool is_at_least(const HullFinder *finder, const Index *index, int64_t bound)
{
    return index &&
           facts_prove(finder->affine, finder->facts, index_constant(finder->affine, bound), index);
}

static Hull join(const HullFinder *finder, Hull a, Hull b)
{
    return hull_union(finder->affine, finder->facts, a, b);
}

/* An operation that rises with its first operand when the second, `b`, is at least 0, and else
 * falls. */
static Hull apply_monotone(const HullFinder *finder, const Atom *atom, Hull a, const Index *b)
{
    Hull ends = {a.least ? index_rebuild(finder->affine, atom, a.least, b) : NULL,
                 a.most ? index_rebuild(finder->affine, atom, a.most, b) : NULL};
    return is_at_least(finder, b, 0) ? ends : join(finder, point(ends.least), point(ends.most));
}

/* The same, with `b` anywhere between its ends. */
static Hull apply_at_both_ends(const HullFinder *finder, const Atom *atom, Hull a, Hull b)
{
    Hull at_most = apply_monotone(finder, atom, a, b.most);
    return join(finder, apply_monotone(finder, atom, a, b.least), at_most);
}

static Hull hull_of_product(const HullFinder *finder, const Atom *atom, Hull a, Hull b)
{
    if (is_point(a))
        return apply_monotone(finder, atom, b, a.least);
    if (!b.least || !b.most)
        return (Hull){0};
    return apply_at_both_ends(finder, atom, a, b);
}

static Hull hull_of_quotient(const HullFinder *finder, const Atom *atom, Hull a, Hull b)
{
    if (is_point(b) || (b.most && is_at_least(finder, b.least, 1)))
        return apply_at_both_ends(finder, atom, a, b);
    Hull hull = join(finder, a, point(index_constant(finder->affine, 0)));
    if (is_at_least(finder, b.least, 0))
        return hull;
    if (!hull.least || !hull.most)
        return (Hull){0};
    return join(finder, hull,
                (Hull){index_scale(finder->affine, hull.most, -1),
                       index_scale(finder->affine, hull.least, -1)});
}

static Hull hull_of_remainder(const HullFinder *finder, Hull a, Hull b)
{
    Affine *affine = finder->affine;
    if (is_point(b) && a.least && a.most && is_at_least(finder, b.least, 1)) {
        const Index *first =
            facts_simplify(affine, finder->facts, index_mod(affine, a.least, b.least));
        const Index *last = index_add(affine, first, index_sub(affine, a.most, a.least));
        if (is_at_least(finder, index_sub(affine, b.least, last), 1))
            return (Hull){first, last};
    }
    Hull inside = {b.least ? index_offset(affine, b.least, 1) : NULL,
                   b.most ? index_offset(affine, b.most, -1) : NULL};
    return join(finder, inside, point(index_constant(affine, 0)));
}

static Hull find_hull(HullFinder *finder, const Index *index);

bool atom_is_fold(Affine *affine, const Atom *atom, Fold *fold)
{
    for (int side = 0; side < 2 && atom->kind == ATOM_MIN; side++) {
        const Atom *remainder = index_atom(side ? atom->b : atom->a);
        if (!remainder || remainder->kind != ATOM_MOD)
            continue;
        *fold = (Fold){remainder->a, remainder->b, index_add(affine, atom->a, atom->b)};
        if (range_within(index_sub(affine, fold->period, fold->top)->range, (Range){0, 1}))
            return true;
    }
    return false;
}

const Index *fold_least(Affine *affine, const Facts *facts, Fold fold, const Index *least,
                        const Index *length)
{
    const Index *first = index_mod(affine, least, fold.period);
    const Index *after = index_sub(affine, fold.top, index_add(affine, first, length));
    const Index *lower = index_min(affine, first, after);
    return facts_simplify(affine, facts, index_max(affine, index_constant(affine, 0), lower));
}

static bool hull_of_fold(HullFinder *finder, const Atom *atom, Hull *hull)
{
    Affine *affine = finder->affine;
    Fold fold;
    if (!atom_is_fold(affine, atom, &fold) || !is_point(find_hull(finder, fold.period)) ||
        !is_point(find_hull(finder, fold.top)) || !is_at_least(finder, fold.top, 0))
        return false;
    Hull x = find_hull(finder, fold.x);
    *hull =
        (Hull){index_constant(affine, 0), index_div(affine, fold.top, index_constant(affine, 2))};
    if (x.least && x.most) {
        const Index *length = index_sub(affine, x.most, x.least);
        const Index *low = fold_least(affine, finder->facts, fold, x.least, length);
        *hull = hull_intersect(affine, finder->facts, *hull,
                               (Hull){low, index_add(affine, low, length)});
    }
    return true;
}

static Hull hull_of_compound(HullFinder *finder, const Atom *atom)
{
    Affine *affine = finder->affine;
    Hull a = find_hull(finder, atom->a), b = atom->b ? find_hull(finder, atom->b) : (Hull){0},
         folded;
    if (is_point(a) && (!atom->b || is_point(b)))
        return point(index_rebuild(affine, atom, a.least, b.least));
    switch (atom->kind) {
    case ATOM_MIN:
        if (hull_of_fold(finder, atom, &folded))
            return folded;
        return (Hull){choose_loosely(affine, finder->facts, index_min, a.least, b.least),
                      choose_tightly(affine, finder->facts, index_min, a.most, b.most)};
    case ATOM_MAX:
        return (Hull){choose_tightly(affine, finder->facts, index_max, a.least, b.least),
                      choose_loosely(affine, finder->facts, index_max, a.most, b.most)};
    case ATOM_DIV:
        return hull_of_quotient(finder, atom, a, b);
    case ATOM_MOD:
        return hull_of_remainder(finder, a, b);
    case ATOM_MUL:
        return hull_of_product(finder, atom, a, b);
    default:
        return apply_monotone(finder, atom, a, NULL);
    }
}

static Hull find_atom_hull(HullFinder *finder, const Atom *atom)
{
    Hull hull;
    if (atom->kind == ATOM_SYMBOL)
        return finder->hull_of(finder->context, atom, &hull)
                   ? hull
                   : point(index_of_atom(finder->affine, atom));
    const Hull *done = map_get(&finder->done, atom);
    if (done)
        return *done;
    hull = hull_of_compound(finder, atom);
    map_put(&finder->done, atom, arena_copy(finder->affine->arena, &hull, sizeof hull));
    return hull;
}

static const Index *add_bound(Affine *affine, const Index *sum, int64_t factor, const Index *bound)
{
    return sum && bound ? index_add_scaled(affine, sum, factor, bound) : NULL;
}

static Hull find_hull(HullFinder *finder, const Index *index)
{
    Hull sum = point(index_constant(finder->affine, index->constant));
    for (int i = 0; i < index->count; i++) {
        int64_t factor = index->terms[i].coefficient;
        Hull part = find_atom_hull(finder, index->terms[i].atom);
        sum.least =
            add_bound(finder->affine, sum.least, factor, factor > 0 ? part.least : part.most);
        sum.most = add_bound(finder->affine, sum.most, factor, factor > 0 ? part.most : part.least);
    }
    return sum;
}

Hull index_hull(Affine *affine, const Facts *facts, const Index *index, SymbolHull *hull_of,
                void *context)
{
    return find_hull(&(HullFinder){affine, facts, hull_of, context, {.arena = affine->arena}},
                     index);
}

typedef struct {
    const Atom *symbol;
    Hull hull;
} OneSymbol;

static bool hull_of_one(void *context, const Atom *symbol, Hull *hull)
{
    const OneSymbol *one = context;
    *hull = one->hull;
    return symbol == one->symbol;
}

Hull index_hull_over(Affine *affine, const Facts *facts, const Index *index, const Index *symbol,
                     Hull over)
{
    return index_hull(affine, facts, index, hull_of_one, &(OneSymbol){index_atom(symbol), over});
}

/* A bound on a quotient, clamped so that it can be multiplied by the divisor. No dividend is large
 * enough to tell the difference. */
static const Index *keep_scalable(Affine *affine, const Facts *facts, const Index *bound,
                                  int64_t divisor)
{
    int64_t limit = (INT64_C(1) << 61) / divisor + 1;
    const Index *most = index_constant(affine, limit), *least = index_constant(affine, -limit);
    const Index *above =
        facts_prove(affine, facts, least, bound) ? bound : index_max(affine, bound, least);
    return facts_prove(affine, facts, bound, most) ? above : index_min(affine, above, most);
}

bool index_solve(Affine *affine, const Facts *facts, const Index *condition, const Index *symbol,
                 Hull *hull)
{
    int at = -1, uses = 0;
    for (int i = 0; i < condition->count; i++) {
        const Term *term = &condition->terms[i];
        if (!atom_uses(term->atom, symbol))
            continue;
        if (term_is_lesser_of_sides(*term) && facts_allow_sides(affine, facts, *term)) {
            const Index *a = index_replace_term(affine, condition, i, term->atom->a);
            bool first = index_solve(affine, facts, a, symbol, hull);
            const Index *b = index_replace_term(affine, condition, i, term->atom->b);
            return index_solve(affine, facts, b, symbol, hull) && first;
        }
        at = i;
        uses++;
    }
    if (uses != 1)
        return uses == 0 && facts_prove(affine, facts, index_constant(affine, 0), condition);

    /* c x + r >= 0 is x >= -(r // c) if c is positive, and else x <= r // -c. */
    const Term *term = &condition->terms[at];
    bool lower = term->coefficient > 0;
    const Index *bound = index_div(affine, index_without(affine, condition, at),
                                   index_constant(affine, llabs(term->coefficient)));
    if (term->atom->kind == ATOM_SYMBOL) {
        *hull = hull_intersect(affine, facts, *hull,
                               lower ? (Hull){index_scale(affine, bound, -1), NULL}
                                     : (Hull){NULL, bound});
        return true;
    }
    const Index *divisor = term->atom->b;
    if (term->atom->kind != ATOM_DIV || !index_is_constant(divisor) || divisor->constant < 1)
        return false;
    bound = keep_scalable(affine, facts, bound, divisor->constant);
    const Index *rest = index_offset(affine, index_scale(affine, bound, divisor->constant),
                                     lower ? 0 : divisor->constant - 1);
    return index_solve(affine, facts, index_add_scaled(affine, rest, lower ? 1 : -1, term->atom->a),
                       symbol, hull);
}
