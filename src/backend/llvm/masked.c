/* Masked accesses on a target that lacks them. The vector goes through a stack slot, and the lanes
 * that are on are copied by a helper that all such accesses share, or by a short loop. */
#include "affine/range.h"
#include "backend/llvm/emitter.h"

enum {
    WORD_LANES = 64, /* a mask is handled as integers of this many bits */
    MAX_UNROLLED_LANES = 64,
    MAX_MASK_DEPTH = 4,
    SLOT_ALIGNMENT = 8
};

static bool is_prefix(const Value *mask, int depth)
{
    if (!mask->type->def || value_op(mask, TINY(mask)) || value_op(mask, TINY(splat)))
        return true;
    const Op *both = value_op(mask, ARITH(and));
    return both && depth < MAX_MASK_DEPTH && is_prefix(both->operands[0], depth + 1) &&
           is_prefix(both->operands[1], depth + 1);
}

/* How many lanes of a prefix are on; it may be negative, or more than there are. */
static LLVMValueRef prefix_length(Emitter *emitter, const Value *mask, int lanes)
{
    if (!mask->type->def)
        return LLVMBuildSelect(emitter->builder, emit_value(emitter, mask),
                               emit_integer(emitter, emitter->i64, lanes),
                               LLVMConstNull(emitter->i64), "");
    Value *const *operands = mask->op->operands;
    if (mask->op->def == TINY(mask))
        return emit_value(emitter, operands[0]);
    LLVMValueRef first = prefix_length(emitter, operands[0], lanes);
    if (mask->op->def == TINY(splat))
        return first;
    return emit_intrinsic(emitter, "llvm.smin",
                          LLVM_VALUES(first, prefix_length(emitter, operands[1], lanes)));
}

/* A bit for each of the lanes from `first` on that fit in a word. */
static LLVMValueRef mask_word(Emitter *emitter, const LaneTransfer *transfer, int first)
{
    int count = transfer->lanes < WORD_LANES ? transfer->lanes : WORD_LANES;
    if (!transfer->mask)
        return emit_integer(emitter, emitter->i64, (int64_t)(UINT64_MAX >> (WORD_LANES - count)));
    return emit_bits(emitter,
                     emit_slice(emitter, emit_value(emitter, transfer->mask), first, 1, count));
}

/* A slot with the value to be written, or with zeros to be read over. */
static LLVMValueRef slot_open(Emitter *emitter, const LaneTransfer *transfer)
{
    LLVMValueRef slot = frame_slot(emitter, 0, (int64_t)transfer->lanes * transfer->element_bytes);
    emit_store(emitter, transfer->value ? transfer->value : LLVMConstNull(transfer->type), slot,
               SLOT_ALIGNMENT);
    return slot;
}

static LLVMValueRef slot_close(const Emitter *emitter, const LaneTransfer *transfer,
                               LLVMValueRef slot)
{
    return transfer->value ? NULL : emit_load(emitter, transfer->type, slot, SLOT_ALIGNMENT);
}

/* `length` is that of a prefix, or NULL for any other mask. */
static LLVMValueRef copy_part(Emitter *emitter, const LaneTransfer *transfer, LLVMValueRef length)
{
    LLVMValueRef slot = slot_open(emitter, transfer);
    LLVMValueRef to = transfer->value ? transfer->address : slot;
    LLVMValueRef from = transfer->value ? slot : transfer->address;
    LLVMValueRef size = emit_integer(emitter, emitter->i64, transfer->element_bytes);
    if (length)
        emit_call(emitter, LLVMGetNamedFunction(emitter->module, "tegel.copy_prefix"),
                  LLVM_VALUES(to, from, length, size));
    for (int first = 0; !length && first < transfer->lanes; first += WORD_LANES) {
        LLVMValueRef skip = emit_integer(emitter, emitter->i64, first);
        LLVMValueRef arguments[4] = {NULL, NULL, mask_word(emitter, transfer, first), size};
        arguments[0] = emit_advance(emitter, transfer->element, to, skip);
        arguments[1] = emit_advance(emitter, transfer->element, from, skip);
        emit_call(emitter, LLVMGetNamedFunction(emitter->module, "tegel.copy_lanes"), 4, arguments);
    }
    return slot_close(emitter, transfer, slot);
}

/* How many lanes are on, if the mask is a constant and they are the first; else 0. */
static int constant_prefix(const LaneTransfer *transfer)
{
    int length = 0;
    Scalar on;
    for (int lane = 0; lane < transfer->lanes; lane++) {
        if (!tiny_constant_lane(transfer->mask, lane, &on) || (on.u && length < lane))
            return 0;
        length += on.u != 0;
    }
    return length;
}

/* As of a pixel's three channels: in plain stores of a power of two each. */
static void store_prefix(Emitter *emitter, const LaneTransfer *transfer, int length)
{
    for (int done = 0; done < length;) {
        int count = (int)int_round_to_power(length - done + 1) / 2;
        LaneTransfer part = *transfer;
        part.alignment = 0;
        part.value = emit_slice(emitter, transfer->value, done, 1, count);
        part.address = emit_advance(emitter, transfer->element, transfer->address,
                                    emit_integer(emitter, emitter->i64, done));
        emit_whole(emitter, &part);
        done += count;
    }
}

bool stores_in_few_pieces(const LaneTransfer *transfer)
{
    int length = transfer->value && !transfer->offsets && transfer->lanes > 1
                     ? constant_prefix(transfer)
                     : 0;
    return length && __builtin_popcount((unsigned)length) <= MOST_STORED_PARTS;
}

LLVMValueRef emit_masked_copy(Emitter *emitter, const LaneTransfer *transfer)
{
    if (transfer->value && transfer->lanes > 1 && constant_prefix(transfer)) {
        store_prefix(emitter, transfer, constant_prefix(transfer));
        return NULL;
    }
    LLVMValueRef length = NULL;
    LLVMValueRef is_whole;
    if (is_prefix(transfer->mask, 0)) {
        length = prefix_length(emitter, transfer->mask, transfer->lanes);
        is_whole = LLVMBuildICmp(emitter->builder, LLVMIntSGE, length,
                                 emit_integer(emitter, emitter->i64, transfer->lanes), "");
    } else {
        LLVMValueRef mask = emit_value(emitter, transfer->mask);
        is_whole = emit_intrinsic(emitter, "llvm.vector.reduce.and", 1, &mask);
    }
    LLVMBasicBlockRef whole = emit_block(emitter, "whole");
    LLVMBasicBlockRef part = emit_block(emitter, "part");
    LLVMBasicBlockRef after = emit_block(emitter, "after");
    LLVMBuildCondBr(emitter->builder, is_whole, whole, part);
    emit_into(emitter, whole);
    LLVMValueRef all = emit_whole(emitter, transfer);
    emit_jump(emitter, after);
    emit_into(emitter, part);
    LLVMValueRef some =
        transfer->lanes > 1 ? copy_part(emitter, transfer, length) : LLVMConstNull(transfer->type);
    emit_jump(emitter, after);
    emit_into(emitter, after);
    return transfer->value ? NULL : emit_merge(emitter, all, whole, some, part);
}

/* Reads the element at one of the offsets, or writes `value` there. */
static LLVMValueRef access_element(Emitter *emitter, const LaneTransfer *transfer,
                                   LLVMValueRef offset, LLVMValueRef value)
{
    LaneTransfer one = *transfer;
    one.type = LLVMGetElementType(transfer->type);
    one.address = emit_advance(emitter, transfer->element, transfer->address, offset);
    one.value = value;
    return emit_whole(emitter, &one);
}

/* Taking a lane out of a register is slow, so offsets of 32 bits leave two at a time. */
static LLVMValueRef lane_offset(const Emitter *emitter, const LaneTransfer *transfer, int lane)
{
    LLVMBuilderRef builder = emitter->builder;
    if (LLVMGetElementType(LLVMTypeOf(transfer->offsets)) != emitter->i32 || transfer->lanes % 2)
        return emit_lane(emitter, transfer->offsets, lane);
    LLVMTypeRef type = LLVMVectorType(emitter->i64, (unsigned)transfer->lanes / 2);
    LLVMValueRef pairs = LLVMBuildBitCast(builder, transfer->offsets, type, "");
    /* Hidden, or LLVM would go back to the single lanes. Through a mere freeze, LLVM 19 can take a
     * pair's upper half for zero. */
    LLVMValueRef pair = emit_hidden(emitter, emit_lane(emitter, pairs, lane / 2));
    LLVMValueRef half = emit_integer(emitter, emitter->i64, 32);
    return LLVMBuildAShr(builder, lane % 2 ? pair : LLVMBuildShl(builder, pair, half, ""), half,
                         "");
}

static LLVMValueRef unroll_lanes(Emitter *emitter, const LaneTransfer *transfer)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef result = LLVMGetPoison(transfer->type);
    for (int i = 0; i < transfer->lanes; i++) {
        LLVMValueRef lane = emit_integer(emitter, emitter->i64, i);
        LLVMValueRef offset = lane_offset(emitter, transfer, i);
        LLVMValueRef value =
            transfer->value ? LLVMBuildExtractElement(builder, transfer->value, lane, "") : NULL;
        value = access_element(emitter, transfer, offset, value);
        if (value)
            result = LLVMBuildInsertElement(builder, result, value, lane, "");
    }
    return transfer->value ? NULL : result;
}

/* Visits the lanes of one word of the mask, lowest first. */
static void loop_over_lanes(Emitter *emitter, const LaneTransfer *transfer, int first,
                            LLVMValueRef values, LLVMValueRef offsets)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef word = mask_word(emitter, transfer, first);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder);
    LLVMBasicBlockRef body = emit_block(emitter, "lane");
    LLVMBasicBlockRef after = emit_block(emitter, "after");
    LLVMBuildCondBr(builder, LLVMBuildIsNotNull(builder, word, ""), body, after);
    emit_into(emitter, body);
    LLVMValueRef bits = LLVMBuildPhi(builder, emitter->i64, "");
    LLVMValueRef lane =
        emit_intrinsic(emitter, "llvm.cttz", LLVM_VALUES(bits, LLVMConstAllOnes(emitter->i1)));
    lane = LLVMBuildAdd(builder, lane, emit_integer(emitter, emitter->i64, first), "");

    LLVMTypeRef offset_type = LLVMGetElementType(LLVMTypeOf(transfer->offsets));
    LLVMValueRef offset =
        emit_load(emitter, offset_type, emit_advance(emitter, offset_type, offsets, lane), 1);
    LLVMValueRef place = emit_advance(emitter, transfer->element, values, lane);
    if (transfer->value)
        access_element(emitter, transfer, offset, emit_load(emitter, transfer->element, place, 1));
    else
        emit_store(emitter, access_element(emitter, transfer, offset, NULL), place, 1);

    LLVMValueRef less_one = LLVMBuildAdd(builder, bits, LLVMConstAllOnes(emitter->i64), "");
    LLVMValueRef rest = LLVMBuildAnd(builder, bits, less_one, "");
    LLVMAddIncoming(bits, (LLVMValueRef[]){word, rest}, (LLVMBasicBlockRef[]){before, body}, 2);
    LLVMBuildCondBr(builder, LLVMBuildIsNotNull(builder, rest, ""), body, after);
    emit_into(emitter, after);
}

LLVMValueRef emit_each_lane(Emitter *emitter, const LaneTransfer *transfer)
{
    if (!transfer->mask && (transfer->lanes <= MAX_UNROLLED_LANES ||
                            LLVMGetElementType(transfer->type) != transfer->element))
        return unroll_lanes(emitter, transfer);
    LLVMValueRef values = slot_open(emitter, transfer);
    LLVMValueRef offsets = frame_slot(emitter, 1, transfer->lanes * (int64_t)sizeof(int64_t));
    emit_store(emitter, transfer->offsets, offsets, SLOT_ALIGNMENT);
    for (int first = 0; first < transfer->lanes; first += WORD_LANES)
        loop_over_lanes(emitter, transfer, first, values, offsets);
    return slot_close(emitter, transfer, values);
}
