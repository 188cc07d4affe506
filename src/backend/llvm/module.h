/* One LLVM module, from a kernel to code. */
#pragma once

#include "backend/backend.h"

typedef struct ModuleKind ModuleKind;

typedef struct {
    Arena *arena;
    const Kernel *kernel;
    const Target *target;
    CodeFormat format;
    bool traced; /* as by backend_trace */
    Diagnostics *diagnostics;
} CodeRequest;

/* The target's code generator must have been started. `state` is for the kind's own functions. NULL
 * after an error. */
const Code *module_compile(CodeRequest request, const ModuleKind *kind, void *state);
/* As backend_assemble. */
const Code *module_assemble(Arena *arena, CodeFormat format, const char *text, const char *symbol,
                            const Target *target);

/* The one module of a kernel for a CPU. (kernel.c) */
const Code *cpu_compile(CodeRequest request);
