#include "runtime/builds.h"

#include "runtime/processor.h"

#include <stdio.h>

int tegel_builds_part(const TegelSignature *signature, TegelPart part, TegelEntry **entry,
                      char *message)
{
    const TegelBuilds *all = (const TegelBuilds *)signature;
    for (const TegelBuild *build = all->builds; build < all->builds + all->count; build++)
        if ((tegel_extensions() & build->extensions) == build->extensions) {
            *entry = build->parts[part];
            return TEGEL_OK;
        }
    snprintf(message, TEGEL_MESSAGE_SIZE,
             "this processor lacks instructions that the kernel needs: it was built for %s",
             all->targets);
    return TEGEL_FAILED;
}

int tegel_builds_extents(const TegelSignature *signature, void *const *values, char *message)
{
    TegelEntry *entry = NULL;
    int status = tegel_builds_part(signature, TEGEL_PART_SHAPES, &entry, message);
    return status ? status : tegel_run(entry, values, 1, message);
}
