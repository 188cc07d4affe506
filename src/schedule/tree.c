/* Questions about a loop tree. draft.c changes one. */
#include "schedule/tree.h"

Placement *tree_placement(const Tree *tree, const Group *group)
{
    int id = group->arrays.items[0]->id;
    return id < tree->by_array.count ? tree->by_array.items[id] : NULL;
}

bool node_within(const Node *node, const Node *ancestor)
{
    while (node && node != ancestor)
        node = node->parent;
    return node != NULL;
}

const Cut *loop_cut(const Node *loop, const Node *leaf)
{
    for (int i = 0; i < loop->loop.cuts.count; i++)
        if (loop->loop.cuts.items[i].leaf == leaf)
            return &loop->loop.cuts.items[i];
    return NULL;
}
