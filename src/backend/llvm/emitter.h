/* What the files that turn a kernel into LLVM's IR have in common.
 *
 * A bool is an i1 in a register and a byte in memory. f16 and bf16 are i16 everywhere, which keeps
 * LLVM's own treatment of them, different on each target, out of the result. */
#pragma once

#include "backend/llvm/module.h"
#include "dialects/arith/arith.h"
#include "dialects/loop/loop.h"
#include "dialects/tiny/tiny.h"
#include "target/target.h"

#include <llvm-c/Core.h>

enum { SLOT_COUNT = 2 };

typedef struct Lines Lines;
typedef struct Outliner Outliner;

/* The function being built: the kernel's entry, the body of an outermost parallel loop, or an
 * outlined loop. */
typedef struct {
    LLVMValueRef function, call, worker;
    LLVMBasicBlockRef entry; /* stack space and captures; it is finished last */
    LLVMBasicBlockRef start, exit;
    bool streams;
    struct {
        LLVMValueRef memory;
        int64_t bytes;
    } slots[SLOT_COUNT];

    /* Only in a closure: a parallel loop's body, or a loop that is apart. */
    const Region *body;
    Values captures;
    Map captured;
    int64_t capture_bytes;
} FunctionState;

/* A bool that is a constant for the rest of a region, and what it was before. */
typedef struct {
    int id;
    LLVMValueRef before;
} SettledValue;

typedef struct {
    Arena *arena;
    const Kernel *kernel;
    const Target *target;
    Diagnostics *diagnostics;
    bool is_traced, failed;

    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTypeRef i1, i8, i32, i64, pointer;

    const ModuleKind *kind;
    void *state;        /* the kind's own */
    Lines *lines;       /* NULL unless the code has debug lines */
    Outliner *outliner; /* NULL unless loops may be outlined */
    Map apart;          /* the loops that divide_kernel chose */
    VEC(LLVMValueRef) functions;
    bool is_share; /* other modules have some of the kernel's functions */
    FunctionState *frame;
    LLVMValueRef *values;  /* by id */
    const Value **origins; /* by id: the argument or allocation that a pointer points into */
    bool *written;         /* by an origin's id */
    Map barriers;          /* the values that steps_find chose */
    const Value *shared;   /* the origin that stands for all of a block's shared memory */
    bool writes_anywhere;  /* through a pointer of unknown origin */
    const Op *failure;     /* the latest report after which the thread stops */
    VEC(SettledValue) settled;
} Emitter;

/* Spell a count and a list, as OPERANDS does. */
#define LLVM_VALUES(...) COUNT_OF(((LLVMValueRef[]){__VA_ARGS__})), ((LLVMValueRef[]){__VA_ARGS__})
#define LLVM_TYPES(...) COUNT_OF(((LLVMTypeRef[]){__VA_ARGS__})), ((LLVMTypeRef[]){__VA_ARGS__})
#define NO_TYPES 0, NULL

/* kernel.c: functions and regions. */

/* Adds the kernel to the module, as the code's symbol. False after an error. */
bool emit_kernel(CodeRequest request, LLVMModuleRef module, const ModuleKind *kind, void *state,
                 Code *code);
/* The kernel's TegelEntry. `prologue` may be NULL. */
void emit_entry(Emitter *emitter, const char *symbol, void (*prologue)(Emitter *emitter));
/* Starts a function whose first parameter is the call, and makes `frame` the current one. */
void frame_open(Emitter *emitter, FunctionState *frame, const char *name, int count,
                LLVMTypeRef *types);
/* Keeps the open function to the kernel. */
void frame_hide(const Emitter *emitter);
void frame_close(Emitter *emitter);
LLVMValueRef frame_allocate(Emitter *emitter, int64_t bytes);
/* Stack space for the span of one op; the next op that asks for the same slot may be given it. */
LLVMValueRef frame_slot(Emitter *emitter, int slot, int64_t bytes);
/* An op of the arith, loop or tiny dialect. Returns its only result, or NULL. */
LLVMValueRef emit_common_op(Emitter *emitter, const Op *op);
/* Emits a region's ops, and returns what it yields. */
LLVMValueRef *emit_region(Emitter *emitter, const Region *region);
LLVMValueRef emit_value(Emitter *emitter, const Value *value);
/* Reports an op that has no machine code, and returns NULL. */
LLVMValueRef emit_refusal(Emitter *emitter, const Op *op, const char *reason);

/* support.c: types, constants and small change. */

LLVMTypeRef emit_type(const Emitter *emitter, const Type *type);
/* As it is in memory. */
LLVMTypeRef emit_stored_element(const Emitter *emitter, ScalarType element);
/* `element`, in a vector as long as `shape` if that is one. */
LLVMTypeRef type_shaped_as(LLVMTypeRef shape, LLVMTypeRef element);
LLVMValueRef emit_scalar(LLVMTypeRef type, ScalarType element, Scalar value);
/* An integer, or a vector with it in every lane. */
LLVMValueRef emit_integer(const Emitter *emitter, LLVMTypeRef type, int64_t value);
/* A vector of i32: first, first + step, ... */
LLVMValueRef emit_ramp(const Emitter *emitter, int first, int step, int lanes);
/* An instruction that touches no memory, and whose result is of its first operand's type. */
LLVMValueRef emit_pure_assembly(const Emitter *emitter, const char *text, const char *constraints,
                                int count, LLVMValueRef *operands);
/* The same integer in a CPU's register, at no cost, but with nothing known of it. */
LLVMValueRef emit_hidden(const Emitter *emitter, LLVMValueRef integer);
/* One lane of a vector; anything else, NULL included, stays as it is. */
LLVMValueRef emit_lane(const Emitter *emitter, LLVMValueRef value, int lane);
LLVMValueRef emit_splat(const Emitter *emitter, LLVMValueRef scalar, int lanes);
/* The lanes first, first + step, ... of a vector. */
LLVMValueRef emit_slice(const Emitter *emitter, LLVMValueRef vector, int first, int step,
                        int lanes);
/* Two vectors of one type, end to end. */
LLVMValueRef emit_join(const Emitter *emitter, LLVMValueRef low, LLVMValueRef high);
LLVMValueRef emit_advance(const Emitter *emitter, LLVMTypeRef element, LLVMValueRef pointer,
                          LLVMValueRef offset);
LLVMValueRef emit_load(const Emitter *emitter, LLVMTypeRef type, LLVMValueRef address,
                       int alignment);
LLVMValueRef emit_store(const Emitter *emitter, LLVMValueRef value, LLVMValueRef address,
                        int alignment);
LLVMValueRef emit_declaration(const Emitter *emitter, const char *intrinsic, int type_count,
                              LLVMTypeRef *types);
/* Bitcasts each argument to its parameter's type, which may depend on LLVM's version. */
LLVMValueRef emit_call(const Emitter *emitter, LLVMValueRef function, int count,
                       LLVMValueRef *arguments);
/* An intrinsic that is overloaded on its first argument's type. */
LLVMValueRef emit_intrinsic(const Emitter *emitter, const char *name, int count,
                            LLVMValueRef *arguments);
LLVMBasicBlockRef emit_block(const Emitter *emitter, const char *name);
void emit_into(const Emitter *emitter, LLVMBasicBlockRef block);
/* Ends the block with a jump, and returns it. */
LLVMBasicBlockRef emit_jump(const Emitter *emitter, LLVMBasicBlockRef to);
LLVMValueRef emit_merge(const Emitter *emitter, LLVMValueRef a, LLVMBasicBlockRef from_a,
                        LLVMValueRef b, LLVMBasicBlockRef from_b);
void emit_metadata(const Emitter *emitter, LLVMValueRef instruction, const char *kind, int count,
                   LLVMValueRef *operands);
void emit_module_flag(const Emitter *emitter, const char *name, int64_t value);

/* Each emits an op of its kind and returns its only result, or NULL. */
LLVMValueRef emit_control(Emitter *emitter, const Op *op);
LLVMValueRef emit_arithmetic(Emitter *emitter, const Op *op);
LLVMValueRef emit_dot(Emitter *emitter, const Op *op, LLVMValueRef *operands);
/* An i64 with a bit for each lane. */
LLVMValueRef emit_bits(const Emitter *emitter, LLVMValueRef mask);
LLVMValueRef emit_tiny(Emitter *emitter, const Op *op);
LLVMValueRef emit_access(Emitter *emitter, const Op *op);

/* parallel.c */

/* The product of the op's extents. */
LLVMValueRef count_tasks(Emitter *emitter, const Op *op);
void emit_parallel(Emitter *emitter, const Op *op);
/* A serial loop as a call. */
void emit_apart(Emitter *emitter, const Op *loop);
/* A value from outside a closure, as that sees it. */
LLVMValueRef emit_capture(Emitter *emitter, const Value *value);

/* divide.c */

/* After outline_find. */
void divide_kernel(Emitter *emitter);
/* Leaves the other shares' functions to them. */
void divide_module(const Emitter *emitter, ModuleShare share);

/* outline.c: loops that share a function. */

/* After origins_find. */
void outline_find(Emitter *emitter);
bool outline_is_shared(const Emitter *emitter, const Op *op);
/* Whether it calls the runtime or ends its function, and so cannot be moved to another. */
bool op_needs_runtime(const Op *op);
/* Emits an outlined loop as a call, or skips an op that its caller has emitted; else returns false.
 */
bool outline_take(Emitter *emitter, const Op *op);

/* control.c */

/* Calls the TegelCall's function at that offset, with the call as its first argument. */
LLVMValueRef emit_runtime_call(Emitter *emitter, size_t offset, LLVMTypeRef result, int count,
                               LLVMValueRef *arguments);
/* `source` is the offset of the TegelCall's function that gives the memory. */
LLVMValueRef emit_scratch(Emitter *emitter, const Op *op, size_t source);
void emit_exit_if(Emitter *emitter, LLVMValueRef condition);
/* Stores a message's numbers, the op's operands from `first` on, as words from `at` on. */
void emit_numbers(Emitter *emitter, const Op *op, int first, LLVMValueRef words, int at);

/* A loop over [start, end) that is being built. */
typedef struct {
    LLVMValueRef index, end;
    LLVMBasicBlockRef before, body, after;
    bool is_opaque;     /* LLVM is not to see how the index steps */
    LLVMValueRef stops; /* if set by the end of the body, whether that iteration is the last */
} CountedLoop;

CountedLoop counted_loop_open(Emitter *emitter, LLVMValueRef start, LLVMValueRef end);
/* Returns the block that ends the body. */
LLVMBasicBlockRef counted_loop_close(Emitter *emitter, const CountedLoop *loop);

/* lines.c: debug lines. */

/* Unless `ops` is NULL, each op that is entered is appended to it, and has its count as a line. */
void lines_open(Emitter *emitter, Ops *ops);
/* Returns what lines_leave needs. */
LLVMMetadataRef lines_enter(const Emitter *emitter, const Op *op);
void lines_leave(const Emitter *emitter, LLVMMetadataRef outer);
void lines_close(const Emitter *emitter);

/* steps.c: keeps the steps of an unrolled reduction in order. */

/* Notes where in a loop's body LLVM's scheduler is to be stopped. */
void steps_find(Emitter *emitter, const Op *loop);
/* After the op that makes this value. */
void steps_mark(const Emitter *emitter, const Value *value);

/* origins.c: which accesses cannot touch the same memory. */

void origins_find(Emitter *emitter, const Region *region);
/* Whether it is an argument that nothing writes. */
bool origins_is_input(const Emitter *emitter, const Value *origin);
void origins_annotate(const Emitter *emitter, LLVMValueRef access, const Value *pointer);

/* masked.c: accesses that the target has no instruction for. */

/* A load, store, gather or scatter, in the types that memory holds. */
typedef struct {
    LLVMTypeRef type, element;
    int lanes, element_bytes;
    int alignment; /* if it is known to be more than an element's */
    LLVMValueRef address;
    LLVMValueRef offsets; /* NULL for adjacent elements */
    LLVMValueRef value;   /* NULL for a read */
    const Value *pointer;
    const Value *mask; /* NULL for every lane */
} LaneTransfer;

/* Whether plain stores beat a masked one, for which a load of the next pixel would have to wait. */
bool stores_in_few_pieces(const LaneTransfer *transfer);
/* These return what was read, if anything. */
LLVMValueRef emit_cpu_transfer(Emitter *emitter, const Op *op, const LaneTransfer *transfer);
LLVMValueRef emit_whole(Emitter *emitter, const LaneTransfer *transfer);
LLVMValueRef emit_masked_copy(Emitter *emitter, const LaneTransfer *transfer);
LLVMValueRef emit_each_lane(Emitter *emitter, const LaneTransfer *transfer);
/* lookup.c: a gather from a table of this many entries, where target_looks_up. */
LLVMValueRef emit_lookup(Emitter *emitter, const LaneTransfer *transfer, int entries);

/* What differs between a CPU's module, a GPU's, and that of a GPU's host. */
struct ModuleKind {
    void (*emit_functions)(Emitter *emitter, const char *symbol);
    /* Returns the op's only result, or NULL. */
    LLVMValueRef (*emit_op)(Emitter *emitter, const Op *op);
    /* Returns what was read, if anything. */
    LLVMValueRef (*emit_transfer)(Emitter *emitter, const Op *op, const LaneTransfer *transfer);
    bool tunes_loops; /* false where another compiler comes after LLVM */
    /* Rewrites an optimised instruction that the code generator would get wrong. May be NULL. */
    void (*mend)(LLVMBuilderRef builder, LLVMValueRef instruction);
};
