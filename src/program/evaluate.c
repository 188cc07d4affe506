/* Gives the value of each kind of expression. */
#include "program/checker.h"

#include <string.h>

static const CheckedValue *evaluate_literal(Checker *checker, const Syntax *syntax)
{
    if (syntax->kind == SYNTAX_BOOL)
        return value_typed(checker, syntax->span, expr_bool(checker->pool, syntax->integer));
    return syntax->kind == SYNTAX_FLOAT ? constant_real(checker, syntax->span, syntax->real)
                                        : constant_integer(checker, syntax->span, syntax->integer);
}

bool evaluate_integer(Checker *checker, const Syntax *syntax, const char *what, int64_t *integer)
{
    const CheckedValue *value = constant_untyped(checker, evaluate(checker, syntax));
    if (!value)
        return false;
    if (value->kind == VALUE_INTEGER && constant_fits(value->integer, TYPE_I64)) {
        *integer = (int64_t)value->integer;
        return true;
    }
    if (value->kind == VALUE_INTEGER)
        checker_error(checker, syntax->span, "%s must fit in 64 bits", what);
    else if (value->kind == VALUE_PENDING ||
             (value->kind == VALUE_TYPED && value->expr->kind != EXPR_CONSTANT))
        diagnostic_help(
            checker_error(checker, syntax->span, "%s must be known at compile time", what),
            "make it of numbers and consts; sizes and params are known only at each call");
    else
        checker_error(checker, syntax->span, "%s must be an integer, not %s", what,
                      value_describe(checker, value));
    return false;
}

const char *evaluate_name(Checker *checker, const Syntax *syntax)
{
    if (syntax->kind == SYNTAX_NAME)
        return syntax->text;
    if (syntax->kind != SYNTAX_MEMBER) {
        checker_error(checker, syntax->span, "expected a name");
        return NULL;
    }
    int64_t number = 0;
    if (!evaluate_integer(checker, syntax->parts.items[0], "the number after `@`", &number))
        return NULL;
    return arena_format(checker->arena, "%s@%lld", syntax->text, (long long)number);
}

static const CheckedValue *evaluate_variable(Checker *checker, const Syntax *syntax)
{
    const char *name = evaluate_name(checker, syntax);
    const CheckedValue *value = NULL;
    if (!name || query_lookup(checker, name, syntax->span, &value))
        return value;
    const Binding *binding = scope_find(checker, name);
    if (binding && binding->kind == BINDING_TYPE)
        diagnostic_help(checker_error(checker, syntax->span, "%s is a type, not a value", name),
                        "it converts a value: `%s(x)`", name);
    if (binding)
        return check_in_reach(checker, syntax->span, name, binding->repeat) ? binding->value : NULL;
    const double *constant = named_constant(name);
    if (constant)
        return constant_real(checker, syntax->span, *constant);
    scope_report_unknown(checker, name, syntax->mark);
    return NULL;
}

static bool algorithm_has_local(const Checker *checker, const Syntax *field)
{
    const char *name = span_text(checker->arena, field->span);
    for (int i = 0; checker->algorithm && i < checker->algorithm->arrays.count; i++)
        if (!strcmp(checker->algorithm->arrays.items[i]->name, name))
            return true;
    return false;
}

static const CheckedValue *evaluate_field(Checker *checker, const Syntax *syntax)
{
    const Syntax *base = syntax->parts.items[0];
    const CheckedValue *value = NULL;
    if (checker->query && base->kind == SYNTAX_NAME) {
        const char *name = arena_format(checker->arena, "%s.%s", base->text, syntax->text);
        if (!query_lookup(checker, name, syntax->span, &value))
            scope_report_unknown(checker, name, syntax->span);
        return value;
    }
    if (!checker->query && syntax_is_next(syntax))
        return evaluate_next(checker, syntax);
    Diagnostic *error = checker_error(checker, syntax->mark, "values have no fields");
    if (syntax_is_word(base, "target"))
        diagnostic_help(error, "only a schedule can ask about the target");
    else if (algorithm_has_local(checker, syntax))
        diagnostic_help(error, "only a schedule can name a call's own arrays: to read one, make it "
                               "an `output` of the fn");
    else if (!strcmp(syntax->text, "shape") || !strcmp(syntax->text, "size"))
        diagnostic_help(error, "a declaration names an array's sizes: `input a: f32[M, N]`");
    return NULL;
}

bool evaluate_all(Checker *checker, Syntaxes list, int first, CheckedValues *values)
{
    bool whole = true;
    for (int i = first; i < list.count; i++) {
        VEC_PUSH(checker->arena, *values, evaluate(checker, list.items[i]));
        whole &= VEC_LAST(*values) != NULL;
    }
    return whole;
}

static const CheckedValue *read_array(Checker *checker, const Syntax *syntax,
                                      const CheckedValue *base, CheckedValues subscripts)
{
    const Array *array = base->array;
    if (checker->query) {
        checker_error(checker, syntax->span, "a schedule cannot read the elements of %s",
                      array->name);
        return NULL;
    }
    if (!array_is_given(array) && !array->group &&
        !(array->state && array == array->state->last && array->state->repeat)) {
        report_early_read(checker, array->name, syntax->mark);
        return NULL;
    }
    if (!check_rank(checker, syntax, base) ||
        !check_in_reach(checker, syntax->span, array->name, array_repeat(array)))
        return NULL;
    const Expr *operands[MAX_RANK], **next = operands;
    bool whole = true;
    EACH (subscript, value_leading(base))
        *next++ = subscript;
    EACH (subscript, subscripts) {
        *next = value_settle_index(checker, subscript, "a subscript");
        whole &= *next++ != NULL;
    }
    Expr model = {.kind = EXPR_READ,
                  .type = array->type,
                  .array = array,
                  .site = checker_blame(checker, &syntax->span),
                  .count = array->rank,
                  .operands = operands};
    return whole ? value_typed(checker, syntax->span, expr_make(checker->pool, model)) : NULL;
}

bool check_rank(Checker *checker, const Syntax *index, const CheckedValue *value)
{
    const Array *array = value->array;
    int count = index->parts.count - 1, rank = value_rank(value);
    if (count == rank)
        return true;
    Diagnostic *error = checker_error(checker, index->span, "%s%s takes %d subscript%s, not %d",
                                      value->leading ? "this slice of " : "", array->name, rank,
                                      plural(rank), count);
    diagnostic_note(error, array->span, "%s is %s here", array->name,
                    array->shape ? "declared" : "defined");
    if (count < rank)
        diagnostic_help(error, "give them all in one pair of brackets, as in `f[y, x]`");
    return false;
}

static const CheckedValue *evaluate_index(Checker *checker, const Syntax *syntax)
{
    const Syntax *name = syntax->parts.items[0];
    const CheckedValue *base = evaluate(checker, name);
    CheckedValues subscripts = {0};
    if (!evaluate_all(checker, syntax->parts, 1, &subscripts) || !base)
        return NULL;
    if (base->kind == VALUE_ARRAY)
        return read_array(checker, syntax, base, subscripts);
    if (base->kind != VALUE_LIST) {
        Diagnostic *error = checker_error(checker, name->span, "%s cannot be subscripted",
                                          value_describe(checker, base));
        const Binding *binding = name->kind == SYNTAX_NAME ? scope_find(checker, name->text) : NULL;
        if (binding)
            diagnostic_note(error, binding->span, "here %s is %s", name->text,
                            binding_describe(binding));
        return NULL;
    }
    if (!subscripts.count || subscripts.count > base->nesting) {
        checker_error(checker, syntax->span, "this list takes %d subscript%s, not %d",
                      base->nesting, plural(base->nesting), subscripts.count);
        return NULL;
    }
    return list_subscript(checker, &syntax->span, base, subscripts.items, subscripts.count);
}

static const CheckedValue *evaluate_collection(Checker *checker, const Syntax *syntax)
{
    CheckedValues items = {0};
    if (!evaluate_all(checker, syntax->parts, 0, &items))
        return NULL;
    if (syntax->kind == SYNTAX_LIST)
        return list_make(checker, syntax->span, items);
    EACH (item, items)
        if (!value_single(checker, item))
            return NULL;
    return value_collection(checker, VALUE_TUPLE, syntax->span, items);
}

void evaluate_pattern(Checker *checker, const Syntax *pattern, const Syntax *syntax,
                      Syntaxes *names, CheckedValues *values)
{
    const CheckedValue *value = value_named(checker, evaluate(checker, syntax));
    if (pattern->kind != SYNTAX_TUPLE) {
        VEC_PUSH(checker->arena, *names, pattern);
        VEC_PUSH(checker->arena, *values, value);
        return;
    }
    *names = pattern->parts;
    if (value && (value->kind != VALUE_TUPLE || value->items->count != names->count)) {
        checker_error(checker, value->span, "expected a tuple of %d, found %s", names->count,
                      value_describe(checker, value));
        value = NULL;
    }
    for (int i = 0; i < names->count; i++)
        VEC_PUSH(checker->arena, *values, value ? value->items->items[i] : NULL);
}

static const CheckedValue *evaluate_block(Checker *checker, const Syntax *block)
{
    const Binding *outer = checker->frame->locals;
    CheckedValues lets = {0};
    bool whole = true;
    for (int i = 0; i < block->parts.count - 1; i++) {
        const Syntax *const *let = block->parts.items[i]->parts.items;
        Syntaxes names = {0};
        CheckedValues values = {0};
        evaluate_pattern(checker, let[0], let[1], &names, &values);
        EACH (pattern, names) {
            const char *name = evaluate_name(checker, pattern);
            const CheckedValue *value = values.items[pattern_at];
            if (name)
                scope_bind(checker, BINDING_LET, name, pattern->span, value);
            whole &= name && value;
            VEC_PUSH(checker->arena, lets, value);
        }
    }
    const CheckedValue *body = evaluate(checker, VEC_LAST(block->parts));
    checker->frame->locals = outer;
    return whole ? value_after(checker, lets, body) : NULL;
}

/* The grammar allows these wherever an expression may be, but they mean something only in places
 * that do not evaluate them. */
static const CheckedValue *evaluate_misplaced(Checker *checker, const Syntax *syntax)
{
    static const char *const names[] = {
        [SYNTAX_STRING] = "a string",         [SYNTAX_HANDLE] = "a handle",
        [SYNTAX_DEFINITION] = "a definition", [SYNTAX_SETTING] = "a size such as `x = 8`",
        [SYNTAX_RANGE] = "a range",
    };
    Diagnostic *error =
        checker_error(checker, syntax->span, "expected a value, found %s", names[syntax->kind]);
    if (syntax->kind == SYNTAX_RANGE)
        diagnostic_help(error, "a range belongs after `in`: `for k in 0..K`");
    return NULL;
}

const CheckedValue *evaluate(Checker *checker, const Syntax *syntax)
{
    static const CheckedValue *(*const evaluators[])(Checker *, const Syntax *) = {
        [SYNTAX_INTEGER] = evaluate_literal,
        [SYNTAX_FLOAT] = evaluate_literal,
        [SYNTAX_BOOL] = evaluate_literal,
        [SYNTAX_STRING] = evaluate_misplaced,
        [SYNTAX_NAME] = evaluate_variable,
        [SYNTAX_MEMBER] = evaluate_variable,
        [SYNTAX_HANDLE] = evaluate_misplaced,
        [SYNTAX_FIELD] = evaluate_field,
        [SYNTAX_DEFINITION] = evaluate_misplaced,
        [SYNTAX_UNARY] = evaluate_unary,
        [SYNTAX_BINARY] = evaluate_binary,
        [SYNTAX_CHAIN] = evaluate_chain,
        [SYNTAX_IF] = evaluate_if,
        [SYNTAX_CALL] = evaluate_call,
        [SYNTAX_REDUCTION] = evaluate_reduction,
        [SYNTAX_INDEX] = evaluate_index,
        [SYNTAX_LIST] = evaluate_collection,
        [SYNTAX_SETTING] = evaluate_misplaced,
        [SYNTAX_TUPLE] = evaluate_collection,
        [SYNTAX_BLOCK] = evaluate_block,
        [SYNTAX_RANGE] = evaluate_misplaced,
    };
    if (checker->depth >= MAX_EXPR_HEIGHT)
        checker_too_deep(checker, syntax->span);
    if (!checker_spend(checker, syntax->span, 1))
        return NULL;
    checker->depth++;
    const CheckedValue *value = evaluators[syntax->kind](checker, syntax);
    checker->depth--;
    return value_at(checker, value, syntax->span);
}
