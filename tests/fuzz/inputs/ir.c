/* Any bytes as IR, as `tegel opt` takes it. What reads must print as text that reads back. */
#include "base/bug.h"
#include "dialects/dialects.h"
#include "fuzz/inputs/trial.h"
#include "ir/text.h"

static void attempt(Compiler *compiler, const Source *source)
{
    Context *context = dialects_context(compiler->arena);
    const Kernel *kernel = kernel_read(context, source, compiler->diagnostics);
    if (kernel) {
        Text text = {.arena = compiler->arena};
        kernel_print(kernel, &text);
        ASSERT(kernel_read(context,
                           source_from_text(compiler->arena, "printed", text.bytes, text.length),
                           compiler->diagnostics));
    }
    trial_lower(compiler, kernel ? &(Variant){.stages[STAGE_TILE] = kernel} : NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return trial_run(data, size, attempt);
}
