#include "analysis/steps.h"

#include "analysis/strict.h"

#include <stdlib.h>

static const Expr *offset(ExprPool *pool, const Expr *expr, int64_t by)
{
    return expr_binary(pool, OPERATION_ADD, expr, expr_index(pool, by));
}

const Expr *step_limit(ExprPool *pool, Step step)
{
    const Expr *end = step.end;
    if (!step.variable->inclusive)
        return end;
    bool as_written =
        expr_is_operation(end, OPERATION_ADD) && end->operands[1] == expr_index(pool, 1);
    return as_written ? end->operands[0] : offset(pool, end, -1);
}

/* How many steps lead from `start` to `limit`, up to FAR_INDEX, given that there is one. Their
 * distance fits only a u64. */
static const Expr *count_steps(ExprPool *pool, const Expr *start, const Expr *limit, bool inclusive)
{
    const Expr *distance = expr_binary(pool, OPERATION_SUB, limit, start);
    distance = expr_convert(pool, OPERATION_CONVERT, TYPE_U64, distance);
    distance = expr_binary(pool, OPERATION_MIN, distance,
                           expr_constant(pool, TYPE_U64, (Scalar){.i = FAR_INDEX}));
    distance = expr_convert(pool, OPERATION_CONVERT, TYPE_INDEX, distance);
    return inclusive ? offset(pool, distance, 1) : distance;
}

static bool form_varies(Affine *affine, const Index *index)
{
    return forms_share_variable(affine, index, index);
}

bool form_is_far(const Index *form)
{
    enum { NEAR = 1 << 12, FEW_TIMES = 64 };
    if (range_radius(form->range) <= NEAR)
        return false;
    for (int i = 0; i < form->count; i++) {
        const Atom *atom = form->terms[i].atom;
        const Meaning *meaning = atom->meaning;
        if (range_radius(range_mul(atom->range, range_point(form->terms[i].coefficient))) <= NEAR)
            continue;
        if (llabs(form->terms[i].coefficient) > FEW_TIMES || atom->kind == ATOM_MUL ||
            (atom->b ? form_is_far(atom->a) || form_is_far(atom->b)
                     : !meaning || meaning->expr->kind != EXPR_VARIABLE ||
                           meaning->expr->variable->kind != VARIABLE_SIZE))
            return true;
    }
    return form->constant < -NEAR || form->constant > NEAR;
}

/* Where the signs differ, a small number's remainder is near the divisor. That is no matter if the
 * divisor is a size, since there are as many points. */
static bool remainder_leaps(const Atom *remainder)
{
    return (remainder->a->range.least < 0 || remainder->b->range.least < 0) &&
           form_is_far(remainder->b);
}

bool form_leaps(Affine *affine, const Index *index)
{
    enum { LONGEST_STRIDE = 64, LARGEST_SPREAD = 1 << 10 };
    for (int i = 0; i < index->count; i++) {
        Term term = index->terms[i];
        const Atom *atom = term.atom;
        const Index *alone = index_scale(affine, index_of_atom(affine, atom), term.coefficient);
        if (!form_varies(affine, alone) || alone->range.most - alone->range.least <= LARGEST_SPREAD)
            continue;
        if (llabs(term.coefficient) > LONGEST_STRIDE || atom->kind == ATOM_MUL ||
            (atom->kind == ATOM_DIV && form_varies(affine, atom->b)) ||
            (atom->kind == ATOM_MOD && remainder_leaps(atom)))
            return true;
        if (atom->b ? form_leaps(affine, atom->a) || form_leaps(affine, atom->b)
                    : ((const Meaning *)atom->meaning)->expr->kind != EXPR_VARIABLE)
            return true;
    }
    return false;
}

/* A range from data is read for one point at a time, or else each lane counts for itself. */
static Step count_from_zero(Translator *translator, Step step)
{
    Affine *affine = translator_affine(translator);
    ExprPool *pool = translator_pool(translator);
    if (step.start->has_read || !form_leaps(affine, translate(translator, step.start)))
        return step;
    const Expr *count = expr_binary(pool, OPERATION_SUB, step.end, step.start);
    if (translate_is_wide(translator, count) || form_leaps(affine, translate(translator, count)))
        return step;
    return (Step){step.variable, expr_index(pool, 0), count, step.start};
}

/* For a range that is empty, short and near 0, or endless. An empty one's ends are brought in,
 * since they bound boxes all the same. */
static Step take_stand_ins(Translator *translator, Step step, const Expr *limit)
{
    ExprPool *pool = translator_pool(translator);
    const Expr *start = translate_stand_in(translator, step.start);
    const Expr *end = translate_stand_in(translator, limit);
    Wide least = translate_range(translator, start).least;
    if (least >= -LARGEST_SMALL)
        end = expr_binary(pool, OPERATION_MAX, end,
                          expr_index(pool, least - step.variable->inclusive));
    if (step.variable->inclusive)
        end = offset(pool, end, 1);
    if (start != step.start)
        start = expr_binary(pool, OPERATION_MIN, start, end);
    return (Step){step.variable, start, end};
}

/* For a range that may be short and far out. An empty one is 0..0. */
static Step count_from_stand_in(Translator *translator, Step step, const Expr *limit)
{
    ExprPool *pool = translator_pool(translator);
    bool inclusive = step.variable->inclusive;
    const Expr *zero = expr_index(pool, 0);
    const Expr *any = expr_binary(pool, inclusive ? OPERATION_LE : OPERATION_LT, step.start, limit);
    const Expr *start = translate_stand_in(translator, step.start);
    if (range_radius(translate_range(translator, start)) >
        FAR_INDEX) { /* leaves room for the count */
        start = expr_binary(pool, OPERATION_MAX, start, expr_index(pool, -FAR_INDEX));
        start = expr_binary(pool, OPERATION_MIN, start, expr_index(pool, FAR_INDEX));
    }
    start = expr_select(pool, any, start, zero);
    const Expr *count =
        expr_select(pool, any, count_steps(pool, step.start, limit, inclusive), zero);
    translate_note_clamp(translator, start, step.start);
    translate_note_clamp(translator, count, expr_binary(pool, OPERATION_SUB, step.end, step.start));
    return (Step){step.variable, start, expr_binary(pool, OPERATION_ADD, start, count),
                  expr_binary(pool, OPERATION_SUB, step.start, start)};
}

Step step_narrow(Translator *translator, Step step)
{
    if (!translate_is_wide(translator, step.start) && !translate_is_wide(translator, step.end))
        return count_from_zero(translator, step);
    const Expr *limit = step_limit(translator_pool(translator), step);
    Range from = translate_range(translator, step.start), to = translate_range(translator, limit);
    bool has_near_end = wide_min(from.most, to.most) <= LARGEST_SMALL &&
                        wide_max(from.least, to.least) >= -LARGEST_SMALL;
    return (has_near_end ? take_stand_ins : count_from_stand_in)(translator, step, limit);
}

Step repeat_step(Translator *translator, const Repeat *repeat)
{
    ExprPool *pool = translator_pool(translator);
    Step step = repeat->step;
    Map values = {.arena = pool->arena};
    if (!step.start->invariant || !step.end->invariant)
        repeat_rebase(translator, repeat->outer, &values);
    if (values.count) {
        step.start = expr_instantiate(pool, step.start, &values, expr_bool(pool, true));
        step.end = expr_instantiate(pool, step.end, &values, expr_bool(pool, true));
    }
    return step_narrow(translator, step);
}

void repeat_rebase(Translator *translator, const Repeat *repeat, Map *values)
{
    ExprPool *pool = translator_pool(translator);
    for (; repeat; repeat = repeat->outer) {
        Step step = repeat_step(translator, repeat);
        if (step.excess)
            map_put(values, expr_variable(pool, step.variable), step_value(pool, step));
    }
}

const Expr *step_value(ExprPool *pool, Step step)
{
    const Expr *variable = expr_variable(pool, step.variable);
    if (!step.excess)
        return variable;
    return expr_make(pool, (Expr){.kind = EXPR_OPERATION,
                                  .type = TYPE_INDEX,
                                  .operation = OPERATION_ADD,
                                  .rebased = step.start != expr_index(pool, 0),
                                  .count = 2,
                                  .operands = (const Expr *[]){variable, step.excess}});
}

const Expr *step_position(ExprPool *pool, Step step, const Expr *found)
{
    if (!step.excess)
        return found;
    const Expr *none = expr_binary(pool, OPERATION_EQ, found, expr_index(pool, -1));
    return expr_select(pool, none, found, expr_binary(pool, OPERATION_ADD, found, step.excess));
}

int64_t reduction_most_steps(Translator *translator, const Facts *facts, const Expr *reduce)
{
    Affine *affine = translator_affine(translator);
    int64_t steps = 1;
    for (int i = 0; i < reduce->reduction->steps.count; i++) {
        Step step = reduction_step(reduce, i);
        const Index *start = translate(translator, step.start);
        const Index *extent = index_sub(affine, translate(translator, step.end), start);
        steps = int_product(steps, int_saturate(wide_max(facts_most(affine, facts, extent), 0)));
    }
    return steps;
}
