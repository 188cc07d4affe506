/* Atomics on a few elements of the device's memory wait for each other all over the card. So a
 * block that only adds to a small array, many times over, adds to a copy in shared memory, and at
 * its end adds that to the array. */
#include "lower/gpu/gpu.h"
#include "lower/live_ranges.h"

enum { MOST_PRIVATE_BYTES = 32 << 10 };

/* What a grid does with one buffer. */
typedef struct {
    const Value *buffer;
    Combine combine; /* COMBINE_NONE if it does anything else too */
    bool is_busy;
} BufferUse;

typedef VEC(BufferUse) BufferUses;

static void note_use(Arena *arena, BufferUses *uses, BufferUse use)
{
    for (BufferUse *known = uses->items; known && known < uses->items + uses->count; known++)
        if (known->buffer == use.buffer) {
            known->combine = known->combine == use.combine ? use.combine : COMBINE_NONE;
            known->is_busy |= use.is_busy;
            return;
        }
    VEC_PUSH(arena, *uses, use);
}

static void find_uses(Arena *arena, const Region *region, bool in_loop, BufferUses *uses)
{
    EACH (op, region->ops) {
        for (int i = 0; i < op->operand_count; i++) {
            const Value *buffer = op->operands[i];
            if (buffer->type->def != &tile_buffer_type || region_grid(buffer->region))
                continue;
            int64_t size = op->def == TILE(scatter) ? buffer_constant_elements(buffer->op) : 0;
            bool joins = size > 0 && combine_is_atomic(op_combine(op), buffer->type->element) &&
                         buffer->type->rank &&
                         size <= MOST_PRIVATE_BYTES / scalar_type_bytes(buffer->type->element);
            note_use(arena, uses,
                     (BufferUse){
                         buffer, joins ? op_combine(op) : COMBINE_NONE,
                         joins && (in_loop || type_element_count(op->operands[0]->type) > size)});
        }
        for (int i = 0; i < op->def->regions; i++)
            find_uses(arena, op->regions[i], in_loop || op->def == LOOP(accumulate), uses);
    }
}

static const Type *whole_type(Context *context, const Value *buffer)
{
    int64_t shape[MAX_TYPE_RANK];
    for (int i = 0; i < buffer->type->rank; i++) {
        Scalar extent;
        value_constant(buffer->op->operands[i + (buffer->op->def == TILE(view))], &extent);
        shape[i] = extent.i;
    }
    return type_get(context, &tile_tile_type, buffer->type->element, buffer->type->rank, shape);
}

static Value *neutral_of(Builder *builder, BufferUse use)
{
    ScalarType element = use.buffer->type->element;
    return tiny_constant(builder, type_scalar(builder->context, element),
                         combine_neutral(use.combine, element));
}

static void add_copy_to(Builder *builder, BufferUse use, Value *copy, Value *array)
{
    const Type *type = whole_type(builder->context, use.buffer);
    Value *operands[3 + MAX_TYPE_RANK] = {tile_reload(builder, copy, type), array};
    operands[2] = tile_binary(builder, OPERATION_NE, operands[0], neutral_of(builder, use));
    for (int axis = 0; axis < type->rank; axis++)
        operands[3 + axis] = tile_iota(builder, type->rank, axis, type->shape[axis]);
    builder_op(
        builder, TILE(scatter), NULL, 3 + type->rank, operands,
        ATTRIBUTES({"combine", attribute_string(builder->context, combine_name(use.combine))}));
}

static bool private_hook(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    BufferUses all = {0}, uses = {0};
    if (op->def == LOOP(parallel))
        find_uses(builder->arena, op->regions[0], false, &all);
    EACH (use, all)
        if (use.combine != COMBINE_NONE && use.is_busy)
            VEC_PUSH(builder->arena, uses, use);
    if (!uses.count)
        return false;
    builder_enter(builder);
    EACH (argument, op->regions[0]->arguments)
        rewriter_map(rewriter, argument, builder_argument(builder, argument->type, NULL));
    Value **arrays = NEW_ARRAY(builder->arena, Value *, uses.count);
    EACH (use, uses) {
        arrays[use_at] = rewriter_value(rewriter, use.buffer);
        Value *start = tile_expand(builder, neutral_of(builder, use),
                                   whole_type(builder->context, use.buffer));
        rewriter_map(rewriter, use.buffer, tile_spill(builder, start));
    }
    rewriter_splice(rewriter, op->regions[0]);
    EACH (use, uses) {
        add_copy_to(builder, use, rewriter_value(rewriter, use.buffer), arrays[use_at]);
        rewriter_map(rewriter, use.buffer, arrays[use_at]);
    }
    loop_parallel(builder, op->operand_count, rewriter_operands(rewriter, op),
                  loop_yield(builder, 0, NULL), op_int(op, "resident", 0));
    return true;
}

Kernel *kernel_privatize(const Kernel *kernel)
{
    return rewriter_run(rewriter_create(kernel, private_hook, NULL));
}
