/* Reductions of tiles: rows are joined in order, then chunks and lanes by halves. */
#include "lower/tiny/splitter.h"

static bool axis_is_reduced(const Type *result, int axis)
{
    return !result->rank || result->shape[axis] == 1;
}

/* Steps through the rows that are joined into one of the result's. */
static bool next_reduced_row(Site *site, const Type *result)
{
    for (int axis = site->axis - 1; axis >= 0; axis--) {
        if (!axis_is_reduced(result, axis))
            continue;
        if (++site->at[axis] < site->type->shape[axis])
            return true;
        site->at[axis] = 0;
    }
    return false;
}

static Value *join_rows(Splitter *splitter, const Op *op, Operation operation, Site site)
{
    Value *joined = piece_get(splitter, op->operands[0], &site);
    while (next_reduced_row(&site, op->results[0]->type))
        joined =
            build_binary(splitter, operation, joined, piece_get(splitter, op->operands[0], &site));
    return joined;
}

static Value *identity_past_end(Splitter *splitter, Combine combine, Value *piece, const Site *site)
{
    ScalarType element = piece->type->element;
    const Index *live = index_constant(splitter->affine, site_live(site));
    Value *identity = tiny_constant(splitter->builder, piece_type(splitter, element, 1),
                                    combine_identity(combine, element));
    Value *inside = mask_between(splitter, NULL, live, site->lanes);
    return build_spread(splitter, build_select(splitter, inside, piece, identity), site->lanes);
}

Value *reduce_piece(Splitter *splitter, const Op *op, const Site *site)
{
    Combine combine;
    combine_parse(op_string(op, "combine"), &combine);
    Operation operation = combine_operation(combine);
    Site source = piece_first(splitter, op->operands[0]);
    for (int axis = 0; axis < site->type->rank; axis++)
        source.at[axis] = site->at[axis];
    if (type_width(site->type) == site_extent(&source)) {
        source.lanes = site->lanes;
        return join_rows(splitter, op, operation, source);
    }

    Values chunks = {0};
    do {
        Value *chunk = join_rows(splitter, op, operation, source);
        VEC_PUSH(splitter->arena, chunks, identity_past_end(splitter, combine, chunk, &source));
    } while (site_next_chunk(&source));
    for (int half = (int)power_of_two_above(chunks.count) / 2; half >= 1; half /= 2) {
        for (int i = 0; i + half < chunks.count; i++)
            chunks.items[i] =
                build_binary(splitter, operation, chunks.items[i], chunks.items[i + half]);
        chunks.count = half;
    }
    return build_reduce(splitter, combine, chunks.items[0]);
}
