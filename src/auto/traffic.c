/* Arrays that are too large for the cache: outputs are streamed, and sources prefetched. What
 * either gains depends on the machine, so each is a switch wherever it might. */
#include "auto/section.h"

#include <math.h>

/* In L2 caches: from what size each is worth trying, and from what size it is likely to pay. */
enum { WORTH_TRYING = 2, WORTH_PREFETCHING = 8 };

enum { SMALL_TABLE = 4 << 10 }; /* in bytes */

/* An output that is written once, and along its rows. */
static bool may_stream(const Func *func)
{
    const Summary *summary = func->summaries.items[0];
    const Tiling *tiling = &summary->tiling;
    return func->is_fixed && !func->array->state && !func->repeat && !func->readers.count &&
           func->summaries.count == 1 && !func->hosts && tiling->lanes != NO_AXIS &&
           tiling->lanes < summary->pure_count && tiling->pattern != PATTERN_PRODUCT &&
           tiling->pattern != PATTERN_SWEEP &&
           summary->store.strides[tiling->lanes] <= SHORT_EXTENT;
}

/* Gathers, and reads from many planes, wait for the same buffers that streamed lines hold. */
static bool reads_far_and_wide(const Summary *summary)
{
    EACH (read, summary->reads)
        if (read.strides[summary->tiling.lanes] == INFINITY && func_bytes(read.func) > SMALL_TABLE)
            return true;
    return reads_many_planes(summary, summary->pure_count - 2);
}

/* A line that is streamed only in part costs more than it saves. */
static bool suits_streaming(const Target *target, const Func *func)
{
    const Summary *summary = func->summaries.items[0];
    const Axis *lanes = &summary->axes.items[summary->tiling.lanes];
    double bytes =
        scalar_type_bytes(func->array->type) * summary->store.strides[summary->tiling.lanes];
    bool is_peeled = lanes->extent * bytes >= LONG_STREAM_BYTES;
    for (int axis = 0; axis < summary->tiling.lanes; axis++)
        is_peeled &= summary->tiling.sizes[axis] <= 1;
    return !reads_far_and_wide(summary) &&
           (lanes->dimension == 0 || is_peeled ||
            fmod(lanes->extent * bytes, target->cache_line_bytes) == 0) &&
           (summary->tiling.pattern == PATTERN_PLAIN ||
            (double)summary->tiling.sizes[summary->tiling.lanes] * bytes >=
                target->cache_line_bytes);
}

bool is_streamed(const Target *target, const Func *func)
{
    return target_has(target, FEATURE_CACHE_CONTROL) && may_stream(func) &&
           suits_streaming(target, func) && func_bytes(func) >= WORTH_STREAMING;
}

static void write_streaming(Section *section)
{
    const Target *target = section->dag->target;
    Funcs outputs = {0};
    double bytes = 0;
    bool fills = true;
    EACH (func, section->all)
        if (may_stream(func)) {
            VEC_PUSH(section->arena, outputs, func);
            bytes += func_bytes(func);
            fills &= suits_streaming(target, func);
        }
    if (bytes >= WORTH_TRYING * (double)target->l2_bytes)
        write_switch(
            section, "stream", fills && bytes >= WORTH_STREAMING,
            arena_format(section->arena, "stream %s", funcs_text(section->arena, outputs)));
}

/* The requests go out while the root is computed. What that reads in order, the processor is
 * fetching then anyway. */
static bool is_read_in_order(const Func *root, const Func *source)
{
    EACH (summary, root->summaries)
        EACH (read, summary->reads)
            if (read.func == source && summary->tiling.lanes != NO_AXIS &&
                read.strides[summary->tiling.lanes] <= SHORT_EXTENT)
                return true;
    return false;
}

/* The next task may be another thread's, so only a transpose is likely to gain by fetching it. */
static void write_prefetching(Section *section, const char *loop)
{
    const Cluster *cluster = section->cluster;
    double cache = section->dag->target->l2_bytes;
    /* Only the first of several steps in a pass reads memory, which the rest leave idle. */
    bool is_unrolled = tree_repeat(section->dag->tree, cluster->root->repeat)->loop.unroll_factor;
    Funcs possible = {0}, likely = {0};
    EACH (source, cluster->sources) {
        if (func_bytes(source) < WORTH_TRYING * cache)
            continue;
        VEC_PUSH(section->arena, possible, source);
        if ((cluster->rows ? is_unrolled || func_bytes(source) >= WORTH_PREFETCHING * cache
                           : !cluster->fused.count) &&
            !is_read_in_order(cluster->root, source))
            VEC_PUSH(section->arena, likely, source);
    }
    if (possible.count)
        write_switch(section, "prefetch", likely.count,
                     arena_format(section->arena, "prefetch %s at %s",
                                  funcs_text(section->arena, likely.count ? likely : possible),
                                  loop));
}

void write_traffic(Section *section, const char *loop)
{
    write_streaming(section);
    if (loop)
        write_prefetching(section, loop);
}
