/* What the parts of kernel_launch share. A thread holds a tile as one scalar for each register of
 * its layout; only loads and stores use vectors. */
#pragma once

#include "lower/gpu/gpu.h"

/* One turn of a loop over a thread's vectors, in which a tile is just one of them. */
typedef struct {
    LayoutDigits digits; /* of the registers, that the counter stands for */
    Value *counter;
    int64_t vector;
    int axis; /* of the vector */
} Turn;

typedef struct {
    const Target *target;
    Rewriter *rewriter;
    Builder *builder;
    Arena *arena;
    Forms *forms;
    Affine *affine;
    Value ***registers; /* by the id of a source tile */
    Map digits;         /* the symbol of a digit by place and extent, and those by its atom */
    Map multiples;      /* by source value: what the checks so far have found it a multiple of */
    Map early;          /* the loads that have been made ahead of their place */
    Map slices;         /* by op: the rolled store that it belongs to */
    Map loaded;         /* since the latest write, barrier, or edge of a region */
    const Op *grid;     /* NULL on the host */
    int64_t count;      /* of the threads in its block */
    int64_t shared_bytes;
    const Turn *turn; /* or NULL */
    bool lagging;     /* the latest product is left running */
} Thread;

/* One register of a tile, or a scalar. */
typedef struct {
    const Type *type;
    int64_t number;
} Register;

/* threads.c */

int64_t type_registers(const Type *type);
/* The same, in this turn if there is one. */
int64_t thread_registers(const Thread *thread, const Type *type);
/* An op whose registers each follow from the same of its operands. */
void thread_compute(Thread *thread, const Op *op);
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
/* Learns from a condition that the host has checked. */
void thread_assume(Thread *thread, const Value *condition);
/* The test that a form is a multiple of a power of two; NULL if it is not so in every thread alike.
 */
Value *form_is_multiple(Thread *thread, const Index *form, int64_t unit);
/* The same, of the strides of a buffer's first dimensions. */
Value *strides_are_multiples(Thread *thread, const Value *buffer, int count, int64_t unit);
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
Value **buffer_strides(Thread *thread, const Value *buffer);
/* The most elements that the buffer's start is aligned for. */
int widest_vector(const Value *buffer);
void thread_access(Thread *thread, const Op *op);
void thread_prefetch(Thread *thread, const Op *op);

/* ahead.c: makes now those of the loads after the op that gain by it. Returns whether the op is a
 * load that has been made already. */
bool thread_load_ahead(Thread *thread, const Op *op);

/* edges.c */

/* Finds the region's stores that are to be made in a loop, and the ops that only they use. */
void thread_find_edges(Thread *thread, const Region *region);
/* Returns whether the op was one of those. */
bool thread_edge_op(Thread *thread, const Op *op);

/* reduce.c */

void thread_reduce(Thread *thread, const Op *op);
