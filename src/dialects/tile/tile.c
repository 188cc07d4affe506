/* Building the tile dialect's ops, and taking them apart. */
#include "dialects/tile/tile.h"

#include "base/bug.h"
#include "dialects/loop/loop.h"
#include "dialects/tiny/tiny.h"

const Type *tile_join(Context *context, ScalarType element, int count, Value *const *values)
{
    const Type *first = NULL;
    int64_t shape[MAX_TYPE_RANK];
    for (int i = 0; i < count; i++) {
        const Type *type = values[i]->type;
        if (!type_is_tile(type))
            continue;
        ASSERT(!first || type->rank == first->rank);
        for (int axis = 0; axis < type->rank; axis++)
            if (!first || type->shape[axis] > shape[axis])
                shape[axis] = type->shape[axis];
        first = first ? first : type;
    }
    if (!first)
        return type_scalar(context, element);
    return type_get(context, &tile_tile_type, element, first->rank, shape);
}

Value *tile_iota(Builder *builder, int rank, int axis, int64_t extent)
{
    int64_t shape[MAX_TYPE_RANK];
    ASSERT(rank <= MAX_TYPE_RANK);
    for (int i = 0; i < rank; i++)
        shape[i] = i == axis ? extent : 1;
    const Type *type = type_get(builder->context, &tile_tile_type, TYPE_INDEX, rank, shape);
    return builder_op(builder, TILE(iota), type, NO_OPERANDS,
                      ATTRIBUTES({"axis", attribute_int(builder->context, axis)}));
}

Value *tile_expand(Builder *builder, Value *value, const Type *type)
{
    type = type_with_element(builder->context, type, value->type->element);
    if (value->type == type)
        return value;
    value = value_unrepeated(value);
    if (value->type == type)
        return value;
    const OpDef *def = !type_is_tile(value->type) ? TILE(splat)
                       : type_element_count(value->type) == type_element_count(type)
                           ? TILE(layout_cast)
                           : TILE(broadcast);
    return builder_op(builder, def, type, 1, &value, NO_ATTRIBUTES);
}

static Value *apply(Builder *builder, Operation operation, ScalarType element, int count,
                    Value *const *operands)
{
    const OperationInfo *info = operation_info(operation);
    ASSERT(count == info->arity);
    const Type *type = tile_join(builder->context, element, count, operands);
    if (!type_is_tile(type))
        return tiny_apply(builder, operation, element, operands);
    Arithmetic arithmetic = arithmetic_create(operation, element, operands);
    return builder_op(builder, TILE(elementwise), type, count, arithmetic.operands,
                      ATTRIBUTES({"operation", attribute_string(builder->context, info->name)}));
}

Value *tile_apply(Builder *builder, Operation operation, ScalarType element, Value *const *operands)
{
    return apply(builder, operation, element, operation_info(operation)->arity, operands);
}

Value *tile_binary(Builder *builder, Operation operation, Value *a, Value *b)
{
    bool is_test = operation_info(operation)->shape == SHAPE_TEST;
    return apply(builder, operation, is_test ? TYPE_BOOL : a->type->element, OPERANDS(a, b));
}

Value *tile_select(Builder *builder, Value *condition, Value *a, Value *b)
{
    return apply(builder, OPERATION_SELECT, a->type->element, OPERANDS(condition, a, b));
}

Value *tile_reduce(Builder *builder, Combine combine, Value *value, const Type *type)
{
    if (value->type == type)
        return value;
    const Attribute *name = attribute_string(builder->context, combine_name(combine));
    return builder_op(builder, TILE(reduce), type, 1, &value, ATTRIBUTES({"combine", name}));
}

Value *tile_slice(Builder *builder, Value *a, Value *b, int64_t from, const Type *type)
{
    if (from == 0 && a->type == type)
        return a;
    return builder_op(builder, TILE(slice), type, OPERANDS(a, b),
                      ATTRIBUTES({"from", attribute_int(builder->context, from)}));
}

Value *tile_may_be(Builder *builder, Value *condition, bool wanted)
{
    const Type *type = condition->type;
    if (!wanted)
        condition = tile_apply(builder, OPERATION_NOT, TYPE_BOOL, &condition);
    condition = builder_op(builder, type_is_tile(type) ? TILE(freeze) : TINY(freeze), type,
                           OPERANDS(condition), NO_ATTRIBUTES);
    return tile_reduce(builder, COMBINE_ANY, condition, type_scalar(builder->context, TYPE_BOOL));
}

bool tile_access(const Op *op, Access *access)
{
    bool writes = op->def == TILE(store) || op->def == TILE(scatter);
    bool is_block = op->def == TILE(load) || op->def == TILE(store);
    if (!writes && !is_block && op->def != TILE(gather))
        return false;
    Value *const *rest = op->operands + writes;
    *access = (Access){.value = writes ? op->operands[0] : NULL,
                       .buffer = rest[0],
                       .mask = rest[1],
                       .subscripts = rest + 2,
                       .axes = is_block ? op_attribute(op, "axes") : NULL,
                       .type = writes ? op->operands[0]->type : op->results[0]->type};
    return true;
}

bool op_writes_memory(const Op *op)
{
    return op_has_effect(op) && op->def != TILE(prefetch) && !op_in_dialect(op, &loop_dialect);
}
