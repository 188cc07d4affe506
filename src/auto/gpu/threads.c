/* How each definition is shared among a block's threads. Neighbouring threads go along the axis
 * that wastes the fewest bytes, each with the widest vector that the rows' alignment allows. Where
 * the points alone would not fill the card, threads and then blocks take the steps too. */
#include "auto/gpu/gpu.h"

#include <math.h>

enum {
    SECTOR_BYTES = 32, /* the least that a card fetches */
    VECTOR_BYTES = 16,
    LINE_THREADS = 8,
    ENOUGH_THREADS = PROCESSORS * 512,
    LOADS_IN_FLIGHT = 4 * ENOUGH_THREADS, /* that keep the memory busy */
    MOST_UNROLLED_STEPS = 32,
    MOST_TOTALS = 32, /* in one thread */
    MOST_TAPS = 300,  /* of all its points together */
    STEPS_AT_ONCE = 4,
    SCAN_STEPS = 16,
    TRANSPOSE_SIDE = 64
};

static const double SHARED_READ_COST = 0.125, GATHER_COST = 4, STORE_WEIGHT = 1.5;

static double extent_of(const Summary *summary, int axis)
{
    return summary->axes.items[axis].extent;
}

/* The power of two at or above a count, held between two others. */
static int64_t power_between(double count, int64_t least, int64_t most)
{
    return int_max(int_round_to_power((int64_t)ceil(fmin(count, (double)most))), least);
}

/* The innermost steps, as far as they are few and constant. */
static Axes unrolled_steps(const Summary *summary)
{
    Axes steps = 0;
    for (int at = summary->axes.count - 1; at >= summary->pure_count && summary->accumulates;
         at--) {
        if (!summary->axes.items[at].constant ||
            summary_volume(summary, steps | axis_bit(at)) > MOST_UNROLLED_STEPS)
            break;
        steps |= axis_bit(at);
    }
    return steps;
}

bool has_long_steps(const Summary *summary)
{
    return summary_volume(summary, summary_steps(summary) & ~unrolled_steps(summary)) >
               LONG_EXTENT ||
           summary->ragged;
}

/* Short axes that one thread takes whole, since their values share a read, lie side by side or
 * branch. */
static Axes thread_channels(const Summary *summary)
{
    Axes close = summary->branches;
    for (int axis = 0; axis < summary->pure_count; axis++) {
        bool is_close = !has_long_steps(summary) && summary->store.strides[axis] <= SHORT_EXTENT;
        EACH (read, summary->reads)
            is_close |= read.axes & summary_steps(summary) || !has_long_steps(summary)
                            ? read.axes && read.strides[axis] <= SHORT_EXTENT
                            : false;
        close |= is_close ? axis_bit(axis) : 0;
    }
    return summary_channels(summary) & close;
}

/* Memory */

static double point_reads(const Summary *summary)
{
    double reads = 0;
    EACH (read, summary->reads)
        reads += read.axes & ~summary_steps(summary) ? read.times : 0;
    return reads * summary_volume(summary, summary_steps(summary));
}

static double access_bytes(const Summary *summary, const ArrayAccess *access)
{
    Axes axes = access == &summary->store ? access->axes : summary_axes(summary);
    return scalar_type_bytes(access->array->type) * access->times * summary_volume(summary, axes);
}

/* How many bytes threads along the axis fetch for each that they use. */
static double access_waste(const Summary *summary, const ArrayAccess *access, int axis)
{
    double stride = access->strides[axis], run = access->times;
    if (stride == 0 || stride == INFINITY)
        return stride ? GATHER_COST : SHARED_READ_COST;
    Axes own = (unrolled_steps(summary) | thread_channels(summary)) & access->axes;
    EACH (other, summary->axes)
        run *= own & axis_bit(other_at) && access->strides[other_at] < stride ? other.extent : 1;
    return fmax(fmin(stride / run, (double)SECTOR_BYTES / scalar_type_bytes(access->array->type)),
                1);
}

static double fetched_bytes(const Summary *summary, int axis)
{
    double bytes = STORE_WEIGHT * access_bytes(summary, &summary->store) *
                   access_waste(summary, &summary->store, axis);
    EACH (read, summary->reads)
        bytes += access_bytes(summary, &read) * access_waste(summary, &read, axis);
    /* Threads along the steps must join their results. */
    bytes *= axis < summary->pure_count ? 1 : 1 + WARP_THREADS / extent_of(summary, axis);
    return bytes * fmax(LINE_THREADS / extent_of(summary, axis), 1);
}

static int choose_lanes(const Dag *dag, const Summary *summary)
{
    Axes own = unrolled_steps(summary) | thread_channels(summary);
    int best = NO_AXIS;
    for (int pass = 0; pass < 2 && best == NO_AXIS; pass++, own = unrolled_steps(summary))
        for (int axis = summary->axes.count - 1; axis >= 0; axis--)
            if (!(own & axis_bit(axis)) && may_take_lanes(dag, summary, axis) &&
                (axis < summary->pure_count || has_long_steps(summary)) &&
                (best == NO_AXIS || fetched_bytes(summary, axis) < fetched_bytes(summary, best)))
                best = axis;
    return best;
}

/* The elements along the axis that one instruction can move. A pixel's channels make a word. */
static int64_t access_vector(const ArrayAccess *access, int axis)
{
    int64_t bytes = scalar_type_bytes(access->array->type), rank = access->array->rank;
    double stride = access->strides[axis];
    if (stride == 0 || stride == INFINITY || stride < 1)
        return VECTOR_BYTES;
    if (stride > 1)
        return stride <= SHORT_EXTENT ? SHORT_EXTENT : 1;
    int64_t row = (int64_t)func_extent(access->func, access->func->order[rank - 1]);
    return rank > 1 && access->func->is_fixed ? int_gcd(row, VECTOR_BYTES / bytes)
                                              : VECTOR_BYTES / bytes;
}

/* An access that many points share is in the cache, and may take several instructions. */
static int64_t choose_vector(const Summary *summary, int axis)
{
    double most = func_bytes(summary->store.func);
    EACH (read, summary->reads)
        most = fmax(most, read.axes & axis_bit(axis) ? func_bytes(read.func) : 0);
    int64_t vector = 4L * VECTOR_BYTES / summary->widest;
    if (func_bytes(summary->store.func) * SHORT_EXTENT >= most)
        vector = int_min(vector, access_vector(&summary->store, axis));
    EACH (read, summary->reads)
        if (func_bytes(read.func) * SHORT_EXTENT >= most)
            vector = int_min(vector, access_vector(&read, axis));
    if (summary->ragged && axis >= summary->pure_count)
        return 1;
    /* Each tap of each element needs a register for a while. */
    if (axis < summary->pure_count && !has_long_steps(summary) &&
        point_reads(summary) > 2 * SHORT_EXTENT)
        vector = int_min(vector, summary->narrowest == 1 ? 2 * SHORT_EXTENT : SHORT_EXTENT);
    return int_min(vector, power_between(extent_of(summary, axis) / LINE_THREADS, 1, VECTOR_BYTES));
}

/* Tiles */

static void take_threads(Summary *summary, int axis, int64_t threads, int64_t each)
{
    summary->tiling.threads[axis] = threads;
    summary->tiling.sizes[axis] = threads * each;
}

/* Elements in each thread, so far. */
static double thread_elements(const Summary *summary)
{
    double elements = 1;
    for (int axis = 0; axis < summary->axes.count; axis++)
        if (axis < summary->pure_count || axis == summary->tiling.lanes)
            elements *= (double)summary->tiling.sizes[axis] / (double)summary->tiling.threads[axis];
    return elements;
}

static void tiling_begin(Summary *summary, int lanes)
{
    Tiling *tiling = &summary->tiling;
    *tiling = tiling_scalar(summary);
    tiling->lanes = lanes;
    tiling->vector = lanes == NO_AXIS ? 1 : choose_vector(summary, lanes);
    Axes own = unrolled_steps(summary) | thread_channels(summary);
    EACH (axis, summary->axes) {
        bool whole = own & axis_bit(axis_at) && may_unroll(summary, axis_at);
        take_threads(summary, axis_at, 1, whole ? (int64_t)axis.extent : 1);
    }
    if (lanes != NO_AXIS)
        take_threads(summary, lanes, 1, tiling->vector);
}

double taps_along(const Summary *summary, int axis)
{
    double taps = 1;
    EACH (read, summary->reads)
        taps = fmax(taps, stencil_taps(summary, read.func, axis));
    return taps;
}

/* Gives the rest of a block's threads to other pure axes, the last first. A stencil's rows must
 * stay neighbours. */
static void fill_block(Summary *summary, int64_t block)
{
    Tiling *tiling = &summary->tiling;
    for (int axis = 0; axis < summary->axes.count; axis++)
        block /= tiling->threads[axis];
    for (int axis = summary->pure_count - 1; axis >= 0 && block > 1; axis--) {
        if (axis == tiling->lanes || !may_unroll(summary, axis) ||
            (axis == tiling->rows && tiling->sizes[axis] > 1 && taps_along(summary, axis) > 1))
            continue;
        int64_t each = tiling->sizes[axis];
        take_threads(summary, axis,
                     power_between(extent_of(summary, axis) / (double)each, 1, block), each);
        block /= tiling->threads[axis];
    }
}

double tiling_blocks(const Summary *summary)
{
    const Tiling *tiling = &summary->tiling;
    double blocks = 1;
    EACH (axis, summary->axes) {
        int64_t size =
            axis_at < summary->pure_count ? tiling->sizes[axis_at] : tiling->blocks[axis_at];
        blocks *= size ? ceil(axis.extent / (double)size) : 1;
    }
    return blocks;
}

/* Of the reads for each point, the share that its neighbour along the axis makes too. */
static double shared_reads(const Summary *summary, int axis)
{
    double shared = 0, all = 0;
    EACH (read, summary->reads) {
        double bytes =
            read.axes & axis_bit(summary->tiling.lanes) ? access_bytes(summary, &read) : 0;
        all += bytes;
        shared += read.axes & axis_bit(axis)
                      ? bytes * (1 - 1 / stencil_taps(summary, read.func, axis))
                      : bytes;
    }
    return all ? shared / all : 0;
}

/* A thread takes several rows if they share what they read, and enough threads are left. */
static void share_reads(Summary *summary, double threads)
{
    Tiling *tiling = &summary->tiling;
    double most = 0.45;
    for (int axis = summary->pure_count - 1; axis >= 0; axis--)
        if (axis != tiling->lanes && tiling->sizes[axis] == 1 && may_unroll(summary, axis) &&
            extent_of(summary, axis) >= LONG_EXTENT && shared_reads(summary, axis) > most) {
            most = shared_reads(summary, axis);
            tiling->rows = axis;
        }
    int64_t rows = most > 0.8 && has_long_steps(summary) ? 2 * SHORT_EXTENT : SHORT_EXTENT;
    while (rows > 1 &&
           (threads / (double)rows < ENOUGH_THREADS ||
            thread_elements(summary) * (double)rows > MOST_TOTALS ||
            (!has_long_steps(summary) &&
             thread_elements(summary) * (double)rows * point_reads(summary) > MOST_TAPS)))
        rows /= 2;
    if (tiling->rows != NO_AXIS)
        take_threads(summary, tiling->rows, 1, rows);
}

static double point_threads(const Summary *summary)
{
    return summary_volume(summary, summary_axes(summary) & ~summary_steps(summary)) /
           thread_elements(summary);
}

/* Tiles that are narrow beside the rows leave few threads idle at their ends. */
void spread_points(Summary *summary, int64_t block, int64_t across)
{
    Tiling *tiling = &summary->tiling;
    int lanes = tiling->lanes;
    tiling_begin(summary, lanes);
    while (tiling->vector > 1 && 2 * point_threads(summary) < ENOUGH_THREADS)
        take_threads(summary, lanes, 1, tiling->vector /= 2);
    if (!across)
        share_reads(summary, point_threads(summary));
    double vectors = extent_of(summary, lanes) / (double)tiling->vector;
    if (!across)
        across = power_between(vectors / SHORT_EXTENT, WARP_THREADS, block);
    int64_t threads = power_between(vectors, 1, across), each = tiling->vector;
    take_threads(summary, lanes, threads, each);
    /* Too few bytes in flight leave the memory idle. */
    while (thread_elements(summary) * summary->narrowest < VECTOR_BYTES &&
           thread_elements(summary) < 8 &&
           (double)(threads * each * SHORT_EXTENT) <= extent_of(summary, lanes) &&
           point_threads(summary) > 2 * ENOUGH_THREADS)
        take_threads(summary, lanes, threads, each *= 2);
    fill_block(summary, block);
}

/* Reductions */

static bool may_reorder(const Dag *dag, const Summary *summary)
{
    return summary->accumulates && !(dag->exact && summary->rounds);
}

/* How many turns' loads a thread has in flight. */
static int64_t steps_at_once(const Summary *summary)
{
    double totals = thread_elements(summary) * fmax(summary->inner_steps / SHORT_EXTENT, 1);
    return power_between(floor(MOST_TOTALS / totals), 1, STEPS_AT_ONCE);
}

/* The first step that has enough values for the parts, or else the one that has most. */
void choose_parts(const Dag *dag, Summary *summary, double enough, double wanted)
{
    Tiling *tiling = &summary->tiling;
    double blocks = tiling_blocks(summary), most = 0, work = 1;
    int split = NO_AXIS;
    for (int axis = summary->pure_count; axis < summary->axes.count; axis++) {
        double turns = extent_of(summary, axis) / (double)tiling->sizes[axis];
        work *= ceil(turns);
        if (turns > most && most * blocks < wanted) {
            most = turns;
            split = axis;
        }
    }
    double parts = fmin(fmin(wanted / blocks, most), work / STEPS_AT_ONCE);
    if (blocks < enough && parts >= SHORT_EXTENT && !summary->ragged && may_reorder(dag, summary))
        tiling->blocks[split] = tiling->sizes[split] * power_between(most / parts, 1, MAX_EXTENT);
}

/* Neighbouring threads take neighbouring steps. */
static void spread_along_steps(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int lanes = tiling->lanes;
    double vectors = extent_of(summary, lanes) / (double)tiling->vector;
    double rows = point_threads(summary) * (double)tiling->vector;
    tiling->pattern = PATTERN_REDUCTION;
    share_reads(summary, rows * fmin(vectors, USUAL_THREADS));
    int64_t at_once = steps_at_once(summary);
    int64_t most = rows < 2 * PROCESSORS ? 2 * MANY_THREADS : MANY_THREADS;
    int64_t least = summary->ragged ? WARP_THREADS : power_between(vectors, 1, LINE_THREADS);
    bool is_few = rows * vectors < STEPS_AT_ONCE * ENOUGH_THREADS;
    int64_t threads = power_between(vectors / (is_few ? 1 : STEPS_AT_ONCE), least, most);
    take_threads(summary, lanes, threads,
                 tiling->vector * power_between(vectors / (double)threads, 1, at_once));
    fill_block(summary, USUAL_THREADS);
    choose_parts(dag, summary, PROCESSORS, SHORT_EXTENT * PROCESSORS);
}

/* Neighbouring threads take neighbouring points, and rows of such threads share the steps. */
static void spread_across_steps(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    int lanes = tiling->lanes, step = summary->axes.count - 1;
    for (int axis = step; axis >= summary->pure_count; axis--)
        step = extent_of(summary, axis) > extent_of(summary, step) ? axis : step;
    double vectors = extent_of(summary, lanes) / (double)tiling->vector;
    double turns = extent_of(summary, step) / STEPS_AT_ONCE;
    int64_t across = power_between(vectors, 1, WARP_THREADS);
    while (across > LINE_THREADS && point_threads(summary) / (double)across < PROCESSORS)
        across /= 2;
    int64_t block =
        point_threads(summary) / (double)across < 2 * PROCESSORS ? 2 * MANY_THREADS : MANY_THREADS;
    int64_t at_once = steps_at_once(summary);
    take_threads(summary, lanes, across, tiling->vector);
    take_threads(summary, step, power_between(turns, 1, block / across), at_once);
    fill_block(summary, USUAL_THREADS);
    tiling->turns =
        may_unroll(summary, step) && tiling->threads[step] > 1 ? STEPS_AT_ONCE / at_once : 1;
    double enough = fmax(LOADS_IN_FLIGHT / (double)(block * at_once), PROCESSORS);
    choose_parts(dag, summary, enough, 2 * enough);
}

/* A read that lies along another axis than the result goes through shared memory. */
static bool choose_transpose(Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    EACH (read, summary->reads)
        for (int axis = 0; axis < summary->pure_count; axis++)
            if (read.func != summary->store.func && read.strides[axis] == 1 &&
                read.strides[tiling->lanes] >= LONG_EXTENT &&
                read.strides[tiling->lanes] < INFINITY &&
                fmin(extent_of(summary, axis), extent_of(summary, tiling->lanes)) >= LONG_EXTENT) {
                tiling->pattern = PATTERN_TRANSPOSE;
                tiling->rows = axis;
                tiling->vector =
                    int_min(access_vector(&summary->store, tiling->lanes), SHORT_EXTENT);
                int64_t side = power_between(extent_of(summary, tiling->lanes), 1, TRANSPOSE_SIDE);
                int64_t threads = int_max(int_min(side / tiling->vector, WARP_THREADS), 1);
                take_threads(summary, tiling->lanes, threads, side / threads);
                side = power_between(extent_of(summary, axis), 1, TRANSPOSE_SIDE);
                threads = int_min(MANY_THREADS / threads, side);
                take_threads(summary, axis, threads, side / threads);
                return true;
            }
    return false;
}

static void choose_threads(const Dag *dag, Summary *summary)
{
    Tiling *tiling = &summary->tiling;
    find_strides(summary);
    tiling_begin(summary, choose_lanes(dag, summary));
    if (tiling->lanes == NO_AXIS || choose_product(dag, summary))
        return;
    if (tiling->lanes >= summary->pure_count) {
        spread_along_steps(dag, summary);
    } else if (!has_long_steps(summary)) {
        if (summary_has_inner_loop(summary) || !choose_transpose(summary))
            spread_points(summary, USUAL_THREADS, 0);
    } else if (point_threads(summary) < ENOUGH_THREADS && may_reorder(dag, summary)) {
        spread_across_steps(dag, summary);
    } else {
        spread_points(
            summary, 2 * point_threads(summary) < ENOUGH_THREADS ? WARP_THREADS : USUAL_THREADS, 0);
        int last = summary->axes.count - 1;
        if (!summary->ragged && tiling->sizes[last] == 1 && extent_of(summary, last) >= LONG_EXTENT)
            tiling->sizes[last] =
                summary->accumulates
                    ? STEPS_AT_ONCE
                    : power_between(2 * SCAN_STEPS / thread_elements(summary), 1, SCAN_STEPS);
    }
}

void choose_gpu_tilings(const Dag *dag)
{
    EACH (func, dag->funcs)
        EACH (summary, func->summaries)
            choose_threads(dag, summary);
}
