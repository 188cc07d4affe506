/* Reductions of tiles. Along each axis in turn the upper half is joined to the lower, so the order
 * is the same whatever the lane count. */
#include "lower/tiny/splitter.h"

typedef struct {
    const Value *source;
    const Type *result;
    Combine combine;
} PieceReduction;

static Value *identity_past_end(Splitter *splitter, Combine combine, Value *piece, const Site *site)
{
    ScalarType element = piece->type->element;
    Scalar neutral = combine_neutral(combine, element);
    Value *identity = tiny_constant(splitter->builder, piece_type(splitter, element, 1), neutral);
    const Index *live = index_constant(splitter->affine, site_live(site));
    Value *inside = mask_between(splitter, NULL, live, site->lanes);
    return build_spread(splitter, build_select(splitter, inside, piece, identity), site->lanes);
}

/* Joins the pieces at every `step` along an axis from the site, each already reduced along the
 * earlier axes. */
static Value *join_along(Splitter *splitter, const PieceReduction *reduction, Site site, int axis,
                         int64_t step)
{
    if (axis < 0)
        return piece_get(splitter, reduction->source, &site);
    int64_t extent = site.type->shape[axis];
    if (extent == 1 || (reduction->result->rank && reduction->result->shape[axis] == extent))
        return join_along(splitter, reduction, site, axis - 1, 1);
    if (site.at[axis] + step >= extent) {
        Value *piece = join_along(splitter, reduction, site, axis - 1, 1);
        return axis == site.axis ? identity_past_end(splitter, reduction->combine, piece, &site)
                                 : piece;
    }
    Value *even = join_along(splitter, reduction, site, axis, 2 * step);
    site.at[axis] += step;
    Value *odd = join_along(splitter, reduction, site, axis, 2 * step);
    return build_binary(splitter, combine_operation(reduction->combine), even, odd);
}

Value *reduce_piece(Splitter *splitter, const Op *op, const Site *site)
{
    PieceReduction reduction = {op->operands[0], site->type, op_combine(op)};
    Site source = site_first(reduction.source->type, splitter->plans[reduction.source->id].lanes);
    for (int axis = 0; axis < site->type->rank; axis++)
        source.at[axis] = site->at[axis];
    Value *joined = join_along(splitter, &reduction, source, source.axis, source.lanes);
    return site->lanes == 1 ? build_reduce(splitter, reduction.combine, joined) : joined;
}
