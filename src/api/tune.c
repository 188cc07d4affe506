/* `tegel tune`, for one call of a kernel. */
#include "api/kernel.h"

#include "tools/tune/tune.h"

#include <string.h>

typedef struct {
    const void *const *arguments; /* each param in its own type */
    int64_t (*shapes)[TEGEL_MAX_RANK];
    int threads;
    double seconds;
    const char *script;
} TuneRequest;

static bool copy_input(CallBinding *binding, const TegelTensor *tensor)
{
    Buffer *buffer = &binding->buffer;
    Shape shape = buffer->shape;
    if (!buffer_allocate(buffer, binding->type, &shape, GUARD_NONE))
        return false;
    int64_t bytes = scalar_type_bytes(binding->type);
    for (int64_t position = 0; position < buffer->count; position++) {
        int64_t offset = tensor->strides ? 0 : position, rest = position;
        for (int axis = shape.rank - 1; tensor->strides && axis >= 0; rest /= shape.extents[axis--])
            offset += rest % shape.extents[axis] * tensor->strides[axis];
        memcpy(buffer->data + position * bytes,
               (const char *)tensor->data + tensor->byte_offset + offset * bytes, (size_t)bytes);
    }
    return binding->bound = true;
}

/* With copies of the inputs that are in the host's memory, and random ones for any others. */
static bool bind_call(TegelKernel *kernel, const TuneRequest *request, Call *call)
{
    EACH (binding, call->bindings)
        if (binding->variable && binding->variable->kind == VARIABLE_SIZE)
            binding_set_value(binding, (Scalar){.i = request->shapes[binding_at][0]}, "the call");
        else if (binding->variable && request->arguments[binding_at])
            binding_set_value(binding, scalar_load(binding->type, request->arguments[binding_at]),
                              "the call");
    if (!call_resolve(call, &kernel->diagnostics))
        return false;
    EACH (binding, call->bindings) {
        const TegelTensor *tensor = request->arguments[binding_at];
        if (binding_is(binding, ARRAY_INPUT) && tensor &&
            (int)tensor->device.device_type == TEGEL_DEVICE_CPU && !copy_input(binding, tensor)) {
            diagnostic_error(&kernel->diagnostics, binding->span,
                             "there is no memory for a copy of %s", binding->name);
            return false;
        }
    }
    return call_allocate(call, 0, GUARD_NONE, &kernel->diagnostics);
}

static const char *tune_call(TegelKernel *kernel, const TuneRequest *request, Call *call)
{
    Compiler *compiler = kernel->compiler;
    Arena *arena = call->arena;
    Tuning tuning = {compiler, .threads = request->threads, .seconds = request->seconds};
    const Specialisation *special = api_specialise(kernel, call->arguments, &tuning.script);
    Runner runner;
    if (!special || !runner_prepare(compiler, special->variant, request->threads, &runner))
        return NULL;
    const char *failure = runner_call(&runner, call);
    if (failure) {
        diagnostic_error(&kernel->diagnostics, (Span){0}, "the call fails:\n%s", failure);
        return NULL;
    }
    tuning.variant = special->variant;
    tuning.tolerance = check_usual_tolerance(special->variant);
    VEC_PUSH(arena, tuning.calls, call);
    const Bucket *buckets = class_of_call(arena, &kernel->classifier, call->arguments);
    tuning.assumptions = tuning.constants = class_assumptions(arena, &kernel->classifier, buckets);
    tuning.hints = class_hints(arena, &kernel->classifier, buckets);
    tuning.is_automatic = !kernel->script;
    const Source *script = tune(arena, &tuning).script;
    return arena_string(kernel->arena, script->text, script->length);
}

static bool tune_kernel(TegelKernel *kernel, void *context)
{
    TuneRequest *request = context;
    Arena *arena = arena_create();
    Call *call = call_create(arena, kernel->bounds);
    request->script = bind_call(kernel, request, call) ? tune_call(kernel, request, call) : NULL;
    call_release(call);
    arena_destroy(arena);
    return request->script;
}

int tegel_kernel_tune(TegelKernel *kernel, const void *const *arguments, int threads,
                      double seconds, const char **script)
{
    int status = api_check(kernel);
    if (status)
        return status;
    if (!script || !(seconds > 0))
        return api_fail(TEGEL_WRONG_VALUE, "tuning needs some seconds, and a place for the script");
    if (kernel->code || kernel->whole != kernel->bounds || kernel->compiler->target->simulated)
        return api_fail(TEGEL_WRONG_VALUE,
                        "a kernel that is prepared, windowed or simulated cannot be tuned");
    int count = kernel->arguments.count;
    const void *narrowed[count];
    uint64_t stored[count];
    int64_t shapes[count][TEGEL_MAX_RANK];
    TuneRequest request = {narrowed, shapes, threads, seconds};
    status = tegel_kernel_shapes(kernel, arguments, shapes);
    if (!status)
        status = api_narrow_params(kernel, arguments, narrowed, stored);
    if (!status)
        status = api_work(kernel, tune_kernel, &request);
    *script = request.script;
    return status;
}
