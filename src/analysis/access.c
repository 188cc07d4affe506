#include "analysis/access.h"

#include "analysis/strict.h"

#include <math.h>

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
    sum->turns |= term->turns;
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
        subscript->turns =
            constant <= SHORT_EXTENT && expr->operands[1]->kind == EXPR_CONSTANT ? a->axes : 0;
        subscript->indirect = a->indirect;
        return is_point(b);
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

/* The arm of a choice between a subscript and what stands for it past the edges; or NULL. */
static const AffineSubscript *find_usual_arm(const Expr *expr,
                                             const AffineSubscript *const *operands)
{
    if (!expr_is_operation(expr, OPERATION_SELECT) || expr->has_read ||
        !scalar_type_is_integer(expr->type))
        return NULL;
    for (int arm = 2; arm > 0; arm--)
        for (int axis = 0; operands[arm]->axes == operands[0]->axes && axis < MAX_AXES; axis++)
            if (operands[arm]->is_sum && operands[arm]->slopes[axis] == 1)
                return operands[arm];
    return NULL;
}

AffineSubscript *subscripts_add_axis(Map *subscripts, const Variable *variable, int axis)
{
    AffineSubscript *subscript = NEW(subscripts->arena, AffineSubscript);
    subscript->slopes[axis] = 1;
    subscript->is_sum = true;
    subscript->axes = axis_bit(axis);
    map_put(subscripts, variable, subscript);
    return subscript;
}

const AffineSubscript *estimate_subscript(Estimator *estimator, Map *subscripts, const Expr *expr)
{
    const AffineSubscript *known =
        map_get(subscripts, expr->kind == EXPR_VARIABLE ? (const void *)expr->variable : expr);
    if (known)
        return known;
    if (!expr->invariant && reflected_subscript(expr))
        return estimate_subscript(estimator, subscripts, reflected_subscript(expr));
    AffineSubscript *subscript = NEW(estimator->arena, AffineSubscript);
    map_put(subscripts, expr, subscript);
    if (expr->invariant) {
        subscript->offset.low = subscript->offset.high = estimate_invariant(estimator, expr);
        subscript->is_sum = true;
        return subscript;
    }

    const AffineSubscript *operands[MAX_ARITY] = {subscript, subscript, subscript};
    for (int i = 0; i < expr->count; i++) {
        const AffineSubscript *operand =
            estimate_subscript(estimator, subscripts, expr->operands[i]);
        subscript->axes |= operand->axes;
        subscript->irregular |= operand->irregular;
        subscript->divided |= operand->divided;
        if (i < MAX_ARITY)
            operands[i] = operand;
    }
    const AffineSubscript *usual = find_usual_arm(expr, operands);
    if (usual) {
        *subscript = *usual;
        return subscript;
    }
    bool is_followed = expr->kind == EXPR_OPERATION && follow_operation(subscript, expr, operands);
    subscript->indirect |= !is_followed;
    bool is_sum = expr_is_operation(expr, OPERATION_ADD) || expr_is_operation(expr, OPERATION_SUB);
    subscript->is_sum = is_sum && operands[0]->is_sum && operands[1]->is_sum;
    for (int axis = 0; subscript->is_sum && axis < MAX_AXES; axis++)
        subscript->axes &= subscript->slopes[axis] == 0 ? ~axis_bit(axis) : ~(Axes)0;
    if (expr_is_operation(expr, OPERATION_FLOORDIV) && expr->operands[1]->kind != EXPR_CONSTANT)
        subscript->divided = subscript->axes;
    if (!is_followed || scalar_type_is_float(expr->type))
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

double access_stride(int rank, const AffineSubscript *const *subscripts, const double *distances,
                     int axis)
{
    double stride = 0, nearest = INFINITY;
    for (int d = 0; d < rank; d++)
        if (subscripts[d]->axes & axis_bit(axis))
            nearest = fmin(nearest, distances[d]);
    for (int d = 0; d < rank; d++) {
        const AffineSubscript *subscript = subscripts[d];
        double slope = fabs(subscript->slopes[axis]) + (subscript->cyclic >> axis & 1);
        bool takes_turns = subscript->turns & axis_bit(axis);
        if (subscript->irregular & axis_bit(axis) ||
            (subscript->axes & axis_bit(axis) && slope == 0 && !takes_turns))
            return INFINITY;
        stride += takes_turns; /* each of its values costs a load and a blend */
        /* A slow subscript seldom changes within a vector. */
        stride += distances[d] > nearest && slope <= 1.0 / LONG_EXTENT ? 0 : slope * distances[d];
    }
    return stride;
}
