#include "program/specialise.h"

/* `copies` leads from each of the original's expressions, arrays and groups to the copy's. */
const Expr *expr_substitute(ExprPool *pool, Map *copies, const Expr *expr)
{
    const Expr *result = expr ? map_get(copies, expr) : NULL;
    if (!expr || result)
        return result;
    Expr model = *expr;
    const Expr **operands = NEW_ARRAY(pool->arena, const Expr *, expr->count);
    for (int i = 0; i < expr->count; i++)
        operands[i] = expr_substitute(pool, copies, expr->operands[i]);
    model.operands = operands;
    if (expr->kind == EXPR_READ && map_get(copies, expr->array))
        model.array = map_get(copies, expr->array);
    result = expr_make(pool, model);
    if (result->kind == EXPR_PICK && result->invariant && operands[0]->kind == EXPR_CONSTANT &&
        operands[0]->constant.u < (uint64_t)expr->count - 1) {
        bool is_safe = true;
        for (int i = 1; i < expr->count; i++)
            is_safe &= !operands[i]->has_pick;
        result = is_safe ? operands[1 + operands[0]->constant.u] : result;
    }
    map_put(copies, expr, result);
    return result;
}

const Expr *algorithm_substitute(const Algorithm *algorithm, const Expr *expr)
{
    return algorithm->copies && expr->invariant
               ? expr_substitute(algorithm->pool, algorithm->copies, expr)
               : expr;
}

static const Expr *const *substitute_all(const Algorithm *copy, const Expr *const *exprs, int count)
{
    if (!exprs)
        return NULL;
    const Expr **results = NEW_ARRAY(copy->pool->arena, const Expr *, count);
    for (int i = 0; i < count; i++)
        results[i] = expr_substitute(copy->pool, copy->copies, exprs[i]);
    return results;
}

static const Definition *copy_definition(const Algorithm *copy, const Definition *original)
{
    ExprPool *pool = copy->pool;
    const Arrays *arrays = &original->group->arrays;
    Definition *definition = COPY_ARRAY(pool->arena, Definition, original, 1);
    definition->group = map_get(copy->copies, original->group);
    definition->steps.count = definition->steps.capacity = 0;
    EACH (step, original->steps) {
        step.start = expr_substitute(pool, copy->copies, step.start);
        step.end = expr_substitute(pool, copy->copies, step.end);
        VEC_PUSH(pool->arena, definition->steps, step);
    }
    definition->filter = expr_substitute(pool, copy->copies, original->filter);
    definition->subscripts = substitute_all(copy, original->subscripts, arrays->items[0]->rank);
    definition->values = substitute_all(copy, original->values, arrays->count);
    return definition;
}

static const Window *copy_window(const Algorithm *copy, const Array *array, bool callers_know)
{
    Window *window = map_get(copy->copies, array->window);
    if (window)
        return window;
    window = COPY_ARRAY(copy->pool->arena, Window, array->window, 1);
    map_put(copy->copies, array->window, window);
    for (int axis = 0; axis < array->rank; axis++)
        if (callers_know && array->shape[axis]->kind == EXPR_CONSTANT &&
            array->shape[axis]->constant.i <= LONGEST_WHOLE_AXIS) {
            window->starts[axis] = expr_index(copy->pool, 0);
            window->extents[axis] = array->shape[axis];
        } else {
            window->extents[axis] = algorithm_substitute(copy, window->extents[axis]);
        }
    return window;
}

static void copy_states(Algorithm *copy, const Algorithm *original)
{
    Arena *arena = copy->pool->arena;
    Map *copies = copy->copies;
    copy->states = (States){0};
    copy->repeats.count = copy->repeats.capacity = 0;
    EACH (written, original->repeats) {
        Repeat *repeat = NEW(arena, Repeat);
        repeat->step =
            (Step){written->step.variable, expr_substitute(copy->pool, copies, written->step.start),
                   expr_substitute(copy->pool, copies, written->step.end)};
        repeat->outer = written->outer ? map_get(copies, written->outer) : NULL;
        map_put(copies, written, repeat);
        VEC_PUSH(arena, copy->repeats, repeat);
    }
    EACH (written, original->states) {
        State *state = NEW(arena, State);
        const Array *from[] = {written->start, written->current, written->next, written->last};
        const Array **to[] = {&state->start, &state->current, &state->next, &state->last};
        for (int i = 0; i < COUNT_OF(from); i++) {
            Array *array = map_get(copies, from[i]);
            array->state = state;
            *to[i] = array;
        }
        VEC_PUSH(arena, copy->states, state);
        if (!written->repeat)
            continue;
        Repeat *repeat = map_get(copies, written->repeat);
        state->repeat = repeat;
        repeat->goes = written->repeat->goes == written ? state : repeat->goes;
        VEC_PUSH(arena, repeat->states, state);
    }
}

static void copy_arrays(Algorithm *copy, const Algorithm *original, bool callers_know)
{
    Arena *arena = copy->pool->arena;
    copy->groups = (Groups){0};
    copy->arrays = (Arrays){0};
    EACH (group, original->groups) {
        VEC_PUSH(arena, copy->groups, COPY_ARRAY(arena, Group, group, 1));
        map_put(copy->copies, group, VEC_LAST(copy->groups));
    }
    EACH (written, original->arrays) {
        Array *array = COPY_ARRAY(arena, Array, written, 1);
        array->id = written_at;
        array->group = written->group ? map_get(copy->copies, written->group) : NULL;
        array->shape = substitute_all(copy, written->shape, written->rank);
        array->pad_value = expr_substitute(copy->pool, copy->copies, written->pad_value);
        array->window = written->window ? copy_window(copy, array, callers_know) : NULL;
        map_put(copy->copies, written, array);
        VEC_PUSH(arena, copy->arrays, array);
    }
    copy_states(copy, original);
    EACH (written, original->groups) {
        Group *group = map_get(copy->copies, written);
        group->repeat = written->repeat ? map_get(copy->copies, written->repeat) : NULL;
        group->arrays = (Arrays){0};
        group->definitions.count = group->definitions.capacity = 0;
        EACH (array, written->arrays)
            VEC_PUSH(arena, group->arrays, map_get(copy->copies, array));
        EACH (definition, written->definitions)
            VEC_PUSH(arena, group->definitions, copy_definition(copy, definition));
    }
    copy->arguments.count = copy->arguments.capacity = 0;
    EACH (argument, original->arguments) {
        argument.array = argument.array ? map_get(copy->copies, argument.array) : NULL;
        VEC_PUSH(arena, copy->arguments, argument);
    }
}

static void add_value(const Algorithm *algorithm, const Expr *name, const Expr *value,
                      Assumptions *values)
{
    if (name->kind != EXPR_VARIABLE || value->kind != EXPR_CONSTANT ||
        scalar_type_is_float(name->type))
        return;
    EACH (argument, algorithm->arguments)
        if (argument.variable == name->variable)
            VEC_PUSH(algorithm->pool->arena, *values,
                     (Assumption){argument_at, value->constant.i, value->constant.i});
}

static void condition_find_values(const Algorithm *algorithm, const Expr *condition,
                                  Assumptions *values)
{
    ExprPool *pool = algorithm->pool;
    const Expr *const *operands = condition->operands;
    const Expr *no = expr_bool(pool, false);
    if (expr_is_conjunction(condition)) {
        condition_find_values(algorithm, operands[0], values);
        condition_find_values(algorithm, operands[1], values);
    } else if (expr_is_operation(condition, OPERATION_EQ)) {
        add_value(algorithm, operands[0], operands[1], values);
        add_value(algorithm, operands[1], operands[0], values);
    } else if (expr_is_operation(condition, OPERATION_NOT)) {
        add_value(algorithm, operands[0], no, values);
    } else {
        add_value(algorithm, condition, expr_bool(pool, true), values);
    }
}

static bool bounds_float(const Expr *condition)
{
    const Expr *const *operands = condition->operands;
    if (expr_is_conjunction(condition))
        return bounds_float(operands[0]) || bounds_float(operands[1]);
    return (expr_is_operation(condition, OPERATION_LE) ||
            expr_is_operation(condition, OPERATION_LT)) &&
           scalar_type_is_float(operands[0]->type) && operands[0]->kind == EXPR_VARIABLE &&
           operands[1]->kind == EXPR_CONSTANT;
}

bool condition_specialises(const Algorithm *algorithm, const Expr *condition)
{
    Assumptions values = {0};
    condition_find_values(algorithm, condition, &values);
    return values.count || bounds_float(condition);
}

const Expr *assumptions_condition(const Algorithm *algorithm, Assumptions assumptions)
{
    ExprPool *pool = algorithm->pool;
    const Expr *all = expr_bool(pool, true);
    EACH (assumption, assumptions) {
        const Expr *name =
            expr_variable(pool, algorithm->arguments.items[assumption.argument].variable);
        const Expr *least =
            expr_constant(pool, name->type, scalar_from_int(name->type, assumption.least));
        const Expr *most =
            expr_constant(pool, name->type, scalar_from_int(name->type, assumption.most));
        if (least != most)
            all =
                expr_binary(pool, OPERATION_AND, all, expr_binary(pool, OPERATION_LE, least, name));
        all =
            expr_binary(pool, OPERATION_AND, all,
                        expr_binary(pool, least == most ? OPERATION_EQ : OPERATION_LE, name, most));
        if (!assumption.multiple)
            continue;
        const Expr *rest =
            expr_binary(pool, OPERATION_MOD, name, expr_index(pool, assumption.multiple));
        all = expr_binary(pool, OPERATION_AND, all,
                          expr_binary(pool, OPERATION_EQ, rest, expr_index(pool, 0)));
    }
    return all;
}

/* Each part of a conjunction is a requirement of its own, at the argument that it is about. */
static void require(Algorithm *algorithm, const Expr *condition)
{
    Arena *arena = algorithm->pool->arena;
    if (expr_is_conjunction(condition)) {
        require(algorithm, condition->operands[0]);
        require(algorithm, condition->operands[1]);
        return;
    }
    EACH (argument, algorithm->arguments)
        if (argument.variable && expr_uses(arena, condition, argument.variable)) {
            VEC_PUSH(arena, algorithm->requirements,
                     (Requirement){condition, argument.variable->span});
            return;
        }
}

const Algorithm *algorithm_specialise(const Algorithm *algorithm, const Expr *condition,
                                      bool callers_know)
{
    ExprPool *pool = algorithm->pool;
    Arena *arena = pool->arena;
    Algorithm *copy = COPY_ARRAY(arena, Algorithm, algorithm, 1);
    copy->requirements.count = copy->requirements.capacity = 0;
    EACH (requirement, algorithm->requirements)
        VEC_PUSH(arena, copy->requirements, requirement);
    require(copy, condition);

    Assumptions values = {0};
    EACH (requirement, copy->requirements)
        condition_find_values(algorithm, requirement.condition, &values);
    if (!values.count && expr_is_true(condition))
        return NULL;
    copy->copies = COPY_ARRAY(arena, Map, &(Map){.arena = arena}, 1);
    EACH (value, values) {
        const Expr *name = expr_variable(pool, algorithm->arguments.items[value.argument].variable);
        map_put(copy->copies, name, expr_constant(pool, name->type, (Scalar){.i = value.least}));
    }
    copy_arrays(copy, algorithm, callers_know);
    return copy;
}

const Algorithm *algorithm_renumber(const Algorithm *algorithm)
{
    ExprPool *pool = algorithm->pool;
    Algorithm *copy = COPY_ARRAY(pool->arena, Algorithm, algorithm, 1);
    copy->copies = COPY_ARRAY(pool->arena, Map, &(Map){.arena = pool->arena}, 1);
    copy_arrays(copy, algorithm, false);
    copy->copies = NULL;
    if (pool->array_count < copy->arrays.count)
        pool->array_count = copy->arrays.count;
    return copy;
}
