/* Making, copying and rearranging loop trees. */
#include "schedule/draft.h"

#include "analysis/need.h"
#include "analysis/strict.h"
#include "base/budget.h"
#include "base/bug.h"

#include <string.h>

/* Nodes */

int node_depth(const Node *node)
{
    int depth = 0;
    for (; node->parent; node = node->parent)
        depth++;
    return depth;
}

int node_position(const Node *node)
{
    int position = 0;
    while (node->parent->body.items[position] != node)
        position++;
    return position;
}

Node *node_branch(const Node *ancestor, const Node *node)
{
    while (node->parent != ancestor)
        node = node->parent;
    return (Node *)node;
}

int node_first_position(const Node *loop, Nodes leaves)
{
    int first = loop->body.count;
    EACH (leaf, leaves) {
        int position = node_position(node_branch(loop, leaf));
        if (position < first)
            first = position;
    }
    return first;
}

void node_leaves(Arena *arena, Node *node, Nodes *leaves)
{
    if (node->kind == NODE_LEAF)
        VEC_PUSH(arena, *leaves, node);
    EACH (child, node->body)
        node_leaves(arena, child, leaves);
}

void node_detach(Node *node)
{
    Nodes *body = &node->parent->body;
    int position = node_position(node);
    body->count--;
    memmove(body->items + position, body->items + position + 1,
            sizeof(Node *) * (size_t)(body->count - position));
    node->parent = NULL;
}

void node_insert(Arena *arena, Node *parent, int position, Node *node)
{
    Nodes *body = &parent->body;
    VEC_PUSH(arena, *body, node);
    memmove(body->items + position + 1, body->items + position,
            sizeof(Node *) * (size_t)(body->count - 1 - position));
    body->items[position] = node;
    node->parent = parent;
}

void node_move(Arena *arena, Node *node, Node *parent)
{
    node_detach(node);
    node_insert(arena, parent, parent->body.count, node);
}

/* Leaves */

void leaf_define(Arena *arena, Node *leaf, const Definition *definition)
{
    leaf->leaf.definition = definition;
    leaf->leaf.reads = definition_reads(arena, definition);
}

bool leaf_reads(const Node *leaf, const Array *array)
{
    EACH (read, leaf->leaf.reads)
        if (read == array)
            return true;
    return false;
}

const char *leaf_name(Arena *arena, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    const char *name = definition->group->arrays.items[0]->name;
    if (definition->group->definitions.count == 1)
        return name;
    return arena_format(arena, "%s:%d", name, definition->number);
}

/* Placements */

const char *placement_name(const Placement *placement)
{
    return placement->group->arrays.items[0]->name;
}

Nodes placement_nodes(Arena *arena, const Placement *placement, const Node *ancestor)
{
    Nodes nodes = {0};
    EACH (leaf, placement->leaves) {
        Node *branch = node_branch(ancestor, leaf);
        if (!nodes.count || VEC_LAST(nodes) != branch)
            VEC_PUSH(arena, nodes, branch);
    }
    return nodes;
}

const Node *placement_merged_loop(const Placement *placement, const Node *ancestor)
{
    EACH (leaf, placement->leaves)
        for (const Node *loop = leaf->parent; loop != ancestor; loop = loop->parent)
            if (loop->loop.merged.source)
                return loop;
    return NULL;
}

/* Trees */

/* Of one array, or with `array` NULL of any in the group. */
static Nodes find_readers(const Tree *tree, const Group *group, const Array *array)
{
    budget_spend(tree->placements.count / 8);
    Nodes readers = {0};
    EACH (placement, tree->placements) {
        if (placement->group == group)
            continue;
        EACH (leaf, placement->leaves)
            EACH (read, leaf->leaf.reads)
                if (array ? read == array : read->group == group) {
                    VEC_PUSH(tree->arena, readers, leaf);
                    break;
                }
    }
    return readers;
}

Nodes tree_readers_of_array(const Tree *tree, const Array *array)
{
    return find_readers(tree, array->group, array);
}

Nodes tree_readers_of_group(const Tree *tree, const Group *group)
{
    return find_readers(tree, group, NULL);
}

const Placement *tree_missing_producer(const Tree *tree, const Node *leaf)
{
    EACH (read, leaf->leaf.reads) {
        const Group *group = array_left_by(read) ? read->state->next->group : read->group;
        if (!group || group == leaf->leaf.definition->group)
            continue;
        const Placement *producer = tree_placement(tree, group);
        const Node *running = read->group ? placement_running_loop(producer, leaf) : NULL;
        const Node *home = running ? running : tree_home(tree, read);
        if (!node_within(leaf, home) ||
            node_position(node_branch(home, VEC_LAST(producer->leaves))) >=
                node_position(node_branch(home, leaf)))
            return producer;
    }
    return NULL;
}

void tree_rehome(Tree *tree, const Node *from, Node *to)
{
    EACH (placement, tree->placements)
        if (placement->home == from)
            placement->home = to;
}

void draft_merge(Draft *draft, Node *kept, Node *gone, Span line)
{
    Tree *tree = &draft->tree;
    EACH (cut, gone->loop.cuts)
        VEC_PUSH(tree->arena, kept->loop.cuts, cut);
    while (gone->body.count)
        node_move(tree->arena, gone->body.items[0], kept);
    tree_rehome(tree, gone, kept);
    for (int i = 0; i < tree->prefetches.count; i++)
        if (tree->prefetches.items[i].loop == gone)
            tree->prefetches.items[i].loop = kept;
    draft_remove(draft, gone, line);
    draft->fates.items[gone->id].merged_into = kept->id;
}

static void tree_index(Tree *tree, Placement *placement)
{
    EACH (array, placement->group->arrays) {
        while (tree->by_array.count <= array->id)
            VEC_PUSH(tree->arena, tree->by_array, NULL);
        tree->by_array.items[array->id] = placement;
    }
}

/* Drafts */

static Node *draft_node(Draft *draft, NodeKind kind, Span span)
{
    Node *node = NEW(draft->tree.arena, Node);
    *node = (Node){.kind = kind, .id = draft->tree.node_count++, .span = span};
    VEC_PUSH(draft->tree.arena, draft->fates, (Fate){.node = node});
    return node;
}

Node *draft_loop(Draft *draft, const char *name, Span span)
{
    Node *loop = draft_node(draft, NODE_LOOP, span);
    loop->loop.name = name;
    return loop;
}

/* The group's record, last among the placements, with no leaves yet. */
static Placement *draft_placement(Draft *draft, const Group *group, Node *home)
{
    Placement *placement = NEW(draft->tree.arena, Placement);
    *placement = (Placement){.group = group, .home = home};
    VEC_PUSH(draft->tree.arena, draft->tree.placements, placement);
    tree_index(&draft->tree, placement);
    return placement;
}

static void draft_leaf(Draft *draft, Placement *placement, const Definition *definition,
                       int position)
{
    Arena *arena = draft->tree.arena;
    Node *leaf = draft_node(draft, NODE_LEAF, (Span){0});
    leaf_define(arena, leaf, definition);
    VEC_PUSH(arena, placement->leaves, leaf);
    node_insert(arena, placement->home, position, leaf);
}

/* The node of a step loop that is being filled, which is made when its first group comes. */
static Node *draft_repeat(Draft *draft, const Repeat *repeat)
{
    if (!repeat)
        return draft->tree.root;
    Node *parent = draft_repeat(draft, repeat->outer);
    if (parent->body.count && VEC_LAST(parent->body)->repeat == repeat)
        return VEC_LAST(parent->body);
    Arena *arena = draft->tree.arena;
    Node *node = draft_node(draft, NODE_REPEAT, repeat->step.variable->span);
    node->repeat = repeat;
    node->loop.name = arena_format(arena, "%s.loop", repeat->states.items[0]->start->name);
    node_insert(arena, parent, parent->body.count, node);
    return node;
}

static bool uses_time(Arena *arena, const Expr *expr, const Node *loop)
{
    return expr_uses(arena, expr, loop->repeat->step.variable);
}

/* Whether each step needs another part of the group, so that all of it would grow with the steps.
 */
static bool moves_with_steps(const Tree *tree, const Group *group, const Node *loop, Map *judged)
{
    if (map_get(judged, group) || group_is_kept(group))
        return false;
    map_put(judged, group, group);
    Nodes readers = tree_readers_of_group(tree, group);
    EACH (reader, readers) {
        const Definition *definition = reader->leaf.definition;
        Exprs parts = definition_parts(tree->arena, definition);
        bool moves = moves_with_steps(tree, definition->group, loop, judged);
        EACH (step, definition->steps)
            moves |= uses_time(tree->arena, step.start, loop);
        EACH (part, parts) {
            if (part->kind == EXPR_READ && part->array->group == group)
                moves |= uses_time(tree->arena, part, loop);
            for (int i = REDUCE_RANGES; part->kind == EXPR_REDUCE && i < part->count; i += 2)
                moves |= uses_time(tree->arena, part->operands[i], loop);
        }
        if (moves)
            return true;
    }
    return false;
}

/* What may fail the call stays in the loop, which might never have come to it. */
static bool is_invariant(const Tree *tree, const Placement *placement, const Node *loop)
{
    if (group_is_kept(placement->group))
        return false;
    EACH (leaf, placement->leaves) {
        EACH (read, leaf->leaf.reads)
            if (read->group != placement->group && node_within(tree_home(tree, read), loop))
                return false;
        Exprs parts = definition_parts(tree->arena, leaf->leaf.definition);
        EACH (part, parts)
            if (part->kind == EXPR_CHECK ||
                (part->kind == EXPR_VARIABLE && part->variable == loop->repeat->step.variable))
                return false;
    }
    return !moves_with_steps(tree, placement->group, loop, &(Map){.arena = tree->arena});
}

/* Moves a group that has no loops yet ahead of the step loops that do not change it. */
static void hoist_from_steps(Tree *tree, Placement *placement)
{
    while (placement->home->repeat && is_invariant(tree, placement, placement->home)) {
        Node *loop = placement->home;
        placement->home = loop->parent;
        EACH (leaf, placement->leaves) {
            node_detach(leaf);
            node_insert(tree->arena, loop->parent, node_position(loop), leaf);
        }
    }
}

Draft draft_plain(Arena *arena, const Bounds *bounds)
{
    Draft draft = {.tree = {.arena = arena, .condition = expr_bool(bounds->algorithm->pool, true)}};
    draft.tree.root = draft_node(&draft, NODE_ROOT, (Span){0});
    EACH (group, bounds->algorithm->groups) {
        Node *home = draft_repeat(&draft, group->repeat);
        Placement *placement = draft_placement(&draft, group, home);
        EACH (definition, group->definitions)
            draft_leaf(&draft, placement, map_get(&bounds->strict, definition), home->body.count);
    }
    EACH (placement, draft.tree.placements)
        hoist_from_steps(&draft.tree, placement);
    return draft;
}

static bool placement_holds_any(const Placement *placement, Nodes leaves)
{
    EACH (leaf, leaves)
        if (leaf->leaf.definition->group == placement->group)
            return true;
    return false;
}

void draft_add_group(Draft *draft, const Group *group, Node *home, Nodes readers)
{
    int position = node_first_position(home, readers);
    Placement *placement = draft_placement(draft, group, home);
    EACH (definition, group->definitions)
        draft_leaf(draft, placement, definition, position++);

    Placement **order = draft->tree.placements.items;
    int last = draft->tree.placements.count - 1, first = 0;
    while (first < last && !placement_holds_any(order[first], readers))
        first++;
    memmove(order + first + 1, order + first, sizeof(Placement *) * (size_t)(last - first));
    order[first] = placement;
}

void draft_extract(Draft *draft, Node *leaf, const Definition *reader, const Group *group,
                   Node *home)
{
    leaf_define(draft->tree.arena, leaf, reader);
    draft_add_group(draft, group, home, (Nodes){.items = &leaf, .count = 1});
    if (group->repeat)
        hoist_from_steps(&draft->tree, tree_placement(&draft->tree, group));
}

Fate draft_follow(const Draft *draft, int id)
{
    while (draft->fates.items[id].merged_into)
        id = draft->fates.items[id].merged_into;
    return draft->fates.items[id];
}

void draft_remove(Draft *draft, Node *node, Span line)
{
    while (node->body.count)
        draft_remove(draft, VEC_LAST(node->body), line);
    node_detach(node);
    draft->fates.items[node->id] = (Fate){.removed = line};
}

/* Copying. A node's id leads to its twin in the copy. */

#define VEC_UNSHARE(arena, vec)                                                                \
    ((vec).items = (vec).count                                                                 \
                       ? COPY_ARRAY(arena, __typeof__(*(vec).items), (vec).items, (vec).count) \
                       : NULL,                                                                 \
     (vec).capacity = (vec).count)

static Node *twin(const Draft *copy, const Node *node)
{
    return node ? copy->fates.items[node->id].node : NULL;
}

static void nodes_relink(const Draft *copy, Nodes *nodes)
{
    VEC_UNSHARE(copy->tree.arena, *nodes);
    for (int i = 0; i < nodes->count; i++)
        nodes->items[i] = twin(copy, nodes->items[i]);
}

static void node_relink(const Draft *copy, Node *node)
{
    node->parent = twin(copy, node->parent);
    nodes_relink(copy, &node->body);
    VEC_UNSHARE(copy->tree.arena, node->loop.cuts);
    for (int i = 0; i < node->loop.cuts.count; i++)
        node->loop.cuts.items[i].leaf = twin(copy, node->loop.cuts.items[i].leaf);
}

Draft draft_copy(Arena *arena, const Draft *draft)
{
    Draft copy = *draft;
    Tree *tree = &copy.tree;
    tree->arena = arena;
    VEC_UNSHARE(arena, copy.made);
    VEC_UNSHARE(arena, copy.reorders);
    VEC_UNSHARE(arena, copy.fates);
    for (Fate *fate = copy.fates.items; fate < copy.fates.items + copy.fates.count; fate++)
        if (fate->node)
            fate->node = COPY_ARRAY(arena, Node, fate->node, 1);
    EACH (fate, copy.fates)
        if (fate.node)
            node_relink(&copy, fate.node);
    tree->root = twin(&copy, tree->root);

    VEC_UNSHARE(arena, tree->placements);
    VEC_UNSHARE(arena, tree->by_array);
    for (int i = 0; i < tree->placements.count; i++) {
        Placement *placement = COPY_ARRAY(arena, Placement, tree->placements.items[i], 1);
        placement->home = twin(&copy, placement->home);
        ASSERT(placement->home);
        nodes_relink(&copy, &placement->leaves);
        tree->placements.items[i] = placement;
        tree_index(tree, placement);
    }
    VEC_UNSHARE(arena, tree->prefetches);
    for (int i = 0; i < tree->prefetches.count; i++)
        tree->prefetches.items[i].loop = twin(&copy, tree->prefetches.items[i].loop);
    return copy;
}

static void list_nodes(Draft *draft, Node *node)
{
    draft->fates.items[node->id].node = node;
    EACH (child, node->body)
        list_nodes(draft, child);
}

Tree *tree_copy(Arena *arena, const Tree *tree)
{
    Draft draft = {*tree, {NEW_ARRAY(arena, Fate, tree->node_count), tree->node_count}};
    list_nodes(&draft, tree->root);
    draft = draft_copy(arena, &draft);
    return COPY_ARRAY(arena, Tree, &draft.tree, 1);
}
