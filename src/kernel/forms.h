/* A variant as text: any stage's IR, LLVM's, or assembly. */
#pragma once

#include "kernel/compile.h"

#define FORM_NAMES "tile, loop, tiny, arith, gpu, llvm, asm, ptx or all"

bool form_is_known(const char *name);
/* False, after an error, if only a GPU has the form and the target is none. */
bool form_suits_target(const char *name, const Target *target, Diagnostics *diagnostics);
/* NULL after an error. */
const char *variant_text(Compiler *compiler, Variant *variant, const char *chosen);
