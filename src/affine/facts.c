/* Proofs by elimination. To bound a form from below, take its latest atom and replace it: by each
 * side of a min or max, by what a quotient is close to, or by cancelling it against a fact. Every
 * step leaves only earlier atoms, so the search ends at a constant. */
#include "affine/facts.h"

#include "base/budget.h"

#include <stdlib.h>

enum { FUEL = 400, MOST_SPLITS = 4, LARGEST_FACTOR = 1 << 20 };

static const Term *last_term(const Index *index)
{
    return &index->terms[index->count - 1];
}

static bool has_constant_divisor(const Atom *atom)
{
    return atom->kind == ATOM_DIV && index_is_constant(atom->b) && atom->b->constant > 0 &&
           atom->b->constant <= LARGEST_FACTOR;
}

/* Scaling such a form cannot overflow. */
static bool is_modest(const Index *index)
{
    for (int i = 0; i < index->count; i++)
        if (!range_within(range_point(index->terms[i].coefficient), (Range){-INT32_MAX, INT32_MAX}))
            return false;
    return range_within(range_point(index->constant),
                        (Range){-((int64_t)1 << 41), (int64_t)1 << 41});
}

static const Facts *assume(Affine *affine, const Facts *facts, const Index *fact, int splits)
{
    if (fact->range.least >= 0 || index_is_constant(fact))
        return facts;
    fact = index_div(affine, fact, index_constant(affine, index_stride(fact)));
    int quotients = 0, quotient = 0;
    for (int i = fact->count - 1; i >= 0; i--) {
        const Term *term = &fact->terms[i];
        if (term_is_lesser_of_sides(*term) && splits < MOST_SPLITS) {
            facts = assume(affine, facts, index_replace_term(affine, fact, i, term->atom->a),
                           splits + 1);
            return assume(affine, facts, index_replace_term(affine, fact, i, term->atom->b),
                          splits + 1);
        }
        /* Of two sides, one of which must hold, a constant may be plainly false. */
        bool is_choice = term->atom->kind == ATOM_MIN || term->atom->kind == ATOM_MAX;
        if (is_choice && fact->count == 1 && splits < MOST_SPLITS &&
            !term_is_lesser_of_sides(*term) &&
            index_replace_term(affine, fact, i, term->atom->b)->range.most < 0)
            facts = assume(affine, facts, index_replace_term(affine, fact, i, term->atom->a),
                           splits + 1);
        if (has_constant_divisor(term->atom) && !quotients++)
            quotient = i;
    }
    const Term *term = &fact->terms[quotient];
    if (quotients == 1 && is_modest(fact) && is_modest(term->atom->a) &&
        llabs(term->coefficient) == 1) {
        /* r + a // d >= 0 is dr + a >= 0, and r - a // d >= 0 is dr + d - 1 - a >= 0. */
        int64_t divisor = term->atom->b->constant;
        const Index *rest = index_scale(affine, index_without(affine, fact, quotient), divisor);
        rest = index_offset(affine, rest, term->coefficient < 0 ? divisor - 1 : 0);
        return assume(affine, facts,
                      index_add_scaled(affine, rest, term->coefficient, term->atom->a), splits);
    }
    for (const Facts *known = facts; known; known = known->rest) {
        budget_spend(1);
        if (known->nonnegative == fact)
            return facts;
    }
    /* A positive product has positive factors, if one of them is not negative. */
    if (fact->count == 1 && fact->constant < 0 && term->coefficient > 0 &&
        term->atom->kind == ATOM_MUL &&
        facts_prove(affine, facts, index_constant(affine, 0), term->atom->b)) {
        facts = assume(affine, facts, index_offset(affine, term->atom->a, -1), splits);
        facts = assume(affine, facts, index_offset(affine, term->atom->b, -1), splits);
    }
    return arena_copy(affine->arena, &(Facts){fact, facts}, sizeof(Facts));
}

const Facts *facts_assume(Affine *affine, const Facts *facts, const Index *a, const Index *b)
{
    unsigned wraps = affine->wraps;
    const Facts *more = assume(affine, facts, index_sub(affine, b, a), 0);
    bool exact = affine->wraps == wraps;
    affine->wraps = wraps;
    return exact ? more : facts;
}

const Facts *facts_assume_within(Affine *affine, const Facts *facts, const Index *index,
                                 const Index *start, const Index *end)
{
    facts = facts_assume(affine, facts, start, index);
    return facts_assume(affine, facts, index_offset(affine, index, 1), end);
}

typedef struct {
    Affine *affine;
    const Facts *facts;
    int fuel;
} Prover;

/* A search for the best bound has this goal. With any other, a bound that falls short is useless.
 */
#define BEST NO_BOUND

static Wide least(Prover *prover, const Index *index, Wide goal);

/* A bound on e, given a form that is at most factor * e. */
static Wide least_scaled(Prover *prover, const Index *scaled, int64_t factor, Wide goal)
{
    Range wanted = range_mul(range_add(range_point(goal), range_point(-1)), range_point(factor));
    if (goal != BEST && range_radius(wanted) == NO_BOUND)
        return -NO_BOUND;
    Wide bound = least(prover, scaled, goal == BEST ? BEST : wanted.most + 1);
    return bound == -NO_BOUND ? bound : -wide_div(-bound, factor);
}

static bool is_at_least(Prover *prover, const Index *index, Wide goal)
{
    return least(prover, index, goal) >= goal;
}

static const Term *matching_term(const Index *fact, const Atom *atom, int64_t sign)
{
    const Term *term = last_term(fact);
    return term->atom == atom && (term->coefficient > 0) == (sign > 0) ? term : NULL;
}

static Wide least_by_facts(Prover *prover, const Index *index, Wide goal)
{
    const Term *term = last_term(index);
    Wide best = -NO_BOUND;
    for (const Facts *known = prover->facts; known && best < goal; known = known->rest) {
        const Term *match = matching_term(known->nonnegative, term->atom, term->coefficient);
        if (!match)
            continue;
        int64_t common = int_gcd(match->coefficient, term->coefficient);
        int64_t own = llabs(match->coefficient / common), other = llabs(term->coefficient / common);
        if ((own > 1 && (own > LARGEST_FACTOR || !is_modest(index))) ||
            (other > 1 && (other > LARGEST_FACTOR || !is_modest(known->nonnegative))))
            continue;
        const Index *rest = index_add_scaled(
            prover->affine, index_scale(prover->affine, index, own), -other, known->nonnegative);
        best = wide_max(best, least_scaled(prover, rest, own, goal));
    }
    return best;
}

static Wide least_with(Prover *prover, const Index *index, const Index *last_atom, Wide goal)
{
    return least(prover, index_replace_term(prover->affine, index, index->count - 1, last_atom),
                 goal);
}

static Wide least_of_quotient(Prover *prover, const Index *index, Wide goal)
{
    Affine *affine = prover->affine;
    const Term *term = last_term(index);
    const Index *a = term->atom->a, *b = term->atom->b;
    const Index *rest = index_without(affine, index, index->count - 1);
    if (!is_modest(index) || !is_modest(a))
        return -NO_BOUND;
    if (has_constant_divisor(term->atom) && llabs(term->coefficient) <= LARGEST_FACTOR) {
        /* a - d + 1 <= d (a // d) <= a */
        int64_t common = int_gcd(term->coefficient, b->constant), factor = b->constant / common;
        const Index *near = index_offset(affine, a, term->coefficient > 0 ? 1 - b->constant : 0);
        return least_scaled(prover,
                            index_add_scaled(affine, index_scale(affine, rest, factor),
                                             term->coefficient / common, near),
                            factor, goal);
    }
    if (term->coefficient == -1 && range_fits(range_point(1 - goal), TYPE_INDEX) &&
        is_at_least(prover, b, 1)) {
        /* a // b <= r is a < (r + 1) b */
        const Index *limit = index_mul(affine, index_offset(affine, rest, 1 - goal), b);
        if (is_at_least(prover, index_sub(affine, limit, a), 1))
            return goal;
    }
    if (!is_at_least(prover, b, 0) || !is_at_least(prover, a, 0))
        return -NO_BOUND;
    return least_with(prover, index, term->coefficient > 0 ? index_constant(affine, 0) : a, goal);
}

static Wide least_of_remainder(Prover *prover, const Index *index, Wide goal)
{
    Affine *affine = prover->affine;
    const Term *term = last_term(index);
    const Index *a = term->atom->a, *b = term->atom->b;
    if (term->coefficient > 0)
        return is_at_least(prover, b, 0)
                   ? least_with(prover, index, index_constant(affine, 0), goal)
                   : -NO_BOUND;
    if (!is_at_least(prover, b, 1))
        return -NO_BOUND;
    Wide best = least_with(prover, index, index_offset(affine, b, -1), goal);
    return best < goal && is_at_least(prover, a, 0)
               ? wide_max(best, least_with(prover, index, a, goal))
               : best;
}

/* With a >= 0, a * b rises with b, so a bound on b may take its place. */
static Wide least_of_product(Prover *prover, const Index *index, Wide goal)
{
    Affine *affine = prover->affine;
    const Term *term = last_term(index);
    const Index *a = term->atom->a, *b = term->atom->b;
    if (!index_atom(b) || !is_at_least(prover, a, 0))
        return -NO_BOUND;
    Wide best = -NO_BOUND, end = term->coefficient > 0 ? b->range.least : b->range.most;
    for (const Facts *known = prover->facts; known && best < goal; known = known->rest) {
        const Term *match = matching_term(known->nonnegative, index_atom(b), term->coefficient);
        if (match && llabs(match->coefficient) == 1 && is_modest(known->nonnegative)) {
            const Index *bound =
                index_add_scaled(affine, b, -match->coefficient, known->nonnegative);
            best = wide_max(best, least_with(prover, index, index_mul(affine, a, bound), goal));
        }
    }
    if (best < goal && range_within(range_point(end), (Range){-LARGEST_FACTOR, LARGEST_FACTOR}))
        best = wide_max(best, least_with(prover, index, index_scale(affine, a, end), goal));
    return best;
}

static Wide least_by_structure(Prover *prover, const Index *index, Wide goal)
{
    const Atom *atom = last_term(index)->atom;
    switch (atom->kind) {
    case ATOM_MIN:
    case ATOM_MAX: {
        Wide first = least_with(prover, index, atom->a, goal);
        return first >= goal ? first : wide_max(first, least_with(prover, index, atom->b, goal));
    }
    case ATOM_DIV:
        return least_of_quotient(prover, index, goal);
    case ATOM_MOD:
        return least_of_remainder(prover, index, goal);
    case ATOM_MUL:
        return least_of_product(prover, index, goal);
    default:
        return -NO_BOUND;
    }
}

/* An atom that is bounded by no more than a 64-bit type is not worth the search. */
#define LARGEST_PART ((Wide)1 << 62)

static Wide least_by_range(Prover *prover, const Index *index, Wide goal)
{
    const Term *term = last_term(index);
    Wide part = range_mul(term->atom->range, range_point(term->coefficient)).least;
    Range wanted = range_add(range_point(goal), range_mul(range_point(part), range_point(-1)));
    if (part < -LARGEST_PART || (goal != BEST && range_radius(wanted) == NO_BOUND))
        return -NO_BOUND;
    Wide rest = least(prover, index_without(prover->affine, index, index->count - 1),
                      goal == BEST ? BEST : wanted.least);
    return range_add((Range){rest, NO_BOUND}, range_point(part)).least;
}

static Wide least_by_elimination(Prover *prover, const Index *index, Wide goal)
{
    /* Splits that lose nothing come before those that must choose a side. */
    for (int i = index->count - 1; i >= 0; i--) {
        const Term *term = &index->terms[i];
        if (!term_is_lesser_of_sides(*term))
            continue;
        Wide first =
            least(prover, index_replace_term(prover->affine, index, i, term->atom->a), goal);
        if (first == -NO_BOUND || (goal != BEST && first < goal))
            return -NO_BOUND;
        return wide_min(
            first,
            least(prover, index_replace_term(prover->affine, index, i, term->atom->b), goal));
    }
    Wide best = least_by_facts(prover, index, goal);
    if (best < goal)
        best = wide_max(best, least_by_structure(prover, index, goal));
    AtomKind kind = last_term(index)->atom->kind;
    if (best < goal && kind != ATOM_MIN && kind != ATOM_MAX &&
        !has_constant_divisor(last_term(index)->atom))
        best = wide_max(best, least_by_range(prover, index, goal));
    return best;
}

static Wide least(Prover *prover, const Index *index, Wide goal)
{
    Range range = index->range;
    if (index_is_constant(index) || range.least >= goal || (goal != BEST && range.most < goal))
        return range.least;
    Affine *affine = prover->affine;
    struct {
        const void *facts, *index;
        Wide goal;
    } key = {prover->facts, index, goal};
    const Wide *known = map_find(&affine->answers, &key, sizeof key);
    if (known)
        return *known;
    if (prover->fuel-- <= 0)
        return range.least;

    int64_t stride = index_stride(index);
    Wide bound;
    unsigned wraps = affine->wraps;
    if (stride > 1 && is_modest(index)) {
        /* Whole numbers: 4x + 1 >= -2 gives x >= 0. */
        int64_t rest = int_mod(index->constant, stride);
        const Index *unit = index_div(affine, index, index_constant(affine, stride));
        bound = least(prover, unit, goal == BEST ? BEST : -wide_div(rest - goal, stride));
        bound =
            range_add(range_mul((Range){bound, NO_BOUND}, range_point(stride)), range_point(rest))
                .least;
    } else {
        bound = least_by_elimination(prover, index, goal);
    }
    /* A form that overflowed on the way says nothing of this one. */
    bound = affine->wraps == wraps ? wide_max(bound, range.least) : range.least;
    affine->wraps = wraps;
    if (prover->fuel > 0 || bound >= goal)
        *map_slot(&affine->answers, &key, sizeof key) =
            arena_copy(affine->arena, &bound, sizeof bound);
    return bound;
}

bool facts_prove(Affine *affine, const Facts *facts, const Index *a, const Index *b)
{
    const Index *gap = index_difference(affine, b, a);
    return gap && is_at_least(&(Prover){affine, facts, FUEL}, gap, 0);
}

Wide facts_least(Affine *affine, const Facts *facts, const Index *index)
{
    return least(&(Prover){affine, facts, 4 * FUEL}, index, BEST);
}

Wide facts_most(Affine *affine, const Facts *facts, const Index *index)
{
    const Index *negated = index_difference(affine, index_constant(affine, 0), index);
    return negated ? -facts_least(affine, facts, negated) : index->range.most;
}

static bool stays_small(Affine *affine, const Facts *facts, const Index *side, int64_t factor)
{
    int64_t limit = (INT64_C(1) << 60) / factor;
    return facts_prove(affine, facts, side, index_constant(affine, limit)) &&
           facts_prove(affine, facts, index_constant(affine, -limit), side);
}

bool facts_allow_sides(Affine *affine, const Facts *facts, Term term)
{
    enum { HARMLESS_FACTOR = 64 };
    int64_t factor = int_saturate(range_radius(range_point(term.coefficient)));
    return factor <= HARMLESS_FACTOR || (stays_small(affine, facts, term.atom->a, factor) &&
                                         stays_small(affine, facts, term.atom->b, factor));
}
