#include "auto/estimate.h"

#include <math.h>

RealInterval real_interval_join(RealInterval a, RealInterval b)
{
    return (RealInterval){fmin(a.low, b.low), fmax(a.high, b.high)};
}

/* Sizes and params */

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

static double within_reach(double value)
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

/* Subscripts */

static bool is_point(const AffineSubscript *subscript)
{
    return !subscript->axes && !subscript->indirect &&
           subscript->offset.low == subscript->offset.high;
}

static void add_scaled(AffineSubscript *sum, const AffineSubscript *term, double factor)
{
    for (int axis = 0; axis < MAX_AXES; axis++)
        sum->slopes[axis] = within_reach(sum->slopes[axis] + factor * term->slopes[axis]);
    double low = factor * term->offset.low, high = factor * term->offset.high;
    sum->offset.low = within_reach(sum->offset.low + fmin(low, high));
    sum->offset.high = within_reach(sum->offset.high + fmax(low, high));
    sum->indirect |= term->indirect;
    sum->cyclic |= factor == 1 ? term->cyclic : 0;
}

static bool add_product(AffineSubscript *sum, const AffineSubscript *a, const AffineSubscript *b)
{
    if (is_point(a) || is_point(b))
        add_scaled(sum, is_point(b) ? a : b, (is_point(b) ? b : a)->offset.low);
    return is_point(a) || is_point(b);
}

/* Fills in the slopes and offset, unless the operation is far from linear. */
static bool follow_operation(AffineSubscript *subscript, const Expr *expr,
                             const AffineSubscript *const *operands)
{
    const AffineSubscript *a = operands[0], *b = operands[expr->count > 1];
    double constant = b->offset.low;
    switch (expr->operation) {
    case OPERATION_ADD:
    case OPERATION_SUB:
        add_scaled(subscript, a, 1);
        add_scaled(subscript, b, expr->operation == OPERATION_ADD ? 1 : -1);
        return true;
    case OPERATION_NEG:
        add_scaled(subscript, a, -1);
        return true;
    case OPERATION_FMA:
        add_scaled(subscript, operands[2], 1);
        return add_product(subscript, a, b);
    case OPERATION_MUL:
        return add_product(subscript, a, b);
    case OPERATION_SHL:
    case OPERATION_SHR:
        constant = fmin(fmax(constant, 0), 64);
        add_scaled(subscript, a, exp2(expr->operation == OPERATION_SHL ? constant : -constant));
        return is_point(b);
    case OPERATION_DIV:
    case OPERATION_FLOORDIV:
        add_scaled(subscript, a, fabs(constant) > 1e-9 ? 1 / constant : 0);
        return is_point(b);
    case OPERATION_MOD:
        subscript->offset.high = fmax(constant - 1, 0);
        for (int axis = 0; axis < MAX_AXES && constant >= LONG_EXTENT; axis++)
            subscript->cyclic |= a->slopes[axis] == 1 ? axis_bit(axis) : 0;
        return is_point(b) && !a->indirect;
    case OPERATION_MIN:
    case OPERATION_MAX:
        add_scaled(subscript, is_point(a) ? b : a, 1);
        return is_point(a) || is_point(b);
    case OPERATION_CONVERT:
    case OPERATION_SATURATE:
    case OPERATION_ABS:
    case OPERATION_FLOOR:
    case OPERATION_CEIL:
    case OPERATION_ROUND:
    case OPERATION_TRUNC:
        add_scaled(subscript, a, 1);
        return true;
    default:
        return false;
    }
}

const AffineSubscript *estimate_subscript(Estimator *estimator, Map *subscripts, const Expr *expr)
{
    const AffineSubscript *known =
        map_get(subscripts, expr->kind == EXPR_VARIABLE ? (const void *)expr->variable : expr);
    if (known)
        return known;
    AffineSubscript *subscript = NEW(estimator->arena, AffineSubscript);
    map_put(subscripts, expr, subscript);
    if (expr->invariant) {
        subscript->offset.low = subscript->offset.high = estimate_invariant(estimator, expr);
        return subscript;
    }

    const AffineSubscript *operands[MAX_ARITY] = {subscript, subscript, subscript};
    for (int i = 0; i < expr->count; i++) {
        const AffineSubscript *operand =
            estimate_subscript(estimator, subscripts, expr->operands[i]);
        subscript->axes |= operand->axes;
        subscript->irregular |= operand->irregular;
        if (i < MAX_ARITY)
            operands[i] = operand;
    }
    if (expr->kind != EXPR_OPERATION || !follow_operation(subscript, expr, operands))
        subscript->indirect = true;
    if (subscript->indirect || scalar_type_is_float(expr->type))
        subscript->irregular = subscript->axes;
    return subscript;
}

RealInterval affine_subscript_span(const AffineSubscript *subscript, const RealInterval *axes)
{
    RealInterval interval = subscript->offset;
    for (int axis = 0; subscript->axes >> axis; axis++) {
        double slope = subscript->slopes[axis];
        if (slope == 0)
            continue;
        interval.low += slope * (slope > 0 ? axes[axis].low : axes[axis].high);
        interval.high += slope * (slope > 0 ? axes[axis].high : axes[axis].low);
    }
    return (RealInterval){within_reach(interval.low), within_reach(interval.high)};
}
