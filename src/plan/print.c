/* A plan as text, for a script's `print`. */
#include "plan/planner.h"

#include <inttypes.h>

static void print_storage(const Storage *storage, Text *out)
{
    text_format(out, "array %s: %s[", storage->array->name, scalar_type_name(storage->array->type));
    text_add(out, storage->turn ? "2 (turns)" : "");
    EACH (digit, storage->digits) {
        text_add(out, digit_at || storage->turn ? ", " : "");
        index_print(storage->extents[digit_at], out);
        text_add(out, digit.dimension == storage->ring ? " (a ring)" : "");
    }
    text_add(out, "]\n");
}

static void print_step(const Plan *plan, const Nest *nest, Text *out)
{
    const Work *work = nest->work;
    if (nest->node->id >= 0)
        text_add(out, definition_label(plan->arena, work->definition));
    else
        text_format(out, "%s %s", work_action(work), work->targets.items[0]->name);
    EACH (extent, work->extents) {
        text_format(out, "%s%s = ", extent_at ? ", " : " [", extent.variable->name);
        index_print(extent.interval.start, out);
        if (extent.bound > 1)
            text_format(out, " (%" PRId64 " %s)", extent.bound,
                        extent.variable == work->lanes ? "lanes" : "rows");
    }
    text_format(out, "%s%s\n", work->extents.count ? "]" : "", work->is_skipped ? ", skipped" : "");
}

/* `taken` has the names of the loops around. The counter is this plan's own, so it can be renamed.
 */
static const char *name_counter(const Nest *nest, const Map *taken)
{
    const Node *node = nest->node;
    const char *name = node->repeat ? node->repeat->step.variable->name
                                    : node->loop.name + (node->loop.name[0] == '%');
    while (map_get_name(taken, name))
        name = arena_format(taken->arena, "%s'", name);
    if (index_atom(nest->counter))
        ((Atom *)index_atom(nest->counter))->name = name;
    return name;
}

static void print_loop(const Nest *nest, const char *counter, Text *out)
{
    const Loop *loop = &nest->node->loop;
    const Repeat *repeat = nest->node->repeat;
    text_format(out, "%s %s in 0..",
                repeat           ? "repeat"
                : nest->parallel ? "parallel for"
                                 : "for",
                counter);
    index_print(nest->count, out);
    if (repeat && repeat->goes)
        text_format(out, " while %s", repeat->goes->current->name);
    if (nest->unroll > 1)
        text_format(out, ", unrolled by %" PRId64, nest->unroll);
    if (loop->resident)
        text_format(out, ", %" PRId64 " resident", loop->resident);
    if (loop->pipeline.source)
        text_format(out, ", pipelined %" PRId64 " deep", loop->depth);
    text_add(out, loop->split.source ? ", with partial results\n" : "\n");
}

static void print_block(const Plan *plan, const Block *block, Map *taken, int depth, Text *out)
{
    EACH (storage, block->storages) {
        text_format(out, "%*s", 2 * depth, "");
        print_storage(storage, out);
    }
    EACH (fetch, block->fetches)
        text_format(out, "%*sprefetch %s\n", 2 * depth, "", fetch.array->name);
    EACH (nest, block->nests) {
        bool single =
            nest->kind == NEST_LOOP && nest->node->id < 0 && index_is_constant(nest->counter);
        const char *counter = nest->kind == NEST_LOOP && !single ? name_counter(nest, taken) : "";
        print_block(plan, &nest->rings, taken, depth, out);
        if (!single)
            text_format(out, "%*s", 2 * depth, "");
        if (nest->kind == NEST_STEP)
            print_step(plan, nest, out);
        else if (nest->kind == NEST_ACCUMULATE)
            text_format(out, "with %s in registers\n", nest->work->targets.items[0]->name);
        else if (!single)
            print_loop(nest, counter, out);
        map_put_name(taken, counter, nest);
        print_block(plan, &nest->body, taken, depth + !single, out);
        map_put_name(taken, counter, NULL);
    }
}

void plan_print(const Plan *plan, Text *out)
{
    print_block(plan, &plan->body, &(Map){.arena = plan->arena}, 0, out);
}
