/* Turns a read round. Its subscripts are solved for the reader's variables, and those that are left
 * are summed over: `c[i]` reads `a[i + r]`, so `a_grad[n]` reads `c_grad[n - r]`. */
#include "tools/grad/solve.h"

#include "analysis/strict.h"

/* The same with its index arithmetic tidied. */
static const Expr *tidy_all(const Deriver *deriver, const Facts *facts, const Expr *expr, Map *done)
{
    const Expr *known = map_get(done, expr);
    if (known || expr->invariant)
        return known ? known : expr;
    if (expr->type == TYPE_INDEX && !expr->has_read && !expr->has_pick) {
        known = deriver_tidy(deriver, facts, expr);
    } else {
        const Expr **operands = NEW_ARRAY(deriver->arena, const Expr *, expr->count);
        for (int i = 0; i < expr->count; i++)
            operands[i] = tidy_all(deriver, facts, expr->operands[i], done);
        known = expr_with_operands(deriver->pool, expr, operands);
    }
    map_put(done, expr, known);
    return known;
}

/* The chain rule leaves its factors down the left side. */
static Operands collect_factors(ExprPool *pool, const Expr *value)
{
    bool divides = expr_is_operation(value, OPERATION_DIV);
    bool negates = expr_is_operation(value, OPERATION_NEG);
    Operands factors = {0};
    if (divides || negates || expr_is_operation(value, OPERATION_MUL)) {
        factors = collect_factors(pool, value->operands[0]);
        value = negates ? expr_number(pool, value->type, -1) : value->operands[1];
    }
    VEC_PUSH(pool->arena, factors, (Operand){value, divides});
    return factors;
}

static const Expr *multiply(ExprPool *pool, const Expr *product, Operand factor)
{
    return factor.is_inverse ? expr_binary(pool, OPERATION_DIV, product, factor.expr)
                             : expr_times(pool, product, factor.expr);
}

/* Moves all that reads at the reader's own point into one array with `pad 0`: its adjoint, or a new
 * one. A stencil then computes that once, and needs no test of its edges. Returns what else the
 * contribution evaluates, or false if nothing could be moved. */
static bool pad_reader(Deriver *deriver, Contribution *contribution, Exprs *others)
{
    ExprPool *pool = deriver->pool;
    const ArrayState *reader = contribution->reader;
    int rank = reader->array->rank;
    StepList pure = {contribution->steps.items, rank};
    StepList steps = {contribution->steps.items + rank, contribution->steps.count - rank};
    const Expr *own = expr_number(pool, contribution->value->type, 1), *rest = own, *at[MAX_RANK];
    Operands factors = collect_factors(pool, contribution->value);
    EACH (factor, factors) {
        bool moves = expr_uses_any(pool->arena, factor.expr, pure) &&
                     !expr_uses_any(pool->arena, factor.expr, steps);
        *(moves ? &own : &rest) = multiply(pool, moves ? own : rest, factor);
    }
    Exprs own_guards = {0}, guards = {0};
    EACH (guard, contribution->guards) {
        if (guards.count || expr_uses_any(pool->arena, guard, steps))
            VEC_PUSH(pool->arena, guards, guard);
        else
            VEC_PUSH(pool->arena, own_guards, guard);
    }
    Map shifts = {.arena = pool->arena};
    EACH (step, pure)
        at[step_at] = expr_variable(pool, step.variable);
    bool is_adjoint = own == adjoint_at(deriver, reader, at);
    EACH (guard, own_guards)
        is_adjoint &= !guard->has_read;
    if (!own->has_read || (guards.count && !is_adjoint))
        return false;
    if (is_adjoint || rest->has_read || rest->has_pick)
        guards = contribution->guards;
    Array *array = reader->adjoint;
    if (!is_adjoint) {
        const Expr *value = expr_guarded(pool, own_guards, own);
        array = map_get(&deriver->parts, value);
        EACH (step, pure) {
            map_put(&shifts, at[step_at],
                    expr_binary(pool, OPERATION_ADD, at[step_at], step.start));
            at[step_at] = deriver_difference(deriver, at[step_at], step.start);
        }
        if (!array) {
            array = deriver_array(deriver, deriver_name(deriver, reader->array->name, "_part"),
                                  own->type, rank, &reader->computed);
            map_put(&deriver->parts, value, array);
            value = tidy_all(deriver, deriver->facts, expr_replace(pool, value, &shifts),
                             &(Map){.arena = pool->arena});
            VEC_PUSH(pool->arena, deriver->backward, deriver_define(deriver, array, pure, value));
        }
        own = expr_element(pool, array, at);
    }
    array->pad = PAD_CONSTANT;
    array->pad_value = expr_number(pool, array->type, 0);
    contribution->guards = guards;
    contribution->value = own;
    factors = collect_factors(pool, rest);
    EACH (factor, factors)
        contribution->value = multiply(pool, contribution->value, factor);
    VEC_PUSH(pool->arena, *others, rest);
    EACH (guard, guards)
        VEC_PUSH(pool->arena, *others, guard);
    EACH (step, steps) {
        VEC_PUSH(pool->arena, *others, step.start);
        VEC_PUSH(pool->arena, *others, step.end);
    }
    return true;
}

/* Appends what the facts leave in doubt of `start <= value < end`. */
static void test_range(const Solver *solver, const Facts *facts, Step step, const Expr *value,
                       Exprs *tests)
{
    ExprPool *pool = solver->pool;
    const Expr *start = solver_substitute(solver, step.start),
               *end = solver_substitute(solver, step.end);
    if (!deriver_proves(solver->deriver, facts, start, value, 0))
        VEC_PUSH(pool->arena, *tests, expr_binary(pool, OPERATION_LE, start, value));
    if (!deriver_proves(solver->deriver, facts, value, end, 1))
        VEC_PUSH(pool->arena, *tests, expr_binary(pool, OPERATION_LT, value, end));
}

/* Appends the tests that each solution is in its range, or has a pad stand for them. */
static void test_solutions(const Solver *solver, const Facts *facts, Contribution *contribution,
                           Exprs *tests)
{
    Arena *arena = solver->pool->arena;
    int rank = contribution->reader ? contribution->reader->array->rank : 0;
    Exprs others = {0};
    bool has_tried = false, is_padded = false;
    EACH (step, solver->solved) {
        int count = tests->count;
        if (step.start)
            test_range(solver, facts, step, solver->solutions.items[step_at], tests);
        if (tests->count == count ||
            !expr_uses_any(arena, expr_variable(solver->pool, step.variable),
                           (StepList){contribution->steps.items, rank}))
            continue;
        if (!has_tried)
            is_padded = pad_reader(solver->deriver, contribution, &others);
        has_tried = true;
        bool is_needed = !is_padded;
        EACH (other, others)
            is_needed |= expr_uses(arena, other, step.variable);
        if (!is_needed)
            tests->count = count;
    }
}

/* Gives the steps constant ranges and tests, if they are then few enough to unroll. */
static void square_few_steps(const Solver *solver, StepList steps, Exprs *tests)
{
    enum { FEW = 16 };
    StepList all = {0}, squared = {0};
    EACH (dimension, solver->dimensions)
        if (dimension.start)
            VEC_PUSH(solver->pool->arena, all, dimension);
    double count = 1;
    EACH (step, steps) {
        VEC_PUSH(solver->pool->arena, all, step);
        if (step_reads(step) ||
            !deriver_range(solver->deriver, all, expr_variable(solver->pool, step.variable),
                           &step) ||
            step.start->kind != EXPR_CONSTANT || step.end->kind != EXPR_CONSTANT)
            return;
        count *= (double)step.end->constant.i - (double)step.start->constant.i;
        VEC_PUSH(solver->pool->arena, squared, step);
    }
    for (int i = 0; count <= FEW && i < steps.count; i++) {
        Step step = steps.items[i];
        steps.items[i] = squared.items[i];
        test_range(solver, solver_facts(solver, (StepList){steps.items, i + 1}), step,
                   expr_variable(solver->pool, step.variable), tests);
    }
}

/* Puts the solutions in the open variables' ranges. One that would then rest on itself, or on a
 * later one, is widened and tested. */
static bool place_open_steps(Solver *solver, StepList all, StepList *steps, Exprs *widened)
{
    Arena *arena = solver->pool->arena;
    EACH (old, solver->open) {
        Step step = {old.variable, solver_substitute(solver, old.start),
                     solver_substitute(solver, old.end)};
        StepList later = {solver->open.items + old_at, solver->open.count - old_at};
        StepList barred = step_reads(step) && (step.start != old.start || step.end != old.end)
                              ? solver->open
                              : later;
        if (expr_uses_any(arena, step.start, barred) || expr_uses_any(arena, step.end, barred)) {
            const Expr *variable = expr_variable(solver->pool, old.variable);
            if (step_reads(step) || !deriver_range(solver->deriver, all, variable, &step))
                return false;
            test_range(solver, solver->deriver->facts, old, variable, widened);
        }
        VEC_PUSH(arena, *steps, step);
    }
    return true;
}

/* Makes a comparison an end of the long range that it cuts, if it can. */
static bool cut_range(const Deriver *deriver, StepList steps, const Expr *test)
{
    ExprPool *pool = deriver->pool;
    int at = steps.count - 1;
    while (at >= 0 && !expr_uses(pool->arena, test, steps.items[at].variable))
        at--;
    bool is_strict = expr_is_operation(test, OPERATION_LT);
    if (at < 0 || (!is_strict && !expr_is_operation(test, OPERATION_LE)) || test->has_read ||
        test->has_pick || test->operands[0]->type != TYPE_INDEX ||
        translate_is_wide(deriver->translator, test->operands[0]) ||
        translate_is_wide(deriver->translator, test->operands[1]))
        return false;
    Step *step = &steps.items[at];
    if (step_reads(*step) ||
        deriver_difference(deriver, step->end, step->start)->kind == EXPR_CONSTANT)
        return false;
    const Expr *slack = expr_binary(pool, OPERATION_SUB, test->operands[1], test->operands[0]);
    const Expr *variable = expr_variable(pool, step->variable);
    for (int is_end = 0; is_end < 2; is_end++) {
        const Expr *bound =
            expr_binary(pool, is_end ? OPERATION_ADD : OPERATION_SUB, variable, slack);
        bound = expr_binary(pool, OPERATION_ADD, bound, expr_index(pool, is_end != is_strict));
        bound = deriver_tidy(deriver, deriver->facts, bound);
        if (expr_uses(pool->arena, bound, step->variable))
            continue;
        const Expr **end = is_end ? &step->end : &step->start;
        *end = expr_binary(pool, is_end ? OPERATION_MIN : OPERATION_MAX, *end, bound);
        return true;
    }
    return false;
}

/* With the tests and factors that do not use the steps outside. A read stays inside if it may be
 * in range only because there is a step that passes. */
static const Expr *sum_over(ExprPool *pool, StepList steps, Exprs tests, const Expr *value)
{
    Exprs outer = {0}, inner = {0};
    bool is_ragged = false;
    EACH (step, steps)
        is_ragged |= !step.start->invariant || !step.end->invariant;
    EACH (test, tests) {
        bool may_fail = test->has_read || test->has_pick;
        if (expr_uses_any(pool->arena, test, steps) || (may_fail && (inner.count || is_ragged)))
            VEC_PUSH(pool->arena, inner, test);
        else
            VEC_PUSH(pool->arena, outer, test);
    }
    if (!steps.count)
        return expr_guarded(pool, outer, value);
    Operands factors = collect_factors(pool, value), outside = {0};
    const Expr *term = expr_number(pool, value->type, 1);
    for (int i = 0; i < factors.count; i++) {
        Operand factor = factors.items[i];
        const Expr *const *x = factor.expr->operands;
        if (expr_is_operation(factor.expr, OPERATION_MUL) &&
            expr_uses_any(pool->arena, x[0], steps) != expr_uses_any(pool->arena, x[1], steps)) {
            VEC_PUSH(pool->arena, factors, (Operand){x[0], factor.is_inverse});
            VEC_PUSH(pool->arena, factors, (Operand){x[1], factor.is_inverse});
        } else if (expr_uses_any(pool->arena, factor.expr, steps) ||
                   ((inner.count || is_ragged) && !factor.expr->invariant))
            term = multiply(pool, term, factor);
        else
            VEC_PUSH(pool->arena, outside, factor);
    }
    const Expr *total = expr_reduction(pool, (Reduction){COMBINE_SUM}, steps, expr_all(pool, inner),
                                       expr_summand(pool, term));
    EACH (factor, outside)
        total = multiply(pool, total, factor);
    return expr_guarded(pool, outer, total);
}

/* Whether a test picks so few elements that the others would each take a long sum and drop it. One
 * that picks a channel of a large array does not. */
static bool wastes_sums(const Solver *solver, const Expr *test, StepList steps)
{
    enum { MOST_CHANNELS = 4 };
    bool is_long = false, is_large = false, picks_channel = false;
    EACH (step, steps)
        is_long |= deriver_difference(solver->deriver, step.end, step.start)->kind != EXPR_CONSTANT;
    EACH (dimension, solver->dimensions) {
        bool is_short = dimension.end && dimension.end->kind == EXPR_CONSTANT;
        is_large |= !is_short;
        picks_channel |= is_short && dimension.end->constant.i <= MOST_CHANNELS &&
                         test->operands[0] == expr_variable(solver->pool, dimension.variable);
    }
    return is_long && expr_is_operation(test, OPERATION_EQ) &&
           !expr_is_operation(test->operands[0], OPERATION_MOD) && !(is_large && picks_channel);
}

/* From the solver's dimensions back to the targets'. Sums stay in an array with the former, where
 * their subscripts are plain. */
static const Expr *join_dimensions(const Solver *solver, const char *name, const Facts *facts,
                                   const Expr *value, bool has_sum)
{
    Deriver *deriver = solver->deriver;
    Map places = {.arena = deriver->arena}, done = places;
    EACH (dimension, solver->dimensions)
        map_put(&places, expr_variable(solver->pool, dimension.variable),
                solver->places.items[dimension_at]);
    if (has_sum) {
        Array *array = deriver_array(deriver, deriver_name(deriver, name, "_split"), value->type,
                                     solver->dimensions.count, NULL);
        Group *group = deriver_define(deriver, array, solver->dimensions, value);
        VEC_PUSH(deriver->arena, deriver->backward, group);
        value = expr_element(solver->pool, array, group->definitions.items[0]->subscripts);
    }
    return tidy_all(deriver, facts, expr_replace(solver->pool, value, &places), &done);
}

Gather contribution_gather(Deriver *deriver, Contribution contribution, const char *name,
                           StepList dimensions, const Expr *const *targets)
{
    Arena *arena = deriver->arena;
    Solver solver = {deriver, deriver->pool, .dimensions = dimensions, .remainders = {arena}};
    EACH (step, contribution.steps)
        VEC_PUSH(arena, solver.open, step);
    EACH (dimension, dimensions)
        VEC_PUSH(arena, solver.places, expr_variable(deriver->pool, dimension.variable));
    const Facts *outer = solver_facts(&solver, (StepList){0});
    StepList steps = {0};
    Exprs tests = {0}, widened = {0};
    if (!solver_run(&solver, dimensions.count, contribution.subscripts, targets) ||
        !place_open_steps(&solver, contribution.steps, &steps, &widened))
        return (Gather){0};
    EACH (test, solver.tests)
        if (wastes_sums(&solver, test, steps))
            return (Gather){0};

    square_few_steps(&solver, steps, &widened);
    const Facts *facts = solver_facts(&solver, steps);
    EACH (test, solver.tests)
        if (!test->has_read && !test->has_pick)
            VEC_PUSH(arena, tests, test);
    EACH (test, solver.searches)
        VEC_PUSH(arena, tests, test);
    test_solutions(&solver, facts, &contribution, &tests);
    EACH (test, widened)
        VEC_PUSH(arena, tests, test);
    EACH (guard, contribution.guards)
        VEC_PUSH(arena, tests, guard);
    EACH (test, solver.tests)
        if (test->has_read || test->has_pick)
            VEC_PUSH(arena, tests, test);

    Gather gather = {.has_holes = solver.has_holes};
    EACH (step, solver.solved)
        gather.has_holes |= step.start && (!step.start->invariant || !step.end->invariant);
    Map done = {.arena = arena};
    EACH (test, tests) {
        test = tests.items[test_at] =
            tidy_all(deriver, facts, solver_substitute(&solver, test), &done);
        if (!test->has_read && !test->has_pick && !solver.has_split &&
            !expr_uses_any(arena, test, steps))
            VEC_PUSH(arena, gather.support, test);
    }
    const Expr *value =
        tidy_all(deriver, facts, solver_substitute(&solver, contribution.value), &done);
    Exprs filters = {0};
    EACH (test, tests)
        if (!cut_range(deriver, steps, test))
            VEC_PUSH(arena, filters, test);
    EACH (step, steps) {
        const Facts *before = solver_facts(&solver, (StepList){steps.items, step_at});
        steps.items[step_at].start = deriver_tidy(deriver, before, step.start);
        steps.items[step_at].end = deriver_tidy(deriver, before, step.end);
    }
    value = sum_over(deriver->pool, steps, filters, value);
    gather.value =
        solver.has_split ? join_dimensions(&solver, name, outer, value, steps.count) : value;
    return gather;
}
