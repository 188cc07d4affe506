/* Takes some of a reduction's steps in an array of their own, which its elements share. */
#include "analysis/filter.h"
#include "analysis/regrouper.h"
#include "analysis/sums.h"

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
    const Step *steps = steps_renew(pool, given, count, renamed);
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
    ScalarType type = combine_is_search(reduction->combine) ? TYPE_INDEX : term->type;
    return expr_make(pool, (Expr){EXPR_REDUCE, type, .reduction = reduction,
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
    Extraction part = definition_extract(regrouper->bounds, reader, &nested, name, span);
    if (part.group)
        ((Definition *)part.group->definitions.items[0])->is_only_compared =
            regrouper->definition->is_only_compared;
    return part;
}

static bool is_irregular(Arena *arena, const Expr *expr)
{
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = arena}, &parts);
    EACH (part, parts)
        if (scalar_type_is_float(part->type) || expr_is_operation(part, OPERATION_FLOORDIV))
            return true;
    return false;
}

/* A subscript that picks the row that the inner steps read, and that the outer steps move in some
 * irregular way, as in resampling. The new array can then go by those rows, which are `row`'s
 * values. Returns the one that is read, or NULL; `inner` is put in terms of `row`. */
static const Expr *find_row(const Regrouper *regrouper, const Definition *outer, const Expr **inner,
                            Step *row)
{
    ExprPool *pool = regrouper->pool;
    Exprs parts = {0};
    expr_collect(*inner, &(Map){.arena = regrouper->arena}, &parts);
    EACH (read, parts)
        for (int d = 0; read->kind == EXPR_READ && read->array->shape && d < read->array->rank;
             d++) {
            const Array *array = read->array;
            const Expr *at = read->operands[d];
            const Variable *step = VEC_LAST(outer->steps).variable, *namesake = step;
            EACH (pure, outer->pure)
                namesake = expr_uses(regrouper->arena, at, pure) ? pure : namesake;
            bool may = !array->window && !at->has_read && expr_is_true(read_mask(pool, read)) &&
                       expr_uses(regrouper->arena, at, step) && is_irregular(regrouper->arena, at);
            EACH (variable, (*inner)->reduction->steps)
                may &= !expr_uses(regrouper->arena, at, variable);
            if (!may)
                continue;
            int64_t margin = array->pad == PAD_CONSTANT;
            *row = (Step){
                variable_create(pool, VARIABLE_STEP, namesake->name, TYPE_INDEX, namesake->span),
                expr_index(pool, -margin), plus(pool, array->shape[d], margin)};
            const Expr *by_row = regrouper_where(pool, *inner, expr_bool(pool, true), at,
                                                 expr_variable(pool, row->variable));
            int uses = 0;
            Exprs left = {0};
            expr_collect(by_row, &(Map){.arena = regrouper->arena}, &left);
            EACH (part, left)
                for (int i = 0; i < part->count; i++)
                    uses += part->operands[i] == expr_variable(pool, row->variable);
            if (uses > 1 || expr_uses_steps(regrouper->arena, outer, by_row) ||
                expr_uses(regrouper->arena, by_row, namesake))
                continue;
            *inner = by_row;
            if (array->pad == PAD_CONSTANT)
                return expr_binary(pool, OPERATION_MIN,
                                   expr_binary(pool, OPERATION_MAX, at, row->start),
                                   array->shape[d]);
            return array->pad == PAD_NONE ? at
                                          : pad_subscript(pool, array->pad, at, array->shape[d]);
        }
    return NULL;
}

/* Moves the new array's last dimension ahead of those that follow the variable which picks it, and
 * returns its read. */
static const Expr *put_rows_in_place(const Regrouper *regrouper, Extraction rows,
                                     const Expr *picked)
{
    Definition *definition = (Definition *)rows.group->definitions.items[0];
    const Array *array = rows.read->array;
    const Expr **own = (const Expr **)definition->subscripts;
    const Expr **read =
        COPY_ARRAY(regrouper->arena, const Expr *, rows.read->operands, array->rank);
    Variables pure = regrouper->definition->pure;
    for (int at = array->rank - 1, d = pure.count - 1;
         d >= 0 && !expr_uses(regrouper->arena, picked, pure.items[d]); d--) {
        if (!at || read[at - 1] != regrouper->definition->subscripts[d])
            continue;
        SWAP(read[at - 1], read[at]);
        SWAP(own[at - 1], own[at]);
        SWAP(definition->pure.items[at - 1], definition->pure.items[at]);
        SWAP(array->box->intervals[at - 1], array->box->intervals[at]);
        at--;
    }
    return read_make(regrouper->pool, array, read, expr_bool(regrouper->pool, true), 0);
}

Extraction definition_factor(const Bounds *bounds, const Definition *definition, int first,
                             const char *name, Span span)
{
    Regrouper regrouper;
    const char *obstacle = regrouper_start(&regrouper, bounds, definition);
    if (obstacle || !first)
        return obstructed(obstacle ? obstacle
                                   : "that is its first variable, so no step would be left",
                          definition->span);
    ExprPool *pool = regrouper.pool;
    Domain domain = regrouper.domain;
    /* What leaves the inner steps must not be evaluated where there are none. */
    const Expr *taken = expr_bool(pool, true), *term = definition->values[0];
    EACH (step, definition->steps) {
        if (regrouper_uses_steps(&regrouper, step.start, first) ||
            regrouper_uses_steps(&regrouper, step.end, first))
            return obstructed("one of those ranges uses another of those variables",
                              definition->span);
        if (step_at < first)
            domain = domain_step(domain, step, (Hull){0});
        else
            taken = both(pool, taken, regrouper_has_steps(&regrouper, domain, step));
    }
    Sorted tests = {0}, factors = {0};
    regrouper_sort(&regrouper, definition->filter, OPERATION_AND, first, &tests);
    if (definition->combine == COMBINE_SUM && !tests.inner.count)
        regrouper_sort(&regrouper, term, OPERATION_MUL, first, &factors);
    if (factors.inner.count && factors.outer.count)
        term = product_term(pool, factors.inner);
    else
        factors.outer.count = 0;

    Map renamed = {.arena = regrouper.arena};
    Definition *outer = COPY_ARRAY(regrouper.arena, Definition, definition, 1);
    outer->steps.items = steps_renew(pool, definition->steps.items, first, &renamed);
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

    Step row;
    const Expr *by_row = inner, *picked = find_row(&regrouper, outer, &by_row, &row);
    Extraction rows =
        picked ? extract_within(&regrouper, outer, by_row, &row, 1, name, span) : (Extraction){0};
    if (!rows.group || !group_is_safe_everywhere(bounds, rows.group))
        return extract_within(&regrouper, outer, inner, outer->steps.items, first, name, span);
    rows.read = put_rows_in_place(&regrouper, rows, picked);
    rows.read = regrouper_where(pool, rows.read, taken, expr_variable(pool, row.variable), picked);
    VEC_LAST(factors.outer) = sum_restored(pool, rows.read, rows.shift, inner->type);
    outer->values = one_value(regrouper.arena, product_term(pool, factors.outer));
    rows.reader = outer;
    return rows;
}

/* The search, with its first variable held to the block that has the earliest best key. That is the
 * first block if no key beats the identity, and then the search must go on to the end. */
static Definition *search_best_block(const Regrouper *keys, const Definition *search, Step blocks,
                                     const Expr *width, const Expr *best)
{
    ExprPool *pool = keys->pool;
    const Expr *yes = expr_bool(pool, true);
    Regrouper searcher = *keys;
    searcher.definition = search;
    const Expr *top = reduction_over(keys, &blocks, 1, best, yes, &(Map){.arena = keys->arena});
    const Expr *place =
        reduction_over(&searcher, &blocks, 1, best, yes, &(Map){.arena = keys->arena});
    place = expr_binary(pool, OPERATION_MAX, place, blocks.start);
    place = expr_binary(pool, OPERATION_MIN, place, blocks.end);
    const Expr *is_open = expr_binary(pool, OPERATION_EQ, top, regrouper_identity(keys, top->type));
    Definition *reader = COPY_ARRAY(keys->arena, Definition, search, 1);
    Step *step = reader->steps.items =
        COPY_ARRAY(keys->arena, Step, search->steps.items, search->steps.count);
    reader->steps.capacity = reader->steps.count;
    step->start = expr_binary(pool, OPERATION_ADD, step->start,
                              expr_binary(pool, OPERATION_MUL, place, width));
    const Expr *end = expr_binary(pool, OPERATION_ADD, step->start, width);
    step->end =
        expr_binary(pool, OPERATION_MIN, step->end, expr_select(pool, is_open, step->end, end));
    return reader;
}

/* The new array has the best key of each block, which is far cheaper to find than its place. */
static Extraction factor_search(const Bounds *bounds, const Definition *search, int64_t size,
                                const char *name, Span span)
{
    ExprPool *pool = bounds->algorithm->pool;
    Definition *plain = COPY_ARRAY(pool->arena, Definition, search, 1);
    plain->combine = search->combine == COMBINE_ARGMIN ? COMBINE_MIN : COMBINE_MAX;
    plain->is_only_compared = true;
    Regrouper keys;
    const char *obstacle = regrouper_start_any(&keys, bounds, search);
    if (obstacle)
        return obstructed(obstacle, search->span);
    keys.definition = plain;
    Step *steps = COPY_ARRAY(pool->arena, Step, search->steps.items, search->steps.count);
    if (!steps->start->invariant || !steps->end->invariant || steps->variable->reverse)
        return obstructed("its range is reversed, or differs from one element to the next",
                          search->span);
    const Expr *zero = expr_index(pool, 0), *width = expr_index(pool, size);
    const Expr *length = expr_binary(
        pool, OPERATION_MAX, expr_binary(pool, OPERATION_SUB, steps->end, steps->start), zero);
    Step blocks = {variable_create(pool, VARIABLE_STEP, "block", TYPE_INDEX, steps->variable->span),
                   zero,
                   expr_binary(pool, OPERATION_FLOORDIV, plus(pool, length, size - 1), width)};
    /* The step's own variable now counts within a block. */
    const Expr *at = expr_variable(pool, steps->variable), *yes = expr_bool(pool, true);
    const Expr *corner =
        expr_binary(pool, OPERATION_ADD, steps->start,
                    expr_binary(pool, OPERATION_MUL, expr_variable(pool, blocks.variable), width));
    const Expr *moved = expr_binary(pool, OPERATION_ADD, corner, at);
    for (Step *step = steps + 1; step < steps + search->steps.count; step++) {
        step->start = regrouper_where(pool, step->start, yes, at, moved);
        step->end = regrouper_where(pool, step->end, yes, at, moved);
    }
    steps->start = zero;
    steps->end = expr_binary(pool, OPERATION_MIN,
                             expr_binary(pool, OPERATION_SUB, steps->end, corner), width);
    const Expr *inner = reduction_over(
        &keys, steps, search->steps.count, regrouper_where(pool, search->values[0], yes, at, moved),
        regrouper_where(pool, search->filter, yes, at, moved), &(Map){.arena = pool->arena});
    Extraction bests = extract_within(&keys, search, inner, &blocks, 1, name, span);
    if (bests.group)
        bests.reader = search_best_block(&keys, search, blocks, width, bests.read);
    return bests;
}

Extraction definition_factor_blocks(const Bounds *bounds, const Definition *definition,
                                    int64_t size, const char *name, Span span)
{
    if (combine_is_search(definition->combine))
        return factor_search(bounds, definition, size, name, span);
    Regrouper regrouper;
    const char *obstacle = regrouper_start(&regrouper, bounds, definition);
    if (obstacle || definition->steps.count > 1)
        return obstructed(obstacle ? obstacle : SEVERAL_VARIABLES, definition->span);
    ExprPool *pool = regrouper.pool;
    Arena *arena = regrouper.arena;
    Step step = definition->steps.items[0], rest = step;
    if (!step.start->invariant || !step.end->invariant)
        return obstructed("its range differs from one element to the next", definition->span);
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
    blocks = *steps_renew(pool, &blocks, 1, &(Map){.arena = arena});
    const Expr *corner =
        expr_binary(pool, OPERATION_MUL, expr_variable(pool, blocks.variable), width);
    const Expr *moved =
        expr_binary(pool, OPERATION_ADD, expr_binary(pool, OPERATION_ADD, corner, step.start), at);
    term = regrouper_where(pool, term, yes, at, moved);
    const Expr *inner = reduction_over(&regrouper, &(Step){step.variable, zero, width}, 1, term,
                                       regrouper_where(pool, definition->filter, yes, at, moved),
                                       &(Map){.arena = arena});
    Extraction parts = extract_within(&regrouper, definition, inner, &blocks, 1, name, span);
    if (!parts.group)
        return parts;
    const Expr *part = sum_restored(pool, parts.read, parts.shift, term->type);
    const Expr *whole = reduction_over(&regrouper, &blocks, 1, part, yes, &(Map){.arena = arena});
    bool is_even = rest.start->kind == EXPR_CONSTANT && rest.start == rest.end;
    parts.reader = regrouper_reader(
        &regrouper,
        is_even ? whole : expr_binary(pool, combine_operation(definition->combine), whole, left));
    return parts;
}
