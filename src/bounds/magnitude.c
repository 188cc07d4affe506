/* Whether working out a form could overflow on the way. That is judged in f64, which cannot. */
#include "bounds/analysis.h"

typedef struct {
    ExprPool *pool;
    bool at_worst; /* each symbol is as large as its range allows */
    Map known;     /* by form */
} Gauge;

static const Expr *form_magnitude(Gauge *gauge, const Index *index);

static const Expr *number_magnitude(const Gauge *gauge, Wide number)
{
    return expr_constant(gauge->pool, TYPE_F64, (Scalar){.f = (double)wide_max(number, -number)});
}

static const Expr *larger(const Gauge *gauge, const Expr *a, const Expr *b)
{
    return expr_binary(gauge->pool, OPERATION_MAX, a, b);
}

/* At least 1, so that a product bounds its factors. */
static const Expr *atom_magnitude(Gauge *gauge, const Atom *atom)
{
    const Meaning *meaning = atom->meaning;
    const Expr *own;
    if (atom->b) {
        const Expr *a = form_magnitude(gauge, atom->a), *b = form_magnitude(gauge, atom->b);
        own =
            expr_binary(gauge->pool, atom->kind == ATOM_MUL ? OPERATION_MUL : OPERATION_MAX, a, b);
    } else if (atom->kind == ATOM_SYMBOL && !gauge->at_worst) {
        const Expr *real = expr_convert(gauge->pool, OPERATION_CONVERT, TYPE_F64, meaning->expr);
        own = expr_unary(gauge->pool, OPERATION_ABS, real);
    } else if (atom->kind == ATOM_CALL && !gauge->at_worst) {
        own = form_magnitude(gauge, atom->a); /* its own value is not known in f64 */
    } else {
        own = number_magnitude(gauge, range_radius(atom->range));
    }
    return larger(gauge, own, number_magnitude(gauge, 1));
}

static const Expr *form_magnitude(Gauge *gauge, const Index *index)
{
    const Expr *sum = map_get(&gauge->known, index);
    if (sum)
        return sum;
    sum = number_magnitude(gauge, index->constant);
    for (int i = 0; i < index->count; i++) {
        const Expr *atom = atom_magnitude(gauge, index->terms[i].atom);
        const Expr *term = expr_binary(gauge->pool, OPERATION_MUL, atom,
                                       number_magnitude(gauge, index->terms[i].coefficient));
        sum = expr_binary(gauge->pool, OPERATION_ADD, sum, term);
    }
    map_put(&gauge->known, index, sum);
    return sum;
}

static const Expr *is_small(const Analysis *analysis, const Index *index, bool at_worst)
{
    Gauge gauge = {analysis->bounds->algorithm->pool, at_worst, {.arena = analysis->arena}};
    const Expr *magnitude = form_magnitude(&gauge, index);
    return expr_binary(gauge.pool, OPERATION_LT, magnitude, number_magnitude(&gauge, 1LL << 62));
}

const Expr *form_is_computable(const Analysis *analysis, const Index *index)
{
    const Expr *always = is_small(analysis, index, true);
    return expr_is_true(always) ? always : is_small(analysis, index, false);
}
