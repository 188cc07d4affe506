#include "analysis/endless.h"

#include "analysis/restate.h"
#include "analysis/steps.h"
#include "program/runs.h"

enum { ENDLESS = 1 << 24 };

/* The bound that `a <= b - gap` puts on the variable, if it is a term of either side. */
static Hull solve_test(Domain domain, const Variable *variable, const Expr *test, int gap)
{
    ExprPool *pool = translator_pool(domain.translator);
    bool is_upper = expr_uses(pool->arena, test->operands[0], variable);
    const Expr *side = test->operands[!is_upper];
    const Expr *limit = expr_binary(pool, OPERATION_ADD, test->operands[is_upper],
                                    expr_index(pool, is_upper ? -gap : gap));
    while (expr_is_operation(side, OPERATION_ADD) || expr_is_operation(side, OPERATION_SUB)) {
        bool adds = side->operation == OPERATION_ADD;
        bool is_second = expr_uses(pool->arena, side->operands[1], variable);
        const Expr *other = side->operands[!is_second];
        limit = is_second && !adds
                    ? expr_binary(pool, OPERATION_SUB, other, limit)
                    : expr_binary(pool, adds ? OPERATION_SUB : OPERATION_ADD, limit, other);
        is_upper ^= is_second && !adds;
        side = side->operands[is_second];
    }
    if (side != expr_variable(pool, variable) || expr_uses(pool->arena, limit, variable) ||
        translate_is_wide(domain.translator, limit))
        return (Hull){0};
    Hull hull = domain_hull(domain, translate(domain.translator, limit));
    return is_upper ? (Hull){.most = hull.most} : (Hull){.least = hull.least};
}

Hull filter_bounds(Domain domain, const Variable *variable, Variables later, const Expr *filter)
{
    Affine *affine = translator_affine(domain.translator);
    const Expr *never = expr_bool(translator_pool(domain.translator), false);
    if (expr_is_operation(filter, OPERATION_AND) ||
        (filter->kind == EXPR_IF && filter->operands[2] == never))
        return hull_intersect(affine, domain.facts,
                              filter_bounds(domain, variable, later, filter->operands[0]),
                              filter_bounds(domain, variable, later, filter->operands[1]));
    bool is_strict = expr_is_operation(filter, OPERATION_LT);
    if ((!is_strict && !expr_is_operation(filter, OPERATION_LE)) || filter->has_read ||
        filter->has_pick || filter->operands[0]->type != TYPE_INDEX)
        return (Hull){0};
    EACH (inner, later)
        if (expr_uses(affine->arena, filter, inner))
            return (Hull){0};
    return solve_test(domain, variable, filter, is_strict);
}

/* Where it is `endless`: `end`, brought in by whole runs to a long sum's length beyond both `bound`
 * and `other`. `outward` is OPERATION_MAX for an upper end, and OPERATION_MIN for a lower. */
static const Expr *bring_in(Translator *translator, const Expr *endless, const Expr *end,
                            const Index *bound, const Expr *other, Operation outward)
{
    ExprPool *pool = translator_pool(translator);
    RunRules rules = RUN_RULES;
    int64_t sign = outward == OPERATION_MAX ? 1 : -1,
            margin = rules.short_steps + 2 * rules.run_steps;
    const Expr *near = expr_binary(pool, outward, index_restate(pool, bound), other);
    near = expr_binary(pool, OPERATION_ADD, near, expr_index(pool, sign * margin));
    const Expr *rest = expr_binary(pool, OPERATION_MOD, expr_binary(pool, OPERATION_SUB, end, near),
                                   expr_index(pool, rules.run_steps));
    /* This changes nothing, but bounds the ranges of a tile's rows together. */
    const Expr *usual =
        other->invariant || translate_is_wide(translator, other)
            ? end
            : expr_binary(pool, OPERATION_ADD, other, expr_index(pool, sign * 2 * ENDLESS));
    return expr_binary(
        pool, outward == OPERATION_MAX ? OPERATION_MIN : OPERATION_MAX, end,
        expr_select(pool, endless, expr_binary(pool, OPERATION_ADD, near, rest), usual));
}

Step step_cut_endless(Translator *translator, Step step, Hull passing)
{
    ExprPool *pool = translator_pool(translator);
    const Expr *start = step.start, *limit = step_limit(pool, step);
    const Expr *endless = steps_exceed(pool, &(Step){step.variable, start, limit}, 1, ENDLESS);
    if (passing.least && translate_is_wide(translator, start))
        step.start = bring_in(translator, endless, start, passing.least, limit, OPERATION_MIN);
    if (passing.most && translate_is_wide(translator, limit)) {
        limit = bring_in(translator, endless, limit, passing.most, step.start, OPERATION_MAX);
        step.end = step.variable->inclusive
                       ? expr_binary(pool, OPERATION_ADD, limit, expr_index(pool, 1))
                       : limit;
    }
    return step;
}
