#include "analysis/zip.h"

#include "analysis/extract.h"
#include "analysis/strict.h"

/* A minimum is a maximum of the opposites, and `all` an `any` of them. */
static Combine combine_opposite(Combine combine)
{
    return combine == COMBINE_MIN   ? COMBINE_MAX
           : combine == COMBINE_MAX ? COMBINE_MIN
           : combine == COMBINE_ALL ? COMBINE_ANY
           : combine == COMBINE_ANY ? COMBINE_ALL
                                    : combine;
}

static const Expr *opposite(ExprPool *pool, const Expr *value)
{
    return expr_unary(pool, scalar_type_is_float(value->type) ? OPERATION_NEG : OPERATION_NOT,
                      value);
}

static const Array *only_array(const Definition *definition)
{
    return definition->group->arrays.items[0];
}

static bool boxes_are_equal(const Box *a, const Box *b)
{
    bool equal = a && b && a->rank == b->rank;
    for (int i = 0; equal && i < a->rank; i++)
        equal = a->intervals[i].start == b->intervals[i].start &&
                a->intervals[i].end == b->intervals[i].end;
    return equal;
}

/* Maps the variables of one definition to those of another. Returns why they differ, or NULL. */
static const char *match(const Bounds *bounds, const Definition *from, const Definition *to,
                         Map *renamed)
{
    ExprPool *pool = bounds->algorithm->pool;
    const Expr *always = expr_bool(pool, true);
    if (from->group->arrays.count > 1 || from->group->definitions.count > 1 ||
        combine_is_search(from->combine) || from->follower)
        return "it has updates, or is a search or a tuple";
    if (from->group->repeat != to->group->repeat ||
        !boxes_are_equal(bounds_checked_box(bounds, only_array(from)),
                         bounds_checked_box(bounds, only_array(to))))
        return "it is computed over another box";
    if (from->steps.count != to->steps.count ||
        (from->combine != to->combine && combine_opposite(from->combine) != to->combine))
        return "it is another kind of reduction";
    for (int i = 0; i < from->pure.count; i++)
        map_put(renamed, from->subscripts[i], to->subscripts[i]);
    EACH (step, from->steps) {
        Step other = to->steps.items[step_at];
        if (step.excess || step.variable->reverse != other.variable->reverse ||
            (from->is_float_sum && step.variable->run_weight != other.variable->run_weight) ||
            expr_instantiate(pool, step.start, renamed, always) != other.start ||
            expr_instantiate(pool, step.end, renamed, always) != other.end)
            return "it takes other steps";
        const Expr *old = expr_variable(pool, step.variable);
        map_put(renamed, old, expr_variable(pool, other.variable));
    }
    return expr_instantiate(pool, from->filter, renamed, always) == to->filter
               ? NULL
               : "it has another `where`";
}

static const Definition *element_reader(ExprPool *pool, const Definition *old, const Array *element,
                                        bool is_opposite)
{
    Definition *reader = COPY_ARRAY(pool->arena, Definition, old, 1);
    reader->steps.count = reader->steps.capacity = 0;
    reader->filter = expr_bool(pool, true);
    reader->combine = COMBINE_NONE;
    reader->is_float_sum = false;
    const Expr *value = read_make(pool, element, old->subscripts, reader->filter, 0);
    value = is_opposite ? opposite(pool, value) : value;
    reader->values = COPY_ARRAY(pool->arena, const Expr *, &value, 1);
    return reader;
}

Zip definitions_zip(const Bounds *bounds, Definitions definitions, const char *name, Span span)
{
    ExprPool *pool = bounds->algorithm->pool;
    Arena *arena = pool->arena;
    const Definition *model = definitions.items[0];
    EACH (definition, definitions)
        model = definition->is_float_sum && !model->is_float_sum ? definition : model;
    const Array *first = only_array(model);
    Box *box = NULL;
    bool is_needed_alike = true;
    EACH (definition, definitions) {
        const char *obstacle = match(bounds, definition, model, &(Map){.arena = arena});
        if (obstacle)
            return (Zip){.obstacle = obstacle, .cause = definition->span};
        const Box *own = bounds_checked_box(bounds, only_array(definition));
        box = box ? box : COPY_ARRAY(arena, Box, own, 1);
        is_needed_alike &= own->live == box->live;
        box->live = live_either(bounds->affine, bounds->facts, box->live, own->live);
    }
    Group *group = NEW(arena, Group);
    group->repeat = model->group->repeat;
    Definition *tuple = COPY_ARRAY(arena, Definition, model, 1);
    tuple->group = group;
    VEC_PUSH(arena, group->definitions, tuple);
    const Expr **values = NEW_ARRAY(arena, const Expr *, definitions.count);
    Zip zip = {group};
    EACH (definition, definitions) {
        Array *array = NEW(arena, Array);
        *array = (Array){ARRAY_INTERMEDIATE,
                         definition_at ? arena_format(arena, "%s.%d", name, definition_at) : name,
                         span,
                         pool->array_count++,
                         only_array(definition)->type,
                         first->rank,
                         .group = group,
                         .box = box};
        VEC_PUSH(arena, group->arrays, array);
        Map renamed = {.arena = arena};
        match(bounds, definition, model, &renamed);
        bool is_opposite = definition->combine != model->combine;
        const Expr *value =
            expr_instantiate(pool, definition->values[0], &renamed, expr_bool(pool, true));
        values[definition_at] = is_opposite ? opposite(pool, value) : value;
        if (!is_opposite)
            translator_bound_values(bounds->translator, array,
                                    translator_values(bounds->translator, only_array(definition)));
        VEC_PUSH(arena, zip.readers, element_reader(pool, definition, array, is_opposite));
    }
    tuple->values = values;
    tuple->of_tuple = tuple->steps.count > 0;
    return is_needed_alike || group_is_safe_everywhere(bounds, group)
               ? zip
               : (Zip){.obstacle = "in a call that needs only some of them, another may fail",
                       .cause = model->span};
}
