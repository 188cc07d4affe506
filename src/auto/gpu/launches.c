/* Which arrays share a launch. From the outputs backwards, each array that no launch has taken in
 * becomes a root. Its blocks take the tile of a reduction that it reads, if that lets the reduction
 * join, as a product does its epilogue and a row's sum its softmax. Otherwise they take a tile
 * whose producers fit in shared memory. */
#include "auto/gpu/gpu.h"

#include <math.h>

enum { MOST_JOINERS = 48, SHARED_ROOM = 48 << 10, STRIP_ROWS = 8 };

/* How many times over the blocks may compute an array, with their borders. */
static const double MOST_OVERLAP = 1.75, MOST_REDUCTION_OVERLAP = 1.05;

/* What a block needs of an array. */
typedef struct {
    RealBox region;
    unsigned follows[MAX_RANK]; /* by its dimension: a bit for each of the root's that moves it */
    int readers;                /* that have joined */
    const Func *last_reader;
} BlockNeed;

/* A launch that is being tried. */
typedef struct {
    const Dag *dag;
    Cluster cluster;
    int first;        /* the earliest func that may join */
    BlockNeed *needs; /* by func, from that one on */
    double bytes;     /* of shared memory */
} Launch;

static BlockNeed *need_of(const Launch *launch, const Func *func)
{
    return &launch->needs[func->index - launch->first];
}

static double summary_work(const Summary *summary)
{
    return summary_volume(summary, summary_axes(summary)) *
           (1 + summary->operations + summary->reads.count);
}

static void ask_producers(const Launch *launch, const Func *reader)
{
    const Summary *summary = reader->summaries.items[0];
    const BlockNeed *own = need_of(launch, reader);
    RealInterval axes[MAX_AXES];
    summary_intervals(summary, &own->region, false, axes);
    EACH (read, summary->reads) {
        if (read.func->index < launch->first)
            continue;
        BlockNeed *need = need_of(launch, read.func);
        access_widen(&read, axes, need->last_reader != NULL, &need->region);
        for (int d = 0; d < read.array->rank; d++)
            for (int axis = 0; axis < summary->pure_count; axis++)
                if (read.subscripts[d]->axes & axis_bit(axis))
                    need->follows[d] |= own->follows[summary->axes.items[axis].dimension];
        need->readers += need->last_reader != reader;
        need->last_reader = reader;
    }
}

static bool is_split(const Summary *summary)
{
    for (int axis = summary->pure_count; axis < summary->axes.count; axis++)
        if (summary->tiling.blocks[axis])
            return true;
    return false;
}

static bool is_one_leaf(const Func *func)
{
    return func->summaries.count == 1 && !is_split(func->summaries.items[0]) &&
           func->summaries.items[0]->tiling.pattern != PATTERN_TRANSPOSE;
}

static double lanes_extent(const Summary *summary)
{
    return summary->axes.items[summary->tiling.lanes].extent;
}

/* Beside the leader, only reductions along rows like its own can use the same threads. */
static bool suits_leader(const Summary *leader, const Summary *summary)
{
    if (summary == leader || !has_long_steps(summary))
        return true;
    return summary->tiling.pattern == PATTERN_REDUCTION &&
           leader->tiling.pattern == PATTERN_REDUCTION &&
           lanes_extent(summary) == lanes_extent(leader);
}

static bool try_joining(Launch *launch, Func *func)
{
    const Cluster *cluster = &launch->cluster;
    const BlockNeed *need = need_of(launch, func);
    if (func->is_fixed || need->readers < func->readers.count || !is_one_leaf(func) ||
        !suits_leader(cluster->leader, func->summaries.items[0]))
        return false;
    unsigned followed = 0;
    for (int d = 0; d < func->array->rank; d++)
        followed |= need->follows[d];
    /* A loop that does not divide it would repeat it, however little that costs at these sizes. */
    for (int d = 0; d < cluster->root->array->rank; d++)
        if (cluster->sizes[d] && !(followed >> d & 1) &&
            func_extent(cluster->root, d) > (double)int_min(cluster->sizes[d], SHORT_EXTENT))
            return false;
    const Summary *summary = func->summaries.items[0];
    double volume = region_volume(func, &need->region);
    double bytes = summary == cluster->leader ? 0 : volume * func->bytes;
    double overlap = has_long_steps(summary) ? MOST_REDUCTION_OVERLAP : MOST_OVERLAP;
    if (volume * cluster->tasks > overlap * func_volume(func) ||
        launch->bytes + bytes > SHARED_ROOM)
        return false;
    launch->bytes += bytes;
    return true;
}

/* Lets in every producer that can join. Unless `judges`, that is all that only members read. */
static Launch launch_try(const Dag *dag, Cluster cluster, bool judges)
{
    Func *root = cluster.root;
    int first = (int)int_max(root->index - MOST_JOINERS, 0);
    Launch launch = {dag, cluster, first,
                     NEW_ARRAY(dag->arena, BlockNeed, root->index + 1 - first)};
    BlockNeed *need = need_of(&launch, root);
    need->region = root->whole;
    launch.cluster.tasks = 1;
    for (int d = 0; d < root->array->rank; d++) {
        RealInterval *interval = &need->region.intervals[d];
        double size = cluster.sizes[d] ? fmin((double)cluster.sizes[d], func_extent(root, d))
                                       : func_extent(root, d);
        double count = func_extent(root, d) / size;
        interval->low += floor(count * (d % 2 ? 0.7 : 0.3)) * size;
        interval->high = interval->low + size - 1;
        launch.cluster.tasks *= count;
        need->follows[d] = 1U << d;
    }
    ask_producers(&launch, root);
    for (int at = root->index - 1; at >= first; at--) {
        Func *func = dag->funcs.items[at];
        if (need_of(&launch, func)->readers && !func->cluster && func->repeat == root->repeat &&
            (judges ? try_joining(&launch, func) : !func->is_fixed && is_one_leaf(func))) {
            VEC_PUSH(dag->arena, launch.cluster.fused, func);
            ask_producers(&launch, func);
        }
    }
    return launch;
}

static bool has_joined(const Launch *launch, const Func *func)
{
    EACH (fused, launch->cluster.fused)
        if (fused == func)
            return true;
    return false;
}

/* The one dimension of the root that moves a pure axis of a member; or -1. */
static int root_dimension(const Launch *launch, const Summary *summary, int axis)
{
    unsigned follows =
        need_of(launch, summary->store.func)->follows[summary->axes.items[axis].dimension];
    return follows && !(follows & (follows - 1)) ? __builtin_ctz(follows) : -1;
}

static Cluster cluster_led_by(Func *root, const Launch *map, const Summary *leader)
{
    Cluster cluster = {root, .leader = leader, .row_dimension = -1};
    for (int axis = 0; axis < leader->pure_count; axis++) {
        int d = map ? root_dimension(map, leader, axis) : leader->axes.items[axis].dimension;
        if (d >= 0)
            cluster.sizes[d] = leader->tiling.sizes[axis];
    }
    return cluster;
}

/* The rest of the root is taken whole, which only threads along a row can do. */
static bool covers_root(const Cluster *cluster)
{
    const Summary *own = cluster->root->summaries.items[0], *leader = cluster->leader;
    double whole = 1, steps = summary_volume(leader, summary_steps(leader));
    for (int d = 0; d < cluster->root->array->rank; d++)
        whole *= cluster->sizes[d] ? 1 : func_extent(cluster->root, d);
    return suits_leader(leader, own) &&
           (whole == 1 ||
            (leader->tiling.pattern == PATTERN_REDUCTION && whole <= SHORT_EXTENT * steps));
}

static bool try_reductions(const Dag *dag, Func *root, Launch *best)
{
    Cluster points = {root};
    for (int d = 0; d < root->array->rank; d++)
        points.sizes[d] = 1;
    Launch map = launch_try(dag, points, false);
    const Summary *own = root->summaries.items[0];
    double most = has_long_steps(own) ? summary_work(own) : 0;
    bool found = false;
    EACH (func, map.cluster.fused) {
        const Summary *leader = func->summaries.items[0];
        Cluster cluster = cluster_led_by(root, &map, leader);
        if (!has_long_steps(leader) || summary_work(leader) <= most || !covers_root(&cluster))
            continue;
        Launch launch = launch_try(dag, cluster, true);
        if (has_joined(&launch, func)) {
            *best = launch;
            most = summary_work(leader);
            found = true;
        }
    }
    return found;
}

/* How much longer than the root's tile its producers' are, at most, along one of its dimensions. */
static int64_t border_along(const Launch *launch, int dimension)
{
    double longest = 0, size = (double)launch->cluster.sizes[dimension];
    EACH (func, launch->cluster.fused)
        for (int d = 0; d < func->array->rank; d++)
            if (need_of(launch, func)->follows[d] >> dimension & 1)
                longest =
                    fmax(longest, real_interval_length(need_of(launch, func)->region.intervals[d]));
    return (int64_t)fmax(longest - size, 0);
}

/* The tile is narrowed so that, border and all, the threads cover it once. */
static Launch try_stencil_tile(const Dag *dag, Summary *own, int rows, int64_t height,
                               int64_t across)
{
    Tiling *tiling = &own->tiling;
    int lanes = tiling->lanes;
    bool is_strip = across == USUAL_THREADS;
    spread_points(own, is_strip ? across : MANY_THREADS, across);
    if (is_strip && tiling->vector * own->widest >= 4 * SHORT_EXTENT)
        tiling->vector /= 2;
    tiling->sizes[lanes] = tiling->threads[lanes] * tiling->vector;
    Cluster cluster = cluster_led_by(own->store.func, NULL, own);
    if (rows != NO_AXIS && is_strip)
        tiling->sizes[rows] = height;
    cluster.sizes[rows != NO_AXIS ? rows : lanes] =
        rows != NO_AXIS ? height : height * tiling->sizes[lanes];
    Launch launch = launch_try(dag, cluster, true);
    int64_t unit = int_max(tiling->vector, 4L * SHORT_EXTENT / own->narrowest);
    int64_t border = (border_along(&launch, lanes) + unit - 1) / unit * unit;
    if (!border || border * SHORT_EXTENT > cluster.sizes[lanes])
        return launch;
    cluster.sizes[lanes] -= border;
    Launch narrowed = launch_try(dag, cluster, true);
    return narrowed.cluster.fused.count >= launch.cluster.fused.count ? narrowed : launch;
}

/* In a low strip each thread goes down some columns, and its rows share their taps. A tall border,
 * or a narrow array, asks for a squarer tile. */
static void try_stencils(const Dag *dag, Func *root, Launch *best)
{
    Summary *own = root->summaries.items[0];
    int lanes = own->tiling.lanes, rows = own->pure_count - 1;
    while (rows >= 0 && (rows == lanes || own->axes.items[rows].extent < LONG_EXTENT))
        rows--;
    const struct {
        int64_t height, across;
    } shapes[] = {{STRIP_ROWS, USUAL_THREADS},
                  {4L * STRIP_ROWS, LONG_EXTENT},
                  {2L * STRIP_ROWS, LONG_EXTENT}};
    Tiling chosen = own->tiling;
    int most = 0;
    for (int i = rows != NO_AXIS && lanes_extent(own) < 4 * USUAL_THREADS;
         i < (rows != NO_AXIS ? COUNT_OF(shapes) : 1); i++) {
        Launch launch = try_stencil_tile(dag, own, rows, shapes[i].height, shapes[i].across);
        bool is_wasteful = best->cluster.fused.count && rows != NO_AXIS &&
                           (2 * border_along(best, rows) > best->cluster.sizes[rows]
                                ? i == 1
                                : best->cluster.tasks < 2 * PROCESSORS && i == 2);
        if (launch.cluster.fused.count > most ||
            (launch.cluster.fused.count == most && is_wasteful)) {
            *best = launch;
            chosen = own->tiling;
            most = launch.cluster.fused.count;
        }
    }
    own->tiling = chosen;
}

/* A strip's producers go down its columns as it does. */
static void follow_strip(const Launch *launch, Summary *summary, int lanes)
{
    const Tiling *model = &launch->cluster.leader->tiling;
    if (lanes >= summary->pure_count || model->threads[model->lanes] < USUAL_THREADS ||
        root_dimension(launch, summary, lanes) != model->lanes)
        return;
    for (int axis = 0; axis < summary->axes.count; axis++)
        summary->tiling.threads[axis] = axis == lanes ? model->threads[model->lanes] : 1;
    summary->tiling.lanes = lanes;
    summary->tiling.vector = model->vector;
}

/* A member takes the leader's tile and threads along the root's dimensions, and the leader's
 * threads along its own lanes. One that has no lanes of its own is left to the compiler. */
static void follow_leader(const Launch *launch, Summary *summary)
{
    const Summary *leader = launch->cluster.leader;
    const Tiling *model = &leader->tiling;
    Tiling *tiling = &summary->tiling;
    int lanes = tiling->lanes;
    if (summary == leader)
        return;
    tiling->lanes = NO_AXIS;
    if (tiling->pattern == PATTERN_PRODUCT) {
        tiling->pattern = PATTERN_PLAIN;
        return;
    }
    if (!has_long_steps(leader) && lanes != NO_AXIS)
        follow_strip(launch, summary, lanes);
    if (model->pattern != PATTERN_REDUCTION || lanes == NO_AXIS)
        return;
    for (int axis = 0; axis < summary->pure_count; axis++) {
        int d = root_dimension(launch, summary, axis);
        if (axis == lanes && (d < 0 || !launch->cluster.sizes[d]))
            continue;
        if (axis == lanes)
            return;
        tiling->sizes[axis] = tiling->threads[axis] = 1;
        for (int other = 0; other < leader->pure_count; other++)
            if (d >= 0 && root_dimension(launch, leader, other) == d) {
                tiling->sizes[axis] = model->sizes[other];
                tiling->threads[axis] = model->threads[other];
            }
    }
    tiling->lanes = lanes;
    tiling->vector =
        lanes_extent(summary) == lanes_extent(leader) && tiling->vector * 2 >= model->vector
            ? model->vector
            : int_min(tiling->vector, model->vector);
    tiling->threads[lanes] = model->threads[model->lanes];
    tiling->sizes[lanes] = model->sizes[model->lanes];
}

/* A row that is too long for a block's registers is read once for its maximum and its sums. */
static const OnlinePattern *find_online(const Launch *launch)
{
    const Summary *leader = launch->cluster.leader;
    if (leader->tiling.pattern != PATTERN_REDUCTION ||
        leader->axes.count != leader->pure_count + 1 ||
        lanes_extent(leader) <= (double)leader->tiling.sizes[leader->tiling.lanes])
        return NULL;
    for (int at = 0; at < launch->dag->patterns.count; at++) {
        const OnlinePattern *pattern = &launch->dag->patterns.items[at];
        int joined = 0;
        EACH (array, pattern->listed)
            EACH (func, launch->cluster.fused)
                joined += func->array == array;
        if (joined == pattern->listed.count && !pattern->between.count)
            return pattern;
    }
    return NULL;
}

static void form_launch(const Dag *dag, const Map *vetoes, Func *root)
{
    const Summary *own = root->summaries.items[0];
    Launch best = {dag, cluster_led_by(root, NULL, own)};
    bool may_fuse = is_one_leaf(root) && !is_vetoed(vetoes, dag->arena, VETO_CLUSTER, root);
    bool may_be_online = may_fuse && !is_vetoed(vetoes, dag->arena, VETO_STEPS, root);
    bool attends = may_be_online && try_attention(dag, root, &best.cluster);
    if (may_fuse && !attends && !try_reductions(dag, root, &best) && own->tiling.lanes != NO_AXIS) {
        if (own->tiling.pattern == PATTERN_REDUCTION)
            best = launch_try(dag, best.cluster, true);
        else if (!has_long_steps(own))
            try_stencils(dag, root, &best);
    }
    if (may_be_online && !attends)
        best.cluster.online = find_online(&best);
    Cluster *cluster = root->cluster = COPY_ARRAY(dag->arena, Cluster, &best.cluster, 1);
    cluster->tasks = cluster->fused.count ? cluster->tasks : tiling_blocks(own);
    EACH (summary, root->summaries) {
        cluster->cycles += summary_work(summary);
        cluster->split = is_split(summary) ? summary : cluster->split;
    }
    EACH (func, cluster->fused) {
        func->cluster = cluster;
        cluster->cycles += summary_work(func->summaries.items[0]);
        if (!attends)
            follow_leader(&best, func->summaries.items[0]);
    }
    if (cluster->fused.count && !attends)
        follow_leader(&best, root->summaries.items[0]);
}

Clusters choose_launches(const Dag *dag, const Map *vetoes)
{
    choose_gpu_tilings(dag);
    EACH (func, dag->funcs)
        func->cluster = NULL;
    for (int at = dag->funcs.count - 1; at >= 0; at--)
        if (dag->funcs.items[at]->summaries.count && !dag->funcs.items[at]->cluster)
            form_launch(dag, vetoes, dag->funcs.items[at]);
    return dag_clusters(dag);
}
