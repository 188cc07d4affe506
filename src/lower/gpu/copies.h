/* What copies into and out of staged buffers share. */
#pragma once

#include "lower/gpu/staged.h"

typedef struct {
    Thread *thread;
    Builder *builder;
    TileCopy op;
    StagedBuffer slots;
    const int64_t *extents; /* of a slot */
    Value *slot, *start;
    Value *source, **strides;
    const Index *column; /* of the box's corner */
} StagedCopy;

static inline Value *both(Builder *builder, Value *a, Value *b)
{
    return tiny_binary(builder, OPERATION_AND, a, b);
}

static inline Value *is_below(Builder *builder, Value *index, Value *limit)
{
    Value *below = tiny_binary(builder, OPERATION_LT, index, limit);
    return both(builder, tiny_binary(builder, OPERATION_LE, tiny_index(builder, 0), index), below);
}

static inline Value *index_plus(Builder *builder, Value *index, int64_t constant)
{
    return tiny_binary(builder, OPERATION_ADD, index, tiny_index(builder, constant));
}

static inline Value *is_first_thread(Thread *thread)
{
    return thread_is_owner(thread, type_scalar(thread->builder->context, TYPE_BOOL));
}

/* boxes.c */

/* The test that every row of the box starts on 16 bytes; a constant false if rows are turned. */
Value *test_aligned(const StagedCopy *copy);
/* The test that a tensor map can describe the array, and reach the box. */
Value *test_mapped(const StagedCopy *copy);
/* Has the box copied into the slot, a panel at a time; or with no signal, out of it. */
void copy_panels(const StagedCopy *copy, Value *signal);
