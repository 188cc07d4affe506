/* Which arrays a call can do without. One that is read only in an arm of an `if` on sizes and
 * params is not computed when that arm is not taken: it is still read, but the values go nowhere.
 * That cannot be allowed of values that lead to an address or a range, nor of an array whose
 * computing may fail the call. */
#include "analysis/need.h"
#include "plan/planner.h"

/* Adds `when` to the invariant conditions under which something is wanted. */
static void want(ExprPool *pool, Map *wanted, const void *thing, const Expr *when)
{
    const Expr *before = map_get(wanted, thing);
    if (!before || expr_is_true(when))
        map_put(wanted, thing, when);
    else if (before != when && !expr_is_true(before))
        map_put(wanted, thing, expr_binary(pool, OPERATION_OR, before, when));
}

/* When an operand's value counts, given when that of the whole does. */
static const Expr *operand_wanted(ExprPool *pool, const Expr *whole, int operand, const Expr *when)
{
    bool only_computes = whole->kind == EXPR_OPERATION || whole->kind == EXPR_CALL ||
                         whole->kind == EXPR_PRODUCT ||
                         (whole->kind == EXPR_REDUCE && operand == REDUCE_VALUE);
    if (!only_computes)
        return expr_bool(pool, true);
    const Expr *test = whole->operands[0];
    if (!expr_is_operation(whole, OPERATION_SELECT) || operand == 0 || !test->invariant ||
        test->has_pick)
        return when;
    test = operand == 1 ? test : expr_unary(pool, OPERATION_NOT, test);
    return expr_is_true(when) ? test : expr_binary(pool, OPERATION_AND, when, test);
}

static void want_reads(Planner *planner, const Definition *definition, Map *groups)
{
    ExprPool *pool = planner->pool;
    const Expr *always = expr_bool(pool, true);
    Map wanted = {.arena = planner->arena};
    EACH (step, definition->steps) {
        want(pool, &wanted, step.start, always);
        want(pool, &wanted, step.end, always);
    }
    want(pool, &wanted, definition->filter, always);
    for (int i = 0; i < definition->group->arrays.items[0]->rank; i++)
        want(pool, &wanted, definition->subscripts[i], always);
    for (int i = 0; i < definition->group->arrays.count; i++)
        want(pool, &wanted, definition->values[i], always);
    Exprs parts = definition_parts(planner->arena, definition);
    for (int at = parts.count - 1; at >= 0; at--) {
        const Expr *part = parts.items[at], *when = map_get(&wanted, part);
        if (!part->has_read)
            continue;
        if (part->kind == EXPR_READ && part->array->group &&
            part->array->group != definition->group)
            want(pool, groups, part->array->group, when);
        for (int i = 0; i < part->count; i++)
            if (part->operands[i]->has_read)
                want(pool, &wanted, part->operands[i], operand_wanted(pool, part, i, when));
    }
}

static bool may_fail(Planner *planner, const Definition *definition, const Map *failing)
{
    Exprs parts = definition_parts(planner->arena, definition);
    EACH (part, parts)
        if (part->kind == EXPR_CHECK ||
            (part->kind == EXPR_READ && part->array->group && map_get(failing, part->array->group)))
            return true;
    return false;
}

void find_wanted(Planner *planner)
{
    Map wanted = {.arena = planner->arena}, failing = {.arena = planner->arena};
    EACH (placement, planner->tree->placements)
        EACH (leaf, placement->leaves) {
            const Piece *piece = map_get(&planner->pieces, leaf);
            want_reads(planner, piece->definition, &wanted);
            EACH (read, leaf->leaf.reads)
                if (piece->follower && read->group)
                    want(planner->pool, &wanted, read->group, expr_bool(planner->pool, true));
            if (may_fail(planner, piece->definition, &failing))
                map_put(&failing, placement->group, leaf);
        }
    EACH (placement, planner->tree->placements) {
        const Expr *when = map_get(&wanted, placement->group);
        if (!when || expr_is_true(when) || map_get(&failing, placement->group) ||
            group_is_kept(placement->group))
            continue;
        Reach *reach = map_get(&planner->reaches, placement->group);
        reach->wanted = translate(planner->translator,
                                  expr_convert(planner->pool, OPERATION_CONVERT, TYPE_INDEX, when));
    }
}
