/* Sliding windows. One that moves down is one that moves up, with its coordinates negated. */
#include "plan/level.h"
#include "plan/order.h"

static Hull oriented(Affine *affine, Hull hull, bool reverse)
{
    return reverse ? (Hull){index_scale(affine, hull.most, -1), index_scale(affine, hull.least, -1)}
                   : hull;
}

static bool find_sweep(const Level *level, const Group *group, int dimension, Sweep *sweep)
{
    const Planner *planner = level->planner;
    return placement_sweep(planner->arena, tree_placement(planner->tree, group), dimension, sweep);
}

/* A pure dimension that moves is the one to slide, and the swept one then stays whole. */
int sliding_sweep(const Level *level, const Group *group, const Need *need)
{
    const Placement *placement = tree_placement(level->planner->tree, group);
    if (!placement->slide.source || placement->home != level->node || !level->loop ||
        !need->hulls || level->planner->target->gpu)
        return -1;
    int found = -1;
    for (int i = 0; i < group->arrays.items[0]->rank; i++) {
        if (!level_moves(level, &need->hulls[i], 1))
            continue;
        if (tree_is_pure_in(level->planner->tree, group, i))
            return -1;
        if (found < 0 && find_sweep(level, group, i, &(Sweep){0}))
            found = i;
    }
    return found;
}

/* A sweep skips nothing, so an iteration holds what is needed, all since the end of the one before,
 * and what that reads back. Where that has no bound, it holds all from the start. */
Hull sweep_window(const Level *level, const Group *group, int dimension, Hull whole)
{
    Affine *affine = level->planner->affine;
    const Need *need = map_get(&level->needs, group);
    Sweep sweep;
    find_sweep(level, group, dimension, &sweep);
    Hull needed = oriented(affine, level_clip(level, need->hulls[dimension], whole), sweep.reverse);
    const Index *counter = level->loop->counter, *last = needed.most;
    const Index *start = oriented(affine, whole, sweep.reverse).least;
    const Index *first = level_at(level, last, index_constant(affine, 0));
    const Index *before = level_at(level, last, index_offset(affine, counter, -1));
    int64_t gain = level_span(level, (Hull){before, last});
    int64_t span = int_max(level_span(level, needed), level_span(level, (Hull){start, first}));
    bool skips = index_uses(need->live, counter) &&
                 !facts_prove(affine, level->facts, index_constant(affine, 1), need->live);
    if (gain != INT64_MAX && span != INT64_MAX && !skips)
        start = index_max(affine, start,
                          index_offset(affine, last, -int_max(span, gain + sweep.lookback - 1)));
    return oriented(affine, (Hull){start, last}, sweep.reverse);
}

static bool never_turns(const Level *level, Hull hull, bool reverse)
{
    hull = oriented(level->planner->affine, hull, reverse);
    return level_rises(level, hull.least) && level_rises(level, hull.most);
}

/* Also finds which way it goes. */
static const char *why_no_slide(const Level *level, const Placement *placement, const Reach *reach,
                                Ring *ring)
{
    EACH (digit, placement->digits)
        if (digit.dimension == ring->dimension && (digit.divisor != 1 || digit.modulus))
            return "`pack` splits the dimension that moves";
    Hull hull = interval_hull(level->planner->affine, reach->box.intervals[ring->dimension]);
    Sweep sweep;
    bool sweeps = reach->swept && find_sweep(level, placement->group, ring->dimension, &sweep);
    ring->reverse = sweeps ? sweep.reverse : !never_turns(level, hull, false);
    if (never_turns(level, hull, ring->reverse))
        return NULL;
    return sweeps ? "the part that is needed may move against its last update"
                  : "the part that is needed may move back and forth";
}

const Ring *find_ring(const Level *level, const Placement *placement, const Reach *reach)
{
    Planner *planner = level->planner;
    const Definition *first = placement->group->definitions.items[0];
    const char *name = placement->group->arrays.items[0]->name, *loop = level->node->loop.name;
    const Variable *moving = NULL;
    Ring ring = {0};
    for (int i = 0; i < reach->box.rank; i++) {
        Hull hull = interval_hull(planner->affine, reach->box.intervals[i]);
        if (!level_moves(level, &hull, 1))
            continue;
        const Variable *variable = definition_pure_variable(first, i);
        if (moving) {
            planner_refuse(planner, placement->slide,
                           "%s cannot slide along %s: both %s and %s move with the loop", name,
                           loop, moving->name, variable->name)
                ->help = "slide along a loop that moves just one dimension";
            return NULL;
        }
        moving = variable;
        ring.dimension = i;
    }
    if (!moving) {
        /* With one iteration at most, nothing can move, and nothing is computed twice. */
        if (index_atom(level->loop->counter) && reach->box.live->range.most > 0)
            planner_refuse(planner, placement->slide,
                           "%s cannot slide along %s: every iteration needs the same part of it",
                           name, loop)
                ->help = "fuse it into a loop further out, where it is computed once";
        return NULL;
    }
    const char *reason = why_no_slide(level, placement, reach, &ring);
    if (!reason)
        return COPY_ARRAY(planner->arena, Ring, &ring, 1);
    Problem *problem = planner_refuse(planner, placement->slide, "%s cannot slide along %s: %s",
                                      name, loop, reason);
    problem->cause = moving->span;
    problem->note = arena_format(planner->arena, "%s is the dimension that moves", moving->name);
    problem->help = "without `slide`, each iteration computes all that it needs";
    return NULL;
}

void slide_box(Level *level, Reach *reach, Ring ring)
{
    Planner *planner = level->planner;
    Affine *affine = planner->affine;
    Box *box = &reach->box;
    const Index *reached = index_symbol(
        affine, "reached", (Range){-2 * MAX_COORDINATE, MAX_COORDINATE + ring.reverse}, NULL);
    Hull window =
        oriented(affine, interval_hull(affine, box->intervals[ring.dimension]), ring.reverse);
    const Index *end = index_offset(affine, window.most, 1);
    VEC_PUSH(planner->arena, level->loop->slides,
             (Slide){reached, end, box_occupied(affine, level->facts, *box)});
    window.least = index_max(affine, window.least, reached);
    box->intervals = COPY_ARRAY(planner->arena, Interval, box->intervals, box->rank);
    box->intervals[ring.dimension] = hull_interval(affine, oriented(affine, window, ring.reverse));
}
