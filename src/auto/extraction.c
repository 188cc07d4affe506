/* Reductions inside expressions become arrays of their own, so that `sum(...) + b[j]` is scheduled
 * as if it had been written in two lines. */
#include "analysis/filter.h"
#include "analysis/regroup.h"
#include "auto/choices.h"
#include "program/maths.h"

/* One that is short enough to unroll is best left beside the arithmetic that uses it. */
static bool is_worth_extracting(const Summary *summary, const Expr *reduction)
{
    EACH (inner, summary->inner_reductions)
        if (inner.expr == reduction)
            return !inner.constant || inner.longest >= LONG_EXTENT ||
                   inner.steps > (inner.is_product ? LONG_EXTENT / 2 : 2 * LONG_EXTENT);
    return false;
}

/* A shorter one may still gain by `polyphase`, or by `factor` if its rows are shared. */
static bool may_be_regrouped(const Dag *dag, const Summary *summary, const Expr *reduction,
                             const Group *extracted)
{
    const Definition *definition = extracted->definitions.items[0];
    if (definition_polyphase(dag->bounds, definition, "", definition->span).group)
        return true;
    EACH (inner, summary->inner_reductions)
        if (inner.expr == reduction && inner.steps >= LONG_EXTENT && definition->steps.count > 1 &&
            !dag->target->gpu && !(dag->exact && definition->is_float_sum)) {
            const Group *rows =
                definition_factor(dag->bounds, definition, 1, "", definition->span).group;
            return rows && group_volume(dag, rows) < 1.5 * group_volume(dag, extracted);
        }
    return false;
}

/* From the last to the first, so that no line renumbers a later one's reduction. */
static bool extract_from(Writer *writer, const Dag *dag, const Summary *summary)
{
    const Definition *definition = summary->leaf->leaf.definition;
    NestedReductions all = definition_nested_reductions(dag->arena, definition);
    bool wrote = false;
    for (int at = all.count - 1; at >= 0; at--) {
        const NestedReduction *nested = &all.items[at];
        const Group *group =
            definition_extract(dag->bounds, definition, nested, "", definition->span).group;
        if (!group || !(is_worth_extracting(summary, nested->expr) ||
                        may_be_regrouped(dag, summary, nested->expr, group)))
            continue;
        if (!writer->lines.count)
            writer_comment(writer, "Long reductions get arrays of their own, to be scheduled.");
        const char *name = writer_name(writer, summary->store.array->name,
                                       nested->expr->reduction->steps.items[0]->name, false);
        writer_line(writer, "%s = extract %s from %s", name, nested->name, summary->name);
        wrote = true;
    }
    return wrote;
}

/* Weights that change with the steps would be worked out again for each tile that shares them. */
static bool extract_weights(Writer *writer, const Dag *dag, const Summary *summary)
{
    const Definition *definition = summary->leaf->leaf.definition;
    Exprs calls = definition_calls(dag->arena, definition, NULL);
    for (int at = calls.count - 1; at >= 0; at--) {
        const Expr *call = calls.items[at];
        const Group *group =
            expr_uses_steps(dag->arena, definition, call)
                ? definition_extract_part(dag->bounds, definition, call, "", definition->span).group
                : NULL;
        double uses =
            group ? summary_volume(summary, summary_axes(summary)) / group_volume(dag, group) : 0;
        if (uses < (summary->tiling.pattern == PATTERN_PRODUCT ? LONG_EXTENT
                                                               : LONG_EXTENT * LONG_EXTENT / 2))
            continue;
        const char *function = call->function->name;
        Exprs alike = definition_calls(dag->arena, definition, function);
        int number = 0;
        while (alike.items[number] != call)
            number++;
        writer_comment(writer, "The tiles of %s share these weights.", summary->name);
        writer_line(writer, "%s = extract %s%s from %s",
                    writer_name(writer, summary->store.array->name, function, false), function,
                    alike.count > 1 ? arena_format(dag->arena, ":%d", number) : "", summary->name);
        return true;
    }
    return false;
}

bool write_weights(Writer *writer, const Dag *dag)
{
    bool wrote = false;
    EACH (func, dag->funcs)
        EACH (summary, func->summaries)
            if (summary->accumulates && !func->leader && !dag->target->gpu &&
                summary_volume(summary, summary_axes(summary)) >= WORTH_THREADS)
                wrote |= extract_weights(writer, dag, summary);
    return wrote;
}

bool write_extractions(Writer *writer, const Dag *dag)
{
    bool wrote = false;
    EACH (func, dag->funcs)
        EACH (summary, func->summaries)
            if (summary->inner_reductions.count)
                wrote |= extract_from(writer, dag, summary);
    return wrote;
}
