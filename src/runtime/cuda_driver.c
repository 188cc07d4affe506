/* Opens NVIDIA's driver, and moves a thread to the card that a call is for. */
#include "runtime/cuda_driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The driver's own numbers. */
enum {
    CUDA_NO_DEVICE = 100,
    CUDA_WOULD_JOIN_CAPTURE = 906,
    CUDA_LEAST_VERSION = 12000,
    CUDA_CAPABILITY_MAJOR = 75,
    CUDA_CAPABILITY_MINOR = 76,
    CUDA_MOST_SHARED_BYTES = 97,
    CUDA_POINTER_MEMORY_TYPE = 2,
    CUDA_POINTER_IS_MANAGED = 8,
    CUDA_POINTER_CARD = 9,
    CUDA_DEVICE_MEMORY = 2,
    CUDA_CAPTURE_RELAXED = 2
};

TegelDriver tegel_driver = {0};

#ifdef TEGEL_IN_LIBRARY
void *(*tegel_cuda_opener)(const char *name, int flags) = NULL;
#else
void *(*tegel_cuda_opener)(const char *name, int flags) = dlopen;
#endif

static pthread_once_t cuda_opened = PTHREAD_ONCE_INIT;
static _Atomic(TegelContext *) cuda_contexts;

bool tegel_cuda_fail(TegelCall *call, int status, const char *format, ...)
{
    if (!atomic_compare_exchange_strong(&call->failed, &(int){TEGEL_OK}, status))
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->message, TEGEL_MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

const char *tegel_cuda_reason(int result)
{
    const char *reason = NULL;
    bool known = tegel_driver.cuGetErrorString(result, &reason) == 0 && reason;
    return known ? reason : "an unknown error";
}

bool tegel_cuda_check(TegelCall *call, const char *name, int result)
{
    return result == 0 ||
           tegel_cuda_fail(call, result == CUDA_OUT_OF_MEMORY ? TEGEL_NO_MEMORY : TEGEL_FAILED,
                           "the GPU failed in %s: %s (CUDA error %d)", name,
                           tegel_cuda_reason(result), result);
}

/* The driver does not survive a fork, and its locks or ours may have been held. */
static void cuda_forbid(void)
{
    strcpy(tegel_driver.fault,
           "CUDA cannot be used in a process forked from one that had used it; start the process "
           "afresh, as with Python's \"spawn\"");
}

static void cuda_open(void)
{
    TegelDriver *cuda = &tegel_driver;
    if (cuda->fault[0])
        return;
    pthread_atfork(NULL, NULL, cuda_forbid);
    void *library = tegel_cuda_opener("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        snprintf(cuda->fault, sizeof cuda->fault, "there is no NVIDIA driver here: %s", dlerror());
        return;
    }
    bool whole = true;
#define FIND(name, suffix, ...) \
    whole &= (cuda->name = (int (*)(__VA_ARGS__))dlsym(library, #name #suffix)) != NULL;
    CUDA_OPTIONAL_FUNCTIONS(FIND)
    whole = true;
    CUDA_FUNCTIONS(FIND)
#undef FIND
    int version = 0;
    if (!whole || cuda->cuDriverGetVersion(&version) || version < CUDA_LEAST_VERSION) {
        snprintf(cuda->fault, sizeof cuda->fault,
                 "the NVIDIA driver is too old: it must be one for CUDA 12 or later");
        return;
    }
    int result = cuda->cuInit(0);
    if (result == CUDA_NO_DEVICE)
        snprintf(cuda->fault, sizeof cuda->fault,
                 "the NVIDIA driver finds no card; see nvidia-smi and CUDA_VISIBLE_DEVICES");
    else if (result)
        snprintf(cuda->fault, sizeof cuda->fault,
                 "the NVIDIA driver cannot start: %s (CUDA error %d)", tegel_cuda_reason(result),
                 result);
}

/* Whether the call can go on. */
static bool cuda_start(TegelCall *call)
{
    if (atomic_load(&call->failed))
        return false;
    pthread_once(&cuda_opened, cuda_open);
    return !tegel_driver.fault[0] || tegel_cuda_fail(call, TEGEL_FAILED, "%s", tegel_driver.fault);
}

int tegel_cuda_relax(void)
{
    int mode = CUDA_CAPTURE_RELAXED;
    if (tegel_driver.cuThreadExchangeStreamCaptureMode)
        tegel_driver.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void tegel_cuda_restore(int mode)
{
    if (tegel_driver.cuThreadExchangeStreamCaptureMode)
        tegel_driver.cuThreadExchangeStreamCaptureMode(&mode);
}

/* Cards and contexts */

/* Of the current context. Two threads that meet it at once may each add it, which does no harm. */
static TegelContext *cuda_identify(TegelCall *call, void *handle)
{
    TegelContext fresh = {.card = -1}, *context = cuda_contexts;
    if (!CUDA(cuCtxGetId, handle, &fresh.id))
        return NULL;
    while (context && context->id != fresh.id)
        context = context->next;
    if (context || !CUDA(cuCtxGetDevice, &fresh.device))
        return context;
    for (int device = ~fresh.device; device != fresh.device;)
        if (!CUDA(cuDeviceGet, &device, ++fresh.card))
            return NULL;
    if (!(context = malloc(sizeof *context))) {
        tegel_cuda_fail(call, TEGEL_NO_MEMORY, "out of memory");
        return NULL;
    }
    *context = fresh;
    while (!atomic_compare_exchange_weak(&cuda_contexts, &context->next, context)) {
    }
    return context;
}

/* It is opened once, and again if the program has reset the card. */
static void *cuda_primary_context(TegelCall *call, int card)
{
    void *handle = tegel_driver.primaries[card];
    if (handle && tegel_driver.cuCtxGetId(handle, &(unsigned long long){0}) == 0)
        return handle;
    int device = 0;
    if (!CUDA(cuDeviceGet, &device, card) || !CUDA(cuDevicePrimaryCtxRetain, &handle, device))
        return NULL;
    return tegel_driver.primaries[card] = handle;
}

static void cuda_ask_capture(TegelCall *call)
{
    int status = 0;
    int result = tegel_driver.cuStreamIsCapturing(call->options.cuda_stream, &status);
    if (result == CUDA_WOULD_JOIN_CAPTURE)
        tegel_cuda_fail(call, TEGEL_WRONG_VALUE,
                        "work on the default stream would break the CUDA graph that another stream "
                        "is capturing; give the call a stream");
    call->device.is_capturing = tegel_cuda_check(call, "cuStreamIsCapturing", result) && status;
}

void tegel_cuda_enter(TegelCall *call, int card)
{
    if (card >= CUDA_MOST_CARDS)
        tegel_cuda_fail(call, TEGEL_WRONG_TYPE, "there is no card %d", card);
    if (!cuda_start(call) || !CUDA(cuCtxGetCurrent, &call->device.callers))
        return;
    void *handle = call->device.current = call->device.callers;
    TegelContext *context = handle ? cuda_identify(call, handle) : NULL;
    if (!handle || (context && card >= 0 && card != context->card)) {
        handle = cuda_primary_context(call, card < 0 ? 0 : card);
        if (!handle || !CUDA(cuCtxSetCurrent, handle))
            return;
        call->device.current = handle;
        context = cuda_identify(call, handle);
    }
    call->device.context = context;
    if (context && tegel_driver.cuStreamIsCapturing)
        cuda_ask_capture(call);
}

void tegel_cuda_leave(TegelCall *call)
{
    if (call->device.current != call->device.callers)
        CUDA(cuCtxSetCurrent, call->device.callers);
}

bool tegel_cuda_ready(TegelCall *call)
{
    if (!call->device.context)
        tegel_cuda_enter(call, -1);
    return !atomic_load(&call->failed);
}

int tegel_cuda_find_card(TegelCall *call, void *memory)
{
    int questions[] = {CUDA_POINTER_MEMORY_TYPE, CUDA_POINTER_IS_MANAGED, CUDA_POINTER_CARD};
    int type = 0, is_managed = 0, card = -1;
    if (cuda_start(call) && tegel_driver.cuPointerGetAttributes)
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
