/* The new array's box is a hull of the points at which the reduction was evaluated. Where ranges
 * depend on each other it holds other points too. Their reads are either proven to be in range, or
 * masked by those ranges. */
#include "analysis/extract.h"

#include "analysis/diagonal.h"
#include "analysis/steps.h"
#include "analysis/strict.h"
#include "analysis/sums.h"
#include "base/bug.h"
#include "program/maths.h"

#include <stdlib.h>
#include <string.h>

/* Finding them */

typedef struct {
    Arena *arena;
    NestedReductions found;
    VEC(Step) around;
} ReductionFinder;

static const Expr *search_key(const Expr *reduce)
{
    const Expr *value = reduce->operands[REDUCE_VALUE];
    return value->kind == EXPR_RANKED ? value->operands[0] : value;
}

/* Whether two reductions take the same steps, so that one definition can compute both. */
static bool are_elements(const Expr *a, const Expr *b)
{
    if (a->reduction != b->reduction ||
        (combine_is_search(a->reduction->combine) && search_key(a) != search_key(b)))
        return false;
    for (int i = REDUCE_FILTER; i < a->count; i++)
        if (a->operands[i] != b->operands[i])
            return false;
    return a == b || a->reduction->of_tuple;
}

static void record_place(ReductionFinder *finder, const Expr *reduce)
{
    int depth = finder->around.count;
    for (int i = 0; i < finder->found.count; i++) {
        NestedReduction *known = &finder->found.items[i];
        if (!are_elements(known->expr, reduce))
            continue;
        bool is_new = true;
        EACH (element, known->elements)
            is_new &= element != reduce;
        if (is_new)
            VEC_PUSH(finder->arena, known->elements, reduce);
        int shared = 0;
        while (shared < depth && shared < known->around.count &&
               known->around.items[shared].variable == finder->around.items[shared].variable)
            shared++;
        if (known->elements.count > 1)
            known->repeated |= shared < depth || shared < known->around.count;
        else
            known->repeated = shared < depth && (known->repeated || shared < known->around.count);
        known->around.count = shared;
        return;
    }
    NestedReduction nested = {reduce};
    VEC_PUSH(finder->arena, nested.elements, reduce);
    EACH (step, finder->around)
        VEC_PUSH(finder->arena, nested.around, step);
    VEC_PUSH(finder->arena, finder->found, nested);
}

static void find_reductions(ReductionFinder *finder, const Expr *expr, Map *seen);

/* Returns an empty record of what has been seen inside the step. */
static Map enter_step(ReductionFinder *finder, Step step, Map *seen)
{
    find_reductions(finder, step.start, seen);
    find_reductions(finder, step.end, seen);
    VEC_PUSH(finder->arena, finder->around, step);
    return (Map){.arena = finder->arena};
}

static void find_reductions(ReductionFinder *finder, const Expr *expr, Map *seen)
{
    if (expr->invariant || map_get(seen, expr))
        return;
    map_put(seen, expr, expr);
    if (expr->kind != EXPR_REDUCE) {
        for (int i = 0; i < expr->count; i++)
            find_reductions(finder, expr->operands[i], seen);
        return;
    }
    record_place(finder, expr);
    Map inside = {0};
    for (int i = 0; i < expr->reduction->steps.count; i++)
        inside = enter_step(finder, reduction_step(expr, i), i ? &inside : seen);
    for (int i = 0; i < REDUCE_RANGES; i++)
        find_reductions(finder, expr->operands[i], &inside);
    finder->around.count -= expr->reduction->steps.count;
}

/* Variables are made in the order in which they are written. */
static int compare_places(const void *a, const void *b)
{
    const Expr *first = ((const NestedReduction *)a)->expr;
    const Expr *second = ((const NestedReduction *)b)->expr;
    int order = first->reduction->steps.items[0]->id - second->reduction->steps.items[0]->id;
    return order ? order : first->id - second->id;
}

const Variable *reduction_variable(const Expr *reduce, const char *name)
{
    EACH (variable, reduce->reduction->steps)
        if (strcmp(variable->name, name) == 0)
            return variable;
    return NULL;
}

static const char *name_in_script(Arena *arena, NestedReductions all, int at)
{
    const char *name = all.items[at].expr->reduction->steps.items[0]->name;
    int before = 0, count = 0;
    EACH (other, all)
        if (reduction_variable(other.expr, name)) {
            before += other_at < at;
            count++;
        }
    return count == 1 ? name : arena_format(arena, "%s:%d", name, before);
}

static void note_variables(const Expr *expr, Map *used)
{
    Exprs parts = {0};
    expr_collect(expr, used, &parts);
    EACH (part, parts)
        if (part->kind == EXPR_VARIABLE)
            map_put(used, part->variable, part);
}

static Variables enclosing_variables(const Definition *definition, const NestedReduction *nested,
                                     const Map *used)
{
    Variables variables = {0};
    EACH (variable, definition->pure)
        if (map_get(used, variable))
            VEC_PUSH(used->arena, variables, variable);
    EACH (step, nested->around)
        if (map_get(used, step.variable))
            VEC_PUSH(used->arena, variables, step.variable);
    return variables;
}

NestedReductions definition_nested_reductions(Arena *arena, const Definition *definition)
{
    ReductionFinder finder = {arena};
    Map seen = {.arena = arena};
    EACH (step, definition->steps)
        seen = enter_step(&finder, step, &seen);
    Arrays arrays = definition->group->arrays;
    find_reductions(&finder, definition->filter, &seen);
    for (int i = 0; i < arrays.items[0]->rank; i++)
        find_reductions(&finder, definition->subscripts[i], &seen);
    for (int i = 0; i < arrays.count; i++)
        find_reductions(&finder, definition->values[i], &seen);

    NestedReductions all = finder.found;
    if (all.count)
        qsort(all.items, (size_t)all.count, sizeof *all.items, compare_places);
    for (int i = 0; i < all.count; i++) {
        Map used = {.arena = arena};
        EACH (element, all.items[i].elements)
            note_variables(element, &used);
        all.items[i].free = enclosing_variables(definition, &all.items[i], &used);
        all.items[i].name = name_in_script(arena, all, i);
    }
    return all;
}

static void find_calls(const Expr *expr, const char *name, Map *seen, Exprs *calls)
{
    if (expr->invariant || expr->kind == EXPR_REDUCE || map_get(seen, expr))
        return;
    map_put(seen, expr, expr);
    for (int i = 0; i < expr->count; i++)
        find_calls(expr->operands[i], name, seen, calls);
    if (expr->kind == EXPR_CALL && (!name || strcmp(expr->function->name, name) == 0))
        VEC_PUSH(seen->arena, *calls, expr);
}

Exprs definition_calls(Arena *arena, const Definition *definition, const char *name)
{
    Map seen = {.arena = arena};
    Exprs calls = {0};
    for (int i = 0; i < definition->group->arrays.count; i++)
        find_calls(definition->values[i], name, &seen, &calls);
    return calls;
}

/* Extracting one */

typedef struct {
    const Bounds *bounds;
    ExprPool *pool;
    const Definition *reader;
    const NestedReduction *nested;
    Domain domain; /* where the reduction stands, with the reader's box as large as can be */
    const char *name;
    Span span;
} Extractor;

typedef VEC(Diagonal) Diagonals;

static bool step_varies(Step step)
{
    return !step.start->invariant || !step.end->invariant;
}

/* A step that stands in for a pure variable, as the `r` of `r in 0..=y` does, takes its place. */
static void put_steps_in_place(const Extractor *extractor, Variables variables)
{
    Arena *arena = extractor->pool->arena;
    Variables pure = extractor->reader->pure;
    for (int at = 0; at < variables.count; at++)
        EACH (step, extractor->nested->around) {
            if (step.variable != variables.items[at])
                continue;
            int to = at;
            for (int d = pure.count - 1; d >= 0; d--) {
                if (to && variables.items[to - 1] == pure.items[d]) {
                    to--;
                } else if (expr_uses(arena, step.start, pure.items[d]) ||
                           expr_uses(arena, step.end, pure.items[d])) {
                    memmove(variables.items + to + 1, variables.items + to,
                            (size_t)(at - to) * sizeof *variables.items);
                    variables.items[to] = step.variable;
                    break;
                }
            }
        }
}

/* The dimensions of the new array. With `merges`, a step shares one with an earlier variable if it
 * can. */
static Diagonals find_dimensions(const Extractor *extractor, Variables variables, bool merges)
{
    ExprPool *pool = extractor->pool;
    Diagonals dimensions = {0};
    EACH (variable, variables) {
        bool merged = false;
        for (int i = 0;
             merges && variable->kind == VARIABLE_STEP && i < dimensions.count && !merged; i++)
            merged = !dimensions.items[i].scaled &&
                     diagonal_find(pool, extractor->nested->elements, dimensions.items[i].unit,
                                   variable, &dimensions.items[i]);
        if (!merged)
            VEC_PUSH(pool->arena, dimensions,
                     (Diagonal){variable, .sum = expr_variable(pool, variable)});
    }
    return dimensions;
}

/* Gives the definition a pure variable that stands for enclosing ones. False if that may lie too
 * far out for an array. */
static bool add_dimension(const Extractor *extractor, Diagonal dimension, Definition *definition,
                          Interval *interval, Map *renamed)
{
    ExprPool *pool = extractor->pool;
    Affine *affine = extractor->bounds->affine;
    Translator *translator = extractor->bounds->translator;
    const Variable *old = dimension.unit;
    const Index *form = translate(translator, dimension.sum);
    Hull hull = dimension.scaled ? domain_hull(extractor->domain, form)
                                 : domain_variable(extractor->domain, old);
    Range range = form->range;
    if (!hull.least || !hull.most || range.least < -MAX_COORDINATE ||
        hull.least->range.most > MAX_COORDINATE ||
        (dimension.scaled && range.most > MAX_COORDINATE))
        return false;
    if (old->kind == VARIABLE_STEP && hull.least->range.least < range.least)
        hull.least = index_max(affine, hull.least, index_constant(affine, (int64_t)range.least));
    if (old->kind == VARIABLE_STEP && hull.most->range.most > range.most)
        hull.most = index_min(affine, hull.most, index_constant(affine, (int64_t)range.most));
    *interval = hull_interval(affine, hull);
    if (interval_extent(affine, *interval)->range.least > MAX_EXTENT / 2)
        return false;
    const Variable *namesake =
        dimension.scaled && old->kind == VARIABLE_STEP ? dimension.scaled : old;
    const Variable *variable =
        variable_create(pool, VARIABLE_PURE, namesake->name, TYPE_INDEX, namesake->span);
    translate_variable(translator, variable, range);
    VEC_PUSH(pool->arena, definition->pure, variable);
    const Expr *fresh = expr_variable(pool, variable), *zero = expr_index(pool, 0);
    map_put(renamed, expr_variable(pool, old), fresh);
    if (dimension.scaled)
        map_put(renamed, expr_variable(pool, dimension.scaled), zero);
    return true;
}

/* That each dimension is in its range, and that each other range has a step. The box says as much
 * of invariant ranges. */
static const Expr *range_mask(const Extractor *extractor, const Map *used, const Map *renamed)
{
    ExprPool *pool = extractor->pool;
    const Expr *mask = expr_bool(pool, true);
    EACH (around, extractor->nested->around) {
        if (!step_varies(around))
            continue;
        Step step = step_defined(pool, around);
        const Expr *at =
            map_get(used, step.variable) ? expr_variable(pool, step.variable) : step.start;
        const Expr *holds = expr_binary(pool, OPERATION_LT, at, step.end);
        if (at != step.start)
            holds = expr_binary(pool, OPERATION_AND, holds,
                                expr_binary(pool, OPERATION_LE, step.start, at));
        mask = expr_binary(pool, OPERATION_AND, mask, expr_instantiate(pool, holds, renamed, mask));
    }
    return mask;
}

/* The reductions that the new arrays hold. What a search compares comes first. */
static Exprs list_results(const Extractor *extractor)
{
    ExprPool *pool = extractor->pool;
    const Expr *first = extractor->nested->expr;
    Exprs results = {0};
    if (first->reduction->of_tuple && combine_is_search(first->reduction->combine)) {
        const Expr **operands =
            COPY_ARRAY(pool->arena, const Expr *, first->operands, first->count);
        Expr best = *first;
        operands[REDUCE_VALUE] = search_key(first);
        best.type = search_key(first)->type;
        VEC_PUSH(pool->arena, results, expr_with_operands(pool, &best, operands));
    }
    EACH (element, extractor->nested->elements)
        if (!results.count || element != results.items[0])
            VEC_PUSH(pool->arena, results, element);
    return results;
}

/* `results` are given new variables as one reduction, so that they still share them. */
static void define_results(const Extractor *extractor, Definition *definition, Exprs results,
                           const Map *renamed, const Expr *mask)
{
    ExprPool *pool = extractor->pool;
    ASSERT(results.count > 0);
    const Expr **terms = NEW_ARRAY(pool->arena, const Expr *, results.count);
    EACH (result, results) {
        const Expr *term = result->operands[REDUCE_VALUE];
        terms[result_at] = term->kind == EXPR_RANKED ? term->operands[1] : term;
        definition->is_float_sum |=
            result->reduction->combine == COMBINE_SUM && scalar_type_is_float(result->type);
    }
    const Expr *whole = results.items[0];
    const Expr **operands = COPY_ARRAY(pool->arena, const Expr *, whole->operands, whole->count);
    operands[REDUCE_VALUE] = expr_make(pool, (Expr){.kind = EXPR_SEQUENCE,
                                                    .type = terms[results.count - 1]->type,
                                                    .count = results.count,
                                                    .operands = terms});
    whole = expr_instantiate(pool, expr_with_operands(pool, whole, operands), renamed, mask);

    for (int i = 0; i < whole->reduction->steps.count; i++)
        VEC_PUSH(pool->arena, definition->steps, reduction_step(whole, i));
    definition->filter = whole->operands[REDUCE_FILTER];
    definition->combine = whole->reduction->combine;
    definition->of_tuple = whole->reduction->of_tuple;
    definition->values = whole->operands[REDUCE_VALUE]->operands;
}

/* Adds an array of this type to the group, and gives its reader's read of it. */
static const Expr *add_array(const Extractor *extractor, Group *group, const Expr *reduce,
                             ScalarType type, Diagonals dimensions, const Box *box)
{
    ExprPool *pool = extractor->pool;
    Translator *translator = extractor->bounds->translator;
    const char *name = extractor->name;
    if (group->arrays.count)
        name = arena_format(pool->arena, "%s.%d", name, group->arrays.count);
    Array *array = NEW(pool->arena, Array);
    *array = (Array){ARRAY_INTERMEDIATE, name,           extractor->span, pool->array_count++, type,
                     box->rank,          .group = group, .box = box};
    VEC_PUSH(pool->arena, group->arrays, array);
    if (expr_finds_position(reduce)) { /* which may be a subscript */
        Hull hull = domain_hull(extractor->domain, translate(translator, reduce));
        translator_bound_values(translator, array,
                                (ValueBounds){translate_range(translator, reduce), hull});
    }
    const Expr *subscripts[MAX_RANK];
    EACH (dimension, dimensions)
        subscripts[dimension_at] = dimension.sum;
    return read_make(pool, array, subscripts, expr_bool(pool, true), 0);
}

typedef enum { EXTRACT_MERGED, EXTRACT_PLAIN, EXTRACT_MASKED } ExtractMode;

static Extraction extract(const Extractor *extractor, ExtractMode mode)
{
    bool masks = mode == EXTRACT_MASKED;
    ExprPool *pool = extractor->pool;
    Arena *arena = pool->arena;
    const NestedReduction *nested = extractor->nested;
    bool reduces = nested->expr->kind == EXPR_REDUCE;
    Span place = reduces ? nested->expr->reduction->steps.items[0]->span : extractor->span;
    Map used = {.arena = arena}, renamed = {.arena = arena};
    EACH (element, nested->elements)
        note_variables(element, &used);
    for (int i = nested->around.count - 1; i >= 0; i--) {
        Step step = nested->around.items[i];
        if (map_get(&used, step.variable) && step_reads(step))
            return obstructed(arena_format(arena, "it needs %s, whose range depends on data",
                                           step.variable->name),
                              step.variable->span);
        if (masks) {
            note_variables(step.start, &used);
            note_variables(step.end, &used);
        }
    }
    Variables variables = enclosing_variables(extractor->reader, nested, &used);
    if (mode != EXTRACT_MERGED)
        put_steps_in_place(extractor, variables);
    Diagonals dimensions = find_dimensions(extractor, variables, mode == EXTRACT_MERGED);
    if (mode == EXTRACT_MERGED && dimensions.count == variables.count)
        return obstructed("no dimensions merge", place);
    if (dimensions.count > MAX_RANK)
        return obstructed("it uses more variables than an array has dimensions", place);

    Group *group = NEW(arena, Group);
    group->repeat = extractor->reader->group->repeat;
    Definition *definition = NEW(arena, Definition);
    *definition = (Definition){group, .span = extractor->span};
    Box box = {dimensions.count, NEW_ARRAY(arena, Interval, dimensions.count),
               extractor->domain.live};
    EACH (old, dimensions)
        if (!add_dimension(extractor, old, definition, &box.intervals[old_at], &renamed))
            return obstructed(
                arena_format(arena, "it needs %s, whose range has no known bounds", old.unit->name),
                old.unit->span);
    const Expr *mask = masks ? range_mask(extractor, &used, &renamed) : expr_bool(pool, true);
    const Expr **subscripts = NEW_ARRAY(arena, const Expr *, box.rank);
    EACH (variable, definition->pure)
        subscripts[variable_at] = expr_variable(pool, variable);
    definition->subscripts = subscripts;
    Exprs results = reduces ? list_results(extractor) : nested->elements;
    Map replaced = {.arena = arena};
    const Box *kept = COPY_ARRAY(arena, Box, &box, 1);
    const Expr *first = NULL;
    int shift = 0;
    Exprs parts = definition_parts(arena, extractor->reader);
    EACH (result, results) {
        NarrowSum narrow =
            reduces && !nested->keeps_type
                ? sum_narrowed(extractor->bounds->translator, extractor->bounds->facts, result)
                : (NarrowSum){result};
        results.items[result_at] = narrow.reduce;
        const Expr *read =
            add_array(extractor, group, result, narrow.reduce->type, dimensions, kept);
        map_put(&replaced, result, sum_restored(pool, read, narrow.shift, result->type));
        EACH (part, parts) /* which need not go by way of the wide type */
            if (expr_is_operation(part, OPERATION_CONVERT) && part->operands[0] == result &&
                scalar_type_is_integer(result->type))
                map_put(&replaced, part, expr_convert(pool, OPERATION_CONVERT, part->type, read));
        shift = first ? shift : narrow.shift;
        first = first ? first : read;
    }
    if (reduces) {
        define_results(extractor, definition, results, &renamed, mask);
    } else {
        const Expr *value = expr_instantiate(pool, nested->expr, &renamed, mask);
        definition->values = COPY_ARRAY(arena, const Expr *, &value, 1);
        definition->filter = expr_bool(pool, true);
    }
    VEC_PUSH(arena, group->definitions, definition);
    Arrays reads = definition_reads(arena, definition);
    EACH (read, reads)
        if (read->group == extractor->reader->group)
            return obstructed(
                arena_format(arena, "it reads %s, which is being updated", read->name), place);
    return (Extraction){group, definition_replace(pool, extractor->reader, &replaced),
                        .read = first, .shift = shift, .is_masked = masks};
}

typedef struct {
    const Bounds *bounds;
    bool proven;
} RangeProof;

static void prove_read(void *context, const Expr *read, Domain domain)
{
    RangeProof *proof = context;
    Affine *affine = proof->bounds->affine;
    const Box *box = bounds_checked_box(proof->bounds, read->array);
    proof->proven &= box && facts_prove(affine, domain.facts, index_constant(affine, 1), box->live);
    for (int i = 0; proof->proven && i < box->rank; i++) {
        const Index *at = translate(domain.translator, read->operands[i]);
        at = index_sub(affine, at, box->intervals[i].start);
        proof->proven = domain_within(domain, at, interval_extent(affine, box->intervals[i]));
    }
}

bool group_is_safe_everywhere(const Bounds *bounds, const Group *group)
{
    ExprPool *pool = bounds->algorithm->pool;
    const Definition *definition = definition_unpad(pool, group->definitions.items[0]);
    RangeProof proof = {bounds, !definition_has_data_range(definition)};
    Exprs parts = definition_parts(pool->arena, definition);
    EACH (part, parts) {
        proof.proven &= part->kind != EXPR_CHECK;
        for (int i = REDUCE_RANGES; part->kind == EXPR_REDUCE && i < part->count; i++)
            proof.proven &= !part->operands[i]->has_read;
    }
    Domain domain =
        domain_of_box(bounds->translator, bounds->facts, definition, *group->arrays.items[0]->box);
    definition_visit_reads(definition, domain, NULL, prove_read, &proof);
    return proof.proven;
}

Extraction definition_extract(const Bounds *bounds, const Definition *definition,
                              const NestedReduction *nested, const char *name, Span span)
{
    const Array *reader = definition->group->arrays.items[0];
    const Box *box = bounds_checked_box(bounds, reader);
    if (!box)
        return obstructed("it is part of a copy that includes padding", reader->span);
    Domain domain = domain_of_box(bounds->translator, bounds->facts, definition, *box);
    bool is_box = !nested->repeated;
    EACH (step, nested->around) {
        domain = domain_step(domain, step, (Hull){0});
        is_box &= !step_varies(step);
    }
    Extractor extractor = {bounds, bounds->algorithm->pool, definition, nested, domain, name, span};
    Extraction merged =
        nested->around.count ? extract(&extractor, EXTRACT_MERGED) : (Extraction){0};
    if (merged.group && group_is_safe_everywhere(bounds, merged.group))
        return merged;
    Extraction plain = extract(&extractor, EXTRACT_PLAIN);
    if (!plain.group || is_box || group_is_safe_everywhere(bounds, plain.group))
        return plain;
    if (nested->repeated)
        return obstructed("it is used in several other reductions, and may fail outside them",
                          nested->expr->reduction->steps.items[0]->span);
    return extract(&extractor, EXTRACT_MASKED);
}

Extraction definition_extract_part(const Bounds *bounds, const Definition *definition,
                                   const Expr *part, const char *name, Span span)
{
    Arena *arena = bounds->algorithm->pool->arena;
    NestedReduction whole = {part, .keeps_type = true};
    VEC_PUSH(arena, whole.elements, part);
    EACH (step, definition->steps)
        VEC_PUSH(arena, whole.around, step);
    return definition_extract(bounds, definition, &whole, name, span);
}
