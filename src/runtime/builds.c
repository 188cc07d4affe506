#include "runtime/builds.h"

#include "runtime/processor.h"

#include <stdio.h>

static const TegelBuild *choose_build(const TegelSignature *signature, char *message)
{
    const TegelBuilds *all = (const TegelBuilds *)signature;
    for (const TegelBuild *build = all->builds; build < all->builds + all->count; build++)
        if ((tegel_extensions() & build->extensions) == build->extensions)
            return build;
    snprintf(message, TEGEL_MESSAGE_SIZE,
             "this processor lacks instructions that the kernel needs: it was built for %s",
             all->targets);
    return NULL;
}

int tegel_builds_extents(const TegelSignature *signature, void *const *values, char *message)
{
    const TegelBuild *build = choose_build(signature, message);
    return build ? tegel_run(build->shapes, values, 1, message) : TEGEL_FAILED;
}

int tegel_builds_part(const TegelSignature *signature, TegelPart part, TegelEntry **entry,
                      char *message)
{
    const TegelBuild *build = choose_build(signature, message);
    *entry = build ? build->parts[part] : NULL;
    return build ? TEGEL_OK : TEGEL_FAILED;
}

int tegel_builds_run(const TegelBuilds *builds, void **values, char *message)
{
    return tegel_tensors_run_dense(&builds->signature, (const void *const *)values, message);
}
