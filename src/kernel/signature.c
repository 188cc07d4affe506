#include "kernel/signature.h"

#include "analysis/evaluate.h"
#include "analysis/window.h"
#include "base/bug.h"

enum { MOST_CHANNELS = 4 };

_Static_assert((int)MAX_RANK <= (int)TEGEL_MOST_AXES, "the runtime can describe any array");

uint8_t scalar_type_dlpack_code(ScalarType type)
{
    if (type == TYPE_BOOL || type == TYPE_BF16)
        return type == TYPE_BOOL ? TEGEL_CODE_BOOL : TEGEL_CODE_BFLOAT;
    return scalar_type_is_float(type)    ? TEGEL_CODE_FLOAT
           : scalar_type_is_signed(type) ? TEGEL_CODE_SIGNED
                                         : TEGEL_CODE_UNSIGNED;
}

/* A row of an image with a few channels last is read in whole vectors and shuffled. With a stride
 * from pixel to pixel it would be gathered, and every crop would pay for that. */
static int count_free_axes(const Array *array, bool on_gpu)
{
    if (array->rank == 0)
        return 0;
    const Expr *last = array->shape[array->rank - 1];
    bool has_channels = !on_gpu && array->rank > 2 && last->kind == EXPR_CONSTANT &&
                        last->constant.i <= MOST_CHANNELS;
    return array->rank - 1 - has_channels;
}

static TegelParameter describe_array(Arena *arena, const Array *array, const Map *places,
                                     bool on_gpu)
{
    int *sizes = NEW_ARRAY(arena, int, array->rank);
    for (int axis = 0; axis < array->rank; axis++) {
        const Expr *extent = array_held_extents(array)[axis];
        bool is_size = extent->kind == EXPR_VARIABLE && extent->variable->kind == VARIABLE_SIZE;
        sizes[axis] = is_size ? *(const int *)map_get(places, extent->variable) : -1;
    }
    return (TegelParameter){.name = array->name,
                            .role = array->kind == ARRAY_INPUT   ? TEGEL_ROLE_INPUT
                                    : array->kind == ARRAY_INOUT ? TEGEL_ROLE_INOUT
                                                                 : TEGEL_ROLE_OUTPUT,
                            .rank = array->rank,
                            .free_axes = count_free_axes(array, on_gpu),
                            .sizes = sizes};
}

static void describe_declaration(Arena *arena, Span span, TegelParameter *parameter)
{
    Text place = {.arena = arena}, excerpt = {.arena = arena};
    span_render_place(span, &place);
    span_render_excerpt(span, &excerpt);
    parameter->place = text_string(&place);
    parameter->excerpt = text_string(&excerpt);
}

TegelSignature signature_of(Arena *arena, const Algorithm *algorithm, const Target *target)
{
    Map places = {.arena = arena};
    EACH (argument, algorithm->arguments)
        if (!argument.array)
            map_put(&places, argument.variable, COPY_ARRAY(arena, int, &argument_at, 1));

    bool on_gpu = target && target->gpu;
    TegelParameter *parameters = NEW_ARRAY(arena, TegelParameter, algorithm->arguments.count);
    TegelSignature signature = {parameters, algorithm->arguments.count,
                                .machine = on_gpu ? TEGEL_ON_GPU : TEGEL_ON_CPU};
    EACH (argument, algorithm->arguments) {
        const Variable *variable = argument.variable;
        TegelParameter *parameter = &parameters[argument_at];
        if (argument.array)
            *parameter = describe_array(arena, argument.array, &places, on_gpu);
        else
            *parameter = (TegelParameter){variable->name, variable->kind == VARIABLE_SIZE
                                                              ? TEGEL_ROLE_SIZE
                                                              : TEGEL_ROLE_PARAM};
        ScalarType type = argument.array ? argument.array->type : variable->type;
        parameter->code = scalar_type_dlpack_code(type);
        parameter->bits = (uint8_t)(8 * scalar_type_bytes(type));
        describe_declaration(arena, argument.array ? argument.array->span : variable->span,
                             parameter);
        signature.axis_count += parameter->rank;
    }
    return signature;
}

typedef struct {
    const Bounds *bounds;
    void *const *values;
    char *message;
    bool passes;
} ExtentQuery;

static void evaluate_extents(void *context)
{
    ExtentQuery *query = context;
    const Algorithm *algorithm = query->bounds->algorithm;
    Environment environment = {algorithm, query->values};
    int64_t *extents = query->values[algorithm->arguments.count];
    EACH (argument, algorithm->arguments)
        for (int axis = 0; argument.array && axis < argument.array->rank; axis++) {
            Scalar extent;
            evaluate_expr(&environment, array_held_extents(argument.array)[axis], &extent);
            *extents++ = extent.i;
        }
    query->passes = evaluate_checks(&environment, query->bounds->argument_checks, query->message);
}

static int find_extents(const TegelSignature *signature, void *const *values, char *message)
{
    ExtentQuery query = {((const Signature *)signature)->bounds, values, message};
    Mishap mishap = bug_catch(evaluate_extents, &query, message, TEGEL_MESSAGE_SIZE);
    if (mishap)
        return mishap == MISHAP_MEMORY ? TEGEL_NO_MEMORY : TEGEL_INTERNAL_ERROR;
    return query.passes ? TEGEL_OK : TEGEL_FAILED;
}

Signature signature_create(Arena *arena, const Bounds *bounds, const Target *target)
{
    Signature signature = {signature_of(arena, bounds->algorithm, target), bounds};
    signature.runtime.find_extents = find_extents;
    return signature;
}

bool signature_has_free_axes(const TegelSignature *signature)
{
    for (int i = 0; i < signature->count; i++)
        if (signature->parameters[i].free_axes)
            return true;
    return false;
}
