/* A reducer's step, and the joining of its lanes. */
#include "lower/tile/emitter.h"

static Value *emit_not(Builder *builder, Value *value)
{
    return tile_apply(builder, OPERATION_NOT, TYPE_BOOL, &value);
}

static Value *is_number(Builder *builder, Value *value)
{
    return scalar_type_is_float(value->type->element)
               ? tile_binary(builder, OPERATION_EQ, value, value)
               : tiny_bool(builder, true);
}

Addend emit_addend(const Point *point, const Expr *expr)
{
    if (expr->kind != EXPR_PRODUCT)
        return (Addend){emit_expr(point, expr), NULL};
    Value *first = emit_expr(point, expr->operands[0]);
    return (Addend){first, emit_expr(point, expr->operands[1])};
}

/* Whether the first of two values of a step's variable comes sooner. */
static Value *is_sooner(Builder *builder, SearchOrder order, Value *a, Value *b)
{
    return tile_binary(builder, OPERATION_LT, order.reverse ? b : a, order.reverse ? a : b);
}

static Value *is_earlier_step(Builder *builder, const Reducer *reducer, Value *const *held,
                              const Addend *addends)
{
    Value *earlier = tiny_bool(builder, false);
    for (int i = reducer->order.count - 1; i >= 0; i--) {
        SearchOrder order = reducer->order.items[i];
        Value *new = addends[order.place].value, *old = held[order.place];
        earlier = emit_and(builder, tile_binary(builder, OPERATION_EQ, new, old), earlier);
        earlier = tile_binary(builder, OPERATION_OR, is_sooner(builder, order, new, old), earlier);
    }
    return earlier;
}

/* Any number beats a NaN. */
static Value *is_better(Builder *builder, Combine combine, Value *key, Value *rival)
{
    bool is_min = combine == COMBINE_ARGMIN;
    Value *loses = emit_wrapping(builder, OPERATION_LE, is_min ? rival : key, is_min ? key : rival);
    Value *counts = is_number(builder, key);
    return emit_and(builder, counts, emit_not(builder, loses));
}

static Value *takes_lead(Builder *builder, const Reducer *reducer, Value *const *held,
                         const Addend *addends)
{
    Value *best = held[reducer->key], *key = addends[reducer->key].value;
    Value *leads = is_better(builder, reducer->combine, key, best);
    if (reducer->breaks_ties) {
        Value *holds_own = emit_not(builder, is_better(builder, reducer->combine, best, key));
        Value *wins_tie =
            emit_and(builder, holds_own, is_earlier_step(builder, reducer, held, addends));
        leads = tile_binary(builder, OPERATION_OR, leads, wins_tie);
    }
    leads = tile_binary(builder, OPERATION_OR, leads, emit_not(builder, held[reducer->seen]));
    return emit_and(builder, addends[reducer->seen].value, leads);
}

/* The best key so far, by a min or max, which the next step waits less for than for a comparison
 * and a select. It gives way to any number if it is a NaN. */
static Value *fold_key(Builder *builder, const Reducer *reducer, Value *const *held,
                       const Addend *addends, Value *keep)
{
    Value *best = held[reducer->key], *key = addends[reducer->key].value;
    keep = emit_and(builder, keep, addends[reducer->seen].value);
    keep = emit_and(builder, keep, is_number(builder, key));
    Value *better = emit_wrapping(
        builder, reducer->combine == COMBINE_ARGMIN ? OPERATION_MIN : OPERATION_MAX, key, best);
    return tile_select(builder, keep, better, best);
}

Value **emit_combine(Builder *builder, const Reducer *reducer, Value *const *accumulators,
                     const Addend *addends, Value *keep)
{
    Value **next = NEW_ARRAY(builder->arena, Value *, reducer->count);
    Combine combine = reducer->combine;
    Value *leads = keep;
    if (combine_is_search(combine))
        leads = emit_and(builder, keep, takes_lead(builder, reducer, accumulators, addends));
    for (int i = 0; i < reducer->count; i++) {
        Value *old = accumulators[i], *value = addends[i].value;
        if (addends[i].factor)
            value = tile_apply(builder, OPERATION_FMA, old->type->element,
                               (Value *[]){value, addends[i].factor, old});
        else if (combine != COMBINE_NONE && !combine_is_search(combine))
            value = emit_wrapping(builder, combine_operation(combine), old, value);
        next[i] = tile_select(builder, leads, value, old);
    }
    if (combine_is_search(combine))
        next[reducer->seen] = tile_binary(builder, OPERATION_OR, accumulators[reducer->seen],
                                          emit_and(builder, keep, addends[reducer->seen].value));
    if (reducer->folds_key)
        next[reducer->key] = fold_key(builder, reducer, accumulators, addends, keep);
    return next;
}

static Value *join_last_axis(Builder *builder, Combine combine, Value *value)
{
    const Type *type = value->type;
    if (type->rank == 1)
        return tile_reduce(builder, combine, value, type_scalar(builder->context, type->element));
    int64_t *shape = COPY_ARRAY(builder->arena, int64_t, type->shape, type->rank);
    shape[type->rank - 1] = 1;
    return tile_reduce(builder, combine, value,
                       type_get(builder->context, type->def, type->element, type->rank, shape));
}

Value *emit_join_some(Builder *builder, Combine combine, Value *counts, Value *value)
{
    ScalarType type = value->type->element;
    return join_last_axis(
        builder, combine,
        tile_select(builder, counts, value,
                    emit_constant(builder, type, combine_identity(combine, type))));
}

/* The value of the one lane that is chosen, to the bit; zero if none is. */
static Value *chosen_lane(Builder *builder, Value *chosen, Value *lanes)
{
    static const ScalarType naturals[] = {[2] = TYPE_U16, [4] = TYPE_U32, [8] = TYPE_U64};
    ScalarType type = lanes->type->element;
    if (type == TYPE_BOOL)
        return emit_join_some(builder, COMBINE_ANY, chosen, lanes);
    if (scalar_type_is_integer(type) && type != TYPE_INDEX)
        return emit_join_some(builder, COMBINE_OR, chosen, lanes);
    Operation recast = type == TYPE_INDEX ? OPERATION_CONVERT : OPERATION_BITCAST;
    Value *bits = tile_apply(builder, recast, naturals[scalar_type_bytes(type)], &lanes);
    bits = emit_join_some(builder, COMBINE_OR, chosen, bits);
    return tile_apply(builder, recast, type, &bits);
}

/* Narrows the lanes to those with the best key, and then to the one with the earliest step. */
static void join_search(Builder *builder, const Reducer *reducer, Value *const *lanes,
                        Value **joined)
{
    Value *keys = lanes[reducer->key], *seen = lanes[reducer->seen];
    Value *numbers = emit_and(builder, seen, is_number(builder, keys));
    Value *all_nan = emit_not(builder, join_last_axis(builder, COMBINE_ANY, numbers));
    Value *top = emit_join_some(
        builder, reducer->combine == COMBINE_ARGMIN ? COMBINE_MIN : COMBINE_MAX, numbers, keys);
    Value *chosen = emit_wrapping(builder, OPERATION_EQ, keys, top);
    chosen = emit_and(builder, seen, tile_binary(builder, OPERATION_OR, chosen, all_nan));
    EACH (order, reducer->order) {
        Value *steps = lanes[order.place];
        joined[order.place] =
            emit_join_some(builder, order.reverse ? COMBINE_MAX : COMBINE_MIN, chosen, steps);
        chosen = emit_and(builder, chosen,
                          emit_wrapping(builder, OPERATION_EQ, steps, joined[order.place]));
    }
    Value *any = joined[reducer->seen] = join_last_axis(builder, COMBINE_ANY, seen);
    for (int i = 0; i < reducer->count; i++) {
        if (i == reducer->seen)
            continue;
        Value *value = joined[i] ? joined[i] : chosen_lane(builder, chosen, lanes[i]);
        joined[i] =
            tile_select(builder, any, value,
                        emit_constant(builder, value->type->element, reducer->identities[i]));
    }
}

Value **emit_join_lanes(Builder *builder, const Reducer *reducer, Value *const *accumulators)
{
    Value **joined = NEW_ARRAY(builder->arena, Value *, reducer->count);
    if (combine_is_search(reducer->combine))
        join_search(builder, reducer, accumulators, joined);
    else
        for (int i = 0; i < reducer->count; i++)
            joined[i] = join_last_axis(builder, reducer->combine, accumulators[i]);
    return joined;
}
