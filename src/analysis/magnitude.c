/* Whether working out a form could overflow on the way. That is judged in f64, which cannot. */
#include "analysis/analysis.h"
#include "analysis/restate.h"

typedef struct Magnitudes {
    Affine *affine;
    ExprPool *pool;
    struct Magnitudes *worst; /* where each symbol is as large as its range allows; maybe itself */
    Map known;                /* by form */
} Magnitudes;

static const Expr *form_magnitude(Magnitudes *magnitudes, const Index *index);

static const Expr *number_magnitude(ExprPool *pool, Wide number)
{
    return expr_constant(pool, TYPE_F64, (Scalar){.f = (double)wide_max(number, -number)});
}

static const Expr *is_small(Magnitudes *magnitudes, const Index *index)
{
    const Expr *magnitude = form_magnitude(magnitudes, index);
    return expr_binary(magnitudes->pool, OPERATION_LT, magnitude,
                       number_magnitude(magnitudes->pool, INT64_C(1) << 62));
}

static bool never_overflows(Magnitudes *magnitudes, const Index *index)
{
    return !index || expr_is_true(is_small(magnitudes->worst, index));
}

/* At least 1, so that a product bounds its factors. */
static const Expr *atom_magnitude(Magnitudes *magnitudes, const Atom *atom)
{
    ExprPool *pool = magnitudes->pool;
    const Expr *own;
    if (atom->kind == ATOM_MUL || !never_overflows(magnitudes, atom->a) ||
        !never_overflows(magnitudes, atom->b)) {
        own = form_magnitude(magnitudes, atom->a);
        if (atom->b)
            own = expr_binary(pool, atom->kind == ATOM_MUL ? OPERATION_MUL : OPERATION_MAX, own,
                              form_magnitude(magnitudes, atom->b));
    } else if (magnitudes == magnitudes->worst) {
        own = number_magnitude(pool, range_radius(atom->range));
    } else {
        own = index_restate(pool, index_of_atom(magnitudes->affine, atom));
        own = expr_unary(pool, OPERATION_ABS, expr_convert(pool, OPERATION_CONVERT, TYPE_F64, own));
    }
    return expr_binary(pool, OPERATION_MAX, own, number_magnitude(pool, 1));
}

static const Expr *form_magnitude(Magnitudes *magnitudes, const Index *index)
{
    ExprPool *pool = magnitudes->pool;
    const Expr *sum = map_get(&magnitudes->known, index);
    if (sum)
        return sum;
    sum = number_magnitude(pool, index->constant);
    for (int i = 0; i < index->count; i++) {
        const Expr *atom = atom_magnitude(magnitudes, index->terms[i].atom);
        const Expr *term = expr_binary(pool, OPERATION_MUL, atom,
                                       number_magnitude(pool, index->terms[i].coefficient));
        sum = expr_binary(pool, OPERATION_ADD, sum, term);
    }
    map_put(&magnitudes->known, index, sum);
    return sum;
}

const Expr *form_is_computable(const Analysis *analysis, const Index *index)
{
    Magnitudes worst = {analysis->affine, analysis->pool, &worst, {.arena = analysis->arena}};
    Magnitudes actual = worst;
    return is_small(never_overflows(&worst, index) ? &worst : &actual, index);
}
