/* Operators and `if`, on values with and without types. */
#include "program/checker.h"

static const CheckedValue *check_count(Checker *checker, const CheckedValue *count)
{
    bool typed = count->kind == VALUE_TYPED;
    if (typed ? !scalar_type_is_integer(count->expr->type) : value_needs_float(count)) {
        checker_error(checker, count->span, "a shift's count must be an integer, not %s",
                      value_describe(checker, count));
        return NULL;
    }
    return value_is_constant(count)
               ? count
               : value_typed(checker, count->span, value_settle_alone(checker, count));
}

/* A comparison gives a bool, so its operands will meet nothing else. */
static const CheckedValue *compare(Checker *checker, Span span, const Form *form)
{
    ScalarType type;
    if (!values_common_type(checker, span, form->parts.items, 2, &type))
        return NULL;
    if (type == SCALAR_TYPE_COUNT)
        type = values_default_type(form->parts.items, 2);
    return value_typed(checker, span, form_settle(checker, span, form, type));
}

const CheckedValue *value_operate(Checker *checker, Span span, Operation operation,
                                  const CheckedValue *const *operands)
{
    const OperationInfo *info = operation_info(operation);
    const CheckedValue *parts[MAX_ARITY] = {0};
    bool constant = true;
    for (int i = 0; i < info->arity; i++) {
        parts[i] = value_single(checker, operands[i]);
        if (!parts[i])
            return NULL;
        constant &= value_is_constant(parts[i]);
    }
    /* The bits of a negative number depend on the type that it meets. */
    if (constant && !(operation == OPERATION_POPCOUNT && constant_as_real(parts[0]) < 0))
        return constant_fold(checker, span, operation, parts);

    Form form = {.model = {.kind = EXPR_OPERATION, .operation = operation},
                 .parts = {.items = parts, .count = info->arity},
                 .open_end = info->arity};
    if (info->shape == SHAPE_TEST)
        return compare(checker, span, &form);
    if (info->shape == SHAPE_SHIFT) {
        form.open_end = 1;
        parts[1] = check_count(checker, operands[1]);
    }
    const CheckedValue *result = value_combine(checker, span, form);
    if (!result || operation != OPERATION_MUL)
        return result;
    CheckedValue product = *result;
    product.factors = COPY_ARRAY(checker->arena, const CheckedValue *, parts, 2);
    return value_make(checker, product);
}

const CheckedValue *value_binary(Checker *checker, Span span, Operation operation,
                                 const CheckedValue *left, const CheckedValue *right)
{
    return value_operate(checker, span, operation, (const CheckedValue *[MAX_ARITY]){left, right});
}

const CheckedValue *evaluate_unary(Checker *checker, const Syntax *syntax)
{
    const CheckedValue *operand = evaluate(checker, syntax->parts.items[0]);
    if (syntax->op == OPERATOR_NOT && !value_settle_bool(checker, operand))
        return NULL;
    Operation operation = syntax->op == OPERATOR_NEGATE ? OPERATION_NEG : OPERATION_NOT;
    return value_binary(checker, syntax->mark, operation, operand, NULL);
}

static const CheckedValue *apply(Checker *checker, const Syntax *syntax, const CheckedValue *left,
                                 const CheckedValue *right)
{
    static const Operation operations[OPERATOR_COUNT] = {
        [OPERATOR_EQUAL] = OPERATION_EQ,        [OPERATOR_UNEQUAL] = OPERATION_NE,
        [OPERATOR_LESS] = OPERATION_LT,         [OPERATOR_LESS_EQUAL] = OPERATION_LE,
        [OPERATOR_GREATER] = OPERATION_LT,      [OPERATOR_GREATER_EQUAL] = OPERATION_LE,
        [OPERATOR_BIT_OR] = OPERATION_OR,       [OPERATOR_BIT_XOR] = OPERATION_XOR,
        [OPERATOR_BIT_AND] = OPERATION_AND,     [OPERATOR_SHIFT_LEFT] = OPERATION_SHL,
        [OPERATOR_SHIFT_RIGHT] = OPERATION_SHR, [OPERATOR_ADD] = OPERATION_ADD,
        [OPERATOR_SUBTRACT] = OPERATION_SUB,    [OPERATOR_MULTIPLY] = OPERATION_MUL,
        [OPERATOR_DIVIDE] = OPERATION_DIV,      [OPERATOR_FLOOR_DIVIDE] = OPERATION_FLOORDIV,
        [OPERATOR_MODULO] = OPERATION_MOD,
    };
    bool swaps = syntax->op == OPERATOR_GREATER || syntax->op == OPERATOR_GREATER_EQUAL;
    return value_binary(checker, syntax->mark, operations[syntax->op], swaps ? right : left,
                        swaps ? left : right);
}

/* Evaluates what runs only if `condition` is `when`. */
static const CheckedValue *evaluate_under(Checker *checker, const Expr *condition, bool when,
                                          const Syntax *syntax)
{
    bool unused = checker->unused;
    checker->unused |= condition == expr_bool(checker->pool, !when);
    const CheckedValue *value = evaluate(checker, syntax);
    checker->unused = unused;
    return value;
}

/* Whether it matters that `expr` is evaluated only when it is chosen. The maths library's argument
 * has always been read already. */
static bool needs_guard(const Checker *checker, const Expr *expr)
{
    return expr->has_pick || (expr->has_read && !checker->frame->is_library);
}

static const Expr *join_conditions(Checker *checker, bool is_and, const Expr *left,
                                   const Expr *right)
{
    if (!left || !right)
        return NULL;
    if (!needs_guard(checker, right))
        return expr_binary(checker->pool, is_and ? OPERATION_AND : OPERATION_OR, left, right);
    const Expr *early = expr_bool(checker->pool, !is_and);
    const Expr *operands[] = {left, is_and ? right : early, is_and ? early : right};
    return expr_make(checker->pool,
                     (Expr){.kind = EXPR_IF, .type = TYPE_BOOL, .count = 3, .operands = operands});
}

const CheckedValue *evaluate_binary(Checker *checker, const Syntax *syntax)
{
    const CheckedValue *left = evaluate(checker, syntax->parts.items[0]);
    if (syntax->op != OPERATOR_AND && syntax->op != OPERATOR_OR)
        return apply(checker, syntax, left, evaluate(checker, syntax->parts.items[1]));
    bool is_and = syntax->op == OPERATOR_AND;
    const Expr *first = value_settle_bool(checker, left);
    const Expr *second =
        value_settle_bool(checker, evaluate_under(checker, first, is_and, syntax->parts.items[1]));
    return value_typed(checker, syntax->span, join_conditions(checker, is_and, first, second));
}

const CheckedValue *evaluate_chain(Checker *checker, const Syntax *syntax)
{
    const CheckedValue *left = evaluate(checker, syntax->parts.items[0]->parts.items[0]);
    const CheckedValue *result = value_typed(checker, syntax->span, expr_bool(checker->pool, true));
    EACH (link, syntax->parts) {
        const CheckedValue *right =
            evaluate_under(checker, result->expr, true, link->parts.items[1]);
        const CheckedValue *test = apply(checker, link, left, right);
        if (!test)
            return NULL;
        /* The middle has been read already, so only the new operand can need a guard. */
        const Expr *joined =
            value_may_fail(right)
                ? join_conditions(checker, true, result->expr, test->expr)
                : expr_binary(checker->pool, OPERATION_AND, result->expr, test->expr);
        result = value_typed(checker, syntax->span, joined);
        if (!result)
            return NULL;
        left = right;
    }
    return result;
}

static const CheckedValue *value_choose(Checker *checker, Span span, const Expr *condition,
                                        const CheckedValue *then, const CheckedValue *otherwise);

static const CheckedValue *choose_each(Checker *checker, Span span, const Expr *condition,
                                       const CheckedValue *then, const CheckedValue *otherwise)
{
    if (then->kind != otherwise->kind || then->items->count != otherwise->items->count) {
        checker_error(checker, span, "the arms of this `if` differ in shape: %s and %s",
                      value_describe(checker, then), value_describe(checker, otherwise));
        return NULL;
    }
    CheckedValues items = {0};
    EACH (item, *then->items) {
        VEC_PUSH(checker->arena, items,
                 value_choose(checker, span, condition, item, otherwise->items->items[item_at]));
        if (!VEC_LAST(items) || !checker_spend(checker, span, 1))
            return NULL;
    }
    return value_collection(checker, then->kind, span, items);
}

/* With a constant condition and no types, the choice is made now, so that it can be a constant. */
static const CheckedValue *choose_untyped(Checker *checker, const CheckedValue *chosen,
                                          const CheckedValue *other)
{
    if (chosen->kind == VALUE_INTEGER && value_needs_float(other))
        return constant_real(checker, chosen->span, constant_as_real(chosen));
    return value_named(checker, chosen);
}

static const CheckedValue *value_choose(Checker *checker, Span span, const Expr *condition,
                                        const CheckedValue *then, const CheckedValue *otherwise)
{
    if (!condition || !then || !otherwise)
        return NULL;
    if (then->kind == VALUE_TUPLE || then->kind == VALUE_LIST)
        return choose_each(checker, span, condition, then, otherwise);
    if (!value_single(checker, then) || !value_single(checker, otherwise))
        return NULL;
    if (condition->kind == EXPR_CONSTANT && then->kind != VALUE_TYPED &&
        otherwise->kind != VALUE_TYPED)
        return expr_is_true(condition) ? choose_untyped(checker, then, otherwise)
                                       : choose_untyped(checker, otherwise, then);
    const CheckedValue *parts[] = {value_typed(checker, span, condition), then, otherwise};
    Form form = {
        .model.kind = EXPR_IF, .parts = {.items = parts, .count = 3}, .open = 1, .open_end = 3};
    if (checker->frame->is_library) /* where nothing can be out of range */
        form.model = (Expr){.kind = EXPR_OPERATION, .operation = OPERATION_SELECT};
    return value_combine(checker, span, form);
}

const CheckedValue *evaluate_if(Checker *checker, const Syntax *syntax)
{
    const Syntax *const *parts = syntax->parts.items;
    const Expr *condition = value_settle_bool(checker, evaluate(checker, parts[0]));
    const CheckedValue *then = evaluate_under(checker, condition, true, parts[1]);
    const CheckedValue *otherwise = evaluate_under(checker, condition, false, parts[2]);
    return value_choose(checker, syntax->span, condition, then, otherwise);
}
