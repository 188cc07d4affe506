/* An update that is spelled out, as `f[i] = f[i] + v`, is the same as `f[i] += v`. Only in that
 * form is it known to accumulate. */
#include "program/checker.h"

/* Reads in different places are never one Expr. */
static bool are_alike(const Expr *a, const Expr *b, int *budget)
{
    if (a == b || !a->has_read || --*budget < 0)
        return a == b;
    bool alike = a->kind == b->kind && a->type == b->type && a->count == b->count &&
                 (a->kind == EXPR_READ        ? a->array == b->array
                  : a->kind == EXPR_OPERATION ? a->operation == b->operation
                                              : a->kind == EXPR_CALL && a->function == b->function);
    for (int i = 0; alike && i < a->count; i++)
        alike = are_alike(a->operands[i], b->operands[i], budget);
    return alike;
}

static bool is_same(const Expr *a, const Expr *b)
{
    enum { MOST_PARTS = 256 };
    return are_alike(a, b, &(int){MOST_PARTS});
}

static bool is_old_value(const Array *array, const Definition *definition, const Expr *expr)
{
    bool is_old = expr->kind == EXPR_READ && expr->array == array;
    for (int i = 0; is_old && i < array->rank; i++)
        is_old = is_same(expr->operands[i], definition->subscripts[i]);
    return is_old;
}

/* COMBINE_MAX if the test is that `term` is greater than the old value, and so on. */
static Combine find_extreme(const Array *array, const Definition *definition, const Expr *test,
                            const Expr *term)
{
    for (int old = 0; expr_is_operation(test, OPERATION_LT) && old < 2; old++)
        if (is_old_value(array, definition, test->operands[old]) &&
            is_same(test->operands[1 - old], term))
            return old ? COMBINE_MIN : COMBINE_MAX;
    return COMBINE_NONE;
}

/* How the value joins the old one, and with what. A float's `min` and `max` keep their first
 * operand if either is a NaN. */
static Combine find_combine(ExprPool *pool, const Array *array, const Definition *definition,
                            const Expr **term)
{
    static const Combine combines[OPERATION_COUNT] = {
        [OPERATION_ADD] = COMBINE_SUM, [OPERATION_MUL] = COMBINE_PROD,
        [OPERATION_MIN] = COMBINE_MIN, [OPERATION_MAX] = COMBINE_MAX,
        [OPERATION_OR] = COMBINE_OR,   [OPERATION_AND] = COMBINE_AND,
        [OPERATION_XOR] = COMBINE_XOR};
    const Expr *value = definition->values[0], *const *operands = value->operands;
    if (value->kind == EXPR_IF && is_old_value(array, definition, operands[2]))
        return find_extreme(array, definition, operands[0], *term = operands[1]);
    if (expr_is_operation(value, OPERATION_FMA) && scalar_type_bytes(value->type) >= 4 &&
        is_old_value(array, definition, operands[2])) {
        *term = expr_make(
            pool,
            (Expr){.kind = EXPR_PRODUCT, .type = value->type, .count = 2, .operands = operands});
        return COMBINE_SUM;
    }
    Combine combine = value->kind == EXPR_OPERATION ? combines[value->operation] : COMBINE_NONE;
    bool commutes =
        !scalar_type_is_float(value->type) || (combine != COMBINE_MIN && combine != COMBINE_MAX);
    for (int old = 0; combine != COMBINE_NONE && old <= commutes; old++)
        if (is_old_value(array, definition, operands[old])) {
            *term = operands[1 - old];
            return combine;
        }
    return COMBINE_NONE;
}

static bool reads_array(Arena *arena, const Expr *expr, const Array *array)
{
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = arena}, &parts);
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->array == array)
            return true;
    return false;
}

void settle_accumulation(Checker *checker, Definition *definition)
{
    const Array *array = definition->group->arrays.items[0];
    if (definition->combine != COMBINE_NONE || !definition->steps.count ||
        definition->group->arrays.count > 1 || array->state || array->type == TYPE_BOOL)
        return;
    const Expr *term = definition->values[0], *filter = expr_bool(checker->pool, true);
    Combine combine = find_extreme(array, definition, definition->filter, term);
    if (combine == COMBINE_NONE) {
        filter = definition->filter;
        combine = find_combine(checker->pool, array, definition, &term);
    }
    if (combine == COMBINE_NONE || reads_array(checker->arena, term, array) ||
        reads_array(checker->arena, filter, array))
        return;
    definition->combine = combine;
    definition->filter = filter;
    definition->values = COPY_ARRAY(checker->arena, const Expr *, &term, 1);
}
