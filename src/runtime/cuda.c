#include "runtime/cuda.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The driver's own numbers. */
enum {
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_NO_DEVICE = 100,
    CUDA_LEAST_VERSION = 12000,
    CUDA_CAPABILITY_MAJOR = 75,
    CUDA_CAPABILITY_MINOR = 76,
    CUDA_MOST_SHARED_BYTES = 97,
    CUDA_JIT_ERROR_LOG = 5,
    CUDA_JIT_ERROR_LOG_BYTES = 6,
    CUDA_DYNAMIC_SHARED_BYTES = 8,
    CUDA_POOL_RELEASE_THRESHOLD = 4,
    CUDA_PROMOTE_128_BYTES = 2,
    CUDA_USUAL_SHARED_BYTES = 48 << 10
};

/* Handles and the device's addresses are all `void *` here. */
#define CUDA_FUNCTIONS(F)                                                                          \
    F(cuDriverGetVersion, , int *)                                                                 \
    F(cuGetErrorString, , int, const char **)                                                      \
    F(cuInit, , unsigned)                                                                          \
    F(cuDeviceGet, , int *, int)                                                                   \
    F(cuDeviceGetAttribute, , int *, int, int)                                                     \
    F(cuDevicePrimaryCtxRetain, , void **, int)                                                    \
    F(cuDeviceGetDefaultMemPool, , void **, int)                                                   \
    F(cuMemPoolSetAttribute, , void *, int, void *)                                                \
    F(cuCtxGetCurrent, , void **)                                                                  \
    F(cuCtxSetCurrent, , void *)                                                                   \
    F(cuCtxGetDevice, , int *)                                                                     \
    F(cuCtxGetId, , void *, unsigned long long *)                                                  \
    F(cuModuleLoadDataEx, , void **, const void *, unsigned, int *, void **)                       \
    F(cuCtxSynchronize, , void)                                                                    \
    F(cuModuleUnload, , void *)                                                                    \
    F(cuModuleGetFunction, , void **, void *, const char *)                                        \
    F(cuFuncSetAttribute, , void *, int, int)                                                      \
    F(cuLaunchKernel, , void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,        \
      unsigned, void *, void **, void **)                                                          \
    F(cuTensorMapEncodeTiled, , void *, int, uint32_t, void *, const uint64_t *, const uint64_t *, \
      const uint32_t *, const uint32_t *, int, int, int, int)                                      \
    F(cuMemAllocAsync, , void **, size_t, void *)                                                  \
    F(cuMemFreeAsync, , void *, void *)                                                            \
    F(cuMemsetD8Async, , void *, unsigned char, size_t, void *)                                    \
    F(cuMemcpyHtoDAsync, _v2, void *, const void *, size_t, void *)                                \
    F(cuMemcpyDtoHAsync, _v2, void *, const void *, size_t, void *)                                \
    F(cuStreamSynchronize, , void *)

static struct {
#define DECLARE(name, suffix, ...) \
    int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    CUDA_FUNCTIONS(DECLARE)
#undef DECLARE
    char fault[512]; /* empty if the driver can be used */
} cuda;

static pthread_once_t cuda_opened = PTHREAD_ONCE_INIT;
static pthread_mutex_t cuda_modules_lock = PTHREAD_MUTEX_INITIALIZER;

struct TegelLoaded {
    unsigned long long context;
    void *module;
    TegelLoaded *next;
};

/* Modules whose kernels are gone, each waiting for its context to be current. */
static TegelLoaded *cuda_retired;

__attribute__((format(printf, 3, 4))) static bool cuda_fail(TegelCall *call, int status,
                                                            const char *format, ...)
{
    if (!atomic_compare_exchange_strong(&call->failed, &(int){TEGEL_OK}, status))
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->message, TEGEL_MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

static const char *cuda_reason(int result)
{
    const char *reason = NULL;
    return cuda.cuGetErrorString(result, &reason) == 0 && reason ? reason : "an unknown error";
}

static bool cuda_check(TegelCall *call, const char *name, int result)
{
    return result == 0 ||
           cuda_fail(call, result == CUDA_OUT_OF_MEMORY ? TEGEL_NO_MEMORY : TEGEL_FAILED,
                     "the GPU failed in %s: %s (CUDA error %d)", name, cuda_reason(result), result);
}

/* Calls the driver, and says whether that went well. */
#define CUDA(name, ...) cuda_check(call, #name, cuda.name(__VA_ARGS__))

#ifdef TEGEL_IN_LIBRARY
void *(*tegel_cuda_opener)(const char *name, int flags) = NULL;
#else
void *(*tegel_cuda_opener)(const char *name, int flags) = dlopen;
#endif

static void cuda_open(void)
{
    void *library = tegel_cuda_opener("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        snprintf(cuda.fault, sizeof cuda.fault, "there is no NVIDIA driver here: %s", dlerror());
        return;
    }
    bool whole = true;
#define FIND(name, suffix, ...) \
    whole &= (cuda.name = (int (*)(__VA_ARGS__))dlsym(library, #name #suffix)) != NULL;
    CUDA_FUNCTIONS(FIND)
#undef FIND
    int version = 0;
    if (!whole || cuda.cuDriverGetVersion(&version) || version < CUDA_LEAST_VERSION) {
        snprintf(cuda.fault, sizeof cuda.fault,
                 "the NVIDIA driver is too old: it must be one for CUDA 12 or later");
        return;
    }
    int result = cuda.cuInit(0);
    if (result == CUDA_NO_DEVICE)
        snprintf(cuda.fault, sizeof cuda.fault,
                 "the NVIDIA driver finds no card; see nvidia-smi and CUDA_VISIBLE_DEVICES");
    else if (result)
        snprintf(cuda.fault, sizeof cuda.fault,
                 "the NVIDIA driver cannot start: %s (CUDA error %d)", cuda_reason(result), result);
}

/* The pool is told to keep freed memory, or each call would map its scratch afresh. */
static bool cuda_take_first_card(TegelCall *call, void **context)
{
    int device = 0;
    void *pool = NULL;
    return CUDA(cuDeviceGet, &device, 0) && CUDA(cuDevicePrimaryCtxRetain, context, device) &&
           CUDA(cuCtxSetCurrent, *context) && CUDA(cuDeviceGetDefaultMemPool, &pool, device) &&
           CUDA(cuMemPoolSetAttribute, pool, CUDA_POOL_RELEASE_THRESHOLD, &(uint64_t){UINT64_MAX});
}

/* Whether the call can go on, with a context current. */
static bool cuda_ready(TegelCall *call)
{
    if (atomic_load(&call->failed))
        return false;
    if (call->device.context)
        return true;
    pthread_once(&cuda_opened, cuda_open);
    if (cuda.fault[0])
        return cuda_fail(call, TEGEL_FAILED, "%s", cuda.fault);
    return CUDA(cuCtxGetCurrent, &call->device.context) &&
           (call->device.context || cuda_take_first_card(call, &call->device.context));
}

int tegel_cuda_capability(TegelCall *call, int *shared_bytes)
{
    int device = 0, major = 0, minor = 0;
    bool known = cuda_ready(call) && CUDA(cuCtxGetDevice, &device) &&
                 CUDA(cuDeviceGetAttribute, &major, CUDA_CAPABILITY_MAJOR, device) &&
                 CUDA(cuDeviceGetAttribute, &minor, CUDA_CAPABILITY_MINOR, device) &&
                 CUDA(cuDeviceGetAttribute, shared_bytes, CUDA_MOST_SHARED_BYTES, device);
    return known ? 10 * major + minor : 0;
}

/* Memory */

void *tegel_cuda_allocate(TegelCall *call, size_t bytes)
{
    void *device = NULL;
    if (!cuda_ready(call))
        return NULL;
    int result = cuda.cuMemAllocAsync(&device, bytes ? bytes : 1, call->options.cuda_stream);
    if (result == CUDA_OUT_OF_MEMORY)
        cuda_fail(call, TEGEL_NO_MEMORY, "the GPU is out of memory: it cannot give %zu bytes more",
                  bytes);
    return cuda_check(call, "cuMemAllocAsync", result) ? device : NULL;
}

void tegel_cuda_free(TegelCall *call, void *device)
{
    if (device)
        CUDA(cuMemFreeAsync, device, call->options.cuda_stream);
}

void tegel_cuda_upload(TegelCall *call, void *device, const void *host, size_t bytes)
{
    if (bytes && cuda_ready(call))
        CUDA(cuMemcpyHtoDAsync, device, host, bytes, call->options.cuda_stream);
}

void tegel_cuda_download(TegelCall *call, void *host, const void *device, size_t bytes)
{
    if (bytes && cuda_ready(call))
        CUDA(cuMemcpyDtoHAsync, host, device, bytes, call->options.cuda_stream);
    tegel_cuda_wait(call);
}

void tegel_cuda_wait(TegelCall *call)
{
    if (cuda_ready(call))
        CUDA(cuStreamSynchronize, call->options.cuda_stream);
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

static void *cuda_compile(TegelCall *call, const char *ptx)
{
    char log[1024] = "";
    int options[] = {CUDA_JIT_ERROR_LOG, CUDA_JIT_ERROR_LOG_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)}; /* NOLINT(performance-no-int-to-ptr) */
    void *module = NULL;
    int result = cuda.cuModuleLoadDataEx(&module, ptx, 2, options, values);
    if (!result)
        return module;
    int capability = tegel_cuda_capability(call, &(int){0});
    cuda_fail(call, result == CUDA_OUT_OF_MEMORY ? TEGEL_NO_MEMORY : TEGEL_FAILED,
              "this card, an sm_%d, cannot load the kernel: %s (CUDA error %d)%s%s", capability,
              cuda_reason(result), result, *log ? "\n" : "", log);
    return NULL;
}

/* With the lock held. Any context but the current one may have been destroyed, so it is not
 * touched. Nobody is left to hear of a failure. */
static void cuda_unload_retired(unsigned long long current)
{
    for (TegelLoaded **link = &cuda_retired, *loaded; (loaded = *link);) {
        if (loaded->context != current) {
            link = &loaded->next;
            continue;
        }
        cuda.cuCtxSynchronize(); /* its last launch may still be running */
        cuda.cuModuleUnload(loaded->module);
        *link = loaded->next;
        free(loaded);
    }
}

void tegel_cuda_unload(TegelModule *module)
{
    if (!module->loaded)
        return;
    pthread_mutex_lock(&cuda_modules_lock);
    for (TegelLoaded *loaded; (loaded = module->loaded); cuda_retired = loaded) {
        module->loaded = loaded->next;
        loaded->next = cuda_retired;
    }
    void *context = NULL;
    unsigned long long current = 0;
    if (!cuda.cuCtxGetCurrent(&context) && context && !cuda.cuCtxGetId(context, &current))
        cuda_unload_retired(current);
    pthread_mutex_unlock(&cuda_modules_lock);
}

/* A context's id is never used again, as its address may be. */
static void *cuda_load(TegelCall *call, TegelModule *module)
{
    unsigned long long context = 0;
    if (!CUDA(cuCtxGetId, call->device.context, &context))
        return NULL;
    pthread_mutex_lock(&cuda_modules_lock);
    TegelLoaded *loaded = module->loaded;
    while (loaded && loaded->context != context)
        loaded = loaded->next;
    if (!loaded)
        cuda_unload_retired(context);
    void *handle = loaded ? loaded->module : cuda_compile(call, module->ptx);
    if (handle && !loaded && (loaded = malloc(sizeof *loaded))) {
        *loaded = (TegelLoaded){context, handle, module->loaded};
        module->loaded = loaded;
    }
    pthread_mutex_unlock(&cuda_modules_lock);
    return handle;
}

static bool cuda_prepare_report(TegelCall *call, const TegelModule *module)
{
    if (call->device.report || !module->message_count)
        return true;
    size_t bytes = sizeof(int64_t) * (size_t)module->report_words;
    call->device.module = module;
    call->device.report = tegel_cuda_allocate(call, bytes);
    return call->device.report &&
           CUDA(cuMemsetD8Async, call->device.report, 0, bytes, call->options.cuda_stream);
}

int tegel_cuda_launch(TegelCall *call, const TegelLaunch *launch)
{
    if (launch->blocks < 0 || launch->blocks > INT32_MAX)
        cuda_fail(call, TEGEL_FAILED,
                  "a grid of %" PRIu64 " blocks is more than a GPU can launch; use larger tiles",
                  (uint64_t)launch->blocks);
    void *module = launch->blocks && cuda_ready(call) ? cuda_load(call, launch->module) : NULL;
    void *function = NULL;
    launch->parameters[0] = (void *)&call->device.report;
    if (module && cuda_prepare_report(call, launch->module) &&
        CUDA(cuModuleGetFunction, &function, module, launch->name) &&
        (launch->shared_bytes <= CUDA_USUAL_SHARED_BYTES ||
         CUDA(cuFuncSetAttribute, function, CUDA_DYNAMIC_SHARED_BYTES, (int)launch->shared_bytes)))
        CUDA(cuLaunchKernel, function, (unsigned)launch->blocks, 1, 1, (unsigned)launch->threads, 1,
             1, (unsigned)launch->shared_bytes, call->options.cuda_stream, launch->parameters,
             NULL);
    return atomic_load(&call->failed);
}

/* The kernel makes the same test, and copies by other means from an array that has no map. */
void tegel_cuda_describe(TegelCall *call, const TegelBoxes *boxes, void *map)
{
    static const int types[] = {[1] = 0, [2] = 1, [4] = 2, [8] = 4}; /* unsigned, by size */
    uint64_t extents[TEGEL_MAP_RANK] = {0}, strides[TEGEL_MAP_RANK + 1] = {0};
    uint32_t box[TEGEL_MAP_RANK] = {0}, steps[TEGEL_MAP_RANK] = {1, 1, 1, 1, 1};
    bool fits = (uintptr_t)boxes->array % TEGEL_DEVICE_ALIGNMENT == 0;
    for (int i = 0; i < boxes->rank; i++) {
        extents[i] = (uint64_t)boxes->axes[i].extent;
        strides[i] = (uint64_t)boxes->axes[i].stride * (uint64_t)boxes->element_bytes;
        box[i] = (uint32_t)boxes->axes[i].box;
        fits &= extents[i] - 1 < INT32_MAX &&
                (i == 0 || (strides[i] % TEGEL_DEVICE_ALIGNMENT == 0 && strides[i] >> 40 == 0));
    }
    memset(map, 0, TEGEL_MAP_BYTES);
    int swizzle = boxes->swizzle == 128 ? 3 : (int)boxes->swizzle / 32;
    if (fits && cuda_ready(call))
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
