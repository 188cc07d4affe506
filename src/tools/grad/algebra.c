/* Builds expressions, leaving out what a person would not write. */
#include "tools/grad/deriver.h"

#include "analysis/strict.h"

const Expr *expr_number(ExprPool *pool, ScalarType type, double value)
{
    return expr_constant(pool, type, scalar_from_double(type, value));
}

static bool is_number(const Expr *expr, double value)
{
    return expr->kind == EXPR_CONSTANT && expr->constant.f == value;
}

const Expr *expr_negate(ExprPool *pool, const Expr *a)
{
    return expr_is_operation(a, OPERATION_NEG) ? a->operands[0]
                                               : expr_unary(pool, OPERATION_NEG, a);
}

const Expr *expr_times(ExprPool *pool, const Expr *a, const Expr *b)
{
    if (is_number(a, 1) || is_number(b, 1))
        return is_number(a, 1) ? b : a;
    if (is_number(a, -1) || is_number(b, -1))
        return expr_negate(pool, is_number(a, -1) ? b : a);
    if (expr_is_operation(a, OPERATION_NEG))
        return expr_negate(pool, expr_times(pool, a->operands[0], b));
    if (expr_is_operation(b, OPERATION_NEG))
        return expr_negate(pool, expr_times(pool, a, b->operands[0]));
    return expr_binary(pool, OPERATION_MUL, a, b);
}

const Expr *expr_plus(ExprPool *pool, const Expr *a, const Expr *b)
{
    if (!a || a == b)
        return a ? expr_times(pool, a, expr_number(pool, a->type, 2)) : b;
    bool subtracts = expr_is_operation(b, OPERATION_NEG);
    const Expr *term = subtracts ? b->operands[0] : b;
    if (!expr_is_operation(term, OPERATION_MUL))
        return expr_is_operation(a, OPERATION_MUL)
                   ? expr_operation(pool, OPERATION_FMA,
                                    (const Expr *[]){a->operands[0], a->operands[1], b})
                   : expr_binary(pool, subtracts ? OPERATION_SUB : OPERATION_ADD, a, term);
    const Expr *first = subtracts ? expr_negate(pool, term->operands[0]) : term->operands[0];
    return expr_operation(pool, OPERATION_FMA, (const Expr *[]){first, term->operands[1], a});
}

const Expr *expr_as(ExprPool *pool, ScalarType type, const Expr *a)
{
    return expr_convert(pool, OPERATION_CONVERT, type, a);
}

const Expr *expr_not(ExprPool *pool, const Expr *condition)
{
    return expr_is_operation(condition, OPERATION_NOT) ? condition->operands[0]
                                                       : expr_unary(pool, OPERATION_NOT, condition);
}

const Expr *expr_if(ExprPool *pool, const Expr *condition, const Expr *a, const Expr *b)
{
    if (expr_is_operation(condition, OPERATION_NOT))
        return expr_if(pool, condition->operands[0], b, a);
    const Expr *operands[] = {condition, a, b};
    return expr_make(pool,
                     (Expr){.kind = EXPR_IF, .type = a->type, .count = 3, .operands = operands});
}

const Expr *expr_all(ExprPool *pool, Exprs conditions)
{
    const Expr *all = expr_bool(pool, true);
    EACH (condition, conditions)
        all = expr_binary(pool, OPERATION_AND, all, condition);
    return all;
}

const Expr *expr_guarded(ExprPool *pool, Exprs conditions, const Expr *value)
{
    return expr_if(pool, expr_all(pool, conditions), value, expr_number(pool, value->type, 0));
}

const Expr *expr_reduction(ExprPool *pool, Reduction model, StepList steps, const Expr *filter,
                           const Expr *value)
{
    Exprs operands = {0};
    model.steps = (Variables){0};
    VEC_PUSH(pool->arena, operands, value);
    VEC_PUSH(pool->arena, operands, filter);
    EACH (step, steps) {
        VEC_PUSH(pool->arena, model.steps, step.variable);
        VEC_PUSH(pool->arena, operands, step.start);
        VEC_PUSH(pool->arena, operands, step.end);
    }
    return expr_make(pool, (Expr){.kind = EXPR_REDUCE,
                                  .type = value->type,
                                  .reduction = arena_copy(pool->arena, &model, sizeof model),
                                  .count = operands.count,
                                  .operands = operands.items});
}

const Expr *expr_summand(ExprPool *pool, const Expr *value)
{
    bool is_negative = expr_is_operation(value, OPERATION_NEG);
    const Expr *product = is_negative ? value->operands[0] : value;
    if (!expr_is_operation(product, OPERATION_MUL))
        return value;
    const Expr *factors[] = {is_negative ? expr_negate(pool, product->operands[0])
                                         : product->operands[0],
                             product->operands[1]};
    return expr_make(
        pool, (Expr){.kind = EXPR_PRODUCT, .type = value->type, .count = 2, .operands = factors});
}

const Expr *expr_element(ExprPool *pool, const Array *array, const Expr *const *subscripts)
{
    return expr_make(pool, (Expr){.kind = EXPR_READ,
                                  .type = array->type,
                                  .array = array,
                                  .count = array->rank,
                                  .operands = subscripts});
}

const Expr *expr_replace(ExprPool *pool, const Expr *expr, Map *map)
{
    const Expr *done = map_get(map, expr);
    if (done || !expr->count)
        return done ? done : expr;
    const Expr **operands = NEW_ARRAY(pool->arena, const Expr *, expr->count);
    for (int i = 0; i < expr->count; i++)
        operands[i] = expr_replace(pool, expr->operands[i], map);
    done = expr_with_operands(pool, expr, operands);
    map_put(map, expr, done);
    return done;
}

bool expr_uses_any(Arena *arena, const Expr *expr, StepList steps)
{
    Exprs parts = {0};
    if (steps.count && !expr->invariant)
        expr_collect(expr, &(Map){.arena = arena}, &parts);
    EACH (part, parts)
        for (int i = 0; part->kind == EXPR_VARIABLE && i < steps.count; i++)
            if (part->variable == steps.items[i].variable)
                return true;
    return false;
}

StepList reduction_steps(Arena *arena, const Expr *reduce)
{
    StepList steps = {0};
    for (int i = 0; i < reduce->reduction->steps.count; i++)
        VEC_PUSH(arena, steps, reduction_step(reduce, i));
    return steps;
}

/* Index arithmetic */

static const Expr *atom_to_expr(ExprPool *pool, const Atom *atom)
{
    const Meaning *meaning = atom->meaning;
    if (atom->kind == ATOM_SYMBOL)
        return expr_as(pool, TYPE_INDEX, meaning->unclamped ? meaning->unclamped : meaning->expr);
    const Expr *a = form_to_expr(pool, atom->a);
    if (atom->kind != ATOM_CALL)
        return expr_binary(pool, atom_operation(atom), a, form_to_expr(pool, atom->b));
    Map argument = {.arena = pool->arena};
    map_put(&argument, expr_variable(pool, meaning->argument), a);
    return expr_as(pool, TYPE_INDEX, expr_replace(pool, meaning->expr, &argument));
}

const Expr *form_to_expr(ExprPool *pool, const Index *form)
{
    const Expr *total = NULL;
    int64_t constant = form->constant;
    for (int sign = 1; sign >= -1; sign -= 2) {
        for (int i = 0; i < form->count; i++) {
            int64_t size = form->terms[i].coefficient * sign;
            if (size < 0)
                continue;
            const Expr *term = atom_to_expr(pool, form->terms[i].atom);
            if (size > 1)
                term = expr_binary(pool, OPERATION_MUL, expr_index(pool, size), term);
            if (!total && sign < 0 && constant) {
                total = expr_index(pool, constant);
                constant = 0;
            }
            if (total)
                total = expr_binary(pool, sign > 0 ? OPERATION_ADD : OPERATION_SUB, total, term);
            else
                total = sign > 0 ? term : expr_negate(pool, term);
        }
    }
    if (!total || !constant)
        return total ? total : expr_index(pool, constant);
    return expr_binary(pool, constant > 0 ? OPERATION_ADD : OPERATION_SUB, total,
                       expr_index(pool, constant > 0 ? constant : -constant));
}

const Expr *deriver_tidy(const Deriver *deriver, const Facts *facts, const Expr *expr)
{
    Translator *translator = deriver->translator;
    if (expr->type != TYPE_INDEX || expr->has_read || expr->has_pick)
        return expr;
    Exprs parts = {0};
    expr_collect(expr, &(Map){.arena = deriver->arena}, &parts);
    EACH (part, parts) /* its form would be a stand-in, whose range could not be found again */
        if (scalar_type_is_float(part->type) && !part->invariant)
            return expr;
    const Index *form = translate(translator, expr);
    if (!translate_is_wide(translator, expr))
        form = facts_simplify(translator_affine(translator), facts, form);
    return form_to_expr(deriver->pool, form);
}

const Expr *deriver_difference(const Deriver *deriver, const Expr *a, const Expr *b)
{
    if (b == expr_index(deriver->pool, 0))
        return a;
    return deriver_tidy(deriver, deriver->facts, expr_binary(deriver->pool, OPERATION_SUB, a, b));
}

bool deriver_proves(const Deriver *deriver, const Facts *facts, const Expr *a, const Expr *b,
                    int gap)
{
    Affine *affine = translator_affine(deriver->translator);
    const Index *least = index_offset(affine, translate(deriver->translator, a), gap);
    return facts_prove(affine, facts, least, translate(deriver->translator, b));
}

const Facts *deriver_facts(const Deriver *deriver, StepList steps)
{
    Translator *translator = deriver->translator;
    const Facts *facts = deriver->facts;
    EACH (step, steps) {
        const Index *start = translate(translator, step.start);
        const Index *end = translate(translator, step.end);
        const Index *symbol = translate(translator, expr_variable(deriver->pool, step.variable));
        facts = facts_assume_within(translator_affine(translator), facts, symbol, start, end);
    }
    return facts;
}

bool deriver_range(const Deriver *deriver, StepList steps, const Expr *expr, Step *range)
{
    Affine *affine = translator_affine(deriver->translator);
    Domain domain = {deriver->translator, deriver->facts, .live = index_constant(affine, 1)};
    EACH (step, steps)
        domain = domain_step(domain, step, (Hull){0});
    Hull hull = domain_hull(domain, translate(deriver->translator, expr));
    if (expr->has_read || !hull.least || !hull.most)
        return false;
    range->start = form_to_expr(deriver->pool, hull.least);
    range->end = form_to_expr(deriver->pool, index_offset(affine, hull.most, 1));
    return true;
}
