#include "analysis/padding.h"

#include "analysis/steps.h"
#include "analysis/strict.h"

static void add_read(void *context, const Expr *read, Domain domain)
{
    Spread *spread = context;
    Affine *affine = translator_affine(domain.translator);
    for (int d = 0; read->array == spread->array && d < read->array->rank; d++) {
        const Index *subscript = translate(domain.translator, read->operands[d]);
        Hull hull = domain_hull(domain, subscript);
        if (!hull.least || !hull.most || form_leaps(affine, subscript)) {
            spread->sparse |= 1U << d;
            continue;
        }
        /* A window such as -r..=r may be long, but all of it is read. */
        if (form_is_far(hull.least) && form_is_far(hull.most) &&
            form_is_far(index_add(affine, hull.least, hull.most)))
            spread->distant |= 1U << d;
        spread->first[d] = spread->first[d] ? spread->first[d] : hull.least;
        if (form_is_far(index_sub(affine, hull.least, spread->first[d])))
            spread->apart |= 1U << d;
    }
}

void spread_add(Spread *spread, const Definition *definition, Domain domain)
{
    definition_visit_reads(definition, domain, NULL, add_read, spread);
}

unsigned spread_gaps(const Spread *spread)
{
    return spread->sparse | (spread->distant & spread->apart);
}

/* The margin is wide so that usual reads are never clamped, and keep their fast interior. */
const Expr *subscript_near(ExprPool *pool, Pad pad, const Expr *subscript, const Expr *extent)
{
    if (pad_repeats(pad))
        return pad_subscript(pool, pad, subscript, extent);
    const Expr *least = expr_binary(pool, OPERATION_SUB, expr_index(pool, -1), extent);
    const Expr *most = expr_binary(pool, OPERATION_MUL, extent, expr_index(pool, 2));
    subscript = expr_binary(pool, OPERATION_MAX, subscript, least);
    return expr_binary(pool, OPERATION_MIN, subscript, most);
}
