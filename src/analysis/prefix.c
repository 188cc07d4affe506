/* Takes reductions over ranges that overlap from one scan of their terms. */
#include "analysis/regrouper.h"
#include "analysis/restate.h"

static void add_scan(const Regrouper *regrouper, Group *group, int along, bool reverse)
{
    ExprPool *pool = regrouper->pool;
    const Array *array = group->arrays.items[0];
    const Definition *first = group->definitions.items[0];
    const Expr **subscripts = NEW_ARRAY(pool->arena, const Expr *, array->rank);
    Definition *scan = regrouper_add_definition(regrouper, group, first, 1U << along, subscripts,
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
        const Expr *next = regrouper_where(regrouper->pool, read->operands[i], yes, at,
                                           plus(regrouper->pool, at, 1));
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
        return obstructed(obstacle ? obstacle : SEVERAL_VARIABLES, definition->span);
    ExprPool *pool = regrouper.pool;
    Step step = definition->steps.items[0];
    const Expr *term = regrouper_wide_term(&regrouper),
               *none = regrouper_identity(&regrouper, term->type);
    term = expr_select(pool, definition->filter, term, none);
    if (scalar_type_is_float(term->type)) /* which settles a first NaN or -0 */
        term = expr_binary(pool, combine_operation(definition->combine), none, term);
    Extraction totals = definition_extract_part(bounds, definition, term, name, span);
    if (!totals.group || totals.is_masked)
        return obstructed(totals.group ? "its terms may not be there between the ranges"
                                       : totals.obstacle,
                          definition->span);
    int64_t direction;
    int along = find_moved(&regrouper, totals.read, step.variable, &direction);
    if (along < 0)
        return obstructed("its terms do not move one at a time with that variable",
                          definition->span);

    /* The first and last totals that an element needs, and its first term. */
    const Expr *at = expr_variable(pool, step.variable),
               *some = regrouper_has_steps(&regrouper, regrouper.domain, step);
    const Expr *ends[] = {step.start, plus(pool, step.end, -1)};
    const Expr *low = regrouper_where(pool, totals.read, some, at, ends[direction < 0]);
    const Expr *high = regrouper_where(pool, totals.read, some, at, ends[direction > 0]);
    Interval whole = totals.read->array->box->intervals[along];
    const Expr *start = index_restate(pool, whole.start);
    const Expr *last = index_restate(pool, index_offset(bounds->affine, whole.end, -1));
    bool is_prefix =
        expr_is_true(regrouper_at_most(&regrouper, regrouper.domain, low->operands[along], start));
    bool is_suffix = !is_prefix && expr_is_true(regrouper_at_most(&regrouper, regrouper.domain,
                                                                  last, high->operands[along]));
    const Expr *value = is_suffix ? low : high;
    if (!is_prefix && !is_suffix) {
        if (definition->combine != COMBINE_SUM || definition->is_float_sum)
            return obstructed(
                "both ends of its range move, and only a sum of integers can take terms out again",
                definition->span);
        value = expr_binary(pool, OPERATION_SUB, high, low);
        value = expr_binary(pool, OPERATION_ADD, value,
                            regrouper_where(pool, term, some, at, ends[direction < 0]));
    }
    add_scan(&regrouper, (Group *)totals.group, along, is_suffix);
    totals.reader = regrouper_reader(&regrouper, expr_select(pool, some, value, none));
    return totals;
}
