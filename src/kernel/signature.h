/* An algorithm's arguments, as the runtime needs them to bind and check a call. */
#pragma once

#include "analysis/bounds.h"
#include "runtime/tensors.h"
#include "target/target.h"

uint8_t scalar_type_dlpack_code(ScalarType type);

/* All but its functions. A NULL target takes its arrays as a CPU does. */
TegelSignature signature_of(Arena *arena, const Algorithm *algorithm, const Target *target);

/* For calls in this process, whose extents and checks are evaluated and not compiled. */
typedef struct {
    TegelSignature runtime; /* first, so that its functions can find the rest; lacks find_part */
    const Bounds *bounds;
} Signature;

Signature signature_create(Arena *arena, const Bounds *bounds, const Target *target);

/* Whether a call could ever need the strided code. */
bool signature_has_free_axes(const TegelSignature *signature);
