/* Loads, stores, gathers and scatters, by the target's own instructions where it has them. */
#include "backend/llvm/emitter.h"

enum { STREAM_ALIGNMENT = 16 };

LLVMValueRef emit_whole(Emitter *emitter, const LaneTransfer *transfer)
{
    int alignment = transfer->alignment ? transfer->alignment : transfer->element_bytes;
    LLVMValueRef access = transfer->value
                              ? emit_store(emitter, transfer->value, transfer->address, alignment)
                              : emit_load(emitter, transfer->type, transfer->address, alignment);
    origins_annotate(emitter, access, transfer->pointer);
    return transfer->value ? NULL : access;
}

static void store_past_cache(Emitter *emitter, const LaneTransfer *transfer, int alignment)
{
    LLVMValueRef store = emit_store(emitter, transfer->value, transfer->address, alignment);
    origins_annotate(emitter, store, transfer->pointer);
    emit_metadata(emitter, store, "nontemporal",
                  LLVM_VALUES(emit_integer(emitter, emitter->i32, 1)));
    emitter->frame->streams = true;
}

/* x86 streams a vector only to an aligned address. With a `phase`, that is so many bytes into a
 * cache line. Otherwise it goes in pieces of 16 bytes, which is as much alignment as malloc
 * promises. */
static void emit_streaming(Emitter *emitter, const LaneTransfer *transfer, int64_t phase)
{
    LLVMBuilderRef builder = emitter->builder;
    int bytes = transfer->lanes * transfer->element_bytes, line = emitter->target->cache_line_bytes;
    if (emitter->target->architecture != ARCHITECTURE_X86_64 || bytes < STREAM_ALIGNMENT) {
        store_past_cache(emitter, transfer, transfer->element_bytes);
        return;
    }
    LLVMValueRef address = LLVMBuildPtrToInt(builder, transfer->address, emitter->i64, "");
    LLVMValueRef excess = LLVMBuildAnd(
        builder, address,
        emit_integer(emitter, emitter->i64, (phase < 0 ? STREAM_ALIGNMENT : line) - 1), "");
    LLVMValueRef wanted = emit_integer(emitter, emitter->i64, phase < 0 ? 0 : phase);
    LLVMBasicBlockRef aligned = emit_block(emitter, "aligned");
    LLVMBasicBlockRef unaligned = emit_block(emitter, "unaligned");
    LLVMBasicBlockRef after = emit_block(emitter, "after");
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntEQ, excess, wanted, ""), aligned,
                    unaligned);
    emit_into(emitter, aligned);
    store_past_cache(emitter, transfer,
                     phase < 0 ? STREAM_ALIGNMENT : 1 << __builtin_ctzll(phase | line));
    emit_jump(emitter, after);
    emit_into(emitter, unaligned);
    /* Volatile, or LLVM would merge the two stores into a plain one. */
    LLVMSetVolatile(
        emit_store(emitter, transfer->value, transfer->address, transfer->element_bytes), true);
    emit_jump(emitter, after);
    emit_into(emitter, after);
}

/* LLVM's own way with the rest is a branch for each lane, which takes far too long to compile. */
static bool target_can(const Target *target, const LaneTransfer *transfer)
{
    bool wide = transfer->element_bytes >= 4;
    if (!transfer->offsets)
        return transfer->lanes > 1 &&
               target_has(target, wide ? FEATURE_WIDE_MASKS : FEATURE_NARROW_MASKS);
    return wide && transfer->lanes >= 4 &&
           target_has(target, transfer->value ? FEATURE_SCATTER : FEATURE_GATHER);
}

static LLVMValueRef emit_native(Emitter *emitter, const LaneTransfer *transfer)
{
    static const char *const names[2][2] = {{"llvm.masked.load", "llvm.masked.store"},
                                            {"llvm.masked.gather", "llvm.masked.scatter"}};
    LLVMValueRef address = transfer->address;
    if (transfer->offsets)
        address = emit_advance(emitter, transfer->element, address, transfer->offsets);
    LLVMValueRef function =
        emit_declaration(emitter, names[transfer->offsets != NULL][transfer->value != NULL],
                         LLVM_TYPES(transfer->type, LLVMTypeOf(address)));
    LLVMValueRef arguments[4];
    int count = 0;
    if (transfer->value)
        arguments[count++] = transfer->value;
    arguments[count++] = address;
    if (LLVMCountParams(function) == 4) /* LLVM 22 drops this one */
        arguments[count++] = emit_integer(emitter, emitter->i32, transfer->element_bytes);
    arguments[count++] = transfer->mask
                             ? emit_value(emitter, transfer->mask)
                             : LLVMConstAllOnes(type_shaped_as(transfer->type, emitter->i1));
    if (!transfer->value)
        arguments[count++] = LLVMConstNull(transfer->type);
    LLVMValueRef call = emit_call(emitter, function, count, arguments);
    origins_annotate(emitter, call, transfer->pointer);
    return transfer->value ? NULL : call;
}

static LaneTransfer describe(Emitter *emitter, const Op *op)
{
    PointerAccess access = tiny_access(op);
    LaneTransfer transfer = {
        .element = emit_stored_element(emitter, access.type->element),
        .lanes = (int)type_element_count(access.type),
        .element_bytes = scalar_type_bytes(access.type->element),
        .alignment = (int)op_int(op, "align", 0),
        .address = emit_value(emitter, access.pointer),
        .pointer = access.pointer,
        .mask = access.mask,
    };
    transfer.type = type_shaped_as(emit_type(emitter, access.type), transfer.element);
    LLVMValueRef offset = emit_value(emitter, access.offset);
    if (access.offset->type->def)
        transfer.offsets = offset;
    else
        transfer.address = emit_advance(emitter, transfer.element, transfer.address, offset);
    if (access.value)
        transfer.value = LLVMBuildZExtOrBitCast(emitter->builder, emit_value(emitter, access.value),
                                                transfer.type, "");
    Scalar constant;
    if (transfer.mask && value_constant(transfer.mask, &constant) && constant.u)
        transfer.mask = NULL;
    return transfer;
}

/* Each run is one wide element, though the offsets still count narrow ones. */
static LLVMValueRef emit_runs(Emitter *emitter, const LaneTransfer *transfer, int run)
{
    LaneTransfer wide = *transfer;
    wide.lanes /= run;
    wide.type =
        LLVMVectorType(LLVMIntTypeInContext(emitter->context, 8U * run * wide.element_bytes),
                       (unsigned)wide.lanes);
    LLVMValueRef read = target_can(emitter->target, transfer) ? emit_native(emitter, &wide)
                                                              : emit_each_lane(emitter, &wide);
    return LLVMBuildBitCast(emitter->builder, read, transfer->type, "");
}

LLVMValueRef emit_cpu_transfer(Emitter *emitter, const Op *op, const LaneTransfer *transfer)
{
    bool plain = !transfer->mask && !transfer->offsets;
    if (plain && transfer->value && op_int(op, "stream", 0)) {
        emit_streaming(emitter, transfer, op_int(op, "phase", -1));
        return NULL;
    }
    if (plain)
        return emit_whole(emitter, transfer);
    int64_t entries = op_int(op, "entries", 0);
    int run = transfer->offsets ? tiny_gather_run(op) : 1;
    if (entries && !transfer->mask && !transfer->value &&
        target_looks_up(emitter->target, transfer->element_bytes, transfer->lanes / run, run,
                        entries))
        return emit_lookup(emitter, transfer, (int)entries);
    if (run > 1)
        return emit_runs(emitter, transfer, run);
    if (target_can(emitter->target, transfer) && !stores_in_few_pieces(transfer))
        return emit_native(emitter, transfer);
    return transfer->offsets ? emit_each_lane(emitter, transfer)
                             : emit_masked_copy(emitter, transfer);
}

LLVMValueRef emit_access(Emitter *emitter, const Op *op)
{
    LaneTransfer transfer = describe(emitter, op);
    LLVMValueRef read = emitter->kind->emit_transfer(emitter, op, &transfer);
    if (read && op->results[0]->type->element == TYPE_BOOL)
        return LLVMBuildIsNotNull(emitter->builder, read, "");
    return read;
}
