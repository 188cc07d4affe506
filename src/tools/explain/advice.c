/* Gathers the advice, and keeps what matters most. Each piece weighs as much as the share of the
 * call's time that it concerns. */
#include "tools/explain/findings.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_OF_A_KIND = 3 };

static const double LEAST_WEIGHT = 0.02, FAR_FROM_LIMIT = 0.1;

static Advice *advice_push(Explanation *explanation, Advice advice, const char *format,
                           va_list arguments) PRINTF(3, 0);

static Advice *advice_push(Explanation *explanation, Advice advice, const char *format,
                           va_list arguments)
{
    advice.span = script_line(explanation, advice.span);
    advice.message = arena_vformat(explanation->arena, format, arguments);
    VEC_PUSH(explanation->arena, explanation->advice, advice);
    return &VEC_LAST(explanation->advice);
}

Advice *advice_add(Explanation *explanation, const char *kind, Span span, double weight,
                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Advice *advice =
        advice_push(explanation, (Advice){kind, .span = span, .weight = weight}, format, arguments);
    va_end(arguments);
    return advice;
}

Advice *advice_about(Explanation *explanation, const char *kind, const LeafInfo *info,
                     const char *format, ...)
{
    const Node *leaf = info->leaf;
    const Placement *placement =
        tree_placement(explanation->counts->tree, leaf->leaf.definition->group);
    Span line = leaf->leaf.vectorize.source ? leaf->leaf.vectorize
                : leaf->parent->kind == NODE_LOOP && loop_cut(leaf->parent, leaf)
                    ? leaf->parent->span
                    : placement->fused;
    Advice model = {kind, .span = line.source ? line : info->span,
                    .cause = line.source ? info->span : (Span){0}, .weight = info->share};
    va_list arguments;
    va_start(arguments, format);
    Advice *advice = advice_push(explanation, model, format, arguments);
    va_end(arguments);
    return advice;
}

/* False for a line that only another version of the schedule runs. */
static bool is_in_history(const Moment *history, Span line)
{
    bool found = history && history->count == MAX_MOMENTS;
    for (const Moment *moment = history; moment && !found; moment = moment->earlier)
        found = span_contains(moment->command, line);
    return found;
}

/* These are about results and not about speed, so they always show, and come last. */
static void note_reorders(Explanation *explanation)
{
    int first = explanation->advice.count;
    EACH (reorder, explanation->variant.schedule->reorders) {
        if (explanation->has_other_versions && !is_in_history(explanation->history, reorder.line))
            continue;
        Advice *advice =
            advice_add(explanation, "reorder", reorder.line, 0,
                       "this changes the order of %s's steps along %s, so its result may "
                       "differ from the algorithm's as written",
                       reorder.array->name, reorder.variable->name);
        advice->cause = reorder.variable->span;
        advice->help = "`tegel check` shows by how much, and --exact refuses it";
    }
    int count = explanation->advice.count - first;
    if (count > MOST_OF_A_KIND) {
        Advice *kept = &explanation->advice.items[first];
        kept->message = arena_format(explanation->arena, "%s (and %d more like this)",
                                     kept->message, count - 1);
        explanation->advice.count = first + 1;
    }
}

/* A call that is far from both of the machine's limits always hears where its time goes. */
static void note_hotspot(Explanation *explanation)
{
    Utilisations limits = profile_utilisations(explanation->arena, explanation->profile);
    EACH (limit, limits)
        if (limit.fraction >= FAR_FROM_LIMIT)
            return;
    const LeafInfo *top = NULL;
    EACH (info, explanation->infos)
        top = info->stats->points > 0 && (!top || info->share > top->share) ? info : top;
    if (top)
        advice_about(explanation, "hotspot", top,
                     "the call is far from both limits, and %.0f%% of its time goes to %s: %.2g ns "
                     "for each point of about %.0f operations",
                     100 * top->share, top->name,
                     1e9 * top->share * explanation->profile->seconds / top->stats->points,
                     top->operations)
            ->help = "--html shows its assembly beside its source";
}

/* Stable, so that equal weights stay in the order of running. */
static int compare_weights(const void *a, const void *b)
{
    const Advice *first = *(const Advice *const *)a, *second = *(const Advice *const *)b;
    if (first->weight != second->weight)
        return first->weight < second->weight ? 1 : -1;
    return (first > second) - (first < second);
}

static void keep_weightiest(Explanation *explanation)
{
    Arena *arena = explanation->arena;
    int count = explanation->advice.count;
    Advice *all = COPY_ARRAY(arena, Advice, explanation->advice.items, count);
    Advice **sorted = NEW_ARRAY(arena, Advice *, count);
    for (int i = 0; i < count; i++)
        sorted[i] = &all[i];
    qsort((void *)sorted, (size_t)count, sizeof *sorted, compare_weights);

    /* Many small things of one kind may add up to much. */
    typedef struct {
        double weight;
        int count, shown;
    } Kind;
    Map kinds = {.arena = arena};
    for (int i = 0; i < count; i++) {
        Kind *kind = map_get_name(&kinds, all[i].kind);
        if (!kind)
            map_put_name(&kinds, all[i].kind, kind = NEW(arena, Kind));
        kind->weight += all[i].weight;
        kind->count += all[i].weight > 0;
    }
    explanation->advice.count = 0;
    for (int i = 0; i < count; i++) {
        Advice advice = *sorted[i];
        Kind *kind = map_get_name(&kinds, advice.kind);
        if (kind->weight < LEAST_WEIGHT || kind->shown == MOST_OF_A_KIND)
            continue;
        kind->weight -= advice.weight;
        if (++kind->shown == MOST_OF_A_KIND && kind->weight >= LEAST_WEIGHT)
            advice.message = arena_format(arena, "%s (and %d more like this)", advice.message,
                                          kind->count - MOST_OF_A_KIND);
        VEC_PUSH(arena, explanation->advice, advice);
    }
}

void advice_find(Explanation *explanation)
{
    advise_on_storage(explanation);
    if (explanation->target->gpu) {
        advise_on_warps(explanation);
        advise_on_blocks(explanation);
    } else {
        advise_on_lanes(explanation);
        advise_on_accesses(explanation);
        advise_on_spills(explanation);
        advise_on_tasks(explanation);
    }
    if (explanation->advice.count)
        keep_weightiest(explanation);
    if (explanation->profile && !explanation->advice.count)
        note_hotspot(explanation);
    note_reorders(explanation);
}
