/* Register blocking: tiles of a reduction whose rows share an operand. Matrix products,
 * convolutions, attention, filters and tables of distances all have them. Every axis is tried for
 * the lanes, an operand may be packed to suit them, and one or two other axes give the rows. */
#include "auto/choices.h"

#include <math.h>

enum { BLOCK_STEPS = 256, LEAST_STEPS = 8, MOST_VECTORS = 8 };

const ArrayAccess *product_operand(const Summary *summary, int along, int across)
{
    for (int at = 0; at < summary->reads.count; at++) {
        const ArrayAccess *read = &summary->reads.items[at];
        if (read->axes & axis_bit(along) && !(read->axes & axis_bit(across)) &&
            read->axes & summary_steps(summary))
            return read;
    }
    return NULL;
}

int dimension_of_axis(const ArrayAccess *access, int axis)
{
    int found = -1;
    for (int d = 0; d < access->array->rank; d++) {
        const AffineSubscript *subscript = access->subscripts[d];
        if (!(subscript->axes & axis_bit(axis)))
            continue;
        if (found >= 0 || subscript->axes != axis_bit(axis) || subscript->slopes[axis] != 1 ||
            subscript->irregular || subscript->offset.low != subscript->offset.high)
            return -1;
        found = d;
    }
    return found;
}

bool is_long_reduction(const Summary *summary)
{
    Axes steps = summary_steps(summary);
    return summary->accumulates && !(summary->store.axes & steps) &&
           summary_volume(summary, steps) >= LEAST_STEPS && !summary_has_inner_loop(summary);
}

typedef struct {
    const Dag *dag;
    const Summary *summary;
    Tiling best;
} BlockSearch;

/* Returns whether the tile fits the registers. */
static bool consider(BlockSearch *search, Tiling tiling)
{
    const Target *target = search->dag->target;
    if (tile_registers(target, search->summary, &tiling) > target->vector_registers)
        return false;
    keep_cheaper(search->dag, search->summary, &search->best, tiling);
    return true;
}

static bool may_take_rows(const BlockSearch *search, int lanes, int axis)
{
    const ArrayAccess *operand =
        axis != lanes ? product_operand(search->summary, lanes, axis) : NULL;
    /* Panels are read as panels, even by a single row. */
    bool is_single = operand && operand->func->panel_width && !search->summary->ragged;
    return operand && (may_unroll(search->summary, axis) || is_single);
}

/* With lanes along the steps, the rows may run along two axes. */
static void try_columns(BlockSearch *search, Tiling tiling)
{
    const Summary *summary = search->summary;
    for (int axis = tiling.rows + 1; axis < summary->pure_count; axis++) {
        Tiling wider = tiling;
        wider.columns = axis;
        for (wider.sizes[axis] = 2; may_take_rows(search, tiling.lanes, axis) &&
                                    (double)wider.sizes[axis] <= summary->axes.items[axis].extent &&
                                    wider.sizes[axis] <= SHORT_EXTENT && consider(search, wider);)
            wider.sizes[axis]++;
    }
}

/* Each row needs an address, and there are few registers for those. */
static void try_rows(BlockSearch *search, Tiling tiling, int axis)
{
    static const int64_t heights[] = {1, 2, 3, 4, 5, 6, 7, 8, 12};
    const Summary *summary = search->summary;
    bool along_steps = tiling.lanes >= summary->pure_count;
    tiling.rows = axis;
    for (int i = summary->axes.items[axis].extent >= 2; i < COUNT_OF(heights); i++) {
        tiling.sizes[axis] = heights[i];
        if ((double)heights[i] > summary->axes.items[axis].extent ||
            (along_steps && heights[i] > SHORT_EXTENT) || !consider(search, tiling))
            return;
        if (along_steps)
            try_columns(search, tiling);
    }
}

/* An operand that the lanes cannot read as it lies, but could from a copy. */
static const ArrayAccess *operand_to_pack(const Summary *summary, const Tiling *tiling, int rows)
{
    const ArrayAccess *operand = product_operand(summary, tiling->lanes, rows);
    return (operand->strides[tiling->lanes] != 1 || tiling->dot_steps > 1) &&
                   dimension_of_axis(operand, tiling->lanes) >= 0 && !operand->func->panel_width &&
                   operand->func != summary->store.func && !access_is_indirect(operand)
               ? operand
               : NULL;
}

/* Twice as many lanes; or three or five vectors, where those go into a product's row exactly. */
static int64_t next_width(const Summary *summary, const Tiling *tiling, int64_t width,
                          int64_t vector)
{
    int64_t row = (int64_t)ceil(summary->axes.items[tiling->lanes].extent / (double)vector);
    int64_t vectors = width / vector + 1;
    bool fits = tiling->pattern == PATTERN_PRODUCT && (vectors == 3 || vectors == 5) &&
                row % vectors == 0 && row % 4 != 0;
    return fits ? width + vector : int_round_to_power(width + 1);
}

static void try_lanes(BlockSearch *search, int lanes, int rows, bool only_products)
{
    const Summary *summary = search->summary;
    const Target *target = search->dag->target;
    Tiling tiling = tiling_scalar(summary);
    tiling.lanes = lanes;
    if (lanes >= summary->pure_count) {
        tiling.pattern = PATTERN_REDUCTION;
    } else if (product_operand(summary, rows, lanes)) {
        tiling.pattern = PATTERN_PRODUCT;
        if (VEC_LAST(summary->axes).extent >= SHORT_EXTENT && summary->multiplies)
            tiling.sizes[summary->axes.count - 1] = tiling.dot_steps = summary->dot_length;
        tiling.packed = operand_to_pack(summary, &tiling, rows);
    } else if (only_products) {
        return;
    }
    int64_t vector = target->vector_bytes / (lanes >= summary->pure_count && summary->dot_length > 1
                                                 ? 4 / summary->dot_length
                                                 : summary->widest);
    int64_t panel = product_operand(summary, lanes, rows)->func->panel_width;
    int64_t most = int_round_to_power((int64_t)summary->axes.items[lanes].extent);
    for (int64_t width = int_min(vector, most); width <= int_min(MOST_VECTORS * vector, most);
         width = next_width(summary, &tiling, width, vector)) {
        tiling.sizes[lanes] = width;
        /* Few rows need several panels, or each step waits for the one before. */
        bool spans = panel && width % panel == 0 && tiling.dot_steps <= 1 &&
                     summary->axes.items[rows].extent < SHORT_EXTENT;
        if (!panel || width == panel || spans)
            try_rows(search, tiling, rows);
    }
}

/* Steps along several axes, as over all the pixels of a batch, are cut where a panel of them would
 * overflow the cache. Returns how many a block has. */
static double block_several_steps(const Target *target, const Summary *summary, Tiling *tiling,
                                  double steps)
{
    double most = target->l2_bytes / (double)(summary->widest * tiling->sizes[tiling->lanes]);
    if (steps <= 2 * most)
        return steps;
    for (int axis = summary->pure_count; steps > most && axis < summary->axes.count; axis++) {
        steps /= summary->axes.items[axis].extent;
        tiling->blocks[axis] = int_max(int_round_to_power((int64_t)(most / steps) + 1) / 2, 1);
        steps *= (double)tiling->blocks[axis];
    }
    return steps;
}

/* A block of the operand that the innermost loop over tiles passes through fills half of the L2
 * cache. Blocks of the first step keep the order of all of them. */
static void choose_blocks(const Target *target, const Summary *summary, Tiling *tiling)
{
    bool product = tiling->pattern == PATTERN_PRODUCT;
    int inner = product ? tiling->lanes : tiling->columns, first = summary->pure_count;
    const ArrayAccess *operand =
        inner == NO_AXIS ? NULL : product_operand(summary, inner, tiling->rows);
    if (!operand)
        return;
    double steps = summary_volume(summary, summary_steps(summary));
    int64_t block = BLOCK_STEPS * int_max(tiling->dot_steps, 1);
    if (product && steps == summary->axes.items[first].extent && steps > 2.0 * (double)block &&
        !summary->ragged) {
        tiling->blocks[first] = block;
        steps = (double)block;
    } else if (product && !summary->ragged) {
        steps = block_several_steps(target, summary, tiling, steps);
    }
    double bytes = steps * scalar_type_bytes(operand->array->type) * (double)tiling->sizes[inner];
    int64_t tiles = int_round_to_power((int64_t)(target->l2_bytes / 2.0 / bytes) + 1) / 2;
    tiling->blocks[inner] = int_max(tiles, 1) * tiling->sizes[inner];
}

/* A few channels or taps of a product are no loop worth having. */
static void unroll_channels(Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int last = summary->axes.count - 1;
    Axis axis = summary->axes.items[last];
    if (tiling->pattern == PATTERN_PRODUCT && tiling->dot_steps <= 1 && axis.constant &&
        axis.extent <= SHORT_EXTENT)
        tiling->sizes[last] = (int64_t)axis.extent;
}

bool choose_blocking(const Dag *dag, Summary *summary, bool only_products)
{
    BlockSearch search = {dag, summary, summary->tiling};
    for (int lanes = summary->axes.count - 1; lanes >= 0; lanes--)
        for (int rows = summary->pure_count - 1; rows >= 0; rows--)
            if (may_take_lanes(dag, summary, lanes) && may_take_rows(&search, lanes, rows) &&
                (lanes < summary->pure_count || !only_products))
                try_lanes(&search, lanes, rows, only_products);
    if (search.best.merit == summary->tiling.merit)
        return false;
    summary->tiling = search.best;
    choose_blocks(dag->target, summary, &summary->tiling);
    unroll_channels(summary);
    return true;
}
