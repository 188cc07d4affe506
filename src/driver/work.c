#include "driver/work.h"

#include "reference/reference.h"

#include <math.h>

enum { GUESSED_STEPS = 16 };

/* The counting of one definition. */
typedef struct {
    Arena *arena;
    const Call *call;
    Work *work;
    Map middles; /* by variable or expression: its value halfway through every range, if it has one
                  */
    Map counted;
} Tally;

/* NULL if the expression reads an array. */
static const Scalar *middle_value(Tally *tally, const Expr *expr)
{
    const Scalar *known = map_get(&tally->middles, expr);
    if (known || expr->has_read)
        return known;
    if (expr->kind == EXPR_VARIABLE && !expr->invariant)
        return map_get(&tally->middles, expr->variable);

    Scalar *value = NEW(tally->arena, Scalar), operands[MAX_ARITY];
    ScalarType types[MAX_ARITY];
    if (expr->invariant) {
        call_evaluate(tally->call, expr, value);
    } else if (expr->kind == EXPR_OPERATION) {
        for (int i = 0; i < expr->count; i++) {
            if (!(known = middle_value(tally, expr->operands[i])))
                return NULL;
            operands[i] = *known;
            types[i] = expr->operands[i]->type;
        }
        *value = operation_apply(expr->operation, expr->type, types, operands);
    } else {
        return NULL;
    }
    map_put(&tally->middles, expr, value);
    return value;
}

/* Returns how many values the variable takes. */
static double enter_range(Tally *tally, const Variable *variable, int64_t start, int64_t end)
{
    Scalar middle = {.i = start / 2 + end / 2};
    map_put(&tally->middles, variable, COPY_ARRAY(tally->arena, Scalar, &middle, 1));
    return fmax((double)end - (double)start, 0);
}

static double enter_step(Tally *tally, Step step)
{
    const Scalar *start = middle_value(tally, step.start), *end = middle_value(tally, step.end);
    if (start && end)
        return enter_range(tally, step.variable, start->i, end->i);
    tally->work->is_guess = true;
    return GUESSED_STEPS;
}

static int arithmetic_in(const Expr *expr)
{
    if (expr->type == TYPE_INDEX || expr->type == TYPE_BOOL)
        return 0;
    if (expr->kind != EXPR_OPERATION)
        return expr->kind == EXPR_PRODUCT;
    OperationShape shape = operation_info(expr->operation)->shape;
    return expr->operation == OPERATION_FMA ? 2 : shape == SHAPE_PLAIN || shape == SHAPE_SHIFT;
}

static void count_expr(Tally *tally, const Expr *expr, double times)
{
    if (expr->invariant || map_get(&tally->counted, expr))
        return;
    map_put(&tally->counted, expr, expr);
    if (expr->kind == EXPR_REDUCE) {
        const Expr *const *range = expr->operands + REDUCE_RANGES;
        EACH (variable, expr->reduction->steps)
            times *= enter_step(
                tally, (Step){variable, range[2 * variable_at], range[2 * variable_at + 1]});
    }
    tally->work->effort += times;
    tally->work->arithmetic += times * (expr->kind == EXPR_REDUCE ? 1 : arithmetic_in(expr));
    for (int i = 0; i < expr->count; i++)
        count_expr(tally, expr->operands[i], times);
}

static void count_definition(Tally *tally, const Definition *definition, const Footprint *footprint)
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
                Tally tally = {arena, call, work, {.arena = arena}, {.arena = arena}};
                count_definition(&tally, definition, &footprints[group_at]);
            }
    arena_destroy(arena);
    return accepted ? NULL : text_string(&refusal);
}
