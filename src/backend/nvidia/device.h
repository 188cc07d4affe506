/* What the files that emit for a GPU share. */
#pragma once

#include "backend/llvm/emitter.h"
#include "dialects/gpu/gpu.h"

enum { SHARED_SPACE = 3 };

/* A launch, as a function of the device. */
typedef struct {
    const Op *op;
    const char *name;
    VEC(const Op *) maps; /* a gpu.copy_box that uses each */
    Values parameters, remade;
    Map needed;
} LaunchFunction;

typedef struct {
    Map functions;                 /* by op */
    const LaunchFunction *current; /* the one being built */
    int launches;
    VEC(const char *) messages; /* that threads may report */
    int64_t report_words;
    const char *ptx; /* NULL while the device's own module is being built */
} Device;

static inline Device *device_of(const Emitter *emitter)
{
    return emitter->state;
}

/* launch.c */

/* A function for each launch in the region. */
void emit_device_functions(Emitter *emitter, const Region *region);
void emit_launch(Emitter *emitter, const Op *op);
/* Fails the call, before anything is launched, if an array is misaligned. */
void emit_alignment_checks(Emitter *emitter);
/* Which of the launch's maps a gpu.copy_box uses; -1 if none does. */
int launch_find_map(const LaunchFunction *launch, const Op *op);

/* device.c */

LLVMValueRef emit_gpu(Emitter *emitter, const Op *op);
/* An i32 below `limit`. */
LLVMValueRef emit_special_register(const Emitter *emitter, const char *name, int64_t limit);
void emit_device_report(Emitter *emitter, const Op *op);
LLVMValueRef emit_device_transfer(Emitter *emitter, const Op *op, const LaneTransfer *transfer);

/* ptx.c: the instructions that LLVM has no name for in every version. */

LLVMValueRef emit_instruction(Emitter *emitter, const Op *op);
/* Of an op with one operand and one result. */
LLVMValueRef emit_pure_instruction(Emitter *emitter, const Op *op, const char *text,
                                   const char *constraints);
