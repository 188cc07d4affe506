#include "program/runs.h"

int steps_choose_run(const Step *steps, int count, int64_t *weight)
{
    int at = count - 1;
    for (*weight = 1; at > 0; at--) {
        const Expr *start = steps[at].start, *end = steps[at].end;
        int64_t extent;
        if (start->kind != EXPR_CONSTANT || end->kind != EXPR_CONSTANT ||
            __builtin_sub_overflow(end->constant.i, start->constant.i, &extent) || extent < 1 ||
            extent > RUN_RULES.run_steps / *weight)
            break;
        *weight *= extent;
    }
    return at;
}

int64_t run_length(RunRules rules, const Variable *variable)
{
    int64_t length = rules.run_steps;
    while (length > 1 && length * variable->run_weight > rules.run_steps)
        length /= 2;
    return length;
}

const Expr *steps_start_run(ExprPool *pool, RunRules rules, const Step *steps, int count)
{
    const Expr *starts = expr_bool(pool, true);
    for (int i = 0; i < count; i++) {
        const Variable *variable = steps[i].variable;
        const Expr *first =
            variable->reverse ? expr_binary(pool, OPERATION_SUB, steps[i].end, expr_index(pool, 1))
                              : steps[i].start;
        const Expr *offset = expr_binary(pool, OPERATION_SUB, expr_variable(pool, variable), first);
        if (i == 0)
            offset = expr_binary(pool, OPERATION_MOD, offset,
                                 expr_index(pool, run_length(rules, variable)));
        starts = expr_binary(pool, OPERATION_AND, starts,
                             expr_binary(pool, OPERATION_EQ, offset, expr_index(pool, 0)));
    }
    return starts;
}

static const Expr *count_constant(ExprPool *pool, int64_t value)
{
    return expr_constant(pool, TYPE_U64, (Scalar){.i = value});
}

/* Unsigned, since the ends of a range may be further apart than an index can say. */
static const Expr *step_extent(ExprPool *pool, Step step)
{
    const Expr *start = expr_convert(pool, OPERATION_CONVERT, TYPE_U64, step.start);
    const Expr *end = expr_convert(pool, OPERATION_CONVERT, TYPE_U64,
                                   expr_binary(pool, OPERATION_MAX, step.end, step.start));
    return expr_binary(pool, OPERATION_SUB, end, start);
}

static const Expr *sum_over(ExprPool *pool, const Expr *value, Step step)
{
    Reduction *reduction = NEW(pool->arena, Reduction);
    reduction->combine = COMBINE_SUM;
    VEC_PUSH(pool->arena, reduction->steps, step.variable);
    const Expr *operands[] = {value, expr_bool(pool, true), step.start, step.end};
    return expr_make(pool, (Expr){.kind = EXPR_REDUCE,
                                  .type = value->type,
                                  .reduction = reduction,
                                  .count = COUNT_OF(operands),
                                  .operands = operands});
}

const Expr *steps_exceed(ExprPool *pool, const Step *steps, int count, int64_t limit)
{
    /* Counts stop just past the limit, so that none overflows. */
    const Expr *total = count_constant(pool, 1), *most = count_constant(pool, limit + 1);
    for (int i = count - 1; i >= 0; i--) {
        if (total->has_read || total->has_pick ||
            expr_uses(pool->arena, total, steps[i].variable)) {
            total = sum_over(pool, total, steps[i]);
        } else {
            const Expr *extent =
                expr_binary(pool, OPERATION_MIN, step_extent(pool, steps[i]), most);
            total = i == count - 1 ? extent : expr_binary(pool, OPERATION_MUL, total, extent);
        }
        if (i > 0 && i < count - 1)
            total = expr_binary(pool, OPERATION_MIN, total, most);
    }
    return expr_binary(pool, OPERATION_LE, most, total);
}

ScalarType sum_type(ScalarType term)
{
    return term == TYPE_F16 || term == TYPE_BF16 ? TYPE_F32 : term;
}
