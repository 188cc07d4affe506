#include "support/kernels.h"

#include "dialects/dialects.h"
#include "ir/text.h"
#include "ir/verify.h"

#include <criterion/criterion.h>
#include <string.h>

static const char *rendered(const Diagnostics *diagnostics)
{
    Text text = {.arena = diagnostics->arena};
    diagnostics_render(diagnostics, &text, false);
    return text_string(&text);
}

static const char *printed(const Kernel *kernel)
{
    Text text = {.arena = context_arena(kernel->context)};
    kernel_print(kernel, &text);
    return text_string(&text);
}

Kernel *kernel_from_text(Arena *arena, const char *text)
{
    Diagnostics diagnostics = {.arena = arena};
    const Source *source = source_from_text(arena, "test.ir", text, strlen(text));
    Kernel *kernel = kernel_read(dialects_context(arena), source, &diagnostics);
    cr_assert(kernel, "%s", rendered(&diagnostics));
    return kernel;
}

const char *kernel_checked_text(const Kernel *kernel)
{
    Arena *arena = context_arena(kernel->context);
    Diagnostics diagnostics = {.arena = arena};
    const char *text = printed(kernel);
    bool verifies = kernel_verify(kernel, &diagnostics);
    cr_assert(verifies, "%s\n%s", rendered(&diagnostics), text);
    cr_assert_str_eq(printed(kernel_from_text(arena, text)), text);
    return text;
}
