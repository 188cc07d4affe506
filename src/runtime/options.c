/* A caller's options, and the scratch memory that they may bring. */
#include "runtime/float_mode.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

int tegel_options_read(const TegelOptions *given, TegelOptions *options, char *message)
{
    const char *fault = NULL;
    if (given && given->size != sizeof *given && given->size != offsetof(TegelOptions, should_stop))
        fault = "options.size is not sizeof(TegelOptions)";
    else if (given && (given->threads < 0 || given->scratch_bytes < 0))
        fault = "options.threads and options.scratch_bytes cannot be negative";
    *options = (TegelOptions){0};
    if (given && !fault) { /* a caller built with an earlier header has fewer fields */
        memcpy(options, given, given->size);
        options->size = sizeof *options;
    }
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
