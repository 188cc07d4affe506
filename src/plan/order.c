/* Which loops, lanes and partial results take a definition's steps out of their written order. */
#include "plan/order.h"

bool leaf_accumulates(const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    EACH (read, leaf->leaf.reads)
        if (read->group == definition->group)
            return false;
    return definition->combine != COMBINE_NONE;
}

Role leaf_role(const Node *leaf, const Variable *variable)
{
    if (!definition_step(leaf->leaf.definition, variable))
        return ROLE_PURE;
    return leaf_accumulates(leaf) ? ROLE_REDUCTION : ROLE_ORDERED;
}

bool leaf_rounds(const Node *leaf)
{
    /* An argmin's array holds indices, and its ties go to the first step in any order. */
    EACH (array, leaf->leaf.definition->group->arrays)
        if (scalar_type_is_float(array->type))
            return leaf_accumulates(leaf);
    return false;
}

const Step *definition_step(const Definition *definition, const Variable *variable)
{
    for (int i = 0; i < definition->steps.count; i++)
        if (definition->steps.items[i].variable == variable)
            return &definition->steps.items[i];
    return NULL;
}

bool definition_range_uses(Arena *arena, const Definition *definition, const Variable *variable,
                           const Variable *other)
{
    /* A range uses only earlier variables, so one pass from the last step finds them all. */
    Map seen = {.arena = arena}, used = {.arena = arena};
    for (int i = definition->steps.count - 1; i >= 0; i--) {
        Step step = definition->steps.items[i];
        if (step.variable != variable && !map_get(&used, step.variable))
            continue;
        Exprs parts = {0};
        expr_collect(step.start, &seen, &parts);
        expr_collect(step.end, &seen, &parts);
        EACH (part, parts)
            if (part->kind == EXPR_VARIABLE)
                map_put(&used, part->variable, part);
    }
    return map_get(&used, other) != NULL;
}

int64_t step_bound(const Plan *plan, const Node *leaf, Step step)
{
    int64_t count;
    if (step.start->kind == EXPR_CONSTANT && step.end->kind == EXPR_CONSTANT &&
        !__builtin_sub_overflow(step.end->constant.i, step.start->constant.i, &count))
        return count;
    return plan ? plan_variable_bound(plan, leaf, step.variable) : INT64_MAX;
}

/* Steps stay in order while each loop that cuts a variable lies inside loops that have narrowed
 * every earlier variable to one value. `spans` is how many values each step has left. */
static void follow_loops(Arena *arena, const Node *leaf, const Node *loop, int64_t *spans,
                         Disorders *found)
{
    const Cut *cut = loop->kind == NODE_LOOP ? loop_cut(loop, leaf) : NULL;
    if (!cut)
        return;
    follow_loops(arena, leaf, loop->parent, spans, found);

    const Definition *definition = leaf->leaf.definition;
    const Step *step = definition_step(definition, cut->variable);
    if (!step)
        return;
    if (loop->loop.split.source)
        VEC_PUSH(arena, *found, (Disorder){DISORDER_SPLIT, loop->loop.split, cut->variable, NULL});
    int at = (int)(step - definition->steps.items);
    if (spans[at] <= cut->size)
        return;
    spans[at] = cut->size;
    for (int earlier = 0; earlier < at; earlier++)
        if (spans[earlier] > 1) {
            Span line = loop->loop.hoisted.source ? loop->loop.hoisted : loop->span;
            VEC_PUSH(arena, *found,
                     (Disorder){DISORDER_LOOPS, line, cut->variable,
                                definition->steps.items[earlier].variable});
            return;
        }
}

Disorders leaf_disorders(Arena *arena, const Plan *plan, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    Disorders found = {0};
    if (!definition->steps.count)
        return found;

    int64_t *spans = NEW_ARRAY(arena, int64_t, definition->steps.count);
    EACH (step, definition->steps)
        spans[step_at] = step_bound(plan, leaf, step);
    follow_loops(arena, leaf, leaf->parent, spans, &found);

    Span line = leaf->leaf.vectorize;
    const Variable *lanes = plan && line.source ? plan_lanes(plan, leaf) : NULL;
    if (leaf->leaf.tensorize)
        VEC_PUSH(arena, found,
                 (Disorder){DISORDER_TENSORIZE, line, VEC_LAST(definition->steps).variable, NULL});
    else if (lanes && definition_step(definition, lanes))
        VEC_PUSH(arena, found, (Disorder){DISORDER_LANES, line, lanes, NULL});
    return found;
}
