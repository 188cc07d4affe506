#include "analysis/effort.h"

#include "analysis/cost.h"
#include "analysis/strict.h"
#include "program/maths.h"

#include <math.h>

double effort_enter_step(Effort *effort, const Environment *point, Step step)
{
    Scalar start, end;
    if (!evaluate_expr(point, step.start, &start) || !evaluate_expr(point, step.end, &end)) {
        effort->is_guess = true;
        start.i = 0;
        end.i = GUESSED_STEPS;
    }
    values_bind(point->values, step.variable, (Scalar){.i = start.i / 2 + end.i / 2});
    return fmax((double)end.i - (double)start.i, 0);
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

static void add_expr(Effort *effort, const Environment *point, Map *counted, const Expr *expr,
                     double times)
{
    if (expr->invariant || map_get(counted, expr))
        return;
    map_put(counted, expr, expr);
    for (int i = 0; expr->kind == EXPR_REDUCE && i < expr->reduction->steps.count; i++)
        times *= effort_enter_step(effort, point, reduction_step(expr, i));
    effort->parts += times;
    effort->arithmetic += times * (expr->kind == EXPR_REDUCE ? 1 : arithmetic_in(expr));
    if (expr->type != TYPE_INDEX || expr->has_read)
        effort->cost +=
            times *
            (expr->kind == EXPR_READ || expr->kind == EXPR_PRODUCT ? 1 : operation_weight(expr));
    for (int i = 0; i < expr->count; i++)
        add_expr(effort, point, counted, expr->operands[i], times);
}

void effort_add_values(Effort *effort, const Environment *point, const Definition *definition,
                       double times)
{
    Map counted = {.arena = point->values->arena};
    add_expr(effort, point, &counted, definition->filter, times);
    for (int i = 0; i < definition->group->arrays.count; i++) {
        add_expr(effort, point, &counted, definition->values[i], times);
        effort->arithmetic += definition->combine == COMBINE_NONE ? 0 : times;
    }
}
