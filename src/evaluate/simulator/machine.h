/* What the simulator's files share. A kernel is first decoded into steps, which never change. What
 * one thread knows is apart from the machine's memory, so that a GPU's threads can each have their
 * own. */
#pragma once

#include "base/operation.h"
#include "evaluate/simulator/simulator.h"

/* One element of a value. */
typedef struct {
    Scalar scalar;
    bool undefined;
    uint32_t
        due; /* if not 0, it is defined once this many batches of products have been waited for */
} Cell;

typedef struct Launch Launch;
typedef struct Shadow Shadow;

typedef struct {
    const char *name; /* for messages */
    unsigned char *bytes;
    unsigned char *defined; /* a flag for each byte; NULL if all are */
    int64_t size, slack;    /* reads of the slack past its end give undefined values */
    bool borrowed;          /* its bytes are the caller's */
    bool constant;
    bool private;           /* to a thread */
    Shadow *shadows;        /* one for each byte, once a GPU's threads share it */
    int64_t lifetime;       /* changes when it is freed, so that older addresses go stale */
    const Op *last_spoiled; /* the latest op to store an undefined value in it */
} Allocation;

/* The value of a pointer. A buffer's has its extents after it. */
typedef struct {
    Allocation *memory; /* NULL if the address is undefined */
    int64_t lifetime;
    int64_t offset; /* in bytes */
    int64_t slack;  /* of a buffer, in bytes */
    int64_t extents[];
} Address;

typedef struct DecodedOp DecodedOp;
typedef struct SimulatedThread SimulatedThread;

/* Runs one op, and returns whether the thread goes on. */
typedef bool StepFunction(SimulatedThread *thread, DecodedOp *step);

typedef struct {
    const Region *region;
    DecodedOp *steps; /* all but the terminator */
    int count;
} CompiledRegion;

/* Who takes a step together. */
typedef enum { SCOPE_THREAD, SCOPE_WARP, SCOPE_GROUP, SCOPE_BLOCK } SyncScope;

struct DecodedOp {
    const Op *op;
    SyncScope scope;
    StepFunction *run;
    Operation operation; /* if it is the language's arithmetic */
    Combine combine;
    int64_t cost; /* to the allowance */
    CompiledRegion *blocks;
    Allocation *table; /* once made */
};

typedef VEC(Allocation *) Allocations;

typedef struct {
    Arena *arena;
    size_t *first_cell; /* by value id */
    size_t cell_count, spare_count;
    bool has_launch;
    uint32_t epoch;
    int64_t *allowance;
    Allocations lasting; /* until the call ends */
    Simulation result;
    Arena *result_arena;
} Simulator;

/* A block that a thread is in. */
typedef struct {
    const CompiledRegion *block;
    const DecodedOp *owner; /* the loop or branch to go on with at its end, if any */
    int next;               /* of its steps */
    int scoped;             /* how much of the thread's memory was there before */
    bool is_last;           /* a loop.break has ended its loop */
} RegionFrame;

/* Shared memory that a copy or a product is still at work on. */
typedef struct {
    int64_t at, bytes;
    uint32_t batch;
} AsyncAccess;

typedef struct {
    VEC(AsyncAccess) spans;
    uint32_t batches; /* that have been committed */
} Queue;

struct SimulatedThread {
    VEC(RegionFrame) frames;
    Simulator *machine;
    Cell *cells;
    Cell *spare;        /* room for any one value, or for all that one op yields */
    Allocations scoped; /* those of the open regions, latest last */
    Allocations unused;
    int64_t worker;
    bool in_parallel;

    /* Only on a GPU. A warp group's products are its first thread's. */
    Launch *launch;
    int number;
    DecodedOp *waiting; /* for the rest of its team */
    Queue copies, products;
    bool has_begun;
    uint32_t publications, published; /* so far, and as of the last barrier */
};

static inline Cell *value_cells(const SimulatedThread *thread, const Value *value)
{
    return thread->cells + thread->machine->first_cell[value->id];
}

static inline int64_t value_index(const SimulatedThread *thread, const Value *value)
{
    return value_cells(thread, value)->scalar.i;
}

static inline Address *value_address(const SimulatedThread *thread, const Value *value)
{
    return (Address *)value_cells(thread, value);
}

/* simulator.c */

/* Ends the run, because the IR is wrong. Returns false. */
bool thread_fault(SimulatedThread *thread, const Op *op, const char *format, ...) PRINTF(3, 4);
/* Marks the call as failed, with the message that native code would give. The first one stays. */
void thread_report(SimulatedThread *thread, const Op *op, const char *format,
                   const int64_t *values);
/* How many cells a value of this type takes. */
size_t type_cell_count(const Type *type);

/* cells.c */

/* Gives each of the kernel's values its cells. */
void cells_place(Simulator *machine, const Kernel *kernel);

/* control.c */

void thread_enter(SimulatedThread *thread, const CompiledRegion *block, const DecodedOp *owner);
/* Runs until only `depth` frames are left, or the thread has to wait. False if the call ends. */
bool thread_resume(SimulatedThread *thread, int depth);
/* Sets the indices of a parallel loop or a launch to its grid's first point, or to the next. */
bool grid_start(SimulatedThread *thread, const Op *op, bool *is_empty);
bool grid_advance(SimulatedThread *thread, const Op *op);
/* Runs a block, and frees the memory that it took. */
bool block_run(SimulatedThread *thread, const CompiledRegion *block);
StepFunction step_accumulate, step_break, step_if, step_parallel, step_worker, step_workers,
    step_address, step_require, step_finish, step_report, step_stopped, step_download;

/* compute.c */

/* The element of `value` that is repeated at this place in the row-major order of `whole`. */
Cell cell_repeated(const SimulatedThread *thread, const Value *value, const Type *whole,
                   int64_t at);
Cell cell_combine(Combine combine, ScalarType type, Cell old, Cell next);
StepFunction step_arithmetic, step_machine_arithmetic, step_dot, step_constant, step_repeat,
    step_iota, step_mask, step_bits, step_shuffle, step_regroup, step_extract, step_slice,
    step_freeze, step_reduce;

/* memory.c */

Allocation *memory_borrow(Simulator *machine, const char *name, void *bytes, int64_t size);
/* Frees the thread's scoped memory, down to the first `count`. */
void memory_release(SimulatedThread *thread, int count);
void memory_free(Allocation *memory);
StepFunction step_scratch, step_stack, step_alloc, step_table, step_offset, step_view;

/* staging.c and matrix.c */

/* The sum after sixteen products. */
Cell add_products(ScalarType factor, Cell sum, const Cell *a, const Cell *b);
StepFunction step_tile_copy, step_product, step_settle;

/* access.c */

void memory_write(Allocation *memory, const Op *op, ScalarType type, int64_t at, Cell cell);
Cell memory_read(const Allocation *memory, ScalarType type, int64_t at);
/* The one that a view gives, or else that of a dense buffer. False if it overflows. */
bool buffer_stride(SimulatedThread *thread, const Value *buffer, int dimension, int64_t *stride);
StepFunction step_tile_access, step_pointer_access, step_atomic, step_nothing;
