/* Computes each phase of a reduction on its own, so that it takes only the steps that its `where`
 * lets through. */
#include "analysis/filter.h"
#include "analysis/regrouper.h"
#include "analysis/restate.h"

enum { LONGEST_PERIOD = 16 };

/* `(rest + sign * step) % period == 0` */
typedef struct {
    const Index *rest;
    int64_t sign, period;
} PhaseTest;

static bool find_phase_test(const Bounds *bounds, const Definition *definition, const Expr *test,
                            Step step, PhaseTest *found)
{
    ExprPool *pool = bounds->algorithm->pool;
    if (!expr_is_operation(test, OPERATION_EQ) || test->has_read || test->has_pick)
        return false;
    bool is_reversed = test->operands[0]->kind == EXPR_CONSTANT;
    const Expr *rest = test->operands[is_reversed], *wanted = test->operands[!is_reversed];
    if (!expr_is_operation(rest, OPERATION_MOD) || rest->type != TYPE_INDEX ||
        rest->operands[1]->kind != EXPR_CONSTANT || wanted->kind != EXPR_CONSTANT ||
        !step.start->invariant || !step.end->invariant ||
        translate_is_wide(bounds->translator, rest->operands[0]))
        return false;
    const Index *form = translate(bounds->translator, rest->operands[0]);
    const Index *at = translate_variable(bounds->translator, step.variable, RANGE_ALL);
    *found = (PhaseTest){NULL, index_coefficient(form, at), rest->operands[1]->constant.i};
    if ((found->sign != 1 && found->sign != -1) || found->period < 2 ||
        found->period > LONGEST_PERIOD || wanted->constant.i < 0 ||
        wanted->constant.i >= found->period)
        return false;
    found->rest = index_add_scaled(bounds->affine, form, -found->sign, at);
    found->rest = index_offset(bounds->affine, found->rest, -wanted->constant.i);
    return !expr_uses_steps(pool->arena, definition, index_restate(pool, found->rest));
}

/* Of a test like `(x + s) % 2 == 0` in the filter, for that dimension's x; else 1. */
static int64_t find_period(const Bounds *bounds, const Definition *definition, int dimension)
{
    const Index *pure =
        translate_variable(bounds->translator, definition->pure.items[dimension], RANGE_ALL);
    Exprs tests = filter_tests(bounds->affine->arena, definition->filter);
    PhaseTest found;
    EACH (test, tests)
        EACH (step, definition->steps)
            if (find_phase_test(bounds, definition, test, step, &found) &&
                index_coefficient(found.rest, pure) % found.period)
                return found.period;
    return 1;
}

/* The step goes by the test's period, from the first value that passes it. */
static const Definition *stride_step(const Regrouper *regrouper, const Definition *definition,
                                     int number, const Expr *test, PhaseTest phase)
{
    ExprPool *pool = regrouper->pool;
    Affine *affine = regrouper->bounds->affine;
    Translator *translator = regrouper->bounds->translator;
    Step step = definition->steps.items[number];
    const Index *start = translate(translator, step.start),
                *period = index_constant(affine, phase.period);
    const Index *extent = index_sub(affine, translate(translator, step.end), start);
    const Index *skipped = index_sub(affine, index_scale(affine, phase.rest, -phase.sign), start);
    const Index *first = index_add(affine, start, index_mod(affine, skipped, period));
    const Index *count = index_ceil_div(affine, extent, phase.period);
    Variable *variable =
        variable_create(pool, VARIABLE_STEP, step.variable->name, TYPE_INDEX, step.variable->span);
    variable->reverse = step.variable->reverse;
    variable->run_weight = step.variable->run_weight;
    const Index *turn =
        translate_variable(translator, variable, (Range){0, wide_max(count->range.most, 1) - 1});
    const Expr *value = index_restate(pool, index_add_scaled(affine, first, phase.period, turn));

    Map replaced = {.arena = regrouper->arena};
    map_put(&replaced, test, expr_bool(pool, true));
    const Expr *old = expr_variable(pool, step.variable);
    map_put(&replaced, old, value);
    const Expr *inside = index_unit(extent) % phase.period
                             ? expr_binary(pool, OPERATION_LT, value, step.end)
                             : expr_bool(pool, true);
    Definition *strided =
        COPY_ARRAY(regrouper->arena, Definition,
                   definition_instantiate(pool, definition, &replaced, inside), 1);
    strided->filter = both(pool, inside, strided->filter);
    strided->steps.items =
        COPY_ARRAY(regrouper->arena, Step, strided->steps.items, strided->steps.count);
    strided->steps.items[number] =
        (Step){variable, expr_index(pool, 0), index_restate(pool, count)};
    return strided;
}

static const Definition *stride_steps(const Regrouper *regrouper, const Definition *definition)
{
    for (int number = 0; number < definition->steps.count; number++) {
        Exprs tests = filter_tests(regrouper->arena, definition->filter);
        PhaseTest phase;
        EACH (test, tests)
            if (find_phase_test(regrouper->bounds, definition, test,
                                definition->steps.items[number], &phase)) {
                definition = stride_step(regrouper, definition, number, test, phase);
                break;
            }
    }
    return definition;
}

/* The new array, as it is being made. */
typedef struct {
    Variables pure;
    Exprs subscripts, reads; /* of its definition, and of its reader's read */
    VEC(Interval) intervals;
} Phases;

static const Expr *add_dimension(const Regrouper *regrouper, Phases *phases, const char *name,
                                 const Variable *old, Interval interval, const Expr *read)
{
    const Variable *variable =
        variable_create(regrouper->pool, VARIABLE_PURE, name, TYPE_INDEX, old->span);
    Range range = {interval.start->range.least, interval.end->range.most - 1};
    translate_variable(regrouper->bounds->translator, variable,
                       range_intersect(range, range_around_zero(MAX_COORDINATE)));
    VEC_PUSH(regrouper->arena, phases->pure, variable);
    VEC_PUSH(regrouper->arena, phases->subscripts, expr_variable(regrouper->pool, variable));
    VEC_PUSH(regrouper->arena, phases->reads, read);
    VEC_PUSH(regrouper->arena, phases->intervals, interval);
    return VEC_LAST(phases->subscripts);
}

/* The phases are the outer dimensions. Returns whether a point of them lies in the old box. */
static const Expr *add_dimensions(const Regrouper *regrouper, const int64_t *periods,
                                  Phases *phases, Map *renamed)
{
    ExprPool *pool = regrouper->pool;
    Affine *affine = regrouper->bounds->affine;
    const Definition *definition = regrouper->definition;
    const Expr *turns[MAX_RANK], *inside = expr_bool(pool, true);
    EACH (old, definition->pure) {
        if (periods[old_at] == 1)
            continue;
        Interval all = {index_constant(affine, 0)};
        all.end = index_constant(affine, periods[old_at]);
        turns[old_at] = add_dimension(
            regrouper, phases, arena_format(regrouper->arena, "%s_phase", old->name), old, all,
            expr_binary(pool, OPERATION_MOD, definition->subscripts[old_at],
                        expr_index(pool, periods[old_at])));
    }
    EACH (old, definition->pure) {
        int64_t period = periods[old_at];
        const Expr *at = definition->subscripts[old_at], *width = expr_index(pool, period);
        Interval whole = bounds_checked_box(regrouper->bounds, regrouper->array)->intervals[old_at];
        Interval part = {index_div(affine, whole.start, index_constant(affine, period))};
        part.end = index_ceil_div(affine, whole.end, period);
        const Expr *value =
            add_dimension(regrouper, phases, old->name, old, part,
                          period > 1 ? expr_binary(pool, OPERATION_FLOORDIV, at, width) : at);
        if (period > 1)
            value = expr_binary(pool, OPERATION_ADD, expr_binary(pool, OPERATION_MUL, value, width),
                                turns[old_at]);
        if (index_unit(whole.start) % period)
            inside = both(pool, inside,
                          expr_binary(pool, OPERATION_LE, index_restate(pool, whole.start), value));
        if (index_unit(whole.end) % period)
            inside = both(pool, inside,
                          expr_binary(pool, OPERATION_LT, value, index_restate(pool, whole.end)));
        map_put(renamed, at, value);
    }
    return inside;
}

Extraction definition_polyphase(const Bounds *bounds, const Definition *definition,
                                const char *name, Span span)
{
    Regrouper regrouper;
    const char *obstacle = regrouper_start(&regrouper, bounds, definition);
    for (int i = 0; !obstacle && i < definition->steps.count; i++) /* gives each its range */
        regrouper.domain = domain_step(regrouper.domain, definition->steps.items[i], (Hull){0});
    int64_t periods[MAX_RANK];
    int rank = definition->pure.count;
    for (int i = 0; !obstacle && i < definition->pure.count; i++)
        rank += (periods[i] = find_period(bounds, definition, i)) > 1;
    if (obstacle || rank == definition->pure.count || rank > MAX_RANK)
        return obstructed(obstacle ? obstacle : "its `where` has no test like `(x + s) % 2 == 0`",
                          definition->span);
    ExprPool *pool = regrouper.pool;
    Arena *arena = regrouper.arena;
    Phases phases = {0};
    Map renamed = {.arena = arena};
    const Expr *inside = add_dimensions(&regrouper, periods, &phases, &renamed);
    Box box = {rank, phases.intervals.items, bounds_checked_box(bounds, regrouper.array)->live};
    Group *group = NEW(arena, Group);
    group->repeat = definition->group->repeat;
    Array *array = NEW(arena, Array);
    *array = (Array){
        ARRAY_INTERMEDIATE,    name, span,           pool->array_count++,
        regrouper.array->type, rank, .group = group, .box = COPY_ARRAY(arena, Box, &box, 1)};
    VEC_PUSH(arena, group->arrays, array);
    VEC_PUSH(arena, group->definitions, NULL);
    for (int masks = 0; masks < 2; masks++) {
        Definition *own = COPY_ARRAY(arena, Definition,
                                     definition_instantiate(pool, definition, &renamed,
                                                            masks ? inside : expr_bool(pool, true)),
                                     1);
        own->group = group;
        own->pure = phases.pure;
        own->subscripts = phases.subscripts.items;
        own->span = span;
        group->definitions.items[0] = stride_steps(&regrouper, own);
        if (expr_is_true(inside) || group_is_safe_everywhere(bounds, group))
            break;
    }
    const Expr *read = read_make(pool, array, phases.reads.items, expr_bool(pool, true), 0);
    return (Extraction){group, regrouper_reader(&regrouper, read), .read = read};
}
