/* Finds elements of arrays, and trusts nobody: each subscript is held first to the declared shape,
 * which is the user's promise, and then to the box, which is the compiler's. */
#include "evaluate/reference/machine.h"

static bool group_has_output(const Group *group)
{
    EACH (array, group->arrays)
        if (array->kind == ARRAY_OUTPUT || array->state)
            return true;
    return false;
}

/* A definition of a later group that reads this one, if any does. */
static const Definition *group_reader(const Reference *machine, const Group *group)
{
    EACH (array, group->arrays)
        if (machine->storage[array->id].reader)
            return machine->storage[array->id].reader;
    return NULL;
}

static const char *definition_name(const Definition *definition)
{
    return definition->group->arrays.items[0]->name;
}

void machine_fail(Reference *machine, Span span, const char *format, ...)
{
    if (machine->failed)
        return;
    machine->failed = true;
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error = diagnostic_verror(&machine->diagnostics, span, format, arguments);
    va_end(arguments);

    const Definition *needed = machine->definition;
    while (needed && !group_has_output(needed->group)) {
        const Definition *reader = group_reader(machine, needed->group);
        if (reader)
            diagnostic_note(error, reader->span, "%s is needed by %s", definition_name(needed),
                            definition_name(reader));
        needed = reader;
    }
}

/* `a[3, 7]` */
static const char *element_text(Reference *machine, const Array *array, const int64_t *subscripts)
{
    Text text = {.arena = machine->arena};
    text_format(&text, "%s[", array->name);
    for (int d = 0; d < array->rank; d++)
        text_format(&text, "%s%lld", d ? ", " : "", (long long)subscripts[d]);
    text_add(&text, "]");
    return text_string(&text);
}

static void *locate(Reference *machine, const Array *array, const int64_t *subscripts, Span site,
                    const char *access)
{
    if (machine->failed)
        return NULL;
    const RefStorage *storage = &machine->storage[array->id];
    for (int d = 0; array->shape && d < array->rank; d++) {
        if (subscripts[d] < 0 || subscripts[d] >= storage->shape[d]) {
            machine_fail(machine, site, "this %s %s, but subscript %lld is outside 0..%lld", access,
                         element_text(machine, array, subscripts), (long long)subscripts[d],
                         (long long)storage->shape[d]);
            return NULL;
        }
    }
    uint64_t offset = 0;
    bool in_box = storage->bytes;
    for (int d = 0; d < array->rank; d++) {
        uint64_t along = (uint64_t)subscripts[d] - (uint64_t)storage->corner[d];
        in_box &= along < (uint64_t)storage->counts[d];
        offset = offset * (uint64_t)storage->counts[d] + along;
    }
    if (in_box)
        return storage->bytes + offset * (uint64_t)scalar_type_bytes(array->type);
    machine_fail(machine, site,
                 "this %s %s, which is outside the part of %s that was thought to be needed; that "
                 "is a bug in tegel, not in the algorithm",
                 access, element_text(machine, array, subscripts), array->name);
    return NULL;
}

/* The place in 0..extent that stands for one outside it, as in numpy.pad. */
static int64_t pad_subscript(Pad pad, int64_t subscript, int64_t extent)
{
    if (pad == PAD_EDGE || extent == 1)
        return subscript < 0 ? 0 : extent - 1;
    uint64_t count = (uint64_t)extent;
    uint64_t period = pad == PAD_WRAP ? count : pad == PAD_SYMMETRIC ? 2 * count : 2 * count - 2;
    uint64_t phase = subscript < 0 ? period - 1 - (uint64_t)(-1 - subscript) % period
                                   : (uint64_t)subscript % period;
    return (int64_t)(phase < count ? phase : period - phase - (pad == PAD_SYMMETRIC));
}

Scalar storage_read(Reference *machine, const Array *array, int64_t *subscripts, Span site)
{
    const RefStorage *storage = &machine->storage[array->id];
    for (int d = 0; array->pad != PAD_NONE && d < array->rank; d++) {
        if (subscripts[d] >= 0 && subscripts[d] < storage->shape[d])
            continue;
        if (array->pad == PAD_CONSTANT)
            return storage->pad_value;
        if (storage->shape[d] > 0)
            subscripts[d] = pad_subscript(array->pad, subscripts[d], storage->shape[d]);
    }
    const void *element = locate(machine, array, subscripts, site, "reads");
    return element ? scalar_load(array->type, element) : (Scalar){0};
}

void *storage_target(Reference *machine, const Array *array, const int64_t *subscripts, Span site)
{
    return locate(machine, array, subscripts, site, "writes");
}
