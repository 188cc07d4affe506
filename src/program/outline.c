#include "program/outline.h"

#include "program/checker.h"

#include <string.h>

/* A fn is walked twice. Whatever it binds anywhere is then taken to be known throughout it. */
typedef struct {
    Checker *checker;
    Map bound;
    bool reports;
} NameWalk;

static void walk(NameWalk *walker, const Syntax *syntax, bool binds)
{
    if (!syntax)
        return;
    Checker *checker = walker->checker;
    const char *name = syntax->text;
    SyntaxKind kind = syntax->kind;
    ScalarType type;
    Combine combine;
    if (kind == SYNTAX_STEP || kind == SYNTAX_PARAMETER || (binds && kind == SYNTAX_NAME))
        map_put_name(&walker->bound, name, syntax);
    if (walker->reports && (kind == SYNTAX_NAME || kind == SYNTAX_CALL) &&
        !map_get_name(&walker->bound, name) && !scalar_type_parse(name, &type)) {
        if (kind == SYNTAX_NAME && !scope_find(checker, name) && !named_constant(name))
            scope_report_unknown(checker, name, syntax->span);
        if (kind == SYNTAX_CALL && !scope_find_fn(checker, name) && !builtin_exists(name) &&
            !reduction_parse(name, &combine) && strcmp(name, "reverse") != 0)
            scope_report_unknown_fn(checker, syntax);
    }
    EACH (part, syntax->parts)
        walk(walker, part, binds || kind == SYNTAX_PARAMETER || (kind == SYNTAX_LET && !part_at));
}

static void walk_statement(NameWalk *walker, const Statement *statement)
{
    EACH (parameter, statement->parameters)
        walk(walker, parameter, true);
    EACH (result, statement->results)
        walk(walker, result, true);
    walk(walker, statement->name, statement->kind != STATEMENT_FN || !walker->reports);
    walk(walker, statement->type, false);
    walk(walker, statement->steps, false);
    if (!statement->type) /* else it is a pad */
        walk(walker, statement->value, false);
    EACH (inner, statement->body)
        walk_statement(walker, inner);
    EACH (inner, statement->otherwise)
        walk_statement(walker, inner);
}

static void check_names(Checker *checker, const Binding *fn)
{
    ScopeFrame frame = {.scope = fn->scope, .visible = fn->order, .locals = fn->counters};
    NameWalk walker = {checker, {checker->arena}};
    checker->frame = &frame;
    for (int pass = 0; pass < 2; pass++) {
        walker.reports = pass;
        walk_statement(&walker, fn->fn);
    }
    checker->frame = NULL;
}

OutlineNames algorithm_outline(Arena *arena, const Source *source, Diagnostics *diagnostics)
{
    OutlineNames names = {0};
    const Algorithm *algorithm = algorithm_check(arena, source, NULL, &(Diagnostics){arena});
    if (!algorithm)
        return names;
    Checker checker = checker_create(arena, algorithm->pool, diagnostics, NULL);
    EACH (binding, algorithm->scope->bindings) {
        bool is_number = binding->value && value_is_constant(binding->value);
        VEC_PUSH(arena, names,
                 (OutlineName){binding->name, binding_describe(binding), binding->span,
                               binding->array,
                               is_number ? constant_format(&checker, binding->value) : NULL});
        if (binding->kind == BINDING_FN && binding->span.source == source)
            check_names(&checker, binding);
    }
    EACH (fn, algorithm->scope->offers)
        VEC_PUSH(arena, names, (OutlineName){fn->name, "a fn", fn->span});
    for (int i = 0; builtin_name(i); i++)
        VEC_PUSH(arena, names, (OutlineName){builtin_name(i), "built in"});
    for (Combine combine = COMBINE_SUM; combine < COMBINE_COUNT; combine++)
        if (combine < COMBINE_OR || combine > COMBINE_XOR)
            VEC_PUSH(arena, names, (OutlineName){combine_name(combine), "a reduction"});
    return names;
}
