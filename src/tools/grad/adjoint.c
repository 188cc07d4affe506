/* The chain rule within a definition, from its value down to each read. */
#include "tools/grad/deriver.h"

#include "analysis/strict.h"
#include "base/bug.h"
#include "program/maths.h"
#include "program/query.h"

#include <string.h>

/* What goes to each operand, in postfix: `g` is the gradient of the result `y`, of operands `a`,
 * `b` and `c`. `~` negates, and `x y z ?` is `if x == 0 then y else z`. */
typedef struct {
    const char *name, *to[MAX_ARITY];
} Derivative;

/* clang-format off */
static const Derivative derivatives[] = {
    {"add",     {"g", "g"}},
    {"sub",     {"g", "g ~"}},
    {"mul",     {"g b *", "g a *"}},
    {"div",     {"g b /", "g b / y * ~"}},
    {"fma",     {"g b *", "g a *", "g"}},
    {"neg",     {"g ~"}},
    {"convert", {"g"}},
    {"sqrt",    {"y 0 g 0.5 * y / ?"}},
    {"rsqrt",   {"g -0.5 * y * y * y *"}},
    {"exp",     {"g y *"}},
    {"exp2",    {"g y * 0.6931471805599453 *"}},
    {"expm1",   {"g a exp *"}},
    {"log",     {"g a /"}},
    {"log2",    {"g 1.4426950408889634 * a /"}},
    {"log10",   {"g 0.4342944819032518 * a /"}},
    {"log1p",   {"g a 1 + /"}},
    {"pow",     {"g b 0 b a b -1 + pow * ? *", "g a 0 y a log * ? *"}},
    {"hypot",   {"g y 0 a y / ? *", "g y 0 b y / ? *"}},
    {"sin",     {"g a cos *"}},
    {"cos",     {"g a sin * ~"}},
    {"tan",     {"g 1 y y * + *"}},
    {"asin",    {"g 1 a a * ~ + rsqrt *"}},
    {"acos",    {"g 1 a a * ~ + rsqrt * ~"}},
    {"atan",    {"g 1 a a * + /"}},
    {"atan2",   {"a a * b b * + 0 g a a * b b * + / ? b *", "a a * b b * + 0 g a a * b b * + / ? a * ~"}},
    {"sinh",    {"g a cosh *"}},
    {"cosh",    {"g a sinh *"}},
    {"tanh",    {"g 1 y y * ~ + *"}},
    {"sigmoid", {"g y * 1 y ~ + *"}},
    {"erf",     {"g 1.1283791670955126 * a a * ~ exp *"}},
};
/* clang-format on */

/* The gradient of a part of an expression, which is 0 unless the guards hold. */
typedef struct {
    Exprs guards;
    const Expr *value;
} Adjoint;

typedef struct {
    Deriver *deriver;
    const Definition *definition;
    Contribution model; /* its steps, reader and sparseness */
    Map adjoints;       /* by expression */
    Map *active;
} Sweep;

static const Derivative *derivative_find(const Expr *expr)
{
    const char *name = expr->kind == EXPR_CALL      ? expr->function->name
                       : expr->kind == EXPR_PRODUCT ? "mul"
                                                    : operation_info(expr->operation)->name;
    for (int i = 0; i < COUNT_OF(derivatives); i++)
        if (!strcmp(derivatives[i].name, name))
            return &derivatives[i];
    return NULL;
}

static const Expr *derivative_apply(const Sweep *sweep, const char *rule, const Expr *expr,
                                    const Expr *g)
{
    const Deriver *deriver = sweep->deriver;
    const Definition *definition = sweep->definition;
    const Expr *y = expr;
    if (definition->group->definitions.count == 1 && !definition->steps.count &&
        expr == definition->values[0])
        y = expr_element(deriver->pool, definition->group->arrays.items[0], definition->subscripts);
    ExprPool *pool = deriver->pool;
    Exprs stack = {0};
    char *rest = arena_format(deriver->arena, "%s", rule);
    for (const char *word; (word = strsep(&rest, " "));) {
        Scalar constant;
        const MathsFunction *function = NULL;
        int arity = strstr("+*/", word) ? 2 : *word == '?' ? 3 : *word == '~';
        if (word[1] && !scalar_parse(g->type, word, &constant)) {
            function = algorithm_maths(deriver->bounds->algorithm, word, g->type);
            arity = function->parameters.count;
        }
        ASSERT(!arity || stack.count >= arity);
        stack.count -= arity;
        const Expr *x[MAX_ARITY] = {g, g, g}, *result = g;
        for (int i = 0; i < arity; i++)
            x[i] = stack.items[stack.count + i];
        if (function)
            result = expr_make(pool, (Expr){EXPR_CALL, g->type, .function = function,
                                            .count = arity, .operands = x});
        else if (scalar_parse(g->type, word, &constant))
            result = expr_constant(pool, g->type, constant);
        else if (*word == '?')
            result =
                expr_if(pool, expr_binary(pool, OPERATION_EQ, x[0], expr_number(pool, g->type, 0)),
                        x[1], x[2]);
        else if (*word == '/')
            result = expr_binary(pool, OPERATION_DIV, x[0], x[1]);
        else if (arity)
            result = arity == 1 ? expr_negate(pool, x[0])
                                : (*word == '+' ? expr_plus : expr_times)(pool, x[0], x[1]);
        else if (*word != 'g')
            result = expr_as(pool, g->type, *word == 'y' ? y : expr->operands[*word - 'a']);
        VEC_PUSH(deriver->arena, stack, result);
    }
    return stack.count ? stack.items[0] : g;
}

static ArrayState *state_of_leaf(const Deriver *deriver, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return map_get(&deriver->states, expr->variable);
    return expr->kind == EXPR_READ ? map_get(&deriver->states, expr->array) : NULL;
}

bool expr_is_active(const Deriver *deriver, const Expr *expr, Map *known)
{
    static const bool is_flat[OPERATION_COUNT] = {[OPERATION_FLOOR] = true,
                                                  [OPERATION_CEIL] = true,
                                                  [OPERATION_ROUND] = true,
                                                  [OPERATION_TRUNC] = true};
    if (!scalar_type_is_float(expr->type) ||
        (expr->kind == EXPR_OPERATION && is_flat[expr->operation]))
        return false;
    if (map_get(known, expr))
        return map_get(known, expr) == expr;
    const ArrayState *state = state_of_leaf(deriver, expr);
    bool is_active = state && state->is_active;
    if (state && state->array->pad == PAD_CONSTANT)
        is_active |= expr_is_active(deriver, state->array->pad_value, known);
    for (int i = expr->kind == EXPR_RANKED; i < expr->count; i++)
        is_active |= expr_is_active(deriver, expr->operands[i], known);
    map_put(known, expr, is_active ? (const void *)expr : known);
    return is_active;
}

static Adjoint under(Arena *arena, Adjoint adjoint, const Expr *condition)
{
    adjoint.guards.capacity = adjoint.guards.count;
    if (!expr_is_true(condition))
        VEC_PUSH(arena, adjoint.guards, condition);
    return adjoint;
}

/* The sum of two, under the guards that they share. */
static Adjoint adjoint_add(ExprPool *pool, Adjoint a, Adjoint b)
{
    int shared = 0;
    while (shared < a.guards.count && shared < b.guards.count &&
           a.guards.items[shared] == b.guards.items[shared])
        shared++;
    Exprs first = {0}, second = {0};
    for (int i = shared; i < a.guards.count; i++)
        VEC_PUSH(pool->arena, first, a.guards.items[i]);
    for (int i = shared; i < b.guards.count; i++)
        VEC_PUSH(pool->arena, second, b.guards.items[i]);
    const Expr *one = expr_all(pool, first), *other = expr_all(pool, second);
    a.guards.count = shared;
    if (one == expr_not(pool, other))
        return (Adjoint){a.guards, expr_if(pool, one, a.value, b.value)};
    const Expr *value = expr_guarded(pool, first, a.value);
    a.value = expr_plus(pool, value, expr_guarded(pool, second, b.value));
    return first.count && second.count
               ? under(pool->arena, a, expr_binary(pool, OPERATION_OR, one, other))
               : a;
}

static void pass(Sweep *sweep, const Expr *expr, Adjoint adjoint)
{
    Deriver *deriver = sweep->deriver;
    if (!expr_is_active(deriver, expr, sweep->active))
        return;
    adjoint.value = expr_as(deriver->pool, sum_type(expr->type), adjoint.value);
    const Adjoint *earlier = map_get(&sweep->adjoints, expr);
    if (earlier)
        adjoint = adjoint_add(deriver->pool, *earlier, adjoint);
    map_put(&sweep->adjoints, expr, arena_copy(deriver->arena, &adjoint, sizeof adjoint));
}

static void pass_either(Sweep *sweep, const Expr *condition, const Expr *then,
                        const Expr *otherwise, Adjoint adjoint)
{
    ExprPool *pool = sweep->deriver->pool;
    pass(sweep, then, under(pool->arena, adjoint, condition));
    pass(sweep, otherwise, under(pool->arena, adjoint, expr_not(pool, condition)));
}

static void contribute(Sweep *sweep, ArrayState *state, const Expr *leaf, Adjoint adjoint)
{
    ExprPool *pool = sweep->deriver->pool;
    const Array *array = state->array;
    Contribution contribution = sweep->model;
    contribution.guards = adjoint.guards;
    contribution.value = adjoint.value;
    Exprs inside = {0};
    for (int d = 0; d < array->rank; d++) {
        const Expr *at = contribution.subscripts[d] = leaf->operands[d];
        if (array->pad != PAD_CONSTANT)
            continue;
        VEC_PUSH(pool->arena, inside, expr_binary(pool, OPERATION_LE, expr_index(pool, 0), at));
        VEC_PUSH(pool->arena, inside, expr_binary(pool, OPERATION_LT, at, array->shape[d]));
    }
    if (state->is_active)
        VEC_PUSH(pool->arena, state->contributions, contribution);
    if (inside.count)
        pass(sweep, array->pad_value,
             under(pool->arena, adjoint, expr_not(pool, expr_all(pool, inside))));
}

static void refuse(Sweep *sweep, Span span, const char *what, const char *help)
{
    Diagnostic *error = diagnostic_error(sweep->deriver->diagnostics, span,
                                         "a gradient cannot pass through %s", what);
    const ArrayState *state =
        map_get(&sweep->deriver->states, sweep->definition->group->arrays.items[0]);
    diagnostic_help(error, "%s, or stop the gradient there with --constant %s", help,
                    state->written);
}

static void sweep_reduction(Sweep *outer, const Expr *reduce, Adjoint adjoint, const Group *best);

static void sweep_part(Sweep *sweep, const Expr *expr, Adjoint adjoint)
{
    ExprPool *pool = sweep->deriver->pool;
    const Expr *const *x = expr->operands;
    ArrayState *state = state_of_leaf(sweep->deriver, expr);
    if (state) {
        contribute(sweep, state, expr, adjoint);
    } else if (expr->kind == EXPR_REDUCE) {
        sweep_reduction(sweep, expr, adjoint, NULL);
    } else if (expr->kind == EXPR_RANKED) {
        pass(sweep, x[1], adjoint);
    } else if (expr->kind == EXPR_PICK) {
        for (int i = 1; i < expr->count; i++)
            pass(sweep, x[i],
                 under(pool->arena, adjoint,
                       expr_binary(pool, OPERATION_EQ, x[0], expr_index(pool, i - 1))));
    } else if (expr->kind == EXPR_IF || expr_is_operation(expr, OPERATION_SELECT)) {
        pass_either(sweep, x[0], x[1], x[2], adjoint);
    } else if (expr_is_operation(expr, OPERATION_MIN)) {
        pass_either(sweep, expr_binary(pool, OPERATION_LT, x[1], x[0]), x[1], x[0], adjoint);
    } else if (expr_is_operation(expr, OPERATION_MAX)) {
        pass_either(sweep, expr_binary(pool, OPERATION_LT, x[0], x[1]), x[1], x[0], adjoint);
    } else if (expr_is_operation(expr, OPERATION_ABS)) {
        const Expr *is_negative =
            expr_binary(pool, OPERATION_LT, x[0], expr_number(pool, expr->type, 0));
        adjoint.value = expr_if(pool, is_negative, expr_negate(pool, adjoint.value), adjoint.value);
        pass(sweep, x[0], adjoint);
    } else {
        const Derivative *derivative = derivative_find(expr);
        ASSERT(derivative);
        for (int i = 0; i < expr->count; i++)
            pass(sweep, x[i],
                 (Adjoint){adjoint.guards,
                           derivative_apply(sweep, derivative->to[i], expr, adjoint.value)});
    }
}

static void sweep_value(Sweep *sweep, const Expr *value, Adjoint adjoint)
{
    Deriver *deriver = sweep->deriver;
    Map seen = {.arena = deriver->arena};
    Exprs parts = {0}, reads = {0};
    /* A pad's value is reached through its reads, so it must come before them all. */
    expr_collect(value, &(Map){.arena = deriver->arena}, &reads);
    EACH (read, reads)
        if (read->kind == EXPR_READ && read->array->pad == PAD_CONSTANT)
            expr_collect(read->array->pad_value, &seen, &parts);
    expr_collect(value, &seen, &parts);
    sweep->adjoints = (Map){.arena = deriver->arena};
    pass(sweep, value, adjoint);
    for (int i = parts.count - 1; i >= 0; i--) {
        const Adjoint *whole = map_get(&sweep->adjoints, parts.items[i]);
        if (whole)
            sweep_part(sweep, parts.items[i], *whole);
    }
}

/* Adds new variables for these steps to the sweep's. A window that moves with other variables is
 * counted from its start. */
static void enter_steps(Sweep *sweep, StepList steps, Map *renamed)
{
    Deriver *deriver = sweep->deriver;
    ExprPool *pool = deriver->pool;
    sweep->model.steps.capacity = sweep->model.steps.count;
    EACH (old, steps) {
        const Expr *start = expr_replace(pool, old.start, renamed);
        Step step =
            deriver_step(deriver, old.variable->name, start, expr_replace(pool, old.end, renamed));
        const Expr *value = expr_variable(pool, step.variable);
        const Expr *length = deriver_difference(deriver, step.end, start);
        if (!start->invariant && length->invariant) {
            step = (Step){step.variable, expr_index(pool, 0), length};
            value = expr_binary(pool, OPERATION_ADD, start, value);
        }
        map_put(renamed, expr_variable(pool, old.variable), value);
        VEC_PUSH(deriver->arena, sweep->model.steps, step);
    }
}

/* A step's variable, in 32 bits if its range allows, since those make more lanes. */
static const Expr *position(ExprPool *pool, Step step)
{
    bool is_small = step.start->kind == EXPR_CONSTANT && step.end->kind == EXPR_CONSTANT &&
                    step.start->constant.i >= INT32_MIN && step.end->constant.i <= INT32_MAX;
    return expr_as(pool, is_small ? TYPE_I32 : TYPE_INDEX, expr_variable(pool, step.variable));
}

static Combine search_for(Combine combine)
{
    return combine == COMBINE_MIN || combine == COMBINE_ARGMIN ? COMBINE_ARGMIN : COMBINE_ARGMAX;
}

/* `best`, if it is not NULL, has the key and then each variable at the chosen step. */
static void sweep_reduction(Sweep *outer, const Expr *reduce, Adjoint adjoint, const Group *best)
{
    ExprPool *pool = outer->deriver->pool;
    Combine combine = reduce->reduction->combine;
    StepList steps = reduction_steps(pool->arena, reduce);
    if (combine == COMBINE_PROD) {
        refuse(outer, steps.items[0].variable->span, "a product",
               "write it as `exp(sum(log(...) for ...))`");
        return;
    }
    Sweep sweep = *outer;
    Map renamed = {.arena = pool->arena};
    enter_steps(&sweep, steps, &renamed);
    const Expr *value = reduce->operands[REDUCE_VALUE], *filter = reduce->operands[REDUCE_FILTER];
    adjoint = under(pool->arena, adjoint, expr_replace(pool, filter, &renamed));
    for (int i = 0; combine != COMBINE_SUM && i < steps.count; i++) {
        const Expr *at = position(pool, steps.items[i]);
        const Expr *key = value->kind == EXPR_RANKED ? value->operands[0] : value;
        const Expr *chosen =
            best ? expr_element(pool, best->arrays.items[i + 1], outer->definition->subscripts)
                 : expr_reduction(pool, (Reduction){search_for(combine), .of_tuple = true}, steps,
                                  filter, expr_ranked(pool, key, at));
        adjoint = under(pool->arena, adjoint,
                        expr_binary(pool, OPERATION_EQ, expr_replace(pool, at, &renamed), chosen));
    }
    sweep_value(&sweep, expr_replace(pool, value, &renamed), adjoint);
}

/* Arrays of where a first definition's minimum or maximum is. */
static const Group *define_best(Deriver *deriver, const Definition *definition, int member)
{
    Arena *arena = deriver->arena;
    const Array *source = definition->group->arrays.items[member];
    const ArrayState *state = map_get(&deriver->states, source);
    Group *group = NEW(arena, Group);
    Definition *search = arena_copy(arena, definition, sizeof *definition);
    const Expr **values = NEW_ARRAY(arena, const Expr *, 1 + definition->steps.count);
    for (int i = 0; i <= definition->steps.count; i++) {
        values[i] = i ? position(deriver->pool, definition->steps.items[i - 1])
                      : definition->values[combine_is_search(definition->combine) ? 0 : member];
        const char *suffix =
            arena_format(arena, "_%s", i ? definition->steps.items[i - 1].variable->name : "best");
        Array *array = deriver_array(deriver, deriver_name(deriver, source->name, suffix),
                                     values[i]->type, source->rank, NULL);
        array->group = group;
        VEC_PUSH(arena, group->arrays, array);
        deriver_state(deriver, array, state->computed, state->live);
    }
    search->group = group;
    search->combine = search_for(definition->combine);
    search->values = values;
    VEC_PUSH(arena, group->definitions, search);
    VEC_PUSH(arena, deriver->backward, group);
    return group;
}

const Expr *adjoint_at(const Deriver *deriver, const ArrayState *state,
                       const Expr *const *subscripts)
{
    const Expr *shifted[MAX_RANK];
    for (int d = 0; d < state->array->rank; d++)
        shifted[d] = deriver_difference(deriver, subscripts[d], state->stored.starts[d]);
    return expr_as(deriver->pool, sum_type(state->array->type),
                   expr_element(deriver->pool, state->adjoint, shifted));
}

/* Whether a derivative might be no number, so that a gradient of 0 must not multiply it. That is
 * not worth asking of each term of a sum of products. */
static bool may_be_singular(const Sweep *sweep, const Expr *value)
{
    Exprs parts = {0};
    expr_collect(value, &(Map){.arena = sweep->deriver->arena}, &parts);
    EACH (part, parts) {
        if (!expr_is_active(sweep->deriver, part, sweep->active))
            continue;
        bool multiplies =
            expr_is_operation(part, OPERATION_MUL) || expr_is_operation(part, OPERATION_FMA);
        if (part->kind == EXPR_CALL || expr_is_operation(part, OPERATION_SQRT) ||
            (expr_is_operation(part, OPERATION_DIV) && !part->operands[1]->invariant) ||
            (multiplies && !sweep->definition->steps.count && !part->operands[0]->invariant &&
             !part->operands[1]->invariant))
            return true;
    }
    return false;
}

static void differentiate(Sweep *sweep, const ArrayState *state, int member)
{
    Deriver *deriver = sweep->deriver;
    ExprPool *pool = deriver->pool;
    const Definition *definition = sweep->definition;
    const Expr *value = definition->values[member];
    StepList steps = {definition->steps.items, definition->steps.count};
    Map renamed = {.arena = deriver->arena};
    sweep->model = (Contribution){
        definition_pure_steps(deriver->arena, definition, &state->computed),
        .reader = definition->number ? NULL : state, .is_sparse = state->is_sparse && !steps.count};
    if (definition->number)
        enter_steps(sweep, steps, &renamed);
    Adjoint adjoint = {
        .value = expr_replace(pool, adjoint_at(deriver, state, definition->subscripts), &renamed)};
    adjoint = under(deriver->arena, adjoint, state->live);
    if (definition->number)
        adjoint = under(deriver->arena, adjoint, expr_replace(pool, definition->filter, &renamed));
    for (int i = 0; i < state->support.count && !definition->number; i++)
        adjoint = under(deriver->arena, adjoint, state->support.items[i]);
    if (state->is_sparse && may_be_singular(sweep, value))
        adjoint = under(deriver->arena, adjoint,
                        expr_binary(pool, OPERATION_NE, adjoint.value,
                                    expr_number(pool, adjoint.value->type, 0)));
    if (definition->number || !steps.count) {
        sweep_value(sweep, expr_replace(pool, value, &renamed), adjoint);
        return;
    }
    Combine combine = definition->combine;
    bool chooses = combine != COMBINE_SUM && combine != COMBINE_PROD;
    sweep_reduction(sweep,
                    expr_reduction(pool, (Reduction){combine}, steps, definition->filter, value),
                    adjoint, chooses ? define_best(deriver, definition, member) : NULL);
}

void group_differentiate(Deriver *deriver, const Group *group)
{
    Map active = {.arena = deriver->arena};
    EACH (definition, group->definitions) {
        Sweep sweep = {deriver, definition, .active = &active};
        EACH (array, group->arrays) {
            const ArrayState *state = map_get(&deriver->states, array);
            if (!state->adjoint)
                continue;
            if (state->ends || state->inout) {
                refuse(&sweep,
                       state->ends ? state->ends->original->step.variable->span : definition->span,
                       state->ends ? "a step loop" : "an inout",
                       state->ends
                           ? "write its steps out with a compile-time `for`"
                           : "compute the new values as an array of their own, and read that");
                return;
            }
            if (definition->number && (definition->combine != COMBINE_SUM ||
                                       definition_reads_own(deriver->arena, definition))) {
                refuse(&sweep, definition->span,
                       definition->combine == COMBINE_SUM
                           ? "an update with a `for` that reads its own array"
                           : "an update with a `for`, unless it is `+=` or `-=`",
                       "write it as a reduction, such as `sum` or `max`");
                return;
            }
            if (expr_is_active(deriver, definition->values[array_at], &active))
                differentiate(&sweep, state, array_at);
        }
    }
}
