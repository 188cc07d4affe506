/* A leaf's piece, and bounds on extents. */
#include "analysis/float_range.h"
#include "plan/planner.h"

#include <stdlib.h>

Piece *piece_create(Planner *planner, const Node *leaf, const Definition *definition)
{
    Arena *arena = planner->arena;
    Piece *piece = NEW(arena, Piece);
    piece->leaf = leaf;
    piece->definition = definition;
    piece->reach = map_get(&planner->reaches, definition->group);
    piece->steps = NEW_ARRAY(arena, Hull, definition->steps.count);
    piece->measured = NEW_ARRAY(arena, bool, definition->steps.count);
    if (definition->number == 0 && definition->combine != COMBINE_NONE)
        piece->untouched = index_constant(planner->affine, 1);
    piece->work = NEW(arena, Work);
    *piece->work = (Work){definition, definition->group->arrays, definition->values};
    piece->work->reducer = (Reducer){definition->combine, definition->group->arrays.count};
    piece->work->threads = leaf->leaf.threads;
    piece->work->vector = leaf->leaf.vector;
    piece->work->inner = leaf->leaf.inner;
    map_put(&planner->pieces, leaf, piece);
    map_put(&planner->plan->works, leaf, piece->work);
    return piece;
}

void piece_set_box(Planner *planner, Piece *piece, const Facts *facts, Box box)
{
    piece->box = box;
    piece->box.intervals = COPY_ARRAY(planner->arena, Interval, box.intervals, box.rank);
    piece->box.live = box_occupied(planner->affine, facts, box);
}

Piece piece_copy(const Planner *planner, const Piece *piece)
{
    Arena *arena = planner->arena;
    int steps = piece->definition->steps.count;
    Piece copy = *piece;
    copy.box.intervals = COPY_ARRAY(arena, Interval, piece->box.intervals, piece->box.rank);
    copy.steps = COPY_ARRAY(arena, Hull, piece->steps, steps);
    copy.measured = COPY_ARRAY(arena, bool, piece->measured, steps);
    copy.work = COPY_ARRAY(arena, Work, piece->work, 1);
    return copy;
}

void piece_follow_box(Planner *planner, Piece *piece, int dimension)
{
    Affine *affine = planner->affine;
    Sweep sweep;
    definition_sweep(planner->arena, piece->leaf->leaf.definition, dimension, &sweep);
    Hull written = interval_hull(affine, piece->box.intervals[dimension]);
    piece->steps[0].least = index_offset(affine, written.least, -sweep.offset);
    piece->steps[0].most = index_offset(affine, written.most, -sweep.offset);
}

Domain piece_domain(const Planner *planner, const Piece *piece, const Facts *facts, int steps)
{
    Domain domain = domain_of_repeat(planner->translator, facts, piece->definition->group->repeat,
                                     &planner->times);
    domain = domain_over_box(domain, piece->definition, piece->box);
    for (int i = 0; i < steps; i++)
        domain = domain_step(domain, piece->definition->steps.items[i], piece->steps[i]);
    return domain;
}

void piece_note_bound(Piece *piece, const Variable *variable, int64_t bound)
{
    EACH (pure, piece->definition->pure)
        if (pure == variable && bound < piece_bound(piece, variable))
            piece->bounds[pure_at] = bound;
}

int64_t piece_bound(const Piece *piece, const Variable *variable)
{
    EACH (pure, piece->definition->pure)
        if (pure == variable && piece->bounds[pure_at])
            return piece->bounds[pure_at];
    return INT64_MAX;
}

int piece_step_number(const Piece *piece, const Variable *variable)
{
    EACH (step, piece->definition->steps)
        if (step.variable == variable)
            return step_at;
    return -1;
}

int piece_dimension(const Piece *piece, const Variable *variable)
{
    int dimension = 0;
    while (definition_pure_variable(piece->definition, dimension) != variable)
        dimension++;
    return dimension;
}

int64_t constant_bound(const Planner *planner, const Facts *facts, const Index *index)
{
    int64_t most = int_saturate(facts_most(planner->affine, facts, index));
    return most <= MOST_CONSTANT_BOUND ? most : INT64_MAX;
}

static bool hull_of_local(void *context, const Atom *symbol, Hull *hull)
{
    (void)context;
    *hull = (Hull){0};
    return symbol->level > 0;
}

/* The form with a bound in place of f(a) - f(b), where f scales by floats and a is near b. */
static const Index *bound_rise(const Planner *planner, const Facts *facts, const Index *index)
{
    Affine *affine = planner->affine;
    const Atom *calls[2] = {0}; /* the one that is added, and the one that is taken away */
    for (int i = 0; i < index->count; i++)
        if (index->terms[i].atom->kind == ATOM_CALL && index->terms[i].atom->level > 0 &&
            llabs(index->terms[i].coefficient) == 1)
            calls[index->terms[i].coefficient < 0] = index->terms[i].atom;
    if (!calls[0] || !calls[1] || calls[0]->meaning != calls[1]->meaning)
        return index;
    int64_t distance = 0;
    for (int sign = -1; sign <= 1; sign += 2)
        distance = int_max(
            distance,
            constant_bound(planner, facts,
                           index_scale(affine, index_sub(affine, calls[0]->a, calls[1]->a), sign)));
    int64_t radius =
        int_saturate(wide_max(range_radius(calls[0]->a->range), range_radius(calls[1]->a->range)));
    const Index *rise =
        distance < INT64_MAX ? call_rise(planner->translator, calls[0], distance, radius) : NULL;
    const Index *difference =
        index_sub(affine, index_of_atom(affine, calls[0]), index_of_atom(affine, calls[1]));
    return rise ? index_add(affine, index_sub(affine, index, difference), rise) : index;
}

/* Either side of a min bounds it, and with the right one the loops' counters cancel. */
static const Index *bound_by_sides(const Planner *planner, const Facts *facts, const Index *index,
                                   int depth)
{
    Affine *affine = planner->affine;
    for (int i = index->count - 1; i >= 0 && depth > 0 && index->terms[i].atom->level > 0; i--) {
        Term term = index->terms[i];
        if ((term.atom->kind != ATOM_MIN && term.atom->kind != ATOM_MAX) ||
            !facts_allow_sides(affine, planner->plan->facts, term))
            continue;
        Hull a = {.most = bound_by_sides(planner, facts,
                                         index_replace_term(affine, index, i, term.atom->a),
                                         depth - 1)};
        Hull b = {.most = bound_by_sides(planner, facts,
                                         index_replace_term(affine, index, i, term.atom->b),
                                         depth - 1)};
        bool either = term_is_lesser_of_sides(term);
        return (either ? hull_intersect : hull_union)(affine, planner->plan->facts, a, b).most;
    }
    return index_hull(affine, planner->plan->facts, bound_rise(planner, facts, index),
                      hull_of_local, NULL)
        .most;
}

const Index *symbolic_bound(const Planner *planner, const Facts *facts, const Index *index)
{
    enum { DEPTH = 6 };
    return bound_by_sides(planner, facts, index, DEPTH);
}

const Index *invariant_bound(const Planner *planner, const Facts *facts, const Index *index)
{
    int64_t most = constant_bound(planner, facts, index);
    return most != INT64_MAX ? index_constant(planner->affine, most)
                             : symbolic_bound(planner, facts, index);
}
