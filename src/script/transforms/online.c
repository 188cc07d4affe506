/* online: takes a maximum, and the sums of exponentials that subtract it, in one pass. */
#include "analysis/online.h"
#include "analysis/strict.h"
#include "script/transform.h"

static Subject find_subject(const TransformCall *call, const Array *array)
{
    EACH (subject, call->arrays)
        if (subject.array->group == array->group)
            return subject;
    return call->arrays.items[0];
}

static bool check_listed(Script *script, Subject subject, Subject leader)
{
    const Node *leaf = subject.leaves.items[0], *home = leader.placement->home;
    if (subject.placement->home != home && !loop_cut(home, leaf)) {
        Diagnostic *error =
            script_refuse(script, subject.span, "%s and %s are not computed in the same loop",
                          leader.name, subject.name);
        note_earlier(script, error, leader.placement->fused, "one was fused here");
        note_earlier(script, error, subject.placement->fused, "one was fused here");
        diagnostic_help(error, "fuse them into one loop first, which may be one of a sum's own");
        return false;
    }
    for (const Node *loop = leaf->parent; loop != subject.placement->home; loop = loop->parent) {
        const Variable *variable = loop_cut(loop, leaf)->variable;
        if (variable->kind != VARIABLE_STEP)
            continue;
        Diagnostic *error = script_refuse(script, subject.span, "%s already has a loop over %s",
                                          subject.name, variable->name);
        note_earlier(script, error, loop->span, "it was made here");
        diagnostic_help(error, "put this line first");
        return false;
    }
    return subject.leaves.count > 1 || /* which is refused for its updates */
           script_check_unmerged(script, subject, home, "taken online");
}

static bool find_match(Script *script, const TransformCall *call, OnlineMatch *match)
{
    Arrays listed = {0};
    EACH (subject, call->arrays)
        VEC_PUSH(script->arena, listed, subject.placement->group->arrays.items[0]);
    *match = online_match(script->bounds, tree_definitions(script->arena, script->tree), listed,
                          script->target->gpu);
    if (!match->obstacle)
        return true;
    Subject culprit = find_subject(call, match->culprit), leader = call->arrays.items[0];
    Diagnostic *error = culprit.array == leader.array
                            ? script_refuse(script, culprit.span, "%s cannot lead: %s",
                                            culprit.name, match->obstacle)
                            : script_refuse(script, culprit.span, "%s cannot follow %s: %s",
                                            culprit.name, leader.name, match->obstacle);
    diagnostic_note(error, match->cause, "%s", match->note);
    if (match->help)
        diagnostic_help(error, "%s", match->help);
    return false;
}

static Node *definition_leaf(const Script *script, const Definition *definition)
{
    return tree_placement(script->tree, definition->group)->leaves.items[0];
}

/* The nodes of the home's body that hold the definitions, which it gives to their leaves. */
static Nodes redefine(Script *script, const OnlineMatch *match, const Node *home)
{
    Map taken = {.arena = script->arena};
    Definitions lists[] = {match->reductions, match->between};
    for (int i = 0; i < COUNT_OF(lists); i++)
        EACH (definition, lists[i]) {
            Node *leaf = definition_leaf(script, definition);
            leaf_define(script->arena, leaf, definition);
            map_put(&taken, node_branch(home, leaf), leaf);
        }
    Nodes nodes = {0};
    EACH (node, home->body)
        if (map_get(&taken, node))
            VEC_PUSH(script->arena, nodes, node);
    return nodes;
}

static bool check_between(Script *script, const TransformCall *call, const Definition *definition)
{
    Placement *placement = tree_placement(script->tree, definition->group);
    Subject subject = {placement_name(placement), call->arrays.items[0].span,
                       .placement = placement};
    return script_check_unmerged(script, subject, placement->home, "taken online");
}

static bool make_loops(Script *script, TransformCall *call, Definitions reductions, Nodes inside)
{
    const Node *leader = call->arrays.items[0].leaves.items[0];
    EACH (size, call->sizes) {
        const Step *step =
            definition_step(leader->leaf.definition, leaf_variable(leader, size.dimension.text));
        if (!step) {
            Diagnostic *error =
                script_refuse(script, size.dimension.span, "%s is not a reduction variable of %s",
                              size.dimension.text, call->arrays.items[0].name);
            diagnostic_help(error, "tile a reader along %s, and fuse these arrays into that loop",
                            size.dimension.text);
            return false;
        }
        Node *loop = tile_wrap(script, inside, size.dimension.text);
        if (!loop)
            return false;
        loop->loop.online = loop->loop.merged = script->line;
        EACH (definition, reductions) {
            Step own = definition->steps.items[step - leader->leaf.definition->steps.items];
            VEC_PUSH(script->arena, loop->loop.cuts,
                     (Cut){definition_leaf(script, definition), own.variable, size.size});
        }
        VEC_PUSH(script->arena, call->results, loop);
    }
    return true;
}

static bool apply_online(Script *script, TransformCall *call)
{
    Subject leader = call->arrays.items[0];
    if (call->arrays.count < 2) {
        script_error(script, script->line, "online takes a maximum, and then one or more sums");
        return false;
    }
    EACH (size, call->sizes)
        if (!script_check_dimension(script, leader, size.dimension))
            return false;
    EACH (subject, call->arrays)
        if (!check_listed(script, subject, leader))
            return false;
    OnlineMatch match;
    if (!find_match(script, call, &match))
        return false;
    EACH (definition, match.between)
        if (!check_between(script, call, definition))
            return false;

    Node *home = leader.placement->home;
    Nodes inside = redefine(script, &match, home);
    merge_clear_between(script, inside);
    if (!make_loops(script, call, match.reductions, inside))
        return false;
    EACH (definition, match.between) {
        Placement *placement = tree_placement(script->tree, definition->group);
        if (placement->home == home) {
            placement->home = VEC_LAST(call->results);
            placement->fused = script->line;
        }
    }
    Nodes leaves = {0};
    node_leaves(script->arena, call->results.items[0], &leaves);
    EACH (leaf, leaves) {
        const Placement *missing = tree_missing_producer(script->tree, leaf);
        if (missing) {
            script_refuse(script, leader.span, "%s would run before %s is computed",
                          leaf_name(script->arena, leaf), placement_name(missing));
            return false;
        }
    }
    return script_demand(script);
}

const Transform transform_online = {
    .help =
        {"online", "%j = online peak, total, mixed [j = 64]",
         "Takes a maximum and the sums of exponentials that subtract it in one pass",
         "Tiles the listed reductions, and makes their loops one. The first is m = max(x), and\n"
         "the others are sums over the same steps, of terms with a factor exp((x - m) * c).\n"
         "They read the maximum so far, and are rescaled when it rises. A factor such as\n"
         "`/ total[i]` is applied at the end. Arrays between them are fused into the loop, and\n"
         "nothing outside it may read those. With [j = 4096, j = 64], the outer loop can be\n"
         "split and parallel. It moves the rounding of the sums, so --exact refuses it."},
    .operands = {{NULL, OPERAND_ARRAYS, 0}, {NULL, OPERAND_SIZES, 0}},
    .gives = GIVES_LOOPS,
    .reshapes = true,
    .apply = apply_online,
};
