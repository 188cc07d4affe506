/* Buffers, and the way from an array's coordinates to a place in one. Every access is written as a
 * gather or scatter; simplification then finds the blocks among them. */
#include "dialects/tile/staging.h"
#include "lower/tile/emitter.h"

/* Bytes past any element of our own buffers that may be read, so that loads need no mask. */
enum { SLACK = 1024 };

static const Storage *array_storage(const TileEmitter *emitter, const Array *array)
{
    return map_get(&emitter->plan->storages, array);
}

void emit_buffer(TileEmitter *emitter, const Storage *storage, Value *pointer)
{
    static const char *const places[] = {[PLACE_HEAP] = "heap",
                                         [PLACE_STACK] = "stack",
                                         [PLACE_REGISTERS] = "stack",
                                         [PLACE_SHARED] = "shared"};
    Builder *builder = emitter->builder;
    Context *context = builder->context;
    int64_t slots = storage->turn ? 2 : storage->slots;
    int first = slots > 0, rank = first + storage->digits.count;
    int64_t *shape = NEW_ARRAY(emitter->arena, int64_t, rank);
    Values operands = {0};
    if (pointer)
        VEC_PUSH(emitter->arena, operands, pointer);
    for (int i = 0; i < rank; i++) {
        const Index *extent = i < first ? index_constant(emitter->bounds->affine, slots)
                                        : storage->extents[i - first];
        shape[i] = index_is_constant(extent) && extent->constant > 0 ? extent->constant : DYNAMIC;
        VEC_PUSH(emitter->arena, operands, emit_index(emitter, extent));
    }
    const Attribute *place =
        storage->place != PLACE_ANY ? attribute_string(context, places[storage->place]) : NULL;
    const Attribute *slack = pointer || storage->place == PLACE_REGISTERS || emitter->target->gpu
                                 ? NULL
                                 : attribute_int(context, SLACK);
    const Attribute *swizzle =
        storage->swizzled
            ? attribute_int(context,
                            panel_for(scalar_type_bytes(storage->array->type) * shape[rank - 1]))
            : NULL;
    const Attribute *overwritten =
        storage->overwritten && !pointer && !place ? attribute_int(context, 1) : NULL;
    builder->span = storage->array->span;
    const Type *type = type_get(context, &tile_buffer_type, storage->array->type, rank, shape);
    Value *buffer = builder_op(builder, pointer ? TILE(view) : TILE(alloc), type, operands.count,
                               operands.items,
                               ATTRIBUTES({"place", place}, {"slack", slack}, {"panel", swizzle},
                                          {"overwritten", overwritten}));
    buffer->name = storage->array->name;
    map_put(&emitter->values, storage->array, buffer);
    EACH (sharer, storage->sharers)
        map_put(&emitter->values, sharer, buffer);
    if (storage->turn)
        bind_symbol(emitter, storage->turn, tiny_index(builder, 0));
}

void push_subscripts(TileEmitter *emitter, const Array *array, Value *const *coordinates,
                     Values *operands)
{
    Builder *builder = emitter->builder;
    const Storage *storage = array_storage(emitter, array);
    if (storage->slots)
        VEC_PUSH(emitter->arena, *operands, map_get(&emitter->values, storage));
    if (storage->turn)
        VEC_PUSH(emitter->arena, *operands, emit_index(emitter, storage->turn));
    EACH (digit, storage->digits) {
        Value *at = coordinates[digit.dimension];
        if (digit.dimension == storage->ring)
            at = tile_binary(builder, OPERATION_MOD, at,
                             emit_index(emitter, storage->extents[digit_at]));
        else
            at = tile_binary(builder, OPERATION_SUB, at,
                             emit_index(emitter, storage->corner[digit.dimension]));
        if (digit.divisor > 1)
            at = tile_binary(builder, OPERATION_FLOORDIV, at, tiny_index(builder, digit.divisor));
        if (digit.modulus)
            at = tile_binary(builder, OPERATION_MOD, at, tiny_index(builder, digit.modulus));
        VEC_PUSH(emitter->arena, *operands, at);
    }
}

Value *emit_read(TileEmitter *emitter, const Array *array, Value *const *coordinates, Value *mask)
{
    Values operands = {0};
    VEC_PUSH(emitter->arena, operands, map_get(&emitter->values, array));
    VEC_PUSH(emitter->arena, operands, mask);
    push_subscripts(emitter, array, coordinates, &operands);
    const Type *type =
        tile_join(emitter->builder->context, array->type, operands.count - 1, operands.items + 1);
    return builder_op(emitter->builder, TILE(gather), type, operands.count, operands.items,
                      NO_ATTRIBUTES);
}

void emit_write(TileEmitter *emitter, const Array *array, Value *const *coordinates, Value *mask,
                Value *value, Combine combine)
{
    Builder *builder = emitter->builder;
    Context *context = builder->context;
    Values operands = {0};
    VEC_PUSH(emitter->arena, operands, value);
    VEC_PUSH(emitter->arena, operands, value);
    VEC_PUSH(emitter->arena, operands, mask);
    push_subscripts(emitter, array, coordinates, &operands);
    if (!value->type->layout)
        operands.items[0] = tile_expand(
            builder, value, tile_join(context, array->type, operands.count, operands.items));
    operands.items[1] = map_get(&emitter->values, array);
    const Attribute *joins =
        combine != COMBINE_NONE ? attribute_string(context, combine_name(combine)) : NULL;
    const Attribute *stream =
        array_storage(emitter, array)->stream && !joins ? attribute_int(context, 1) : NULL;
    builder_op(builder, TILE(scatter), NULL, operands.count, operands.items,
               ATTRIBUTES({"combine", joins}, {"stream", stream}));
}

void emit_lead(TileEmitter *emitter, const Peel *peel)
{
    Builder *builder = emitter->builder;
    Value *corner[MAX_RANK];
    for (int i = 0; i < peel->array->rank; i++)
        corner[i] = emit_index(emitter, peel->corner[i]);
    Values operands = {0};
    VEC_PUSH(emitter->arena, operands, map_get(&emitter->values, peel->array));
    push_subscripts(emitter, peel->array, corner, &operands);
    Value *lead = builder_op(builder, TILE(address), type_scalar(builder->context, TYPE_INDEX),
                             operands.count, operands.items, NO_ATTRIBUTES);
    Value *period = tiny_index(builder, peel->lead->range.most + 1);
    lead = tile_binary(builder, OPERATION_FLOORDIV, lead, tiny_index(builder, peel->divisor));
    lead = tile_binary(builder, OPERATION_MOD, lead, period);
    lead = tile_binary(builder, OPERATION_MUL, lead, tiny_index(builder, peel->factor));
    Value *is_long = emit_positive(emitter, peel->is_long);
    lead = tile_select(builder, is_long, lead, tiny_index(builder, 0));
    bind_symbol(emitter, peel->lead, tile_binary(builder, OPERATION_MOD, lead, period));
}
