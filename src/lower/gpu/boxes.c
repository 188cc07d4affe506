/* Boxes that one thread has copied for it (TMA), between an array and a staged buffer. */
#include "lower/gpu/copies.h"

/* Along a dimension of the array. */
static int64_t box_extent(const StagedCopy *copy, int axis)
{
    int at = 0;
    while (copy->op.axes[at] != axis)
        at++;
    return copy->extents[at];
}

Value *test_aligned(const StagedCopy *copy)
{
    Builder *builder = copy->builder;
    int last = copy->op.rank - 1;
    int64_t width = ACCESS_BYTES / copy->slots.element_bytes;
    if (copy->op.axes[last] != last || copy->slots.columns % width ||
        widest_vector(copy->op.from) != width)
        return tiny_bool(builder, false);
    Value *corner = form_is_multiple(copy->thread, copy->column, width);
    Value *rows = strides_are_multiples(copy->thread, copy->op.from, last, width);
    return corner && rows ? both(builder, corner, rows) : tiny_bool(builder, false);
}

Value *test_mapped(const StagedCopy *copy)
{
    static const int64_t FARTHEST = (int64_t)1 << 30, LONGEST_STRIDE = (int64_t)1 << 36;
    Builder *builder = copy->builder;
    Value *test = test_aligned(copy);
    bool fits = copy->op.rank <= MAX_BOX_RANK && copy->slots.panel <= MAX_BOX_EXTENT &&
                target_has(copy->thread->target, FEATURE_WARP_GROUPS) &&
                box_keeps_order(copy->op.rank, copy->op.axes, copy->extents) &&
                value_is_hosts(copy->source);
    for (int i = 0; i < copy->op.rank; i++) {
        fits &= value_is_hosts(copy->op.limits[i]) && value_is_hosts(copy->strides[i]) &&
                (i == copy->op.rank - 1 || copy->extents[i] <= MAX_BOX_EXTENT);
        Value *farthest = tiny_index(builder, FARTHEST);
        test = both(
            builder, test,
            is_below(builder, index_plus(builder, copy->op.corner[i], FARTHEST / 2), farthest));
        test = both(builder, test,
                    is_below(builder, index_plus(builder, copy->op.limits[i], -1), farthest));
        test = both(builder, test,
                    is_below(builder, copy->strides[i], tiny_index(builder, LONGEST_STRIDE)));
        if (box_extent(copy, i) > 1)
            test =
                both(builder, test,
                     tiny_binary(builder, OPERATION_LT, tiny_index(builder, 0), copy->strides[i]));
    }
    return fits ? test : tiny_bool(builder, false);
}

/* A map has only the first element of an axis that is broadcast. */
static Value *corner_in_map(const StagedCopy *copy, int axis)
{
    Builder *builder = copy->builder;
    Value *corner = copy->op.corner[axis];
    if (box_extent(copy, axis) > 1)
        return corner;
    Value *zero = tiny_index(builder, 0);
    Value *repeats = tiny_binary(builder, OPERATION_EQ, copy->strides[axis], zero);
    repeats = both(builder, repeats, is_below(builder, corner, copy->op.limits[axis]));
    return tiny_apply(builder, OPERATION_SELECT, TYPE_INDEX, (Value *[]){repeats, zero, corner});
}

void copy_panels(const StagedCopy *copy, Value *signal)
{
    Builder *builder = copy->builder;
    const StagedBuffer *slots = &copy->slots;
    int rank = copy->op.rank;
    int64_t box[MAX_TYPE_RANK];
    for (int i = 0; i < rank; i++)
        box[copy->op.axes[i]] = copy->extents[i];
    box[rank - 1] = slots->panel;
    for (int64_t column = 0; column < slots->columns; column += slots->panel) {
        Value *panel = tiny_offset(builder, copy->start, tiny_index(builder, column * slots->rows));
        Value *operands[2 + 3 * MAX_BOX_RANK] = {panel, signal ? signal : panel, copy->source};
        for (int i = 0; i < rank; i++) {
            operands[3 + i] = copy->op.limits[i];
            if (i < rank - 1)
                operands[3 + rank + i] = copy->strides[i];
            operands[2 + 2 * rank + i] = i == rank - 1
                                             ? index_plus(builder, copy->op.corner[i], column)
                                             : corner_in_map(copy, i);
        }
        builder_op(builder, signal ? GPU(copy_box) : GPU(store_box), NULL, 2 + 3 * rank - !signal,
                   operands + !signal,
                   ATTRIBUTES({"box", attribute_ints(builder->context, box, rank)},
                              {"swizzle", attribute_int(builder->context, slots->swizzle)}));
    }
}

/* Whether nothing else follows the op in its block of threads. */
static bool ends_block(const Op *op)
{
    for (; op->def != LOOP(parallel); op = op->parent->owner) {
        if (op->parent->owner->def == LOOP(accumulate))
            return false;
        for (int at = op_position(op) + 1; at < op->parent->ops.count - 1; at++)
            if (!(op->parent->ops.items[at]->def->traits & PURE))
                return false;
    }
    return true;
}

static bool is_whole_slot(const Op *load)
{
    Access access;
    Scalar number;
    tile_access(load, &access);
    const Type *type = access.buffer->type;
    bool is = buffer_panel(access.buffer) && type->rank == 3 && access.type->rank == 2 &&
              type->shape[1] > 1 && value_constant(access.mask, &number) && number.i;
    for (int i = 0; is && i < 3; i++)
        is = value_constant(access.subscripts[i], &number) && !number.i &&
             access.axes->items[i]->scalar.i == i - 1 &&
             (!i || type->shape[i] == access.type->shape[i - 1]);
    return is;
}

/* The staged buffer that a store's tile is the whole of, if the tile may go straight from there. */
static const Value *find_staged(const Op *op, const Access *store)
{
    const Op *load = value_op(store->value, TILE(load));
    Scalar mask;
    int64_t start, end;
    if (!load || load->parent != op->parent || op_position(op) != op_position(load) + 1 ||
        !is_whole_slot(load) || !value_constant(store->mask, &mask) || !mask.i ||
        store->buffer->type->rank > MAX_BOX_RANK || view_in_shared(store->buffer, &start, &end))
        return NULL;
    return ends_block(op) ? load->operands[0] : NULL;
}

bool thread_store_box(Thread *thread, const Op *op)
{
    Builder *builder = thread->builder;
    Access store;
    const Value *staged =
        op->def == TILE(store) && tile_access(op, &store) ? find_staged(op, &store) : NULL;
    if (!staged)
        return false;
    int rank = store.buffer->type->rank, singles = 0;
    int64_t extents[MAX_BOX_RANK];
    Value *corner[MAX_BOX_RANK];
    StagedCopy copy = {thread,
                       builder,
                       {.from = store.buffer, .rank = rank, .corner = corner},
                       slots_of(thread, staged),
                       extents};
    for (int i = 0; i < rank; i++) {
        int64_t axis = store.axes->items[i]->scalar.i;
        int at = axis < 0 ? singles++ : rank - 2 + (int)axis;
        corner[i] = rewriter_value(thread->rewriter, store.subscripts[i]);
        copy.op.axes[at] = i;
        extents[at] = axis < 0 ? 1 : store.type->shape[axis];
    }
    copy.op.limits = rewriter_operands(thread->rewriter, store.buffer->op) + 1;
    copy.start = copy.slots.pointer;
    copy.source = buffer_pointer(thread, store.buffer);
    copy.strides = buffer_strides(thread, store.buffer);
    copy.column = forms_index(thread->forms, store.subscripts[rank - 1]);
    Value *mapped = test_mapped(&copy), *first = is_first_thread(thread);
    Scalar known;
    if (value_constant(mapped, &known) && !known.i)
        return false;
    builder_enter(builder);
    builder_enter(builder);
    copy_panels(&copy, NULL);
    loop_if(builder, first, loop_yield(builder, 0, NULL), NULL);
    Region *boxes = loop_yield(builder, 0, NULL);
    builder_enter(builder);
    thread_access(thread, op);
    loop_if(builder, mapped, boxes, loop_yield(builder, 0, NULL));
    return true;
}
