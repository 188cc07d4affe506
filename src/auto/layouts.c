/* The order of each array's dimensions in memory, and the strides that follow from it. */
#include "auto/choices.h"

#include <math.h>

static bool is_scanned(const Func *func, int dimension)
{
    EACH (summary, func->summaries)
        if (!summary->accumulates &&
            summary->store.subscripts[dimension]->axes & summary_steps(summary))
            return true;
    return false;
}

/* Whether the access goes by data to one of the last two dimensions. */
static bool picks_neighbours(const ArrayAccess *access)
{
    int rank = access->array->rank;
    return access->subscripts[rank - 1]->indirect || access->subscripts[rank - 2]->indirect;
}

/* What one lane gathers or scatters is best left side by side. */
static bool is_picked_from(const Func *func)
{
    EACH (summary, func->summaries)
        if (picks_neighbours(&summary->store))
            return true;
    EACH (reader, func->readers)
        EACH (summary, reader->summaries)
            EACH (read, summary->reads)
                if (read.func == func && picks_neighbours(&read) &&
                    summary_volume(summary, read.axes) >= func_volume(func))
                    return true;
    return false;
}

/* Lanes want a long dimension innermost, and not one that a scan runs along. */
void choose_order(Func *func)
{
    int rank = func->array->rank;
    if (func->is_fixed || func->is_packed || !func->summaries.count || rank < 2 ||
        (!is_scanned(func, rank - 1) &&
         (func_extent(func, rank - 1) >= LONG_EXTENT || is_picked_from(func))))
        return;
    int inner = rank - 2;
    while (inner >= 0 && (func_extent(func, inner) < 2 * LONG_EXTENT || is_scanned(func, inner)))
        inner--;
    if (inner < 0)
        return;
    for (int d = inner; d < rank; d++)
        func->order[d] = d + 1 < rank ? d + 1 : inner;
    func->is_rearranged = true;
}

double access_stride(const ArrayAccess *access, int axis)
{
    double stride = 0, step = 1;
    for (int at = access->array->rank - 1; at >= 0; at--) {
        int d = access->func->order[at];
        const AffineSubscript *subscript = access->subscripts[d];
        if (subscript->irregular & axis_bit(axis) ||
            (subscript->axes & axis_bit(axis) && subscript->slopes[axis] == 0))
            return INFINITY;
        stride += fabs(subscript->slopes[axis]) * step;
        /* Only a stride that is known at compile time can be shuffled. */
        const Expr *const *shape = access->array->shape;
        bool open = shape && shape[d]->kind != EXPR_CONSTANT;
        step *= fmax(func_extent(access->func, d), open ? LONG_EXTENT : 1);
    }
    return stride;
}
