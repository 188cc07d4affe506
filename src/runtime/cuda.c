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
    CUDA_POINTER_MEMORY_TYPE = 2,
    CUDA_POINTER_IS_MANAGED = 8,
    CUDA_POINTER_CARD = 9,
    CUDA_DEVICE_MEMORY = 2,
    CUDA_USUAL_SHARED_BYTES = 48 << 10
};

enum { MOST_CARDS = 256 };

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

/* A driver that is emulated may lack these, and then has no graphs and one card. */
#define CUDA_QUESTIONS(F)                                         \
    F(cuPointerGetAttributes, , unsigned, int *, void **, void *) \
    F(cuStreamIsCapturing, , void *, int *)

static struct {
#define DECLARE(name, suffix, ...) \
    int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    CUDA_FUNCTIONS(DECLARE)
    CUDA_QUESTIONS(DECLARE)
#undef DECLARE
    _Atomic(void *) primaries[MOST_CARDS]; /* the contexts that we have opened, by card */
    char fault[512];                       /* empty if the driver can be used */
} cuda;

static pthread_once_t cuda_opened = PTHREAD_ONCE_INIT;
static pthread_mutex_t cuda_modules_lock = PTHREAD_MUTEX_INITIALIZER;

struct TegelLoaded {
    unsigned long long context;
    void *module;
    bool is_captured; /* a graph may launch it at any time */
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

/* The driver does not survive a fork, and its locks or ours may have been held. */
static void cuda_forbid(void)
{
    strcpy(cuda.fault, "CUDA cannot be used in a process forked from one that had used it; start "
                       "the process afresh, as with Python's \"spawn\"");
}

static void cuda_open(void)
{
    if (cuda.fault[0])
        return;
    pthread_atfork(NULL, NULL, cuda_forbid);
    void *library = tegel_cuda_opener("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        snprintf(cuda.fault, sizeof cuda.fault, "there is no NVIDIA driver here: %s", dlerror());
        return;
    }
    bool whole = true;
#define FIND(name, suffix, ...) \
    whole &= (cuda.name = (int (*)(__VA_ARGS__))dlsym(library, #name #suffix)) != NULL;
    CUDA_QUESTIONS(FIND)
    whole = true;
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

/* Cards and contexts */

/* Whether the call can go on. */
static bool cuda_start(TegelCall *call)
{
    if (atomic_load(&call->failed))
        return false;
    pthread_once(&cuda_opened, cuda_open);
    return !cuda.fault[0] || cuda_fail(call, TEGEL_FAILED, "%s", cuda.fault);
}

/* It is opened once, and again if the program has reset the card. Its pool is told to keep freed
 * memory, or each call would map its scratch afresh. */
static void *cuda_primary_context(TegelCall *call, int card, int device)
{
    void *context = cuda.primaries[card], *pool = NULL;
    if (context && cuda.cuCtxGetId(context, &(unsigned long long){0}) == 0)
        return context;
    if (!CUDA(cuDevicePrimaryCtxRetain, &context, device) ||
        !CUDA(cuDeviceGetDefaultMemPool, &pool, device) ||
        !CUDA(cuMemPoolSetAttribute, pool, CUDA_POOL_RELEASE_THRESHOLD, &(uint64_t){UINT64_MAX}))
        return NULL;
    return cuda.primaries[card] = context;
}

void tegel_cuda_enter(TegelCall *call, int card)
{
    if (card >= MOST_CARDS)
        cuda_fail(call, TEGEL_WRONG_TYPE, "there is no card %d", card);
    if (!cuda_start(call) || !CUDA(cuCtxGetCurrent, &call->device.callers_context))
        return;
    void *context = call->device.context = call->device.callers_context;
    if (context && card < 0)
        return;
    int wanted = 0, current = 0;
    card = card < 0 ? 0 : card;
    if (!CUDA(cuDeviceGet, &wanted, card) ||
        (context && (!CUDA(cuCtxGetDevice, &current) || current == wanted)))
        return;
    context = cuda_primary_context(call, card, wanted);
    if (context && CUDA(cuCtxSetCurrent, context))
        call->device.context = context;
}

void tegel_cuda_leave(TegelCall *call)
{
    if (call->device.context != call->device.callers_context)
        CUDA(cuCtxSetCurrent, call->device.callers_context);
}

/* Whether the call can go on, with a context current. */
static bool cuda_ready(TegelCall *call)
{
    if (!call->device.context)
        tegel_cuda_enter(call, -1);
    return !atomic_load(&call->failed);
}

int tegel_cuda_find_card(TegelCall *call, void *memory)
{
    int questions[] = {CUDA_POINTER_MEMORY_TYPE, CUDA_POINTER_IS_MANAGED, CUDA_POINTER_CARD};
    int type = 0, is_managed = 0, card = -1;
    if (cuda_start(call) && cuda.cuPointerGetAttributes)
        CUDA(cuPointerGetAttributes, 3, questions, (void *[]){&type, &is_managed, &card}, memory);
    return type == CUDA_DEVICE_MEMORY && !is_managed ? card : -1;
}

int tegel_cuda_capability(TegelCall *call, int *shared_bytes)
{
    void *context = NULL;
    int device = 0, major = 0, minor = 0;
    bool known = cuda_start(call) && CUDA(cuCtxGetCurrent, &context) &&
                 (context ? CUDA(cuCtxGetDevice, &device) : CUDA(cuDeviceGet, &device, 0)) &&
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

/* With the lock held, and a context that has not been destroyed. Nobody is left to hear of a
 * failure. */
static void cuda_unload_retired(void *context, void *current)
{
    unsigned long long id = 0;
    if (!cuda_retired || !context || cuda.cuCtxGetId(context, &id))
        return;
    for (TegelLoaded **link = &cuda_retired, *loaded; (loaded = *link);) {
        if (loaded->context != id) {
            link = &loaded->next;
            continue;
        }
        if (!loaded->is_captured && !cuda.cuCtxSetCurrent(context)) {
            cuda.cuCtxSynchronize(); /* its last launch may still be running */
            cuda.cuModuleUnload(loaded->module);
            cuda.cuCtxSetCurrent(current);
        }
        *link = loaded->next;
        free(loaded);
    }
}

void tegel_cuda_unload(TegelModule *module)
{
    void *current = NULL;
    if (!module->loaded || cuda.fault[0] || cuda.cuCtxGetCurrent(&current))
        return;
    pthread_mutex_lock(&cuda_modules_lock);
    for (TegelLoaded *loaded; (loaded = module->loaded); cuda_retired = loaded) {
        module->loaded = loaded->next;
        loaded->next = cuda_retired;
    }
    cuda_unload_retired(current, current);
    for (int card = 0; card < MOST_CARDS; card++)
        cuda_unload_retired(cuda.primaries[card], current);
    pthread_mutex_unlock(&cuda_modules_lock);
}

/* A context's id is never used again, as its address may be. */
static void *cuda_load(TegelCall *call, TegelModule *module)
{
    unsigned long long context = 0;
    int is_capturing = 0;
    if (!CUDA(cuCtxGetId, call->device.context, &context) ||
        (call->options.cuda_stream && cuda.cuStreamIsCapturing &&
         !CUDA(cuStreamIsCapturing, call->options.cuda_stream, &is_capturing)))
        return NULL;
    pthread_mutex_lock(&cuda_modules_lock);
    TegelLoaded *loaded = module->loaded;
    while (loaded && loaded->context != context)
        loaded = loaded->next;
    if (!loaded && !is_capturing)
        cuda_unload_retired(call->device.context, call->device.context);
    void *handle = loaded ? loaded->module : cuda_compile(call, module->ptx);
    if (handle && !loaded && (loaded = malloc(sizeof *loaded))) {
        *loaded = (TegelLoaded){context, handle, .next = module->loaded};
        module->loaded = loaded;
    }
    if (loaded && is_capturing)
        loaded->is_captured = true;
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
