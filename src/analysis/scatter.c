/* Turns a reduction that tests a key against its own subscript into an update at that key. */
#include "analysis/regrouper.h"
#include "analysis/restate.h"

/* Whether a step changes nothing unless the test holds. */
static bool is_decisive(const Regrouper *regrouper, const Expr *test)
{
    ExprPool *pool = regrouper->pool;
    const Definition *definition = regrouper->definition;
    Sorted tests = {0};
    regrouper_sort(regrouper, definition->filter, OPERATION_AND, 0, &tests);
    EACH (conjunct, tests.inner)
        if (conjunct == test)
            return true;
    const Expr *term = definition->values[0], *no = expr_bool(pool, false);
    Sorted factors = {0};
    if (definition->combine == COMBINE_SUM && !definition->is_float_sum)
        regrouper_sort(regrouper, term, OPERATION_MUL, 0, &factors);
    else
        VEC_PUSH(pool->arena, factors.inner, term);
    EACH (factor, factors.inner)
        if (regrouper_where(pool, factor, expr_bool(pool, true), test, no) ==
            regrouper_identity(regrouper, term->type))
            return true;
    return false;
}

/* The test `key == bin`, for a pure variable. */
typedef struct {
    const Expr *test, *key;
} KeyTest;

static bool uses_pure(const Regrouper *regrouper, const Expr *expr, unsigned dimensions)
{
    EACH (variable, regrouper->definition->pure)
        if (dimensions >> variable_at & 1 && expr_uses(regrouper->arena, expr, variable))
            return true;
    return false;
}

/* A decisive one, whose key uses none of the dimensions; else it has no test. */
static KeyTest find_test(const Regrouper *regrouper, int along, unsigned dimensions)
{
    Translator *translator = regrouper->bounds->translator;
    const Expr *own = regrouper->definition->subscripts[along];
    EACH (step, regrouper->definition->steps)
        if (uses_pure(regrouper, step.start, 1U << along) ||
            uses_pure(regrouper, step.end, 1U << along))
            return (KeyTest){0};
    Exprs parts = definition_parts(regrouper->arena, regrouper->definition);
    EACH (part, parts)
        for (int side = 0; side < 2 && expr_is_operation(part, OPERATION_EQ); side++) {
            const Expr *key = part->operands[side], *other = part->operands[1 - side];
            if (scalar_type_is_integer(other->type) && !other->has_read &&
                uses_pure(regrouper, other, 1U << along) &&
                translate(translator, other) == translate(translator, own) &&
                !uses_pure(regrouper, key, dimensions) && is_decisive(regrouper, part))
                return (KeyTest){part, key};
        }
    return (KeyTest){0};
}

/* Returns a bit for each dimension that has a test, if `bin` has. No key uses such a dimension. */
static unsigned find_tests(const Regrouper *regrouper, const Variable *bin, KeyTest *tests)
{
    Variables pure = regrouper->definition->pure;
    int first = 0;
    while (pure.items[first] != bin)
        first++;
    tests[first] = find_test(regrouper, first, 1U << first);
    unsigned keyed = tests[first].test ? 1U << first : 0;
    for (int along = 0; keyed && along < pure.count; along++) {
        if (along == first || uses_pure(regrouper, tests[first].key, 1U << along))
            continue;
        tests[along] = find_test(regrouper, along, ~0U);
        keyed |= tests[along].test ? 1U << along : 0;
    }
    return keyed;
}

static const Expr *lies_within(const Regrouper *regrouper, Domain domain, const Expr *place,
                               Interval interval)
{
    ExprPool *pool = regrouper->pool;
    const Expr *above =
        regrouper_at_most(regrouper, domain, index_restate(pool, interval.start), place);
    const Expr *last =
        index_restate(pool, index_offset(regrouper->bounds->affine, interval.end, -1));
    return both(pool, above, regrouper_at_most(regrouper, domain, place, last));
}

/* The key now comes ahead of the tests that guard its reads, so it needs a value where they fail.
 * NULL if a reduction in it stands in the way. */
static const Expr *defined_everywhere(const Regrouper *regrouper, const Expr *key)
{
    ExprPool *pool = regrouper->pool;
    Map guarded = {.arena = regrouper->arena};
    Exprs parts = {0};
    bool reduces = false;
    expr_collect(key, &(Map){.arena = regrouper->arena}, &parts);
    EACH (part, parts) {
        reduces |= part->kind == EXPR_REDUCE;
        if (part->kind == EXPR_READ && !expr_is_true(read_mask(pool, part)))
            map_put(&guarded, part,
                    expr_select(pool, read_mask(pool, part), part,
                                expr_constant(pool, part->type, (Scalar){0})));
    }
    if (!guarded.count)
        return key;
    return reduces ? NULL : expr_instantiate(pool, key, &guarded, expr_bool(pool, true));
}

Extraction definition_scatter(const Bounds *bounds, const Definition *definition,
                              const Variable *bin, const char *name, Span span)
{
    Regrouper regrouper;
    const char *obstacle = regrouper_start(&regrouper, bounds, definition);
    KeyTest tests[MAX_RANK] = {0};
    unsigned keyed = obstacle ? 0 : find_tests(&regrouper, bin, tests);
    if (!keyed)
        return obstructed(
            obstacle ? obstacle
                     : "no test such as `where label[i] == k` picks one element for each step",
            definition->span);
    ExprPool *pool = regrouper.pool;
    Arena *arena = regrouper.arena;
    Domain domain = regrouper.domain;
    EACH (step, definition->steps)
        domain = domain_step(domain, step, (Hull){0});
    const Box *box = bounds_checked_box(bounds, regrouper.array);
    const Expr *term = regrouper_wide_term(&regrouper), *yes = expr_bool(pool, true), *inside = yes;

    Group *group = NEW(arena, Group);
    group->repeat = definition->group->repeat;
    Array *array = NEW(arena, Array);
    *array = (Array){ARRAY_INTERMEDIATE, name,      span,           pool->array_count++,
                     term->type,         box->rank, .group = group, .box = box};
    VEC_PUSH(arena, group->arrays, array);
    Definition *clearing =
        regrouper_add_definition(&regrouper, group, definition, 0,
                                 NEW_ARRAY(arena, const Expr *, box->rank), &(Map){.arena = arena});
    clearing->values = one_value(arena, regrouper_identity(&regrouper, term->type));
    Map renamed = {.arena = arena};
    const Expr **subscripts = NEW_ARRAY(arena, const Expr *, box->rank);
    Definition *update =
        regrouper_add_definition(&regrouper, group, definition, keyed, subscripts, &renamed);
    update->steps.count = update->steps.capacity = definition->steps.count;
    update->steps.items =
        steps_renew(pool, definition->steps.items, definition->steps.count, &renamed);
    update->combine = definition->combine;
    for (int i = 0; i < box->rank; i++) {
        if (!tests[i].test)
            continue;
        const Expr *key = defined_everywhere(&regrouper, tests[i].key);
        if (!key)
            return obstructed("its key has a reduction, and is guarded by another test",
                              definition->span);
        const Expr *place = translate_stand_in(bounds->translator, key);
        const Expr *holds = expr_instantiate(
            pool, lies_within(&regrouper, domain, place, box->intervals[i]), &renamed, yes);
        inside = both(pool, inside, holds);
        subscripts[i] = expr_instantiate(pool, place, &renamed, yes);
        map_put(&renamed, tests[i].key, expr_instantiate(pool, tests[i].key, &renamed, yes));
        map_put(&renamed, definition->subscripts[i], subscripts[i]);
        map_put(&renamed, tests[i].test, holds);
    }
    update->filter =
        both(pool, inside, expr_instantiate(pool, definition->filter, &renamed, inside));
    update->values = one_value(arena, expr_instantiate(pool, term, &renamed, inside));
    return (Extraction){
        group,
        regrouper_reader(&regrouper, read_make(pool, array, definition->subscripts, yes, 0))};
}
