/* arith.dot, by the best instruction that the target has. */
#include "backend/llvm/emitter.h"

/* An instruction's intrinsics for registers of 16, 32 and 64 bytes. */
typedef const char *const Intrinsics[3];

static Intrinsics dot_unlike = {"llvm.x86.avx512.vpdpbusd.128", "llvm.x86.avx512.vpdpbusd.256",
                                "llvm.x86.avx512.vpdpbusd.512"};
static Intrinsics dot_bf16 = {"llvm.x86.avx512bf16.dpbf16ps.128",
                              "llvm.x86.avx512bf16.dpbf16ps.256",
                              "llvm.x86.avx512bf16.dpbf16ps.512"};
static Intrinsics multiply_pairs = {"llvm.x86.sse2.pmadd.wd", "llvm.x86.avx2.pmadd.wd",
                                    "llvm.x86.avx512.pmaddw.d.512"};
static Intrinsics dot_signed = {"llvm.aarch64.neon.sdot"};
static Intrinsics dot_unsigned = {"llvm.aarch64.neon.udot"};

/* One instruction for each register's worth of the sums, of which there are `lanes`. */
static LLVMValueRef dot_natively(const Emitter *emitter, Intrinsics names, int lanes, int count,
                                 LLVMValueRef *operands)
{
    if (lanes * 4 <= emitter->target->vector_bytes) {
        LLVMTypeRef types[] = {LLVMTypeOf(operands[0]), LLVMTypeOf(operands[1])};
        int overloads = names == dot_signed || names == dot_unsigned ? COUNT_OF(types) : 0;
        return emit_call(emitter, emit_declaration(emitter, names[lanes / 8], overloads, types),
                         count, operands);
    }
    LLVMValueRef halves[2];
    for (int half = 0; half < 2; half++) {
        LLVMValueRef parts[3];
        for (int i = 0; i < count; i++) {
            int width = (int)LLVMGetVectorSize(LLVMTypeOf(operands[i])) / 2;
            parts[i] = emit_slice(emitter, operands[i], half * width, 1, width);
        }
        halves[half] = dot_natively(emitter, names, lanes / 2, count, parts);
    }
    return emit_join(emitter, halves[0], halves[1]);
}

/* Every x86 multiplies pairs of 16-bit lanes and adds them. Of bytes it takes the even ones first,
 * and then the odd. */
static LLVMValueRef dot_by_pairs(Emitter *emitter, LLVMValueRef *operands, const ScalarType *types,
                                 int lanes)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMTypeRef pairs = LLVMVectorType(LLVMInt16TypeInContext(emitter->context), 2U * lanes);
    LLVMValueRef eight = emit_integer(emitter, pairs, 8), sum = operands[0];
    bool of_bytes = types[0] != TYPE_I16;
    for (int odd = 0; odd <= of_bytes; odd++) {
        LLVMValueRef factors[2];
        for (int i = 0; i < 2; i++) {
            factors[i] = LLVMBuildBitCast(builder, operands[1 + i], pairs, "");
            if (of_bytes && !odd)
                factors[i] = LLVMBuildShl(builder, factors[i], eight, "");
            if (of_bytes)
                factors[i] = LLVMBuildBinOp(builder, types[i] == TYPE_I8 ? LLVMAShr : LLVMLShr,
                                            factors[i], eight, "");
        }
        sum = LLVMBuildAdd(builder, sum, dot_natively(emitter, multiply_pairs, lanes, 2, factors),
                           "");
    }
    return sum;
}

static LLVMValueRef dot_plainly(Emitter *emitter, LLVMValueRef *operands, const ScalarType *types,
                                int lanes)
{
    LLVMBuilderRef builder = emitter->builder;
    LLVMTypeRef wide = type_shaped_as(LLVMTypeOf(operands[1]), emitter->i32);
    LLVMValueRef b = LLVMBuildIntCast2(builder, operands[1], wide, types[0] != TYPE_U8, "");
    LLVMValueRef c = LLVMBuildIntCast2(builder, operands[2], wide, types[1] != TYPE_U8, "");
    LLVMValueRef products = LLVMBuildMul(builder, b, c, "");
    for (int share = 4 / scalar_type_bytes(types[0]); share > 1; share /= 2) {
        int count = lanes * share / 2;
        LLVMValueRef even = emit_slice(emitter, products, 0, 2, count);
        products = LLVMBuildAdd(builder, even, emit_slice(emitter, products, 1, 2, count), "");
    }
    return LLVMBuildAdd(builder, operands[0], products, "");
}

LLVMValueRef emit_dot(Emitter *emitter, const Op *op, LLVMValueRef *operands)
{
    const Target *target = emitter->target;
    ScalarType types[] = {op->operands[1]->type->element, op->operands[2]->type->element};
    int lanes = (int)type_element_count(op->results[0]->type);
    if (types[0] == TYPE_BF16)
        return lanes >= 4 && target_has(target, FEATURE_DOT_BF16)
                   ? dot_natively(emitter, dot_bf16, lanes, 3, operands)
                   : emit_refusal(emitter, op,
                                  "bf16 needs a target with such a unit, and four lanes");
    if (lanes < 4)
        return dot_plainly(emitter, operands, types, lanes);
    if (types[0] != types[1] && target_has(target, FEATURE_DOT_I8)) {
        int first = types[0] == TYPE_U8 ? 1 : 2;
        return dot_natively(emitter, dot_unlike, lanes,
                            LLVM_VALUES(operands[0], operands[first], operands[3 - first]));
    }
    if (types[0] == types[1] && types[0] != TYPE_I16 && target_has(target, FEATURE_DOT_ALIKE))
        return dot_natively(emitter, types[0] == TYPE_I8 ? dot_signed : dot_unsigned, lanes, 3,
                            operands);
    return (target_has(target, FEATURE_DOT_I16) ? dot_by_pairs : dot_plainly)(emitter, operands,
                                                                              types, lanes);
}
