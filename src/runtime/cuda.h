/* NVIDIA's driver, found by dlopen when it is first needed, so that nothing has to be linked to it.
 * Work goes to the calling thread's context, which tegel_cuda_enter moves to the arrays' card. */
#pragma once

#include "runtime/runtime.h"

enum { TEGEL_DEVICE_ALIGNMENT = 16, TEGEL_MAP_BYTES = 128, TEGEL_MAP_RANK = 5 };

typedef struct TegelLoaded TegelLoaded;

/* Generated code lays these three out, a word for each field. */

struct TegelModule {
    const char *ptx;
    const char *const *messages; /* a report's first word numbers them from 1 */
    int64_t message_count, report_words;
    _Atomic(TegelLoaded *) loaded; /* in each context so far */
};

struct TegelLaunch {
    TegelModule *module;
    const char *name;
    int64_t blocks, threads, shared_bytes;
    void **parameters; /* the first is left for the runtime */
};

/* An array that boxes are copied from. */
struct TegelBoxes {
    void *array;
    int64_t element_bytes, swizzle, rank;
    struct {
        int64_t extent, stride, box;
    } axes[TEGEL_MAP_RANK]; /* the fastest first */
};

/* This is dlopen. Only a library for a GPU sets it, since the very mention of that function makes a
 * static link warn. */
TEGEL_RUNTIME extern void *(*tegel_cuda_opener)(const char *name, int flags);

/* The parts of a TegelCall. */
TEGEL_RUNTIME int tegel_cuda_launch(TegelCall *call, const TegelLaunch *launch);
TEGEL_RUNTIME void tegel_cuda_describe(TegelCall *call, const TegelBoxes *boxes, void *map);
TEGEL_RUNTIME void *tegel_cuda_scratch(TegelCall *call, int64_t bytes);
/* Ends a call. It waits for the card only if the kernel has checks that may have failed there. */
TEGEL_RUNTIME void tegel_cuda_end(TegelCall *call);

/* For a kernel that will not be called again. Unloads its code from each
 * context that is this thread's or that we opened; from any other, when that next loads or unloads
 * a kernel. Code that a CUDA graph has captured stays. */
TEGEL_RUNTIME void tegel_cuda_unload(TegelModule *module);

/* These need only the call's `message`, and do nothing once it has failed. */

/* Until tegel_cuda_leave, gives the thread a context on this card: its own if that is there, and
 * else the card's primary one. A negative card is the thread's own, or else the first. */
TEGEL_RUNTIME void tegel_cuda_enter(TegelCall *call, int card);
TEGEL_RUNTIME void tegel_cuda_leave(TegelCall *call);
/* The card whose memory this is; -1 if it is no one card's. */
TEGEL_RUNTIME int tegel_cuda_find_card(TegelCall *call, void *memory);
/* Of the thread's card or else the first, with no context made: 80 for sm_80, and 0 if the call
 * fails. Also finds how much shared memory a block may have. */
TEGEL_RUNTIME int tegel_cuda_capability(TegelCall *call, int *shared_bytes);
TEGEL_RUNTIME void *tegel_cuda_allocate(TegelCall *call, size_t bytes);
TEGEL_RUNTIME void tegel_cuda_upload(TegelCall *call, void *device, const void *host, size_t bytes);
TEGEL_RUNTIME void tegel_cuda_download(TegelCall *call, void *host, const void *device,
                                       size_t bytes);
TEGEL_RUNTIME void tegel_cuda_wait(TegelCall *call);
TEGEL_RUNTIME void tegel_cuda_wait_for_all(TegelCall *call); /* of the context's streams */
/* This one works on a failed call too. */
TEGEL_RUNTIME void tegel_cuda_free(TegelCall *call, void *device);
