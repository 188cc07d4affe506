/* Makes values, and finds the type that several of them share. */
#include "program/checker.h"

#include <string.h>

const CheckedValue *value_make(Checker *checker, CheckedValue model)
{
    return arena_copy(checker->arena, &model, sizeof model);
}

const CheckedValue *value_typed(Checker *checker, Span span, const Expr *expr)
{
    if (!expr)
        return NULL;
    if (expr->height > MAX_EXPR_HEIGHT) {
        checker_too_deep(checker, span);
        return NULL;
    }
    return value_make(checker, (CheckedValue){.kind = VALUE_TYPED, .span = span, .expr = expr});
}

const CheckedValue *value_at(Checker *checker, const CheckedValue *value, Span span)
{
    if (!value || !memcmp(&value->span, &span, sizeof span))
        return value;
    CheckedValue moved = *value;
    moved.span = span;
    return value_make(checker, moved);
}

const CheckedValue *value_named(Checker *checker, const CheckedValue *value)
{
    if (value && value->kind == VALUE_TUPLE) {
        CheckedValues items = {0};
        EACH (item, *value->items)
            VEC_PUSH(checker->arena, items, value_named(checker, item));
        return value_collection(checker, VALUE_TUPLE, value->span, items);
    }
    if (!value || !value->factors)
        return value;
    CheckedValue plain = *value;
    plain.factors = NULL;
    return value_make(checker, plain);
}

bool value_is_constant(const CheckedValue *value)
{
    return value->kind == VALUE_INTEGER || value->kind == VALUE_FLOAT;
}

bool value_is_number(const CheckedValue *value)
{
    return value->kind == VALUE_TYPED || value->kind == VALUE_PENDING || value_is_constant(value);
}

bool value_needs_float(const CheckedValue *value)
{
    return value->kind == VALUE_FLOAT || (value->kind == VALUE_PENDING && value->form->needs_float);
}

bool value_varies(const CheckedValue *value)
{
    if (value->kind == VALUE_TYPED)
        return !value->expr->invariant;
    if (value->kind == VALUE_PENDING)
        return value->form->varies;
    return value->kind == VALUE_ARRAY || value->items_vary;
}

const char *type_describe(Checker *checker, ScalarType type)
{
    const char *name = scalar_type_name(type);
    return arena_format(checker->arena, "%s %s", strchr("if", name[0]) ? "an" : "a", name);
}

const char *value_describe(Checker *checker, const CheckedValue *value)
{
    switch (value->kind) {
    case VALUE_TYPED:
        return type_describe(checker, value->expr->type);
    case VALUE_LIST:
        return "a list";
    case VALUE_TUPLE:
        return arena_format(checker->arena, "a tuple of %d", value->items->count);
    case VALUE_ARRAY:
        return "an array";
    default:
        return value_needs_float(value) ? "a float" : "an integer";
    }
}

const CheckedValue *value_single(Checker *checker, const CheckedValue *value)
{
    if (!value || value_is_number(value))
        return value;
    Diagnostic *error = checker_error(checker, value->span, "expected one value, found %s",
                                      value_describe(checker, value));
    const char *text = checker_quote(checker, value->span);
    if (value->kind == VALUE_TUPLE)
        diagnostic_help(error, "take it apart first: `let (a, b) = ...`");
    else if (value->kind == VALUE_ARRAY && !value_rank(value))
        diagnostic_help(error, "its one element is `%s[]`", text);
    else
        diagnostic_help(error, "expressions work on one element at a time: `%s[...]`", text);
    return NULL;
}

/* Which of two types loses less by being the one that the other is converted to. */
static int type_rank(ScalarType type)
{
    return type == TYPE_BOOL ? 0 : (scalar_type_is_float(type) ? 16 : 0) + scalar_type_bytes(type);
}

static void report_mismatch(Checker *checker, Span span, const CheckedValue *a,
                            const CheckedValue *b)
{
    ScalarType first = a->expr->type, second = b->expr->type;
    Diagnostic *error = checker_error(checker, span, "the types %s and %s do not mix",
                                      scalar_type_name(first), scalar_type_name(second));
    bool widen_first = type_rank(first) < type_rank(second);
    diagnostic_help(error, "convert one to the other: `%s(%s)`",
                    scalar_type_name(widen_first ? second : first),
                    checker_quote(checker, (widen_first ? a : b)->span));
}

bool values_common_type(Checker *checker, Span span, const CheckedValue *const *values, int count,
                        ScalarType *type)
{
    const CheckedValue *model = NULL;
    for (int i = 0; i < count; i++)
        if (values[i]->kind == VALUE_TYPED && (!model || values[i]->expr->type == TYPE_INDEX))
            model = values[i];
    *type = model ? model->expr->type : SCALAR_TYPE_COUNT;
    bool past_model = false;
    for (int i = 0; model && i < count; i++) {
        past_model |= values[i] == model;
        if (values[i]->kind != VALUE_TYPED || values[i]->expr->type == *type ||
            (*type == TYPE_INDEX && scalar_type_is_integer(values[i]->expr->type)))
            continue;
        report_mismatch(checker, span, past_model ? model : values[i],
                        past_model ? values[i] : model);
        return false;
    }
    return true;
}

ScalarType values_default_type(const CheckedValue *const *values, int count)
{
    ScalarType type = TYPE_I32;
    for (int i = 0; i < count; i++) {
        if (values[i]->kind == VALUE_TYPED)
            return values[i]->expr->type;
        if (value_needs_float(values[i]))
            return TYPE_F32;
        if (values[i]->kind == VALUE_PENDING && type == TYPE_I32)
            type = values[i]->form->fallback;
    }
    return type;
}

static void summarise(Form *form)
{
    const CheckedValue *const *parts = form->parts.items;
    bool is_operation = !form->maths && form->model.kind == EXPR_OPERATION;
    unsigned takes = is_operation ? operation_info(form->model.operation)->takes : TAKES_ANY;
    takes = form->maths ? form->takes : takes;
    form->needs_float = takes == TAKES_FLOAT;
    form->needs_integer = !(takes & TAKES_FLOAT);
    form->may_fail = form->model.kind == EXPR_PICK;
    form->fallback = values_default_type(parts + form->open, form->open_end - form->open);
    form->height = 1;
    EACH (part, form->parts) {
        form->varies |= value_varies(part);
        form->may_fail |= value_may_fail(part);
        form->needs_float |= value_needs_float(part);
        if (part->kind != VALUE_PENDING)
            continue;
        form->needs_integer |= part->form->needs_integer;
        if (part->form->height >= form->height)
            form->height = part->form->height + 1;
    }
    bool is_shift = is_operation && operation_info(form->model.operation)->shape == SHAPE_SHIFT;
    if (is_shift && parts[1]->kind == VALUE_TYPED && form->fallback == TYPE_I32)
        form->fallback = parts[1]->expr->type;
}

const CheckedValue *value_combine(Checker *checker, Span span, Form form)
{
    bool whole = checker_spend(checker, span, form.parts.count / 4);
    EACH (part, form.parts)
        whole &= value_single(checker, part) != NULL;
    ScalarType type;
    if (!whole || !values_common_type(checker, span, form.parts.items + form.open,
                                      form.open_end - form.open, &type))
        return NULL;
    if (type != SCALAR_TYPE_COUNT)
        return value_typed(checker, span, form_settle(checker, span, &form, type));

    form.parts.items =
        COPY_ARRAY(checker->arena, const CheckedValue *, form.parts.items, form.parts.count);
    summarise(&form);
    checker->work += 2;
    if (form.height > MAX_EXPR_HEIGHT) {
        checker_too_deep(checker, span);
        return NULL;
    }
    Form *kept = arena_copy(checker->arena, &form, sizeof form);
    return value_make(checker, (CheckedValue){.kind = VALUE_PENDING, .span = span, .form = kept});
}
