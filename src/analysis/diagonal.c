#include "analysis/diagonal.h"

#include <stdlib.h>

enum { MOST_SLOPE = 1 << 12 };

/* Of a sum of multiples, along the two variables. */
typedef struct {
    int64_t a, b;
} Slopes;

typedef struct {
    const Variable *a, *b;
    Map slopes; /* by part */
    Slopes common;
    bool holds;
} DiagonalFinder;

static Slopes slopes_of(const DiagonalFinder *finder, const Expr *part)
{
    return *(const Slopes *)map_get(&finder->slopes, part);
}

/* The sum goes into something that is no sum. */
static void note_use(DiagonalFinder *finder, Slopes slopes)
{
    if (!finder->common.a && !finder->common.b)
        finder->common = slopes;
    finder->holds &= slopes.a * finder->common.b == slopes.b * finder->common.a;
}

/* What the operand counts for in a sum of multiples; false if the part is no such sum. */
static bool find_weight(const Expr *part, int operand, int64_t *weight)
{
    if (part->kind != EXPR_OPERATION || part->type != TYPE_INDEX || part->rebased)
        return false;
    if (part->operation == OPERATION_MUL) {
        const Expr *other = part->operands[1 - operand];
        *weight = other->kind == EXPR_CONSTANT ? other->constant.i : 0;
        return *weight && *weight >= -MOST_SLOPE && *weight <= MOST_SLOPE;
    }
    *weight =
        part->operation == OPERATION_ADD || (part->operation == OPERATION_SUB && !operand) ? 1 : -1;
    return part->operation == OPERATION_ADD || part->operation == OPERATION_SUB ||
           part->operation == OPERATION_NEG;
}

static Slopes find_slopes(DiagonalFinder *finder, const Expr *part)
{
    if (part->kind == EXPR_VARIABLE)
        return (Slopes){part->variable == finder->a, part->variable == finder->b};
    Slopes sum = {0};
    for (int i = 0; i < part->count; i++) {
        Slopes own = slopes_of(finder, part->operands[i]);
        int64_t weight;
        if (find_weight(part, i, &weight))
            sum = (Slopes){sum.a + weight * own.a, sum.b + weight * own.b};
        else
            note_use(finder, own);
    }
    finder->holds &= llabs(sum.a) <= MOST_SLOPE && llabs(sum.b) <= MOST_SLOPE;
    return finder->holds ? sum : (Slopes){0};
}

bool diagonal_find(ExprPool *pool, Exprs exprs, const Variable *a, const Variable *b,
                   Diagonal *diagonal)
{
    Arena *scratch = arena_create();
    DiagonalFinder finder = {a, b, {.arena = scratch}, .holds = true};
    Map seen = {.arena = scratch};
    Exprs parts = {0};
    EACH (expr, exprs)
        expr_collect(expr, &seen, &parts);
    EACH (part, parts) {
        Slopes slopes = find_slopes(&finder, part);
        map_put(&finder.slopes, part, COPY_ARRAY(scratch, Slopes, &slopes, 1));
    }
    EACH (expr, exprs)
        note_use(&finder, slopes_of(&finder, expr));
    arena_destroy(scratch);

    Slopes common = finder.common;
    if (!finder.holds || !common.a || !common.b || (common.b % common.a && common.a % common.b))
        return false;
    *diagonal = common.b % common.a ? (Diagonal){b, a, common.a / common.b}
                                    : (Diagonal){a, b, common.b / common.a};
    const Expr *scaled = expr_variable(pool, diagonal->scaled);
    if (diagonal->scale != 1)
        scaled = expr_binary(pool, OPERATION_MUL, scaled, expr_index(pool, diagonal->scale));
    diagonal->sum = expr_binary(pool, OPERATION_ADD, expr_variable(pool, diagonal->unit), scaled);
    return true;
}
