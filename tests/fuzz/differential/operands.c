/* Finds in the loop tree what a line of a random schedule may name. */
#include "analysis/strict.h"
#include "fuzz/differential/schedule_generator.h"

#include <string.h>

const Array *leaf_array(const Node *leaf)
{
    return leaf->leaf.definition->group->arrays.items[0];
}

const Node *choose_leaf(ScheduleGenerator *generator)
{
    int count = generator->leaves.count;
    int back = random_below(generator->random, count);
    return generator->leaves.items[count - 1 - (chance(generator->random, 25) ? 0 : back)];
}

const Node *choose_loop(ScheduleGenerator *generator)
{
    return generator->loops.count ? CHOOSE_ITEM(generator->random, generator->loops) : NULL;
}

const Placement *choose_intermediate(ScheduleGenerator *generator)
{
    for (int tries = 0; tries < 4; tries++) {
        const Placement *placement = CHOOSE_ITEM(generator->random, generator->tree->placements);
        if (placement->group->arrays.items[0]->kind == ARRAY_INTERMEDIATE &&
            placement->leaves.count)
            return placement;
    }
    return NULL;
}

const char *placement_operand(const Placement *placement)
{
    return placement->group->arrays.items[0]->name;
}

const char *leaf_operand(ScheduleGenerator *generator, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    if (definition->group->definitions.count == 1 || chance(generator->random, 35))
        return leaf_array(leaf)->name;
    return arena_format(generator->arena, "%s:%d", leaf_array(leaf)->name, definition->number);
}

Variables leaf_variables(ScheduleGenerator *generator, const Node *leaf)
{
    Variables variables = {0};
    EACH (variable, leaf->leaf.definition->pure)
        VEC_PUSH(generator->arena, variables, variable);
    EACH (step, leaf->leaf.definition->steps)
        VEC_PUSH(generator->arena, variables, step.variable);
    return variables;
}

bool reads_group(const Node *node, const Group *group)
{
    EACH (array, node->leaf.reads)
        if (array->group == group && node->leaf.definition->group != group)
            return true;
    EACH (child, node->body)
        if (reads_group(child, group))
            return true;
    return false;
}

bool holds_every_reader(const ScheduleGenerator *generator, const Node *loop, const Group *group)
{
    EACH (leaf, generator->leaves)
        if (reads_group(leaf, group) && !node_within(leaf, loop))
            return false;
    return reads_group(loop, group);
}

const Array *choose_read(ScheduleGenerator *generator, const Node *leaf)
{
    return leaf->leaf.reads.count ? CHOOSE_ITEM(generator->random, leaf->leaf.reads) : NULL;
}

bool depends_on(const ScheduleGenerator *generator, const Node *leaf, const Node *other)
{
    const Group *own = leaf->leaf.definition->group;
    if (own == other->leaf.definition->group)
        return true;
    EACH (between, generator->leaves)
        if (reads_group(leaf, between->leaf.definition->group) &&
            depends_on(generator, between, other))
            return true;
    return false;
}
