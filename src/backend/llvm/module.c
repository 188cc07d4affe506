/* A kernel's way through LLVM: a module, a few passes, and the code generator. */
#include "backend/llvm/module.h"

#include "backend/llvm/emitter.h"
#include "base/bug.h"
#include "base/embedded.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

enum { MAX_KERNEL_OPS = 200000, OPS_PER_REGION = 200 /* more for each loop or branch */ };

/* The builder has folded and shared already, and the schedule has the say over loops. So these do
 * as well as -O3, in a tenth of the time. */
static const char passes[] = "elim-avail-extern,globaldce,function(early-cse,instcombine<no-verify-"
                             "fixpoint>,simplifycfg,loop-mssa(licm))";

static LLVMTargetMachineRef machine_create(const Target *target, LLVMCodeGenOptLevel level)
{
    LLVMTargetRef backend;
    char *message;
    if (LLVMGetTargetFromTriple(target->triple, &backend, &message))
        BUG("LLVM cannot compile for %s: %s", target->triple, message);
    return LLVMCreateTargetMachine(backend, target->triple, target->cpu, target->attributes, level,
                                   LLVMRelocPIC, LLVMCodeModelSmall);
}

static LLVMModuleRef module_create(LLVMContextRef context, LLVMTargetMachineRef machine,
                                   const Target *target, const char *name, const char *text)
{
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(text, strlen(text), name, true);
    LLVMModuleRef module;
    char *message;
    if (LLVMParseIRInContext(context, buffer, &module, &message))
        BUG("LLVM cannot read %s: %s", name, message);
    LLVMSetTarget(module, target->triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
    return module;
}

static void module_optimize(LLVMModuleRef module, LLVMTargetMachineRef machine)
{
    char *message;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        BUG("LLVM rejects what was emitted: %s", message);
    LLVMDisposeMessage(message);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, passes, machine, options);
    if (error)
        BUG("LLVM's passes failed: %s", LLVMGetErrorMessage(error));
    LLVMDisposePassBuilderOptions(options);
}

static void module_mend(LLVMModuleRef module, const ModuleKind *kind)
{
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function))
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
             block = LLVMGetNextBasicBlock(block))
            for (LLVMValueRef next = LLVMGetFirstInstruction(block), at; (at = next);) {
                next = LLVMGetNextInstruction(at);
                kind->mend(builder, at);
            }
    LLVMDisposeBuilder(builder);
}

static void module_write(Arena *arena, LLVMModuleRef module, LLVMTargetMachineRef machine,
                         CodeFormat format, Code *code)
{
    if (format == CODE_LLVM) {
        char *text = LLVMPrintModuleToString(module);
        code->length = strlen(text);
        code->bytes = arena_string(arena, text, code->length);
        LLVMDisposeMessage(text);
        return;
    }
    LLVMMemoryBufferRef buffer;
    char *message;
    if (LLVMTargetMachineEmitToMemoryBuffer(
            machine, module, format == CODE_OBJECT ? LLVMObjectFile : LLVMAssemblyFile, &message,
            &buffer))
        BUG("LLVM's code generator failed: %s", message);
    code->length = LLVMGetBufferSize(buffer);
    code->bytes = arena_string(arena, LLVMGetBufferStart(buffer), code->length);
    LLVMDisposeMemoryBuffer(buffer);
}

const Code *module_compile(CodeRequest request, const ModuleKind *kind, void *state)
{
    Arena *arena = request.arena;
    const Kernel *kernel = request.kernel;
    /* LLVM cannot be stopped once it has begun, and its time grows faster than its input. */
    if (!kernel_check_size(kernel, MAX_KERNEL_OPS, OPS_PER_REGION, request.diagnostics))
        return NULL;
    Code *code = NEW(arena, Code);
    code->symbol = arena_format(arena, KERNEL_PREFIX "%s", kernel->name);
    LLVMTargetMachineRef machine = machine_create(request.target, LLVMCodeGenLevelDefault);
    LLVMSetTargetMachineAsmVerbosity(machine, request.traced);
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module =
        module_create(context, machine, request.target, kernel->name,
                      embedded_find("src/backend/llvm/templates/helpers.ll")->text);
    LLVMContextSetDiscardValueNames(context, request.format != CODE_LLVM && !request.traced);
    bool emitted = emit_kernel(request, module, kind, state, code);
    if (emitted) {
        module_optimize(module, machine);
        if (kind->mend)
            module_mend(module, kind);
        module_write(arena, module, machine, request.format, code);
    }
    LLVMDisposeModule(module);
    LLVMContextDispose(context);
    LLVMDisposeTargetMachine(machine);
    return emitted ? code : NULL;
}

const Code *module_assemble(Arena *arena, CodeFormat format, const char *text, const char *symbol,
                            const Target *target)
{
    Code *code = NEW(arena, Code);
    code->symbol = symbol;
    LLVMTargetMachineRef machine = machine_create(target, LLVMCodeGenLevelNone);
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module =
        module_create(context, machine, target, symbol, format == CODE_LLVM ? text : "");
    if (format == CODE_ASSEMBLY)
        LLVMSetModuleInlineAsm2(module, text, strlen(text));
    module_write(arena, module, machine, CODE_OBJECT, code);
    LLVMDisposeModule(module);
    LLVMContextDispose(context);
    LLVMDisposeTargetMachine(machine);
    return code;
}
