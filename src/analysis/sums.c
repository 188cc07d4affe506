#include "analysis/sums.h"

#include "analysis/steps.h"
#include "program/runs.h"

#include <math.h>

enum { MOST_SHIFT = 12, MOST_HEIGHT = 24, MOST_PARTS = 256 };

/* A float that is exactly `integer`, an i32, over 2^shift. */
typedef struct {
    const Expr *integer; /* NULL if it is not known to be one */
    int shift;
    Range range;
    bool may_be_negative_zero; /* which the integer cannot tell */
} FixedPoint;

typedef struct {
    Translator *translator;
    ExprPool *pool;
    Wide exact; /* up to this, every whole number is both a float and an i32 */
    int parts, conversions;
    bool multiplies;
} FixedFinder;

static const Expr *i32_constant(ExprPool *pool, int64_t value)
{
    return expr_constant(pool, TYPE_I32, (Scalar){.i = value});
}

static FixedPoint fixed_checked(const FixedFinder *finder, FixedPoint value)
{
    return range_radius(value.range) <= finder->exact && value.shift <= MOST_SHIFT
               ? value
               : (FixedPoint){0};
}

static FixedPoint fixed_constant(const FixedFinder *finder, double value)
{
    int shift = 0;
    while (shift <= MOST_SHIFT && ldexp(value, shift) != trunc(ldexp(value, shift)))
        shift++;
    if (!(fabs(ldexp(value, shift)) <= (double)finder->exact))
        return (FixedPoint){0};
    int64_t whole = (int64_t)ldexp(value, shift);
    return fixed_checked(finder, (FixedPoint){i32_constant(finder->pool, whole), shift,
                                              range_point(whole), !whole && signbit(value)});
}

static FixedPoint fixed_rescale(const FixedFinder *finder, FixedPoint value, int shift)
{
    int64_t factor = (int64_t)1 << (shift - value.shift);
    const Expr *scale = i32_constant(finder->pool, factor);
    return factor == 1
               ? value
               : (FixedPoint){expr_binary(finder->pool, OPERATION_MUL, value.integer, scale), shift,
                              range_mul(value.range, range_point(factor)),
                              value.may_be_negative_zero};
}

static FixedPoint fixed_point(FixedFinder *finder, const Expr *expr);

/* Of an operation or a choice whose operands, from `first` on, must have one scale. */
static FixedPoint fixed_alike(FixedFinder *finder, const Expr *expr, int first)
{
    Arena *arena = finder->pool->arena;
    FixedPoint *parts = NEW_ARRAY(arena, FixedPoint, expr->count), result = {.range = RANGE_EMPTY};
    for (int i = first; i < expr->count; i++) {
        parts[i] = fixed_point(finder, expr->operands[i]);
        if (!parts[i].integer)
            return parts[i];
        result.shift = (int)int_max(result.shift, parts[i].shift);
    }
    Expr model = *expr;
    const Expr **operands = COPY_ARRAY(arena, const Expr *, expr->operands, expr->count);
    Range ranges[MAX_ARITY];
    for (int i = first; i < expr->count; i++) {
        parts[i] = fixed_rescale(finder, parts[i], result.shift);
        operands[i] = parts[i].integer;
        result.range = range_union(result.range, parts[i].range);
        result.may_be_negative_zero |= parts[i].may_be_negative_zero;
        ranges[i % MAX_ARITY] = parts[i].range;
    }
    if (expr_is_operation(expr, OPERATION_ADD) || expr_is_operation(expr, OPERATION_SUB))
        result.may_be_negative_zero =
            parts[0].may_be_negative_zero &&
            (expr->operation == OPERATION_SUB || parts[1].may_be_negative_zero);
    if (expr_is_operation(expr, OPERATION_NEG) || expr_is_operation(expr, OPERATION_ABS))
        result.may_be_negative_zero = expr->operation == OPERATION_NEG;
    if (!first && range_radius(result.range) <= finder->exact)
        result.range = range_apply(expr->operation, TYPE_I64, ranges);
    model.type = TYPE_I32;
    result.integer = expr_with_operands(finder->pool, &model, operands);
    return fixed_checked(finder, result);
}

static FixedPoint fixed_product(FixedFinder *finder, const Expr *left, FixedPoint b)
{
    FixedPoint a = b.integer ? fixed_point(finder, left) : b;
    if (!a.integer)
        return a;
    finder->multiplies = true;
    Range range = range_mul(a.range, b.range);
    range.least = a.integer == b.integer ? wide_max(range.least, 0) : range.least;
    bool may_be_negative_zero = a.may_be_negative_zero || b.may_be_negative_zero ||
                                (a.range.least < 0 && b.range.least <= 0) ||
                                (b.range.least < 0 && a.range.least <= 0);
    return fixed_checked(
        finder, (FixedPoint){expr_binary(finder->pool, OPERATION_MUL, a.integer, b.integer),
                             a.shift + b.shift, range, may_be_negative_zero});
}

static FixedPoint fixed_point(FixedFinder *finder, const Expr *expr)
{
    if (expr->kind == EXPR_CONSTANT)
        return fixed_constant(finder, expr->constant.f);
    if (++finder->parts > MOST_PARTS)
        return (FixedPoint){0};
    const Expr *const *operands = expr->operands;
    if (expr->kind == EXPR_PRODUCT || expr_is_operation(expr, OPERATION_MUL))
        return fixed_product(finder, operands[0], fixed_point(finder, operands[1]));
    if (expr->kind == EXPR_PICK || expr_is_operation(expr, OPERATION_SELECT))
        return fixed_alike(finder, expr, 1);
    if (expr->kind != EXPR_OPERATION)
        return (FixedPoint){0};
    switch (expr->operation) {
    case OPERATION_CONVERT:
        if (scalar_type_is_float(operands[0]->type))
            return (FixedPoint){0};
        finder->conversions += operands[0]->has_read;
        return fixed_checked(
            finder,
            (FixedPoint){expr_convert(finder->pool, OPERATION_CONVERT, TYPE_I32, operands[0]), 0,
                         operands[0]->type == TYPE_BOOL
                             ? (Range){0, 1}
                             : translate_range(finder->translator, operands[0])});
    case OPERATION_DIV:
        if (operands[1]->kind != EXPR_CONSTANT || frexp(operands[1]->constant.f, &(int){0}) != 0.5)
            return (FixedPoint){0};
        return fixed_product(finder, operands[0],
                             fixed_constant(finder, 1 / operands[1]->constant.f));
    case OPERATION_FMA: {
        const Expr *terms[] = {expr_operation(finder->pool, OPERATION_MUL, operands), operands[2]};
        Expr sum = {EXPR_OPERATION, expr->type, .operation = OPERATION_ADD, .count = 2,
                    .operands = terms};
        return fixed_alike(finder, &sum, 0);
    }
    case OPERATION_ADD:
    case OPERATION_SUB:
    case OPERATION_NEG:
    case OPERATION_ABS:
    case OPERATION_MIN:
    case OPERATION_MAX:
        return fixed_alike(finder, expr, 0);
    default:
        return (FixedPoint){0};
    }
}

static const Expr *sum_of(ExprPool *pool, const Expr *reduce, ScalarType type, const Expr *term)
{
    Expr model = *reduce;
    const Expr **operands = COPY_ARRAY(pool->arena, const Expr *, reduce->operands, reduce->count);
    operands[REDUCE_VALUE] = expr_convert(pool, OPERATION_CONVERT, type, term);
    model.type = type;
    return expr_with_operands(pool, &model, operands);
}

/* Runs are added in f64, so a sum in f32 need only be exact for as long as a short one is. Wide
 * integers multiply more slowly than f32 does. */
static NarrowSum float_sum_narrowed(Translator *translator, const Expr *reduce, Range steps)
{
    ExprPool *pool = translator_pool(translator);
    const Expr *written = reduce->operands[REDUCE_VALUE];
    bool is_f32 = reduce->type == TYPE_F32;
    FixedFinder finder = {translator, pool, is_f32 ? 1 << 24 : INT32_MAX};
    FixedPoint term = written->type == reduce->type && (is_f32 || reduce->type == TYPE_F64) &&
                              written->has_read && written->height <= MOST_HEIGHT
                          ? fixed_point(&finder, written)
                          : (FixedPoint){0};
    Range total = range_mul(term.range, steps);
    bool is_short = range_fits(total, TYPE_I16) || range_fits(total, TYPE_U16);
    Wide run = range_radius(term.range) * wide_min(steps.most, RUN_RULES.short_steps);
    if (!term.integer || range_radius(total) > (Wide)1 << 53 ||
        (is_f32 &&
         (run > finder.exact || (finder.multiplies && !is_short && steps.most > MOST_PARTS))))
        return (NarrowSum){reduce};
    ScalarType type = range_fits(total, TYPE_I32) ? TYPE_I32 : TYPE_I64;
    return (NarrowSum){sum_of(pool, reduce, type, term.integer), term.shift};
}

NarrowSum sum_narrowed(Translator *translator, const Facts *facts, const Expr *reduce)
{
    static const ScalarType types[] = {TYPE_I16, TYPE_U16, TYPE_I32, TYPE_U32};
    const Expr *term = reduce->operands[REDUCE_VALUE];
    if (reduce->reduction->combine != COMBINE_SUM)
        return (NarrowSum){reduce};
    Range steps = {0, int_max(reduction_most_steps(translator, facts, reduce), 1)};
    if (scalar_type_is_float(reduce->type))
        return float_sum_narrowed(translator, reduce, steps);
    if (!expr_is_operation(term, OPERATION_CONVERT) ||
        !scalar_type_is_integer(term->operands[0]->type))
        return (NarrowSum){reduce};
    Range total = range_mul(translate(translator, term)->range, steps);
    for (const ScalarType *type = types; type < types + COUNT_OF(types); type++) {
        int bytes = scalar_type_bytes(*type);
        if (bytes >= scalar_type_bytes(term->operands[0]->type) &&
            bytes < scalar_type_bytes(reduce->type) && range_within(total, range_of_type(*type)) &&
            (total.least >= 0 || scalar_type_is_signed(reduce->type)))
            return (NarrowSum){
                sum_of(translator_pool(translator), reduce, *type, term->operands[0])};
    }
    return (NarrowSum){reduce};
}

const Expr *arithmetic_narrowed(Translator *translator, const Expr *expr)
{
    enum { FEWEST_CONVERSIONS = 3 };
    if (expr->type != TYPE_F32 || !expr->has_read || expr->height > MOST_HEIGHT ||
        (expr->operation != OPERATION_ADD && expr->operation != OPERATION_SUB &&
         expr->operation != OPERATION_FMA))
        return expr;
    FixedFinder finder = {translator, translator_pool(translator), 1 << 24};
    FixedPoint value = fixed_point(&finder, expr);
    bool is_short = range_fits(value.range, TYPE_I16) || range_fits(value.range, TYPE_U16);
    return value.integer && !value.may_be_negative_zero &&
                   finder.conversions >= FEWEST_CONVERSIONS && (is_short || !finder.multiplies)
               ? sum_restored(finder.pool, value.integer, value.shift, expr->type)
               : expr;
}

const Expr *sum_restored(ExprPool *pool, const Expr *result, int shift, ScalarType type)
{
    result = expr_convert(pool, OPERATION_CONVERT, type, result);
    return shift ? expr_binary(pool, OPERATION_MUL, result,
                               expr_constant(pool, type, (Scalar){.f = ldexp(1, -shift)}))
                 : result;
}
