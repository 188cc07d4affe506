/* The loop tree in the user's names, a row for each loop, buffer and leaf. */
#include "schedule/draft.h"
#include "tools/explain/findings.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const Explanation *explanation;
    Arena *arena;
    PlanCounts *counts;
    LoopTable loop_table;
} LoopTableBuilder;

static LoopRow *add_row(LoopTableBuilder *builder, int depth, const char *kind, const char *text)
{
    VEC_PUSH(builder->arena, builder->loop_table, (LoopRow){depth, kind, text, "", ""});
    return &VEC_LAST(builder->loop_table);
}

const char *loop_heading(Arena *arena, const Nest *nest)
{
    const Loop *loop = &nest->node->loop;
    Text text = {.arena = arena};
    Map listed = {.arena = arena};
    text_add(&text, nest->parallel ? "parallel for" : "for");
    if (nest->node->repeat)
        return arena_format(arena, "repeat %s (%s)", nest->node->repeat->step.variable->name,
                            loop->name);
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

static const char *trips_text(Arena *arena, const NestStats *stats)
{
    if (stats->guessed)
        return "by data";
    if (stats->count.least == stats->count.most)
        return arena_format(arena, "%" PRId64, (int64_t)stats->count.most);
    return arena_format(arena, "%" PRId64 "-%" PRId64, (int64_t)stats->count.least,
                        (int64_t)stats->count.most);
}

static void add_loop(LoopTableBuilder *builder, const Nest *nest, int depth)
{
    Arena *arena = builder->arena;
    const NestStats *stats = nest_stats(builder->counts, nest);
    const char *text = loop_heading(arena, nest);
    if (nest_visits_edges(nest))
        text = arena_format(arena, "for each edge along %s",
                            nest->node->loop.cuts.items[0].variable->name);
    else if (stats->loops.count && VEC_LAST(stats->loops)->node == nest->node)
        text = arena_format(arena, "for %s, one at a time",
                            nest->node->loop.cuts.items[0].variable->name);
    if (nest->unroll > 1)
        text = arena_format(arena, "%s, unrolled by %" PRId64, text, nest->unroll);
    if (nest->node->loop.split.source)
        text = arena_format(arena, "%s, with partial results", text);
    LoopRow *loop_row = add_row(builder, depth, "loop", text);
    loop_row->trips = trips_text(arena, stats);
    double bytes =
        footprints_bytes(builder->counts, coverage_footprints(builder->counts, &stats->one));
    loop_row->touches = bytes > 0 ? bytes_text(arena, bytes) : "";
    loop_row->lines = node_lines(builder->explanation, builder->counts->tree, nest->node);
    if (nest->node->id >= 0)
        loop_row->line = script_line(builder->explanation, nest->node->span);
}

static void add_step(LoopTableBuilder *builder, const Nest *nest, int depth)
{
    const Work *work = nest->work;
    Text text = {.arena = builder->arena};
    if (nest->node->id >= 0)
        text_add(&text, leaf_name(builder->arena, nest->node));
    else
        text_format(&text, "%s %s", work_action(work), work->targets.items[0]->name);
    int axes = 0;
    bool gpu = builder->explanation->target->gpu;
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
    text_add(&text, work->is_skipped ? ", skipped" : "");
    text_add(&text, nest->node->leaf.tensorize ? ", tensorized" : "");
    LoopRow *loop_row = add_row(builder, depth, "leaf", text_string(&text));
    loop_row->lines = node_lines(builder->explanation, builder->counts->tree, nest->node);
    if (nest->node->id >= 0)
        loop_row->line = script_line(builder->explanation, nest->node->leaf.vectorize);
}

static void add_storage(LoopTableBuilder *builder, const Storage *storage, int depth)
{
    const Array *array = storage->array;
    LoopRow *loop_row =
        add_row(builder, depth, "array",
                arena_format(builder->arena, "%s %s: %s", storage->ring >= 0 ? "ring" : "array",
                             array->name, storage_text(builder->counts, storage)));
    VEC_PUSH(builder->arena, loop_row->lines, array->span);
    if (!array->group)
        return;
    const Placement *placement = tree_placement(builder->counts->tree, array->group);
    loop_row->line =
        script_line(builder->explanation, storage->ring >= 0 ? placement->slide : placement->fused);
    if (loop_row->line.source)
        VEC_PUSH(builder->arena, loop_row->lines, loop_row->line);
}

/* A loop of the planner's own that can run only once says nothing. */
static bool is_silent(const Nest *nest)
{
    return nest->kind == NEST_LOOP && nest->node->id < 0 && index_is_constant(nest->counter) &&
           !nest->parallel;
}

static void add_block(LoopTableBuilder *builder, const Block *block, int depth)
{
    Arena *arena = builder->arena;
    EACH (storage, block->storages)
        add_storage(builder, storage, depth);
    EACH (fetch, block->fetches)
        add_row(builder, depth, "note", arena_format(arena, "prefetch %s", fetch.array->name));
    EACH (nest, block->nests) {
        add_block(builder, &nest->rings, depth);
        if (nest->kind == NEST_STEP)
            add_step(builder, nest, depth);
        else if (nest->kind == NEST_ACCUMULATE)
            add_row(builder, depth, "note",
                    arena_format(arena, "with %s in registers", nest->work->targets.items[0]->name))
                ->lines = node_lines(builder->explanation, builder->counts->tree, nest->node);
        else if (!is_silent(nest))
            add_loop(builder, nest, depth);
        add_block(builder, &nest->body, depth + !is_silent(nest));
    }
}

LoopTable loop_table_create(const Explanation *explanation, PlanCounts *counts)
{
    LoopTableBuilder builder = {explanation, counts->arena, counts};
    add_block(&builder, &counts->plan->body, 0);
    return builder.loop_table;
}
