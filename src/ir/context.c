/* The registry of dialects, and the interning of types and attributes. */
#include "base/bug.h"
#include "ir/ir.h"

#include <string.h>

/* What a context has in common with those that are made from it. */
typedef struct {
    Arena *arena;
    const Dialect *const *dialects;
    int dialect_count;
    Type scalar_types[SCALAR_TYPE_COUNT];
    Map types, scalars, strings, lists, others;
} Registry;

struct Context {
    Arena *arena;
    Registry *registry;
};

Context *context_create(Arena *arena, const Dialect *const *dialects, int count)
{
    Registry *registry = NEW(arena, Registry);
    registry->arena = arena;
    registry->dialects = COPY_ARRAY(arena, const Dialect *, dialects, count);
    registry->dialect_count = count;
    for (int element = 0; element < SCALAR_TYPE_COUNT; element++)
        registry->scalar_types[element].element = (ScalarType)element;
    registry->types = registry->scalars = registry->strings = registry->lists = registry->others =
        (Map){.arena = arena};
    return context_in(&(Context){.registry = registry}, arena);
}

Context *context_in(const Context *context, Arena *arena)
{
    Context *other = NEW(arena, Context);
    *other = (Context){arena, context->registry};
    return other;
}

Arena *context_lasting_arena(const Context *context)
{
    return context->registry->arena;
}

void **context_intern(Context *context, const void *key, size_t size)
{
    return map_slot(&context->registry->others, key, size);
}

Arena *context_arena(const Context *context)
{
    return context->arena;
}

const Dialect *const *context_dialects(const Context *context, int *count)
{
    *count = context->registry->dialect_count;
    return context->registry->dialects;
}

/* The dialect that a name's prefix stands for. */
static const Dialect *find_dialect(const Context *context, const char *name)
{
    size_t length = strcspn(name, ".");
    for (int i = 0; i < context->registry->dialect_count; i++) {
        const Dialect *dialect = context->registry->dialects[i];
        if (strncmp(dialect->name, name, length) == 0 && !dialect->name[length])
            return dialect;
    }
    return NULL;
}

const OpDef *context_find_op(const Context *context, const char *name)
{
    const Dialect *dialect = find_dialect(context, name);
    for (int i = 0; dialect && i < dialect->op_count; i++)
        if (strcmp(dialect->ops[i].name, name) == 0)
            return &dialect->ops[i];
    return NULL;
}

const TypeDef *context_find_type(const Context *context, const char *name)
{
    const Dialect *dialect = find_dialect(context, name);
    for (int i = 0; dialect && i < dialect->type_count; i++)
        if (strcmp(dialect->types[i]->name, name) == 0)
            return dialect->types[i];
    return NULL;
}

const OpDef *context_terminator(const Context *context, const OpDef *owner)
{
    const Dialect *dialect = find_dialect(context, owner->name);
    for (int i = 0; dialect && i < dialect->op_count; i++)
        if (dialect->ops[i].traits & TERMINATOR)
            return &dialect->ops[i];
    BUG("%s has regions, but its dialect has no terminator", owner->name);
}

const Type *type_scalar(Context *context, ScalarType element)
{
    return &context->registry->scalar_types[element];
}

static const Type *type_intern(Context *context, Type type)
{
    ASSERT(type.rank >= 0 && type.rank <= (type.def ? MAX_TYPE_RANK : 0));
    if (!type.def)
        return type_scalar(context, type.element);

    int64_t key[3 + MAX_TYPE_RANK];
    key[0] = (int64_t)(intptr_t)type.def;
    key[1] = type.element;
    key[2] = (int64_t)(intptr_t)type.layout;
    for (int axis = 0; axis < type.rank; axis++)
        key[3 + axis] = type.shape[axis];
    void **slot =
        map_slot(&context->registry->types, key, sizeof(int64_t) * (size_t)(3 + type.rank));
    if (!*slot) {
        type.shape = COPY_ARRAY(context->registry->arena, int64_t, type.shape, type.rank);
        *slot = COPY_ARRAY(context->registry->arena, Type, &type, 1);
    }
    return *slot;
}

const Type *type_get(Context *context, const TypeDef *def, ScalarType element, int rank,
                     const int64_t *shape)
{
    return type_intern(context, (Type){def, element, rank, shape, NULL});
}

const Type *type_with_layout(Context *context, const Type *type, const TileLayout *layout)
{
    if (type->layout == layout)
        return type;
    return type_intern(context, (Type){type->def, type->element, type->rank, type->shape, layout});
}

const Type *type_with_element(Context *context, const Type *type, ScalarType element)
{
    if (type->element == element)
        return type;
    return type_intern(context, (Type){type->def, element, type->rank, type->shape, type->layout});
}

const Attribute *attribute_scalar(Context *context, ScalarType type, Scalar value)
{
    uint64_t key[] = {type, value.u};
    void **slot = map_slot(&context->registry->scalars, key, sizeof key);
    if (!*slot) {
        Attribute attribute = {.kind = ATTRIBUTE_SCALAR, .type = type, .scalar = value};
        *slot = COPY_ARRAY(context->registry->arena, Attribute, &attribute, 1);
    }
    return *slot;
}

const Attribute *attribute_int(Context *context, int64_t value)
{
    return attribute_scalar(context, TYPE_INDEX, (Scalar){.i = value});
}

const Attribute *attribute_string(Context *context, const char *string)
{
    size_t length = strlen(string);
    void **slot = map_slot(&context->registry->strings, string, length);
    if (!*slot) {
        Attribute attribute = {.kind = ATTRIBUTE_STRING,
                               .string = arena_string(context->registry->arena, string, length)};
        *slot = COPY_ARRAY(context->registry->arena, Attribute, &attribute, 1);
    }
    return *slot;
}

const Attribute *attribute_list(Context *context, const Attribute *const *items, int count)
{
    const void *key = count ? (const void *)items : "";
    void **slot =
        map_slot(&context->registry->lists, key, sizeof(const Attribute *) * (size_t)count);
    if (!*slot) {
        Attribute list = {
            .kind = ATTRIBUTE_LIST,
            .count = count,
            .items = COPY_ARRAY(context->registry->arena, const Attribute *, items, count)};
        *slot = COPY_ARRAY(context->registry->arena, Attribute, &list, 1);
    }
    return *slot;
}

const Attribute *attribute_ints(Context *context, const int64_t *values, int count)
{
    const Attribute **items = NEW_ARRAY(context->arena, const Attribute *, count);
    for (int i = 0; i < count; i++)
        items[i] = attribute_int(context, values[i]);
    return attribute_list(context, items, count);
}
