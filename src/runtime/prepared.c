#include "runtime/prepared.h"

#include "runtime/cuda.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A size, a param or a held array. */
typedef struct {
    bool is_array;
    uint64_t value;
    TegelTensor tensor;
    int64_t shape[TEGEL_MOST_AXES];
} KeptArgument;

struct TegelPrepared {
    char *memory;
    bool on_gpu;
    int card, count;
    KeptArgument kept[];
};

enum { KEPT_ALIGNMENT = 256 }; /* as any target wants an array's */

static void prepared_describe(KeptArgument *kept, const TegelParameter *parameter,
                              const void *argument, const int64_t *shape, bool on_gpu)
{
    kept->is_array = parameter->role == TEGEL_ROLE_OUTPUT;
    if (!kept->is_array) {
        memcpy(&kept->value, argument ? argument : shape, parameter->bits / 8U);
        return;
    }
    memcpy(kept->shape, shape, sizeof kept->shape);
    kept->tensor =
        (TegelTensor){.device = {on_gpu ? (int)TEGEL_DEVICE_CUDA : (int)TEGEL_DEVICE_CPU},
                      .ndim = parameter->rank,
                      .dtype = {parameter->code, parameter->bits, 1},
                      .shape = kept->shape};
}

static int64_t kept_bytes(const KeptArgument *kept)
{
    int64_t count = kept->is_array ? tegel_count_elements(kept->shape, kept->tensor.ndim) : 0;
    return (count * (kept->tensor.dtype.bits / 8) + KEPT_ALIGNMENT - 1) & -KEPT_ALIGNMENT;
}

/* The card of the first input that is on one, or -1. */
static int prepared_find_card(const TegelSignature *preparer, const void *const *arguments,
                              bool is_dense, TegelCall *work)
{
    int card = -1;
    for (int i = 0; card < 0 && i < preparer->count; i++) {
        const TegelTensor *tensor = arguments[i];
        if (preparer->parameters[i].role != TEGEL_ROLE_INPUT || !tensor)
            continue;
        if (is_dense)
            card = tegel_cuda_find_card(work, (void *)arguments[i]);
        else if ((int)tensor->device.device_type == TEGEL_DEVICE_CUDA)
            card = tensor->device.device_id;
    }
    return card;
}

static void prepared_allocate(TegelPrepared *prepared, TegelCall *work)
{
    int64_t bytes = 0;
    for (int i = 0; i < prepared->count; i++)
        if (__builtin_add_overflow(bytes, kept_bytes(&prepared->kept[i]), &bytes))
            bytes = INT64_MAX;
    char *next = prepared->memory = prepared->on_gpu
                                        ? tegel_cuda_allocate(work, (size_t)bytes)
                                        : tegel_memory_allocate((size_t)bytes, KEPT_ALIGNMENT);
    if (!next)
        tegel_fail(work, TEGEL_NO_MEMORY, "cannot get %d bytes for the prepared arrays", &bytes);
    for (KeptArgument *kept = prepared->kept; next && kept < prepared->kept + prepared->count;
         next += kept_bytes(kept++)) {
        kept->tensor.data = next;
        kept->tensor.device.device_id = prepared->card < 0 ? 0 : prepared->card;
        if (prepared->on_gpu && prepared->card < 0) /* as memory that is no one card's */
            kept->tensor.device.device_type = (int)TEGEL_DEVICE_MANAGED;
    }
}

static const void *kept_argument(const KeptArgument *kept, bool is_dense)
{
    if (!kept->is_array)
        return &kept->value;
    return is_dense ? kept->tensor.data : (const void *)&kept->tensor;
}

/* On a GPU it waits, so that the caller may free the inputs, and call on any stream. */
static int prepared_fill(TegelPrepared *prepared, const TegelSignature *preparer, TegelRun *run,
                         const void **arguments, const TegelOptions *options, char *message)
{
    TegelCall work = {.message = message};
    work.failed = tegel_options_read(options, &work.options, message);
    if (prepared->on_gpu) {
        prepared->card = prepared_find_card(preparer, arguments, !run, &work);
        tegel_cuda_enter(&work, prepared->card);
    }
    if (!work.failed)
        prepared_allocate(prepared, &work);
    for (int i = 0, kept = 0; i < preparer->count; i++)
        if (preparer->parameters[i].role != TEGEL_ROLE_INPUT)
            arguments[i] = kept_argument(&prepared->kept[kept++], !run);
    TegelOptions own = work.options;
    own.size = sizeof own;
    own.scratch = NULL; /* which is measured for calls */
    own.scratch_bytes = 0;
    if (!work.failed)
        work.failed = run ? run(preparer, arguments, &own, message)
                          : tegel_tensors_run_dense(preparer, arguments, message);
    if (prepared->on_gpu) {
        tegel_cuda_wait(&work);
        tegel_cuda_leave(&work);
    }
    return work.failed;
}

int tegel_prepared_create(const TegelSignature *preparer, TegelRun *run,
                          const void *const *arguments, const TegelOptions *options,
                          TegelPrepared **prepared, char *message)
{
    const void *all[preparer->count + 1], *shaped[preparer->count + 1];
    int64_t shapes[preparer->count + 1][TEGEL_MOST_AXES];
    memset(shapes, 0, sizeof shapes);
    memset((void *)all, 0, sizeof all);
    for (int i = 0; i < preparer->count; i++) {
        TegelRole role = preparer->parameters[i].role;
        all[i] = role == TEGEL_ROLE_OUTPUT ? NULL : arguments[i];
        shaped[i] = role == TEGEL_ROLE_INPUT && !run ? NULL : all[i];
    }
    if (!prepared) {
        snprintf(message, TEGEL_MESSAGE_SIZE, "the place for what is prepared is a null pointer");
        return TEGEL_WRONG_VALUE;
    }
    *prepared = NULL;
    int status = tegel_tensors_shapes(preparer, shaped, shapes, message);
    if (status)
        return status;
    TegelPrepared *made = calloc(1, sizeof *made + sizeof *made->kept * (size_t)preparer->count);
    if (!made) {
        snprintf(message, TEGEL_MESSAGE_SIZE, "out of memory");
        return TEGEL_NO_MEMORY;
    }
    made->on_gpu = preparer->machine == TEGEL_ON_GPU;
    for (int i = 0; i < preparer->count; i++)
        if (preparer->parameters[i].role != TEGEL_ROLE_INPUT)
            prepared_describe(&made->kept[made->count++], &preparer->parameters[i], all[i],
                              shapes[i], made->on_gpu);
    status = prepared_fill(made, preparer, run, all, options, message);
    if (status)
        tegel_prepared_release(made);
    else
        *prepared = made;
    return status;
}

int tegel_prepared_supply(const TegelPrepared *prepared, bool is_dense, const void **arguments,
                          int count, char *message)
{
    if (!prepared) {
        snprintf(message, TEGEL_MESSAGE_SIZE, "what was prepared is a null pointer");
        return TEGEL_WRONG_VALUE;
    }
    for (int i = 0; i < prepared->count; i++)
        arguments[count - prepared->count + i] = kept_argument(&prepared->kept[i], is_dense);
    return TEGEL_OK;
}

void tegel_prepared_release(TegelPrepared *prepared)
{
    if (prepared && prepared->on_gpu && prepared->memory) {
        char message[TEGEL_MESSAGE_SIZE];
        TegelCall work = {.message = message};
        tegel_cuda_enter(&work, prepared->card);
        tegel_cuda_wait_for_all(&work); /* calls may still be reading it, on any stream */
        tegel_cuda_free(&work, prepared->memory);
        tegel_cuda_leave(&work);
    } else if (prepared) {
        free(prepared->memory);
    }
    free(prepared);
}
