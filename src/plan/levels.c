/* What one run of a body needs of the arrays that are fused into it. Working back from its last
 * leaf, each array's box is what its readers need. An array fused further in gets a box here too,
 * for the sake of what it reads, and its later boxes stay inside that one. */
#include "plan/level.h"

static void collect_pieces(Level *level, const Node *node)
{
    if (node->kind == NODE_LEAF)
        VEC_PUSH(level->planner->arena, level->pieces, map_get(&level->planner->pieces, node));
    EACH (child, node->body)
        collect_pieces(level, child);
}

Need *level_need(Level *level, const Array *array)
{
    const void *key = array->group ? (const void *)array->group : array;
    Need *need = map_get(&level->needs, key);
    if (!need) {
        need = NEW(level->planner->arena, Need);
        map_put(&level->needs, key, need);
    }
    return need;
}

bool level_narrows(const Level *level, const Group *group)
{
    return group && (level->node->kind == NODE_LOOP || !group_is_kept(group)) &&
           node_within(tree_placement(level->planner->tree, group)->home, level->node);
}

static void add_read(void *context, const Expr *read, Domain domain)
{
    Level *level = context;
    const Array *array = read->array;
    bool narrows = array->group != level->reader && level_narrows(level, array->group);
    if (!narrows && !array_left_by(array) && !level_fetches(level, array))
        return;
    Need *need = level_need(level, array);
    /* On a GPU a block on a causal diagonal keeps all its rows, so that its arrays' tiles line up.
     */
    if (narrows && level->planner->target->gpu && level->node->loop.online.source &&
        domain.conditions.count &&
        ((const Reach *)map_get(&level->planner->reaches, array->group))->bounded) {
        domain.conditions = (Indexes){0};
        need->loose = true;
    }
    need_add(need, level->facts, array, read->operands, domain, NULL);
}

static void add_follower_reads(Level *level, const Piece *piece)
{
    const Follower *follower = piece->follower;
    const Expr *parts[] = {follower->leader, follower->rate, follower->factor, follower->divisor};
    Domain domain = piece_domain(level->planner, piece, level->facts, 0);
    for (int i = 0; i < COUNT_OF(parts); i++)
        expr_visit_reads(parts[i], domain, add_read, level);
}

static void add_accumulators(Level *level, const Piece *piece)
{
    const Definition *definition = piece->definition;
    EACH (array, definition->group->arrays)
        if (level_fetches(level, array))
            need_add(level_need(level, array), level->facts, array, definition->subscripts,
                     piece_domain(level->planner, piece, level->facts, definition->steps.count),
                     NULL);
}

int64_t level_span(const Level *level, Hull hull)
{
    const Planner *planner = level->planner;
    return hull.least && hull.most
               ? constant_bound(planner, level->facts,
                                index_sub(planner->affine, hull.most, hull.least))
               : INT64_MAX;
}

/* Clipping can hide from the prover that a hull is short, and then that is said outright. */
Hull level_clip(const Level *level, Hull hull, Hull outer)
{
    Affine *affine = level->planner->affine;
    Hull clipped = hull_intersect(affine, level->facts, hull, outer);
    int64_t length = level_span(level, hull);
    if (length < level_span(level, clipped))
        clipped.most = index_min(affine, clipped.most, index_offset(affine, clipped.least, length));
    return clipped;
}

bool level_rises(const Level *level, const Index *index)
{
    Affine *affine = level->planner->affine;
    const Index *counter = level->loop->counter, *next = index_offset(affine, counter, 1);
    if (index_never_falls(affine, level->facts, index, counter))
        return true;
    const Facts *facts =
        facts_assume(affine, level->facts, index_offset(affine, next, 1), level->loop->count);
    return facts_prove(affine, facts, index, level_at(level, index, next));
}

const Index *level_at(const Level *level, const Index *index, const Index *iteration)
{
    const Index *counter = level->loop->counter;
    return index_atom(counter) ? index_substitute(level->planner->affine, index, counter, iteration)
                               : index;
}

bool level_moves(const Level *level, const Hull *hulls, int count)
{
    const Index *counter = level->loop->counter;
    for (int i = 0; i < count; i++)
        if ((hulls[i].least && index_uses(hulls[i].least, counter)) ||
            (hulls[i].most && index_uses(hulls[i].most, counter)))
            return true;
    return false;
}

static void narrow_box(Level *level, const Group *group, Reach *reach, const StepTile *tile)
{
    Planner *planner = level->planner;
    Affine *affine = planner->affine;
    const Array *first = group->arrays.items[0];
    const Need *need = level_need(level, first);
    const Index *zero = index_constant(affine, 0);
    Box outer = reach->box, box = {first->rank, NEW_ARRAY(planner->arena, Interval, first->rank),
                                   need->hulls ? need->live : zero};
    bool clips = reach->bounded && need->loose;
    reach->swept = 1 + sliding_sweep(level, group, need);
    clips |= group_is_kept(group);
    for (int i = 0; i < box.rank; i++) {
        Hull hull = need->hulls ? need->hulls[i] : (Hull){zero, zero};
        if (i == reach->swept - 1) {
            hull = sweep_window(level, group, i, interval_hull(affine, outer.intervals[i]));
        } else if (need->hulls && !tree_is_pure_in(planner->tree, group, i)) {
            hull = interval_hull(affine, outer.intervals[i]);
        } else if (need->hulls && reach->bounded && (clips || !hull.least || !hull.most)) {
            hull = level_clip(level, hull, interval_hull(affine, outer.intervals[i]));
        } else if (!hull.least || !hull.most) {
            planner_refuse(planner, first->span,
                           "%s includes the padding of %s, and subscript %d of a read of it has no "
                           "provable range",
                           first->name, first->origin->name, i)
                ->help = "clamp the subscript in the algorithm, or do without the copy";
            hull = (Hull){zero, zero};
        }
        box.intervals[i] = hull_interval(affine, hull);
    }
    if (clips || (reach->bounded && need->masked))
        box.live = live_both(affine, level->facts, box.live, outer.live);
    if (tile)
        step_tile_narrow(level, tile, first, &box, outer);
    if (group_is_kept(group))
        check_cover(level, first, tree_placement(planner->tree, group)->fused, box, outer,
                    level->loop->parallel);
    reach->box = box;
    reach->bounded = true;
}

static void find_boxes(Level *level)
{
    Planner *planner = level->planner;
    level->needs = (Map){.arena = planner->arena};
    for (int i = level->pieces.count - 1; i >= 0; i--) {
        Piece *piece = level->pieces.items[i];
        const Group *group = level->reader = piece->definition->group;
        Reach *reach = map_get(&planner->reaches, group);
        bool narrowed = level_narrows(level, group);
        bool is_last = piece->definition->number == group->definitions.count - 1;
        if (narrowed && is_last) {
            const Ring *ring = map_get(&level->rings, group);
            const StepTile *tile = level_step_tile(level, piece->leaf);
            if (ring)
                slide_box(level, reach, *ring);
            else if (tile && group_is_kept(group))
                step_tile_narrow(level, tile, group->arrays.items[0], &reach->box, reach->box);
            else
                narrow_box(level, group, reach, tile);
        }
        Box box = reach->box;
        if (reach->wanted)
            box.live = live_both(planner->affine, level->facts, box.live, reach->wanted);
        if (narrowed || level->node->kind == NODE_ROOT)
            piece_set_box(planner, piece, level->facts, box);
        if (narrowed && reach->swept && is_last)
            piece_follow_box(planner, piece, reach->swept - 1);
        if (piece->box.live->range.most <= 0)
            continue;
        definition_visit_reads(piece->definition, piece_domain(planner, piece, level->facts, 0),
                               piece->steps, add_read, level);
        if (piece->follower)
            add_follower_reads(level, piece);
        if (!narrowed && piece->definition->combine != COMBINE_NONE)
            add_accumulators(level, piece);
    }
}

/* Makes room for the group if this is its home, and finds whether it slides. */
static void house_group(Level *level, Piece *piece)
{
    Planner *planner = level->planner;
    const Group *group = piece->definition->group;
    const Placement *placement = tree_placement(planner->tree, group);
    Reach *reach = map_get(&planner->reaches, group);
    if (level->node->kind == NODE_ROOT)
        reach->whole = reach->box;
    if (placement->home != level->node)
        return;
    const Ring *ring =
        placement->slide.source && level->loop ? find_ring(level, placement, reach) : NULL;
    if (ring)
        map_put(&level->rings, group, ring);
    EACH (array, group->arrays)
        if (array->kind == ARRAY_INTERMEDIATE && !map_get(&planner->plan->storages, array))
            storage_add(planner, ring ? &level->loop->rings : level->block, level->facts, array,
                        placement, reach->box, reach->whole, ring ? ring->dimension : -1);
    plan_search_state(planner, piece, level->facts, level->block, reach->whole);
}

void plan_level(Planner *planner, const Node *node, Nest *loop, const Facts *facts, Block *block)
{
    if (!map_get(&planner->homes, node))
        return;
    Level level = {planner, node, loop, facts, block, .rings = {.arena = planner->arena}};
    level.tiles = level.rings;
    collect_pieces(&level, node);
    find_boxes(&level);
    plan_prefetches(&level);
    house_states(planner, node, facts, block);
    EACH (piece, level.pieces) {
        if (node->kind == NODE_ROOT) {
            Domain domain = piece_domain(planner, piece, facts, piece->definition->steps.count);
            map_put(&planner->plan->domains, piece->leaf,
                    arena_copy(planner->arena, &domain, sizeof domain));
        }
        if (piece->definition->number == 0)
            house_group(&level, piece);
    }
    /* Each window was judged without sliding. What feeds only the new parts shrinks with them. */
    if (level.rings.count)
        find_boxes(&level);
}
