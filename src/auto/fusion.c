#include "auto/fusion.h"

#include "analysis/need.h"

#include <math.h>

static const double LOOP_CYCLES = 25, TASK_CYCLES = 150;
static const double PARTIAL_CYCLES = 2; /* to clear an element of a partial result, and join it */
/* What a row of an array costs beyond its own bytes, until the processor has seen where it leads.
 */
static const double ROW_START_BYTES = 256;

/* How much of the time of one task counts as lost by the other threads. */
static const double IDLE_WEIGHT = 0.5;

/* How much slower a tall tile runs on rings, whose rows each need an address of their own. */
static const double RING_LOSS = 1.15;

/* The share of its time that a cluster may lose to halve its scratch memory, down to L1's size. */
static const double SCRATCH_WEIGHT = 0.01;

enum { PATIENCE = 5 }; /* how many may join in a row with no gain */

/* Costs */

/* How much more a stencil's rows cost than in its best tile, when there are only so many. */
static double stencil_loss(const Tiling *tiling, double height, Depth depth)
{
    double rows = (double)tiling->sizes[tiling->rows], tall = (double)tiling->tall_rows;
    if (!tiling->tall_rows)
        return height < rows ? 1 / STENCIL_SHARING : 1;
    rows = fmin(height, depth == DEPTH_ROW || height < tall ? rows : tall);
    return (depth == DEPTH_ROW ? RING_LOSS : ceil(height / rows) * rows / height) *
           (1 + (tiling->taps - 1) / rows) / (1 + (tiling->taps - 1) / tall);
}

/* Of computing a region once. A register tile costs the same however little of it is used. */
static double region_cycles(const Func *func, const RealBox *region, Depth depth)
{
    double total = 0;
    EACH (summary, func->summaries) {
        const Tiling *tiling = &summary->tiling;
        double cycles = tiling->cycles;
        if (tiling->pattern == PATTERN_COLUMN) {
            int d = summary->axes.items[tiling->rows].dimension;
            cycles += tiling->shared_cycles /
                      (depth == DEPTH_ROW ? 1 : real_interval_length(region->intervals[d]));
        }
        EACH (axis, summary->axes) {
            double size = (double)tiling->sizes[axis_at], extent = axis.extent;
            if (axis.dimension >= 0 || axis.sweeps)
                extent = real_interval_length(
                    region->intervals[axis.sweeps ? func->swept : axis.dimension]);
            bool shares = axis_at == tiling->rows && tiling->pattern == PATTERN_STENCIL;
            bool rounds = axis_at == tiling->lanes || (axis_at == tiling->rows && !shares);
            /* A scan that is wider than its tile hands each step on through memory. */
            if (axis_at == tiling->lanes && tiling->pattern == PATTERN_SWEEP && extent > size &&
                !summary->accumulates && depth != DEPTH_ROW)
                cycles *= 2;
            cycles *= shares ? stencil_loss(tiling, extent, depth) : 1;
            cycles *= rounds && extent < axis.extent ? ceil(extent / size) * size : extent;
        }
        total += cycles + LOOP_CYCLES;
    }
    return total;
}

/* Each definition passes over the array, and then its readers do. */
static double passes(const Func *func)
{
    return 2.0 * func->summaries.count;
}

/* Of the tasks' passes over an array that lives outside them, piece by piece and some pieces twice.
 */
static double outside_cycles(const Fusion *fusion, const Func *func)
{
    const Demand *demand = &fusion->demands[func->index];
    const RealBox *region = &demand->regions[DEPTH_TASK];
    double run = func->bytes, bytes = region_volume(func, region) * func->bytes;
    for (int at = func->array->rank - 1; at >= 0; at--) {
        int d = func->order[at];
        run *= real_interval_length(region->intervals[d]);
        if (real_interval_length(region->intervals[d]) < 0.95 * func_extent(func, d))
            break;
    }
    double moved =
        bytes *
        (func == fusion->cluster.root && fusion->cluster.is_serial ? 1 : fusion->cluster.tasks) *
        (func->panel_width ? 1 : 1 + ROW_START_BYTES / run);
    if (!demand->joined)
        moved = fmin(moved, demand->reads * fusion->dag->target->cache_line_bytes);
    else if (func->idle)
        moved = fmin(moved, func->bytes * summary_volume(func->summaries.items[0],
                                                         summary_axes(func->summaries.items[0])));
    return moved * byte_cycles(fusion->dag->target, func_bytes(func));
}

/* What readers need */

static Demand *demand_of(Fusion *fusion, Func *func)
{
    Demand *demand = &fusion->demands[func->index];
    if (demand->round != fusion->round) {
        *demand = (Demand){fusion->round};
        VEC_PUSH(fusion->dag->arena, fusion->asked, func);
        fusion->waiting += func->summaries.count > 0;
    }
    return demand;
}

static void demand_read(Demand *demand, Depth depth, const ArrayAccess *read,
                        const RealInterval *axes)
{
    access_widen(read, axes, demand->has_region[depth], &demand->regions[depth]);
    demand->has_region[depth] = true;
}

/* Whether its steps could become loops with other arrays in them. */
static bool may_host(const Fusion *fusion, const Func *func)
{
    const Summary *summary = func->summaries.items[0];
    return func->summaries.count == 1 && summary != fusion->cluster.split && !func->leader &&
           summary_steps(summary) && !summary->ragged &&
           (summary->tiling.pattern == PATTERN_PLAIN ||
            summary->tiling.pattern == PATTERN_STENCIL) &&
           !is_vetoed(fusion->vetoes, fusion->dag->arena, VETO_STEPS, func);
}

static void follow_reader(Fusion *fusion, const Demand *own, const Summary *summary,
                          const ArrayAccess *read)
{
    const Cluster *cluster = &fusion->cluster;
    Demand *demand = &fusion->demands[read->func->index];
    demand->needed_outside |=
        cluster->split && summary->store.func == cluster->root && summary != cluster->split;
    EACH (axis, summary->axes) {
        unsigned follows = axis.dimension >= 0 ? own->follows[axis.dimension]
                           : axis.sweeps       ? own->follows[summary->store.func->swept]
                           : summary == cluster->split && axis_at == summary->pure_count
                               ? 1U << SPLIT_DIMENSION
                               : 0;
        for (int d = 0; d < read->array->rank; d++)
            demand->follows[d] |= read->subscripts[d]->axes & axis_bit(axis_at) ? follows : 0;
    }
}

/* Tells the arrays that a func reads what it needs of them in each loop around it. */
static void ask_producers(Fusion *fusion, Func *reader)
{
    const Demand *own = &fusion->demands[reader->index];
    Func *host = own->depth == DEPTH_STEP ? own->host : may_host(fusion, reader) ? reader : NULL;
    EACH (summary, reader->summaries)
        for (Depth depth = DEPTH_TASK; depth < DEPTH_COUNT; depth++) {
            RealInterval axes[MAX_AXES];
            summary_intervals(summary, &own->regions[depth < own->depth ? depth : own->depth],
                              depth == DEPTH_STEP && host == reader, axes);
            if (summary == fusion->cluster.split)
                axes[summary->pure_count].high =
                    axes[summary->pure_count].low + (double)fusion->cluster.part - 1;
            EACH (read, summary->reads)
                if (read.func != reader)
                    demand_read(demand_of(fusion, read.func), depth, &read, axes);
        }

    Depth outer = own->depth == DEPTH_STEP ? fusion->demands[host->index].depth : own->depth;
    EACH (summary, reader->summaries)
        EACH (read, summary->reads) {
            Demand *demand = &fusion->demands[read.func->index];
            demand->reads += read.times * summary_volume(summary, summary_axes(summary));
            if (read.func != reader)
                follow_reader(fusion, own, summary, &read);
            if (read.func == reader || demand->last_reader == reader)
                continue;
            demand->host = !demand->readers || demand->host == host ? host : NULL;
            demand->in_rows = (!demand->readers || demand->in_rows) && outer == DEPTH_ROW;
            demand->some_in_rows |= outer == DEPTH_ROW;
            demand->last_reader = reader;
            demand->readers++;
        }
}

/* Joining */

typedef struct {
    double cycles, bytes;
    Depth depth;
    bool slides;
} Offer;

/* Whether, if it slides along the dimension, its update goes on from where it stopped. */
static bool goes_on(const Func *func, int dimension)
{
    return func->swept == dimension && !func->sweeps_back;
}

static bool must_slide(const Func *func, const Demand *demand)
{
    return func->swept >= 0 &&
           real_interval_length(demand->regions[DEPTH_ROW].intervals[func->swept]) <
               func_extent(func, func->swept);
}

/* Whether rows overlap, and in a way that a ring can hold. */
static bool may_slide(const Fusion *fusion, const Func *func, const Demand *demand)
{
    const RealBox *row = &demand->regions[DEPTH_ROW], *task = &demand->regions[DEPTH_TASK];
    int moving = 0;
    for (int d = 0; d < func->array->rank; d++)
        moving +=
            real_interval_length(row->intervals[d]) < real_interval_length(task->intervals[d]);
    return moving == 1 &&
           !is_vetoed(fusion->vetoes, fusion->dag->arena, VETO_SLIDE, fusion->cluster.root) &&
           (must_slide(func, demand) ||
            region_volume(func, row) * fusion->iterations[DEPTH_ROW] >
                1.02 * region_volume(func, task) * fusion->iterations[DEPTH_TASK]);
}

static double iterations_at(const Fusion *fusion, const Demand *demand, Depth depth)
{
    if (depth != DEPTH_STEP)
        return fusion->iterations[depth];
    const Summary *summary = demand->host->summaries.items[0];
    return fusion->iterations[fusion->demands[demand->host->index].depth] *
           summary_volume(summary, summary_steps(summary)) / (double)summary_turn(summary);
}

static Offer make_offer(const Fusion *fusion, const Func *func, const Demand *demand, Depth depth)
{
    Offer offer = {.depth = depth, .slides = depth == DEPTH_ROW && may_slide(fusion, func, demand)};
    Depth computed = offer.slides ? DEPTH_TASK : depth;
    double times = iterations_at(fusion, demand, computed);
    RealBox held = block_region(func, demand->regions[depth]);
    offer.bytes = region_volume(func, &held) * func->bytes;
    offer.cycles = times * region_cycles(func, &demand->regions[computed], depth);
    /* A recurrence in a ring cannot keep its last steps in registers as well. */
    if (offer.slides && must_slide(func, demand) && !VEC_LAST(func->summaries)->scan &&
        fusion->cluster.rows > 1)
        offer.cycles *= 2;
    if (offer.slides)
        offer.cycles += LOOP_CYCLES * fusion->iterations[DEPTH_ROW];

    /* Storage is reused along a chain, but every ring lasts for the whole task. */
    double others = offer.slides ? fusion->held[depth] : fmin(fusion->held[depth], 2 * offer.bytes);
    double moved = times * region_volume(func, &demand->regions[computed]) * func->bytes;
    offer.cycles += passes(func) * moved * byte_cycles(fusion->dag->target, offer.bytes + others);
    return offer;
}

/* Whether some loop around it would compute the same part again in each iteration. However little
 * that costs at these sizes, it grows with the others. */
static bool is_repeated(const Fusion *fusion, const Func *func, const Demand *demand, Depth depth)
{
    const Cluster *cluster = &fusion->cluster;
    unsigned loops = cluster->split ? 1U << SPLIT_DIMENSION : 0;
    for (int d = 0; d < cluster->root->array->rank; d++)
        if (cluster->sizes[d] || (depth == DEPTH_ROW && d == cluster->row_dimension))
            loops |= 1U << d;
    for (int d = 0; d < func->array->rank; d++)
        if (func_is_pure_in(func, d))
            loops &= ~demand->follows[d];
        else if (depth == DEPTH_ROW && cluster->row_dimension >= 0 && goes_on(func, d) &&
                 !cluster->sizes[cluster->row_dimension])
            loops &= ~(demand->follows[d] & 1U << cluster->row_dimension);
    return loops;
}

static bool may_stand(const Fusion *fusion, const Func *func, const Demand *demand, Depth depth)
{
    if (demand->needed_outside || is_repeated(fusion, func, demand, depth))
        return false;
    if (depth == DEPTH_TASK)
        return true;
    if (func_has_pattern(func, PATTERN_PRODUCT) || func->panel_width)
        return false;
    if (depth == DEPTH_ROW)
        return demand->in_rows && (!must_slide(func, demand) || may_slide(fusion, func, demand));
    /* A host's steps are worth making loops only if they divide the array among them. */
    return demand->host && func->swept < 0 && !fusion->demands[demand->host->index].slides &&
           region_volume(func, &demand->regions[DEPTH_STEP]) * SHORT_EXTENT <=
               region_volume(func, &demand->regions[DEPTH_ROW]);
}

/* An array is computed whole along each dimension that one of its updates runs through. */
static Demand demand_widened(const Func *func, Demand demand)
{
    for (int d = 0; d < func->array->rank; d++)
        for (Depth depth = DEPTH_TASK; depth < DEPTH_COUNT; depth++)
            if (!func_is_pure_in(func, d) && !(depth == DEPTH_ROW && goes_on(func, d)))
                demand.regions[depth].intervals[d] = func->whole.intervals[d];
    return demand;
}

/* A next value must be computed whole and once, so its readers have to take it element by element.
 */
static bool is_covered(const Fusion *fusion, const Func *func)
{
    const Array *array = func->array;
    if (!array->state || array != array->state->next || func->summaries.count > 1 ||
        is_vetoed(fusion->vetoes, fusion->dag->arena, VETO_COVERED, fusion->cluster.root))
        return false;
    EACH (reader, func->readers)
        EACH (summary, reader->summaries)
            EACH (read, summary->reads) {
                int dimensions = 0;
                EACH (axis, summary->axes) {
                    int d = read.func == func ? dimension_of_axis(&read, axis_at) : -1;
                    /* Where a pad wraps, any shift needs the far end, and so all between. */
                    dimensions += d >= 0 && axis.extent == func_extent(func, d) &&
                                  (array->pad != PAD_WRAP || read.subscripts[d]->offset.low == 0);
                }
                if (read.func == func && dimensions != array->rank)
                    return false;
            }
    return array->rank;
}

/* It joins even at a small loss, which its own producers may make good. */
static bool try_joining(Fusion *fusion, Func *func)
{
    Demand *demand = &fusion->demands[func->index];
    if (func->cluster || func->repeat != fusion->cluster.root->repeat ||
        demand->readers < func->readers.count || (func->is_fixed && !is_covered(fusion, func)))
        return false;
    Offer best = {fusion->alone[func->index] + outside_cycles(fusion, func) +
                  4 * LOOP_CYCLES * fusion->iterations[DEPTH_ROW]};
    Demand wide = demand_widened(func, *demand);
    for (Depth depth = DEPTH_TASK; depth < DEPTH_COUNT; depth++) {
        Offer offer =
            may_stand(fusion, func, &wide, depth) ? make_offer(fusion, func, &wide, depth) : best;
        if (offer.cycles < best.cycles &&
            !(func->is_fixed && (offer.slides || depth == DEPTH_STEP))) {
            best = offer;
            wide.joined = true;
        }
    }
    if (!wide.joined)
        return false;
    *demand = wide;
    demand->depth = best.depth;
    demand->slides = best.slides;
    fusion->held[best.depth] += best.bytes;
    fusion->inside += best.cycles;
    ask_producers(fusion, func);
    return true;
}

/* Fusions */

/* Tasks are placed off the diagonal, so that reading both f[y, x] and f[x, y] shows its cost. */
static void place_root(Fusion *fusion)
{
    Cluster *cluster = &fusion->cluster;
    Func *root = cluster->root;
    Demand *demand = demand_of(fusion, root);
    demand->joined = true;
    demand->regions[DEPTH_TASK] = root->whole;
    cluster->tasks = 1;
    for (int d = 0; d < root->array->rank; d++) {
        RealInterval *interval = &demand->regions[DEPTH_TASK].intervals[d];
        double size = (double)cluster->sizes[d], count = size ? func_extent(root, d) / size : 1;
        interval->low += floor(count * (d % 2 ? 0.7 : 0.3)) * size;
        interval->high = size ? interval->low + size - 1 : interval->high;
        cluster->tasks *= count;
        demand->follows[d] = 1U << d;
    }
    if (cluster->split)
        cluster->tasks = ceil(cluster->split->axes.items[cluster->split->pure_count].extent /
                              (double)cluster->part);

    demand->regions[DEPTH_ROW] = demand->regions[DEPTH_TASK];
    demand->depth = cluster->rows ? DEPTH_ROW : DEPTH_TASK;
    fusion->iterations[DEPTH_TASK] = fusion->iterations[DEPTH_ROW] = cluster->tasks;
    if (cluster->rows) {
        RealInterval *interval = &demand->regions[DEPTH_ROW].intervals[cluster->row_dimension];
        fusion->iterations[DEPTH_ROW] *= real_interval_length(*interval) / (double)cluster->rows;
        interval->high = interval->low + (double)cluster->rows - 1;
    }

    /* Its updates pass over a task again. */
    double bytes = region_volume(root, &demand->regions[demand->depth]) * root->bytes;
    fusion->inside =
        (cluster->split ? 1 : fusion->iterations[demand->depth]) *
            region_cycles(root, &demand->regions[demand->depth], demand->depth) +
        (passes(root) - 2) * func_bytes(root) * byte_cycles(fusion->dag->target, bytes) +
        TASK_CYCLES * cluster->tasks;
    if (cluster->split && !cluster->is_serial)
        fusion->inside += PARTIAL_CYCLES * func_volume(root) * cluster->tasks;
}

/* Returns what the siblings would cost alone. */
static double place_siblings(Fusion *fusion)
{
    const Cluster *cluster = &fusion->cluster;
    const Demand *lead = &fusion->demands[cluster->root->index];
    double alone = 0;
    EACH (sibling, cluster->siblings) {
        Demand *demand = demand_of(fusion, sibling);
        demand->joined = true;
        demand->depth = lead->depth;
        demand->regions[DEPTH_TASK] = demand->regions[DEPTH_ROW] = sibling->whole;
        for (int d = 0; d < sibling->array->rank; d++) {
            if (cluster->shares_tasks ? !cluster->sizes[d] && d != cluster->row_dimension
                                      : d != sibling->row_dimension)
                continue;
            int followed = cluster->shares_tasks ? d : cluster->row_dimension;
            demand->follows[d] = 1U << followed;
            for (Depth depth = DEPTH_TASK; depth <= DEPTH_ROW; depth++)
                demand->regions[depth].intervals[d] = lead->regions[depth].intervals[followed];
        }
        fusion->inside += fusion->iterations[lead->depth] *
                          region_cycles(sibling, &demand->regions[lead->depth], lead->depth);
        fusion->waiting--;
        ask_producers(fusion, sibling);
        alone += fusion->alone[sibling->index];
    }
    return alone;
}

static Outcome outcome_so_far(const Fusion *fusion, int joiners, double alone)
{
    Outcome outcome = {fusion->cluster, joiners};
    double cycles = fusion->inside;
    double elsewhere = 0,
           scratch = fusion->held[DEPTH_TASK] + fusion->held[DEPTH_ROW] + fusion->held[DEPTH_STEP];
    EACH (func, fusion->asked) {
        bool is_outside = !fusion->demands[func->index].joined;
        if (func == fusion->cluster.root || func->is_fixed || is_outside)
            cycles += outside_cycles(fusion, func);
        if (is_outside && !func->is_fixed) {
            scratch += func_bytes(func);
            elsewhere += fusion->alone[func->index];
        }
    }
    outcome.cluster.cycles = cycles;
    const Cluster *cluster = &fusion->cluster;
    int kind = joiners * 8 + (cluster->rows > 0) * 4 + (cluster->split != NULL) * 2 +
               (cluster->siblings.count > 0);
    double doublings = log2(fmax(scratch / fusion->dag->target->l1_bytes, 1));
    outcome.balance = SCRATCH_WEIGHT * doublings * (cycles + elsewhere) +
                      cycles * sqrt(dag_doubt(fusion->dag, cluster->root, -2 - kind)) +
                      fmax(cycles - WORTH_THREADS, 0) * IDLE_WEIGHT /
                          (fusion->cluster.is_serial ? 1 : fusion->cluster.tasks) -
                      alone;
    return outcome;
}

Outcome fusion_evaluate(Fusion *fusion, Cluster cluster, int most)
{
    fusion->cluster = cluster;
    fusion->round++;
    fusion->asked.count = fusion->waiting = 0;
    fusion->held[DEPTH_TASK] = fusion->held[DEPTH_ROW] = fusion->held[DEPTH_STEP] = 0;
    place_root(fusion);
    fusion->waiting--;
    ask_producers(fusion, cluster.root);

    double alone = place_siblings(fusion);
    Outcome best = outcome_so_far(fusion, 0, alone);
    if (fusion->cluster.tasks == 1 && !cluster.rows)
        return best;
    for (int at = cluster.root->index - 1, joiners = 0; fusion->waiting && joiners < most; at--) {
        Func *func = fusion->dag->funcs.items[at];
        if (fusion->demands[at].round != fusion->round || fusion->demands[at].joined ||
            !func->summaries.count)
            continue;
        fusion->waiting--;
        if (!try_joining(fusion, func))
            continue;
        alone += fusion->alone[at];
        Outcome outcome = outcome_so_far(fusion, ++joiners, alone);
        best = outcome.balance < best.balance ? outcome : best;
        if (joiners - best.joiners > PATIENCE)
            break;
    }
    return best;
}
