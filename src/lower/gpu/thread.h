/* What the parts of kernel_launch share. A thread holds a tile as one scalar for each register of
 * its layout; only loads and stores use vectors. */
#pragma once

#include "lower/gpu/gpu.h"

typedef struct {
    const Target *target;
    Rewriter *rewriter;
    Builder *builder;
    Arena *arena;
    Forms *forms;
    Affine *affine;
    Value ***registers; /* by the id of a source tile */
    Map digits;         /* the symbol of a digit by place and extent, and those by its atom */
    Map loaded;         /* since the latest write, barrier, or edge of a region */
    const Op *grid;     /* NULL on the host */
    int64_t count;      /* of the threads in its block */
    int64_t shared_bytes;
    bool lagging; /* the latest product is left running */
} Thread;

/* One register of a tile, or a scalar. */
typedef struct {
    const Type *type;
    int64_t number;
} Register;

/* threads.c */

int64_t type_registers(const Type *type);
/* What a source value, which repeats into the register's tile, has there. */
Value *register_value(const Thread *thread, const Value *value, Register at);
/* Says what a source value is, register by register. */
void registers_set(Thread *thread, const Value *value, Value **registers);

/* positions.c */

/* This thread's number // place % extent. */
const Index *digit_form(Thread *thread, int64_t place, int64_t extent);
/* Where the register lies along an axis. */
const Index *register_position(Thread *thread, Register at, int axis);
/* The form of a source index at the register. It may still hold symbols for other tiles. */
const Index *register_form(Thread *thread, const Value *value, Register at);
bool form_uses_tiles(const Thread *thread, const Index *form);
bool term_is_digit(const Thread *thread, Term term);
Value *form_value(Thread *thread, const Index *form, Register at);
/* Whether a < b, as a constant if their ranges decide it. */
Value *form_is_less(Thread *thread, const Index *a, const Index *b, Register at);
/* Whether the register holds an element, and is not past the tile's end. */
Value *register_is_used(Thread *thread, Register at);
/* Whether this is the first of the threads that hold the same part of such a tile or scalar. */
Value *thread_is_owner(Thread *thread, const Type *type);

/* access.c */

/* The start of a source buffer's memory. */
Value *buffer_pointer(const Thread *thread, const Value *buffer);
/* In elements, by dimension. */
Value **buffer_strides(const Thread *thread, const Value *buffer);
/* The most elements that the buffer's start is aligned for. */
int widest_vector(const Value *buffer);
void thread_access(Thread *thread, const Op *op);
void thread_prefetch(Thread *thread, const Op *op);

/* reduce.c */

void thread_reduce(Thread *thread, const Op *op);
