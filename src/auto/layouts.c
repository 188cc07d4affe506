/* The order of each array's dimensions in memory, and the strides that follow from it. */
#include "auto/choices.h"

#include <math.h>

static bool is_scanned(const Member *member, int dimension)
{
    EACH (recipe, member->recipes)
        if (!recipe->accumulates &&
            recipe->store.subscripts[dimension]->axes & recipe_steps(recipe))
            return true;
    return false;
}

/* Whether the access goes by data to one of the last two dimensions. */
static bool picks_neighbours(const Access *access)
{
    int rank = access->array->rank;
    return access->subscripts[rank - 1]->wild || access->subscripts[rank - 2]->wild;
}

/* What one lane gathers or scatters is best left side by side. */
static bool is_picked_from(const Member *member)
{
    EACH (recipe, member->recipes)
        if (picks_neighbours(&recipe->store))
            return true;
    EACH (reader, member->readers)
        EACH (recipe, reader->recipes)
            EACH (read, recipe->reads)
                if (read.member == member && picks_neighbours(&read) &&
                    recipe_volume(recipe, read.axes) >= member_volume(member))
                    return true;
    return false;
}

/* Lanes want a long dimension innermost, and not one that a scan runs along. */
void choose_order(Member *member)
{
    int rank = member->array->rank;
    if (member->is_fixed || member->is_packed || !member->recipes.count || rank < 2 ||
        (!is_scanned(member, rank - 1) &&
         (member_extent(member, rank - 1) >= LONG_EXTENT || is_picked_from(member))))
        return;
    int inner = rank - 2;
    while (inner >= 0 &&
           (member_extent(member, inner) < 2 * LONG_EXTENT || is_scanned(member, inner)))
        inner--;
    if (inner < 0)
        return;
    for (int d = inner; d < rank; d++)
        member->order[d] = d + 1 < rank ? d + 1 : inner;
    member->is_rearranged = true;
}

double access_stride(const Access *access, int axis)
{
    double stride = 0, step = 1;
    for (int at = access->array->rank - 1; at >= 0; at--) {
        int d = access->member->order[at];
        const AffineSubscript *slant = access->subscripts[d];
        if (slant->irregular & axis_bit(axis) ||
            (slant->axes & axis_bit(axis) && slant->slopes[axis] == 0))
            return INFINITY;
        stride += fabs(slant->slopes[axis]) * step;
        /* Only a stride that is known at compile time can be shuffled. */
        const Expr *const *shape = access->array->shape;
        bool open = shape && shape[d]->kind != EXPR_CONSTANT;
        step *= fmax(member_extent(access->member, d), open ? LONG_EXTENT : 1);
    }
    return stride;
}
