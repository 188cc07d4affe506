/* Elements that must pass between threads go through a buffer, which later steps place and guard
 * like any other. */
#include "dialects/tile/staging.h"
#include "lower/gpu/gpu.h"

static Value *buffer_create(Builder *builder, ScalarType element, int rank, const int64_t *shape,
                            int64_t panel)
{
    Value *extents[MAX_TYPE_RANK];
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = tiny_index(builder, shape[axis]);
    Value *buffer = builder_op(
        builder, TILE(alloc), type_get(builder->context, &tile_buffer_type, element, rank, shape),
        rank, extents,
        ATTRIBUTES({"panel", panel ? attribute_int(builder->context, panel) : NULL}));
    buffer->name = "exchange";
    return buffer;
}

/* Stores `value` in the whole buffer, or if that is NULL loads the whole buffer as `type`. */
static Value *move_whole(Builder *builder, Value *buffer, Value *value, const Type *type)
{
    Value *operands[3 + MAX_TYPE_RANK] = {value, buffer, tiny_bool(builder, true)};
    int64_t axes[MAX_TYPE_RANK];
    int rank = buffer->type->rank;
    for (int axis = 0; axis < rank; axis++) {
        operands[3 + axis] = tiny_index(builder, 0);
        axes[axis] = axis - (rank - (value ? value->type : type)->rank);
    }
    return builder_op(builder, value ? TILE(store) : TILE(load), type, rank + (value ? 3 : 2),
                      operands + !value,
                      ATTRIBUTES({"axes", attribute_ints(builder->context, axes, rank)}));
}

Value *tile_spill(Builder *builder, Value *tile)
{
    Value *buffer =
        buffer_create(builder, tile->type->element, tile->type->rank, tile->type->shape, 0);
    move_whole(builder, buffer, tile, NULL);
    return buffer;
}

Value *tile_reload(Builder *builder, Value *buffer, const Type *type)
{
    return move_whole(builder, buffer, NULL, type);
}

/* A card with warp groups can store fragments whole, and have panels copied out for it. */
static bool stages_fragments(const Target *target, const Value *tile)
{
    return target_has(target, FEATURE_WARP_GROUPS) && lies_in_fragments(tile->type);
}

static Value *spill_in_panels(Builder *builder, Value *tile)
{
    const int64_t shape[] = {1, tile->type->shape[0], tile->type->shape[1]};
    Value *buffer = buffer_create(builder, tile->type->element, 3, shape, panel_for(2 * shape[2]));
    move_whole(builder, buffer, tile, NULL);
    return buffer;
}

/* One element of a spilt tile, which repeats along its axes of extent 1. */
static Value *spilt_element(Builder *builder, Value *buffer, Value *const *at)
{
    const Type *type = buffer->type;
    Value *operands[2 + MAX_TYPE_RANK] = {buffer, tiny_bool(builder, true)};
    for (int axis = 0; axis < type->rank; axis++)
        operands[2 + axis] = type->shape[axis] > 1 ? at[axis] : tiny_index(builder, 0);
    return builder_op(builder, TILE(gather), type_scalar(builder->context, type->element),
                      2 + type->rank, operands, NO_ATTRIBUTES);
}

/* Takes a scatter's elements one at a time, so that those that collide are joined in order. */
static void scatter_in_order(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    const Type *type = op->operands[0]->type;
    Value **operands = rewriter_operands(rewriter, op), *at[MAX_TYPE_RANK] = {0};
    for (int i = 0; i < op->operand_count; i++)
        if (type_is_tile(op->operands[i]->type))
            operands[i] = tile_spill(builder, operands[i]);
    OpenLoop loops[MAX_TYPE_RANK];
    for (int axis = 0; axis < type->rank; axis++) {
        Value *count = tiny_index(builder, type->shape[axis]);
        loops[axis] = loop_open(builder, "element", tiny_index(builder, 0), count, 0, NULL);
        at[axis] = loops[axis].index;
    }
    for (int i = 0; i < op->operand_count; i++)
        if (type_is_tile(op->operands[i]->type))
            operands[i] = spilt_element(builder, operands[i], at);
    Value *old = builder_op(builder, TILE(gather), operands[0]->type, op->operand_count - 1,
                            operands + 1, NO_ATTRIBUTES);
    operands[0] = tiny_binary(builder, combine_operation(op_combine(op)), old, operands[0]);
    builder_op(builder, TILE(scatter), NULL, op->operand_count, operands, NO_ATTRIBUTES);
    for (int axis = type->rank - 1; axis >= 0; axis--)
        loop_close(builder, &loops[axis], NULL);
}

static bool exchange_hook(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    if (!region_grid(op->parent))
        return false;
    int64_t partials = op->def == TILE(reduce) ? reduce_partials(builder->arena, op) : 0;
    if (partials) {
        Value *tile = rewriter_value(rewriter, op->operands[0]);
        Value *buffer = buffer_create(builder, tile->type->element, 1, &partials, 0);
        rewriter_copy_with(rewriter, op, OPERANDS(tile, buffer));
    } else if (op->def == TILE(layout_cast)) {
        Value *tile = rewriter_value(rewriter, op->operands[0]);
        Value *buffer = stages_fragments(rewriter->pass, tile) ? spill_in_panels(builder, tile)
                                                               : tile_spill(builder, tile);
        rewriter_map(rewriter, op->results[0], tile_reload(builder, buffer, op->results[0]->type));
    } else if (op->def == TILE(scatter) && op_combine(op) != COMBINE_NONE &&
               !combine_is_atomic(op_combine(op), op->operands[0]->type->element)) {
        scatter_in_order(rewriter, op);
    } else {
        return false;
    }
    return true;
}

Kernel *kernel_exchange(const Kernel *kernel, const Target *target)
{
    return rewriter_run(rewriter_create(kernel, exchange_hook, (void *)target));
}
