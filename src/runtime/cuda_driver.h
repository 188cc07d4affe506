/* The functions of NVIDIA's driver, and what the runtime knows of each context. Only the runtime's
 * own cuda files include this. */
#pragma once

#include "runtime/cuda.h"

enum { CUDA_OUT_OF_MEMORY = 2, CUDA_MOST_CARDS = 256 };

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
    F(cuCtxSynchronize, , void)                                                                    \
    F(cuStreamSynchronize, , void *)

/* A driver that is emulated may lack these, and then has no graphs and one card. */
#define CUDA_OPTIONAL_FUNCTIONS(F)                                \
    F(cuPointerGetAttributes, , unsigned, int *, void **, void *) \
    F(cuStreamIsCapturing, , void *, int *)                       \
    F(cuThreadExchangeStreamCaptureMode, , int *)

typedef struct {
#define DECLARE(name, suffix, ...) \
    int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    CUDA_FUNCTIONS(DECLARE)
    CUDA_OPTIONAL_FUNCTIONS(DECLARE)
#undef DECLARE
    _Atomic(void *) primaries[CUDA_MOST_CARDS]; /* the contexts that we have opened, by card */
    char fault[512];                            /* empty if the driver can be used */
} TegelDriver;

TEGEL_RUNTIME extern TegelDriver tegel_driver;

/* A context that some call has run in. These are never freed. */
struct TegelContext {
    unsigned long long id; /* which is never used again, as the context's address may be */
    int card, device;
    atomic_bool pool_keeps_memory;
    TegelContext *next;
};

/* Fails the call, unless it has failed already. Returns false. */
__attribute__((format(printf, 3, 4))) TEGEL_RUNTIME bool
tegel_cuda_fail(TegelCall *call, int status, const char *format, ...);
TEGEL_RUNTIME const char *tegel_cuda_reason(int result);
TEGEL_RUNTIME bool tegel_cuda_check(TegelCall *call, const char *name, int result);

/* Calls the driver, and says whether that went well. */
#define CUDA(name, ...) tegel_cuda_check(call, #name, tegel_driver.name(__VA_ARGS__))

/* While any thread captures a CUDA graph, the driver breaks that capture at any call that might
 * wait, unless the calling thread is relaxed. These two go around such calls. */
TEGEL_RUNTIME int tegel_cuda_relax(void);
TEGEL_RUNTIME void tegel_cuda_restore(int mode);

/* Whether the call can go on, with a context current. */
TEGEL_RUNTIME bool tegel_cuda_ready(TegelCall *call);

/* The launch's function in the call's context, loaded if need be; or NULL, with the call failed. */
TEGEL_RUNTIME void *tegel_cuda_function(TegelCall *call, const TegelLaunch *launch);
