/* tile: cuts a definition's box into loops. */
#include "analysis/strict.h"
#include "script/transform.h"

Node *tile_wrap(Script *script, Nodes inside, const char *name)
{
    if (script->tree->node_count - script->tree->placements.count > MAX_LOOPS) {
        script_error(script, script->line, "the schedule makes more than %d loops", MAX_LOOPS);
        return NULL;
    }
    /* Whatever stands between an array's definitions does not read it, so it can go first. */
    Node *last = VEC_LAST(inside);
    Node *loop = draft_loop(script->draft, name, script->line);
    node_insert(script->arena, last->parent, node_position(last), loop);
    EACH (node, inside)
        node_move(script->arena, node, loop);
    return script_check_depth(script, loop) ? loop : NULL;
}

/* Which variable of the leaf a loop around all of the subject's definitions cuts. */
static const Variable *shared_variable(Script *script, Subject subject, const Node *leaf, Word name)
{
    int dimension = placement_dimension(subject.placement, name.text);
    const Variable *variable =
        dimension < 0 ? NULL : definition_lone_variable(leaf->leaf.definition, dimension);
    if (variable)
        return variable;
    if (dimension >= 0 && !script->target->gpu &&
        placement_sweep(script->arena, subject.placement, dimension, &(Sweep){0}))
        return leaf->leaf.definition->steps.items[0].variable;

    const Node *owner = leaf;
    EACH (other, subject.leaves)
        if (dimension < 0 && leaf_variable(other, name.text))
            owner = other;
    Diagnostic *error =
        script_refuse(script, name.span, "%s is not a pure dimension of every definition of %s",
                      name.text, subject.name);
    diagnostic_note(error, owner->leaf.definition->span,
                    dimension < 0 ? "%s is a variable of this definition"
                                  : "this update does not treat each %s on its own",
                    name.text);
    diagnostic_help(error, "tile one definition at a time, as in: tile %s [...]",
                    leaf_name(script->arena, owner));
    return NULL;
}

static Node *common_loop(Nodes leaves)
{
    Node *loop = leaves.items[0]->parent;
    while (!node_within(VEC_LAST(leaves), loop))
        loop = loop->parent;
    return loop;
}

static bool apply_tile(Script *script, TransformCall *call)
{
    Subject subject = call->arrays.items[0];
    EACH (size, call->sizes)
        if (!script_check_dimension(script, subject, size.dimension))
            return false;

    /* Loops made for one of several definitions end up inside those made for all of them. */
    bool several = subject.leaves.count > 1;
    Nodes inside = subject.leaves;
    if (several) {
        Node *around = common_loop(subject.leaves);
        if (!script_check_unmerged(script, subject, around, "tiled as a whole"))
            return false;
        inside = placement_nodes(script->arena, subject.placement, around);
    }

    EACH (size, call->sizes) {
        Node *loop = tile_wrap(script, inside, size.dimension.text);
        if (!loop)
            return false;
        EACH (leaf, subject.leaves) {
            const Variable *variable = several
                                           ? shared_variable(script, subject, leaf, size.dimension)
                                           : leaf_variable(leaf, size.dimension.text);
            if (!variable)
                return false;
            VEC_PUSH(script->arena, loop->loop.cuts, (Cut){leaf, variable, size.size});
        }
        VEC_PUSH(script->arena, call->results, loop);
    }

    EACH (leaf, subject.leaves) {
        /* A smaller register tile may have its lanes along another dimension. */
        if (leaf->leaf.vectorize.source)
            return script_demand(script);
        if (!script_check_loops(script, leaf))
            return false;
    }
    return true;
}

const Transform transform_tile = {
    .help = {"tile", "%i, %j = tile C [i = 6, j = 64]\ntile count:1 [y = 64, y = 1]",
             "Cuts a definition's box into loops",
             "Makes one loop for each entry, outermost first, right around the definition, and\n"
             "gives a handle for each. A last tile is smaller, so any size is right. An array\n"
             "with updates goes into the loops whole, which takes dimensions that are pure in\n"
             "every update, or that the last sweeps along; `f:1` names one definition. An update\n"
             "that does not accumulate keeps the order of its `for` variables. A range that\n"
             "depends on data needs size-1 tiles of the variables that it uses first."},
    .operands = {{NULL, OPERAND_DEFINITIONS, SINGLE}, {NULL, OPERAND_SIZES, 0}},
    .gives = GIVES_LOOPS,
    .apply = apply_tile,
};
