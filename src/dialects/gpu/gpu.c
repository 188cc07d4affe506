/* Building the gpu dialect's ops. */
#include "dialects/gpu/gpu.h"

#include "dialects/tiny/tiny.h"

void gpu_launch(Builder *builder, int count, Value *const *extents, int64_t threads,
                int64_t shared_bytes, int64_t resident)
{
    builder_op(builder, GPU(return), NULL, NO_OPERANDS, NO_ATTRIBUTES);
    Region *body = builder_leave(builder);
    NamedAttribute attributes[] = {{"threads", attribute_int(builder->context, threads)},
                                   {"shared", attribute_int(builder->context, shared_bytes)},
                                   {"resident", attribute_int(builder->context, resident)}};
    builder_build(builder, (OpSpec){.def = GPU(launch),
                                    .operand_count = count,
                                    .operands = extents,
                                    .attribute_count = COUNT_OF(attributes) - !resident,
                                    .attributes = attributes,
                                    .regions = &body});
}

Value *gpu_thread(Builder *builder)
{
    return builder_op(builder, GPU(thread), type_scalar(builder->context, TYPE_INDEX), NO_OPERANDS,
                      NO_ATTRIBUTES);
}

Value *gpu_shared(Builder *builder, ScalarType element, int64_t byte_offset)
{
    return builder_op(builder, GPU(shared), type_pointer(builder->context, element), NO_OPERANDS,
                      ATTRIBUTES({"offset", attribute_int(builder->context, byte_offset)}));
}

void gpu_barrier(Builder *builder)
{
    builder_op(builder, GPU(barrier), NULL, NO_OPERANDS, NO_ATTRIBUTES);
}

Value *gpu_shuffle(Builder *builder, Value *value, Value *lane)
{
    return builder_op(builder, GPU(shuffle), value->type, OPERANDS(value, lane), NO_ATTRIBUTES);
}

void gpu_atomic(Builder *builder, Combine combine, Value *value, Value *pointer, Value *offset)
{
    builder_op(builder, GPU(atomic), NULL, OPERANDS(value, pointer, offset),
               ATTRIBUTES({"combine", attribute_string(builder->context, combine_name(combine))}));
}

ScalarType matrix_sum(ScalarType a, ScalarType b)
{
    if ((a == TYPE_I8 || a == TYPE_U8) && (b == TYPE_I8 || b == TYPE_U8))
        return TYPE_I32;
    return a == b && (a == TYPE_F16 || a == TYPE_BF16) ? TYPE_F32 : TYPE_BOOL;
}

FactorLayout factor_layout(const Op *op, int operand)
{
    const Attribute *const *numbers = op_attribute(op, operand == 1 ? "a" : "b")->items;
    return (FactorLayout){numbers[0]->scalar.i, numbers[1]->scalar.i, numbers[2]->scalar.i,
                          numbers[3]->scalar.i != 0};
}

BoxCopy box_copy(const Op *op)
{
    Value *const *operands = op->operands;
    const Attribute *box = op_attribute(op, "box");
    int array = box_array_operand(op);
    BoxCopy copy = {operands[0],          array > 1 ? operands[1] : NULL,
                    operands[array],      box->count,
                    operands + array + 1, .swizzle = op_int(op, "swizzle", 0)};
    copy.strides = copy.extents + copy.rank;
    copy.corner = copy.strides + copy.rank - 1;
    for (int i = 0; i < copy.rank; i++)
        copy.box[i] = box->items[i]->scalar.i;
    return copy;
}

static bool is_hosts_within(const Value *value, int *steps)
{
    if (value->region->depth == 0)
        return true;
    const Op *op = value->op;
    bool is = op && op->def->traits & PURE && !op_is_gpu(op) && --*steps > 0;
    for (int i = 0; is && i < op->operand_count; i++)
        is = is_hosts_within(op->operands[i], steps);
    return is;
}

bool value_is_hosts(const Value *value)
{
    enum { MOST_STEPS = 200 };
    return is_hosts_within(value, &(int){MOST_STEPS});
}

const Op *region_launch(const Region *region)
{
    const Op *owner = region->owner;
    while (owner && owner->def != GPU(launch))
        owner = owner->parent->owner;
    return owner;
}
