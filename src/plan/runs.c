/* Long sums (program/runs.h). The totals of their runs are an array of f64 that lasts as long as
 * the outermost loop over steps, and a loop further in ends a run every so many iterations.
 *
 * If the schedule keeps the order of the steps, runs end just where the language says, whatever the
 * tiles. If not, they end once a run's worth has been added to any one accumulator. Both rest on
 * the lanes, so the walk only notes the loops, and the choice is made after it.
 *
 * In the loops of `online`, totals are relative to the maximum as it was when a run last ended, and
 * are repaired in f64 at the next. Loops inside a block have totals of their own. */
#include "plan/order.h"
#include "plan/planner.h"

enum {
    MOST_STACK_TOTALS = 1024,
    MATRIX_STEPS = 16 /* that a GPU's matrix units add up before they round */
};

/* A piece as it was at some point of the walk. */
typedef struct {
    Piece piece;
    const Facts *facts;
    bool in_grid;
} Snapshot;

struct StepLoop {
    StepLoop *outer;
    Nest *nest;
    Cut cut;
    Interval whole;
    const Work *work; /* as the walk leaves it */
    Snapshot outside, inside;

    /* Found afterwards. */
    StepLoop *first;        /* the outermost loop that has the same accumulators */
    Arrays totals;          /* of that one: by target, or NULL for an integer */
    const Array *reference; /* and of a follower, the maximum that those are relative to */
    int64_t adds;           /* at most how many an iteration makes to one accumulator */
    bool has_inner;         /* loop that may end runs */
    bool ends_runs;         /* or one around it does */
    int64_t span;           /* at most how many values of the run variable an iteration has */
};

/* Whether a sum is long */

static const Index *cap_count(Planner *planner, const Index *count)
{
    Affine *affine = planner->affine;
    const Index *most = index_constant(affine, planner->plan->bounds->runs.short_steps + 1);
    return count ? index_min(affine, index_max(affine, count, index_constant(affine, 0)), most)
                 : most;
}

/* Positive if the product of the extents, where NULL has no bound, makes a sum long. */
static const Index *product_is_long(Planner *planner, const Index *const *extents, int count)
{
    const Index *product = index_constant(planner->affine, 1);
    for (int i = 0; i < count; i++)
        product =
            cap_count(planner, index_mul(planner->affine, product, cap_count(planner, extents[i])));
    return index_offset(planner->affine, product, -planner->plan->bounds->runs.short_steps);
}

/* The steps are counted before the loop, so what their ranges read must exist by then. */
static void check_countable(Planner *planner, const Piece *piece, Exprs parts, const Node *loop)
{
    EACH (part, parts) {
        const Group *group = part->kind == EXPR_READ ? part->array->group : NULL;
        const Placement *placement = group ? tree_placement(planner->tree, group) : NULL;
        if (!placement || !node_within(placement->home, loop))
            continue;
        Problem *problem = planner_refuse(
            planner, placement->fused.source ? placement->fused : loop->span,
            "%s cannot be computed inside %s: it says how long the sum of %s is", part->array->name,
            loop->loop.name, definition_label(planner->arena, piece->definition));
        problem->cause = piece->definition->span;
        problem->note = "a long sum is taken in runs, so its steps are counted first";
        problem->help = "fuse it into a loop further out";
    }
}

/* Has the loop work out `element` once, if that is the same all over the box. */
static void measure_longness(Planner *planner, const Piece *piece, Domain domain, Nest *loop,
                             Longness *longness)
{
    ExprPool *pool = planner->pool;
    const Expr *flag = expr_convert(pool, OPERATION_CONVERT, TYPE_INDEX, longness->element);
    Measure measure = {{NULL, expr_index(pool, 0), flag}, .live = domain.live};
    EACH (variable, piece->definition->pure) {
        if (!expr_uses(planner->arena, flag, variable))
            continue;
        Hull hull = domain_variable(domain, variable);
        if (hull.least != hull.most)
            return;
        VEC_PUSH(planner->arena, measure.points,
                 (Extent){variable, hull_interval(planner->affine, hull), 1});
    }
    longness->in_box = index_symbol(planner->affine, "long", (Range){0, 1}, NULL);
    longness->element = expr_bool(pool, true);
    measure.result = (Interval){index_constant(planner->affine, 0), longness->in_box};
    VEC_PUSH(planner->arena, loop->measures, measure);
}

void find_longness(Planner *planner, Piece *piece, const Facts *facts, Nest *loop)
{
    const Definition *definition = piece->definition;
    if (!definition->is_float_sum || piece->stepping)
        return;
    Affine *affine = planner->affine;
    int count = definition->steps.count;
    Domain domain = piece_domain(planner, piece, facts, count);
    const Index *extents[MAX_RANK], *bounds[MAX_RANK];
    EACH (step, definition->steps) {
        extents[step_at] = hull_extent(affine, domain_variable(domain, step.variable));
        bounds[step_at] =
            extents[step_at] ? invariant_bound(planner, domain.facts, extents[step_at]) : NULL;
    }
    const Index *in_call = product_is_long(planner, bounds, count);
    if (in_call->range.most <= 0)
        return;

    Step *steps = NEW_ARRAY(planner->arena, Step, count);
    EACH (step, definition->steps)
        steps[step_at] = step_defined(planner->pool, step);
    const Expr *element =
        steps_exceed(planner->pool, steps, count, planner->plan->bounds->runs.short_steps);
    Longness *longness = NEW(planner->arena, Longness);
    if (element->invariant) {
        in_call = translate(planner->translator,
                            expr_convert(planner->pool, OPERATION_CONVERT, TYPE_INDEX, element));
        *longness = (Longness){in_call, in_call, expr_bool(planner->pool, true)};
    } else {
        *longness = (Longness){in_call, product_is_long(planner, extents, count), element};
        Exprs parts = {0};
        expr_collect(element, &(Map){.arena = planner->arena}, &parts);
        check_countable(planner, piece, parts, loop->node);
        bool is_costly = element->has_read;
        EACH (part, parts)
            is_costly |= part->kind == EXPR_REDUCE;
        if (is_costly)
            measure_longness(planner, piece, piece_domain(planner, piece, facts, 0), loop,
                             longness);
    }
    piece->longness = longness;
}

/* Noting loops */

static Snapshot snapshot_take(const Planner *planner, const Piece *piece, const Facts *facts)
{
    return (Snapshot){piece_copy(planner, piece), facts, planner->in_grid};
}

StepLoop *step_loop_open(Planner *planner, Piece *piece, const Facts *facts, Nest *loop, Cut cut,
                         Interval whole)
{
    StepLoop *step_loop = NEW(planner->arena, StepLoop);
    *step_loop = (StepLoop){
        piece->step_loop, loop, cut, whole, piece->work, snapshot_take(planner, piece, facts)};
    VEC_PUSH(planner->arena, planner->step_loops, step_loop);
    piece->step_loop = loop->node->loop.split.source ? NULL : step_loop;
    return step_loop;
}

void step_loop_enter(Planner *planner, StepLoop *loop, const Piece *piece, const Facts *facts)
{
    loop->inside = snapshot_take(planner, piece, facts);
}

/* The code for totals */

/* What is to be done with the totals, and when. */
typedef struct {
    NestKind kind;
    const Index *position;
    int64_t period;
    const Expr *at_step; /* if not NULL, only for the elements whose present step passes this */
} Action;

static const Expr *action_filter(Planner *planner, const Piece *piece, Action action)
{
    /* All of a follower's totals must keep up with their reference. */
    if (action.kind == NEST_CLEAR_TOTALS || piece->follower)
        return expr_bool(planner->pool, true);
    return action.at_step
               ? expr_binary(planner->pool, OPERATION_AND, piece->longness->element, action.at_step)
               : piece->longness->element;
}

/* The action on a target that is in memory. */
static const Node *action_leaf(Planner *planner, const Piece *piece, Action action,
                               const Array *target, const Array *totals, const Array *reference)
{
    ExprPool *pool = planner->pool;
    const Array *arrays[] = {action.kind == NEST_TAKE_TOTALS ? target : totals, target};
    int count = action.kind == NEST_END_RUN ? 2 : 1;
    Arrays targets = {COPY_ARRAY(planner->arena, const Array *, arrays, count), count, count};
    Definition *definition = own_definition(planner, piece, targets);
    const Expr *run = own_read(planner, piece, definition, target);
    run = expr_convert(pool, OPERATION_CONVERT, TYPE_F64, run);
    const Expr *total = own_read(planner, piece, definition, totals);
    total = reference ? online_repair(planner, piece, total, reference, NULL) : total;
    total = expr_binary(pool, OPERATION_ADD, total, run);
    Scalar none = combine_neutral(COMBINE_SUM, TYPE_F64);
    const Expr *values[2];
    values[0] = action.kind == NEST_CLEAR_TOTALS
                    ? expr_constant(pool, TYPE_F64, none)
                    : expr_convert(pool, OPERATION_CONVERT, arrays[0]->type, total);
    values[1] = expr_constant(pool, target->type, none);
    definition->values = COPY_ARRAY(planner->arena, const Expr *, values, count);
    definition->filter = action_filter(planner, piece, action);
    if (!expr_is_true(definition->filter)) /* its store leaves some elements as they are */
        ((Storage *)map_get(&planner->plan->storages, target))->overwritten = false;
    definition->span = runs_span(piece->definition);
    if (action.at_step)
        definition->steps = piece->definition->steps;
    const Node *nodes = own_nodes(planner, piece, definition, targets);
    Piece *own = own_piece(planner, nodes);
    for (int i = 0; i < definition->steps.count; i++) {
        own->steps[i] = piece->steps[i];
        own->measured[i] = piece->measured[i];
    }
    return nodes;
}

static void add_code(Planner *planner, const StepLoop *loop, RunCodes *codes, Action action)
{
    Affine *affine = planner->affine;
    const Snapshot *at = action.kind == NEST_END_RUN ? &loop->inside : &loop->outside;
    Piece piece = at->piece;
    RunCode code = {piece.longness->in_box, action.position, action.period};
    const Index *one = index_constant(affine, 1);
    if (piece.accumulating) {
        int steps = piece.definition->steps.count;
        Nest *nest =
            nest_add(planner, &code.body, action.kind, piece.leaf,
                     action.at_step ? piece_domain(planner, &piece, at->facts, steps).live : one);
        nest->work = loop->work;
        nest->totals = loop->first->totals;
        nest->filter = action_filter(planner, &piece, action);
        nest->at_step = action.at_step;
    }
    if (action.kind == NEST_END_RUN && piece.untouched)
        piece.box.live =
            live_both(affine, NULL, piece.box.live, index_sub(affine, one, piece.untouched));
    planner->in_grid = at->in_grid;
    const Array *reference = loop->first->reference;
    EACH (totals, loop->first->totals) {
        const Array *target = piece.work->targets.items[totals_at];
        if (totals && !piece.accumulating && piece.box.live->range.most > 0)
            plan_node(planner, action_leaf(planner, &piece, action, target, totals, reference),
                      at->facts, &code.body);
    }
    if (reference && action.kind != NEST_TAKE_TOTALS)
        plan_node(planner, online_remember(planner, piece.leader, reference), at->facts,
                  &code.body);
    VEC_PUSH(planner->arena, *codes, code);
}

static void end_runs(Planner *planner, StepLoop *loop, const Index *position, int64_t period,
                     const Expr *at_step)
{
    add_code(planner, loop, &loop->nest->each, (Action){NEST_END_RUN, position, period, at_step});
    loop->ends_runs = true;
}

static const Array *totals_array(Planner *planner, const StepLoop *loop, const Array *target)
{
    Affine *affine = planner->affine;
    const Piece *piece = &loop->outside.piece;
    if (piece->accumulating)
        return own_name(planner, target, "total", TYPE_F64, target->rank);
    Box box = piece->box, whole = piece->reach->whole;
    if (piece->work->part) {
        Interval part = {piece->work->part, index_offset(affine, piece->work->part, 1)};
        box = box_prepend(planner, box, part);
        whole = box_prepend(planner, whole, part);
    }
    planner->in_grid = loop->outside.in_grid;
    const Array *totals =
        own_array(planner, &(Block){0}, loop->outside.facts, target, "total", TYPE_F64, box, whole);

    /* A call with no long sum should not have to ask for memory. */
    Storage *storage = map_get(&planner->plan->storages, totals);
    Range elements = range_point(1);
    for (int i = 0; i < box.rank; i++)
        elements = range_mul(elements, storage->extents[i]->range);
    if (planner->target->gpu)
        return totals;
    const Index *is_long = index_max(affine, piece->longness->in_call, index_constant(affine, 0));
    if (elements.most <= MOST_STACK_TOTALS && elements.least == elements.most)
        storage->place = PLACE_STACK;
    else
        storage->extents[0] = index_mul(affine, storage->extents[0], is_long);
    return totals;
}

static void add_totals(Planner *planner, StepLoop *loop)
{
    const Piece *piece = &loop->outside.piece;
    EACH (target, piece->work->targets)
        VEC_PUSH(planner->arena, loop->totals,
                 scalar_type_is_float(target->type) ? totals_array(planner, loop, target) : NULL);
    EACH (totals, loop->totals)
        VEC_PUSH(planner->arena, loop->nest->totals, totals);
    if (loop->nest->node->loop.online.source) {
        loop->reference =
            online_reference(planner, piece->leader, loop->outside.facts, &(Block){0});
        VEC_PUSH(planner->arena, loop->nest->totals, loop->reference);
    }
    const Index *zero = index_constant(planner->affine, 0);
    add_code(planner, loop, &loop->nest->before, (Action){NEST_CLEAR_TOTALS, zero, 1});
    add_code(planner, loop, &loop->nest->after, (Action){NEST_TAKE_TOTALS, zero, 1});
    Plan *plan = planner->plan;
    plan->has_long_sums = index_max(planner->affine, plan->has_long_sums, piece->longness->in_call);
}

/* Steps in their written order */

/* The run variable's first value, or in reverse the one before; NULL unless all the box shares it.
 */
static const Index *find_origin(Planner *planner, const StepLoop *loop, int run)
{
    const Piece *piece = &loop->outside.piece;
    Step step = piece->definition->steps.items[run];
    if (piece->run_origin || step_reads(step))
        return piece->run_origin;
    const Index *origin =
        translate(planner->translator, step.variable->reverse ? step.end : step.start);
    Hull hull = domain_hull(piece_domain(planner, piece, loop->outside.facts, run), origin);
    return hull.least == hull.most ? hull.least : NULL;
}

/* If no tile of this loop over the run variable straddles two runs, it ends them. */
static void end_whole_runs(Planner *planner, StepLoop *loop, int run)
{
    Affine *affine = planner->affine;
    const Variable *variable = loop->cut.variable;
    int64_t length = run_length(planner->plan->bounds->runs, variable);
    const Index *origin = find_origin(planner, loop, run);
    if (!origin || length % loop->cut.size)
        return;
    const Index *size = index_constant(affine, loop->cut.size);
    const Index *done = variable->reverse ? index_sub(affine, origin, loop->whole.end)
                                          : index_sub(affine, loop->whole.start, origin);
    if (facts_simplify(affine, loop->inside.facts, index_mod(affine, done, size)) !=
        index_constant(affine, 0))
        return;
    end_runs(planner, loop, index_add(affine, loop->nest->counter, index_div(affine, done, size)),
             length / loop->cut.size, NULL);
}

/* With no such loop, as where the range starts elsewhere for each lane, every step has to look. */
static void end_runs_at_steps(Planner *planner, StepLoop *loop, int run)
{
    const Definition *definition = loop->outside.piece.definition;
    const Expr *starts =
        steps_start_run(planner->pool, planner->plan->bounds->runs, definition->steps.items + run,
                        definition->steps.count - run);
    end_runs(planner, loop, index_constant(planner->affine, 0), 1, starts);
}

static void follow_in_order(Planner *planner, StepLoop *loop)
{
    const Piece *piece = &loop->outside.piece;
    int run = 0;
    while (!piece->definition->steps.items[run].variable->run_weight)
        run++;
    int64_t span = loop->outer ? loop->outer->span
                               : step_bound(planner->plan, piece->leaf,
                                            piece->leaf->leaf.definition->steps.items[run]);
    /* A loop that does not cut the variable may stand outside those over earlier ones. */
    bool cuts = loop->cut.variable->run_weight && loop->cut.size < span;
    loop->span = cuts ? loop->cut.size : span;
    if (!loop->outer)
        add_totals(planner, loop);
    if (cuts && !loop->ends_runs)
        end_whole_runs(planner, loop, run);
    if (!loop->has_inner && !loop->ends_runs)
        end_runs_at_steps(planner, loop, run);
}

/* Steps in any other order */

static int64_t adds_in_all(const Planner *planner, const StepLoop *loop)
{
    int64_t count = constant_bound(planner, loop->outside.facts, loop->nest->count);
    return int_product(count, loop->adds);
}

/* Lanes along steps are joined when they leave the registers, and partial results by a sum of their
 * own. Either way the loops further out have other accumulators. */
static void count_adds(const Planner *planner, StepLoop *loop)
{
    const Work *work = loop->work;
    StepLoop *outer = loop->outer;
    bool splits = loop->nest->node->loop.split.source;
    loop->adds = splits ? 1 : int_max(loop->adds, 1);
    EACH (extent, work->extents)
        if (extent.variable == work->dot && !loop->has_inner && !splits)
            loop->adds =
                int_max(loop->adds, work->product ? (extent.bound + MATRIX_STEPS - 1) / MATRIX_STEPS
                                                  : extent.bound);
    if (outer && work->lanes && work->lanes->kind == VARIABLE_STEP && !splits &&
        loop->outside.piece.accumulating && !outer->outside.piece.accumulating) {
        loop->outer = NULL;
    } else if (outer) {
        outer->adds = int_max(outer->adds, adds_in_all(planner, loop));
        if (outer->nest->node->loop.online.source && !loop->nest->node->loop.online.source)
            loop->outer = NULL;
        else
            outer->has_inner |= !splits;
    }
}

static void follow_out_of_order(Planner *planner, StepLoop *loop)
{
    int64_t most = planner->plan->bounds->runs.run_steps;
    loop->ends_runs |= loop->nest->node->loop.split.source != NULL ||
                       (!loop->outer && adds_in_all(planner, loop) <= most);
    if (!loop->outer && !loop->ends_runs)
        add_totals(planner, loop);
    if (loop->ends_runs || (loop->adds > most && loop->has_inner))
        return;
    end_runs(planner, loop, loop->nest->counter,
             most / int_round_to_power(int_min(loop->adds, most)), NULL);
}

void plan_runs(Planner *planner)
{
    planner->plan->has_long_sums = index_constant(planner->affine, 0);
    for (int i = planner->step_loops.count - 1; i >= 0; i--)
        count_adds(planner, planner->step_loops.items[i]);
    EACH (loop, planner->step_loops) {
        const Node *leaf = loop->cut.leaf;
        loop->first = loop->outer ? loop->outer->first : loop;
        loop->ends_runs = loop->outer && loop->outer->ends_runs;
        if (leaf->id < 0 || leaf_disorders(planner->arena, planner->plan, leaf).count)
            follow_out_of_order(planner, loop);
        else
            follow_in_order(planner, loop);
    }
}
