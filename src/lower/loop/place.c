/* Gives each tile.alloc its memory. Small buffers go on the stack. The rest take slots in the
 * call's scratch memory, which is asked for once: first the shared slots, then a set for each
 * thread. A slot passes to another buffer after the last use of the one before. */
#include "affine/range.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/live_ranges.h"
#include "lower/passes.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STACK_BYTES = 2048, MOST_IDLE_ELEMENTS = 1 << 22, ALIGNMENT = 64 };

/* More than any address space, and little enough that sums of it cannot wrap. */
#define TOO_MANY_BYTES ((int64_t)1 << 48)

typedef struct {
    bool private;
    int busy_until;
    Value *bytes, *offset;
} Slot;

typedef struct {
    Arena *arena;
    LiveRanges in_scratch;
    Map slots;            /* by tile.alloc */
    const Op *first_user; /* the op of the kernel's body that holds the first of those */
    Map hoisted, fixed;
    Value *scratch, *shared_bytes, *private_bytes;
} ScratchAllocator;

static bool goes_on_stack(const Op *alloc)
{
    const Attribute *place = op_attribute(alloc, "place");
    int64_t elements = buffer_constant_elements(alloc);
    if (place)
        return !strcmp(place->string, "stack") && elements <= INT32_MAX;
    return elements <= MOST_STACK_BYTES / scalar_type_bytes(alloc->results[0]->type->element);
}

/* An extent, built here however much later the source has it. The verifier has seen to it that it
 * comes from the kernel's arguments by pure ops. */
static Value *hoist(Rewriter *rewriter, const Value *value)
{
    ScratchAllocator *allocator = rewriter->pass;
    const Op *op = value->op;
    if (!op)
        return rewriter_value(rewriter, value);
    Value *result = map_get(&allocator->hoisted, value);
    if (result)
        return result;
    Value **operands = NEW_ARRAY(allocator->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = hoist(rewriter, op->operands[i]);
    result = builder_op(rewriter->builder, op->def, value->type, op->operand_count, operands,
                        op->attribute_count, op->attributes);
    map_put(&allocator->hoisted, value, result);
    return result;
}

static Value *float_constant(Builder *builder, double value)
{
    return tiny_constant(builder, type_scalar(builder->context, TYPE_F64), (Scalar){.f = value});
}

/* Whether the op enters its first region, or a grid has any points along an axis; NULL unless that
 * is known before the kernel starts. */
static Value *fixed_entry(Rewriter *rewriter, const Op *op, int axis)
{
    ScratchAllocator *allocator = rewriter->pass;
    bool is_serial = op->def == LOOP(accumulate);
    const Value *last = op->operands[is_serial ? 1 : axis];
    if (!op_in_dialect(op, &loop_dialect) || !value_is_fixed(last, &allocator->fixed) ||
        (is_serial && !value_is_fixed(op->operands[0], &allocator->fixed)))
        return NULL;
    if (op->def == LOOP(if))
        return hoist(rewriter, last);
    Value *start = is_serial ? hoist(rewriter, op->operands[0]) : tiny_index(rewriter->builder, 0);
    return tiny_binary(rewriter->builder, OPERATION_LT, start, hoist(rewriter, last));
}

/* In a branch or a loop that the call does not enter, an extent means nothing, and may be huge. */
static Value *only_if_reached(Rewriter *rewriter, const Op *alloc, Value *bytes)
{
    Builder *builder = rewriter->builder;
    for (const Region *region = alloc->parent; region->owner; region = region->outer) {
        const Op *op = region->owner;
        int tests = op->def == LOOP(parallel) ? op->operand_count : 1;
        for (int i = 0; i < tests; i++) {
            Value *holds = fixed_entry(rewriter, op, i), *none = float_constant(builder, 0);
            bool is_first = region == op->regions[0];
            if (holds)
                bytes =
                    tile_select(builder, holds, is_first ? bytes : none, is_first ? none : bytes);
        }
    }
    return bytes;
}

/* In floating point, which is exact for any size that can be had and cannot wrap for the rest. */
static Value *buffer_bytes(Rewriter *rewriter, const Op *alloc)
{
    Builder *builder = rewriter->builder;
    Value *bytes = float_constant(builder, scalar_type_bytes(alloc->results[0]->type->element));
    for (int i = 0; i < alloc->operand_count; i++) {
        Value *extent = hoist(rewriter, alloc->operands[i]);
        bytes = tiny_binary(builder, OPERATION_MUL, bytes,
                            tiny_apply(builder, OPERATION_CONVERT, TYPE_F64, &extent));
    }
    return buffer_constant_elements(alloc) > MOST_IDLE_ELEMENTS
               ? only_if_reached(rewriter, alloc, bytes)
               : bytes;
}

static int compare_first_uses(const void *a, const void *b)
{
    const LiveRange *x = *(LiveRange *const *)a, *y = *(LiveRange *const *)b;
    return x->first_use != y->first_use ? x->first_use - y->first_use : x->made - y->made;
}

typedef VEC(Slot *) SlotList;

static SlotList assign_slots(Rewriter *rewriter)
{
    ScratchAllocator *allocator = rewriter->pass;
    SlotList slots = {0};
    qsort((void *)allocator->in_scratch.items, (size_t)allocator->in_scratch.count,
          sizeof(LiveRange *), compare_first_uses);
    EACH (range, allocator->in_scratch) {
        Slot *own = NULL;
        EACH (slot, slots)
            if (!own && slot->private == range->in_parallel && slot->busy_until < range->first_use)
                own = slot;
        if (!own) {
            own = NEW(allocator->arena, Slot);
            *own = (Slot){range->in_parallel, .bytes = float_constant(rewriter->builder, 0)};
            VEC_PUSH(allocator->arena, slots, own);
        }
        own->busy_until = range->last_use;
        own->bytes = tiny_binary(rewriter->builder, OPERATION_MAX, own->bytes,
                                 buffer_bytes(rewriter, range->alloc));
        map_put(&allocator->slots, range->alloc, own);
    }
    return slots;
}

static void emit_scratch(Rewriter *rewriter)
{
    ScratchAllocator *allocator = rewriter->pass;
    Builder *builder = rewriter->builder;
    Value *totals[] = {tiny_index(builder, 0), tiny_index(builder, 0)};
    SlotList slots = assign_slots(rewriter);
    bool any_private = false;
    EACH (slot, slots) {
        Value *bytes = tiny_binary(builder, OPERATION_MIN, slot->bytes,
                                   float_constant(builder, (double)TOO_MANY_BYTES));
        bytes = tiny_apply(builder, OPERATION_CONVERT, TYPE_INDEX, &bytes);
        /* A spare line keeps slots of round sizes from meeting in the same sets of the cache. */
        bytes = tiny_binary(builder, OPERATION_ADD, bytes, tiny_index(builder, 2 * ALIGNMENT - 1));
        bytes = tiny_binary(builder, OPERATION_AND, bytes, tiny_index(builder, -ALIGNMENT));
        slot->offset = totals[slot->private];
        Value *most = tiny_index(builder, TOO_MANY_BYTES);
        totals[slot->private] = tiny_binary(
            builder, OPERATION_MIN, tiny_binary(builder, OPERATION_ADD, slot->offset, bytes), most);
        any_private |= slot->private;
    }
    Value *total = allocator->shared_bytes = totals[0];
    allocator->private_bytes = totals[1];
    if (any_private) {
        Value *workers =
            builder_op(builder, LOOP(workers), total->type, NO_OPERANDS, NO_ATTRIBUTES);
        total = tiny_binary(builder, OPERATION_ADD, total,
                            tiny_binary(builder, OPERATION_MUL, workers, totals[1]));
    }
    int64_t slack = 0;
    EACH (range, allocator->in_scratch)
        slack = int_max(slack, op_int(range->alloc, "slack", 0));
    total = tiny_binary(builder, OPERATION_ADD, total, tiny_index(builder, slack));
    allocator->scratch = builder_op(builder, LOOP(scratch), type_pointer(builder->context, TYPE_U8),
                                    OPERANDS(total), NO_ATTRIBUTES);
}

static Value *emit_memory(Rewriter *rewriter, const Op *alloc)
{
    ScratchAllocator *allocator = rewriter->pass;
    Builder *builder = rewriter->builder;
    ScalarType element = alloc->results[0]->type->element;
    const Type *pointer = type_pointer(builder->context, element);
    const Slot *slot = map_get(&allocator->slots, alloc);
    if (!slot) {
        int64_t bytes = scalar_type_bytes(element),
                spare = (op_int(alloc, "slack", 0) + bytes - 1) / bytes;
        return builder_op(
            builder, TINY(stack), pointer, NO_OPERANDS,
            ATTRIBUTES(
                {"count", attribute_int(builder->context,
                                        int_max(buffer_constant_elements(alloc) + spare, 1))}));
    }
    Value *offset = slot->offset;
    if (slot->private) {
        Value *worker = builder_op(builder, LOOP(worker), offset->type, NO_OPERANDS, NO_ATTRIBUTES);
        Value *own =
            tiny_binary(builder, OPERATION_ADD, allocator->shared_bytes,
                        tiny_binary(builder, OPERATION_MUL, worker, allocator->private_bytes));
        offset = tiny_binary(builder, OPERATION_ADD, own, offset);
    }
    return builder_op(builder, TINY(offset), pointer, OPERANDS(allocator->scratch, offset),
                      NO_ATTRIBUTES);
}

static bool place_hook(Rewriter *rewriter, const Op *op)
{
    ScratchAllocator *allocator = rewriter->pass;
    if (op == allocator->first_user)
        emit_scratch(rewriter);
    if (op->def != TILE(alloc))
        return false;
    Values operands = {0};
    VEC_PUSH(allocator->arena, operands, emit_memory(rewriter, op));
    for (int i = 0; i < op->operand_count; i++)
        VEC_PUSH(allocator->arena, operands, rewriter_value(rewriter, op->operands[i]));
    Value *view = builder_op(rewriter->builder, TILE(view), op->results[0]->type, operands.count,
                             operands.items, ATTRIBUTES({"slack", op_attribute(op, "slack")}));
    rewriter_map(rewriter, op->results[0], view);
    return true;
}

Kernel *pass_place(const Kernel *kernel, const Target *target)
{
    (void)target;
    Arena *arena = context_arena(kernel->context);
    ScratchAllocator allocator = {arena, .slots = {.arena = arena}, .hoisted = {.arena = arena},
                                  .fixed = {.arena = arena}};
    LiveRanges all = live_ranges_find(arena, kernel->body);
    EACH (range, all)
        if (!goes_on_stack(range->alloc))
            VEC_PUSH(arena, allocator.in_scratch, range);
    if (allocator.in_scratch.count)
        allocator.first_user = allocator.in_scratch.items[0]->alloc;
    while (allocator.first_user && allocator.first_user->parent->owner)
        allocator.first_user = allocator.first_user->parent->owner;
    return rewriter_run(rewriter_create(kernel, place_hook, &allocator));
}
