/* `u.next[y] = f for y in 1..H - 1` is `u.next[y] = if 1 <= y < H - 1 then f else u[y]`. So
 * written, it takes one pass, and can be cut into tiles with what it reads. */
#include "program/checker.h"
#include "program/specialise.h"

enum { THICKEST_BORDER = 16 };

/* Whether the range's end is the extent, or a little short of it. */
static bool is_near_end(const Expr *end, const Expr *extent)
{
    uint64_t offsets[2] = {0};
    return expr_without_offset(end, &offsets[0]) == expr_without_offset(extent, &offsets[1]) &&
           offsets[1] - offsets[0] <= THICKEST_BORDER;
}

/* The condition that the subscript, which is the step's variable, is in its range; or NULL. */
static const Expr *range_condition(ExprPool *pool, Step step, const Expr *extent)
{
    if (step.start->kind != EXPR_CONSTANT || step.start->constant.u > THICKEST_BORDER ||
        !is_near_end(step.end, extent))
        return NULL;
    const Expr *at = expr_variable(pool, step.variable);
    return expr_binary(pool, OPERATION_AND, expr_binary(pool, OPERATION_LE, step.start, at),
                       expr_binary(pool, OPERATION_LT, at, step.end));
}

static const Expr *expr_if(ExprPool *pool, const Expr *condition, const Expr *a, const Expr *b)
{
    const Expr *operands[] = {condition, a, b};
    return expr_is_true(condition)
               ? a
               : expr_make(
                     pool,
                     (Expr){.kind = EXPR_IF, .type = a->type, .count = 3, .operands = operands});
}

/* The first definition's value at the update's subscripts, if it is a constant or a copy. */
static const Expr *value_before(ExprPool *pool, const State *state, const Definition *first,
                                const Definition *update)
{
    Expr value = *first->values[0];
    if (first->combine != COMBINE_NONE || value.kind == EXPR_CONSTANT)
        return first->combine == COMBINE_NONE ? first->values[0] : NULL;
    if (value.kind != EXPR_READ || value.array != state->current)
        return NULL;
    Map copies = {.arena = pool->arena};
    for (int d = 0; d < value.array->rank; d++) {
        if (value.operands[d] != first->subscripts[d])
            return NULL;
        map_put(&copies, first->subscripts[d], update->subscripts[d]);
    }
    return expr_substitute(pool, &copies, first->values[0]);
}

/* Maps the update's reads of its own array to `before`. False if one is of another element. */
static bool map_own_reads(Arena *arena, const Definition *update, const Expr *before, Map *copies)
{
    Exprs parts = {0};
    Map seen = {.arena = arena};
    expr_collect(update->values[0], &seen, &parts);
    expr_collect(update->filter, &seen, &parts);
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->array->group == update->group) {
            for (int d = 0; d < part->array->rank; d++)
                if (part->operands[d] != update->subscripts[d])
                    return false;
            map_put(copies, part, before);
        }
    return true;
}

static const Expr *add_term(ExprPool *pool, const Expr *total, const Expr *term)
{
    if (term->kind != EXPR_PRODUCT)
        return expr_binary(pool, OPERATION_ADD, total, term);
    const Expr *operands[] = {term->operands[0], term->operands[1], total};
    return expr_operation(pool, OPERATION_FMA, operands);
}

void widen_interior(Checker *checker, const State *state)
{
    ExprPool *pool = checker->pool;
    const Array *next = state->next;
    const Group *group = next->group;
    if (!group || group->arrays.count > 1 || group->definitions.count < 2)
        return;
    Definition *first = (Definition *)group->definitions.items[0],
               *update = (Definition *)group->definitions.items[1];
    const Expr *before = value_before(pool, state, first, update), *inside = expr_bool(pool, true);
    bool adds = update->combine == COMBINE_SUM && update->values[0]->type == next->type;
    Map own = {.arena = checker->arena}, renamed = own;
    if (!before || update->pure.count + update->steps.count != next->rank ||
        !(adds || update->combine == COMBINE_NONE) || update->is_float_sum ||
        !map_own_reads(checker->arena, update, before, &own))
        return;
    Variables pure = {0};
    for (int d = 0; d < next->rank; d++) {
        const Expr *at = update->subscripts[d];
        if (at->kind != EXPR_VARIABLE || map_get(&renamed, at))
            return;
        const Expr *within = at->variable->kind == VARIABLE_PURE ? expr_bool(pool, true) : NULL;
        EACH (step, update->steps)
            if (step.variable == at->variable)
                within = range_condition(pool, step, next->shape[d]);
        if (!within)
            return;
        inside = expr_binary(pool, OPERATION_AND, inside, within);
        VEC_PUSH(checker->arena, pure,
                 variable_create(pool, VARIABLE_PURE, at->variable->name, TYPE_INDEX,
                                 at->variable->span));
        map_put(&renamed, at, expr_variable(pool, VEC_LAST(pure)));
    }
    const Expr *value = adds ? add_term(pool, before, update->values[0]) : update->values[0];
    value = expr_if(pool, inside, expr_if(pool, update->filter, value, before), before);
    value = expr_substitute(pool, &renamed, expr_substitute(pool, &own, value));
    const Expr **subscripts = NEW_ARRAY(checker->arena, const Expr *, next->rank);
    EACH (variable, pure)
        subscripts[variable_at] = expr_variable(pool, variable);
    *update = (Definition){group,
                           1,
                           update->span,
                           subscripts,
                           pure,
                           .filter = expr_bool(pool, true),
                           .values = COPY_ARRAY(checker->arena, const Expr *, &value, 1)};
    const Expr *zero = expr_constant(pool, next->type, (Scalar){0});
    first->values = COPY_ARRAY(checker->arena, const Expr *, &zero, 1);
    first->is_overwritten = true;
}
