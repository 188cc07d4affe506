/* Places a grid's buffers in shared memory: those that ask for it, and then whichever others fit.
 * Buffers that are never in use together share bytes. The rest go to the heap, where each block
 * needs room of its own; so such a grid has few blocks, and each takes many of its points. */
#include "affine/range.h"
#include "dialects/tile/staging.h"
#include "lower/gpu/gpu.h"
#include "lower/live_ranges.h"

#include <string.h>

/* Unasked, we take no more than leaves room for several blocks on a multiprocessor. */
enum { ALIGNMENT = 128, MODEST_BYTES = 48 << 10 };

/* A buffer that has its place. */
typedef struct {
    const LiveRange *range;
    int64_t offset, bytes;
} SharedBuffer;

typedef struct {
    Arena *arena;
    const Target *target;
    VEC(const SharedBuffer *) placed; /* in the latest grid */
    Forms *forms;
    Map by_alloc, conflicts;
} SharedAllocator;

/* INT64_MAX unless the size is a constant. */
static int64_t buffer_bytes(const Op *op)
{
    return int_product(int_max(buffer_constant_elements(op), 1),
                       scalar_type_bytes(op->results[0]->type->element));
}

bool view_in_shared(const Value *buffer, int64_t *start, int64_t *end)
{
    const Op *view = value_op(buffer, TILE(view));
    const Op *shared = view ? value_op(view->operands[0], GPU(shared)) : NULL;
    if (!shared)
        return false;
    *start = op_int(shared, "offset", 0);
    *end = *start + int_min(buffer_bytes(view), MAX_SHARED_BYTES - *start);
    return true;
}

/* Gives the buffer the lowest free offset, unless it would then end beyond `limit`. Returns where
 * it ends, or 0. */
static int64_t place_first_fit(SharedAllocator *allocator, const LiveRange *range, int64_t limit)
{
    int64_t offset = 0, bytes = buffer_bytes(range->alloc);
    int64_t unit = op_attribute(range->alloc, "panel") ? PANEL_ALIGNMENT : ALIGNMENT;
    for (bool moved = bytes <= limit; moved;) {
        moved = false;
        EACH (other, allocator->placed) {
            if (other->range->last_use < range->made || range->last_use < other->range->made ||
                other->offset + other->bytes <= offset || offset + bytes <= other->offset)
                continue;
            offset = (other->offset + other->bytes + unit - 1) / unit * unit;
            moved = true;
        }
    }
    if (bytes > limit - offset)
        return 0;
    SharedBuffer *buffer = NEW(allocator->arena, SharedBuffer);
    *buffer = (SharedBuffer){range, offset, bytes};
    VEC_PUSH(allocator->arena, allocator->placed, buffer);
    map_put(&allocator->by_alloc, range->alloc, buffer);
    return offset + bytes;
}

static bool asks_for_worker(const Op *op)
{
    return op->def == LOOP(worker);
}

static bool is_placed_in(const Op *alloc, const char *place)
{
    return op_string(alloc, "place") && strcmp(op_string(alloc, "place"), place) == 0;
}

/* Returns whether the grid's blocks can do without scratch memory of their own. */
static bool place_all(SharedAllocator *allocator, const Op *grid)
{
    LiveRanges ranges = live_ranges_find(allocator->arena, grid->regions[0]);
    swizzles_count_conflicts(&allocator->conflicts, allocator->forms, grid->regions[0]);
    allocator->placed.count = 0;
    int64_t asked = 0, limit = allocator->target->shared_bytes;
    for (int panels = 1; panels >= 0; panels--)
        EACH (range, ranges)
            if (is_placed_in(range->alloc, "shared") &&
                (op_attribute(range->alloc, "panel") != NULL) == panels)
                asked = int_max(asked, place_first_fit(allocator, range, limit));
    EACH (range, ranges)
        if (!map_get(&allocator->by_alloc, range->alloc) && !is_placed_in(range->alloc, "heap"))
            place_first_fit(allocator, range, int_min(asked + MODEST_BYTES, limit));
    return allocator->placed.count == ranges.count &&
           !region_has(grid->regions[0], asks_for_worker);
}

/* Block b takes the points b, b + RESIDENT_BLOCKS, and so on. */
static void fold_grid(Rewriter *rewriter, const Op *grid)
{
    Builder *builder = rewriter->builder;
    Value **extents = rewriter_operands(rewriter, grid), *zero = tiny_index(builder, 0);
    Value *points = tiny_index(builder, 1), *most = tiny_index(builder, RESIDENT_BLOCKS);
    for (int i = 0; i < grid->operand_count; i++)
        points = tiny_binary(builder, OPERATION_MUL, points,
                             tiny_binary(builder, OPERATION_MAX, extents[i], zero));
    Value *blocks = tiny_binary(builder, OPERATION_MIN, points, most);
    Value *beyond =
        tiny_binary(builder, OPERATION_ADD, points, tiny_index(builder, RESIDENT_BLOCKS - 1));

    builder_enter(builder);
    Value *block = builder_argument(builder, zero->type, "block");
    Value *rounds = tiny_binary(builder, OPERATION_FLOORDIV,
                                tiny_binary(builder, OPERATION_SUB, beyond, block), most);
    OpenLoop loop = loop_open(builder, "round", zero, rounds, 0, NULL);
    Value *point = tiny_binary(builder, OPERATION_ADD, block,
                               tiny_binary(builder, OPERATION_MUL, loop.index, most));
    for (int i = grid->operand_count - 1; i >= 0; i--) {
        rewriter_map(rewriter, grid->regions[0]->arguments.items[i],
                     i ? tiny_binary(builder, OPERATION_MOD, point, extents[i]) : point);
        point = tiny_binary(builder, OPERATION_FLOORDIV, point, extents[i]);
    }
    rewriter_splice(rewriter, grid->regions[0]);
    loop_close(builder, &loop, NULL);
    loop_parallel(builder, 1, &blocks, loop_yield(builder, 0, NULL), op_int(grid, "resident", 0));
}

static Value *place_buffer(Rewriter *rewriter, const Op *alloc)
{
    SharedAllocator *allocator = rewriter->pass;
    Builder *builder = rewriter->builder;
    const Type *type = alloc->results[0]->type;
    const SharedBuffer *placed = map_get(&allocator->by_alloc, alloc);
    if (!placed)
        return builder_op(builder, TILE(alloc), type, alloc->operand_count,
                          rewriter_operands(rewriter, alloc),
                          ATTRIBUTES({"place", attribute_string(builder->context, "heap")}));
    Value *operands[1 + MAX_TYPE_RANK] = {gpu_shared(builder, type->element, placed->offset)};
    for (int i = 0; i < alloc->operand_count; i++)
        operands[1 + i] = rewriter_value(rewriter, alloc->operands[i]);
    int swizzle =
        placed->bytes % ALIGNMENT ? 0 : swizzle_choose(&allocator->conflicts, alloc->results[0]);
    return builder_op(
        builder, TILE(view), type, 1 + alloc->operand_count, operands,
        ATTRIBUTES({"swizzle", swizzle ? attribute_int(builder->context, swizzle) : NULL},
                   {"panel", op_attribute(alloc, "panel")}));
}

static bool share_hook(Rewriter *rewriter, const Op *op)
{
    if (op->def == TILE(alloc))
        rewriter_map(rewriter, op->results[0], place_buffer(rewriter, op));
    else if (op->def == LOOP(parallel) && !place_all(rewriter->pass, op))
        fold_grid(rewriter, op);
    else
        return false;
    return true;
}

Kernel *kernel_share_memory(const Kernel *kernel, const Target *target)
{
    Arena *arena = context_arena(kernel->context);
    SharedAllocator allocator = {arena, target, .forms = forms_create(kernel),
                                 .by_alloc = {.arena = arena}, .conflicts = {.arena = arena}};
    return rewriter_run(rewriter_create(kernel, share_hook, &allocator));
}
