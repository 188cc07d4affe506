/* What a caller may bring to a call in place of the runtime's own: memory, and threads. */
#include "runtime/float_mode.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

enum { BATCHES_PER_SEAT = 16, LARGEST_STRUCT = 4096 };

bool tegel_struct_read(const void *given, void *known, size_t first_size, size_t known_size)
{
    size_t size = *(const size_t *)given;
    if (size < first_size || size > LARGEST_STRUCT)
        return false;
    for (size_t i = known_size; i < size; i++)
        if (((const char *)given)[i])
            return false;
    memset(known, 0, known_size);
    memcpy(known, given, size < known_size ? size : known_size);
    return true;
}

int tegel_options_read(const TegelOptions *given, TegelOptions *options, char *message)
{
    const size_t first_size = offsetof(TegelOptions, cuda_stream) + sizeof(void *);
    const char *fault = NULL;
    if (!given)
        *options = (TegelOptions){0};
    else if (!tegel_struct_read(given, options, first_size, sizeof *options))
        fault = "options.size is not sizeof(TegelOptions), or a field of a later version is set";
    else if (options->threads < 0 || options->scratch_bytes < 0)
        fault = "options.threads and options.scratch_bytes cannot be negative";
    if (fault)
        snprintf(message, TEGEL_MESSAGE_SIZE, "%s", fault);
    return fault ? TEGEL_WRONG_VALUE : TEGEL_OK;
}

void *tegel_options_take(TegelOptions *options, int64_t bytes, int64_t slack)
{
    int64_t skipped = (int64_t)(-(uintptr_t)options->scratch % TEGEL_SCRATCH_ALIGNMENT);
    if (bytes < 0 || bytes > options->scratch_bytes - skipped - slack)
        return NULL;
    char *memory = (char *)options->scratch + skipped;
    options->scratch = memory + bytes;
    options->scratch_bytes -= skipped + bytes;
    return memory;
}

void *tegel_borrow_scratch(TegelCall *call, int64_t bytes)
{
    void *memory = tegel_options_take(&call->options, bytes, TEGEL_SCRATCH_SLACK);
    if (!memory)
        tegel_fail(call, TEGEL_WRONG_VALUE,
                   "the scratch memory is too small; ask how many bytes these arguments and "
                   "options need",
                   NULL);
    return memory;
}

static void *note_scratch(TegelCall *call, int64_t bytes)
{
    bool sane = bytes >= 0 && bytes < INT64_MAX / 2;
    call->options.scratch_bytes = sane ? bytes + TEGEL_SCRATCH_SLACK : -1;
    return NULL;
}

int64_t tegel_measure_scratch(TegelEntry *entry, void *const *arguments,
                              const TegelOptions *options)
{
    TegelCall call = {.scratch = note_scratch, .workers = tegel_workers(options)};
    FloatMode callers = float_mode_set_standard();
    entry(&call, arguments);
    float_mode_restore(callers);
    return call.options.scratch_bytes;
}

/* A loop on the caller's threads. Each of their tasks is a seat, which takes batches of ours until
 * none is left, so the caller need not number its threads, or run the tasks at the same time. */
typedef struct {
    TegelCall *call;
    TegelTask *task;
    void *captures;
    int64_t count, batch;
    _Alignas(64) _Atomic uint64_t next;
} LentLoop;

static void take_seat(void *closure, int64_t seat)
{
    LentLoop *loop = closure;
    FloatMode theirs = float_mode_set_standard();
    while (!atomic_load_explicit(&loop->call->failed, memory_order_relaxed)) {
        uint64_t first = atomic_fetch_add(&loop->next, (uint64_t)loop->batch);
        if (first >= (uint64_t)loop->count)
            break;
        for (int64_t i = 0; i < loop->batch && i < loop->count - (int64_t)first; i++)
            loop->task(loop->call, loop->captures, (int64_t)first + i, seat);
    }
    float_mode_restore(theirs);
}

int tegel_borrow_threads(TegelCall *call, TegelTask *task, void *captures, int64_t count)
{
    int64_t seats = count < call->workers ? count : call->workers;
    if (seats <= 1)
        return tegel_parallel(call, task, captures, count);
    int64_t batch = count / (seats * BATCHES_PER_SEAT);
    LentLoop loop = {call, task, captures, count, batch > 1 ? batch : 1};
    call->options.parallel_for(call->options.parallel_context, take_seat, &loop, seats);
    return call->failed;
}
