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

/* On x86, LLVM makes a 16-bit multiply-high of a product of widened lanes that is shifted right by
 * 16 in all, and in lanes of 64 bits it then extends that by the wrong sign. */
static bool shifts_wide_product(const Emitter *emitter, const Op *op)
{
    Scalar count;
    const Type *type = op->results[0]->type;
    if (op->def != ARITH(shr) || !type->def || scalar_type_bytes(type->element) < 8 ||
        emitter->target->architecture != ARCHITECTURE_X86_64 || emitter->target->gpu ||
        !value_constant(op->operands[1], &count) || count.u > 16)
        return false;
    const Op *source = op->operands[0]->op;
    while (source && source->def != ARITH(mul) &&
           (source->def == ARITH(shr) || source->operand_count == 1))
        source = source->operands[0]->op;
    return source && source->def == ARITH(mul);
}

/* No CPU divides a vector. The divisors are hidden, since LLVM 19 can move a division of vectors
 * past the select that keeps a zero out of one lane, and then drop all the lanes. */
static LLVMValueRef divide_each_lane(Emitter *emitter, LLVMOpcode opcode, LLVMValueRef a,
                                     LLVMValueRef b)
{
    LLVMValueRef result = LLVMGetPoison(LLVMTypeOf(a));
    for (int i = 0; i < (int)LLVMGetVectorSize(LLVMTypeOf(a)); i++) {
        LLVMValueRef divisor = emit_hidden(emitter, emit_lane(emitter, b, i));
        LLVMValueRef quotient =
            LLVMBuildBinOp(emitter->builder, opcode, emit_lane(emitter, a, i), divisor, "");
        result = LLVMBuildInsertElement(emitter->builder, result, quotient,
                                        emit_integer(emitter, emitter->i64, i), "");
    }
    return result;
}

LLVMValueRef emit_arithmetic(Emitter *emitter, const Op *op)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMValueRef operands[MAX_ARITY] = {0};
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = emit_value(emitter, op->operands[i]);
    if (shifts_wide_product(emitter, op)) {
        LLVMValueRef count = emit_hidden(emitter, emit_lane(emitter, operands[1], 0));
        operands[1] = emit_splat(emitter, count, (int)type_element_count(op->results[0]->type));
    }
    const Spelling *spelling = &spellings[op->def->code];
    Class class = class_of(op->operands[0]->type->element);
    int predicate = spelling->predicates[class];
    if (op->def == ARITH(quot) && op->results[0]->type->def && !emitter->target->gpu &&
        !value_op(op->operands[1], TINY(constant)))
        return divide_each_lane(emitter, spelling->opcodes[class], operands[0], operands[1]);
    if (op->def == ARITH(near_exp2) ||
        (op->def == ARITH(convert) && op->results[0]->type->element == TYPE_BF16))
        return emit_refusal(emitter, op, "only a GPU has it, and only for a scalar f32");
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
