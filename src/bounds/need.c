#include "bounds/need.h"

#include "bounds/strict.h"

bool need_add(Need *need, const Facts *facts, const Array *array, const Expr *const *subscripts,
              Domain domain, Indexes *provided)
{
    Affine *affine = translator_affine(domain.translator);
    if (domain.live->range.most <= 0)
        return false;
    bool first = !need->hulls, grew = first;
    if (first)
        need->hulls = NEW_ARRAY(affine->arena, Hull, array->rank);
    else /* where one reader has no points, its hull means nothing */
        need->loose |= need->live != domain.live;
    need->live = first ? domain.live : live_either(affine, facts, need->live, domain.live);

    for (int i = 0; i < array->rank; i++) {
        const Index *subscript = translate(domain.translator, subscripts[i]);
        Hull hull = domain_hull(domain, subscript), before = need->hulls[i];
        if ((!hull.least || !hull.most) && !array->shape && !array->origin)
            hull = domain_hull_unwrapped(domain, subscript, provided ? provided : &(Indexes){0});
        need->loose |= !domain_is_exact(domain, subscript);
        need->hulls[i] = first ? hull : hull_union(affine, facts, before, hull);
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

bool group_is_pure_in(const Group *group, int dimension)
{
    EACH (definition, group->definitions)
        if (!definition_pure_variable(definition, dimension))
            return false;
    return true;
}
