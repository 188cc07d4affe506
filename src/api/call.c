/* Calling a kernel through libtegel: params go from the widest types to their own, and the runtime
 * does the rest. A call takes no lock. */
#include "api/kernel.h"

#include "runtime/float_mode.h"

#include <inttypes.h>
#include <string.h>

_Static_assert((int)TEGEL_MAX_RANK == (int)TEGEL_MOST_AXES, "a row of shapes has one length");
_Static_assert(TEGEL_INPUT == (int)TEGEL_ROLE_INPUT && TEGEL_OUTPUT == (int)TEGEL_ROLE_OUTPUT &&
                   TEGEL_PARAM == (int)TEGEL_ROLE_PARAM && TEGEL_SIZE == (int)TEGEL_ROLE_SIZE &&
                   TEGEL_INOUT == (int)TEGEL_ROLE_INOUT,
               "an argument's kind is its role");

void api_describe(TegelKernel *kernel, const Bounds *bounds)
{
    const Target *target = kernel->compiler->target;
    kernel->signature = signature_create(kernel->arena, bounds, target);
    TegelSignature *signature = &kernel->signature.runtime;
    signature->machine = target->simulated ? TEGEL_ON_SIMULATOR : signature->machine;
    kernel->classifier =
        classifier_create(kernel->arena, kernel->whole->algorithm, kernel->compiler->target);
    EACH (argument, bounds->algorithm->arguments) {
        const TegelParameter *parameter = &signature->parameters[argument_at];
        const Expr *usual = argument.array ? NULL : argument.variable->default_value;
        ScalarType type = argument.array ? argument.array->type : argument.variable->type;
        VEC_PUSH(kernel->arena, kernel->arguments,
                 (TegelArgument){parameter->name, scalar_type_name(type), (int32_t)parameter->role,
                                 parameter->rank, parameter->code, parameter->bits,
                                 usual ? &usual->constant : NULL});
    }
}

static int narrow_param(const TegelParameter *param, ScalarType type, Scalar wide, uint64_t *stored)
{
    bool is_float = scalar_type_is_float(type);
    bool fits = is_float || (scalar_type_is_signed(type) ? wide.i >= scalar_lowest(type).i &&
                                                               wide.i <= scalar_highest(type).i
                                                         : wide.u <= scalar_highest(type).u);
    if (!fits)
        return tegel_refuse(param, api_message(), TEGEL_WRONG_VALUE,
                            "the param %s is %s, which cannot hold %" PRId64, param->name,
                            scalar_type_name(type), wide.i);
    scalar_store(type, stored, is_float ? scalar_from_double(type, wide.f) : wide);
    return TEGEL_OK;
}

/* What is asked of a call: its shapes, its scratch or its needs, or else its results. */
typedef struct {
    const TegelOptions *options;
    int64_t (*shapes)[TEGEL_MAX_RANK];
    int64_t *scratch_bytes;
    TegelWindow *needs;
} CallRequest;

int api_run(const TegelSignature *signature, const void *const *arguments,
            const TegelOptions *options, char *message)
{
    return signature->machine == TEGEL_ON_SIMULATOR
               ? api_simulate((Specialisation *)signature, arguments, options)
               : tegel_tensors_run(signature, arguments, options, message);
}

static int run_specialised(TegelKernel *kernel, const void *const *arguments,
                           int64_t (*shapes)[TEGEL_MAX_RANK], CallRequest request)
{
    const TegelSignature *signature = &kernel->signature.runtime;
    int count = kernel->root->arguments.count;
    void *values[count];
    for (int i = 0; i < count; i++) {
        int at = kernel->places.count ? kernel->places.items[i] : i;
        bool is_size = at >= 0 && signature->parameters[at].role == TEGEL_ROLE_SIZE;
        values[i] = is_size ? shapes[at] : at >= 0 ? (void *)arguments[at] : NULL;
    }
    Specialisation *special = NULL;
    int status = api_find_specialisation(kernel, values, !request.scratch_bytes, &special);
    if (status)
        return status;
    if (request.scratch_bytes)
        return tegel_tensors_scratch(&special->signature.runtime, arguments, request.options,
                                     request.scratch_bytes, api_message());
    return api_run(&special->signature.runtime, arguments, request.options, api_message());
}

int api_narrow_params(const TegelKernel *kernel, const void *const *given, const void **arguments,
                      uint64_t *stored)
{
    const TegelParameter *parameters = kernel->signature.runtime.parameters;
    const Algorithm *algorithm = kernel->signature.bounds->algorithm;
    EACH (argument, kernel->arguments) {
        int i = argument_at;
        arguments[i] = given[i] ? given[i] : argument.default_value;
        if (!arguments[i] || argument.kind != TEGEL_PARAM)
            continue;
        int status = narrow_param(&parameters[i], algorithm->arguments.items[i].variable->type,
                                  scalar_load(TYPE_U64, arguments[i]), &stored[i]);
        if (status)
            return status;
        arguments[i] = &stored[i];
    }
    return TEGEL_OK;
}

static int answer(TegelKernel *handle, const void *const *given, CallRequest request)
{
    TegelKernel *kernel = api_code(handle);
    const TegelSignature *signature = &kernel->signature.runtime;
    const void *arguments[signature->count];
    uint64_t stored[signature->count];
    int64_t shapes[signature->count][TEGEL_MAX_RANK];
    int status = api_narrow_params(kernel, given, arguments, stored);
    if (!status && handle->prepared)
        status = tegel_prepared_supply(handle->prepared, false, arguments, signature->count,
                                       api_message());
    if (!status && request.needs)
        return api_find_needs(kernel, arguments, request.needs);
    if (!status)
        status = tegel_tensors_shapes(signature, arguments, shapes, api_message());
    if (!status && !request.shapes)
        return run_specialised(kernel, arguments, shapes, request);
    for (int i = 0; !status && i < kernel->arguments.count; i++)
        memcpy(request.shapes[i], shapes[i],
               sizeof **shapes * (size_t)int_max(signature->parameters[i].rank, 1));
    return status;
}

static int ask(TegelKernel *kernel, const void *const *arguments, CallRequest request)
{
    int status = api_check(kernel);
    if (status)
        return status;
    if (!arguments)
        return api_fail(TEGEL_WRONG_VALUE, "a call was given a null pointer");
    FloatMode callers = float_mode_set_standard();
    status = answer(kernel, arguments, request);
    float_mode_restore(callers);
    return status;
}

int tegel_kernel_run(TegelKernel *kernel, const void *const *arguments, const TegelOptions *options)
{
    return ask(kernel, arguments, (CallRequest){options});
}

int tegel_kernel_shapes(TegelKernel *kernel, const void *const *arguments,
                        int64_t (*shapes)[TEGEL_MAX_RANK])
{
    return ask(kernel, shapes ? arguments : NULL, (CallRequest){.shapes = shapes});
}

int tegel_kernel_scratch_bytes(TegelKernel *kernel, const void *const *arguments,
                               const TegelOptions *options, int64_t *bytes)
{
    return ask(kernel, bytes ? arguments : NULL, (CallRequest){options, .scratch_bytes = bytes});
}

int tegel_kernel_needs(TegelKernel *kernel, const void *const *arguments, TegelWindow *windows)
{
    return ask(kernel, windows ? arguments : NULL, (CallRequest){.needs = windows});
}
