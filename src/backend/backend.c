/* The table of back ends, by architecture. */
#include "backend/backend.h"

#include "backend/llvm/module.h"
#include "backend/nvidia/nvidia.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <pthread.h>

static void start_x86(void)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
}

static void start_aarch64(void)
{
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();
}

static void start_nvptx(void)
{
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

typedef struct {
    void (*start)(void); /* registers LLVM's code generator */
    const Code *(*compile)(CodeRequest request);
} Backend;

static const Backend backends[ARCHITECTURE_COUNT] = {
    [ARCHITECTURE_X86_64] = {start_x86, cpu_compile},
    [ARCHITECTURE_AARCH64] = {start_aarch64, cpu_compile},
    [ARCHITECTURE_NVPTX] = {start_nvptx, nvidia_compile},
};

/* LLVM's registry belongs to the whole process, and has no lock of its own. */
void backend_start(Architecture architecture)
{
    _Static_assert(PTHREAD_ONCE_INIT == 0, "each starts as zero");
    static pthread_once_t started[ARCHITECTURE_COUNT];
    pthread_once(&started[architecture], backends[architecture].start);
}

const Code *backend_run(CodeRequest request)
{
    if (request.format == CODE_LOADABLE)
        return compile_shares(request);
    backend_start(request.target->architecture);
    backend_start(target_processor(request.target)->architecture);
    return backends[request.target->architecture].compile(request);
}

const Code *backend_compile(Arena *arena, const Kernel *kernel, const Target *target,
                            CodeFormat format, Diagnostics *diagnostics)
{
    return backend_run((CodeRequest){arena, kernel, target, format, diagnostics});
}

const Code *backend_trace(Arena *arena, const Kernel *kernel, const Target *target,
                          CodeFormat format, Diagnostics *diagnostics)
{
    return backend_run((CodeRequest){arena, kernel, target, format, diagnostics, .traced = true});
}

const Code *backend_assemble(Arena *arena, CodeFormat format, const char *text, const char *symbol,
                             const Target *target)
{
    backend_start(target->architecture);
    return module_assemble(arena, format, text, symbol, target);
}

const char *llvm_version(Arena *arena)
{
    unsigned major;
    unsigned minor;
    unsigned patch;
    LLVMGetVersion(&major, &minor, &patch);
    return arena_format(arena, "%u.%u.%u", major, minor, patch);
}
