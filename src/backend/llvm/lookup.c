/* A gather from a small table is done in registers: each part of the table is permuted by the
 * offsets, and each lane keeps the result from the part that holds its entry. Elements that are
 * wider than what the permute moves are looked up piece by piece, and narrower ones in pairs. */
#include "backend/llvm/emitter.h"

enum { STRIP = 16 /* bytes: all that one pshufb reaches, and one of tbl's registers */ };

typedef struct {
    Emitter *emitter;
    const LaneTransfer *transfer;
    Permute permute;
    int bytes;        /* of the table */
    int lanes;        /* of one permute */
    LLVMTypeRef type; /* of its result */
} TableLookup;

static int lanes_of(LLVMValueRef vector)
{
    return (int)LLVMGetVectorSize(LLVMTypeOf(vector));
}

static LLVMValueRef number_like(const Emitter *emitter, LLVMValueRef vector, int64_t number)
{
    return emit_integer(emitter, LLVMTypeOf(vector), number);
}

/* Of two vectors end to end: `period` lanes from `first` on, each `repeat` times, over and over. */
static LLVMValueRef cycle(const Emitter *emitter, LLVMValueRef a, LLVMValueRef b, int first,
                          int period, int repeat, int lanes)
{
    LLVMValueRef *picks = NEW_ARRAY(emitter->arena, LLVMValueRef, lanes);
    for (int i = 0; i < lanes; i++)
        picks[i] = emit_integer(emitter, emitter->i32, first + i / repeat % period);
    return LLVMBuildShuffleVector(emitter->builder, a, b, LLVMConstVector(picks, (unsigned)lanes),
                                  "");
}

/* A register with up to `length` of the table's bytes from `first` on, repeated to fill it. */
static LLVMValueRef load_part(const TableLookup *lookup, int first, int length)
{
    Emitter *emitter = lookup->emitter;
    if (first >= lookup->bytes)
        return LLVMConstNull(lookup->type);
    int count = lookup->bytes - first < length ? lookup->bytes - first : length;
    LaneTransfer part = *lookup->transfer;
    part.type = LLVMVectorType(emitter->i8, (unsigned)count);
    part.address = emit_advance(emitter, emitter->i8, part.address,
                                emit_integer(emitter, emitter->i64, first));
    LLVMValueRef loaded = emit_whole(emitter, &part);
    loaded = cycle(emitter, loaded, loaded, 0, count, 1, length);
    loaded = cycle(emitter, loaded, loaded, 0, length, 1, lookup->lanes * lookup->permute.unit);
    return LLVMBuildBitCast(emitter->builder, loaded, lookup->type, "");
}

/* Whether a permute gives 0 for an entry of another part, so that the results can be `or`ed. */
static bool gives_zeros(const TableLookup *lookup)
{
    return lookup->permute.table_bytes == STRIP ||
           lookup->emitter->target->architecture == ARCHITECTURE_AARCH64;
}

static LLVMValueRef permute_part(const TableLookup *lookup, LLVMValueRef offsets, int first)
{
    Emitter *emitter = lookup->emitter;
    LLVMBuilderRef builder = emitter->builder;
    int width = emitter->target->vector_bytes, length = lookup->permute.table_bytes;
    LLVMValueRef arguments[5] = {0}, picks = LLVMBuildTrunc(builder, offsets, lookup->type, "");
    if (gives_zeros(lookup))
        picks = LLVMBuildXor(builder, picks, number_like(emitter, picks, first), "");
    if (emitter->target->architecture == ARCHITECTURE_AARCH64) {
        for (int i = 0; i < 4; i++)
            arguments[i] = load_part(lookup, first + i * STRIP, STRIP);
        arguments[4] = picks;
        LLVMValueRef tbl =
            emit_declaration(emitter, "llvm.aarch64.neon.tbl4", LLVM_TYPES(lookup->type));
        return emit_call(emitter, tbl, 5, arguments);
    }
    const char *name = "llvm.x86.avx2.permd";
    if (length ==
        STRIP) { /* a byte whose top bit is set picks 0, and only this part's stay below */
        name = width == 64 ? "llvm.x86.avx512.pshuf.b.512" : "llvm.x86.avx2.pshuf.b";
        if (lookup->bytes > STRIP)
            picks = emit_intrinsic(emitter, "llvm.uadd.sat",
                                   LLVM_VALUES(picks, number_like(emitter, picks, 0x80 - STRIP)));
    } else if (length > width) {
        static const char *const units[] = {[1] = "qi", [2] = "hi", [4] = "d", [8] = "q"};
        name = arena_format(emitter->arena, "llvm.x86.avx512.vpermi2var.%s.512",
                            units[lookup->permute.unit]);
        arguments[2] = load_part(lookup, first + width, width);
    }
    arguments[0] = load_part(lookup, first, length < width ? length : width);
    arguments[1] = picks;
    return emit_call(emitter, emit_declaration(emitter, name, NO_TYPES), arguments[2] ? 3 : 2,
                     arguments);
}

/* Looks in the `length` bytes from `first` on, which is a power of two. */
static LLVMValueRef search(const TableLookup *lookup, LLVMValueRef offsets, int first, int length)
{
    LLVMBuilderRef builder = lookup->emitter->builder;
    if (length <= lookup->permute.table_bytes)
        return permute_part(lookup, offsets, first);
    int half = length / 2;
    LLVMValueRef low = search(lookup, offsets, first, half);
    if (first + half >= lookup->bytes)
        return low;
    LLVMValueRef high = search(lookup, offsets, first + half, half);
    if (gives_zeros(lookup))
        return LLVMBuildOr(builder, low, high, "");
    LLVMValueRef bit = number_like(lookup->emitter, offsets, half / lookup->permute.unit);
    return LLVMBuildSelect(builder,
                           LLVMBuildIsNull(builder, LLVMBuildAnd(builder, offsets, bit, ""), ""),
                           low, high, "");
}

/* For any power of two of lanes. */
static LLVMValueRef search_lanes(const TableLookup *lookup, LLVMValueRef offsets)
{
    const Emitter *emitter = lookup->emitter;
    int lanes = lanes_of(offsets), length = STRIP;
    if (lanes > lookup->lanes) {
        LLVMValueRef low = search_lanes(lookup, emit_slice(emitter, offsets, 0, 1, lanes / 2));
        LLVMValueRef high =
            search_lanes(lookup, emit_slice(emitter, offsets, lanes / 2, 1, lanes / 2));
        return emit_join(emitter, low, high);
    }
    while (length < lookup->bytes)
        length *= 2;
    offsets = cycle(emitter, offsets, offsets, 0, lanes, 1, lookup->lanes);
    return emit_slice(emitter, search(lookup, offsets, 0, length), 0, 1, lanes);
}

LLVMValueRef emit_lookup(Emitter *emitter, const LaneTransfer *transfer, int entries)
{
    LLVMBuilderRef builder = emitter->builder;
    int bytes = transfer->element_bytes;
    Permute permute = target_permute(emitter->target, bytes, entries);
    LLVMTypeRef unit = LLVMIntTypeInContext(emitter->context, 8U * permute.unit);
    TableLookup lookup = {emitter, transfer, permute, entries * bytes,
                          emitter->target->vector_bytes / permute.unit};
    lookup.type = LLVMVectorType(unit, (unsigned)lookup.lanes);

    /* An offset for each piece of each element of each run. */
    int pieces = bytes > permute.unit ? bytes / permute.unit : 1,
        count = lanes_of(transfer->offsets);
    int lanes = transfer->lanes * pieces;
    LLVMTypeRef type = permute.unit == 1 && lookup.bytes > UINT8_MAX + 1
                           ? LLVMInt16TypeInContext(emitter->context)
                           : unit;
    LLVMValueRef offsets = LLVMBuildIntCast2(builder, transfer->offsets,
                                             LLVMVectorType(type, (unsigned)count), true, "");
    offsets = LLVMBuildMul(builder, offsets, number_like(emitter, offsets, pieces), "");
    offsets = cycle(emitter, offsets, offsets, 0, count, lanes / count, lanes);
    LLVMValueRef within = emit_ramp(emitter, 0, 1, lanes);
    within = LLVMBuildAnd(builder, within, number_like(emitter, within, lanes / count - 1), "");
    offsets = LLVMBuildAdd(builder, offsets,
                           LLVMBuildIntCast2(builder, within, LLVMTypeOf(offsets), false, ""), "");
    if (bytes >= permute.unit)
        return LLVMBuildBitCast(builder, search_lanes(&lookup, offsets), transfer->type, "");
    LLVMValueRef one = number_like(emitter, offsets, 1);
    LLVMValueRef pairs = search_lanes(&lookup, LLVMBuildLShr(builder, offsets, one, ""));
    LLVMValueRef shift = LLVMBuildShl(builder, LLVMBuildAnd(builder, offsets, one, ""),
                                      number_like(emitter, offsets, 3), "");
    return LLVMBuildTrunc(builder, LLVMBuildLShr(builder, pairs, shift, ""), transfer->type, "");
}
