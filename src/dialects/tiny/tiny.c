/* Building the tiny dialect's ops, and taking them apart. */
#include "dialects/tiny/tiny.h"

#include "dialects/tiny/arithmetic.h"

const Type *type_vector(Context *context, ScalarType element, int64_t lanes)
{
    return type_get(context, &tiny_vector_type, element, 1, &lanes);
}

int64_t vector_registers(const Type *type, int vector_bytes)
{
    int64_t bytes = type_element_count(type) * scalar_type_bytes(type->element);
    return type->def == &tiny_vector_type ? (bytes + vector_bytes - 1) / vector_bytes : 0;
}

const Type *type_pointer(Context *context, ScalarType element)
{
    return type_get(context, &tiny_pointer_type, element, 0, NULL);
}

Value *tiny_constant(Builder *builder, const Type *type, Scalar value)
{
    const Attribute *attribute = attribute_scalar(builder->context, type->element, value);
    return builder_op(builder, TINY(constant), type, NO_OPERANDS, ATTRIBUTES({"value", attribute}));
}

Value *tiny_constants(Builder *builder, const Type *type, const Scalar *values)
{
    int lanes = (int)type_element_count(type);
    int same = 1;
    while (same < lanes && values[same].u == values[0].u)
        same++;
    if (same == lanes)
        return tiny_constant(builder, type, values[0]);

    const Attribute **items = NEW_ARRAY(builder->arena, const Attribute *, lanes);
    for (int lane = 0; lane < lanes; lane++)
        items[lane] = attribute_scalar(builder->context, type->element, values[lane]);
    const Attribute *list = attribute_list(builder->context, items, lanes);
    return builder_op(builder, TINY(constant), type, NO_OPERANDS, ATTRIBUTES({"value", list}));
}

Value *tiny_index(Builder *builder, int64_t value)
{
    return tiny_constant(builder, type_scalar(builder->context, TYPE_INDEX), (Scalar){.i = value});
}

Value *tiny_bool(Builder *builder, bool value)
{
    return tiny_constant(builder, type_scalar(builder->context, TYPE_BOOL), (Scalar){.i = value});
}

Value *tiny_splat(Builder *builder, Value *scalar, int64_t lanes)
{
    const Type *type = type_vector(builder->context, scalar->type->element, lanes);
    return builder_op(builder, TINY(splat), type, 1, &scalar, NO_ATTRIBUTES);
}

Value *tiny_shuffle(Builder *builder, Value *a, Value *b, const int64_t *lanes, int count)
{
    const Type *type = type_vector(builder->context, a->type->element, count);
    return builder_op(builder, TINY(shuffle), type, OPERANDS(a, b),
                      ATTRIBUTES({"lanes", attribute_ints(builder->context, lanes, count)}));
}

Value *tiny_slice(Builder *builder, Value *a, Value *b, int64_t first, int count)
{
    int64_t *lanes = NEW_ARRAY(builder->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        lanes[i] = first + i;
    return tiny_shuffle(builder, a, b, lanes, count);
}

Value *tiny_join(Builder *builder, Value *const *vectors, int count)
{
    if (count == 1)
        return vectors[0];
    Value *low = tiny_join(builder, vectors, count / 2);
    Value *high = tiny_join(builder, vectors + count / 2, count / 2);
    return tiny_slice(builder, low, high, 0, 2 * (int)low->type->shape[0]);
}

Value *tiny_extract(Builder *builder, Value *vector, int64_t lane)
{
    return builder_op(builder, TINY(extract), type_scalar(builder->context, vector->type->element),
                      OPERANDS(vector, tiny_index(builder, lane)), NO_ATTRIBUTES);
}

Value *tiny_offset(Builder *builder, Value *pointer, Value *offset)
{
    return builder_op(builder, TINY(offset), pointer->type, OPERANDS(pointer, offset),
                      NO_ATTRIBUTES);
}

bool tiny_constant_lane(const Value *value, int64_t lane, Scalar *constant)
{
    const Op *op = value_op(value, TINY(constant));
    const Attribute *list = op ? op_attribute(op, "value") : NULL;
    if (!list || list->kind != ATTRIBUTE_LIST)
        return value_constant(value, constant);
    *constant = list->items[lane]->scalar;
    return true;
}

PointerAccess tiny_access(const Op *op)
{
    int first = op->result_count ? 0 : 1;
    return (PointerAccess){.value = first ? op->operands[0] : NULL,
                           .pointer = op->operands[first],
                           .offset = op->operands[first + 1],
                           .mask = op->operand_count > first + 2 ? op->operands[first + 2] : NULL,
                           .type = first ? op->operands[0]->type : op->results[0]->type};
}

Value *tiny_apply(Builder *builder, Operation operation, ScalarType element, Value *const *operands)
{
    Arithmetic arithmetic = arithmetic_create(operation, element, operands);
    int arity = operation_info(operation)->arity;
    const Type *widest = operands[0]->type;
    for (int i = 1; i < arity; i++)
        if (operands[i]->type->def)
            widest = operands[i]->type;
    for (int i = 0; widest->def && i < arity; i++)
        if (!arithmetic.operands[i]->type->def)
            arithmetic.operands[i] = tiny_splat(builder, arithmetic.operands[i], widest->shape[0]);
    return builder_op(builder, TINY_ARITHMETIC(operation),
                      type_with_element(builder->context, widest, element), arity,
                      arithmetic.operands, NO_ATTRIBUTES);
}

Value *tiny_binary(Builder *builder, Operation operation, Value *a, Value *b)
{
    bool is_test = operation_info(operation)->shape == SHAPE_TEST;
    return tiny_apply(builder, operation, is_test ? TYPE_BOOL : a->type->element,
                      (Value *[]){a, b});
}
