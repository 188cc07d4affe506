/* What a framework needs of a kernel besides calling it: its gradient, and its shapes as formulas.
 */
#include "api/kernel.h"

#include "base/json.h"
#include "tools/grad/grad.h"

#include <string.h>

typedef struct {
    GradOptions options;
    const char *text;
} GradRequest;

/* From a copy of the algorithm, so that the kernel's own code never rests on what was asked. */
static bool find_gradient(TegelKernel *kernel, void *context)
{
    GradRequest *request = context;
    GradOptions options = request->options;
    const char *key = arena_format(kernel->arena, " grad\n%s\n%s\n%s\n%d", options.of,
                                   options.saved, options.constant, options.forward);
    if ((request->text = map_get_name(&kernel->texts, key)))
        return true;
    Compiler *compiler =
        compiler_create(kernel->arena, kernel->compiler->target, &kernel->diagnostics);
    compiler->defines = kernel->compiler->defines;
    const Bounds *bounds = compiler_read(compiler, kernel->whole->algorithm->source);
    const Source *source =
        bounds ? gradient_derive(kernel->arena, bounds, options, &kernel->diagnostics) : NULL;
    if (source)
        map_put_name(&kernel->texts, key, request->text = source->text);
    return source;
}

int tegel_kernel_grad(TegelKernel *kernel, const char *of, const char *saved, const char *constant,
                      int forward, const char **text)
{
    GradRequest request = {{of ? of : "", saved ? saved : "", constant ? constant : "", forward}};
    int status = text ? api_check(kernel)
                      : api_fail(TEGEL_WRONG_VALUE, "the place for the text is a null pointer");
    if (!status && kernel->prepared)
        status = api_fail(TEGEL_WRONG_VALUE, "a prepared kernel has no gradient");
    if (!status)
        status = api_work(kernel, find_gradient, &request);
    if (text)
        *text = request.text;
    return status;
}

static void write_extent(Json *json, const Expr *extent, int depth)
{
    enum { DEEPEST = 12 };
    if (extent->kind == EXPR_VARIABLE) {
        json_open(json, NULL, '[');
        json_string(json, NULL, "argument");
        json_string(json, NULL, extent->variable->name);
        if (extent->variable->default_value)
            write_extent(json, extent->variable->default_value, 0);
        json_close(json, ']');
    } else if (extent->kind == EXPR_CONSTANT && !scalar_type_is_float(extent->type)) {
        json_number(json, NULL, (double)extent->constant.i);
    } else {
        bool is_plain = extent->kind == EXPR_OPERATION && scalar_type_is_signed(extent->type) &&
                        scalar_type_bytes(extent->type) >= 4;
        json_open(json, NULL, '[');
        json_string(json, NULL,
                    is_plain && depth < DEEPEST ? operation_info(extent->operation)->name
                                                : "other");
        for (int i = 0; depth < DEEPEST && i < extent->count; i++)
            write_extent(json, extent->operands[i], depth + 1);
        json_close(json, ']');
    }
}

const char *api_extents(TegelKernel *kernel)
{
    Json json = {{.arena = kernel->arena}};
    json_open(&json, NULL, '[');
    EACH (argument, kernel->whole->algorithm->arguments) {
        json_open(&json, NULL, '[');
        for (int d = 0; argument.array && d < argument.array->rank; d++)
            write_extent(&json, argument.array->shape[d], 0);
        json_close(&json, ']');
    }
    json_close(&json, ']');
    return text_string(&json.text);
}
