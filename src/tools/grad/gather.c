/* Turns a read round. Its subscripts are solved for the reader's variables, and those that are left
 * are summed over: `c[i]` reads `a[i + r]`, so `a_grad[n]` reads `c_grad[n - r]`. */
#include "tools/grad/deriver.h"

#include "analysis/strict.h"

typedef struct {
    Deriver *deriver;
    ExprPool *pool;
    StepList open, solved;
    Exprs solutions; /* for each that is solved, in terms of those that are open */
    Exprs tests;     /* what the subscripts ask beyond that */
    Map remainders;  /* `e % c`, once `e // c` has been solved */
    bool has_holes;
} Solver;

/* A term of a sum, or a factor of a product. */
typedef struct {
    const Expr *expr;
    bool is_inverse; /* it is subtracted, or divides */
} Operand;

typedef VEC(Operand) Operands;

static const Expr *substituted(const Solver *solver, const Expr *expr)
{
    Map map = {.arena = solver->pool->arena};
    EACH (step, solver->solved)
        map_put(&map, expr_variable(solver->pool, step.variable), solver->solutions.items[step_at]);
    return expr_replace(solver->pool, expr, &map);
}

static void collect_terms(Arena *arena, const Expr *expr, bool is_inverse, Operands *terms)
{
    bool subtracts = expr_is_operation(expr, OPERATION_SUB);
    if (expr_is_operation(expr, OPERATION_NEG)) {
        collect_terms(arena, expr->operands[0], !is_inverse, terms);
    } else if (subtracts || expr_is_operation(expr, OPERATION_ADD)) {
        collect_terms(arena, expr->operands[0], is_inverse, terms);
        collect_terms(arena, expr->operands[1], is_inverse != subtracts, terms);
    } else {
        VEC_PUSH(arena, *terms, (Operand){expr, is_inverse});
    }
}

/* Of the open variables in the expression, the one that is best not summed over, or -1. An unknown
 * length is taken to be long, and the reader's own variables to be longest. */
static int longest_variable(const Solver *solver, const Expr *expr)
{
    int best = -1;
    int64_t most = INT64_MIN;
    EACH (step, solver->open) {
        if (!expr_uses(solver->pool->arena, expr, step.variable))
            continue;
        const Expr *length = deriver_difference(solver->deriver, step.end, step.start);
        int64_t size = length->kind == EXPR_CONSTANT ? length->constant.i : INT64_MAX;
        if (size > most) {
            most = size;
            best = step_at;
        }
    }
    return best;
}

static void settle(Solver *solver, int at, const Expr *solution)
{
    Arena *arena = solver->pool->arena;
    VEC_PUSH(arena, solver->solved, solver->open.items[at]);
    VEC_PUSH(arena, solver->solutions, solution);
    for (int i = at + 1; i < solver->open.count; i++)
        solver->open.items[i - 1] = solver->open.items[i];
    solver->open.count--;
    EACH (earlier, solver->solutions)
        solver->solutions.items[earlier_at] = substituted(solver, earlier);
}

static void require_equal(Solver *solver, const Expr *a, const Expr *b)
{
    VEC_PUSH(solver->pool->arena, solver->tests, expr_binary(solver->pool, OPERATION_EQ, a, b));
    solver->has_holes = true;
}

static bool solve(Solver *solver, const Expr *left, const Expr *right);

/* Solves `factor * scale == right`. If `right` takes away a variable that is shorter than the
 * scale, as in a reshape or a pooling window, then that is the remainder. */
static bool solve_scaled(Solver *solver, const Expr *factor, const Expr *scale, const Expr *right)
{
    Deriver *deriver = solver->deriver;
    ExprPool *pool = solver->pool;
    Operands terms = {0};
    collect_terms(pool->arena, right, false, &terms);
    int at = longest_variable(solver, right);
    for (int i = 0; at >= 0 && i < terms.count; i++) {
        Step step = solver->open.items[at];
        const Expr *variable = expr_variable(pool, step.variable);
        if (terms.items[i].expr != variable || !terms.items[i].is_inverse)
            continue;
        const Expr *whole = deriver_difference(
            deriver, expr_binary(pool, OPERATION_ADD, right, variable), step.start);
        whole = deriver_tidy(deriver, deriver->facts, whole);
        if (!step.start->invariant || step_reads(step) || longest_variable(solver, whole) >= 0 ||
            expr_uses_any(pool->arena, factor, (StepList){&step, 1}) ||
            !deriver_proves(deriver, deriver->facts,
                            deriver_difference(deriver, step.end, step.start), scale, 0))
            break;
        solver->has_holes |= deriver_difference(deriver, step.end, step.start) != scale;
        settle(solver, at,
               expr_binary(pool, OPERATION_ADD, expr_binary(pool, OPERATION_MOD, whole, scale),
                           step.start));
        return solve(solver, factor, expr_binary(pool, OPERATION_FLOORDIV, whole, scale));
    }
    if (scale->kind == EXPR_CONSTANT
            ? !scale->constant.i
            : !deriver_proves(deriver, deriver->facts, expr_index(pool, 1), scale, 0))
        return false;
    require_equal(solver, expr_binary(pool, OPERATION_MOD, right, scale), expr_index(pool, 0));
    return solve(solver, factor, expr_binary(pool, OPERATION_FLOORDIV, right, scale));
}

/* Solves `dividend // divisor == right`, with a new variable for the remainder. */
static bool solve_divided(Solver *solver, const Expr *dividend, const Expr *divisor,
                          const Expr *right)
{
    Deriver *deriver = solver->deriver;
    ExprPool *pool = solver->pool;
    /* A divisor may be 0 only if there is then nothing to divide. */
    if (!deriver_proves(deriver, deriver_facts(deriver, solver->open), expr_index(pool, 1), divisor,
                        0))
        return false;
    Step step = deriver_step(deriver, "t", expr_index(pool, 0), divisor);
    const Expr *remainder = expr_variable(pool, step.variable);
    VEC_PUSH(pool->arena, solver->open, step);
    map_put(&solver->remainders, expr_binary(pool, OPERATION_MOD, dividend, divisor), remainder);
    right = expr_binary(pool, OPERATION_MUL, right, divisor);
    return solve(solver, dividend, expr_binary(pool, OPERATION_ADD, right, remainder));
}

static bool solve(Solver *solver, const Expr *left, const Expr *right)
{
    ExprPool *pool = solver->pool;
    int at = longest_variable(solver, left);
    if (at < 0) {
        if (longest_variable(solver, right) >= 0)
            return solve(solver, right, left);
        require_equal(solver, right, left);
        return true;
    }
    Step step = solver->open.items[at];
    Operands terms = {0};
    Operand chosen = {0};
    collect_terms(pool->arena, left, false, &terms);
    EACH (term, terms) {
        if (!chosen.expr && expr_uses(pool->arena, term.expr, step.variable))
            chosen = term;
        else
            right = expr_binary(pool, term.is_inverse ? OPERATION_ADD : OPERATION_SUB, right,
                                term.expr);
    }
    if (!chosen.expr || left->has_read || left->has_pick || step_reads(step) ||
        expr_uses(pool->arena, right, step.variable))
        return false;
    right = chosen.is_inverse ? expr_negate(pool, right) : right;
    const Expr *term = chosen.expr, *const *x = term->operands;
    if (term->kind == EXPR_VARIABLE) {
        settle(solver, at, right);
        return true;
    }
    if (expr_is_operation(term, OPERATION_MUL) && (x[0]->invariant || x[1]->invariant))
        return solve_scaled(solver, x[x[0]->invariant], x[!x[0]->invariant], right);
    return expr_is_operation(term, OPERATION_FLOORDIV) && x[1]->invariant &&
           solve_divided(solver, x[0], x[1], right);
}

/* Plain variables go first, since they may leave nothing open in the others, and remainders last.
 */
static bool solve_all(Solver *solver, int rank, const Expr *const *subscripts,
                      const Expr *const *targets)
{
    for (int turn = 0; turn < 3; turn++) {
        for (int d = 0; d < rank; d++) {
            const Expr *left = subscripts[d];
            bool is_late = expr_is_operation(left, OPERATION_MOD) || left->has_read;
            if (turn != (left->kind == EXPR_VARIABLE ? 0 : is_late ? 2 : 1))
                continue;
            const Expr *remainder = map_get(&solver->remainders, substituted(solver, left));
            remainder = remainder ? remainder : map_get(&solver->remainders, left);
            left = substituted(solver, remainder ? remainder : left);
            /* Tidying makes shifts divisions, but would also multiply out a nested reshape. */
            const Expr *simple = deriver_tidy(solver->deriver, solver->deriver->facts, left);
            Operands before = {0}, after = {0};
            collect_terms(solver->pool->arena, left, false, &before);
            collect_terms(solver->pool->arena, simple, false, &after);
            if (!solve(solver, after.count > before.count ? left : simple, targets[d]))
                return false;
        }
    }
    return true;
}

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
    bool is_adjoint = !own_guards.count && own == adjoint_at(deriver, reader, at);
    if (!own->has_read || (guards.count && !is_adjoint))
        return false;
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
    const Expr *start = substituted(solver, step.start), *end = substituted(solver, step.end);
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

/* Puts the solutions in the open variables' ranges. One that would then rest on itself, or on a
 * later one, is widened and tested. */
static bool place_open_steps(Solver *solver, StepList all, StepList *steps, Exprs *widened)
{
    Arena *arena = solver->pool->arena;
    EACH (old, solver->open) {
        Step step = {old.variable, substituted(solver, old.start), substituted(solver, old.end)};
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
    EACH (factor, factors) {
        if (expr_uses_any(pool->arena, factor.expr, steps) ||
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

const Expr *contribution_gather(Deriver *deriver, Contribution contribution, int rank,
                                const Expr *const *targets, StepList known, bool *has_holes)
{
    Arena *arena = deriver->arena;
    Solver solver = {deriver, deriver->pool, .remainders = {arena}};
    EACH (step, contribution.steps)
        VEC_PUSH(arena, solver.open, step);
    StepList steps = {0};
    Exprs tests = {0}, widened = {0};
    if (!solve_all(&solver, rank, contribution.subscripts, targets) ||
        !place_open_steps(&solver, contribution.steps, &steps, &widened))
        return NULL;
    /* Each element would take a long sum, and all but one would drop it. */
    EACH (test, solver.tests)
        for (int i = 0; i < steps.count && !expr_is_operation(test->operands[0], OPERATION_MOD);
             i++)
            if (deriver_difference(deriver, steps.items[i].end, steps.items[i].start)->kind !=
                EXPR_CONSTANT)
                return NULL;

    known.capacity = known.count;
    EACH (step, steps)
        VEC_PUSH(arena, known, step);
    const Facts *facts = deriver_facts(deriver, known);
    EACH (test, solver.tests)
        if (!test->has_read && !test->has_pick)
            VEC_PUSH(arena, tests, test);
    test_solutions(&solver, facts, &contribution, &tests);
    EACH (test, widened)
        VEC_PUSH(arena, tests, test);
    bool tests_ranges = tests.count;
    EACH (guard, contribution.guards)
        VEC_PUSH(arena, tests, guard);
    EACH (test, solver.tests)
        if (test->has_read || test->has_pick)
            VEC_PUSH(arena, tests, test);

    Map done = {.arena = arena};
    EACH (test, tests)
        tests.items[test_at] = tidy_all(deriver, facts, substituted(&solver, test), &done);
    *has_holes |= solver.has_holes;
    const Expr *value = tidy_all(deriver, facts, substituted(&solver, contribution.value), &done);
    value = sum_over(deriver->pool, steps, tests, value);
    Exprs parts = {0};
    if (tests_ranges)
        expr_collect(value, &(Map){.arena = arena}, &parts);
    EACH (part, parts) {
        ArrayState *state = part->kind == EXPR_READ ? map_get(&deriver->states, part->array) : NULL;
        if (state)
            state->needs_shape = true;
    }
    return value;
}
