#include "support/native.h"

#include "dialects/dialects.h"
#include "ir/text.h"
#include "lower/pipeline.h"

#include <criterion/criterion.h>
#include <string.h>

static void expect_none(const Diagnostics *diagnostics)
{
    Text errors = {.arena = diagnostics->arena};
    diagnostics_render(diagnostics, &errors, false);
    cr_assert(errors.length == 0, "%s", text_string(&errors));
}

const Kernel *native_read(Arena *arena, const char *text, ScalarType element, int lanes)
{
    Text filled = {.arena = arena};
    for (; *text; text++) {
        if (*text != '$')
            text_append(&filled, text, 1);
        else if (*++text == 'T')
            text_add(&filled, scalar_type_name(element));
        else
            text_format(&filled, "%d", lanes);
    }
    Diagnostics diagnostics = {.arena = arena};
    const Source *source = source_from_text(arena, "test.ir", filled.bytes, filled.length);
    const Kernel *kernel = kernel_read(dialects_context(arena), source, &diagnostics);
    expect_none(&diagnostics);
    return kernel;
}

const Kernel *native_lower(const Kernel *kernel, const char *target)
{
    Diagnostics diagnostics = {.arena = context_arena(kernel->context)};
    Pipeline pipeline = {.target = target_find(diagnostics.arena, target, &diagnostics),
                         .diagnostics = &diagnostics,
                         .verifies = true};
    kernel = pipeline_run(&pipeline, kernel, STAGE_TINY, STAGE_ARITH);
    expect_none(&diagnostics);
    return kernel;
}

const char *native_arith(const Kernel *kernel, const char *target)
{
    Text text = {.arena = context_arena(kernel->context)};
    kernel_print(native_lower(kernel, target), &text);
    return text_string(&text);
}

static const Code *compile(const Kernel *kernel, const char *name, unsigned lacking,
                           CodeFormat format)
{
    Arena *arena = context_arena(kernel->context);
    Diagnostics diagnostics = {.arena = arena};
    Target target = *target_find(arena, name, &diagnostics);
    target.features &= ~lacking;
    const Code *code =
        backend_compile(arena, native_lower(kernel, name), &target, format, &diagnostics);
    expect_none(&diagnostics);
    return code;
}

const char *native_assembly(const Kernel *kernel, const char *target)
{
    return compile(kernel, target, 0, CODE_ASSEMBLY)->bytes;
}

TegelEntry *native_load(const Kernel *kernel)
{
    return native_load_without(kernel, 0);
}

TegelEntry *native_load_without(const Kernel *kernel, unsigned features)
{
    Diagnostics diagnostics = {.arena = context_arena(kernel->context)};
    Jit *jit = jit_load(compile(kernel, "host", features, CODE_OBJECT), &diagnostics);
    expect_none(&diagnostics);
    return jit_entry(jit);
}

const char *native_call(Arena *arena, TegelEntry *entry, void *const *arguments, int threads)
{
    char message[TEGEL_MESSAGE_SIZE];
    return tegel_run(entry, arguments, threads, message) ? arena_format(arena, "%s", message)
                                                         : NULL;
}
