/* Tasks and fusion. From the outputs backwards, each array that no loop has taken in becomes a
 * root. Every likely size of task is costed for it, and the one with the best balance wins.
 */
#include "analysis/need.h"
#include "auto/fusion.h"

#include <math.h>

enum { MOST_JOINERS = 48, LEAST_TASKS = 8, PARTS = 32, MOST_PARTS = 1 << 14 };
enum { SCAN_BLOCK = 512 }; /* steps that a scan along memory takes at a turn */

/* How much slower a large array may be when fused, for the memory that this saves; and the bytes
 * that are worth all of its time again. */
static const double SCRATCH_LOSS = 1.06, HUGE_SCRATCH = 512 << 20;
/* The share of its time that splitting a float reduction must save, to be worth its last bits. */
static const double SPLIT_GAIN = 0.15;

static bool uses_rows(const Fusion *fusion)
{
    EACH (func, fusion->asked)
        if (func != fusion->cluster.root && (!func->is_fixed || func->readers.count) &&
            fusion->demands[func->index].joined && fusion->demands[func->index].depth == DEPTH_ROW)
            return true;
    return false;
}

/* As many rows at a time as the tallest stencil among the funcs takes. */
static int64_t rows_wanted(const Fusion *fusion)
{
    int64_t rows = 1;
    EACH (func, fusion->asked)
        EACH (summary, func->summaries)
            if (fusion->demands[func->index].joined && summary->tiling.rows != NO_AXIS &&
                summary->tiling.pattern == PATTERN_STENCIL)
                rows = int_max(rows, summary->tiling.sizes[summary->tiling.rows]);
    return rows;
}

static const Summary *heaviest_summary(const Func *func)
{
    const Summary *heaviest = func->summaries.items[0];
    EACH (summary, func->summaries)
        if (summary_volume(summary, summary_axes(summary)) * summary->tiling.cycles >
            summary_volume(heaviest, summary_axes(heaviest)) * heaviest->tiling.cycles)
            heaviest = summary;
    return heaviest;
}

/* A filter's taps, in its gradient: they all read the same block of pixels. */
static bool is_tap_of_blocks(const Summary *summary, Axis axis)
{
    return summary->tiling.pattern == PATTERN_PRODUCT && axis.constant &&
           axis.extent <= SHORT_EXTENT && summary->axes.count > summary->pure_count + 1 &&
           summary->tiling.blocks[summary->pure_count];
}

static bool may_cut(const Func *root, int dimension)
{
    EACH (summary, root->summaries)
        EACH (axis, summary->axes)
            if (axis.dimension == dimension &&
                (summary_channels(summary) & axis_bit(axis_at) || is_tap_of_blocks(summary, axis)))
                return false;
    return func_is_pure_in(root, dimension) && func_extent(root, dimension) > 1;
}

/* Tasks are rectangles over two of the root's dimensions; either may be -1. */
typedef struct {
    int rows, columns;
    int most_joiners;
    Outcome best;
} Sizing;

/* At most `size`, in whole register tiles of the root. */
static int64_t in_whole_tiles(const Func *root, int dimension, int64_t size)
{
    const Summary *summary = heaviest_summary(root);
    EACH (axis, summary->axes) {
        int64_t tile = summary->tiling.sizes[axis_at];
        if (axis.dimension == dimension && tile < size)
            return size / tile * tile;
    }
    return size;
}

/* Columns run along the lanes, and rows along the last other dimension that is long. */
static Sizing sizing_begin(const Func *root, int most_joiners)
{
    const Summary *summary = heaviest_summary(root);
    int lanes =
            summary->tiling.columns != NO_AXIS ? summary->tiling.columns : summary->tiling.lanes,
        rows = -1;
    int columns = lanes == NO_AXIS ? -1 : summary->axes.items[lanes].dimension;
    columns = columns >= 0 && may_cut(root, columns) ? columns : -1;
    for (int d = 0; d < root->array->rank; d++)
        if (d != columns && may_cut(root, d) &&
            (rows < 0 || func_extent(root, d) >= fmin(func_extent(root, rows), 2 * LONG_EXTENT)))
            rows = d;
    return (Sizing){rows, columns, most_joiners, {.balance = INFINITY}};
}

/* Tries the task whole, and then a few rows at a time. */
static void try_size(Fusion *fusion, Sizing *sizing, Cluster cluster)
{
    Outcome outcome = fusion_evaluate(fusion, cluster, sizing->most_joiners);
    if (sizing->most_joiners && !suits_next_values(fusion->dag, &cluster))
        outcome.balance = INFINITY;
    if (outcome.balance < sizing->best.balance || !sizing->best.cluster.root)
        sizing->best = outcome;
    if (cluster.row_dimension < 0 || !sizing->most_joiners)
        return;
    cluster.rows = cluster.row_dimension == sizing->rows ? rows_wanted(fusion) : 1;
    if (cluster.sizes[cluster.row_dimension] &&
        cluster.rows >= cluster.sizes[cluster.row_dimension])
        return;
    outcome = fusion_evaluate(fusion, cluster, sizing->most_joiners);
    if (outcome.balance < sizing->best.balance && uses_rows(fusion) && outcome.joiners &&
        suits_next_values(fusion->dag, &cluster))
        sizing->best = outcome;
}

static void try_rectangles(Fusion *fusion, Sizing *sizing, Cluster cluster)
{
    static const int64_t heights[] = {0, 4096, 1024, 256, 192, 128, 96, 64, 48, 32, 16, 8, 4, 1};
    static const int64_t widths[] = {0, 16384, 4096, 1024, 512, 256, 192, 128, 96, 64};
    int rows = sizing->rows, columns = sizing->columns;
    for (int h = 0; h < (rows < 0 ? 1 : COUNT_OF(heights)); h++)
        for (int w = 0; w < (columns < 0 ? 1 : COUNT_OF(widths)); w++) {
            if ((!h && !w && cluster.siblings.count) ||
                (h && (double)heights[h] >= func_extent(cluster.root, rows)) ||
                (w && (double)widths[w] >= func_extent(cluster.root, columns)))
                continue;
            if (rows >= 0)
                cluster.sizes[rows] = in_whole_tiles(cluster.root, rows, heights[h]);
            if (columns >= 0)
                cluster.sizes[columns] = in_whole_tiles(cluster.root, columns, widths[w]);
            try_size(fusion, sizing, cluster);
        }
}

/* A large array that is turned straight into a streamed output is read in bands of whole rows, each
 * of which writes two cache lines side by side. */
static bool runs_in_bands(const Dag *dag, const Func *root)
{
    if (!func_has_pattern(root, PATTERN_TRANSPOSE) || !is_streamed(dag->target, root))
        return false;
    EACH (read, root->summaries.items[0]->reads)
        if (!read.func->is_fixed)
            return false;
    return true;
}

/* An array whose last update sweeps along a dimension can go along it a piece at a time: all the
 * root's definitions then run on a piece together, or else such a producer slides. */
static void try_sweep(Fusion *fusion, Sizing *sizing, Cluster cluster, int d)
{
    const Func *root = cluster.root;
    bool is_inner = d == root->order[root->array->rank - 1];
    cluster.sizes[d] = 0;
    cluster.row_dimension = d;
    cluster.rows = is_inner ? SCAN_BLOCK : 1;
    if ((double)cluster.rows >= func_extent(root, d))
        return;
    Outcome outcome = fusion_evaluate(fusion, cluster, sizing->most_joiners);
    if (outcome.balance < sizing->best.balance &&
        (root->swept == d || (outcome.joiners && uses_rows(fusion))))
        sizing->best = outcome;
}

static void try_sweeps(Fusion *fusion, Sizing *sizing)
{
    Cluster cluster = sizing->best.cluster;
    const Func *root = cluster.root;
    bool producer_sweeps = false;
    for (int at = root->index - 1; at >= 0 && at >= root->index - sizing->most_joiners; at--)
        producer_sweeps |= fusion->dag->funcs.items[at]->swept >= 0;
    for (int d = 0; d < root->array->rank; d++)
        if (root->swept == d || (producer_sweeps && may_cut(root, d))) {
            try_sweep(fusion, sizing, cluster, d);
            Cluster wide = cluster;
            if (sizing->columns >= 0 && cluster.sizes[sizing->columns]) {
                wide.sizes[sizing->columns] = 0;
                try_sweep(fusion, sizing, wide, d);
            }
        }
}

/* Along any other dimension a task takes one value, but for one of them, which it may take whole,
 * and may then go along in place of its rows. */
static Outcome try_sizes(Fusion *fusion, Func *root, Funcs twins, int most_joiners)
{
    Sizing sizing = sizing_begin(root, most_joiners);
    Cluster cluster = {root, twins, twins.count > 0, .row_dimension = sizing.rows};
    for (int d = 0; d < root->array->rank; d++)
        cluster.sizes[d] = may_cut(root, d);
    if (runs_in_bands(fusion->dag, root) && sizing.columns >= 0) {
        const Summary *summary = root->summaries.items[0];
        cluster.sizes[summary->axes.items[summary->tiling.rows].dimension] = 0;
        cluster.sizes[sizing.columns] = 2 * summary->tiling.sizes[summary->tiling.lanes];
        return fusion_evaluate(fusion, cluster, 0);
    }
    try_rectangles(fusion, &sizing, cluster);
    for (int d = 0; d < root->array->rank; d++)
        if (cluster.sizes[d] && d != sizing.rows && d != sizing.columns) {
            Cluster whole = cluster;
            whole.sizes[d] = 0;
            try_rectangles(fusion, &sizing, whole);
            whole.row_dimension = d;
            if (most_joiners && d < sizing.rows && func_extent(root, d) >= LONG_EXTENT)
                try_rectangles(fusion, &sizing, whole);
        }
    if (sizing.best.cluster.root && !twins.count)
        try_sweeps(fusion, &sizing);
    return sizing.best;
}

static bool share_a_producer(const Func *func, const Func *other)
{
    EACH (summary, func->summaries)
        EACH (read, summary->reads)
            EACH (reader, read.func->readers)
                if (reader == other && read.func != func)
                    return true;
    return false;
}

static bool may_be_sibling(const Func *func, const Func *root)
{
    return func->is_fixed && func->summaries.count && !func->cluster && !func->readers.count &&
           func->repeat == root->repeat && func->row_dimension >= 0 &&
           fabs(func_extent(func, func->row_dimension) / func_extent(root, root->row_dimension) -
                1) < 0.1 &&
           share_a_producer(func, root);
}

/* Outputs that read the same arrays can be computed in the same strips. */
static Outcome try_siblings(Fusion *fusion, Func *root, int most_joiners)
{
    const Dag *dag = fusion->dag;
    Sizing sizing = {root->row_dimension, -1, most_joiners, {.balance = INFINITY}};
    Cluster cluster = {root, .row_dimension = root->row_dimension};
    if (!root->is_fixed || root->row_dimension < 0 ||
        is_vetoed(fusion->vetoes, dag->arena, VETO_SIBLINGS, root))
        return sizing.best;
    for (int at = root->index - 1; at >= 0 && at >= root->index - MOST_JOINERS; at--)
        if (may_be_sibling(dag->funcs.items[at], root))
            VEC_PUSH(dag->arena, cluster.siblings, dag->funcs.items[at]);
    if (cluster.siblings.count)
        try_rectangles(fusion, &sizing, cluster);
    return sizing.best;
}

static Outcome try_shared_tasks(Fusion *fusion, Func *root, int most_joiners)
{
    const Dag *dag = fusion->dag;
    Sizing sizing = {-1, -1, most_joiners, {.balance = INFINITY}};
    Cluster cluster = {root, .shares_tasks = true, .row_dimension = -1};
    int rank = root->array->rank;
    EACH (func, dag->funcs)
        if (root->is_fixed && !func->cluster && shares_one_pass(func, root)) {
            VEC_PUSH(dag->arena, cluster.siblings, func);
            rank = (int)int_min(rank, func->array->rank);
        }
    for (int d = 0; d < rank; d++) {
        cluster.sizes[d] = may_cut(root, d);
        sizing.rows = cluster.sizes[d] ? d : sizing.rows;
    }
    if (cluster.siblings.count && sizing.rows >= 0 &&
        !is_vetoed(fusion->vetoes, dag->arena, VETO_SIBLINGS, root))
        try_rectangles(fusion, &sizing, cluster);
    return sizing.best;
}

/* Next values of one shape can share all their loops. */
static Outcome try_twins(Fusion *fusion, Func *root, int most_joiners)
{
    Funcs twins = {0};
    EACH (func, fusion->dag->funcs) {
        bool is_twin = func != root && root->array->state && func->array->state &&
                       func->repeat == root->repeat && func->summaries.count == 1 &&
                       root->summaries.count == 1 && !func->cluster && !func->readers.count &&
                       func->array == func->array->state->next && func->index < root->index &&
                       func->array->rank == root->array->rank && func->array->rank;
        for (int d = 0; is_twin && d < root->array->rank; d++)
            is_twin = func_extent(func, d) == func_extent(root, d) &&
                      may_cut(func, d) == may_cut(root, d);
        if (is_twin)
            VEC_PUSH(fusion->dag->arena, twins, func);
    }
    if (!twins.count || is_vetoed(fusion->vetoes, fusion->dag->arena, VETO_SIBLINGS, root))
        return (Outcome){.balance = INFINITY};
    return try_sizes(fusion, root, twins, most_joiners);
}

/* Outputs that are batches, as the gradients of attention are, can go a member at a time. */
static Outcome try_shared_planes(Fusion *fusion, Func *root, int most_joiners)
{
    const Dag *dag = fusion->dag;
    Cluster cluster = {root, .shares_tasks = true, .sizes = {1}, .row_dimension = -1};
    for (int at = root->index; at >= 0 && at >= root->index - MOST_JOINERS; at--) {
        Func *func = dag->funcs.items[at];
        bool is_batch = func->array->kind == ARRAY_OUTPUT && func->summaries.count &&
                        !func->cluster && !func->readers.count && func->array->rank > 2 &&
                        may_cut(func, 0) && func->array->shape[0] == root->array->shape[0];
        if (func == root && !is_batch)
            break;
        if (func != root && is_batch)
            VEC_PUSH(dag->arena, cluster.siblings, func);
    }
    Outcome outcome = {.balance = INFINITY};
    if (cluster.siblings.count && !is_vetoed(fusion->vetoes, dag->arena, VETO_SIBLINGS, root))
        outcome = fusion_evaluate(fusion, cluster, most_joiners);
    return outcome.joiners ? outcome : (Outcome){.balance = INFINITY};
}

/* A long reduction or update with few elements has only its steps to divide among tasks: for
 * threads, and so that its producers need not be stored whole. */
static Outcome try_splitting(Fusion *fusion, Func *root, Outcome best, int most_joiners)
{
    const Dag *dag = fusion->dag;

    const Summary *summary = heaviest_summary(root);
    if (best.cluster.tasks >= LEAST_TASKS || best.cluster.rows || !summary_steps(summary) ||
        summary->ragged)
        return best;
    double steps = summary->axes.items[summary->pure_count].extent;
    double cycles = summary_volume(summary, summary_axes(summary)) * summary->tiling.cycles;
    double most = fmin(steps / (summary->tiling.lanes == summary->pure_count ? 4 * LONG_EXTENT : 1),
                       MOST_PARTS);
    bool may_reorder = summary->accumulates && !(dag->exact && summary->rounds);
    /* A search that stops at its answer would go on in every other part. */
    Combine combine = summary->leaf->leaf.definition->combine;
    may_reorder &=
        (combine != COMBINE_ANY && combine != COMBINE_ALL) || summary->operations > SHORT_EXTENT;
    for (int64_t wanted = PARTS; most >= 2; wanted *= 8) {
        double parts = fmin((double)wanted, most), affordable = cycles / (16 * func_volume(root));
        Cluster cluster = {root, .row_dimension = -1, .split = summary};
        cluster.is_serial = !may_reorder || fmin(parts, affordable) < LEAST_TASKS;
        cluster.part = int_round_to_power(
            (int64_t)(steps / (cluster.is_serial ? parts : fmin(parts, affordable))));
        Outcome outcome = fusion_evaluate(fusion, cluster, most_joiners);
        outcome.cluster.is_serial |= outcome.cluster.cycles < WORTH_THREADS;
        if (summary->rounds && !outcome.cluster.is_serial)
            outcome.balance += SPLIT_GAIN * outcome.cluster.cycles;
        if ((outcome.joiners || !outcome.cluster.is_serial) && outcome.balance < best.balance)
            best = outcome;
        if (parts == most)
            break;
    }
    return best;
}

/* An iteration must use most of what it would fetch, in long runs, and a row's worth must fit the
 * cache. Where a pad wraps, any row may lead to any other. */
static bool is_worth_fetching(const Fusion *fusion, const Func *func, Depth depth)
{
    const Demand *demand = &fusion->demands[func->index];
    const Target *target = fusion->dag->target;
    const RealBox *region = &demand->regions[depth];
    int rank = func->array->rank;
    double volume = region_volume(func, region);
    return rank > 1 && !func->panel_width && func->array->pad != PAD_WRAP &&
           (depth == DEPTH_TASK || demand->some_in_rows) &&
           real_interval_length(region->intervals[func->order[rank - 1]]) * func->bytes >=
               4.0 * target->cache_line_bytes &&
           (!fusion->cluster.rows || volume * func->bytes <= target->l2_bytes * 0.75) &&
           demand->reads >= func_volume(func) / 2;
}

static void choose_sources(const Fusion *fusion, Cluster *cluster)
{
    if (cluster->split || (!cluster->fused.count && !runs_in_bands(fusion->dag, cluster->root)))
        return;
    EACH (func, fusion->asked)
        if (func->cluster != cluster &&
            is_worth_fetching(fusion, func, cluster->rows ? DEPTH_ROW : DEPTH_TASK))
            VEC_PUSH(fusion->dag->arena, cluster->sources, func);
}

/* Whether the reader's plane, along the first dimension, needs just that plane of the func. */
static bool reads_own_plane(const Func *reader, const Func *func)
{
    EACH (summary, reader->summaries)
        EACH (read, summary->reads)
            if (read.func == func && (!summary->pure_count || summary->axes.items[0].dimension ||
                                      dimension_of_axis(&read, 0) != 0))
                return false;
    return true;
}

static bool goes_by_planes(const Cluster *cluster)
{
    return cluster->root->array->rank > 2 && cluster->sizes[0] == 1 && !cluster->siblings.count &&
           (cluster->rows || cluster->tasks >= LEAST_TASKS / 2.0 * func_extent(cluster->root, 0));
}

/* Clusters that cannot share tasks may still take turns at each plane, which a cache may then keep.
 */
static void consider_nesting(const Fusion *fusion, Func *root)
{
    const Dag *dag = fusion->dag;
    if (root->is_fixed || root->readers.count != 1 || !goes_by_planes(root->cluster) ||
        func_bytes(root) < 8.0 * dag->target->l2_bytes)
        return;
    const Func *reader = root->readers.items[0];
    Cluster *host = reader->cluster;
    if (host && reader->repeat == root->repeat && goes_by_planes(host) &&
        reads_own_plane(reader, root) && real_interval_length(reader->region.intervals[0]) == 1 &&
        !is_vetoed(fusion->vetoes, dag->arena, VETO_NESTED, host->root))
        VEC_PUSH(dag->arena, host->nested, root);
}

static void form_cluster(Fusion *fusion, Func *root)
{
    Arena *arena = fusion->dag->arena;
    bool vetoed = is_vetoed(fusion->vetoes, arena, VETO_CLUSTER, root);
    Outcome best = try_sizes(fusion, root, (Funcs){0}, vetoed ? 0 : MOST_JOINERS);
    Outcome joint = try_siblings(fusion, root, vetoed ? 0 : MOST_JOINERS);
    Outcome shared = try_shared_tasks(fusion, root, vetoed ? 0 : MOST_JOINERS);
    joint = shared.balance < joint.balance ? shared : joint;
    shared = try_twins(fusion, root, vetoed ? 0 : MOST_JOINERS);
    joint = shared.balance < joint.balance ? shared : joint;
    shared = try_shared_planes(fusion, root, vetoed ? 0 : MOST_JOINERS);
    joint = shared.balance < joint.balance ? shared : joint;
    best = try_splitting(fusion, root, joint.balance < best.balance ? joint : best,
                         vetoed ? 0 : MOST_JOINERS);
    fusion_evaluate(fusion, best.cluster, best.joiners);
    Cluster *cluster = COPY_ARRAY(arena, Cluster, &best.cluster, 1);
    cluster->is_parallel = cluster->split ? !cluster->is_serial : cluster->cycles >= WORTH_THREADS;
    for (int at = fusion->dag->funcs.count - 1, left = fusion->asked.count; left; at--) {
        Func *func = fusion->dag->funcs.items[at];
        const Demand *demand = &fusion->demands[at];
        left -= demand->round == fusion->round;
        if (demand->round != fusion->round || !demand->joined)
            continue;
        func->cluster = cluster;
        func->depth = demand->depth;
        func->slides = demand->slides;
        func->region = demand->regions[demand->depth];
        func->host = demand->depth == DEPTH_STEP ? demand->host : NULL;
        if (func->host)
            func->host->hosts = true;
        if (func != root)
            VEC_PUSH(arena, cluster->fused, func);
    }
    choose_sources(fusion, cluster);

    consider_nesting(fusion, root);
}

/* Whether an earlier output may take it into its own tasks. */
static bool may_be_taken(const Dag *dag, const Func *func)
{
    for (int at = 0; func->is_fixed && at < func->index; at++) {
        const Func *root = dag->funcs.items[at];
        if (root->is_fixed && (root->array->rank > func->array->rank || func_is_kept_copy(func)) &&
            shares_one_pass(func, root))
            return true;
    }
    return false;
}

Clusters choose_clusters(const Dag *dag, const Map *vetoes)
{
    Fusion fusion = {dag, vetoes, NEW_ARRAY(dag->arena, double, dag->funcs.count),
                     NEW_ARRAY(dag->arena, Demand, dag->funcs.count)};
    EACH (func, dag->funcs) {
        func->cluster = NULL;
        func->hosts = func->slides = false;
        func->host = NULL;
        func->depth = DEPTH_TASK;
        if (!func->summaries.count)
            continue;
        Sizing sizing = sizing_begin(func, 0);
        func->row_dimension = func->array->rank == 1 ? sizing.columns : sizing.rows;
        fusion.alone[func_at] = try_sizes(&fusion, func, (Funcs){0}, 0).balance;
        if (!func->is_fixed && func_bytes(func) >= dag->target->l2_bytes)
            fusion.alone[func_at] *= SCRATCH_LOSS + func_bytes(func) / HUGE_SCRATCH;
    }
    EACH (func, dag->funcs)
        cluster_in_parts(dag, func, vetoes);
    for (int round = 0; round < 2; round++)
        for (int at = dag->funcs.count - 1; at >= 0; at--) {
            Func *func = dag->funcs.items[at];
            if (func->summaries.count && !func->cluster && (round || !may_be_taken(dag, func)))
                form_cluster(&fusion, func);
        }
    return dag_clusters(dag);
}

Clusters dag_clusters(const Dag *dag)
{
    Clusters clusters = {0};
    EACH (func, dag->funcs)
        if (func->cluster && func->cluster->root == func)
            VEC_PUSH(dag->arena, clusters, func->cluster);
    return clusters;
}
