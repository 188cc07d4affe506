#include "search/estimate.h"

#include <math.h>

Stretch stretch_join(Stretch a, Stretch b)
{
    return (Stretch){fmin(a.low, b.low), fmax(a.high, b.high)};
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

Stretch estimate_interval(Estimator *estimator, Interval interval)
{
    double start = (double)evaluate_form(&estimator->environment, interval.start);
    double end = (double)evaluate_form(&estimator->environment, interval.end);
    return (Stretch){within_reach(start), within_reach(fmax(start, end - 1))};
}

/* Subscripts */

static bool is_point(const Slant *slant)
{
    return !slant->axes && !slant->wild && slant->offset.low == slant->offset.high;
}

static void add_scaled(Slant *sum, const Slant *term, double factor)
{
    for (int axis = 0; axis < MAX_AXES; axis++)
        sum->slopes[axis] = within_reach(sum->slopes[axis] + factor * term->slopes[axis]);
    double low = factor * term->offset.low, high = factor * term->offset.high;
    sum->offset.low = within_reach(sum->offset.low + fmin(low, high));
    sum->offset.high = within_reach(sum->offset.high + fmax(low, high));
    sum->wild |= term->wild;
}

static bool add_product(Slant *sum, const Slant *a, const Slant *b)
{
    if (is_point(a) || is_point(b))
        add_scaled(sum, is_point(b) ? a : b, (is_point(b) ? b : a)->offset.low);
    return is_point(a) || is_point(b);
}

/* Fills in the slopes and offset, unless the operation is far from linear. */
static bool follow_operation(Slant *slant, const Expr *expr, const Slant *const *operands)
{
    const Slant *a = operands[0], *b = operands[expr->count > 1];
    double constant = b->offset.low;
    switch (expr->operation) {
    case OPERATION_ADD:
    case OPERATION_SUB:
        add_scaled(slant, a, 1);
        add_scaled(slant, b, expr->operation == OPERATION_ADD ? 1 : -1);
        return true;
    case OPERATION_NEG:
        add_scaled(slant, a, -1);
        return true;
    case OPERATION_FMA:
        add_scaled(slant, operands[2], 1);
        return add_product(slant, a, b);
    case OPERATION_MUL:
        return add_product(slant, a, b);
    case OPERATION_SHL:
    case OPERATION_SHR:
        constant = fmin(fmax(constant, 0), 64);
        add_scaled(slant, a, exp2(expr->operation == OPERATION_SHL ? constant : -constant));
        return is_point(b);
    case OPERATION_DIV:
    case OPERATION_FLOORDIV:
        add_scaled(slant, a, fabs(constant) > 1e-9 ? 1 / constant : 0);
        return is_point(b);
    case OPERATION_MOD:
        slant->offset.high = fmax(constant - 1, 0);
        return is_point(b) && !a->wild;
    case OPERATION_MIN:
    case OPERATION_MAX:
        add_scaled(slant, is_point(a) ? b : a, 1);
        return is_point(a) || is_point(b);
    case OPERATION_CONVERT:
    case OPERATION_SATURATE:
    case OPERATION_ABS:
    case OPERATION_FLOOR:
    case OPERATION_CEIL:
    case OPERATION_ROUND:
    case OPERATION_TRUNC:
        add_scaled(slant, a, 1);
        return true;
    default:
        return false;
    }
}

const Slant *estimate_slant(Estimator *estimator, Map *slants, const Expr *expr)
{
    const Slant *known =
        map_get(slants, expr->kind == EXPR_VARIABLE ? (const void *)expr->variable : expr);
    if (known)
        return known;
    Slant *slant = NEW(estimator->arena, Slant);
    map_put(slants, expr, slant);
    if (expr->invariant) {
        slant->offset.low = slant->offset.high = estimate_invariant(estimator, expr);
        return slant;
    }

    const Slant *operands[MAX_ARITY] = {slant, slant, slant};
    for (int i = 0; i < expr->count; i++) {
        const Slant *operand = estimate_slant(estimator, slants, expr->operands[i]);
        slant->axes |= operand->axes;
        slant->irregular |= operand->irregular;
        if (i < MAX_ARITY)
            operands[i] = operand;
    }
    if (expr->kind != EXPR_OPERATION || !follow_operation(slant, expr, operands))
        slant->wild = true;
    if (slant->wild || scalar_type_is_float(expr->type))
        slant->irregular = slant->axes;
    return slant;
}

Stretch slant_stretch(const Slant *slant, const Stretch *axes)
{
    Stretch stretch = slant->offset;
    for (int axis = 0; slant->axes >> axis; axis++) {
        double slope = slant->slopes[axis];
        if (slope == 0)
            continue;
        stretch.low += slope * (slope > 0 ? axes[axis].low : axes[axis].high);
        stretch.high += slope * (slope > 0 ? axes[axis].high : axes[axis].low);
    }
    return (Stretch){within_reach(stretch.low), within_reach(stretch.high)};
}
