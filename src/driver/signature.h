/* An algorithm's arguments, as the runtime needs them to make a call on tensors. */
#pragma once

#include "algorithm/algorithm.h"
#include "runtime/tensors.h"

/* All but its functions. */
TegelSignature signature_of(Arena *arena, const Algorithm *algorithm);

/* How many of the array's first axes may have any stride. */
int array_free_axes(const Array *array);
bool algorithm_has_free_axes(const Algorithm *algorithm);
