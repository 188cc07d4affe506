#include "analysis/need.h"

#include "analysis/strict.h"
#include "analysis/window.h"
#include "base/budget.h"

/* The pad of the first array in the group that reflects, or PAD_NONE. */
static Pad reflecting_pad(const Array *array)
{
    for (int i = 0; array->group && i < array->group->arrays.count; i++) {
        Pad pad = array->group->arrays.items[i]->pad;
        if (pad == PAD_REFLECT || pad == PAD_SYMMETRIC)
            return pad;
    }
    return PAD_NONE;
}

/* A subscript that the pad maps to this one. Any that is inside the shape is its own. */
static const Expr *unfold(Translator *translator, Pad pad, const Expr *subscript,
                          const Expr *extent)
{
    if (!expr_is_operation(subscript, OPERATION_MIN) ||
        !expr_is_operation(subscript->operands[0], OPERATION_MOD))
        return subscript;
    const Expr *inner = subscript->operands[0]->operands[0];
    bool is_padded = pad_subscript(translator_pool(translator), pad, inner, extent) == subscript;
    return is_padded && !translate_is_wide(translator, inner) ? inner : subscript;
}

/* No bound can be proved on the length of a union of reflected reads. So where the reads lie close
 * together, it is their union that is reflected. */
static Hull reflect_union(Translator *translator, const Facts *facts, Pad pad, const Expr *extent,
                          Hull unfolded, Hull otherwise)
{
    enum { LONGEST = 1 << 16 };
    Affine *affine = translator_affine(translator);
    const Index *length = translate(translator, extent), *zero = index_constant(affine, 0);
    if (!unfolded.least || !unfolded.most ||
        facts_most(affine, facts, index_sub(affine, unfolded.most, unfolded.least)) > LONGEST)
        return otherwise;
    /* Nothing is read of an empty array. */
    facts = facts_assume(affine, facts, index_constant(affine, 1), length);
    if (facts_prove(affine, facts, zero, unfolded.least) &&
        facts_prove(affine, facts, unfolded.most, index_offset(affine, length, -1)))
        return unfolded;
    const Index *x = index_symbol(affine, "x", RANGE_ALL, NULL),
                *twice = index_scale(affine, length, 2);
    const Index *top = index_offset(affine, twice, pad == PAD_REFLECT ? -2 : -1);
    const Index *phase = index_mod(affine, x, pad == PAD_REFLECT ? top : twice);
    return index_hull_over(affine, facts, index_min(affine, phase, index_sub(affine, top, phase)),
                           x, unfolded);
}

static Hull subscript_hull(Domain domain, const Array *array, const Index *subscript,
                           Indexes *provided)
{
    Hull hull = domain_hull(domain, subscript);
    /* Reads of an undeclared array were checked not to wrap, and they are its copies' too. */
    while (array->origin && !array->shape)
        array = array->origin;
    if ((hull.least && hull.most) || array->shape || array->box)
        return hull;
    return domain_hull_unwrapped(domain, subscript, provided ? provided : &(Indexes){0});
}

bool need_add(Need *need, const Facts *facts, const Array *array, const Expr *const *subscripts,
              Domain domain, Indexes *provided)
{
    Affine *affine = translator_affine(domain.translator);
    if (domain.live->range.most <= 0)
        return false;
    bool first = !need->hulls, grew = first;
    /* The box that is checked is as small as can be, whether or not its length has a bound. */
    Pad pad = provided ? PAD_NONE : reflecting_pad(array);
    if (first) {
        need->hulls = NEW_ARRAY(affine->arena, Hull, array->rank);
        need->clusters = NEW_ARRAY(affine->arena, ReflectedReads, array->rank);
        need->unfolded = pad != PAD_NONE ? NEW_ARRAY(affine->arena, Hull, array->rank) : NULL;
    } else { /* where one reader has no points, its hull means nothing */
        need->loose |= need->live != domain.live;
    }
    need->masked |= domain.conditions.count > 0;
    need->live = first ? domain.live : live_either(affine, facts, need->live, domain.live);

    for (int i = 0; i < array->rank; i++) {
        const Index *subscript = translate(domain.translator, subscripts[i]);
        Hull hull = subscript_hull(domain, array, subscript, provided), before = need->hulls[i];
        /* Conditions that never hold may give any hull, and no shape clips this one. */
        if (!array->shape && domain.conditions.count) {
            Domain all = domain;
            all.conditions = (Indexes){0};
            hull = hull_intersect(affine, domain.facts, hull,
                                  subscript_hull(all, array, subscript, provided));
        }
        need->loose |= !domain_is_exact(domain, subscript);
        need->hulls[i] = first ? hull : hull_union(affine, facts, before, hull);
        if (pad != PAD_NONE) {
            const Expr *x = unfold(domain.translator, pad, subscripts[i], array->shape[i]);
            hull = domain_hull(domain, translate(domain.translator, x));
            need->unfolded[i] = first ? hull : hull_union(affine, facts, need->unfolded[i], hull);
            need->hulls[i] = reflect_union(domain.translator, facts, pad, array->shape[i],
                                           need->unfolded[i], need->hulls[i]);
            need->loose = true;
        }
        if (!provided) {
            cluster_add(&need->clusters[i], subscript, domain);
            hull = cluster_shorten(&need->clusters[i], facts, need->hulls[i]);
            need->loose |= hull.least != need->hulls[i].least || hull.most != need->hulls[i].most;
            need->hulls[i] = hull;
        }
        grew |= need->hulls[i].least != before.least || need->hulls[i].most != before.most;
    }
    return grew;
}

Box box_of_shape(Translator *translator, const Array *array)
{
    Affine *affine = translator_affine(translator);
    Box box = {array->rank, NEW_ARRAY(affine->arena, Interval, array->rank),
               index_constant(affine, 1)};
    for (int i = 0; i < array->rank; i++)
        box.intervals[i] =
            (Interval){index_constant(affine, 0), translate(translator, array->shape[i])};
    return box;
}

Box box_of_argument(Translator *translator, const Array *array)
{
    Affine *affine = translator_affine(translator);
    Box box = box_of_shape(translator, array);
    for (int i = 0; array->window && i < array->rank; i++) {
        Interval *held = &box.intervals[i];
        if (!array_is_circular(array)) /* whose reads are shifted as they are wrapped */
            held->start = translate(translator, array->window->starts[i]);
        held->end =
            index_add(affine, held->start, translate(translator, array->window->extents[i]));
    }
    return box;
}

bool group_is_pure_in(const Group *group, int dimension)
{
    budget_spend(group->definitions.count);
    EACH (definition, group->definitions)
        if (!definition_pure_variable(definition, dimension))
            return false;
    return true;
}

bool group_has_output(const Group *group)
{
    EACH (array, group->arrays)
        if (array->kind == ARRAY_OUTPUT)
            return true;
    return false;
}

bool group_is_kept(const Group *group)
{
    EACH (array, group->arrays)
        if (array->kind == ARRAY_OUTPUT || array->state || array->ends_range)
            return true;
    return false;
}
