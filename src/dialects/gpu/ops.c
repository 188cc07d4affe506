/* The gpu dialect's table, and the hooks that its rows name. */
#include "dialects/gpu/gpu.h"
#include "dialects/loop/loop.h"
#include "dialects/tiny/arithmetic.h"
#include "dialects/tiny/tiny.h"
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

static bool verify_copy(const Op *op, Diagnostics *diagnostics)
{
    int64_t bytes = op_int(op, "bytes", 0);
    return verify_device(op, diagnostics) && verify_int(op, diagnostics, "bytes", 4, 16) &&
           (!(bytes & (bytes - 1)) || op_error(op, diagnostics, "copies 4, 8 or 16 `bytes`"));
}

static bool verify_wait(const Op *op, Diagnostics *diagnostics)
{
    return verify_device(op, diagnostics) && verify_int(op, diagnostics, "pending", 0, MAX_PENDING);
}

static bool is_half(const Value *value)
{
    return value->type->element == TYPE_F16 || value->type->element == TYPE_BF16;
}

static bool has_lanes(const Value *value, int64_t least, int64_t most)
{
    return value->type->shape[0] >= least && value->type->shape[0] <= most;
}

static bool verify_load_matrix(const Op *op, Diagnostics *diagnostics)
{
    const Value *result = op->results[0];
    if (!is_half(result) || !has_lanes(result, 2, 8) ||
        op->operands[0]->type->element != result->type->element)
        return op_error(op, diagnostics, "gives 2, 4 or 8 lanes of its pointer's f16 or bf16");
    return verify_device(op, diagnostics) &&
           verify_optional_int(op, diagnostics, "transposed", 0, 1);
}

static bool verify_product(const Op *op, Diagnostics *diagnostics)
{
    Value *const *operands = op->operands;
    if (operands[0]->type->element != TYPE_F32 || !is_half(operands[1]) ||
        operands[1]->type->element != operands[2]->type->element)
        return op_error(op, diagnostics, "needs a sum of f32, and factors both f16 or both bf16");
    return verify_device(op, diagnostics) &&
           verify_type(op, diagnostics, "result", op->results[0]->type, operands[0]->type);
}

static bool verify_mma(const Op *op, Diagnostics *diagnostics)
{
    if (!has_lanes(op->operands[0], 4, 4) || !has_lanes(op->operands[1], 8, 8) ||
        !has_lanes(op->operands[2], 4, 4))
        return op_error(op, diagnostics, "needs operands of 4, 8 and 4 lanes");
    return verify_product(op, diagnostics);
}

static bool verify_group_mma(const Op *op, Diagnostics *diagnostics)
{
    enum { MOST_STRIDE = (1 << 18) - 16 };
    if (!has_lanes(op->operands[0], 4, 128))
        return op_error(op, diagnostics, "needs a sum of 4 to 128 lanes");
    if (!verify_ints(op, diagnostics, "a", 4, 0, MOST_STRIDE) ||
        !verify_ints(op, diagnostics, "b", 4, 0, MOST_STRIDE))
        return false;
    for (int operand = 1; operand <= 2; operand++) {
        FactorLayout layout = factor_layout(op, operand);
        if ((layout.swizzle != 32 && layout.swizzle != 64 && layout.swizzle != 128) ||
            layout.leading % 16 || layout.stride % 16)
            return op_error(op, diagnostics,
                            "needs swizzles of 32, 64 or 128, and strides in multiples of 16");
    }
    return verify_product(op, diagnostics);
}

static bool verify_group_wait(const Op *op, Diagnostics *diagnostics)
{
    bool fits = op->operand_count == op->result_count;
    for (int i = 0; fits && i < op->result_count; i++) {
        const Type *type = op->results[i]->type;
        fits = type == op->operands[i]->type && type->def == &tiny_vector_type &&
               type->element == TYPE_F32;
    }
    return fits ? verify_wait(op, diagnostics)
                : op_error(op, diagnostics, "needs vectors of f32, and a result like each");
}

static bool verify_copy_box(const Op *op, Diagnostics *diagnostics)
{
    int rank = (op->operand_count - 2) / 3;
    if (rank < 1 || rank > MAX_BOX_RANK || op->operand_count != 2 + 3 * rank)
        return op_error(op, diagnostics,
                        "needs extents, strides and a corner in 1 to 5 dimensions");
    if (!verify_device(op, diagnostics) || !verify_indices(op, diagnostics, 3) ||
        !verify_ints(op, diagnostics, "box", rank, 1, MAX_BOX_EXTENT) ||
        !verify_int(op, diagnostics, "swizzle", 0, 128))
        return false;
    BoxCopy copy = box_copy(op);
    int64_t row = copy.box[rank - 1] * scalar_type_bytes(copy.array->type->element);
    if (row % 16 || (copy.swizzle && (copy.swizzle != row || row == 16 || row & (row - 1))))
        return op_error(op, diagnostics,
                        "needs rows in multiples of 16 bytes, and as long as a swizzle of 32, 64 "
                        "or 128");
    for (int i = 2; i < op->operand_count - rank; i++) {
        if (!value_is_hosts(op->operands[i]))
            return op_error(op, diagnostics, "needs operand %d to come from the host", i + 1);
    }
    return true;
}

const OpDef gpu_ops[GPU_OP_COUNT] = {
#define OP(name, ...) {"gpu." #name, GPU_OP_##name, __VA_ARGS__},
#include "dialects/gpu/ops.def"
#undef OP
};

const Dialect gpu_dialect = {"gpu", gpu_ops, GPU_OP_COUNT, NULL, 0};
