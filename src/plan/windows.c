/* A loop over a reduction's variable starts from the earliest step of all the elements that it
 * serves. If their ranges start at different steps, its tiles move with the window. That shows only
 * where floats are added out of order. */
#include "plan/windows.h"

#include "plan/order.h"

static bool is_reordered(const Schedule *schedule, const Node *leaf)
{
    EACH (reorder, schedule->reorders)
        if (reorder.array->group == leaf->leaf.definition->group)
            return leaf_rounds(leaf);
    return false;
}

static bool origin_uses(Arena *arena, const Definition *definition, Step step, const Variable *pure)
{
    const Expr *origin = step.variable->reverse ? step.end : step.start;
    EACH (earlier, definition->steps)
        if (expr_uses(arena, origin, earlier.variable) &&
            definition_range_uses(arena, definition, earlier.variable, pure))
            return true;
    return expr_uses(arena, origin, pure);
}

/* The outermost loop over `step`, if it serves several values of `pure`. */
static const Node *shared_loop(const Node *leaf, const Variable *step, const Variable *pure)
{
    const Node *shared = NULL;
    for (const Node *loop = leaf->parent; loop->kind == NODE_LOOP; loop = loop->parent) {
        const Cut *cut = loop_cut(loop, leaf);
        if (cut && cut->variable == step)
            shared = loop;
        else if (cut && cut->variable == pure && cut->size == 1)
            shared = NULL;
    }
    return shared;
}

static bool leaf_suits_windows(const Node *leaf, Diagnostics *diagnostics)
{
    const Definition *definition = leaf->leaf.definition;
    EACH (step, definition->steps)
        EACH (pure, definition->pure) {
            const Node *loop = shared_loop(leaf, step.variable, pure);
            if (!loop || !origin_uses(diagnostics->arena, definition, step, pure))
                continue;
            Diagnostic *error = diagnostic_error(
                diagnostics, loop->span, "in chunks, %s would round differently than in one call",
                definition->group->arrays.items[0]->name);
            diagnostic_note(error, step.variable->span, "where %s starts depends on %s",
                            step.variable->name, pure->name);
            diagnostic_help(error, "keep %s inside tiles of one %s, or use an exact schedule",
                            step.variable->name, pure->name);
            return false;
        }
    return true;
}

bool schedule_suits_windows(const Schedule *schedule, Diagnostics *diagnostics)
{
    EACH (tree, schedule->versions)
        EACH (placement, tree->placements)
            EACH (leaf, placement->leaves)
                if (is_reordered(schedule, leaf) && !leaf_suits_windows(leaf, diagnostics))
                    return false;
    return true;
}
