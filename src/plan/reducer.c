#include "plan/reducer.h"

#include "analysis/steps.h"

#include <math.h>

static Reducer fold_create(Arena *arena, Combine combine, const Expr *const *terms, int count)
{
    Scalar *identities = NEW_ARRAY(arena, Scalar, count);
    for (int i = 0; i < count; i++)
        identities[i] = combine_identity(combine, terms[i]->type);
    return (Reducer){combine, count, terms, identities};
}

/* With no step, the position is -1. */
static Reducer position_search_create(ExprPool *pool, Combine combine, const Expr *key, Step step)
{
    Scalar *identities = NEW_ARRAY(pool->arena, Scalar, 3);
    identities[0].i = -1;
    identities[1] = scalar_type_is_float(key->type) ? (Scalar){.f = NAN}
                    : key->type == TYPE_INDEX       ? (Scalar){0}
                                                    : combine_identity(combine, key->type);
    const Expr *terms[] = {step_value(pool, step), key, NULL};
    terms[2] = expr_bool(pool, true);
    Reducer reducer = {combine,    COUNT_OF(terms), COPY_ARRAY(pool->arena, const Expr *, terms, 3),
                       identities, .key = 1,        .seen = 2};
    VEC_PUSH(pool->arena, reducer.order, (SearchOrder){0, step.variable->reverse});
    return reducer;
}

static Reducer tuple_search_create(ExprPool *pool, Combine combine, const Expr *const *values,
                                   int count, const Step *steps, int step_count)
{
    Reducer reducer = {combine, .seen = count};
    Exprs terms = {0};
    for (int i = 0; i <= count; i++)
        VEC_PUSH(pool->arena, terms, i < count ? values[i] : expr_bool(pool, true));
    for (int i = 0; i < step_count; i++) {
        VEC_PUSH(pool->arena, reducer.order,
                 (SearchOrder){terms.count, steps[i].variable->reverse});
        VEC_PUSH(pool->arena, terms, expr_variable(pool, steps[i].variable));
    }
    Scalar *identities = NEW_ARRAY(pool->arena, Scalar, terms.count);
    identities[0] = combine_identity(combine, values[0]->type);
    reducer.count = terms.count;
    reducer.terms = terms.items;
    reducer.identities = identities;
    return reducer;
}

Reducer reducer_of_definition(ExprPool *pool, const Definition *definition)
{
    Combine combine = definition->combine;
    int count = definition->group->arrays.count;
    if (definition_finds_position(definition)) {
        const Expr *key = definition->values[0];
        Reducer reducer = position_search_create(pool, combine, key, definition->steps.items[0]);
        reducer.folds_key = key->type != TYPE_INDEX;
        return reducer;
    }
    if (combine_is_search(combine))
        return tuple_search_create(pool, combine, definition->values, count,
                                   definition->steps.items, definition->steps.count);
    return fold_create(pool->arena, combine, definition->values, count);
}

Reducer reducer_of_expr(ExprPool *pool, const Expr *reduce, int *result)
{
    Combine combine = reduce->reduction->combine;
    const Expr *const *value = &reduce->operands[REDUCE_VALUE];
    *result = (*value)->kind == EXPR_RANKED;
    if (expr_finds_position(reduce))
        return position_search_create(pool, combine, *value,
                                      (Step){reduce->reduction->steps.items[0]});
    if (combine_is_search(combine))
        return tuple_search_create(pool, combine, *result ? (*value)->operands : value, 1 + *result,
                                   NULL, 0);
    return fold_create(pool->arena, combine, value, 1);
}
