/* Each definition's register tile: which axis its lanes run along, how many there are, and what is
 * unrolled beside them. */
#include "auto/choices.h"

#include <math.h>

/* In cycles: one operation on a vector or a scalar, and one lane of a gather or scatter. */
static const double OPERATION_CYCLES = 0.4, GATHER_CYCLES = 1.2;
/* One lane of an update that adds into scattered elements. */
static const double SCATTER_CYCLES = 3.5;
/* A step of a scalar loop that must wait for the last. */
static const double CHAIN_CYCLES = 2;
/* And of a scan in vectors. */
static const double SCAN_CYCLES = 20;
/* How much faster lanes along a float reduction must be, to be worth its changed last bits. */
static const double REORDER_GAIN = 1.3;
/* What arithmetic costs on a GPU, against a CPU, for the same cost of memory. */
static const double GPU_ARITHMETIC = 0.2;

enum {
    NEAR_STRIDE = 4,     /* up to this, loads and shuffles stand in for a gather */
    MOST_UNROLLED = 160, /* operations, for each vector of a tile */
    SWEEP_STEPS = 8,
    FEWEST_THREADS = 32,
    TRANSPOSE_BLOCK = 64
};

/* Lanes */

/* A long pure axis other than the lanes', along which the access is dense. */
static int transposed_axis(const Summary *summary, const ArrayAccess *access, int lanes)
{
    if (summary->axes.items[lanes].extent < LONG_EXTENT ||
        !(access_stride(access, lanes) > NEAR_STRIDE && access_stride(access, lanes) < INFINITY))
        return NO_AXIS;
    for (int axis = 0; axis < summary->pure_count && lanes < summary->pure_count; axis++)
        if (access_stride(access, axis) == 1 && summary->axes.items[axis].extent >= LONG_EXTENT)
            return axis;
    return NO_AXIS;
}

static double access_cycles(const Summary *summary, const ArrayAccess *access, int axis,
                            double lanes)
{
    double stride = access_stride(access, axis);
    if (stride == 0 || stride == 1)
        return OPERATION_CYCLES;
    if (stride <= NEAR_STRIDE)
        return OPERATION_CYCLES * 1.5 * fmax(stride, 1);
    if (!summary_has_inner_loop(summary) && transposed_axis(summary, access, axis) != NO_AXIS)
        return OPERATION_CYCLES * 5;
    return GATHER_CYCLES * lanes;
}

static bool scatters(const Summary *summary, int axis)
{
    return summary->accumulates && access_stride(&summary->store, axis) == INFINITY;
}

/* How many neighbours each lane of a scatter updates at once. */
static double scattered_run(const Summary *summary)
{
    int last = summary->pure_count - 1;
    double extent = last < 0 ? 1 : summary->axes.items[last].extent;
    return (extent == 2 || extent == 4) && access_stride(&summary->store, last) == 1 ? extent : 1;
}

/* For each step at each point, with lanes along the axis or with none. */
static double lane_cycles(const Dag *dag, const Summary *summary, int axis)
{
    double lanes = dag->target->vector_bytes / (double)summary->widest;
    double cycles = OPERATION_CYCLES * summary->operations;
    double stores = 1 / summary_volume(summary, summary_steps(summary) & ~summary->store.axes);
    EACH (read, summary->reads)
        cycles += read.times *
                  (axis == NO_AXIS ? OPERATION_CYCLES : access_cycles(summary, &read, axis, lanes));
    if (axis == NO_AXIS)
        return cycles + OPERATION_CYCLES * (2 + stores) + (summary_steps(summary) ? 1 : 0) +
               (summary_has_inner_loop(summary) ? CHAIN_CYCLES * summary->inner_steps : 0);

    double extent = summary->axes.items[axis].extent;
    cycles += stores * (scatters(summary, axis)
                            ? SCATTER_CYCLES * fmin(lanes, extent) / scattered_run(summary)
                            : access_cycles(summary, &summary->store, axis, lanes));
    if (!scatters(summary, axis) && summary->accumulates && access_is_indirect(&summary->store))
        cycles += SCATTER_CYCLES;
    if (axis >= summary->pure_count && !(summary->store.axes & axis_bit(axis)))
        cycles += stores * lanes * lanes; /* to combine the lanes at the end */
    return cycles * ceil(extent / lanes) / extent;
}

static bool may_take_lanes(const Dag *dag, const Summary *summary, int axis)
{
    if (summary->axes.items[axis].extent < 2)
        return false;
    if (axis >= summary->pure_count)
        return summary->accumulates && !(dag->exact && summary->rounds);
    EACH (step, summary->axes)
        if (step.start && (step.start->axes | step.end->axes) & axis_bit(axis) &&
            (step.start->indirect || step.end->indirect))
            return false;
    return true;
}

static int choose_lanes(const Dag *dag, const Summary *summary)
{
    int best = NO_AXIS;
    double least = lane_cycles(dag, summary, NO_AXIS);
    for (int axis = summary->axes.count - 1; axis >= 0; axis--) {
        if (!may_take_lanes(dag, summary, axis))
            continue;
        bool reorders = axis >= summary->pure_count && summary->rounds;
        double cycles = lane_cycles(dag, summary, axis) * (reorders ? REORDER_GAIN : 1);
        if (cycles < least) {
            least = cycles;
            best = axis;
        }
    }
    return best;
}

static bool is_scan(const Summary *summary)
{
    return !summary->accumulates && summary->store.axes & summary_steps(summary);
}

/* Enough vectors that one need not wait for another, which a chain of steps makes likelier, and a
 * scan through memory most of all. */
static int64_t lane_count(const Dag *dag, const Summary *summary, int axis)
{
    int bytes = dag->target->vector_bytes;
    bool chained = summary_volume(summary, summary_steps(summary)) >= 2 * LONG_EXTENT ||
                   summary_has_inner_loop(summary);
    int64_t vectors = chained && !summary->ragged && summary->store.func->bytes <= 8 ? 4 : 2;
    vectors *= vectors == 4 && is_scan(summary) ? 2 : 1;
    int64_t lanes = int_max(vectors * bytes / summary->widest,
                            int_min(bytes / summary->narrowest, 4 * bytes / summary->widest));
    return int_min(lanes, int_round_to_power((int64_t)summary->axes.items[axis].extent));
}

/* The rest of the tile */

static double tile_operations(const Summary *summary)
{
    double operations = summary->operations;
    EACH (read, summary->reads)
        operations += read.times;
    for (int axis = 0; axis < summary->axes.count; axis++)
        operations *= axis == summary->tiling.lanes ? 1 : (double)summary->tiling.sizes[axis];
    return operations;
}

/* The fewest lanes that still load and store at least half a vector at once. */
static int64_t narrow_lanes(const Dag *dag, const Summary *summary)
{
    int bytes = dag->target->vector_bytes;
    return int_min(bytes / summary->narrowest, 2 * bytes / summary->widest);
}

/* Channels and long expressions already keep the processor busy, and need the registers. */
static void take_channels(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    Axes channels = summary_channels(summary) & ~axis_bit(tiling->lanes);
    EACH (axis, summary->axes)
        if (channels & axis_bit(axis_at) && may_take_lanes(dag, summary, axis_at))
            tiling->sizes[axis_at] = (int64_t)axis.extent;
    int64_t *lanes = &tiling->sizes[tiling->lanes], most = narrow_lanes(dag, summary);
    if (summary_steps(summary) || summary_has_inner_loop(summary) ||
        tile_operations(summary) < MOST_UNROLLED / 2.0)
        most = summary_volume(summary, channels) > 2 ? 2 * most : *lanes;
    /* Totals that stay in registers for many steps may take half of them. */
    if (summary->accumulates && summary_volume(summary, summary_steps(summary)) >= 2 * LONG_EXTENT)
        most = int_max(most, dag->target->vector_bytes / summary->widest *
                                 (dag->target->vector_registers / 2 /
                                  int_round_to_power((int64_t)summary_volume(summary, channels))));
    *lanes = int_min(*lanes, most);
}

/* A short axis that steps through a table by a long stride, from a place that the lanes gather:
 * the table is folded so that those entries are neighbours, and the tile takes several. */
static void take_table_entries(Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    EACH (read, summary->reads) {
        Func *table = read.func;
        if (read.array->rank != 1 || table->is_fixed || table->is_packed ||
            access_stride(&read, tiling->lanes) != INFINITY)
            continue;
        for (int axis = 0; axis < summary->pure_count; axis++) {
            double period = fabs(read.subscripts[0]->slopes[axis]);
            double extent = summary->axes.items[axis].extent;
            if (axis == tiling->lanes || extent < SHORT_EXTENT || extent > LONG_EXTENT ||
                period < 1 || period != floor(period) || period >= func_volume(table))
                continue;
            table->period = period > 1 ? (int64_t)period : table->period;
            tiling->sizes[axis] = SHORT_EXTENT;
            return;
        }
    }
}

/* Unrolls the innermost short constant steps, so that they keep their order. Returns whether that
 * is all of them. */
static bool unroll_steps(Summary *summary)
{
    for (int at = summary->axes.count - 1; at >= summary->pure_count; at--) {
        Axis axis = summary->axes.items[at];
        if (!axis.constant || axis.extent > LONG_EXTENT || !summary->accumulates ||
            summary->store.axes & axis_bit(at) ||
            tile_operations(summary) * axis.extent > MOST_UNROLLED)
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

/* A tall tile, whose rows share what they read, takes the place of a wide one; but not where
 * it would only scatter more rows at once. */
static void choose_stencil(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int rows = summary->pure_count - 1;
    while (rows >= 0 && (rows == tiling->lanes || summary->axes.items[rows].extent < LONG_EXTENT))
        rows--;
    double taps = 1;
    EACH (read, summary->reads)
        if (rows >= 0 && taps < 3 && read.axes & axis_bit(tiling->lanes))
            taps = stencil_taps(summary, read.func, rows);
    if (taps < 3 || tile_operations(summary) > 2 * MOST_UNROLLED ||
        access_stride(&summary->store, tiling->lanes) > NEAR_STRIDE)
        return;
    tiling->pattern = PATTERN_STENCIL;
    tiling->rows = rows;
    tiling->sizes[rows] = (int64_t)STENCIL_ROWS * (summary->widest <= 2 ? 2 : 1);
    tiling->sizes[tiling->lanes] =
        int_min(tiling->sizes[tiling->lanes], narrow_lanes(dag, summary));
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

static bool choose_transpose(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int other = transposed_axis(summary, &summary->store, tiling->lanes);
    EACH (read, summary->reads)
        other = other == NO_AXIS ? transposed_axis(summary, &read, tiling->lanes) : other;
    if (other == NO_AXIS)
        return false;
    /* On its way to an output, a tile must write whole lines. */
    bool distant = summary->store.func->is_fixed && summary->operations <= LONG_EXTENT;
    int bytes = distant ? dag->target->cache_line_bytes : dag->target->vector_bytes;
    tiling->pattern = PATTERN_TRANSPOSE;
    tiling->rows = other;
    if (summary->store.func->is_fixed && access_stride(&summary->store, other) == 1) {
        tiling->rows = tiling->lanes;
        tiling->lanes = other;
    }
    tiling->sizes[tiling->rows] = tiling->sizes[tiling->lanes] =
        int_min(LONG_EXTENT, bytes / summary->narrowest);
    if (!is_streamed(dag->target, summary->store.func))
        tiling->blocks[tiling->rows] = tiling->blocks[tiling->lanes] = TRANSPOSE_BLOCK;
    return true;
}

/* Steps that stride through a large array are taken outside the lanes, which run along its rows. */
static bool choose_sweep(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int step = summary->pure_count;
    if (summary->axes.count != step + 1 || summary->ragged ||
        summary->axes.items[step].extent < 4 * LONG_EXTENT)
        return false;
    bool scans = summary->store.axes & axis_bit(step), strides = scans;
    EACH (read, summary->reads)
        strides |= read.axes & axis_bit(tiling->lanes) && read.axes & axis_bit(step) &&
                   summary_volume(summary, summary_axes(summary) & ~read.axes) <= SHORT_EXTENT &&
                   func_bytes(read.func) > dag->target->l2_bytes;
    if (!strides)
        return false;
    tiling->pattern = PATTERN_SWEEP;
    tiling->blocks[step] = scans ? 1 : SWEEP_STEPS;
    if (!scans && summary->accumulates &&
        tile_operations(summary) * SWEEP_STEPS <= MOST_UNROLLED / 4.0)
        tiling->sizes[step] = SWEEP_STEPS;
    return true;
}

static void choose_panel(Summary *summary, const Func *func)
{
    summary->tiling.lanes = func->order[func->array->rank - 1];
    summary->tiling.sizes[summary->tiling.lanes] = func->panel_width;
    int dense = summary->pure_count - 1;
    if (dense != summary->tiling.lanes)
        summary->tiling.sizes[dense] =
            int_min(LONG_EXTENT, (int64_t)summary->axes.items[dense].extent);
    if (func->panel_steps)
        summary->tiling.sizes[func->panel_dimension] =
            int_max(func->panel_steps, dense == func->panel_dimension ? LONG_EXTENT : 1);
}

static void choose_tiling(const Dag *dag, const Func *func, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    *tiling = (Tiling){.lanes = NO_AXIS, .rows = NO_AXIS};
    for (int axis = 0; axis < summary->axes.count; axis++)
        tiling->sizes[axis] = 1;
    if (choose_product(dag, summary))
        return;
    tiling->lanes = choose_lanes(dag, summary);
    tiling->cycles = lane_cycles(dag, summary, tiling->lanes);
    if (func->panel_width) {
        choose_panel(summary, func);
        return;
    }
    if (tiling->lanes == NO_AXIS)
        return;

    tiling->sizes[tiling->lanes] = lane_count(dag, summary, tiling->lanes);
    if (tiling->lanes >= summary->pure_count) {
        tiling->pattern = PATTERN_REDUCTION;
        if (scatters(summary, tiling->lanes) && scattered_run(summary) > 1)
            tiling->sizes[summary->pure_count - 1] = (int64_t)scattered_run(summary);
        return;
    }
    if (is_scan(summary))
        tiling->cycles += SCAN_CYCLES / (double)tiling->sizes[tiling->lanes];
    take_channels(dag, summary);
    if (!dag->target->gpu)
        take_table_entries(summary);
    if (!summary_has_inner_loop(summary) && !choose_transpose(dag, summary) &&
        !choose_sweep(dag, summary) && unroll_steps(summary))
        choose_stencil(dag, summary);
}

/* On a GPU only the pattern and its axes count: the compiler spreads a tile over threads. */
static void adapt_to_gpu(Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    tiling->cycles *= GPU_ARITHMETIC;
    for (int axis = 0; axis < summary->axes.count; axis++)
        tiling->sizes[axis] = 1;
    if (tiling->pattern == PATTERN_SWEEP ||
        (tiling->pattern == PATTERN_REDUCTION &&
         summary->axes.items[tiling->lanes].extent < FEWEST_THREADS))
        tiling->pattern = PATTERN_PLAIN;
}

/* A strip that is as wide as a scan's tile is one tile of the array's other definitions too. */
static void match_scan(const Func *func)
{
    const Summary *scan = VEC_LAST(func->summaries);
    if (!is_scan(scan) || scan->tiling.lanes == NO_AXIS)
        return;
    EACH (summary, func->summaries) {
        Tiling *tiling = &summary->tiling;
        if (tiling->pattern == PATTERN_PLAIN && tiling->lanes != NO_AXIS &&
            summary->operations <= SHORT_EXTENT &&
            summary->axes.items[tiling->lanes].dimension ==
                scan->axes.items[scan->tiling.lanes].dimension)
            tiling->sizes[tiling->lanes] = scan->tiling.sizes[scan->tiling.lanes];
    }
}

void choose_tilings(const Dag *dag)
{
    EACH (func, dag->funcs) {
        choose_order(func);
        EACH (summary, func->summaries) {
            choose_tiling(dag, func, summary);
            if (dag->target->gpu)
                adapt_to_gpu(summary);
        }
        if (func->summaries.count)
            match_scan(func);
    }
}
