/* The steps of reductions, and reductions inside larger expressions. */
#include "bounds/steps.h"
#include "bounds/strict.h"
#include "lower/tile/emitter.h"

#include <math.h>

enum { SHORT_RANGE = 16, MOST_UNROLLED_STEPS = 64 };

/* Beyond any step, and far enough from the type's limits that counting between two cannot wrap. */
#define FAR_STEP ((int64_t)1 << 61)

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

/* Steps arrive in order, so of equals the one held stays. */
static Value *takes_lead(Builder *builder, Combine combine, Value *const *held,
                         const Addend *addends)
{
    Value *best = held[CONTEST_BEST], *value = addends[CONTEST_BEST].value;
    Value *beats = combine == COMBINE_ARGMIN ? emit_wrapping(builder, OPERATION_LT, value, best)
                                             : emit_wrapping(builder, OPERATION_LT, best, value);
    Value *holds_nan = emit_not(builder, is_number(builder, best));
    Value *beats_nan = emit_and(builder, is_number(builder, value), holds_nan);
    beats = tile_binary(builder, OPERATION_OR, beats, beats_nan);
    return emit_and(
        builder, addends[CONTEST_SEEN].value,
        tile_binary(builder, OPERATION_OR, beats, emit_not(builder, held[CONTEST_SEEN])));
}

Value **emit_combine(Builder *builder, Combine combine, int count, Value *const *accumulators,
                     const Addend *addends, Value *keep)
{
    Value **next = NEW_ARRAY(builder->arena, Value *, count);
    if (combine >= COMBINE_ARGMIN)
        keep = emit_and(builder, keep, takes_lead(builder, combine, accumulators, addends));
    for (int i = 0; i < count; i++) {
        Value *old = accumulators[i], *value = addends[i].value;
        if (addends[i].factor)
            value = tile_apply(builder, OPERATION_FMA, old->type->element,
                               (Value *[]){value, addends[i].factor, old});
        else if (combine != COMBINE_NONE && combine < COMBINE_ARGMIN)
            value = emit_wrapping(builder, combine_operation(combine), old, value);
        next[i] = tile_select(builder, keep, value, old);
    }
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

/* Joins the lanes of `value` where `counts` holds. */
static Value *join_some(Builder *builder, Combine combine, Value *counts, Value *value)
{
    ScalarType type = value->type->element;
    return join_last_axis(
        builder, combine,
        tile_select(builder, counts, value,
                    emit_constant(builder, type, combine_identity(combine, type))));
}

static void join_contest(Builder *builder, const Work *work, Value *const *lanes, Value **joined)
{
    Value *best = lanes[CONTEST_BEST], *seen = lanes[CONTEST_SEEN];
    ScalarType type = best->type->element;
    Value *numbers = emit_and(builder, seen, is_number(builder, best));
    Value *any_number = join_last_axis(builder, COMBINE_ANY, numbers);
    Value *top =
        join_some(builder, work->definition->combine == COMBINE_ARGMIN ? COMBINE_MIN : COMBINE_MAX,
                  numbers, best);
    Value *all_nan = emit_not(builder, any_number);
    Value *ties = emit_and(builder, seen,
                           tile_binary(builder, OPERATION_OR,
                                       emit_wrapping(builder, OPERATION_EQ, best, top), all_nan));
    Value *first = join_some(builder, work->reverse ? COMBINE_MAX : COMBINE_MIN, ties,
                             lanes[CONTEST_POSITION]);
    joined[CONTEST_SEEN] = join_last_axis(builder, COMBINE_ANY, seen);
    joined[CONTEST_POSITION] =
        tile_select(builder, joined[CONTEST_SEEN], first, tiny_index(builder, -1));
    joined[CONTEST_BEST] = scalar_type_is_float(type)
                               ? tile_select(builder, any_number, top,
                                             emit_constant(builder, type, (Scalar){.f = NAN}))
                               : top;
}

Value **emit_join_lanes(Builder *builder, const Work *work, Value *const *accumulators)
{
    Value **joined = NEW_ARRAY(builder->arena, Value *, work->targets.count);
    Combine combine = work->definition->combine;
    if (combine >= COMBINE_ARGMIN)
        join_contest(builder, work, accumulators, joined);
    else
        for (int i = 0; i < work->targets.count; i++)
            joined[i] = join_last_axis(builder, combine, accumulators[i]);
    return joined;
}

/* The elements for which a reduction may differ: those of the variables around it. */
static const Type *reduction_shape(const Point *point, const Expr *expr)
{
    Arena *arena = point->emitter->arena;
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = arena}, &parts);
    Values values = {0};
    VEC_PUSH(arena, values, point->active);
    EACH (part, parts)
        for (const Point *scope = point; scope && part->kind == EXPR_VARIABLE; scope = scope->outer)
            if (map_get(scope->values, part))
                VEC_PUSH(arena, values, map_get(scope->values, part));
    return tile_join(point->emitter->builder->context, expr->type, values.count, values.items);
}

/* The furthest that one end of a range lies among the elements that count. */
static Value *range_hull(Builder *builder, Combine combine, Value *counts, Value *end)
{
    Value *value = tile_select(builder, counts, end,
                               tiny_index(builder, combine == COMBINE_MIN ? FAR_STEP : -FAR_STEP));
    return value->type->rank
               ? tile_reduce(builder, combine, value, type_scalar(builder->context, TYPE_INDEX))
               : value;
}

static Value **emit_last_step(const Point *point, const Expr *expr, int count, Value **accumulators)
{
    Builder *builder = point->emitter->builder;
    Value *keep = emit_and(builder, emit_expr(point, expr->operands[REDUCE_FILTER]), point->active);
    Addend addends[] = {emit_addend(point, expr->operands[REDUCE_VALUE]), {0}, {0}};
    if (count > 1) {
        addends[CONTEST_BEST] = addends[0];
        addends[CONTEST_POSITION].value =
            emit_expr(point, expr_variable(point->emitter->bounds->algorithm->pool,
                                           expr->reduction->steps.items[0]));
        addends[CONTEST_SEEN].value = tiny_bool(builder, true);
    }
    Value **next =
        emit_combine(builder, expr->reduction->combine, count, accumulators, addends, keep);
    for (int i = 0; i < count; i++)
        next[i] = tile_expand(builder, next[i], accumulators[i]->type);
    return next;
}

static Value **emit_steps(const Point *point, const Expr *expr, int number, int count,
                          Value **accumulators)
{
    if (number == expr->reduction->steps.count)
        return emit_last_step(point, expr, count, accumulators);
    Builder *builder = point->emitter->builder;
    Translator *translator = point->emitter->bounds->translator;
    Step step = step_defined(translator_pool(translator), reduction_step(expr, number));
    Value *start = emit_expr(point, step.start), *end = emit_expr(point, step.end);
    bool from_data = step_reads(step);
    bool varies = start->type->rank || end->type->rank ||
                  (from_data && !value_constant(point->active, &(Scalar){0}));
    const Index *first = translate(translator, step.start);
    Value *origin = tiny_index(builder, 0);
    if (varies) {
        Value *counts = point_mask(point, tile_binary(builder, OPERATION_LT, start, end), 0, NULL);
        if (start->type->rank && form_leaps(translator_affine(translator), first)) {
            origin = start; /* each element counts from its own */
            end = tile_binary(builder, OPERATION_SUB, end, start);
            start = tiny_index(builder, 0);
        }
        start = range_hull(builder, COMBINE_MIN, counts, start);
        end = range_hull(builder, COMBINE_MAX, counts, end);
    }

    OpenLoop loop = loop_open(builder, step.variable->name, start, end, count, accumulators);
    Point inner = *point;
    inner.outer = point;
    inner.values = &(Map){.arena = builder->arena};
    Value *at = loop.index;
    if (step.variable->reverse)
        at = tile_binary(
            builder, OPERATION_SUB,
            tile_binary(builder, OPERATION_ADD, start,
                        tile_binary(builder, OPERATION_SUB, end, tiny_index(builder, 1))),
            at);
    point_bind(&inner, step.variable, tile_binary(builder, OPERATION_ADD, at, origin));
    if (varies)
        inner.active = emit_and(builder, inner.active, emit_in_range(&inner, step));
    const Index *length =
        index_sub(translator_affine(translator), translate(translator, step.end), first);
    if (!varies && index_is_constant(length) &&
        range_within(length->range,
                     (Range){2, int_min(SHORT_RANGE, MOST_UNROLLED_STEPS / point->unrolled)})) {
        loop.unroll = length->constant;
        inner.unrolled *= length->constant;
    }
    return loop_close(builder, &loop, emit_steps(&inner, expr, number + 1, count, loop.carried));
}

Value *emit_reduce(const Point *point, const Expr *expr)
{
    Builder *builder = point->emitter->builder;
    Combine combine = expr->reduction->combine;
    bool contest = combine >= COMBINE_ARGMIN;
    Value *accumulators[] = {
        [CONTEST_POSITION] =
            contest ? tiny_index(builder, -1)
                    : emit_constant(builder, expr->type, combine_identity(combine, expr->type)),
        [CONTEST_BEST] = emit_constant(builder, expr->operands[REDUCE_VALUE]->type, (Scalar){0}),
        [CONTEST_SEEN] = tiny_bool(builder, false),
    };
    int count = contest ? COUNT_OF(accumulators) : 1;
    const Type *shape = reduction_shape(point, expr);
    for (int i = 0; i < count; i++)
        accumulators[i] =
            tile_expand(builder, accumulators[i],
                        type_with_element(builder->context, shape, accumulators[i]->type->element));
    return emit_steps(point, expr, 0, count, accumulators)[0];
}
