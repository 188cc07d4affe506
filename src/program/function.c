/* Functions of arrays. A call checks the body's statements in a scope of their own, so later stages
 * see only ordinary arrays, whose names start with that of the call's first result. */
#include "program/checker.h"

#include <string.h>

/* An output of the body, and the caller's name for it. They have one array. */
typedef struct {
    Binding *inner, *outer;
} Result;

struct Expansion {
    const Statement *statement;
    ScopeFrame *caller;
    Scope *outer;
    VEC(const char *) names; /* of the results, as the caller knows them */
    VEC(Result) results;     /* so far */
};

void check_fn_body(Checker *checker, Statements body)
{
    EACH (statement, body) {
        StatementKind kind = statement->kind;
        if (kind == STATEMENT_INPUT || kind == STATEMENT_INOUT || kind == STATEMENT_PARAM)
            diagnostic_help(checker_error(checker, statement->span,
                                          "a fn cannot add to the kernel's arguments"),
                            "declare this outside, and pass it to the fn");
        else if (kind == STATEMENT_IMPORT || kind == STATEMENT_FN)
            diagnostic_help(checker_error(checker, statement->span, "this cannot be inside a fn"),
                            "move it above the fn");
        check_fn_body(checker, statement->body);
        check_fn_body(checker, statement->otherwise);
    }
}

const char *local_array_name(Checker *checker, const char *name, Span span)
{
    const char *prefix = checker->scope->prefix;
    if (!prefix)
        return name;
    bool is_step =
        !strncmp(name, "step", 4) && name[4] && !name[4 + strspn(name + 4, "0123456789")];
    if (is_step || !strcmp(name, "next") || !strcmp(name, "loop"))
        diagnostic_help(checker_error(checker, span, "a fn's array cannot be called %s", name),
                        "`.%s` after an array's name belongs to `repeat`: choose another name",
                        name);
    return arena_format(checker->arena, "%s.%s", prefix, name);
}

static void add_alias(Checker *checker, const Binding *binding)
{
    Alias alias = {local_array_name(checker, binding->name, binding->span),
                   binding->value->array->id, value_leading(binding->value).count};
    VEC_PUSH(checker->arena, checker->algorithm->aliases, alias);
}

/* The caller's binding for a result, which is made if it has none. */
static Binding *find_result(Checker *checker, const Syntax *syntax, const char *name,
                            const Array *model)
{
    Binding *binding = map_get_name(&checker->scope->values, name);
    if (!binding) {
        binding =
            array_create(checker, ARRAY_INTERMEDIATE, name, syntax->span, model->type, model->rank);
        if (binding)
            binding->array->shape = model->shape;
        return binding;
    }
    const Array *array = binding->array;
    if (!binding->value)
        return NULL;
    if (array && !check_assignable(checker, syntax->span, binding))
        return NULL;
    if (!array || array->kind == ARRAY_INPUT || array->group || binding->is_result) {
        Diagnostic *error = checker_error(checker, syntax->span, "%s is already %s", name,
                                          !array                       ? binding_describe(binding)
                                          : array->kind == ARRAY_INPUT ? "an input"
                                                                       : "defined");
        diagnostic_note(error, binding->span, "it is declared here");
        diagnostic_help(error, "a call defines new arrays: choose another name");
        return NULL;
    }
    if (array->type == model->type && array->rank == model->rank)
        return binding;
    Diagnostic *error = checker_error(
        checker, syntax->span, "%s holds %s in %d dimension%s, and this result holds %s in %d",
        name, scalar_type_name(array->type), array->rank, plural(array->rank),
        scalar_type_name(model->type), model->rank);
    diagnostic_note(error, binding->span, "%s is declared here", name);
    diagnostic_note(error, model->span, "the result is declared here");
    return NULL;
}

static void report_result_count(Checker *checker, const Expansion *expansion, const char *count)
{
    const Statement *statement = expansion->statement;
    Syntaxes names = statement->results;
    diagnostic_help(checker_error(checker, span_join(names.items[0]->span, VEC_LAST(names)->span),
                                  "%s has %s, and this names %d", statement->value->text, count,
                                  names.count),
                    "give one name for each `output` of the fn, in their order");
}

static bool match_result(Checker *checker, const Statement *declaration, const Syntax *syntax,
                         const Array *model, Array *array)
{
    for (int i = 0; i < model->rank; i++)
        if (!require_extent(checker, syntax->span, checker_quote(checker, syntax->span), i,
                            declaration->type->parts.items[i + 1], model->shape[i],
                            array->shape[i]))
            return false;
    if (model->pad == PAD_NONE ||
        (model->pad == array->pad && model->pad_value == array->pad_value))
        return true;
    if (array->pad != PAD_NONE || strstr(array->name, ".next")) {
        diagnostic_note(checker_error(checker, syntax->span, "this result needs another `pad`"),
                        declaration->value->span, "the fn declares this one");
        return false;
    }
    array->pad = model->pad;
    array->pad_value = model->pad_value;
    return true;
}

void check_result(Checker *checker, const Statement *declaration, const char *name,
                  const Array *model)
{
    ScopeFrame *frame = checker->frame;
    Scope *body = checker->scope;
    Expansion *expansion = body->expansion;
    int at = expansion->results.count;
    bool is_named = at < expansion->names.count;
    const Syntax *syntax = is_named ? expansion->statement->results.items[at] : NULL;
    checker->frame = expansion->caller;
    checker->scope = expansion->outer;
    Binding *outer =
        model && is_named ? find_result(checker, syntax, expansion->names.items[at], model) : NULL;
    checker->frame = frame;
    checker->scope = body;
    if (outer && !match_result(checker, declaration, syntax, model, outer->array))
        outer = NULL;

    Binding *inner = scope_define(checker, BINDING_ARRAY, name, declaration->name->span, NULL);
    VEC_PUSH(checker->arena, expansion->results, (Result){inner, inner ? outer : NULL});
    if (!inner || !outer)
        return;
    outer->is_result = true;
    inner->array = outer->array;
    inner->value = outer->value;
    map_put(&checker->bindings, inner->array, inner);
    add_alias(checker, inner);
}

/* The parameters join the body's own names, so that no statement can be about one. */
static void adopt_parameters(Checker *checker, const Binding *local, const Binding *counters)
{
    if (local == counters)
        return;
    adopt_parameters(checker, local->outer, counters);
    Binding *binding = scope_define(checker, local->kind, local->name, local->span, local->value);
    if (binding)
        binding->type = local->type;
    if (binding && local->value && local->value->kind == VALUE_ARRAY)
        add_alias(checker, binding);
}

static bool expand_body(Checker *checker, const Binding *fn, CheckedValues arguments)
{
    ScopeFrame *frame = checker->frame;
    if (!bind_parameters(checker, fn, arguments))
        return false;
    const Binding *parameters = frame->locals;
    frame->locals = fn->counters;
    adopt_parameters(checker, parameters, fn->counters);
    int errors = checker->errors;
    check_statements(checker, fn->fn->body);
    report_undefined_arrays(checker);
    return checker->errors == errors;
}

/* What the body has made of each result is now the caller's. */
static void hand_back(Checker *checker, const Expansion *expansion, bool whole)
{
    EACH (result, expansion->results) {
        if (!result.outer)
            continue;
        result.outer->group = result.inner->group;
        result.outer->reader = result.inner->reader;
        result.outer->read_at = result.inner->read_at;
        result.outer->value = result.inner->value;
        map_put(&checker->bindings, result.outer->array, result.outer);
        if (result.outer->value)
            map_put(&checker->bindings, result.outer->value->array, result.outer);
    }
    int count = expansion->results.count;
    if (whole && count != expansion->names.count)
        report_result_count(checker, expansion,
                            arena_format(checker->arena, "%d result%s", count, plural(count)));
    /* Later mentions of what is missing say nothing. */
    EACH (name, expansion->names) {
        Binding *binding = map_get_name(&checker->scope->values, name);
        if (!binding && !scope_find(checker, name))
            scope_define(checker, BINDING_ARRAY, name, expansion->statement->span, NULL);
        else if (binding && binding->array && !array_is_given(binding->array) && !binding->group)
            binding->value = NULL;
    }
}

static bool name_results(Checker *checker, Expansion *expansion)
{
    const Statement *statement = expansion->statement;
    bool whole = statement->op == OPERATOR_NONE && !statement->steps;
    EACH (result, statement->results) {
        whole &= result->kind != SYNTAX_INDEX;
        const Syntax *base = result->kind == SYNTAX_INDEX ? result->parts.items[0] : result;
        const Binding *next = syntax_is_next(base) ? next_binding(checker, base) : NULL;
        const char *name = next                   ? next->name
                           : syntax_is_next(base) ? NULL
                                                  : evaluate_name(checker, base);
        if (name)
            VEC_PUSH(checker->arena, expansion->names, name);
    }
    if (!whole)
        report_misplaced_call(checker, statement->value);
    return whole && expansion->names.items && expansion->names.count == statement->results.count;
}

void report_misplaced_call(Checker *checker, const Syntax *call)
{
    diagnostic_help(
        checker_error(checker, call->mark, "%s gives whole arrays, so a call of it is a statement",
                      call->text),
        "name its result on a line of its own, with no subscripts: `result = %s(...)`", call->text);
}

bool check_call_statement(Checker *checker, const Statement *statement)
{
    const Syntax *call = statement->value;
    const Binding *fn = call->kind == SYNTAX_CALL ? scope_find_fn(checker, call->text) : NULL;
    bool is_unknown = call->kind == SYNTAX_CALL && !fn && !builtin_exists(call->text) &&
                      statement->results.items[0]->kind != SYNTAX_INDEX &&
                      statement->results.items[0]->kind != SYNTAX_CALL;
    if (is_unknown)
        scope_report_unknown_fn(checker, call);
    else if (!fn || fn->fn->value)
        return false;
    Expansion expansion = {statement, checker->frame, checker->scope};
    CheckedValues arguments = {0};
    checker->unrolls = true; /* an argument may be used by several definitions */
    bool whole = name_results(checker, &expansion) && fn &&
                 evaluate_call_arguments(checker, call, fn, &arguments) && !fn->is_faulty;
    if (whole) {
        Scope *body = scope_create(checker->arena);
        body->prefix = local_array_name(checker, expansion.names.items[0], statement->span);
        body->expansion = &expansion;
        VEC_PUSH(checker->arena, checker->algorithm->calls, (ArrayCall){call->text, body->prefix});
        ScopeFrame frame = frame_for_call(checker, fn, call);
        frame.body = checker->scope = body;
        checker->frame = &frame;
        if (checker->depth++ >= MAX_NESTING)
            checker_too_deep(checker, call->span);
        whole = expand_body(checker, fn, arguments);
        checker->depth--;
        checker->frame = expansion.caller;
        checker->scope = expansion.outer;
    }
    hand_back(checker, &expansion, whole);
    return true;
}
