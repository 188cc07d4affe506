#include "analysis/float_range.h"

#include <math.h>

enum { MOST_HEIGHT = 16, MOST_PARTS = 64, MARGIN = 256 };

/* With room to spare: the relative error of one operation, and the range that is reasoned about. */
static const double ROUNDING = 0x1p-20, LARGEST = 0x1p60, SMALLEST = 0x1p-60;

/* Leaves out NaN, which converts to 0. */
typedef struct {
    double low, high;
} FloatRange;

static const FloatRange ANY_FLOAT = {-INFINITY, INFINITY};

static FloatRange of_corners(double a, double b, double c, double d)
{
    return isnan(a + b + c + d)
               ? ANY_FLOAT
               : (FloatRange){fmin(fmin(a, b), fmin(c, d)), fmax(fmax(a, b), fmax(c, d))};
}

static FloatRange of_product(FloatRange a, FloatRange b)
{
    return of_corners(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
}

static FloatRange of_integer(Translator *translator, const Expr *expr)
{
    Range range = expr->type == TYPE_BOOL ? (Range){0, 1} : translate_range(translator, expr);
    if (!expr->invariant && !expr->has_read)
        range = range_around_zero(2 * range_radius(range) + MARGIN);
    return (FloatRange){(double)range.least, (double)range.most};
}

static FloatRange of_operation(Operation operation, const FloatRange *in)
{
    FloatRange a = in[0], b = in[1];
    switch (operation) {
    case OPERATION_ADD:
        return (FloatRange){a.low + b.low, a.high + b.high};
    case OPERATION_SUB:
        return (FloatRange){a.low - b.high, a.high - b.low};
    case OPERATION_MUL:
        return of_product(a, b);
    case OPERATION_FMA:
        a = of_product(a, b);
        return (FloatRange){a.low + in[2].low, a.high + in[2].high};
    case OPERATION_DIV:
        return b.low > 0 || b.high < 0 ? of_product(a, (FloatRange){1 / b.high, 1 / b.low})
                                       : ANY_FLOAT;
    case OPERATION_NEG:
        return (FloatRange){-a.high, -a.low};
    case OPERATION_FLOOR:
    case OPERATION_CEIL:
    case OPERATION_ROUND:
    case OPERATION_TRUNC:
        return (FloatRange){floor(a.low), ceil(a.high)};
    case OPERATION_CONVERT:
        return a;
    default:
        return ANY_FLOAT;
    }
}

static FloatRange of_float(Translator *translator, const Expr *expr, int *parts)
{
    if (!scalar_type_is_float(expr->type))
        return of_integer(translator, expr);
    FloatRange range = ANY_FLOAT, in[MAX_ARITY] = {0};
    if (expr->kind == EXPR_CONSTANT) {
        range = (FloatRange){expr->constant.f, expr->constant.f};
    } else if (expr->kind == EXPR_VARIABLE && expr->variable->kind == VARIABLE_PARAM) {
        Range required = translator_param_range(translator, expr->variable);
        range = (FloatRange){(double)required.least, (double)required.most};
    } else if (expr->kind == EXPR_OPERATION && scalar_type_bytes(expr->type) >= 4 &&
               ++*parts <= MOST_PARTS) {
        for (int i = 0; i < expr->count; i++)
            in[i] = of_float(translator, expr->operands[i], parts);
        range = of_operation(expr->operation, in);
    }
    if (!(range.low >= -LARGEST && range.high <= LARGEST))
        return ANY_FLOAT;
    return (FloatRange){range.low - fabs(range.low) * ROUNDING - SMALLEST,
                        range.high + fabs(range.high) * ROUNDING + SMALLEST};
}

Range truncated_range(Translator *translator, const Expr *expr)
{
    FloatRange range =
        expr->height <= MOST_HEIGHT ? of_float(translator, expr, &(int){0}) : ANY_FLOAT;
    return isinf(range.low) ? RANGE_ALL
                            : (Range){(Wide)fmin(range.low, 0), (Wide)fmax(range.high, 0)};
}

/* Bounds on two values of a function, in its own type, so that they overflow if it does. */
typedef struct {
    const Expr *difference, *magnitude;
} Rise;

static const Expr *constant_like(ExprPool *pool, const Expr *like, double value)
{
    return expr_constant(pool, like->type, (Scalar){.f = value});
}

/* The operation with `value` for its operand that varies, and the sizes of the others. Without
 * `adds`, what it adds is left out. */
static const Expr *apply_to_sizes(ExprPool *pool, const Expr *expr, const Expr *value, bool adds)
{
    Operation operation = expr->operation;
    if (operation == OPERATION_CONVERT)
        return expr_convert(pool, operation, expr->type, value);
    if (expr->count == 1)
        return expr_binary(pool, OPERATION_ADD, value,
                           constant_like(pool, expr, operation != OPERATION_NEG));
    bool is_sum = operation == OPERATION_ADD || operation == OPERATION_SUB;
    bool is_addend = is_sum || (operation == OPERATION_FMA && !expr->operands[2]->invariant);
    if (is_addend && !adds)
        return value;
    const Expr *sizes[MAX_ARITY];
    for (int i = 0; i < expr->count; i++)
        sizes[i] = !expr->operands[i]->invariant ? value
                   : i == 2 && !adds             ? constant_like(pool, expr, 0)
                                     : expr_unary(pool, OPERATION_ABS, expr->operands[i]);
    return expr_operation(pool, is_sum ? OPERATION_ADD : operation, sizes);
}

/* False if a type is too coarse. */
static bool follow_rise(ExprPool *pool, const Expr *expr, Rise *rise)
{
    if (!scalar_type_is_float(expr->type))
        return true;
    int at = 0;
    while (expr->operands[at]->invariant)
        at++;
    if (scalar_type_bytes(expr->type) < 4 || !follow_rise(pool, expr->operands[at], rise))
        return false;
    const Expr *magnitude = apply_to_sizes(pool, expr, rise->magnitude, true);
    const Expr *error = expr_binary(
        pool, OPERATION_ADD, constant_like(pool, expr, SMALLEST),
        expr_binary(pool, OPERATION_MUL, magnitude, constant_like(pool, expr, ROUNDING)));
    rise->magnitude = expr_binary(pool, OPERATION_ADD, magnitude, error);
    rise->difference = expr_binary(pool, OPERATION_ADD,
                                   apply_to_sizes(pool, expr, rise->difference, false), error);
    return true;
}

const Index *call_rise(Translator *translator, const Atom *call, int64_t distance, int64_t radius)
{
    ExprPool *pool = translator_pool(translator);
    const Expr *function = ((const Meaning *)call->meaning)->expr;
    while (!scalar_type_is_float(function->type)) /* conversions and clamps */
        function = function->operands[0];
    Rise rise = {expr_index(pool, distance), expr_index(pool, int_max(radius, distance))};
    if (!follow_rise(pool, function, &rise))
        return NULL;
    const Expr *far = constant_like(pool, function, (double)FAR_INDEX);
    const Expr *bound = expr_select(pool, expr_binary(pool, OPERATION_LT, rise.difference, far),
                                    rise.difference, far); /* which NaN fails */
    return index_offset(
        translator_affine(translator),
        translate(translator, expr_convert(pool, OPERATION_CONVERT, TYPE_INDEX, bound)), 1);
}
