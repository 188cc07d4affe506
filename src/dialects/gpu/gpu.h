/* The gpu dialect: launches, and what the threads of a block do together. */
#pragma once

#include "base/operation.h"
#include "ir/builder.h"

typedef enum {
#define OP(name, ...) GPU_OP_##name,
#include "dialects/gpu/ops.def"
#undef OP
    GPU_OP_COUNT
} GpuOp;

extern const Dialect gpu_dialect;
extern const OpDef gpu_ops[GPU_OP_COUNT];
#define GPU(name) (&gpu_ops[GPU_OP_##name])

enum { WARP_THREADS = 32, MAX_BLOCK_THREADS = 1024, MAX_SHARED_BYTES = 1 << 20 };

/* Ends the current region, which has an index argument for each extent, and launches it. */
void gpu_launch(Builder *builder, int count, Value *const *extents, int64_t threads,
                int64_t shared_bytes);
Value *gpu_thread(Builder *builder);
Value *gpu_shared(Builder *builder, ScalarType element, int64_t byte_offset);
void gpu_barrier(Builder *builder);
Value *gpu_shuffle(Builder *builder, Value *value, Value *lane);
void gpu_atomic(Builder *builder, Combine combine, Value *value, Value *pointer, Value *offset);

/* The launch that the region lies in, at any depth; NULL on the host. */
const Op *region_launch(const Region *region);
