/* The loop tree in the user's names, a row for each loop, buffer and leaf. */
#include "explain/findings.h"
#include "schedule/draft.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const Explanation *explanation;
    Arena *arena;
    Census *census;
    Outline outline;
} Outliner;

static Branch *add_branch(Outliner *outliner, int depth, const char *kind, const char *text)
{
    VEC_PUSH(outliner->arena, outliner->outline, (Branch){depth, kind, text, "", ""});
    return &VEC_LAST(outliner->outline);
}

const char *loop_heading(Arena *arena, const Nest *nest)
{
    const Loop *loop = &nest->node->loop;
    Text text = {.arena = arena};
    Map listed = {.arena = arena};
    text_add(&text, nest->parallel ? "parallel for" : "for");
    if (!loop->cuts.count)
        return "in one block";
    EACH (cut, loop->cuts) {
        const char *name = cut.variable->name;
        if (cut.size > 1)
            name = arena_format(arena, "%s by %" PRId64, name, cut.size);
        if (!map_get_name(&listed, name))
            text_format(&text, "%s %s", cut_at ? "," : "", name);
        map_put_name(&listed, name, name);
    }
    if (loop->name[0] == '%')
        text_format(&text, " (%s)", loop->name);
    return text_string(&text);
}

static const char *trips_text(Arena *arena, const Tally *tally)
{
    if (tally->guessed)
        return "by data";
    if (tally->count.least == tally->count.most)
        return arena_format(arena, "%" PRId64, tally->count.most);
    return arena_format(arena, "%" PRId64 "-%" PRId64, tally->count.least, tally->count.most);
}

static void add_loop(Outliner *outliner, const Nest *nest, int depth)
{
    Arena *arena = outliner->arena;
    const Tally *tally = census_tally(outliner->census, nest);
    const char *text = loop_heading(arena, nest);
    if (nest_visits_edges(nest))
        text = arena_format(arena, "for each edge along %s",
                            nest->node->loop.cuts.items[0].variable->name);
    else if (tally->loops.count && VEC_LAST(tally->loops)->node == nest->node)
        text = arena_format(arena, "for %s, in narrow tiles",
                            nest->node->loop.cuts.items[0].variable->name);
    if (nest->unroll > 1)
        text = arena_format(arena, "%s, unrolled by %" PRId64, text, nest->unroll);
    if (nest->node->loop.split.source)
        text = arena_format(arena, "%s, with partial results", text);
    Branch *branch = add_branch(outliner, depth, "loop", text);
    branch->trips = trips_text(arena, tally);
    double bytes = patches_bytes(outliner->census, sweep_patches(outliner->census, &tally->one));
    branch->touches = bytes > 0 ? bytes_text(arena, bytes) : "";
    branch->lines = node_lines(outliner->explanation, outliner->census->tree, nest->node);
    if (nest->node->id >= 0)
        branch->line = script_line(outliner->explanation, nest->node->span);
}

static void add_step(Outliner *outliner, const Nest *nest, int depth)
{
    const Work *work = nest->work;
    Text text = {.arena = outliner->arena};
    if (nest->node->id >= 0)
        text_add(&text, leaf_name(outliner->arena, nest->node));
    else
        text_format(&text, "%s %s", work->definition->steps.count ? "join the parts of" : "clear",
                    work->targets.items[0]->name);
    int axes = 0;
    bool gpu = outliner->explanation->target->gpu;
    EACH (extent, work->extents)
        if (extent.bound > 1)
            text_format(&text, "%s%s = %" PRId64 "%s", axes++ ? ", " : " [", extent.variable->name,
                        extent.bound, extent.variable == work->lanes && !gpu ? " lanes" : "");
    text_add(&text, axes ? "]" : nest->node->id >= 0 ? ", scalar" : "");
    EACH (threads, work->threads)
        text_format(&text, "%s%s = %" PRId64, threads_at ? ", " : " threads [",
                    threads.variable->name, threads.count);
    text_add(&text, work->threads.count ? "]" : "");
    if (work->vector > 1)
        text_format(&text, " vector %" PRId64, work->vector);
    text_add(&text, nest->node->leaf.tensorize ? ", tensorized" : "");
    Branch *branch = add_branch(outliner, depth, "leaf", text_string(&text));
    branch->lines = node_lines(outliner->explanation, outliner->census->tree, nest->node);
    if (nest->node->id >= 0)
        branch->line = script_line(outliner->explanation, nest->node->leaf.vectorize);
}

static void add_storage(Outliner *outliner, const Storage *storage, int depth)
{
    const Array *array = storage->array;
    Branch *branch =
        add_branch(outliner, depth, "array",
                   arena_format(outliner->arena, "%s %s: %s", storage->ring >= 0 ? "ring" : "array",
                                array->name, storage_text(outliner->census, storage)));
    VEC_PUSH(outliner->arena, branch->lines, array->span);
    if (!array->group)
        return;
    const Placement *placement = tree_placement(outliner->census->tree, array->group);
    branch->line = script_line(outliner->explanation,
                               storage->ring >= 0 ? placement->slide : placement->fused);
    if (branch->line.source)
        VEC_PUSH(outliner->arena, branch->lines, branch->line);
}

/* A loop of the planner's own that can run only once says nothing. */
static bool is_silent(const Nest *nest)
{
    return nest->kind == NEST_LOOP && nest->node->id < 0 && index_is_constant(nest->counter) &&
           !nest->parallel;
}

static void add_block(Outliner *outliner, const Block *block, int depth)
{
    Arena *arena = outliner->arena;
    EACH (storage, block->storages)
        add_storage(outliner, storage, depth);
    EACH (fetch, block->fetches)
        add_branch(outliner, depth, "note", arena_format(arena, "prefetch %s", fetch.array->name));
    EACH (nest, block->nests) {
        add_block(outliner, &nest->rings, depth);
        if (nest->kind == NEST_STEP)
            add_step(outliner, nest, depth);
        else if (nest->kind == NEST_ACCUMULATE)
            add_branch(
                outliner, depth, "note",
                arena_format(arena, "with %s in registers", nest->work->targets.items[0]->name))
                ->lines = node_lines(outliner->explanation, outliner->census->tree, nest->node);
        else if (!is_silent(nest))
            add_loop(outliner, nest, depth);
        add_block(outliner, &nest->body, depth + !is_silent(nest));
    }
}

Outline outline_create(const Explanation *explanation, Census *census)
{
    Outliner outliner = {explanation, census->arena, census};
    add_block(&outliner, &census->plan->body, 0);
    return outliner.outline;
}
