#include "tools/grad/solve.h"

#include "analysis/strict.h"

const Expr *solver_substitute(const Solver *solver, const Expr *expr)
{
    Map map = {.arena = solver->pool->arena};
    EACH (step, solver->solved)
        map_put(&map, expr_variable(solver->pool, step.variable), solver->solutions.items[step_at]);
    return expr_replace(solver->pool, expr, &map);
}

const Facts *solver_facts(const Solver *solver, StepList steps)
{
    StepList all = {0};
    EACH (dimension, solver->dimensions)
        if (dimension.start)
            VEC_PUSH(solver->pool->arena, all, dimension);
    EACH (step, steps)
        VEC_PUSH(solver->pool->arena, all, step);
    return deriver_facts(solver->deriver, all);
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
        solver->solutions.items[earlier_at] = solver_substitute(solver, earlier);
}

static void require_equal(Solver *solver, const Expr *a, const Expr *b)
{
    VEC_PUSH(solver->pool->arena, solver->tests, expr_binary(solver->pool, OPERATION_EQ, a, b));
    solver->has_holes = true;
}

static bool solve(Solver *solver, const Expr *left, const Expr *right);

/* Gives `whole // scale` and `whole % scale`: as new dimensions, in place of the one that it uses.
 * A short remainder goes first, so that the other can have lanes. */
static void split(Solver *solver, const Expr *whole, const Expr *scale, const Expr **parts)
{
    Deriver *deriver = solver->deriver;
    ExprPool *pool = solver->pool;
    parts[0] = expr_binary(pool, OPERATION_FLOORDIV, whole, scale);
    parts[1] = expr_binary(pool, OPERATION_MOD, whole, scale);
    int at = 0, count = 0;
    EACH (dimension, solver->dimensions)
        if (expr_uses(pool->arena, whole, dimension.variable)) {
            at = dimension_at;
            count++;
        }
    if (count != 1 || solver->dimensions.count == MAX_RANK)
        return;
    Step old = solver->dimensions.items[at];
    bool is_short = scale->kind == EXPR_CONSTANT && scale->constant.i < 16;
    Step made[] = {deriver_step(deriver, old.variable->name, NULL, NULL),
                   deriver_step(deriver, "p", expr_index(pool, 0), scale)};
    if (old.start)
        deriver_range(deriver, (StepList){&old, 1}, parts[0], &made[0]);
    Map place = {.arena = pool->arena};
    map_put(&place, expr_variable(pool, old.variable), solver->places.items[at]);
    StepList dimensions = {0};
    Exprs places = {0};
    EACH (dimension, solver->dimensions) {
        for (int i = 0; i < (dimension_at == at ? 2 : 1); i++) {
            VEC_PUSH(pool->arena, dimensions, dimension_at == at ? made[i ^ is_short] : dimension);
            VEC_PUSH(pool->arena, places,
                     dimension_at == at ? expr_replace(pool, parts[i ^ is_short], &place)
                                        : solver->places.items[dimension_at]);
        }
    }
    for (int i = 0; i < 2; i++)
        parts[i] = expr_variable(pool, made[i].variable);
    solver->dimensions = dimensions;
    solver->places = places;
    solver->has_split = true;
}

/* Solves `factor * scale + step == whole`. The remainder says which of the steps count: just one in
 * a reshape, and every so many of a strided filter's. */
static bool solve_phase(Solver *solver, const Expr *factor, const Expr *scale, int at,
                        const Expr *whole, bool is_single)
{
    Deriver *deriver = solver->deriver;
    ExprPool *pool = solver->pool;
    Step step = solver->open.items[at];
    const Expr *length = deriver_difference(deriver, step.end, step.start), *parts[2];
    const Expr *zero = expr_index(pool, 0);
    if (!deriver_proves(deriver, solver_facts(solver, (StepList){0}), zero, scale, 1))
        VEC_PUSH(pool->arena, solver->tests, expr_binary(pool, OPERATION_LT, zero, scale));
    split(solver, whole, scale, parts);
    const Expr *first = expr_binary(pool, OPERATION_ADD, parts[1], step.start);
    if (is_single) {
        solver->has_holes |= length != scale;
        settle(solver, at, first);
        return solve(solver, factor, parts[0]);
    }
    const Expr *spare = expr_binary(pool, OPERATION_SUB, scale, expr_index(pool, 1));
    const Expr *left = expr_binary(pool, OPERATION_SUB, length, parts[1]);
    const Expr *count =
        expr_binary(pool, OPERATION_FLOORDIV, expr_binary(pool, OPERATION_ADD, left, spare), scale);
    Step turn = deriver_step(deriver, step.variable->name, zero,
                             deriver_tidy(deriver, deriver->facts, count));
    const Expr *t = expr_variable(pool, turn.variable);
    solver->open.items[at] = turn;
    VEC_PUSH(pool->arena, solver->open, (Step){step.variable});
    settle(solver, solver->open.count - 1,
           expr_binary(pool, OPERATION_ADD, first, expr_binary(pool, OPERATION_MUL, t, scale)));
    return solve(solver, factor, expr_binary(pool, OPERATION_SUB, parts[0], t));
}

/* Solves `factor * scale == right`. */
static bool solve_scaled(Solver *solver, const Expr *factor, const Expr *scale, const Expr *right)
{
    Deriver *deriver = solver->deriver;
    ExprPool *pool = solver->pool;
    bool is_positive = deriver_proves(deriver, deriver->facts, expr_index(pool, 1), scale, 0);
    int at = longest_variable(solver, right);
    if (at >= 0) {
        Step step = solver->open.items[at];
        const Expr *whole =
            expr_binary(pool, OPERATION_ADD, right, expr_variable(pool, step.variable));
        whole = deriver_tidy(deriver, deriver->facts,
                             expr_binary(pool, OPERATION_SUB, whole, step.start));
        bool is_single = deriver_proves(
            deriver, deriver->facts, deriver_difference(deriver, step.end, step.start), scale, 0);
        if (step.start->invariant && step.end->invariant && longest_variable(solver, whole) < 0 &&
            !expr_uses(pool->arena, factor, step.variable) && (is_single || is_positive))
            return solve_phase(solver, factor, scale, at, whole, is_single);
    }
    if (scale->kind == EXPR_CONSTANT ? !scale->constant.i : !is_positive)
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
    const Facts *facts = solver_facts(solver, solver->open);
    const Expr *zero = expr_index(pool, 0);
    Step step = deriver_step(deriver, "t", zero, divisor), all;
    if (deriver_proves(deriver, facts, zero, divisor, 1)) {
        map_put(&solver->remainders, expr_binary(pool, OPERATION_MOD, dividend, divisor),
                expr_variable(pool, step.variable));
    } else if (deriver_proves(deriver, facts, zero, divisor, 0) &&
               deriver_proves(deriver, facts, zero, dividend, 0) &&
               deriver_range(deriver, solver->open, dividend, &all)) {
        /* A divisor of 0 takes everything to 0. */
        const Expr *divides = expr_binary(pool, OPERATION_LT, zero, divisor);
        step.end = expr_if(pool, divides, divisor, all.end);
        VEC_PUSH(
            pool->arena, solver->tests,
            expr_binary(pool, OPERATION_OR, divides, expr_binary(pool, OPERATION_EQ, right, zero)));
    } else {
        return false;
    }
    VEC_PUSH(pool->arena, solver->open, step);
    right = expr_binary(pool, OPERATION_MUL, right, divisor);
    return solve(solver, dividend,
                 expr_binary(pool, OPERATION_ADD, right, expr_variable(pool, step.variable)));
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

/* Along the last dimension every element takes the same number of steps, so that it can have lanes.
 */
static bool solve_resampled(Solver *solver, int at, const Expr *left, const Expr *right,
                            bool is_last)
{
    Deriver *deriver = solver->deriver;
    ExprPool *pool = solver->pool;
    Step x = solver->open.items[at], element = {0};
    EACH (dimension, solver->dimensions)
        element = expr_uses(pool->arena, right, dimension.variable) ? dimension : element;
    if (!element.start)
        return false;
    Map origin = {.arena = pool->arena};
    map_put(&origin, expr_variable(pool, element.variable), expr_index(pool, 0));
    const Expr *start = deriver_tidy(deriver, deriver->facts, expr_replace(pool, right, &origin));
    Preimage from = preimage_define(deriver, solver->open, at,
                                    deriver_difference(deriver, left, start), element);
    const Expr *count = expr_binary(pool, OPERATION_SUB, from.end, from.first);
    Step turn = deriver_step(deriver, "t", expr_index(pool, 0), is_last ? from.most : count);
    const Expr *value =
        expr_binary(pool, OPERATION_ADD, from.first, expr_variable(pool, turn.variable));
    const Expr *last = deriver_difference(deriver, x.end, expr_index(pool, 1));
    VEC_PUSH(pool->arena, solver->open, turn);
    VEC_PUSH(pool->arena, solver->searches, expr_binary(pool, OPERATION_LT, value, from.end));
    VEC_PUSH(pool->arena, solver->searches, expr_binary(pool, OPERATION_EQ, left, right));
    solver->open.items[at] = (Step){x.variable};
    value = expr_binary(pool, OPERATION_MAX, value, x.start);
    settle(solver, at, expr_binary(pool, OPERATION_MIN, value, last));
    return solver->has_holes = true;
}

/* Plain variables go first, since they may leave nothing open in the others, and remainders last.
 */
bool solver_run(Solver *solver, int rank, const Expr *const *subscripts, const Expr *const *targets)
{
    for (int turn = 0; turn < 3; turn++) {
        for (int d = 0; d < rank; d++) {
            const Expr *left = subscripts[d];
            bool is_late = expr_is_operation(left, OPERATION_MOD) || left->has_read;
            if (turn != (left->kind == EXPR_VARIABLE ? 0 : is_late ? 2 : 1))
                continue;
            for (int round = 0; round < 2; round++) {
                Map remainders = {.arena = solver->pool->arena};
                Exprs parts = {0};
                expr_collect(left, &(Map){.arena = remainders.arena}, &parts);
                EACH (part, parts)
                    map_put(&remainders, part, map_get(&solver->remainders, part));
                left = solver_substitute(solver, expr_replace(solver->pool, left, &remainders));
            }
            int resampled = subscript_resamples(solver->pool->arena, left, solver->open);
            if (resampled >= 0 && !expr_uses_any(solver->pool->arena, left, solver->dimensions)) {
                if (!solve_resampled(solver, resampled, left, targets[d], d == rank - 1))
                    return false;
                continue;
            }
            /* Tidying makes shifts divisions, but would also multiply out a nested reshape. */
            const Expr *simple =
                deriver_tidy(solver->deriver, solver_facts(solver, solver->open), left);
            Operands before = {0}, after = {0};
            collect_terms(solver->pool->arena, left, false, &before);
            collect_terms(solver->pool->arena, simple, false, &after);
            if (!solve(solver, after.count > before.count ? left : simple, targets[d]))
                return false;
        }
    }
    return true;
}
