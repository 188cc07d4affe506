/* The way from tiles to threads. On a GPU the body of an outermost loop.parallel, a grid, is what
 * one block does: its scalars are the same in every thread, and its tiles are shared out by their
 * layouts. pass_distribute takes the steps below in order, each relying on those before it, and
 * then turns each grid into a launch of one thread's code (threads.c). */
#pragma once

#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/forms.h"
#include "lower/passes.h"

enum {
    DEFAULT_THREADS = 256,
    ACCESS_BYTES = 16,    /* the most that a thread moves at once; every array is aligned to it */
    RESIDENT_BLOCKS = 512 /* in a grid whose blocks each need scratch memory of their own */
};

/* grids.c */

/* Whether only grids touch tiles and memory. */
bool kernel_fits_gpu(const Kernel *kernel);
/* The most threads that a layout in the region has; 0 if there is no layout. */
int64_t region_layout_threads(const Region *region);
/* The size of the grid's blocks: whole warps, unless one thread does it all. */
int64_t grid_threads(const Op *grid);
/* The outermost loop.parallel around the region, or NULL. */
const Op *region_grid(const Region *region);

/* exchange.c: sends through buffers whatever must pass between threads that cannot shuffle. No
 * layout cast is left, a scatter that combines is one for atomics, and a reduction that spans warps
 * has a buffer for its partial results as a second operand. */
Kernel *kernel_exchange(const Kernel *kernel, const Target *target);
/* A new buffer that holds the tile. */
Value *tile_spill(Builder *builder, Value *tile);

/* All that such a buffer holds. */
Value *tile_reload(Builder *builder, Value *buffer, const Type *type);

/* private.c: gives each block its own copy of a small array that it only updates by atomics. */
Kernel *kernel_privatize(const Kernel *kernel);

/* dot.c: builds a tile.matmul from other ops, ahead of any layouts. */
void dot_expand(Rewriter *rewriter, const Op *op);

/* shared.c: gives buffers inside grids their shared memory, and sends the rest to the heap. */
Kernel *kernel_share_memory(const Kernel *kernel, const Target *target);
/* The bytes of shared memory that a view takes, from `start` on; false if it lies elsewhere. */
bool view_in_shared(const Value *buffer, int64_t *start, int64_t *end);

/* swizzle.c: a view with a `swizzle` of s holds what would be at byte b at the byte
 * b ^ (b >> s & SWIZZLE_MASK) * ACCESS_BYTES. */
enum { LINE_SHIFT = 7, SWIZZLE_MASK = 7 };

/* Notes how the buffers that are made in the region are used. */
void swizzles_count_conflicts(Map *conflicts, Forms *forms, const Region *region);
/* The swizzle that spares one of them the most bank conflicts; 0 for none. */
int swizzle_choose(const Map *conflicts, const Value *buffer);

/* barriers.c: puts a barrier between accesses by different threads that must keep their order. */
Kernel *kernel_synchronize(const Kernel *kernel);

/* reduce.c: how many partial results a tile.reduce passes through memory; 0 if shuffles do. */
int64_t reduce_partials(Arena *arena, const Op *reduce);
