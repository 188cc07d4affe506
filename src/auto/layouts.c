/* The order of each array's dimensions in memory, and the strides that follow from it. */
#include "auto/choices.h"

#include <math.h>

enum { HALF_A_VECTOR = LONG_EXTENT / 2 - 1 };

/* A scan along the last dimension can have lanes as it is. */
static bool is_scanned(const Func *func, int dimension)
{
    EACH (summary, func->summaries)
        if (!summary->accumulates && !(summary->scan && dimension == func->array->rank - 1) &&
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

/* Whether it has a few channels last, as has something that it is made from. */
static bool is_interleaved(const Func *func)
{
    int last = func->array->rank - 1;
    EACH (summary, func->summaries)
        EACH (read, summary->reads)
            if (read.func != func && read.array->rank > 1 &&
                read.axes & ~summary->store.subscripts[last]->axes & ~summary_steps(summary) &&
                read.subscripts[read.func->order[read.array->rank - 1]]->axes &
                    summary->store.subscripts[last]->axes)
                return func->constant_dimensions >> last & 1 &&
                       func_extent(func, last - 1) >= LONG_EXTENT;
    return false;
}

/* Lanes want a long dimension innermost, and not one that a scan runs along. */
void choose_order(Func *func)
{
    int rank = func->array->rank;
    if (func->is_fixed || func->is_packed || !func->summaries.count || rank < 2 ||
        (!is_scanned(func, rank - 1) && (func_extent(func, rank - 1) >= HALF_A_VECTOR ||
                                         is_picked_from(func) || is_interleaved(func))))
        return;
    int inner = rank - 2;
    while (inner >= 0 && (func_extent(func, inner) < 2 * LONG_EXTENT || is_scanned(func, inner)))
        inner--;
    /* A recurrence gains even by a few lanes, since it spends its time waiting. */
    for (int d = rank - 2; d >= 0 && inner < 0 && is_scanned(func, rank - 1); d--)
        inner = func_extent(func, d) >= 2 && !is_scanned(func, d) ? d : inner;
    if (inner >= 0)
        order_innermost(func, inner);
}

static void find_access_strides(ArrayAccess *access, int axis_count)
{
    const Array *array = access->array;
    double distances[MAX_RANK], distance = 1;
    for (int at = array->rank - 1; at >= 0; at--) {
        int d = access->func->order[at];
        distances[d] = distance;
        /* Only a stride that is known at compile time can be shuffled. */
        bool open = array->shape && array->shape[d]->kind != EXPR_CONSTANT;
        distance *= fmax(func_extent(access->func, d), open ? LONG_EXTENT : 1);
    }
    for (int axis = 0; axis < axis_count; axis++)
        access->strides[axis] =
            access->joined & axis_bit(axis)
                ? 1
                : access_stride(array->rank, access->subscripts, distances, axis);
}

void find_strides(Summary *summary)
{
    find_access_strides(&summary->store, summary->axes.count);
    for (int at = 0; at < summary->reads.count; at++)
        find_access_strides(&summary->reads.items[at], summary->axes.count);
}

void order_innermost(Func *func, int dimension)
{
    int rank = func->array->rank;
    for (int d = 0; d < rank; d++)
        func->order[d] = d < dimension ? d : d + 1 < rank ? d + 1 : dimension;
    func->is_rearranged = dimension != rank - 1;
}
