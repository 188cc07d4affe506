/* Reductions inside larger expressions. */
#include "analysis/steps.h"
#include "analysis/strict.h"
#include "lower/tile/emitter.h"

enum { SHORT_RANGE = 16, MOST_UNROLLED_STEPS = 64, MOST_ACCUMULATORS = 3 };

/* Beyond any step, and far enough from the type's limits that counting between two cannot wrap. */
#define FAR_STEP ((int64_t)1 << 61)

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
    Reducer reducer;
    int count;       /* of its accumulators */
    Value *is_long;  /* NULL if it never is */
    Value *any_long; /* the same, for any element */
    int64_t lanes;   /* along its last step, or 0 */
} Reducing;

static Value **emit_last_step(const Point *point, const Reducing *reducing, Value **accumulators)
{
    Builder *builder = point->emitter->builder;
    const Expr *expr = reducing->expr;
    int count = reducing->reducer.count;
    Value *keep = emit_and(builder, emit_expr(point, expr->operands[REDUCE_FILTER]), point->active);
    Addend addends[MOST_ACCUMULATORS];
    for (int i = 0; i < count; i++)
        addends[i] = emit_addend(point, reducing->reducer.terms[i]);
    Value **combined = emit_combine(builder, &reducing->reducer, accumulators, addends, keep);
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

Value *emit_reduce(const Point *point, const Expr *expr)
{
    Builder *builder = point->emitter->builder;
    Combine combine = expr->reduction->combine;
    int place;
    Reducer reducer = reducer_of_expr(point->emitter->bounds->algorithm->pool, expr, &place);
    Value *accumulators[MOST_ACCUMULATORS];
    for (int i = 0; i < reducer.count; i++)
        accumulators[i] = emit_constant(builder, reducer.terms[i]->type, reducer.identities[i]);
    Reducing reducing = {expr, reducer, reducer.count};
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
    Value *result = reducing.lanes ? emit_join_all(builder, combine, results[0]) : results[place];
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
