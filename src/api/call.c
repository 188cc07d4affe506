/* Calling a kernel through libtegel. This adds to the runtime's work what a generated library has
 * compiled into it: params in their own types, and the arrays' extents. A call takes no lock. */
#include "api/kernel.h"

#include "bounds/window.h"
#include "reference/reference.h"
#include "runtime/float_mode.h"

#include <inttypes.h>

enum { MOST_STEPS = 512 };

_Static_assert((int)TEGEL_MAX_RANK == (int)TEGEL_MOST_AXES, "a row of shapes has one length");

static Scalar take_step(const TegelKernel *kernel, int at, const Scalar *results,
                        void *const *values)
{
    const Expr *step = kernel->steps.items[at];
    const int *places = &kernel->operands[(ptrdiff_t)at * MAX_ARITY];
    if (step->kind == EXPR_CONSTANT)
        return step->constant;
    if (step->kind == EXPR_VARIABLE)
        return scalar_load(step->type, values[places[0]]);
    Scalar operands[MAX_ARITY];
    ScalarType types[MAX_ARITY];
    for (int i = 0; i < step->count; i++) {
        operands[i] = results[places[i]];
        types[i] = step->operands[i]->type;
    }
    return operation_apply(step->kind == EXPR_IF ? OPERATION_SELECT : step->operation, step->type,
                           types, operands);
}

typedef struct {
    const TegelKernel *kernel;
    void *const *values;
    char *message;
    Arena *arena;
} Reckoning;

static void interpret_extents(void *context)
{
    Reckoning *reckoning = context;
    const TegelKernel *kernel = reckoning->kernel;
    int64_t *extents = reckoning->values[kernel->signature.count];
    Text error = {.arena = reckoning->arena = arena_create()};
    EACH (extent, kernel->extents) {
        Scalar value;
        if (!reference_evaluate(kernel->bounds->algorithm, reckoning->values, extent, &value,
                                &error))
            break;
        extents[extent_at] = value.i;
    }
    snprintf(reckoning->message, TEGEL_MESSAGE_SIZE, "%s", text_string(&error));
}

static int find_extents(const TegelSignature *signature, void *const *values, char *message)
{
    const TegelKernel *kernel = (const TegelKernel *)signature;
    if (!kernel->extent_steps) {
        Reckoning reckoning = {kernel, values, message};
        Mishap mishap = bug_catch(interpret_extents, &reckoning, message, TEGEL_MESSAGE_SIZE);
        arena_destroy(reckoning.arena);
        if (mishap)
            return api_status_of(mishap);
        return *message ? TEGEL_FAILED : TEGEL_OK;
    }
    Scalar results[MOST_STEPS];
    for (int i = 0; i < kernel->steps.count; i++)
        results[i] = take_step(kernel, i, results, values);
    int64_t *extents = values[signature->count];
    for (int i = 0; i < kernel->extents.count; i++)
        extents[i] = results[kernel->extent_steps[i]].i;
    return TEGEL_OK;
}

/* Nearly every shape is a short formula, which is laid out here as steps that a call can take in
 * nanoseconds. The interpreter, which takes microseconds, has those with lists, and very
 * long ones. */
static void plan_extents(TegelKernel *kernel)
{
    Arena *arena = kernel->arena;
    Map seen = {.arena = arena}, places = {.arena = arena};
    EACH (argument, kernel->bounds->algorithm->arguments) {
        if (!argument.array)
            map_put(&places, argument.variable, COPY_ARRAY(arena, int, &argument_at, 1));
        for (int axis = 0; argument.array && axis < argument.array->rank; axis++) {
            VEC_PUSH(arena, kernel->extents, array_held_extents(argument.array)[axis]);
            expr_collect(VEC_LAST(kernel->extents), &seen, &kernel->steps);
        }
    }
    EACH (step, kernel->steps)
        if (step_at == MOST_STEPS || (step->kind != EXPR_CONSTANT && step->kind != EXPR_VARIABLE &&
                                      step->kind != EXPR_OPERATION && step->kind != EXPR_IF))
            return;
    kernel->operands = NEW_ARRAY(arena, int, kernel->steps.count *MAX_ARITY);
    EACH (step, kernel->steps) {
        int *operands = &kernel->operands[(ptrdiff_t)step_at * MAX_ARITY];
        if (step->kind == EXPR_VARIABLE)
            operands[0] = *(const int *)map_get(&places, step->variable);
        for (int i = 0; i < step->count; i++)
            operands[i] = *(const int *)map_get(&places, step->operands[i]);
        map_put(&places, step, COPY_ARRAY(arena, int, &step_at, 1));
    }
    kernel->extent_steps = NEW_ARRAY(arena, int, kernel->extents.count);
    EACH (extent, kernel->extents)
        kernel->extent_steps[extent_at] = *(const int *)map_get(&places, extent);
}

static bool load_part(TegelKernel *kernel, void *part)
{
    return api_load_part(kernel, *(TegelPart *)part);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the message is the one that api_work writes */
static int find_part(const TegelSignature *signature, TegelPart part, TegelEntry **entry,
                     char *message)
{
    (void)message;
    TegelKernel *kernel = (TegelKernel *)signature;
    int status = kernel->entries[part] ? TEGEL_OK : api_work(kernel, load_part, &part);
    *entry = kernel->entries[part];
    return status;
}

void api_describe(TegelKernel *kernel)
{
    static const int32_t kinds[] = {[TEGEL_ROLE_INPUT] = TEGEL_INPUT,
                                    [TEGEL_ROLE_OUTPUT] = TEGEL_OUTPUT,
                                    [TEGEL_ROLE_PARAM] = TEGEL_PARAM,
                                    [TEGEL_ROLE_SIZE] = TEGEL_SIZE};
    const Algorithm *algorithm = kernel->bounds->algorithm;
    kernel->signature = signature_of(kernel->arena, algorithm, kernel->compiler->target);
    if (kernel->compiler->target->simulated)
        kernel->signature.machine = TEGEL_ON_SIMULATOR;
    kernel->signature.find_extents = find_extents;
    kernel->signature.find_part = find_part;
    EACH (argument, algorithm->arguments) {
        const TegelParameter *parameter = &kernel->signature.parameters[argument_at];
        const Expr *usual = argument.array ? NULL : argument.variable->default_value;
        ScalarType type = argument.array ? argument.array->type : argument.variable->type;
        VEC_PUSH(kernel->arena, kernel->arguments,
                 (TegelArgument){parameter->name, scalar_type_name(type), kinds[parameter->role],
                                 parameter->rank, parameter->code, parameter->bits,
                                 usual ? &usual->constant : NULL});
    }
    plan_extents(kernel);
}

static int narrow_param(const Variable *param, Scalar wide, uint64_t *stored)
{
    ScalarType type = param->type;
    bool is_float = scalar_type_is_float(type);
    bool fits = is_float || (scalar_type_is_signed(type) ? wide.i >= scalar_lowest(type).i &&
                                                               wide.i <= scalar_highest(type).i
                                                         : wide.u <= scalar_highest(type).u);
    if (!fits)
        return api_fail(TEGEL_WRONG_VALUE, "the param %s is %s, which cannot hold %" PRId64,
                        param->name, scalar_type_name(type), wide.i);
    scalar_store(type, stored, is_float ? scalar_from_double(type, wide.f) : wide);
    return TEGEL_OK;
}

/* What is asked of a call: its shapes, its scratch or its needs, or else its results. */
typedef struct {
    const TegelOptions *options;
    int64_t (*shapes)[TEGEL_MAX_RANK];
    int64_t *scratch_bytes;
    TegelWindow *needs;
} Question;

static int answer(TegelKernel *kernel, const void *const *given, Question question)
{
    const TegelSignature *signature = &kernel->signature;
    const void *arguments[signature->count];
    uint64_t stored[signature->count];
    for (int i = 0; i < signature->count; i++) {
        arguments[i] = given[i] ? given[i] : kernel->arguments.items[i].default_value;
        if (!arguments[i] || signature->parameters[i].role != TEGEL_ROLE_PARAM)
            continue;
        int status = narrow_param(kernel->bounds->algorithm->arguments.items[i].variable,
                                  scalar_load(TYPE_U64, arguments[i]), &stored[i]);
        if (status)
            return status;
        arguments[i] = &stored[i];
    }
    if (question.needs)
        return api_find_needs(kernel, arguments, question.needs);
    if (question.shapes)
        return tegel_tensors_shapes(signature, arguments, question.shapes, api_message());
    if (question.scratch_bytes)
        return tegel_tensors_scratch(signature, arguments, question.options, question.scratch_bytes,
                                     api_message());
    if (kernel->compiler->target->simulated)
        return api_simulate(kernel, arguments, question.options);
    return tegel_tensors_run(signature, arguments, question.options, api_message());
}

static int ask(TegelKernel *kernel, const void *const *arguments, Question question)
{
    int status = api_check(kernel);
    if (status)
        return status;
    if (!arguments)
        return api_fail(TEGEL_WRONG_VALUE, "a call was given a null pointer");
    FloatMode callers = float_mode_set_standard();
    status = answer(kernel, arguments, question);
    float_mode_restore(callers);
    return status;
}

int tegel_kernel_run(TegelKernel *kernel, const void *const *arguments, const TegelOptions *options)
{
    return ask(kernel, arguments, (Question){options});
}

int tegel_kernel_shapes(TegelKernel *kernel, const void *const *arguments,
                        int64_t (*shapes)[TEGEL_MAX_RANK])
{
    return ask(kernel, shapes ? arguments : NULL, (Question){.shapes = shapes});
}

int tegel_kernel_scratch_bytes(TegelKernel *kernel, const void *const *arguments,
                               const TegelOptions *options, int64_t *bytes)
{
    return ask(kernel, bytes ? arguments : NULL, (Question){options, .scratch_bytes = bytes});
}

int tegel_kernel_needs(TegelKernel *kernel, const void *const *arguments, TegelWindow *windows)
{
    return ask(kernel, windows ? arguments : NULL, (Question){.needs = windows});
}
