#include "auto/trial.h"

#include "analysis/need.h"

#include <math.h>

static const double LOOP_CYCLES = 25, TASK_CYCLES = 150;
/* On a GPU, a block's arrays must leave room for other blocks in its processor's shared memory. */
static const double GPU_PROCESSORS = 100, BLOCK_BYTES = 48 << 10;
/* What a row of an array costs beyond its own bytes, until the processor has seen where it leads.
 */
static const double ROW_START_BYTES = 256;

/* How much slower a tall tile runs on rings, whose rows each need an address of their own. */
static const double RING_LOSS = 1.15;

enum { PATIENCE = 5 }; /* how many may join in a row with no gain */

/* Costs */

/* Of moving a byte that lives among so many others. */
static double byte_cycles(const Target *target, double bytes)
{
    double middle = target->gpu ? 2 * BLOCK_BYTES : target->l2_bytes / 2.0;
    const double sizes[] = {fmin(target->l1_bytes / 2.0, BLOCK_BYTES), middle, 8 * middle,
                            32 << 20};
    static const double cycles[] = {0.005, 0.025, 0.07, 0.2};
    for (int i = 0; i < COUNT_OF(cycles); i++)
        if (bytes <= sizes[i])
            return i == 0
                       ? cycles[0]
                       : cycles[i - 1] + (cycles[i] - cycles[i - 1]) * log(bytes / sizes[i - 1]) /
                                             log(sizes[i] / sizes[i - 1]);
    return cycles[COUNT_OF(cycles) - 1];
}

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
static double region_cycles(const Member *member, const Region *region, Depth depth)
{
    double total = 0;
    EACH (recipe, member->recipes) {
        const Tiling *tiling = &recipe->tiling;
        double cycles = tiling->cycles;
        EACH (axis, recipe->axes) {
            double size = (double)tiling->sizes[axis_at], extent = axis.extent;
            if (axis.dimension >= 0)
                extent = real_interval_length(region->stretches[axis.dimension]);
            bool shares = axis_at == tiling->rows && tiling->pattern == PATTERN_STENCIL;
            bool rounds = axis_at == tiling->lanes || (axis_at == tiling->rows && !shares);
            /* A scan that is wider than its tile hands each step on through memory. */
            if (axis_at == tiling->lanes && tiling->pattern == PATTERN_SWEEP && extent > size &&
                !recipe->accumulates)
                cycles *= 2;
            cycles *= shares ? stencil_loss(tiling, extent, depth) : 1;
            cycles *= rounds && extent < axis.extent ? ceil(extent / size) * size : extent;
        }
        total += cycles + LOOP_CYCLES;
    }
    return total;
}

/* Each definition passes over the array, and then its readers do. */
static double passes(const Member *member)
{
    return 2.0 * member->recipes.count;
}

/* Of the tasks' passes over an array that lives outside them, piece by piece and some pieces twice.
 */
static double outside_cycles(const Trial *trial, const Member *member)
{
    const Demand *demand = &trial->demands[member->index];
    const Region *region = &demand->regions[DEPTH_TASK];
    double run = member->bytes, bytes = region_volume(member, region) * member->bytes;
    for (int at = member->array->rank - 1; at >= 0; at--) {
        int d = member->order[at];
        run *= real_interval_length(region->stretches[d]);
        if (real_interval_length(region->stretches[d]) < 0.95 * member_extent(member, d))
            break;
    }
    double moved =
        bytes * trial->team.tasks * (member->panel_width ? 1 : 1 + ROW_START_BYTES / run);
    if (!demand->joined)
        moved = fmin(moved, demand->reads * trial->survey->target->cache_line_bytes);
    return moved * byte_cycles(trial->survey->target, member_bytes(member));
}

/* What readers need */

static Demand *demand_of(Trial *trial, Member *member)
{
    Demand *demand = &trial->demands[member->index];
    if (demand->trial != trial->trial) {
        *demand = (Demand){trial->trial};
        VEC_PUSH(trial->survey->arena, trial->asked, member);
        trial->waiting += member->recipes.count > 0;
    }
    return demand;
}

static void demand_read(Demand *demand, Depth depth, const Access *read, const RealInterval *axes)
{
    const Member *member = read->member;
    for (int d = 0; d < member->array->rank; d++) {
        RealInterval *known = &demand->regions[depth].stretches[d];
        RealInterval stretch = read->subscripts[d]->wild
                                   ? member->whole.stretches[d]
                                   : affine_subscript_span(read->subscripts[d], axes);
        stretch = demand->has_region[depth] ? real_interval_join(*known, stretch) : stretch;
        *known = real_interval_length(stretch) < member_extent(member, d)
                     ? stretch
                     : member->whole.stretches[d];
    }
    demand->has_region[depth] = true;
}

/* Whether its steps could become loops with other arrays in them. */
static bool may_host(const Trial *trial, const Member *member)
{
    const Recipe *recipe = member->recipes.items[0];
    return member->recipes.count == 1 && recipe_steps(recipe) && !recipe->ragged &&
           (recipe->tiling.pattern == PATTERN_PLAIN || recipe->tiling.pattern == PATTERN_STENCIL) &&
           !is_vetoed(trial->vetoes, trial->survey->arena, VETO_STEPS, member);
}

/* Tells the arrays that a member reads what it needs of them in each loop around it. */
static void ask_producers(Trial *trial, Member *reader)
{
    const Demand *own = &trial->demands[reader->index];
    Member *host = own->depth == DEPTH_STEP ? own->host : may_host(trial, reader) ? reader : NULL;
    EACH (recipe, reader->recipes)
        for (Depth depth = DEPTH_TASK; depth < DEPTH_COUNT; depth++) {
            RealInterval axes[MAX_AXES];
            recipe_stretches(recipe, &own->regions[depth < own->depth ? depth : own->depth],
                             depth == DEPTH_STEP && host == reader, axes);
            EACH (read, recipe->reads)
                if (read.member != reader)
                    demand_read(demand_of(trial, read.member), depth, &read, axes);
        }

    Depth outer = own->depth == DEPTH_STEP ? trial->demands[host->index].depth : own->depth;
    EACH (recipe, reader->recipes)
        EACH (read, recipe->reads) {
            Demand *demand = &trial->demands[read.member->index];
            demand->reads += read.times * recipe_volume(recipe, recipe_axes(recipe));
            if (read.member == reader || demand->last_reader == reader)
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

/* Whether rows overlap, and in a way that a ring can hold. */
static bool may_slide(const Trial *trial, const Member *member, const Demand *demand)
{
    const Region *row = &demand->regions[DEPTH_ROW], *task = &demand->regions[DEPTH_TASK];
    int moving = 0;
    for (int d = 0; d < member->array->rank; d++)
        moving +=
            real_interval_length(row->stretches[d]) < real_interval_length(task->stretches[d]);
    return moving == 1 &&
           !is_vetoed(trial->vetoes, trial->survey->arena, VETO_SLIDE, trial->team.root) &&
           region_volume(member, row) * trial->iterations[DEPTH_ROW] >
               1.02 * region_volume(member, task) * trial->iterations[DEPTH_TASK];
}

static double iterations_at(const Trial *trial, const Demand *demand, Depth depth)
{
    if (depth != DEPTH_STEP)
        return trial->iterations[depth];
    const Recipe *recipe = demand->host->recipes.items[0];
    return trial->iterations[trial->demands[demand->host->index].depth] *
           recipe_volume(recipe, recipe_steps(recipe)) / (double)recipe_turn(recipe);
}

static Offer make_offer(const Trial *trial, const Member *member, const Demand *demand, Depth depth)
{
    Offer offer = {.depth = depth,
                   .slides = depth == DEPTH_ROW && may_slide(trial, member, demand)};
    Depth computed = offer.slides ? DEPTH_TASK : depth;
    double times = iterations_at(trial, demand, computed);
    offer.bytes = region_volume(member, &demand->regions[depth]) * member->bytes;
    offer.cycles = times * region_cycles(member, &demand->regions[computed], depth);
    if (offer.slides)
        offer.cycles += LOOP_CYCLES * trial->iterations[DEPTH_ROW];

    /* Storage is reused along a chain, but every ring lasts for the whole task. */
    double others = offer.slides ? trial->held[depth] : fmin(trial->held[depth], 2 * offer.bytes);
    double moved = times * region_volume(member, &demand->regions[computed]) * member->bytes;
    offer.cycles +=
        passes(member) * moved * byte_cycles(trial->survey->target, offer.bytes + others);
    return offer;
}

/* Shared memory needs a size that is known at compile time. A product has blocks of its own. */
static bool fits_block(const Trial *trial, const Member *member, const Region *region)
{
    for (int d = 0; d < member->array->rank; d++)
        if (real_interval_length(region->stretches[d]) == member_extent(member, d) &&
            member_extent(member, d) > SHORT_EXTENT)
            return false;
    return !member_has_pattern(member, PATTERN_PRODUCT) &&
           !member_has_pattern(trial->team.root, PATTERN_PRODUCT) &&
           trial->held[DEPTH_TASK] + region_volume(member, region) * member->bytes <= BLOCK_BYTES;
}

static bool may_stand(const Trial *trial, const Member *member, const Demand *demand, Depth depth)
{
    if (trial->survey->target->gpu)
        return depth == DEPTH_TASK && fits_block(trial, member, &demand->regions[depth]);
    if (depth == DEPTH_TASK)
        return true;
    if (member_has_pattern(member, PATTERN_PRODUCT))
        return false;
    if (depth == DEPTH_ROW)
        return demand->in_rows;
    /* A host's steps are worth making loops only if they divide the array among them. */
    return demand->host && !trial->demands[demand->host->index].slides &&
           region_volume(member, &demand->regions[DEPTH_STEP]) * SHORT_EXTENT <=
               region_volume(member, &demand->regions[DEPTH_ROW]);
}

/* An array is computed whole along each dimension that one of its updates runs through. */
static Demand demand_widened(const Member *member, Demand demand)
{
    for (int d = 0; d < member->array->rank; d++)
        for (Depth depth = DEPTH_TASK; depth < DEPTH_COUNT; depth++)
            if (!group_is_pure_in(member->array->group, d))
                demand.regions[depth].stretches[d] = member->whole.stretches[d];
    return demand;
}

/* It joins even at a small loss, which its own producers may make good. */
static bool try_joining(Trial *trial, Member *member)
{
    Demand *demand = &trial->demands[member->index];
    if (member->is_fixed || member->panel_width || demand->readers < member->readers.count)
        return false;
    Offer best = {trial->alone[member->index] + outside_cycles(trial, member) +
                  4 * LOOP_CYCLES * trial->iterations[DEPTH_ROW]};
    Demand wide = demand_widened(member, *demand);
    for (Depth depth = DEPTH_TASK; depth < DEPTH_COUNT; depth++) {
        Offer offer =
            may_stand(trial, member, &wide, depth) ? make_offer(trial, member, &wide, depth) : best;
        if (offer.cycles < best.cycles) {
            best = offer;
            wide.joined = true;
        }
    }
    if (!wide.joined)
        return false;
    *demand = wide;
    demand->depth = best.depth;
    demand->slides = best.slides;
    trial->held[best.depth] += best.bytes;
    trial->inside += best.cycles;
    ask_producers(trial, member);
    return true;
}

/* Trials */

/* Tasks are placed off the diagonal, so that reading both f[y, x] and f[x, y] shows its cost. */
static void place_root(Trial *trial)
{
    Team *team = &trial->team;
    Member *root = team->root;
    Demand *demand = demand_of(trial, root);
    demand->joined = true;
    demand->regions[DEPTH_TASK] = root->whole;
    team->tasks = 1;
    for (int d = 0; d < root->array->rank; d++) {
        RealInterval *stretch = &demand->regions[DEPTH_TASK].stretches[d];
        double size = (double)team->sizes[d], count = size ? member_extent(root, d) / size : 1;
        stretch->low += floor(count * (d % 2 ? 0.7 : 0.3)) * size;
        stretch->high = size ? stretch->low + size - 1 : stretch->high;
        team->tasks *= count;
    }

    demand->regions[DEPTH_ROW] = demand->regions[DEPTH_TASK];
    demand->depth = team->rows ? DEPTH_ROW : DEPTH_TASK;
    trial->iterations[DEPTH_TASK] = trial->iterations[DEPTH_ROW] = team->tasks;
    if (team->rows) {
        RealInterval *stretch = &demand->regions[DEPTH_ROW].stretches[team->row_dimension];
        trial->iterations[DEPTH_ROW] *= real_interval_length(*stretch) / (double)team->rows;
        stretch->high = stretch->low + (double)team->rows - 1;
    }

    /* Its updates pass over a task again. */
    double bytes = region_volume(root, &demand->regions[demand->depth]) * root->bytes;
    trial->inside =
        trial->iterations[demand->depth] *
            region_cycles(root, &demand->regions[demand->depth], demand->depth) +
        (passes(root) - 2) * member_bytes(root) * byte_cycles(trial->survey->target, bytes) +
        TASK_CYCLES * team->tasks;
}

/* Returns what the partners would cost alone. */
static double place_partners(Trial *trial)
{
    const Team *team = &trial->team;
    const Demand *lead = &trial->demands[team->root->index];
    double alone = 0;
    EACH (partner, team->partners) {
        Demand *demand = demand_of(trial, partner);
        demand->joined = true;
        demand->depth = lead->depth;
        for (Depth depth = DEPTH_TASK; depth <= DEPTH_ROW; depth++) {
            demand->regions[depth] = partner->whole;
            demand->regions[depth].stretches[partner->row_dimension] =
                lead->regions[depth].stretches[team->row_dimension];
        }
        trial->inside += trial->iterations[lead->depth] *
                         region_cycles(partner, &demand->regions[lead->depth], lead->depth);
        trial->waiting--;
        ask_producers(trial, partner);
        alone += trial->alone[partner->index];
    }
    return alone;
}

static Outcome outcome_so_far(const Trial *trial, int joiners, double alone)
{
    Outcome outcome = {trial->team, joiners};
    double cycles = trial->inside;
    EACH (member, trial->asked)
        if (member == trial->team.root || member->is_fixed || !trial->demands[member->index].joined)
            cycles += outside_cycles(trial, member);
    outcome.team.cycles = cycles;
    outcome.balance = cycles +
                      fmax(cycles - WORTH_THREADS, 0) *
                          (trial->survey->target->gpu ? GPU_PROCESSORS : 1) / trial->team.tasks -
                      alone;
    return outcome;
}

Outcome trial_run(Trial *trial, Team team, int most)
{
    trial->team = team;
    trial->trial++;
    trial->asked.count = trial->waiting = 0;
    trial->held[DEPTH_TASK] = trial->held[DEPTH_ROW] = trial->held[DEPTH_STEP] = 0;
    place_root(trial);
    trial->waiting--;
    ask_producers(trial, team.root);

    double alone = place_partners(trial);
    Outcome best = outcome_so_far(trial, 0, alone);
    if (trial->team.tasks == 1 && !team.rows)
        return best;
    for (int at = team.root->index - 1, joiners = 0; trial->waiting && joiners < most; at--) {
        Member *member = trial->survey->members.items[at];
        if (trial->demands[at].trial != trial->trial || trial->demands[at].joined ||
            !member->recipes.count)
            continue;
        trial->waiting--;
        if (!try_joining(trial, member))
            continue;
        alone += trial->alone[at];
        Outcome outcome = outcome_so_far(trial, ++joiners, alone);
        best = outcome.balance < best.balance ? outcome : best;
        if (joiners - best.joiners > PATIENCE)
            break;
    }
    return best;
}
