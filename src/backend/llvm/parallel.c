/* A parallel loop's grid is one run of task numbers, and its body a closure that the pool calls.
 * The values that it needs from outside are found as it is built, and passed in one block. A serial
 * loop may be a closure too, which is called directly. */
#include "backend/llvm/emitter.h"

#include "runtime/runtime.h"

#include <llvm-c/Target.h>

enum { CAPTURE_ALIGNMENT = 8 };

/* The next place in a block of captures, of which `*bytes` are taken. */
static LLVMValueRef capture_place(const Emitter *emitter, LLVMValueRef block, const Value *value,
                                  int64_t *bytes)
{
    int64_t offset = *bytes;
    int64_t size = (int64_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(emitter->module),
                                              emit_type(emitter, value->type));
    *bytes += (size + CAPTURE_ALIGNMENT - 1) / CAPTURE_ALIGNMENT * CAPTURE_ALIGNMENT;
    return emit_advance(emitter, emitter->i8, block, emit_integer(emitter, emitter->i64, offset));
}

/* Whether LLVM could fold it into what uses it, and so had better see it worked out again. */
static bool is_remade(const Op *op)
{
    return op && (op->def == TINY(splat) || op->def == TINY(mask) ||
                  ((op->def == TINY(offset) || op->def == ARITH(add) || op->def == ARITH(mul)) &&
                   op->results[0]->type->def != &tiny_vector_type &&
                   value_op(op->operands[1], TINY(constant))));
}

LLVMValueRef emit_capture(Emitter *emitter, const Value *value)
{
    FunctionState *frame = emitter->frame;
    LLVMValueRef captured = map_get(&frame->captured, value);
    if (captured)
        return captured;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    LLVMPositionBuilderAtEnd(emitter->builder, frame->entry);
    if (frame->body->owner->def != LOOP(parallel) && is_remade(value->op)) {
        captured = emit_common_op(emitter, value->op);
    } else {
        LLVMValueRef place =
            capture_place(emitter, LLVMGetParam(frame->function, 1), value, &frame->capture_bytes);
        captured = emit_load(emitter, emit_type(emitter, value->type), place, CAPTURE_ALIGNMENT);
        VEC_PUSH(emitter->arena, frame->captures, (Value *)value);
    }
    LLVMPositionBuilderAtEnd(emitter->builder, here);
    map_put(&frame->captured, value, captured);
    return captured;
}

LLVMValueRef count_tasks(Emitter *emitter, const Op *op)
{
    LLVMValueRef count = emit_integer(emitter, emitter->i64, 1);
    for (int i = 0; i < op->operand_count; i++) {
        LLVMValueRef extent = emit_value(emitter, op->operands[i]);
        extent =
            emit_intrinsic(emitter, "llvm.smax", LLVM_VALUES(extent, LLVMConstNull(emitter->i64)));
        count = LLVMBuildMul(emitter->builder, count, extent, "");
    }
    return count;
}

/* The last extent varies fastest. */
static void emit_task(Emitter *emitter, const Op *op, LLVMValueRef task)
{
    Value *const *indexes = op->regions[0]->arguments.items;
    for (int i = op->operand_count - 1; i > 0; i--) {
        LLVMValueRef extent = emit_value(emitter, op->operands[i]);
        emitter->values[indexes[i]->id] = LLVMBuildURem(emitter->builder, task, extent, "");
        task = LLVMBuildUDiv(emitter->builder, task, extent, "");
    }
    emitter->values[indexes[0]->id] = task;
    emit_region(emitter, op->regions[0]);
}

/* Builds the function, and returns the block of its captures. */
static LLVMValueRef emit_closure(Emitter *emitter, const Op *op, FunctionState *frame)
{
    FunctionState *outer = emitter->frame;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(emitter->builder);
    bool is_task = op->def == LOOP(parallel);
    *frame = (FunctionState){.body = op->regions[0], .captured = {.arena = emitter->arena}};
    frame_open(
        emitter, frame,
        arena_format(emitter->arena, "%s.%s", emitter->kernel->name, is_task ? "task" : "part"),
        LLVM_TYPES(emitter->pointer, emitter->pointer, emitter->i64, emitter->i64));
    frame_hide(emitter);
    frame->worker = LLVMGetParam(frame->function, 3);
    if (is_task) {
        emit_task(emitter, op, LLVMGetParam(frame->function, 2));
    } else {
        emit_control(emitter, op);
        outer->streams |= frame->streams; /* one fence, where the caller ends, will do */
        frame->streams = false;
    }
    frame_close(emitter);
    emitter->frame = outer;
    LLVMPositionBuilderAtEnd(emitter->builder, here);

    LLVMValueRef block = frame_slot(emitter, 0, frame->capture_bytes);
    int64_t bytes = 0;
    EACH (value, frame->captures) {
        LLVMValueRef place = capture_place(emitter, block, value, &bytes);
        emit_store(emitter, emit_value(emitter, value), place, CAPTURE_ALIGNMENT);
    }
    return block;
}

void emit_apart(Emitter *emitter, const Op *loop)
{
    FunctionState part;
    LLVMValueRef block = emit_closure(emitter, loop, &part), unused = LLVMGetPoison(emitter->i64);
    emit_call(emitter, part.function, LLVM_VALUES(emitter->frame->call, block, unused, unused));
}

void emit_parallel(Emitter *emitter, const Op *op)
{
    LLVMValueRef count = count_tasks(emitter, op);
    if (emitter->frame->body) { /* the outer loop has the threads */
        CountedLoop loop = counted_loop_open(emitter, LLVMConstNull(emitter->i64), count);
        emit_task(emitter, op, loop.index);
        counted_loop_close(emitter, &loop);
        return;
    }
    FunctionState task;
    LLVMValueRef block = emit_closure(emitter, op, &task);
    LLVMValueRef failed = emit_runtime_call(emitter, offsetof(TegelCall, parallel), emitter->i32,
                                            LLVM_VALUES(task.function, block, count));
    emit_exit_if(emitter, LLVMBuildIsNotNull(emitter->builder, failed, ""));
}
