/* What a compiled kernel needs around it: threads, scratch memory and a way to fail. This folder
 * uses only libc and pthreads, because a copy of it goes into every generated library. */
#pragma once

#include "runtime/public.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Weak, so that kernels linked into one program share one runtime, and so one pool of threads. */
#ifdef TEGEL_IN_LIBRARY
#define TEGEL_RUNTIME __attribute__((weak))
#else
#define TEGEL_RUNTIME
#endif

enum {
    TEGEL_MESSAGE_SIZE = 4096,
    TEGEL_MAX_THREADS = 1024,
    TEGEL_SCRATCH_ALIGNMENT = 64,
    TEGEL_SCRATCH_SLACK = 8192 /* bytes that may be read past the end of scratch */
};

typedef struct TegelCall TegelCall;
typedef struct TegelBoxes TegelBoxes;
typedef struct TegelContext TegelContext;
typedef struct TegelLaunch TegelLaunch;
typedef struct TegelModule TegelModule;
typedef struct TegelScratch TegelScratch;

/* A compiled kernel. Each argument is an array's address, or the address of a param's or size's
 * value, stored as an element of its type is. */
typedef void TegelEntry(TegelCall *call, void *const *arguments);
/* One iteration of a parallel loop. No two that run at once have the same `worker`. */
typedef void TegelTask(TegelCall *call, void *captures, int64_t task, int64_t worker);

/* One call of a kernel. Generated code reaches the runtime only through this, so it has no symbols
 * to resolve. */
struct TegelCall {
    /* Runs tasks [0, count), and returns nonzero if the call has failed. */
    int (*parallel)(TegelCall *call, TegelTask *task, void *captures, int64_t count);
    /* Memory that lasts until the call ends; or NULL, having failed the call. */
    void *(*scratch)(TegelCall *call, int64_t bytes);
    /* Fails the call. Each %d in `format` is the next value, and %% is %. The first report wins. */
    void (*report)(TegelCall *call, const char *format, const int64_t *values);
    int64_t workers;
    /* For a GPU: `scratch` in its memory, the making of a tensor map, and like `parallel`
     * a launch. */
    void *(*device_scratch)(TegelCall *call, int64_t bytes);
    void (*describe)(TegelCall *call, const TegelBoxes *boxes, void *map);
    int (*launch)(TegelCall *call, const TegelLaunch *launch);
    /* For step loops: nonzero if the call has failed or is asked to stop; and a copy from a GPU. */
    int (*stopped)(TegelCall *call);
    void (*download)(TegelCall *call, void *host, const void *device, size_t bytes);

    atomic_int failed; /* the status */
    char *message;
    _Atomic(TegelScratch *) blocks;
    TegelOptions options;
    pthread_t caller; /* the only thread that asks `should_stop` */
    struct {
        void *current, *callers; /* contexts, as the driver knows them */
        TegelContext *context;   /* NULL until the call has entered one */
        bool is_capturing;       /* its stream's work goes into a CUDA graph */
        void *scratch, *report;
        const TegelModule *module; /* that may report */
    } device;
};

/* Calls a kernel on up to `threads` threads, or if that is 0 on tegel_default_threads(). Returns 0,
 * or a status with the reason in `message`, which has TEGEL_MESSAGE_SIZE bytes. */
TEGEL_RUNTIME int tegel_run(TegelEntry *entry, void *const *arguments, int threads, char *message);
/* The same in two steps, between which the call may get options from tegel_options_read. */
TEGEL_RUNTIME void tegel_call_begin(TegelCall *call, char *message);
TEGEL_RUNTIME int tegel_run_with(TegelEntry *entry, void *const *arguments, TegelCall *call);
/* How many threads a call with these options may use. */
TEGEL_RUNTIME int64_t tegel_workers(const TegelOptions *options);

/* TEGEL_THREADS, else the cores that the process may use, within its CPU quota. Read once. */
TEGEL_RUNTIME int tegel_default_threads(void);
/* The tightest quota on the process's control groups and their parents, rounded up to whole cores;
 * TEGEL_MAX_THREADS if there is none. `process` is its folder in /proc. */
TEGEL_RUNTIME int tegel_cpu_quota(const char *process);

/* The parts of a TegelCall. */
TEGEL_RUNTIME int tegel_parallel(TegelCall *call, TegelTask *task, void *captures, int64_t count);
TEGEL_RUNTIME void *tegel_scratch(TegelCall *call, int64_t bytes);
TEGEL_RUNTIME void tegel_report(TegelCall *call, const char *format, const int64_t *values);
/* Like tegel_report, with another status than TEGEL_FAILED. */
TEGEL_RUNTIME void tegel_fail(TegelCall *call, int status, const char *format,
                              const int64_t *values);
/* Aligned memory for `free`, in huge pages if it is large; or NULL. */
TEGEL_RUNTIME void *tegel_memory_allocate(size_t bytes, size_t alignment);
/* Ends the life of a call's scratch. This thread keeps the memory for its next call. */
TEGEL_RUNTIME void tegel_scratch_release(TegelCall *call);

/* options.c */

/* `given` may be NULL. Returns a status. */
TEGEL_RUNTIME int tegel_options_read(const TegelOptions *given, TegelOptions *options,
                                     char *message);
/* Aligned memory off the front of their scratch, or NULL unless `slack` bytes would be left. */
TEGEL_RUNTIME void *tegel_options_take(TegelOptions *options, int64_t bytes, int64_t slack);
/* The `scratch` of a TegelCall whose options have some. */
TEGEL_RUNTIME void *tegel_borrow_scratch(TegelCall *call, int64_t bytes);
/* The bytes that an entry which only asks for scratch needs, with slack; negative if
 * past reason. */
TEGEL_RUNTIME int64_t tegel_measure_scratch(TegelEntry *entry, void *const *arguments,
                                            const TegelOptions *options);
