/* Running a kernel in this process. It is the same code that would be written to a file, so what
 * is checked and timed is what gets shipped. */
#include "backend/backend.h"

#include "runtime/cuda.h"
#include "target/host.h"

#include <elf.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <string.h>

struct Jit {
    LLVMOrcLLJITRef engine;
    TegelEntry *entry;
    TegelModule *module; /* NULL unless it launches on a GPU */
};

/* LLVM ends an object with its table of sections. */
static size_t object_length(const char *bytes, size_t most)
{
    Elf64_Ehdr header = {0};
    memcpy(&header, bytes, most < sizeof header ? most : sizeof header);
    size_t length = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    return length && length < most ? length : most;
}

static LLVMErrorRef link_object(Jit *jit, const Code *object)
{
    LLVMErrorRef error = NULL;
    for (size_t at = 0, length; !error && at < object->length; at += length) {
        length = object_length(object->bytes + at, object->length - at);
        error = LLVMOrcLLJITAddObjectFile(
            jit->engine, LLVMOrcLLJITGetMainJITDylib(jit->engine),
            LLVMCreateMemoryBufferWithMemoryRangeCopy(object->bytes + at, length, object->symbol));
    }
    LLVMOrcExecutorAddress address = 0;
    if (!error)
        error = LLVMOrcLLJITLookup(jit->engine, &address, object->symbol);
    jit->entry = (TegelEntry *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    return error;
}

void *jit_symbol(const Jit *jit, const char *symbol)
{
    LLVMOrcExecutorAddress address = 0;
    LLVMConsumeError(LLVMOrcLLJITLookup(jit->engine, &address, symbol));
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

Jit *jit_load(const Code *object, Diagnostics *diagnostics)
{
    backend_start(host_architecture());
    Jit *jit = NEW(diagnostics->arena, Jit);
    LLVMErrorRef error = LLVMOrcCreateLLJIT(&jit->engine, NULL);
    if (!error)
        error = link_object(jit, object);
    if (!error) {
        jit->module =
            jit_symbol(jit, arena_format(diagnostics->arena, "%s" MODULE_SUFFIX, object->symbol));
        return jit;
    }
    char *message = LLVMGetErrorMessage(error);
    diagnostic_error(diagnostics, (Span){0}, "cannot load the compiled kernel: %s", message);
    LLVMDisposeErrorMessage(message);
    jit_destroy(jit);
    return NULL;
}

TegelEntry *jit_entry(const Jit *jit)
{
    return jit->entry;
}

void jit_destroy(Jit *jit)
{
    if (jit && jit->engine) {
        if (jit->module)
            tegel_cuda_unload(jit->module);
        LLVMConsumeError(LLVMOrcDisposeLLJIT(jit->engine));
        jit->engine = NULL;
    }
}
