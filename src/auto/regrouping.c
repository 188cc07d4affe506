/* Reductions whose elements repeat each other's work are taken in fewer steps. */
#include "analysis/regroup.h"
#include "analysis/strict.h"
#include "auto/choices.h"

#include <math.h>

/* In steps that are one operation on a vector's lane. */
static const double STORED_STEPS = 6, SCAN_STEPS = 24, SCATTER_STEPS = 32;
static const double LEAST_GAIN = 1.3, LEAST_STENCIL_GAIN = 1.6;
enum { WIDE_ROW = 16 * LONG_EXTENT };
enum { MOST_GROWTH = 4 }; /* of a new array, over the largest that its reader touches */

typedef struct {
    const char *transform;
    const Variable *variable;
    double steps;
    int64_t block; /* or 0 */
} Regrouping;

double group_volume(const Dag *dag, const Group *group)
{
    const Box *box = group->arrays.items[0]->box;
    double volume = 1;
    for (int i = 0; i < box->rank; i++)
        volume *= real_interval_length(estimate_interval(dag->estimator, box->intervals[i]));
    return volume;
}

/* The work is so much for each element of the new array, on top of `candidate.steps`. */
static void consider(const Dag *dag, const Summary *summary, Extraction extraction, double each,
                     Regrouping candidate, Regrouping *best)
{
    if (!extraction.group)
        return;
    double volume = group_volume(dag, extraction.group), largest = func_volume(summary->store.func);
    EACH (read, summary->reads)
        largest = fmax(largest, func_volume(read.func));
    candidate.steps += volume * each;
    if (candidate.steps < best->steps && volume <= MOST_GROWTH * largest)
        *best = candidate;
}

/* A row that goes to one place is still whole vectors. */
static double scattered_steps(const Summary *summary, const Group *bins, double term)
{
    double steps = summary_volume(summary, summary_steps(summary)), row = 1;
    for (int axis = 0; axis < summary->pure_count; axis++) {
        bool is_pure = definition_pure_variable(bins->definitions.items[1], axis);
        steps *= is_pure ? summary->axes.items[axis].extent : 1;
        row = is_pure ? row * summary->axes.items[axis].extent : 1;
    }
    return steps * (term + fmax(SCATTER_STEPS / row, 2));
}

/* A long search of inputs first finds the best key of each block, where loads set the pace. */
static Regrouping choose_search_blocks(const Dag *dag, const Summary *summary)
{
    enum { LEAST_BLOCK_BYTES = 4096, LEAST_BLOCKS = 8, MOST_OPERATIONS = 12 };
    const Definition *definition = summary->leaf->leaf.definition;
    bool suits = !dag->target->gpu && summary->tiling.lanes >= summary->pure_count &&
                 summary->operations <= MOST_OPERATIONS;
    EACH (read, summary->reads)
        suits &= !read.func->summaries.count;
    double steps = summary_volume(summary, summary_steps(summary)),
           first = summary->axes.items[summary->pure_count].extent;
    double wanted = fmax(LEAST_BLOCK_BYTES / (double)scalar_type_bytes(definition->values[0]->type),
                         8 * sqrt(steps));
    int64_t block = int_round_to_power((int64_t)ceil(wanted * first / steps));
    return suits && first >= (double)(LEAST_BLOCKS * block) &&
                   definition_factor_blocks(dag->bounds, definition, block, "", definition->span)
                       .group
               ? (Regrouping){"factor", definition->steps.items[0].variable, .block = block}
               : (Regrouping){0};
}

static Regrouping choose_regrouping(const Dag *dag, const Summary *summary)
{
    const Definition *definition = summary->leaf->leaf.definition;
    if (combine_is_search(definition->combine))
        return choose_search_blocks(dag, summary);
    Span span = definition->span;
    double all = summary_volume(summary, summary_axes(summary)),
           term = fmax(summary->operations / 2, 1);
    double points = all / summary_volume(summary, summary_steps(summary)), inner = 1;
    /* The rows of a tile share an integer window's work already. */
    bool shares = !summary->rounds && summary->tiling.pattern == PATTERN_STENCIL;
    Regrouping best = {.steps = all * term / (shares ? LEAST_STENCIL_GAIN : LEAST_GAIN) *
                                dag_doubt(dag, summary->store.func, -1)};
    if (all >= WORTH_THREADS / 2 && definition_polyphase(dag->bounds, definition, "", span).group)
        return (Regrouping){"polyphase"};
    if (all < WORTH_THREADS / 2 || (dag->exact && summary->rounds))
        return best;
    for (int first = definition->steps.count - 1; first > 0; first--) {
        inner *= summary->axes.items[summary->pure_count + first].extent;
        Extraction rows = definition_factor(dag->bounds, definition, first, "", span);
        /* The sum of one row may fit a narrower type. */
        double width = rows.group ? scalar_type_bytes(rows.group->arrays.items[0]->type) /
                                        (double)summary->total_bytes
                                  : 1;
        consider(dag, summary, rows, inner * term * (inner >= WIDE_ROW ? width : 1) + STORED_STEPS,
                 (Regrouping){"factor", definition->steps.items[first].variable, all / inner},
                 &best);
    }
    int64_t block = (int64_t)sqrt(all / points);
    if (definition->steps.count == 1 && block >= SHORT_EXTENT &&
        summary_slides(summary, summary->pure_count) && !dag->target->gpu)
        consider(dag, summary, definition_factor_blocks(dag->bounds, definition, block, "", span),
                 (double)block * term + STORED_STEPS,
                 (Regrouping){"factor", definition->steps.items[0].variable,
                              all / (double)block + points * (double)block / 2 * term, block},
                 &best);
    /* On a GPU one thread would take a whole scan, and float updates would take turns. */
    if (definition->steps.count == 1 && (summary->ragged || !dag->target->gpu) &&
        (summary->ragged || summary_slides(summary, summary->pure_count)))
        consider(dag, summary, definition_prefix(dag->bounds, definition, "", span),
                 term + SCAN_STEPS,
                 (Regrouping){"prefix", definition->steps.items[0].variable, points * term}, &best);
    for (int axis = 0; axis < summary->pure_count && !(dag->target->gpu && summary->rounds);
         axis++) {
        const Variable *bin = definition->pure.items[axis];
        Extraction bins = definition_scatter(dag->bounds, definition, bin, "", span);
        if (bins.group)
            consider(dag, summary, bins, STORED_STEPS,
                     (Regrouping){"scatter", bin, scattered_steps(summary, bins.group, term)},
                     &best);
    }
    return best;
}

/* Whether it reads a window along the axes that move its range, and not a band of a matrix. */
static bool is_window(const Summary *summary, int step)
{
    Axis axis = summary->axes.items[step];
    Axes moving = axis.start ? (axis.start->axes | axis.end->axes) & ~summary_steps(summary) : 0;
    EACH (read, summary->reads)
        for (int d = 0; read.axes & axis_bit(step) && d < read.array->rank; d++)
            if (read.subscripts[d]->axes & moving && !(read.subscripts[d]->axes & axis_bit(step)))
                return false;
    return moving && summary->tiling.pattern != PATTERN_PRODUCT;
}

/* From the origin that gives the fewest steps, if they are hardly more than there were. */
static bool write_normalized(Writer *writer, const Dag *dag, const Summary *summary, int number)
{
    static const double MOST_STEPS_ADDED = 1.3;
    const Definition *definition = summary->leaf->leaf.definition;
    Step step = definition->steps.items[number];
    Exprs origins = step_origins(dag->bounds->algorithm->pool, step);
    double least = MOST_STEPS_ADDED * summary->axes.items[summary->pure_count + number].extent + 1;
    int best = -1;
    EACH (origin, origins) {
        const Definition *even =
            definition_normalize(dag->bounds, definition, number, origin).reader;
        double steps = even
                           ? estimate_invariant(dag->estimator, even->steps.items[number].end) -
                                 estimate_invariant(dag->estimator, even->steps.items[number].start)
                           : INFINITY;
        best = steps < least ? origin_at : best;
        least = fmin(least, steps);
    }
    if (best < 0)
        return false;
    writer_comment(writer,
                   "Every element of %s takes the same steps, so that lanes read neighbours.",
                   summary->name);
    writer_line(writer, "normalize %s%s of %s", step.variable->name,
                best ? arena_format(dag->arena, ":%d", best) : "", summary->store.array->name);
    return true;
}

bool write_windows(Writer *writer, const Dag *dag)
{
    bool wrote = false;
    EACH (func, dag->funcs) {
        const Summary *summary = func->summaries.count ? func->summaries.items[0] : NULL;
        for (int axis = summary ? summary->pure_count : 0;
             summary && !func->leader && axis < summary->axes.count; axis++)
            if (is_window(summary, axis))
                wrote |= write_normalized(writer, dag, summary, axis - summary->pure_count);
    }
    return wrote;
}

/* Of the update as `gather` would leave it. */
static double gathered_steps(const Summary *summary, const Definition *gathered)
{
    double steps = 1;
    for (int d = 0; d < summary->store.array->rank; d++)
        steps *= definition_pure_variable(gathered, d) ? func_extent(summary->store.func, d) : 1;
    EACH (step, gathered->steps) {
        double extent = step.end->kind == EXPR_CONSTANT ? (double)step.end->constant.i : 1;
        EACH (axis, summary->axes)
            extent = axis.variable == step.variable ? axis.extent : extent;
        steps *= extent;
    }
    return steps;
}

/* Whether its steps would be far fewer in an array of their own, where they can be regrouped. */
static bool gains_by_extracting(const Dag *dag, const Summary *summary, const Definition *update,
                                double steps)
{
    Span span = update->span;
    const Group *group = steps >= WORTH_THREADS && !(dag->exact && summary->rounds)
                             ? definition_extract_steps(dag->bounds, update, "", span).group
                             : NULL;
    if (!group)
        return false;
    const Definition *reduction = group->definitions.items[0];
    EACH (bin, reduction->pure)
        if (steps >= SCATTER_STEPS * summary_volume(summary, summary_steps(summary)) &&
            definition_scatter(dag->bounds, reduction, bin, "", span).group)
            return true;
    return definition_polyphase(dag->bounds, reduction, "", span).group;
}

/* An element that no step reaches costs a test, so most should be reached. */
static bool write_gather(Writer *writer, const Dag *dag, const Summary *summary)
{
    const Definition *update = summary->leaf->leaf.definition;
    bool reorders;
    const Definition *gathered = definition_gather(dag->bounds, update, &reorders).reader;
    double before = summary_volume(summary, summary_axes(summary));
    double after = gathered ? gathered_steps(summary, gathered) : before;
    bool extracts = after <= LONG_EXTENT * before &&
                    gains_by_extracting(dag, summary, gathered ? gathered : update, after);
    if (!extracts && (!gathered || (reorders && summary->rounds && dag->exact) ||
                      after > (summary->tiling.lanes == NO_AXIS ? 5 : 2.5) * before))
        return false;
    writer_comment(writer, "Each element of %s takes its own steps.", summary->name);
    if (gathered)
        writer_line(writer, "gather %s", summary->name);
    if (extracts) {
        const char *first = (gathered ? gathered : update)->steps.items[0].variable->name;
        writer_line(writer, "%s = factor %s from %s",
                    writer_name(writer, summary->store.array->name, first, false), first,
                    summary->name);
    }
    return true;
}

bool write_gathers(Writer *writer, const Dag *dag)
{
    bool wrote = false;
    EACH (func, dag->funcs)
        EACH (summary, func->summaries)
            if (summary->leaf->leaf.definition->number && summary_steps(summary))
                wrote |= write_gather(writer, dag, summary);
    return wrote;
}

bool write_regrouping(Writer *writer, const Dag *dag)
{
    bool wrote = false;
    EACH (func, dag->funcs) {
        const Summary *summary = func->summaries.count ? func->summaries.items[0] : NULL;
        if (!summary || !summary_steps(summary) || func->leader)
            continue;
        Regrouping best = choose_regrouping(dag, summary);
        if (!best.transform)
            continue;
        wrote = true;
        const char *name = writer_name(writer, func->array->name,
                                       best.variable ? best.variable->name : "phases", false);
        if (!best.variable) {
            writer_comment(writer, "Each phase of %s takes only its own steps%s.",
                           func->array->name,
                           summary->rounds ? ", which reorders it if it is long" : "");
            writer_line(writer, "%s = polyphase %s", name, func->array->name);
            continue;
        }
        writer_comment(writer, "The elements of %s share their work through %s%s.",
                       func->array->name, name, summary->rounds ? ", which reorders it" : "");
        writer_line(writer, "%s = %s %s from %s%s", name, best.transform, best.variable->name,
                    func->array->name,
                    best.block ? arena_format(dag->arena, " by %d", (int)best.block) : "");
    }
    return wrote;
}
