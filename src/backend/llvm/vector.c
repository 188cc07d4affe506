/* What is left of the tiny dialect in the arith stage: constants, moves between lanes, pointers. */
#include "backend/llvm/emitter.h"

#include "dialects/tiny/arithmetic.h"

enum { MEMORY_ALIGNMENT = 64 };

static LLVMValueRef *emit_list(const Emitter *emitter, const Attribute *list, LLVMTypeRef type,
                               ScalarType element)
{
    LLVMValueRef *items = NEW_ARRAY(emitter->arena, LLVMValueRef, list->count);
    for (int i = 0; i < list->count; i++)
        items[i] = emit_scalar(type, element, list->items[i]->scalar);
    return items;
}

static LLVMValueRef emit_constant(const Emitter *emitter, const Op *op)
{
    const Type *type = op->results[0]->type;
    const Attribute *value = op_attribute(op, "value");
    LLVMTypeRef element = emit_type(emitter, type_scalar(emitter->kernel->context, type->element));
    if (value->kind == ATTRIBUTE_LIST)
        return LLVMConstVector(emit_list(emitter, value, element, type->element),
                               (unsigned)value->count);
    LLVMValueRef scalar = emit_scalar(element, type->element, value->scalar);
    return type->def ? emit_splat(emitter, scalar, (int)type_element_count(type)) : scalar;
}

static LLVMValueRef emit_table(const Emitter *emitter, const Op *op)
{
    ScalarType element = op->results[0]->type->element;
    const Attribute *values = op_attribute(op, "values");
    LLVMTypeRef type = emit_stored_element(emitter, element);
    LLVMValueRef array =
        LLVMConstArray2(type, emit_list(emitter, values, type, element), (uint64_t)values->count);
    LLVMValueRef table = LLVMAddGlobal(emitter->module, LLVMTypeOf(array), "table");
    LLVMSetInitializer(table, array);
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMPrivateLinkage);
    LLVMSetUnnamedAddress(table, LLVMGlobalUnnamedAddr);
    LLVMSetAlignment(table, MEMORY_ALIGNMENT);
    return table;
}

static LLVMValueRef emit_stack(Emitter *emitter, const Op *op)
{
    int64_t bytes = op_int(op, "count", 0) * scalar_type_bytes(op->results[0]->type->element);
    LLVMValueRef memory = frame_allocate(emitter, bytes);
    LLVMSetAlignment(memory, MEMORY_ALIGNMENT);
    return memory;
}

/* How far along its row a vector lies, if its count is the row's less a constant. */
static int64_t lanes_before(const Value *count)
{
    const Op *rest = value_op(count, ARITH(sub));
    Scalar taken;
    return rest && value_constant(rest->operands[1], &taken) && taken.i > 0 ? taken.i : 0;
}

/* The vectors of a row compare their own ramps with one count, as far as its type reaches. Not from
 * an integer's bits: LLVM 19 can move the `or` of two such masks between the two kinds for ever. */
static LLVMValueRef emit_mask(Emitter *emitter, const Op *op)
{
    const Value *own = op->operands[0];
    int lanes = (int)type_element_count(op->results[0]->type);
    LLVMBuilderRef builder = emitter->builder;
    /* With mask registers, the comparison is as narrow as it must be to take one instruction. */
    int bytes = 4;
    while (target_has(emitter->target, FEATURE_NARROW_MASKS) && lanes <= INT8_MAX && bytes > 1 &&
           bytes * lanes > emitter->target->vector_bytes)
        bytes /= 2;
    int reach = bytes == 1 ? UINT8_MAX : bytes == 2 ? INT16_MAX : INT32_MAX;
    int first = (int)(lanes_before(own) % (reach - reach % lanes));
    first = first <= reach - lanes && !emitter->target->gpu ? first : 0;
    LLVMValueRef count = LLVMBuildAdd(builder, emit_value(emitter, own),
                                      emit_integer(emitter, emitter->i64, first), "");
    LLVMValueRef most = emit_integer(emitter, emitter->i64, reach);
    count = emit_intrinsic(emitter, "llvm.smax", LLVM_VALUES(count, LLVMConstNull(emitter->i64)));
    count = emit_intrinsic(emitter, "llvm.smin", LLVM_VALUES(count, most));
    LLVMTypeRef type = LLVMIntTypeInContext(emitter->context, 8U * bytes);
    LLVMValueRef counts = emit_splat(emitter, LLVMBuildTrunc(builder, count, type, ""), lanes);
    LLVMValueRef ramp =
        LLVMBuildTrunc(builder, emit_ramp(emitter, first, 1, lanes), LLVMTypeOf(counts), "");
    return LLVMBuildICmp(builder, bytes == 1 ? LLVMIntULT : LLVMIntSLT, ramp, counts, "");
}

static bool is_one_permute(const Emitter *emitter, const Op *op)
{
    const Type *type = op->results[0]->type;
    int bytes = scalar_type_bytes(type->element);
    return op_attribute(op, "permute") && target_has(emitter->target, FEATURE_BYTE_PERMUTE) &&
           type == op->operands[0]->type && scalar_type_is_integer(type->element) && bytes <= 2 &&
           type->shape[0] * bytes == 64;
}

/* The picks are hidden, or LLVM would take several instructions that stay within 16 bytes. */
static LLVMValueRef emit_permute(const Emitter *emitter, LLVMValueRef a, LLVMValueRef b,
                                 LLVMValueRef picks)
{
    LLVMBuilderRef builder = emitter->builder;
    bool of_bytes = LLVMGetElementType(LLVMTypeOf(a)) == emitter->i8;
    LLVMValueRef zero = emit_splat(emitter, emit_hidden(emitter, LLVMConstNull(emitter->i32)), 16);
    picks = LLVMBuildTrunc(builder, picks, LLVMTypeOf(a), "");
    picks = LLVMBuildOr(builder, picks, LLVMBuildBitCast(builder, zero, LLVMTypeOf(a), ""), "");
    static const char *const names[2][2] = {
        {"llvm.x86.avx512.vpermi2var.hi.512", "llvm.x86.avx512.permvar.hi.512"},
        {"llvm.x86.avx512.vpermi2var.qi.512", "llvm.x86.avx512.permvar.qi.512"}};
    return emit_call(emitter, emit_declaration(emitter, names[of_bytes][a == b], 0, NULL),
                     a == b ? 2 : 3, (LLVMValueRef[]){a, picks, b});
}

/* Whether the shuffle asks for one instruction for each register, and takes lanes in a row. */
static bool is_alignment(const Emitter *emitter, const Op *op)
{
    const Type *type = op->results[0]->type;
    const Attribute *lanes = op_attribute(op, "lanes");
    int bytes = scalar_type_bytes(type->element);
    int64_t first = lanes->items[0]->scalar.i;
    bool suits = op_attribute(op, "permute") && target_realigns(emitter->target) &&
                 type == op->operands[0]->type && bytes >= 4 &&
                 lanes->count * bytes >= emitter->target->vector_bytes && first >= 0;
    for (int i = 0; suits && i < lanes->count; i++)
        suits = lanes->items[i]->scalar.i == first + i;
    return suits;
}

/* So many lanes of `both`, from `first` on. For floats LLVM would take a permute, which needs a
 * register for its picks and overwrites an operand. */
static LLVMValueRef emit_alignment(const Emitter *emitter, LLVMValueRef both, int first, int lanes,
                                   int bytes)
{
    int each = emitter->target->vector_bytes / bytes, start = first / each * each;
    if (first == start)
        return emit_slice(emitter, both, first, 1, lanes);
    if (lanes > each) {
        LLVMValueRef low = emit_alignment(emitter, both, first, lanes / 2, bytes);
        return emit_join(emitter, low,
                         emit_alignment(emitter, both, first + lanes / 2, lanes / 2, bytes));
    }
    LLVMValueRef low = emit_slice(emitter, both, start, 1, each);
    LLVMValueRef high = emit_slice(emitter, both, start + each, 1, each);
    return emit_pure_assembly(
        emitter, arena_format(emitter->arena, "valignd $$%d, $1, $2, $0", first % each * bytes / 4),
        "=v,v,v", LLVM_VALUES(low, high));
}

/* The bytes that a mask was loaded from, or NULL. They are cheaper to move than its bits. */
static LLVMValueRef bytes_behind(const Emitter *emitter, LLVMValueRef mask)
{
    if (!LLVMIsAICmpInst(mask) || LLVMGetICmpPredicate(mask) != LLVMIntNE)
        return NULL;
    LLVMValueRef bytes = LLVMGetOperand(mask, 0);
    return LLVMGetElementType(LLVMTypeOf(bytes)) == emitter->i8 &&
                   LLVMIsNull(LLVMGetOperand(mask, 1))
               ? bytes
               : NULL;
}

/* A lane that may be anything is still some lane. Poison would spread through a clamp into an
 * address. */
static LLVMValueRef emit_shuffle(Emitter *emitter, const Op *op)
{
    const Attribute *lanes = op_attribute(op, "lanes");
    int64_t source_lanes = type_element_count(op->operands[0]->type);
    LLVMValueRef *picks = NEW_ARRAY(emitter->arena, LLVMValueRef, lanes->count);
    for (int i = 0; i < lanes->count; i++) {
        int64_t lane = lanes->items[i]->scalar.i;
        picks[i] = emit_integer(emitter, emitter->i32, lane < 0 ? i % source_lanes : lane);
    }
    LLVMValueRef a = emit_value(emitter, op->operands[0]);
    LLVMValueRef b = emit_value(emitter, op->operands[1]);
    LLVMValueRef all = LLVMConstVector(picks, (unsigned)lanes->count);
    LLVMValueRef bytes[] = {bytes_behind(emitter, a), bytes_behind(emitter, b)};
    if (bytes[0] && bytes[1])
        return LLVMBuildIsNotNull(
            emitter->builder, LLVMBuildShuffleVector(emitter->builder, bytes[0], bytes[1], all, ""),
            "");
    if (is_alignment(emitter, op))
        return emit_alignment(emitter, emit_join(emitter, a, b), (int)lanes->items[0]->scalar.i,
                              lanes->count, scalar_type_bytes(op->results[0]->type->element));
    return is_one_permute(emitter, op) ? emit_permute(emitter, a, b, all)
                                       : LLVMBuildShuffleVector(emitter->builder, a, b, all, "");
}

static LLVMValueRef emit_extract(Emitter *emitter, const Op *op)
{
    LLVMValueRef vector = emit_value(emitter, op->operands[0]);
    LLVMValueRef last =
        emit_integer(emitter, emitter->i64, type_element_count(op->operands[0]->type) - 1);
    LLVMValueRef lane =
        LLVMBuildAnd(emitter->builder, emit_value(emitter, op->operands[1]), last, "");
    return LLVMBuildExtractElement(emitter->builder, vector, lane, "");
}

/* Only `any` and `all` get this far: a machine tests a whole mask at once. */
static LLVMValueRef emit_reduce(Emitter *emitter, const Op *op)
{
    Combine combine = op_combine(op);
    if (combine != COMBINE_ANY && combine != COMBINE_ALL)
        return emit_refusal(emitter, op, "lower the kernel to the arith stage first");
    LLVMValueRef mask = emit_value(emitter, op->operands[0]);
    return emit_intrinsic(
        emitter, combine == COMBINE_ANY ? "llvm.vector.reduce.or" : "llvm.vector.reduce.and", 1,
        &mask);
}

LLVMValueRef emit_bits(const Emitter *emitter, LLVMValueRef mask)
{
    LLVMTypeRef type = LLVMIntTypeInContext(emitter->context, LLVMGetVectorSize(LLVMTypeOf(mask)));
    return LLVMBuildZExt(emitter->builder, LLVMBuildBitCast(emitter->builder, mask, type, ""),
                         emitter->i64, "");
}

static LLVMValueRef emit_address(Emitter *emitter, const Op *op)
{
    LLVMTypeRef element = emit_stored_element(emitter, op->operands[0]->type->element);
    LLVMValueRef pointer = emit_value(emitter, op->operands[0]);
    return emit_advance(emitter, element, pointer, emit_value(emitter, op->operands[1]));
}

static void emit_prefetch(Emitter *emitter, const Op *op)
{
    enum { FOR_READING = 0, KEEP_NEAR = 3, DATA_CACHE = 1 };
    emit_intrinsic(emitter, "llvm.prefetch",
                   LLVM_VALUES(emit_address(emitter, op),
                               emit_integer(emitter, emitter->i32, FOR_READING),
                               emit_integer(emitter, emitter->i32, KEEP_NEAR),
                               emit_integer(emitter, emitter->i32, DATA_CACHE)));
}

LLVMValueRef emit_tiny(Emitter *emitter, const Op *op)
{
    int lanes = op->result_count ? (int)type_element_count(op->results[0]->type) : 0;
    switch (op->def->code) {
    case TINY_OP_constant:
        return emit_constant(emitter, op);
    case TINY_OP_splat:
        return emit_splat(emitter, emit_value(emitter, op->operands[0]), lanes);
    case TINY_OP_mask:
        return emit_mask(emitter, op);
    case TINY_OP_bits:
        return emit_bits(emitter, emit_value(emitter, op->operands[0]));
    case TINY_OP_shuffle:
        return emit_shuffle(emitter, op);
    case TINY_OP_regroup:
        return LLVMBuildBitCast(emitter->builder, emit_value(emitter, op->operands[0]),
                                emit_type(emitter, op->results[0]->type), "");
    case TINY_OP_freeze:
        return LLVMBuildFreeze(emitter->builder, emit_value(emitter, op->operands[0]), "");
    case TINY_OP_extract:
        return emit_extract(emitter, op);
    case TINY_OP_reduce:
        return emit_reduce(emitter, op);
    case TINY_OP_offset:
        return emit_address(emitter, op);
    case TINY_OP_stack:
        return emit_stack(emitter, op);
    case TINY_OP_table:
        return emit_table(emitter, op);
    case TINY_OP_load:
    case TINY_OP_store:
    case TINY_OP_gather:
    case TINY_OP_scatter:
        return emit_access(emitter, op);
    case TINY_OP_address:
        return LLVMBuildUDiv(
            emitter->builder,
            LLVMBuildPtrToInt(emitter->builder, emit_address(emitter, op), emitter->i64, ""),
            emit_integer(emitter, emitter->i64, scalar_type_bytes(op->operands[0]->type->element)),
            "");
    case TINY_OP_prefetch:
        emit_prefetch(emitter, op);
        return NULL;
    default:
        return emit_refusal(emitter, op, "lower the kernel to the arith stage first");
    }
}
