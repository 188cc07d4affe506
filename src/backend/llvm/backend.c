#include "backend/llvm/backend.h"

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

/* LLVM's registry belongs to the whole process, and has no lock of its own. */
void backend_start(Architecture architecture)
{
    static pthread_once_t x86_started = PTHREAD_ONCE_INIT;
    static pthread_once_t aarch64_started = PTHREAD_ONCE_INIT;
    static pthread_once_t nvptx_started = PTHREAD_ONCE_INIT;
    if (architecture == ARCHITECTURE_X86_64)
        pthread_once(&x86_started, start_x86);
    else if (architecture == ARCHITECTURE_NVPTX)
        pthread_once(&nvptx_started, start_nvptx);
    else
        pthread_once(&aarch64_started, start_aarch64);
}
