#include "kernel/forms.h"

#include "ir/text.h"

#include <string.h>

/* The forms are the stages, and then these. */
enum { FORM_LLVM = STAGE_COUNT, FORM_ASSEMBLY, FORM_COUNT };

static const char *form_name(int form)
{
    return form < STAGE_COUNT ? stage_name(form) : form == FORM_LLVM ? "llvm" : "asm";
}

/* PTX is a GPU's assembly. */
static bool is_chosen(const char *chosen, int form)
{
    if (strcmp(chosen, "ptx") == 0)
        return form == FORM_ASSEMBLY;
    return strcmp(chosen, "all") == 0 || strcmp(chosen, form_name(form)) == 0;
}

bool form_is_known(const char *name)
{
    for (int form = 0; form < FORM_COUNT; form++)
        if (is_chosen(name, form))
            return true;
    return false;
}

bool form_suits_target(const char *name, const Target *target, Diagnostics *diagnostics)
{
    bool is_ptx = strcmp(name, "ptx") == 0;
    if (target->gpu || (!is_ptx && strcmp(name, stage_name(STAGE_GPU)) != 0))
        return true;
    diagnostic_help(diagnostic_error(diagnostics, (Span){0}, "only a GPU has %s",
                                     is_ptx ? "PTX" : "a gpu stage"),
                    "add --target cuda:sm_80 or --target cuda:sm_90a");
    return false;
}

static bool print_form(Compiler *compiler, Variant *variant, int form, Text *text)
{
    if (form < STAGE_COUNT) {
        const Kernel *kernel = variant_stage(compiler, variant, form);
        if (kernel)
            kernel_print(kernel, text);
        return kernel;
    }
    const Code *code =
        variant_code(compiler, variant, form == FORM_LLVM ? CODE_LLVM : CODE_ASSEMBLY);
    if (code)
        text_append(text, code->bytes, code->length);
    return code;
}

const char *variant_text(Compiler *compiler, Variant *variant, const char *chosen)
{
    if (!form_is_known(chosen)) {
        diagnostic_help(
            diagnostic_error(compiler->diagnostics, (Span){0}, "no stage is called %s", chosen),
            "ask for " FORM_NAMES);
        return NULL;
    }
    if (!form_suits_target(chosen, compiler->target, compiler->diagnostics))
        return NULL;
    Text text = {.arena = compiler->arena};
    for (int form = 0; form < FORM_COUNT; form++) {
        if (form == STAGE_GPU && !compiler->target->gpu && strcmp(chosen, "all") == 0)
            continue;
        if (strcmp(chosen, "all") == 0)
            text_format(&text, "%s// ----- %s\n", form ? "\n" : "", form_name(form));
        if (is_chosen(chosen, form) && !print_form(compiler, variant, form, &text))
            return NULL;
    }
    return text_string(&text);
}
