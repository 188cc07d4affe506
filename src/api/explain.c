/* What libtegel says of a kernel at some sizes: its schedule, its stages, and `tegel explain`. */
#include "api/kernel.h"

#include "kernel/forms.h"
#include "tools/check/sizes.h"
#include "tools/explain/explain.h"

#include <string.h>

typedef struct {
    const char *const *values;
    const char *what; /* NULL to compile, and give an empty text */
    const char *text;
} ExplainRequest;

static const char REPORT[] = " report", PAGE[] = " page";

static bool bind_value(Call *call, const char *word, Diagnostics *diagnostics)
{
    size_t length = strcspn(word, "=");
    CallBinding *binding = call_find(call, arena_string(call->arena, word, length));
    if (word[length] && binding && binding->variable)
        return binding_parse_value(binding, word + length + 1, "the request", diagnostics);
    diagnostic_error(diagnostics, (Span){0}, "`%s` is not NAME=VALUE for a size or param", word);
    return false;
}

static const char *make_explanation(TegelKernel *kernel, const ExplainRequest *request)
{
    Call *call = call_create(kernel->arena, kernel->bounds);
    for (const char *const *word = request->values; word && *word; word++)
        if (!bind_value(call, *word, &kernel->root->diagnostics))
            return NULL;
    EACH (value, kernel->values)
        binding_set_value(call->bindings.items[value.argument], (Scalar){.i = value.least},
                          "what was prepared");
    sizes_typical(kernel->bounds, call);
    if (!call_resolve(call, &kernel->root->diagnostics))
        return NULL;
    const char *refusal = work_estimate(kernel->bounds, call, &(WorkEstimate){0});
    if (refusal) {
        diagnostic_error(&kernel->root->diagnostics, (Span){0}, "no such call can be made:\n%s",
                         refusal);
        return NULL;
    }
    const Source *script = NULL;
    bool wants_script = request->what && strcmp(request->what, "schedule") == 0;
    Specialisation *special =
        api_specialise(kernel, call->arguments, wants_script ? &script : NULL);
    if (!special)
        return NULL;
    if (!request->what)
        return api_load_part(special, TEGEL_PART_DENSE) ? "" : NULL;
    if (wants_script)
        return script->text;
    bool html = request->what == PAGE;
    if (!html && request->what != REPORT)
        return variant_text(kernel->compiler, special->variant, request->what);
    Explanation *explanation =
        explanation_create(kernel->compiler, special->variant, call, (ExplainOptions){0});
    if (!explanation)
        return NULL;
    return html ? explanation_page(explanation) : explanation_text(explanation, false);
}

/* Texts last as long as the kernel, so asking again must not make another. */
static bool find_explanation(TegelKernel *kernel, void *context)
{
    ExplainRequest *request = context;
    Text key = {.arena = kernel->arena};
    text_format(&key, "%c%s%c", 0, request->what ? request->what : " code", 0);
    for (const char *const *word = request->values; word && *word; word++)
        text_append(&key, *word, strlen(*word) + 1);
    const char **text = (const char **)map_slot(&kernel->texts, key.bytes, key.length);
    if (!*text)
        *text = make_explanation(kernel, request);
    return (request->text = *text);
}

static int ask_at_sizes(TegelKernel *kernel, ExplainRequest request, const char **text)
{
    int status = text ? api_check(kernel)
                      : api_fail(TEGEL_WRONG_VALUE, "the place for the text is a null pointer");
    if (!status)
        status = api_work(kernel, find_explanation, &request);
    if (text)
        *text = request.text;
    return status;
}

int tegel_kernel_explain(TegelKernel *kernel, const char *const *values, int html,
                         const char **text)
{
    return ask_at_sizes(kernel, (ExplainRequest){values, html ? PAGE : REPORT}, text);
}

int tegel_kernel_text_for(TegelKernel *kernel, const char *const *values, const char *what,
                          const char **text)
{
    return ask_at_sizes(kernel, (ExplainRequest){values, what ? what : ""}, text);
}

int tegel_kernel_compile_for(TegelKernel *kernel, const char *const *values)
{
    return ask_at_sizes(kernel, (ExplainRequest){values}, &(const char *){NULL});
}
