/* Any bytes as an algorithm, under the plain schedule. */
#include "fuzz/inputs/trial.h"

static void attempt(Compiler *compiler, const Source *source)
{
    const Bounds *bounds = compiler_read(compiler, source);
    trial_lower(compiler, bounds ? compiler_schedule(compiler, bounds, NULL) : NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return trial_run(data, size, attempt);
}
