/* An output that is fused into a loop is computed only where its readers need it, so at each loop
 * around it they must between them need all of it. */
#include "plan/level.h"

/* What holds before the loop, if there is anything to cover. */
static const Facts *facts_outside(const Level *level, Box outer)
{
    Affine *affine = level->planner->affine;
    const Facts *facts = level->loop->outside;
    const Index *one = index_constant(affine, 1);
    facts = facts_assume(affine, facts, one, outer.live);
    for (int i = 0; i < outer.rank; i++)
        facts = facts_assume(affine, facts, one, interval_extent(affine, outer.intervals[i]));
    return facts;
}

/* Whether the intervals run from one end of `whole` to the other with no gap, and if `once` with
 * no overlap. */
static bool tiles_interval(const Level *level, const Facts *outside, Interval part, Interval whole,
                           bool once)
{
    Affine *affine = level->planner->affine;
    const Nest *loop = level->loop;
    const Index *next = index_offset(affine, loop->counter, 1);
    const Index *first = level_at(level, part.start, index_constant(affine, 0));
    const Index *last = level_at(level, part.end, index_offset(affine, loop->count, -1));
    const Index *following = level_at(level, part.start, next);
    const Facts *between =
        facts_assume(affine, level->facts, index_offset(affine, next, 1), loop->count);
    return facts_prove(affine, outside, first, whole.start) &&
           facts_prove(affine, outside, whole.end, last) &&
           facts_prove(affine, between, following, part.end) &&
           (!once ||
            (facts_prove(affine, between, part.end, following) && level_rises(level, part.start)));
}

static bool covers(const Level *level, Box box, Box outer, bool once)
{
    Affine *affine = level->planner->affine;
    const Nest *loop = level->loop;
    const Index *one = index_constant(affine, 1);
    const Facts *outside = facts_outside(level, outer), *inside = level->facts;
    for (const Facts *fact = outside; fact != loop->outside; fact = fact->rest)
        inside = facts_assume(affine, inside, index_constant(affine, 0), fact->nonnegative);
    EACH (cut, level->node->loop.cuts)
        if (cut.variable->kind != VARIABLE_PURE)
            return false;
    if (!facts_prove(affine, outside, one, loop->live) ||
        !facts_prove(affine, outside, one, loop->count) ||
        !facts_prove(affine, inside, one, box.live))
        return false;
    int moving = 0;
    for (int i = 0; i < box.rank; i++) {
        Interval part = box.intervals[i], whole = outer.intervals[i];
        Hull hull = interval_hull(affine, part);
        bool moves = level_moves(level, &hull, 1);
        moving += moves;
        if (moves ? !tiles_interval(level, outside, part, whole, once)
                  : !facts_prove(affine, inside, part.start, whole.start) ||
                        !facts_prove(affine, inside, whole.end, part.end))
            return false;
    }
    return moving == 1 || (moving == 0 && (!once || !index_atom(loop->counter)));
}

void check_cover(const Level *level, const Array *array, Span fused, Box box, Box outer, bool once)
{
    if (covers(level, box, outer, once))
        return;
    if (array_left_by(array)) {
        Problem *problem = planner_refuse(
            level->planner, fused, "the iterations of %s may not compute %s of %s",
            level->node->loop.name, once ? "just once each element" : "all", array->name);
        problem->cause = array->span;
        problem->note = state_argument(array->state) ? "all of it goes to the caller's memory"
                                                     : "a step may fail the call anywhere in it";
        return;
    }
    Problem *problem = planner_refuse(
        level->planner, fused,
        "%s is %s, and cannot be fused: the iterations of %s may not read %s", array->name,
        array->state ? "a next value" : "an output", level->node->loop.name,
        once ? "each of its elements just once" : "all of it");
    problem->cause = array->span;
    problem->note = arena_format(level->planner->arena, "all of %s goes to the %s", array->name,
                                 array->state ? "next step" : "caller's memory");
    problem->help =
        arena_format(level->planner->arena,
                     "its readers can have one of their own: again = clone %s", array->name);
}
