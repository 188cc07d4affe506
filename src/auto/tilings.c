/* Each definition's register tile: which axis its lanes run along, how many there are, and what is
 * unrolled beside them. */
#include "analysis/strict.h"
#include "auto/choices.h"

#include <math.h>

static const double HELD_PANEL_GAIN = 2;
static const double VOTING_SHARE = 0.1; /* of the steps that a test on data lets through */
/* How much faster lanes along a float reduction must be, to be worth its changed last bits. */
static const double REORDER_GAIN = 1.3, TURNING_LOSS = 1.04;
/* And a wider tile, to be worth its longer edges and code. */
static const double WIDENING_GAIN = 1.1;

enum { OFFSET_OPERATIONS = 12, COLUMN_ROWS = 32, SWEEP_STEPS = 8, TRANSPOSE_BLOCK = 64 };
enum { SHORTEST_LONG_PERIOD = 64 }; /* that a shape class promises */

/* Lanes */

/* A long pure axis other than the lanes', along which the access is dense, channels and all. */
static int transposed_axis(const Summary *summary, const ArrayAccess *access, int lanes)
{
    if (summary->axes.items[lanes].extent <= LONG_EXTENT / 2.0 ||
        !(access->strides[lanes] > NEAR_STRIDE && access->strides[lanes] < INFINITY))
        return NO_AXIS;
    int last = summary->pure_count - 1;
    double channels = last >= 0 && last != lanes && access->strides[last] == 1
                          ? (double)summary->tiling.sizes[last]
                          : 1;
    for (int axis = 0; axis < summary->pure_count && lanes < summary->pure_count; axis++)
        if (access->strides[axis] >= 1 && access->strides[axis] <= channels &&
            summary->axes.items[axis].extent > SHORT_EXTENT)
            return axis;
    return NO_AXIS;
}

static bool scatters(const Summary *summary, int axis)
{
    return summary->accumulates && summary->store.strides[axis] == INFINITY;
}

/* How many neighbours each lane of a scatter updates at once. */
static double scattered_run(const Summary *summary)
{
    int last = summary->pure_count - 1;
    double extent = last < 0 ? 1 : summary->axes.items[last].extent;
    return (extent == 2 || extent == 4) && summary->store.strides[last] == 1 ? extent : 1;
}

bool may_unroll(const Summary *summary, int axis)
{
    EACH (step, summary->axes)
        if (step.start && (step.start->axes | step.end->axes) & axis_bit(axis) &&
            (step.start->indirect || step.end->indirect))
            return false;
    return summary->axes.items[axis].extent >= 2;
}

static bool is_recurrence(const Summary *summary)
{
    return !summary->accumulates && summary->store.axes & summary_steps(summary);
}

/* How many channels of a pixel a scan in lanes takes side by side. */
static int64_t scanned_channels(const Summary *summary)
{
    int last = summary->pure_count - 1;
    return last >= 0 && summary->store.strides[last] == 1 && summary->axes.items[last].constant &&
                   summary->axes.items[last].extent <= SHORT_EXTENT
               ? (int64_t)fmax(summary->axes.items[last].extent, 1)
               : 1;
}

/* Lanes over three channels are stored as a vector of four, which the next step's load of its own
 * element must wait for. That outweighs a little arithmetic. */
static bool overlaps_next_step(const Summary *summary, int axis)
{
    double extent = summary->axes.items[axis].extent;
    int last = summary->axes.count - 1;
    int own_reads = summary->leaf->leaf.definition->combine != COMBINE_NONE;
    EACH (read, summary->reads)
        own_reads += read.func == summary->store.func;
    return is_recurrence(summary) && own_reads > 1 && summary->operations <= SHORT_EXTENT &&
           last >= summary->pure_count && extent == 3 && summary->store.strides[axis] == 1 &&
           summary->store.strides[last] == extent;
}

bool may_take_lanes(const Dag *dag, const Summary *summary, int axis)
{
    if (axis < summary->pure_count)
        return may_unroll(summary, axis) && !overlaps_next_step(summary, axis);
    if (summary->independent_steps > 1)
        return axis == summary->axes.count - 1 && summary->axes.items[axis].extent >= SHORT_EXTENT;
    if (summary->scan)
        return summary->store.strides[axis] == (double)scanned_channels(summary) &&
               summary->axes.items[axis].extent >= LONG_EXTENT;
    return summary->axes.items[axis].extent >
               (access_is_indirect(&summary->store) ? SHORT_EXTENT : 1) &&
           summary->accumulates && !(dag->exact && summary->rounds);
}

Tiling tiling_scalar(const Summary *summary)
{
    Tiling tiling = {.lanes = NO_AXIS, .rows = NO_AXIS, .columns = NO_AXIS, .merit = INFINITY};
    for (int axis = 0; axis < summary->axes.count; axis++)
        tiling.sizes[axis] = 1;
    return tiling;
}

const char *lanes_key(Arena *arena, const Summary *summary, int axis)
{
    return arena_format(arena, "%s:%d %s", summary->store.array->name,
                        summary->leaf->leaf.definition->number,
                        axis == NO_AXIS ? "" : summary->axes.items[axis].variable->name);
}

void keep_cheaper(const Dag *dag, const Summary *summary, Tiling *best, Tiling candidate)
{
    if (dag->passed_over->count &&
        map_get_name(dag->passed_over, lanes_key(dag->arena, summary, candidate.lanes)))
        return;
    bool reorders = candidate.lanes >= summary->pure_count &&
                    (summary->scan ? summary->scan->rounds : summary->rounds);
    candidate.cycles = tile_cycles(dag->target, summary, &candidate);
    int64_t kind = ((int64_t)candidate.pattern * MAX_AXES + candidate.lanes + 1) * MAX_AXES +
                   candidate.rows + 1;
    candidate.merit = candidate.cycles * (reorders ? REORDER_GAIN : 1) *
                      dag_doubt(dag, summary->store.func, kind);
    /* Panels of what is held cost nothing to make, and suit any number of rows. */
    const Func *shared = candidate.pattern == PATTERN_PRODUCT
                             ? product_operand(summary, candidate.lanes, candidate.rows)->func
                             : NULL;
    if (shared && (shared->is_unsettled || func_is_held_in_panels(shared)))
        candidate.merit /= HELD_PANEL_GAIN;
    /* Of two products that are about as fast, the one that turns nothing round is safer. */
    if (candidate.pattern == PATTERN_PRODUCT && summary->store.strides[candidate.lanes] != 1)
        candidate.merit *= TURNING_LOSS;
    if (candidate.merit < best->merit)
        *best = candidate;
}

/* Enough vectors that one need not wait for another, which a chain of steps makes likelier, and a
 * scan through memory most of all. */
static int64_t lane_count(const Dag *dag, const Summary *summary, int axis)
{
    int bytes = dag->target->vector_bytes;
    bool chained = summary_volume(summary, summary_steps(summary)) >= 2 * LONG_EXTENT ||
                   summary_has_inner_loop(summary);
    int64_t vectors = chained && !summary->ragged && summary->store.func->bytes <= 8 ? 4 : 2;
    if (!summary_steps(summary) && summary->operations >= LONG_CHAIN &&
        summary->reads.count <= SHORT_EXTENT && dag->target->vector_registers >= 32)
        vectors = 4;
    /* Tiles at the edges of a padded array are slow, and are much of a short row. One tile for the
     * whole row works out its masks once. */
    double row = summary->axes.items[axis].extent * summary->widest;
    EACH (read, summary->reads)
        if (!chained && read.array->pad != PAD_NONE && read.axes & axis_bit(axis) &&
            row <= 16 * bytes)
            vectors = row < 4 * bytes && !pad_repeats(read.array->pad) && !summary_steps(summary) &&
                              summary->axes.items[axis].constant
                          ? 4
                          : 1;
    vectors *= vectors == 4 && is_recurrence(summary) ? 2 : 1;
    int64_t lanes = int_max(vectors * bytes / summary->widest,
                            int_min(bytes / summary->narrowest, 4 * bytes / summary->widest));
    /* A tile that may start again more than once has to gather. */
    EACH (read, summary->reads)
        for (int d = 0; d < read.array->rank; d++)
            if (read.subscripts[d]->cyclic & axis_bit(axis))
                lanes = int_min(lanes, SHORTEST_LONG_PERIOD);
    while (chained &&
           (double)lanes * summary->store.func->bytes >
               dag->target->vector_registers / 2.0 * bytes &&
           lanes * summary->widest > bytes)
        lanes /= 2;
    return int_min(lanes, int_round_to_power((int64_t)summary->axes.items[axis].extent));
}

/* The rest of the tile */

double tile_rows(const Summary *summary, Axes axes)
{
    double rows = 1;
    for (int axis = 0; axis < summary->axes.count; axis++)
        if (axis != summary->tiling.lanes && axes & axis_bit(axis))
            rows *= (double)summary->tiling.sizes[axis];
    return rows;
}

double tile_operations(const Summary *summary)
{
    double operations = summary->operations;
    EACH (read, summary->reads)
        operations += read.times;
    return operations * tile_rows(summary, summary_axes(summary));
}

double distinct_operations(const Summary *summary)
{
    double operations = tile_operations(summary), rows = tile_rows(summary, summary_axes(summary));
    EACH (group, summary->operation_groups)
        operations -= group.count * (rows - tile_rows(summary, group.axes));
    return operations;
}

int64_t narrow_lanes(const Dag *dag, const Summary *summary)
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
        if (channels & axis_bit(axis_at) && may_unroll(summary, axis_at))
            tiling->sizes[axis_at] = (int64_t)axis.extent;
    int64_t *lanes = &tiling->sizes[tiling->lanes], most = narrow_lanes(dag, summary);
    if (summary_steps(summary) || summary_has_inner_loop(summary) ||
        tile_operations(summary) < MOST_UNROLLED / 2.0 ||
        (!channels && summary->operations <= 2 * MOST_UNROLLED))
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
            read.strides[tiling->lanes] != INFINITY)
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

static void choose_transpose(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int other = transposed_axis(summary, &summary->store, tiling->lanes);
    EACH (read, summary->reads)
        other = other == NO_AXIS ? transposed_axis(summary, &read, tiling->lanes) : other;
    if (other == NO_AXIS)
        return;
    /* On its way to an output, a tile must write whole lines. */
    bool distant = summary->store.func->is_fixed && summary->operations <= LONG_EXTENT;
    int bytes = distant ? dag->target->cache_line_bytes : dag->target->vector_bytes;
    tiling->pattern = PATTERN_TRANSPOSE;
    tiling->rows = other;
    if (summary->store.strides[other] < summary->store.strides[tiling->lanes]) {
        tiling->rows = tiling->lanes;
        tiling->lanes = other;
    }
    tiling->sizes[tiling->rows] = tiling->sizes[tiling->lanes] =
        int_min(LONG_EXTENT, bytes / summary->narrowest);
    for (int axis = 0; axis < summary->pure_count; axis++)
        tiling->sizes[axis] = int_min(
            tiling->sizes[axis], int_round_to_power((int64_t)summary->axes.items[axis].extent));
    /* Rows that never fill their tile are each tested. */
    Axis rows = summary->axes.items[tiling->rows];
    if (!rows.constant && rows.extent < (double)tiling->sizes[tiling->rows])
        tiling->sizes[tiling->rows] = SHORT_EXTENT;
    /* Pixels of several channels are gathered, and only the blocks are square; but planes turn. */
    bool reads_planes = false;
    EACH (read, summary->reads)
        reads_planes |= read.strides[tiling->rows] == 1;
    if (interleaved_axis(summary, tiling) != NO_AXIS && !reads_planes)
        tiling->sizes[tiling->rows] = 1;
    if (!is_streamed(dag->target, summary->store.func))
        tiling->blocks[tiling->rows] = tiling->blocks[tiling->lanes] = TRANSPOSE_BLOCK;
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
        strides |= read.axes & axis_bit(tiling->lanes) &&
                   read.strides[step] > (double)tiling->sizes[tiling->lanes] &&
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
    double cycles = summary->tiling.cycles;
    summary->tiling = tiling_scalar(summary);
    summary->tiling.cycles = cycles;
    summary->tiling.lanes = func->order[func->array->rank - 1];
    summary->tiling.sizes[summary->tiling.lanes] = func->panel_width;
    int dense = summary->pure_count - 1;
    while (dense > 0 && summary->axes.items[dense].extent < 2)
        dense--;
    if (dense != summary->tiling.lanes)
        summary->tiling.sizes[dense] =
            int_min(LONG_EXTENT, (int64_t)summary->axes.items[dense].extent);
    if (func->panel_steps)
        summary->tiling.sizes[func->panel_dimension] =
            int_max(func->panel_steps, dense == func->panel_dimension ? LONG_EXTENT : 1);
}

/* The usual tile for lanes along the axis. */
static Tiling plain_tiling(const Dag *dag, Summary *summary, int lanes)
{
    Tiling *tiling = &summary->tiling;
    *tiling = tiling_scalar(summary);
    tiling->lanes = lanes;
    tiling->sizes[lanes] = lane_count(dag, summary, lanes);
    if (lanes >= summary->pure_count && summary->independent_steps > 1) {
        tiling->pattern = PATTERN_SCAN;
        while (tiling->sizes[lanes] > summary->independent_steps)
            tiling->sizes[lanes] /= 2;
        return *tiling;
    }
    if (lanes >= summary->pure_count && summary->scan) {
        tiling->pattern = PATTERN_SCAN;
        /* Only a tile's last vector holds up the next tile. */
        int64_t vector = dag->target->vector_bytes / summary->total_bytes;
        tiling->sizes[lanes] =
            int_min(vector * (summary->operations <= 1 ? 4 : 2),
                    int_max(vector, (int64_t)summary->axes.items[lanes].extent / 4));
        tiling->sizes[lanes] = int_round_to_power(tiling->sizes[lanes]);
        if (scanned_channels(summary) > 1) {
            tiling->sizes[summary->pure_count - 1] = scanned_channels(summary);
            tiling->sizes[lanes] = vector;
        }
        return *tiling;
    }
    if (lanes >= summary->pure_count) {
        tiling->pattern = PATTERN_REDUCTION;
        if (scatters(summary, lanes) && scattered_run(summary) > 1)
            tiling->sizes[summary->pure_count - 1] = (int64_t)scattered_run(summary);
        else if (!scatters(summary, lanes))
            take_channels(dag, summary);
        return *tiling;
    }
    take_channels(dag, summary);
    if (!summary_has_inner_loop(summary))
        choose_transpose(dag, summary);
    return *tiling;
}

/* Whether all of its steps could be unrolled, as those of a stencil are. */
static bool has_few_steps(Summary *summary)
{
    Tiling before = summary->tiling;
    bool few = before.lanes != NO_AXIS && before.lanes < summary->pure_count &&
               unroll_short_steps(summary);
    summary->tiling = before;
    return few;
}

/* More totals hide more of the wait from step to step, and share more of each step's overhead. */
static void widen_lanes(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    tiling->merit = tiling->cycles = tile_cycles(dag->target, summary, tiling);
    for (;;) {
        Tiling wider = *tiling;
        wider.sizes[wider.lanes] *= 2;
        wider.cycles = tile_cycles(dag->target, summary, &wider);
        if (wider.cycles * WIDENING_GAIN > tiling->cycles ||
            2 * tile_registers(dag->target, summary, &wider) >
                dag->target->vector_registers + SHORT_EXTENT)
            return;
        *tiling = wider;
    }
}

/* The operations of a tile that rest on its lanes, and not on the axis. A gather's include finding
 * and testing its offsets. */
static double shared_operations(const Summary *summary, int axis)
{
    Axes lanes = axis_bit(summary->tiling.lanes), both = lanes | axis_bit(axis);
    double shared = 0;
    EACH (group, summary->operation_groups)
        shared += (group.axes & both) == lanes ? group.count * tile_rows(summary, group.axes) : 0;
    EACH (read, summary->reads)
        for (int d = 0; d < read.array->rank; d++)
            if ((read.subscripts[d]->irregular | read.subscripts[d]->divided) & lanes &&
                (read.subscripts[d]->axes & both) == lanes)
                shared +=
                    OFFSET_OPERATIONS * read.times * tile_rows(summary, read.subscripts[d]->axes);
    return shared;
}

/* Coordinates and coefficients that rest on the lanes alone are worked out once for a column of
 * tiles, if the loop along its rows is the innermost. Inside a loop over steps, the rows are those
 * of one tile. */
static void choose_column(const Dag *dag, Summary *summary, bool unrolled)
{
    Tiling *tiling = &summary->tiling;
    double most = fmax(distinct_operations(summary) / 3, SHORT_EXTENT);
    for (int axis = summary->pure_count - 1; axis >= 0; axis--) {
        double shared = shared_operations(summary, axis);
        if (tiling->sizes[axis] == 1 && may_unroll(summary, axis) &&
            summary->axes.items[axis].extent > SHORT_EXTENT && shared > most) {
            most = shared;
            tiling->rows = axis;
        }
    }
    if (tiling->rows == NO_AXIS)
        return;
    tiling->pattern = PATTERN_COLUMN;
    tiling->shared_cycles = OPERATION_CYCLES * most * summary->widest / dag->target->vector_bytes /
                            tile_rows(summary, summary_axes(summary));
    tiling->cycles = fmax(tiling->cycles - tiling->shared_cycles, tiling->cycles / 2);
    if (unrolled) {
        for (int axis = 0; axis < summary->pure_count; axis++)
            tiling->blocks[axis] = axis == tiling->rows ? COLUMN_ROWS : tiling->sizes[axis];
        return;
    }
    int64_t totals = (int64_t)tile_rows(summary, ~summary_steps(summary));
    tiling->sizes[tiling->lanes] =
        int_min(tiling->sizes[tiling->lanes], dag->target->vector_bytes / summary->total_bytes);
    tiling->sizes[tiling->rows] =
        int_max(2, int_min(2 * STENCIL_ROWS, dag->target->vector_registers * 3 / 4 / totals));
}

/* A recurrence or a long sum of floats whose lanes are few waits at each step, unless the tile has
 * several rows. */
static void overlap_chains(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    double vectors =
        tile_rows(summary, summary_axes(summary)) *
        ceil((double)tiling->sizes[tiling->lanes] * summary->widest / dag->target->vector_bytes);
    int64_t rows =
        (int64_t)fmin(2 * STENCIL_ROWS / vectors, dag->target->vector_registers / 2.0 / vectors /
                                                      summary->store.array->group->arrays.count);
    for (int axis = summary->pure_count - 1; axis >= 0 && rows >= STENCIL_ROWS; axis--)
        if (tiling->sizes[axis] == 1 && may_unroll(summary, axis) &&
            summary->axes.items[axis].extent >= (double)rows &&
            tile_operations(summary) * (double)rows <= MOST_UNROLLED) {
            tiling->sizes[axis] = rows;
            tiling->rows = axis;
            tiling->cycles = tile_cycles(dag->target, summary, tiling);
            return;
        }
}

/* A long reduction inside an update can have lanes of its own, which beats gathering for it. */
static bool gathers_in_inner_loop(const Dag *dag, const Summary *summary, const Tiling *tiling)
{
    if (tiling->lanes < summary->pure_count || summary->accumulates || dag->exact ||
        !summary_has_inner_loop(summary))
        return false;
    EACH (read, summary->reads)
        if (read.times >= LONG_EXTENT && read.strides[tiling->lanes] > LONG_EXTENT &&
            read.subscripts[read.array->rank - 1]->indirect)
            return true;
    return false;
}

/* Where data pick the steps that vote, as an edge map does for lines, the lanes run across them, so
 * that those which are left out cost one test. */
static bool choose_voting(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int last = summary->pure_count - 1;
    if (last < 0 || !summary->has_sparse_steps || !summary->accumulates || summary->ragged ||
        !access_is_indirect(&summary->store) || summary->axes.items[last].extent < LONG_EXTENT)
        return false;
    *tiling = tiling_scalar(summary);
    tiling->lanes = last;
    tiling->sizes[last] = lane_count(dag, summary, last);
    tiling->merit = tiling->cycles = VOTING_SHARE * tile_cycles(dag->target, summary, tiling);
    return true;
}

static void choose_tiling(const Dag *dag, Func *func, Summary *summary)
{
    Tiling *tiling = &summary->tiling, best = tiling_scalar(summary);
    find_strides(summary);
    if (choose_voting(dag, summary))
        return;
    keep_cheaper(dag, summary, &best, best);
    for (int axis = summary->axes.count - 1; axis >= 0; axis--)
        if (may_take_lanes(dag, summary, axis) && plain_tiling(dag, summary, axis).lanes == axis &&
            !gathers_in_inner_loop(dag, summary, tiling))
            keep_cheaper(dag, summary, &best, *tiling);
    *tiling = best;
    if (func->panel_width) {
        choose_panel(summary, func);
        return;
    }
    /* Panels suit only the tile that they were made for. */
    EACH (read, summary->reads)
        if (read.func->panel_width && read.axes & summary_steps(summary))
            tiling->merit = INFINITY;
    if (is_long_reduction(summary) && choose_blocking(dag, summary, has_few_steps(summary))) {
        /* The totals are stored as they lie in their registers, where the layout is free. */
        if (tiling->pattern == PATTERN_PRODUCT && !func->is_fixed && !func->is_packed &&
            func->summaries.count == 1) {
            order_innermost(func, tiling->lanes);
            find_strides(summary);
        }
        return;
    }
    if (tiling->pattern == PATTERN_REDUCTION && summary->dot_length > 1 &&
        is_long_reduction(summary) && interleaved_axis(summary, tiling) == NO_AXIS)
        widen_lanes(dag, summary);
    if (tiling->lanes == NO_AXIS || tiling->pattern != PATTERN_PLAIN)
        return;
    take_table_entries(summary);
    if (!summary_has_inner_loop(summary) && !choose_sweep(dag, summary)) {
        bool unrolled = unroll_short_steps(summary);
        choose_stencil(dag, summary, unrolled);
        if (tiling->pattern == PATTERN_PLAIN &&
            (unrolled || (summary->accumulates && !(summary->store.axes & summary_steps(summary)))))
            choose_column(dag, summary, unrolled);
        if (tiling->pattern == PATTERN_PLAIN && !unrolled && is_long_reduction(summary))
            widen_lanes(dag, summary);
        take_taps(dag, summary);
        bool waits = !summary->accumulates || (tiling->pattern == PATTERN_PLAIN &&
                                               summary->rounds && is_long_reduction(summary));
        if (!unrolled && waits && !summary->ragged)
            overlap_chains(dag, summary);
    }
}

/* Where one tile takes all the steps, joining its lanes is much of the work. As many neighbouring
 * results as fill a vector are joined in one tree, which leaves them side by side. */
static void join_lanes_together(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int last = summary->pure_count - 1;
    int64_t lanes = dag->target->vector_bytes / summary->total_bytes;
    if (tiling->pattern != PATTERN_REDUCTION || last < 0 || summary->dot_length > 1 ||
        summary->ragged || summary->leaf->leaf.definition->number ||
        !summary->axes.items[tiling->lanes].constant || summary->store.strides[last] != 1 ||
        summary_volume(summary, summary_steps(summary)) != (double)tiling->sizes[tiling->lanes] ||
        tiling->sizes[tiling->lanes] > 2 * lanes || summary->operations > 2 * LONG_EXTENT ||
        summary->axes.items[last].extent < (double)lanes)
        return;
    for (int axis = 0; axis <= last; axis++) {
        tiling->sizes[axis] = axis == last ? lanes : 1;
        tiling->blocks[axis] = 0;
    }
    tiling->rows = last;
    tiling->columns = NO_AXIS;
}

/* A strip that is as wide as a scan's tile is one tile of the array's other definitions too. */
static void match_scan(const Func *func)
{
    const Summary *scan = VEC_LAST(func->summaries);
    if (!is_recurrence(scan) || scan->tiling.lanes == NO_AXIS ||
        scan->tiling.pattern == PATTERN_SCAN)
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
            join_lanes_together(dag, summary);
        }
        if (func->summaries.count)
            match_scan(func);
    }
}
