/* Step loops. The body is checked as it stands, reading each state's starting array, and when it
 * ends those reads are turned to the current one. What the header computes becomes arrays, so later
 * stages check and place it as they do anything else. */
#include "program/checker.h"
#include "program/specialise.h"

#include <string.h>

static const Expr *read_scalar(Checker *checker, const Array *array)
{
    return expr_make(checker->pool, (Expr){.kind = EXPR_READ, .type = array->type, .array = array});
}

/* An array of no dimensions, named after the loop's first state. */
static Array *define_scalar(Checker *checker, const Repeat *repeat, const char *suffix, Span span,
                            const Expr *value)
{
    Array model = {.name = repeat->states.items[0]->start->name,
                   .span = span,
                   .type = value->type,
                   .shape = NEW(checker->arena, const Expr *)};
    Array *array = array_like(checker, &model, ARRAY_INTERMEDIATE, suffix);
    Group *group = NEW(checker->arena, Group);
    group->repeat = checker->repeat;
    array->group = group;
    VEC_PUSH(checker->arena, group->arrays, array);
    Definition definition = {.span = span,
                             .filter = expr_bool(checker->pool, true),
                             .values = COPY_ARRAY(checker->arena, const Expr *, &value, 1)};
    definition_record(checker, NULL, COPY_ARRAY(checker->arena, Definition, &definition, 1), group);
    return array;
}

static Exprs parts_of(Checker *checker, const Expr *expr)
{
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = checker->arena}, &parts);
    return parts;
}

/* The end itself if it is plain arithmetic, or else a read of an array that holds it. */
static const Expr *hold_end(Checker *checker, const Repeat *repeat, const char *suffix, Span span,
                            const Expr *end)
{
    bool is_plain = true;
    Exprs parts = parts_of(checker, end);
    EACH (part, parts)
        is_plain &= part->kind <= EXPR_OPERATION || (part->invariant && !part->has_pick);
    if (is_plain)
        return end;
    Array *array = define_scalar(checker, repeat, suffix, span, end);
    array->ends_range = true;
    return read_scalar(checker, array);
}

static const Expr *evaluate_condition(Checker *checker, const Syntax *syntax)
{
    const Expr *condition = value_settle_bool(checker, evaluate(checker, syntax));
    Exprs parts = condition ? parts_of(checker, condition) : (Exprs){0};
    EACH (part, parts)
        if (part->kind == EXPR_REDUCE) {
            diagnostic_help(checker_error(checker, syntax->span, "`while` cannot hold a reduction"),
                            "make it a state: define `goes[]` above the loop and `goes.next[]` in "
                            "it, and write `while goes[]`");
            return NULL;
        }
    return condition;
}

/* The condition at a step, with the replacements in `copies`. It is false unless that step
 * `exists`, if it could fail. */
static const Expr *condition_at(Checker *checker, const Repeat *repeat, const Expr *condition,
                                Map copies, const Expr *time, const Expr *exists)
{
    ExprPool *pool = checker->pool;
    bool may_fail = condition->has_pick;
    Exprs parts = parts_of(checker, condition);
    EACH (part, parts)
        may_fail |= part->kind == EXPR_READ && part->count;
    map_put(&copies, expr_variable(pool, repeat->step.variable), time);
    const Expr *operands[] = {exists, expr_substitute(pool, &copies, condition),
                              expr_bool(pool, false)};
    return may_fail
               ? expr_make(
                     pool,
                     (Expr){.kind = EXPR_IF, .type = TYPE_BOOL, .count = 3, .operands = operands})
               : operands[1];
}

static const Expr *last_time(ExprPool *pool, Step step)
{
    return expr_binary(pool, OPERATION_SUB, step.end, expr_index(pool, 1));
}

static Array *define_first_test(Checker *checker, const Repeat *repeat, Span span,
                                const Expr *condition)
{
    ExprPool *pool = checker->pool;
    Step step = repeat->step;
    const Expr *last = last_time(pool, step);
    const Expr *exists = step.variable->inclusive
                             ? expr_binary(pool, OPERATION_LE, step.start, last)
                             : expr_binary(pool, OPERATION_LT, step.start, step.end);
    return define_scalar(checker, repeat, ".goes", span,
                         condition_at(checker, repeat, condition, (Map){.arena = checker->arena},
                                      step.variable->reverse ? last : step.start, exists));
}

static Array *define_next_test(Checker *checker, const Repeat *repeat, Span span,
                               const Expr *condition)
{
    ExprPool *pool = checker->pool;
    Step step = repeat->step;
    Map copies = {.arena = checker->arena};
    EACH (state, repeat->states)
        map_put(&copies, state->start, state->next);
    bool reverse = step.variable->reverse;
    const Expr *now = expr_variable(pool, step.variable), *last = last_time(pool, step);
    const Expr *then =
        expr_binary(pool, reverse ? OPERATION_SUB : OPERATION_ADD, now, expr_index(pool, 1));
    const Expr *exists =
        expr_binary(pool, OPERATION_LT, reverse ? step.start : now, reverse ? now : last);
    return define_scalar(checker, repeat, ".goes.next", span,
                         condition_at(checker, repeat, condition, copies, then, exists));
}

static void redirect_all(ExprPool *pool, Map *copies, const Expr *const *exprs, int count)
{
    for (int i = 0; i < count; i++)
        ((const Expr **)exprs)[i] = expr_substitute(pool, copies, exprs[i]);
}

/* Turns the reads of the definitions from `first` on to the current values. */
static void redirect_body(Checker *checker, const Repeat *repeat, int first)
{
    ExprPool *pool = checker->pool;
    Map copies = {.arena = checker->arena};
    EACH (state, repeat->states)
        map_put(&copies, state->start, state->current);
    for (int i = first; i < checker->definitions.count; i++) {
        const Definition *definition = checker->definitions.items[i];
        Arrays arrays = definition->group->arrays;
        for (int at = 0; at < definition->steps.count; at++) {
            redirect_all(pool, &copies, &definition->steps.items[at].start, 1);
            redirect_all(pool, &copies, &definition->steps.items[at].end, 1);
        }
        redirect_all(pool, &copies, &definition->filter, 1);
        redirect_all(pool, &copies, definition->subscripts, arrays.items[0]->rank);
        redirect_all(pool, &copies, definition->values, arrays.count);
    }
}

/* Moves the definitions from `added` on ahead of those from `first` on. */
static void move_ahead(Checker *checker, int first, int added)
{
    const Definition **list = checker->definitions.items;
    for (; added < checker->definitions.count; added++, first++) {
        const Definition *moved = list[added];
        memmove((void *)(list + first + 1), (const void *)(list + first),
                sizeof(const Definition *) * (size_t)(added - first));
        list[first] = moved;
    }
}

/* `first` is the place of the body's first definition. */
static void define_header(Checker *checker, const Statement *statement, Repeat *repeat,
                          const Expr *condition, int first)
{
    int added = checker->definitions.count;
    repeat->step.start =
        hold_end(checker, repeat, ".first", statement->value->span, repeat->step.start);
    repeat->step.end =
        hold_end(checker, repeat, ".limit", statement->value->span, repeat->step.end);
    EACH (state, repeat->states)
        if (condition && condition->kind == EXPR_READ && !condition->count &&
            condition->array == state->start)
            repeat->goes = state;
    Array *goes = condition && !repeat->goes
                      ? define_first_test(checker, repeat, statement->choices->span, condition)
                      : NULL;
    move_ahead(checker, first, added);
    if (!goes)
        return;
    Repeat *outer = checker->repeat;
    checker->repeat = repeat;
    repeat->goes = state_create(
        checker, goes, define_next_test(checker, repeat, statement->choices->span, condition));
    checker->repeat = outer;
}

/* Below the loop, a state's name means its last value. */
static void rebind(Checker *checker, const State *state)
{
    Binding *binding = map_get(&checker->bindings, state->start);
    const Binding *next = map_get(&checker->nexts, state->start);
    if (!binding || !next)
        return;
    const Array *last = state->last;
    if (next->result) {
        Arrays result = {0};
        VEC_PUSH(checker->arena, result, next->result);
        define_copies(checker, next->span, result, (Arrays){.items = &last, .count = 1}, NULL);
        last = next->result;
    }
    binding->value = value_make(
        checker, (CheckedValue){.kind = VALUE_ARRAY, .span = binding->span, .array = last});
    map_put(&checker->bindings, last, binding);
}

static bool check_header(Checker *checker, const Statement *statement, Repeat *repeat)
{
    const Syntax *name = statement->name;
    Variable *time = variable_create(checker->pool, VARIABLE_TIME, name->text, TYPE_INDEX,
                                     *checker_blame(checker, &name->span));
    repeat->step.variable = time;
    checker->unrolls = false;
    bool whole = evaluate_range(checker, statement->value, &repeat->step, time);
    whole &= scope_allows_variable(checker, name->text, name->span);
    scope_bind(checker, BINDING_COUNTER, name->text, name->span,
               value_typed(checker, name->span, expr_variable(checker->pool, time)));
    return whole;
}

void check_repeat(Checker *checker, const Statement *statement)
{
    Repeat *outer = checker->repeat, *repeat = NEW(checker->arena, Repeat);
    repeat->outer = outer;
    VEC_PUSH(checker->arena, checker->algorithm->repeats, repeat);
    const Binding *locals = checker->frame->locals;
    int errors = checker->errors, first = checker->definitions.count;
    bool whole = check_header(checker, statement, repeat);
    checker->repeat = repeat;
    check_statements(checker, statement->body);
    checker->repeat = outer;
    checker->unrolls = false;
    checker->calls = (Map){.arena = checker->arena};
    const Expr *condition =
        statement->choices ? evaluate_condition(checker, statement->choices) : NULL;
    checker->frame->locals = locals;
    if (!repeat->states.count && checker->errors == errors)
        diagnostic_help(checker_error(checker, statement->name->span,
                                      "no step of this loop would leave anything to the next"),
                        "define an array above the loop, and in the loop its next value: "
                        "`u.next[i] = u[i] + 1`");
    if (whole && !checker->errors && !checker->gave_up) {
        redirect_body(checker, repeat, first);
        EACH (state, repeat->states)
            widen_interior(checker, state);
        define_header(checker, statement, repeat, condition, first);
    }
    EACH (state, repeat->states)
        rebind(checker, state);
}
