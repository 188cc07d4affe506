/* The pieces of machine code that a call on tensors chooses among: see runtime/tensors.h. Only the
 * dense one is on the path of `run` and `bench`; the others are derived from its stages. */
#pragma once

#include "driver/compile.h"
#include "runtime/tensors.h"

/* An object whose symbol is made from `name`. NULL after an error. */
const Code *part_code(Compiler *compiler, Variant *variant, TegelPart part, const char *name);
