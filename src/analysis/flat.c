#include "analysis/flat.h"

#include "analysis/translate.h"

/* A 32-bit stride, times a few channels. */
#define LARGEST_SCALE ((Wide)1 << 33)
/* For a product of one more size or variable than any array has, such as `i * N`. */
#define LARGEST_SPARE_SCALE ((Wide)1 << 8)
/* A variable that starts within this of 0 is no larger than the work that is done. */
#define NEAR_START ((Wide)1 << 20)

static int extent_degree(Arena *arena, const Expr *extent)
{
    Map degrees = {.arena = arena};
    Exprs parts = {0};
    expr_collect(extent, &(Map){.arena = arena}, &parts);
    EACH (part, parts) {
        int degree = part->kind == EXPR_VARIABLE;
        for (int i = 0; i < part->count; i++) {
            int own = *(const int *)map_get(&degrees, part->operands[i]);
            degree = expr_is_operation(part, OPERATION_MUL) ? degree + own : int_max(degree, own);
        }
        map_put(&degrees, part, COPY_ARRAY(arena, int, &(int){int_min(degree, MAX_RANK)}, 1));
    }
    return *(const int *)map_get(&degrees, extent);
}

int algorithm_size_degree(const Algorithm *algorithm)
{
    int most = 1;
    EACH (array, algorithm->arrays) {
        int degree = 0;
        for (int i = 0; array->shape && i < array->rank; i++)
            degree += extent_degree(algorithm->pool->arena, array->shape[i]);
        most = int_max(most, degree);
    }
    return most;
}

/* The most, in any one product of a form: of things that vary, of sizes and variables, and of what
 * else multiplies those. */
typedef struct {
    int varying, factors;
    Wide scale;
} Growth;

static bool is_too_fast(Growth growth)
{
    return growth.varying > 1 || growth.scale > LARGEST_SCALE || growth.factors > MAX_RANK;
}

static Growth greater_growth(Growth a, Growth b)
{
    return (Growth){int_max(a.varying, b.varying), int_max(a.factors, b.factors),
                    wide_max(a.scale, b.scale)};
}

static Growth symbol_growth(const Atom *atom)
{
    const Expr *expr = ((const Meaning *)atom->meaning)->expr;
    Wide radius = range_radius(atom->range);
    if (expr->kind != EXPR_VARIABLE || expr->variable->kind == VARIABLE_PARAM ||
        radius > MAX_COORDINATE)
        return (Growth){!expr->invariant, 0, radius};
    Wide start = range_radius(range_point(atom->range.least));
    return (Growth){!expr->invariant, 1, wide_max(start / NEAR_START, 1)};
}

static Growth form_growth(const Index *index);

static Growth atom_growth(const Atom *atom)
{
    if (!atom->b)
        return symbol_growth(atom);
    Growth a = form_growth(atom->a);
    if (is_too_fast(a))
        return a;
    Growth b = form_growth(atom->b);
    if (atom->kind != ATOM_MUL || is_too_fast(b))
        return greater_growth(a, b);
    return (Growth){a.varying + b.varying, a.factors + b.factors, a.scale * b.scale};
}

static Growth form_growth(const Index *index)
{
    Growth most = {0, 0, wide_max(range_radius(range_point(index->constant)) / NEAR_START, 1)};
    for (int i = 0; i < index->count && !is_too_fast(most); i++) {
        Growth own = atom_growth(index->terms[i].atom);
        own.scale = range_radius(
            range_mul(range_point(own.scale), range_point(index->terms[i].coefficient)));
        most = greater_growth(most, own);
    }
    return most;
}

bool form_is_flat_subscript(const Index *index, int size_degree)
{
    Growth growth = form_growth(index);
    return !is_too_fast(growth) &&
           growth.factors <= size_degree + (growth.scale <= LARGEST_SPARE_SCALE);
}
