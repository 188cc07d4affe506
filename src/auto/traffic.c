/* Arrays that are too large for the cache: outputs are streamed, and sources prefetched. What
 * either gains depends on the machine, so each is a switch wherever it might. */
#include "auto/paragraph.h"

#include <math.h>

/* In L2 caches: from what size each is worth trying, and from what size it is likely to pay. */
enum { WORTH_TRYING = 2, WORTH_STREAMING = 4, WORTH_PREFETCHING = 8 };

/* An output that is written once, and along its rows. */
static bool may_stream(const Member *member)
{
    const Recipe *recipe = member->recipes.items[0];
    const Tiling *tiling = &recipe->tiling;
    return member->is_fixed && !member->readers.count && member->recipes.count == 1 &&
           !member->hosts && tiling->lanes != NO_AXIS && tiling->lanes < recipe->pure_count &&
           tiling->pattern != PATTERN_PRODUCT && tiling->pattern != PATTERN_SWEEP &&
           access_stride(&recipe->store, tiling->lanes) <= SHORT_EXTENT;
}

/* A line that is streamed only in part costs more than it saves. */
static bool fills_lines(const Target *target, const Member *member)
{
    const Recipe *recipe = member->recipes.items[0];
    const Axis *lanes = &recipe->axes.items[recipe->tiling.lanes];
    double bytes = scalar_type_bytes(member->array->type) *
                   access_stride(&recipe->store, recipe->tiling.lanes);
    return (lanes->dimension == 0 || fmod(lanes->extent * bytes, target->cache_line_bytes) == 0) &&
           (recipe->tiling.pattern == PATTERN_PLAIN ||
            (double)recipe->tiling.sizes[recipe->tiling.lanes] * bytes >= target->cache_line_bytes);
}

bool is_streamed(const Target *target, const Member *member)
{
    return !target->gpu && may_stream(member) && fills_lines(target, member) &&
           member_bytes(member) >= WORTH_STREAMING * (double)target->l2_bytes;
}

static void write_streaming(Paragraph *paragraph)
{
    const Target *target = paragraph->survey->target;
    Members outputs = {0};
    double bytes = 0;
    bool fills = true;
    EACH (member, paragraph->all)
        if (may_stream(member)) {
            VEC_PUSH(paragraph->arena, outputs, member);
            bytes += member_bytes(member);
            fills &= fills_lines(target, member);
        }
    if (bytes >= WORTH_TRYING * (double)target->l2_bytes)
        write_switch(
            paragraph, "stream", fills && bytes >= WORTH_STREAMING * (double)target->l2_bytes,
            arena_format(paragraph->arena, "stream %s", members_text(paragraph->arena, outputs)));
}

/* The requests go out while the root is computed. What that reads in order, the processor is
 * fetching then anyway. */
static bool is_read_in_order(const Member *root, const Member *source)
{
    EACH (recipe, root->recipes)
        EACH (read, recipe->reads)
            if (read.member == source && recipe->tiling.lanes != NO_AXIS &&
                access_stride(&read, recipe->tiling.lanes) <= SHORT_EXTENT)
                return true;
    return false;
}

/* The next task may be another thread's, so only a transpose is likely to gain by fetching it. */
static void write_prefetching(Paragraph *paragraph, const char *loop)
{
    const Team *team = paragraph->team;
    double cache = paragraph->survey->target->l2_bytes;
    Members possible = {0}, likely = {0};
    EACH (source, team->sources) {
        if (member_bytes(source) < WORTH_TRYING * cache)
            continue;
        VEC_PUSH(paragraph->arena, possible, source);
        if ((team->rows ? member_bytes(source) >= WORTH_PREFETCHING * cache
                        : !team->members.count) &&
            !is_read_in_order(team->root, source))
            VEC_PUSH(paragraph->arena, likely, source);
    }
    if (possible.count)
        write_switch(paragraph, "prefetch", likely.count,
                     arena_format(paragraph->arena, "prefetch %s at %s",
                                  members_text(paragraph->arena, likely.count ? likely : possible),
                                  loop));
}

void write_traffic(Paragraph *paragraph, const char *loop)
{
    write_streaming(paragraph);
    if (loop)
        write_prefetching(paragraph, loop);
}
