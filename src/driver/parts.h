/* The pieces of machine code that a call on tensors chooses among: see runtime/tensors.h. Only the
 * dense one is on the path of `run` and `bench`; the others are derived from its stages. */
#pragma once

#include "driver/compile.h"
#include "runtime/tensors.h"

typedef struct {
    const char *name;       /* which the symbol is made from */
    const Source *debugged; /* as in a Kernel */
} PartOptions;

/* An object, or NULL after an error. */
const Code *part_code(Compiler *compiler, Variant *variant, TegelPart part, PartOptions options);
/* The same for a kernel of any stage, which is NULL if there has been an error. */
const Code *part_finish(Compiler *compiler, const Kernel *kernel, Stage stage, const Target *target,
                        PartOptions options);
