/* What a GPU adds to a plan: which loops are the host's and which are grids, how a leaf that no
 * script vectorized is spread over a block's threads, and the limits of a block. */
#include "plan/order.h"
#include "plan/planner.h"

#include <inttypes.h>

enum {
    SPREAD_WIDTH = 64,        /* of a default tile with several rows */
    SPREAD_VECTOR = 4,        /* its elements for each thread */
    MOST_SPREAD = 2048,       /* elements of a bounded box that are spread without more loops */
    MOST_COPIED = 1 << 15,    /* the same for a copy, which needs few registers */
    MOST_REGISTERS = 1 << 10, /* elements of a tile in one thread */
    FEWEST_SPREAD_STEPS = 32,
    SHARED_ALIGNMENT = 128
};

/* A range with no hull is worked out once for the whole block, so its variables are not spread. */
static bool may_spread(const Planner *planner, const Piece *piece, const Facts *facts,
                       const Variable *variable)
{
    EACH (step, piece->definition->steps) {
        if (!definition_range_uses(planner->arena, piece->definition, step.variable, variable))
            continue;
        Hull hull =
            domain_variable(piece_domain(planner, piece, facts, step_at + 1), step.variable);
        if (step_reads(step) || !hull.least || !hull.most)
            return false;
    }
    return true;
}

const Variable *spread_next(Planner *planner, Piece *piece, const Facts *facts, int64_t *size)
{
    const Definition *definition = piece->definition;
    Domain domain = piece_domain(planner, piece, facts, 0);
    int64_t bounds[MAX_RANK] = {0};
    int64_t elements = 1;
    int wide = 0;
    /* A reduction has work enough in one element for each thread. */
    int64_t budget = definition->steps.count ? BLOCK_THREADS : BLOCK_THREADS * SPREAD_VECTOR;
    EACH (variable, definition->pure) {
        const Index *extent = hull_extent(planner->affine, domain_variable(domain, variable));
        int64_t bound = int_max(constant_bound(planner, domain.facts, extent), 1);
        piece_note_bound(piece, variable, bound);
        bound = piece_bound(piece, variable);
        if (!may_spread(planner, piece, facts, variable) &&
            extent != index_constant(planner->affine, 1) && !piece->spread[variable_at]) {
            *size = 1;
            return variable;
        }
        bounds[variable_at] = piece->spread[variable_at] ? int_min(bound, budget) : bound;
        elements = int_product(elements, bounds[variable_at]);
        wide += bounds[variable_at] > 1;
    }
    /* A few results of many parts get a block each. */
    bool is_few = piece->joins && (!planner->in_grid || planner->widens_grid) &&
                  elements <= FEWEST_SPREAD_STEPS;
    EACH (variable, definition->pure)
        if (is_few && bounds[variable_at] > 1 && !piece->spread[variable_at]) {
            *size = 1;
            return variable;
        }
    bool copies = definition->values[0]->kind == EXPR_READ && !definition->steps.count;
    if (planner->in_grid && elements <= (copies ? MOST_COPIED : MOST_SPREAD))
        return NULL;
    const Variable *next = NULL;
    int64_t room = budget;
    for (int i = definition->pure.count - 1; i >= 0; i--) {
        bool leaves_rows = room == budget && wide > 1 && bounds[i] > BLOCK_THREADS;
        int64_t takes = int_min(bounds[i], leaves_rows ? SPREAD_WIDTH : room);
        room = int_max(room / int_round_to_power(takes), 1);
        if (takes < bounds[i] && !piece->spread[i]) {
            next = definition->pure.items[i];
            *size = takes;
        }
    }
    return next;
}

static bool has_atomics(const Piece *piece)
{
    return piece->work->targets.count == 1 &&
           combine_is_atomic(piece->definition->combine, piece->work->targets.items[0]->type);
}

bool scatters_atomically(const Planner *planner, const Piece *piece, const Facts *facts)
{
    return planner->target->gpu && has_atomics(piece) && !piece->untouched &&
           !piece_can_accumulate(planner, piece, facts);
}

/* Whether the steps give the same bits in any order, and threads can take them side by side: in
 * registers, or by atomics. */
static bool steps_may_spread(const Planner *planner, const Piece *piece, const Facts *facts)
{
    const Definition *definition = piece->definition;
    if (!definition->steps.count || !leaf_accumulates(piece->leaf) ||
        (leaf_rounds(piece->leaf) && !piece->joins))
        return false;
    return piece_can_accumulate(planner, piece, facts) || has_atomics(piece);
}

void spread_lanes(Planner *planner, Piece *piece, const Facts *facts)
{
    Work *work = piece->work;
    piece_shape(planner, piece, facts);
    piece->laned = true;
    EACH (extent, work->extents)
        if (extent.bound > 1)
            work->lanes = extent.variable;
    if (work->lanes || !steps_may_spread(planner, piece, facts))
        return;
    int last = piece->definition->steps.count - 1;
    const Variable *step = piece->definition->steps.items[last].variable;
    Hull hull = domain_variable(piece_domain(planner, piece, facts, last + 1), step);
    const Index *extent = hull_extent(planner->affine, hull);
    piece->spreads_steps = !extent || constant_bound(planner, facts, extent) >= FEWEST_SPREAD_STEPS;
    work->lanes = piece->spreads_steps ? step : NULL;
}

static bool holds_parallel(const Node *node)
{
    EACH (child, node->body)
        if (holds_parallel(child))
            return true;
    return node->loop.parallel.source != NULL;
}

static bool may_be_parallel(const Planner *planner, const Node *loop)
{
    EACH (cut, loop->loop.cuts)
        if (cut.variable->kind == VARIABLE_STEP && !loop->loop.split.source &&
            leaf_role(cut.leaf, cut.variable) != ROLE_FREE)
            return false;
    if (map_get(&planner->homes, loop))
        EACH (placement, planner->tree->placements)
            if (placement->home == loop && placement->slide.source)
                return false;
    return !loop->loop.unroll.source && !loop->loop.pipeline.source;
}

/* Whether one iteration of a serial loop has work for more than one block. */
static bool is_worth_launches(Planner *planner, const Node *loop, const Facts *facts)
{
    if (loop->loop.pipeline.source)
        return false;
    EACH (cut, loop->loop.cuts) {
        Piece *piece = map_get(&planner->pieces, cut.leaf);
        if (cut.variable->kind == VARIABLE_PURE || !piece_is_one_tile(planner, piece, facts))
            return true;
    }
    return holds_parallel(loop);
}

/* The host cannot read the device's memory, so it cannot count such a loop. */
static bool reads_range(const Planner *planner, const Node *loop)
{
    EACH (cut, loop->loop.cuts) {
        const Piece *piece = map_get(&planner->pieces, cut.leaf);
        if (cut.variable->kind == VARIABLE_STEP && definition_has_data_range(piece->definition))
            return true;
    }
    return false;
}

LoopKind loop_kind(Planner *planner, const Node *loop, const Facts *facts)
{
    if (!planner->target->gpu || (planner->in_grid && !planner->widens_grid))
        return loop->loop.parallel.source ? LOOP_PARALLEL : LOOP_SERIAL;
    if (reads_range(planner, loop))
        return planner->in_grid ? LOOP_SERIAL : LOOP_IN_ONE_BLOCK;
    if (loop->loop.parallel.source)
        return LOOP_PARALLEL;
    if (may_be_parallel(planner, loop) && !holds_parallel(loop) &&
        !(planner->in_grid && loop->loop.split.source))
        return LOOP_DEFAULT_GRID;
    return planner->in_grid || is_worth_launches(planner, loop, facts) ? LOOP_SERIAL
                                                                       : LOOP_IN_ONE_BLOCK;
}

void plan_in_one_block(Planner *planner, const Node *node, const Facts *facts, Block *block)
{
    Node *loop = NEW(planner->arena, Node);
    *loop = (Node){NODE_LOOP, -1, node->span, .loop = {"block"}};
    const Index *one = index_constant(planner->affine, 1);
    Nest *nest = nest_add(planner, block, NEST_LOOP, loop, one);
    nest->parallel = true;
    nest->count = one;
    nest->counter = index_constant(planner->affine, 0);
    planner->in_grid = true;
    plan_node(planner, node, facts, &nest->body);
    planner->in_grid = false;
}

void check_thread_tile(Planner *planner, const Piece *piece, const Extents *extents)
{
    const Work *work = piece->work;
    int64_t elements = 1, steps = planner->unrolled;
    EACH (extent, *extents) {
        int64_t each = extent.bound;
        EACH (threads, work->threads)
            if (threads.variable == extent.variable)
                each = (each + threads.count - 1) / threads.count;
        bool held = extent.variable->kind == VARIABLE_PURE || extent.variable == work->lanes;
        int64_t *product = held ? &elements : &steps;
        *product = int_product(*product, each);
    }
    int64_t each = work->threads.count ? elements : (elements - 1) / BLOCK_THREADS + 1;
    const char *label = definition_label(planner->arena, piece->definition);
    Span demand = piece->leaf->leaf.vectorize;
    if (each > MOST_REGISTERS)
        planner_refuse(planner, demand,
                       "each thread would hold %" PRId64 " elements of %s, and the limit is %d",
                       each, label, MOST_REGISTERS)
            ->help = "tile it smaller first, or give it more `threads`";
    else if (steps > MOST_UNROLLED || int_product(steps, each) > 4 * (int64_t)MOST_UNROLLED)
        planner_refuse(planner, demand,
                       "each thread would have %" PRId64 " unrolled steps on %" PRId64
                       " elements of %s, and the limits are %d steps and %d in all",
                       steps, each, label, MOST_UNROLLED, 4 * MOST_UNROLLED)
            ->help = "tile its reduction smaller first";
}

void claim_shared(Planner *planner, const Storage *storage, Span demand, int64_t bytes)
{
    const char *name = storage->array->name;
    int64_t limit = planner->target->shared_bytes, before = planner->shared_bytes;
    if (!planner->in_grid)
        planner_refuse(planner, demand,
                       "%s cannot be in shared memory, which belongs to one block: it is computed "
                       "outside every grid",
                       name)
            ->help = arena_format(planner->arena, "fuse %s into a parallel loop first", name);
    else if (bytes > limit - before)
        planner_refuse(
            planner, demand,
            "%s does not fit in shared memory: it takes %" PRId64
            " bytes%s, and a block on %s has %" PRId64,
            name, bytes,
            before ? arena_format(planner->arena, " beside the %" PRId64 " of other arrays", before)
                   : "",
            planner->target->card, limit)
            ->help = "use smaller tiles";
    else
        planner->shared_bytes +=
            (bytes + SHARED_ALIGNMENT - 1) / SHARED_ALIGNMENT * SHARED_ALIGNMENT;
}
