/* Which way a form moves with one of its symbols. */
#include "affine/hull.h"

typedef enum { STAYS = 0, MAY_RISE = 1, MAY_FALL = 2, WANDERS = MAY_RISE | MAY_FALL } Trend;

static const Trend opposites[] = {STAYS, MAY_FALL, MAY_RISE, WANDERS};

typedef struct {
    Affine *affine;
    const Facts *facts;
    const Index *symbol;
    Map trends; /* by atom */
} TrendFinder;

static Trend trend_of_form(TrendFinder *finder, const Index *index);

/* Of `moving` times, or divided by, `factor`. */
static Trend trend_scaled(TrendFinder *finder, const Index *moving, const Index *factor)
{
    bool keeps =
        trend_of_form(finder, factor) == STAYS &&
        facts_prove(finder->affine, finder->facts, index_constant(finder->affine, 0), factor);
    return keeps ? trend_of_form(finder, moving) : WANDERS;
}

static Trend find_trend(TrendFinder *finder, const Atom *atom)
{
    if (atom->kind == ATOM_SYMBOL)
        return atom == index_atom(finder->symbol) ? MAY_RISE : STAYS;
    Trend a = trend_of_form(finder, atom->a);
    if (atom->kind == ATOM_CALL)
        return (atom->direction >= 0 ? a : STAYS) | (atom->direction <= 0 ? opposites[a] : STAYS);
    Trend b = trend_of_form(finder, atom->b);
    if (atom->kind == ATOM_MIN || atom->kind == ATOM_MAX || (a | b) == STAYS)
        return a | b;
    if (atom->kind == ATOM_MUL && a == STAYS)
        return trend_scaled(finder, atom->b, atom->a);
    return atom->kind == ATOM_MOD ? WANDERS : trend_scaled(finder, atom->a, atom->b);
}

static Trend trend_of_form(TrendFinder *finder, const Index *index)
{
    Trend all = STAYS;
    for (int i = 0; i < index->count; i++) {
        Term term = index->terms[i];
        Trend *trend = map_get(&finder->trends, term.atom);
        if (!trend) {
            trend = NEW(finder->affine->arena, Trend);
            *trend = find_trend(finder, term.atom);
            map_put(&finder->trends, term.atom, trend);
        }
        all |= term.coefficient > 0 ? *trend : opposites[*trend];
    }
    return all;
}

bool index_never_falls(Affine *affine, const Facts *facts, const Index *index, const Index *symbol)
{
    return !(trend_of_form(&(TrendFinder){affine, facts, symbol, {.arena = affine->arena}}, index) &
             MAY_FALL);
}
