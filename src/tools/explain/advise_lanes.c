/* Advice on each leaf's vectors: none at all, lanes that do nothing, and sums that wait on
 * themselves. */
#include "analysis/scan.h"
#include "plan/order.h"
#include "tools/explain/findings.h"

#include <inttypes.h>
#include <math.h>

/* An addition takes about four cycles, in which a core could start that many more. */
enum { CHAINS_WANTED = 4, LONG_REDUCTION = 64 };

static const double BUSY_LANES = 0.7, MUCH_TIME = 0.25;

static double variable_length(const Explanation *explanation, const Work *work,
                              const Variable *variable)
{
    const LeafCoverage *visit = map_get(&explanation->counts->whole.by_work, work);
    EACH (extent, work->extents)
        if (extent.variable == variable)
            return range_length(visit->ranges[extent_at]);
    return 0;
}

static const Extent *find_extent(const Work *work, const Variable *variable)
{
    EACH (extent, work->extents)
        if (extent.variable == variable)
            return &work->extents.items[extent_at];
    return NULL;
}

/* The last variable that is long enough for a vector: a pure one, else a step that accumulates. */
static const Variable *suggest_lanes(const Explanation *explanation, const LeafInfo *info)
{
    const Definition *definition = info->work->definition;
    const Variable *best = NULL;
    bool accumulates = definition->combine != COMBINE_NONE;
    for (int i = 0; i < definition->group->arrays.items[0]->rank; i++)
        accumulates &= !definition->subscripts[i]->has_read; /* or its lanes would scatter */
    EACH (array, info->leaf->leaf.reads)
        accumulates &= array->group != definition->group;
    EACH (step, definition->steps)
        if (accumulates &&
            variable_length(explanation, info->work, step.variable) >= info->vector_lanes)
            best = step.variable;
    EACH (variable, definition->pure)
        if (variable_length(explanation, info->work, variable) >= info->vector_lanes)
            best = variable;
    return best;
}

static const char *repeat_help(Arena *arena, const Definition *definition)
{
    const char *step = definition->steps.items[0].variable->name;
    return arena_format(
        arena,
        "if each %s reads only what the one before left, write `repeat %s in ... "
        "{ %s.next[...] = ... }`; otherwise only another algorithm can give it lanes",
        step, step, definition->group->arrays.items[0]->name);
}

/* An update whose steps keep their order, and that has no long pure variable. */
static void advise_ordered(Explanation *explanation, const LeafInfo *info)
{
    const Definition *definition = info->leaf->leaf.definition;
    const Bounds *bounds = explanation->variant.bounds;
    const Variable *last = VEC_LAST(definition->steps).variable;
    if (variable_length(explanation, info->work, last) < info->vector_lanes)
        return;
    int64_t lanes = int_min(definition_independent_steps(bounds->translator, definition),
                            2L * info->vector_lanes);
    const char *help = NULL;
    if (lanes >= info->vector_lanes)
        help = arena_format(explanation->arena, "vectorize %s [%s = %" PRId64 "]", info->name,
                            last->name, lanes);
    else if (definition_scan(bounds->algorithm->pool, definition, &(Scan){0}))
        help = arena_format(explanation->arena, "vectorize %s [%s = %d] along %s", info->name,
                            last->name, info->vector_lanes, last->name);
    if (help)
        advice_about(explanation, "scalar", info,
                     "%s takes one step at a time, where a vector could take %d", info->name,
                     info->vector_lanes)
            ->help = help;
    else if (info->share >= MUCH_TIME)
        advice_about(
            explanation, "ordered", info,
            "%s has %.0f%% of the time, and is scalar: a step may read what the one before wrote",
            info->name, 100 * info->share)
            ->help = definition->steps.count > 1
                         ? repeat_help(explanation->arena, definition)
                         : "only another algorithm can give it lanes, such as one over several "
                           "independent rows";
}

static void advise_scalar(Explanation *explanation, const LeafInfo *info)
{
    const Variable *along = suggest_lanes(explanation, info);
    if (!along && info->leaf->leaf.definition->steps.count && !leaf_accumulates(info->leaf))
        advise_ordered(explanation, info);
    if (!along)
        return;
    advice_about(explanation, "scalar", info,
                 "the inner loop of %s is scalar, where a vector could do %d at once", info->name,
                 info->vector_lanes)
        ->help = arena_format(explanation->arena, "vectorize %s [%s = %d]", info->name, along->name,
                              2 * info->vector_lanes);
}

static void advise_idle(Explanation *explanation, const LeafInfo *info)
{
    const Work *work = info->work;
    const Extent *lanes = find_extent(work, work->lanes);
    double busy =
        info->stats->points / (info->stats->runs * info_vectors(info) * info->vector_lanes);
    bool guessed = false;
    EACH (loop, info->stats->loops)
        guessed |= loop->measures.count > 0;
    double length = variable_length(explanation, work, work->lanes);
    const Variable *longer = suggest_lanes(explanation, info);
    if (busy >= BUSY_LANES || guessed || (length < info->vector_lanes && !longer))
        return;
    Advice *advice =
        advice_about(explanation, "idle-lanes", info, "%.0f%% of the lanes of %s are idle",
                     100 * (1 - busy), info->name);
    advice->weight *= 1 - busy;
    double whole = ceil((double)lanes->bound / info->vector_lanes) * info->vector_lanes;
    if (length < info->vector_lanes)
        advice->help =
            arena_format(explanation->arena, "%s is only %.0f long; run the lanes along %s",
                         work->lanes->name, length, longer->name);
    else if ((double)lanes->bound < BUSY_LANES * whole)
        advice->help = arena_format(
            explanation->arena,
            "a vector holds %d, and the tile has %s = %" PRId64 "; make that a multiple of %d",
            info->vector_lanes, work->lanes->name, lanes->bound, info->vector_lanes);
    else
        advice->help = "its register tile overhangs the box that it covers; make the tile smaller, "
                       "or the tiles around it larger";
}

static void advise_latency(Explanation *explanation, const LeafInfo *info)
{
    const Work *work = info->work;
    const NestStats *stats = info->stats;
    if (!stats->loops.count || work->definition->combine == COMBINE_NONE ||
        !scalar_type_is_float(work->targets.items[0]->type))
        return;
    /* The innermost loop that is not unrolled into the tile carries the chains. */
    const NestStats *inner = NULL;
    EACH (loop, stats->loops)
        if (loop->node->id >= 0 || !loop->unroll)
            inner = nest_stats(explanation->counts, loop);
    const Cut *cut = inner ? loop_cut(inner->nest->node, info->leaf) : NULL;
    double chains = info_vectors(info);
    if (!cut || cut->variable->kind != VARIABLE_STEP || inner->count.most < LONG_REDUCTION / 4 ||
        stats->points < LONG_REDUCTION * stats->elements || chains >= CHAINS_WANTED ||
        info->operations > 2 * CHAINS_WANTED)
        return;
    advice_about(
        explanation, "latency", info,
        "%s accumulates in only %.0f vector%s, so each step over %s waits for the one before",
        info->name, chains, chains == 1 ? "" : "s", cut->variable->name)
        ->help = arena_format(explanation->arena, "make its register tile %d vectors or more",
                              CHAINS_WANTED);
}

void advise_on_lanes(Explanation *explanation)
{
    EACH (info, explanation->infos) {
        if (info->stats->runs == 0)
            continue;
        if (info->work->lanes) {
            advise_idle(explanation, info);
            advise_latency(explanation, info);
        } else {
            advise_scalar(explanation, info);
        }
    }
}
