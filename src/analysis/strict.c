#include "analysis/strict.h"

#include "analysis/padding.h"
#include "analysis/restate.h"
#include "analysis/steps.h"
#include "analysis/window.h"

static int definition_rank(const Definition *definition)
{
    return definition->group->arrays.items[0]->rank;
}

Exprs definition_parts(Arena *arena, const Definition *definition)
{
    Map seen = {.arena = arena_create()};
    Exprs parts = {0};
    EACH (step, definition->steps) {
        expr_collect(step.start, &seen, &parts);
        expr_collect(step.end, &seen, &parts);
    }
    expr_collect(definition->filter, &seen, &parts);
    for (int i = 0; i < definition_rank(definition); i++)
        expr_collect(definition->subscripts[i], &seen, &parts);
    for (int i = 0; i < definition->group->arrays.count; i++)
        expr_collect(definition->values[i], &seen, &parts);
    const Follower *follower = definition->follower;
    if (follower) {
        expr_collect(follower->leader, &seen, &parts);
        expr_collect(follower->rate, &seen, &parts);
        expr_collect(follower->factor, &seen, &parts);
        expr_collect(follower->divisor, &seen, &parts);
    }
    parts = (Exprs){COPY_ARRAY(arena, const Expr *, parts.items, parts.count), parts.count,
                    parts.count};
    arena_destroy(seen.arena);
    return parts;
}

Arrays definition_reads(Arena *arena, const Definition *definition)
{
    Map seen = {.arena = arena_create()};
    Arrays arrays = {0};
    Exprs parts = definition_parts(seen.arena, definition);
    EACH (part, parts) {
        if (part->kind == EXPR_READ && !map_get(&seen, part->array)) {
            map_put(&seen, part->array, part);
            VEC_PUSH(arena, arrays, part->array);
        }
    }
    arena_destroy(seen.arena);
    return arrays;
}

const Variable *definition_pure_variable(const Definition *definition, int dimension)
{
    const Expr *subscript = definition->subscripts[dimension];
    return subscript->kind == EXPR_VARIABLE && subscript->variable->kind == VARIABLE_PURE
               ? subscript->variable
               : NULL;
}

const Step *definition_step(const Definition *definition, const Variable *variable)
{
    for (int i = 0; i < definition->steps.count; i++)
        if (definition->steps.items[i].variable == variable)
            return &definition->steps.items[i];
    return NULL;
}

Step reduction_step(const Expr *reduce, int number)
{
    const Expr *const *range = &reduce->operands[REDUCE_RANGES + 2 * number];
    return (Step){reduce->reduction->steps.items[number], range[0], range[1]};
}

bool step_reads(Step step)
{
    return step.start->has_read || step.end->has_read;
}

bool definition_has_data_range(const Definition *definition)
{
    EACH (step, definition->steps)
        if (step_reads(step))
            return true;
    return false;
}

const Expr *step_masked_end(ExprPool *pool, Step step, const Expr *mask)
{
    return step_reads(step) ? expr_select(pool, mask, step.end, step.start) : step.end;
}

Step step_defined(ExprPool *pool, Step step)
{
    if (!step.start->has_read || !expr_is_operation(step.end, OPERATION_SELECT) ||
        step.end->operands[2] != step.start)
        return step;
    const Expr *mask = step.end->operands[0], *zero = expr_index(pool, 0);
    step.end = step.end->operands[1];
    step = step_defined(pool, step);
    step.start = expr_select(pool, mask, step.start, zero);
    step.end = expr_select(pool, mask, step.end, zero);
    return step;
}

const Expr *strict_select(ExprPool *pool, const Expr *condition, const Expr *a, const Expr *b)
{
    if (b == expr_bool(pool, false))
        return expr_binary(pool, OPERATION_AND, condition, a);
    return expr_is_true(a) ? expr_binary(pool, OPERATION_OR, condition, b)
                           : expr_select(pool, condition, a, b);
}

const Expr *read_mask(ExprPool *pool, const Expr *read)
{
    return read->count > read->array->rank ? read->operands[read->array->rank]
                                           : expr_bool(pool, true);
}

const Expr *read_make(ExprPool *pool, const Array *array, const Expr *const *subscripts,
                      const Expr *mask, unsigned inside)
{
    const Expr *operands[MAX_RANK + 1];
    for (int i = 0; i < array->rank; i++)
        operands[i] = subscripts[i];
    operands[array->rank] = mask;
    return expr_make(pool, (Expr){.kind = EXPR_READ,
                                  .type = array->type,
                                  .array = array,
                                  .inside = inside,
                                  .count = array->rank + !expr_is_true(mask),
                                  .operands = operands});
}

static const Expr *expr_and(ExprPool *pool, const Expr *a, const Expr *b)
{
    return expr_binary(pool, OPERATION_AND, a, b);
}

const Expr *pad_subscript(ExprPool *pool, Pad pad, const Expr *subscript, const Expr *extent)
{
    const Expr *one = expr_index(pool, 1), *last = expr_binary(pool, OPERATION_SUB, extent, one);
    if (pad == PAD_EDGE)
        return expr_binary(pool, OPERATION_MIN,
                           expr_binary(pool, OPERATION_MAX, subscript, expr_index(pool, 0)), last);
    if (pad == PAD_WRAP)
        return expr_binary(pool, OPERATION_MOD, subscript, extent);
    const Expr *period =
        expr_binary(pool, OPERATION_MUL, pad == PAD_REFLECT ? last : extent, expr_index(pool, 2));
    const Expr *top = pad == PAD_REFLECT ? period : expr_binary(pool, OPERATION_SUB, period, one);
    const Expr *phase = expr_binary(pool, OPERATION_MOD, subscript, period);
    return expr_binary(pool, OPERATION_MIN, phase, expr_binary(pool, OPERATION_SUB, top, phase));
}

const Expr *reflected_subscript(const Expr *landed)
{
    if (!expr_is_operation(landed, OPERATION_MIN))
        return NULL;
    const Expr *phase = landed->operands[0], *back = landed->operands[1];
    return expr_is_operation(phase, OPERATION_MOD) && phase->operands[1]->invariant &&
                   expr_is_operation(back, OPERATION_SUB) && back->operands[1] == phase
               ? phase->operands[0]
               : NULL;
}

/* A read of a padded array as arithmetic on a read inside the shape; any other read unchanged. */
static const Expr *read_unpad(ExprPool *pool, const Expr *read)
{
    const Array *array = read->array;
    if (array->pad == PAD_NONE)
        return read;
    const Expr *subscripts[MAX_RANK], *inside = expr_bool(pool, true);
    for (int i = 0; i < array->rank; i++) {
        const Expr *subscript = subscripts[i] = read->operands[i];
        if (array_is_circular(array))
            subscript = expr_binary(pool, OPERATION_SUB, subscript, array->window->starts[i]);
        else if (read->inside >> i & 1)
            continue;
        if (array->pad != PAD_CONSTANT) {
            subscripts[i] = pad_subscript(pool, array->pad, subscript, array->shape[i]);
            continue;
        }
        inside =
            expr_and(pool, inside, expr_binary(pool, OPERATION_LE, expr_index(pool, 0), subscript));
        inside =
            expr_and(pool, inside, expr_binary(pool, OPERATION_LT, subscript, array->shape[i]));
    }
    const Expr *value =
        read_make(pool, array, subscripts, expr_and(pool, read_mask(pool, read), inside), 0);
    return array->pad == PAD_CONSTANT ? expr_select(pool, inside, value, array->pad_value) : value;
}

/* Rewrites expressions from the leaves up. */
typedef struct Rewrite Rewrite;

struct Rewrite {
    ExprPool *pool;
    Map done; /* by expression; variables are replaced by putting them here */
    /* What stands for a read whose operands have been rewritten. */
    const Expr *(*on_read)(Rewrite *rewrite, const Expr *read);
    const Expr *mask; /* if not NULL, everything happens only where this holds */
    const Definition *producer;
    Map arrays;              /* from an array, or a read, to the one that stands in its place */
    const Map *replacements; /* more of `done`, or NULL */
    unsigned near; /* the dimensions along which redirected reads are brought near the array */
};

static const Expr *rewrite_expr(Rewrite *rewrite, const Expr *expr);

/* Gives a reduction that is being inlined variables of its own, since its ranges may change. */
static const Reduction *renew_reduction(Rewrite *rewrite, const Reduction *reduction)
{
    ExprPool *pool = rewrite->pool;
    Reduction *fresh = map_get(&rewrite->done, reduction);
    if (fresh) /* for another element of its tuple */
        return fresh;
    fresh = NEW(pool->arena, Reduction);
    map_put(&rewrite->done, reduction, fresh);
    *fresh = (Reduction){reduction->combine, .of_tuple = reduction->of_tuple};
    EACH (old, reduction->steps) {
        Variable *variable = variable_create(pool, old->kind, old->name, old->type, old->span);
        variable->reverse = old->reverse;
        variable->run_weight = old->run_weight;
        VEC_PUSH(pool->arena, fresh->steps, variable);
        map_put(&rewrite->done, expr_variable(pool, old), expr_variable(pool, variable));
    }
    return fresh;
}

static const Expr *rewrite_expr(Rewrite *rewrite, const Expr *expr)
{
    ExprPool *pool = rewrite->pool;
    const Expr *result = map_get(&rewrite->done, expr);
    if (!result && rewrite->replacements)
        result = map_get(rewrite->replacements, expr);
    bool only_reads = !rewrite->mask && !rewrite->replacements;
    if (result || (!expr->has_read && (expr->count == 0 || only_reads)))
        return result ? result : expr;
    Expr model = *expr;
    if (expr->kind == EXPR_REDUCE && rewrite->mask)
        model.reduction = renew_reduction(rewrite, expr->reduction);
    const Expr **operands = NEW_ARRAY(pool->arena, const Expr *, expr->count);
    for (int i = 0; i < expr->count; i++)
        operands[i] = rewrite_expr(rewrite, expr->operands[i]);
    model.operands = operands;
    if (expr->kind == EXPR_CHECK && rewrite->mask)
        operands[0] = expr_and(pool, rewrite->mask, operands[0]);
    for (int i = 0; expr->kind == EXPR_REDUCE && rewrite->mask && i < expr->reduction->steps.count;
         i++)
        operands[REDUCE_RANGES + 2 * i + 1] =
            step_masked_end(pool, reduction_step(&model, i), rewrite->mask);
    result = expr_make(pool, model);
    if (expr->kind == EXPR_READ && rewrite->on_read)
        result = rewrite->on_read(rewrite, result);
    map_put(&rewrite->done, expr, result);
    return result;
}

static const Expr *const *rewrite_all(Rewrite *rewrite, const Expr *const *exprs, int count,
                                      bool *changed)
{
    const Expr **results = NEW_ARRAY(rewrite->pool->arena, const Expr *, count);
    for (int i = 0; i < count; i++) {
        results[i] = rewrite_expr(rewrite, exprs[i]);
        *changed |= results[i] != exprs[i];
    }
    return results;
}

static const Definition *rewrite_definition(Rewrite *rewrite, const Definition *definition)
{
    Arena *arena = rewrite->done.arena = rewrite->pool->arena;
    Definition *result = arena_copy(arena, definition, sizeof *definition);
    bool changed = false;
    result->steps.items = COPY_ARRAY(arena, Step, definition->steps.items, definition->steps.count);
    result->steps.capacity = result->steps.count;
    for (int i = 0; i < result->steps.count; i++) {
        Step *step = &result->steps.items[i];
        step->start = *rewrite_all(rewrite, &step->start, 1, &changed);
        step->end = *rewrite_all(rewrite, &step->end, 1, &changed);
        if (step->excess)
            step->excess = *rewrite_all(rewrite, &step->excess, 1, &changed);
    }
    result->filter = *rewrite_all(rewrite, &definition->filter, 1, &changed);
    result->subscripts =
        rewrite_all(rewrite, definition->subscripts, definition_rank(definition), &changed);
    result->values =
        rewrite_all(rewrite, definition->values, definition->group->arrays.count, &changed);
    if (definition->follower) {
        Follower *follower = COPY_ARRAY(arena, Follower, definition->follower, 1);
        follower->rate = *rewrite_all(rewrite, &follower->rate, 1, &changed);
        follower->factor = *rewrite_all(rewrite, &follower->factor, 1, &changed);
        follower->divisor = *rewrite_all(rewrite, &follower->divisor, 1, &changed);
        result->follower = follower;
    }
    return changed ? result : definition;
}

static const Expr *unpad_read(Rewrite *rewrite, const Expr *read)
{
    return read_unpad(rewrite->pool, read);
}

const Definition *definition_unpad(ExprPool *pool, const Definition *definition)
{
    return rewrite_definition(&(Rewrite){.pool = pool, .on_read = unpad_read}, definition);
}

static const Expr *replace_read(Rewrite *rewrite, const Expr *read)
{
    const Expr *other = map_get(&rewrite->arrays, read);
    return other ? other : read;
}

const Definition *definition_replace_reads(ExprPool *pool, const Definition *definition, Map reads)
{
    return rewrite_definition(&(Rewrite){.pool = pool, .on_read = replace_read, .arrays = reads},
                              definition);
}

static const Expr *mask_read(Rewrite *rewrite, const Expr *read)
{
    ExprPool *pool = rewrite->pool;
    return read_make(pool, read->array, read->operands,
                     expr_and(pool, rewrite->mask, read_mask(pool, read)), read->inside);
}

const Definition *definition_replace(ExprPool *pool, const Definition *definition,
                                     const Map *replacements)
{
    return rewrite_definition(&(Rewrite){.pool = pool, .replacements = replacements}, definition);
}

const Expr *expr_instantiate(ExprPool *pool, const Expr *expr, const Map *replacements,
                             const Expr *mask)
{
    Rewrite rewrite = {pool, {.arena = pool->arena}, mask_read, mask, .replacements = replacements};
    return rewrite_expr(&rewrite, expr);
}

const Definition *definition_instantiate(ExprPool *pool, const Definition *definition,
                                         const Map *replacements, const Expr *mask)
{
    if (expr_is_true(mask))
        return definition_replace(pool, definition, replacements);
    Rewrite rewrite = {pool, {.arena = pool->arena}, mask_read, mask, .replacements = replacements};
    const Definition *masked = rewrite_definition(&rewrite, definition);
    for (int i = 0; masked != definition && i < masked->steps.count; i++)
        masked->steps.items[i].end = step_masked_end(pool, masked->steps.items[i], mask);
    return masked;
}

const Expr *definition_value(ExprPool *pool, const Definition *definition, int member)
{
    if (definition->combine == COMBINE_NONE)
        return definition->values[member];
    Reduction *reduction = NEW(pool->arena, Reduction);
    *reduction = (Reduction){definition->combine, .of_tuple = definition->of_tuple};
    const Expr *term = definition->values[member];
    if (member && combine_is_search(definition->combine))
        term = expr_ranked(pool, definition->values[0], term);
    Exprs operands = {0};
    VEC_PUSH(pool->arena, operands, term);
    VEC_PUSH(pool->arena, operands, definition->filter);
    EACH (step, definition->steps) {
        VEC_PUSH(pool->arena, reduction->steps, step.variable);
        VEC_PUSH(pool->arena, operands, step.start);
        VEC_PUSH(pool->arena, operands, step.end);
    }
    ScalarType type = definition->group->arrays.items[member]->type;
    Expr reduce = {.kind = EXPR_REDUCE,
                   .type = definition->is_float_sum ? sum_type(type) : type,
                   .reduction = reduction,
                   .count = operands.count,
                   .operands = operands.items};
    const Expr *value = expr_convert(pool, OPERATION_CONVERT, type, expr_make(pool, reduce));
    return definition_finds_position(definition)
               ? step_position(pool, definition->steps.items[0], value)
               : value;
}

/* The producer's value for a read inside its shape. */
static const Expr *expand_read(ExprPool *pool, const Definition *producer, const Expr *read)
{
    Rewrite body = {pool, {.arena = pool->arena}, mask_read, .mask = read_mask(pool, read)};
    for (int i = 0; i < read->array->rank; i++)
        map_put(&body.done, producer->subscripts[i], read->operands[i]);
    int member = 0;
    while (producer->group->arrays.items[member] != read->array)
        member++;
    const Expr *value = rewrite_expr(&body, definition_value(pool, producer, member));
    if (expr_is_true(body.mask))
        return value;
    /* The mask may hold a check, which must happen even if the value reads nothing. */
    return expr_make(pool, (Expr){.kind = EXPR_SEQUENCE,
                                  .type = value->type,
                                  .count = 2,
                                  .operands = (const Expr *[]){body.mask, value}});
}

static const Expr *inline_read(Rewrite *rewrite, const Expr *read)
{
    if (read->array->group != rewrite->producer->group)
        return read;
    ExprPool *pool = rewrite->pool;
    const Expr *inner = read_unpad(pool, read);
    if (inner->kind == EXPR_READ)
        return expand_read(pool, rewrite->producer, inner);
    if (inner == read->array->pad_value)
        return inner;
    return expr_select(pool, inner->operands[0],
                       expand_read(pool, rewrite->producer, inner->operands[1]),
                       inner->operands[2]);
}

const Definition *definition_inline(ExprPool *pool, const Definition *reader,
                                    const Definition *producer)
{
    return rewrite_definition(
        &(Rewrite){.pool = pool, .on_read = inline_read, .producer = producer}, reader);
}

static const Expr *redirect_read(Rewrite *rewrite, const Expr *read)
{
    const Array *to = map_get(&rewrite->arrays, read->array);
    if (!to)
        return read;
    const Expr *mask = read_mask(rewrite->pool, read);
    const Expr *subscripts[MAX_RANK];
    for (int i = 0; i < to->rank; i++)
        subscripts[i] = rewrite->near >> i & 1
                            ? subscript_near(rewrite->pool, read->array->pad, read->operands[i],
                                             read->array->shape[i])
                            : read->operands[i];
    const Expr *value = read_make(rewrite->pool, to, subscripts, mask, read->inside);
    /* A constant pad is given whatever the mask, and an earlier copy's mask relies on that. */
    bool loses_pad = read->array->pad == PAD_CONSTANT && to->pad == PAD_NONE;
    return loses_pad && !expr_is_true(mask)
               ? expr_select(rewrite->pool, mask, value, read->array->pad_value)
               : value;
}

const Definition *definition_redirect(ExprPool *pool, const Definition *reader, const Array *from,
                                      const Array *to, unsigned near)
{
    Rewrite rewrite = {
        .pool = pool, .on_read = redirect_read, .arrays = {.arena = pool->arena}, .near = near};
    map_put(&rewrite.arrays, from, to);
    return rewrite_definition(&rewrite, reader);
}

Array *array_derive(ExprPool *pool, const Array *source, Group *group, const char *name, Span span)
{
    Array *array = arena_copy(pool->arena, source, sizeof *source);
    array->kind = ARRAY_INTERMEDIATE;
    array->name = name;
    array->span = span;
    array->id = pool->array_count++;
    array->group = group;
    array->origin = source;
    array->window = NULL;
    array->state = NULL;
    array->ends_range = false;
    group->repeat = array_repeat(source);
    VEC_PUSH(pool->arena, group->arrays, array);
    return array;
}

static const Expr *and_less(ExprPool *pool, const Expr *mask, const Expr *a, const Expr *b)
{
    return expr_and(pool, mask, expr_binary(pool, OPERATION_LT, a, b));
}

/* Where a copy may read a padded array. The copy's box is a hull taken before padding, so it may
 * land on elements that no reader wants, which are neither computed nor checked. */
static const Expr *copy_mask(const Bounds *bounds, const Array *source,
                             const Expr *const *subscripts)
{
    ExprPool *pool = bounds->algorithm->pool;
    const Expr *zero = expr_index(pool, 0), *mask = expr_bool(pool, true);
    while (source->origin)
        source = source->origin;
    Box box = bounds->boxes[source->id];
    if (!facts_prove(bounds->affine, bounds->facts, index_constant(bounds->affine, 1), box.live))
        mask = and_less(pool, mask, zero, index_restate(pool, box.live));
    for (int i = 0; i < source->rank; i++) {
        const Expr *at = subscripts[i], *extent = source->shape[i];
        if (source->pad != PAD_CONSTANT) {
            mask = and_less(pool, mask, zero, extent);
            if (array_is_circular(source))
                at = expr_binary(pool, OPERATION_SUB, at, source->window->starts[i]);
            at = pad_subscript(pool, source->pad, at, extent);
        }
        Interval needed = box.intervals[i];
        if (!facts_prove(bounds->affine, bounds->facts, needed.start,
                         translate(bounds->translator, zero)))
            mask =
                and_less(pool, mask,
                         index_restate(pool, index_offset(bounds->affine, needed.start, -1)), at);
        if (!facts_prove(bounds->affine, bounds->facts, translate(bounds->translator, extent),
                         needed.end))
            mask = and_less(pool, mask, at, index_restate(pool, needed.end));
    }
    return mask;
}

const Group *group_copy(const Bounds *bounds, const Array *source, const char *name,
                        const char *const *dimensions, Span span)
{
    ExprPool *pool = bounds->algorithm->pool;
    Arena *arena = pool->arena;
    Group *group = NEW(arena, Group);
    Array *array = array_derive(pool, source, group, name, span);
    if (source->pad != PAD_NONE) { /* the padding becomes part of it */
        array->pad = PAD_NONE;
        array->shape = NULL;
    }
    Definition *definition = NEW(arena, Definition);
    const Expr **subscripts = NEW_ARRAY(arena, const Expr *, source->rank);
    for (int i = 0; i < source->rank; i++) {
        VEC_PUSH(arena, definition->pure,
                 variable_create(pool, VARIABLE_PURE, dimensions[i], TYPE_INDEX, span));
        subscripts[i] = expr_variable(pool, definition->pure.items[i]);
    }
    const Expr *readable =
        source->pad == PAD_NONE ? expr_bool(pool, true) : copy_mask(bounds, source, subscripts);
    const Expr *value = read_make(pool, source, subscripts, readable, 0);
    definition->group = group;
    definition->span = span;
    definition->subscripts = subscripts;
    definition->filter = expr_bool(pool, true);
    definition->values = COPY_ARRAY(arena, const Expr *, &value, 1);
    VEC_PUSH(arena, group->definitions, definition);
    return group;
}

const Group *group_clone(ExprPool *pool, const Array *source, const Definition *const *definitions,
                         const char *name, Span span)
{
    Arena *arena = pool->arena;
    Group *group = NEW(arena, Group);
    Rewrite rewrite = {.pool = pool, .on_read = redirect_read, .arrays = {.arena = arena}};
    EACH (array, source->group->arrays) {
        const char *own = array == source ? name : arena_format(arena, "%s.%s", name, array->name);
        map_put(&rewrite.arrays, array, array_derive(pool, array, group, own, span));
    }
    for (int i = 0; i < source->group->definitions.count; i++) {
        Definition *definition =
            arena_copy(arena, rewrite_definition(&rewrite, definitions[i]), sizeof(Definition));
        definition->group = group;
        VEC_PUSH(arena, group->definitions, definition);
    }
    return group;
}
