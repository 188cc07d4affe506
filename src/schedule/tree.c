/* Questions about a loop tree. draft.c changes one. */
#include "schedule/tree.h"

#include "analysis/strict.h"
#include "base/budget.h"

Placement *tree_placement(const Tree *tree, const Group *group)
{
    int id = group->arrays.items[0]->id;
    return id < tree->by_array.count ? tree->by_array.items[id] : NULL;
}

bool tree_is_pure_in(const Tree *tree, const Group *group, int dimension)
{
    Nodes leaves = tree_placement(tree, group)->leaves;
    budget_spend(leaves.count);
    EACH (leaf, leaves)
        if (!definition_pure_variable(leaf->leaf.definition, dimension))
            return false;
    return true;
}

Node *tree_repeat(const Tree *tree, const Repeat *repeat)
{
    if (!repeat)
        return tree->root;
    Node *node = tree_placement(tree, repeat->states.items[0]->next->group)->home;
    while (node->repeat != repeat)
        node = node->parent;
    return node;
}

Node *tree_home(const Tree *tree, const Array *array)
{
    if (array_left_by(array))
        return tree_repeat(tree, array_left_by(array))->parent;
    return array->group ? tree_placement(tree, array->group)->home
                        : tree_repeat(tree, array_repeat(array));
}

Definitions tree_definitions(Arena *arena, const Tree *tree)
{
    Definitions definitions = {0};
    EACH (placement, tree->placements)
        EACH (leaf, placement->leaves)
            VEC_PUSH(arena, definitions, leaf->leaf.definition);
    return definitions;
}

bool placement_is_copy(const Tree *tree, const Placement *placement)
{
    if (placement->leaves.count != 1 || placement->group->arrays.count != 1 ||
        placement->slide.source || placement->home->kind != NODE_LOOP ||
        placement->place == PLACE_HEAP || placement->place == PLACE_REGISTERS)
        return false;
    const Node *leaf = placement->leaves.items[0];
    const Definition *definition = leaf->leaf.definition;
    bool is = !definition->steps.count && definition->values[0]->kind == EXPR_READ;
    EACH (source, leaf->leaf.reads)
        is &= !node_within(tree_home(tree, source), placement->home);
    for (const Node *loop = leaf->parent; is && loop != placement->home; loop = loop->parent)
        is = loop->body.count == 1;
    return is;
}

bool node_within(const Node *node, const Node *ancestor)
{
    while (node && node != ancestor)
        node = node->parent;
    return node != NULL;
}

const Node *node_step(const Node *loop)
{
    while (loop->kind == NODE_LOOP)
        loop = loop->parent;
    return loop;
}

const Cut *loop_cut(const Node *loop, const Node *leaf)
{
    for (int i = 0; i < loop->loop.cuts.count; i++)
        if (loop->loop.cuts.items[i].leaf == leaf)
            return &loop->loop.cuts.items[i];
    return NULL;
}

const Node *leaf_online_loop(const Node *leaf)
{
    for (const Node *loop = leaf->parent; loop && loop_cut(loop, leaf); loop = loop->parent)
        if (loop->loop.online.source)
            return loop;
    return NULL;
}

const Node *placement_running_loop(const Placement *placement, const Node *reader)
{
    const Node *loop = leaf_online_loop(placement->leaves.items[0]);
    return loop && node_within(reader, loop) ? loop : NULL;
}

void schedule_add_versions(Arena *arena, Schedule *schedule, const Schedule *other,
                           const Expr *condition)
{
    EACH (version, other->versions) {
        Tree *tree = COPY_ARRAY(arena, Tree, version, 1);
        tree->condition =
            expr_binary(tree->bounds->algorithm->pool, OPERATION_AND, condition, tree->condition);
        VEC_PUSH(arena, schedule->versions, tree);
    }
    EACH (reorder, other->reorders) {
        bool is_new = true;
        EACH (known, schedule->reorders)
            is_new &= known.variable != reorder.variable || known.line.start != reorder.line.start;
        if (is_new)
            VEC_PUSH(arena, schedule->reorders, reorder);
    }
}
