/* Short forms of what LLVM's C interface says at length. */
#include "backend/llvm/emitter.h"

#include "base/bug.h"

#include <string.h>

LLVMTypeRef emit_stored_element(const Emitter *emitter, ScalarType element)
{
    if (element == TYPE_F32)
        return LLVMFloatTypeInContext(emitter->context);
    if (element == TYPE_F64)
        return LLVMDoubleTypeInContext(emitter->context);
    return LLVMIntTypeInContext(emitter->context, 8 * (unsigned)scalar_type_bytes(element));
}

LLVMTypeRef emit_type(const Emitter *emitter, const Type *type)
{
    if (type->def && type->def != &tiny_vector_type)
        return emitter->pointer;
    LLVMTypeRef element =
        type->element == TYPE_BOOL ? emitter->i1 : emit_stored_element(emitter, type->element);
    return type->def ? LLVMVectorType(element, (unsigned)type_element_count(type)) : element;
}

LLVMTypeRef type_shaped_as(LLVMTypeRef shape, LLVMTypeRef element)
{
    bool vector = LLVMGetTypeKind(shape) == LLVMVectorTypeKind;
    return vector ? LLVMVectorType(element, LLVMGetVectorSize(shape)) : element;
}

LLVMValueRef emit_scalar(LLVMTypeRef type, ScalarType element, Scalar value)
{
    if (element == TYPE_F32 || element == TYPE_F64)
        return LLVMConstReal(type, value.f);
    uint64_t bits = 0;
    scalar_store(element, &bits, value);
    return LLVMConstInt(type, bits, false);
}

LLVMValueRef emit_integer(const Emitter *emitter, LLVMTypeRef type, int64_t value)
{
    if (LLVMGetTypeKind(type) != LLVMVectorTypeKind)
        return LLVMConstInt(type, (uint64_t)value, value < 0);
    LLVMValueRef lane = LLVMConstInt(LLVMGetElementType(type), (uint64_t)value, value < 0);
    return emit_splat(emitter, lane, (int)LLVMGetVectorSize(type));
}

LLVMValueRef emit_ramp(const Emitter *emitter, int first, int step, int lanes)
{
    LLVMValueRef *items = NEW_ARRAY(emitter->arena, LLVMValueRef, lanes);
    for (int i = 0; i < lanes; i++, first += step)
        items[i] = LLVMConstInt(emitter->i32, (uint64_t)first, false);
    return LLVMConstVector(items, (unsigned)lanes);
}

LLVMValueRef emit_slice(const Emitter *emitter, LLVMValueRef vector, int first, int step, int lanes)
{
    return LLVMBuildShuffleVector(emitter->builder, vector, LLVMGetPoison(LLVMTypeOf(vector)),
                                  emit_ramp(emitter, first, step, lanes), "");
}

LLVMValueRef emit_lane(const Emitter *emitter, LLVMValueRef value, int lane)
{
    if (!value || LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMVectorTypeKind)
        return value;
    return LLVMBuildExtractElement(emitter->builder, value,
                                   emit_integer(emitter, emitter->i32, lane), "");
}

LLVMValueRef emit_splat(const Emitter *emitter, LLVMValueRef scalar, int lanes)
{
    LLVMValueRef empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), (unsigned)lanes));
    LLVMValueRef first =
        LLVMBuildInsertElement(emitter->builder, empty, scalar, LLVMConstNull(emitter->i64), "");
    return emit_slice(emitter, first, 0, 0, lanes);
}

LLVMValueRef emit_join(const Emitter *emitter, LLVMValueRef low, LLVMValueRef high)
{
    int lanes = 2 * (int)LLVMGetVectorSize(LLVMTypeOf(low));
    return LLVMBuildShuffleVector(emitter->builder, low, high, emit_ramp(emitter, 0, 1, lanes), "");
}

/* Never `inbounds`: a pointer may leave its buffer on the way to an element that is in it. */
LLVMValueRef emit_advance(const Emitter *emitter, LLVMTypeRef element, LLVMValueRef pointer,
                          LLVMValueRef offset)
{
    return LLVMBuildGEP2(emitter->builder, element, pointer, &offset, 1, "");
}

LLVMValueRef emit_load(const Emitter *emitter, LLVMTypeRef type, LLVMValueRef address,
                       int alignment)
{
    LLVMValueRef load = LLVMBuildLoad2(emitter->builder, type, address, "");
    LLVMSetAlignment(load, (unsigned)alignment);
    return load;
}

LLVMValueRef emit_store(const Emitter *emitter, LLVMValueRef value, LLVMValueRef address,
                        int alignment)
{
    LLVMValueRef store = LLVMBuildStore(emitter->builder, value, address);
    LLVMSetAlignment(store, (unsigned)alignment);
    return store;
}

LLVMValueRef emit_declaration(const Emitter *emitter, const char *intrinsic, int type_count,
                              LLVMTypeRef *types)
{
    unsigned id = LLVMLookupIntrinsicID(intrinsic, strlen(intrinsic));
    if (!id)
        BUG("this LLVM has no %s", intrinsic);
    return LLVMGetIntrinsicDeclaration(emitter->module, id, types, (size_t)type_count);
}

LLVMValueRef emit_call(const Emitter *emitter, LLVMValueRef function, int count,
                       LLVMValueRef *arguments)
{
    for (int i = 0; i < count; i++) {
        LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, (unsigned)i));
        arguments[i] = LLVMBuildBitCast(emitter->builder, arguments[i], type, "");
    }
    LLVMValueRef call = LLVMBuildCall2(emitter->builder, LLVMGlobalGetValueType(function), function,
                                       arguments, (unsigned)count, "");
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(function));
    return call;
}

LLVMValueRef emit_intrinsic(const Emitter *emitter, const char *name, int count,
                            LLVMValueRef *arguments)
{
    LLVMValueRef function = emit_declaration(emitter, name, LLVM_TYPES(LLVMTypeOf(arguments[0])));
    return emit_call(emitter, function, count, arguments);
}

LLVMBasicBlockRef emit_block(const Emitter *emitter, const char *name)
{
    return LLVMInsertBasicBlockInContext(emitter->context, emitter->frame->exit, name);
}

/* Blocks are laid out in the order that they are filled, so that the text reads from the top. */
void emit_into(const Emitter *emitter, LLVMBasicBlockRef block)
{
    LLVMMoveBasicBlockBefore(block, emitter->frame->exit);
    LLVMPositionBuilderAtEnd(emitter->builder, block);
}

LLVMBasicBlockRef emit_jump(const Emitter *emitter, LLVMBasicBlockRef to)
{
    LLVMBuildBr(emitter->builder, to);
    return LLVMGetInsertBlock(emitter->builder);
}

LLVMValueRef emit_merge(const Emitter *emitter, LLVMValueRef a, LLVMBasicBlockRef from_a,
                        LLVMValueRef b, LLVMBasicBlockRef from_b)
{
    LLVMValueRef phi = LLVMBuildPhi(emitter->builder, LLVMTypeOf(a), "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){a, b}, (LLVMBasicBlockRef[]){from_a, from_b}, 2);
    return phi;
}

void emit_metadata(const Emitter *emitter, LLVMValueRef instruction, const char *kind, int count,
                   LLVMValueRef *operands)
{
    LLVMSetMetadata(instruction,
                    LLVMGetMDKindIDInContext(emitter->context, kind, (unsigned)strlen(kind)),
                    LLVMMDNodeInContext(emitter->context, operands, (unsigned)count));
}

void emit_module_flag(const Emitter *emitter, const char *name, int64_t value)
{
    LLVMAddModuleFlag(emitter->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                      LLVMValueAsMetadata(emit_integer(emitter, emitter->i32, value)));
}

LLVMValueRef emit_pure_assembly(const Emitter *emitter, const char *text, const char *constraints,
                                int count, LLVMValueRef *operands)
{
    LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(operands[i]);
    LLVMTypeRef function = LLVMFunctionType(types[0], types, (unsigned)count, false);
    LLVMValueRef code =
        LLVMGetInlineAsm(function, text, strlen(text), constraints, strlen(constraints), false,
                         false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call =
        LLVMBuildCall2(emitter->builder, function, code, operands, (unsigned)count, "");
    static const char *const traits[] = {"memory", "nounwind", "willreturn"};
    for (int i = 0; i < COUNT_OF(traits); i++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(traits[i], strlen(traits[i]));
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                                 LLVMCreateEnumAttribute(emitter->context, kind, 0));
    }
    return call;
}

LLVMValueRef emit_hidden(const Emitter *emitter, LLVMValueRef integer)
{
    return emit_pure_assembly(emitter, "", "=r,0", 1, &integer);
}
