/* join: makes adjacent dimensions one, which counts through them in row-major order. */
#include "analysis/need.h"
#include "analysis/restate.h"
#include "analysis/strict.h"
#include "script/transform.h"

#include <string.h>

/* The ranges that one number counts through, slowest first. */
typedef struct {
    int first, count; /* their place among the dimensions or the steps */
    const Expr *starts[MAX_RANK], *extents[MAX_RANK];
    const Expr *total;
} Radix;

typedef struct {
    Radix radix;
    const Group *from, *to;
} JoinedGroup;

typedef struct {
    Script *script;
    const TransformCall *call;
    VEC(JoinedGroup) groups;
} Join;

/* Without the sums and products that change nothing, so that equal ranges are one expression. */
static const Expr *combine(ExprPool *pool, Operation operation, const Expr *a, const Expr *b)
{
    bool adds = operation == OPERATION_ADD || operation == OPERATION_SUB;
    return b == expr_index(pool, !adds) ? a : expr_binary(pool, operation, a, b);
}

static bool radix_add(Join *join, Radix *radix, const Expr *start, const Expr *extent)
{
    Script *script = join->script;
    Translator *translator = script->bounds->translator;
    radix->starts[radix->count] = start;
    radix->extents[radix->count++] = extent;
    radix->total =
        radix->total ? combine(script->pool, OPERATION_MUL, radix->total, extent) : extent;
    if (!translate_is_wide(translator, start) && !translate_is_wide(translator, radix->total))
        return true;
    Word dimension = join->call->levels.items[radix->count - 1].dimension;
    diagnostic_help(script_refuse(script, dimension.span,
                                  "with %s, the joined dimension may be too long to count",
                                  dimension.text),
                    "bound the sizes with `require`, or make them constants");
    return false;
}

static const Expr *radix_digit(ExprPool *pool, const Radix *radix, const Expr *counter, int place)
{
    for (int i = radix->count - 1; i > place; i--)
        counter = combine(pool, OPERATION_FLOORDIV, counter, radix->extents[i]);
    if (place > 0)
        counter = expr_binary(pool, OPERATION_MOD, counter, radix->extents[place]);
    return combine(pool, OPERATION_ADD, counter, radix->starts[place]);
}

static const Expr *radix_number(const Join *join, const Radix *radix, const Expr *const *digits)
{
    ExprPool *pool = join->script->pool;
    const Expr *counter = digits[0];
    while (counter->kind == EXPR_OPERATION)
        counter = counter->operands[0];
    bool is_counted = counter->kind == EXPR_VARIABLE && counter->type == TYPE_INDEX;
    for (int i = 0; i < radix->count && is_counted; i++)
        is_counted = digits[i] == radix_digit(pool, radix, counter, i);
    if (is_counted)
        return counter;
    const Expr *number = combine(pool, OPERATION_SUB, digits[0], radix->starts[0]);
    for (int i = 1; i < radix->count; i++)
        number =
            combine(pool, OPERATION_ADD, combine(pool, OPERATION_MUL, number, radix->extents[i]),
                    combine(pool, OPERATION_SUB, digits[i], radix->starts[i]));
    return number;
}

/* Puts one item in place of the radix's in a copy of a list of `count`. */
static void *splice(Arena *arena, const Radix *radix, const void *items, int count, size_t size,
                    const void *item)
{
    char *copy = arena_copy(arena, items, size * (size_t)count);
    int after = radix->first + radix->count;
    memcpy(copy + size * (size_t)radix->first, item, size);
    memmove(copy + size * (size_t)(radix->first + 1), copy + size * (size_t)after,
            size * (size_t)(count - after));
    return copy;
}

static const Expr *const *splice_exprs(Arena *arena, const Radix *radix, const Expr *const *exprs,
                                       int count, const Expr *expr)
{
    return (const Expr *const *)splice(arena, radix, (const void *)exprs, count,
                                       sizeof(const Expr *), (const void *)&expr);
}

/* The definition with digits of the counter in place of some variables, whose lists are still as
 * they were. */
static Definition *with_digits(Script *script, const Definition *definition, const Radix *radix,
                               const Variable *const *variables, const Variable *counter)
{
    ExprPool *pool = script->pool;
    Map digits = {.arena = script->arena};
    for (int i = 0; i < radix->count; i++)
        map_put(&digits, expr_variable(pool, variables[i]),
                radix_digit(pool, radix, expr_variable(pool, counter), i));
    return COPY_ARRAY(pool->arena, Definition, definition_replace(pool, definition, &digits), 1);
}

static Variable *counter_create(const Join *join, VariableKind kind)
{
    Word name = join->call->word;
    return variable_create(join->script->pool, kind, name.text, TYPE_INDEX, name.span);
}

static bool refuse_dimension(const Join *join, int place, const char *reason)
{
    Word dimension = join->call->levels.items[place].dimension;
    script_refuse(join->script, dimension.span, "%s cannot be joined: %s", dimension.text, reason);
    return false;
}

static const char out_of_order[] = "the dimensions must be of one kind, adjacent and in order";

bool sum_may_be_long(const Script *script, const Definition *definition)
{
    const Expr *is_long = steps_exceed(script->pool, definition->steps.items,
                                       definition->steps.count, script->bounds->runs.short_steps);
    return definition->is_float_sum && is_long != expr_bool(script->pool, false);
}

static bool join_steps(Join *join, Node *leaf, int first)
{
    Script *script = join->script;
    ExprPool *pool = script->pool;
    const Definition *definition = leaf->leaf.definition;
    Radix radix = {first};
    const Variable *variables[MAX_RANK] = {0};
    Variable *counter = counter_create(join, VARIABLE_STEP);
    counter->reverse = definition->steps.items[first].variable->reverse;
    EACH (level, join->call->levels) {
        variables[level_at] = leaf_variable(leaf, level.dimension.text);
        if (first + level_at == definition->steps.count ||
            definition->steps.items[first + level_at].variable != variables[level_at])
            return refuse_dimension(join, level_at, out_of_order);
        Step step = definition->steps.items[first + level_at];
        if (!step.start->invariant || !step.end->invariant || step.excess)
            return refuse_dimension(join, level_at,
                                    "its range must be of sizes and constants alone");
        if (step.variable->reverse != counter->reverse)
            return refuse_dimension(join, level_at, "the ranges must run in one direction");
        if (step.variable->run_weight && sum_may_be_long(script, definition)) {
            if (script->exact)
                return refuse_dimension(join, level_at,
                                        "the sum may be long, and --exact keeps its runs along it");
            VEC_PUSH(script->arena, script->draft->reorders,
                     (Reorder){script->line, step.variable, definition->group->arrays.items[0]});
        }
        counter->run_weight |= step.variable->run_weight != 0;
        const Expr *extent = combine(pool, OPERATION_SUB, step.end, step.start);
        if (translate_range(script->bounds->translator, extent).least < 0)
            extent = expr_binary(pool, OPERATION_MAX, extent, expr_index(pool, 0));
        if (!radix_add(join, &radix, step.start, extent))
            return false;
    }
    Definition *joined = with_digits(script, definition, &radix, variables, counter);
    joined->steps.items = splice(pool->arena, &radix, joined->steps.items, joined->steps.count,
                                 sizeof(Step), &(Step){counter, expr_index(pool, 0), radix.total});
    joined->steps.capacity = joined->steps.count -= radix.count - 1;
    leaf_define(script->arena, leaf, joined);
    return true;
}

/* Whether the variable is the subscript of this dimension, and of no other. */
static bool is_only_subscript(const Definition *definition, int dimension)
{
    const Variable *variable = definition_pure_variable(definition, dimension);
    for (int i = 0; variable && i < definition->group->arrays.items[0]->rank; i++)
        if (i != dimension && definition_pure_variable(definition, i) == variable)
            return false;
    return variable != NULL;
}

static bool find_radix(Join *join, Subject subject, const Box *box, Radix *radix)
{
    Script *script = join->script;
    const Array *array = subject.array;
    EACH (level, join->call->levels) {
        int dimension = radix->first + level_at;
        if (placement_dimension(subject.placement, level.dimension.text) != dimension)
            return refuse_dimension(join, level_at, out_of_order);
        EACH (leaf, subject.placement->leaves)
            if (!is_only_subscript(leaf->leaf.definition, dimension))
                return refuse_dimension(join, level_at, "it must be pure in every definition");
        Interval range = box->intervals[dimension];
        const Expr *extent =
            group_has_output(array->group)
                ? array->shape[dimension]
                : index_restate(script->pool, interval_extent(script->bounds->affine, range));
        if (!radix_add(join, radix, index_restate(script->pool, range.start), extent))
            return false;
    }
    return true;
}

/* The arrays keep their names and ids, and so their place in the tree. */
static Group *group_joined(Script *script, const Group *old, const Box *box, const Radix *radix)
{
    Arena *arena = script->pool->arena;
    Interval all = {index_constant(script->bounds->affine, 0),
                    translate(script->bounds->translator, radix->total)};
    Box joined = {box->rank - radix->count + 1,
                  splice(arena, radix, box->intervals, box->rank, sizeof all, &all), box->live};
    Group *group = NEW(arena, Group);
    group->repeat = old->repeat;
    EACH (source, old->arrays) {
        Array *array = COPY_ARRAY(arena, Array, source, 1);
        array->group = group;
        array->rank = joined.rank;
        array->box = COPY_ARRAY(arena, Box, &joined, 1);
        if (source->shape)
            array->shape = splice_exprs(arena, radix, source->shape, source->rank, radix->total);
        translator_bound_values(script->bounds->translator, array,
                                translator_values(script->bounds->translator, source));
        VEC_PUSH(arena, group->arrays, array);
        VEC_PUSH(script->arena, script->draft->made, array);
    }
    return group;
}

static bool join_dimensions(Join *join, Subject subject, int first)
{
    Script *script = join->script;
    Arena *arena = script->pool->arena;
    const Group *old = subject.placement->group;
    EACH (array, old->arrays)
        if (array->pad != PAD_NONE || array->window || array->origin || array->state ||
            (array->kind == ARRAY_OUTPUT) != group_has_output(old))
            return refuse_dimension(
                join, 0,
                "its array is padded, held in a window, a state, a copy or clone, or "
                "defined with an output");
    const Box *box = bounds_checked_box(script->bounds, old->arrays.items[0]);
    Radix radix = {first};
    if (!find_radix(join, subject, box, &radix))
        return false;
    Group *group = group_joined(script, old, box, &radix);
    EACH (leaf, subject.placement->leaves) {
        const Definition *definition = leaf->leaf.definition;
        const Variable *variables[MAX_RANK] = {0}, *counter = counter_create(join, VARIABLE_PURE);
        for (int i = 0; i < radix.count; i++)
            variables[i] = definition_pure_variable(definition, first + i);
        Definition *joined = with_digits(script, definition, &radix, variables, counter);
        joined->group = group;
        joined->subscripts = splice_exprs(arena, &radix, joined->subscripts, box->rank,
                                          expr_variable(script->pool, counter));
        joined->pure = (Variables){0};
        EACH (variable, definition->pure) {
            int place = 0;
            while (place < radix.count && variables[place] != variable)
                place++;
            if (place == 0 || place == radix.count)
                VEC_PUSH(arena, joined->pure, place ? variable : counter);
        }
        VEC_PUSH(arena, group->definitions, joined);
        leaf->leaf.definition = joined;
    }
    subject.placement->group = group;
    VEC_PUSH(script->arena, join->groups, (JoinedGroup){radix, old, group});
    return true;
}

/* Reads in the subscripts of others take a further round. */
static const Definition *redirect_reads(const Join *join, const Definition *definition)
{
    Script *script = join->script;
    Map reads = {.arena = script->arena};
    Exprs parts = definition_parts(script->arena, definition);
    EACH (part, parts)
        EACH (group, join->groups)
            EACH (array, group.from->arrays) {
                if (part->kind != EXPR_READ || part->array != array)
                    continue;
                const Expr *number =
                    radix_number(join, &group.radix, part->operands + group.radix.first);
                const Expr *const *subscripts =
                    splice_exprs(script->arena, &group.radix, part->operands, array->rank, number);
                map_put(&reads, part,
                        read_make(script->pool, group.to->arrays.items[array_at], subscripts,
                                  read_mask(script->pool, part), 0));
            }
    return reads.count ? redirect_reads(join, definition_replace(script->pool, definition, &reads))
                       : definition;
}

static bool check_names(const Join *join, Subject subject)
{
    Script *script = join->script;
    const TransformCall *call = join->call;
    bool reuses = false;
    EACH (level, call->levels) {
        if (!script_check_dimension(script, subject, level.dimension))
            return false;
        if (level.divisor != 1 || level.modulus || call->levels.count < 2) {
            diagnostic_help(script_error(script, level.dimension.span,
                                         "join takes a list of two or more dimensions"),
                            "write it like `join out [y, x] as p`");
            return false;
        }
        reuses |= strcmp(level.dimension.text, call->word.text) == 0;
    }
    EACH (leaf, subject.placement->leaves)
        if (!reuses && leaf_variable(leaf, call->word.text)) {
            script_refuse(script, call->word.span, "%s already has a dimension called %s",
                          subject.name, call->word.text);
            return false;
        }
    return true;
}

static bool join_subject(Join *join, Subject subject)
{
    Script *script = join->script;
    if (!script_check_untouched(script, join->call, subject) || !check_names(join, subject))
        return false;
    const char *name = join->call->levels.items[0].dimension.text;
    int dimension = placement_dimension(subject.placement, name);
    if (dimension >= 0)
        return join_dimensions(join, subject, dimension);
    bool found = false;
    EACH (leaf, subject.leaves)
        for (int i = 0; i < leaf->leaf.definition->steps.count; i++) {
            if (strcmp(leaf->leaf.definition->steps.items[i].variable->name, name) != 0)
                continue;
            if (!join_steps(join, leaf, i))
                return false;
            found = true;
            break;
        }
    return found || refuse_dimension(join, 0, "use the first definition's name for it");
}

static bool apply_join(Script *script, TransformCall *call)
{
    Join join = {script, call};
    if (!call->levels.count) {
        script_error(script, script->line, "join takes a list of two or more dimensions");
        return false;
    }
    EACH (subject, call->arrays)
        if (!join_subject(&join, subject))
            return false;
    EACH (placement, script->tree->placements)
        EACH (leaf, placement->leaves)
            leaf_define(script->arena, leaf, redirect_reads(&join, leaf->leaf.definition));
    return true;
}

const Transform transform_join = {
    .help =
        {"join", "join conv, out [y, x] as p\njoin conv [c, r, s] as k",
         "Makes adjacent dimensions one",
         "The new dimension counts through the listed ones in row-major order, so short rows\n"
         "can share a vector. They are adjacent and in order: either array dimensions that are\n"
         "pure in every definition of an array with no pad, or reduction variables whose ranges\n"
         "are of sizes and constants. It comes before any other line about those arrays. A\n"
         "producer that is not joined too is needed in whole rows. It reorders a float sum that\n"
         "may be long, if the sum's runs are along one of the variables."},
    .operands = {{NULL, OPERAND_ARRAYS, 0}, {NULL, OPERAND_LEVELS, 0}, {"as", OPERAND_WORD, 0}},
    .reshapes = true,
    .apply = apply_join,
};
