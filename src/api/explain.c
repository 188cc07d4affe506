/* What `tegel explain` prints or writes, for a kernel in libtegel. */
#include "api/kernel.h"

#include "tools/check/sizes.h"
#include "tools/explain/explain.h"

#include <string.h>

typedef struct {
    const char *const *values;
    bool html;
    const char *text;
} ExplainRequest;

static bool bind_value(Call *call, const char *word, Diagnostics *diagnostics)
{
    size_t length = strcspn(word, "=");
    Binding *binding = call_find(call, arena_string(call->arena, word, length));
    if (word[length] && binding && binding->variable)
        return binding_parse_value(binding, word + length + 1, "the request", diagnostics);
    diagnostic_error(diagnostics, (Span){0}, "`%s` is not NAME=VALUE for a size or param", word);
    return false;
}

static const char *make_explanation(TegelKernel *kernel, const ExplainRequest *request)
{
    Call *call = call_create(kernel->arena, kernel->bounds);
    for (const char *const *word = request->values; word && *word; word++)
        if (!bind_value(call, *word, &kernel->diagnostics))
            return NULL;
    sizes_typical(kernel->bounds, call);
    if (!call_resolve(call, &kernel->diagnostics))
        return NULL;
    const char *refusal = work_estimate(kernel->bounds, call, &(Work){0});
    if (refusal) {
        diagnostic_error(&kernel->diagnostics, (Span){0}, "no such call can be made:\n%s", refusal);
        return NULL;
    }
    const Variant *variant = api_variant(kernel);
    Explanation *explanation =
        variant ? explanation_create(kernel->compiler, variant, call, (ExplainOptions){0}) : NULL;
    if (!explanation)
        return NULL;
    return request->html ? explanation_page(explanation) : explanation_text(explanation, false);
}

/* Texts last as long as the kernel, so asking again must not make another. */
static bool find_explanation(TegelKernel *kernel, void *context)
{
    ExplainRequest *request = context;
    Text key = {.arena = kernel->arena};
    text_append(&key, request->html ? "\0h" : "\0t", 2);
    for (const char *const *word = request->values; word && *word; word++)
        text_append(&key, *word, strlen(*word) + 1);
    const char **text = (const char **)map_slot(&kernel->texts, key.bytes, key.length);
    if (!*text)
        *text = make_explanation(kernel, request);
    return (request->text = *text);
}

int tegel_kernel_explain(TegelKernel *kernel, const char *const *values, int html,
                         const char **text)
{
    if (!text)
        return api_fail(TEGEL_WRONG_VALUE, "tegel_kernel_explain was given a null pointer");
    ExplainRequest request = {values, html};
    int status = api_check(kernel);
    if (!status)
        status = api_work(kernel, find_explanation, &request);
    *text = request.text;
    return status;
}
