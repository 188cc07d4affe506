/* Checks an algorithm's statements in order, following its loops and imports. */
#include "program/checker.h"

#include "base/budget.h"
#include "base/embedded.h"
#include "base/import.h"
#include "syntax/parse.h"

#include <errno.h>
#include <string.h>

static void check_for(Checker *checker, const Statement *statement)
{
    const Syntax *name = statement->name;
    const Binding *outer = checker->frame->locals;
    CheckedValues values;
    if (scope_allows_variable(checker, name->text, name->span) &&
        evaluate_repeats(checker, statement->value, &values)) {
        EACH (value, values) {
            scope_bind(checker, BINDING_COUNTER, name->text, name->span, value);
            check_statements(checker, statement->body);
            checker->frame->locals = outer;
        }
    } else {
        /* Whatever the loop would have defined is missing, so what follows would only
         * repeat this. */
        checker->gave_up = true;
    }
}

static void check_if(Checker *checker, const Statement *statement)
{
    const Expr *condition = value_settle_bool(checker, evaluate(checker, statement->value));
    if (condition && condition->kind == EXPR_CONSTANT) {
        check_statements(checker, expr_is_true(condition) ? statement->body : statement->otherwise);
        return;
    }
    if (condition)
        diagnostic_help(checker_error(checker, statement->value->span,
                                      "an `if` around statements must be known at compile time"),
                        "make it of consts, or choose a value: `f[x] = if c then a else b`");
    checker->gave_up = true; /* as after a faulty loop */
}

/* True the first time that it is asked about a file, by whatever path. */
static bool is_first_import(Checker *checker, const Source *importer, const char *path)
{
    const char *key =
        checker->frame->is_library ? path : import_true_path(checker->arena, importer, path);
    bool first = !map_get_name(&checker->imported, key);
    map_put_name(&checker->imported, key, checker);
    return first;
}

static bool read_import(Checker *checker, const Syntax *name, const char *path,
                        Statements *statements)
{
    if (checker->import_depth == MAX_NESTING) {
        checker_error(checker, name->span, "imports are nested more than %d deep", MAX_NESTING);
        return false;
    }
    const Source *source = checker->frame->is_library
                               ? embedded_find(path)
                               : import_read(checker->arena, name->span.source, path);
    if (!source) {
        diagnostic_help(
            checker_error(checker, name->span, "cannot read %s: %s", path, source_problem(errno)),
            "the path is relative to the file that imports it, or is one of the built-in %s",
            library_names(checker->arena));
        return false;
    }
    if (!checker->frame->is_library)
        VEC_PUSH(checker->arena, checker->algorithm->imports, source);
    bool whole = parse_algorithm(checker->arena, source, checker->diagnostics, statements);
    checker->errors += !whole;
    EACH (statement, *statements) {
        StatementKind kind = statement->kind;
        if (kind == STATEMENT_FN || kind == STATEMENT_CONST || kind == STATEMENT_IMPORT)
            continue;
        Diagnostic *error = checker_error(checker, statement->span,
                                          "an imported file holds only fn, const and import");
        diagnostic_note(error, name->span, "it is imported here");
        return false;
    }
    return whole;
}

static void check_import(Checker *checker, const Statement *statement)
{
    const char *name = statement->name->text, *from = statement->span.source->path;
    const char *slash = strrchr(from, '/');
    int folder = slash && name[0] != '/' ? (int)(slash + 1 - from) : 0;
    const char *path = arena_format(checker->arena, "%.*s%s", folder, from, name);
    Statements statements;
    if (library_import(checker, statement->name, path) ||
        !is_first_import(checker, statement->span.source, path))
        return;
    if (!read_import(checker, statement->name, path, &statements)) {
        checker->gave_up = true;
        return;
    }
    const Binding *counters = checker->frame->locals;
    checker->frame->locals = NULL;
    checker->import_depth++;
    check_statements(checker, statements);
    checker->import_depth--;
    checker->frame->locals = counters;
}

void check_statements(Checker *checker, Statements statements)
{
    static void (*const checks[])(Checker *, const Statement *) = {
        [STATEMENT_PARAM] = check_param,     [STATEMENT_LET] = check_let,
        [STATEMENT_IMPORT] = check_import,   [STATEMENT_FOR] = check_for,
        [STATEMENT_IF] = check_if,           [STATEMENT_INPUT] = check_array,
        [STATEMENT_OUTPUT] = check_array,    [STATEMENT_ARRAY] = check_array,
        [STATEMENT_CONST] = check_const,     [STATEMENT_FN] = check_fn,
        [STATEMENT_REQUIRE] = check_require, [STATEMENT_ASSIGN] = check_assignment,
        [STATEMENT_INOUT] = check_array,     [STATEMENT_REPEAT] = check_repeat,
    };
    EACH (statement, statements) {
        budget_blame(statement->span);
        if (!checker_spend(checker, statement->span, 8))
            return;
        checker->calls = (Map){.arena = checker->arena};
        checker->unrolls = statement->kind != STATEMENT_ASSIGN;
        checks[statement->kind](checker, statement);
    }
}

void report_undefined_arrays(Checker *checker)
{
    EACH (binding, checker->scope->bindings) {
        const Array *array = binding->value ? binding->array : NULL;
        if (array && array->kind == ARRAY_INOUT && !array->state && !checker->errors)
            diagnostic_help(
                checker_error(checker, binding->span, "%s is an inout, but nothing changes it",
                              binding->name),
                "say what the call leaves in it, `%s.next[%s] = ...`, or make it an `input`",
                binding->name, array->rank ? "..." : "");
        if (!array || array_is_given(array) || array->group)
            continue;
        Diagnostic *error = checker_error(checker, binding->span,
                                          "%s is declared but never defined", binding->name);
        diagnostic_help(error, "say what each element is: `%s[%s] = ...`", binding->name,
                        array->rank ? "..." : "");
    }
}

static void finish(Checker *checker)
{
    Algorithm *algorithm = checker->algorithm;
    bool has_output = false;
    report_undefined_arrays(checker);
    EACH (binding, checker->scope->bindings) {
        if (!binding->value)
            continue;
        if (binding->kind == BINDING_SIZE)
            VEC_PUSH(checker->arena, algorithm->arguments,
                     (Argument){.variable = binding->value->expr->variable});
    }
    EACH (argument, algorithm->arguments)
        has_output |= argument.array && argument.array->kind != ARRAY_INPUT;
    if (!has_output && !checker->errors)
        diagnostic_help(checker_error(checker, (Span){.source = algorithm->source},
                                      "the algorithm has no output"),
                        "declare one, as in `output out: f32[N]`");
    EACH (definition, checker->definitions)
        if (definition == VEC_LAST(definition->group->definitions))
            VEC_PUSH(checker->arena, algorithm->groups, definition->group);
}

static const char *kernel_name(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    return arena_string(arena, name, dot && dot != name ? (size_t)(dot - name) : strlen(name));
}

Algorithm *algorithm_check(Arena *arena, const Source *source, Defines *defines,
                           Diagnostics *diagnostics)
{
    Statements statements;
    if (!parse_algorithm(arena, source, diagnostics, &statements))
        return NULL;
    Scope *scope = scope_create(arena);
    Algorithm *algorithm = NEW(arena, Algorithm);
    *algorithm = (Algorithm){.name = kernel_name(arena, source->path),
                             .source = source,
                             .pool = expr_pool_create(arena),
                             .scope = scope};
    ScopeFrame frame = {.scope = scope};
    Checker checker = checker_create(arena, algorithm->pool, diagnostics, &frame);
    checker.algorithm = algorithm;
    checker.scope = scope;
    checker.defines = defines;
    is_first_import(&checker, source, source->path);
    check_statements(&checker, statements);
    finish(&checker);
    algorithm->has_errors = checker.errors;
    return algorithm;
}

Algorithm *algorithm_read(Arena *arena, const Source *source, Defines *defines,
                          Diagnostics *diagnostics)
{
    Algorithm *algorithm = algorithm_check(arena, source, defines, diagnostics);
    return algorithm && !algorithm->has_errors ? algorithm : NULL;
}
