#include "support/outline.h"

#include "schedule/draft.h"

#include <criterion/criterion.h>
#include <string.h>

static void outline_body(const Node *parent, Text *out);

static void outline_node(const Node *node, Text *out)
{
    if (node->kind == NODE_LEAF) {
        text_format(out, "%s%s", leaf_name(out->arena, node),
                    node->leaf.vectorize.source ? "*" : "");
        return;
    }
    const Loop *loop = &node->loop;
    text_format(out, "%s%s%s", loop->parallel.source ? "parallel " : "",
                loop->split.source ? "split " : "", loop->unroll.source ? "unroll " : "");
    EACH (cut, loop->cuts)
        text_format(out, "%s%s%lld", cut_at ? "," : "", cut.variable->name, (long long)cut.size);
    text_add(out, " { ");
    outline_body(node, out);
    text_add(out, " }");
}

static void outline_body(const Node *parent, Text *out)
{
    EACH (node, parent->body) {
        cr_assert_eq(node->parent, parent);
        text_add(out, node_at ? " " : "");
        outline_node(node, out);
    }
}

/* What tree.h promises of one leaf, given the groups placed and the leaves run before it. */
static void check_leaf(const Tree *tree, const Node *leaf, const Map *placed, const Map *run)
{
    const Definition *definition = leaf->leaf.definition;
    const Placement *placement = tree_placement(tree, definition->group);
    cr_assert_eq(placement->leaves.items[definition->number], leaf);
    cr_assert(definition->number == 0 ||
              map_get(run, placement->leaves.items[definition->number - 1]));
    bool own = true;
    for (const Node *loop = leaf->parent; loop; loop = loop->parent) {
        own = own && loop != placement->home;
        cr_assert_eq(loop_cut(loop, leaf) != NULL, own);
    }
    EACH (read, leaf->leaf.reads) {
        if (!read->group || read->group == definition->group)
            continue;
        const Placement *producer = tree_placement(tree, read->group);
        cr_assert(producer->leaves.count && map_get(run, VEC_LAST(producer->leaves)));
        cr_assert(node_within(leaf, producer->home));
        cr_assert_lt((Placement **)map_get(placed, producer),
                     (Placement **)map_get(placed, placement));
    }
}

static void check_tree(Arena *arena, const Tree *tree)
{
    Map placed = {.arena = arena}, run = {.arena = arena};
    int count = 0;
    EACH (placement, tree->placements) {
        map_put(&placed, placement, &tree->placements.items[placement_at]);
        count += placement->leaves.count;
    }
    Nodes leaves = {0};
    node_leaves(arena, tree->root, &leaves);
    cr_assert_eq(leaves.count, count);
    EACH (leaf, leaves) {
        check_leaf(tree, leaf, &placed, &run);
        map_put(&run, leaf, leaf);
    }
}

static const Source *source_of(Arena *arena, const char *path, const char *text)
{
    return source_from_text(arena, path, text, strlen(text));
}

ScriptOutcome script_try(ScriptTest test)
{
    Arena *arena = arena_create();
    Diagnostics diagnostics = {.arena = arena};
    Text text = {.arena = arena};
    const Algorithm *algorithm = algorithm_read(arena, source_of(arena, "test.alg", test.algorithm),
                                                &(Defines){0}, &diagnostics);
    const Bounds *bounds = algorithm ? bounds_analyse(arena, algorithm, &diagnostics) : NULL;
    diagnostics_render(&diagnostics, &text, false);
    cr_assert(bounds, "%s", text_string(&text));
    Target *target =
        COPY_ARRAY(arena, Target,
                   target_find(arena, test.target ? test.target : "x86-64-v3", &diagnostics), 1);
    target->features |= test.features;

    ScriptOutcome outcome = {0};
    ScriptOptions options = {source_of(arena, "test.sched", test.script), test.defines, test.exact};
    outcome.schedule = script_run(arena, bounds, target, options, &outcome.report, &diagnostics);
    cr_assert_eq(!outcome.schedule, diagnostics_error_count(&diagnostics) > 0);
    if (!outcome.schedule) {
        Remark error = diagnostics.list.items[0]->remarks.items[0];
        outcome.outline =
            arena_format(arena, "%d: %s", span_position(error.span).line, error.message);
        return outcome;
    }
    EACH (tree, outcome.schedule->versions) {
        check_tree(arena, tree);
        text_add(&text, tree_at ? " | " : "");
        outline_body(tree->root, &text);
    }
    outcome.outline = text_string(&text);
    return outcome;
}
