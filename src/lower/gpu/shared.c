/* Places a grid's buffers in shared memory: those that ask for it, and then whichever others fit.
 * Buffers that are never in use together share bytes. The rest go to the heap, where each block
 * needs room of its own; so such a grid has few blocks, and each takes many of its points. */
#include "affine/range.h"
#include "dialects/tile/staging.h"
#include "lower/gpu/gpu.h"

#include <string.h>

/* Unasked, we take no more than leaves room for several blocks on a multiprocessor. */
enum { ALIGNMENT = 128, MODEST_BYTES = 48 << 10 };

typedef struct {
    const Op *alloc;
    int first, last; /* the times of its making and of the end of its last use */
    int64_t bytes;
    int64_t offset; /* -1 for the heap */
} Lodger;

typedef VEC(Lodger *) Lodgers;

typedef struct {
    Arena *arena;
    const Target *target;
    Lodgers lodgers; /* of the latest grid */
    Forms *forms;
    Map by_buffer, tallies;
    int time;
    bool counts_workers; /* the grid asks which worker it is */
} Sharing;

/* INT64_MAX unless the size is a constant. */
static int64_t buffer_bytes(const Op *op)
{
    const Type *type = op->results[0]->type;
    int64_t bytes = scalar_type_bytes(type->element);
    for (int i = 0; i < type->rank; i++) {
        Scalar extent;
        if (!value_constant(op->operands[i + (op->def == TILE(view))], &extent))
            return INT64_MAX;
        bytes = int_product(bytes, int_max(extent.i, 1));
    }
    return bytes;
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

static void find_lodgers(Sharing *sharing, const Region *region)
{
    Lodgers own = {0};
    EACH (op, region->ops) {
        int start = ++sharing->time;
        sharing->counts_workers |= op->def == LOOP(worker);
        if (op->def == TILE(alloc)) {
            Lodger *lodger = NEW(sharing->arena, Lodger);
            *lodger = (Lodger){op, start, start, buffer_bytes(op), -1};
            VEC_PUSH(sharing->arena, sharing->lodgers, lodger);
            VEC_PUSH(sharing->arena, own, lodger);
            map_put(&sharing->by_buffer, op->results[0], lodger);
        }
        for (int i = 0; i < op->operand_count; i++) {
            Lodger *lodger = map_get(&sharing->by_buffer, op->operands[i]);
            if (lodger)
                lodger->last = start;
        }
        for (int i = 0; i < op->def->regions; i++)
            find_lodgers(sharing, op->regions[i]);
        if (op->def->regions)
            EACH (lodger, own)
                if (lodger->last >= start)
                    lodger->last = sharing->time;
    }
}

/* Gives the lodger the lowest free offset, unless it would then end beyond `limit`. */
static void lodge(const Sharing *sharing, Lodger *lodger, int64_t limit)
{
    int64_t offset = 0, unit = op_attribute(lodger->alloc, "panel") ? PANEL_ALIGNMENT : ALIGNMENT;
    for (bool moved = lodger->bytes <= limit; moved;) {
        moved = false;
        EACH (other, sharing->lodgers) {
            if (other->offset < 0 || other->last < lodger->first || lodger->last < other->first ||
                other->offset + other->bytes <= offset || offset + lodger->bytes <= other->offset)
                continue;
            offset = (other->offset + other->bytes + unit - 1) / unit * unit;
            moved = true;
        }
    }
    if (lodger->bytes <= limit - offset)
        lodger->offset = offset;
}

static bool is_placed_in(const Op *alloc, const char *place)
{
    return op_string(alloc, "place") && strcmp(op_string(alloc, "place"), place) == 0;
}

/* Returns whether the grid's blocks can do without scratch memory of their own. */
static bool lodge_all(Sharing *sharing, const Op *grid)
{
    sharing->lodgers = (Lodgers){0};
    sharing->counts_workers = false;
    find_lodgers(sharing, grid->regions[0]);
    swizzles_survey(&sharing->tallies, sharing->forms, grid->regions[0]);
    int64_t asked = 0;
    EACH (lodger, sharing->lodgers) {
        if (is_placed_in(lodger->alloc, "shared"))
            lodge(sharing, lodger, sharing->target->shared_bytes);
        if (lodger->offset >= 0)
            asked = int_max(asked, lodger->offset + lodger->bytes);
    }
    bool all = !sharing->counts_workers;
    EACH (lodger, sharing->lodgers) {
        if (lodger->offset < 0 && !is_placed_in(lodger->alloc, "heap"))
            lodge(sharing, lodger, int_min(asked + MODEST_BYTES, sharing->target->shared_bytes));
        all &= lodger->offset >= 0;
    }
    return all;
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
    loop_parallel(builder, 1, &blocks, loop_yield(builder, 0, NULL));
}

static Value *place_buffer(Rewriter *rewriter, const Op *alloc)
{
    Sharing *sharing = rewriter->pass;
    Builder *builder = rewriter->builder;
    const Type *type = alloc->results[0]->type;
    const Lodger *lodger = map_get(&sharing->by_buffer, alloc->results[0]);
    if (!lodger || lodger->offset < 0)
        return builder_op(builder, TILE(alloc), type, alloc->operand_count,
                          rewriter_operands(rewriter, alloc),
                          ATTRIBUTES({"place", attribute_string(builder->context, "heap")}));
    Value *operands[1 + MAX_TYPE_RANK] = {gpu_shared(builder, type->element, lodger->offset)};
    for (int i = 0; i < alloc->operand_count; i++)
        operands[1 + i] = rewriter_value(rewriter, alloc->operands[i]);
    int swizzle =
        lodger->bytes % ALIGNMENT ? 0 : swizzle_choose(&sharing->tallies, alloc->results[0]);
    return builder_op(
        builder, TILE(view), type, 1 + alloc->operand_count, operands,
        ATTRIBUTES({"swizzle", swizzle ? attribute_int(builder->context, swizzle) : NULL},
                   {"panel", op_attribute(alloc, "panel")}));
}

static bool share_hook(Rewriter *rewriter, const Op *op)
{
    if (op->def == TILE(alloc))
        rewriter_map(rewriter, op->results[0], place_buffer(rewriter, op));
    else if (op->def == LOOP(parallel) && !lodge_all(rewriter->pass, op))
        fold_grid(rewriter, op);
    else
        return false;
    return true;
}

Kernel *kernel_share_memory(const Kernel *kernel, const Target *target)
{
    Arena *arena = context_arena(kernel->context);
    Sharing sharing = {arena, target, .forms = forms_create(kernel), .by_buffer = {.arena = arena},
                       .tallies = {.arena = arena}};
    return rewriter_run(rewriter_create(kernel, share_hook, &sharing));
}
