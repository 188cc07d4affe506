/* One LLVM module, from a kernel to code. */
#pragma once

#include "backend/backend.h"

typedef struct ModuleKind ModuleKind;

/* The target's code generator must have been started. `state` is for the kind's own functions. NULL
 * after an error. */
const Code *module_compile(CodeRequest request, const ModuleKind *kind, void *state);
/* As backend_assemble. */
const Code *module_assemble(Arena *arena, CodeFormat format, const char *text, const char *symbol,
                            const Target *target);

/* For CODE_LOADABLE. (threads.c) */
const Code *compile_shares(CodeRequest request);

/* The one module of a kernel for a CPU. (kernel.c) */
const Code *cpu_compile(CodeRequest request);
