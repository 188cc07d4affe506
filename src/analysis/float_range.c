#include "analysis/float_range.h"

#include <math.h>

enum { MOST_HEIGHT = 16, MOST_PARTS = 64, MARGIN = 256 };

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
    static const double ROUNDING = 0x1p-20, LARGEST = 0x1p60, SMALLEST = 0x1p-60;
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
