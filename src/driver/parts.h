/* The pieces of machine code that a call on tensors chooses among: see runtime/tensors.h. Only the
 * dense one is on the path of `run` and `bench`; the others are derived from its stages. */
#pragma once

#include "driver/compile.h"
#include "runtime/tensors.h"

typedef struct {
    const char *name;       /* which the symbol is made from */
    const Source *debugged; /* as in a Kernel */
} PartOptions;

/* These return NULL after an error, and so does one that is given a NULL kernel. */

/* The part at its last stage, and as an object. */
const Kernel *part_lower(Compiler *compiler, Variant *variant, TegelPart part);
const Code *part_code(Compiler *compiler, Variant *variant, TegelPart part, PartOptions options);

/* The same two steps for any kernel, and the compiler's target or its processor. */
const Kernel *part_finish(Compiler *compiler, const Kernel *kernel, Stage stage,
                          const Target *target);
const Code *part_compile(Compiler *compiler, const Kernel *kernel, const Target *target,
                         PartOptions options);
