/* Two reductions in one expression that take the same steps and work out the same maths, as a
 * weighted mean's do, become the elements of one tuple. They are then extracted as one. */
#include "analysis/analysis.h"
#include "analysis/cost.h"
#include "analysis/extract.h"
#include "analysis/strict.h"

enum { MOST_COMPARED = 8, LEAST_SHARED = 6 /* operations */ };

static bool may_be_siblings(const NestedReduction *a, const NestedReduction *b)
{
    const Reduction *first = a->expr->reduction, *second = b->expr->reduction;
    bool may = first->combine == second->combine && !combine_is_search(first->combine) &&
               !second->of_tuple && first->steps.count == second->steps.count &&
               a->expr->type == b->expr->type && scalar_type_is_float(a->expr->type) &&
               !a->repeated && !b->repeated && a->around.count == b->around.count;
    for (int i = 0; may && i < a->around.count; i++)
        may = a->around.items[i].variable == b->around.items[i].variable;
    for (int i = 0; may && i < first->steps.count; i++)
        may = first->steps.items[i]->reverse == second->steps.items[i]->reverse &&
              first->steps.items[i]->run_weight == second->steps.items[i]->run_weight;
    return may;
}

static bool share_maths(Arena *arena, const Expr *a, const Expr *b, const Variable *step)
{
    Map first = {.arena = arena};
    Exprs parts = {0};
    expr_collect(a, &first, &(Exprs){0});
    expr_collect(b, &(Map){.arena = arena}, &parts);
    double weight = 0;
    EACH (part, parts)
        if (weight < LEAST_SHARED && part->type != TYPE_INDEX && map_get(&first, part) &&
            expr_uses(arena, part, step))
            weight += operation_weight(part);
    return weight >= LEAST_SHARED;
}

/* The operands of `second` in the variables of `first`, if they are siblings; else NULL. */
static const Expr **operands_as_sibling(ExprPool *pool, const Expr *first, const Expr *second)
{
    Map renamed = {.arena = pool->arena};
    EACH (variable, second->reduction->steps) {
        const Expr *old = expr_variable(pool, variable);
        map_put(&renamed, old, expr_variable(pool, first->reduction->steps.items[variable_at]));
    }
    const Expr **operands = NEW_ARRAY(pool->arena, const Expr *, second->count);
    for (int i = second->count - 1; i >= 0; i--) {
        operands[i] = expr_instantiate(pool, second->operands[i], &renamed, expr_bool(pool, true));
        if (i != REDUCE_VALUE && operands[i] != first->operands[i])
            return NULL;
    }
    return share_maths(pool->arena, first->operands[REDUCE_VALUE], operands[REDUCE_VALUE],
                       VEC_LAST(first->reduction->steps))
               ? operands
               : NULL;
}

/* NULL if no two are siblings. */
static const Definition *join_two(ExprPool *pool, const Definition *definition)
{
    NestedReductions all = definition_nested_reductions(pool->arena, definition);
    for (int i = 0; i < all.count; i++)
        for (int j = i + 1; j < all.count && j <= i + MOST_COMPARED; j++) {
            Expr model = *all.items[i].expr;
            const Expr **operands = may_be_siblings(&all.items[i], &all.items[j])
                                        ? operands_as_sibling(pool, &model, all.items[j].expr)
                                        : NULL;
            if (!operands)
                continue;
            Map replaced = {.arena = pool->arena};
            if (!model.reduction->of_tuple) {
                Reduction tuple = {model.reduction->combine, model.reduction->steps, true};
                model.reduction = COPY_ARRAY(pool->arena, Reduction, &tuple, 1);
                map_put(&replaced, all.items[i].expr, expr_make(pool, model));
            }
            map_put(&replaced, all.items[j].expr, expr_with_operands(pool, &model, operands));
            return definition_replace(pool, definition, &replaced);
        }
    return NULL;
}

const Definition *definition_join_siblings(ExprPool *pool, const Definition *definition)
{
    int reductions = 0;
    Exprs parts = definition_parts(pool->arena, definition);
    EACH (part, parts)
        reductions += part->kind == EXPR_REDUCE && scalar_type_is_float(part->type);
    for (int left = (int)int_min(reductions - 1, MOST_COMPARED); left > 0; left--) {
        const Definition *joined = join_two(pool, definition);
        if (!joined)
            break;
        definition = joined;
    }
    return definition;
}
