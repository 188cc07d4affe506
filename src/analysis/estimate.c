#include "analysis/estimate.h"
#include "analysis/cost.h"

#include <math.h>

RealInterval real_interval_join(RealInterval a, RealInterval b)
{
    return (RealInterval){fmin(a.low, b.low), fmax(a.high, b.high)};
}

static int open_dimensions(const Array *array)
{
    int count = 0;
    for (int d = 0; d < array->rank; d++)
        count += array->shape[d]->kind != EXPR_CONSTANT;
    return count;
}

/* The more dimensions an array has, the shorter each tends to be. */
static int64_t typical_size(Arena *arena, const Algorithm *algorithm, const Variable *variable)
{
    static const int64_t by_rank[] = {64, 1 << 20, 2048, 256, 96, 32};
    int rank = 0;
    EACH (argument, algorithm->arguments)
        for (int d = 0; argument.array && d < argument.array->rank; d++)
            if (expr_uses(arena, argument.array->shape[d], variable))
                rank = (int)int_max(rank, open_dimensions(argument.array));
    return wide_min(by_rank[int_min(rank, COUNT_OF(by_rank) - 1)],
                    scalar_type_is_integer(variable->type) ? range_of_type(variable->type).most
                                                           : 1);
}

static Scalar assumed_value(Arena *arena, const Algorithm *algorithm, Hints given,
                            const Variable *variable)
{
    EACH (hint, given)
        if (hint.variable == variable)
            return hint.value;
    if (variable->default_value)
        return variable->default_value->constant;
    return scalar_from_int(variable->type, typical_size(arena, algorithm, variable));
}

Estimator estimator_create(Arena *arena, const Algorithm *algorithm, Hints given)
{
    void **arguments = NEW_ARRAY(arena, void *, algorithm->arguments.count);
    Estimator estimator = {arena, .environment = {algorithm, arguments}};
    EACH (argument, algorithm->arguments) {
        const Variable *variable = argument.variable;
        if (!variable)
            continue;
        Hint hint = {variable, assumed_value(arena, algorithm, given, variable)};
        arguments[argument_at] = NEW(arena, Scalar);
        scalar_store(variable->type, arguments[argument_at], hint.value);
        VEC_PUSH(arena, estimator.hints, hint);
    }
    estimator.environment.values = COPY_ARRAY(arena, Map, &(Map){.arena = arena}, 1);
    return estimator;
}

double within_reach(double value)
{
    return fmin(fmax(value, -(double)MAX_COORDINATE), (double)MAX_COORDINATE);
}

double estimate_invariant(Estimator *estimator, const Expr *expr)
{
    Scalar value;
    evaluate_expr(&estimator->environment, expr, &value);
    return within_reach(scalar_type_is_float(expr->type) ? value.f : (double)value.i);
}

RealInterval estimate_interval(Estimator *estimator, Interval interval)
{
    double start = (double)evaluate_form(&estimator->environment, interval.start);
    double end = (double)evaluate_form(&estimator->environment, interval.end);
    return (RealInterval){within_reach(start), within_reach(fmax(start, end - 1))};
}

double estimate_steps(Estimator *estimator, const Repeat *repeat)
{
    if (!repeat || !repeat->step.start->invariant || !repeat->step.end->invariant)
        return repeat ? GUESSED_STEPS : 1;
    double start = estimate_invariant(estimator, repeat->step.start);
    double steps = fmax(estimate_invariant(estimator, repeat->step.end) - start, 1);
    return repeat->goes ? fmin(steps, GUESSED_STEPS) : steps;
}

double estimate_runs(Estimator *estimator, const Repeat *repeat)
{
    return repeat ? estimate_steps(estimator, repeat) * estimate_runs(estimator, repeat->outer) : 1;
}
