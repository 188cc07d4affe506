/* Expands calls of the user's fns and of the maths library's. A fn that is called again with the
 * same arguments gives the same value without being expanded again. */
#include "program/checker.h"

#include "base/bug.h"
#include "base/embedded.h"
#include "program/maths.h"
#include "syntax/parse.h"

#include <string.h>

typedef struct {
    uint64_t kind, low, high;
} Identity;

static Identity value_identity(const CheckedValue *value)
{
    Identity identity = {.kind = value->kind};
    if (value->kind == VALUE_INTEGER) {
        identity.low = (uint64_t)value->integer;
        identity.high = (uint64_t)(value->integer >> 64);
    } else {
        /* Every other kind is one double or one pointer. */
        memcpy(&identity.low, &value->real, sizeof identity.low);
        identity.high = (uintptr_t)value->leading;
    }
    return identity;
}

static void **remembered(Checker *checker, const Binding *fn, CheckedValues arguments)
{
    size_t count = (size_t)arguments.count + 1;
    Identity *key = NEW_ARRAY(checker->arena, Identity, count);
    key[0] = (Identity){checker->unused, checker->unrolls, (uintptr_t)fn};
    EACH (argument, arguments)
        key[argument_at + 1] = value_identity(argument);
    return map_slot(&checker->calls, key, count * sizeof *key);
}

ScopeFrame frame_for_call(const Checker *checker, const Binding *fn, const Syntax *call)
{
    bool is_library = checker->frame->is_library;
    return (ScopeFrame){.scope = fn->scope,
                        .visible = fn->order,
                        .locals = fn->counters,
                        .call = is_library ? NULL : call,
                        .caller = checker->frame,
                        .is_library = is_library};
}

static const CheckedValue *expand(Checker *checker, ScopeFrame frame, const Binding *fn,
                                  CheckedValues arguments)
{
    ScopeFrame *caller = checker->frame;
    checker->frame = &frame;
    void **result =
        bind_parameters(checker, fn, arguments) ? remembered(checker, fn, arguments) : NULL;
    if (result && !*result) {
        const CheckedValue *body = value_named(checker, evaluate(checker, fn->fn->value));
        *result = (void *)value_after(checker, arguments, body);
    }
    checker->frame = caller;
    return result ? *result : NULL;
}

const CheckedValue *evaluate_call(Checker *checker, const Syntax *call)
{
    const Binding *fn = scope_find_fn(checker, call->text);
    ScalarType type;
    if (!fn && (builtin_exists(call->text) || type_find(checker, call->text, &type)))
        return builtin_call(checker, call);
    if (!fn) {
        scope_report_unknown_fn(checker, call);
        return NULL;
    }
    if (!fn->fn->value) {
        report_misplaced_call(checker, call);
        return NULL;
    }
    CheckedValues arguments = {0};
    return evaluate_call_arguments(checker, call, fn, &arguments) && !fn->is_faulty
               ? expand(checker, frame_for_call(checker, fn, call), fn, arguments)
               : NULL;
}

/* The library is read into the algorithm's own arena, since a schedule may be the first to
 * use it. */
static void maths_load(const Checker *user, Scope *maths)
{
    const Source *source = embedded_find("src/program/maths.alg");
    ScopeFrame frame = {.scope = maths, .is_library = true};
    Checker checker = checker_create(user->pool->arena, user->pool, user->diagnostics, &frame);
    checker.scope = maths;
    Statements statements;
    if (source && parse_algorithm(checker.arena, source, checker.diagnostics, &statements))
        check_statements(&checker, statements);
}

/* The library defines a function once for each type, as `exp_f32`, or once for both. */
static const MathsFunction *maths_instantiate(Checker *checker, Span span, const Scope *maths,
                                              const char *name, const char *full, ScalarType type)
{
    const Binding *fn = map_get_name(&maths->functions, full);
    fn = fn ? fn : map_get_name(&maths->functions, name);
    ASSERT(fn);
    ExprPool *pool = checker->pool;
    Exprs parameters = {0};
    CheckedValues arguments = {0};
    EACH (parameter, fn->fn->parameters) {
        const Variable *variable =
            variable_create(pool, VARIABLE_STEP, parameter->text, type, parameter->span);
        VEC_PUSH(pool->arena, parameters, expr_variable(pool, variable));
        VEC_PUSH(checker->arena, arguments, value_typed(checker, span, VEC_LAST(parameters)));
    }
    /* The library's own text is no place to point at, so the call is given the blame. */
    Syntax call = {.kind = SYNTAX_CALL, .span = span, .mark = span, .text = name};
    ScopeFrame frame = frame_for_call(checker, fn, &call);
    frame.call = &call;
    frame.is_library = true;
    const Expr *body =
        value_settle(checker, value_at(checker, expand(checker, frame, fn, arguments), span), type);
    if (!body)
        return NULL;
    bool has_tables = expr_is_operation(body, OPERATION_SELECT) && body->operands[2]->has_pick;
    return maths_function_create(pool->arena, name, parameters, body, has_tables);
}

const MathsFunction *maths_find(Checker *checker, Span span, const char *name, ScalarType type)
{
    const ScopeFrame *top = checker->frame;
    while (top->caller)
        top = top->caller;
    Scope *maths = top->is_library ? checker->scope : top->scope->maths;
    if (!top->is_library && !maths->bindings.count)
        maths_load(checker, maths);
    const char *full = arena_format(checker->arena, "%s_%s", name, scalar_type_name(type));
    const MathsFunction *function = map_get_name(&maths->instances, full);
    if (!function) {
        function = maths_instantiate(checker, span, maths, name, full, type);
        map_put_name(&maths->instances, full, function);
    }
    return function;
}

/* Whether the form is `pow(x, n)`, for an untyped n that takes few multiplications. */
static bool is_small_power(const Form *form)
{
    if (strcmp(form->maths, "pow") != 0 || !value_is_constant(form->parts.items[1]))
        return false;
    double exponent = constant_as_real(form->parts.items[1]);
    return exponent >= -2 && exponent <= 4 && exponent == (int)exponent;
}

const Expr *maths_call(Checker *checker, Span span, const Form *form, const Expr *const *operands)
{
    ExprPool *pool = checker->pool;
    ScalarType type = operands[0]->type, wide = type == TYPE_F64 ? TYPE_F64 : TYPE_F32;
    const Expr *widened[MAX_ARITY] = {0}, *result;
    for (int i = 0; i < form->parts.count; i++)
        widened[i] = expr_convert(pool, OPERATION_CONVERT, wide, operands[i]);
    if (is_small_power(form)) {
        result = small_power(pool, widened[0], (int)constant_as_real(form->parts.items[1]));
    } else {
        /* Each call is written out in the end, so it counts towards the limit now. */
        const MathsFunction *function = maths_find(checker, span, form->maths, wide);
        if (!function || !checker_spend(checker, span, function->parts.count))
            return NULL;
        result = expr_make(pool, (Expr){.kind = EXPR_CALL,
                                        .type = wide,
                                        .function = function,
                                        .count = form->parts.count,
                                        .operands = widened});
    }
    return expr_convert(pool, OPERATION_CONVERT, type, result);
}
