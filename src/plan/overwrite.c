/* The *writer* is the first leaf of `u.next` that does more than copy `u`. They may share memory if
 * each leaf that reads `u` either
 *
 * - ends before the writer starts; or
 * - comes before it in loops that give both the same part of `u`; or
 * - is the writer, and reads only the element that it writes, or elements that nothing writes. */
#include "plan/overwrite.h"

#include "analysis/need.h"
#include "analysis/strict.h"
#include "plan/order.h"
#include "schedule/draft.h"

bool definition_copies_state(const Definition *definition, const State *state)
{
    const Expr *value = NULL;
    EACH (array, definition->group->arrays)
        value = array == state->next ? definition->values[array_at] : value;
    bool copies = value && !definition->number && definition->combine == COMBINE_NONE &&
                  value->kind == EXPR_READ && value->array == state->current &&
                  value->count == state->next->rank;
    for (int i = 0; copies && i < value->count; i++)
        copies = value->operands[i] == definition->subscripts[i];
    return copies;
}

/* One loop, and for each leaf in it the variable that keeps to the iteration's own tile. */
typedef struct {
    Arena *arena;
    const Tree *tree;
    const Node *loop;
    Map followers; /* by leaf; a leaf itself stands for none */
} Alignment;

static const Variable *follower(Alignment *alignment, const Node *leaf);

/* Whether this subscript of each of the leaf's reads of the array, or of its group, follows. */
static bool reads_follow(Alignment *alignment, const Node *leaf, const Array *array, int dimension)
{
    const Variable *variable = follower(alignment, leaf);
    Exprs parts = definition_parts(alignment->arena, leaf->leaf.definition);
    EACH (part, parts) {
        if (part->kind != EXPR_READ ||
            (array->group ? part->array->group != array->group : part->array != array))
            continue;
        const Expr *subscript = part->operands[dimension];
        if (subscript->kind != EXPR_VARIABLE || subscript->variable != variable)
            return false;
    }
    return true;
}

/* Cuts make the same tiles if they are of one size, and their boxes start at the same place. */
static bool cuts_agree(const Node *loop)
{
    Cut first = loop->loop.cuts.items[0];
    const Group *model = first.leaf->leaf.definition->group;
    EACH (cut, loop->loop.cuts) {
        const Group *group = cut.leaf->leaf.definition->group;
        if (cut.size != first.size || cut.variable->kind != VARIABLE_PURE ||
            (group != model && !(group_is_kept(group) && group_is_kept(model))))
            return false;
    }
    return true;
}

static const Variable *find_follower(Alignment *alignment, const Node *leaf)
{
    const Cut *cut = loop_cut(alignment->loop, leaf);
    if (cut)
        return cuts_agree(alignment->loop) ? cut->variable : NULL;
    const Group *group = leaf->leaf.definition->group;
    const Array *array = group->arrays.items[0];
    Nodes readers = tree_readers_of_group(alignment->tree, group);
    for (int i = 0; readers.count && i < array->rank; i++) {
        bool follows = group_is_pure_in(group, i);
        EACH (reader, readers)
            follows = follows && reads_follow(alignment, reader, array, i);
        if (follows)
            return definition_lone_variable(leaf->leaf.definition, i);
    }
    return NULL;
}

static const Variable *follower(Alignment *alignment, const Node *leaf)
{
    if (!map_get(&alignment->followers, leaf)) {
        const Variable *found = find_follower(alignment, leaf);
        map_put(&alignment->followers, leaf, found ? (const void *)found : leaf);
    }
    const void *known = map_get(&alignment->followers, leaf);
    return known == leaf ? NULL : known;
}

/* Whether, in this loop and those around it in the step, the iterations write parts of their own,
 * and the reader, if there is one, reads only the part that its iteration is to write. */
static bool loops_align(Arena *arena, const Tree *tree, const Node *loop, const Node *writer,
                        const Node *reader, const Array *current)
{
    for (; loop->kind == NODE_LOOP; loop = loop->parent) {
        Alignment alignment = {arena, tree, loop, {.arena = arena}};
        const Variable *variable = follower(&alignment, writer);
        int dimension = 0;
        while (
            dimension < current->rank &&
            (!variable || definition_lone_variable(writer->leaf.definition, dimension) != variable))
            dimension++;
        if (dimension == current->rank ||
            (reader && !reads_follow(&alignment, reader, current, dimension)))
            return false;
    }
    return true;
}

static bool is_never_written(Nodes writers, const Expr *read)
{
    for (int i = 0; read->array->pad == PAD_NONE && i < read->array->rank; i++) {
        bool apart = true;
        EACH (writer, writers)
            apart &=
                subscripts_stay_apart(writer->leaf.definition->subscripts[i], read->operands[i]);
        if (apart)
            return true;
    }
    return false;
}

/* Whether the read is of the element being written, which no earlier step has written. */
static bool is_own_element(const Definition *definition, const Expr *read)
{
    bool is_own = definition->number || definition->combine == COMBINE_NONE;
    EACH (step, definition->steps)
        is_own = is_own && step_is_free(definition, step.variable);
    for (int i = 0; i < read->array->rank; i++)
        is_own &= read->operands[i] == definition->subscripts[i];
    return is_own;
}

static bool reads_in_time(Arena *arena, const Tree *tree, Nodes writers, const Node *reader,
                          const Array *current)
{
    const Node *writer = writers.items[0], *around = writer;
    bool are_safe = true;
    Exprs parts = definition_parts(arena, reader->leaf.definition);
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->array == current)
            are_safe &= is_never_written(writers, part) ||
                        (reader == writer && is_own_element(writer->leaf.definition, part));
    if (are_safe || reader == writer)
        return are_safe;
    while (!node_within(reader, around))
        around = around->parent;
    return node_position(node_branch(around, reader)) <
               node_position(node_branch(around, writer)) &&
           loops_align(arena, tree, around, writer, reader, current);
}

const Node *state_obstacle(Arena *arena, const Tree *tree, const State *state)
{
    const Placement *placement = tree_placement(tree, state->next->group);
    Nodes writers = placement->leaves;
    if (definition_copies_state(writers.items[0]->leaf.definition, state))
        writers = (Nodes){.items = writers.items + 1, .count = writers.count - 1};
    if (!writers.count)
        return NULL;
    if (!loops_align(arena, tree, placement->home, writers.items[0], NULL, state->current))
        return writers.items[0];
    Nodes readers = tree_readers_of_array(tree, state->current);
    EACH (reader, readers)
        if (!reads_in_time(arena, tree, writers, reader, state->current))
            return reader;
    return NULL;
}
