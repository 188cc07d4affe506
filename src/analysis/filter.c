#include "analysis/filter.h"

#include "analysis/restate.h"
#include "analysis/strict.h"

static void collect_tests(const Expr *filter, Map *seen, Exprs *tests)
{
    if (map_get(seen, filter))
        return;
    map_put(seen, filter, filter);
    if (!expr_is_operation(filter, OPERATION_AND)) {
        VEC_PUSH(seen->arena, *tests, filter);
        return;
    }
    for (int i = 0; i < filter->count; i++)
        collect_tests(filter->operands[i], seen, tests);
}

Exprs filter_tests(Arena *arena, const Expr *filter)
{
    Exprs tests = {0};
    collect_tests(filter, &(Map){.arena = arena}, &tests);
    return tests;
}

bool expr_uses_steps(Arena *arena, const Definition *definition, const Expr *expr)
{
    EACH (step, definition->steps)
        if (expr_uses(arena, expr, step.variable))
            return true;
    return false;
}

static bool narrow_range(const Bounds *bounds, Definition *definition, const Expr *test)
{
    ExprPool *pool = bounds->algorithm->pool;
    Indexes conditions = {0};
    if (!test->has_read &&
        (expr_is_operation(test, OPERATION_LT) || expr_is_operation(test, OPERATION_LE)))
        translate_condition(bounds->translator, test, true, &conditions);
    for (int i = 0; conditions.count == 1 && i < definition->steps.count; i++) {
        Step *step = &definition->steps.items[i];
        const Index *at = translate_variable(bounds->translator, step->variable, RANGE_ALL);
        int64_t sign = index_coefficient(conditions.items[0], at);
        if ((sign != 1 && sign != -1) || step->excess || step_reads(*step))
            continue;
        const Index *rest = index_add_scaled(bounds->affine, conditions.items[0], -sign, at);
        const Expr *limit = index_restate(pool, sign > 0 ? index_scale(bounds->affine, rest, -1)
                                                         : index_offset(bounds->affine, rest, 1));
        if (expr_uses_steps(pool->arena, definition, limit) ||
            translate_is_wide(bounds->translator, limit))
            continue;
        if (range_radius(translate_range(bounds->translator, limit)) > 2 * (Wide)MAX_COORDINATE) {
            limit =
                expr_binary(pool, OPERATION_MAX, limit, expr_index(pool, (int64_t)at->range.least));
            limit = expr_binary(pool, OPERATION_MIN, limit,
                                expr_index(pool, (int64_t)at->range.most + 1));
        }
        const Expr **end = sign > 0 ? &step->start : &step->end;
        *end = expr_binary(pool, sign > 0 ? OPERATION_MAX : OPERATION_MIN, *end, limit);
        return true;
    }
    return false;
}

const Definition *definition_narrow_ranges(const Bounds *bounds, const Definition *definition)
{
    ExprPool *pool = bounds->algorithm->pool;
    Definition *narrowed = COPY_ARRAY(pool->arena, Definition, definition, 1);
    narrowed->steps.items =
        COPY_ARRAY(pool->arena, Step, definition->steps.items, definition->steps.count);
    Map taken = {.arena = pool->arena};
    Exprs tests = filter_tests(pool->arena, definition->filter);
    EACH (test, tests)
        if (narrow_range(bounds, narrowed, test))
            map_put(&taken, test, expr_bool(pool, true));
    return definition_replace(pool, narrowed, &taken);
}
