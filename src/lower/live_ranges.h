/* When each buffer is in use, so that those that never are together can share memory. */
#pragma once

#include "ir/ir.h"

/* Times count ops in order. A use inside a loop or branch spans all of it. */
typedef struct {
    const Op *alloc;
    bool in_parallel; /* a parallel loop of the region holds it */
    int made, first_use, last_use;
} LiveRange;

typedef VEC(LiveRange *) LiveRanges;

/* Of each tile.alloc at any depth in the region, in order. */
LiveRanges live_ranges_find(Arena *arena, const Region *region);

/* How many elements a tile.alloc or a tile.view has, if that is a constant; else INT64_MAX. */
int64_t buffer_constant_elements(const Op *op);
