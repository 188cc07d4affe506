/* Turns a buffer that is only ever loaded and stored as one whole tile into values, which loops
 * carry and branches yield. A store's mask is dropped, so the buffer must be `overwritten`. */
#include "ir/rewrite.h"
#include "lower/tile/emitter.h"

typedef struct {
    const Type *type; /* of its accesses, with no layout; NULL before the first */
    const Attribute *axes;
    const Op *grid; /* the parallel loop that it is made in */
    bool stays;     /* in memory */
    Value *value;   /* at the point that the rewrite has reached */
} Slot;

typedef VEC(Slot *) Slots;

static bool is_whole(Context *context, Slot *slot, const Access *access)
{
    const Type *type = type_with_layout(context, access->type, NULL);
    bool is = access->axes && (!slot->type || (slot->type == type && slot->axes == access->axes));
    for (int i = 0; i < access->buffer->type->rank; i++) {
        Scalar at;
        is &= value_constant(access->subscripts[i], &at) && at.i == 0;
    }
    slot->type = type;
    slot->axes = access->axes;
    return is;
}

static void find_slots(Context *context, const Region *region, const Op *grid, Map *slots)
{
    EACH (op, region->ops) {
        if (op->def == TILE(alloc) && op_attribute(op, "overwritten"))
            map_put(slots, op->results[0],
                    arena_copy(slots->arena, &(Slot){.grid = grid}, sizeof(Slot)));
        for (int i = 0; i < op->operand_count; i++) {
            Slot *slot = map_get(slots, op->operands[i]);
            Access access;
            if (slot)
                slot->stays |= slot->grid != grid || !tile_access(op, &access) ||
                               !is_whole(context, slot, &access);
        }
        for (int i = 0; i < op->def->regions; i++)
            find_slots(context, op->regions[i], op->def == LOOP(parallel) ? op : grid, slots);
    }
}

static Slot *promoted_slot(const Rewriter *rewriter, const Value *buffer)
{
    Slot *slot = map_get(rewriter->pass, buffer);
    return slot && !slot->stays && slot->type ? slot : NULL;
}

/* Appends the slots that are made outside `outer`, and that the op stores to. */
static void find_stored(const Rewriter *rewriter, const Op *op, const Op *outer, Slots *stored)
{
    for (int i = 0; i < op->def->regions; i++)
        EACH (inner, op->regions[i]->ops)
            find_stored(rewriter, inner, outer, stored);
    Slot *slot = op->def == TILE(store) ? promoted_slot(rewriter, op->operands[1]) : NULL;
    bool is_new = slot && region_within(outer->parent, op->operands[1]->region);
    EACH (known, *stored)
        is_new &= known != slot;
    if (is_new)
        VEC_PUSH(rewriter->builder->arena, *stored, slot);
}

static Values with_slots(Arena *arena, int count, Value *const *values, Slots slots)
{
    Values all = {0};
    for (int i = 0; i < count + slots.count; i++)
        VEC_PUSH(arena, all, i < count ? values[i] : slots.items[i - count]->value);
    return all;
}

/* Copies a loop or a branch, with the slots as further results. */
static void carry_slots(Rewriter *rewriter, const Op *op, Slots slots)
{
    Builder *builder = rewriter->builder;
    bool is_loop = op->def == LOOP(accumulate);
    Values before = with_slots(builder->arena, 0, NULL, slots), yielded = {0};
    Values operands = with_slots(builder->arena, op->operand_count, rewriter_operands(rewriter, op),
                                 is_loop ? slots : (Slots){0});
    Region **regions = NEW_ARRAY(builder->arena, Region *, op->def->regions);
    for (int i = 0; i < op->def->regions; i++) {
        builder_enter(builder);
        EACH (argument, op->regions[i]->arguments)
            rewriter_map(rewriter, argument, builder_argument(builder, argument->type, NULL));
        EACH (slot, slots)
            slot->value =
                is_loop ? builder_argument(builder, slot->type, NULL) : before.items[slot_at];
        Value **results = rewriter_splice(rewriter, op->regions[i]);
        yielded = with_slots(builder->arena, op->result_count, results, slots);
        regions[i] = loop_yield(builder, yielded.count, yielded.items);
    }
    const Type **types = NEW_ARRAY(builder->arena, const Type *, yielded.count);
    EACH (value, yielded)
        types[value_at] = value->type;
    builder->span = op->span;
    Value **results =
        builder_build(builder, (OpSpec){op->def, operands.count, operands.items, yielded.count,
                                        types, op->attribute_count, op->attributes, regions});
    rewriter_map_results(rewriter, op, results);
    EACH (slot, slots)
        slot->value = results[op->result_count + slot_at];
}

static bool promote_hook(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    Slots stored = {0};
    if (op->def->regions)
        find_stored(rewriter, op, op, &stored);
    if (stored.count) {
        carry_slots(rewriter, op, stored);
        return true;
    }
    Access access = {.buffer = op->def == TILE(alloc) ? op->results[0] : NULL};
    Slot *slot =
        access.buffer || tile_access(op, &access) ? promoted_slot(rewriter, access.buffer) : NULL;
    if (!slot)
        return false;
    if (op->def == TILE(load)) {
        rewriter_map(rewriter, op->results[0], tile_expand(builder, slot->value, access.type));
        return true;
    }
    Value *value = access.value ? rewriter_value(rewriter, access.value)
                                : emit_constant(builder, slot->type->element, (Scalar){0});
    slot->value = tile_expand(builder, value, slot->type);
    return true;
}

Kernel *promote_whole_tiles(Kernel *kernel)
{
    Map slots = {.arena = context_arena(kernel->context)};
    find_slots(kernel->context, kernel->body, NULL, &slots);
    return slots.count ? rewriter_run(rewriter_create(kernel, promote_hook, &slots)) : kernel;
}
