#include "lower/arith/machine.h"

#include <string.h>

Value *machine_resplat(Builder *builder, Value *value, const Type *type)
{
    return type->def && !value->type->def ? tiny_splat(builder, value, type->shape[0]) : value;
}

Value *machine_unsplat(Builder *builder, Value *value)
{
    Scalar constant;
    if (value_op(value, TINY(splat)))
        return value->op->operands[0];
    if (value->type->def && value_constant(value, &constant))
        return tiny_constant(builder, type_scalar(builder->context, value->type->element),
                             constant);
    return value;
}

Value *machine_build(Builder *builder, const OpDef *def, ScalarType type, Value *const *operands)
{
    int count = (int)strlen(def->operands);
    const Type *shape = operands[0]->type;
    for (int i = 1; i < count; i++)
        if (operands[i]->type->def)
            shape = operands[i]->type;
    Value *shaped[MAX_ARITY];
    for (int i = 0; i < count; i++)
        shaped[i] = machine_resplat(builder, operands[i], shape);
    return builder_op(builder, def, type_with_element(builder->context, shape, type), count, shaped,
                      NO_ATTRIBUTES);
}

Value *machine_unary(Builder *builder, const OpDef *def, Value *a)
{
    return machine_build(builder, def, a->type->element, &a);
}

Value *machine_binary(Builder *builder, const OpDef *def, Value *a, Value *b)
{
    Operation operation;
    bool tests = arith_operation(def, &operation) && operation_info(operation)->shape == SHAPE_TEST;
    return machine_build(builder, def, tests ? TYPE_BOOL : a->type->element, (Value *[]){a, b});
}

Value *machine_with(Builder *builder, const OpDef *def, Value *a, Wide b)
{
    return machine_binary(builder, def, a, machine_integer(builder, a->type->element, b));
}

Value *machine_select(Builder *builder, Value *condition, Value *a, Value *b)
{
    return machine_build(builder, ARITH(select), a->type->element, (Value *[]){condition, a, b});
}

Value *machine_cast(Builder *builder, ScalarType type, Value *a)
{
    return a->type->element == type ? a : machine_build(builder, ARITH(convert), type, &a);
}

Value *machine_bitcast(Builder *builder, ScalarType type, Value *a)
{
    return machine_build(builder, ARITH(bitcast), type, &a);
}

Value *machine_integer(Builder *builder, ScalarType type, Wide value)
{
    return tiny_constant(builder, type_scalar(builder->context, type),
                         scalar_from_int(type, (int64_t)value));
}

Value *machine_float(Builder *builder, ScalarType type, double value)
{
    return tiny_constant(builder, type_scalar(builder->context, type),
                         scalar_from_double(type, value));
}

ScalarType unsigned_of_bytes(int bytes)
{
    return bytes == 1 ? TYPE_U8 : bytes == 2 ? TYPE_U16 : bytes == 4 ? TYPE_U32 : TYPE_U64;
}
