/* The gpu dialect: launches, and what the threads of a block do together. */
#pragma once

#include "base/operation.h"
#include "ir/builder.h"
#include "target/target.h"

typedef enum {
#define OP(name, ...) GPU_OP_##name,
#include "dialects/gpu/ops.def"
#undef OP
    GPU_OP_COUNT
} GpuOp;

extern const Dialect gpu_dialect;
extern const OpDef gpu_ops[GPU_OP_COUNT];
#define GPU(name) (&gpu_ops[GPU_OP_##name])

enum {
    MAX_PENDING = 63, /* batches that a wait may leave */

    MAX_SHARED_BYTES = 1 << 20
};

static inline bool op_is_gpu(const Op *op)
{
    return op_in_dialect(op, &gpu_dialect);
}

/* Ends the current region, which has an index argument for each extent, and launches it. */
void gpu_launch(Builder *builder, int count, Value *const *extents, int64_t threads,
                int64_t shared_bytes, int64_t resident);
Value *gpu_thread(Builder *builder);
Value *gpu_shared(Builder *builder, ScalarType element, int64_t byte_offset);
void gpu_barrier(Builder *builder);
Value *gpu_shuffle(Builder *builder, Value *value, Value *lane);
void gpu_atomic(Builder *builder, Combine combine, Value *value, Value *pointer, Value *offset);

/* The type in which the matrix units sum products of these two; TYPE_BOOL, which is 0, if they do
 * not. */
ScalarType matrix_sum(ScalarType a, ScalarType b);
/* How many steps one of their instructions takes. */
static inline int matrix_steps(ScalarType factor)
{
    return 32 / scalar_type_bytes(factor);
}

/* How a factor of a gpu.group_mma lies in shared memory: the four numbers of its attribute. With r
 * for its row or column of the sum and W for the swizzle, element (r, k) is at byte
 *
 *   r / 8 * stride + r % 8 * W + 2 * k                                       or, if transposed,
 *   r / (W / 2) * leading + k / 8 * stride + k % 8 * W + r % (W / 2) * 2
 *
 * from its pointer; and then the address is swizzled: a ^= (a >> 7 & (W / 16 - 1)) << 4. Bytes have
 * k in place of 2 * k. */
typedef struct {
    int64_t swizzle; /* 32, 64 or 128 */
    int64_t leading, stride;
    bool transposed;
} FactorLayout;

/* Of operand 1 or 2. */
FactorLayout factor_layout(const Op *op, int operand);

enum { MAX_BOX_RANK = 5, MAX_BOX_EXTENT = 256 };

/* The parts of a gpu.copy_box, or of a gpu.store_box, whose `to` is its source. The array, its
 * extents and its strides are the host's. Strides, the last coordinate of the corner and the box's
 * rows must all be multiples of 16 bytes. */
typedef struct {
    Value *to, *signal, *array;
    int rank;
    Value *const *extents, *const *strides, *const *corner;
    int64_t box[MAX_BOX_RANK];
    int64_t swizzle;
} BoxCopy;

BoxCopy box_copy(const Op *op);

static inline int box_array_operand(const Op *op)
{
    return op->def == GPU(copy_box) ? 2 : 1;
}

/* Whether the value is of the kernel's own body, or follows from such values in a few steps. */
bool value_is_hosts(const Value *value);
/* The launch that the region lies in, at any depth; NULL on the host. */
const Op *region_launch(const Region *region);
