/* zip: computes several arrays in one pass, as the elements of a tuple. */
#include "analysis/zip.h"
#include "script/transform.h"

#include <stdlib.h>

/* One of the listed leaves that the placement reads, even through others; or NULL. */
static const Node *find_awaited(const Map *awaited, const Placement *placement)
{
    EACH (leaf, placement->leaves)
        EACH (read, leaf->leaf.reads) {
            const Group *group = read->group   ? read->group
                                 : read->state ? read->state->next->group
                                               : NULL;
            const Node *found = group ? map_get(awaited, group) : NULL;
            if (found && (read->group || read == read->state->last))
                return found;
        }
    return NULL;
}

/* Puts the listed arrays, and what waits for them, after all else that is ahead of the last. Their
 * leaves become neighbours. */
static bool bring_together(Script *script, const TransformCall *call, Nodes *leaves)
{
    Map listed = {.arena = script->arena}, awaited = listed;
    EACH (subject, call->arrays)
        map_put(&listed, subject.placement, subject.leaves.items[0]);
    Placement **order = script->tree->placements.items;
    Placements behind = {0};
    int ahead = 0;
    for (int at = 0; leaves->count < call->arrays.count; at++) {
        Node *own = map_get(&listed, order[at]);
        const Node *first = find_awaited(&awaited, order[at]);
        bool other_loop = leaves->count && order[at]->group->repeat !=
                                               leaves->items[0]->leaf.definition->group->repeat;
        other_loop |= own && leaves->count && own->parent != leaves->items[0]->parent;
        if ((own && first) || other_loop) {
            script_refuse(script, script->line,
                          other_loop ? "%s cannot wait for the step loop of %s"
                                     : "%s is needed for %s",
                          leaf_name(script->arena, other_loop ? leaves->items[0] : first),
                          placement_name(order[at]));
            return false;
        }
        if (own)
            VEC_PUSH(script->arena, *leaves, own);
        if (own || first) {
            map_put(&awaited, order[at]->group, own ? own : first);
            VEC_PUSH(script->arena, behind, order[at]);
        } else {
            order[ahead++] = order[at];
        }
    }
    EACH (placement, behind)
        order[ahead + placement_at] = placement;
    return true;
}

static int compare_positions(const void *a, const void *b)
{
    return node_position(*(Node *const *)a) - node_position(*(Node *const *)b);
}

static bool apply_zip(Script *script, TransformCall *call)
{
    if (call->arrays.count < 2) {
        script_error(script, script->line, "zip takes two or more arrays");
        return false;
    }
    Definitions definitions = {0};
    EACH (subject, call->arrays) {
        if (!script_check_untouched(script, call, subject))
            return false;
        VEC_PUSH(script->arena, definitions, subject.leaves.items[0]->leaf.definition);
    }
    Zip zip =
        definitions_zip(script->bounds, definitions, call->new_name.text, call->new_name.span);
    if (!zip.group) {
        diagnostic_note(script_refuse(script, script->line, "these arrays cannot be one tuple"),
                        zip.cause, "%s", zip.obstacle);
        return false;
    }
    Nodes leaves = {0};
    if (!bring_together(script, call, &leaves))
        return false;
    qsort((void *)leaves.items, (size_t)leaves.count, sizeof(Node *), compare_positions);
    if (merge_clear_between(script, leaves)) {
        script_refuse(script, script->line, "a merged loop between these arrays keeps them apart");
        return false;
    }
    Node *home = leaves.items[0]->parent, *last = VEC_LAST(leaves);
    EACH (leaf, leaves) {
        if (leaf == last)
            break;
        node_detach(leaf);
        node_insert(script->arena, home, node_position(last), leaf);
    }
    EACH (subject, call->arrays)
        leaf_define(script->arena, subject.leaves.items[0], zip.readers.items[subject_at]);
    draft_add_group(script->draft, zip.group, home, leaves);
    VEC_PUSH(script->arena, script->draft->made, zip.group->arrays.items[0]);
    return true;
}

const Transform transform_zip = {
    .help =
        {"zip", "both = zip lo, hi", "Computes several arrays in one pass",
         "The new array is a tuple of the listed ones, so they share their reads and their\n"
         "arithmetic. Each then only reads its element, and can be inlined. They have the same\n"
         "box, ranges and `where`, no updates, and do not depend on each other. Reductions are\n"
         "of one kind, or `min` and `max`, or `any` and `all`. It comes before other lines\n"
         "about them."},
    .operands = {{NULL, OPERAND_ARRAYS, 0}},
    .gives = GIVES_ARRAY,
    .reshapes = true,
    .apply = apply_zip,
};
