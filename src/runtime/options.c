/* A caller's options, and the scratch memory that they may bring. */
#include "runtime/float_mode.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <string.h>

enum { LARGEST_STRUCT = 4096 };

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
