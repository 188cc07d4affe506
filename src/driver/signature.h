/* An algorithm's arguments, as the runtime needs them to make a call on tensors. */
#pragma once

#include "algorithm/algorithm.h"
#include "runtime/tensors.h"
#include "target/target.h"

/* All but its functions. */
TegelSignature signature_of(Arena *arena, const Algorithm *algorithm, const Target *target);
/* Whether a call could ever need the strided code. */
bool signature_has_free_axes(const TegelSignature *signature);
