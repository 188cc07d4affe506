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

/* Whether variables go through arithmetic that later passes could not see into. */
static bool hides_variables(const Expr *expr, int *budget)
{
    if (expr->invariant || expr->kind != EXPR_OPERATION || --*budget < 0 ||
        !scalar_type_is_integer(expr->type) || expr_is_operation(expr, OPERATION_SELECT))
        return false;
    bool hides = expr->type != TYPE_INDEX || expr_is_operation(expr, OPERATION_SHR) ||
                 expr_is_operation(expr, OPERATION_SHL) || expr_is_operation(expr, OPERATION_ABS);
    for (int i = 0; !hides && i < expr->count; i++)
        hides = hides_variables(expr->operands[i], budget);
    return hides;
}

/* Whether all that varies in it is variables. */
static bool is_transparent(Affine *affine, const Index *form)
{
    Indexes symbols = {0};
    index_symbols(affine, form, &symbols);
    EACH (symbol, symbols) {
        const Expr *expr = ((const Meaning *)index_atom(symbol)->meaning)->expr;
        if (!expr->invariant && expr->kind != EXPR_VARIABLE)
            return false;
    }
    return true;
}

const Expr *subscript_restate(Translator *translator, const Expr *subscript)
{
    enum { MOST_PARTS = 64 };
    bool gains = !subscript->has_read && !subscript->has_pick &&
                 hides_variables(subscript, &(int){MOST_PARTS}) &&
                 !translate_is_wide(translator, subscript) &&
                 is_transparent(translator_affine(translator), translate(translator, subscript));
    return gains ? index_restate(translator_pool(translator), translate(translator, subscript))
                 : translate_subscript(translator, subscript);
}
