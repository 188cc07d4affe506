/* prefetch: fetches, in one iteration, what a later one will read. */
#include "script/transform.h"

static bool node_reads(const Node *node, const Array *array)
{
    EACH (child, node->body)
        if (node_reads(child, array))
            return true;
    const Definition *definition = node->kind == NODE_LEAF ? node->leaf.definition : NULL;
    bool accumulates =
        definition && definition->group == array->group && definition->combine != COMBINE_NONE;
    return accumulates || leaf_reads(node, array);
}

static bool check_one(Script *script, Prefetch prefetch)
{
    const Array *array = prefetch.array;
    const char *reason = NULL;
    if (!node_reads(prefetch.loop, array))
        reason = "nothing in that loop reads it";
    else if (node_within(tree_home(script->tree, array), prefetch.loop))
        reason = "it is computed inside that loop";
    if (!reason)
        return true;
    Diagnostic *error = script_refuse(script, script->line, "%s cannot be prefetched at %s: %s",
                                      array->name, prefetch.loop->loop.name, reason);
    note_earlier(script, error, prefetch.span, "the prefetch was asked for here");
    return false;
}

static bool check_prefetches(Script *script)
{
    EACH (prefetch, script->tree->prefetches)
        if (!check_one(script, prefetch))
            return false;
    return true;
}

static bool apply_prefetch(Script *script, TransformCall *call)
{
    Nodes leaves = {0};
    node_leaves(script->arena, call->loops.items[0].node, &leaves);
    EACH (subject, call->arrays)
        VEC_PUSH(script->arena, script->tree->prefetches,
                 (Prefetch){array_as_read(subject.array, leaves), call->loops.items[0].node,
                            call->number_span.source ? call->number : 1, script->line});
    return check_prefetches(script);
}

const Transform transform_prefetch = {
    .help =
        {"prefetch", "prefetch A at %loop ahead 2", "Fetches what a later iteration will read",
         "Each iteration asks the cache for the part of the array that the one `ahead` later\n"
         "reads or adds to; the default is the next. The requests are spread over the last loop\n"
         "inside it. The array must be an input or output, or be stored outside the loop."},
    .operands = {{NULL, OPERAND_SOURCES, 0},
                 {"at", OPERAND_LOOPS, SINGLE},
                 {"ahead", OPERAND_NUMBER, OPTIONAL}},
    .claims = true,
    .takes_step_loop = true,
    .apply = apply_prefetch,
    .check_tree = check_prefetches,
};
