/* Leaves one level of grids, with all the work inside them. A parallel loop in a grid becomes
 * serial, and work that hand-written IR leaves outside every grid goes to a single block. */
#include "affine/range.h"
#include "dialects/tile/staging.h"
#include "lower/gpu/gpu.h"

const Op *region_grid(const Region *region)
{
    const Op *grid = NULL;
    for (const Op *owner = region->owner; owner; owner = owner->parent->owner)
        if (owner->def == LOOP(parallel))
            grid = owner;
    return grid;
}

int64_t region_layout_threads(const Region *region)
{
    int64_t threads = 0;
    EACH (op, region->ops) {
        for (int i = 0; i < op->result_count; i++)
            if (op->results[i]->type->layout)
                threads = int_max(threads, digits_count(op->results[i]->type->layout->threads));
        for (int i = 0; i < op->def->regions; i++)
            threads = int_max(threads, region_layout_threads(op->regions[i]));
    }
    return threads;
}

int64_t grid_threads(const Op *grid)
{
    int64_t threads = region_layout_threads(grid->regions[0]);
    return threads <= 1 ? 1 : (threads + WARP_THREADS - 1) / WARP_THREADS * WARP_THREADS;
}

/* Whether the op, or one inside it that is in no grid, touches tiles or memory. */
static bool needs_grid(const Op *op)
{
    if (op->def == LOOP(parallel) || op->def == GPU(launch))
        return false;
    bool needs = tile_access(op, &(Access){0}) || op_is_staging(op) || op->def == TINY(load) ||
                 op->def == TINY(store) || op->def == TINY(gather) || op->def == TINY(scatter);
    for (int i = 0; i < op->result_count; i++)
        needs |= type_is_tile(op->results[i]->type);
    for (int i = 0; i < op->def->regions && !needs; i++)
        EACH (inner, op->regions[i]->ops)
            needs |= needs_grid(inner);
    return needs;
}

static bool needs_host(const Op *op)
{
    bool needs = op->def == LOOP(require) || op->def == LOOP(finish) || op->def == LOOP(scratch) ||
                 op->def == LOOP(stopped) || op->def == LOOP(download) || op->def == GPU(launch);
    for (int i = 0; i < op->def->regions && !needs; i++)
        EACH (inner, op->regions[i]->ops)
            needs |= needs_host(inner);
    return needs;
}

bool kernel_fits_gpu(const Kernel *kernel)
{
    EACH (op, kernel->body->ops)
        if (needs_grid(op))
            return false;
    return true;
}

static void run_in_order(Rewriter *rewriter, const Op *op, int axis)
{
    if (axis == op->operand_count) {
        rewriter_splice(rewriter, op->regions[0]);
        return;
    }
    Builder *builder = rewriter->builder;
    OpenLoop loop = loop_open(builder, NULL, tiny_index(builder, 0),
                              rewriter_value(rewriter, op->operands[axis]), 0, NULL);
    rewriter_map(rewriter, op->regions[0]->arguments.items[axis], loop.index);
    run_in_order(rewriter, op, axis + 1);
    loop_close(builder, &loop, NULL);
}

static bool grids_hook(Rewriter *rewriter, const Op *op)
{
    const bool *in_single_block = rewriter->pass;
    if ((op->def != LOOP(parallel) && op->def != TILE(matmul)) ||
        !(*in_single_block || region_grid(op->parent)))
        return false;
    if (op->def == TILE(matmul))
        dot_expand(rewriter, op);
    else
        run_in_order(rewriter, op, 0);
    return true;
}

/* Where the single block begins. It runs to the kernel's end, so there is none if something later
 * is for the host alone. */
static int single_block_start(const Region *body)
{
    int start = body->ops.count;
    EACH (op, body->ops) {
        if (start > op_at && needs_grid(op))
            start = op_at;
        if (start <= op_at && needs_host(op))
            return body->ops.count;
    }
    return start;
}

Kernel *pass_grids(const Kernel *kernel, const Target *target)
{
    (void)target;
    bool in_single_block = false;
    Rewriter *rewriter = rewriter_create(kernel, grids_hook, &in_single_block);
    Builder *builder = rewriter->builder;
    Value *one = NULL;
    int start = single_block_start(kernel->body);
    EACH (op, kernel->body->ops) {
        if (op_at == start) {
            builder->span = op->span;
            one = tiny_index(builder, 1);
            builder_enter(builder);
            builder_argument(builder, one->type, "block");
            in_single_block = true;
        }
        rewriter_op(rewriter, op);
    }
    if (in_single_block)
        loop_parallel(builder, 1, &one, loop_yield(builder, 0, NULL), 0);
    kernel_remove_dead(builder->kernel);
    return kernel_privatize(builder->kernel);
}
