/* Short ways to build the tiny dialect's ops from pieces. */
#include "lower/tiny/splitter.h"

const Type *piece_type(const Splitter *splitter, ScalarType element, int lanes)
{
    return lanes == 1 ? type_scalar(splitter->context, element)
                      : type_vector(splitter->context, element, lanes);
}

Value *build_zero(Splitter *splitter, const Type *type)
{
    return tiny_constant(splitter->builder, type, (Scalar){0});
}

Value *build_spread(Splitter *splitter, Value *value, int lanes)
{
    return lanes == 1 || value->type->rank ? value : tiny_splat(splitter->builder, value, lanes);
}

Value *build_apply(Splitter *splitter, Operation operation, ScalarType element,
                   Value *const *operands)
{
    int arity = 0, lanes = 1;
    while (arity < MAX_ARITY && operands[arity])
        arity++;
    for (int i = 0; i < arity; i++)
        lanes = (int)int_max(lanes, type_width(operands[i]->type));
    Value *spread[MAX_ARITY] = {0};
    for (int i = 0; i < arity; i++)
        spread[i] = build_spread(splitter, operands[i], lanes);
    return tiny_apply(splitter->builder, operation, element, spread);
}

Value *build_binary(Splitter *splitter, Operation operation, Value *a, Value *b)
{
    bool test = operation_info(operation)->shape == SHAPE_TEST;
    return build_apply(splitter, operation, test ? TYPE_BOOL : a->type->element,
                       (Value *[MAX_ARITY]){a, b});
}

Value *build_select(Splitter *splitter, Value *condition, Value *a, Value *b)
{
    if (!condition)
        return a;
    return build_apply(splitter, OPERATION_SELECT, a->type->element, (Value *[]){condition, a, b});
}

Value *build_convert(Splitter *splitter, Value *value, ScalarType element)
{
    if (value->type->element == element)
        return value;
    return build_apply(splitter, OPERATION_CONVERT, element, (Value *[MAX_ARITY]){value});
}

static bool condition_is(const Value *condition, bool truth)
{
    Scalar constant;
    return condition ? value_constant(condition, &constant) && constant.i == truth : truth;
}

bool condition_never(const Value *condition)
{
    return condition_is(condition, false);
}

Value *build_both(Splitter *splitter, Value *a, Value *b)
{
    if (condition_is(a, true))
        return condition_is(b, true) ? NULL : b;
    return condition_is(b, true) ? a : build_binary(splitter, OPERATION_AND, a, b);
}

Value *build_extract(Splitter *splitter, Value *vector, int lane)
{
    return vector->type->rank ? tiny_extract(splitter->builder, vector, lane) : vector;
}

Value *build_reduce(Splitter *splitter, Combine combine, Value *vector)
{
    if (!vector->type->rank)
        return vector;
    const Type *type = piece_type(splitter, vector->type->element, 1);
    if (combine == COMBINE_SUM)
        return builder_op(splitter->builder, TINY(sum), type, OPERANDS(vector), NO_ATTRIBUTES);
    const Attribute *name = attribute_string(splitter->context, combine_name(combine));
    return builder_op(splitter->builder, TINY(reduce), type, OPERANDS(vector),
                      ATTRIBUTES({"combine", name}));
}

Value *build_stack(Splitter *splitter, ScalarType element, int count)
{
    const Attribute *size = attribute_int(splitter->context, count);
    return builder_op(splitter->builder, TINY(stack), type_pointer(splitter->context, element),
                      NO_OPERANDS, ATTRIBUTES({"count", size}));
}

Value *build_load(Splitter *splitter, const Type *type, Value *pointer, Value *offset, Value *mask)
{
    return builder_op(splitter->builder, TINY(load), type, mask ? 3 : 2,
                      (Value *[]){pointer, offset, mask}, NO_ATTRIBUTES);
}

void build_store(Splitter *splitter, Value *value, Value *pointer, Value *offset, Value *mask,
                 const Attribute *stream)
{
    if (!condition_never(mask))
        builder_op(splitter->builder, TINY(store), NULL, mask ? 4 : 3,
                   (Value *[]){value, pointer, offset, mask}, ATTRIBUTES({"stream", stream}));
}

void guard_open(Splitter *splitter, const Value *guard)
{
    if (guard)
        builder_enter(splitter->builder);
}

Value *guard_close(Splitter *splitter, Value *guard, Value *result)
{
    Builder *builder = splitter->builder;
    if (!guard)
        return result;
    Region *then = loop_yield(builder, result != NULL, &result);
    if (!result) {
        loop_if(builder, guard, then, NULL);
        return NULL;
    }
    builder_enter(builder);
    Value *zero = build_zero(splitter, result->type);
    return loop_if(builder, guard, then, loop_yield(builder, 1, &zero))[0];
}
