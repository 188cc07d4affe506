/* Loops: how many iterations each has, and the piece that each iteration takes of its leaves. */
#include "plan/division.h"

Nest *nest_add(Planner *planner, Block *block, NestKind kind, const Node *node, const Index *live)
{
    Nest *nest = NEW(planner->arena, Nest);
    *nest = (Nest){kind, node, live};
    VEC_PUSH(planner->arena, block->nests, nest);
    return nest;
}

Node *loop_around(Planner *planner, const Node *inner, const Node *leaf, const Variable *variable,
                  int64_t size)
{
    Node *loop = NEW(planner->arena, Node);
    *loop = (Node){NODE_LOOP, -1, leaf->leaf.definition->span, .loop = {variable->name}};
    VEC_PUSH(planner->arena, loop->body, (Node *)inner);
    VEC_PUSH(planner->arena, loop->loop.cuts, (Cut){(Node *)leaf, variable, size});
    return loop;
}

/* The variables that a range uses; false unless each has just one value here. */
static bool range_points(Planner *planner, Domain domain, Step step, const Definition *definition,
                         Extents *points)
{
    Map seen = {.arena = planner->arena};
    Exprs parts = {0};
    expr_collect(step.start, &seen, &parts);
    expr_collect(step.end, &seen, &parts);
    Variables variables = definition->pure;
    variables.capacity = variables.count;
    EACH (other, definition->steps)
        VEC_PUSH(planner->arena, variables, other.variable);
    EACH (variable, variables) {
        if (!map_get(&seen, expr_variable(planner->pool, variable)))
            continue;
        Hull hull = domain_variable(domain, variable);
        if (!hull.least || hull.least != hull.most)
            return false;
        VEC_PUSH(planner->arena, *points,
                 (Extent){variable, hull_interval(planner->affine, hull), 1});
    }
    return true;
}

static const Index *measured_symbol(Planner *planner, const char *name, const Expr *expr)
{
    return index_symbol(planner->affine, name, translate(planner->translator, expr)->range, NULL);
}

/* What is left of a step's range. A range that rests on data, or whose ends are not known as forms,
 * is worked out before its first loop. */
static Interval step_interval(Planner *planner, Piece *piece, int number, const Facts *facts,
                              Nest *nest)
{
    Step step = piece->definition->steps.items[number];
    Domain before = piece_domain(planner, piece, facts, number);
    piece->box.live = before.live;
    Domain after = domain_step(before, step, piece->steps[number]);
    Hull hull = domain_variable(after, step.variable);
    /* Even at one point, a hull is no better than the forms of the ends, and may be far longer. */
    bool is_exact = after.conditions.count == before.conditions.count;
    bool bounded = hull.least && hull.most, from_data = step_reads(step);
    if (piece->measured[number])
        return hull_interval(planner->affine, piece->steps[number]);
    if (bounded && !from_data && is_exact)
        return hull_interval(planner->affine, hull);

    Measure measure = {step, .live = before.live};
    if (range_points(planner, before, step, piece->definition, &measure.points)) {
        measure.result = (Interval){measured_symbol(planner, "first", step.start),
                                    measured_symbol(planner, "limit", step.end)};
        VEC_PUSH(planner->arena, nest->measures, measure);
        piece->measured[number] = true;
        if (step.variable->run_weight)
            piece->run_origin = step.variable->reverse ? measure.result.end : measure.result.start;
        return hull_interval(planner->affine,
                             hull_intersect(planner->affine, facts, piece->steps[number],
                                            interval_hull(planner->affine, measure.result)));
    }
    if (bounded && (!from_data || nest->node->id < 0))
        return hull_interval(planner->affine, hull);
    Problem *problem = planner_refuse(planner, nest->node->span,
                                      "the range of %s depends on data, so it can be tiled only "
                                      "inside size-1 tiles of the variables that it uses",
                                      step.variable->name);
    problem->cause = step.variable->span;
    problem->note = "this is the range";
    problem->help = "tile those variables by 1 first";
    return (Interval){before.live, before.live};
}

/* The dimension that a loop cuts of a group, or -1 if it cuts only a step. A diagonal update's
 * variable stands for several. */
static int cut_dimension(const Planner *planner, const Node *loop, Cut cut)
{
    const Piece *piece = map_get(&planner->pieces, cut.leaf);
    EACH (other, loop->loop.cuts) {
        const Piece *sibling = map_get(&planner->pieces, other.leaf);
        if (sibling->definition->group == piece->definition->group &&
            other.variable->kind == VARIABLE_PURE)
            return piece_dimension(sibling, other.variable);
    }
    return -1;
}

/* A loop around all of an array's definitions runs the way that the last of them does. */
static bool runs_in_reverse(const Node *loop, Cut cut)
{
    EACH (other, loop->loop.cuts)
        if (other.variable->reverse &&
            other.leaf->leaf.definition->group == cut.leaf->leaf.definition->group)
            return true;
    return false;
}

static const Index *divided_extent(Affine *affine, const Division *division)
{
    return index_add(affine, interval_extent(affine, division->whole), division->lead);
}

static Division divide(Planner *planner, Nest *nest, Cut cut, const Facts *facts)
{
    Division division = {cut, map_get(&planner->pieces, cut.leaf)};
    if (division.piece->narrow_loop == nest->node)
        division.cut.size = cut.size = 1;
    division.dimension = cut_dimension(planner, nest->node, cut);
    division.reverse = runs_in_reverse(nest->node, cut);
    division.sweeps = division.dimension >= 0 && cut.variable->kind == VARIABLE_STEP;
    division.step = division.sweeps ? -1 : piece_step_number(division.piece, cut.variable);
    if (division.step >= 0) {
        division.whole = step_interval(planner, division.piece, division.step, facts, nest);
    } else {
        division.whole = division.piece->box.intervals[division.dimension];
    }
    division_align(planner, nest, &division);
    const Index *extent = divided_extent(planner->affine, &division);
    const Facts *needed = facts_assume(planner->affine, facts, index_constant(planner->affine, 1),
                                       division.piece->box.live);
    if (facts_prove(planner->affine, needed, extent, index_constant(planner->affine, cut.size)) &&
        facts_prove(planner->affine, needed, index_constant(planner->affine, 1), extent))
        division.count = index_constant(planner->affine, 1);
    else
        division.count = index_ceil_div(planner->affine, extent, cut.size);
    return division;
}

/* The part of the interval that the counter's iteration takes. */
static Interval take_part(Planner *planner, const Nest *nest, const Division *division,
                          const Facts *facts)
{
    Affine *affine = planner->affine;
    Interval whole = division->whole;
    int64_t size = division->cut.size;
    const Index *extent = interval_extent(affine, whole), *width = index_constant(affine, size);
    const Index *offset = index_scale(affine, nest->counter, size);
    if (division->shifts && index_atom(nest->counter)) {
        if (division->lead->range.most)
            offset = index_max(affine, index_sub(affine, offset, division->lead),
                               index_constant(affine, 0));
        width = facts_simplify(affine, facts, index_min(affine, width, extent));
        offset = facts_simplify(affine, facts,
                                index_min(affine, offset, index_sub(affine, extent, width)));
        const Index *start = index_add(affine, whole.start, offset);
        return (Interval){start, index_add(affine, start, width)};
    }
    if (division->reverse) {
        const Index *end = index_sub(affine, whole.end, offset),
                    *start = index_sub(affine, end, width);
        return (Interval){
            size == 1 ? start
                      : facts_simplify(affine, facts, index_max(affine, start, whole.start)),
            end};
    }
    const Index *start = index_add(affine, whole.start, offset),
                *end = index_add(affine, start, width);
    if (nest->peel.lead) {
        start = index_max(affine, index_sub(affine, start, division->lead), whole.start);
        end = index_sub(affine, end, division->lead);
    }
    return (Interval){
        start, size == 1 ? end : facts_simplify(affine, facts, index_min(affine, end, whole.end))};
}

static void apply_division(Planner *planner, const Nest *nest, const Division *division,
                           const Facts *facts)
{
    Affine *affine = planner->affine;
    Piece *piece = division->piece;
    Interval part = take_part(planner, nest, division, facts);
    /* In a loop with several cuts, this one may have run out. */
    const Index *left = index_add_scaled(affine, interval_extent(affine, division->whole),
                                         -division->cut.size, nest->counter);
    piece->box.live = nest->node->loop.cuts.count == 1
                          ? index_constant(affine, 1)
                          : live_both(affine, facts, piece->box.live, left);
    if (division->step >= 0) {
        piece->steps[division->step] = interval_hull(affine, part);
        piece->stepping = true;
        return;
    }
    piece_note_bound(piece, division->cut.variable, division->cut.size);
    for (int i = 0; i < piece->box.rank; i++) {
        Interval *interval = &piece->box.intervals[i];
        bool twin = definition_pure_variable(piece->definition, i) == division->cut.variable &&
                    interval->start == division->whole.start &&
                    interval->end == division->whole.end;
        if (i == division->dimension || twin)
            *interval = part;
    }
    if (division->sweeps)
        piece_follow_box(planner, piece, division->dimension);
}

static bool is_step_loop_of(const Node *loop, const Node *leaf)
{
    const Cut *cut = loop_cut(loop, leaf);
    return cut && loop->loop.cuts.count == 1 && cut->variable->kind == VARIABLE_STEP &&
           !loop->loop.split.source && !loop->loop.parallel.source;
}

/* Whether there are only loops over the leaf's steps from this one down. */
static bool only_steps_remain(const Node *loop, const Node *leaf)
{
    if (loop->id >= 0)
        for (const Node *inner = leaf->parent; inner != loop; inner = inner->parent)
            if (!is_step_loop_of(inner, leaf))
                return false;
    return is_step_loop_of(loop, leaf);
}

/* Whether the loop's first iteration can start each tile from the identity, and so save a pass. */
static bool starts_afresh(const Planner *planner, const Node *loop, const Piece *piece,
                          const Facts *facts)
{
    return piece->untouched && !planner->target->gpu && is_step_loop_of(loop, piece->leaf) &&
           piece_step_number(piece, loop->loop.cuts.items[0].variable) == 0 &&
           piece_can_accumulate(planner, piece, facts);
}

/* Then the identity is stored on its own only if there is no iteration. */
static void plan_fresh_start(Planner *planner, const Nest *nest, Piece *piece, const Facts *facts,
                             Block *block)
{
    Affine *affine = planner->affine;
    const Index *one = index_constant(affine, 1), *before = piece->untouched;
    piece->untouched = live_both(affine, NULL, before, index_sub(affine, one, nest->count));
    plan_fill(planner, piece, facts, block);
    piece->untouched = live_both(affine, NULL, before, index_sub(affine, one, nest->counter));
}

/* Before a loop over steps, the results move into registers or else must exist in memory. Returns
 * the block that the loop goes into, and appends the leaves that must follow it. */
static Block *prepare_steps(Planner *planner, const Node *loop, const Facts **facts, Block *block,
                            Sequels *sequels)
{
    EACH (cut, loop->loop.cuts) {
        Piece *piece = map_get(&planner->pieces, cut.leaf);
        if (cut.variable->kind != VARIABLE_STEP || piece->accumulating)
            continue;
        if (!piece->stepping && piece->definition->is_float_sum)
            piece_pin(planner, piece, *facts);
        bool on_host = planner->target->gpu && !planner->in_grid;
        if (!on_host && piece_is_one_tile(planner, piece, *facts) &&
            only_steps_remain(loop, cut.leaf) && piece_can_accumulate(planner, piece, *facts))
            return accumulate_open(planner, piece, facts, block);
        const Node *rounding =
            loop->loop.split.source ? NULL : plan_wide_targets(planner, piece, *facts, block);
        if (rounding)
            VEC_PUSH(planner->arena, *sequels, rounding);
        if (piece->untouched && !starts_afresh(planner, loop, piece, *facts))
            plan_fill(planner, piece, *facts, block);
    }
    return block;
}

static const Index *bound_count(Planner *planner, const Division *division, const Facts *facts)
{
    enum { MOST_IDLE_ITERATIONS = 64 };
    const Index *whole = interval_extent(planner->affine, division->whole),
                *extent = invariant_bound(planner, facts, whole);
    if (whole->level <= 0 && extent && extent->constant / division->cut.size > MOST_IDLE_ITERATIONS)
        extent = whole;
    const Domain *all = map_get(&planner->plan->domains, division->cut.leaf);
    if (!extent && all)
        extent = hull_extent(planner->affine, domain_variable(*all, division->cut.variable));
    return extent ? index_ceil_div(planner->affine, extent, division->cut.size) : NULL;
}

static void plan_unroll(Planner *planner, Nest *nest, const Facts *facts)
{
    const Loop *loop = &nest->node->loop;
    nest->unroll = loop->unroll_factor ? loop->unroll_factor
                                       : int_max(constant_bound(planner, facts, nest->count), 1);
    if (nest->unroll == INT64_MAX)
        planner_refuse(planner, loop->unroll,
                       "%s cannot be unrolled in full: its count, %s, has no constant bound",
                       loop->name, index_text(planner->affine, nest->count))
            ->help =
            arena_format(planner->arena, "unroll it by a factor: unroll %s by 4", loop->name);
    else if (nest->unroll > MOST_UNROLLED / planner->unrolled)
        planner_refuse(
            planner, loop->unroll,
            "unrolling %s would make more than %d copies of its body, which is the limit",
            loop->name, MOST_UNROLLED)
            ->help = "unroll by a smaller factor";
    else
        planner->unrolled *= nest->unroll;
}

typedef VEC(Division) Divisions;

static Divisions count_iterations(Planner *planner, Nest *nest, const Facts *facts)
{
    Affine *affine = planner->affine;
    Divisions divisions = {0};
    EACH (cut, nest->node->loop.cuts) {
        if (cut_at > 0 && nest->node->loop.online.source) { /* it takes the leader's blocks */
            Division same = divisions.items[0];
            same.cut = cut;
            same.piece = map_get(&planner->pieces, cut.leaf);
            VEC_PUSH(planner->arena, divisions, same);
            continue;
        }
        Division division = divide(planner, nest, cut, facts);
        const Index *live = division.piece->box.live,
                    *most = nest->parallel ? bound_count(planner, &division, facts) : NULL;
        bool first = cut_at == 0;
        nest->live = first ? live : live_either(affine, facts, nest->live, live);
        nest->count = first ? division.count : index_max(affine, nest->count, division.count);
        nest->most_count = first ? most
                                 : hull_union(affine, facts, (Hull){most, most},
                                              (Hull){nest->most_count, nest->most_count})
                                       .most;
        VEC_PUSH(planner->arena, divisions, division);
    }
    nest->live = live_both(affine, facts, nest->live, index_constant(affine, 1));
    return divisions;
}

static void plan_body(Planner *planner, Nest *nest, LoopKind kind, const Facts *facts)
{
    const Node *node = nest->node;
    bool in_grid = planner->in_grid;
    int64_t shared_bytes = planner->shared_bytes;
    planner->in_grid |= planner->target->gpu && nest->parallel;
    plan_level(planner, node, nest, facts, &nest->body);
    planner->widens_grid = kind == LOOP_DEFAULT_GRID && node->body.count == 1 &&
                           !map_get(&planner->homes, node) && !node->loop.split.source;
    if (node->loop.online.source)
        online_plan_body(planner, node, facts, &nest->body);
    else
        EACH (child, node->body)
            plan_node(planner, child, facts, &nest->body);
    planner->in_grid = in_grid;
    planner->widens_grid = false;
    planner->shared_bytes = shared_bytes;
}

void plan_loop(Planner *planner, const Node *node, const Facts *facts, Block *block)
{
    Affine *affine = planner->affine;
    const Index *zero = index_constant(affine, 0), *one = index_constant(affine, 1);
    LoopKind kind = loop_kind(planner, node, facts);
    planner->widens_grid = false;
    if (kind == LOOP_IN_ONE_BLOCK) {
        plan_in_one_block(planner, node, facts, block);
        return;
    }
    Sequels joins = {0}, endings = {0};
    bool online = node->loop.online.source, splits = node->loop.split.source;
    if (online)
        online_open(planner, node, facts, block, &endings);
    else
        block = prepare_steps(planner, node, &facts, block, &endings);
    Nest *nest = nest_add(planner, block, NEST_LOOP, node, NULL);
    EACH (cut, node->loop.cuts)
        if (cut.variable->kind == VARIABLE_STEP)
            find_longness(planner, map_get(&planner->pieces, cut.leaf), facts, nest);
    nest->parallel = kind != LOOP_SERIAL;
    nest->outside = facts;
    Divisions divisions = count_iterations(planner, nest, facts);

    const Facts *inside = facts_assume(affine, facts, one, nest->live);
    nest->count = facts_simplify(affine, inside, nest->count);
    Wide most = facts_prove(affine, inside, nest->count, one) ? 1 : nest->count->range.most;
    nest->counter = index_symbol(affine, node->loop.name + (node->loop.name[0] == '%'),
                                 (Range){0, wide_max(most, 1) - 1}, NULL);
    int64_t unrolled = planner->unrolled;
    if (node->loop.unroll.source)
        plan_unroll(planner, nest, inside);
    inside = facts_assume_within(affine, facts_assume(affine, inside, one, nest->count),
                                 nest->counter, zero, nest->count);

    if (divisions.count == 1 || online) { /* the same, in the form that later proofs ask for */
        const Index *extent = divided_extent(affine, &divisions.items[0]);
        const Index *taken = index_scale(affine, nest->counter, divisions.items[0].cut.size);
        inside = facts_assume(affine, inside, index_offset(affine, taken, 1), extent);
    }

    if (online && splits)
        online_split(planner, nest, facts, block, divisions.items[0].count,
                     bound_count(planner, &divisions.items[0], facts), &joins);
    EACH (division, divisions) {
        Piece *piece = division.piece;
        bool over_steps = division.step >= 0;
        StepLoop *step_loop =
            over_steps && piece->longness
                ? step_loop_open(planner, piece, facts, nest, division.cut, division.whole)
                : NULL;
        if (over_steps && piece->untouched && !node->loop.split.source)
            plan_fresh_start(planner, nest, piece, facts, block);
        if (over_steps && splits && scatters_atomically(planner, piece, facts))
            piece->work->is_atomic = true;
        else if (over_steps && splits && !online)
            VEC_PUSH(planner->arena, joins,
                     plan_partials(planner, piece, facts, block, nest, division.count,
                                   bound_count(planner, &division, facts)));
        apply_division(planner, nest, &division, inside);
        if (step_loop)
            step_loop_enter(planner, step_loop, piece, inside);
    }
    plan_body(planner, nest, kind, inside);
    planner->unrolled = unrolled;
    EACH (join, joins)
        plan_node(planner, join, facts, block);
    EACH (ending, endings)
        plan_node(planner, ending, facts, block);
}

void plan_node(Planner *planner, const Node *node, const Facts *facts, Block *block)
{
    if (planner->problem->message || plan_with_ends(planner, node, facts, block))
        return;
    if (node->kind == NODE_LEAF)
        plan_leaf(planner, map_get(&planner->pieces, node), facts, block);
    else if (node->kind == NODE_REPEAT)
        plan_repeat(planner, node, facts, block);
    else if (!plan_with_edges(planner, node, facts, block))
        plan_loop(planner, node, facts, block);
}
