/* A kernel's PTX in each context: loaded at its first launch, and unloaded when the kernel is
 * freed. A launch that has been made before takes no lock, and asks the driver nothing. */
#include "runtime/cuda_driver.h"

#include <pthread.h>
#include <stdlib.h>

/* The driver's own numbers. */
enum {
    CUDA_JIT_ERROR_LOG = 5,
    CUDA_JIT_ERROR_LOG_BYTES = 6,
    CUDA_DYNAMIC_SHARED_BYTES = 8,
    CUDA_USUAL_SHARED_BYTES = 48 << 10
};

typedef struct LoadedFunction {
    const char *name; /* known by its address */
    void *handle;
    struct LoadedFunction *next;
} LoadedFunction;

struct TegelLoaded {
    unsigned long long context;
    pthread_mutex_t loading; /* the driver may take seconds, so other kernels must not wait */
    void *module;
    _Atomic(LoadedFunction *) functions;
    atomic_bool is_captured; /* a graph may launch it at any time */
    TegelLoaded *next;
};

/* Held only to change the lists of TegelLoaded, and never across a call of the driver. */
static pthread_mutex_t cuda_lists_lock = PTHREAD_MUTEX_INITIALIZER;
/* Modules whose kernels are gone, each waiting for its context to be current. */
static TegelLoaded *cuda_retired;

/* Unloading */

static TegelLoaded *cuda_take_retired(unsigned long long context)
{
    pthread_mutex_lock(&cuda_lists_lock);
    TegelLoaded **link = &cuda_retired;
    while (*link && (*link)->context != context)
        link = &(*link)->next;
    TegelLoaded *loaded = *link;
    if (loaded)
        *link = loaded->next;
    pthread_mutex_unlock(&cuda_lists_lock);
    return loaded;
}

/* The driver itself waits for a module's last launch. To synchronise the context first would break
 * any graph that is being captured in it. Nobody is left to hear of a failure. */
static void cuda_unload_retired(void *context, void *current)
{
    unsigned long long id = 0;
    if (!context || tegel_driver.cuCtxGetId(context, &id))
        return;
    for (TegelLoaded *loaded; (loaded = cuda_take_retired(id)); free(loaded)) {
        if (loaded->module && !loaded->is_captured && !tegel_driver.cuCtxSetCurrent(context)) {
            tegel_driver.cuModuleUnload(loaded->module);
            tegel_driver.cuCtxSetCurrent(current);
        }
        for (LoadedFunction *function; (function = loaded->functions); free(function))
            loaded->functions = function->next;
        pthread_mutex_destroy(&loaded->loading);
    }
}

void tegel_cuda_unload(TegelModule *module)
{
    void *current = NULL;
    if (!module->loaded || tegel_driver.fault[0] || tegel_driver.cuCtxGetCurrent(&current))
        return;
    pthread_mutex_lock(&cuda_lists_lock);
    for (TegelLoaded *loaded; (loaded = module->loaded); cuda_retired = loaded) {
        module->loaded = loaded->next;
        loaded->next = cuda_retired;
    }
    pthread_mutex_unlock(&cuda_lists_lock);
    int mode = tegel_cuda_relax();
    cuda_unload_retired(current, current);
    for (int card = 0; card < CUDA_MOST_CARDS; card++)
        cuda_unload_retired(tegel_driver.primaries[card], current);
    tegel_cuda_restore(mode);
}

/* Loading */

static void *cuda_compile(TegelCall *call, const char *ptx)
{
    char log[1024] = "";
    int options[] = {CUDA_JIT_ERROR_LOG, CUDA_JIT_ERROR_LOG_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)}; /* NOLINT(performance-no-int-to-ptr) */
    void *module = NULL;
    cuda_unload_retired(call->device.current, call->device.current);
    int result = tegel_driver.cuModuleLoadDataEx(&module, ptx, 2, options, values);
    if (!result)
        return module;
    int capability = tegel_cuda_capability(call, &(int){0});
    tegel_cuda_fail(call, result == CUDA_OUT_OF_MEMORY ? TEGEL_NO_MEMORY : TEGEL_FAILED,
                    "this card, an sm_%d, cannot load the kernel: %s (CUDA error %d)%s%s",
                    capability, tegel_cuda_reason(result), result, *log ? "\n" : "", log);
    return NULL;
}

static TegelLoaded *cuda_find_loaded(TegelModule *module, unsigned long long context)
{
    TegelLoaded *loaded = module->loaded;
    while (loaded && loaded->context != context)
        loaded = loaded->next;
    return loaded;
}

static TegelLoaded *cuda_add_loaded(TegelModule *module, unsigned long long context)
{
    pthread_mutex_lock(&cuda_lists_lock);
    TegelLoaded *loaded = cuda_find_loaded(module, context);
    if (!loaded && (loaded = malloc(sizeof *loaded))) {
        *loaded = (TegelLoaded){context, PTHREAD_MUTEX_INITIALIZER, .next = module->loaded};
        module->loaded = loaded;
    }
    pthread_mutex_unlock(&cuda_lists_lock);
    return loaded;
}

static void *cuda_find_function(TegelLoaded *loaded, const char *name)
{
    const LoadedFunction *function = loaded->functions;
    while (function && function->name != name)
        function = function->next;
    return function ? function->handle : NULL;
}

static bool cuda_allow_shared(TegelCall *call, void *function, int64_t bytes)
{
    int most = 0, capability = 0;
    if (bytes <= CUDA_USUAL_SHARED_BYTES || !(capability = tegel_cuda_capability(call, &most)))
        return !atomic_load(&call->failed);
    if (bytes > most)
        return tegel_cuda_fail(call, TEGEL_FAILED,
                               "the kernel needs %d bytes of shared memory, and a block on this "
                               "card, an sm_%d, has %d; compile it for this card",
                               (int)bytes, capability, most);
    return CUDA(cuFuncSetAttribute, function, CUDA_DYNAMIC_SHARED_BYTES, (int)bytes);
}

/* With `loading` held. */
static void *cuda_add_function(TegelCall *call, TegelLoaded *loaded, const TegelLaunch *launch)
{
    void *handle = cuda_find_function(loaded, launch->name);
    if (handle)
        return handle;
    if (!loaded->module && !(loaded->module = cuda_compile(call, launch->module->ptx)))
        return NULL;
    if (!CUDA(cuModuleGetFunction, &handle, loaded->module, launch->name) ||
        !cuda_allow_shared(call, handle, launch->shared_bytes))
        return NULL;
    LoadedFunction *function = malloc(sizeof *function);
    if (function) {
        *function = (LoadedFunction){launch->name, handle, loaded->functions};
        loaded->functions = function;
    }
    return handle;
}

void *tegel_cuda_function(TegelCall *call, const TegelLaunch *launch)
{
    unsigned long long context = call->device.context->id;
    TegelLoaded *loaded = cuda_find_loaded(launch->module, context);
    if (!loaded && !(loaded = cuda_add_loaded(launch->module, context))) {
        tegel_cuda_fail(call, TEGEL_NO_MEMORY, "out of memory");
        return NULL;
    }
    if (call->device.is_capturing)
        loaded->is_captured = true;
    void *handle = cuda_find_function(loaded, launch->name);
    if (handle)
        return handle;
    int mode = tegel_cuda_relax();
    pthread_mutex_lock(&loaded->loading);
    handle = cuda_add_function(call, loaded, launch);
    pthread_mutex_unlock(&loaded->loading);
    tegel_cuda_restore(mode);
    return handle;
}
