/* Advice on where arrays are computed: too often, too far from their readers, or in pieces that are
 * too large for the cache. */
#include "explain/findings.h"

#include <math.h>

static const double MUCH_RECOMPUTED = 1.8, MUCH_REUSED = 4, MUCH_INLINED = 5, MANY_OPERATIONS = 8;
/* With less traffic than this for each operation, the next level of memory keeps up. */
static const double HEAVY_BYTES_PER_OPERATION = 0.05;

static double group_share(const Explanation *explanation, const Placement *placement)
{
    double share = 0;
    EACH (leaf, placement->leaves)
        share += ((const Origin *)map_get(&explanation->origins, leaf))->subject->share;
    return share;
}

/* How many of the loop's iterations touch each element of the array, on average. */
static double count_visits(Census *census, const Tally *loop, const Array *array)
{
    const Patch *one = patches_find(sweep_patches(census, &loop->one), array);
    const Patch *all = patches_find(sweep_patches(census, &loop->all), array);
    return one && all ? (double)loop->typical_count * patch_elements(one) / patch_elements(all) : 1;
}

/* Of the array's home and the loops around it, the one that repeats most of its work. */
static const Tally *find_repeater(Census *census, const Placement *placement)
{
    const Array *array = placement->group->arrays.items[0];
    const Tally *home = census_tally(census, placement->home), *worst = home;
    double most = placement->slide.source ? 1 : count_visits(census, home, array);
    EACH (nest, home->loops) {
        double visits = count_visits(census, census_tally(census, nest), array);
        worst = visits > most ? census_tally(census, nest) : worst;
        most = fmax(most, visits);
    }
    return worst;
}

static void advise_fused(Explanation *explanation, const Placement *placement)
{
    Arena *arena = explanation->arena;
    Census *census = explanation->census;
    double factor = census_recompute(census, placement);
    if (factor < MUCH_RECOMPUTED)
        return;
    const Array *array = placement->group->arrays.items[0];
    const Tally *repeater = find_repeater(census, placement);
    const char *loop = repeater->nest->node->loop.name;
    double trips = (double)repeater->typical_count;
    bool same = trips > 1 && count_visits(census, repeater, array) >= trips;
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
static void advise_inlined(Explanation *explanation, Holding holding)
{
    Census *census = explanation->census;
    const Group *group = holding.inlined->group;
    Patch needed = patch_of_array(census, group->arrays.items[0]);
    double factor = holding.evaluations / patch_elements(&needed), total = 0;
    double operations =
        definition_operations(census, &(Map){.arena = census->arena}, group->definitions.items[0]);
    if (factor < MUCH_INLINED || operations < MANY_OPERATIONS ||
        holding.name != group->arrays.items[0]->name)
        return;
    EACH (subject, explanation->subjects)
        total += subject->tally->points * subject->operations;
    Advice *advice = advice_add(explanation, "recompute", holding.inlined->inlined,
                                fmin(holding.evaluations * operations / total, 1),
                                "inlining %s computes each of its elements about %.0f times",
                                holding.name, factor);
    advice->cause = holding.span;
    advice->help =
        arena_format(census->arena, "`fuse %s` into a loop of its readers instead", holding.name);
}

static void advise_large(Explanation *explanation, const Placement *placement)
{
    Census *census = explanation->census;
    const Array *array = placement->group->arrays.items[0];
    double bytes = storage_bytes(census, map_get(&census->plan->storages, array));
    if (array->kind != ARRAY_INTERMEDIATE || bytes <= explanation->target->l2_bytes)
        return;
    bool fused = placement->fused.source;
    Advice *advice = advice_add(explanation, "cache", fused ? placement->fused : array->span,
                                group_share(explanation, placement),
                                "%s takes %s, so it has left the %s L2 cache before it is read",
                                array->name, bytes_text(census->arena, bytes),
                                bytes_text(census->arena, explanation->target->l2_bytes));
    advice->cause = fused ? array->span : (Span){0};
    advice->help =
        fused ? "make the tiles smaller, or fuse it further in"
              : arena_format(census->arena, "tile what reads it, and `fuse %s` into that loop",
                             array->name);
}

/* The largest array from outside the loop that its iterations come back to again and again. */
static const Patch *most_reused(Census *census, const Tally *loop, Patches one)
{
    Patches all = sweep_patches(census, &loop->all);
    const Patch *best = NULL;
    EACH (patch, one) {
        const Group *group = patch->array->group;
        if (group && node_within(tree_placement(census->tree, group)->home, loop->nest->node))
            continue;
        const Patch *around = patches_find(all, patch->array);
        double visits =
            around ? (double)loop->typical_count * patch_elements(patch) / patch_elements(around)
                   : 0;
        if (visits >= MUCH_REUSED && (!best || patch_bytes(patch) > patch_bytes(best)))
            best = patch;
    }
    return best;
}

static void advise_working_set(Explanation *explanation, const Tally *loop, Map *advised)
{
    Census *census = explanation->census;
    Patches one = sweep_patches(census, &loop->one);
    double bytes = patches_bytes(census, one), cache = explanation->target->l2_bytes;
    const Patch *reused = bytes > cache ? most_reused(census, loop, one) : NULL;
    if (!reused || patch_bytes(reused) < cache / 2 || map_get(advised, reused->array))
        return;
    double operations = 0, share = 0;
    EACH (subject, explanation->subjects) {
        const Visit *visit = map_get(&loop->one.by_work, subject->work);
        operations += visit ? visit->points * subject->operations : 0;
        share += visit ? subject->share : 0;
    }
    if (patch_bytes(reused) < HEAVY_BYTES_PER_OPERATION * operations)
        return;
    map_put(advised, reused->array, loop);
    advice_add(explanation, "cache", loop->nest->node->span, share,
               "each iteration over %s touches %s, more than the %s L2 cache, so the next must "
               "fetch %s of %s again",
               loop->nest->node->loop.name, bytes_text(census->arena, bytes),
               bytes_text(census->arena, cache), bytes_text(census->arena, patch_bytes(reused)),
               reused->array->name)
        ->help = arena_format(census->arena,
                              "tile the dimensions of %s outside this loop, so that its part stays "
                              "in the cache",
                              reused->array->name);
}

void advise_on_storage(Explanation *explanation)
{
    const Census *census = explanation->census;
    bool has_caches = !explanation->target->gpu;
    EACH (placement, census->tree->placements) {
        if (placement->leaves.count && placement->fused.source)
            advise_fused(explanation, placement);
        if (placement->leaves.count && has_caches)
            advise_large(explanation, placement);
    }
    EACH (holding, explanation->holdings)
        if (holding.inlined)
            advise_inlined(explanation, holding);
    Map advised = {.arena = census->arena};
    for (int i = census->in_order.count - 1; has_caches && i >= 0; i--) /* inner loops first */
        if (census->in_order.items[i]->nest->kind == NEST_LOOP)
            advise_working_set(explanation, census->in_order.items[i], &advised);
}
