/* A thread's part in copies to staged buffers, and in products of them (dialects/tile/staging.h).
 * Positions in shared memory are small, and are worked out in u32. */
#pragma once

#include "dialects/tile/staging.h"
#include "lower/gpu/thread.h"

/* slots.c */

/* A staged buffer, with all dimensions between the first and the last counted as rows. */
typedef struct {
    Builder *builder;
    Value *pointer;
    int64_t slots, rows, columns;
    int64_t element_bytes, swizzle;
    int64_t panel; /* its width in elements; a whole row if there is no swizzle */
} StagedBuffer;

StagedBuffer slots_of(const Thread *thread, const Value *buffer);
/* The start of a slot, by its number as a u32. */
Value *slot_start(const StagedBuffer *slots, Value *slot);
/* An element of the slot that starts at `start`. Its row is `row` plus a constant. */
Value *slot_element(const StagedBuffer *slots, Value *start, Value *row, int64_t more_rows,
                    Value *column);
/* The same, by a form for each of the buffer's dimensions. */
Value *staged_element(Thread *thread, const Value *buffer, const Index **subscripts, Register at);

/* An index as a u32, and back; a u32 constant; and an operation with one. */
Value *small_of(Builder *builder, Value *index);
Value *small_widen(Builder *builder, Value *small);
Value *small_constant(Builder *builder, int64_t value);
Value *small_apply(Builder *builder, Operation operation, Value *small, int64_t constant);

/* copies.c and products.c. Each returns whether the op was one of its own. */

bool thread_copy_op(Thread *thread, const Op *op);
bool thread_product_op(Thread *thread, const Op *op);
/* boxes.c and products.c: the same, of a store from a staged buffer, and of one of fragments to it.
 */
bool thread_store_box(Thread *thread, const Op *op);
bool thread_store_fragments(Thread *thread, const Op *op);
/* After this thread has written to the buffer, lets warp groups multiply it, if they may want to.
 */
void thread_publish(const Thread *thread, const Value *buffer);
