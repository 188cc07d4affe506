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
    const TegelSignature *signature = &builds->signature;
    int64_t extents[signature->axis_count + 1];
    TegelArray arrays[signature->count];
    int count = 0;
    for (int i = 0, axes = 0; i < signature->count; axes += signature->parameters[i++].rank) {
        const TegelParameter *parameter = &signature->parameters[i];
        bool output = parameter->role == TEGEL_ROLE_OUTPUT;
        if (output || parameter->role == TEGEL_ROLE_INPUT)
            arrays[count++] = (TegelArray){parameter->name, values[i],           extents + axes,
                                           parameter->rank, parameter->bits / 8, output};
    }
    values[signature->count] = extents;
    int status = tegel_builds_extents(signature, values, message);
    if (!status && tegel_check_arrays(arrays, count, message))
        status = TEGEL_WRONG_VALUE;
    TegelEntry *entry = NULL;
    if (!status)
        status = tegel_builds_part(signature, TEGEL_PART_DENSE, &entry, message);
    return status ? status : tegel_run(entry, values, 0, message);
}
