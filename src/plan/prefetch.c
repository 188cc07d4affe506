/* What an iteration asks the cache for: the box that a later one reads. */
#include "plan/level.h"

bool level_fetches(const Level *level, const Array *array)
{
    EACH (prefetch, level->planner->tree->prefetches)
        if (prefetch.loop == level->node && prefetch.array == array)
            return true;
    return false;
}

/* If the window moves forwards along one dimension, the iteration before has fetched all but its
 * leading part. */
static void drop_overlap(const Level *level, const Hull *hulls, Box *box, int64_t *bounds)
{
    Affine *affine = level->planner->affine;
    const Index *counter = level->loop->counter;
    int moving = -1;
    for (int i = 0; i < box->rank; i++) {
        if (!level_moves(level, &hulls[i], 1))
            continue;
        if (moving >= 0)
            return;
        moving = i;
    }
    if (moving < 0 || !level_rises(level, hulls[moving].least))
        return;
    Interval *interval = &box->intervals[moving];
    const Index *done =
        index_substitute(affine, interval->end, counter, index_offset(affine, counter, -1));
    int64_t gain =
        constant_bound(level->planner, level->facts, index_sub(affine, interval->end, done));
    if (gain < bounds[moving]) {
        interval->start = done;
        bounds[moving] = gain;
    }
}

static void add_fetch(Level *level, Prefetch prefetch)
{
    Planner *planner = level->planner;
    Affine *affine = planner->affine;
    const Array *array = prefetch.array;
    const Need *need = level_need(level, array);
    if (level_narrows(level, array->group)) {
        planner_refuse(planner, prefetch.span,
                       "%s is computed inside %s, so a later iteration's part does not exist yet",
                       array->name, level->node->loop.name);
        return;
    }
    const Index *counter = level->loop->counter,
                *later = index_offset(affine, counter, prefetch.ahead);
    Box box = {array->rank, NEW_ARRAY(planner->arena, Interval, array->rank),
               index_sub(affine, level->loop->count, later)};
    int64_t *bounds = NEW_ARRAY(planner->arena, int64_t, array->rank);
    for (int i = 0; need->hulls && i < array->rank; i++) {
        Hull hull = need->hulls[i];
        int64_t span = level_span(level, hull);
        bounds[i] = span == INT64_MAX ? span : span + 1;
        if (!hull.least || !hull.most) {
            planner_refuse(planner, prefetch.span,
                           "there is no telling what a later iteration reads of %s: subscript %d "
                           "rests on data",
                           array->name, i);
            return;
        }
        hull = (Hull){index_substitute(affine, hull.least, counter, later),
                      index_substitute(affine, hull.most, counter, later)};
        box.intervals[i] = hull_interval(affine, hull);
    }
    if (need->hulls && index_atom(counter) && !level_moves(level, need->hulls, array->rank)) {
        planner_refuse(
            planner, prefetch.span,
            "%s cannot be prefetched at %s: every iteration may read the same part of it",
            array->name, level->node->loop.name)
            ->help = array->pad == PAD_WRAP
                         ? "`pad wrap` may lead anywhere in the array; do without the prefetch"
                         : "prefetch it at a loop that moves through it";
    } else if (need->hulls) {
        drop_overlap(level, need->hulls, &box, bounds);
        box.live = live_both(affine, level->facts, box.live,
                             index_substitute(affine, need->live, counter, later));
        VEC_PUSH(planner->arena, level->block->fetches,
                 (Fetch){array, box, bounds, index_atom(counter) ? 0 : prefetch.ahead});
    }
}

void plan_prefetches(Level *level)
{
    EACH (prefetch, level->planner->tree->prefetches)
        if (prefetch.loop == level->node)
            add_fetch(level, prefetch);
}
