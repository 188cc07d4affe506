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

typedef struct {
    const TegelParameter *parameter;
    uintptr_t start, bytes;
} DenseArray;

/* A shape that no array can have counts as empty: the kernel has a better message for it. */
static uintptr_t dense_bytes(const TegelParameter *parameter, const int64_t *shape)
{
    int64_t bytes = parameter->bits / 8;
    for (int axis = 0; axis < parameter->rank; axis++)
        if (shape[axis] < 0 || __builtin_mul_overflow(bytes, shape[axis], &bytes))
            return 0;
    return (uintptr_t)bytes;
}

/* None of the arrays is empty. */
static int check_dense(const DenseArray *arrays, int count, char *message)
{
    const DenseArray *end = arrays + count;
    for (const DenseArray *a = arrays; a < end; a++)
        if (!a->start) {
            snprintf(message, TEGEL_MESSAGE_SIZE, "%s is a null pointer, but is not empty",
                     a->parameter->name);
            return TEGEL_WRONG_VALUE;
        }
    for (const DenseArray *a = arrays; a < end; a++)
        for (const DenseArray *b = arrays; a->parameter->role == TEGEL_ROLE_OUTPUT && b < end; b++)
            if (a != b && (a->start - b->start < b->bytes || b->start - a->start < a->bytes)) {
                snprintf(message, TEGEL_MESSAGE_SIZE,
                         "the output %s overlaps %s in memory; give it a buffer of its own",
                         a->parameter->name, b->parameter->name);
                return TEGEL_WRONG_VALUE;
            }
    return TEGEL_OK;
}

int tegel_builds_run(const TegelBuilds *builds, void **values, char *message)
{
    const TegelSignature *signature = &builds->signature;
    int64_t extents[signature->axis_count + 1];
    values[signature->count] = extents;
    int status = tegel_builds_extents(signature, values, message);
    if (status)
        return status;
    DenseArray arrays[signature->count];
    int count = 0;
    for (int i = 0, axes = 0; i < signature->count; axes += signature->parameters[i++].rank) {
        const TegelParameter *parameter = &signature->parameters[i];
        uintptr_t bytes = tegel_is_array(parameter) ? dense_bytes(parameter, extents + axes) : 0;
        if (bytes)
            arrays[count++] = (DenseArray){parameter, (uintptr_t)values[i], bytes};
    }
    status = check_dense(arrays, count, message);
    TegelEntry *entry = NULL;
    if (!status)
        status = tegel_builds_part(signature, TEGEL_PART_DENSE, &entry, message);
    return status ? status : tegel_run(entry, values, 0, message);
}
