/* Where the elements of a staged buffer lie. */
#include "lower/gpu/staged.h"

enum { SWIZZLE_ROWS = 8, SWIZZLE_LINE = 128 };

Value *small_of(Builder *builder, Value *index)
{
    return tiny_apply(builder, OPERATION_CONVERT, TYPE_U32, &index);
}

Value *small_widen(Builder *builder, Value *small)
{
    return tiny_apply(builder, OPERATION_CONVERT, TYPE_INDEX, &small);
}

Value *small_constant(Builder *builder, int64_t value)
{
    return tiny_constant(builder, type_scalar(builder->context, TYPE_U32), (Scalar){.i = value});
}

Value *small_apply(Builder *builder, Operation operation, Value *small, int64_t constant)
{
    return tiny_binary(builder, operation, small, small_constant(builder, constant));
}

StagedBuffer slots_of(const Thread *thread, const Value *buffer)
{
    const Type *type = buffer->type;
    StagedBuffer slots = {thread->builder,
                          buffer_pointer(thread, buffer),
                          type->shape[0],
                          0,
                          type->shape[type->rank - 1],
                          scalar_type_bytes(type->element),
                          buffer_panel(buffer)};
    slots.rows = type_element_count(type) / slots.slots / slots.columns;
    slots.panel = slots.swizzle ? slots.swizzle / slots.element_bytes : slots.columns;
    return slots;
}

Value *slot_start(const StagedBuffer *slots, Value *slot)
{
    Value *offset = small_apply(slots->builder, OPERATION_MUL, slot, slots->rows * slots->columns);
    return tiny_offset(slots->builder, slots->pointer, small_widen(slots->builder, offset));
}

static Value *offset_in_slot(const StagedBuffer *slots, Value *row, Value *column)
{
    Builder *builder = slots->builder;
    Value *offset = small_apply(builder, OPERATION_MUL, row, slots->panel);
    if (slots->panel < slots->columns) {
        Value *panel = small_apply(builder, OPERATION_FLOORDIV, column, slots->panel);
        offset =
            tiny_binary(builder, OPERATION_ADD, offset,
                        small_apply(builder, OPERATION_MUL, panel, slots->rows * slots->panel));
        column = small_apply(builder, OPERATION_MOD, column, slots->panel);
    }
    if (slots->swizzle) {
        Value *line = small_apply(builder, OPERATION_FLOORDIV, row, SWIZZLE_LINE / slots->swizzle);
        line = small_apply(builder, OPERATION_MOD, line, slots->swizzle / ACCESS_BYTES);
        column = tiny_binary(
            builder, OPERATION_XOR, column,
            small_apply(builder, OPERATION_MUL, line, ACCESS_BYTES / slots->element_bytes));
    }
    return tiny_binary(builder, OPERATION_ADD, offset, column);
}

/* The swizzle repeats every eight rows, so such steps end up as constants in the instructions. */
Value *slot_element(const StagedBuffer *slots, Value *start, Value *row, int64_t more_rows,
                    Value *column)
{
    Builder *builder = slots->builder;
    int64_t odd = slots->swizzle ? more_rows % SWIZZLE_ROWS : 0;
    Value *offset = offset_in_slot(slots, small_apply(builder, OPERATION_ADD, row, odd), column);
    Value *further = tiny_index(builder, (more_rows - odd) * slots->panel);
    return tiny_offset(builder, tiny_offset(builder, start, small_widen(builder, offset)), further);
}

Value *staged_element(Thread *thread, const Value *buffer, const Index **subscripts, Register at)
{
    Builder *builder = thread->builder;
    Affine *affine = thread->affine;
    StagedBuffer slots = slots_of(thread, buffer);
    int last = buffer->type->rank - 1;
    const Index *row = index_constant(affine, 0);
    for (int i = 1; i < last; i++)
        row = index_add_scaled(affine, subscripts[i], buffer->type->shape[i], row);
    int64_t more = row->constant > 0 && row->range.least >= row->constant ? row->constant : 0;
    Value *start = slot_start(&slots, small_of(builder, form_value(thread, subscripts[0], at)));
    Value *first = small_of(builder, form_value(thread, index_offset(affine, row, -more), at));
    return slot_element(&slots, start, first, more,
                        small_of(builder, form_value(thread, subscripts[last], at)));
}
