#include "analysis/restate.h"

static const Expr *substitute(ExprPool *pool, const Expr *expr, const Variable *variable,
                              const Expr *value)
{
    if (expr->invariant)
        return expr;
    if (expr->kind == EXPR_VARIABLE)
        return expr->variable == variable ? value : expr;
    const Expr **operands = NEW_ARRAY(pool->arena, const Expr *, expr->count);
    for (int i = 0; i < expr->count; i++)
        operands[i] = substitute(pool, expr->operands[i], variable, value);
    return expr_with_operands(pool, expr, operands);
}

static const Expr *restate_form(ExprPool *pool, Map *done, const Index *index);

static const Expr *restate_atom(ExprPool *pool, Map *done, const Atom *atom)
{
    const Expr *a = atom->a ? restate_form(pool, done, atom->a) : NULL;
    if (atom->b)
        return expr_binary(pool, atom_operation(atom), a, restate_form(pool, done, atom->b));
    const Meaning *meaning = atom->meaning;
    const Expr *value = a ? substitute(pool, meaning->expr, meaning->argument, a) : meaning->expr;
    return expr_convert(pool, OPERATION_CONVERT, TYPE_INDEX, value);
}

static const Expr *restate_form(ExprPool *pool, Map *done, const Index *index)
{
    const Expr *sum = map_get(done, index);
    if (sum)
        return sum;
    sum = expr_index(pool, index->constant);
    for (int i = 0; i < index->count; i++) {
        const Expr *atom = restate_atom(pool, done, index->terms[i].atom);
        const Expr *factor = expr_index(pool, index->terms[i].coefficient);
        sum = expr_binary(pool, OPERATION_ADD, sum, expr_binary(pool, OPERATION_MUL, atom, factor));
    }
    map_put(done, index, sum);
    return sum;
}

const Expr *index_restate(ExprPool *pool, const Index *index)
{
    return restate_form(pool, &(Map){.arena = pool->arena}, index);
}
