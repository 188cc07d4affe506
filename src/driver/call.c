#include "driver/call.h"

#include "reference/reference.h"

#include <string.h>

static void add_binding(Call *call, Binding model)
{
    Binding *binding = COPY_ARRAY(call->arena, Binding, &model, 1);
    call->arguments[call->bindings.count] =
        binding->array ? binding->buffer.data : (void *)&binding->stored;
    VEC_PUSH(call->arena, call->bindings, binding);
}

static Call *call_empty(Arena *arena, const Algorithm *algorithm)
{
    Call *call = NEW(arena, Call);
    *call = (Call){.arena = arena,
                   .algorithm = algorithm,
                   .arguments = NEW_ARRAY(arena, void *, algorithm->arguments.count)};
    return call;
}

Call *call_create(Arena *arena, const Algorithm *algorithm)
{
    Call *call = call_empty(arena, algorithm);
    EACH (argument, algorithm->arguments) {
        const Array *array = argument.array;
        const Variable *variable = argument.variable;
        add_binding(call, (Binding){.name = array ? array->name : variable->name,
                                    .span = array ? array->span : variable->span,
                                    .type = array ? array->type : variable->type,
                                    .array = array,
                                    .variable = array ? NULL : variable});
    }
    return call;
}

Call *call_copy(Arena *arena, const Call *call)
{
    Call *copy = call_empty(arena, call->algorithm);
    EACH (binding, call->bindings) {
        Binding model = *binding;
        model.buffer.mapping = NULL;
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
    EACH (binding, call->bindings)
        buffer_free(&binding->buffer);
}

Binding *call_find(const Call *call, const char *name)
{
    EACH (binding, call->bindings)
        if (strcmp(binding->name, name) == 0)
            return binding;
    return NULL;
}

bool binding_is(const Binding *binding, ArrayKind kind)
{
    return binding->array && binding->array->kind == kind;
}

void binding_set_value(Binding *binding, Scalar value, const char *origin)
{
    binding->bound = true;
    binding->value = value;
    binding->origin = origin;
    scalar_store(binding->type, &binding->stored, value);
}

Diagnostic *binding_mismatch(const Binding *binding, const char *origin, const char *held,
                             Diagnostics *diagnostics)
{
    return diagnostic_error(diagnostics, binding->span, "%s holds %s, which does not fit %s",
                            origin, held, binding->name);
}

static bool fits_declaration(const Call *call, const Binding *binding, const Buffer *buffer,
                             const char *origin, Diagnostics *diagnostics)
{
    const Array *array = binding->array;
    if (buffer->type == array->type && buffer->shape.rank == array->rank)
        return true;
    Diagnostic *error =
        binding_mismatch(binding, origin, buffer_describe(call->arena, buffer), diagnostics);
    if (buffer->type != array->type)
        diagnostic_help(error, "save the array as %s, or declare %s as %s and convert its elements",
                        scalar_type_name(array->type), array->name, scalar_type_name(buffer->type));
    if (buffer->shape.rank != array->rank)
        diagnostic_help(error, "reshape the array to %d dimension%s, or declare %s with %d",
                        array->rank, array->rank == 1 ? "" : "s", array->name, buffer->shape.rank);
    return false;
}

bool call_bind_array(Call *call, Binding *binding, Buffer buffer, const char *origin,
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
        Binding *size = call_find(call, extent->variable->name);
        if (!size->bound)
            binding_set_value(size, (Scalar){.i = buffer.shape.extents[i]},
                              arena_format(call->arena, "%s, which holds %s", origin,
                                           buffer_describe(call->arena, &buffer)));
    }
    return true;
}

bool call_evaluate(const Call *call, const Expr *expr, Scalar *value)
{
    Text ignored = {.arena = call->arena};
    return reference_evaluate(call->algorithm, call->arguments, expr, value, &ignored);
}

const char *call_describe(const Call *call, const Expr *expr)
{
    static const VariableKind order[] = {VARIABLE_SIZE, VARIABLE_PARAM};
    Text text = {.arena = call->arena};
    for (int i = 0; i < COUNT_OF(order); i++)
        EACH (binding, call->bindings)
            if (binding->variable && binding->variable->kind == order[i] &&
                (!expr || expr_uses(call->arena, expr, binding->variable)))
                text_format(&text, "%s%s=%s", text.length ? " " : "", binding->name,
                            scalar_format(call->arena, binding->type, binding->value));
    return text_string(&text);
}

/* Says where each value in `expr` came from. */
static void note_origins(const Call *call, const Expr *expr, Diagnostic *error)
{
    EACH (binding, call->bindings)
        if (binding->variable && binding->origin && expr_uses(call->arena, expr, binding->variable))
            diagnostic_note(error, (Span){0}, "%s is %s, from %s", binding->name,
                            scalar_format(call->arena, binding->type, binding->value),
                            binding->origin);
}

static bool resolve_value(Binding *binding, Diagnostics *diagnostics)
{
    const Variable *variable = binding->variable;
    if (!binding->bound && variable->default_value)
        binding_set_value(binding, variable->default_value->constant, "its default");
    if (!binding->bound) {
        Diagnostic *error = diagnostic_error(diagnostics, binding->span,
                                             variable->kind == VARIABLE_SIZE
                                                 ? "no file gives the size %s a value"
                                                 : "the param %s has no value and no default",
                                             binding->name);
        diagnostic_help(error, "give it one: %s=NUMBER", binding->name);
        return false;
    }
    if (variable->kind == VARIABLE_SIZE && binding->value.i < 0) {
        diagnostic_error(diagnostics, binding->span, "the size %s cannot be negative, and is %s",
                         binding->name,
                         scalar_format(diagnostics->arena, binding->type, binding->value));
        return false;
    }
    return true;
}

/* Like call_evaluate, and reports a failure at `span`. */
static bool evaluate_at(const Call *call, const Expr *expr, Span span, Scalar *value,
                        Diagnostics *diagnostics)
{
    if (call_evaluate(call, expr, value))
        return true;
    note_origins(call, expr,
                 diagnostic_error(diagnostics, span, "this subscripts a list out of range"));
    return false;
}

static bool check_requirement(const Call *call, Requirement requirement, Diagnostics *diagnostics)
{
    Scalar holds;
    if (!evaluate_at(call, requirement.condition, requirement.span, &holds, diagnostics))
        return false;
    if (!holds.u)
        note_origins(call, requirement.condition,
                     diagnostic_error(diagnostics, requirement.span,
                                      "this requirement does not hold with %s",
                                      call_describe(call, requirement.condition)));
    return holds.u;
}

static bool check_extent(const Call *call, const Binding *binding, const Shape *shape, int at,
                         Diagnostics *diagnostics)
{
    const Buffer *given = &binding->buffer;
    const Expr *extent = binding->array->shape[at];
    if (binding->bound && given->shape.extents[at] != shape->extents[at]) {
        Diagnostic *error = diagnostic_error(diagnostics, binding->span,
                                             "%s holds %s, but the shape of %s must be %s",
                                             binding->origin, buffer_describe(call->arena, given),
                                             binding->name, shape_format(call->arena, shape));
        note_origins(call, extent, error);
        diagnostic_help(error, "pass arrays whose shapes agree, or change the declaration");
        return false;
    }
    if (shape->extents[at] < 0) {
        Diagnostic *error = diagnostic_error(diagnostics, binding->span,
                                             "%s would have a negative extent: its shape is %s",
                                             binding->name, shape_format(call->arena, shape));
        note_origins(call, extent, error);
        return false;
    }
    return true;
}

static bool resolve_shape(const Call *call, Binding *binding, Diagnostics *diagnostics)
{
    Shape shape = {.rank = binding->array->rank};
    for (int i = 0; i < shape.rank; i++) {
        Scalar extent;
        if (!evaluate_at(call, binding->array->shape[i], binding->span, &extent, diagnostics))
            return false;
        shape.extents[i] = extent.i;
    }
    for (int i = 0; i < shape.rank; i++)
        if (!check_extent(call, binding, &shape, i, diagnostics))
            return false;
    if (shape_count(&shape) < 0) {
        diagnostic_error(diagnostics, binding->span, "%s is too large for any memory: %s",
                         binding->name, shape_format(call->arena, &shape));
        return false;
    }
    if (!binding->bound)
        binding->buffer =
            (Buffer){.type = binding->type, .shape = shape, .count = shape_count(&shape)};
    return true;
}

bool call_resolve(Call *call, Diagnostics *diagnostics)
{
    bool sound = true;
    EACH (binding, call->bindings)
        if (binding->variable)
            sound &= resolve_value(binding, diagnostics);
    EACH (requirement, call->algorithm->requirements)
        sound = sound && check_requirement(call, requirement, diagnostics);
    EACH (binding, call->bindings)
        if (binding->array)
            sound = sound && resolve_shape(call, binding, diagnostics);
    return sound;
}

bool call_allocate(Call *call, uint64_t seed, Guard guard, Diagnostics *diagnostics)
{
    Random seeds = {seed};
    for (int i = 0; i < call->bindings.count; i++) {
        Binding *binding = call->bindings.items[i];
        Buffer *buffer = &binding->buffer;
        Random random = {random_next(&seeds)};
        if (!binding->array)
            continue;
        if (!binding->bound && !buffer_allocate(buffer, buffer->type, &buffer->shape, guard)) {
            diagnostic_error(diagnostics, binding->span,
                             "out of memory: %s is %s, which needs %zu bytes", binding->name,
                             buffer_describe(call->arena, buffer), buffer_bytes(buffer));
            return false;
        }
        if (!binding->bound && binding_is(binding, ARRAY_INPUT))
            random_fill(&random, buffer,
                        binding->has_range ? binding->range : value_range_default(binding->type));
        binding->bound = true;
        call->arguments[i] = buffer->data;
    }
    return true;
}
