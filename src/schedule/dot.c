#include "schedule/dot.h"

#include "affine/range.h"

enum { MOST_DEPTH = 4 /* of the arithmetic in a factor */ };

static const struct {
    ScalarType first, second;
    Feature feature;
} integer_units[] = {
    {TYPE_U8, TYPE_I8, FEATURE_DOT_I8},    {TYPE_I8, TYPE_U8, FEATURE_DOT_I8},
    {TYPE_I8, TYPE_I8, FEATURE_DOT_ALIKE}, {TYPE_U8, TYPE_U8, FEATURE_DOT_ALIKE},
    {TYPE_I16, TYPE_I16, FEATURE_DOT_I16},
};

static bool is_product(const Expr *expr)
{
    return expr->kind == EXPR_PRODUCT || expr_is_operation(expr, OPERATION_MUL);
}

static bool multiplies_halves(const Expr *term, ScalarType half)
{
    bool suits = term->type == TYPE_F32 && is_product(term);
    for (int i = 0; suits && i < 2; i++)
        suits = expr_is_operation(term->operands[i], OPERATION_CONVERT) &&
                term->operands[i]->operands[0]->type == half;
    return suits;
}

/* What the types and constants alone tell. */
static Range range_of(const Expr *expr, int depth)
{
    if (!expr)
        return range_point(1);
    if (scalar_type_is_float(expr->type))
        return RANGE_ALL;
    if (expr->kind == EXPR_CONSTANT)
        return range_point(scalar_wide(expr->type, expr->constant));
    if (expr->kind != EXPR_OPERATION || depth == MOST_DEPTH)
        return range_of_type(expr->type);
    Range operands[MAX_ARITY];
    for (int i = 0; i < expr->count; i++)
        operands[i] = range_of(expr->operands[i], depth + 1);
    return range_apply(expr->operation, expr->type, operands);
}

/* Whether every value on the way from the narrow data to this one is within the type. */
static bool computes_in(const Expr *expr, ScalarType type, int depth)
{
    static const Operation allowed[] = {OPERATION_ADD, OPERATION_SUB, OPERATION_MUL, OPERATION_NEG,
                                        OPERATION_ABS, OPERATION_MIN, OPERATION_MAX, OPERATION_AND};
    if (depth == MOST_DEPTH || !range_fits(range_of(expr, 0), type))
        return false;
    if (!expr || expr->kind == EXPR_CONSTANT || scalar_type_bytes(expr->type) <= 2)
        return true;
    if (expr_is_operation(expr, OPERATION_CONVERT))
        return !scalar_type_is_float(expr->operands[0]->type) &&
               computes_in(expr->operands[0], type, depth);
    bool computes = false;
    for (int i = 0; i < COUNT_OF(allowed); i++)
        computes |= expr_is_operation(expr, allowed[i]) && expr->type != TYPE_INDEX;
    for (int i = 0; computes && i < expr->count; i++)
        computes = computes_in(expr->operands[i], type, depth + 1);
    return computes;
}

static Range product_range(const Expr *const *factors)
{
    return range_mul(range_of(factors[0], 0), range_of(factors[1], 0));
}

/* The instruction's sums wrap at 32 bits, so a wider sum takes them one at a time. */
static DotProduct integer_product(const Target *target, const Expr *term)
{
    DotProduct dot = {{term}};
    const Expr *product = expr_is_operation(term, OPERATION_CONVERT) ? term->operands[0] : term;
    if (is_product(product) && range_fits(product_range(product->operands), product->type))
        dot = (DotProduct){{product->operands[0], product->operands[1]}};
    else if (is_product(term) && scalar_type_bytes(term->type) == 4)
        dot = (DotProduct){{term->operands[0], term->operands[1]}};

    for (int i = 0; i < COUNT_OF(integer_units); i++) {
        ScalarType first = integer_units[i].first, second = integer_units[i].second;
        int length = 4 / scalar_type_bytes(first);
        bool is_better =
            !dot.length || (length == dot.length && target_has(target, integer_units[i].feature));
        Range group = range_mul(product_range(dot.factors), range_point(length));
        if (is_better && computes_in(dot.factors[0], first, 0) &&
            computes_in(dot.factors[1], second, 0) &&
            (scalar_type_bytes(term->type) == 4 || range_fits(group, TYPE_I32)))
            dot = (DotProduct){{dot.factors[0], dot.factors[1]}, {first, second}, length};
    }
    /* Any instruction for bytes serves every mix of signs, and so does one for i16. */
    dot.is_on_target = dot.length && (target_has(target, FEATURE_DOT_I16) ||
                                      (dot.length == 4 && target_dots_bytes(target)));
    return dot;
}

DotProduct dot_product(const Target *target, const Expr *term)
{
    if (multiplies_halves(term, TYPE_BF16))
        return (DotProduct){{term->operands[0], term->operands[1]},
                            {TYPE_BF16, TYPE_BF16},
                            2,
                            target_has(target, FEATURE_DOT_BF16)};
    bool suits = scalar_type_is_integer(term->type) && term->type != TYPE_INDEX &&
                 scalar_type_bytes(term->type) >= 4;
    return suits ? integer_product(target, term) : (DotProduct){0};
}

bool suits_matrix_units(const Expr *term)
{
    bool bytes = term->type == TYPE_I32 && is_product(term);
    for (int i = 0; bytes && i < 2; i++) {
        const Expr *factor = term->operands[i];
        bytes = expr_is_operation(factor, OPERATION_CONVERT) &&
                (factor->operands[0]->type == TYPE_I8 || factor->operands[0]->type == TYPE_U8);
    }
    return bytes || multiplies_halves(term, TYPE_F16) || multiplies_halves(term, TYPE_BF16);
}
