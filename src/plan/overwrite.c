/* A *writer* is a leaf of `u.next` that does more than copy `u`. They may share memory if, for each
 * writer, each leaf that reads `u` either
 *
 * - ends before the writer starts; or
 * - comes before it in loops that give both the same part of `u`; or
 * - is the writer, and reads only the element that it writes; or
 * - reads only elements that the writer leaves alone. */
#include "plan/overwrite.h"

#include "analysis/need.h"
#include "analysis/strict.h"
#include "plan/order.h"
#include "schedule/draft.h"

bool expr_is_element(const Expr *expr, const Definition *definition, const Array *array)
{
    bool is = expr->kind == EXPR_READ && expr->array == array && expr->count == array->rank &&
              array->rank == definition->group->arrays.items[0]->rank;
    for (int i = 0; is && i < expr->count; i++)
        is = expr->operands[i] == definition->subscripts[i];
    return is;
}

static bool definition_copies(const Definition *definition, const Array *to, const Array *from)
{
    const Expr *value = NULL;
    EACH (array, definition->group->arrays)
        value = array == to ? definition->values[array_at] : value;
    return value && !definition->number && definition->combine == COMBINE_NONE &&
           expr_is_element(value, definition, from);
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
        bool follows = tree_is_pure_in(alignment->tree, group, i);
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

static bool never_writes(const Definition *writer, const Expr *read)
{
    for (int i = 0; read->array->pad == PAD_NONE && i < read->array->rank; i++)
        if (definition_avoids(writer, i, read->operands[i]))
            return true;
    return false;
}

/* The innermost node that holds both. */
static const Node *node_around(const Node *first, const Node *second)
{
    while (!node_within(second, first))
        first = first->parent;
    return first;
}

static bool comes_before(const Node *first, const Node *second)
{
    const Node *around = node_around(first, second);
    return first != second &&
           node_position(node_branch(around, first)) < node_position(node_branch(around, second));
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
    Exprs parts = definition_parts(arena, reader->leaf.definition);
    EACH (writer, writers) {
        const Definition *definition = writer->leaf.definition;
        bool are_safe = true;
        EACH (part, parts)
            if (part->kind == EXPR_READ && part->array == current)
                are_safe &= never_writes(definition, part) ||
                            (reader == writer && is_own_element(definition, part));
        if (!are_safe &&
            !(comes_before(reader, writer) &&
              loops_align(arena, tree, node_around(reader, writer), writer, reader, current)))
            return false;
    }
    return true;
}

const Array *state_zipped(const Tree *tree, const State *state)
{
    const Placement *next = tree_placement(tree, state->next->group);
    const Definition *definition = next->leaves.items[0]->leaf.definition;
    const Array *element =
        definition->values[0]->kind == EXPR_READ ? definition->values[0]->array : NULL;
    if (!state->repeat || !element || !element->box || !element->rank ||
        element->group->arrays.count < 2 || next->leaves.count > 1 ||
        next->group->arrays.count > 1 || !definition_copies(definition, state->next, element) ||
        next->in_place.source)
        return NULL;
    const Placement *tuple = tree_placement(tree, element->group);
    const Node *loop = tree_repeat(tree, state->repeat);
    return tuple->home == loop && next->home == loop && !tuple->claim.source &&
                   !tuple->leaves.items[0]->leaf.definition->steps.count &&
                   tree_readers_of_array(tree, element).count == 1
               ? element
               : NULL;
}

/* What keeps the state's next value from overwriting `current`, which may be another state's. */
static const Node *find_obstacle(Arena *arena, const Tree *tree, const State *state,
                                 const Array *current)
{
    const Placement *placement = tree_placement(tree, state->next->group);
    const Array *element = state_zipped(tree, state);
    if (element)
        return tree_placement(tree, element->group)->leaves.items[0];
    Nodes writers = placement->leaves;
    const Definition *first = writers.items[0]->leaf.definition;
    if (first->is_overwritten || definition_copies(first, state->next, current))
        writers = (Nodes){.items = writers.items + 1, .count = writers.count - 1};
    if (!writers.count)
        return NULL;
    if (!loops_align(arena, tree, placement->home, writers.items[0], NULL, current))
        return writers.items[0];
    Nodes readers = tree_readers_of_array(tree, current);
    EACH (reader, readers)
        if (!reads_in_time(arena, tree, writers, reader, current))
            return reader;
    return NULL;
}

const Node *state_obstacle(Arena *arena, const Tree *tree, const State *state)
{
    return find_obstacle(arena, tree, state, state->current);
}

/* The other state whose current value is all that this one's next is, or NULL. */
static const State *state_copied(const Tree *tree, const State *state)
{
    const Placement *placement = tree_placement(tree, state->next->group);
    const Definition *definition = placement->leaves.items[0]->leaf.definition;
    const Expr *value = definition->values[0];
    const State *other = value->kind == EXPR_READ ? value->array->state : NULL;
    if (!other || other == state || !state->repeat || other->repeat != state->repeat ||
        placement->leaves.count > 1 || placement->group->arrays.count > 1 ||
        !definition_copies(definition, state->next, other->current))
        return NULL;
    for (int i = 0; i < state->next->rank; i++)
        if (state->next->shape[i] != other->next->shape[i])
            return NULL;
    return other;
}

const State *state_trailed(Arena *arena, const Tree *tree, const State *state)
{
    const State *leader = state_copied(tree, state);
    const Placement *start = state->start->group ? tree_placement(tree, state->start->group) : NULL;
    if (!leader || state_copied(tree, leader) || !state->next->rank ||
        tree_placement(tree, state->next->group)->in_place.source ||
        (start && (start->digits.count || start->store.source)))
        return NULL;
    EACH (other, state->repeat->states)
        if (other != state && state_copied(tree, other) == leader)
            return NULL;
    return state_obstacle(arena, tree, leader) &&
                   !find_obstacle(arena, tree, leader, state->current)
               ? leader
               : NULL;
}

bool array_is_state_argument(const Array *array)
{
    return array->kind == ARRAY_OUTPUT && array->origin && array_left_by(array->origin);
}

bool leaf_is_idle(Arena *arena, const Tree *tree, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    const Placement *placement = tree_placement(tree, definition->group);
    if (!placement || !placement->leaves.count || placement->leaves.items[0] != leaf)
        return false;
    const Array *first = definition->group->arrays.items[0];
    if (definition->is_overwritten || array_is_state_argument(first))
        return true;
    EACH (array, definition->group->arrays) {
        const State *state = array->state;
        if (!state || array != state->next ||
            !(definition_copies(definition, array, state->current)
                  ? !state_obstacle(arena, tree, state)
                  : state_trailed(arena, tree, state) || state_zipped(tree, state)))
            return false;
    }
    return true;
}
