#include "fuzz/inputs/trial.h"

#include "base/bug.h"

#include <string.h>

enum { SKIPPED = -1, MOST_VALUES_FOR_LLVM = 200 };

/* An import with a slash in it could name any file on the machine. */
static bool quotes_a_path(const uint8_t *data, size_t size)
{
    bool quoted = false;
    for (size_t i = 0; i < size; i++) {
        quoted = data[i] == '"' || (quoted && data[i] != '\n');
        if (quoted && data[i] == '/')
            return memmem(data, size, "import", strlen("import"));
    }
    return false;
}

int trial_run(const uint8_t *data, size_t size, Attempt *attempt)
{
    static const char *const targets[] = {"x86-64-v3", "x86-64-v4", "aarch64"};
    if (quotes_a_path(data, size))
        return SKIPPED;
    Arena *arena = arena_create();
    Diagnostics diagnostics = {.arena = arena};
    const Target *target = target_find(arena, targets[size % COUNT_OF(targets)], &diagnostics);
    Compiler *compiler = compiler_create(arena, target, &diagnostics);
    compiler->pipeline.verifies = true;
    attempt(compiler, source_from_text(arena, "input", (const char *)data, size));

    Text errors = {.arena = arena};
    diagnostics_render(&diagnostics, &errors, false);
    /* Errors quote the input, and libFuzzer learns the strings that are looked for. */
    static const char admission[] = "which is a bug in the compiler";
    if (strstr(text_string(&errors), admission) && !memmem(data, size, "bug", strlen("bug")))
        BUG("%s", text_string(&errors));
    arena_destroy(arena);
    return 0;
}

void trial_lower(Compiler *compiler, Variant *variant)
{
    const Kernel *last =
        variant ? variant_stage(compiler, variant, stage_last(compiler->target)) : NULL;
    bool accepted = last && (last->value_count > MOST_VALUES_FOR_LLVM ||
                             variant_code(compiler, variant, CODE_OBJECT));
    ASSERT(accepted || compiler->diagnostics->list.count > 0);
}
