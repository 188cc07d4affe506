/* The steps of reductions, and reductions inside larger expressions. */
#include "analysis/steps.h"
#include "analysis/strict.h"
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
    Value *best = held[ARGMIN_BEST], *value = addends[ARGMIN_BEST].value;
    Value *beats = combine == COMBINE_ARGMIN ? emit_wrapping(builder, OPERATION_LT, value, best)
                                             : emit_wrapping(builder, OPERATION_LT, best, value);
    Value *holds_nan = emit_not(builder, is_number(builder, best));
    Value *beats_nan = emit_and(builder, is_number(builder, value), holds_nan);
    beats = tile_binary(builder, OPERATION_OR, beats, beats_nan);
    return emit_and(
        builder, addends[ARGMIN_SEEN].value,
        tile_binary(builder, OPERATION_OR, beats, emit_not(builder, held[ARGMIN_SEEN])));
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

Value *emit_join_some(Builder *builder, Combine combine, Value *counts, Value *value)
{
    ScalarType type = value->type->element;
    return join_last_axis(
        builder, combine,
        tile_select(builder, counts, value,
                    emit_constant(builder, type, combine_identity(combine, type))));
}

static void join_argmin(Builder *builder, const Work *work, Value *const *lanes, Value **joined)
{
    Value *best = lanes[ARGMIN_BEST], *seen = lanes[ARGMIN_SEEN];
    ScalarType type = best->type->element;
    Value *numbers = emit_and(builder, seen, is_number(builder, best));
    Value *any_number = join_last_axis(builder, COMBINE_ANY, numbers);
    Value *top = emit_join_some(
        builder, work->definition->combine == COMBINE_ARGMIN ? COMBINE_MIN : COMBINE_MAX, numbers,
        best);
    Value *all_nan = emit_not(builder, any_number);
    Value *ties = emit_and(builder, seen,
                           tile_binary(builder, OPERATION_OR,
                                       emit_wrapping(builder, OPERATION_EQ, best, top), all_nan));
    Value *first = emit_join_some(builder, work->reverse ? COMBINE_MAX : COMBINE_MIN, ties,
                                  lanes[ARGMIN_POSITION]);
    joined[ARGMIN_SEEN] = join_last_axis(builder, COMBINE_ANY, seen);
    joined[ARGMIN_POSITION] =
        tile_select(builder, joined[ARGMIN_SEEN], first, tiny_index(builder, -1));
    joined[ARGMIN_BEST] = scalar_type_is_float(type)
                              ? tile_select(builder, any_number, top,
                                            emit_constant(builder, type, (Scalar){.f = NAN}))
                              : top;
}

Value **emit_join_lanes(Builder *builder, const Work *work, Value *const *accumulators)
{
    Value **joined = NEW_ARRAY(builder->arena, Value *, work->targets.count);
    Combine combine = work->definition->combine;
    if (combine >= COMBINE_ARGMIN)
        join_argmin(builder, work, accumulators, joined);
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

/* An EXPR_REDUCE that is being emitted. A long sum's second accumulator is the total of its runs.
 */
typedef struct {
    const Expr *expr;
    int count;       /* of its accumulators */
    Value *is_long;  /* NULL if it never is */
    Value *any_long; /* the same, for any element */
    int64_t lanes;   /* along its last step, or 0 */
} Reducing;

static Value **emit_last_step(const Point *point, const Reducing *reducing, Value **accumulators)
{
    Builder *builder = point->emitter->builder;
    const Expr *expr = reducing->expr;
    int count = reducing->is_long ? 1 : reducing->count;
    Value *keep = emit_and(builder, emit_expr(point, expr->operands[REDUCE_FILTER]), point->active);
    Addend addends[] = {emit_addend(point, expr->operands[REDUCE_VALUE]), {0}, {0}};
    if (count > 1) {
        addends[ARGMIN_BEST] = addends[0];
        addends[ARGMIN_POSITION].value =
            emit_expr(point, expr_variable(point->emitter->bounds->algorithm->pool,
                                           expr->reduction->steps.items[0]));
        addends[ARGMIN_SEEN].value = tiny_bool(builder, true);
    }
    Value **combined =
        emit_combine(builder, expr->reduction->combine, count, accumulators, addends, keep);
    Value **next = COPY_ARRAY(builder->arena, Value *, accumulators, reducing->count);
    for (int i = 0; i < count; i++)
        next[i] = tile_expand(builder, combined[i], accumulators[i]->type);
    return next;
}

/* First in the loop over the run variable. `position` counts its steps; if it is NULL, each element
 * counts from a start of its own. */
static Value **emit_run_end(const Point *point, const Reducing *reducing, Step step,
                            Value *position, Value *const *accumulators)
{
    Builder *builder = point->emitter->builder;
    const Bounds *bounds = point->emitter->bounds;
    Value *due = position ? emit_run_is_due(builder, reducing->any_long, position,
                                            run_length(bounds->runs, step.variable))
                          : reducing->any_long;
    builder_enter(builder);
    Value *ends = reducing->is_long, *next[2];
    if (!position) {
        Point inner = *point;
        inner.outer = point;
        inner.values = &(Map){.arena = builder->arena};
        Value *starts =
            emit_expr(&inner, steps_start_run(bounds->algorithm->pool, bounds->runs, &step, 1));
        ends = emit_and(builder, emit_and(builder, ends, point->active), starts);
    }
    next[0] = emit_no_terms(builder, reducing->expr->type);
    next[1] = emit_total(builder, accumulators[1], accumulators[0]);
    for (int i = 0; i < 2; i++)
        next[i] = tile_expand(builder, tile_select(builder, ends, next[i], accumulators[i]),
                              accumulators[i]->type);
    Region *then = loop_yield(builder, 2, next);
    builder_enter(builder);
    return loop_if(builder, due, then, loop_yield(builder, 2, accumulators));
}

/* The last step, with each lane taking every so many of its values. */
static Value **emit_steps_in_lanes(const Point *point, const Reducing *reducing, Step step,
                                   Value *const *range, Value **accumulators)
{
    Builder *builder = point->emitter->builder;
    Value *zero = tiny_index(builder, 0), *lanes = tiny_index(builder, reducing->lanes);
    Value *length = tile_binary(builder, OPERATION_MAX, range[1], range[0]);
    length = tile_binary(builder, OPERATION_SUB, length, range[0]);
    Value *count =
        tile_binary(builder, OPERATION_ADD, length, tiny_index(builder, reducing->lanes - 1));
    count = tile_binary(builder, OPERATION_FLOORDIV, count, lanes);
    OpenLoop loop =
        loop_open(builder, step.variable->name, zero, count, reducing->count, accumulators);
    Point inner = *point;
    inner.outer = point;
    inner.values = &(Map){.arena = builder->arena};
    Value *at = tile_binary(builder, OPERATION_MUL, loop.index, lanes);
    at = tile_binary(builder, OPERATION_ADD, at, range[0]);
    at = tile_binary(builder, OPERATION_ADD, at, tile_iota(builder, 1, 0, reducing->lanes));
    point_bind(&inner, step.variable, at);
    inner.active =
        emit_and(builder, inner.active, tile_binary(builder, OPERATION_LT, at, range[1]));
    accumulators = loop.carried;
    if (reducing->is_long && step.variable->run_weight)
        accumulators = emit_run_end(&inner, reducing, step, loop.index, accumulators);
    return loop_close(builder, &loop, emit_last_step(&inner, reducing, accumulators));
}

static Value **emit_steps(const Point *point, const Reducing *reducing, int number,
                          Value **accumulators)
{
    const Expr *expr = reducing->expr;
    if (number == expr->reduction->steps.count)
        return emit_last_step(point, reducing, accumulators);
    Builder *builder = point->emitter->builder;
    Translator *translator = point->emitter->bounds->translator;
    Step step = step_defined(translator_pool(translator), reduction_step(expr, number));
    Value *start = emit_expr(point, step.start), *end = emit_expr(point, step.end);
    bool from_data = step_reads(step);
    bool varies = start->type->rank || end->type->rank ||
                  (from_data && !value_constant(point->active, &(Scalar){0}));
    const Index *first = translate(translator, step.start);
    Value *origin = tiny_index(builder, 0);
    bool starts_together = !(step.variable->reverse ? end : start)->type->rank;
    if (varies) {
        Value *counts = point_mask(point, tile_binary(builder, OPERATION_LT, start, end), 0, NULL);
        if (start->type->rank && form_leaps(translator_affine(translator), first)) {
            origin = start; /* each element counts from its own */
            end = tile_binary(builder, OPERATION_SUB, end, start);
            start = tiny_index(builder, 0);
            starts_together = !step.variable->reverse;
        }
        start = range_hull(builder, COMBINE_MIN, counts, start);
        end = range_hull(builder, COMBINE_MAX, counts, end);
    }

    if (reducing->lanes && number == expr->reduction->steps.count - 1)
        return emit_steps_in_lanes(point, reducing, step, (Value *[]){start, end}, accumulators);

    OpenLoop loop =
        loop_open(builder, step.variable->name, start, end, reducing->count, accumulators);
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
    accumulators = loop.carried;
    if (reducing->is_long && step.variable->run_weight)
        accumulators = emit_run_end(
            &inner, reducing, step,
            starts_together ? tile_binary(builder, OPERATION_SUB, loop.index, start) : NULL,
            accumulators);
    const Index *length =
        index_sub(translator_affine(translator), translate(translator, step.end), first);
    if (!varies && index_is_constant(length) &&
        range_within(length->range,
                     (Range){2, int_min(SHORT_RANGE, MOST_UNROLLED_STEPS / point->unrolled)})) {
        loop.unroll = length->constant;
        inner.unrolled *= length->constant;
    }
    return loop_close(builder, &loop, emit_steps(&inner, reducing, number + 1, accumulators));
}

const Expr *sum_narrowed(const TileEmitter *emitter, const Expr *expr)
{
    static const ScalarType types[] = {TYPE_I16, TYPE_U16, TYPE_I32, TYPE_U32};
    const Expr *term = expr->operands[REDUCE_VALUE];
    if (expr->reduction->combine != COMBINE_SUM || !scalar_type_is_integer(expr->type) ||
        !expr_is_operation(term, OPERATION_CONVERT) ||
        !scalar_type_is_integer(term->operands[0]->type))
        return expr;
    ExprPool *pool = emitter->bounds->algorithm->pool;
    Range steps = {0, int_max(reduction_most_steps(emitter, expr), 1)};
    Range total = range_mul(translate(emitter->bounds->translator, term)->range, steps);
    for (const ScalarType *type = types; type < types + COUNT_OF(types); type++) {
        int bytes = scalar_type_bytes(*type);
        if (bytes < scalar_type_bytes(term->operands[0]->type) ||
            bytes >= scalar_type_bytes(expr->type) || !range_within(total, range_of_type(*type)) ||
            (total.least < 0 && !scalar_type_is_signed(expr->type)))
            continue;
        Expr narrow = *expr;
        const Expr **operands =
            COPY_ARRAY(emitter->arena, const Expr *, expr->operands, expr->count);
        operands[REDUCE_VALUE] = expr_convert(pool, OPERATION_CONVERT, *type, term->operands[0]);
        narrow.type = *type;
        return expr_with_operands(pool, &narrow, operands);
    }
    return expr;
}

Value *emit_reduce(const Point *point, const Expr *expr)
{
    Builder *builder = point->emitter->builder;
    Combine combine = expr->reduction->combine;
    bool is_argmin = combine >= COMBINE_ARGMIN;
    Value *accumulators[] = {
        [ARGMIN_POSITION] =
            is_argmin ? tiny_index(builder, -1)
                      : emit_constant(builder, expr->type, combine_identity(combine, expr->type)),
        [ARGMIN_BEST] = emit_constant(builder, expr->operands[REDUCE_VALUE]->type, (Scalar){0}),
        [ARGMIN_SEEN] = tiny_bool(builder, false),
    };
    Reducing reducing = {expr, is_argmin ? COUNT_OF(accumulators) : 1};
    const Expr *is_long = reduction_is_long(point->emitter, expr);
    if (is_long) {
        accumulators[reducing.count++] = emit_no_terms(builder, TYPE_F64);
        reducing.is_long = point_mask(point, emit_expr(point, is_long), 0, NULL);
        reducing.any_long = emit_join_all(builder, COMBINE_ANY, reducing.is_long);
    }
    const Type *shape = reduction_shape(point, expr);
    for (int i = 0; point->inner && !shape->rank && i < point->inner->steps.count; i++) {
        if (point->inner->steps.items[i] == VEC_LAST(expr->reduction->steps)) {
            reducing.lanes = point->inner->count;
            shape = type_get(builder->context, &tile_tile_type, expr->type, 1, &reducing.lanes);
        }
    }
    for (int i = 0; i < reducing.count; i++)
        accumulators[i] =
            tile_expand(builder, accumulators[i],
                        type_with_element(builder->context, shape, accumulators[i]->type->element));
    Value **results = emit_steps(point, &reducing, 0, accumulators);
    Value *result = reducing.lanes ? emit_join_all(builder, combine, results[0]) : results[0];
    if (!is_long)
        return result;
    /* Where the sum is short its total is still -0, which changes nothing. */
    builder_enter(builder);
    Value *total = emit_total(builder, results[1], results[0]);
    total = emit_convert(builder, expr->type,
                         reducing.lanes ? emit_join_all(builder, combine, total) : total);
    Region *then = loop_yield(builder, 1, &total);
    builder_enter(builder);
    return loop_if(builder, reducing.any_long, then, loop_yield(builder, 1, &result))[0];
}
