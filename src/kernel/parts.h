/* The pieces of machine code that a call on tensors chooses among: see runtime/tensors.h. Only the
 * dense one is on the path of `run` and `bench`; the others are derived from its stages. */
#pragma once

#include "kernel/compile.h"
#include "runtime/tensors.h"

typedef struct {
    const char *name;                /* which the symbol is made from */
    const Source *debugged;          /* as in a Kernel */
    const TegelSignature *signature; /* of the calls, which says what strides they give */
    CodeFormat format;
} PartOptions;

/* The part at its last stage, and for the back end. There is no kernel after an error. */
const Kernel *part_lower(Compiler *compiler, Variant *variant, TegelPart part,
                         const TegelSignature *signature);
CodeRequest part_request(Compiler *compiler, Variant *variant, TegelPart part, PartOptions options);
