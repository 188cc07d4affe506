/* From the arith stage to machine code, and from machine code to a function that can be called.
 * This folder is the only user of LLVM. */
#pragma once

#include "ir/ir.h"
#include "runtime/runtime.h"
#include "target/target.h"

/* For a GPU, the two kinds of text are the device's, so assembly is PTX; and the object is the
 * host's, with that PTX in it. */
typedef enum {
    CODE_LLVM, /* as text, after LLVM's passes */
    CODE_ASSEMBLY,
    CODE_OBJECT,
    CODE_LOADABLE /* for jit_load alone: objects end to end, which several threads have made */
} CodeFormat;

/* Before a kernel's name, it names the TegelEntry. */
#define KERNEL_PREFIX "tegel_kernel_"
/* After the symbol of a kernel that has launches, it names the TegelModule. */
#define MODULE_SUFFIX "_module"

typedef struct {
    const char *symbol; /* of the kernel's TegelEntry */
    const char *bytes;  /* terminated */
    size_t length;
    Ops ops; /* if it is traced: see code_op */
} Code;

/* One of several modules that have a kernel's functions between them. */
typedef struct {
    int index, count; /* both 0 for the whole kernel */
} ModuleShare;

typedef struct {
    Arena *arena;
    const Kernel *kernel;
    const Target *target;
    CodeFormat format;
    Diagnostics *diagnostics;
    bool traced; /* as by backend_trace */
    ModuleShare share;
} CodeRequest;

typedef VEC(CodeRequest) CodeRequests;

/* Compiles a kernel of the arith stage. NULL after an error at an op that belongs to an earlier
 * stage, or that only IR written by hand could hold. */
const Code *backend_compile(Arena *arena, const Kernel *kernel, const Target *target,
                            CodeFormat format, Diagnostics *diagnostics);
const Code *backend_run(CodeRequest request);
/* The code for each, made on several threads. (threads.c) */
const Code **backend_run_all(Arena *arena, CodeRequests requests);

/* The same code, with debug lines that name its ops, and in assembly with LLVM's comments. Loops
 * that would share a function each have their own code, so that they can be told apart. */
const Code *backend_trace(Arena *arena, const Kernel *kernel, const Target *target,
                          CodeFormat format, Diagnostics *diagnostics);

/* The op that a debug line of traced code stands for, or NULL. */
static inline const Op *code_op(const Code *code, int64_t line)
{
    return line > 0 && line <= code->ops.count ? code->ops.items[line - 1] : NULL;
}

/* An object for a CPU, from assembly or from LLVM's IR, which is not optimised. */
const Code *backend_assemble(Arena *arena, CodeFormat format, const char *text, const char *symbol,
                             const Target *target);

/* Does as the command `ld.lld` does, and ends the process. The first word is the command's name. */
_Noreturn void backend_link(const char *const *words, int count);

/* Registers a code generator with LLVM, once. The functions above do so themselves. */
void backend_start(Architecture architecture);
/* "19.1.7" */
const char *llvm_version(Arena *arena);

typedef struct Jit Jit;

/* Loads an object that was compiled for a target that runs here. NULL after an error. The Jit is in
 * the diagnostics' arena, and must be destroyed before it. */
Jit *jit_load(const Code *object, Diagnostics *diagnostics);
/* For tegel_run, until the Jit is destroyed. */
TegelEntry *jit_entry(const Jit *jit);
/* Where one of its global symbols is, or NULL. */
void *jit_symbol(const Jit *jit, const char *symbol);
void jit_destroy(Jit *jit);
