#include "analysis/cost.h"

#include "program/maths.h"

#include <math.h>

enum { SLOW_OPERATION = 8, WIDEST_GATHER = 8 };

static const double OWN_LINES = 1.4; /* times a gather, where each lane is in a row of its own */

double operation_weight(const Expr *expr)
{
    if (expr->kind == EXPR_CALL) {
        double weight = 0;
        EACH (part, expr->function->usual)
            weight += operation_weight(part);
        return weight;
    }
    if (expr->kind != EXPR_OPERATION)
        return expr->kind == EXPR_REDUCE || expr->kind == EXPR_PICK;
    if (expr->operation == OPERATION_FLOORDIV || expr->operation == OPERATION_MOD)
        return expr->operands[1]->invariant ? 3 : 4 * SLOW_OPERATION;
    bool slow = expr->operation == OPERATION_DIV || expr->operation == OPERATION_SQRT;
    return slow ? SLOW_OPERATION : 1;
}

double row_access_cycles(const Target *target, RowAccess row)
{
    double vectors = ceil(row.lanes * row.bytes / target->vector_bytes);
    if (row.stride == 0 || row.lanes == 1)
        return LOAD_CYCLES;
    if (row.stride == 1)
        return LOAD_CYCLES * vectors;
    if (row.stride <= NEAR_STRIDE)
        return LOAD_CYCLES * vectors * fmax(row.stride, 2);
    if (row.stride < INFINITY && row.columns >= 4) /* transposed by shuffles */
        return LOAD_CYCLES * vectors * (1 + log2(target->vector_bytes / (double)row.bytes)) *
               fmax(16 / (row.columns * row.bytes), 1);
    return GATHER_CYCLES * (row.stride < INFINITY ? OWN_LINES : 1) * row.lanes /
           fmin(row.columns, WIDEST_GATHER / (double)row.bytes);
}

double byte_cycles(const Target *target, double working_set)
{
    enum { NEAREST = 48 << 10, FARTHEST = 32 << 20 };
    double middle = target->gpu ? 2 * NEAREST : target->l2_bytes / 2.0;
    const double sizes[] = {fmin(target->l1_bytes / 2.0, NEAREST), middle, 8 * middle, FARTHEST};
    static const double cycles[] = {0.005, 0.025, 0.07, 0.2};
    if (working_set <= sizes[0])
        return cycles[0];
    for (int i = 1; i < COUNT_OF(cycles); i++)
        if (working_set <= sizes[i])
            return cycles[i - 1] + (cycles[i] - cycles[i - 1]) * log(working_set / sizes[i - 1]) /
                                       log(sizes[i] / sizes[i - 1]);
    return cycles[COUNT_OF(cycles) - 1];
}
