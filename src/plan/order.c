/* Which loops, lanes and partial results take a definition's steps out of their written order. */
#include "plan/order.h"

#include "analysis/strict.h"
#include "plan/nest.h"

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
    if (leaf_accumulates(leaf))
        return ROLE_REDUCTION;
    return step_is_free(leaf->leaf.definition, variable) ? ROLE_FREE : ROLE_ORDERED;
}

bool leaf_rounds(const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    /* A search's ties go to the first step in any order. */
    if (combine_is_search(definition->combine) || definition->is_only_compared)
        return false;
    EACH (array, definition->group->arrays)
        if (scalar_type_is_float(array->type))
            return leaf_accumulates(leaf);
    return false;
}

const Variable *definition_lone_variable(const Definition *definition, int dimension)
{
    const Variable *variable = definition_pure_variable(definition, dimension);
    for (int other = 0; other < definition->group->arrays.items[0]->rank; other++)
        if (other != dimension && definition_pure_variable(definition, other) == variable)
            return NULL;
    return variable;
}

bool placement_sweep(Arena *arena, const Placement *placement, int dimension, Sweep *sweep)
{
    const Node *last = VEC_LAST(placement->leaves);
    EACH (leaf, placement->leaves)
        if (leaf != last && !definition_lone_variable(leaf->leaf.definition, dimension))
            return false;
    return !leaf_accumulates(last) &&
           definition_sweep(arena, last->leaf.definition, dimension, sweep);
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
    if (!step || leaf_role(leaf, cut->variable) == ROLE_FREE)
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

/* A step with lanes of a float reduction that is inside the leaf's value, or NULL. */
static const Variable *rounding_inner_step(Arena *arena, const Node *leaf)
{
    if (!leaf->leaf.inner.count)
        return NULL;
    Exprs parts = definition_parts(arena, leaf->leaf.definition);
    EACH (part, parts)
        EACH (step, leaf->leaf.inner.steps)
            if (part->kind == EXPR_REDUCE && scalar_type_is_float(part->type) &&
                VEC_LAST(part->reduction->steps) == step)
                return step;
    return NULL;
}

Disorders leaf_disorders(Arena *arena, const Plan *plan, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    Disorders found = {0};
    const Variable *inner = rounding_inner_step(arena, leaf);
    if (inner)
        VEC_PUSH(arena, found, (Disorder){DISORDER_REGROUPED, leaf->leaf.inner.line, inner, NULL});
    if (!definition->steps.count)
        return found;

    if (definition->follower)
        VEC_PUSH(arena, found,
                 (Disorder){DISORDER_ONLINE, leaf_online_loop(leaf)->loop.online,
                            loop_cut(leaf_online_loop(leaf), leaf)->variable, NULL});
    int64_t *spans = NEW_ARRAY(arena, int64_t, definition->steps.count);
    EACH (step, definition->steps)
        spans[step_at] =
            leaf_role(leaf, step.variable) == ROLE_FREE ? 1 : step_bound(plan, leaf, step);
    follow_loops(arena, leaf, leaf->parent, spans, &found);

    Span line = leaf->leaf.vectorize;
    const Work *work = plan && line.source ? map_get(&plan->works, leaf) : NULL;
    const Variable *lanes = work && !work->scan && !work->independent ? work->lanes : NULL;
    if (work && work->scan && work->scan->rounds)
        VEC_PUSH(arena, found, (Disorder){DISORDER_REGROUPED, line, work->lanes, NULL});
    else if (leaf->leaf.tensorize)
        VEC_PUSH(arena, found,
                 (Disorder){DISORDER_TENSORIZE, line, VEC_LAST(definition->steps).variable, NULL});
    else if (lanes && definition_step(definition, lanes))
        VEC_PUSH(arena, found, (Disorder){DISORDER_LANES, line, lanes, NULL});
    return found;
}
