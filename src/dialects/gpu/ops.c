/* The gpu dialect's table, and the hooks that its rows name. */
#include "dialects/gpu/gpu.h"
#include "dialects/loop/loop.h"
#include "dialects/tiny/arithmetic.h"
#include "ir/verify.h"

/* Until a parallel loop has become a launch, it stands for one. */
static bool verify_device(const Op *op, Diagnostics *diagnostics)
{
    for (const Op *owner = op->parent->owner; owner; owner = owner->parent->owner)
        if (owner->def == GPU(launch) || owner->def == LOOP(parallel))
            return true;
    return op_error(op, diagnostics, "runs on the device, so it must be in a gpu.launch");
}

static const Op *find_host_op(const Region *region)
{
    EACH (op, region->ops) {
        if (op->def == GPU(launch) || op->def == LOOP(parallel) || op->def == LOOP(scratch) ||
            op->def == LOOP(require) || op->def == LOOP(finish) || op->def == LOOP(worker) ||
            op->def == LOOP(workers))
            return op;
        for (int i = 0; i < op->def->regions; i++) {
            const Op *found = find_host_op(op->regions[i]);
            if (found)
                return found;
        }
    }
    return NULL;
}

static bool verify_launch(const Op *op, Diagnostics *diagnostics)
{
    const Values *coordinates = &op->regions[0]->arguments;
    bool fits = coordinates->count == op->operand_count;
    EACH (coordinate, *coordinates)
        fits &= type_is_scalar(coordinate->type, TYPE_INDEX);
    if (!fits)
        return op_error(op, diagnostics, "needs its region to take an index for each extent");
    const Op *stray = find_host_op(op->regions[0]);
    if (stray)
        return op_error(stray, diagnostics, "runs on the host, so it cannot be in a gpu.launch");
    return verify_indices(op, diagnostics, 0) &&
           verify_int(op, diagnostics, "threads", 1, MAX_BLOCK_THREADS) &&
           verify_int(op, diagnostics, "shared", 0, MAX_SHARED_BYTES);
}

static bool verify_shared(const Op *op, Diagnostics *diagnostics)
{
    return verify_device(op, diagnostics) &&
           verify_int(op, diagnostics, "offset", 0, MAX_SHARED_BYTES);
}

static bool verify_shuffle(const Op *op, Diagnostics *diagnostics)
{
    return verify_device(op, diagnostics) &&
           verify_type(op, diagnostics, "result", op->results[0]->type, op->operands[0]->type);
}

static bool verify_atomic(const Op *op, Diagnostics *diagnostics)
{
    ScalarType element = op->operands[0]->type->element;
    if (op->operands[1]->type->element != element)
        return op_error(op, diagnostics, "needs a pointer to %s", scalar_type_name(element));
    return verify_device(op, diagnostics) && combine_verify(op, element, diagnostics);
}

const OpDef gpu_ops[GPU_OP_COUNT] = {
#define OP(name, ...) {"gpu." #name, GPU_OP_##name, __VA_ARGS__},
#include "dialects/gpu/ops.def"
#undef OP
};

const Dialect gpu_dialect = {"gpu", gpu_ops, GPU_OP_COUNT, NULL, 0};
