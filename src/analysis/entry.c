/* The checks made on entering a kernel, and the messages of all checks. */
#include "analysis/analysis.h"
#include "analysis/need.h"

Diagnostic *failure_create(Analysis *analysis, Span span, const char *message)
{
    return diagnostic_error(&(Diagnostics){.arena = analysis->arena}, span, "%s", message);
}

const char *failure_message(const Diagnostic *failure, int count)
{
    Text rendered = {.arena = failure->arena}, message = {.arena = failure->arena};
    diagnostic_render(failure, &rendered, false);
    for (const char *at = text_string(&rendered); *at; at++) {
        if (*at == NUMBER[0] && count-- > 0)
            text_add(&message, "%d");
        else
            text_append(&message, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    }
    return text_string(&message);
}

EntryCheck *entry_check_add(Analysis *analysis, EntryChecks *checks, const Index *live,
                            const Index *slack)
{
    Affine *affine = analysis->affine;
    Bounds *bounds = analysis->bounds;
    const Index *zero = index_constant(affine, 0);
    if (facts_prove(affine, facts_assume(affine, bounds->facts, index_constant(affine, 1), live),
                    zero, slack))
        return NULL;
    if (live->range.least <= 0)
        slack = index_max(affine, slack, index_scale(affine, live, -1));
    EACH (check, *checks)
        if (check.slack == slack)
            return NULL;
    VEC_PUSH(analysis->arena, *checks, (EntryCheck){.slack = slack});
    return &VEC_LAST(*checks);
}

void note_readers(const Analysis *analysis, Diagnostic *diagnostic, const Group *group)
{
    enum { MOST_NOTES = 8 };
    for (int notes = 0; notes < MOST_NOTES; notes++) {
        const GroupNeed *demand = map_get(&analysis->demands, group);
        if (!demand || !demand->reader || !demand->site || group_is_kept(group))
            return;
        diagnostic_note(diagnostic, *demand->site, "that part of %s is needed by %s",
                        group->arrays.items[0]->name, demand->reader->group->arrays.items[0]->name);
        group = demand->reader->group;
    }
}

static EntryCheck *require(Analysis *analysis, const Expr *condition, Span span,
                           const char *message, int numbers)
{
    EntryCheck check = {.condition = condition, .span = span};
    check.message = failure_message(failure_create(analysis, span, message), numbers);
    VEC_PUSH(analysis->arena, analysis->bounds->argument_checks, check);
    return &VEC_LAST(analysis->bounds->argument_checks);
}

static void check_size(Analysis *analysis, const Variable *size)
{
    ExprPool *pool = analysis->pool;
    const Expr *value = expr_variable(pool, size);
    const Expr *sound = expr_binary(
        pool, OPERATION_AND, expr_binary(pool, OPERATION_LE, expr_index(pool, 0), value),
        expr_binary(pool, OPERATION_LE, value, expr_index(pool, MAX_EXTENT)));
    const char *message = arena_format(
        analysis->arena, "%s is " NUMBER ", but a size runs from 0 to 2^40", size->name);
    EntryCheck *check = require(analysis, sound, size->span, message, 1);
    VEC_PUSH(analysis->arena, check->numbers, translate(analysis->bounds->translator, value));
}

/* The message is the fault, and then the integers that the condition uses. */
static void check_requirement(Analysis *analysis, Requirement requirement, const char *fault)
{
    Bounds *bounds = analysis->bounds;
    Exprs parts = {0};
    expr_collect(requirement.condition, &(Map){.arena = analysis->arena}, &parts);
    Text message = {.arena = analysis->arena};
    Indexes numbers = {0};
    text_add(&message, fault);
    EACH (part, parts) {
        if (part->kind != EXPR_VARIABLE || !part->invariant || !scalar_type_is_integer(part->type))
            continue;
        text_format(&message, "%s %s is " NUMBER, numbers.count ? "," : ":", part->variable->name);
        /* A symbol of its own, since the translator's takes the requirement as met. */
        const Meaning *meaning =
            arena_copy(analysis->arena, &(Meaning){.expr = part}, sizeof(Meaning));
        VEC_PUSH(analysis->arena, numbers,
                 index_symbol(analysis->affine, part->variable->name, RANGE_ALL, meaning));
    }
    require(analysis, requirement.condition, requirement.span, text_string(&message), numbers.count)
        ->numbers = numbers;
    bounds->facts =
        translate_assume(bounds->translator, bounds->facts,
                         algorithm_substitute(bounds->algorithm, requirement.condition));
}

/* The condition that an invariant expression subscripts no list out of range. */
static const Expr *lists_in_range(ExprPool *pool, Map *known, const Expr *expr)
{
    const Expr *safe = expr->has_pick ? map_get(known, expr) : expr_bool(pool, true);
    if (safe)
        return safe;
    const Expr *first = expr->operands[0];
    safe = lists_in_range(pool, known, first);
    if (expr->kind == EXPR_IF) {
        const Expr *then = lists_in_range(pool, known, expr->operands[1]);
        const Expr *otherwise = lists_in_range(pool, known, expr->operands[2]);
        safe = expr_binary(pool, OPERATION_AND, safe, expr_select(pool, first, then, otherwise));
    }
    for (int i = 1; expr->kind != EXPR_IF && i < expr->count; i++)
        if (expr->operands[i]->has_pick)
            safe = expr_binary(pool, OPERATION_AND, safe,
                               lists_in_range(pool, known, expr->operands[i]));
    if (expr->kind == EXPR_PICK) {
        const Expr *above = expr_binary(pool, OPERATION_LE, expr_index(pool, 0), first);
        const Expr *below =
            expr_binary(pool, OPERATION_LT, first, expr_index(pool, expr->count - 1));
        safe =
            expr_binary(pool, OPERATION_AND, safe, expr_binary(pool, OPERATION_AND, above, below));
    }
    map_put(known, expr, safe);
    return safe;
}

/* For an expression in a declaration. Those in definitions are checked with the reads. */
static void check_lists(Analysis *analysis, const Expr *expr, Span span)
{
    if (!expr->has_pick)
        return;
    const Expr *safe = lists_in_range(analysis->pool, &(Map){.arena = analysis->arena}, expr);
    check_requirement(analysis, (Requirement){safe, span}, "this subscripts a list out of range");
}

/* An extent in floating point, where a product that would wrap shows as huge. */
static const Expr *unwrapped_extent(ExprPool *pool, const Expr *extent, int depth)
{
    bool can_wrap = expr_is_operation(extent, OPERATION_ADD) ||
                    expr_is_operation(extent, OPERATION_SUB) ||
                    expr_is_operation(extent, OPERATION_MUL);
    if (!can_wrap || depth == 0)
        return expr_convert(pool, OPERATION_CONVERT, TYPE_F64, extent);
    const Expr *a = unwrapped_extent(pool, extent->operands[0], depth - 1);
    return expr_binary(pool, extent->operation, a,
                       unwrapped_extent(pool, extent->operands[1], depth - 1));
}

static void check_extent(Analysis *analysis, const Array *array, int dimension)
{
    enum { DEPTH = 8 };
    Bounds *bounds = analysis->bounds;
    Affine *affine = analysis->affine;
    ExprPool *pool = analysis->pool;
    const Index *extent = translate(bounds->translator, array->shape[dimension]);
    if (extent->range.most > MAX_COORDINATE) {
        const Expr *limit = expr_constant(pool, TYPE_F64, (Scalar){.f = (double)MAX_EXTENT});
        const Expr *size =
            expr_unary(pool, OPERATION_ABS, unwrapped_extent(pool, array->shape[dimension], DEPTH));
        require(analysis, expr_binary(pool, OPERATION_LE, size, limit), array->span,
                arena_format(analysis->arena, "dimension %d of %s would be longer than 2^40",
                             dimension, array->name),
                0);
    }
    EntryCheck *check =
        entry_check_add(analysis, &bounds->argument_checks, index_constant(affine, 1), extent);
    if (!check)
        return;
    const char *message =
        arena_format(analysis->arena, "dimension %d of %s would have the negative extent ",
                     dimension, array->name);
    if (extent->range.most < 0)
        diagnostic_error(analysis->diagnostics, array->span, "%s%s", message,
                         index_text(affine, extent));
    Diagnostic *failure =
        failure_create(analysis, array->span, arena_format(analysis->arena, "%s" NUMBER, message));
    diagnostic_help(failure, "pass arrays or params large enough for this shape");
    check->span = array->span;
    check->message = failure_message(failure, 1);
    VEC_PUSH(analysis->arena, check->numbers, translate_unclamp(bounds->translator, extent));
    bounds->facts = facts_assume(affine, bounds->facts, index_constant(affine, 0), extent);
}

void check_arguments(Analysis *analysis)
{
    Bounds *bounds = analysis->bounds;
    Affine *affine = analysis->affine;
    const Algorithm *algorithm = bounds->algorithm;
    EACH (argument, algorithm->arguments)
        if (argument.variable && argument.variable->kind == VARIABLE_SIZE)
            check_size(analysis, argument.variable);
    EACH (requirement, algorithm->requirements) {
        check_lists(analysis, requirement.condition, requirement.span);
        check_requirement(analysis, requirement,
                          requirement.fault ? requirement.fault : "this requirement is not met");
    }
    EACH (array, algorithm->arrays) {
        for (int i = 0; array->shape && i < array->rank; i++) {
            check_lists(analysis, array->shape[i], array->span);
            check_extent(analysis, array, i);
        }
        if (array->pad == PAD_CONSTANT)
            check_lists(analysis, array->pad_value, array->span);
    }

    bounds->work = index_constant(affine, 0);
    EACH (array, algorithm->arrays) {
        if (array->kind != ARRAY_OUTPUT && array->kind != ARRAY_INOUT)
            continue;
        const Index *occupied =
            box_occupied(affine, bounds->facts, box_of_argument(bounds->translator, array));
        bounds->work = index_is_constant(bounds->work) && bounds->work->constant <= 0
                           ? occupied
                           : live_either(affine, bounds->facts, bounds->work, occupied);
    }
    bounds->facts = facts_assume(affine, bounds->facts, index_constant(affine, 1), bounds->work);
}
