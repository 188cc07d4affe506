/* A variant as text: any stage's IR, LLVM's, or assembly. */
#pragma once

#include "driver/compile.h"

#define FORM_NAMES "tile, loop, tiny, arith, gpu, llvm, asm, ptx or all"

bool form_is_known(const char *name);
/* NULL after an error. */
const char *variant_text(Compiler *compiler, Variant *variant, const char *chosen);
