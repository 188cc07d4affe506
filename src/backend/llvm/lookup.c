/* A gather from a small table is done in registers: each register's worth of the table is permuted
 * by the offsets, and each lane keeps the result from the part that holds its entry. */
#include "backend/llvm/emitter.h"

enum { BYTE_PART = 16, MOST_BYTE_PARTS = 16, MOST_WORD_PARTS = 4 };

/* Whether one shuffle reaches only 16 bytes, and not across the whole register. */
static bool is_in_strips(const Target *target, const LaneTransfer *transfer)
{
    return transfer->element_bytes == 1 &&
           (transfer->lanes < 64 || !target_has(target, FEATURE_BYTE_PERMUTE));
}

static int part_length(const Target *target, const LaneTransfer *transfer)
{
    return is_in_strips(target, transfer) ? BYTE_PART : transfer->lanes;
}

bool can_look_up(const Target *target, const LaneTransfer *transfer, int64_t entries)
{
    int bytes = transfer->lanes * transfer->element_bytes;
    if (target->architecture != ARCHITECTURE_X86_64 || !entries || transfer->mask ||
        bytes > target->vector_bytes)
        return false;
    if (transfer->element_bytes == 1)
        return bytes >= BYTE_PART && entries <= (int64_t)MOST_BYTE_PARTS * BYTE_PART;
    return transfer->element_bytes == 4 && transfer->lanes >= 8 &&
           entries <= (int64_t)MOST_WORD_PARTS * transfer->lanes;
}

/* The entries from `first` on, repeated to fill the lanes. */
static LLVMValueRef load_part(Emitter *emitter, const LaneTransfer *transfer, LLVMTypeRef element,
                              int first, int entries)
{
    int length = part_length(emitter->target, transfer),
        count = entries - first < length ? entries - first : length;
    LaneTransfer part = *transfer;
    part.type = LLVMVectorType(element, (unsigned)count);
    part.address = emit_advance(emitter, element, transfer->address,
                                emit_integer(emitter, emitter->i64, first));
    LLVMValueRef loaded = emit_whole(emitter, &part);
    LLVMValueRef *picks = NEW_ARRAY(emitter->arena, LLVMValueRef, transfer->lanes);
    for (int i = 0; i < transfer->lanes; i++)
        picks[i] = emit_integer(emitter, emitter->i32, i % length % count);
    return LLVMBuildShuffleVector(emitter->builder, loaded, loaded,
                                  LLVMConstVector(picks, (unsigned)transfer->lanes), "");
}

LLVMValueRef emit_lookup(Emitter *emitter, const LaneTransfer *transfer, int entries)
{
    /* By the register's bytes over 32. */
    static const char *const bytes[] = {"llvm.x86.ssse3.pshuf.b.128", "llvm.x86.avx2.pshuf.b",
                                        "llvm.x86.avx512.pshuf.b.512"};
    static const char *const words[] = {NULL, "llvm.x86.avx2.permd",
                                        "llvm.x86.avx512.permvar.si.512"};
    LLVMBuilderRef builder = emitter->builder;
    bool narrow = is_in_strips(emitter->target, transfer);
    const char *name = (narrow ? bytes : words)[transfer->lanes * transfer->element_bytes / 32];
    if (!narrow && transfer->element_bytes == 1)
        name = "llvm.x86.avx512.permvar.qi.512";
    LLVMValueRef permute = emit_declaration(emitter, name, NO_TYPES), result = NULL;
    LLVMTypeRef element =
        LLVMIntTypeInContext(emitter->context, 8 * (unsigned)transfer->element_bytes);
    LLVMValueRef offsets = LLVMBuildIntCast2(
        builder, transfer->offsets, LLVMVectorType(element, (unsigned)transfer->lanes), true, "");
    for (int first = 0; first < entries; first += part_length(emitter->target, transfer)) {
        LLVMValueRef start = emit_splat(emitter, emit_integer(emitter, element, first),
                                        transfer->lanes),
                     picks = offsets;
        if (narrow) /* a byte whose top bit is set picks 0, and only this part's stay below 0x80 */
            picks = emit_intrinsic(
                emitter, "llvm.uadd.sat",
                LLVM_VALUES(LLVMBuildXor(builder, offsets, start, ""),
                            emit_splat(emitter, emit_integer(emitter, element, 0x80 - BYTE_PART),
                                       transfer->lanes)));
        LLVMValueRef found =
            emit_call(emitter, permute,
                      LLVM_VALUES(load_part(emitter, transfer, element, first, entries), picks));
        if (result && narrow)
            found = LLVMBuildOr(builder, result, found, "");
        else if (result)
            found = LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntULT, offsets, start, ""),
                                    result, found, "");
        result = found;
    }
    return LLVMBuildBitCast(builder, result, transfer->type, "");
}
