/* Copies the algorithm into the form that is differentiated. An update with no `for` becomes a new
 * array, so that the old values are still there to read. So does a reduction inside an expression,
 * which the gradient would otherwise compute again at each of its steps. */
#include "tools/grad/deriver.h"

#include "analysis/strict.h"

#include <string.h>

const char *deriver_name(Deriver *deriver, const char *name, const char *suffix)
{
    char *stem = arena_format(deriver->arena, "%s%s", name, suffix);
    for (char *mark = stem; (mark = strpbrk(mark, "@.-"));)
        *mark = '_';
    name = stem;
    for (int n = 2; map_get_name(&deriver->names, name); n++)
        name = arena_format(deriver->arena, "%s%d", stem, n);
    map_put_name(&deriver->names, name, name);
    return name;
}

Step deriver_step(Deriver *deriver, const char *name, const Expr *start, const Expr *end)
{
    return (Step){variable_create(deriver->pool, VARIABLE_STEP, name, TYPE_INDEX, (Span){0}), start,
                  end};
}

StepList definition_pure_steps(Arena *arena, const Definition *definition, const Ranges *ranges)
{
    StepList steps = {0};
    for (int d = 0; d < definition->group->arrays.items[0]->rank; d++)
        EACH (variable, definition->pure)
            if (definition->subscripts[d]->kind == EXPR_VARIABLE &&
                definition->subscripts[d]->variable == variable)
                VEC_PUSH(arena, steps, (Step){variable, ranges->starts[d], ranges->ends[d]});
    return steps;
}

Array *deriver_array(Deriver *deriver, const char *name, ScalarType type, int rank,
                     const Ranges *ranges)
{
    Array *array = NEW(deriver->arena, Array);
    const Expr **shape = ranges ? NEW_ARRAY(deriver->arena, const Expr *, rank) : NULL;
    const Expr *zero = expr_index(deriver->pool, 0);
    for (int d = 0; shape && d < rank; d++) {
        shape[d] = deriver_difference(deriver, ranges->ends[d], ranges->starts[d]);
        if (!deriver_proves(deriver, deriver->facts, zero, shape[d], 0))
            shape[d] = expr_binary(deriver->pool, OPERATION_MAX, shape[d], zero);
    }
    *array = (Array){ARRAY_INTERMEDIATE, name, .type = type, .rank = rank, .shape = shape};
    return array;
}

Group *deriver_define(Deriver *deriver, Array *array, StepList pure, const Expr *value)
{
    Arena *arena = deriver->arena;
    Group *group = NEW(arena, Group);
    Definition *definition = NEW(arena, Definition);
    const Expr **subscripts = NEW_ARRAY(arena, const Expr *, pure.count);
    *definition = (Definition){group, .span = array->span, .subscripts = subscripts,
                               .filter = expr_bool(deriver->pool, true),
                               .values = COPY_ARRAY(arena, const Expr *, &value, 1)};
    EACH (step, pure) {
        subscripts[step_at] = expr_variable(deriver->pool, step.variable);
        VEC_PUSH(arena, definition->pure, step.variable);
    }
    array->group = group;
    group->repeat = (const Repeat *)deriver->loop;
    VEC_PUSH(arena, group->arrays, array);
    VEC_PUSH(arena, group->definitions, definition);
    return group;
}

bool definition_reads_own(Arena *arena, const Definition *definition)
{
    Arrays reads = definition_reads(arena, definition);
    EACH (array, reads)
        if (array->group == definition->group)
            return true;
    return false;
}

ArrayState *deriver_state(Deriver *deriver, Array *array, Ranges box, const Expr *live)
{
    ArrayState *state = NEW(deriver->arena, ArrayState);
    *state = (ArrayState){array, array->name, box, box, live};
    for (int d = 0; array->shape && d < array->rank; d++) {
        state->stored.starts[d] = expr_index(deriver->pool, 0);
        state->stored.ends[d] = array->shape[d];
    }
    map_put(&deriver->states, array, state);
    VEC_PUSH(deriver->arena, deriver->arrays, state);
    return state;
}

/* Leaves out what holds whenever no array is empty. */
static const Expr *box_is_live(const Deriver *deriver, Box box)
{
    Affine *affine = deriver->bounds->affine;
    ExprPool *pool = deriver->pool;
    if (facts_prove(affine, deriver->occupied, index_constant(affine, 1), box.live))
        return expr_bool(pool, true);
    return expr_binary(pool, OPERATION_LT, expr_index(pool, 0), form_to_expr(pool, box.live));
}

/* From now on, reads of the original are of this copy. */
static Array *array_copy(Deriver *deriver, const Array *original, bool is_last)
{
    const Bounds *bounds = deriver->bounds;
    ExprPool *pool = deriver->pool;
    Array *array = arena_copy(deriver->arena, original, sizeof *original);
    if (!is_last || !array_is_argument(original))
        array->kind = ARRAY_INTERMEDIATE;
    if (original->kind == ARRAY_INOUT)
        array->kind = ARRAY_INPUT;
    array->state = NULL;
    if (array->kind == ARRAY_INTERMEDIATE)
        array->name = deriver_name(deriver, original->name, is_last ? "" : "_before");
    Box box = bounds->boxes[original->id];
    Ranges ranges;
    for (int d = 0; d < array->rank; d++) {
        ranges.starts[d] = form_to_expr(pool, box.intervals[d].start);
        ranges.ends[d] = form_to_expr(pool, box.intervals[d].end);
    }
    ArrayState *state = deriver_state(deriver, array, ranges, box_is_live(deriver, box));
    state->written = is_last ? original->name : array->name;
    EACH (inout, bounds->algorithm->states)
        if (inout->start->kind == ARRAY_INOUT &&
            (original == inout->start || original == inout->last))
            state->inout = inout;
    map_put(&deriver->states, original, state);
    return array;
}

/* `copysign` is made of bitcasts, which have no gradient. NULL if the expression is not one. */
static const Expr *restate_copysign(ExprPool *pool, const Expr *expr)
{
    if (!expr_is_operation(expr, OPERATION_BITCAST) ||
        !expr_is_operation(expr->operands[0], OPERATION_OR))
        return NULL;
    const Expr *size = expr->operands[0]->operands[0], *sign = expr->operands[0]->operands[1];
    if (!expr_is_operation(size, OPERATION_BITCAST) ||
        !expr_is_operation(size->operands[0], OPERATION_ABS) ||
        size->operands[0]->type != expr->type)
        return NULL;
    const Expr *zero = expr_constant(pool, sign->type, (Scalar){0});
    const Expr *bit =
        expr_convert(pool, OPERATION_BITCAST, sign->type, expr_number(pool, expr->type, -0.0));
    if (sign != zero && (expr_is_operation(sign, OPERATION_AND) ? sign->operands[1] : sign) != bit)
        return NULL;
    const Expr *is_positive = expr_binary(pool, OPERATION_EQ, sign, zero);
    return expr_if(pool, is_positive, size->operands[0], expr_negate(pool, size->operands[0]));
}

/* Without the places of reads, so that equal ones are one. */
static const Expr *copy(Deriver *deriver, const Expr *expr, Map *done)
{
    const Expr *known = map_get(done, expr);
    if (known)
        return known;
    if (expr->kind == EXPR_SEQUENCE)
        return copy(deriver, expr->operands[expr->count - 1], done);
    const Expr **operands = NEW_ARRAY(deriver->arena, const Expr *, expr->count);
    for (int i = 0; i < expr->count; i++)
        operands[i] = copy(deriver, expr->operands[i], done);
    Expr model = *expr;
    model.site = NULL;
    if (expr->kind == EXPR_READ)
        model.array = ((const ArrayState *)map_get(&deriver->states, expr->array))->array;
    known = expr_with_operands(deriver->pool, &model, operands);
    const Expr *restated = restate_copysign(deriver->pool, known);
    map_put(done, expr, restated ? restated : known);
    return restated ? restated : known;
}

typedef struct {
    Deriver *deriver;
    const ArrayState *reader;
    Map done;
} Extractor;

static const Expr *extract(Extractor *extractor, const Expr *expr, StepList around);

/* Goes on inside the steps, unless they skip some points of a box. */
static const Expr *extract_within(Extractor *extractor, const Expr *value, StepList around,
                                  StepList steps, const Expr *filter)
{
    around.capacity = around.count;
    EACH (step, steps) {
        if (!step.start->invariant || !step.end->invariant || around.count == MAX_RANK)
            return value;
        VEC_PUSH(extractor->deriver->arena, around, step);
    }
    return expr_is_true(filter) ? extract(extractor, value, around) : value;
}

static const Expr *extract_reduction(Extractor *extractor, const Expr *reduce, StepList around)
{
    Deriver *deriver = extractor->deriver;
    StepList free = {0}, steps = reduction_steps(deriver->arena, reduce);
    Ranges box;
    EACH (step, around) {
        if (!expr_uses(deriver->arena, reduce, step.variable))
            continue;
        box.starts[free.count] = step.start;
        box.ends[free.count] = step.end;
        VEC_PUSH(deriver->arena, free, step);
    }
    const Array *reader = extractor->reader->array;
    Combine combine = reduce->reduction->combine;
    const char *suffix = arena_format(deriver->arena, "_%s", combine_name(combine));
    Array *array = deriver_array(deriver, deriver_name(deriver, reader->name, suffix), reduce->type,
                                 free.count, NULL);
    array->span = steps.items[0].variable->span;
    const Expr *filter = reduce->operands[REDUCE_FILTER];
    const Expr *value =
        extract_within(extractor, reduce->operands[REDUCE_VALUE], around, steps, filter);
    Group *group = deriver_define(deriver, array, free, value);
    Definition *definition = (Definition *)group->definitions.items[0];
    definition->combine = combine;
    definition->filter = filter;
    EACH (step, steps)
        VEC_PUSH(deriver->arena, definition->steps, step);
    deriver_state(deriver, array, box, extractor->reader->live);
    VEC_PUSH(deriver->arena, deriver->forward, group);
    return expr_element(deriver->pool, array, definition->subscripts);
}

/* What stands under a condition stays there. */
static const Expr *extract(Extractor *extractor, const Expr *expr, StepList around)
{
    Deriver *deriver = extractor->deriver;
    const Expr *done = map_get(&extractor->done, expr);
    if (done || !expr->has_read)
        return done ? done : expr;
    if (expr->kind == EXPR_REDUCE) {
        Combine combine = expr->reduction->combine;
        done = combine_is_search(combine) || !scalar_type_is_float(expr->type)
                   ? expr
                   : extract_reduction(extractor, expr, around);
    } else {
        const Expr **operands =
            COPY_ARRAY(deriver->arena, const Expr *, expr->operands, expr->count);
        for (int i = 0; i < (expr->kind == EXPR_IF ? 1 : expr->count); i++)
            operands[i] = extract(extractor, operands[i], around);
        done = expr_with_operands(deriver->pool, expr, operands);
    }
    map_put(&extractor->done, expr, done);
    return done;
}

static Definition *definition_copy(Deriver *deriver, const Definition *original)
{
    Arena *arena = deriver->arena;
    Arrays arrays = original->group->arrays;
    Map done = {.arena = arena};
    Definition *definition = arena_copy(arena, original, sizeof *original);
    const Expr **subscripts = NEW_ARRAY(arena, const Expr *, arrays.items[0]->rank);
    const Expr **values = NEW_ARRAY(arena, const Expr *, arrays.count);
    for (int d = 0; d < arrays.items[0]->rank; d++)
        subscripts[d] = copy(deriver, original->subscripts[d], &done);
    definition->steps.count = definition->steps.capacity = 0;
    EACH (step, original->steps) {
        step.start = copy(deriver, step.start, &done);
        step.end = copy(deriver, step.end, &done);
        VEC_PUSH(arena, definition->steps, step);
    }
    for (int i = 0; i < arrays.count; i++)
        values[i] = copy(deriver, original->values[i], &done);
    definition->filter = copy(deriver, original->filter, &done);
    definition->subscripts = subscripts;
    definition->values = values;
    return definition;
}

static void definition_add(Deriver *deriver, Group *group, Definition *definition)
{
    Arena *arena = deriver->arena;
    definition->group = group;
    definition->number = group->definitions.count;
    VEC_PUSH(arena, group->definitions, definition);
    if (definition_reads_own(arena, definition))
        return;
    Extractor extractor = {deriver, map_get(&deriver->states, group->arrays.items[0]), {arena}};
    StepList pure = definition_pure_steps(arena, definition, &extractor.reader->computed);
    StepList steps = {definition->steps.items, definition->steps.count};
    const Expr **values = (const Expr **)definition->values;
    for (int i = 0; i < group->arrays.count; i++)
        values[i] = extract_within(&extractor, values[i], pure, steps, definition->filter);
}

/* Turns an update with no steps into a first definition, which reads the arrays as they were. */
static void restate_update(Deriver *deriver, Definition *update, const Group *before)
{
    ExprPool *pool = deriver->pool;
    const Definition *first = before->definitions.items[0];
    const Expr **subscripts = (const Expr **)update->subscripts;
    const Expr **values = (const Expr **)update->values;
    Exprs tests = {0};
    Variables pure = {0};
    VEC_PUSH(deriver->arena, tests, update->filter);
    EACH (old, first->pure) {
        const Variable *variable = definition_pure_variable(update, old_at);
        if (!variable) {
            variable = deriver_step(deriver, old->name, NULL, NULL).variable;
            const Expr *at = expr_variable(pool, variable);
            VEC_PUSH(deriver->arena, tests,
                     expr_binary(pool, OPERATION_EQ, at, subscripts[old_at]));
            subscripts[old_at] = at;
        }
        VEC_PUSH(deriver->arena, pure, variable);
    }
    EACH (array, before->arrays) {
        const Expr *old = expr_element(pool, array, subscripts), *value = values[array_at];
        if (value->kind == EXPR_PRODUCT)
            value = expr_operation(pool, OPERATION_FMA,
                                   (const Expr *[]){value->operands[0], value->operands[1], old});
        else if (update->combine)
            value = expr_binary(pool, combine_operation(update->combine), old, value);
        values[array_at] = expr_if(pool, expr_all(pool, tests), value, old);
    }
    update->pure = pure;
    update->filter = expr_bool(pool, true);
    update->combine = COMBINE_NONE;
}

static bool starts_array(Arena *arena, const Definition *definition)
{
    bool has_float = false;
    EACH (array, definition->group->arrays)
        has_float |= scalar_type_is_float(array->type);
    return !definition->number ||
           (has_float && !definition->steps.count &&
            (definition->combine != COMBINE_SUM || definition_reads_own(arena, definition)));
}

static void group_copy_all(Deriver *deriver, const Group *original)
{
    int left = 0;
    EACH (definition, original->definitions)
        left += starts_array(deriver->arena, definition);
    Group *group = NULL;
    EACH (written, original->definitions) {
        Definition *definition = definition_copy(deriver, written);
        if (!group || starts_array(deriver->arena, written)) {
            if (group) {
                restate_update(deriver, definition, group);
                VEC_PUSH(deriver->arena, deriver->forward, group);
            }
            group = NEW(deriver->arena, Group);
            group->repeat = (const Repeat *)deriver->loop;
            left--;
            EACH (array, original->arrays) {
                Array *made = array_copy(deriver, array, !left);
                made->group = group;
                VEC_PUSH(deriver->arena, group->arrays, made);
            }
        }
        definition_add(deriver, group, definition);
    }
    VEC_PUSH(deriver->arena, deriver->forward, group);
}

/* Step loops */

static Array *copy_of(const Deriver *deriver, const Array *original)
{
    return ((const ArrayState *)map_get(&deriver->states, original))->array;
}

static Group *define_as(Deriver *deriver, Array *array, const Array *source)
{
    StepList pure = {0};
    const Expr *at[MAX_RANK];
    for (int d = 0; d < array->rank; d++) {
        VEC_PUSH(deriver->arena, pure, deriver_step(deriver, "i", NULL, NULL));
        at[d] = expr_variable(deriver->pool, VEC_LAST(pure).variable);
    }
    Group *group = deriver_define(deriver, array, pure, expr_element(deriver->pool, source, at));
    VEC_PUSH(deriver->arena, deriver->forward, group);
    return group;
}

static void loop_enter(Deriver *deriver, const Repeat *original)
{
    LoopCopy *loop = NEW(deriver->arena, LoopCopy);
    Map done = {.arena = deriver->arena};
    *loop = (LoopCopy){{original->step, (const Repeat *)deriver->loop}, original};
    loop->repeat.step.start = copy(deriver, original->step.start, &done);
    loop->repeat.step.end = copy(deriver, original->step.end, &done);
    EACH (state, original->states) {
        Array *array = array_copy(deriver, state->current, false);
        array->name = deriver_name(deriver, state->start->name, "_state");
        ((ArrayState *)map_get(&deriver->states, array))->loop = loop;
        VEC_PUSH(deriver->arena, loop->states,
                 define_as(deriver, array, copy_of(deriver, state->start)));
        if (state == original->goes)
            loop->condition = expr_element(deriver->pool, array, NULL);
    }
    deriver->loop = loop;
}

static void loop_leave(Deriver *deriver)
{
    LoopCopy *loop = deriver->loop;
    EACH (state, loop->original->states) {
        const Array *current = copy_of(deriver, state->current);
        Array *next = deriver_array(deriver, arena_format(deriver->arena, "%s.next", current->name),
                                    current->type, current->rank, NULL);
        deriver_state(deriver, next, (Ranges){0}, expr_bool(deriver->pool, true));
        VEC_PUSH(deriver->arena, loop->states,
                 define_as(deriver, next, copy_of(deriver, state->next)));
    }
    deriver->loop = (LoopCopy *)loop->repeat.outer;
    EACH (state, loop->original->states) {
        Array *last = array_copy(deriver, state->last, true);
        ((ArrayState *)map_get(&deriver->states, last))->ends = loop;
        define_as(deriver, last, copy_of(deriver, state->current));
    }
}

static void move_to_loop(Deriver *deriver, const Repeat *original)
{
    while (deriver->loop && !repeat_holds(deriver->loop->original, original))
        loop_leave(deriver);
    if (original && (!deriver->loop || deriver->loop->original != original)) {
        move_to_loop(deriver, original->outer);
        loop_enter(deriver, original);
    }
}

void forward_normalise(Deriver *deriver)
{
    const Bounds *bounds = deriver->bounds;
    const Algorithm *algorithm = bounds->algorithm;
    deriver->occupied = bounds->facts;
    EACH (array, algorithm->arrays) {
        Box box = bounds->boxes[array->id];
        for (int d = 0; d < box.rank && box.live->range.most > 0; d++) {
            const Index *next = index_offset(bounds->affine, box.intervals[d].start, 1);
            if (!facts_prove(bounds->affine, deriver->occupied, next, box.intervals[d].end) &&
                !facts_prove(bounds->affine, deriver->occupied, box.intervals[d].end,
                             box.intervals[d].start))
                deriver->occupied =
                    facts_assume(bounds->affine, deriver->occupied, next, box.intervals[d].end);
        }
    }
    EACH (argument, algorithm->arguments) {
        const Variable *param = argument.variable;
        if (param && scalar_type_is_float(param->type)) {
            Array *array = deriver_array(deriver, param->name, param->type, 0, &(Ranges){0});
            array->kind = ARRAY_INPUT;
            array->span = param->span;
            map_put(&deriver->states, param,
                    deriver_state(deriver, array, (Ranges){0}, expr_bool(deriver->pool, true)));
        } else if (!param && array_is_given(argument.array)) {
            array_copy(deriver, argument.array, true);
        }
    }
    EACH (group, algorithm->groups) {
        move_to_loop(deriver, group->repeat);
        group_copy_all(deriver, group);
    }
    move_to_loop(deriver, NULL);
}
