/* A step loop inside a tile loop. Along each batch axis, all its arrays take the hull of what the
 * iteration reads of its last values. Along any other dimension its states stay as they were. */
#include "plan/batch.h"
#include "plan/level.h"

struct StepTile {
    Batch batch;
    Map hulls; /* by BatchAxis */
};

void step_tile_narrow(const Level *level, const StepTile *tile, const Array *array, Box *box,
                      Box outer)
{
    Affine *affine = level->planner->affine;
    box->intervals = COPY_ARRAY(level->planner->arena, Interval, box->intervals, box->rank);
    for (int d = 0; d < box->rank; d++) {
        const BatchAxis *axis = batch_axis(&tile->batch, array, d);
        const Hull *hull = axis ? map_get(&tile->hulls, axis) : NULL;
        if (hull)
            box->intervals[d] = hull_interval(
                affine, level_clip(level, *hull, interval_hull(affine, outer.intervals[d])));
    }
}

static void add_need(Level *level, StepTile *tile, const Array *last)
{
    const Need *need = level_need(level, last);
    for (int d = 0; need->hulls && d < last->rank; d++) {
        const BatchAxis *axis = batch_axis(&tile->batch, last, d);
        if (!axis)
            continue;
        const Hull *before = map_get(&tile->hulls, axis);
        Hull hull = before
                        ? hull_union(level->planner->affine, level->facts, *before, need->hulls[d])
                        : need->hulls[d];
        map_put(&tile->hulls, axis, COPY_ARRAY(level->planner->arena, Hull, &hull, 1));
    }
}

/* Two tiles that overlapped in an inout would advance the overlap twice. */
static void check_state(const Level *level, const StepTile *tile, const State *state)
{
    const Planner *planner = level->planner;
    const Array *argument = state_argument(state);
    if (!argument && !tile->batch.has_checks)
        return;
    Box outer = state_box(planner, state->next), box = outer;
    step_tile_narrow(level, tile, state->next, &box, outer);
    check_cover(level, state->last, tree_placement(planner->tree, state->next->group)->fused, box,
                outer, argument && (level->loop->parallel || argument == state->start));
}

const StepTile *level_step_tile(Level *level, const Node *leaf)
{
    Planner *planner = level->planner;
    const Array *array = leaf->leaf.definition->group->arrays.items[0];
    const Node *steps = NULL;
    if (array->state && array == array->state->start)
        leaf = tree_repeat(planner->tree, array->state->repeat);
    for (const Node *node = leaf; node != level->node; node = node->parent)
        steps = node->repeat ? node : steps;
    if (!steps || level->node->kind != NODE_LOOP)
        return NULL;
    StepTile *tile = map_get(&level->tiles, steps);
    if (tile)
        return tile;
    tile = NEW(planner->arena, StepTile);
    *tile = (StepTile){batch_find(planner->arena, planner->pool, planner->tree, steps),
                       {.arena = planner->arena}};
    map_put(&level->tiles, steps, tile);
    EACH (state, steps->repeat->states)
        add_need(level, tile, state->last);
    EACH (state, steps->repeat->states)
        check_state(level, tile, state);
    return tile;
}
