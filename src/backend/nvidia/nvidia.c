/* A kernel becomes two modules: the device's, which goes to PTX, and then the host's, which holds
 * that text and launches it. */
#include "backend/nvidia/nvidia.h"

#include "backend/nvidia/device.h"
#include "dialects/arith/arith.h"
#include "runtime/runtime.h"

static void emit_device(Emitter *emitter, const char *symbol)
{
    (void)symbol;
    emit_device_functions(emitter, emitter->kernel->body);
}

static LLVMValueRef emit_device_op(Emitter *emitter, const Op *op)
{
    if (op_is_gpu(op))
        return emit_gpu(emitter, op);
    if (op->def == ARITH(near_exp2) && type_is_scalar(op->results[0]->type, TYPE_F32))
        return emit_pure_instruction(emitter, op, "ex2.approx.ftz.f32 $0, $1;", "=f,f");
    /* LLVM 19 cannot put two of its own bfloats in a register. */
    if (op->def == ARITH(convert) && type_is_scalar(op->results[0]->type, TYPE_BF16))
        return emit_pure_instruction(emitter, op, "cvt.rn.bf16.f32 $0, $1;", "=h,f");
    if (op->def == LOOP(report))
        emit_device_report(emitter, op);
    else if (op->def != TINY(prefetch))
        return emit_common_op(emitter, op);
    return NULL;
}

/* LLVM 19 converts the signed bit -1 to the float 1. */
static void mend_signed_bit(LLVMBuilderRef builder, LLVMValueRef instruction)
{
    if (LLVMGetInstructionOpcode(instruction) != LLVMSIToFP)
        return;
    LLVMValueRef bit = LLVMGetOperand(instruction, 0);
    LLVMTypeRef type = LLVMTypeOf(instruction);
    if (LLVMTypeOf(bit) != LLVMInt1TypeInContext(LLVMGetTypeContext(type)))
        return;
    LLVMPositionBuilderBefore(builder, instruction);
    LLVMReplaceAllUsesWith(instruction, LLVMBuildSelect(builder, bit, LLVMConstReal(type, -1),
                                                        LLVMConstNull(type), ""));
    LLVMInstructionEraseFromParent(instruction);
}

static void emit_host(Emitter *emitter, const char *symbol)
{
    emit_entry(emitter, symbol, emit_alignment_checks);
}

static LLVMValueRef emit_host_op(Emitter *emitter, const Op *op)
{
    if (op->def == GPU(launch)) {
        emit_launch(emitter, op);
        return NULL;
    }
    if (op->def == LOOP(parallel) || op_is_gpu(op))
        return emit_refusal(emitter, op, "lower the kernel to the gpu stage first");
    if (op_in_dialect(op, &tiny_dialect) && !(op->def->traits & PURE))
        return emit_refusal(emitter, op, "on a GPU, only a launch may touch memory");
    return op->def == LOOP(scratch) ? emit_scratch(emitter, op, offsetof(TegelCall, device_scratch))
                                    : emit_common_op(emitter, op);
}

const Code *nvidia_compile(CodeRequest request)
{
    static const ModuleKind device_kind = {emit_device, emit_device_op, emit_device_transfer,
                                           .mend = mend_signed_bit};
    static const ModuleKind host_kind = {emit_host, emit_host_op};
    Device device = {.functions.arena = request.arena};
    CodeRequest for_device = request;
    for_device.format = request.format == CODE_LLVM ? CODE_LLVM : CODE_ASSEMBLY;
    const Code *code = module_compile(for_device, &device_kind, &device);
    if (!code || request.format != CODE_OBJECT)
        return code;
    device.ptx = code->bytes;
    request.target = request.target->host;
    request.traced = false;
    return module_compile(request, &host_kind, &device);
}
