/* The kernel in a generated library, which has a build of its machine code for each target. */
#pragma once

#include "runtime/tensors.h"

typedef struct {
    unsigned extensions; /* that the processor must have */
    TegelEntry *parts[TEGEL_PART_COUNT];
} TegelBuild;

typedef struct {
    TegelSignature signature; /* first, so that its functions can find the rest */
    const TegelBuild *builds; /* the first that can run is used */
    int count;
    const char *targets; /* for a message */
} TegelBuilds;

/* The functions of the signature. */
TEGEL_RUNTIME int tegel_builds_extents(const TegelSignature *signature, void *const *values,
                                       char *message);
TEGEL_RUNTIME int tegel_builds_part(const TegelSignature *signature, TegelPart part,
                                    TegelEntry **entry, char *message);
