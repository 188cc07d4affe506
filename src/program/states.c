/* `u.next`, which makes `u` a state, and the rules for what a step loop may read and assign. */
#include "program/checker.h"

#include <string.h>

bool syntax_is_next(const Syntax *syntax)
{
    return syntax->kind == SYNTAX_FIELD && syntax->parts.count == 1 &&
           !strcmp(syntax->text, "next");
}

static bool is_inside(const Repeat *inner, const Repeat *outer)
{
    while (inner && inner != outer)
        inner = inner->outer;
    return inner == outer;
}

bool check_in_reach(Checker *checker, Span span, const char *name, const Repeat *repeat)
{
    if (is_inside(checker->repeat, repeat))
        return true;
    Diagnostic *error =
        checker_error(checker, span, "%s exists only within a step of its loop", name);
    diagnostic_note(error, repeat->step.variable->span, "this is the loop");
    diagnostic_help(error,
                    "only a state outlasts a step: define an array above the loop, give it a "
                    "`.next` in the loop, and use that array's name");
    return false;
}

bool check_assignable(Checker *checker, Span span, const Binding *binding)
{
    const Array *array = binding->array;
    const char *name = binding->name;
    const Repeat *repeat = array->group ? array->group->repeat : checker->repeat;
    if (!check_in_reach(checker, span, name, repeat))
        return false;
    if (array->kind == ARRAY_INOUT) {
        diagnostic_help(checker_error(checker, span,
                                      "%s is what the caller gave, so it cannot be assigned", name),
                        "assign %s.next, which the call leaves in its place", name);
    } else if (repeat != checker->repeat) {
        Diagnostic *error = checker_error(
            checker, span, "%s is defined above this loop, so a step cannot update it", name);
        diagnostic_note(error, array->group->definitions.items[0]->span, "it is defined here");
        diagnostic_help(error, "give it a value for the next step: `%s.next[%s] = ...`", name,
                        array->rank ? "..." : "");
    } else if (array->state && array == array->state->start) {
        diagnostic_help(checker_error(checker, span,
                                      "%s is the state of a loop, so it cannot be updated below it",
                                      name),
                        "start a new array from it, and update that");
    } else if (array->kind == ARRAY_OUTPUT && checker->repeat) {
        diagnostic_help(checker_error(checker, span,
                                      "%s is an output, so it needs a value above the loop", name),
                        "define it above the loop, and assign %s.next here", name);
    } else {
        return true;
    }
    return false;
}

Array *array_like(Checker *checker, const Array *model, ArrayKind kind, const char *suffix)
{
    Array *array = NEW(checker->arena, Array);
    *array = (Array){kind,
                     arena_format(checker->arena, "%s%s", model->name, suffix),
                     model->span,
                     checker->pool->array_count++,
                     model->type,
                     model->rank,
                     model->shape,
                     model->pad,
                     model->pad_value};
    VEC_PUSH(checker->arena, checker->algorithm->arrays, array);
    return array;
}

State *state_create(Checker *checker, Array *start, Array *next)
{
    Algorithm *algorithm = checker->algorithm;
    State *state = NEW(checker->arena, State);
    *state = (State){start, start, next, next, checker->repeat};
    start->state = next->state = state;
    VEC_PUSH(checker->arena, algorithm->states, state);
    if (!checker->repeat)
        return state;
    VEC_PUSH(checker->arena, checker->repeat->states, state);
    Array *current = array_like(checker, start, ARRAY_STATE, "");
    Array *last =
        array_like(checker, start, start->kind == ARRAY_OUTPUT ? ARRAY_OUTPUT : ARRAY_STATE, "");
    current->state = last->state = state;
    state->current = current;
    state->last = last;
    if (start->kind != ARRAY_OUTPUT)
        return state;
    start->kind = ARRAY_INTERMEDIATE;
    for (int i = 0; i < algorithm->arguments.count; i++)
        if (algorithm->arguments.items[i].array == start)
            algorithm->arguments.items[i].array = last;
    return state;
}

Group *define_copies(Checker *checker, Span span, Arrays arrays, Arrays sources,
                     const char *const *names)
{
    ExprPool *pool = checker->pool;
    const Array *first = sources.items[0];
    const Group *model = first->state->start->group;
    const Expr **subscripts = NEW_ARRAY(checker->arena, const Expr *, first->rank);
    const Expr **values = NEW_ARRAY(checker->arena, const Expr *, arrays.count);
    Definition *definition = NEW(checker->arena, Definition);
    *definition = (Definition){
        .span = span, .subscripts = subscripts, .filter = expr_bool(pool, true), .values = values};
    for (int i = 0; i < first->rank; i++) {
        const char *name = model               ? model->definitions.items[0]->pure.items[i]->name
                           : names && names[i] ? names[i]
                                               : arena_format(checker->arena, "axis%d", i);
        VEC_PUSH(checker->arena, definition->pure,
                 variable_create(pool, VARIABLE_PURE, name, TYPE_INDEX, span));
        subscripts[i] = expr_variable(pool, definition->pure.items[i]);
    }
    Group *group = NEW(checker->arena, Group);
    *group = (Group){arrays, .repeat = checker->repeat};
    EACH (source, sources) {
        ((Array *)arrays.items[source_at])->group = group;
        values[source_at] = expr_make(pool, (Expr){.kind = EXPR_READ,
                                                   .type = source->type,
                                                   .array = source,
                                                   .site = &definition->span,
                                                   .count = source->rank,
                                                   .operands = subscripts});
    }
    definition_record(checker, NULL, definition, group);
    return group;
}

/* The array before the dot, or NULL after an error. */
static const Array *find_owner(Checker *checker, const Syntax *field)
{
    const CheckedValue *base = evaluate(checker, field->parts.items[0]);
    if (base && (base->kind != VALUE_ARRAY || base->leading))
        checker_error(checker, field->span, "only a whole array has a `.next`, and this is %s",
                      base->leading && base->kind == VALUE_ARRAY ? "a slice"
                                                                 : value_describe(checker, base));
    return base && base->kind == VALUE_ARRAY && !base->leading ? base->array : NULL;
}

const CheckedValue *evaluate_next(Checker *checker, const Syntax *field)
{
    const Array *array = find_owner(checker, field);
    const Binding *next = array ? map_get(&checker->nexts, array) : NULL;
    if (!array || next)
        return next ? next->value : NULL;
    const char *name = arena_format(checker->arena, "%s.next", array->name);
    if (array->state && array == array->state->last && array->state->repeat)
        diagnostic_help(
            checker_error(checker, field->span, "%s exists only within a step of its loop", name),
            "below the loop, %s is the last value", array->name);
    else
        diagnostic_help(
            checker_error(checker, field->span, "%s is read before it is defined", name),
            "this step's value is %s; a line above must say what the next is", array->name);
    return NULL;
}

static void report_no_shape(Checker *checker, Span span, const Binding *binding)
{
    const Array *array = binding->array;
    Text extents = {.arena = checker->arena};
    for (int i = 0; i < array->rank; i++)
        text_format(&extents, "%sN%d", i ? ", " : "", i);
    Diagnostic *error =
        checker_error(checker, span, "%s is a state, so it needs a declared shape", binding->name);
    diagnostic_note(error, array->span,
                    "without one, each step could need more of it than the last");
    diagnostic_help(error, "above its definition, with your own sizes: array %s: %s[%s]",
                    binding->name, scalar_type_name(array->type), text_string(&extents));
}

/* Whether the array may become a state here; else an error. */
static bool check_state(Checker *checker, Span span, const Array *array, const Binding *binding)
{
    const Repeat *repeat = checker->repeat, *home = array_repeat(array);
    const char *name = array->name, *fault = NULL,
               *help = "define an array from it just above the loop, and give that a `.next`";
    if (!binding || map_get_name(&checker->scope->values, binding->name) != binding)
        fault = "does not belong to this fn";
    else if (array->kind == ARRAY_INPUT)
        fault = "is an input";
    else if (array != binding->array)
        fault = "is already the state of another loop";
    else if (!array->group && array->kind != ARRAY_INOUT)
        fault = "has no starting value";
    else if (repeat && home == repeat)
        fault = "is computed afresh in each step";
    else if (repeat && home != repeat->outer)
        fault = is_inside(repeat, home) ? "is defined outside the outer loop"
                                        : "belongs to another loop";
    else if (!repeat && array->kind != ARRAY_INOUT) {
        fault = "is no inout, and this is in no `repeat`";
        help = "to change it where it is, leave out the `.next`";
    }
    if (array->kind == ARRAY_INPUT && !repeat)
        help = "to change the caller's array, declare it with `inout`";
    if (fault)
        diagnostic_help(
            checker_error(checker, span, "%s %s, so it cannot have a `.next`", name, fault), "%s",
            help);
    else if (array->rank && !array->shape)
        report_no_shape(checker, span, binding);
    return !fault && (array->shape || !array->rank);
}

Binding *next_binding(Checker *checker, const Syntax *field)
{
    const Array *array = find_owner(checker, field);
    Binding *next = array ? map_get(&checker->nexts, array) : NULL;
    if (!array || next)
        return next;
    Binding *binding = map_get(&checker->bindings, array);
    if (!check_state(checker, field->span, array, binding)) {
        map_put(&checker->nexts, array, NEW(checker->arena, Binding)); /* which says nothing */
        return NULL;
    }
    next = array_create(checker, ARRAY_INTERMEDIATE,
                        arena_format(checker->arena, "%s.next", binding->name), field->span,
                        array->type, array->rank);
    if (!next)
        return NULL;
    Array *start = binding->array;
    start->shape = start->shape ? start->shape : NEW(checker->arena, const Expr *);
    next->array->name = arena_format(checker->arena, "%s.next", start->name);
    next->array->shape = start->shape;
    next->array->pad = start->pad;
    next->array->pad_value = start->pad_value;
    /* If it is an outer state's next value, that is now what this loop ends with. */
    State *outer = (State *)start->state;
    if (outer) {
        Array *result = array_like(checker, start, ARRAY_INTERMEDIATE, ".last");
        result->state = outer;
        outer->last = outer->last == start ? result : outer->last;
        outer->next = result;
        next->result = result;
    }
    state_create(checker, start, next->array);
    map_put(&checker->nexts, start, next);
    return next;
}
