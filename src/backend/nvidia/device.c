/* What a GPU's threads do in LLVM's own terms: ids, shared memory, shuffles, atomics, reports and
 * accesses under a mask. */
#include "backend/nvidia/device.h"

#include "dialects/tiny/arithmetic.h"

LLVMValueRef emit_special_register(const Emitter *emitter, const char *name, int64_t limit)
{
    const char *intrinsic = arena_format(emitter->arena, "llvm.nvvm.read.ptx.sreg.%s", name);
    LLVMValueRef value =
        emit_call(emitter, emit_declaration(emitter, intrinsic, NO_TYPES), 0, NULL);
    emit_metadata(
        emitter, value, "range",
        LLVM_VALUES(LLVMConstNull(emitter->i32), emit_integer(emitter, emitter->i32, limit)));
    return value;
}

/* The pointer is generic, as all are. LLVM follows the cast to each access. */
static LLVMValueRef emit_shared(const Emitter *emitter, const Op *op)
{
    LLVMValueRef memory = LLVMGetNamedGlobal(emitter->module, "shared_memory");
    if (!memory) {
        memory = LLVMAddGlobalInAddressSpace(emitter->module, LLVMArrayType2(emitter->i8, 0),
                                             "shared_memory", SHARED_SPACE);
        LLVMSetAlignment(memory, 1024);
    }
    return emit_advance(emitter, emitter->i8, LLVMConstAddrSpaceCast(memory, emitter->pointer),
                        emit_integer(emitter, emitter->i64, op_int(op, "offset", 0)));
}

/* An integer with the value's bits. */
static LLVMValueRef bits_of(const Emitter *emitter, LLVMValueRef value, ScalarType element)
{
    unsigned bits = element == TYPE_BOOL ? 1 : 8 * (unsigned)scalar_type_bytes(element);
    return LLVMBuildBitCast(emitter->builder, value, LLVMIntTypeInContext(emitter->context, bits),
                            "");
}

/* 32 bits at a time. */
static LLVMValueRef emit_warp_shuffle(Emitter *emitter, const Op *op)
{
    LLVMBuilderRef builder = emitter->builder;
    ScalarType element = op->results[0]->type->element;
    LLVMValueRef value = emit_value(emitter, op->operands[0]);
    LLVMValueRef bits = bits_of(emitter, value, element);
    LLVMValueRef wide = LLVMBuildZExt(builder, bits, emitter->i64, "");
    LLVMValueRef lane =
        LLVMBuildTrunc(builder, emit_value(emitter, op->operands[1]), emitter->i32, "");
    LLVMValueRef whole = LLVMConstNull(emitter->i64);
    for (int first = 0; first < 8 * scalar_type_bytes(element); first += 32) {
        LLVMValueRef shift = emit_integer(emitter, emitter->i64, first);
        LLVMValueRef part =
            LLVMBuildTrunc(builder, LLVMBuildLShr(builder, wide, shift, ""), emitter->i32, "");
        part =
            emit_call(emitter, emit_declaration(emitter, "llvm.nvvm.shfl.sync.idx.i32", NO_TYPES),
                      LLVM_VALUES(LLVMConstAllOnes(emitter->i32), part, lane,
                                  emit_integer(emitter, emitter->i32, WARP_THREADS - 1)));
        part = LLVMBuildShl(builder, LLVMBuildZExt(builder, part, emitter->i64, ""), shift, "");
        whole = LLVMBuildOr(builder, whole, part, "");
    }
    return LLVMBuildBitCast(builder, LLVMBuildTrunc(builder, whole, LLVMTypeOf(bits), ""),
                            LLVMTypeOf(value), "");
}

/* Floats are left out: a card's atomic sum flushes subnormals, and has no order. LLVM makes a loop
 * of what is narrower than 32 bits. */
static void emit_atomic(Emitter *emitter, const Op *op)
{
    static const LLVMAtomicRMWBinOp kinds[COMBINE_COUNT][2] = {
        [COMBINE_SUM] = {LLVMAtomicRMWBinOpAdd, LLVMAtomicRMWBinOpAdd},
        [COMBINE_MIN] = {LLVMAtomicRMWBinOpUMin, LLVMAtomicRMWBinOpMin},
        [COMBINE_MAX] = {LLVMAtomicRMWBinOpUMax, LLVMAtomicRMWBinOpMax},
        [COMBINE_ANY] = {LLVMAtomicRMWBinOpOr},
        [COMBINE_ALL] = {LLVMAtomicRMWBinOpAnd}};
    ScalarType element = op->operands[0]->type->element;
    LLVMAtomicRMWBinOp kind = kinds[op_combine(op)][scalar_type_is_signed(element)];
    if (kind == LLVMAtomicRMWBinOpXchg || scalar_type_is_float(element)) {
        emit_refusal(emitter, op, "a card can only add and compare integers, and join bools");
        return;
    }
    LLVMTypeRef stored = emit_stored_element(emitter, element);
    LLVMValueRef pointer = emit_value(emitter, op->operands[1]);
    LLVMValueRef address =
        emit_advance(emitter, stored, pointer, emit_value(emitter, op->operands[2]));
    LLVMValueRef value =
        LLVMBuildZExt(emitter->builder, emit_value(emitter, op->operands[0]), stored, "");
    LLVMBuildAtomicRMW(emitter->builder, kind, address, value, LLVMAtomicOrderingMonotonic, false);
}

/* The first thread to claim the report's first word writes its numbers after it. */
void emit_device_report(Emitter *emitter, const Op *op)
{
    LLVMBuilderRef builder = emitter->builder;
    Device *device = device_of(emitter);
    VEC_PUSH(emitter->arena, device->messages, op_string(op, "message"));
    if (device->report_words < 1 + op->operand_count)
        device->report_words = 1 + op->operand_count;
    LLVMValueRef report = emitter->frame->call;
    LLVMValueRef claim =
        LLVMBuildAtomicCmpXchg(builder, report, LLVMConstNull(emitter->i64),
                               emit_integer(emitter, emitter->i64, device->messages.count),
                               LLVMAtomicOrderingMonotonic, LLVMAtomicOrderingMonotonic, false);
    LLVMBasicBlockRef first = emit_block(emitter, "report");
    LLVMBasicBlockRef after = emit_block(emitter, "after");
    LLVMBuildCondBr(builder, LLVMBuildExtractValue(builder, claim, 1, ""), first, after);
    emit_into(emitter, first);
    emit_numbers(emitter, op, 0, report, 1);
    emit_jump(emitter, after);
    emit_into(emitter, after);
}

/* A branch around one access, which the assembler turns into a predicate. */
static LLVMValueRef access_if(Emitter *emitter, const LaneTransfer *transfer,
                              LLVMValueRef condition)
{
    if (!condition)
        return emit_whole(emitter, transfer);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(emitter->builder);
    LLVMBasicBlockRef on = emit_block(emitter, "on");
    LLVMBasicBlockRef after = emit_block(emitter, "after");
    LLVMBuildCondBr(emitter->builder, condition, on, after);
    emit_into(emitter, on);
    LLVMValueRef read = emit_whole(emitter, transfer);
    emit_jump(emitter, after);
    emit_into(emitter, after);
    return read ? emit_merge(emitter, read, on, LLVMConstNull(transfer->type), before) : NULL;
}

static LLVMValueRef access_each(Emitter *emitter, const LaneTransfer *transfer, LLVMValueRef mask)
{
    LLVMValueRef result = LLVMGetPoison(transfer->type);
    for (int i = 0; i < transfer->lanes; i++) {
        LLVMValueRef lane = emit_integer(emitter, emitter->i64, i);
        LaneTransfer one = *transfer;
        one.type = transfer->element;
        one.alignment = 0;
        one.value = emit_lane(emitter, transfer->value, i);
        one.address =
            emit_advance(emitter, transfer->element, transfer->address,
                         transfer->offsets ? emit_lane(emitter, transfer->offsets, i) : lane);
        LLVMValueRef read = access_if(emitter, &one, emit_lane(emitter, mask, i));
        if (read)
            result = LLVMBuildInsertElement(emitter->builder, result, read, lane, "");
    }
    return transfer->value ? NULL : result;
}

LLVMValueRef emit_device_transfer(Emitter *emitter, const Op *op, const LaneTransfer *transfer)
{
    if (tiny_gather_run(op) > 1)
        return emit_refusal(emitter, op, "only a CPU gathers pairs or longer runs");
    if (!transfer->mask)
        return transfer->offsets ? access_each(emitter, transfer, NULL)
                                 : emit_whole(emitter, transfer);
    LLVMValueRef mask = emit_value(emitter, transfer->mask);
    if (!transfer->offsets && !value_unrepeated(transfer->mask)->type->def)
        return access_if(emitter, transfer, emit_lane(emitter, mask, 0));
    if (transfer->offsets || transfer->alignment <= transfer->element_bytes)
        return access_each(emitter, transfer, mask);

    LLVMBasicBlockRef whole = emit_block(emitter, "whole");
    LLVMBasicBlockRef part = emit_block(emitter, "part");
    LLVMBasicBlockRef after = emit_block(emitter, "after");
    LLVMValueRef is_whole = emit_lane(emitter, mask, 0);
    for (int i = 1; i < transfer->lanes; i++)
        is_whole = LLVMBuildAnd(emitter->builder, is_whole, emit_lane(emitter, mask, i), "");
    LLVMBuildCondBr(emitter->builder, is_whole, whole, part);
    emit_into(emitter, whole);
    LLVMValueRef all = emit_whole(emitter, transfer);
    emit_jump(emitter, after);
    emit_into(emitter, part);
    LLVMValueRef some = access_each(emitter, transfer, mask);
    part = emit_jump(emitter, after);
    emit_into(emitter, after);
    return transfer->value ? NULL : emit_merge(emitter, all, whole, some, part);
}

LLVMValueRef emit_gpu(Emitter *emitter, const Op *op)
{
    const LaunchFunction *launch = device_of(emitter)->current;
    switch (op->def->code) {
    case GPU_OP_thread:
        return LLVMBuildZExt(
            emitter->builder,
            emit_special_register(emitter, "tid.x", op_int(launch->op, "threads", 1)), emitter->i64,
            "");
    case GPU_OP_shared:
        return emit_shared(emitter, op);
    case GPU_OP_shuffle:
        return emit_warp_shuffle(emitter, op);
    case GPU_OP_extreme:
        return emit_intrinsic(emitter,
                              op_combine(op) == COMBINE_MAX ? "llvm.maxnum" : "llvm.minnum", 2,
                              (LLVMValueRef[]){emit_value(emitter, op->operands[0]),
                                               emit_value(emitter, op->operands[1])});
    case GPU_OP_atomic:
        emit_atomic(emitter, op);
        return NULL;
    default:
        return emit_instruction(emitter, op);
    }
}
