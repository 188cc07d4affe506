#include "lower/loop/interior.h"

#include "affine/hull.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"

enum {
    MOST_SPLITS = 3,
    CLEAR_LEAD = 2,
    MANY_ROWS = 48,
    USUAL_READ = 1 << 16 /* with this margin, an access is taken to happen inside its array */
};

/* A walk over one loop's body. */
typedef struct {
    Simplifier *simplifier;
    Forms *forms;
    Affine *affine;
    const Facts *facts; /* with the conditions so far */
    Indexes conditions;
    Map seen;
    Indexes uniform;      /* conditions for accesses that are the same all over the tile */
    const Index *counter; /* of a recurrence, along which edges are kept apart as along lanes */
} InteriorFinder;

static bool hull_of_tile_symbol(void *context, const Atom *symbol, Hull *hull)
{
    const Value *value = forms_value(symbol, NULL);
    *hull = value ? (Hull){0}
                  : (Hull){index_constant(context, 0), index_constant(context, symbol->range.most)};
    return !value || value->type->rank;
}

/* A form of scalars that is at least 0 only if a + gap <= b all over the tile; or NULL. */
static const Index *order_on_tile(InteriorFinder *finder, const Index *a, int gap, const Index *b)
{
    Affine *affine = finder->affine;
    const Index *slack = index_sub(affine, b, index_offset(affine, a, gap));
    return index_hull(affine, finder->facts, slack, hull_of_tile_symbol, affine).least;
}

/* The most by which a condition can hold. One that holds only near an edge has a small margin, and
 * its opposite a large one. A constant side of a `min` says nothing of where it holds. */
static Wide margin(InteriorFinder *finder, const Index *condition, int depth)
{
    if (!condition)
        return -1;
    for (int i = 0; i < condition->count && depth > 0; i++) {
        Term term = condition->terms[i];
        if (!term_is_lesser_of_sides(term))
            continue;
        const Index *a = index_replace_term(finder->affine, condition, i, term.atom->a);
        const Index *b = index_replace_term(finder->affine, condition, i, term.atom->b);
        Wide first = margin(finder, a, depth - 1);
        return wide_min(first, margin(finder, b, depth - 1));
    }
    if (index_is_constant(condition) && condition->constant >= 0)
        return NO_BOUND;
    return facts_most(finder->affine, finder->facts, condition);
}

static bool is_proven(InteriorFinder *finder, const Index *condition)
{
    return condition &&
           facts_prove(finder->affine, finder->facts, index_constant(finder->affine, 0), condition);
}

/* Of two conditions that exclude each other, `wanted`, unless the other's margin is over twice
 * its own and that is less than `enough`. NULL if neither can hold. */
static const Index *usual(InteriorFinder *finder, const Index *wanted, const Index *other,
                          Wide enough)
{
    if (is_proven(finder, wanted))
        return wanted;
    Wide own = margin(finder, wanted, MOST_SPLITS);
    if (own >= enough)
        return wanted;
    Wide rival = margin(finder, other, MOST_SPLITS);
    if (own < 0)
        return rival < 0 ? NULL : other;
    return rival > CLEAR_LEAD * (own + 1) ? other : wanted;
}

static void assume(InteriorFinder *finder, const Index *condition)
{
    Affine *affine = finder->affine;
    if (condition && !is_proven(finder, condition)) {
        VEC_PUSH(affine->arena, finder->conditions, condition);
        finder->facts = facts_assume(affine, finder->facts, index_constant(affine, 0), condition);
    }
}

static void note_uniform(InteriorFinder *finder, const Index *condition)
{
    if (margin(finder, condition, MOST_SPLITS) >= MANY_ROWS)
        VEC_PUSH(finder->affine->arena, finder->uniform, condition);
}

/* Whether the form varies along this axis, or along any if it is -1. */
static bool varies_along(InteriorFinder *finder, const Index *index, int wanted)
{
    Indexes symbols = {0};
    index_symbols(finder->affine, index, &symbols);
    EACH (symbol, symbols) {
        int axis;
        if (symbol == finder->counter ||
            (!forms_value(index_atom(symbol), &axis) && (wanted < 0 || axis == wanted)))
            return true;
    }
    return false;
}

/* The condition for a <= b, if that is more usual than b < a; else NULL. */
static const Index *usually_at_most(InteriorFinder *finder, const Index *a, const Index *b)
{
    const Index *holds = order_on_tile(finder, a, 0, b);
    return usual(finder, holds, order_on_tile(finder, b, 1, a), NO_BOUND) == holds ? holds : NULL;
}

static void assume_no_wrap(InteriorFinder *finder, const Index *a, const Index *b)
{
    Affine *affine = finder->affine;
    for (int quotient = 0; quotient <= index_is_constant(b); quotient++) {
        const Index *rest = index_add_scaled(affine, a, -quotient, b);
        const Index *above = usually_at_most(finder, index_constant(affine, 0), rest);
        const Index *below = usually_at_most(finder, index_offset(affine, rest, 1), b);
        if (above && below) {
            assume(finder, above);
            assume(finder, below);
        }
    }
}

/* Inside the array, it is the side that moves along the lanes that wins. */
static void assume_no_clamp(InteriorFinder *finder, AtomKind kind, const Index *a, const Index *b,
                            int lanes)
{
    bool a_moves = varies_along(finder, a, lanes), b_moves = varies_along(finder, b, lanes);
    bool a_is_less = a_moves == (kind == ATOM_MIN);
    const Index *low = a_is_less ? a : b, *high = a_is_less ? b : a;
    const Index *inside = order_on_tile(finder, low, 0, high);
    assume(finder, usual(finder, inside, order_on_tile(finder, high, 0, low),
                         a_moves == b_moves ? NO_BOUND : USUAL_READ));
}

/* Assumes away the clamps and wraps along the lanes, and returns what is left of the form. */
static const Index *visit_form(InteriorFinder *finder, const Index *index, int lanes)
{
    index = facts_simplify(finder->affine, finder->facts, index);
    for (int i = 0; i < index->count && (lanes >= 0 || finder->counter); i++) {
        const Atom *atom = index->terms[i].atom;
        if (!atom->b || map_get(&finder->seen, atom) ||
            !varies_along(finder, index_of_atom(finder->affine, atom), lanes))
            continue;
        map_put(&finder->seen, atom, atom);
        const Index *a = visit_form(finder, atom->a, lanes),
                    *b = visit_form(finder, atom->b, lanes);
        if (atom->kind == ATOM_MOD)
            assume_no_wrap(finder, a, b);
        else if (atom->kind == ATOM_MIN || atom->kind == ATOM_MAX)
            assume_no_clamp(finder, atom->kind, a, b, lanes);
    }
    return facts_simplify(finder->affine, finder->facts, index);
}

/* What a bool must be for an access to happen. */
typedef enum { WANTS_FALSE = -1, WANTS_EITHER, WANTS_TRUE } Wanted;

static Wanted wanted_of_operands(const Op *op, Wanted wanted)
{
    Operation operation;
    if (!op_operation(op, &operation))
        return tile_repeats(op) ? wanted : WANTS_EITHER;
    if (operation == OPERATION_NOT)
        return (Wanted)-wanted;
    return operation == (wanted == WANTS_TRUE ? OPERATION_AND : OPERATION_OR) ? wanted
                                                                              : WANTS_EITHER;
}

static void visit_test(InteriorFinder *finder, const Value *value, Wanted wanted)
{
    const Op *op = value->op;
    if (!op || !(value->type->rank || finder->counter || wanted != WANTS_EITHER) ||
        !(op->def->traits & PURE) || map_get(&finder->seen, value))
        return;
    map_put(&finder->seen, value, value);
    Operation operation;
    const Index *a, *b;
    if (!simplifier_comparison(finder->simplifier, op, &operation, &a, &b)) {
        for (int i = 0; i < op->operand_count; i++)
            if (op->operands[i]->type->element == TYPE_BOOL)
                visit_test(finder, op->operands[i], wanted_of_operands(op, wanted));
        return;
    }
    a = visit_form(finder, a, value->type->rank - 1);
    b = visit_form(finder, b, value->type->rank - 1);
    bool is_uniform = !varies_along(finder, index_sub(finder->affine, a, b), -1) &&
                      !(finder->counter && wanted == WANTS_TRUE);
    if (is_uniform && (wanted == WANTS_EITHER || operation != OPERATION_LE))
        return;
    const Index *less = order_on_tile(finder, a, operation != OPERATION_LE, b);
    const Index *more = order_on_tile(finder, b, 1, a);
    if (is_uniform) {
        note_uniform(finder, wanted == WANTS_TRUE ? less : more);
        return;
    }
    if (operation != OPERATION_LE || wanted == WANTS_EITHER)
        assume(finder, usual(finder, less, more, NO_BOUND));
    else
        assume(finder, wanted == WANTS_TRUE ? usual(finder, less, more, USUAL_READ)
                                            : usual(finder, more, less, USUAL_READ));
}

/* Offsets of 32 bits make a gather by data twice as wide. Larger buffers take the general version,
 * and so do those that may not hold a word.
 */
static void visit_gather(InteriorFinder *finder, const Access *access)
{
    Affine *affine = finder->affine;
    bool by_data = false;
    for (int i = 0; i < access->buffer->type->rank; i++) {
        const Index *subscript = forms_index(finder->forms, access->subscripts[i]);
        for (int j = 0; j < subscript->count; j++) {
            const Atom *atom = subscript->terms[j].atom;
            by_data |= atom->kind == ATOM_DIV && !index_is_constant(atom->b) &&
                       varies_along(finder, atom->a, access->type->rank - 1);
        }
        Indexes symbols = {0};
        index_symbols(affine, subscript, &symbols);
        EACH (symbol, symbols) {
            const Value *value = forms_value(index_atom(symbol), NULL);
            by_data |= value && value->type->rank;
        }
    }
    const Index *size;
    forms_strides(finder->forms, access->buffer, &size);
    if (!by_data || index_is_constant(size))
        return;
    assume(finder, index_sub(affine, index_constant(affine, SMALL_BUFFER), size));
    assume(finder, index_offset(affine, size, -WIDEST_GATHER));
}

/* Quotients and remainders that add up to a plain offset may wrap as they like. */
static bool offset_is_plain(InteriorFinder *finder, const Access *access)
{
    Affine *affine = finder->affine;
    const Index *size, **strides = forms_strides(finder->forms, access->buffer, &size);
    const Index *offset = index_constant(affine, 0);
    for (int i = 0; i < access->buffer->type->rank; i++) {
        const Index *subscript = forms_index(finder->forms, access->subscripts[i]);
        offset = index_add(affine, offset, index_mul(affine, subscript, strides[i]));
    }
    offset = facts_simplify(affine, finder->facts, offset);
    for (int i = 0; i < offset->count; i++) {
        const Atom *atom = offset->terms[i].atom;
        bool is_axis = atom->kind == ATOM_SYMBOL && !forms_value(atom, NULL);
        if (!is_axis && !forms_is_uniform(finder->forms, index_of_atom(affine, atom)))
            return false;
    }
    return true;
}

static void visit_subscripts(InteriorFinder *finder, const Access *access)
{
    if (access->axes || offset_is_plain(finder, access))
        return;
    visit_gather(finder, access);
    for (int i = 0; i < access->buffer->type->rank; i++)
        visit_form(finder, forms_index(finder->forms, access->subscripts[i]),
                   access->type->rank - 1);
}

static bool is_counter(const Value *value, const Op *loop)
{
    const Region *body = loop->regions[0];
    return !value->op && value->region == body &&
           (loop->def == LOOP(parallel) || value == body->arguments.items[0]);
}

static bool is_known_on_entry(InteriorFinder *finder, const Index *condition, const Op *loop)
{
    Indexes symbols = {0};
    index_symbols(finder->affine, condition, &symbols);
    EACH (symbol, symbols) {
        const Value *value = forms_value(index_atom(symbol), NULL);
        if (region_within(value->region, loop->regions[0]) && !is_counter(value, loop))
            return false;
    }
    return true;
}

static bool carries_tile(const Op *loop)
{
    for (int i = 0; i < loop->result_count; i++)
        if (type_is_tile(loop->results[i]->type))
            return true;
    return false;
}

static bool has_term(const Index *index, const Atom *atom)
{
    for (int i = 0; i < index->count; i++)
        if (index->terms[i].atom == atom)
            return true;
    return false;
}

/* Whether, with some side of each `min` and `max` that a loop's bounds have added to `original`, it
 * is a negative constant. It then holds only where something else cuts the loop short. */
static bool has_failing_side(Affine *affine, const Index *condition, const Index *original,
                             int depth)
{
    for (int i = 0; i < condition->count && depth > 0; i++) {
        Term term = condition->terms[i];
        if ((term.atom->kind != ATOM_MIN && term.atom->kind != ATOM_MAX) ||
            has_term(original, term.atom))
            continue;
        const Index *a = index_replace_term(affine, condition, i, term.atom->a);
        const Index *b = index_replace_term(affine, condition, i, term.atom->b);
        return has_failing_side(affine, a, original, depth - 1) ||
               has_failing_side(affine, b, original, depth - 1);
    }
    return index_is_constant(condition) && condition->constant < 0;
}

/* A condition under which another holds at every step of the loop. NULL if it has no margin, as
 * when it asks that the last step be full, or that the steps stop short of a diagonal. */
static const Index *throughout(InteriorFinder *finder, const Op *loop, const Index *condition)
{
    const Index *counter = forms_index(finder->forms, loop->regions[0]->arguments.items[0]);
    Hull steps = {forms_index(finder->forms, loop->operands[0]),
                  index_offset(finder->affine, forms_index(finder->forms, loop->operands[1]), -1)};
    condition = facts_simplify(finder->affine, finder->facts, condition);
    const Index *always =
        index_hull_over(finder->affine, finder->facts, condition, counter, steps).least;
    if (!always || always == condition)
        return always;
    return margin(finder, always, MOST_SPLITS) > 0 &&
                   !has_failing_side(finder->affine, always, condition, 2 * MOST_SPLITS)
               ? always
               : NULL;
}

static InteriorFinder visit_loop(Simplifier *simplifier, const Op *loop, const Facts *facts);

/* An accumulator's loop belongs to the tile around it, if its conditions can hold for all its
 * steps. Any other loop is cut on its own. */
static void visit_inner_loop(InteriorFinder *finder, const Op *loop)
{
    if (!carries_tile(loop))
        return;
    InteriorFinder inner = visit_loop(finder->simplifier, loop, finder->facts);
    EACH (condition, inner.conditions)
        if (is_known_on_entry(finder, condition, loop))
            assume(finder, throughout(finder, loop, condition));
    EACH (condition, inner.uniform)
        if (is_known_on_entry(finder, condition, loop))
            note_uniform(finder, throughout(finder, loop, condition));
}

static bool fails_call(const Region *region)
{
    EACH (op, region->ops)
        if (op->def == LOOP(report))
            return true;
    return false;
}

/* That the tile is full comes first, so that the other conditions are in the interior's terms. */
static void visit_region(InteriorFinder *finder, const Region *region)
{
    EACH (op, region->ops) {
        Access access;
        if (tile_access(op, &access) && access.value)
            visit_test(finder, access.mask, WANTS_TRUE);
    }
    EACH (op, region->ops) {
        Access access;
        Operation operation;
        if (tile_access(op, &access)) {
            visit_test(finder, access.mask, WANTS_TRUE);
            visit_subscripts(finder, &access);
        } else if (op_operation(op, &operation) && operation == OPERATION_SELECT) {
            visit_test(finder, op->operands[0], WANTS_EITHER);
        } else if (op->def == LOOP(accumulate)) {
            visit_inner_loop(finder, op);
        } else if (op->def == LOOP(if)) {
            for (int i = fails_call(op->regions[0]); i < 2; i++) {
                const Facts *outside = finder->facts;
                int first = finder->conditions.count;
                finder->facts = forms_inside(finder->forms, outside, op->regions[i]);
                visit_region(finder, op->regions[i]);
                for (; first < finder->conditions.count; first++)
                    outside =
                        facts_assume(finder->affine, outside, index_constant(finder->affine, 0),
                                     finder->conditions.items[first]);
                finder->facts = outside;
            }
        }
    }
}

bool loop_is_recurrence(const Op *loop)
{
    if (loop->def != LOOP(accumulate))
        return false;
    const Region *body = loop->regions[0];
    EACH (op, body->ops) {
        Access store, load;
        if (op->def != TILE(store) || !tile_access(op, &store))
            continue;
        EACH (other, body->ops)
            if (other->def == TILE(load) && tile_access(other, &load) &&
                load.buffer == store.buffer)
                for (int i = 0; i < store.buffer->type->rank; i++)
                    if (load.subscripts[i] != store.subscripts[i])
                        return true;
    }
    return false;
}

static InteriorFinder visit_loop(Simplifier *simplifier, const Op *loop, const Facts *facts)
{
    InteriorFinder finder = {simplifier, simplifier->forms, simplifier->affine,
                             .seen = {.arena = simplifier->affine->arena}};
    for (const Region *region = loop->regions[0]; region->owner; region = region->outer)
        if (op_attribute(region->owner, "edges"))
            return finder;
    finder.facts = forms_inside(simplifier->forms, facts, loop->regions[0]);
    if (loop_is_recurrence(loop))
        finder.counter = forms_index(finder.forms, loop->regions[0]->arguments.items[0]);
    visit_region(&finder, loop->regions[0]);
    return finder;
}

/* Tests for the first and last rows are a branch at each access, but are not worth a version of
 * their own. */
Indexes interior_conditions(Simplifier *simplifier, const Op *loop, const Facts *facts)
{
    InteriorFinder finder = visit_loop(simplifier, loop, facts);
    const Index *counter = forms_index(finder.forms, loop->regions[0]->arguments.items[0]);
    EACH (condition, finder.uniform)
        if (finder.conditions.count && !carries_tile(loop) && !index_uses(condition, counter))
            assume(&finder, condition);
    Indexes conditions = {0};
    EACH (condition, finder.conditions)
        if (is_known_on_entry(&finder, condition, loop))
            VEC_PUSH(finder.affine->arena, conditions, condition);
    return conditions;
}

Indexes full_step_conditions(Simplifier *simplifier, const Op *loop, const Facts *facts)
{
    InteriorFinder finder = {simplifier, simplifier->forms, simplifier->affine, facts};
    Indexes conditions =
                carries_tile(loop) ? interior_conditions(simplifier, loop, facts) : (Indexes){0},
            kept = {0};
    EACH (condition, conditions)
        if (!throughout(&finder, loop, condition))
            VEC_PUSH(simplifier->affine->arena, kept, condition);
    return kept;
}

static void visit_unrolled(InteriorFinder *finder, const Op *loop, const Region *region)
{
    Affine *affine = finder->affine;
    const Index *counter = forms_index(finder->forms, loop->regions[0]->arguments.items[0]);
    EACH (op, region->ops) {
        if (op->def != LOOP(accumulate) || !op_attribute(op, "unroll"))
            continue;
        const Index *count = index_sub(affine, forms_index(finder->forms, op->operands[1]),
                                       forms_index(finder->forms, op->operands[0]));
        const Index *surplus = index_offset(affine, count, -op_int(op, "unroll", 0));
        if (index_uses(count, counter) && is_known_on_entry(finder, count, loop) &&
            is_proven(finder, index_scale(affine, surplus, -1)))
            assume(finder, surplus);
        visit_unrolled(finder, loop, op->regions[0]);
    }
}

void add_whole_unrolling(Simplifier *simplifier, const Op *loop, const Facts *facts,
                         Indexes *conditions)
{
    InteriorFinder finder = {simplifier, simplifier->forms, simplifier->affine,
                             forms_inside(simplifier->forms, facts, loop->regions[0]), *conditions};
    visit_unrolled(&finder, loop, loop->regions[0]);
    *conditions = finder.conditions;
}
