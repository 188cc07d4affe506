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

/* All that goes to one site of the result, as one piece. */
static Value *join_to_piece(Splitter *splitter, const PieceReduction *reduction, const Site *site)
{
    Site source = site_first(reduction->source->type, splitter->plans[reduction->source->id].lanes);
    for (int axis = 0; axis < site->type->rank; axis++)
        source.at[axis] = site->at[axis];
    return join_along(splitter, reduction, source, source.axis, source.lanes);
}

/* Sees vectors as runs of `width` lanes, and joins the upper half of each run to the lower. The
 * result has what is left of a's runs, in turn with b's unless that is NULL. */
static Value *halve_runs(Splitter *splitter, Combine combine, Value *a, Value *b, int width)
{
    int lanes = (int)type_width(a->type), half = width / 2, count = b ? lanes : lanes / 2;
    Value *halves[2];
    for (int upper = 0; upper < 2; upper++) {
        int64_t list[MAX_LANES];
        for (int i = 0; i < count; i++) {
            int run = i / half;
            list[i] =
                (b ? run % 2 * lanes + run / 2 * width : run * width) + upper * half + i % half;
        }
        halves[upper] = shuffle_pair(splitter, a, b ? b : a, list, count);
    }
    return build_binary(splitter, combine_operation(combine), halves[0], halves[1]);
}

/* A vector of `lanes` that has a run for each of `count` rows, which are `step` apart. */
static Value *join_rows(Splitter *splitter, const PieceReduction *reduction, const Site *rows,
                        int count, int step, int lanes)
{
    if (count == 1) {
        Value *piece = join_to_piece(splitter, reduction, rows);
        while (type_width(piece->type) > lanes)
            piece =
                halve_runs(splitter, reduction->combine, piece, NULL, (int)type_width(piece->type));
        return piece;
    }
    Value *even = join_rows(splitter, reduction, rows, count / 2, 2 * step, lanes);
    Value *odd = join_rows(splitter, reduction, rows + step, count / 2, 2 * step, lanes);
    return halve_runs(splitter, reduction->combine, even, odd, 2 * lanes / count);
}

/* Rows are reduced together, so that each shuffle and join works on a whole register. They go in
 * the largest groups, of a power of two, that fit. NULL for a row that is left alone. */
static Value *reduce_with_others(Splitter *splitter, const PieceReduction *reduction,
                                 const Value *result, const Site *site)
{
    int lanes =
        (int)int_min(splitter->plans[reduction->source->id].lanes,
                     splitter->target->vector_bytes / scalar_type_bytes(site->type->element));
    int64_t number = site_number(site);
    int count = lanes;
    while (number / count * count + count > type_element_count(site->type))
        count /= 2;
    if (count == 1)
        return NULL;
    Site *rows = NEW_ARRAY(splitter->arena, Site, count), row = site_first(site->type, 1);
    for (int64_t at = 0; at < number / count * count + count; at++, site_next_row(&row))
        rows[at % count] = row;
    Value *joined = join_rows(splitter, reduction, rows, count, 1, lanes);
    for (int width = lanes / count; width > 1; width /= 2)
        joined = halve_runs(splitter, reduction->combine, joined, NULL, width);
    for (int i = 0; i < count; i++)
        piece_set(splitter, result, &rows[i], build_extract(splitter, joined, i));
    return piece_get(splitter, result, site);
}

Value *reduce_piece(Splitter *splitter, const Op *op, const Site *site)
{
    PieceReduction reduction = {op->operands[0], site->type, op_combine(op)};
    bool has_company = site->lanes == 1 && site->type->element != TYPE_BOOL &&
                       target_has(splitter->target, FEATURE_SIMD);
    Value *piece =
        has_company ? reduce_with_others(splitter, &reduction, op->results[0], site) : NULL;
    if (piece)
        return piece;
    piece = join_to_piece(splitter, &reduction, site);
    return site->lanes == 1 ? build_reduce(splitter, reduction.combine, piece) : piece;
}
