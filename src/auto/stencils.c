/* Register tiles for stencils and filters, whose neighbouring elements and steps read the same
 * values. */
#include "auto/choices.h"

#include <math.h>

/* What is left of a step once all the steps are constants, if they alone decide its `where`, as for
 * a disc; else infinite. */
static double shaped_operations(const Summary *summary)
{
    const Expr *filter = summary->leaf->leaf.definition->filter;
    Axes steps = summary_steps(summary);
    double operations = tile_operations(summary);
    EACH (axis, summary->axes)
        if (axis.dimension < 0 && (!axis.constant || axis.extent > LONG_EXTENT))
            return INFINITY;
    EACH (group, summary->operation_groups)
        operations -=
            group.axes & ~steps ? 0 : group.count * tile_rows(summary, summary_axes(summary));
    return expr_is_true(filter) || filter->has_read ? INFINITY : operations;
}

bool unroll_short_steps(Summary *summary)
{
    for (int at = summary->axes.count - 1; at >= 0; at--) {
        Axis axis = summary->axes.items[at];
        if (axis.dimension >= 0)
            break;
        if (!axis.constant || axis.extent > LONG_EXTENT || !summary->accumulates ||
            summary->store.axes & axis_bit(at) ||
            fmin(distinct_operations(summary), shaped_operations(summary) / 2) * axis.extent >
                MOST_UNROLLED)
            return false;
        summary->tiling.sizes[at] = (int64_t)axis.extent;
    }
    return true;
}

double stencil_taps(const Summary *summary, const Func *func, int rows)
{
    RealInterval axes[MAX_AXES], reach = {INFINITY, -INFINITY};
    summary_intervals(summary, &(RealBox){0}, false, axes);
    double reads = 0;
    EACH (read, summary->reads)
        for (int d = 0; read.func == func && d < read.array->rank; d++) {
            const AffineSubscript *subscript = read.subscripts[d];
            if (subscript->slopes[rows] != 1 || subscript->irregular)
                continue;
            reach = real_interval_join(reach, affine_subscript_span(subscript, axes));
            reads += read.times * summary_volume(summary, summary_steps(summary));
        }
    double taps = real_interval_length(reach);
    return taps <= LONG_EXTENT && taps <= reads ? taps : 1;
}

static bool reads_input(const Summary *summary)
{
    EACH (read, summary->reads)
        if (read.func->is_fixed && read.axes & axis_bit(summary->tiling.lanes))
            return true;
    return false;
}

bool suits_tall_tile(const Summary *summary, double taps, double operations)
{
    bool is_float = scalar_type_is_float(summary->store.array->type);
    return taps >= 5 && operations > 4 * taps && operations <= MOST_UNROLLED &&
           !summary->store.func->is_fixed &&
           (!is_float || summary->axes.count == summary->pure_count + 1);
}

bool reads_many_planes(const Summary *summary, int rows)
{
    for (int axis = 0; axis < rows; axis++)
        EACH (read, summary->reads)
            if (axis != summary->tiling.lanes && read.strides[axis] > read.strides[rows] &&
                stencil_taps(summary, read.func, axis) > SHORT_EXTENT)
                return true;
    return false;
}

/* Rows that share a page and are read side by side hide from the processor which line comes next,
 * which costs a light stencil more than the rows share. */
static bool has_short_distant_rows(const Dag *dag, const Summary *summary, int rows)
{
    EACH (read, summary->reads)
        if (read.func->is_fixed && func_bytes(read.func) > 2.0 * dag->target->l2_bytes &&
            read.strides[rows] > 0 &&
            read.strides[rows] * scalar_type_bytes(read.array->type) <= PAGE_BYTES / 2.0)
            return tile_operations(summary) <= 2 * LONG_CHAIN;
    return false;
}

/* A long sum of floats waits for its last step, unless the tile has many. Rows that divide a short
 * extent evenly leave none to be computed twice. */
static int64_t stencil_rows(const Dag *dag, const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    Axis axis = summary->axes.items[tiling->rows];
    if (interleaved_axis(summary, tiling) != NO_AXIS)
        return STENCIL_ROWS / 2;
    bool waits = summary->rounds && summary_volume(summary, summary_steps(summary)) >= LONG_CHAIN &&
                 tiling->sizes[tiling->lanes] * summary->widest <= dag->target->vector_bytes;
    int64_t rows = (int64_t)STENCIL_ROWS * (summary->widest <= 2 || waits ? 2 : 1);
    return axis.constant ? (int64_t)ceil(axis.extent / ceil(axis.extent / (double)rows)) : rows;
}

/* A tall tile, whose rows share what they read, takes the place of a wide one; but not where
 * it would only scatter more rows at once. */
static void choose_short_stencil(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int rows = summary->pure_count - 1;
    while (rows >= 0 && (rows == tiling->lanes || summary->axes.items[rows].extent <= SHORT_EXTENT))
        rows--;
    double taps = 1;
    EACH (read, summary->reads)
        if (rows >= 0 && taps < 3 && read.axes & axis_bit(tiling->lanes))
            taps = stencil_taps(summary, read.func, rows);
    if (taps < 3 || reads_many_planes(summary, rows) ||
        has_short_distant_rows(dag, summary, rows) ||
        fmin(tile_operations(summary), shaped_operations(summary)) > 2 * MOST_UNROLLED ||
        summary->store.strides[tiling->lanes] > NEAR_STRIDE)
        return;
    tiling->pattern = PATTERN_STENCIL;
    tiling->rows = rows;
    tiling->sizes[tiling->lanes] =
        int_min(tiling->sizes[tiling->lanes], narrow_lanes(dag, summary));
    tiling->sizes[rows] = stencil_rows(dag, summary);
    tiling->taps = taps;
    if (tile_operations(summary) <= MOST_UNROLLED * (double)tiling->sizes[rows] &&
        (!reads_input(summary) || summary_rereads(summary)) &&
        suits_tall_tile(summary, taps,
                        summary->operations * summary_volume(summary, summary_steps(summary)))) {
        tiling->tall_rows = int_min(TALL_ROWS, dag->target->vector_registers / 2);
        tiling->sizes[tiling->lanes] =
            int_min(tiling->sizes[tiling->lanes], dag->target->vector_bytes / summary->widest);
    }
    tiling->cycles *= STENCIL_SHARING;
}

/* A filter down so many rows that they overflow the L1 cache reads each once for a tile of several,
 * and then finds it there. */
static void choose_long_stencil(const Dag *dag, Summary *summary)
{
    enum { WIDE_TASK = 512 };
    Tiling *tiling = &summary->tiling;
    int last = summary->axes.count - 1, rows = tiling->lanes - 1;
    bool slides = false;
    if (rows < 0 || last != summary->pure_count || summary->ragged || !is_long_reduction(summary) ||
        summary->axes.items[rows].extent < LONG_EXTENT)
        return;
    EACH (read, summary->reads) {
        double row = fmin(summary->axes.items[tiling->lanes].extent, WIDE_TASK) *
                     read.strides[tiling->lanes] * scalar_type_bytes(read.array->type);
        slides |= read.strides[rows] > 0 && read.strides[rows] == fabs(read.strides[last]) &&
                  read.strides[tiling->lanes] <= SHORT_EXTENT &&
                  row * summary->axes.items[last].extent > dag->target->l1_bytes / 2.0;
    }
    if (!slides)
        return;
    int64_t totals =
        dag->target->vector_registers / 2 / (int64_t)tile_rows(summary, summary_axes(summary));
    int64_t vectors = int_max(int_round_to_power(totals / STENCIL_ROWS + 1) / 2, 1);
    tiling->pattern = PATTERN_STENCIL;
    tiling->rows = rows;
    tiling->taps = summary->axes.items[last].extent;
    tiling->sizes[rows] = tiling->sizes[last] = totals >= STENCIL_ROWS ? STENCIL_ROWS : 2;
    tiling->sizes[tiling->lanes] =
        int_min(int_round_to_power((int64_t)summary->axes.items[tiling->lanes].extent),
                vectors * dag->target->vector_bytes / summary->widest);
}

/* A window over planes whose lanes are their channels. The tile goes along a row of them, and takes
 * one row of the window at a time, whose weights stay in registers. */
static bool choose_channel_stencil(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int last = summary->axes.count - 1, rows = tiling->lanes - 1;
    Axis taps = summary->axes.items[last];
    bool slides = false;
    if (rows < 0 || last <= summary->pure_count || !taps.constant || taps.extent > LONG_EXTENT ||
        summary->ragged || !is_long_reduction(summary) || summary->operations > SHORT_EXTENT ||
        summary->axes.items[rows].extent <= SHORT_EXTENT)
        return false;
    EACH (read, summary->reads)
        slides |= read.strides[tiling->lanes] == 1 && read.strides[last] >= LONG_EXTENT &&
                  read.strides[rows] == read.strides[last] &&
                  !(read.subscripts[read.array->rank - 1]->axes & summary_steps(summary));
    if (!slides)
        return false;
    bool is_small = summary_volume(summary, summary_steps(summary)) < LONG_EXTENT;
    for (int axis = summary->pure_count; axis < last && !is_small; axis++)
        tiling->sizes[axis] = 1;
    tiling->pattern = PATTERN_STENCIL;
    tiling->rows = rows;
    tiling->taps = taps.extent;
    tiling->sizes[last] = (int64_t)taps.extent;
    tiling->sizes[tiling->lanes] =
        int_min(tiling->sizes[tiling->lanes], dag->target->vector_bytes / summary->widest);
    double extent = summary->axes.items[rows].extent;
    tiling->sizes[rows] = (int64_t)ceil(extent / ceil(extent / (2 * STENCIL_ROWS)));
    tiling->cycles = tile_cycles(dag->target, summary, tiling) * STENCIL_SHARING;
    return true;
}

void choose_stencil(const Dag *dag, Summary *summary, bool unrolled)
{
    if (choose_channel_stencil(dag, summary))
        return;
    if (unrolled)
        choose_short_stencil(dag, summary);
    else
        choose_long_stencil(dag, summary);
}

/* Where a long filter's loop takes one tap at a time, a dot product can take several. */
static void take_dot_steps(Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int last = summary->axes.count - 1;
    if (summary->dot_length > 1 && summary->reads.count > 1 && tiling->sizes[last] == 1 &&
        summary_slides(summary, last) &&
        summary->axes.items[last].extent >= 2 * summary->dot_length &&
        interleaved_axis(summary, tiling) == NO_AXIS)
        tiling->sizes[last] = summary->dot_length;
}

/* Where a long filter's loop takes several taps at a time, some are shuffled out of the others'
 * vectors, and need no loads that straddle cache lines. */
static void take_neighbouring_taps(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int last = summary->axes.count - 1, channels = interleaved_axis(summary, tiling);
    Axis taps = summary->axes.items[last];
    int64_t pixel = channels == NO_AXIS ? 1 : tiling->sizes[channels];
    bool slides = false;
    EACH (read, summary->reads)
        slides |= read.strides[tiling->lanes] == (double)pixel &&
                  fabs(read.strides[last]) == (double)pixel &&
                  scalar_type_bytes(read.array->type) >= 4;
    if (!slides || !is_long_reduction(summary) || summary->ragged || tiling->sizes[last] > 1 ||
        !target_realigns(dag->target) || summary->operations > SHORT_EXTENT ||
        tiling->sizes[tiling->lanes] * pixel * summary->widest < 4L * dag->target->vector_bytes)
        return;
    tiling->sizes[last] = taps.constant && taps.extent <= LONG_EXTENT ? (int64_t)taps.extent : 2;
}

void take_taps(const Dag *dag, Summary *summary)
{
    take_dot_steps(summary);
    take_neighbouring_taps(dag, summary);
}
