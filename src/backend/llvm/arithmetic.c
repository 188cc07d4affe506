/* The arith dialect. Nothing is marked as not wrapping, since the language's integers do wrap and a
 * lane that nobody wants may hold anything; and no float op is allowed any liberty. */
#include "backend/llvm/emitter.h"

typedef enum { SIGNED, UNSIGNED, FLOATING, CLASS_COUNT } Class;

/* An op is an instruction, a comparison or an intrinsic; or else it has a function of its own. */
typedef struct {
    LLVMOpcode opcodes[CLASS_COUNT];
    int predicates[CLASS_COUNT];
    const char *intrinsics[CLASS_COUNT];
} Spelling;

static const Spelling spellings[ARITH_OP_COUNT] = {
    [ARITH_OP_add] = {.opcodes = {LLVMAdd, LLVMAdd, LLVMFAdd}},
    [ARITH_OP_sub] = {.opcodes = {LLVMSub, LLVMSub, LLVMFSub}},
    [ARITH_OP_mul] = {.opcodes = {LLVMMul, LLVMMul, LLVMFMul}},
    [ARITH_OP_div] = {.opcodes = {[FLOATING] = LLVMFDiv}},
    [ARITH_OP_quot] = {.opcodes = {LLVMSDiv, LLVMUDiv}},
    [ARITH_OP_and] = {.opcodes = {LLVMAnd, LLVMAnd}},
    [ARITH_OP_or] = {.opcodes = {LLVMOr, LLVMOr}},
    [ARITH_OP_xor] = {.opcodes = {LLVMXor, LLVMXor}},
    [ARITH_OP_shl] = {.opcodes = {LLVMShl, LLVMShl}},
    [ARITH_OP_shr] = {.opcodes = {LLVMAShr, LLVMLShr}},
    [ARITH_OP_eq] = {.predicates = {LLVMIntEQ, LLVMIntEQ, LLVMRealOEQ}},
    [ARITH_OP_ne] = {.predicates = {LLVMIntNE, LLVMIntNE, LLVMRealUNE}},
    [ARITH_OP_lt] = {.predicates = {LLVMIntSLT, LLVMIntULT, LLVMRealOLT}},
    [ARITH_OP_le] = {.predicates = {LLVMIntSLE, LLVMIntULE, LLVMRealOLE}},
    [ARITH_OP_min] = {.intrinsics = {"llvm.smin", "llvm.umin"}},
    [ARITH_OP_max] = {.intrinsics = {"llvm.smax", "llvm.umax"}},
    [ARITH_OP_popcount] = {.intrinsics = {"llvm.ctpop", "llvm.ctpop"}},
    [ARITH_OP_add_sat] = {.intrinsics = {"llvm.sadd.sat", "llvm.uadd.sat"}},
    [ARITH_OP_sub_sat] = {.intrinsics = {"llvm.ssub.sat", "llvm.usub.sat"}},
    [ARITH_OP_abs] = {.intrinsics = {[FLOATING] = "llvm.fabs"}},
    [ARITH_OP_fma] = {.intrinsics = {[FLOATING] = "llvm.fma"}},
    [ARITH_OP_sqrt] = {.intrinsics = {[FLOATING] = "llvm.sqrt"}},
    [ARITH_OP_floor] = {.intrinsics = {[FLOATING] = "llvm.floor"}},
    [ARITH_OP_ceil] = {.intrinsics = {[FLOATING] = "llvm.ceil"}},
    [ARITH_OP_round] = {.intrinsics = {[FLOATING] = "llvm.roundeven"}},
    [ARITH_OP_trunc] = {.intrinsics = {[FLOATING] = "llvm.trunc"}},
};

static Class class_of(ScalarType type)
{
    return scalar_type_is_float(type) ? FLOATING : scalar_type_is_signed(type) ? SIGNED : UNSIGNED;
}

/* The fences stop LLVM from turning the arithmetic on either side into its own f16 arithmetic, much
 * of which it does a lane at a time. */
static LLVMValueRef convert_half(const Emitter *emitter, LLVMValueRef value, LLVMTypeRef type,
                                 bool widens)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMTypeRef half = type_shaped_as(type, LLVMHalfTypeInContext(emitter->context));
    if (widens) {
        value = LLVMBuildFPExt(builder, LLVMBuildBitCast(builder, value, half, ""), type, "");
        return emit_intrinsic(emitter, "llvm.arithmetic.fence", 1, &value);
    }
    value = emit_intrinsic(emitter, "llvm.arithmetic.fence", 1, &value);
    return LLVMBuildBitCast(builder, LLVMBuildFPTrunc(builder, value, half, ""), type, "");
}

static LLVMValueRef emit_convert(const Emitter *emitter, const Op *op, LLVMValueRef value)
{
    LLVMBuilderRef builder = emitter->builder;
    ScalarType source = op->operands[0]->type->element;
    ScalarType result = op->results[0]->type->element;
    LLVMTypeRef type = emit_type(emitter, op->results[0]->type);
    if (source == TYPE_F16 || result == TYPE_F16)
        return convert_half(emitter, value, type, source == TYPE_F16);
    Class from = class_of(source);
    Class to = class_of(result);
    if (from == FLOATING && to == FLOATING)
        return LLVMBuildFPCast(builder, value, type, "");
    if (from == FLOATING)
        return LLVMBuildCast(builder, to == SIGNED ? LLVMFPToSI : LLVMFPToUI, value, type, "");
    if (to == FLOATING)
        return LLVMBuildCast(builder, from == SIGNED ? LLVMSIToFP : LLVMUIToFP, value, type, "");
    return LLVMBuildIntCast2(builder, value, type, from == SIGNED, "");
}

/* LLVM makes a select between the two sides of a comparison into the machine's minimum or maximum.
 * Only x86's means the same: the others differ on zeros of two signs and on signalling NaNs. A
 * fence hides that the values are the same. */
static LLVMValueRef compare_floats(const Emitter *emitter, LLVMRealPredicate predicate,
                                   LLVMValueRef a, LLVMValueRef b)
{
    bool orders = predicate != LLVMRealOEQ && predicate != LLVMRealUNE;
    if (orders && emitter->target->architecture != ARCHITECTURE_X86_64) {
        LLVMValueRef *hidden = LLVMIsConstant(a) ? &b : &a;
        *hidden = emit_intrinsic(emitter, "llvm.arithmetic.fence", 1, hidden);
    }
    return LLVMBuildFCmp(emitter->builder, predicate, a, b, "");
}

/* A mulhi or an average, at twice the width, in the form that LLVM selects one instruction for. */
static LLVMValueRef emit_widening(const Emitter *emitter, const Op *op,
                                  const LLVMValueRef *operands)
{
    LLVMBuilderRef builder = emitter->builder;
    ScalarType element = op->results[0]->type->element;
    bool is_signed = scalar_type_is_signed(element);
    int bits = 8 * scalar_type_bytes(element);
    LLVMTypeRef type = LLVMTypeOf(operands[0]);
    LLVMTypeRef wide = type_shaped_as(type, LLVMIntTypeInContext(emitter->context, 2U * bits));
    LLVMValueRef a = LLVMBuildIntCast2(builder, operands[0], wide, is_signed, "");
    LLVMValueRef b = LLVMBuildIntCast2(builder, operands[1], wide, is_signed, "");
    LLVMValueRef shift = emit_integer(emitter, wide, op->def == ARITH(mulhi) ? bits : 1);
    LLVMValueRef whole = op->def == ARITH(mulhi)
                             ? LLVMBuildMul(builder, a, b, "")
                             : LLVMBuildAdd(builder, LLVMBuildAdd(builder, a, b, ""), shift, "");
    return LLVMBuildTrunc(builder, LLVMBuildLShr(builder, whole, shift, ""), type, "");
}

/* An instruction's intrinsics for registers of 16, 32 and 64 bytes. */
typedef const char *const Intrinsics[3];

static Intrinsics dot_bytes = {"llvm.x86.avx512.vpdpbusd.128", "llvm.x86.avx512.vpdpbusd.256",
                               "llvm.x86.avx512.vpdpbusd.512"};
static Intrinsics dot_bf16 = {"llvm.x86.avx512bf16.dpbf16ps.128",
                              "llvm.x86.avx512bf16.dpbf16ps.256",
                              "llvm.x86.avx512bf16.dpbf16ps.512"};
static Intrinsics multiply_pairs = {"llvm.x86.sse2.pmadd.wd", "llvm.x86.avx2.pmadd.wd",
                                    "llvm.x86.avx512.pmaddw.d.512"};

/* One instruction for each register's worth of the sums, of which there are `lanes`. */
static LLVMValueRef dot_natively(const Emitter *emitter, Intrinsics names, int lanes, int count,
                                 LLVMValueRef *operands)
{
    if (lanes * 4 <= emitter->target->vector_bytes)
        return emit_call(emitter, emit_declaration(emitter, names[lanes / 8], NO_TYPES), count,
                         operands);
    LLVMValueRef halves[2];
    for (int half = 0; half < 2; half++) {
        LLVMValueRef parts[3];
        for (int i = 0; i < count; i++) {
            int width = (int)LLVMGetVectorSize(LLVMTypeOf(operands[i])) / 2;
            parts[i] = emit_slice(emitter, operands[i], half * width, 1, width);
        }
        halves[half] = dot_natively(emitter, names, lanes / 2, count, parts);
    }
    return LLVMBuildShuffleVector(emitter->builder, halves[0], halves[1],
                                  emit_ramp(emitter, 0, 1, lanes), "");
}

/* Without VNNI, an x86 still multiplies pairs of 16-bit lanes and adds them: the even bytes first,
 * and then the odd. */
static LLVMValueRef dot_by_pairs(Emitter *emitter, LLVMValueRef *operands, int lanes)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMTypeRef half = LLVMInt16TypeInContext(emitter->context),
                pairs = LLVMVectorType(half, 2 * (unsigned)lanes);
    LLVMValueRef eight = emit_splat(emitter, emit_integer(emitter, half, 8), 2 * lanes),
                 sum = operands[0];
    for (int odd = 0; odd < 2; odd++) {
        LLVMValueRef factors[2];
        for (int i = 0; i < 2; i++) {
            factors[i] = LLVMBuildBitCast(builder, operands[1 + i], pairs, "");
            factors[i] = odd ? factors[i] : LLVMBuildShl(builder, factors[i], eight, "");
            factors[i] = LLVMBuildBinOp(builder, i ? LLVMAShr : LLVMLShr, factors[i], eight, "");
        }
        sum = LLVMBuildAdd(builder, sum, dot_natively(emitter, multiply_pairs, lanes, 2, factors),
                           "");
    }
    return sum;
}

static LLVMValueRef emit_dot(Emitter *emitter, const Op *op, LLVMValueRef *operands)
{
    LLVMBuilderRef builder = emitter->builder;
    ScalarType factor = op->operands[1]->type->element;
    int lanes = (int)type_element_count(op->results[0]->type);
    if (factor == TYPE_U8 && lanes >= 4 && target_has(emitter->target, FEATURE_DOT_I8))
        return dot_natively(emitter, dot_bytes, lanes, 3, operands);
    if (factor == TYPE_BF16 && lanes >= 4 && target_has(emitter->target, FEATURE_DOT_BF16))
        return dot_natively(emitter, dot_bf16, lanes, 3, operands);
    if (factor == TYPE_U8 && lanes >= 4 && emitter->target->architecture == ARCHITECTURE_X86_64)
        return dot_by_pairs(emitter, operands, lanes);
    if (factor == TYPE_BF16)
        return emit_refusal(emitter, op, "bf16 needs a target with such a unit, and four lanes");

    int share = 4 / scalar_type_bytes(factor);
    LLVMTypeRef wide = type_shaped_as(LLVMTypeOf(operands[1]), emitter->i32);
    LLVMValueRef b = LLVMBuildIntCast2(builder, operands[1], wide, factor != TYPE_U8, "");
    LLVMValueRef products =
        LLVMBuildMul(builder, b, LLVMBuildSExt(builder, operands[2], wide, ""), "");
    for (; share > 1; share /= 2) { /* x86 multiplies and adds neighbours in one instruction */
        int count = lanes * share / 2;
        LLVMValueRef even = emit_slice(emitter, products, 0, 2, count);
        products = LLVMBuildAdd(builder, even, emit_slice(emitter, products, 1, 2, count), "");
    }
    return LLVMBuildAdd(builder, operands[0], products, "");
}

static LLVMValueRef emit_special(Emitter *emitter, const Op *op, LLVMValueRef *operands)
{
    LLVMBuilderRef builder = emitter->builder;
    Class class = class_of(op->operands[0]->type->element);
    LLVMValueRef a = operands[0];
    LLVMValueRef b = operands[1];
    switch ((ArithOp)op->def->code) {
    case ARITH_OP_neg:
        return class == FLOATING ? LLVMBuildFNeg(builder, a, "") : LLVMBuildNeg(builder, a, "");
    case ARITH_OP_not:
        return LLVMBuildNot(builder, a, "");
    case ARITH_OP_abs:
        if (class == UNSIGNED)
            return a;
        return emit_intrinsic(emitter, "llvm.abs", LLVM_VALUES(a, LLVMConstNull(emitter->i1)));
    case ARITH_OP_min:
        return LLVMBuildSelect(builder, compare_floats(emitter, LLVMRealOLT, b, a), b, a, "");
    case ARITH_OP_max:
        return LLVMBuildSelect(builder, compare_floats(emitter, LLVMRealOGT, b, a), b, a, "");
    case ARITH_OP_select:
        return LLVMBuildSelect(builder, a, b, operands[2], "");
    case ARITH_OP_convert:
        return emit_convert(emitter, op, a);
    case ARITH_OP_bitcast:
        return LLVMBuildBitCast(builder, a, emit_type(emitter, op->results[0]->type), "");
    case ARITH_OP_dot:
        return emit_dot(emitter, op, operands);
    default:
        return emit_widening(emitter, op, operands);
    }
}

LLVMValueRef emit_arithmetic(Emitter *emitter, const Op *op)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef operands[MAX_ARITY] = {0};
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = emit_value(emitter, op->operands[i]);
    const Spelling *spelling = &spellings[op->def->code];
    Class class = class_of(op->operands[0]->type->element);
    int predicate = spelling->predicates[class];
    if (spelling->opcodes[class])
        return LLVMBuildBinOp(builder, spelling->opcodes[class], operands[0], operands[1], "");
    if (predicate && class == FLOATING)
        return compare_floats(emitter, (LLVMRealPredicate)predicate, operands[0], operands[1]);
    if (predicate)
        return LLVMBuildICmp(builder, (LLVMIntPredicate)predicate, operands[0], operands[1], "");
    if (spelling->intrinsics[class])
        return emit_intrinsic(emitter, spelling->intrinsics[class], op->operand_count, operands);
    return emit_special(emitter, op, operands);
}
