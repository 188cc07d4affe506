/* merge: makes sibling loops one, whose nth iteration runs the nth of each. */
#include "script/transform.h"

/* A leaf in some node that must wait for a group. */
typedef struct {
    const Node *leaf;
    const Node *writer; /* a leaf of that group */
} Dependence;

static void add_writers(Arena *arena, Map *writers, Node *node)
{
    Nodes leaves = {0};
    node_leaves(arena, node, &leaves);
    EACH (leaf, leaves)
        map_put(writers, leaf->leaf.definition->group, leaf);
}

/* One of the writers that must run before a step loop can start, or NULL. */
static const Node *find_starter(Arena *arena, const Map *writers, const Repeat *repeat)
{
    Exprs parts = {0};
    expr_collect(repeat->step.start, &(Map){.arena = arena}, &parts);
    expr_collect(repeat->step.end, &(Map){.arena = arena}, &parts);
    EACH (part, parts)
        if (part->kind == EXPR_READ && map_get(writers, part->array->group))
            return map_get(writers, part->array->group);
    EACH (state, repeat->states)
        if (state->start->group && map_get(writers, state->start->group))
            return map_get(writers, state->start->group);
    return NULL;
}

static Dependence find_dependence(Arena *arena, const Map *writers, Node *node)
{
    Nodes leaves = {0};
    node_leaves(arena, node, &leaves);
    EACH (leaf, leaves) {
        const Node *writer = map_get(writers, leaf->leaf.definition->group);
        EACH (read, leaf->leaf.reads) {
            bool is_last = array_left_by(read);
            if (!writer && (read->group || is_last))
                writer = map_get(writers, is_last ? read->state->next->group : read->group);
        }
        for (const Node *loop = leaf; !writer && loop != node->parent; loop = loop->parent)
            writer = loop->repeat ? find_starter(arena, writers, loop->repeat) : NULL;
        if (writer)
            return (Dependence){leaf, writer};
    }
    return (Dependence){0};
}

static bool refuse_dependence(Script *script, Handle first, Handle second, Dependence found)
{
    const Definition *definition = found.leaf->leaf.definition;
    const char *name = leaf_name(script->arena, found.leaf);
    const char *writer = leaf_name(script->arena, found.writer);
    bool direct = node_within(found.writer, first.node);
    if (direct && definition->group == found.writer->leaf.definition->group) {
        const char *array = definition->group->arrays.items[0]->name;
        Diagnostic *error = script_refuse(script, script->line, "%s and %s both write %s",
                                          first.name, second.name, array);
        diagnostic_note(error, definition->span, "%s comes after all of %s", name, writer);
        diagnostic_help(error, "along a pure dimension, `tile %s` puts both in one loop", array);
        return false;
    }
    Diagnostic *error = script_refuse(script, script->line, "%s depends on what %s writes",
                                      second.name, first.name);
    diagnostic_note(error, definition->span, "%s needs %s", name, writer);
    if (!direct)
        diagnostic_note(error, found.writer->leaf.definition->span, "%s must wait for %s", writer,
                        first.name);
    diagnostic_help(error, "to compute a producer in its reader's loop, use `fuse`");
    return false;
}

/* Makes the two neighbours. What stands between them goes behind if it depends on the first, and
 * ahead if not. */
static bool bring_together(Script *script, Handle first, Handle second)
{
    Node *parent = first.node->parent;
    Map writers = {.arena = script->arena};
    add_writers(script->arena, &writers, first.node);
    Nodes behind = {0};
    int start = node_position(first.node), end = node_position(second.node);
    for (int i = start + 1; i < end; i++) {
        Node *between = parent->body.items[i];
        if (find_dependence(script->arena, &writers, between).leaf) {
            add_writers(script->arena, &writers, between);
            VEC_PUSH(script->arena, behind, between);
        }
    }
    Dependence found = find_dependence(script->arena, &writers, second.node);
    if (found.leaf)
        return refuse_dependence(script, first, second, found);

    node_detach(first.node);
    EACH (node, behind)
        node_detach(node);
    int position = node_position(second.node);
    node_insert(script->arena, parent, position, first.node);
    EACH (node, behind)
        node_insert(script->arena, parent, position + 2 + node_at, node);
    return true;
}

bool merge_clear_between(Script *script, Nodes siblings)
{
    Node *parent = siblings.items[0]->parent, *last = VEC_LAST(siblings);
    Map writers = {.arena = script->arena};
    Nodes behind = {0};
    bool one_waits = false;
    for (int i = node_position(siblings.items[0]), next = 0; next < siblings.count; i++) {
        Node *node = parent->body.items[i];
        bool is_listed = node == siblings.items[next];
        next += is_listed;
        bool waits = find_dependence(script->arena, &writers, node).leaf;
        one_waits |= is_listed && waits;
        if (!is_listed && !waits)
            continue;
        add_writers(script->arena, &writers, node);
        if (!is_listed)
            VEC_PUSH(script->arena, behind, node);
    }
    EACH (node, behind)
        node_detach(node);
    EACH (node, behind)
        node_insert(script->arena, parent, node_position(last) + 1 + node_at, node);
    return one_waits;
}

static bool join_marks(Script *script, Handle first, Handle second)
{
    Loop *kept = &first.node->loop;
    const Loop *gone = &second.node->loop;
    if (kept->unroll.source && gone->unroll.source && kept->unroll_factor != gone->unroll_factor) {
        Diagnostic *error = script_refuse(
            script, script->line, "%s and %s are unrolled differently", first.name, second.name);
        note_earlier(script, error, kept->unroll, "one was unrolled here");
        note_earlier(script, error, gone->unroll, "and the other here");
        return false;
    }
    if (gone->unroll.source) {
        kept->unroll = gone->unroll;
        kept->unroll_factor = gone->unroll_factor;
    }
    if (gone->depth > kept->depth) {
        kept->pipeline = gone->pipeline;
        kept->depth = gone->depth;
    }
    if (gone->parallel.source)
        kept->parallel = gone->parallel;
    kept->resident = int_max(kept->resident, gone->resident);
    if (gone->split.source)
        kept->split = gone->split;
    kept->merged = script->line;
    return true;
}

/* On success `*merged` names the one loop. */
static bool merge_pair(Script *script, Handle *merged, Handle other)
{
    if (merged->node->parent != other.node->parent) {
        Diagnostic *error = script_refuse(script, script->line, "%s and %s are not siblings",
                                          merged->name, other.name);
        if (node_within(merged->node, other.node) || node_within(other.node, merged->node))
            diagnostic_help(
                error, "nested loops need no merging: `parallel %s, %s` makes one pool of tasks",
                merged->name, other.name);
        else
            diagnostic_help(error, "merge the loops around them first");
        return false;
    }
    bool in_order = node_position(merged->node) < node_position(other.node);
    Handle first = in_order ? *merged : other, second = in_order ? other : *merged;
    if (!bring_together(script, first, second) || !join_marks(script, first, second))
        return false;
    draft_merge(script->draft, first.node, second.node, script->line);
    *merged = first;
    return true;
}

static bool apply_merge(Script *script, TransformCall *call)
{
    if (!script_check_several(script, call))
        return false;
    EACH (loop, call->loops)
        if (loop.node->loop.online.source) {
            Diagnostic *error = script_refuse(
                script, loop.span, "%s is a loop of `online`, so it cannot be merged", loop.name);
            note_earlier(script, error, loop.node->loop.online, "it was made here");
            return false;
        }
    Handle merged = call->loops.items[0];
    for (int i = 1; i < call->loops.count; i++)
        if (!merge_pair(script, &merged, call->loops.items[i]))
            return false;
    if (!script_check_marks(script, merged))
        return false;
    EACH (cut, merged.node->loop.cuts)
        if (!script_check_loops(script, cut.leaf))
            return false;
    return true;
}

const Transform transform_merge = {
    .help =
        {"merge", "merge %a, %b", "Makes sibling loops one",
         "Iteration n of the merged loop runs iteration n of each loop that has one, and every\n"
         "handle then names it. Neither loop may depend on what the other writes, even through\n"
         "a third array, and they may not write the same array. The arrays that they tile can\n"
         "no longer be fused or inlined, but a producer of both can now be fused into the loop."},
    .operands = {{NULL, OPERAND_LOOPS, 0}},
    .reshapes = true,
    .apply = apply_merge,
};
