/* Prepared kernels. Those that were prepared with the same arguments, sizes and integer params
 * share their code, which has those values as constants. It is a TegelKernel too, and lives in the
 * one that was compiled. */
#include "api/kernel.h"

#include "plan/prepare.h"
#include "runtime/float_mode.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A choice of arguments, and the signature that takes just those. */
typedef struct {
    const Bounds *bounds;
    Signature signature;
} Choice;

typedef struct {
    const bool *chosen;
    const void **arguments; /* of the kernel; then just the prepared ones */
    uint64_t *stored;
    int status;
    char *message;
    TegelKernel *code;
} PrepareRequest;

static const Choice *find_choice(TegelKernel *kernel, const bool *chosen, Text *key)
{
    text_add(key, "prepared ");
    for (int i = 0; i < kernel->arguments.count; i++)
        text_add(key, chosen[i] ? "1" : "0");
    Choice *choice = map_get_name(&kernel->preparations, text_string(key));
    if (choice)
        return choice;
    const Bounds *bounds = bounds_prepare(kernel->arena, kernel->bounds, chosen);
    const Bounds *taken = compiler_analyse_preparer(kernel->compiler, bounds->algorithm,
                                                    bounds->algorithm->preparation);
    if (!taken)
        return NULL;
    choice = NEW(kernel->arena, Choice);
    *choice = (Choice){bounds, signature_create(kernel->arena, taken, kernel->compiler->target)};
    choice->signature.runtime.machine = kernel->signature.runtime.machine;
    map_put_name(&kernel->preparations, text_string(key), choice);
    return choice;
}

/* Checks the arguments, and leaves the prepared ones with every size. */
static int take_arguments(const TegelKernel *kernel, const Choice *choice, PrepareRequest *request,
                          Assumptions *values)
{
    const TegelSignature *signature = &choice->signature.runtime;
    const Algorithm *algorithm = choice->bounds->algorithm;
    const bool *is_prepared = algorithm->preparation->is_prepared;
    int64_t shapes[signature->count + 1][TEGEL_MAX_RANK];
    for (int i = 0, taken = 0; i < kernel->arguments.count; i++)
        if (is_prepared[i])
            request->arguments[taken++] = request->arguments[i];
    int status = tegel_tensors_shapes(signature, request->arguments, shapes, request->message);
    for (int i = 0, taken = 0; !status && i < kernel->arguments.count; taken += is_prepared[i++]) {
        const Variable *variable = is_prepared[i] ? algorithm->arguments.items[i].variable : NULL;
        if (variable && variable->kind == VARIABLE_SIZE) {
            request->stored[i] = (uint64_t)shapes[taken][0];
            request->arguments[taken] = &request->stored[i];
        }
        EACH (use, kernel->classifier.uses)
            if (variable && use.argument == i) {
                int64_t value = scalar_load(variable->type, request->arguments[taken]).i;
                VEC_PUSH(kernel->arena, *values, (Assumption){i, value, value});
            }
    }
    return status;
}

/* The values count as the algorithm's own, unless the script cannot take that. */
static const Bounds *settle(TegelKernel *kernel, const Bounds *bounds, Assumptions values)
{
    Compiler *compiler = kernel->compiler;
    Bounds *special =
        COPY_ARRAY(kernel->arena, Bounds, compiler_specialise(compiler, bounds, values), 1);
    special->original = NULL;
    const Bounds *settled = compiler_settle(compiler, special, kernel->script, (Hints){0});
    if (settled)
        return settled;
    kernel->diagnostics.list.count = 0;
    return compiler_settle(compiler, bounds, kernel->script, (Hints){0});
}

static TegelKernel *code_create(TegelKernel *kernel, const Bounds *bounds, Assumptions values,
                                const char *key)
{
    Map empty = {.arena = kernel->arena};
    TegelKernel *code = NEW(kernel->arena, TegelKernel);
    *code = (TegelKernel){.root = kernel,
                          .arena = kernel->arena,
                          .compiler = kernel->compiler,
                          .bounds = bounds,
                          .whole = bounds,
                          .script = kernel->script,
                          .imports = kernel->imports,
                          .printed = kernel->printed,
                          .key = key,
                          .values = values,
                          .specialisations = empty,
                          .texts = empty};
    const Preparation *preparation = bounds->algorithm->preparation;
    api_describe(code, bounds_of_call(kernel->arena, kernel->bounds, preparation));
    code->arguments.count = 0;
    for (int i = 0; i < kernel->arguments.count; i++) {
        code->arguments.count += !preparation->is_prepared[i];
        VEC_PUSH(kernel->arena, code->places, argument_place(bounds->algorithm, preparation, i));
    }
    code->classifier = (Classifier){bounds->algorithm};
    EACH (use, kernel->classifier.uses)
        if (!preparation->is_prepared[use.argument])
            VEC_PUSH(kernel->arena, code->classifier.uses, use);
    Variant *preparer =
        compiler_schedule_preparer(kernel->compiler, bounds->algorithm, preparation, (Hints){0});
    if (!preparer || (kernel->script && !api_variant(code)))
        return NULL;
    code->preparer = api_wrap_variant(code, preparer, "the preparer");
    map_put_name(&kernel->preparations, key, code);
    return code;
}

static bool find_code(TegelKernel *kernel, void *context)
{
    PrepareRequest *request = context;
    Text key = {.arena = kernel->arena};
    Assumptions values = {0};
    const Choice *choice = find_choice(kernel, request->chosen, &key);
    if (!choice || (request->status = take_arguments(kernel, choice, request, &values)))
        return choice;
    EACH (value, values)
        text_format(&key, " %" PRId64, value.least);
    text_add(&key, ": ");
    request->code = map_get_name(&kernel->preparations, text_string(&key));
    const Bounds *bounds = request->code ? NULL : settle(kernel, choice->bounds, values);
    if (bounds)
        request->code = code_create(kernel, bounds, values, text_string(&key));
    return request->code;
}

static int choose_arguments(const TegelKernel *kernel, const void *const *given, bool *chosen)
{
    if (kernel->root != kernel || kernel->bounds != kernel->whole)
        return api_fail(TEGEL_WRONG_VALUE, "a kernel that is %s cannot be prepared",
                        kernel->root != kernel ? "prepared already" : "windowed");
    EACH (argument, kernel->arguments) {
        chosen[argument_at] = given[argument_at];
        if (given[argument_at] && argument.kind != TEGEL_INPUT && argument.kind != TEGEL_PARAM &&
            argument.kind != TEGEL_SIZE)
            return tegel_refuse(&kernel->signature.runtime.parameters[argument_at], api_message(),
                                TEGEL_WRONG_VALUE, "calls write %s, so it cannot be prepared",
                                argument.name);
    }
    return TEGEL_OK;
}

static int prepare(TegelKernel *kernel, const void *const *given, const TegelOptions *options,
                   TegelKernel *made)
{
    int count = kernel->arguments.count;
    bool chosen[count];
    const void *arguments[count];
    uint64_t stored[count];
    PrepareRequest request = {chosen, arguments, stored, .message = api_message()};
    int status = choose_arguments(kernel, given, chosen);
    if (!status)
        status = api_narrow_params(kernel, given, arguments, stored);
    if (!status)
        status = api_work(kernel, find_code, &request);
    if (status || request.status)
        return status ? status : request.status;
    made->code = request.code;
    return tegel_prepared_create(&made->code->preparer->signature.runtime, api_run, arguments,
                                 options, &made->prepared, api_message());
}

int tegel_kernel_prepare(TegelKernel *kernel, const void *const *arguments,
                         const TegelOptions *options, TegelKernel **prepared)
{
    if (!arguments || !prepared)
        return api_fail(TEGEL_WRONG_VALUE, "tegel_kernel_prepare was given a null pointer");
    *prepared = NULL;
    int status = api_check(kernel);
    TegelKernel *made = status ? NULL : calloc(1, sizeof *made);
    if (!made)
        return status ? status : api_fail(TEGEL_NO_MEMORY, "out of memory");
    FloatMode callers = float_mode_set_standard();
    status = prepare(api_code(kernel), arguments, options, made);
    float_mode_restore(callers);
    if (status) {
        free(made);
        return status;
    }
    made->root = kernel;
    kernel->borrowers++;
    *prepared = made;
    return TEGEL_OK;
}
