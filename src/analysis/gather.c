/* Turns an update that sends each step to an element into one in which each element takes its own
 * steps, as `f[y + r] += a[y] for y in 0..H, r in 0..3` becomes
 * `f[y] += a[y - r] for r in 0..3 where 0 <= y - r < H`. */
#include "analysis/regrouper.h"
#include "analysis/restate.h"

#include <math.h>

enum { MOST_STRIDE = 1 << 16 };

typedef struct {
    Regrouper regrouper; /* of the new definition */
    const Definition *old;
    Definition *new;
    const Box *box;
    const Expr **subscripts;
    Map values;          /* by old variable that has gone: what it is in the new ones */
    const Expr *divides; /* where those are whole numbers */
    bool reorders;
} Gatherer;

static const Expr *apply(const Gatherer *gatherer, Operation operation, const Expr *a, int64_t b)
{
    ExprPool *pool = gatherer->regrouper.pool;
    return expr_binary(pool, operation, a, expr_index(pool, b));
}

static const Expr *variable_of(const Gatherer *gatherer, const Step *step)
{
    return expr_variable(gatherer->regrouper.pool, step->variable);
}

/* Gives the dimension a pure variable, named after the step. */
static const Expr *make_pure(Gatherer *gatherer, int dimension, const Step *step)
{
    const Variable *variable =
        variable_create(gatherer->regrouper.pool, VARIABLE_PURE, step->variable->name, TYPE_INDEX,
                        step->variable->span);
    translate_variable(gatherer->regrouper.bounds->translator, variable,
                       range_around_zero(MAX_COORDINATE));
    return gatherer->subscripts[dimension] = expr_variable(gatherer->regrouper.pool, variable);
}

static int64_t constant_length(const Gatherer *gatherer, const Step *step)
{
    Translator *translator = gatherer->regrouper.bounds->translator;
    const Index *length = index_sub(translator_affine(translator), translate(translator, step->end),
                                    translate(translator, step->start));
    return index_is_constant(length) ? length->constant : INT64_MAX;
}

/* `f[v // n]`: the step keeps its place, and runs over the n values that share an element. */
static bool solve_quotient(Gatherer *gatherer, int dimension, Step *kept)
{
    ExprPool *pool = gatherer->regrouper.pool;
    const Expr *subscript = gatherer->old->subscripts[dimension];
    if (!expr_is_operation(subscript, OPERATION_FLOORDIV) ||
        subscript->operands[0]->kind != EXPR_VARIABLE ||
        subscript->operands[1]->kind != EXPR_CONSTANT)
        return false;
    const Step *step = definition_step(gatherer->old, subscript->operands[0]->variable);
    int64_t divisor = subscript->operands[1]->constant.i;
    if (!step || divisor < 1 || divisor > MOST_STRIDE / 16)
        return false;
    Variable *part = variable_create(pool, VARIABLE_STEP,
                                     arena_format(pool->arena, "%s_part", step->variable->name),
                                     TYPE_INDEX, step->variable->span);
    part->reverse = step->variable->reverse;
    translate_variable(gatherer->regrouper.bounds->translator, part, (Range){0, divisor - 1});
    kept[step - gatherer->old->steps.items] =
        (Step){part, expr_index(pool, 0), subscript->operands[1]};
    const Expr *first =
        apply(gatherer, OPERATION_MUL, make_pure(gatherer, dimension, step), divisor);
    map_put(&gatherer->values, variable_of(gatherer, step),
            expr_binary(pool, OPERATION_ADD, first, expr_variable(pool, part)));
    return true;
}

/* `f[c * v + rest]`, for the longest step v in it. If the rest has just one more, which takes no
 * more than c values, that is the remainder. */
static bool solve_sum(Gatherer *gatherer, int dimension)
{
    ExprPool *pool = gatherer->regrouper.pool;
    Translator *translator = gatherer->regrouper.bounds->translator;
    Affine *affine = translator_affine(translator);
    const Index *form = translate(translator, gatherer->old->subscripts[dimension]);
    const Step *solved = NULL, *other = NULL;
    int count = 0;
    EACH (step, gatherer->old->steps) {
        if (!index_uses(form, translate(translator, variable_of(gatherer, &step))))
            continue;
        const Step *own = &gatherer->old->steps.items[step_at];
        bool is_longer =
            !solved || constant_length(gatherer, own) > constant_length(gatherer, solved);
        other = is_longer ? solved : own;
        solved = is_longer ? own : solved;
        count++;
    }
    if (!solved)
        return false;
    const Index *symbol = translate(translator, variable_of(gatherer, solved));
    int64_t stride = index_coefficient(form, symbol);
    const Index *rest = index_add_scaled(affine, form, -stride, symbol);
    if (index_uses(rest, symbol) || stride < -MOST_STRIDE || stride > MOST_STRIDE)
        return false;
    const Index *digit = count == 2 ? translate(translator, variable_of(gatherer, other)) : NULL;
    bool has_digit = digit && other->start->invariant && stride > 1 &&
                     constant_length(gatherer, other) <= stride &&
                     !index_uses(index_sub(affine, rest, digit), digit);
    if (has_digit)
        rest =
            index_add(affine, index_sub(affine, rest, digit), translate(translator, other->start));
    const Expr *distance = make_pure(gatherer, dimension, solved);
    if (rest != index_constant(affine, 0))
        distance = expr_binary(pool, OPERATION_SUB, distance, index_restate(pool, rest));
    const Expr *remainder = apply(gatherer, OPERATION_MOD, distance, stride);
    map_put(&gatherer->values, variable_of(gatherer, solved),
            stride == 1    ? distance
            : stride == -1 ? expr_unary(pool, OPERATION_NEG, distance)
                           : apply(gatherer, OPERATION_FLOORDIV, distance, stride));
    if (has_digit)
        map_put(&gatherer->values, variable_of(gatherer, other),
                expr_binary(pool, OPERATION_ADD, remainder, other->start));
    else if (stride != 1 && stride != -1)
        gatherer->divides =
            both(pool, gatherer->divides, apply(gatherer, OPERATION_EQ, remainder, 0));
    gatherer->reorders |= count > 1 && !has_digit;
    return true;
}

static bool is_near(Translator *translator, const Expr *index)
{
    return !index->has_read && !translate_is_wide(translator, index) &&
           range_radius(translate_range(translator, index)) <= MAX_COORDINATE;
}

/* Whether it reads its own arrays: with a dimension, at another subscript there than it writes. */
static bool reads_own(const Definition *definition, Exprs parts, int dimension)
{
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->array->group == definition->group &&
            (dimension < 0 || part->operands[dimension] != definition->subscripts[dimension]))
            return true;
    return false;
}

/* Whether the subscript is all that ties its steps to the array. */
static bool may_solve(const Bounds *bounds, const Definition *definition, Exprs parts,
                      int dimension)
{
    Arena *arena = bounds->algorithm->pool->arena;
    const Expr *const *subscripts = definition->subscripts;
    EACH (step, definition->steps)
        for (int i = 0; i < definition->group->arrays.items[0]->rank; i++)
            if (i != dimension && expr_uses(arena, subscripts[i], step.variable) &&
                expr_uses(arena, subscripts[dimension], step.variable))
                return false;
    return is_near(bounds->translator, subscripts[dimension]) &&
           !reads_own(definition, parts, dimension);
}

static const char *find_obstacle(const Bounds *bounds, const Definition *definition, Exprs parts)
{
    const Array *array = definition->group->arrays.items[0];
    if (array->state || array->window || !bounds_checked_box(bounds, array))
        return "it is a state, or has no box of its own";
    EACH (part, parts)
        if (part->kind == EXPR_CHECK)
            return "a subscript in it is checked as the kernel runs";
    EACH (step, definition->steps)
        if (step.excess || !is_near(bounds->translator, step.start) ||
            !is_near(bounds->translator, step.end))
            return "a range depends on data, or may lie very far out";
    return NULL;
}

/* The old steps that have gone must still be inside their ranges. */
static const Expr *steps_inside(const Gatherer *gatherer)
{
    const Regrouper *regrouper = &gatherer->regrouper;
    ExprPool *pool = regrouper->pool;
    const Expr *inside = gatherer->divides, *always = expr_bool(pool, true);
    Domain domain = domain_of_box(regrouper->bounds->translator, regrouper->bounds->facts,
                                  gatherer->new, *gatherer->box);
    EACH (step, gatherer->new->steps)
        domain = domain_step(domain, step, (Hull){0});
    EACH (step, gatherer->old->steps) {
        const Expr *value = map_get(&gatherer->values, variable_of(gatherer, &step));
        if (!value)
            continue;
        const Expr *start = expr_instantiate(pool, step.start, &gatherer->values, always),
                   *end = expr_instantiate(pool, step.end, &gatherer->values, always);
        inside = both(pool, inside, regrouper_at_most(regrouper, domain, start, value));
        inside =
            both(pool, inside, regrouper_at_most(regrouper, domain, plus(pool, value, 1), end));
    }
    return inside;
}

/* False if the range of one that is kept rests on one that has gone. */
static bool keep_steps(Gatherer *gatherer, const Step *kept)
{
    Arena *arena = gatherer->regrouper.arena;
    gatherer->new->steps.count = gatherer->new->steps.capacity = 0;
    for (const Step *step = kept; step < kept + gatherer->old->steps.count; step++) {
        if (map_get(&gatherer->values, variable_of(gatherer, step)))
            continue;
        EACH (gone, gatherer->old->steps)
            if (map_get(&gatherer->values, variable_of(gatherer, &gone)) &&
                (expr_uses(arena, step->start, gone.variable) ||
                 expr_uses(arena, step->end, gone.variable)))
                return false;
        VEC_PUSH(arena, gatherer->new->steps, *step);
    }
    return true;
}

Extraction definition_gather(const Bounds *bounds, const Definition *definition, bool *reorders)
{
    ExprPool *pool = bounds->algorithm->pool;
    Arena *arena = pool->arena;
    const Array *array = definition->group->arrays.items[0];
    Exprs parts = definition_parts(arena, definition);
    const char *obstacle = find_obstacle(bounds, definition, parts);
    if (obstacle)
        return obstructed(obstacle, definition->span);
    Definition *new = COPY_ARRAY(arena, Definition, definition, 1);
    Gatherer gatherer = {{bounds, pool, arena, new, array},
                         definition,
                         new,
                         bounds_checked_box(bounds, array),
                         COPY_ARRAY(arena, const Expr *, definition->subscripts, array->rank),
                         {.arena = arena},
                         expr_bool(pool, true)};
    Step *kept = COPY_ARRAY(arena, Step, definition->steps.items, definition->steps.count);
    new->subscripts = gatherer.subscripts;
    new->pure = (Variables){0};
    for (int i = 0; i < array->rank; i++) {
        const Variable *old = definition_pure_variable(definition, i);
        bool is_new = !old && may_solve(bounds, definition, parts, i) &&
                      (solve_quotient(&gatherer, i, kept) || solve_sum(&gatherer, i));
        EACH (variable, new->pure)
            old = variable == old ? NULL : old;
        if (old || is_new)
            VEC_PUSH(arena, new->pure, gatherer.subscripts[i]->variable);
    }
    if (!gatherer.values.count)
        return obstructed("no subscript can become a pure variable", definition->span);
    if (!keep_steps(&gatherer, kept))
        return obstructed("a range uses a variable that picks the element", definition->span);
    if (gatherer.reorders &&
        (definition->combine == COMBINE_NONE || reads_own(definition, parts, -1)))
        return obstructed("several steps meet at one element, and their order matters",
                          definition->span);

    const Expr *inside = steps_inside(&gatherer);
    /* Its own element is read at the new subscripts, not at forms that only equal them. */
    for (int i = 0; i < array->rank; i++)
        if (definition_pure_variable(new, i))
            map_put(&gatherer.values, definition->subscripts[i], new->subscripts[i]);
    for (int i = 0; i < array->rank; i++)
        if (!definition_pure_variable(new, i))
            gatherer.subscripts[i] =
                expr_instantiate(pool, definition->subscripts[i], &gatherer.values, inside);
    const Expr **values = NEW_ARRAY(arena, const Expr *, definition->group->arrays.count);
    for (int i = 0; i < definition->group->arrays.count; i++)
        values[i] = expr_instantiate(pool, definition->values[i], &gatherer.values, inside);
    new->values = values;
    new->filter =
        both(pool, inside, expr_instantiate(pool, definition->filter, &gatherer.values, inside));
    *reorders = gatherer.reorders;
    return (Extraction){.reader = new};
}

const Definition *definition_take_first(ExprPool *pool, const Definition *update,
                                        const Definition *first)
{
    const Array *array = update->group->arrays.items[0];
    if (update->pure.count < array->rank || update->steps.count ||
        update->combine != COMBINE_NONE || first->steps.count || update->group->arrays.count > 1 ||
        reads_own(update, definition_parts(pool->arena, update), -1))
        return NULL;
    Exprs parts = definition_parts(pool->arena, first);
    EACH (part, parts)
        if (part->kind == EXPR_CHECK)
            return NULL;
    Map renamed = {.arena = pool->arena};
    for (int i = 0; i < array->rank; i++)
        map_put(&renamed, first->subscripts[i], update->subscripts[i]);
    const Expr *before = expr_instantiate(pool, first->values[0], &renamed,
                                          expr_unary(pool, OPERATION_NOT, update->filter));
    Definition *whole = COPY_ARRAY(pool->arena, Definition, update, 1);
    whole->values =
        one_value(pool->arena, strict_select(pool, update->filter, update->values[0], before));
    whole->filter = expr_bool(pool, true);
    return whole;
}

/* A sum of its own starts from +0, which would turn an element that is -0 into +0. */
static bool may_lose_zero_sign(const Definition *update)
{
    const Definition *first = update->group->definitions.items[0];
    const Expr *start = first->values[0];
    return update->combine == COMBINE_SUM && scalar_type_is_float(start->type) &&
           (update->number > 1 || first->steps.count || start->kind != EXPR_CONSTANT ||
            (start->constant.f == 0 && signbit(start->constant.f)));
}

Extraction definition_extract_steps(const Bounds *bounds, const Definition *update,
                                    const char *name, Span span)
{
    ExprPool *pool = bounds->algorithm->pool;
    const Array *array = update->group->arrays.items[0];
    bool is_half = scalar_type_is_float(array->type) && scalar_type_bytes(array->type) < 4;
    if (update->pure.count < array->rank)
        return obstructed("a subscript is not a pure variable, so `gather` it first", update->span);
    if (!update->steps.count || update->combine == COMBINE_NONE || is_half ||
        update->group->arrays.count > 1 ||
        reads_own(update, definition_parts(pool->arena, update), -1))
        return obstructed("this update does more than add its steps, or the like, to each element",
                          update->span);
    if (may_lose_zero_sign(update))
        return obstructed("a sum of floats must start from a constant, so add the rest afterwards",
                          update->span);
    EACH (step, update->steps)
        if (step_reads(step) || step.excess)
            return obstructed("a range depends on data, or may lie very far out", update->span);
    Map renamed = {.arena = pool->arena};
    Step *steps = steps_renew(pool, update->steps.items, update->steps.count, &renamed);
    Definition *whole =
        COPY_ARRAY(pool->arena, Definition, definition_replace(pool, update, &renamed), 1);
    whole->steps.items = steps;
    whole->values = one_value(pool->arena, definition_value(pool, whole, 0));
    whole->steps.count = whole->steps.capacity = 0;
    whole->filter = expr_bool(pool, true);
    whole->is_float_sum = false;
    NestedReductions all = definition_nested_reductions(pool->arena, whole);
    if (!all.count || all.items[0].expr != whole->values[0])
        return obstructed("it has no steps", update->span);
    return definition_extract(bounds, whole, all.items, name, span);
}
