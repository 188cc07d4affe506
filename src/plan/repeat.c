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

/* If the steps have threads, so has a copy of the state. */
static const Node *copy_state(Planner *planner, const State *state, const Array *from,
                              const Array *to)
{
    enum { ROWS = 64, RUN = 1 << 16 };
    const Node *model = tree_placement(planner->tree, state->next->group)->leaves.items[0];
    Piece piece = *(const Piece *)map_get(&planner->pieces, model);
    piece.box = box_of_shape(planner->translator, to);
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
    const Node *loop = tree_repeat(planner->tree, state->repeat);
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
    Box box = box_of_shape(planner->translator, array);
    return storage_add(planner, block, facts, array, placement, box, box, -1);
}

static StateCopies house_inout(Planner *planner, const State *state, Block *block)
{
    if (choose_in_place(planner, state)) {
        storage_share(planner, storage_of(planner, state->start), state->next, NULL);
        return (StateCopies){0};
    }
    add_buffer(planner, block, planner->plan->facts, state->next, NULL);
    return (StateCopies){.out = copy_state(planner, state, state->next, state->start)};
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
    const Array *argument = !placement ? start : last->kind == ARRAY_OUTPUT ? last : NULL;
    bool in_place = !leader && choose_in_place(planner, state),
         keeps_start = start_outlives(planner, state);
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
    if (last != argument)
        storage_share(planner, holder, last, turn);
    if (placement && keeps_start)
        add_buffer(planner, block, facts, start, placement);
    else if (placement)
        storage_share(planner, holder, start, turn ? index_constant(affine, leader != NULL) : NULL);

    StateCopies copies = {0};
    if (placement ? keeps_start : has_own)
        copies.in = copy_state(planner, state, start, state->current);
    if (argument && has_own)
        copies.out = copy_state(planner, state, state->current, argument);
    return copies;
}

void house_states(Planner *planner, const Node *node, const Facts *facts, Block *block)
{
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

static void plan_copy(Planner *planner, const State *state, bool out, const Facts *facts,
                      Block *block)
{
    const StateCopies *copies = map_get(&planner->copies, state);
    if (copies && (out ? copies->out : copies->in))
        plan_node(planner, out ? copies->out : copies->in, facts, block);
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

void plan_repeat(Planner *planner, const Node *node, const Facts *facts, Block *block)
{
    const Repeat *repeat = node->repeat;
    EACH (state, repeat->states)
        plan_copy(planner, state, false, facts, block);
    Nest *nest = nest_add(planner, block, NEST_LOOP, node, index_constant(planner->affine, 1));
    nest->outside = facts;
    nest->turn = map_get(&planner->turns, repeat);
    const Facts *inside = count_steps(planner, nest, facts);
    map_put(&planner->times, repeat, nest->time);
    plan_level(planner, node, nest, inside, &nest->body);
    EACH (child, node->body)
        plan_node(planner, child, inside, &nest->body);
    map_put(&planner->times, repeat, NULL);
    EACH (state, repeat->states)
        if (state->last->kind == ARRAY_OUTPUT)
            plan_copy(planner, state, true, facts, block);
}

void plan_write_back(Planner *planner, Block *block)
{
    EACH (state, planner->plan->bounds->algorithm->states)
        if (state->start->kind == ARRAY_INOUT)
            plan_copy(planner, state, true, planner->plan->facts, block);
}
