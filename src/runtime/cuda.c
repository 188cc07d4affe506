/* The work that a call puts on a card's stream: memory, copies and launches. */
#include "runtime/cuda_driver.h"

#include <inttypes.h>
#include <string.h>

/* The driver's own numbers. */
enum { CUDA_POOL_RELEASE_THRESHOLD = 4, CUDA_PROMOTE_128_BYTES = 2 };

/* Memory */

/* Or else the pool gives its memory back at each synchronise, and the next call maps it afresh. */
static bool cuda_keep_pool(TegelCall *call)
{
    TegelContext *context = call->device.context;
    void *pool = NULL;
    if (!context->pool_keeps_memory && CUDA(cuDeviceGetDefaultMemPool, &pool, context->device) &&
        CUDA(cuMemPoolSetAttribute, pool, CUDA_POOL_RELEASE_THRESHOLD, &(uint64_t){UINT64_MAX}))
        context->pool_keeps_memory = true;
    return context->pool_keeps_memory;
}

void *tegel_cuda_allocate(TegelCall *call, size_t bytes)
{
    if (!tegel_cuda_ready(call))
        return NULL;
    void *device = NULL, *stream = call->options.cuda_stream;
    int mode = tegel_cuda_relax();
    int result =
        cuda_keep_pool(call) ? tegel_driver.cuMemAllocAsync(&device, bytes ? bytes : 1, stream) : 0;
    tegel_cuda_restore(mode);
    if (result == CUDA_OUT_OF_MEMORY)
        tegel_cuda_fail(call, TEGEL_NO_MEMORY,
                        "the GPU is out of memory: it cannot give %zu bytes more", bytes);
    return tegel_cuda_check(call, "cuMemAllocAsync", result) ? device : NULL;
}

void tegel_cuda_free(TegelCall *call, void *device)
{
    if (!device)
        return;
    int mode = tegel_cuda_relax();
    CUDA(cuMemFreeAsync, device, call->options.cuda_stream);
    tegel_cuda_restore(mode);
}

void tegel_cuda_upload(TegelCall *call, void *device, const void *host, size_t bytes)
{
    if (bytes && tegel_cuda_ready(call))
        CUDA(cuMemcpyHtoDAsync, device, host, bytes, call->options.cuda_stream);
}

void tegel_cuda_download(TegelCall *call, void *host, const void *device, size_t bytes)
{
    if (!tegel_cuda_ready(call))
        return;
    if (call->device.is_capturing) {
        tegel_cuda_fail(call, TEGEL_FAILED,
                        "this call must wait for the card, so a CUDA graph cannot capture it");
        return;
    }
    int mode = tegel_cuda_relax();
    if (!bytes || CUDA(cuMemcpyDtoHAsync, host, device, bytes, call->options.cuda_stream))
        CUDA(cuStreamSynchronize, call->options.cuda_stream);
    tegel_cuda_restore(mode);
}

void tegel_cuda_wait_for_all(TegelCall *call)
{
    if (tegel_cuda_ready(call))
        tegel_cuda_check(call, "cuCtxSynchronize", tegel_driver.cuCtxSynchronize());
}

void tegel_cuda_wait(TegelCall *call)
{
    tegel_cuda_download(call, NULL, NULL, 0);
}

/* The lowering asks for scratch once in a call. */
void *tegel_cuda_scratch(TegelCall *call, int64_t bytes)
{
    if (call->options.scratch)
        return call->scratch(call, bytes);
    if (bytes < 0 || bytes > INT64_MAX / 2 || call->device.scratch) {
        tegel_fail(call, TEGEL_NO_MEMORY, "cannot get %d bytes of scratch memory", &bytes);
        return NULL;
    }
    return call->device.scratch = tegel_cuda_allocate(call, (size_t)bytes + TEGEL_SCRATCH_SLACK);
}

/* Launches */

static bool cuda_prepare_report(TegelCall *call, const TegelModule *module)
{
    if (call->device.report || !module->message_count)
        return true;
    if (call->device.is_capturing) {
        const char *check = module->messages[0], *after_place = strstr(check, ": error: ");
        return tegel_cuda_fail(call, TEGEL_FAILED,
                               "%.*s%sa CUDA graph cannot capture this kernel, since each call "
                               "waits to hear if a subscript was out of range; clamp the subscript",
                               after_place ? (int)(after_place - check) : 0, check,
                               after_place ? ": error: " : "");
    }
    size_t bytes = sizeof(int64_t) * (size_t)module->report_words;
    call->device.module = module;
    call->device.report = tegel_cuda_allocate(call, bytes);
    return call->device.report &&
           CUDA(cuMemsetD8Async, call->device.report, 0, bytes, call->options.cuda_stream);
}

int tegel_cuda_launch(TegelCall *call, const TegelLaunch *launch)
{
    if (launch->blocks < 0 || launch->blocks > INT32_MAX)
        tegel_cuda_fail(call, TEGEL_FAILED,
                        "a grid of %" PRIu64
                        " blocks is more than a GPU can launch; use larger tiles",
                        (uint64_t)launch->blocks);
    bool starts =
        launch->blocks && tegel_cuda_ready(call) && cuda_prepare_report(call, launch->module);
    void *function = starts ? tegel_cuda_function(call, launch) : NULL;
    launch->parameters[0] = (void *)&call->device.report;
    if (function)
        CUDA(cuLaunchKernel, function, (unsigned)launch->blocks, 1, 1, (unsigned)launch->threads, 1,
             1, (unsigned)launch->shared_bytes, call->options.cuda_stream, launch->parameters,
             NULL);
    return atomic_load(&call->failed);
}

/* The kernel makes the same test, and copies by other means from an array that has no map. A map's
 * strides cannot be 0, so an axis that is broadcast becomes one of a single element. */
void tegel_cuda_describe(TegelCall *call, const TegelBoxes *boxes, void *map)
{
    static const int types[] = {[1] = 0, [2] = 1, [4] = 2, [8] = 4}; /* unsigned, by size */
    uint64_t extents[TEGEL_MAP_RANK] = {0}, strides[TEGEL_MAP_RANK + 1] = {0};
    uint32_t box[TEGEL_MAP_RANK] = {0}, steps[TEGEL_MAP_RANK] = {1, 1, 1, 1, 1};
    uint64_t spanned = 0;
    bool fits = (uintptr_t)boxes->array % TEGEL_DEVICE_ALIGNMENT == 0;
    for (int i = 0; i < boxes->rank; i++) {
        extents[i] = (uint64_t)boxes->axes[i].extent;
        strides[i] = (uint64_t)boxes->axes[i].stride * (uint64_t)boxes->element_bytes;
        box[i] = (uint32_t)boxes->axes[i].box;
        fits &= extents[i] - 1 < INT32_MAX &&
                (i == 0 || (strides[i] % TEGEL_DEVICE_ALIGNMENT == 0 && strides[i] >> 40 == 0));
        if (strides[i] == 0) {
            fits &= box[i] == 1;
            extents[i] = 1;
            strides[i] = spanned + -spanned % TEGEL_DEVICE_ALIGNMENT;
        }
        spanned = strides[i] * extents[i];
    }
    memset(map, 0, TEGEL_MAP_BYTES);
    int swizzle = boxes->swizzle == 128 ? 3 : (int)boxes->swizzle / 32;
    if (fits && tegel_cuda_ready(call))
        CUDA(cuTensorMapEncodeTiled, map, types[boxes->element_bytes], (uint32_t)boxes->rank,
             boxes->array, extents, strides + 1, box, steps, 0, swizzle, CUDA_PROMOTE_128_BYTES, 0);
}

void tegel_cuda_end(TegelCall *call)
{
    if (call->device.report) {
        const TegelModule *module = call->device.module;
        int64_t words[module->report_words];
        words[0] = 0;
        tegel_cuda_download(call, words, call->device.report, sizeof words);
        if (words[0] > 0 && words[0] <= module->message_count)
            tegel_report(call, module->messages[words[0] - 1], words + 1);
    }
    tegel_cuda_free(call, call->device.report);
    tegel_cuda_free(call, call->device.scratch);
}
