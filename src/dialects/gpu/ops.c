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
           verify_optional_int(op, diagnostics, "resident", 1, MAX_RESIDENT_BLOCKS) &&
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

static bool verify_extreme(const Op *op, Diagnostics *diagnostics)
{
    const Type *type = op->results[0]->type;
    if ((type->element != TYPE_F32 && type->element != TYPE_F64) || op->operands[0]->type != type ||
        op->operands[1]->type != type ||
        (op_combine(op) != COMBINE_MIN && op_combine(op) != COMBINE_MAX))
        return op_error(op, diagnostics, "needs two f32 or two f64, and a `combine` of min or max");
    return verify_device(op, diagnostics);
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

static bool has_bytes(const Value *value, int64_t least, int64_t most)
{
    int64_t bytes = value->type->shape[0] * scalar_type_bytes(value->type->element);
    return value->type->def == &tiny_vector_type && bytes >= least && bytes <= most;
}

static bool verify_load_matrix(const Op *op, Diagnostics *diagnostics)
{
    const Value *result = op->results[0];
    ScalarType element = result->type->element;
    if (!matrix_sum(element, element) || !has_bytes(result, 4, 16) ||
        op->operands[0]->type->element != element)
        return op_error(op, diagnostics,
                        "gives 4, 8 or 16 bytes of its pointer's f16, bf16, i8 or u8");
    return verify_device(op, diagnostics) &&
           verify_optional_int(op, diagnostics, "transposed", 0, scalar_type_bytes(element) - 1);
}

static bool verify_store_matrix(const Op *op, Diagnostics *diagnostics)
{
    ScalarType element = op->operands[0]->type->element;
    if (scalar_type_bytes(element) != 2 || !has_bytes(op->operands[0], 16, 16) ||
        op->operands[1]->type->element != element)
        return op_error(op, diagnostics, "needs 8 lanes of its pointer's 16-bit elements");
    return verify_device(op, diagnostics);
}

static bool verify_product(const Op *op, Diagnostics *diagnostics)
{
    Value *const *operands = op->operands;
    ScalarType sum = matrix_sum(operands[1]->type->element, operands[2]->type->element);
    if (!sum || operands[0]->type->element != sum)
        return op_error(
            op, diagnostics,
            "needs a sum of f32 and factors both f16 or both bf16, or of i32 and bytes");
    return verify_device(op, diagnostics) &&
           verify_type(op, diagnostics, "result", op->results[0]->type, operands[0]->type);
}

static bool verify_mma(const Op *op, Diagnostics *diagnostics)
{
    if (!has_bytes(op->operands[0], 16, 16) || !has_bytes(op->operands[1], 16, 16) ||
        !has_bytes(op->operands[2], 8, 8))
        return op_error(op, diagnostics, "needs operands of 16, 16 and 8 bytes");
    return verify_product(op, diagnostics);
}

static bool verify_group_mma(const Op *op, Diagnostics *diagnostics)
{
    enum { MOST_STRIDE = (1 << 18) - 16 };
    int first = op_attribute(op, "a") ? 1 : 2;
    if (op->operand_count != 3 || !has_bytes(op->operands[0], 16, 512) ||
        (first == 2 && !has_bytes(op->operands[1], 16, 16)))
        return op_error(
            op, diagnostics,
            "needs a sum of 4 to 128 lanes, and two factors, of which a fragment has 16 bytes");
    for (int operand = first; operand <= 2; operand++) {
        const Type *type = op->operands[operand]->type;
        if (!verify_ints(op, diagnostics, operand == 1 ? "a" : "b", 4, 0, MOST_STRIDE))
            return false;
        FactorLayout layout = factor_layout(op, operand);
        if (type->def != &tiny_pointer_type ||
            (layout.transposed && scalar_type_bytes(type->element) == 1))
            return op_error(op, diagnostics,
                            "needs a pointer for each layout, and no bytes transposed");
        if ((layout.swizzle != 32 && layout.swizzle != 64 && layout.swizzle != 128) ||
            layout.leading % 16 || layout.stride % 16)
            return op_error(op, diagnostics,
                            "needs swizzles of 32, 64 or 128, and strides in multiples of 16");
    }
    return verify_product(op, diagnostics);
}

static bool verify_handed_on(const Op *op, Diagnostics *diagnostics)
{
    bool fits = op->operand_count == op->result_count;
    for (int i = 0; fits && i < op->result_count; i++)
        fits = op->results[i]->type == op->operands[i]->type &&
               has_bytes(op->results[i], 16, 512) && op->results[i]->type->element != TYPE_BOOL;
    return fits ? verify_device(op, diagnostics)
                : op_error(op, diagnostics, "needs sums or fragments, and a result like each");
}

static bool verify_group_wait(const Op *op, Diagnostics *diagnostics)
{
    return verify_handed_on(op, diagnostics) && verify_wait(op, diagnostics);
}

static bool verify_copy_box(const Op *op, Diagnostics *diagnostics)
{
    int array = box_array_operand(op), rank = (op->operand_count - array) / 3;
    if (rank < 1 || rank > MAX_BOX_RANK || op->operand_count != array + 3 * rank)
        return op_error(op, diagnostics,
                        "needs extents, strides and a corner in 1 to 5 dimensions");
    if (!verify_device(op, diagnostics) || !verify_indices(op, diagnostics, array + 1) ||
        !verify_ints(op, diagnostics, "box", rank, 1, MAX_BOX_EXTENT) ||
        !verify_int(op, diagnostics, "swizzle", 0, 128))
        return false;
    BoxCopy copy = box_copy(op);
    int64_t row = copy.box[rank - 1] * scalar_type_bytes(copy.array->type->element);
    if (row % 16 || (copy.swizzle && (copy.swizzle != row || row == 16 || row & (row - 1))))
        return op_error(op, diagnostics,
                        "needs rows in multiples of 16 bytes, and as long as a swizzle of 32, 64 "
                        "or 128");
    for (int i = array; i < op->operand_count - rank; i++) {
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
