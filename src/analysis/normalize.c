/* Gives a step whose range moves from one element to the next, or is clipped, a range that is the
 * same for all of them. */
#include "analysis/regrouper.h"
#include "analysis/restate.h"

/* The operands of nested minima or maxima, each with what is added to those. */
static void list_sides(ExprPool *pool, const Expr *bound, Operation operation, Exprs *sides)
{
    bool is_offset =
        (expr_is_operation(bound, OPERATION_ADD) || expr_is_operation(bound, OPERATION_SUB)) &&
        bound->operands[1]->kind == EXPR_CONSTANT;
    const Expr *inner = is_offset ? bound->operands[0] : bound;
    if (bound->invariant || !expr_is_operation(inner, operation)) {
        VEC_PUSH(pool->arena, *sides, bound);
        return;
    }
    for (int i = 0; i < 2; i++)
        list_sides(pool,
                   is_offset
                       ? expr_binary(pool, bound->operation, inner->operands[i], bound->operands[1])
                       : inner->operands[i],
                   operation, sides);
}

Exprs step_origins(ExprPool *pool, Step step)
{
    Exprs origins = {0};
    list_sides(pool, step.start, OPERATION_MAX, &origins);
    return origins;
}

/* The tightest that any side gives for all the elements, counted from the origin; or NULL. */
static const Index *common_bound(const Regrouper *regrouper, Exprs sides, const Index *origin,
                                 bool is_end)
{
    Affine *affine = regrouper->bounds->affine;
    Translator *translator = regrouper->bounds->translator;
    const Index *bound = NULL;
    EACH (side, sides) {
        if (range_radius(translate_range(translator, side)) > MAX_COORDINATE ||
            translate_is_wide(translator, side))
            return NULL;
        Hull hull =
            domain_hull(regrouper->domain, index_sub(affine, translate(translator, side), origin));
        const Index *own = is_end ? hull.most : hull.least;
        if (own)
            bound = !bound ? own : (is_end ? index_min : index_max)(affine, bound, own);
    }
    return bound ? facts_simplify(affine, regrouper->domain.facts, bound) : NULL;
}

static const char *find_obstacle(const Regrouper *regrouper, Step step)
{
    if (step.start->invariant && step.end->invariant)
        return "its range is the same for every element already";
    EACH (other, regrouper->definition->steps)
        if (regrouper_uses_steps(regrouper, other.start, 0) ||
            regrouper_uses_steps(regrouper, other.end, 0))
            return "one of its ranges uses another of its variables";
    return NULL;
}

Extraction definition_normalize(const Bounds *bounds, const Definition *definition, int number,
                                const Expr *origin)
{
    Regrouper regrouper;
    Step step = definition->steps.items[number];
    const char *obstacle = regrouper_start(&regrouper, bounds, definition);
    if (obstacle || (obstacle = find_obstacle(&regrouper, step)))
        return obstructed(obstacle, definition->span);
    ExprPool *pool = regrouper.pool;
    Exprs starts = step_origins(pool, step), ends = {0};
    list_sides(pool, step.end, OPERATION_MIN, &ends);
    const Index *zero = translate(bounds->translator, origin);
    const Index *start = common_bound(&regrouper, starts, zero, false),
                *end = common_bound(&regrouper, ends, zero, true);
    if (!start || !end)
        return obstructed("its range may lie very far out", definition->span);

    Definition *result = COPY_ARRAY(regrouper.arena, Definition, definition, 1);
    result->steps.items =
        COPY_ARRAY(regrouper.arena, Step, definition->steps.items, definition->steps.count);
    result->steps.items[number] =
        (Step){step.variable, index_restate(pool, start), index_restate(pool, end)};
    Map renamed = {.arena = regrouper.arena};
    Step *steps = steps_renew(pool, result->steps.items, result->steps.count, &renamed);
    translate_variable(
        bounds->translator, steps[number].variable,
        (Range){start->range.least, wide_max(end->range.most - 1, start->range.least)});
    const Expr *value =
        expr_binary(pool, OPERATION_ADD, origin, expr_variable(pool, steps[number].variable));
    map_put(&renamed, expr_variable(pool, step.variable), value);

    Domain domain = domain_step(regrouper.domain, steps[number], (Hull){0});
    const Expr *inside = expr_bool(pool, true);
    EACH (side, starts)
        inside = both(pool, inside, regrouper_at_most(&regrouper, domain, side, value));
    EACH (side, ends)
        inside =
            both(pool, inside, regrouper_at_most(&regrouper, domain, plus(pool, value, 1), side));
    result->steps.items = steps;
    result->steps.capacity = result->steps.count;
    result->filter =
        both(pool, inside, expr_instantiate(pool, definition->filter, &renamed, inside));
    result->values =
        one_value(regrouper.arena, expr_instantiate(pool, definition->values[0], &renamed, inside));
    return (Extraction){.reader = result};
}
