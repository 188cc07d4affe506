/* Dropping from a form what the facts decide. */
#include "affine/facts.h"

enum { MOST_SIDES = 8 };

typedef struct {
    const Index *items[MOST_SIDES];
    int count;
} Sides;

/* min(min(a, b) + 1, c) has the sides a + 1, b + 1 and c. `waiting` more are yet to come. */
static void collect_sides(Affine *affine, const Facts *facts, AtomKind kind, const Index *index,
                          int waiting, Sides *sides)
{
    const Term *term = index->count == 1 ? &index->terms[0] : NULL;
    if (term && term->atom->kind == kind && term->coefficient > 0 &&
        sides->count + waiting + 2 <= MOST_SIDES && facts_allow_sides(affine, facts, *term)) {
        const Index *constant = index_constant(affine, index->constant);
        collect_sides(affine, facts, kind,
                      index_add_scaled(affine, constant, term->coefficient, term->atom->a),
                      waiting + 1, sides);
        collect_sides(affine, facts, kind,
                      index_add_scaled(affine, constant, term->coefficient, term->atom->b), waiting,
                      sides);
    } else {
        sides->items[sides->count++] = index;
    }
}

static bool wins(Affine *affine, const Facts *facts, AtomKind kind, const Index *side,
                 const Index *other)
{
    return kind == ATOM_MIN ? facts_prove(affine, facts, side, other)
                            : facts_prove(affine, facts, other, side);
}

static const Index *simplify_choice(Affine *affine, const Facts *facts, const Atom *atom,
                                    const Index *a, const Index *b)
{
    if (wins(affine, facts, atom->kind, a, b))
        return a;
    if (wins(affine, facts, atom->kind, b, a))
        return b;
    Sides sides = {0};
    collect_sides(affine, facts, atom->kind, a, 1, &sides);
    collect_sides(affine, facts, atom->kind, b, 0, &sides);
    bool dropped = false;
    const Index *result = NULL;
    for (int i = 0; i < sides.count && sides.count > 2; i++) {
        for (int j = 0; j < sides.count && sides.items[i]; j++) {
            if (j != i && sides.items[j] &&
                wins(affine, facts, atom->kind, sides.items[j], sides.items[i])) {
                sides.items[i] = NULL;
                dropped = true;
            }
        }
        if (sides.items[i])
            result = result ? index_rebuild(affine, atom, result, sides.items[i]) : sides.items[i];
    }
    return dropped ? result : index_rebuild(affine, atom, a, b);
}

static const Index *simplify_atom(Affine *affine, const Facts *facts, const Atom *atom)
{
    const Index *a = facts_simplify(affine, facts, atom->a);
    if (atom->kind == ATOM_CALL)
        return index_rebuild(affine, atom, a, NULL);
    const Index *b = facts_simplify(affine, facts, atom->b);
    if (atom->kind == ATOM_MIN || atom->kind == ATOM_MAX)
        return simplify_choice(affine, facts, atom, a, b);
    if (atom->kind == ATOM_DIV || atom->kind == ATOM_MOD) {
        /* The canonical form keeps a's constant in [0, b), which may have added one b. */
        for (int quotient = 0; quotient <= index_is_constant(b); quotient++) {
            const Index *rest = index_add_scaled(affine, a, -quotient, b);
            if (facts_prove(affine, facts, index_offset(affine, rest, 1), b) &&
                facts_prove(affine, facts, index_constant(affine, 0), rest))
                return atom->kind == ATOM_MOD ? rest : index_constant(affine, quotient);
        }
    }
    return index_rebuild(affine, atom, a, b);
}

/* b * (a // b) + a % b is a, unless b is 0; and so is any multiple of that. */
static const Index *join_digits(Affine *affine, const Facts *facts, const Index *index)
{
    for (int i = 0; i < index->count && index->count > 1; i++) {
        const Atom *atom = index->terms[i].atom;
        const Atom *rest = atom->kind == ATOM_MUL ? index_atom(atom->b) : atom;
        if (!rest || rest->kind != ATOM_MOD)
            continue;
        unsigned wraps = affine->wraps;
        const Index *factor = rest == atom ? index_constant(affine, 1) : atom->a;
        factor = index_scale(affine, factor, index->terms[i].coefficient);
        const Index *whole = index_mul(affine, index_div(affine, rest->a, rest->b), rest->b);
        whole = index_mul(affine, factor, whole);
        const Index *others = index_sub(affine, index_without(affine, index, i), whole);
        const Index *joined = index_add(affine, others, index_mul(affine, factor, rest->a));
        bool cancels = affine->wraps == wraps && whole->count &&
                       others->count == index->count - 1 - whole->count;
        affine->wraps = wraps;
        if (cancels && facts_prove(affine, facts, index_constant(affine, 1), rest->b))
            return join_digits(affine, facts, joined);
    }
    return index;
}

const Index *facts_simplify(Affine *affine, const Facts *facts, const Index *index)
{
    const Index *result = index;
    for (int i = 0; i < index->count; i++) {
        Term term = index->terms[i];
        if (term.atom->kind == ATOM_SYMBOL)
            continue;
        const void *key[] = {facts, term.atom};
        void **answer = map_slot(&affine->answers, (const void *)key, sizeof key);
        if (!*answer)
            *answer = (void *)simplify_atom(affine, facts, term.atom);
        if (index_atom(*answer) != term.atom)
            result = index_add_scaled(affine, result, term.coefficient,
                                      index_sub(affine, *answer, index_of_atom(affine, term.atom)));
    }
    return join_digits(affine, facts, result);
}
