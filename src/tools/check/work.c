#include "tools/check/work.h"

#include "analysis/strict.h"
#include "evaluate/reference/reference.h"
#include "program/maths.h"

#include <math.h>

/* The counting of one definition. */
typedef struct {
    const Call *call;
    Work *work;
    Map middle; /* the point halfway through every range */
    Map counted;
} WorkCounter;

/* Returns how many values the variable takes. */
static double enter_range(WorkCounter *tally, const Variable *variable, int64_t start, int64_t end)
{
    point_set(&tally->middle, variable, start / 2 + end / 2);
    return fmax((double)end - (double)start, 0);
}

static double enter_step(WorkCounter *tally, Step step)
{
    const Scalar *start = point_value(tally->call, &tally->middle, step.start);
    const Scalar *end = point_value(tally->call, &tally->middle, step.end);
    if (start && end)
        return enter_range(tally, step.variable, start->i, end->i);
    tally->work->is_guess = true;
    return enter_range(tally, step.variable, 0, GUESSED_STEPS);
}

static int arithmetic_in(const Expr *expr)
{
    if (expr->type == TYPE_INDEX || expr->type == TYPE_BOOL)
        return 0;
    if (expr->kind == EXPR_CALL) {
        int count = 0;
        EACH (part, expr->function->usual)
            count += arithmetic_in(part);
        return count;
    }
    if (expr->kind != EXPR_OPERATION)
        return expr->kind == EXPR_PRODUCT;
    OperationShape shape = operation_info(expr->operation)->shape;
    return expr->operation == OPERATION_FMA ? 2 : shape == SHAPE_PLAIN || shape == SHAPE_SHIFT;
}

static void count_expr(WorkCounter *tally, const Expr *expr, double times)
{
    if (expr->invariant || map_get(&tally->counted, expr))
        return;
    map_put(&tally->counted, expr, expr);
    for (int i = 0; expr->kind == EXPR_REDUCE && i < expr->reduction->steps.count; i++)
        times *= enter_step(tally, reduction_step(expr, i));
    tally->work->effort += times;
    tally->work->arithmetic += times * (expr->kind == EXPR_REDUCE ? 1 : arithmetic_in(expr));
    for (int i = 0; i < expr->count; i++)
        count_expr(tally, expr->operands[i], times);
}

static void count_definition(WorkCounter *tally, const Definition *definition,
                             const Footprint *footprint)
{
    const Arrays *arrays = &definition->group->arrays;
    double times = 1;
    EACH (variable, definition->pure)
        for (int d = 0; d < arrays->items[0]->rank; d++) {
            const Expr *subscript = definition->subscripts[d];
            if (subscript->kind == EXPR_VARIABLE && subscript->variable == variable) {
                times *= enter_range(tally, variable, footprint->starts[d], footprint->ends[d]);
                break;
            }
        }
    tally->work->effort += times;
    EACH (step, definition->steps)
        times *= enter_step(tally, step);

    tally->work->effort += times;
    count_expr(tally, definition->filter, times);
    for (int i = 0; i < arrays->count; i++) {
        count_expr(tally, definition->values[i], times);
        tally->work->arithmetic += definition->combine == COMBINE_NONE ? 0 : times;
    }
}

const char *work_estimate(const Bounds *bounds, const Call *call, Work *work)
{
    *work = (Work){0};
    EACH (binding, call->bindings) {
        work->bytes += (double)buffer_bytes(&binding->buffer);
        work->effort += (double)binding->buffer.count;
        work->has_output |= binding_is(binding, ARRAY_OUTPUT) && binding->buffer.count;
    }

    Arena *arena = arena_create();
    Groups groups = bounds->algorithm->groups;
    Footprint *footprints = NEW_ARRAY(arena, Footprint, groups.count);
    bool *computed = NEW_ARRAY(arena, bool, groups.count);
    Text refusal = {.arena = call->arena};
    bool accepted = reference_survey(bounds, call->arguments, footprints, computed, &refusal);
    EACH (group, groups)
        if (accepted && computed[group_at])
            EACH (definition, group->definitions) {
                WorkCounter tally = {call, work, {.arena = arena}, {.arena = arena}};
                count_definition(&tally, definition, &footprints[group_at]);
            }
    arena_destroy(arena);
    return accepted ? NULL : text_string(&refusal);
}
