/* What remains of a leaf's box: plain loops, or one register tile. */
#include "plan/order.h"
#include "plan/overwrite.h"
#include "plan/planner.h"
#include "schedule/dot.h"

#include <inttypes.h>

/* Makes a diagonal's dimensions agree, and an interval with at most one value a point. */
static void piece_sharpen(Planner *planner, Piece *piece, const Facts *facts)
{
    Affine *affine = planner->affine;
    Domain domain = piece_domain(planner, piece, facts, 0);
    piece->box.live = domain.live;
    for (int i = 0; i < piece->box.rank; i++) {
        const Variable *variable = definition_pure_variable(piece->definition, i);
        if (!variable)
            continue;
        Hull hull = domain_variable(domain, variable);
        if (facts_prove(affine, domain.facts, hull.most, hull.least))
            hull.most = hull.least;
        piece->box.intervals[i] = hull_interval(affine, hull);
    }
}

static bool is_point(const Planner *planner, Interval interval)
{
    return interval_extent(planner->affine, interval) == index_constant(planner->affine, 1);
}

/* The first pure variable that has more than one value, or NULL. */
static const Variable *next_pure(const Planner *planner, const Piece *piece)
{
    EACH (variable, piece->definition->pure)
        if (!is_point(planner, piece->box.intervals[piece_dimension(piece, variable)]))
            return variable;
    return NULL;
}

bool piece_is_one_tile(Planner *planner, Piece *piece, const Facts *facts)
{
    if (!piece->shaped && next_pure(planner, piece))
        piece_sharpen(planner, piece, facts);
    if (piece->leaf->leaf.vectorize.source || !next_pure(planner, piece))
        return true;
    return planner->target->gpu &&
           (piece->shaped || !spread_next(planner, piece, facts, &(int64_t){0}));
}

static Extent bound_extent(Planner *planner, const Piece *piece, const Facts *facts,
                           const Variable *variable, Hull hull)
{
    Affine *affine = planner->affine;
    Extent extent = {variable, .bound = INT64_MAX};
    if (hull.least && hull.most) {
        extent.interval = hull_interval(affine, hull);
        extent.bound =
            int_max(constant_bound(planner, facts, interval_extent(affine, extent.interval)), 1);
        extent.bound = int_min(extent.bound, piece_bound(piece, variable));
    }
    if (extent.bound != INT64_MAX)
        return extent;
    const char *label = definition_label(planner->arena, piece->definition);
    Problem *problem = planner_refuse(
        planner, piece->leaf->leaf.vectorize,
        "%s cannot be one register tile: its dimension %s has no constant bound here", label,
        variable->name);
    problem->cause = variable->span;
    problem->note =
        extent.interval.start
            ? arena_format(planner->arena, "%s runs over %s..%s", variable->name,
                           index_text(affine, extent.interval.start),
                           index_text(affine, extent.interval.end))
            : arena_format(planner->arena, "the range of %s depends on data", variable->name);
    problem->help = arena_format(planner->arena,
                                 "tile it first, or give the tile's sizes: vectorize %s [%s = 16]",
                                 label, variable->name);
    return (Extent){variable, {piece->box.live, piece->box.live}, 1};
}

void piece_shape(Planner *planner, Piece *piece, const Facts *facts)
{
    if (piece->shaped)
        return;
    piece->shaped = true;
    Domain domain = piece_domain(planner, piece, facts, 0);
    piece->box.live = domain.live;
    EACH (variable, piece->definition->pure) {
        /* A diagonal's hull lies within each of its dimensions. */
        if (is_point(planner, piece->box.intervals[piece_dimension(piece, variable)]))
            piece_note_bound(piece, variable, 1);
        VEC_PUSH(planner->arena, piece->work->extents,
                 bound_extent(planner, piece, domain.facts, variable,
                              domain_variable(domain, variable)));
    }
}

/* The work's extents, followed by those of the steps as they are now. */
static Extents all_extents(Planner *planner, const Piece *piece, Domain domain)
{
    Extents extents = piece->work->extents;
    extents.capacity = extents.count;
    EACH (step, piece->definition->steps) {
        Hull hull = piece->measured[step_at] ? piece->steps[step_at]
                                             : domain_variable(domain, step.variable);
        VEC_PUSH(planner->arena, extents,
                 bound_extent(planner, piece, domain.facts, step.variable, hull));
    }
    return extents;
}

static void check_lanes(Planner *planner, const Piece *piece, const Extents *extents)
{
    enum { LANES = 16 };
    const Work *work = piece->work;
    const Definition *definition = piece->definition;
    const char *label = definition_label(planner->arena, definition);
    Span demand = piece->leaf->leaf.vectorize;
    int64_t vectors = planner->unrolled;
    EACH (extent, *extents)
        vectors =
            int_product(vectors, extent.variable == work->lanes ? (extent.bound + LANES - 1) / LANES
                                                                : extent.bound);
    if (planner->target->gpu && work->dot)
        return; /* plan_product has limits of its own */
    if (planner->target->gpu)
        check_thread_tile(planner, piece, extents);
    else if (vectors > MOST_UNROLLED)
        planner_refuse(planner, demand,
                       "the register tile of %s, with the unrolling around it, would be %" PRId64
                       " vectors of %d lanes, and the limit is %d",
                       label, vectors, LANES, MOST_UNROLLED)
            ->help = "tile it smaller first";
    if (!work->lanes || work->lanes->kind != VARIABLE_STEP)
        return;
    if (!leaf_accumulates(piece->leaf) && !work->scan && !work->independent) {
        Problem *problem = planner_refuse(
            planner, demand,
            "the lanes of %s would run along %s, whose steps must happen one after another", label,
            work->lanes->name);
        problem->cause = work->lanes->span;
        problem->note = "this update does not just accumulate, so its steps keep their order";
        problem->help = "vectorize along a pure variable";
    }
}

static DotProduct piece_dot(const Planner *planner, const Piece *piece)
{
    return dot_product(planner->target, piece->definition->values[0]);
}

/* Integer sums are exact in any order, so `vectorize` too may take their terms in groups. Unless
 * the lanes are the steps, the groups may have to be shuffled together, which only products repay.
 */
static bool gains_by_dot(const Planner *planner, const Piece *piece, const Facts *facts,
                         Extent step)
{
    const Definition *definition = piece->definition;
    if (definition->combine != COMBINE_SUM || !leaf_accumulates(piece->leaf) ||
        definition->group->arrays.count > 1 || !expr_is_true(definition->filter) ||
        !piece->work->lanes)
        return false;
    DotProduct dot = piece_dot(planner, piece);
    if (!dot.is_on_target || dot.types[0] == TYPE_BF16)
        return false;
    bool multiplies = dot.factors[1] && dot.factors[0]->kind != EXPR_CONSTANT &&
                      dot.factors[1]->kind != EXPR_CONSTANT;
    int in_register = planner->target->vector_bytes / 4 * dot.length;
    bool fits = step.variable == piece->work->lanes ? step.bound % in_register == 0
                                                    : multiplies && step.bound % dot.length == 0;
    return fits && piece_can_accumulate(planner, piece, facts);
}

/* A dot-product instruction takes the step that the lanes run along, or else the last that is
 * longer than 1, a few values at a time. */
static const Variable *choose_dot(Planner *planner, const Piece *piece, const Facts *facts,
                                  const Extents *extents)
{
    /* A factor can change once it is inlined, or lies in the padding. */
    if (piece->leaf->leaf.tensorize && !planner->target->gpu &&
        !piece_dot(planner, piece).is_on_target) {
        planner_refuse(planner, piece->leaf->leaf.vectorize,
                       "%s cannot be tensorized: its terms are no longer products of narrow values",
                       definition_label(planner->arena, piece->definition))
            ->help = "use `vectorize`";
        return NULL;
    }
    const Variable *lanes = planner->target->gpu ? NULL : piece->work->lanes;
    Extent dot = {0};
    EACH (extent, *extents)
        if (extent.variable->kind == VARIABLE_STEP &&
            (!dot.variable || (extent.bound > 1 && dot.variable != lanes)))
            dot = extent;
    return dot.variable && (piece->leaf->leaf.tensorize || gains_by_dot(planner, piece, facts, dot))
               ? dot.variable
               : NULL;
}

static const Expr *unpadded(const Planner *planner, const Definition *definition, const Expr *expr)
{
    Definition holder = *definition;
    holder.values = &expr;
    return expr ? definition_unpad(planner->pool, &holder)->values[0] : NULL;
}

/* The scan that the leaf is, if its lanes run along that; else NULL. */
static const Scan *find_scan(const Planner *planner, const Node *leaf, const Variable *lanes)
{
    const Definition *definition = leaf->leaf.definition;
    Scan scan;
    if (!lanes || lanes->kind != VARIABLE_STEP || planner->target->gpu ||
        !definition_scan(planner->pool, definition, &scan))
        return NULL;
    scan.prior = unpadded(planner, definition, scan.prior);
    scan.factor = unpadded(planner, definition, scan.factor);
    scan.term = unpadded(planner, definition, scan.term);
    return COPY_ARRAY(planner->arena, Scan, &scan, 1);
}

static bool lanes_are_independent(const Planner *planner, const Node *leaf, Extent lanes)
{
    const Definition *definition = leaf->leaf.definition;
    if (leaf_role(leaf, lanes.variable) == ROLE_FREE)
        return true;
    return !planner->target->gpu && lanes.variable->kind == VARIABLE_STEP &&
           lanes.variable == VEC_LAST(definition->steps).variable && !leaf_accumulates(leaf) &&
           lanes.bound <= definition_independent_steps(planner->translator, definition);
}

static void settle_lanes(Planner *planner, Piece *piece, const Facts *facts)
{
    const Leaf *leaf = &piece->leaf->leaf;
    Work *work = piece->work;
    piece_shape(planner, piece, facts);
    Extents extents = all_extents(
        planner, piece, piece_domain(planner, piece, facts, piece->definition->steps.count));
    work->lanes = leaf->along ? NULL : choose_lanes(planner, work, &extents);
    EACH (extent, extents)
        if (extent.variable == leaf->along && extent.bound > 1)
            work->lanes = leaf->along;
    work->scan = find_scan(planner, piece->leaf, work->lanes);
    EACH (extent, extents)
        if (extent.variable == work->lanes)
            work->independent = lanes_are_independent(planner, piece->leaf, extent);
    work->dot = choose_dot(planner, piece, facts, &extents);
    if (planner->target->gpu && work->dot && (!leaf->along || leaf->along->kind != VARIABLE_PURE))
        EACH (extent, work->extents)
            if (extent.bound > 1)
                work->lanes = extent.variable;
    piece->laned = true;
    if (piece->leaf->id >= 0)
        check_lanes(planner, piece, &extents);
}

static const Node *next_pure_loop(Planner *planner, Piece *piece, const Facts *facts)
{
    int64_t size = 1;
    const Variable *next = planner->target->gpu ? spread_next(planner, piece, facts, &size)
                                                : next_pure(planner, piece);
    EACH (variable, piece->definition->pure)
        piece->spread[variable_at] |= variable == next;
    return loop_around(planner, piece->leaf, piece->leaf, next, size);
}

/* The loop that must come next around the leaf, or NULL. */
static const Node *next_loop(Planner *planner, Piece *piece, const Facts *facts)
{
    const Node *leaf = piece->leaf;
    if (!piece_is_one_tile(planner, piece, facts))
        return next_pure_loop(planner, piece, facts);
    if (leaf->leaf.vectorize.source && !piece->laned)
        settle_lanes(planner, piece, facts);
    else if (planner->target->gpu && !piece->laned)
        spread_lanes(planner, piece, facts);
    EACH (step, piece->definition->steps) {
        Hull cut = piece->steps[step_at];
        bool is_dot = step.variable == piece->work->dot;
        if (step.variable == piece->work->lanes ||
            (is_dot ? piece->dotted || planner->target->gpu : cut.least && cut.least == cut.most))
            continue;
        piece->dotted |= is_dot;
        Node *loop = loop_around(planner, leaf, leaf, step.variable,
                                 is_dot ? piece_dot(planner, piece).length : 1);
        loop->loop.unroll = leaf->leaf.vectorize;
        return loop;
    }
    if (!piece->spreads_steps)
        return NULL;
    piece->spreads_steps = false;
    return loop_around(planner, leaf, leaf, piece->work->lanes, BLOCK_THREADS);
}

void plan_leaf(Planner *planner, Piece *piece, const Facts *facts, Block *block)
{
    const Node *loop = next_loop(planner, piece, facts);
    if (loop) {
        plan_node(planner, loop, facts, block);
        return;
    }
    if (planner->target->gpu && !planner->in_grid) {
        plan_in_one_block(planner, piece->leaf, facts, block);
        return;
    }
    planner->widens_grid = false;
    const Definition *definition = piece->definition;
    piece_shape(planner, piece, facts);
    if (!piece->accumulating && definition->steps.count &&
        piece_can_accumulate(planner, piece, facts))
        block = accumulate_open(planner, piece, &facts, block);
    const Node *rounding =
        piece->accumulating ? NULL : plan_wide_targets(planner, piece, facts, block);
    if (piece->untouched)
        plan_fill(planner, piece, facts, block);

    if (piece->leaf->leaf.tensorize && !piece->accumulating)
        planner_refuse(
            planner, piece->leaf->leaf.vectorize,
            "%s cannot be tensorized: its sums cannot stay in registers while its steps run",
            definition_label(planner->arena, definition))
            ->help = "the subscripts on its left should be pure variables; or use `vectorize`";

    Work *work = piece->work;
    Domain domain = piece_domain(planner, piece, facts, 0);
    EACH (step, definition->steps) {
        int conditions = domain.conditions.count;
        domain = domain_step(domain, step, piece->steps[step_at]);
        if (domain.conditions.count > conditions && !piece->measured[step_at])
            VEC_PUSH(planner->arena, work->unsettled, step);
    }
    work->extents = all_extents(planner, piece, domain);
    if (work->dot && planner->target->gpu)
        plan_product(planner, piece, domain);
    for (int i = 0; i < work->extents.count && !planner->target->gpu; i++)
        if (work->extents.items[i].variable == work->dot && work->dot != work->lanes)
            work->extents.items[i].bound = piece_dot(planner, piece).length;
    work->is_skipped = leaf_is_idle(planner->arena, planner->tree, piece->leaf);
    const Index *live = work->is_skipped ? index_constant(planner->affine, 0) : domain.live;
    nest_add(planner, block, NEST_STEP, piece->leaf, live)->work = work;
    if (rounding)
        plan_node(planner, rounding, facts, block);
}
