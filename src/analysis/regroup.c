#include "analysis/regroup.h"

#include "analysis/restate.h"
#include "analysis/steps.h"
#include "analysis/strict.h"

typedef struct {
    const Bounds *bounds;
    ExprPool *pool;
    Arena *arena;
    const Definition *definition;
    const Array *array;
    Domain domain; /* of its pure variables */
} Regrouper;

static const char SEVERAL_VARIABLES[] =
    "it has several variables, so `factor` the last from it first";

/* Why none of these can be done, or NULL. */
static const char *regrouper_start(Regrouper *regrouper, const Bounds *bounds,
                                   const Definition *definition)
{
    ExprPool *pool = bounds->algorithm->pool;
    const Array *array = definition->group->arrays.items[0];
    const Box *box = bounds_checked_box(bounds, array);
    if (definition->number || !definition->steps.count || !box)
        return "this is not a reduction that makes up a whole first definition";
    if (definition->group->arrays.count > 1 || combine_is_search(definition->combine))
        return "it is a search, or the reduction of a tuple";
    EACH (step, definition->steps)
        if (step_reads(step) || step.excess)
            return "a range depends on data, or may lie very far out";
    Exprs parts = definition_parts(pool->arena, definition);
    EACH (part, parts)
        if (part->kind == EXPR_CHECK)
            return "a subscript in it is checked as the kernel runs";
    *regrouper = (Regrouper){
        bounds,     pool,  pool->arena,
        definition, array, domain_of_box(bounds->translator, bounds->facts, definition, *box)};
    return NULL;
}

static Extraction obstructed(const Definition *definition, const char *obstacle)
{
    return (Extraction){.obstacle = obstacle, .cause = definition->span};
}

static const Expr *both(ExprPool *pool, const Expr *a, const Expr *b)
{
    return expr_binary(pool, OPERATION_AND, a, b);
}

static const Expr *plus(ExprPool *pool, const Expr *index, int64_t offset)
{
    return expr_binary(pool, OPERATION_ADD, index, expr_index(pool, offset));
}

static const Expr *const *one_value(Arena *arena, const Expr *value)
{
    return COPY_ARRAY(arena, const Expr *, &value, 1);
}

/* The expression, with the replacements, where the mask holds. */
static const Expr *where(ExprPool *pool, const Expr *expr, const Expr *mask, const Expr *old,
                         const Expr *new)
{
    Map replaced = {.arena = pool->arena};
    if (old)
        map_put(&replaced, old, new);
    return expr_instantiate(pool, expr, &replaced, mask);
}

/* `a <= b`, or the constant true where that is certain. */
static const Expr *at_most(const Regrouper *regrouper, Domain domain, const Expr *a, const Expr *b)
{
    const Bounds *bounds = regrouper->bounds;
    const Index *low = translate(bounds->translator, a), *high = translate(bounds->translator, b);
    const Index *least = domain_hull(domain, index_sub(bounds->affine, high, low)).least;
    return least && facts_prove(bounds->affine, domain.facts, index_constant(bounds->affine, 0),
                                least)
               ? expr_bool(regrouper->pool, true)
               : expr_binary(regrouper->pool, OPERATION_LE, a, b);
}

static const Expr *has_steps(const Regrouper *regrouper, Domain domain, Step step)
{
    return at_most(regrouper, domain, plus(regrouper->pool, step.start, 1), step.end);
}

/* Steps with variables of their own, since another of them may now be the one that runs are along.
 */
static Step *renew_steps(ExprPool *pool, const Step *steps, int count, Map *renamed)
{
    Step *fresh = COPY_ARRAY(pool->arena, Step, steps, count);
    int64_t weight;
    int run = steps_choose_run(steps, count, &weight);
    for (int i = 0; i < count; i++) {
        const Variable *old = steps[i].variable;
        Variable *variable = variable_create(pool, VARIABLE_STEP, old->name, old->type, old->span);
        variable->reverse = old->reverse;
        variable->run_weight = i == run ? weight : 0;
        fresh[i].variable = variable;
        fresh[i].start = expr_instantiate(pool, steps[i].start, renamed, expr_bool(pool, true));
        fresh[i].end = expr_instantiate(pool, steps[i].end, renamed, expr_bool(pool, true));
        const Expr *name = expr_variable(pool, old);
        map_put(renamed, name, expr_variable(pool, variable));
    }
    return fresh;
}

/* The definition, as one with no steps. */
static const Definition *defined_as(const Regrouper *regrouper, const Expr *value)
{
    Definition *reader = COPY_ARRAY(regrouper->arena, Definition, regrouper->definition, 1);
    reader->steps.count = reader->steps.capacity = 0;
    reader->filter = expr_bool(regrouper->pool, true);
    reader->combine = COMBINE_NONE;
    reader->is_float_sum = false;
    if (regrouper->definition->is_float_sum)
        value = expr_convert(regrouper->pool, OPERATION_CONVERT, sum_type(regrouper->array->type),
                             value);
    reader->values = one_value(regrouper->arena, expr_convert(regrouper->pool, OPERATION_CONVERT,
                                                              regrouper->array->type, value));
    return reader;
}

/* factor */

typedef struct {
    Exprs outer, inner;
} Sorted;

static bool uses_steps(const Regrouper *regrouper, const Expr *expr, int first)
{
    EACH (step, regrouper->definition->steps)
        if (step_at >= first && expr_uses(regrouper->arena, expr, step.variable))
            return true;
    return false;
}

/* Sorts the operands of a tree of one operation, by whether they use the inner steps. */
static void sort_operands(const Regrouper *regrouper, const Expr *expr, Operation operation,
                          int first, Sorted *sorted)
{
    enum { MOST_OPERANDS = 64 };
    bool is_inner = uses_steps(regrouper, expr, first);
    bool is_tree = expr_is_operation(expr, operation) ||
                   (expr->kind == EXPR_PRODUCT && operation == OPERATION_MUL);
    if (is_inner && is_tree && expr->height < MOST_OPERANDS &&
        sorted->inner.count + sorted->outer.count < MOST_OPERANDS)
        for (int i = 0; i < 2; i++)
            sort_operands(regrouper, expr->operands[i], operation, first, sorted);
    else if (is_inner)
        VEC_PUSH(regrouper->arena, sorted->inner, expr);
    else
        VEC_PUSH(regrouper->arena, sorted->outer, expr);
}

static const Expr *conjunction(ExprPool *pool, Exprs conditions)
{
    const Expr *all = expr_bool(pool, true);
    EACH (condition, conditions)
        all = both(pool, all, condition);
    return all;
}

/* A term of a sum, whose last multiplication is fused with the addition if they are floats. */
static const Expr *product_term(ExprPool *pool, Exprs factors)
{
    const Expr *product = factors.items[0];
    for (int i = 1; i < factors.count; i++) {
        const Expr *pair[] = {product, factors.items[i]};
        product =
            i + 1 == factors.count && scalar_type_is_float(product->type)
                ? expr_make(pool, (Expr){EXPR_PRODUCT, product->type, .count = 2, .operands = pair})
                : expr_operation(pool, OPERATION_MUL, pair);
    }
    return product;
}

/* With variables of its own, which are added to `renamed`. */
static const Expr *reduction_over(const Regrouper *regrouper, const Step *given, int count,
                                  const Expr *term, const Expr *filter, Map *renamed)
{
    ExprPool *pool = regrouper->pool;
    const Step *steps = renew_steps(pool, given, count, renamed);
    Reduction *reduction = NEW(pool->arena, Reduction);
    reduction->combine = regrouper->definition->combine;
    const Expr **operands = NEW_ARRAY(pool->arena, const Expr *, REDUCE_RANGES + 2 * count);
    operands[REDUCE_VALUE] = expr_instantiate(pool, term, renamed, expr_bool(pool, true));
    operands[REDUCE_FILTER] = expr_instantiate(pool, filter, renamed, expr_bool(pool, true));
    for (int i = 0; i < count; i++) {
        VEC_PUSH(pool->arena, reduction->steps, steps[i].variable);
        operands[REDUCE_RANGES + 2 * i] = steps[i].start;
        operands[REDUCE_RANGES + 2 * i + 1] = steps[i].end;
    }
    return expr_make(pool, (Expr){EXPR_REDUCE, term->type, .reduction = reduction,
                                  .count = REDUCE_RANGES + 2 * count, .operands = operands});
}

/* Of a reduction that stands in these steps of the reader. */
static Extraction extract_within(const Regrouper *regrouper, const Definition *reader,
                                 const Expr *inner, const Step *around, int count, const char *name,
                                 Span span)
{
    NestedReduction nested = {inner};
    VEC_PUSH(regrouper->arena, nested.elements, inner);
    for (int i = 0; i < count; i++)
        VEC_PUSH(regrouper->arena, nested.around, around[i]);
    return definition_extract(regrouper->bounds, reader, &nested, name, span);
}

Extraction definition_factor(const Bounds *bounds, const Definition *definition, int first,
                             const char *name, Span span)
{
    Regrouper regrouper;
    const char *obstacle = regrouper_start(&regrouper, bounds, definition);
    if (obstacle || !first)
        return obstructed(definition, obstacle
                                          ? obstacle
                                          : "that is its first variable, so no step would be left");
    ExprPool *pool = regrouper.pool;
    Domain domain = regrouper.domain;
    /* What leaves the inner steps must not be evaluated where there are none. */
    const Expr *taken = expr_bool(pool, true), *term = definition->values[0];
    EACH (step, definition->steps) {
        if (uses_steps(&regrouper, step.start, first) || uses_steps(&regrouper, step.end, first))
            return obstructed(definition, "one of those ranges uses another of those variables");
        if (step_at < first)
            domain = domain_step(domain, step, (Hull){0});
        else
            taken = both(pool, taken, has_steps(&regrouper, domain, step));
    }
    Sorted tests = {0}, factors = {0};
    sort_operands(&regrouper, definition->filter, OPERATION_AND, first, &tests);
    if (definition->combine == COMBINE_SUM && !tests.inner.count)
        sort_operands(&regrouper, term, OPERATION_MUL, first, &factors);
    if (factors.inner.count && factors.outer.count)
        term = product_term(pool, factors.inner);
    else
        factors.outer.count = 0;

    Map renamed = {.arena = regrouper.arena};
    Definition *outer = COPY_ARRAY(regrouper.arena, Definition, definition, 1);
    outer->steps.items = renew_steps(pool, definition->steps.items, first, &renamed);
    outer->steps.count = outer->steps.capacity = first;
    taken = expr_instantiate(pool, taken, &renamed, expr_bool(pool, true));
    outer->filter =
        both(pool, taken, expr_instantiate(pool, conjunction(pool, tests.outer), &renamed, taken));
    EACH (factor, factors.outer)
        factors.outer.items[factor_at] = expr_instantiate(pool, factor, &renamed, taken);
    const Expr *inner =
        reduction_over(&regrouper, definition->steps.items + first, definition->steps.count - first,
                       term, conjunction(pool, tests.inner), &renamed);
    VEC_PUSH(regrouper.arena, factors.outer, inner);
    outer->values = one_value(regrouper.arena, product_term(pool, factors.outer));

    return extract_within(&regrouper, outer, inner, outer->steps.items, first, name, span);
}

Extraction definition_factor_blocks(const Bounds *bounds, const Definition *definition,
                                    int64_t size, const char *name, Span span)
{
    Regrouper regrouper;
    const char *obstacle = regrouper_start(&regrouper, bounds, definition);
    if (obstacle || definition->steps.count > 1)
        return obstructed(definition, obstacle ? obstacle : SEVERAL_VARIABLES);
    ExprPool *pool = regrouper.pool;
    Arena *arena = regrouper.arena;
    Step step = definition->steps.items[0], rest = step;
    if (!step.start->invariant || !step.end->invariant)
        return obstructed(definition, "its range differs from one element to the next");
    const Expr *zero = expr_index(pool, 0), *width = expr_index(pool, size),
               *yes = expr_bool(pool, true);
    const Expr *length = expr_binary(pool, OPERATION_MAX,
                                     expr_binary(pool, OPERATION_SUB, step.end, step.start), zero);
    Step blocks = {step.variable, zero, expr_binary(pool, OPERATION_FLOORDIV, length, width)};
    rest.start = expr_binary(pool, OPERATION_ADD, step.start,
                             expr_binary(pool, OPERATION_MUL, blocks.end, width));
    const Expr *term = definition->values[0], *at = expr_variable(pool, step.variable);
    const Expr *left =
        reduction_over(&regrouper, &rest, 1, term, definition->filter, &(Map){.arena = arena});

    /* The step's own variable now counts within a block. */
    blocks = *renew_steps(pool, &blocks, 1, &(Map){.arena = arena});
    const Expr *corner =
        expr_binary(pool, OPERATION_MUL, expr_variable(pool, blocks.variable), width);
    const Expr *moved =
        expr_binary(pool, OPERATION_ADD, expr_binary(pool, OPERATION_ADD, corner, step.start), at);
    term = where(pool, term, yes, at, moved);
    const Expr *inner =
        reduction_over(&regrouper, &(Step){step.variable, zero, width}, 1, term,
                       where(pool, definition->filter, yes, at, moved), &(Map){.arena = arena});
    Extraction parts = extract_within(&regrouper, definition, inner, &blocks, 1, name, span);
    if (!parts.group)
        return parts;
    const Expr *part = expr_convert(pool, OPERATION_CONVERT, term->type, parts.read);
    const Expr *whole = reduction_over(&regrouper, &blocks, 1, part, yes, &(Map){.arena = arena});
    bool is_even = rest.start->kind == EXPR_CONSTANT && rest.start == rest.end;
    parts.reader = defined_as(
        &regrouper,
        is_even ? whole : expr_binary(pool, combine_operation(definition->combine), whole, left));
    return parts;
}

/* prefix and scatter */

/* Their sums are rounded at every step, with no runs, so floats are added in f64. */
static const Expr *wide_term(const Regrouper *regrouper)
{
    ExprPool *pool = regrouper->pool;
    const Expr *term = regrouper->definition->values[0];
    if (term->kind != EXPR_PRODUCT)
        return regrouper->definition->is_float_sum
                   ? expr_convert(pool, OPERATION_CONVERT, TYPE_F64, term)
                   : term;
    const Expr *left = expr_convert(pool, OPERATION_CONVERT, TYPE_F64, term->operands[0]);
    return expr_binary(pool, OPERATION_MUL, left,
                       expr_convert(pool, OPERATION_CONVERT, TYPE_F64, term->operands[1]));
}

static const Expr *identity_of(const Regrouper *regrouper, ScalarType type)
{
    return expr_constant(regrouper->pool, type,
                         combine_identity(regrouper->definition->combine, type));
}

/* The group's next definition, with pure variables like the model's but for some, a bit for each.
 * Those subscripts are for the caller to finish. */
static Definition *add_definition(const Regrouper *regrouper, Group *group, const Definition *model,
                                  unsigned but, const Expr **subscripts, Map *renamed)
{
    ExprPool *pool = regrouper->pool;
    Translator *translator = regrouper->bounds->translator;
    Definition *definition = NEW(pool->arena, Definition);
    *definition =
        (Definition){group, group->definitions.count, group->arrays.items[0]->span, subscripts};
    definition->filter = expr_bool(pool, true);
    EACH (old, model->pure) {
        if (but >> old_at & 1)
            continue;
        const Variable *variable =
            variable_create(pool, VARIABLE_PURE, old->name, TYPE_INDEX, old->span);
        translate_variable(translator, variable,
                           translate_variable(translator, old, RANGE_ALL)->range);
        VEC_PUSH(pool->arena, definition->pure, variable);
        subscripts[old_at] = expr_variable(pool, variable);
        map_put(renamed, model->subscripts[old_at], subscripts[old_at]);
    }
    VEC_PUSH(pool->arena, group->definitions, definition);
    return definition;
}

static void add_scan(const Regrouper *regrouper, Group *group, int along, bool reverse)
{
    ExprPool *pool = regrouper->pool;
    const Array *array = group->arrays.items[0];
    const Definition *first = group->definitions.items[0];
    const Expr **subscripts = NEW_ARRAY(pool->arena, const Expr *, array->rank);
    Definition *scan = add_definition(regrouper, group, first, 1U << along, subscripts,
                                      &(Map){.arena = pool->arena});
    const Variable *old = first->pure.items[along];
    Variable *variable = variable_create(pool, VARIABLE_STEP, old->name, TYPE_INDEX, old->span);
    variable->reverse = reverse;
    variable->run_weight = 1;
    Interval whole = array->box->intervals[along];
    Affine *affine = regrouper->bounds->affine;
    Step step = {variable, index_restate(pool, index_offset(affine, whole.start, !reverse))};
    step.end = index_restate(pool, index_offset(affine, whole.end, -reverse));
    VEC_PUSH(pool->arena, scan->steps, step);
    subscripts[along] = plus(pool, expr_variable(pool, variable), reverse ? 1 : -1);
    const Expr *prior = read_make(pool, array, subscripts, scan->filter, 0);
    subscripts[along] = expr_variable(pool, variable);
    const Expr *own = read_make(pool, array, subscripts, scan->filter, 0);
    scan->values =
        one_value(pool->arena,
                  expr_binary(pool, combine_operation(regrouper->definition->combine), prior, own));
}

/* The one dimension of the read that the step moves by 1 or -1, which is `direction`; or -1. */
static int find_moved(const Regrouper *regrouper, const Expr *read, const Variable *step,
                      int64_t *direction)
{
    Affine *affine = regrouper->bounds->affine;
    Translator *translator = regrouper->bounds->translator;
    const Expr *at = expr_variable(regrouper->pool, step), *yes = expr_bool(regrouper->pool, true);
    for (int i = 0; i < read->array->rank; i++) {
        const Expr *next =
            where(regrouper->pool, read->operands[i], yes, at, plus(regrouper->pool, at, 1));
        const Index *here = translate(translator, read->operands[i]);
        const Index *moved = index_sub(affine, translate(translator, next), here);
        *direction = moved->constant;
        if (index_is_constant(moved) && (*direction == 1 || *direction == -1))
            return i;
    }
    return -1;
}

Extraction definition_prefix(const Bounds *bounds, const Definition *definition, const char *name,
                             Span span)
{
    Regrouper regrouper;
    const char *obstacle = regrouper_start(&regrouper, bounds, definition);
    if (obstacle || definition->steps.count > 1)
        return obstructed(definition, obstacle ? obstacle : SEVERAL_VARIABLES);
    ExprPool *pool = regrouper.pool;
    Step step = definition->steps.items[0];
    const Expr *term = wide_term(&regrouper), *none = identity_of(&regrouper, term->type);
    term = expr_select(pool, definition->filter, term, none);
    if (scalar_type_is_float(term->type)) /* which settles a first NaN or -0 */
        term = expr_binary(pool, combine_operation(definition->combine), none, term);
    Extraction totals = definition_extract_part(bounds, definition, term, name, span);
    if (!totals.group || totals.is_masked)
        return obstructed(definition, totals.group ? "its terms may not be there between the ranges"
                                                   : totals.obstacle);
    int64_t direction;
    int along = find_moved(&regrouper, totals.read, step.variable, &direction);
    if (along < 0)
        return obstructed(definition, "its terms do not move one at a time with that variable");

    /* The first and last totals that an element needs, and its first term. */
    const Expr *at = expr_variable(pool, step.variable),
               *some = has_steps(&regrouper, regrouper.domain, step);
    const Expr *ends[] = {step.start, plus(pool, step.end, -1)};
    const Expr *low = where(pool, totals.read, some, at, ends[direction < 0]);
    const Expr *high = where(pool, totals.read, some, at, ends[direction > 0]);
    Interval whole = totals.read->array->box->intervals[along];
    const Expr *start = index_restate(pool, whole.start);
    const Expr *last = index_restate(pool, index_offset(bounds->affine, whole.end, -1));
    bool is_prefix =
        expr_is_true(at_most(&regrouper, regrouper.domain, low->operands[along], start));
    bool is_suffix = !is_prefix && expr_is_true(at_most(&regrouper, regrouper.domain, last,
                                                        high->operands[along]));
    const Expr *value = is_suffix ? low : high;
    if (!is_prefix && !is_suffix) {
        if (definition->combine != COMBINE_SUM || definition->is_float_sum)
            return obstructed(
                definition,
                "both ends of its range move, and only a sum of integers can take terms out again");
        value = expr_binary(pool, OPERATION_SUB, high, low);
        value = expr_binary(pool, OPERATION_ADD, value,
                            where(pool, term, some, at, ends[direction < 0]));
    }
    add_scan(&regrouper, (Group *)totals.group, along, is_suffix);
    totals.reader = defined_as(&regrouper, expr_select(pool, some, value, none));
    return totals;
}

/* Whether a step changes nothing unless the test holds. */
static bool is_decisive(const Regrouper *regrouper, const Expr *test)
{
    ExprPool *pool = regrouper->pool;
    const Definition *definition = regrouper->definition;
    Sorted tests = {0};
    sort_operands(regrouper, definition->filter, OPERATION_AND, 0, &tests);
    EACH (conjunct, tests.inner)
        if (conjunct == test)
            return true;
    const Expr *term = definition->values[0], *no = expr_bool(pool, false);
    Sorted factors = {0};
    if (definition->combine == COMBINE_SUM && !definition->is_float_sum)
        sort_operands(regrouper, term, OPERATION_MUL, 0, &factors);
    else
        VEC_PUSH(pool->arena, factors.inner, term);
    EACH (factor, factors.inner)
        if (where(pool, factor, expr_bool(pool, true), test, no) ==
            identity_of(regrouper, term->type))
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
    const Expr *above = at_most(regrouper, domain, index_restate(pool, interval.start), place);
    const Expr *last =
        index_restate(pool, index_offset(regrouper->bounds->affine, interval.end, -1));
    return both(pool, above, at_most(regrouper, domain, place, last));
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
            definition,
            obstacle ? obstacle
                     : "no test such as `where label[i] == k` picks one element for each step");
    ExprPool *pool = regrouper.pool;
    Arena *arena = regrouper.arena;
    Domain domain = regrouper.domain;
    EACH (step, definition->steps)
        domain = domain_step(domain, step, (Hull){0});
    const Box *box = bounds_checked_box(bounds, regrouper.array);
    const Expr *term = wide_term(&regrouper), *yes = expr_bool(pool, true), *inside = yes;

    Group *group = NEW(arena, Group);
    group->repeat = definition->group->repeat;
    Array *array = NEW(arena, Array);
    *array = (Array){ARRAY_INTERMEDIATE, name,      span,           pool->array_count++,
                     term->type,         box->rank, .group = group, .box = box};
    VEC_PUSH(arena, group->arrays, array);
    Definition *clearing =
        add_definition(&regrouper, group, definition, 0, NEW_ARRAY(arena, const Expr *, box->rank),
                       &(Map){.arena = arena});
    clearing->values = one_value(arena, identity_of(&regrouper, term->type));
    Map renamed = {.arena = arena};
    const Expr **subscripts = NEW_ARRAY(arena, const Expr *, box->rank);
    Definition *update = add_definition(&regrouper, group, definition, keyed, subscripts, &renamed);
    update->steps.count = update->steps.capacity = definition->steps.count;
    update->steps.items =
        renew_steps(pool, definition->steps.items, definition->steps.count, &renamed);
    update->combine = definition->combine;
    for (int i = 0; i < box->rank; i++) {
        if (!tests[i].test)
            continue;
        const Expr *place = translate_stand_in(bounds->translator, tests[i].key);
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
        group, defined_as(&regrouper, read_make(pool, array, definition->subscripts, yes, 0))};
}
