/* Matches a call's arguments with a fn's parameters, whose types may name types and sizes. */
#include "program/checker.h"

#include <ctype.h>
#include <string.h>

static const Syntax *parameter_type(const Syntax *parameter)
{
    return parameter->parts.count ? parameter->parts.items[0] : NULL;
}

static const Syntax *element_type(const Syntax *type)
{
    return type->kind == SYNTAX_INDEX ? type->parts.items[0] : type;
}

/* Only a capital starts one, so that a misspelt type is still an error. */
static bool is_type_variable(const Syntax *type)
{
    return type->kind == SYNTAX_NAME && isupper((unsigned char)*type->text);
}

void check_parameters(Checker *checker, const Statement *fn)
{
    Map names = {.arena = checker->arena};
    ScalarType type;
    EACH (parameter, fn->parameters) {
        if (map_get_name(&names, parameter->text))
            checker_error(checker, parameter->mark, "the parameter %s is named twice",
                          parameter->text);
        map_put_name(&names, parameter->text, parameter);
        const Syntax *declared = parameter_type(parameter);
        if (declared && !is_type_variable(element_type(declared)))
            syntax_type(checker, element_type(declared), &type);
    }
}

static const CheckedValue *evaluate_slice(Checker *checker, const Syntax *syntax,
                                          const CheckedValue *base)
{
    Exprs *leading = NEW(checker->arena, Exprs);
    EACH (subscript, value_leading(base))
        VEC_PUSH(checker->arena, *leading, subscript);
    for (int i = 1; i < syntax->parts.count; i++) {
        const Expr *subscript =
            value_settle_index(checker, evaluate(checker, syntax->parts.items[i]), "a subscript");
        if (!subscript)
            return NULL;
        VEC_PUSH(checker->arena, *leading, subscript);
    }
    CheckedValue slice = *base;
    slice.span = syntax->span;
    slice.leading = leading;
    return value_make(checker, slice);
}

static const CheckedValue *evaluate_argument(Checker *checker, const Syntax *syntax)
{
    const Syntax *name = syntax->kind == SYNTAX_INDEX ? syntax->parts.items[0] : NULL;
    if (!name || name->kind == SYNTAX_LIST || name->kind == SYNTAX_CALL ||
        name->kind == SYNTAX_INDEX)
        return evaluate(checker, syntax);
    const CheckedValue *base = evaluate(checker, name);
    bool is_slice = base && base->kind == VALUE_ARRAY && syntax->parts.count - 1 < value_rank(base);
    return is_slice ? evaluate_slice(checker, syntax, base) : evaluate(checker, syntax);
}

bool evaluate_call_arguments(Checker *checker, const Syntax *call, const Binding *fn,
                             CheckedValues *arguments)
{
    int count = fn->fn->parameters.count;
    if (call->parts.count != count) {
        Diagnostic *error = checker_error(checker, call->mark, "%s takes %d argument%s, not %d",
                                          call->text, count, plural(count), call->parts.count);
        diagnostic_note(error, fn->span, "%s is defined here", call->text);
        return false;
    }
    bool whole = true;
    EACH (part, call->parts) {
        VEC_PUSH(checker->arena, *arguments, evaluate_argument(checker, part));
        whole &= VEC_LAST(*arguments) != NULL;
    }
    return whole;
}

/* What the signature has bound so far. */
static const Binding *find_bound(const Checker *checker, const Binding *fn, const char *name)
{
    for (const Binding *local = checker->frame->locals; local != fn->counters; local = local->outer)
        if (!strcmp(local->name, name))
            return local;
    return NULL;
}

/* A mismatch is the caller's fault. */
static Diagnostic *argument_error(Checker *checker, const Syntax *parameter, Span span,
                                  const char *message)
{
    ScopeFrame *frame = checker->frame;
    checker->frame = (ScopeFrame *)frame->caller;
    Diagnostic *error = checker_error(checker, span, "%s %s", parameter->text, message);
    checker->frame = frame;
    diagnostic_note(error, parameter->span, "its type is given here");
    return error;
}

static const CheckedValue *match_type(Checker *checker, const Binding *fn, const Syntax *parameter,
                                      const CheckedValue *argument)
{
    const Syntax *declared = element_type(parameter_type(parameter));
    bool is_array = argument->kind == VALUE_ARRAY;
    ScalarType type, own = is_array ? argument->array->type : values_default_type(&argument, 1);
    if (is_type_variable(declared) && !find_bound(checker, fn, declared->text))
        scope_bind(checker, BINDING_TYPE, declared->text, declared->span, NULL)->type = own;
    if (!type_find(checker, declared->text, &type))
        return NULL;
    if (!is_array && argument->kind != VALUE_TYPED)
        return value_typed(checker, argument->span, value_settle(checker, argument, type));
    if (own == type)
        return argument;
    Diagnostic *error = argument_error(checker, parameter, argument->span,
                                       arena_format(checker->arena, "must be %s, not %s",
                                                    scalar_type_name(type), scalar_type_name(own)));
    if (!is_array)
        diagnostic_help(error, "convert it: `%s(%s)`", scalar_type_name(type),
                        checker_quote(checker, argument->span));
    return NULL;
}

bool require_extent(Checker *checker, Span span, const char *name, int dimension,
                    const Syntax *written, const Expr *wanted, const Expr *given)
{
    if (wanted == given || checker->unused || !checker->algorithm)
        return true;
    const Expr *equal = expr_binary(checker->pool, OPERATION_EQ, given, wanted);
    const char *fault = arena_format(checker->arena, "%s needs dimension %d of %s to be %s",
                                     checker->frame->call->text, dimension, name,
                                     checker_quote(checker, written->span));
    if (equal->kind != EXPR_CONSTANT) {
        VEC_PUSH(checker->arena, checker->algorithm->requirements,
                 (Requirement){equal, *checker_blame(checker, &span), fault});
        return true;
    }
    ScopeFrame *frame = checker->frame;
    checker->frame = (ScopeFrame *)frame->caller;
    Diagnostic *error =
        checker_error(checker, span, "%s, and it is %lld", fault, (long long)given->constant.i);
    checker->frame = frame;
    diagnostic_note(error, written->span, "that extent is given here");
    return false;
}

static bool has_shape(Checker *checker, const Syntax *parameter, const CheckedValue *argument)
{
    int rank = parameter_type(parameter)->parts.count - 1;
    if (argument->kind != VALUE_ARRAY) {
        argument_error(checker, parameter, argument->span,
                       arena_format(checker->arena, "must be an array, not %s",
                                    value_describe(checker, argument)));
        return false;
    }
    if (value_rank(argument) != rank) {
        argument_error(checker, parameter, argument->span,
                       arena_format(checker->arena, "must have %d dimension%s, not %d", rank,
                                    plural(rank), value_rank(argument)));
        return false;
    }
    if (!argument->array->shape)
        diagnostic_help(argument_error(checker, parameter, argument->span,
                                       "must be an array with a declared shape"),
                        "declare it above its definition: `array %s: %s[...]`",
                        checker_quote(checker, argument->span),
                        scalar_type_name(argument->array->type));
    return argument->array->shape != NULL;
}

static const Expr *extent_of(const CheckedValue *argument, int dimension)
{
    return argument->array->shape[value_leading(argument).count + dimension];
}

static bool bind_parameter(Checker *checker, const Binding *fn, const Syntax *parameter,
                           const CheckedValue *argument)
{
    const Syntax *type = parameter_type(parameter);
    bool is_shaped = type && type->kind == SYNTAX_INDEX;
    if (is_shaped && !has_shape(checker, parameter, argument))
        return false;
    argument = value_named(checker, type ? match_type(checker, fn, parameter, argument) : argument);
    for (int i = 1; argument && is_shaped && i < type->parts.count; i++) {
        const Syntax *size = type->parts.items[i];
        bool is_parameter = false;
        EACH (other, fn->fn->parameters)
            is_parameter |= syntax_is_word(size, other->text);
        if (size->kind == SYNTAX_NAME && !is_parameter && !find_bound(checker, fn, size->text))
            scope_bind(checker, BINDING_SIZE, size->text, size->span,
                       value_typed(checker, size->span, extent_of(argument, i - 1)));
    }
    scope_bind(checker, BINDING_ARGUMENT, parameter->text, parameter->mark, argument);
    return argument != NULL;
}

/* Once every name is bound, so that an extent may use a later parameter. */
static bool require_shape(Checker *checker, const Syntax *parameter, const CheckedValue *argument)
{
    const Syntax *type = parameter_type(parameter);
    for (int i = 1; type && type->kind == SYNTAX_INDEX && i < type->parts.count; i++) {
        const Syntax *written = type->parts.items[i];
        const Expr *wanted = check_extent(checker, written);
        if (!wanted || !require_extent(checker, argument->span, parameter->text, i - 1, written,
                                       wanted, extent_of(argument, i - 1)))
            return false;
    }
    return true;
}

bool bind_parameters(Checker *checker, const Binding *fn, CheckedValues arguments)
{
    EACH (parameter, fn->fn->parameters) {
        if (!bind_parameter(checker, fn, parameter, arguments.items[parameter_at]))
            return false;
        arguments.items[parameter_at] = checker->frame->locals->value;
    }
    EACH (parameter, fn->fn->parameters)
        if (!require_shape(checker, parameter, arguments.items[parameter_at]))
            return false;
    return true;
}
