/* Any bytes as a schedule, of the example that its first line names: `# blur`. */
#include "fuzz/inputs/trial.h"

#include <stdio.h>

static void attempt(Compiler *compiler, const Source *source)
{
    char name[32] = "";
    sscanf(source->text, "# %31[a-z0-9_]", name);
    const Source *algorithm = source_read(
        compiler->arena, arena_format(compiler->arena, "%s/examples/%s.alg", SOURCE_FOLDER, name));
    const Bounds *bounds = algorithm ? compiler_read(compiler, algorithm) : NULL;
    if (bounds)
        trial_lower(compiler, compiler_schedule(compiler, bounds, source));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return trial_run(data, size, attempt);
}
