#include "kernel/call.h"

#include "analysis/evaluate.h"

#include <string.h>

static void add_binding(Call *call, CallBinding model)
{
    CallBinding *binding = COPY_ARRAY(call->arena, CallBinding, &model, 1);
    call->arguments[call->bindings.count] =
        binding->array ? binding->buffer.data : (void *)&binding->stored;
    VEC_PUSH(call->arena, call->bindings, binding);
}

static Call *call_empty(Arena *arena, Signature signature)
{
    Call *call = NEW(arena, Call);
    *call = (Call){.arena = arena,
                   .algorithm = signature.bounds->algorithm,
                   .signature = signature,
                   .arguments = NEW_ARRAY(arena, void *, signature.runtime.count)};
    return call;
}

Call *call_create(Arena *arena, const Bounds *bounds)
{
    Call *call = call_empty(arena, signature_create(arena, bounds, NULL));
    EACH (argument, call->algorithm->arguments) {
        const Array *array = argument.array;
        const Variable *variable = argument.variable;
        add_binding(call, (CallBinding){.name = array ? array->name : variable->name,
                                        .span = array ? array->span : variable->span,
                                        .type = array ? array->type : variable->type,
                                        .array = array,
                                        .variable = array ? NULL : variable});
    }
    return call;
}

Call *call_copy(Arena *arena, const Call *call)
{
    Call *copy = call_empty(arena, call->signature);
    EACH (binding, call->bindings) {
        CallBinding model = *binding;
        model.buffer.mapping = model.given.mapping = NULL;
        add_binding(copy, model);
    }
    return copy;
}

Call *call_copy_inputs(Arena *arena, const Call *call)
{
    Call *copy = call_copy(arena, call);
    EACH (binding, copy->bindings)
        binding->bound &= !binding_is(binding, ARRAY_OUTPUT);
    return copy;
}

void call_release(Call *call)
{
    EACH (binding, call->bindings) {
        buffer_free(&binding->buffer);
        buffer_free(&binding->given);
    }
}

CallBinding *call_find(const Call *call, const char *name)
{
    EACH (binding, call->bindings)
        if (strcmp(binding->name, name) == 0)
            return binding;
    return NULL;
}

bool binding_is(const CallBinding *binding, ArrayKind kind)
{
    return binding->array && (binding->array->kind == kind || binding->array->kind == ARRAY_INOUT);
}

void binding_set_value(CallBinding *binding, Scalar value, const char *origin)
{
    binding->bound = true;
    binding->value = value;
    binding->origin = origin;
    scalar_store(binding->type, &binding->stored, value);
}

/* Python's spellings are taken too, since scripts print them. */
static bool parse_value(ScalarType type, const char *text, Scalar *value)
{
    if (type == TYPE_BOOL && (strcmp(text, "True") == 0 || strcmp(text, "1") == 0))
        text = "true";
    if (type == TYPE_BOOL && (strcmp(text, "False") == 0 || strcmp(text, "0") == 0))
        text = "false";
    return scalar_parse(type, text, value);
}

static const char *describe_values(Arena *arena, ScalarType type)
{
    if (type == TYPE_BOOL)
        return "true or false";
    if (scalar_type_is_float(type))
        return "a number such as 1.5 or 1e-5";
    return arena_format(arena, "a whole number from %s to %s",
                        scalar_format(arena, type, scalar_lowest(type)),
                        scalar_format(arena, type, scalar_highest(type)));
}

bool binding_parse_value(CallBinding *binding, const char *text, const char *origin,
                         Diagnostics *diagnostics)
{
    Scalar value;
    if (parse_value(binding->type, text, &value)) {
        binding_set_value(binding, value, origin);
        return true;
    }
    bool is_size = binding->variable->kind == VARIABLE_SIZE;
    if (!scalar_parse(TYPE_F64, text, &value))
        text = arena_format(diagnostics->arena, "`%s`", text);
    Diagnostic *error = diagnostic_error(
        diagnostics, binding->span, "the %s %s is %s, which cannot hold %s",
        is_size ? "size" : "param", binding->name, scalar_type_name(binding->type), text);
    diagnostic_help(error, "give %s",
                    is_size ? "a whole number"
                            : describe_values(diagnostics->arena, binding->type));
    return false;
}

Diagnostic *binding_mismatch(const CallBinding *binding, const char *origin, const char *held,
                             Diagnostics *diagnostics)
{
    return diagnostic_error(diagnostics, binding->span, "%s holds %s, which does not fit %s",
                            origin, held, binding->name);
}

static const char *describe_origin(const Call *call, const char *origin, const Buffer *buffer)
{
    return arena_format(call->arena, "%s, which holds %s", origin,
                        buffer_describe(call->arena, buffer));
}

static Diagnostic *report_refusal(Diagnostics *diagnostics, const char *message)
{
    const char *rendered = text_whole_lines(diagnostics->arena, message);
    Diagnostic *error = diagnostic_error(diagnostics, (Span){0}, "%s", rendered);
    error->rendered = rendered;
    return error;
}

static TegelTensor *tensor_of(Arena *arena, const Buffer *buffer)
{
    TegelTensor *tensor = NEW(arena, TegelTensor);
    *tensor = (TegelTensor){.device = {(int)TEGEL_DEVICE_CPU},
                            .ndim = buffer->shape.rank,
                            .dtype = {scalar_type_dlpack_code(buffer->type),
                                      (uint8_t)(8 * scalar_type_bytes(buffer->type)), 1},
                            .shape = (int64_t *)buffer->shape.extents};
    return tensor;
}

static bool fits_declaration(const Call *call, const CallBinding *binding, const Buffer *buffer,
                             const char *origin, Diagnostics *diagnostics)
{
    const Array *array = binding->array;
    int at = 0;
    while (call->bindings.items[at] != binding)
        at++;
    char message[TEGEL_MESSAGE_SIZE];
    if (!tegel_tensor_check(&call->signature.runtime, at, tensor_of(call->arena, buffer), message))
        return true;
    Diagnostic *error = report_refusal(diagnostics, message);
    diagnostic_note(error, (Span){0}, "%s is from %s", array->name,
                    describe_origin(call, origin, buffer));
    if (buffer->type != array->type)
        diagnostic_help(error, "save the array as %s, or declare %s as %s and convert its elements",
                        scalar_type_name(array->type), array->name, scalar_type_name(buffer->type));
    if (buffer->shape.rank != array->rank)
        diagnostic_help(error, "reshape the array to %d dimension%s, or declare %s with %d",
                        array->rank, array->rank == 1 ? "" : "s", array->name, buffer->shape.rank);
    return false;
}

bool call_bind_array(Call *call, CallBinding *binding, Buffer buffer, const char *origin,
                     Diagnostics *diagnostics)
{
    if (!fits_declaration(call, binding, &buffer, origin, diagnostics)) {
        buffer_free(&buffer);
        return false;
    }
    binding->bound = true;
    binding->origin = origin;
    binding->buffer = buffer;
    for (int i = 0; i < buffer.shape.rank; i++) {
        const Expr *extent = binding->array->shape[i];
        if (extent->kind != EXPR_VARIABLE || extent->variable->kind != VARIABLE_SIZE)
            continue;
        CallBinding *size = call_find(call, extent->variable->name);
        if (!size->bound)
            binding_set_value(size, (Scalar){.i = buffer.shape.extents[i]},
                              describe_origin(call, origin, &buffer));
    }
    return true;
}

bool call_evaluate(const Call *call, const Expr *expr, Scalar *value)
{
    return evaluate_expr(&(Environment){call->algorithm, call->arguments}, expr, value);
}

void point_set(Map *point, const Variable *variable, int64_t value)
{
    values_bind(point, variable, (Scalar){.i = value});
}

const Scalar *point_value(const Call *call, Map *point, const Expr *expr)
{
    Scalar *value = NEW(point->arena, Scalar);
    Environment environment = {call->algorithm, call->arguments, point};
    return evaluate_expr(&environment, expr, value) ? value : NULL;
}

const char *call_describe(const Call *call)
{
    static const VariableKind order[] = {VARIABLE_SIZE, VARIABLE_PARAM};
    Text text = {.arena = call->arena};
    for (int i = 0; i < COUNT_OF(order); i++)
        EACH (binding, call->bindings)
            if (binding->variable && binding->variable->kind == order[i])
                text_format(&text, "%s%s=%s", text.length ? " " : "", binding->name,
                            scalar_format(call->arena, binding->type, binding->value));
    return text_string(&text);
}

static bool points_at(const Diagnostic *error, Span span)
{
    Text place = {.arena = error->arena};
    span_render_place(span, &place);
    text_add(&place, ":");
    return strncmp(error->rendered, place.bytes, place.length) == 0;
}

/* Whether the error is about a shape or a requirement that uses the variable. */
static bool rests_on(const Call *call, const Diagnostic *error, const Variable *variable)
{
    EACH (requirement, call->algorithm->requirements)
        if (points_at(error, requirement.span))
            return expr_uses(call->arena, requirement.condition, variable);
    EACH (array, call->algorithm->arrays)
        for (int i = 0; array->shape && points_at(error, array->span) && i < array->rank; i++)
            if (expr_uses(call->arena, array->shape[i], variable))
                return true;
    return false;
}

/* Adds what only a command knows: where the values came from, and how to give one. */
static void explain_refusal(const Call *call, Diagnostic *error)
{
    EACH (binding, call->bindings) {
        const Variable *variable = binding->variable;
        if (variable && !binding->bound && points_at(error, binding->span))
            diagnostic_help(error, "give it one: %s=NUMBER", binding->name);
        else if (!variable && binding->origin && points_at(error, binding->span))
            diagnostic_note(error, (Span){0}, "%s is from %s", binding->name, binding->origin);
        else if (variable && binding->origin && rests_on(call, error, variable))
            diagnostic_note(error, (Span){0}, "%s is %s, from %s", binding->name,
                            scalar_format(call->arena, binding->type, binding->value),
                            binding->origin);
    }
}

bool call_resolve(Call *call, Diagnostics *diagnostics)
{
    const void **arguments = NEW_ARRAY(call->arena, const void *, call->bindings.count);
    EACH (binding, call->bindings) {
        const Variable *variable = binding->variable;
        if (variable && !binding->bound && variable->default_value)
            binding_set_value(binding, variable->default_value->constant, "its default");
        if (binding->bound)
            arguments[binding_at] = variable ? (void *)&binding->stored
                                             : (void *)tensor_of(call->arena, &binding->buffer);
    }
    int64_t(*shapes)[TEGEL_MOST_AXES] =
        arena_alloc(call->arena, sizeof *shapes * (size_t)call->bindings.count);
    char message[TEGEL_MESSAGE_SIZE];
    if (tegel_tensors_shapes(&call->signature.runtime, arguments, shapes, message)) {
        explain_refusal(call, report_refusal(diagnostics, message));
        return false;
    }
    EACH (binding, call->bindings)
        if (binding->array && !binding->bound) {
            Shape shape = {binding->array->rank};
            memcpy(shape.extents, shapes[binding_at], sizeof shape.extents);
            binding->buffer = (Buffer){binding->type, shape, shape_count(&shape)};
        }
    return true;
}

static bool binding_allocate(const Call *call, CallBinding *binding, Guard guard,
                             Diagnostics *diagnostics)
{
    Buffer *buffer = &binding->buffer;
    if (buffer_allocate(buffer, buffer->type, &buffer->shape, guard))
        return true;
    diagnostic_error(diagnostics, binding->span, "out of memory: %s is %s, which needs %zu bytes",
                     binding->name, buffer_describe(call->arena, buffer), buffer_bytes(buffer));
    return false;
}

bool call_restore(const Call *call)
{
    bool has_inout = false;
    EACH (binding, call->bindings)
        if (binding->given.data) {
            memcpy(binding->buffer.data, binding->given.data, buffer_bytes(&binding->given));
            has_inout = true;
        }
    return has_inout;
}

bool call_allocate(Call *call, uint64_t seed, Guard guard, Diagnostics *diagnostics)
{
    Random seeds = {seed};
    for (int i = 0; i < call->bindings.count; i++) {
        CallBinding *binding = call->bindings.items[i];
        Buffer *buffer = &binding->buffer;
        Random random = {random_next(&seeds)};
        if (!binding->array)
            continue;
        if (!binding->bound && !binding_allocate(call, binding, guard, diagnostics))
            return false;
        if (!binding->bound && binding_is(binding, ARRAY_INPUT) && !binding->given.data)
            random_fill(&random, buffer,
                        binding->has_range ? binding->range : value_range_default(binding->type));
        if (binding_is(binding, ARRAY_INOUT) && !binding->given.data) {
            binding->given = *buffer;
            buffer->mapping = NULL;
            if (!binding_allocate(call, binding, guard, diagnostics))
                return false;
        }
        binding->bound = true;
        call->arguments[i] = buffer->data;
    }
    call_restore(call);
    return true;
}
