/* The gradient of a normalisation has several sums over the same rows, each of which would be a
 * pass over memory. This makes them one sum of a tuple. */
#include "tools/grad/deriver.h"

#include "analysis/strict.h"

typedef struct {
    int place; /* of its group */
    const Expr *reduce;
    StepList pure; /* those of the group's variables that it uses */
    bool is_taken;
} Sum;

typedef VEC(Sum) Sums;

/* The sums that are being merged, in the variables of the first. */
typedef struct {
    Deriver *deriver;
    Sum first;
    Exprs terms;
    Map streams; /* reads that move with every variable */
    VEC(Sum *) members;
    VEC(int) elements; /* which of the terms each member is */
} Merger;

/* A sum under a test of one channel is as safe outside it, if it does not use that variable. */
static void find_sums(const Deriver *deriver, Sum model, const Expr *expr, Map *seen, Sums *sums)
{
    if (!expr->has_read || map_get(seen, expr))
        return;
    map_put(seen, expr, expr);
    const Expr *const *x = expr->operands;
    if (expr->kind == EXPR_REDUCE) {
        Sum sum = {model.place, expr};
        EACH (step, model.pure)
            if (expr_uses(deriver->arena, expr, step.variable))
                VEC_PUSH(deriver->arena, sum.pure, step);
        if (expr->reduction->combine == COMBINE_SUM && expr_is_true(x[REDUCE_FILTER]) &&
            scalar_type_is_float(expr->type))
            VEC_PUSH(deriver->arena, *sums, sum);
    } else if (expr->kind != EXPR_IF) {
        for (int i = 0; i < expr->count; i++)
            find_sums(deriver, model, x[i], seen, sums);
    } else if (expr_is_operation(x[0], OPERATION_EQ) && x[0]->operands[0]->kind == EXPR_VARIABLE &&
               !x[0]->invariant && x[0]->operands[1]->kind == EXPR_CONSTANT &&
               !expr_uses(deriver->arena, x[1], x[0]->operands[0]->variable)) {
        find_sums(deriver, model, x[1], seen, sums);
    }
}

static StepList all_steps(Arena *arena, Sum sum)
{
    StepList steps = reduction_steps(arena, sum.reduce);
    EACH (step, sum.pure)
        VEC_PUSH(arena, steps, step);
    return steps;
}

/* Takes the sum in, if it has the same ranges and a stream in common, and can be computed as early.
 */
static bool merger_add(Merger *merger, Sum *sum)
{
    Deriver *deriver = merger->deriver;
    ExprPool *pool = deriver->pool;
    StepList ours = all_steps(pool->arena, merger->first), theirs = all_steps(pool->arena, *sum);
    if (ours.count != theirs.count || sum->pure.count != merger->first.pure.count)
        return false;
    Map renamed = {.arena = pool->arena};
    EACH (step, theirs) {
        Step own = ours.items[step_at];
        if (step.start != own.start || step.end != own.end || !own.start->invariant ||
            !own.end->invariant)
            return false;
        map_put(&renamed, expr_variable(pool, step.variable), expr_variable(pool, own.variable));
    }
    const Expr *term = expr_replace(pool, sum->reduce->operands[REDUCE_VALUE], &renamed);
    Exprs parts = {0}, streams = {0};
    expr_collect(term, &(Map){.arena = pool->arena}, &parts);
    bool shares = !merger->terms.count;
    EACH (part, parts) {
        if (part->kind != EXPR_READ)
            continue;
        for (int i = merger->first.place; i < sum->place; i++)
            if (part->array->group == deriver->backward.items[i])
                return false;
        bool is_stream = part->count >= ours.count;
        EACH (step, ours)
            is_stream = is_stream && expr_uses(pool->arena, part, step.variable);
        if (is_stream)
            VEC_PUSH(pool->arena, streams, part);
        shares |= is_stream && map_get(&merger->streams, part);
    }
    if (!shares || !streams.count)
        return false;
    EACH (stream, streams)
        map_put(&merger->streams, stream, stream);
    int element = 0;
    while (element < merger->terms.count && merger->terms.items[element] != term)
        element++;
    if (element == merger->terms.count)
        VEC_PUSH(pool->arena, merger->terms, term);
    VEC_PUSH(pool->arena, merger->members, sum);
    VEC_PUSH(pool->arena, merger->elements, element);
    return sum->is_taken = true;
}

/* Defines the tuple, and has each member's definition read its element. */
static Group *merger_finish(const Merger *merger)
{
    Deriver *deriver = merger->deriver;
    Sum first = merger->first;
    const char *stem = deriver->backward.items[first.place]->arrays.items[0]->name;
    Group *group = NULL;
    EACH (term, merger->terms) {
        Array *array = deriver_array(deriver, deriver_name(deriver, stem, "_sum"), term->type,
                                     first.pure.count, NULL);
        if (group)
            VEC_PUSH(deriver->arena, group->arrays, array);
        else
            group = deriver_define(deriver, array, first.pure, term);
        array->group = group;
    }
    if (!group)
        return NULL;
    Definition *definition = (Definition *)group->definitions.items[0];
    definition->combine = COMBINE_SUM;
    definition->values = merger->terms.items;
    StepList steps = reduction_steps(deriver->arena, first.reduce);
    EACH (step, steps)
        VEC_PUSH(deriver->arena, definition->steps, step);
    EACH (sum, merger->members) {
        const Expr *at[MAX_RANK];
        EACH (step, sum->pure)
            at[step_at] = expr_variable(deriver->pool, step.variable);
        Map read = {.arena = deriver->arena};
        map_put(
            &read, sum->reduce,
            expr_element(deriver->pool, group->arrays.items[merger->elements.items[sum_at]], at));
        const Group *reader = deriver->backward.items[sum->place];
        const Expr **values = (const Expr **)reader->definitions.items[0]->values;
        for (int i = 0; i < reader->arrays.count; i++)
            values[i] = expr_replace(deriver->pool, values[i], &read);
    }
    return group;
}

void sums_merge(Deriver *deriver)
{
    enum { MOST_TERMS = 6, MOST_APART = 64 };
    Sums sums = {0};
    EACH (group, deriver->backward) {
        const Definition *first = group->definitions.items[0];
        const Array *array = group->arrays.items[0];
        Sum model = {group_at};
        for (int d = 0; array->shape && d < array->rank; d++)
            VEC_PUSH(deriver->arena, model.pure,
                     (Step){first->pure.items[d], expr_index(deriver->pool, 0), array->shape[d]});
        if (array->shape && !first->steps.count)
            find_sums(deriver, model, first->values[0], &(Map){.arena = deriver->arena}, &sums);
    }
    GroupList merged = {0};
    int next = 0;
    EACH (group, deriver->backward) {
        for (; next < sums.count && sums.items[next].place == group_at; next++) {
            Merger merger = {deriver, sums.items[next], .streams = {deriver->arena}};
            if (sums.items[next].is_taken || !merger_add(&merger, &sums.items[next]))
                continue;
            for (int i = next + 1; i < sums.count && i < next + MOST_APART; i++)
                if (merger.terms.count < MOST_TERMS && !sums.items[i].is_taken &&
                    merger_add(&merger, &sums.items[i]))
                    i = next; /* its streams may let an earlier one in */
            if (merger.members.count > 1)
                VEC_PUSH(deriver->arena, merged, merger_finish(&merger));
        }
        VEC_PUSH(deriver->arena, merged, group);
    }
    deriver->backward = merged;
}
