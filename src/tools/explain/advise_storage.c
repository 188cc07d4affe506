/* Advice on where arrays are computed: too often, too far from their readers, or in pieces that are
 * too large for the cache. */
#include "plan/prepare.h"
#include "tools/explain/findings.h"

#include <math.h>

static const double MUCH_RECOMPUTED = 1.8, MUCH_REUSED = 4, MUCH_INLINED = 5, MANY_OPERATIONS = 8;
/* With less traffic than this for each operation, the next level of memory keeps up. */
static const double HEAVY_BYTES_PER_OPERATION = 0.05;

static double group_share(const Explanation *explanation, const Placement *placement)
{
    double share = 0;
    EACH (leaf, placement->leaves)
        share += ((const OpOrigin *)map_get(&explanation->origins, leaf))->info->share;
    return share;
}

/* How many of the loop's iterations touch each element of the array, on average. */
static double count_visits(PlanCounts *counts, const NestStats *loop, const Array *array)
{
    const Footprint *one = footprints_find(coverage_footprints(counts, &loop->one), array);
    const Footprint *all = footprints_find(coverage_footprints(counts, &loop->all), array);
    return one && all
               ? (double)loop->typical_count * footprint_elements(one) / footprint_elements(all)
               : 1;
}

/* Of the array's home and the loops around it, the one that repeats most of its work. */
static const NestStats *find_repeater(PlanCounts *counts, const Placement *placement)
{
    const Array *array = placement->group->arrays.items[0];
    const NestStats *home = nest_stats(counts, placement->home), *worst = home;
    double most = placement->slide.source ? 1 : count_visits(counts, home, array);
    EACH (nest, home->loops) {
        double visits = count_visits(counts, nest_stats(counts, nest), array);
        worst = visits > most ? nest_stats(counts, nest) : worst;
        most = fmax(most, visits);
    }
    return worst;
}

static void advise_fused(Explanation *explanation, const Placement *placement)
{
    Arena *arena = explanation->arena;
    PlanCounts *counts = explanation->counts;
    double factor = counts_recompute(counts, placement);
    if (factor < MUCH_RECOMPUTED)
        return;
    const Array *array = placement->group->arrays.items[0];
    const NestStats *repeater = find_repeater(counts, placement);
    const char *loop = repeater->nest->node->loop.name;
    double trips = (double)repeater->typical_count;
    bool same = trips > 1 && count_visits(counts, repeater, array) >= trips;
    bool is_home = repeater->nest->node == placement->home;

    Advice *advice =
        advice_add(explanation, same && is_home ? "fuse" : "recompute", placement->fused,
                   group_share(explanation, placement) * (1 - 1 / factor),
                   "each element of %s is computed %.*f times, because %s iteration of %s needs %s",
                   array->name, factor < 10, factor, same ? "every" : "each", loop,
                   same ? "the same part of it" : "some of what the last did");
    advice->cause = array->span;
    if (same && is_home)
        advice->message = arena_format(arena, "this `fuse` shrinks nothing: %s", advice->message);
    advice->help =
        !same && is_home && !placement->slide.source && !repeater->nest->parallel
            ? arena_format(arena, "make the tiles of %s larger, or try `slide %s along %s`", loop,
                           array->name, loop)
            : arena_format(arena, "make the tiles of %s larger, or compute %s outside that loop",
                           loop, array->name);
}

/* Unrolled rows and repeated reads share some of this work, so only a gross case counts. */
static void advise_inlined(Explanation *explanation, ArrayRow array_row)
{
    PlanCounts *counts = explanation->counts;
    const Group *group = array_row.inlined->group;
    Footprint needed = footprint_of_array(counts, group->arrays.items[0]);
    double factor = array_row.evaluations / footprint_elements(&needed), total = 0;
    double operations =
        definition_operations(counts, &(Map){.arena = counts->arena}, group->definitions.items[0]);
    if (factor < MUCH_INLINED || operations < MANY_OPERATIONS ||
        array_row.name != group->arrays.items[0]->name)
        return;
    EACH (info, explanation->infos)
        total += info->stats->points * info->operations;
    Advice *advice = advice_add(explanation, "recompute", array_row.inlined->inlined,
                                fmin(array_row.evaluations * operations / total, 1),
                                "inlining %s computes each of its elements about %.0f times",
                                array_row.name, factor);
    advice->cause = array_row.span;
    advice->help =
        arena_format(counts->arena, "`fuse %s` into a loop of its readers instead", array_row.name);
}

static void advise_large(Explanation *explanation, const Placement *placement)
{
    PlanCounts *counts = explanation->counts;
    const Array *array = placement->group->arrays.items[0];
    double bytes = storage_bytes(counts, map_get(&counts->plan->storages, array));
    if (array->kind != ARRAY_INTERMEDIATE || array->state || bytes <= explanation->target->l2_bytes)
        return;
    bool fused = placement->fused.source;
    Advice *advice = advice_add(explanation, "cache", fused ? placement->fused : array->span,
                                group_share(explanation, placement),
                                "%s takes %s, so it has left the %s L2 cache before it is read",
                                array->name, bytes_text(counts->arena, bytes),
                                bytes_text(counts->arena, explanation->target->l2_bytes));
    advice->cause = fused ? array->span : (Span){0};
    advice->help =
        fused ? "make the tiles smaller, or fuse it further in"
              : arena_format(counts->arena, "tile what reads it, and `fuse %s` into that loop",
                             array->name);
}

/* The largest array from outside the loop that its iterations come back to again and again. */
static const Footprint *most_reused(PlanCounts *counts, const NestStats *loop, Footprints one)
{
    Footprints all = coverage_footprints(counts, &loop->all);
    const Footprint *best = NULL;
    EACH (footprint, one) {
        const Group *group = footprint->array->group;
        if (group && node_within(tree_placement(counts->tree, group)->home, loop->nest->node))
            continue;
        const Footprint *around = footprints_find(all, footprint->array);
        double visits = around ? (double)loop->typical_count * footprint_elements(footprint) /
                                     footprint_elements(around)
                               : 0;
        if (visits >= MUCH_REUSED && (!best || footprint_bytes(footprint) > footprint_bytes(best)))
            best = footprint;
    }
    return best;
}

static void advise_working_set(Explanation *explanation, const NestStats *loop, Map *advised)
{
    PlanCounts *counts = explanation->counts;
    Footprints one = coverage_footprints(counts, &loop->one);
    double bytes = footprints_bytes(counts, one), cache = explanation->target->l2_bytes;
    const Footprint *reused = bytes > cache ? most_reused(counts, loop, one) : NULL;
    if (!reused || footprint_bytes(reused) < cache / 2 || map_get(advised, reused->array))
        return;
    double operations = 0, share = 0;
    EACH (info, explanation->infos) {
        const LeafCoverage *visit = map_get(&loop->one.by_work, info->work);
        operations += visit ? visit->points * info->operations : 0;
        share += visit ? info->share : 0;
    }
    if (footprint_bytes(reused) < HEAVY_BYTES_PER_OPERATION * operations)
        return;
    map_put(advised, reused->array, loop);
    const Node *node = loop->nest->node;
    if (node->repeat && (node->repeat->goes || node->loop.unroll_factor || !reused->array->state))
        return;
    advice_add(explanation, "cache", loop->nest->node->span, share,
               "each iteration over %s touches %s, more than the %s L2 cache, so the next must "
               "fetch %s of %s again",
               loop->nest->node->loop.name, bytes_text(counts->arena, bytes),
               bytes_text(counts->arena, cache), bytes_text(counts->arena, footprint_bytes(reused)),
               reused->array->name)
        ->help =
        node->repeat
            ? arena_format(counts->arena,
                           "take several steps in a pass: `%%early = unroll %s by 4`, and `fuse "
                           "%%early` into a loop of %s",
                           node->loop.name, reused->array->state->next->name)
            : arena_format(counts->arena,
                           "tile the dimensions of %s outside this loop, so that its part stays "
                           "in the cache",
                           reused->array->name);
}

static void advise_unheld(Explanation *explanation, const Placement *placement)
{
    const Array *array = placement->group->arrays.items[0];
    const Array *source = array_fixed_source(explanation->variant.bounds->algorithm, array);
    if (source && !source->shape && !placement->fused.source)
        advice_add(explanation, "prepare", source->span, group_share(explanation, placement),
                   "%s rests on prepared arguments alone, but each call computes the part that it "
                   "needs",
                   source->name)
            ->help = "give it a shape with `array`, and it is computed once";
}

void advise_on_storage(Explanation *explanation)
{
    const PlanCounts *counts = explanation->counts;
    bool has_caches = target_has(explanation->target, FEATURE_CACHE_CONTROL);
    EACH (placement, counts->tree->placements) {
        if (placement->leaves.count && placement->fused.source)
            advise_fused(explanation, placement);
        if (placement->leaves.count)
            advise_unheld(explanation, placement);
        if (placement->leaves.count && has_caches)
            advise_large(explanation, placement);
    }
    EACH (array_row, explanation->array_table)
        if (array_row.inlined)
            advise_inlined(explanation, array_row);
    Map advised = {.arena = counts->arena};
    for (int i = counts->in_order.count - 1; has_caches && i >= 0; i--) /* inner loops first */
        if (counts->in_order.items[i]->nest->kind == NEST_LOOP)
            advise_working_set(explanation, counts->in_order.items[i], &advised);
}
