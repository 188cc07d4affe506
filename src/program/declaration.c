/* The statements that introduce a name, and `require`. */
#include "program/checker.h"

#include "syntax/parse.h"

#include <string.h>

Binding *array_create(Checker *checker, ArrayKind kind, const char *name, Span span,
                      ScalarType type, int rank)
{
    if (checker->pool->array_count == MAX_ARRAYS) {
        checker_error(checker, span, "an algorithm has at most %d arrays", MAX_ARRAYS);
        checker->gave_up = true;
        return NULL;
    }
    Binding *binding = scope_define(checker, BINDING_ARRAY, name, span, NULL);
    if (!binding)
        return NULL;
    Array *array = binding->array = NEW(checker->arena, Array);
    *array = (Array){.kind = kind,
                     .name = local_array_name(checker, name, span),
                     .span = *checker_blame(checker, &span),
                     .id = checker->pool->array_count++,
                     .type = type,
                     .rank = rank};
    binding->value =
        value_make(checker, (CheckedValue){.kind = VALUE_ARRAY, .span = span, .array = array});
    VEC_PUSH(checker->arena, checker->algorithm->arrays, array);
    map_put(&checker->bindings, array, binding);
    return binding;
}

static const Expr *check_invariant(Checker *checker, Span span, const Expr *expr, const char *what)
{
    if (!expr || expr->invariant)
        return expr;
    diagnostic_help(
        checker_error(checker, span, "%s cannot depend on %s", what,
                      checker->repeat && !expr->has_read ? "the step" : "an array's elements"),
        "it may use sizes, params and constants");
    return NULL;
}

static Variable *declare_variable(Checker *checker, BindingKind kind, const Syntax *name,
                                  ScalarType type)
{
    Variable *variable =
        variable_create(checker->pool, kind == BINDING_SIZE ? VARIABLE_SIZE : VARIABLE_PARAM,
                        name->text, type, name->span);
    scope_define(checker, kind, name->text, name->span,
                 value_typed(checker, name->span, expr_variable(checker->pool, variable)));
    return variable;
}

static void declare_sizes(Checker *checker, const Syntax *shape)
{
    EACH (extent, shape->parts)
        if (extent_at && extent->kind == SYNTAX_NAME && !scope_find(checker, extent->text))
            declare_variable(checker, BINDING_SIZE, extent, TYPE_INDEX);
}

const Expr *check_extent(Checker *checker, const Syntax *syntax)
{
    checker->in_extent = true;
    const Expr *extent = value_settle_index(checker, evaluate(checker, syntax), "an extent");
    checker->in_extent = false;
    if (extent && extent->kind == EXPR_CONSTANT && extent->constant.i < 0) {
        checker_error(checker, syntax->span, "an extent cannot be negative, and this is %lld",
                      (long long)extent->constant.i);
        return NULL;
    }
    return check_invariant(checker, syntax->span, extent, "an extent");
}

static void check_pad(Checker *checker, const Syntax *syntax, Array *array)
{
    static const char *const modes[] = {[PAD_EDGE] = "edge",
                                        [PAD_REFLECT] = "reflect",
                                        [PAD_SYMMETRIC] = "symmetric",
                                        [PAD_WRAP] = "wrap"};
    for (Pad pad = PAD_EDGE; pad <= PAD_WRAP; pad++) {
        if (syntax_is_word(syntax, modes[pad])) {
            array->pad = pad;
            return;
        }
    }
    if (syntax->kind == SYNTAX_NAME && !scope_find(checker, syntax->text) &&
        !named_constant(syntax->text)) {
        diagnostic_help(checker_error(checker, syntax->span, "unknown padding %s", syntax->text),
                        "it is edge, reflect, symmetric, wrap, or a value as in `pad 0`");
        return;
    }
    const Expr *value = value_settle(checker, evaluate(checker, syntax), array->type);
    array->pad = PAD_CONSTANT;
    array->pad_value = check_invariant(checker, syntax->span, value, "a padding");
}

/* Reads `f32[M, N]` into the model. */
static bool check_shape(Checker *checker, const Syntax *syntax, Array *model)
{
    if (syntax->kind != SYNTAX_INDEX) {
        diagnostic_help(checker_error(checker, syntax->span, "an array needs a type and a shape"),
                        "write it like `f32[H, W]`, or `f32[]` for one element; a number that is "
                        "passed in is a `param`");
        return false;
    }
    model->rank = syntax->parts.count - 1;
    if (model->rank > MAX_RANK) {
        checker_error(checker, syntax->span, "an array has at most %d dimensions", MAX_RANK);
        return false;
    }
    bool whole = syntax_type(checker, syntax->parts.items[0], &model->type);
    const Expr **shape = NEW_ARRAY(checker->arena, const Expr *, model->rank);
    if (model->kind != ARRAY_INTERMEDIATE && !checker->frame->body)
        declare_sizes(checker, syntax);
    for (int i = 0; i < model->rank; i++) {
        shape[i] = check_extent(checker, syntax->parts.items[i + 1]);
        whole &= shape[i] != NULL;
    }
    model->shape = shape;
    return whole;
}

static void check_outside_loops(Checker *checker, const Statement *statement)
{
    if (checker->repeat)
        diagnostic_help(checker_error(checker, statement->span,
                                      "a `repeat` cannot add to the kernel's arguments"),
                        "move this above the loop");
}

void check_array(Checker *checker, const Statement *statement)
{
    static const ArrayKind kinds[] = {[STATEMENT_INPUT] = ARRAY_INPUT,
                                      [STATEMENT_OUTPUT] = ARRAY_OUTPUT,
                                      [STATEMENT_INOUT] = ARRAY_INOUT,
                                      [STATEMENT_ARRAY] = ARRAY_INTERMEDIATE};
    Span span = statement->name->span;
    Array model = {.kind = kinds[statement->kind], .span = span};
    const char *name = evaluate_name(checker, statement->name);
    bool whole = check_shape(checker, statement->type, &model);
    if (name && model.kind == ARRAY_OUTPUT && checker->frame->body) {
        if (whole && statement->value)
            check_pad(checker, statement->value, &model);
        check_result(checker, statement, name, whole ? &model : NULL);
        return;
    }
    if (model.kind != ARRAY_INTERMEDIATE)
        check_outside_loops(checker, statement);
    if (name && !whole)
        scope_define(checker, BINDING_ARRAY, name, span, NULL);
    Binding *binding = name && whole
                           ? array_create(checker, model.kind, name, span, model.type, model.rank)
                           : NULL;
    if (!binding)
        return;
    binding->array->shape = model.shape;
    binding->declared = statement->type;
    if (statement->value)
        check_pad(checker, statement->value, binding->array);
    if (model.kind != ARRAY_INTERMEDIATE)
        VEC_PUSH(checker->arena, checker->algorithm->arguments,
                 (Argument){.array = binding->array});
}

void check_param(Checker *checker, const Statement *statement)
{
    ScalarType type;
    bool has_shape = statement->type->kind == SYNTAX_INDEX;
    check_outside_loops(checker, statement);
    if (has_shape)
        diagnostic_help(checker_error(checker, statement->type->span, "a param is a single number"),
                        "an array that is passed in is an `input`");
    if (has_shape || !syntax_type(checker, statement->type, &type)) {
        scope_define(checker, BINDING_PARAM, statement->name->text, statement->name->span, NULL);
        return;
    }
    const Expr *preset =
        statement->value ? value_settle(checker, evaluate(checker, statement->value), type) : NULL;
    if (preset && preset->kind != EXPR_CONSTANT)
        checker_error(checker, statement->value->span,
                      "a param's default must be known at compile time");
    Variable *param = declare_variable(checker, BINDING_PARAM, statement->name, type);
    param->default_value = preset;
    VEC_PUSH(checker->arena, checker->algorithm->arguments, (Argument){.variable = param});
}

/* The value as a const holds it: without a type, unless it is a bool. */
static const CheckedValue *check_constant(Checker *checker, Span span, const CheckedValue *value)
{
    value = constant_untyped(checker, value);
    if (!value || value_is_constant(value) ||
        (value->kind == VALUE_TYPED && value->expr->kind == EXPR_CONSTANT))
        return value;
    if (value->kind != VALUE_LIST) {
        diagnostic_help(
            checker_error(checker, span, "a const must be a number or list known at compile time"),
            "`let` names an expression of sizes and params");
        return NULL;
    }
    CheckedValues items = {0};
    EACH (item, *value->items) {
        VEC_PUSH(checker->arena, items, check_constant(checker, span, item));
        if (!VEC_LAST(items))
            return NULL;
    }
    return value_collection(checker, VALUE_LIST, value->span, items);
}

const CheckedValue *define_evaluate(Checker *checker, Define *define)
{
    define->used = true;
    Arena *arena = checker->pool->arena;
    const Source *source = source_from_text(arena, arena_format(arena, "-D %s", define->name),
                                            define->value, strlen(define->value));
    const Syntax *syntax = parse_expression(arena, source, checker->diagnostics);
    if (!syntax) {
        checker->errors++;
        return NULL;
    }
    Scope *nameless = scope_create(checker->arena);
    nameless->maths = checker->frame->scope->maths;
    ScopeFrame frame = {.scope = nameless};
    Checker apart = checker_create(checker->arena, checker->pool, checker->diagnostics, &frame);
    apart.unrolls = true;
    const CheckedValue *value = check_constant(&apart, syntax->span, evaluate(&apart, syntax));
    checker->errors += apart.errors;
    return value;
}

void check_const(Checker *checker, const Statement *statement)
{
    const char *name = evaluate_name(checker, statement->name);
    if (!name)
        return;
    const CheckedValue *value =
        check_constant(checker, statement->value->span, evaluate(checker, statement->value));
    for (int i = 0; checker->defines && !checker->frame->body && i < checker->defines->count; i++)
        if (!strcmp(checker->defines->items[i].name, name))
            value = define_evaluate(checker, &checker->defines->items[i]);
    scope_define(checker, BINDING_CONST, name, statement->name->span, value);
}

void check_let(Checker *checker, const Statement *statement)
{
    Syntaxes names = {0};
    CheckedValues values = {0};
    evaluate_pattern(checker, statement->name, statement->value, &names, &values);
    EACH (pattern, names) {
        const char *name = evaluate_name(checker, pattern);
        const CheckedValue *value = values.items[pattern_at];
        bool varies = value && value_varies(value);
        bool uses_step =
            varies && checker->repeat &&
            (value->kind == VALUE_TYPED ? !value->expr->has_read
                                        : value->kind == VALUE_PENDING && !value->form->may_fail);
        if (name && varies && !uses_step) {
            Diagnostic *error = checker_error(checker, statement->value->span,
                                              "a top-level let cannot depend on an array");
            diagnostic_help(error, "an array of no dimensions holds one value: `%s[] = ...`", name);
            value = NULL;
        }
        Binding *binding =
            name ? scope_define(checker, BINDING_LET, name, pattern->span, value) : NULL;
        if (binding && uses_step)
            binding->repeat = checker->repeat;
    }
}

void check_fn(Checker *checker, const Statement *statement)
{
    int errors = checker->errors;
    check_parameters(checker, statement);
    check_fn_body(checker, statement->body);
    Binding *binding =
        scope_define(checker, BINDING_FN, statement->name->text, statement->name->span, NULL);
    if (binding) {
        binding->fn = statement;
        binding->counters = checker->frame->locals;
        binding->scope = checker->scope;
        binding->is_faulty = checker->errors > errors;
    }
}

void check_require(Checker *checker, const Statement *statement)
{
    Span span = statement->value->span;
    const Expr *condition = value_settle_bool(checker, evaluate(checker, statement->value));
    if (!check_invariant(checker, span, condition, "a requirement") || expr_is_true(condition))
        return;
    const Span *blamed = checker_blame(checker, &span);
    const char *fault =
        blamed == &span ? NULL
                        : arena_format(checker->arena, "%s needs %s", checker->frame->call->text,
                                       span_text(checker->arena, span));
    if (condition->kind == EXPR_CONSTANT)
        checker_error(checker, span, "%s", fault ? fault : "this requirement is false");
    VEC_PUSH(checker->arena, checker->algorithm->requirements,
             (Requirement){condition, *blamed, fault});
}
