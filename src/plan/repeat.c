/* Step loops, and the memory of their states.
 *
 * A state has one buffer. It holds one value if the next may overwrite the current (overwrite.h),
 * and is then the caller's own memory if it can be. Otherwise it holds two, which take turns. */
#include "analysis/need.h"
#include "analysis/steps.h"
#include "plan/overwrite.h"
#include "plan/planner.h"
#include "schedule/draft.h"

/* Leaves of the planner's own that move a state into its buffer and out of it; NULL for none. */
typedef struct {
    const Node *in, *out;
    bool waits; /* for the end of the call, since the caller's old values may still be read */
} StateCopies;

static Storage *storage_of(const Planner *planner, const Array *array)
{
    return map_get(&planner->plan->storages, array);
}

/* Gives the array a place in the holder's buffer. */
static void storage_share(Planner *planner, Storage *holder, const Array *array, const Index *turn)
{
    if (array == holder->array)
        return;
    const Placement *placement = array->group ? tree_placement(planner->tree, array->group) : NULL;
    Storage *storage = COPY_ARRAY(planner->arena, Storage, holder, 1);
    storage->array = array;
    storage->turn = turn;
    storage->stream = placement && placement->stream.source;
    VEC_PUSH(planner->arena, holder->sharers, array);
    map_put(&planner->plan->storages, array, storage);
}

static bool holds_parallel_loop(const Node *node)
{
    EACH (child, node->body)
        if (holds_parallel_loop(child))
            return true;
    return node->loop.parallel.source;
}

Box state_box(const Planner *planner, const Array *array)
{
    const Group *group = array->group ? array->group : array->state->next->group;
    Box box = ((const Reach *)map_get(&planner->reaches, group))->box;
    box.live = index_constant(planner->affine, 1);
    return box;
}

/* If the steps have threads, so has a copy of the state. */
static const Node *copy_state(Planner *planner, const State *state, const Array *from,
                              const Array *to)
{
    enum { ROWS = 64, RUN = 1 << 16 };
    const Node *model = tree_placement(planner->tree, state->next->group)->leaves.items[0];
    Piece piece = *(const Piece *)map_get(&planner->pieces, model);
    piece_set_box(planner, &piece, NULL, state_box(planner, state->next));
    const Node *nodes = own_conversion(
        planner, &piece, (Arrays){.items = &from, .count = 1},
        (Arrays){.items = COPY_ARRAY(planner->arena, const Array *, &to, 1), .count = 1});
    if (nodes->kind != NODE_LOOP || !holds_parallel_loop(tree_repeat(planner->tree, state->repeat)))
        return nodes;
    Cut cut = nodes->loop.cuts.items[0];
    Node *tasks = loop_around(planner, nodes, cut.leaf, cut.variable,
                              to->rank == 1   ? RUN
                              : to->rank == 2 ? ROWS
                                              : 1);
    ((Node *)nodes)->parent = tasks;
    tasks->loop.parallel = tasks->span;
    return tasks;
}

/* Whether a leaf reads the starting value once the loop has begun, as after `inline`. */
static bool start_outlives(const Planner *planner, const State *state)
{
    const Node *loop = node_branch(tree_home(planner->tree, state->start),
                                   tree_repeat(planner->tree, state->repeat));
    Nodes readers = tree_readers_of_array(planner->tree, state->start);
    EACH (reader, readers)
        if (!node_within(reader, loop->parent) ||
            node_position(node_branch(loop->parent, reader)) >= node_position(loop))
            return true;
    return false;
}

/* A last tile that moved back would advance the overlap twice. */
static void keep_tiles_apart(Planner *planner, const State *state)
{
    EACH (leaf, tree_placement(planner->tree, state->next->group)->leaves)
        for (const Node *loop = leaf->parent; loop->kind == NODE_LOOP; loop = loop->parent)
            map_put(&planner->unmoved, loop, loop);
}

static bool choose_in_place(Planner *planner, const State *state)
{
    const Placement *placement = tree_placement(planner->tree, state->next->group);
    const Node *obstacle = state_obstacle(planner->arena, planner->tree, state);
    if (obstacle && placement->in_place.source) {
        const Definition *definition = obstacle->leaf.definition;
        Problem *problem = planner_refuse(planner, placement->in_place, "%s cannot overwrite %s",
                                          state->next->name, state->current->name);
        problem->cause = definition->span;
        problem->note = arena_format(
            planner->arena, "%s may need elements of %s after they have been overwritten",
            definition_label(planner->arena, definition), state->current->name);
        problem->help = "without this line, both values are stored";
    }
    if (!obstacle)
        keep_tiles_apart(planner, state);
    return !obstacle;
}

static Storage *add_buffer(Planner *planner, Block *block, const Facts *facts, const Array *array,
                           const Placement *placement)
{
    return storage_add(planner, block, facts, array, placement, state_box(planner, array),
                       box_of_shape(planner->translator, array), -1);
}

static StateCopies house_inout(Planner *planner, const State *state, Block *block)
{
    if (choose_in_place(planner, state)) {
        storage_share(planner, storage_of(planner, state->start), state->next, NULL);
        return (StateCopies){0};
    }
    add_buffer(planner, block, planner->plan->facts, state->next, NULL);
    return (StateCopies){.out = copy_state(planner, state, state->next, state->start),
                         .waits = true};
}

/* Both values of a state of one dimension start at a cache line, as rows do. */
static void align_turns(const Planner *planner, Storage *storage)
{
    int64_t line = planner->target->cache_line_bytes / scalar_type_bytes(storage->array->type);
    if (storage->digits.count == 1 && storage->place != PLACE_REGISTERS && line > 1)
        storage->extents[0] = index_scale(
            planner->affine, index_ceil_div(planner->affine, storage->extents[0], line), line);
}

/* With a `leader`, which it trails, it takes the other turn in that one's buffer. */
static StateCopies house_state(Planner *planner, const State *state, const State *leader,
                               const Facts *facts, Block *block)
{
    Affine *affine = planner->affine;
    const Array *start = state->start, *last = state->last;
    const Placement *placement = start->group ? tree_placement(planner->tree, start->group) : NULL;
    const Array *argument = state_argument(state);
    const Node *parent = tree_repeat(planner->tree, state->repeat)->parent;
    bool in_place = !leader && choose_in_place(planner, state),
         is_apart = placement && placement->home != parent,
         keeps_start = is_apart || start_outlives(planner, state),
         waits = !placement && parent->kind != NODE_LOOP;
    if (!placement && !waits && keeps_start)
        planner_refuse(planner, tree_placement(planner->tree, state->next->group)->fused,
                       "the caller's %s is still read after a tile has overwritten it",
                       start->name);
    bool has_own = !argument || !in_place ||
                   (placement ? placement->digits.count || placement->store.source : keeps_start);
    const Index *turn = in_place ? NULL : map_get(&planner->turns, state->repeat);
    Storage *holder = leader    ? storage_of(planner, leader->current)
                      : has_own ? add_buffer(planner, block, facts, state->current, placement)
                                : storage_of(planner, argument);
    if (leader) {
        turn = index_sub(affine, index_constant(affine, 1), turn);
        keep_tiles_apart(planner, leader);
    } else if (turn) {
        holder->turn = turn;
        align_turns(planner, holder);
    }
    storage_share(planner, holder, state->current, turn);
    storage_share(planner, holder, state->next,
                  turn ? index_sub(affine, index_constant(affine, 1), turn) : NULL);
    if (state_zipped(planner->tree, state))
        storage_share(planner, holder, state_zipped(planner->tree, state),
                      storage_of(planner, state->next)->turn);
    if (last != argument)
        storage_share(planner, holder, last, turn);
    if (placement && keeps_start && !is_apart)
        add_buffer(planner, block, facts, start, placement);
    else if (placement && !keeps_start)
        storage_share(planner, holder, start, turn ? index_constant(affine, leader != NULL) : NULL);

    StateCopies copies = {.waits = waits};
    if (placement ? keeps_start : has_own)
        copies.in = copy_state(planner, state, start, state->current);
    else if (placement)
        read_start_directly(planner, state);
    if (argument && has_own)
        copies.out = copy_state(planner, state, state->current, argument);
    if (copies.out && write_output_directly(planner, state))
        own_piece(planner, copies.out)->box.live = repeat_is_idle(planner, state->repeat);
    return copies;
}

/* What stays behind when a step loop is fused: starts, and the other name of an argument. */
static void house_left_behind(Planner *planner, const Placement *placement, const Facts *facts,
                              Block *block)
{
    EACH (array, placement->group->arrays) {
        const State *state = array->state;
        if (array_is_state_argument(array))
            storage_share(planner, storage_of(planner, state_argument(array->origin->state)), array,
                          NULL);
        else if (state && array == state->start &&
                 tree_repeat(planner->tree, state->repeat)->parent != placement->home)
            add_buffer(planner, block, facts, array, placement);
    }
}

void house_states(Planner *planner, const Node *node, const Facts *facts, Block *block)
{
    EACH (placement, planner->tree->placements)
        if (placement->home == node)
            house_left_behind(planner, placement, facts, block);
    States states = planner->plan->bounds->algorithm->states;
    for (int at = 0; at < 2 * states.count; at++) {
        const State *state = states.items[at % states.count];
        const Repeat *repeat = state->repeat;
        if ((repeat ? tree_repeat(planner->tree, repeat)->parent : planner->tree->root) != node)
            continue;
        const State *leader = state_trailed(planner->arena, planner->tree, state);
        if ((leader != NULL) != (at >= states.count)) /* they wait for the second round */
            continue;
        if (repeat && !map_get(&planner->turns, repeat))
            map_put(&planner->turns, repeat,
                    index_symbol(planner->affine, "turn", (Range){0, 1}, NULL));
        StateCopies copies = repeat ? house_state(planner, state, leader, facts, block)
                                    : house_inout(planner, state, block);
        map_put(&planner->copies, state, COPY_ARRAY(planner->arena, StateCopies, &copies, 1));
    }
}

typedef enum { BEFORE_LOOP, AFTER_LOOP, AFTER_CALL } CopyTime;

static void plan_copies(Planner *planner, States states, CopyTime time, const Facts *facts,
                        Block *block)
{
    EACH (state, states) {
        const StateCopies *copies = map_get(&planner->copies, state);
        if (copies && time == BEFORE_LOOP && copies->in)
            plan_node(planner, copies->in, facts, block);
        if (copies && time == (copies->waits ? AFTER_CALL : AFTER_LOOP) && copies->out)
            plan_node(planner, copies->out, facts, block);
    }
}

/* Finds the nest's count and time, and returns what holds in an iteration. */
static const Facts *count_steps(Planner *planner, Nest *nest, const Facts *facts)
{
    Affine *affine = planner->affine;
    Step step = repeat_step(planner->translator, nest->node->repeat);
    Interval range = {translate(planner->translator, step.start)};
    range.end = translate(planner->translator, step.end);
    if (!step.start->invariant || !step.end->invariant) {
        range.start = index_symbol(affine, "first", range.start->range, NULL);
        range.end = index_symbol(affine, "limit", range.end->range, NULL);
        nest->range = range;
    }
    int64_t stride = nest->unroll = int_max(nest->node->loop.unroll_factor, 1);
    const Index *steps = interval_extent(affine, range);
    nest->count = index_ceil_div(affine, steps, stride);
    nest->counter = index_symbol(affine, step.variable->name,
                                 (Range){0, wide_max(nest->count->range.most, 2) - 1}, NULL);
    const Index *taken = index_scale(affine, nest->counter, stride);
    nest->time = step.variable->reverse
                     ? index_sub(affine, index_offset(affine, range.end, -1), taken)
                     : index_add(affine, range.start, taken);
    facts = facts_assume(affine, facts, index_constant(affine, 1), steps);
    return facts_assume(affine, facts, index_offset(affine, taken, 1), steps);
}

/* When the only definition of a next value, `if c then f else u` or the reverse, may change an
 * element. NULL if that is not known, or other arrays rest on its loops' extents. */
static const Expr *change_condition(Planner *planner, const State *state, const Node *leaf)
{
    const Definition *definition = ((const Piece *)map_get(&planner->pieces, leaf))->definition;
    const Expr *value = definition->values[0];
    if (!expr_is_operation(value, OPERATION_SELECT) || definition->group->arrays.count > 1 ||
        definition->group->definitions.count > 1)
        return NULL;
    const Node *steps = tree_repeat(planner->tree, state->repeat);
    Nodes leaves = {0};
    node_leaves(planner->arena, node_branch(steps, leaf), &leaves);
    EACH (other, leaves) {
        Exprs parts = definition_parts(planner->arena, other->leaf.definition);
        EACH (part, parts)
            if (part->kind == EXPR_CHECK ||
                (other != leaf && group_is_kept(other->leaf.definition->group)))
                return NULL;
    }
    if (placement_merged_loop(tree_placement(planner->tree, definition->group), steps))
        return NULL;
    const Expr *test = value->operands[0];
    return expr_is_element(value->operands[2], definition, state->current) ? test
           : expr_is_element(value->operands[1], definition, state->current)
               ? expr_unary(planner->pool, OPERATION_NOT, test)
               : NULL;
}

/* Where a state takes turns, the next value is written over that of the step before, so it is also
 * needed wherever that step changed anything; and in the first step, everywhere. */
static Hull widen_for_turns(Affine *affine, Hull hull, const Index *counter)
{
    const Index *before = index_offset(affine, counter, -1);
    const Index *first = index_scale(affine, index_min(affine, before, index_constant(affine, 0)),
                                     4 * MAX_COORDINATE);
    if (hull.least)
        hull.least = index_add(
            affine, first,
            index_min(affine, hull.least, index_substitute(affine, hull.least, counter, before)));
    if (hull.most)
        hull.most = index_sub(
            affine,
            index_max(affine, hull.most, index_substitute(affine, hull.most, counter, before)),
            first);
    return hull;
}

/* An end of a hull that follows the steps, and that arithmetic can take without overflow; or NULL.
 * A constant border is not worth the lost alignment. */
static const Index *moving_end(const Index *end, const Index *counter)
{
    return end && index_uses(end, counter) && end->range.least >= -2 * MAX_COORDINATE &&
                   end->range.most <= 2 * MAX_COORDINATE
               ? end
               : NULL;
}

/* Leaves out the part that this step does not change. */
static void skip_unchanged(Planner *planner, const State *state, const Nest *loop,
                           const Facts *facts)
{
    Affine *affine = planner->affine;
    const Node *leaf = tree_placement(planner->tree, state->next->group)->leaves.items[0];
    const Expr *changes = planner->target->gpu ? NULL : change_condition(planner, state, leaf);
    if (!changes || !index_atom(loop->counter) || loop->unroll > 1)
        return;
    Piece *piece = map_get(&planner->pieces, leaf);
    Domain domain = domain_assume(piece_domain(planner, piece, facts, 0), changes);
    Box box = piece->box;
    box.intervals = COPY_ARRAY(planner->arena, Interval, box.intervals, box.rank);
    EACH (variable, piece->definition->pure) {
        Hull hull = domain_hull(
            domain, translate(planner->translator, expr_variable(planner->pool, variable)));
        Interval *interval = &box.intervals[variable_at];
        hull = (Hull){moving_end(hull.least, loop->counter), moving_end(hull.most, loop->counter)};
        if (storage_of(planner, state->next)->turn)
            hull = widen_for_turns(affine, hull, loop->counter);
        if (hull.least)
            interval->start = index_max(affine, interval->start, hull.least);
        if (hull.most)
            interval->end = index_min(affine, interval->end, index_offset(affine, hull.most, 1));
        interval->start = facts_simplify(affine, facts, interval->start);
        interval->end = facts_simplify(affine, facts, interval->end);
    }
    piece_set_box(planner, piece, facts, box);
}

void plan_repeat(Planner *planner, const Node *node, const Facts *facts, Block *block)
{
    const Repeat *repeat = node->repeat;
    plan_copies(planner, repeat->states, BEFORE_LOOP, facts, block);
    Nest *nest = nest_add(planner, block, NEST_LOOP, node, index_constant(planner->affine, 1));
    planner->passes = nest;
    nest->outside = facts;
    nest->turn = map_get(&planner->turns, repeat);
    const Facts *inside = count_steps(planner, nest, facts);
    map_put(&planner->times, repeat, nest->time);
    EACH (state, repeat->states)
        skip_unchanged(planner, state, nest, inside);
    plan_level(planner, node, nest, inside, &nest->body);
    EACH (child, node->body)
        plan_node(planner, child, inside, &nest->body);
    map_put(&planner->times, repeat, NULL);
    plan_copies(planner, repeat->states, AFTER_LOOP, facts, block);
}

void plan_write_back(Planner *planner, Block *block)
{
    const Plan *plan = planner->plan;
    plan_copies(planner, plan->bounds->algorithm->states, AFTER_CALL, plan->facts, block);
}
