/* The two halves of a prepared kernel, as their callers see them. The preparer is an algorithm of
 * its own, so it is analysed afresh, and rests on nothing that is known only of a later call. */
#include "plan/prepare.h"

#include "analysis/strict.h"

/* `buffer[digits] = source[position]`. Places past the end of the box repeat its last element. */
static void add_output(Algorithm *preparer, const HeldArray *held, const Array *source)
{
    ExprPool *pool = preparer->pool;
    Arena *arena = pool->arena;
    Group *group = NEW(arena, Group);
    Array *output = COPY_ARRAY(arena, Array, &held->buffer, 1);
    output->kind = ARRAY_OUTPUT;
    output->group = group;
    Definition *definition = NEW(arena, Definition);
    const Expr **subscripts = NEW_ARRAY(arena, const Expr *, output->rank), *at[MAX_RANK] = {0};
    unsigned split = 0;
    EACH (digit, held->digits) {
        VEC_PUSH(arena, definition->pure,
                 variable_create(pool, VARIABLE_PURE, arena_format(arena, "digit%d", digit_at),
                                 TYPE_INDEX, source->span));
        const Expr *term = subscripts[digit_at] = expr_variable(pool, VEC_LAST(definition->pure));
        if (digit.divisor > 1)
            term = expr_binary(pool, OPERATION_MUL, term, expr_index(pool, digit.divisor));
        int d = digit.dimension;
        split |= at[d] ? 1U << d : 0;
        at[d] = at[d] ? expr_binary(pool, OPERATION_ADD, at[d], term) : term;
    }
    for (int d = 0; d < source->rank; d++) {
        const Expr *last = expr_binary(pool, OPERATION_SUB, held->extents[d], expr_index(pool, 1));
        at[d] = split >> d & 1 ? expr_binary(pool, OPERATION_MIN, at[d], last) : at[d];
        if (held->starts[d] != expr_index(pool, 0))
            at[d] = expr_binary(pool, OPERATION_ADD, held->starts[d], at[d]);
    }
    const Expr *read =
        expr_make(pool, (Expr){EXPR_READ, source->type, .array = source, .site = &source->span,
                               .count = source->rank, .operands = at});
    definition->group = group;
    definition->span = source->span;
    definition->subscripts = subscripts;
    definition->filter = expr_bool(pool, true);
    definition->values = COPY_ARRAY(arena, const Expr *, &read, 1);
    VEC_PUSH(arena, group->arrays, output);
    VEC_PUSH(arena, group->definitions, definition);
    VEC_PUSH(arena, preparer->groups, group);
    VEC_PUSH(arena, preparer->arrays, output);
    VEC_PUSH(arena, preparer->arguments, (Argument){.array = output});
}

static bool uses_only_prepared(const Algorithm *algorithm, const Preparation *preparation,
                               const Expr *expr)
{
    EACH (argument, algorithm->arguments)
        if (argument.variable && !preparation->is_prepared[argument_at] &&
            expr_uses(algorithm->pool->arena, expr, argument.variable))
            return false;
    return true;
}

const Algorithm *preparer_create(const Algorithm *algorithm, const Preparation *preparation)
{
    Arena *arena = algorithm->pool->arena;
    Algorithm preparer = {algorithm->name, algorithm->source, .pool = algorithm->pool,
                          .scope = algorithm->scope};
    EACH (argument, algorithm->arguments)
        if (preparation->is_prepared[argument_at])
            VEC_PUSH(arena, preparer.arguments, argument);
    EACH (requirement, algorithm->requirements)
        if (uses_only_prepared(algorithm, preparation, requirement.condition))
            VEC_PUSH(arena, preparer.requirements, requirement);
    EACH (array, algorithm->arrays)
        if (preparation->is_fixed[array->id])
            VEC_PUSH(arena, preparer.arrays, array);
    EACH (group, algorithm->groups)
        if (preparation->is_fixed[group->arrays.items[0]->id])
            VEC_PUSH(arena, preparer.groups, group);
    EACH (held, preparation->held)
        add_output(&preparer, held, algorithm->arrays.items[held->source]);
    return algorithm_renumber(&preparer);
}

int argument_place(const Algorithm *algorithm, const Preparation *preparation, int argument)
{
    const bool *is_prepared = preparation->is_prepared;
    if (is_prepared[argument] && algorithm->arguments.items[argument].array)
        return -1;
    int place = 0;
    EACH (other, algorithm->arguments)
        place += is_prepared[other_at]
                     ? is_prepared[argument] && other.variable && other_at < argument
                     : is_prepared[argument] || other_at < argument;
    return place;
}

const Bounds *bounds_of_call(Arena *arena, const Bounds *bounds, const Preparation *preparation)
{
    if (!preparation)
        return bounds;
    Bounds *seen = COPY_ARRAY(arena, Bounds, bounds, 1);
    Algorithm *algorithm = COPY_ARRAY(arena, Algorithm, bounds->algorithm, 1);
    seen->algorithm = algorithm;
    algorithm->arguments.count = algorithm->arguments.capacity = 0;
    for (int prepared = 0; prepared < 2; prepared++)
        EACH (argument, bounds->algorithm->arguments)
            if (preparation->is_prepared[argument_at] == prepared && !(prepared && argument.array))
                VEC_PUSH(arena, algorithm->arguments, argument);
    EACH (held, preparation->held)
        VEC_PUSH(arena, algorithm->arguments, (Argument){.array = &held->buffer});
    return seen;
}
