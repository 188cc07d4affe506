/* Bounds on the values of the arrays that subscripts and ranges are read from, for their readers.
 * They are found forwards and before any box, so they hold wherever an array may be computed. */
#include "analysis/analysis.h"
#include "analysis/steps.h"
#include "analysis/strict.h"

/* Adds to `seen` every part of the definition that may decide what is read or written. */
static void collect_deciders(Arena *arena, const Definition *definition, bool with_values,
                             Map *seen, Exprs *deciders)
{
    Arrays arrays = definition->group->arrays;
    Exprs parts = definition_parts(arena, definition);
    EACH (part, parts) {
        int first = part->kind == EXPR_REDUCE ? REDUCE_RANGES : 0;
        int end = part->kind == EXPR_READ || part->kind == EXPR_REDUCE ? part->count
                                                                       : part->kind == EXPR_PICK;
        for (int i = first; i < end; i++)
            expr_collect(part->operands[i], seen, deciders);
    }
    EACH (step, definition->steps) {
        expr_collect(step.start, seen, deciders);
        expr_collect(step.end, seen, deciders);
    }
    for (int i = 0; i < arrays.items[0]->rank; i++)
        expr_collect(definition->subscripts[i], seen, deciders);
    for (int i = 0; with_values && i < arrays.count; i++)
        expr_collect(definition->values[i], seen, deciders);
}

/* The groups whose values matter, as keys. */
static Map find_deciding_groups(Arena *arena, Groups groups)
{
    Map deciding = {.arena = arena}, seen = {.arena = arena};
    for (int i = groups.count - 1; i >= 0; i--) {
        const Group *group = groups.items[i];
        Exprs deciders = {0};
        if (group->arrays.items[0]->ends_range)
            map_put(&deciding, group, group);
        EACH (definition, group->definitions)
            collect_deciders(arena, definition, map_get(&deciding, group), &seen, &deciders);
        EACH (part, deciders)
            if (part->kind == EXPR_READ && part->array->group && scalar_type_is_integer(part->type))
                map_put(&deciding, part->array->group, part);
    }
    return deciding;
}

/* The points of a definition that is computed wherever its array exists. False if a step may be
 * wide. */
static bool find_domain(Translator *translator, const Facts *facts, const Definition *definition,
                        Domain *domain)
{
    const Array *first = definition->group->arrays.items[0];
    for (const Repeat *repeat = definition->group->repeat; repeat; repeat = repeat->outer)
        if (repeat_step(translator, repeat).excess)
            return false;
    *domain = domain_of_repeat(translator, facts, definition->group->repeat, NULL);
    if (first->shape)
        *domain = domain_over_box(*domain, definition, box_of_shape(translator, first));
    EACH (step, definition->steps) {
        if (translate_is_wide(translator, step.start) || translate_is_wide(translator, step.end))
            return false;
        *domain = domain_step(*domain, step, (Hull){0});
    }
    return true;
}

static void include(ValueBounds *values, Domain domain, const Expr *value)
{
    Translator *translator = domain.translator;
    Hull hull = domain_hull(domain, translate(translator, value));
    bool is_first = values->range.least > values->range.most;
    values->hull =
        is_first ? hull : hull_union(translator_affine(translator), NULL, values->hull, hull);
    values->range = range_union(values->range, translate_range(translator, value));
}

static void bound_array(Analysis *analysis, Translator *translator, const Array *array, int member)
{
    ValueBounds values = {RANGE_EMPTY};
    Domain domain;
    EACH (definition, array->group->definitions) {
        Combine combine = definition->combine;
        bool keeps_one = combine == COMBINE_NONE || definition_finds_position(definition) ||
                         (definition_at > 0 && (combine == COMBINE_MIN || combine == COMBINE_MAX));
        if (!keeps_one || !find_domain(translator, analysis->bounds->facts, definition, &domain))
            return;
        include(&values, domain,
                definition_at ? definition->values[member]
                              : definition_value(analysis->pool, definition, member));
    }
    domain = (Domain){translator};
    if (array->pad == PAD_CONSTANT)
        include(&values, domain, array->pad_value);
    /* A read that fails its check gives 0, and a GPU goes on with that. */
    if (array->shape)
        include(&values, domain, expr_constant(analysis->pool, array->type, (Scalar){0}));
    translator_bound_values(analysis->bounds->translator, array, values);
}

void bound_values(Analysis *analysis)
{
    Groups groups = analysis->bounds->algorithm->groups;
    Map deciding = find_deciding_groups(analysis->arena, groups);
    Translator *translator = translator_fork(analysis->bounds->translator);
    EACH (group, groups)
        if (map_get(&deciding, group))
            EACH (array, group->arrays)
                if (scalar_type_is_integer(array->type))
                    bound_array(analysis, translator, array, array_at);
}
