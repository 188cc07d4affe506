/* Ranges, the `for ... where ...` of reductions and updates, and reductions inside expressions. */
#include "program/checker.h"
#include "program/query.h"
#include "program/runs.h"

#include <string.h>

/* The `a..b` of a range, seen through any `reverse`. */
static const Syntax *unwrap_range(const Syntax *syntax, bool *reverse)
{
    *reverse = false;
    while (syntax->kind == SYNTAX_CALL && !strcmp(syntax->text, "reverse") &&
           syntax->parts.count == 1) {
        syntax = syntax->parts.items[0];
        *reverse = !*reverse;
    }
    return syntax;
}

static bool is_python_range(const Syntax *syntax)
{
    return syntax->kind == SYNTAX_CALL && syntax->parts.count &&
           (!strcmp(syntax->text, "range") || !strcmp(syntax->text, "reversed"));
}

static void report_not_range(Checker *checker, const Syntax *syntax)
{
    Diagnostic *error = checker_error(checker, syntax->span, "expected a range");
    Syntaxes ends = syntax->parts;
    if (!is_python_range(syntax))
        diagnostic_help(error, "`a..b` leaves out b, and `a..=b` includes it");
    else if (!strcmp(syntax->text, "reversed"))
        diagnostic_help(error, "write `reverse(a..b)`");
    else if (ends.count > 2)
        diagnostic_help(error, "a range has no stride: count in `0..n` and scale the variable");
    else
        diagnostic_help(error, "write `%s..%s`",
                        ends.count == 2 ? checker_quote(checker, ends.items[0]->span) : "0",
                        checker_quote(checker, VEC_LAST(ends)->span));
}

static bool count_range(Checker *checker, const Syntax *range, CheckedValues *values)
{
    int64_t start = 0, end = 0;
    int errors = checker->errors;
    if (!evaluate_integer(checker, range->parts.items[0], "this loop's range", &start) ||
        !evaluate_integer(checker, range->parts.items[1], "this loop's range", &end)) {
        Diagnostic *error = checker->errors > errors ? VEC_LAST(checker->diagnostics->list) : NULL;
        if (error && !checker->query && strstr(error->remarks.items[0].message, "compile time"))
            diagnostic_help(
                error,
                "to take steps as the kernel runs, write `repeat t in %s { u.next[i] = ... }`",
                checker_quote(checker, range->span));
        return false;
    }
    Wide count = (Wide)end - start + (range->op == OPERATOR_THROUGH);
    if (count > MAX_REPEATS) {
        checker_error(checker, range->span, "a compile-time loop repeats at most %d times",
                      MAX_REPEATS);
        return false;
    }
    for (int i = 0; i < count; i++)
        VEC_PUSH(checker->arena, *values, constant_integer(checker, range->span, (Wide)start + i));
    return true;
}

bool evaluate_repeats(Checker *checker, const Syntax *syntax, CheckedValues *values)
{
    bool reverse;
    const Syntax *range = unwrap_range(syntax, &reverse);
    *values = (CheckedValues){0};
    if (range->kind == SYNTAX_RANGE) {
        if (!count_range(checker, range, values))
            return false;
    } else {
        const CheckedValue *list = is_python_range(range) ? NULL : evaluate(checker, range);
        if (is_python_range(range) || (list && list->kind != VALUE_LIST))
            report_not_range(checker, range);
        if (!list || list->kind != VALUE_LIST)
            return false;
        EACH (item, *list->items)
            VEC_PUSH(checker->arena, *values, item);
    }
    for (int i = 0, j = values->count - 1; reverse && i < j; i++, j--) {
        const CheckedValue *first = values->items[i];
        values->items[i] = values->items[j];
        values->items[j] = first;
    }
    return checker_spend(checker, syntax->span, values->count);
}

bool evaluate_range(Checker *checker, const Syntax *syntax, Step *step, Variable *variable)
{
    const Syntax *range = unwrap_range(syntax, &variable->reverse);
    if (range->kind != SYNTAX_RANGE) {
        report_not_range(checker, range);
        return false;
    }
    const char *what = "the end of a range";
    step->start = value_settle_index(checker, evaluate(checker, range->parts.items[0]), what);
    step->end = value_settle_index(checker, evaluate(checker, range->parts.items[1]), what);
    variable->inclusive = range->op == OPERATOR_THROUGH;
    if (step->end && variable->inclusive)
        step->end =
            expr_binary(checker->pool, OPERATION_ADD, step->end, expr_index(checker->pool, 1));
    return step->start && step->end;
}

bool variable_bind(Checker *checker, const Variable *variable, const Binding *distinct_from)
{
    bool allowed = scope_allows_variable(checker, variable->name, variable->span);
    for (const Binding *old = checker->frame->locals; allowed && old != distinct_from;
         old = old->outer) {
        allowed = strcmp(old->name, variable->name) != 0;
        if (!allowed)
            diagnostic_help(checker_error(checker, variable->span, "the variable %s is named twice",
                                          variable->name),
                            "each dimension and each `for` needs a name of its own");
    }
    const CheckedValue *value =
        value_typed(checker, variable->span, expr_variable(checker->pool, variable));
    scope_bind(checker, BINDING_VARIABLE, variable->name, variable->span, allowed ? value : NULL);
    return allowed;
}

bool evaluate_steps(Checker *checker, const Syntax *syntax, const Binding *distinct_from,
                    Steps *steps)
{
    *steps = (Steps){.filter = expr_bool(checker->pool, true)};
    if (!syntax)
        return true;
    bool whole = true;
    Variable *variables[MAX_RANK];
    EACH (part, syntax->parts) {
        if (part->kind != SYNTAX_STEP) {
            steps->filter = value_settle_bool(checker, evaluate(checker, part));
            break;
        }
        if (part_at == MAX_RANK) {
            checker_error(checker, part->span, "a `for` has at most %d variables", MAX_RANK);
            checker->gave_up = true;
            return false;
        }
        Variable *variable = variables[part_at] =
            variable_create(checker->pool, VARIABLE_STEP, part->text, TYPE_INDEX, part->span);
        Step step = {.variable = variable};
        whole &= evaluate_range(checker, part->parts.items[0], &step, variable);
        whole &= variable_bind(checker, variable, distinct_from);
        VEC_PUSH(checker->arena, steps->list, step);
    }
    if (whole && steps->list.count) {
        int64_t weight;
        int run = steps_choose_run(steps->list.items, steps->list.count, &weight);
        variables[run]->run_weight = weight;
    }
    return whole && steps->filter;
}

bool combine_accepts(Checker *checker, Span span, Combine combine, ScalarType type)
{
    bool wants_bool = combine == COMBINE_ANY || combine == COMBINE_ALL;
    if (combine_takes(combine, type))
        return true;
    if (combine >= COMBINE_OR && combine <= COMBINE_XOR) {
        diagnostic_help(checker_error(checker, span,
                                      "this update is for integers and bools, not %s",
                                      scalar_type_name(type)),
                        "keep the bits in an array of integers: `bitcast(u32, x)`");
        return false;
    }
    Diagnostic *error = checker_error(checker, span, "%s is for %s, not %s", combine_name(combine),
                                      wants_bool ? "bools" : "numbers", scalar_type_name(type));
    diagnostic_help(error, wants_bool ? "compare it: `x != 0`"
                                      : "count with `i32(x)`, or combine with `any` or `all`");
    return false;
}

bool reduction_parse(const char *name, Combine *combine)
{
    return combine_parse(name, combine) && *combine != COMBINE_XOR; /* which only `^=` has */
}

static bool find_combine(Checker *checker, const Syntax *reduction, Combine *combine)
{
    if (!reduction_parse(reduction->text, combine)) {
        diagnostic_help(
            checker_error(checker, reduction->mark, "%s is not a reduction", reduction->text),
            "the reductions are sum, prod, min, max, any, all, argmin and argmax");
        return false;
    }
    return true;
}

/* A position is a value of one variable. */
static bool check_position(Checker *checker, const Syntax *reduction)
{
    Syntaxes steps = reduction->parts.items[1]->parts;
    if (steps.count == 1 || steps.items[1]->kind != SYNTAX_STEP)
        return true;
    diagnostic_help(
        checker_error(checker, steps.items[1]->span, "%s of one value takes one variable",
                      reduction->text),
        "search a tuple, which gives all of it at the best step: `%s((a[y, x], y, x) for ...)`",
        reduction->text);
    return false;
}

const CheckedValue *evaluate_reduced(Checker *checker, const Syntax *reduction,
                                     const Binding *distinct_from, Combine *combine, Steps *steps)
{
    if (!find_combine(checker, reduction, combine))
        return NULL;
    bool whole = evaluate_steps(checker, reduction->parts.items[1], distinct_from, steps);
    const CheckedValue *value = evaluate(checker, reduction->parts.items[0]);
    if (!value || value->kind == VALUE_TUPLE)
        return whole ? value : NULL;
    whole &= value_single(checker, value) &&
             (!combine_is_search(*combine) || check_position(checker, reduction));
    return whole ? value : NULL;
}

/* `key` is the first element of a tuple, if `value` is a later one; else NULL. */
static const CheckedValue *reduce(Checker *checker, const Syntax *syntax,
                                  const Reduction *reduction, const Steps *steps,
                                  const CheckedValue *value, const CheckedValue *key)
{
    Combine combine = reduction->combine;
    if (combine_is_search(combine) || combine == COMBINE_ANY || combine == COMBINE_ALL) {
        const Expr *term = value_settle_alone(checker, value);
        const Expr *rank =
            key && combine_is_search(combine) ? value_settle_alone(checker, key) : NULL;
        value = value_typed(checker, value->span,
                            term && rank ? expr_ranked(checker->pool, rank, term) : term);
    }
    Form form = {.model = {.kind = EXPR_REDUCE, .reduction = reduction}, .open_end = 1};
    VEC_PUSH(checker->arena, form.parts, value);
    VEC_PUSH(checker->arena, form.parts, value_typed(checker, syntax->span, steps->filter));
    EACH (step, steps->list) {
        VEC_PUSH(checker->arena, form.parts, value_typed(checker, syntax->span, step.start));
        VEC_PUSH(checker->arena, form.parts, value_typed(checker, syntax->span, step.end));
    }
    return value_combine(checker, syntax->mark, form);
}

/* What the first step starts from. Untyped integers have no limits, so their min or max starts from
 * the first. */
static const CheckedValue *identity_for(Checker *checker, Combine combine,
                                        const CheckedValue *value)
{
    if (value && value->kind == VALUE_TYPED) {
        ScalarType type = value->expr->type;
        return value_typed(checker, value->span,
                           expr_constant(checker->pool, type, combine_identity(combine, type)));
    }
    if (value && (combine == COMBINE_SUM || combine == COMBINE_PROD))
        return constant_integer(checker, value->span, combine == COMBINE_PROD);
    if (value && value_needs_float(value))
        return constant_real(checker, value->span, combine_identity(combine, TYPE_F64).f);
    return value;
}

/* The value as this type; or as it is, for SCALAR_TYPE_COUNT. */
static const CheckedValue *converted(Checker *checker, const CheckedValue *value, ScalarType type)
{
    const Expr *expr = type == SCALAR_TYPE_COUNT ? NULL : value_settle_alone(checker, value);
    if (!expr || expr->type == type)
        return value;
    return value_typed(checker, value->span,
                       expr_convert(checker->pool, OPERATION_CONVERT, type, expr));
}

/* A reduction that is being written out. */
typedef struct {
    const Syntax *syntax;
    Combine combine;
    ScalarType type; /* that its terms are converted to, if they are */
    const CheckedValue *run,
        *closed; /* what has been combined, and a long sum's earlier runs; or NULL */
    int64_t terms;
    int element; /* of a tuple */
} Unrolling;

static void close_run(Checker *checker, Unrolling *unrolling)
{
    const CheckedValue *run = converted(checker, unrolling->run, TYPE_F64);
    unrolling->closed = unrolling->closed ? value_binary(checker, unrolling->syntax->mark,
                                                         OPERATION_ADD, unrolling->closed, run)
                                          : run;
    unrolling->run = NULL;
}

static bool unroll_term(Checker *checker, Unrolling *unrolling)
{
    const CheckedValue *term = evaluate(checker, unrolling->syntax->parts.items[0]);
    if (term && term->kind == VALUE_TUPLE)
        term = term->items->items[unrolling->element];
    term = converted(checker, term, unrolling->type);
    if (unrolling->type == TYPE_F32 && unrolling->terms >= RUN_RULES.short_steps &&
        unrolling->terms % RUN_RULES.run_steps == 0)
        close_run(checker, unrolling);
    unrolling->terms++;
    const CheckedValue *before =
        unrolling->run ? unrolling->run : identity_for(checker, unrolling->combine, term);
    unrolling->run = value_binary(checker, unrolling->syntax->mark,
                                  combine_operation(unrolling->combine), before, term);
    return unrolling->run != NULL;
}

/* Takes each step from the `at`th variable inwards. */
static bool unroll(Checker *checker, Unrolling *unrolling, int at)
{
    Syntaxes steps = unrolling->syntax->parts.items[1]->parts;
    if (at < steps.count && steps.items[at]->kind == SYNTAX_STEP) {
        const Syntax *step = steps.items[at];
        const Binding *outer = checker->frame->locals;
        CheckedValues values;
        bool whole = evaluate_repeats(checker, step->parts.items[0], &values);
        for (int i = 0; whole && i < values.count; i++) {
            const Expr *index = value_settle_index(checker, values.items[i], "a step");
            scope_bind(checker, BINDING_VARIABLE, step->text, step->span,
                       value_typed(checker, step->span, index));
            whole = unroll(checker, unrolling, at + 1);
            checker->frame->locals = outer;
        }
        return whole;
    }
    if (at < steps.count) {
        const Expr *filter = value_settle_bool(checker, evaluate(checker, steps.items[at]));
        if (filter && filter->kind != EXPR_CONSTANT)
            checker_error(checker, steps.items[at]->span,
                          "this filter must be known at compile time");
        if (!filter || !expr_is_true(filter))
            return filter && filter->kind == EXPR_CONSTANT;
    }
    return unroll_term(checker, unrolling);
}

/* A reduction in a const, a shape or a top-level let, which has no loop to run in. */
static const CheckedValue *reduce_now(Checker *checker, Unrolling unrolling,
                                      const CheckedValue *model)
{
    const Syntax *syntax = unrolling.syntax;
    Combine combine = unrolling.combine;
    if (combine_is_search(combine)) {
        diagnostic_help(checker_error(checker, syntax->mark,
                                      "%s can be used only to define an array", syntax->text),
                        "an array of no dimensions holds one value: `best[] = %s(...)`",
                        syntax->text);
        return NULL;
    }
    ScalarType type = values_default_type(&model, 1);
    bool is_typed = model->kind == VALUE_TYPED;
    if (is_typed && combine == COMBINE_SUM && scalar_type_is_float(type))
        unrolling.type = sum_type(type);
    if (!combine_accepts(checker, syntax->mark, combine, type) || !unroll(checker, &unrolling, 0))
        return NULL;
    if (unrolling.closed)
        close_run(checker, &unrolling);
    const CheckedValue *total = unrolling.closed ? unrolling.closed : unrolling.run;
    if (!total)
        total = value_typed(checker, syntax->span,
                            expr_constant(checker->pool, type, combine_identity(combine, type)));
    return value_named(checker, is_typed ? converted(checker, total, type)
                                         : constant_untyped(checker, total));
}

/* The type that a sum of such terms runs in when its result is converted at once, so that it does
 * not wrap on the way; SCALAR_TYPE_COUNT for their own. */
static ScalarType type_before_conversion(const CheckedValue *term, Operation conversion,
                                         ScalarType to)
{
    ScalarType own = values_default_type(&term, 1);
    bool to_float = scalar_type_is_float(to), saturates = conversion == OPERATION_SATURATE;
    bool takes_type = term->kind != VALUE_TYPED && !saturates &&
                      !(to_float && term->kind == VALUE_PENDING && term->form->needs_integer);
    if (takes_type || !scalar_type_is_integer(own) || scalar_type_bytes(own) == 8 ||
        (!to_float && scalar_type_bytes(to) <= scalar_type_bytes(own)))
        return SCALAR_TYPE_COUNT;
    /* A conversion between integers keeps only the low bits of the 64. */
    if (!to_float && !saturates)
        return to;
    return scalar_type_is_signed(own) ? TYPE_I64 : TYPE_U64;
}

const CheckedValue *evaluate_reduction_for(Checker *checker, const Syntax *reduction,
                                           Operation conversion, ScalarType to)
{
    const Binding *outer = checker->frame->locals;
    Combine combine;
    Steps steps;
    /* This first look checks it and finds its type, so what it holds need not be written out. */
    bool unrolls = checker->unrolls;
    checker->unrolls = false;
    const CheckedValue *value = evaluate_reduced(checker, reduction, outer, &combine, &steps);
    checker->unrolls = unrolls;
    checker->frame->locals = outer;
    if (!value)
        return NULL;
    bool of_tuple = value->kind == VALUE_TUPLE;
    Reduction *shared = NEW(checker->pool->arena, Reduction);
    *shared = (Reduction){combine, .of_tuple = of_tuple};
    EACH (step, steps.list)
        VEC_PUSH(checker->pool->arena, shared->steps, step.variable);
    CheckedValues terms = of_tuple ? *value->items : (CheckedValues){&value, 1, 1}, results = {0};
    EACH (term, terms) {
        ScalarType type = combine == COMBINE_SUM ? type_before_conversion(term, conversion, to)
                                                 : SCALAR_TYPE_COUNT;
        term = converted(checker, term, type);
        Unrolling unrolling = {reduction, combine, type, .element = term_at};
        VEC_PUSH(checker->arena, results,
                 unrolls ? reduce_now(checker, unrolling, term)
                         : reduce(checker, reduction, shared, &steps, term,
                                  term_at ? terms.items[0] : NULL));
        if (!VEC_LAST(results))
            return NULL;
    }
    return of_tuple ? value_collection(checker, VALUE_TUPLE, reduction->span, results)
                    : results.items[0];
}

const CheckedValue *evaluate_reduction(Checker *checker, const Syntax *reduction)
{
    return evaluate_reduction_for(checker, reduction, OPERATION_CONVERT, TYPE_BOOL);
}
