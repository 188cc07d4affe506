/* A union-find over dimensions. A read joins each dimension that it subscripts with a bare pure
 * variable to the reader's own, and any other subscript makes the whole set unfit to cut. */
#include "plan/batch.h"

#include "analysis/strict.h"
#include "schedule/draft.h"

struct BatchAxis {
    BatchAxis *parent;
    bool is_mixed;
};

static BatchAxis *find_axis(const Batch *batch, const Array *array, int dimension)
{
    const Group *group = array->group || !array->state ? array->group : array->state->next->group;
    BatchAxis *axes = group ? map_get(&batch->axes, group) : NULL;
    BatchAxis *axis = axes ? &axes[dimension] : NULL;
    while (axis && axis->parent)
        axis = axis->parent;
    return axis;
}

static void unite(BatchAxis *a, BatchAxis *b)
{
    if (!a || !b || a == b)
        return;
    a->parent = b;
    b->is_mixed |= a->is_mixed;
}

static void unite_read(const Batch *batch, const Definition *reader, const Expr *read)
{
    const Array *own = reader->group->arrays.items[0];
    for (int i = 0; i < read->array->rank && find_axis(batch, read->array, i); i++) {
        bool follows = false;
        for (int d = 0; d < own->rank; d++)
            if (definition_pure_variable(reader, d) && reader->subscripts[d] == read->operands[i]) {
                unite(find_axis(batch, own, d), find_axis(batch, read->array, i));
                follows = true;
            }
        find_axis(batch, read->array, i)->is_mixed |= !follows;
    }
}

static void unite_definition(Batch *batch, const Definition *definition)
{
    const Array *own = definition->group->arrays.items[0];
    for (int d = 0; d < own->rank; d++) {
        find_axis(batch, own, d)->is_mixed |= !definition_pure_variable(definition, d);
        EACH (array, definition->group->arrays)
            if (array->state)
                unite(find_axis(batch, array, d), find_axis(batch, array->state->next, d));
    }
    Exprs parts = definition_parts(batch->axes.arena, definition);
    const Follower *follower = definition->follower;
    if (follower) {
        Map seen = {.arena = batch->axes.arena};
        expr_collect(follower->rate, &seen, &parts);
        expr_collect(follower->factor, &seen, &parts);
        expr_collect(follower->divisor, &seen, &parts);
    }
    EACH (part, parts) {
        batch->has_checks |= part->kind == EXPR_CHECK;
        if (part->kind == EXPR_READ)
            unite_read(batch, definition, part);
    }
}

Batch batch_find(Arena *arena, ExprPool *pool, const Tree *tree, const Node *loop)
{
    Batch batch = {{.arena = arena}};
    Nodes leaves = {0};
    EACH (state, loop->repeat->states) {
        const Group *start = state->start->group;
        if (start && tree_placement(tree, start)->home == loop->parent)
            EACH (leaf, tree_placement(tree, start)->leaves)
                VEC_PUSH(arena, leaves, leaf);
    }
    node_leaves(arena, (Node *)loop, &leaves);
    EACH (leaf, leaves) {
        const Group *group = leaf->leaf.definition->group;
        map_put(&batch.axes, group, NEW_ARRAY(arena, BatchAxis, group->arrays.items[0]->rank + 1));
    }
    EACH (leaf, leaves)
        unite_definition(&batch, definition_unpad(pool, leaf->leaf.definition));
    return batch;
}

const BatchAxis *batch_axis(const Batch *batch, const Array *array, int dimension)
{
    const BatchAxis *axis = find_axis(batch, array, dimension);
    return axis && !axis->is_mixed ? axis : NULL;
}

int batch_dimension(const Batch *batch, const Array *array, const BatchAxis *axis)
{
    for (int d = 0; axis && d < array->rank; d++)
        if (batch_axis(batch, array, d) == axis)
            return d;
    return -1;
}

const BatchAxis *batch_cut_axis(const Batch *batch, Cut cut)
{
    const Definition *copy = cut.leaf->leaf.definition;
    int d = 0;
    while (copy->pure.items[d] != cut.variable)
        d++;
    return batch_axis(batch, copy->group->arrays.items[0]->origin, d);
}
