#include "lower/live_ranges.h"

#include "affine/range.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"

typedef struct {
    Arena *arena;
    LiveRanges found;
    Map by_buffer;
    int time;
} LiveRangeFinder;

static void note_use(LiveRange *range, int start, int end)
{
    range->first_use = range->first_use ? range->first_use : start;
    range->last_use = end;
}

static void find_in_region(LiveRangeFinder *finder, const Region *region, bool in_parallel)
{
    LiveRanges own = {0};
    EACH (op, region->ops) {
        int start = ++finder->time;
        for (int i = 0; i < op->operand_count; i++) {
            LiveRange *used = map_get(&finder->by_buffer, op->operands[i]);
            if (used && used->alloc->parent == region)
                note_use(used, start, start);
            else if (used)
                used->last_use = start;
        }
        for (int i = 0; i < op->def->regions; i++)
            find_in_region(finder, op->regions[i], in_parallel || op->def == LOOP(parallel));
        if (op->def->regions)
            EACH (range, own)
                if (range->last_use >= start)
                    note_use(range, start, finder->time);
        if (op->def == TILE(alloc)) {
            LiveRange *range = NEW(finder->arena, LiveRange);
            *range = (LiveRange){op, in_parallel, start, .last_use = start};
            VEC_PUSH(finder->arena, finder->found, range);
            VEC_PUSH(finder->arena, own, range);
            map_put(&finder->by_buffer, op->results[0], range);
        }
    }
}

LiveRanges live_ranges_find(Arena *arena, const Region *region)
{
    LiveRangeFinder finder = {arena, .by_buffer = {.arena = arena}};
    find_in_region(&finder, region, false);
    return finder.found;
}

int64_t buffer_constant_elements(const Op *op)
{
    int64_t count = 1;
    for (int i = 0; i < op->results[0]->type->rank; i++) {
        Scalar extent;
        if (!value_constant(op->operands[i + (op->def == TILE(view))], &extent))
            return INT64_MAX;
        count = int_product(count, int_max(extent.i, 0));
    }
    return count;
}
