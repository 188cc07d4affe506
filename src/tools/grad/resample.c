/* A subscript such as `i32(floor(f32(x) * scale))` cannot be solved for `x`. But it only rises or
 * only falls, so two small tables can say which values of `x` reach each element. */
#include "tools/grad/solve.h"

#include "analysis/strict.h"

enum { MOST_TAPS = 16 };

/* Only speed rests on this, since each value that the tables give is tested. */
static bool is_monotone(Arena *arena, const Expr *expr, const Variable *variable, bool *scales)
{
    static const bool keeps_order[OPERATION_COUNT] = {
        [OPERATION_ADD] = true,  [OPERATION_SUB] = true,     [OPERATION_MUL] = true,
        [OPERATION_DIV] = true,  [OPERATION_FMA] = true,     [OPERATION_NEG] = true,
        [OPERATION_MIN] = true,  [OPERATION_MAX] = true,     [OPERATION_FLOOR] = true,
        [OPERATION_CEIL] = true, [OPERATION_ROUND] = true,   [OPERATION_TRUNC] = true,
        [OPERATION_SHR] = true,  [OPERATION_CONVERT] = true, [OPERATION_FLOORDIV] = true};
    if (expr->kind != EXPR_OPERATION || !keeps_order[expr->operation])
        return expr->kind == EXPR_VARIABLE;
    const Expr *inner = NULL;
    for (int i = 0; i < expr->count; i++) {
        if (!expr_uses(arena, expr->operands[i], variable))
            continue;
        if (inner)
            return false;
        inner = expr->operands[i];
    }
    bool divides = expr->operation == OPERATION_FLOORDIV || expr->operation == OPERATION_SHR;
    for (const Expr *part = inner; divides && part && part->count; part = part->operands[0])
        *scales |= expr_is_operation(part, OPERATION_MUL);
    *scales |= scalar_type_is_float(expr->type);
    return inner && is_monotone(arena, inner, variable, scales);
}

int subscript_resamples(Arena *arena, const Expr *subscript, StepList steps)
{
    int found = -1;
    if (subscript->has_read || subscript->has_pick)
        return -1;
    EACH (step, steps) {
        if (!expr_uses(arena, subscript, step.variable))
            continue;
        bool is_tap = step.start->kind == EXPR_CONSTANT && step.end->kind == EXPR_CONSTANT &&
                      step.end->constant.i <= step.start->constant.i + MOST_TAPS &&
                      step.end->constant.i > step.start->constant.i;
        bool scales = false;
        if (found < 0 && step.start->invariant && step.end->invariant &&
            is_monotone(arena, subscript, step.variable, &scales) && scales)
            found = step_at;
        else if (!is_tap)
            return -1;
    }
    return found;
}

/* The least `x` that reaches each element, or one more than the greatest. */
static Array *define_table(Deriver *deriver, StepList pure, Step x, const Expr *place, bool is_end)
{
    ExprPool *pool = deriver->pool;
    Ranges ranges;
    const Expr **subscripts = NEW_ARRAY(deriver->arena, const Expr *, pure.count);
    EACH (step, pure) {
        ranges.starts[step_at] = step.start;
        ranges.ends[step_at] = step.end;
        subscripts[step_at] = step_at < pure.count - 1 ? expr_variable(pool, step.variable) : place;
    }
    Array *table =
        deriver_array(deriver, deriver_name(deriver, x.variable->name, is_end ? "_end" : "_first"),
                      TYPE_INDEX, pure.count, &ranges);
    Group *group = deriver_define(deriver, table, pure, is_end ? x.start : x.end);
    const Expr *value = expr_variable(pool, x.variable);
    value = is_end ? expr_binary(pool, OPERATION_ADD, value, expr_index(pool, 1)) : value;
    const Expr *above = expr_binary(pool, OPERATION_LE, expr_index(pool, 0), place);
    const Expr *below = expr_binary(pool, OPERATION_LT, place, VEC_LAST(pure).end);
    bool is_inside = deriver_proves(deriver, deriver->facts, expr_index(pool, 0), place, 0) &&
                     deriver_proves(deriver, deriver->facts, place, VEC_LAST(pure).end, 1);
    Definition *update = NEW(deriver->arena, Definition);
    *update = (Definition){group,
                           1,
                           .subscripts = subscripts,
                           .filter = is_inside ? expr_bool(pool, true)
                                               : expr_binary(pool, OPERATION_AND, above, below),
                           .combine = is_end ? COMBINE_MAX : COMBINE_MIN,
                           .values = COPY_ARRAY(deriver->arena, const Expr *, &value, 1)};
    for (int i = 0; i < pure.count - 1; i++)
        VEC_PUSH(deriver->arena, update->pure, pure.items[i].variable);
    VEC_PUSH(deriver->arena, update->steps, x);
    VEC_PUSH(deriver->arena, group->definitions, update);
    VEC_PUSH(deriver->arena, deriver->backward, group);
    return table;
}

Preimage preimage_define(Deriver *deriver, StepList steps, int at, const Expr *place, Step element)
{
    ExprPool *pool = deriver->pool;
    StepList pure = {0};
    Map shifted = {.arena = deriver->arena};
    const Expr *subscripts[MAX_RANK];
    EACH (step, steps) {
        if (step_at == at || !expr_uses(deriver->arena, place, step.variable))
            continue;
        const Expr *variable = expr_variable(pool, step.variable);
        Step tap = deriver_step(deriver, step.variable->name, expr_index(pool, 0),
                                deriver_difference(deriver, step.end, step.start));
        subscripts[pure.count] = deriver_difference(deriver, variable, step.start);
        map_put(&shifted, variable,
                deriver_difference(deriver, expr_variable(pool, tap.variable),
                                   expr_negate(pool, step.start)));
        VEC_PUSH(deriver->arena, pure, tap);
    }
    subscripts[pure.count] = expr_variable(pool, element.variable);
    VEC_PUSH(deriver->arena, pure, element);
    const void *key[] = {place, element.end};
    const Array ***tables =
        (const Array ***)map_slot(&deriver->parts, (const void *)key, sizeof key);
    if (!*tables) {
        const Array **made = *tables = NEW_ARRAY(deriver->arena, const Array *, 3);
        const Expr *own[MAX_RANK];
        for (int i = 0; i < 2; i++)
            made[i] = define_table(deriver, pure, steps.items[at],
                                   expr_replace(pool, place, &shifted), i);
        EACH (step, pure)
            own[step_at] = expr_variable(pool, step.variable);
        const Expr *first = expr_element(pool, made[0], own);
        const Expr *count =
            expr_binary(pool, OPERATION_SUB, expr_element(pool, made[1], own), first);
        count = expr_reduction(pool, (Reduction){COMBINE_MAX}, pure, expr_bool(pool, true), count);
        Array *most =
            deriver_array(deriver, deriver_name(deriver, steps.items[at].variable->name, "_most"),
                          TYPE_INDEX, 0, NULL);
        VEC_PUSH(deriver->arena, deriver->backward,
                 deriver_define(deriver, most, (StepList){0},
                                expr_binary(pool, OPERATION_MAX, count, expr_index(pool, 0))));
        made[2] = most;
    }
    const Expr *ends[3];
    for (int i = 0; i < 3; i++)
        ends[i] = expr_element(pool, (*tables)[i], subscripts);
    return (Preimage){ends[0], ends[1], ends[2]};
}
