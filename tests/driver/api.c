/* A libcuda.so.1 for the tests, which interprets PTX. Work is done at once, whatever its stream.
 * There are four cards, and each has one context, whose handle is the card's number plus one.
 *
 * These settings come from the environment, and may change between calls:
 *
 *   DRIVER_CARD         the cards' capability; 90 by default
 *   DRIVER_CURRENT      the card that the first thread starts on; none by default
 *   DRIVER_VERSION      the driver's own
 *   DRIVER_LOG          a file that gets a line for each call, and the counts of each launch
 *   DRIVER_HOST_MEMORY  if 1, a kernel may use memory that the driver did not allocate
 *   DRIVER_FAILING      a function that fails, with DRIVER_RESULT or else 999
 *   DRIVER_CAPTURING    the handle of a stream that is capturing a graph; its launches do not run
 *   DRIVER_BLOCKING     if 1, that stream is one that the default stream waits for
 *   DRIVER_FILTER       a shell command that gets each module's PTX, and prints what to load
 */
#include "base/text.h"
#include "driver/machine.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    INVALID_PTX = 218,
    NOT_FOUND = 500,
    LAUNCH_FAILED = 719,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_IMPLICIT = 906,
    MADE_UP = 999
};

enum { CARDS = 4, CAPTURE_RELAXED = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local intptr_t current;
static _Thread_local int capture_mode;
static char launch_fault[1024]; /* after one, no more work is done */

static int setting(const char *name, int usual)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : usual;
}

__attribute__((constructor)) static void start(void)
{
    current = setting("DRIVER_CURRENT", -1) + 1;
}

PRINTF(1, 2) static void log_line(const char *format, ...)
{
    const char *path = getenv("DRIVER_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(log, format, arguments);
    va_end(arguments);
    fputc('\n', log);
    fclose(log);
}

static int card(void)
{
    return (int)current - 1;
}

static int most_shared_bytes(void)
{
    int capability = setting("DRIVER_CARD", 90);
    return (capability == 80 ? 163 : capability == 90 || capability == 100 ? 227 : 99) << 10;
}

static bool is_capturing(intptr_t stream)
{
    return stream && stream == setting("DRIVER_CAPTURING", 0);
}

static int break_capture(void)
{
    log_line("broke the capture");
    return CAPTURE_UNSUPPORTED;
}

typedef enum { ANY_TIME, IN_CONTEXT, UNSAFE_IN_CAPTURE } Need;

static int begin(const char *name, Need need)
{
    const char *failing = getenv("DRIVER_FAILING");
    pthread_mutex_lock(&lock);
    log_line("%s", name);
    if (failing && strcmp(failing, name) == 0)
        return setting("DRIVER_RESULT", MADE_UP);
    if (need >= IN_CONTEXT && !current)
        return INVALID_CONTEXT;
    bool breaks = need == UNSAFE_IN_CAPTURE && setting("DRIVER_CAPTURING", 0);
    return breaks && capture_mode != CAPTURE_RELAXED ? break_capture() : 0;
}

static void end(const int *refusal)
{
    (void)refusal;
    pthread_mutex_unlock(&lock);
}

/* Holds the lock until the function returns, which it does here if the call is refused. */
#define BEGIN(need)                                                    \
    __attribute__((cleanup(end))) int refusal = begin(__func__, need); \
    if (refusal)                                                       \
    return refusal

#define FUNCTION(name, ...)                                       \
    __attribute__((visibility("default"))) int name(__VA_ARGS__); \
    int name(__VA_ARGS__)

/* NOLINTBEGIN(readability-identifier-naming) */

FUNCTION(cuGetErrorString, int result, const char **text)
{
    *text = result == LAUNCH_FAILED   ? launch_fault
            : result == OUT_OF_MEMORY ? "out of memory"
            : result == MADE_UP       ? "a made-up fault"
                                      : "the tests' driver refuses";
    return 0;
}

FUNCTION(cuDriverGetVersion, int *version)
{
    *version = setting("DRIVER_VERSION", 12040);
    return 0;
}

FUNCTION(cuInit, unsigned flags)
{
    BEGIN(ANY_TIME);
    return flags ? INVALID_VALUE : 0;
}

/* Cards and contexts */

FUNCTION(cuDeviceGet, int *device, int number)
{
    BEGIN(ANY_TIME);
    *device = number;
    return number >= 0 && number < CARDS ? 0 : INVALID_DEVICE;
}

FUNCTION(cuDeviceGetAttribute, int *value, int which, int device)
{
    enum { MAJOR = 75, MINOR = 76, MOST_SHARED_BYTES = 97 };
    BEGIN(ANY_TIME);
    log_line("asked card %d", device);
    int capability = setting("DRIVER_CARD", 90);
    *value = which == MAJOR   ? capability / 10
             : which == MINOR ? capability % 10
                              : most_shared_bytes();
    return which == MAJOR || which == MINOR || which == MOST_SHARED_BYTES ? 0 : INVALID_VALUE;
}

FUNCTION(cuDevicePrimaryCtxRetain, intptr_t *context, int device)
{
    BEGIN(ANY_TIME);
    log_line("opened card %d", device);
    *context = device + 1;
    return 0;
}

FUNCTION(cuCtxGetCurrent, intptr_t *context)
{
    BEGIN(ANY_TIME);
    *context = current;
    return 0;
}

FUNCTION(cuCtxSetCurrent, intptr_t context)
{
    BEGIN(ANY_TIME);
    current = context;
    return 0;
}

FUNCTION(cuCtxGetDevice, int *device)
{
    BEGIN(IN_CONTEXT);
    *device = card();
    return 0;
}

FUNCTION(cuCtxGetId, intptr_t context, unsigned long long *id)
{
    BEGIN(ANY_TIME);
    *id = (unsigned long long)context;
    return 0;
}

/* Streams */

FUNCTION(cuStreamIsCapturing, intptr_t stream, int *status)
{
    BEGIN(IN_CONTEXT);
    *status = is_capturing(stream);
    return !stream && setting("DRIVER_BLOCKING", 0) ? CAPTURE_IMPLICIT : 0;
}

FUNCTION(cuThreadExchangeStreamCaptureMode, int *mode)
{
    int before = capture_mode;
    capture_mode = *mode;
    *mode = before;
    return 0;
}

FUNCTION(cuCtxSynchronize, void)
{
    BEGIN(UNSAFE_IN_CAPTURE);
    log_line("waited card %d", card());
    return 0;
}

FUNCTION(cuStreamSynchronize, intptr_t stream)
{
    BEGIN(UNSAFE_IN_CAPTURE);
    log_line("waited card %d", card());
    return is_capturing(stream) ? break_capture() : launch_fault[0] ? LAUNCH_FAILED : 0;
}

/* Memory */

FUNCTION(cuDeviceGetDefaultMemPool, intptr_t *pool, int device)
{
    BEGIN(ANY_TIME);
    *pool = device + 1;
    return 0;
}

FUNCTION(cuMemPoolSetAttribute, intptr_t pool, int which, const uint64_t *value)
{
    enum { RELEASE_THRESHOLD = 4 };
    BEGIN(UNSAFE_IN_CAPTURE);
    log_line("pool %d keeps %" PRIu64 " bytes", (int)pool - 1, *value);
    return which == RELEASE_THRESHOLD ? 0 : INVALID_VALUE;
}

FUNCTION(cuMemAllocAsync, void **memory, size_t bytes, intptr_t stream)
{
    BEGIN(is_capturing(stream) ? IN_CONTEXT : UNSAFE_IN_CAPTURE);
    log_line("allocated card %d", card());
    return (*memory = global_allocate(bytes, card())) ? 0 : OUT_OF_MEMORY;
}

FUNCTION(cuMemFreeAsync, void *memory, intptr_t stream)
{
    BEGIN(is_capturing(stream) ? IN_CONTEXT : UNSAFE_IN_CAPTURE);
    return global_free(memory) ? 0 : INVALID_VALUE;
}

FUNCTION(cuMemsetD8Async, void *to, unsigned char value, size_t bytes, intptr_t stream)
{
    BEGIN(IN_CONTEXT);
    if (!global_holds(to, bytes))
        return INVALID_VALUE;
    memset(to, value, is_capturing(stream) ? 0 : bytes);
    return 0;
}

static int copy(void *to, const void *from, const void *on_card, size_t bytes, intptr_t stream)
{
    if (!global_holds(on_card, bytes))
        return INVALID_VALUE;
    memcpy(to, from, is_capturing(stream) ? 0 : bytes);
    return 0;
}

FUNCTION(cuMemcpyHtoDAsync_v2, void *to, const void *from, size_t bytes, intptr_t stream)
{
    BEGIN(IN_CONTEXT);
    return copy(to, from, to, bytes, stream);
}

FUNCTION(cuMemcpyDtoHAsync_v2, void *to, const void *from, size_t bytes, intptr_t stream)
{
    BEGIN(IN_CONTEXT);
    return copy(to, from, from, bytes, stream);
}

FUNCTION(cuPointerGetAttributes, unsigned count, const int *which, int **values, const void *memory)
{
    enum { MEMORY_TYPE = 2, CARD = 9, ON_DEVICE = 2 };
    BEGIN(ANY_TIME);
    int own = global_card(memory);
    for (unsigned i = 0; i < count; i++)
        *values[i] = which[i] == CARD ? own : which[i] == MEMORY_TYPE && own >= 0 ? ON_DEVICE : 0;
    return 0;
}

/* It holds its arguments to the rules in cuda.h. */
FUNCTION(cuTensorMapEncodeTiled, TensorMap *map, unsigned type, uint32_t rank, void *array,
         const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
         const uint32_t *steps, int interleave, unsigned swizzle, unsigned promotion, int fill)
{
    static const uint32_t element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};
    BEGIN(IN_CONTEXT);
    if ((uintptr_t)map % 64 || (uintptr_t)array % 16 || type >= COUNT_OF(element_bytes) ||
        rank - 1 >= MAP_RANK || interleave || swizzle > 3 || promotion > 3 || fill)
        return INVALID_VALUE;
    TensorMap made = {MAP_SIGNATURE, rank, element_bytes[type], swizzle ? 16U << swizzle : 0,
                      (uintptr_t)array};
    uint32_t row_bytes = box[0] * made.element_bytes;
    bool is_valid = row_bytes % 16 == 0 && (!swizzle || row_bytes <= made.swizzle);
    for (uint32_t i = 0; i < rank; i++) {
        made.extents[i] = (uint32_t)extents[i];
        made.strides[i] = i ? strides[i - 1] : made.element_bytes;
        made.box[i] = box[i];
        is_valid &=
            extents[i] - 1 < UINT32_MAX && box[i] - 1 < 256 && steps[i] == 1 &&
            (!i || (made.strides[i] && made.strides[i] % 16 == 0 && !(made.strides[i] >> 40)));
    }
    *map = made;
    log_line("map of %u x %u, stride %" PRIu64 ", box %u x %u, swizzle %u", made.extents[0],
             made.extents[1], made.strides[1], made.box[0], made.box[1], made.swizzle);
    return is_valid ? 0 : INVALID_VALUE;
}

/* Modules */

/* It runs outside the lock, so a filter that waits makes a load that is slow. */
static const char *filtered(Arena *arena, const char *ptx)
{
    const char *filter = getenv("DRIVER_FILTER");
    FILE *given = filter ? tmpfile() : NULL;
    if (!given)
        return ptx;
    fputs(ptx, given);
    fflush(given);
    Text text = {.arena = arena};
    FILE *output = popen(arena_format(arena, "{ %s; } </dev/fd/%d", filter, fileno(given)), "r");
    if (output) {
        text_read(&text, output, SIZE_MAX);
        pclose(output);
    }
    fclose(given);
    return text_string(&text);
}

static void module_destroy(Module *module)
{
    EACH (table, module->tables)
        global_free(table);
    arena_destroy(module->arena);
}

static int load(Module *module, const char *ptx, const char **error)
{
    __attribute__((cleanup(end))) int refusal = begin("cuModuleLoadDataEx", UNSAFE_IN_CAPTURE);
    int result = refusal ? refusal : (*error = module_parse(module, ptx)) ? INVALID_PTX : 0;
    if (!result) {
        char *suffix;
        long needed = strtol(module->target + strlen("sm_"), &suffix, 10);
        int capability = setting("DRIVER_CARD", 90);
        log_line("loaded %s", module->target);
        result = capability < needed || (*suffix && capability != needed) ? NO_BINARY_FOR_GPU : 0;
    }
    return result;
}

FUNCTION(cuModuleLoadDataEx, Module **loaded, const char *ptx, unsigned count, const int *options,
         void **values)
{
    enum { ERROR_LOG = 5, ERROR_LOG_BYTES = 6 };
    Arena *arena = arena_create();
    Module *module = COPY_ARRAY(arena, Module, &(Module){arena}, 1);
    const char *error = NULL;
    int result = load(module, filtered(arena, ptx), &error);
    if (error && count == 2 && options[0] == ERROR_LOG && options[1] == ERROR_LOG_BYTES)
        snprintf(values[0], (size_t)values[1], "%s", error);
    pthread_mutex_lock(&lock);
    if (result)
        module_destroy(module);
    else
        *loaded = module;
    pthread_mutex_unlock(&lock);
    return result;
}

FUNCTION(cuModuleUnload, Module *module)
{
    BEGIN(UNSAFE_IN_CAPTURE);
    log_line("unloaded card %d", card());
    module_destroy(module);
    return 0;
}

FUNCTION(cuModuleGetFunction, Function **found, const Module *module, const char *name)
{
    BEGIN(UNSAFE_IN_CAPTURE);
    EACH (function, module->functions)
        if (strcmp(function->name, name) == 0) {
            *found = function;
            return 0;
        }
    return NOT_FOUND;
}

FUNCTION(cuFuncSetAttribute, Function *function, int which, int value)
{
    enum { DYNAMIC_SHARED_BYTES = 8 };
    BEGIN(IN_CONTEXT);
    if (which != DYNAMIC_SHARED_BYTES || value > most_shared_bytes())
        return INVALID_VALUE;
    function->most_shared_bytes = value;
    return 0;
}

/* Only grids and blocks of one dimension. */
FUNCTION(cuLaunchKernel, const Function *function, int blocks, int blocks_y, int blocks_z,
         int threads, int threads_y, int threads_z, int shared_bytes, intptr_t stream,
         void **parameters, void **extra)
{
    BEGIN(IN_CONTEXT);
    if (blocks < 1 || threads < 1 || threads > function->most_threads || extra ||
        shared_bytes > function->most_shared_bytes ||
        blocks_y * blocks_z * threads_y * threads_z != 1)
        return INVALID_VALUE;
    if (!stream && setting("DRIVER_BLOCKING", 0))
        return break_capture();
    log_line("launched card %d\n%s: %d blocks of %d, %d bytes%s", card(), function->name, blocks,
             threads, shared_bytes, stream ? ", on a stream" : "");
    if (is_capturing(stream) || launch_fault[0])
        return launch_fault[0] ? LAUNCH_FAILED : 0;
    Counts counts;
    global_begin_launch(card(), setting("DRIVER_HOST_MEMORY", 0));
    if (!launch_run(&(Launch){function, parameters, blocks, threads, shared_bytes}, &counts,
                    launch_fault, sizeof launch_fault))
        return LAUNCH_FAILED;
    log_line("counted %" PRId64 " instructions, %" PRId64 " sectors read, %" PRId64
             " written, %" PRId64 " bank conflicts",
             counts.instructions, counts.sectors_read, counts.sectors_written,
             counts.bank_conflicts);
    return 0;
}

/* NOLINTEND(readability-identifier-naming) */
