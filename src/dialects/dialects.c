#include "dialects/dialects.h"

#include "dialects/arith/arith.h"
#include "dialects/gpu/gpu.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"

static const Dialect *const dialects[] = {&tile_dialect, &loop_dialect, &tiny_dialect,
                                          &arith_dialect, &gpu_dialect};

Context *dialects_context(Arena *arena)
{
    return context_create(arena, dialects, COUNT_OF(dialects));
}
