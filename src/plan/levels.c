/* What one run of a body needs of the arrays that are fused into it. Working back from its last
 * leaf, each array's box is what its readers need. An array fused further in gets a box here too,
 * for the sake of what it reads, and its later boxes stay inside that one. */
#include "analysis/need.h"
#include "plan/order.h"
#include "plan/planner.h"

typedef VEC(Piece *) Pieces;

typedef struct {
    Planner *planner;
    const Node *node;
    Nest *loop;
    const Facts *facts;
    Block *block;
    Pieces pieces; /* in running order */
    Map needs;     /* by group, or by array for an input */
    Map rings;     /* by group: the dimension that slides */
    const Group *reader;
} Level;

static void collect_pieces(Level *level, const Node *node)
{
    if (node->kind == NODE_LEAF)
        VEC_PUSH(level->planner->arena, level->pieces, map_get(&level->planner->pieces, node));
    EACH (child, node->body)
        collect_pieces(level, child);
}

static Need *level_need(Level *level, const Array *array)
{
    const void *key = array->group ? (const void *)array->group : array;
    Need *need = map_get(&level->needs, key);
    if (!need) {
        need = NEW(level->planner->arena, Need);
        map_put(&level->needs, key, need);
    }
    return need;
}

/* Whether the group's box depends on what this level reads. */
static bool is_narrowed(const Level *level, const Group *group)
{
    return group && !group_has_output(group) &&
           node_within(tree_placement(level->planner->tree, group)->home, level->node);
}

static bool is_fetched(const Level *level, const Array *array)
{
    EACH (prefetch, level->planner->tree->prefetches)
        if (prefetch.loop == level->node && prefetch.array == array)
            return true;
    return false;
}

static void add_read(void *context, const Expr *read, Domain domain)
{
    Level *level = context;
    const Array *array = read->array;
    if ((array->group != level->reader && is_narrowed(level, array->group)) ||
        is_fetched(level, array))
        need_add(level_need(level, array), level->facts, array, read->operands, domain, NULL);
}

static void add_accumulators(Level *level, const Piece *piece)
{
    const Definition *definition = piece->definition;
    EACH (array, definition->group->arrays)
        if (is_fetched(level, array))
            need_add(level_need(level, array), level->facts, array, definition->subscripts,
                     piece_domain(level->planner, piece, level->facts, definition->steps.count),
                     NULL);
}

static int64_t longest(const Level *level, Hull hull)
{
    const Planner *planner = level->planner;
    return hull.least && hull.most
               ? constant_bound(planner, level->facts,
                                index_sub(planner->affine, hull.most, hull.least))
               : INT64_MAX;
}

/* Clipping can hide from the prover that a hull is short, and then that is said outright. */
static Hull clip(const Level *level, Hull hull, Hull outer)
{
    Affine *affine = level->planner->affine;
    Hull clipped = hull_intersect(affine, level->facts, hull, outer);
    int64_t length = longest(level, hull);
    if (length < longest(level, clipped))
        clipped.most = index_min(affine, clipped.most, index_offset(affine, clipped.least, length));
    return clipped;
}

static bool never_moves_back(const Level *level, const Index *bound)
{
    Affine *affine = level->planner->affine;
    const Index *counter = level->loop->counter, *next = index_offset(affine, counter, 1);
    if (index_never_falls(affine, level->facts, bound, counter))
        return true;
    const Facts *facts =
        facts_assume(affine, level->facts, index_offset(affine, next, 1), level->loop->count);
    return facts_prove(affine, facts, bound, index_substitute(affine, bound, counter, next));
}

static bool hulls_move(const Hull *hulls, int count, const Index *counter)
{
    for (int i = 0; i < count; i++)
        if ((hulls[i].least && index_uses(hulls[i].least, counter)) ||
            (hulls[i].most && index_uses(hulls[i].most, counter)))
            return true;
    return false;
}

/* The dimension along which the group's last update sweeps forwards, if the group is to slide here
 * and no pure dimension of what is needed moves; else -1. */
static int sliding_sweep(const Level *level, const Group *group, const Need *need, Sweep *sweep)
{
    const Placement *placement = tree_placement(level->planner->tree, group);
    if (!placement->slide.source || placement->home != level->node || !level->loop ||
        !need->hulls || level->planner->target->gpu)
        return -1;
    int found = -1;
    for (int i = 0; i < group->arrays.items[0]->rank; i++) {
        if (!hulls_move(&need->hulls[i], 1, level->loop->counter))
            continue;
        if (group_is_pure_in(group, i))
            return -1;
        if (found < 0 && placement_sweep(level->planner->arena, placement, i, sweep) &&
            !sweep->reverse)
            found = i;
    }
    return found;
}

/* A sweep skips nothing, so an iteration holds what is needed, all since the end of the one before,
 * and what that reads back. Where that has no bound, it holds all from the start. */
static Hull sweep_window(const Level *level, Hull needed, Hull whole, int64_t lookback,
                         const Index *live)
{
    Affine *affine = level->planner->affine;
    const Index *counter = level->loop->counter, *last = needed.most;
    const Index *first = index_substitute(affine, last, counter, index_constant(affine, 0));
    const Index *before =
        index_substitute(affine, last, counter, index_offset(affine, counter, -1));
    int64_t gain = longest(level, (Hull){before, last});
    int64_t length = int_max(longest(level, needed), longest(level, (Hull){whole.least, first}));
    if (gain == INT64_MAX || length == INT64_MAX ||
        (index_uses(live, counter) &&
         !facts_prove(affine, level->facts, index_constant(affine, 1), live)))
        return (Hull){whole.least, last};
    length = int_max(length, gain + lookback - 1);
    return (Hull){index_max(affine, whole.least, index_offset(affine, last, -length)), last};
}

static void narrow_box(Level *level, const Group *group, Reach *reach)
{
    Planner *planner = level->planner;
    Affine *affine = planner->affine;
    const Array *first = group->arrays.items[0];
    const Need *need = level_need(level, first);
    const Index *zero = index_constant(affine, 0);
    Box outer = reach->box, box = {first->rank, NEW_ARRAY(planner->arena, Interval, first->rank),
                                   need->hulls ? need->live : zero};
    bool clips = reach->bounded && need->loose;
    Sweep sweep;
    reach->swept = 1 + sliding_sweep(level, group, need, &sweep);
    for (int i = 0; i < box.rank; i++) {
        Hull hull = need->hulls ? need->hulls[i] : (Hull){zero, zero};
        if (i == reach->swept - 1) {
            Hull whole = interval_hull(affine, outer.intervals[i]);
            hull = sweep_window(level, clip(level, hull, whole), whole, sweep.lookback, box.live);
        } else if (need->hulls && !group_is_pure_in(group, i)) {
            hull = interval_hull(affine, outer.intervals[i]);
        } else if (need->hulls && reach->bounded && (clips || !hull.least || !hull.most)) {
            hull = clip(level, hull, interval_hull(affine, outer.intervals[i]));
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
    if (clips)
        box.live = live_both(affine, level->facts, box.live, outer.live);
    reach->box = box;
    reach->bounded = true;
}

static const char *why_no_slide(const Level *level, const Placement *placement, Box box,
                                int dimension)
{
    EACH (digit, placement->digits)
        if (digit.dimension == dimension && (digit.divisor != 1 || digit.modulus))
            return "`pack` splits the dimension that moves";
    if (!never_moves_back(level, box.intervals[dimension].start) ||
        !never_moves_back(level, box.intervals[dimension].end))
        return "the part that is needed may move backwards";
    return NULL;
}

/* The one dimension of the box that moves with the loop; -1 after a problem. */
static int find_ring(const Level *level, const Placement *placement, Box box)
{
    Planner *planner = level->planner;
    const Definition *first = placement->group->definitions.items[0];
    const char *name = placement->group->arrays.items[0]->name, *loop = level->node->loop.name;
    const Variable *moving = NULL;
    int ring = -1;
    for (int i = 0; i < box.rank; i++) {
        if (!index_uses(box.intervals[i].start, level->loop->counter) &&
            !index_uses(box.intervals[i].end, level->loop->counter))
            continue;
        const Variable *variable = definition_pure_variable(first, i);
        if (moving) {
            planner_refuse(planner, placement->slide,
                           "%s cannot slide along %s: both %s and %s move with the loop", name,
                           loop, moving->name, variable->name)
                ->help = "slide along a loop that moves just one dimension";
            return -1;
        }
        moving = variable;
        ring = i;
    }
    if (!moving) {
        /* With one iteration at most, nothing can move, and nothing is computed twice. */
        if (index_atom(level->loop->counter) && box.live->range.most > 0)
            planner_refuse(planner, placement->slide,
                           "%s cannot slide along %s: every iteration needs the same part of it",
                           name, loop)
                ->help = "fuse it into a loop further out, where it is computed once";
        return -1;
    }
    const char *reason = why_no_slide(level, placement, box, ring);
    if (!reason)
        return ring;
    Problem *problem = planner_refuse(planner, placement->slide, "%s cannot slide along %s: %s",
                                      name, loop, reason);
    problem->cause = moving->span;
    problem->note = arena_format(planner->arena, "%s is the dimension that moves", moving->name);
    problem->help = "without `slide`, each iteration computes all that it needs";
    return -1;
}

/* Leaves out of the box what earlier iterations computed. */
static void slide_box(Level *level, Reach *reach, int ring)
{
    Planner *planner = level->planner;
    Affine *affine = planner->affine;
    Box *box = &reach->box;
    const Index *reached =
        index_symbol(affine, "reached", (Range){-2 * MAX_COORDINATE, MAX_COORDINATE}, NULL);
    VEC_PUSH(planner->arena, level->loop->slides,
             (Slide){reached, box->intervals[ring].end, box_occupied(affine, level->facts, *box)});
    box->intervals = COPY_ARRAY(planner->arena, Interval, box->intervals, box->rank);
    box->intervals[ring].start = index_max(affine, box->intervals[ring].start, reached);
}

static void find_boxes(Level *level)
{
    Planner *planner = level->planner;
    level->needs = (Map){.arena = planner->arena};
    for (int i = level->pieces.count - 1; i >= 0; i--) {
        Piece *piece = level->pieces.items[i];
        const Group *group = level->reader = piece->definition->group;
        Reach *reach = map_get(&planner->reaches, group);
        bool narrowed = is_narrowed(level, group);
        bool is_last = piece->definition->number == group->definitions.count - 1;
        if (narrowed && is_last) {
            const int *ring = map_get(&level->rings, group);
            if (ring)
                slide_box(level, reach, *ring);
            else
                narrow_box(level, group, reach);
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
        if (!narrowed && piece->definition->combine != COMBINE_NONE)
            add_accumulators(level, piece);
    }
}

/* If the window moves forwards along one dimension, the iteration before has fetched all but its
 * leading part. */
static void drop_overlap(const Level *level, const Hull *hulls, Box *box, int64_t *bounds)
{
    Affine *affine = level->planner->affine;
    const Index *counter = level->loop->counter;
    int moving = -1;
    for (int i = 0; i < box->rank; i++) {
        if (!hulls_move(&hulls[i], 1, counter))
            continue;
        if (moving >= 0)
            return;
        moving = i;
    }
    if (moving < 0 || !never_moves_back(level, hulls[moving].least))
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
    if (is_narrowed(level, array->group)) {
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
        int64_t span = longest(level, hull);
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
    if (need->hulls && index_atom(counter) && !hulls_move(need->hulls, array->rank, counter)) {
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
        VEC_PUSH(planner->arena, level->block->fetches, (Fetch){array, box, bounds});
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
    int ring =
        placement->slide.source && level->loop ? find_ring(level, placement, reach->box) : -1;
    if (ring >= 0)
        map_put(&level->rings, group, arena_copy(planner->arena, &ring, sizeof ring));
    EACH (array, group->arrays)
        if (array->kind == ARRAY_INTERMEDIATE)
            storage_add(planner, ring >= 0 ? &level->loop->rings : level->block, level->facts,
                        array, placement, reach->box, reach->whole, ring);
    plan_argmin_state(planner, piece, level->facts, level->block, reach->whole);
}

void plan_level(Planner *planner, const Node *node, Nest *loop, const Facts *facts, Block *block)
{
    if (!map_get(&planner->homes, node))
        return;
    Level level = {planner, node, loop, facts, block, .rings = {.arena = planner->arena}};
    collect_pieces(&level, node);
    find_boxes(&level);
    EACH (prefetch, planner->tree->prefetches)
        if (prefetch.loop == node)
            add_fetch(&level, prefetch);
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
