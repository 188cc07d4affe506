#include "affine/hull.h"

#include <stdlib.h>

typedef struct {
    Affine *affine;
    const Facts *facts;
    SymbolHull *hull_of;
    void *context;
    Map done; /* by atom */
} Walk;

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

static bool is_at_least(const Walk *walk, const Index *index, int64_t bound)
{
    return index &&
           facts_prove(walk->affine, walk->facts, index_constant(walk->affine, bound), index);
}

static Hull join(const Walk *walk, Hull a, Hull b)
{
    return hull_union(walk->affine, walk->facts, a, b);
}

/* An operation that rises with its first operand when the second, `b`, is at least 0, and else
 * falls. */
static Hull apply_monotone(const Walk *walk, const Atom *atom, Hull a, const Index *b)
{
    Hull ends = {a.least ? index_rebuild(walk->affine, atom, a.least, b) : NULL,
                 a.most ? index_rebuild(walk->affine, atom, a.most, b) : NULL};
    return is_at_least(walk, b, 0) ? ends : join(walk, point(ends.least), point(ends.most));
}

/* The same, with `b` anywhere between its ends. */
static Hull apply_at_both_ends(const Walk *walk, const Atom *atom, Hull a, Hull b)
{
    Hull at_most = apply_monotone(walk, atom, a, b.most);
    return join(walk, apply_monotone(walk, atom, a, b.least), at_most);
}

static Hull hull_of_product(const Walk *walk, const Atom *atom, Hull a, Hull b)
{
    if (is_point(a))
        return apply_monotone(walk, atom, b, a.least);
    if (!b.least || !b.most)
        return (Hull){0};
    return apply_at_both_ends(walk, atom, a, b);
}

static Hull hull_of_quotient(const Walk *walk, const Atom *atom, Hull a, Hull b)
{
    if (is_point(b) || (b.most && is_at_least(walk, b.least, 1)))
        return apply_at_both_ends(walk, atom, a, b);
    Hull hull = join(walk, a, point(index_constant(walk->affine, 0)));
    if (is_at_least(walk, b.least, 0))
        return hull;
    if (!hull.least || !hull.most)
        return (Hull){0};
    return join(walk, hull,
                (Hull){index_scale(walk->affine, hull.most, -1),
                       index_scale(walk->affine, hull.least, -1)});
}

static Hull hull_of_remainder(const Walk *walk, Hull a, Hull b)
{
    Affine *affine = walk->affine;
    if (is_point(b) && a.least && a.most && is_at_least(walk, b.least, 1)) {
        const Index *first =
            facts_simplify(affine, walk->facts, index_mod(affine, a.least, b.least));
        const Index *last = index_add(affine, first, index_sub(affine, a.most, a.least));
        if (is_at_least(walk, index_sub(affine, b.least, last), 1))
            return (Hull){first, last};
    }
    Hull inside = {b.least ? index_offset(affine, b.least, 1) : NULL,
                   b.most ? index_offset(affine, b.most, -1) : NULL};
    return join(walk, inside, point(index_constant(affine, 0)));
}

static Hull walk_index(Walk *walk, const Index *index);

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

static bool hull_of_fold(Walk *walk, const Atom *atom, Hull *hull)
{
    Affine *affine = walk->affine;
    Fold fold;
    if (!atom_is_fold(affine, atom, &fold) || !is_point(walk_index(walk, fold.period)) ||
        !is_point(walk_index(walk, fold.top)) || !is_at_least(walk, fold.top, 0))
        return false;
    Hull x = walk_index(walk, fold.x);
    *hull =
        (Hull){index_constant(affine, 0), index_div(affine, fold.top, index_constant(affine, 2))};
    if (x.least && x.most) {
        const Index *length = index_sub(affine, x.most, x.least);
        const Index *low = fold_least(affine, walk->facts, fold, x.least, length);
        *hull =
            hull_intersect(affine, walk->facts, *hull, (Hull){low, index_add(affine, low, length)});
    }
    return true;
}

static Hull hull_of_compound(Walk *walk, const Atom *atom)
{
    Affine *affine = walk->affine;
    Hull a = walk_index(walk, atom->a), b = atom->b ? walk_index(walk, atom->b) : (Hull){0}, folded;
    if (is_point(a) && (!atom->b || is_point(b)))
        return point(index_rebuild(affine, atom, a.least, b.least));
    switch (atom->kind) {
    case ATOM_MIN:
        if (hull_of_fold(walk, atom, &folded))
            return folded;
        return (Hull){choose_loosely(affine, walk->facts, index_min, a.least, b.least),
                      choose_tightly(affine, walk->facts, index_min, a.most, b.most)};
    case ATOM_MAX:
        return (Hull){choose_tightly(affine, walk->facts, index_max, a.least, b.least),
                      choose_loosely(affine, walk->facts, index_max, a.most, b.most)};
    case ATOM_DIV:
        return hull_of_quotient(walk, atom, a, b);
    case ATOM_MOD:
        return hull_of_remainder(walk, a, b);
    case ATOM_MUL:
        return hull_of_product(walk, atom, a, b);
    default:
        return apply_monotone(walk, atom, a, NULL);
    }
}

static Hull walk_atom(Walk *walk, const Atom *atom)
{
    Hull hull;
    if (atom->kind == ATOM_SYMBOL)
        return walk->hull_of(walk->context, atom, &hull) ? hull
                                                         : point(index_of_atom(walk->affine, atom));
    const Hull *done = map_get(&walk->done, atom);
    if (done)
        return *done;
    hull = hull_of_compound(walk, atom);
    map_put(&walk->done, atom, arena_copy(walk->affine->arena, &hull, sizeof hull));
    return hull;
}

static const Index *add_bound(Affine *affine, const Index *sum, int64_t factor, const Index *bound)
{
    return sum && bound ? index_add_scaled(affine, sum, factor, bound) : NULL;
}

static Hull walk_index(Walk *walk, const Index *index)
{
    Hull sum = point(index_constant(walk->affine, index->constant));
    for (int i = 0; i < index->count; i++) {
        int64_t factor = index->terms[i].coefficient;
        Hull part = walk_atom(walk, index->terms[i].atom);
        sum.least = add_bound(walk->affine, sum.least, factor, factor > 0 ? part.least : part.most);
        sum.most = add_bound(walk->affine, sum.most, factor, factor > 0 ? part.most : part.least);
    }
    return sum;
}

Hull index_hull(Affine *affine, const Facts *facts, const Index *index, SymbolHull *hull_of,
                void *context)
{
    return walk_index(&(Walk){affine, facts, hull_of, context, {.arena = affine->arena}}, index);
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
        if (term_is_lesser_of_sides(*term)) {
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
