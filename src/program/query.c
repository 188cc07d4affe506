/* Answers a schedule's questions with the checker that read the algorithm. */
#include "program/query.h"

#include "program/checker.h"
#include "program/specialise.h"

static Checker checker_for(const Query *query, ScopeFrame *frame)
{
    const Scope *scope = query->algorithm->scope;
    *frame = (ScopeFrame){.scope = scope, .visible = scope->bindings.count};
    Checker checker =
        checker_create(query->arena, query->algorithm->pool, query->diagnostics, frame);
    checker.query = query;
    checker.unrolls = true;
    return checker;
}

const MathsFunction *algorithm_maths(const Algorithm *algorithm, const char *name, ScalarType type)
{
    Arena *arena = algorithm->pool->arena;
    Query query = {arena, algorithm, &(Diagnostics){.arena = arena}};
    ScopeFrame frame;
    Checker checker = checker_for(&query, &frame);
    return maths_find(&checker, (Span){0}, name, type);
}

static const CheckedValue *value_of_answer(Checker *checker, Span span, const Answer *answer)
{
    switch (answer->kind) {
    case ANSWER_INTEGER:
        return constant_integer(checker, span, answer->integer);
    case ANSWER_FLOAT:
        return constant_real(checker, span, answer->real);
    case ANSWER_BOOL:
        return value_typed(checker, span, expr_bool(checker->pool, answer->integer));
    case ANSWER_EXPR:
        return value_typed(checker, span, answer->expr);
    case ANSWER_LIST:
        break;
    }
    CheckedValues items = {0};
    EACH (item, answer->items) {
        VEC_PUSH(checker->arena, items, value_of_answer(checker, span, &item));
        if (!VEC_LAST(items))
            return NULL;
    }
    return list_make(checker, span, items);
}

bool query_lookup(Checker *checker, const char *name, Span span, const CheckedValue **value)
{
    const Query *query = checker->query;
    if (!query || !query->lookup || checker->frame->caller)
        return false;
    const Binding *binding = scope_find(checker, name);
    if (binding && binding != map_get_name(&checker->frame->scope->values, name))
        return false;
    Answer answer = {0};
    Lookup lookup = query->lookup(query->context, name, span, &answer);
    *value = lookup == LOOKUP_FOUND ? value_of_answer(checker, span, &answer) : NULL;
    return lookup != LOOKUP_MISSING;
}

static bool answer_with(Checker *checker, const CheckedValue *value, Answer *answer);

static bool answer_with_list(Checker *checker, CheckedValues items, Answer *answer)
{
    *answer = (Answer){.kind = ANSWER_LIST};
    EACH (item, items) {
        Answer element;
        if (!answer_with(checker, item, &element))
            return false;
        VEC_PUSH(checker->arena, answer->items, element);
    }
    return true;
}

static bool answer_with(Checker *checker, const CheckedValue *value, Answer *answer)
{
    value = constant_untyped(checker, value);
    if (value && value->kind == VALUE_LIST)
        return answer_with_list(checker, *value->items, answer);
    if (value && value->kind == VALUE_FLOAT) {
        *answer = (Answer){.kind = ANSWER_FLOAT, .real = value->real};
        return true;
    }
    const Expr *expr = value && value->kind == VALUE_INTEGER
                           ? value_settle(checker, value, TYPE_I64)
                           : value_settle_alone(checker, value);
    if (!expr)
        return false;
    expr = algorithm_substitute(checker->query->algorithm, expr);
    if (expr->kind != EXPR_CONSTANT)
        *answer = (Answer){.kind = ANSWER_EXPR, .expr = expr};
    else if (scalar_type_is_float(expr->type))
        *answer = (Answer){.kind = ANSWER_FLOAT, .real = expr->constant.f};
    else
        *answer = (Answer){.kind = expr->type == TYPE_BOOL ? ANSWER_BOOL : ANSWER_INTEGER,
                           .integer = expr->constant.i};
    return true;
}

bool query_evaluate(const Query *query, const Syntax *syntax, Answer *answer)
{
    ScopeFrame frame;
    Checker checker = checker_for(query, &frame);
    return answer_with(&checker, evaluate(&checker, syntax), answer);
}

bool query_range(const Query *query, const Syntax *syntax, Answer *list)
{
    ScopeFrame frame;
    Checker checker = checker_for(query, &frame);
    CheckedValues values;
    return evaluate_repeats(&checker, syntax, &values) && answer_with_list(&checker, values, list);
}

const char *query_name(const Query *query, const Syntax *syntax)
{
    ScopeFrame frame;
    Checker checker = checker_for(query, &frame);
    return evaluate_name(&checker, syntax);
}

bool query_define(const Query *query, Define *define, Answer *answer)
{
    ScopeFrame frame;
    Checker checker = checker_for(query, &frame);
    return answer_with(&checker, define_evaluate(&checker, define), answer);
}

NameKind algorithm_name_kind(const Algorithm *algorithm, const char *name)
{
    static const NameKind kinds[] = {[BINDING_ARRAY] = NAME_ARRAY,
                                     [BINDING_SIZE] = NAME_SIZE,
                                     [BINDING_PARAM] = NAME_PARAM,
                                     [BINDING_CONST] = NAME_CONST,
                                     [BINDING_LET] = NAME_LET};
    const Binding *binding = map_get_name(&algorithm->scope->values, name);
    return binding ? kinds[binding->kind] : NAME_UNKNOWN;
}
