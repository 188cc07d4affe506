/* What a definition costs under one register tile.
 *
 * Each operation and access is made once for each row of the tile that it differs in, and only in
 * the loops that it changes with. So operands that rows share, and coordinates that channels share,
 * are counted once. The time is that of the busiest of the arithmetic units, the load units and the
 * chain from step to step, and a little of the others'. */
#include "auto/choices.h"

#include <math.h>

static const double LOOP_STEP_CYCLES = 1, PADDING_TEST_CYCLES = 1.5;
static const double UPDATE_CYCLES = 1.5;       /* to add into memory at a place that data picks, */
static const double SCATTER_CYCLES = 4;        /* and for each lane to do so */
static const double LANE_REDUCTION_CYCLES = 6; /* to combine one vector's lanes; rows share it */
static const double L2_BYTE_CYCLES = 0.015;    /* of an operand that is read again and again */
static const double PACKED_ELEMENT_CYCLES = 0.7; /* to copy one into another order */
static const double UNMASKABLE_CYCLES = 10;      /* to copy part of a vector, half of the time */
/* From one step to the next. */
static const double FLOAT_LATENCY = 4, RECURRENCE_LATENCY = 6, VECTOR_RECURRENCE_LATENCY = 10,
                    SCAN_LATENCY = 8;
static const double BRANCH_CYCLES = 6; /* on data, which may or may not be foreseen */
static const double IMPERFECT_OVERLAP = 0.3;
/* Scalar code works out and checks each element's subscripts, which lanes do once for all. */
static const double SCALAR_INDEXING = 2;

typedef struct {
    const Target *target;
    const Summary *summary;
    const Tiling *tiling;
    Axes lane_axis;
    double lanes;
    bool dots;       /* whether dot-product instructions do its arithmetic */
    int value_bytes; /* that a lane then takes, else 0 */
    int channels;    /* the axis that the lanes run over too, or NO_AXIS */
    double trips[MAX_AXES];
} TileCost;

int interleaved_axis(const Summary *summary, const Tiling *tiling)
{
    int last = summary->pure_count - 1;
    if (last < 0 || tiling->lanes == NO_AXIS || tiling->lanes == last || tiling->sizes[last] < 2 ||
        (double)tiling->sizes[last] != summary->axes.items[last].extent)
        return NO_AXIS;
    bool found = summary->store.strides[last] == 1 &&
                 summary->store.strides[tiling->lanes] == (double)tiling->sizes[last];
    EACH (read, summary->reads)
        found |=
            read.strides[last] == 1 && read.strides[tiling->lanes] == (double)tiling->sizes[last];
    return found && summary->axes.items[last].constant ? last : NO_AXIS;
}

static TileCost tile_cost_begin(const Target *target, const Summary *summary, const Tiling *tiling)
{
    TileCost cost = {target, summary, tiling, .lanes = 1,
                     .channels = interleaved_axis(summary, tiling)};
    if (tiling->lanes != NO_AXIS) {
        cost.lane_axis = axis_bit(tiling->lanes);
        cost.lanes = (double)tiling->sizes[tiling->lanes];
        bool along_sum = summary->dot_length > 1 && tiling->lanes >= summary->pure_count &&
                         !(summary->store.axes & cost.lane_axis) &&
                         tiling->sizes[tiling->lanes] % (4L * summary->dot_length) == 0;
        cost.dots = along_sum || tiling->dot_steps > 1;
        cost.value_bytes = along_sum ? 4 / summary->dot_length : cost.dots ? 4 : 0;
    }
    EACH (axis, summary->axes) {
        double size = (double)tiling->sizes[axis_at];
        /* A range that rests on data has a ragged last tile, whatever its length. */
        bool varies = axis.start && (axis.start->indirect || axis.end->indirect) && size > 1;
        double extent = axis.extent; /* of the ranges of all the tile's points together */
        for (int pure = 0; axis.start && pure < summary->pure_count; pure++)
            extent += fmin(fabs(axis.start->slopes[pure]), fabs(axis.end->slopes[pure])) *
                      (double)(tiling->sizes[pure] - 1);
        cost.trips[axis_at] = varies ? extent / size + 1 : ceil(extent / size);
        /* A short size is known only roughly, so a product's lanes may well be half empty. */
        if (tiling->pattern == PATTERN_PRODUCT && axis_at == tiling->lanes && !axis.constant &&
            axis.extent < 4 * LONG_EXTENT && axis.extent != 2 * LONG_EXTENT)
            cost.trips[axis_at] += 0.5;
        /* A filter's length is seldom a round number. */
        if (axis_at == tiling->lanes && !axis.constant && summary_slides(summary, axis_at))
            cost.trips[axis_at] += 0.5;
    }
    return cost;
}

/* How many of the tile's rows differ along these axes. A dot product's steps are one row. */
static double rows_along(const TileCost *cost, Axes axes)
{
    double rows = 1;
    axes &= cost->tiling->dot_steps > 1 ? ~summary_steps(cost->summary) : axes;
    for (int axis = 0; axes >> axis; axis++)
        if (axes & axis_bit(axis) & ~cost->lane_axis)
            rows *= (double)cost->tiling->sizes[axis];
    return rows;
}

static double vectors_along(const TileCost *cost, Axes axes, int bytes)
{
    bytes = cost->dots ? cost->value_bytes : bytes;
    return rows_along(cost, axes) *
           (axes & cost->lane_axis ? ceil(cost->lanes * bytes / cost->target->vector_bytes) : 1);
}

/* How often the innermost loop along one of these axes goes round. */
static double executions(const TileCost *cost, Axes axes)
{
    double outer = 1, count = 1;
    for (int axis = 0; axes >> axis; axis++) {
        outer *= cost->trips[axis];
        /* A size that fits one tile still has its loop, and nothing moves out of that. */
        bool loops = cost->trips[axis] > 1 || !cost->summary->axes.items[axis].constant;
        count = axes & axis_bit(axis) && loops ? outer : count;
    }
    return count;
}

static RowAccess row_access(const TileCost *cost, const ArrayAccess *access)
{
    const Tiling *tiling = cost->tiling;
    RowAccess row = {0, cost->lanes, scalar_type_bytes(access->array->type), 1};
    row.bytes *= (int)int_max(tiling->dot_steps, 1);
    if (access->axes & cost->lane_axis)
        row.stride = access == tiling->packed ||
                             (access->func->is_unsettled && tiling->pattern == PATTERN_PRODUCT)
                         ? 1
                         : access->strides[tiling->lanes];
    if (cost->channels != NO_AXIS && access->strides[cost->channels] == 1 &&
        row.stride < INFINITY && row.stride >= (double)tiling->sizes[cost->channels])
        row.stride /= (double)tiling->sizes[cost->channels];
    for (int axis = 0; access->axes >> axis; axis++)
        if (axis != tiling->lanes && access->strides[axis] == 1)
            row.columns = fmax(row.columns, (double)tiling->sizes[axis]);
    return row;
}

static double access_cycles(const TileCost *cost, const ArrayAccess *access)
{
    RowAccess row = row_access(cost, access);
    double cycles = row_access_cycles(cost->target, row);
    /* Lanes that never fill their tile go under a mask. */
    if (row.stride > 0 && cost->summary->axes.items[cost->tiling->lanes].extent < row.lanes &&
        row.lanes <= SHORT_EXTENT)
        cycles *= MASKED_ACCESS;
    /* Steps cannot overlap, so the last vector of them is masked. */
    if (row.stride > 0 && cost->lane_axis & summary_steps(cost->summary) &&
        !cost->summary->axes.items[cost->tiling->lanes].constant &&
        !target_has(cost->target, row.bytes < 4 ? FEATURE_NARROW_MASKS : FEATURE_WIDE_MASKS) &&
        !cost->target->gpu)
        cycles += UNMASKABLE_CYCLES / cost->trips[cost->tiling->lanes];
    /* The one tile in which a subscript starts again gathers. */
    RowAccess wrapping = {INFINITY, row.lanes, row.bytes, 1};
    for (int d = 0; d < access->array->rank; d++)
        if (access->subscripts[d]->cyclic & cost->lane_axis & ~access->joined)
            cycles += row_access_cycles(cost->target, wrapping) / cost->trips[cost->tiling->lanes];
    if (access->array->pad != PAD_NONE && access_is_indirect(access))
        cycles += PADDING_TEST_CYCLES;
    Axes unused = summary_axes(cost->summary) & ~access->axes;
    if (row.stride > 0 && access->axes & summary_steps(cost->summary) &&
        summary_volume(cost->summary, unused & ~summary_steps(cost->summary)) > 1 &&
        func_bytes(access->func) > cost->target->l1_bytes)
        cycles += L2_BYTE_CYCLES * row.lanes * row.bytes;
    return cycles * access->times * rows_along(cost, access->axes) * executions(cost, access->axes);
}

/* A dot product does the multiplication, and each factor's conversion. */
static double arithmetic_cycles(const TileCost *cost)
{
    const Summary *summary = cost->summary;
    Axes all = summary_axes(summary);
    double operations = 0;
    if (summary->leaf->leaf.definition->combine != COMBINE_NONE)
        operations = vectors_along(cost, all, summary->total_bytes) * executions(cost, all);
    if (cost->dots && summary->dot_length == 4 && !target_dots_bytes(cost->target))
        operations *= 4;
    if (cost->tiling->pattern == PATTERN_SCAN && summary->scan)
        operations += 2 * log2(cost->lanes) * vectors_along(cost, all, summary->total_bytes) *
                      executions(cost, all);
    EACH (group, summary->operation_groups)
        operations += fmax(group.count - cost->dots, 0) *
                      vectors_along(cost, group.axes, group.bytes) * executions(cost, group.axes);
    return (summary->rounds || cost->dots ? LOAD_CYCLES : OPERATION_CYCLES) * operations;
}

static double store_cycles(const TileCost *cost)
{
    enum { STRAY_STORE_FACTOR = 4 };
    const Summary *summary = cost->summary;
    const ArrayAccess *store = &summary->store;
    double rows = rows_along(cost, store->axes) * executions(cost, store->axes);
    RowAccess row = row_access(cost, store);
    /* Lanes along a pure axis each update a part of the array of their own, which is further off.
     */
    double spread = cost->lane_axis & summary_steps(summary) ? 1 : 1.5;
    if (summary->accumulates && access_is_indirect(store))
        return rows * (row.stride == INFINITY ? SCATTER_CYCLES * spread * row.lanes / row.columns
                                              : UPDATE_CYCLES);
    if (cost->lane_axis & ~store->axes)
        return rows *
               (LANE_REDUCTION_CYCLES / (rows_along(cost, store->axes) >= SHORT_EXTENT ? 2 : 1) +
                OPERATION_CYCLES * vectors_along(cost, cost->lane_axis, summary->total_bytes));
    /* A scan along a row of pixels, with a row in each lane, writes a line and a page for each. */
    double step = summary->scan ? store->strides[summary->axes.count - 1] : 0;
    bool strays = step > 1 && step <= SHORT_EXTENT && row.stride * row.bytes >= PAGE_BYTES;
    return (strays ? STRAY_STORE_FACTOR : 1) * access_cycles(cost, store) *
           summary->store.array->group->arrays.count;
}

/* Short chains overlap with those of the next tile. */
static double chain_cycles(const TileCost *cost)
{
    const Summary *summary = cost->summary;
    Axes steps = summary_steps(summary), all = summary_axes(summary);
    double tiles = executions(cost, all), chain = 1;
    for (int axis = summary->pure_count; axis < summary->axes.count; axis++)
        chain *= cost->trips[axis];
    if (summary_has_inner_loop(summary))
        return tiles * summary->inner_steps * FLOAT_LATENCY;
    if (cost->tiling->pattern == PATTERN_SCAN)
        return tiles * SCAN_LATENCY;
    if (steps && !summary->accumulates)
        return tiles * (cost->lane_axis ? VECTOR_RECURRENCE_LATENCY : RECURRENCE_LATENCY);
    return (summary->rounds || cost->dots) && !access_is_indirect(&summary->store) &&
                   chain > LONG_EXTENT
               ? tiles * FLOAT_LATENCY
               : 0;
}

double tile_cycles(const Target *target, const Summary *summary, const Tiling *tiling)
{
    TileCost cost = tile_cost_begin(target, summary, tiling);
    Axes all = summary_axes(summary);
    double arithmetic = arithmetic_cycles(&cost) + LOOP_STEP_CYCLES * executions(&cost, all);
    double loads = 0;
    for (int at = 0; at < summary->reads.count; at++) {
        const ArrayAccess *read = &summary->reads.items[at];
        double own = access_cycles(&cost, read);
        loads += own;
        /* Shuffles take the units that a product would keep busy. */
        arithmetic +=
            tiling->pattern == PATTERN_PRODUCT && row_access(&cost, read).stride > 1 ? own / 2 : 0;
    }
    double busy = fmax(arithmetic, loads) + IMPERFECT_OVERLAP * fmin(arithmetic, loads);
    double cycles = fmax(busy, chain_cycles(&cost)) + store_cycles(&cost);
    if (summary->has_sparse_steps && access_is_indirect(&summary->store) &&
        !(cost.lane_axis & summary_steps(summary)))
        cycles += BRANCH_CYCLES * executions(&cost, summary_steps(summary));
    if (!cost.lane_axis && !summary_steps(summary))
        cycles *= SCALAR_INDEXING;
    if (tiling->packed && !tiling->packed->func->is_unsettled)
        cycles +=
            PACKED_ELEMENT_CYCLES *
            fmin(summary_volume(summary, tiling->packed->axes), func_volume(tiling->packed->func)) /
            (double)int_max(tiling->dot_steps, 1);
    return cycles / summary_volume(summary, all);
}

/* An operand that rows share is held while they pass, and each row's own goes through one register.
 * NEON holds those too, since it multiplies by a lane of a register and never by memory. */
double tile_registers(const Target *target, const Summary *summary, const Tiling *tiling)
{
    TileCost cost = tile_cost_begin(target, summary, tiling);
    Axes steps = summary_steps(summary), tile = (summary_axes(summary) & ~steps) | cost.lane_axis;
    Axes passing = tiling->rows == NO_AXIS || target->architecture == ARCHITECTURE_AARCH64
                       ? 0
                       : axis_bit(tiling->rows);
    double totals = vectors_along(&cost, tile, summary->total_bytes), held = 0;
    EACH (read, summary->reads) {
        double vectors = vectors_along(&cost, read.axes & tile, summary->total_bytes);
        held += read.axes & steps && !(read.axes & passing) && vectors < totals ? vectors : 0;
    }
    double temporaries = fmin(summary->operations, 3);
    /* Bytes may need widening, or a correction for their signs. */
    if (cost.dots)
        temporaries =
            summary->dot_length == 4 && (!target_dots_bytes(target) || summary->has_like_factors)
                ? held + 2
                : 1;
    return totals * summary->store.array->group->arrays.count + held + temporaries;
}
