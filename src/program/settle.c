/* Turns a value into an Expr of the type that it meets. This is where the type is pushed down to
 * untyped leaves, and where a sum and a product become one fused multiply-add. */
#include "program/checker.h"
#include "program/runs.h"

static bool fuses(ScalarType type)
{
    return type == TYPE_F32 || type == TYPE_F64;
}

static const char *operation_spelling(Operation operation)
{
    static const char *const symbols[OPERATION_COUNT] = {
        [OPERATION_ADD] = "+",  [OPERATION_SUB] = "-",       [OPERATION_MUL] = "*",
        [OPERATION_DIV] = "/",  [OPERATION_FLOORDIV] = "//", [OPERATION_MOD] = "%",
        [OPERATION_NEG] = "-",  [OPERATION_AND] = "&",       [OPERATION_OR] = "|",
        [OPERATION_XOR] = "^",  [OPERATION_NOT] = "~",       [OPERATION_SHL] = "<<",
        [OPERATION_SHR] = ">>", [OPERATION_LT] = "<",        [OPERATION_LE] = "<=",
    };
    return symbols[operation] ? symbols[operation] : operation_info(operation)->name;
}

static const char *advise_on_operand(const Form *form, ScalarType type)
{
    Operation operation = form->maths ? OPERATION_SQRT : form->model.operation;
    if (type == TYPE_BOOL)
        return "a bool has no arithmetic: convert it, as in `i32(x)`";
    if (operation == OPERATION_DIV)
        return "`//` divides integers and rounds down; for a fraction write `f32(a) / f32(b)`";
    if (operation == OPERATION_FLOORDIV)
        return "write `a / b`, or `floor(a / b)`";
    if (operation == OPERATION_MOD)
        return "write `a - floor(a / b) * b`";
    if (operation == OPERATION_XOR)
        return "`^` is exclusive or: for a power write `x * x` or `pow(x, y)`";
    return scalar_type_is_float(type)
               ? "convert it with `i32(x)`, or take its bits with `bitcast(u32, x)`"
               : "convert it first: `f32(x)`";
}

bool form_accepts(Checker *checker, Span span, const Form *form, ScalarType type)
{
    const CheckedValue *first = form->parts.count ? form->parts.items[0] : NULL;
    if (first && first->kind == VALUE_TYPED && first->expr->kind == EXPR_RANKED)
        return true; /* only the first element of a tuple is compared */
    if (!form->maths && form->model.kind == EXPR_REDUCE)
        return combine_accepts(checker, span, form->model.reduction->combine, type);
    if (!form->maths && form->model.kind != EXPR_OPERATION)
        return true;
    unsigned takes = form->takes ? form->takes : operation_info(form->model.operation)->takes;
    unsigned is = scalar_type_is_float(type) ? TAKES_FLOAT : TAKES_INTEGER;
    if (takes & (type == TYPE_BOOL ? TAKES_BOOL : is))
        return true;
    const char *wanted = takes & TAKES_FLOAT ? "floats" : "integers";
    Diagnostic *error =
        checker_error(checker, span, "`%s` is for %s, not %s",
                      form->maths ? form->maths : operation_spelling(form->model.operation),
                      takes == TAKES_NUMBER ? "numbers" : wanted, scalar_type_name(type));
    diagnostic_help(error, "%s", advise_on_operand(form, type));
    return false;
}

/* `blame` is the whole value that met the type, of which the constant may be a distant leaf. */
static void report_constant(Checker *checker, Span blame, const CheckedValue *constant,
                            ScalarType type)
{
    const char *name = scalar_type_name(type), *text = constant_format(checker, constant);
    if (type == TYPE_BOOL) {
        diagnostic_help(checker_error(checker, blame, "the number %s is not a bool", text),
                        "write `true` or `false`, or convert the bool, as in `i32(x)`");
    } else if (constant->kind == VALUE_FLOAT) {
        diagnostic_help(
            checker_error(checker, blame, "the float %s meets the integer type %s", text, name),
            "convert the integer, as in `f32(x)`, or use a whole number");
    } else if (scalar_type_is_float(type)) {
        diagnostic_help(checker_error(checker, blame, "%s does not fit in %s", text, name),
                        "compute in a wider type, as in `f32(x)`");
    } else {
        Diagnostic *error =
            checker_error(checker, blame, "%s does not fit in %s, which holds %s to %s", text, name,
                          scalar_format(checker->arena, type, scalar_lowest(type)),
                          scalar_format(checker->arena, type, scalar_highest(type)));
        ScalarType wider = constant_fits(constant->integer, TYPE_I64) ? TYPE_I64 : TYPE_U64;
        if (scalar_type_bytes(type) < 4 && constant_fits(constant->integer, TYPE_I32))
            wider = TYPE_I32;
        if (constant_fits(constant->integer, wider))
            diagnostic_help(error, "compute in a type that holds it, as in `%s(x)`",
                            scalar_type_name(wider));
    }
}

static const Expr *settle_form(Checker *checker, Span blame, const Form *form, ScalarType type);

static const Expr *settle_typed(Checker *checker, const CheckedValue *value, ScalarType type)
{
    const Expr *expr = value->expr;
    if (expr->type == type)
        return expr;
    if (type == TYPE_INDEX && scalar_type_is_integer(expr->type))
        return expr_convert(checker->pool, OPERATION_CONVERT, type, expr);
    diagnostic_help(checker_error(checker, value->span, "expected %s, found %s",
                                  type_describe(checker, type), value_describe(checker, value)),
                    "convert it: `%s(%s)`", scalar_type_name(type),
                    checker_quote(checker, value->span));
    return NULL;
}

/* Until the walk is inside a pending value, `blame` is nowhere. */
static const Expr *settle(Checker *checker, Span blame, const CheckedValue *value, ScalarType type)
{
    if (!value_single(checker, value))
        return NULL;
    if (value->kind == VALUE_TYPED)
        return settle_typed(checker, value, type);
    if (!blame.source)
        blame = value->span;
    if (value_is_constant(value)) {
        const Expr *expr = constant_settle(checker, value, type);
        if (!expr)
            report_constant(checker, blame, value, type);
        return expr;
    }
    const Expr **settled = &value->form->settled[type];
    if (!*settled && form_accepts(checker, blame, value->form, type) &&
        checker_spend(checker, blame, 1 + value->form->parts.count / 4))
        *settled = settle_form(checker, blame, value->form, type);
    if (*settled && (*settled)->height > MAX_EXPR_HEIGHT) {
        checker_too_deep(checker, blame);
        return NULL;
    }
    return *settled;
}

static bool settle_factors(Checker *checker, Span blame, const CheckedValue *product,
                           ScalarType type, const Expr **factors)
{
    factors[0] = settle(checker, blame, product->factors[0], type);
    factors[1] = factors[0] ? settle(checker, blame, product->factors[1], type) : NULL;
    return factors[1] != NULL;
}

/* a * b + c, a * b - c, c + a * b or c - a * b. Negation is exact, so each is one fma. */
static const Expr *settle_fused(Checker *checker, Span blame, const Form *form, ScalarType type)
{
    int product = form->parts.items[1]->factors ? 1 : 0;
    const Expr *operands[3] = {[2] = settle(checker, blame, form->parts.items[1 - product], type)};
    if (!operands[2] || !settle_factors(checker, blame, form->parts.items[product], type, operands))
        return NULL;
    int negated = product ? 0 : 2;
    if (form->model.operation == OPERATION_SUB)
        operands[negated] = expr_unary(checker->pool, OPERATION_NEG, operands[negated]);
    return expr_operation(checker->pool, OPERATION_FMA, operands);
}

static const Expr *settle_step(Checker *checker, Span blame, const CheckedValue *value,
                               Combine combine, ScalarType type)
{
    const Expr *whole = settle(checker, blame, value, type), *factors[2];
    if (!whole || combine != COMBINE_SUM || !value->factors || !fuses(type))
        return whole;
    if (!settle_factors(checker, blame, value, type, factors))
        return NULL;
    return expr_make(checker->pool,
                     (Expr){.kind = EXPR_PRODUCT, .type = type, .count = 2, .operands = factors});
}

/* A shift's constant count takes the shifted type if it can. One that cannot is oversized. */
static const Expr *settle_count(Checker *checker, const CheckedValue *count, ScalarType type)
{
    bool in_range = count->integer >= 0 && count->integer < 64;
    return expr_constant(checker->pool, type,
                         (Scalar){.i = in_range ? (int64_t)count->integer : 64});
}

static const Expr *settle_part(Checker *checker, Span blame, const Form *form, int at,
                               ScalarType type)
{
    const CheckedValue *part = form->parts.items[at];
    if (at < form->open || at >= form->open_end)
        return part->kind == VALUE_TYPED ? part->expr : settle_count(checker, part, type);
    if (form->model.kind == EXPR_REDUCE)
        return settle_step(checker, blame, part, form->model.reduction->combine, type);
    return settle(checker, blame, part, type);
}

static const Expr *settle_form(Checker *checker, Span blame, const Form *form, ScalarType type)
{
    CheckedValues parts = form->parts;
    Expr model = form->model;
    bool is_sum =
        expr_is_operation(&model, OPERATION_ADD) || expr_is_operation(&model, OPERATION_SUB);
    if (is_sum && fuses(type) && (parts.items[0]->factors || parts.items[1]->factors))
        return settle_fused(checker, blame, form, type);

    const Expr **operands = NEW_ARRAY(checker->arena, const Expr *, parts.count);
    for (int i = 0; i < parts.count; i++) {
        operands[i] = settle_part(checker, blame, form, i, type);
        if (!operands[i])
            return NULL;
    }
    if (form->exact)
        return form->exact(checker->pool, operands);
    if (form->maths)
        return maths_call(checker, blame.source ? blame : parts.items[0]->span, form, operands);
    if (model.kind == EXPR_OPERATION)
        return expr_operation(checker->pool, model.operation, operands);
    model.type = expr_finds_position(&model) ? TYPE_INDEX : type;
    model.count = parts.count;
    if (model.kind != EXPR_REDUCE || model.reduction->combine != COMBINE_SUM)
        return expr_with_operands(checker->pool, &model, operands);
    model.type = sum_type(type);
    operands[REDUCE_VALUE] =
        expr_convert(checker->pool, OPERATION_CONVERT, model.type, operands[REDUCE_VALUE]);
    return expr_convert(checker->pool, OPERATION_CONVERT, type,
                        expr_with_operands(checker->pool, &model, operands));
}

const Expr *form_settle(Checker *checker, Span span, const Form *form, ScalarType type)
{
    return form_accepts(checker, span, form, type) ? settle_form(checker, (Span){0}, form, type)
                                                   : NULL;
}

const Expr *value_settle(Checker *checker, const CheckedValue *value, ScalarType type)
{
    return settle(checker, (Span){0}, value, type);
}

const Expr *value_settle_alone(Checker *checker, const CheckedValue *value)
{
    return value ? value_settle(checker, value, values_default_type(&value, 1)) : NULL;
}

const Expr *value_settle_step(Checker *checker, const CheckedValue *value, Combine combine,
                              ScalarType type)
{
    return settle_step(checker, (Span){0}, value, combine, type);
}

const Expr *value_settle_index(Checker *checker, const CheckedValue *value, const char *what)
{
    if (!value_single(checker, value))
        return NULL;
    bool typed = value->kind == VALUE_TYPED;
    if (typed ? scalar_type_is_integer(value->expr->type) : !value_needs_float(value))
        return value_settle(checker, value, TYPE_INDEX);
    Diagnostic *error = checker_error(checker, value->span, "%s must be an integer, not %s", what,
                                      value_describe(checker, value));
    diagnostic_help(error, "%sconvert it: `i32(%s)`", typed ? "" : "divide with `//`, or ",
                    checker_quote(checker, value->span));
    return NULL;
}

const Expr *value_settle_bool(Checker *checker, const CheckedValue *value)
{
    if (!value_single(checker, value))
        return NULL;
    if (value->kind == VALUE_TYPED && value->expr->type == TYPE_BOOL)
        return value->expr;
    diagnostic_help(checker_error(checker, value->span, "a condition must be a bool, not %s",
                                  value_describe(checker, value)),
                    "compare it: `%s != 0`", checker_quote(checker, value->span));
    return NULL;
}
