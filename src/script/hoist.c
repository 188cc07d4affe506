/* Once a script has ended, takes each long reduction out of the long loops that it does not depend
 * on. It is extracted, and keeps those of its reader's outer loops that move through it. */
#include "analysis/extract.h"
#include "analysis/strict.h"
#include "script/transform.h"

#include <string.h>

/* A reduction with so few steps is unrolled, and one with so few repeats fits in a tile. */
enum { FEW = 16 };

static bool variables_contain(Variables variables, const Variable *wanted)
{
    EACH (variable, variables)
        if (variable == wanted)
            return true;
    return false;
}

static double most_steps(const Bounds *bounds, Step step)
{
    const Index *start = translate(bounds->translator, step.start);
    const Index *end = translate(bounds->translator, step.end);
    return (double)index_sub(bounds->affine, end, start)->range.most;
}

static bool is_worth_hoisting(const Bounds *bounds, const Definition *definition,
                              const NestedReduction *nested)
{
    double steps = 1, repeats = 1;
    EACH (variable, definition->pure) {
        Range range = translate_variable(bounds->translator, variable, RANGE_ALL)->range;
        if (!variables_contain(nested->free, variable))
            repeats *= (double)(range.most - range.least + 1);
    }
    EACH (step, nested->around)
        if (!variables_contain(nested->free, step.variable))
            repeats *= most_steps(bounds, step);
    for (int i = 0; i < nested->expr->reduction->steps.count; i++)
        steps *= most_steps(bounds, reduction_step(nested->expr, i));
    return steps > FEW && repeats > FEW;
}

/* The leaf's variable that the loop seems to move. Only speed rests on the likeness of names. */
static const Variable *moved_variable(const Node *loop, const Definition *definition)
{
    EACH (variable, definition->pure)
        if (strcmp(variable->name, loop->loop.cuts.items[0].variable->name) == 0)
            return variable;
    return NULL;
}

static Node *choose_home(const Script *script, const Node *reader, const Definition *hoisted)
{
    Node *home = script->tree->root;
    Arrays reads = definition_reads(script->arena, hoisted);
    EACH (array, reads) {
        Node *source = array->group ? tree_placement(script->tree, array->group)->home : home;
        if (node_within(source, home))
            home = source;
    }
    while (!script->target->gpu) { /* on a GPU, a launch of its own has threads of its own */
        Node *inner = node_branch(home, reader);
        if (inner == reader || !moved_variable(inner, hoisted) ||
            inner->loop.cuts.items[0].variable->kind != VARIABLE_PURE)
            break;
        home = inner;
    }
    return home;
}

/* A range is read ahead of its loop, once for each point, so it repeats little. */
static bool is_read_by_range(Arena *arena, const Definition *definition, const Group *group)
{
    Map seen = {.arena = arena};
    Exprs parts = {0};
    EACH (step, definition->steps) {
        expr_collect(step.start, &seen, &parts);
        expr_collect(step.end, &seen, &parts);
    }
    EACH (part, parts)
        if (part->kind == EXPR_READ && part->array->group == group)
            return true;
    return false;
}

static void wrap_in_loop(Script *script, Node *leaf, const Variable *variable, int64_t size)
{
    Node *loop = draft_loop(script->draft, variable->name, leaf->leaf.vectorize);
    node_insert(script->arena, leaf->parent, node_position(leaf), loop);
    node_move(script->arena, leaf, loop);
    VEC_PUSH(script->arena, loop->loop.cuts, (Cut){leaf, variable, size});
}

/* Gives the leaf the lanes that it had as part of its reader: along its last dimension, as many as
 * the reader's innermost tile has. */
static void inherit_lanes(Script *script, Node *leaf, const Node *reader)
{
    enum { MOST_LANES = 64 };
    const Definition *definition = leaf->leaf.definition;
    if (!reader->leaf.vectorize.source || script->target->gpu || !definition->pure.count ||
        definition_has_data_range(definition))
        return;
    const Variable *lanes = VEC_LAST(definition->pure);
    const Node *loop = reader->parent;
    while (loop->parent && moved_variable(loop, definition) != lanes)
        loop = loop->parent;
    if (!loop->parent || loop->loop.cuts.items[0].size == 1)
        return;
    leaf->leaf.vectorize = reader->leaf.vectorize;
    leaf->leaf.along = lanes;
    leaf->leaf.sized = true;
    EACH (variable, definition->pure)
        wrap_in_loop(script, leaf, variable,
                     variable == lanes ? int_min(loop->loop.cuts.items[0].size, MOST_LANES) : 1);
    EACH (step, definition->steps)
        wrap_in_loop(script, leaf, step.variable, 1);
}

static Extraction find_hoistable(const Script *script, const Node *leaf)
{
    const Definition *definition = leaf->leaf.definition;
    NestedReductions all = definition_nested_reductions(script->arena, definition);
    EACH (nested, all) {
        if (!is_worth_hoisting(script->bounds, definition, &nested) ||
            reduction_has_lanes(script->arena, leaf, nested.expr))
            continue;
        const Variable *step = nested.expr->reduction->steps.items[0];
        const char *name = arena_format(script->arena, "%s.%s",
                                        definition->group->arrays.items[0]->name, step->name);
        Extraction found =
            definition_extract(script->bounds, definition, &nested, name, step->span);
        if (found.group && !is_read_by_range(script->arena, found.reader, found.group))
            return found;
    }
    return (Extraction){0};
}

/* Returns the new leaf. */
static Node *hoist(Script *script, Node *reader, Extraction extraction)
{
    Node *home = choose_home(script, reader, extraction.group->definitions.items[0]);
    leaf_define(script->arena, reader, extraction.reader);
    draft_add_group(script->draft, extraction.group, home, (Nodes){.items = &reader, .count = 1});
    Node *leaf = tree_placement(script->tree, extraction.group)->leaves.items[0];
    inherit_lanes(script, leaf, reader);
    return leaf;
}

static bool has_plan(const Script *script)
{
    Arena *scratch = arena_create();
    bool has = plan_build(scratch, script->bounds, script->target, script->tree, &(Problem){0});
    arena_destroy(scratch);
    return has;
}

void script_hoist(Script *script)
{
    Draft before = {0};
    Nodes leaves = {0};
    node_leaves(script->arena, script->tree->root, &leaves);
    for (int i = 0; i < leaves.count; i++)
        for (Extraction found; (found = find_hoistable(script, leaves.items[i])).group;) {
            if (!before.tree.root)
                before = draft_copy(script->arena, script->draft);
            VEC_PUSH(script->arena, leaves, hoist(script, leaves.items[i], found));
        }
    /* What a line asked for, such as a place on the stack, may no longer be possible. */
    if (before.tree.root && !has_plan(script))
        *script->draft = before;
}
