/* Picks how each store or scatter is written: interleaved, transposed, or row by row. */
#include "lower/tiny/memory.h"

enum {
    MAX_RUN_LANES = 16,
    LONGEST_RUN = 8,
    WIDEST_GAP = 4,
    /* More rows than a cache set has ways may evict each other between one chunk and the next. */
    MAX_ROWS_DOWNWARDS = 8
};

/* Whether the subscript is the axis, scaled and shifted by a scalar. */
static bool subscript_follows(Splitter *splitter, const Index *subscript, const Index *axis)
{
    int64_t slope = index_coefficient(subscript, axis);
    return slope && forms_is_uniform(splitter->forms,
                                     index_add_scaled(splitter->affine, subscript, -slope, axis));
}

/* Whether elements that differ along the axis go to different places. */
static bool write_follows(Splitter *splitter, const MemoryAccess *write, int axis)
{
    int64_t extent = write->access.type->shape[axis];
    if (extent == 1)
        return true;
    EACH (subscript, write->subscripts)
        if (subscript_follows(splitter, subscript, forms_axis(splitter->forms, axis, extent)))
            return true;
    return false;
}

/* Whether no two elements collide, so that they may be written in any order. */
static bool write_is_distinct(Splitter *splitter, const MemoryAccess *write)
{
    for (int axis = 0; axis < write->access.type->rank; axis++)
        if (!write_follows(splitter, write, axis))
            return false;
    return true;
}

static Value *reversed(Splitter *splitter, Value *vector)
{
    int lanes = (int)type_width(vector->type);
    int64_t list[MAX_LANES];
    for (int i = 0; i < lanes; i++)
        list[i] = lanes - 1 - i;
    return shuffle_pair(splitter, vector, vector, list, lanes);
}

/* Spreads the lanes over a few vectors, whose masks leave out the elements between them. */
static bool store_with_gaps(Splitter *splitter, const Row *row, Value *value, int64_t stride)
{
    int lanes = row->site.lanes;
    if (stride < 2 || stride > WIDEST_GAP || lanes < 2 * stride ||
        op_combine(row->transfer->op) != COMBINE_NONE || !row->transfer->distinct ||
        !target_has(splitter->target, FEATURE_NARROW_MASKS) || splitter->target->gpu)
        return false;
    Value *on = row_lanes(splitter, row);
    for (int64_t window = 0; window < stride; window++) {
        int64_t picks[MAX_LANES];
        Scalar is_own[MAX_LANES];
        for (int i = 0; i < lanes; i++) {
            picks[i] = (window * lanes + i) / stride;
            is_own[i].i = (window * lanes + i) % stride == 0;
        }
        Value *own =
            tiny_constants(splitter->builder, piece_type(splitter, TYPE_BOOL, lanes), is_own);
        Value *mask =
            build_both(splitter, own, on ? shuffle_pair(splitter, on, on, picks, lanes) : NULL);
        memory_store(splitter, row, site_start(&row->site) * stride + window * lanes,
                     shuffle_pair(splitter, value, value, picks, lanes), mask);
    }
    return true;
}

void store_row(Splitter *splitter, const Row *row, Value *value)
{
    const MemoryAccess *write = row->transfer;
    int lanes = row->site.lanes;
    int64_t stride = lanes == 1 ? 1 : row->pattern ? row->pattern->stride : 0;
    if (stride != 1 && stride != -1) {
        if (!store_wrapped(splitter, row, value) && !store_with_gaps(splitter, row, value, stride))
            scatter_row(splitter, row, value);
        return;
    }
    Value *mask = row_lanes(splitter, row);
    int64_t start = site_start(&row->site);
    if (stride == -1) {
        value = reversed(splitter, value);
        mask = mask ? reversed(splitter, mask) : NULL;
        start = 1 - start - lanes;
    }
    const Index *offset = index_offset(splitter->affine, row->base, start);
    Combine combine = op_combine(write->op);
    if (combine != COMBINE_NONE) {
        /* An earlier row may have written here. */
        write->memory->last_write = ++splitter->clock;
        Value *old = memory_load(splitter, write, offset, lanes, mask, NULL);
        value = build_binary(splitter, combine_operation(combine), old, value);
    }
    memory_store(splitter, row, start, value, mask);
}

static void store_piece(Splitter *splitter, const MemoryAccess *write, const Site *site)
{
    Value *value = memory_written_piece(splitter, write, site);
    Row row;
    row_at(splitter, write, site, &row);
    store_row(splitter, &row, value);
}

static void store_across(Splitter *splitter, const MemoryAccess *write, Site site)
{
    Value *guard = mask_of_row(splitter, write->access.mask, &site).scalar;
    if (condition_never(guard))
        return;
    /* Other rows may share what this one is made from, so that stays outside the guard. */
    if (guard) {
        do {
            Row row;
            memory_written_piece(splitter, write, &site);
            row_at(splitter, write, &site, &row);
            row_lanes(splitter, &row);
        } while (site_next_chunk(&site));
    }
    guard_open(splitter, guard);
    do
        store_piece(splitter, write, &site);
    while (site_next_chunk(&site));
    guard_close(splitter, guard, NULL);
}

/* Rows of a stencil share loads, so going down each chunk in turn keeps the fewest alive. */
static bool suits_downwards(Splitter *splitter, const MemoryAccess *write, Site site)
{
    if (op_int(write->op, "stream", 0) ||
        type_element_count(site.type) / site_extent(&site) > MAX_ROWS_DOWNWARDS)
        return false;
    do {
        if (mask_of_row(splitter, write->access.mask, &site).scalar)
            return false;
    } while (site_next_row(&site));
    return true;
}

/* Whether the tile's last two axes are adjacent elements; if so, the site is its first piece. */
static bool write_interleaves(Splitter *splitter, const MemoryAccess *write, Site *first)
{
    if (!type_can_interleave(first->type))
        return false;
    int lanes = splitter->plans[write->access.value->id].interleaved_lanes;
    Site site = site_first_interleaved(first->type, lanes ? lanes : first->lanes);
    do {
        Row row;
        row_at(splitter, write, &site, &row);
        if (!row_is_dense(&row))
            return false;
    } while (site_next_row(&site));
    *first = site;
    return true;
}

/* Whether the tile's rows are whole, and scatter to adjacent elements in each lane. */
static bool rows_make_runs(Splitter *splitter, const MemoryAccess *write, Site site, Row *first)
{
    row_at(splitter, write, &site, first);
    int64_t distance = 0;
    do {
        Row row;
        row_at(splitter, write, &site, &row);
        if (row.varying != first->varying || row.mask.scalar || row_lanes(splitter, &row) ||
            row.base != index_offset(splitter->affine, first->base, distance++))
            return false;
    } while (site_next_row(&site));
    return true;
}

/* An update of neighbours at scattered places, as of a histogram with several sums in each
 * bin. The rows must be a dimension of the array, so that no two of them collide. */
static bool store_in_runs(Splitter *splitter, const MemoryAccess *write, Site site)
{
    int64_t count = site.type->shape[0];
    if (op_combine(write->op) == COMBINE_NONE || !target_has(splitter->target, FEATURE_SIMD) ||
        site.type->rank != 2 || count == 1 || site.lanes > MAX_RUN_LANES ||
        !write_follows(splitter, write, 0))
        return false;
    Row first;
    do {
        if (!rows_make_runs(splitter, write, site, &first))
            return false;
    } while (site_next_chunk(&site));
    do {
        for (int64_t done = 0, length = int_min(LONGEST_RUN, site.lanes); done < count;
             done += length) {
            while (length > count - done)
                length /= 2;
            Value *rows[LONGEST_RUN];
            for (site.at[0] = done; site.at[0] < done + length; site.at[0]++)
                rows[site.at[0] - done] = memory_written_piece(splitter, write, &site);
            site.at[0] = done;
            row_at(splitter, write, &site, &first);
            scatter_runs(splitter, &first, rows, (int)length);
        }
    } while (site_next_chunk(&site));
    return true;
}

/* Writes several rows at a time, if single ones would have to be scattered. */
static bool store_together(Splitter *splitter, const MemoryAccess *write, const Site *first)
{
    if (first->lanes == 1)
        return false;
    Row row;
    row_at(splitter, write, first, &row);
    if (row_is_dense(&row))
        return false;
    if (form_uses(splitter, row.varying) & USES_VECTOR)
        return store_in_runs(splitter, write, *first);
    for (int axis = first->axis - 1; axis >= 0 && write->distinct; axis--)
        if (first->type->shape[axis] > 1 && store_transposed(splitter, write, first, axis))
            return true;
    return false;
}

static void store_rows(Splitter *splitter, const MemoryAccess *write, Site site)
{
    if (write->distinct && suits_downwards(splitter, write, site)) {
        do
            store_piece(splitter, write, &site);
        while (site_next_row(&site) || site_next_chunk(&site));
    } else {
        do
            store_across(splitter, write, site);
        while (site_next_row(&site));
    }
}

void split_write(Splitter *splitter, const Op *op)
{
    MemoryAccess *write = transfer_of(splitter, op);
    write->distinct = write_is_distinct(splitter, write);
    memory_begin_write(splitter, write);
    Site first = site_first(write->access.type, write_lanes(splitter, op));

    if (write_interleaves(splitter, write, &first) || !store_together(splitter, write, &first))
        store_rows(splitter, write, first);
    memory_end_write(splitter, write);
}
