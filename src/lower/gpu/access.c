/* A thread's part of a load, store, gather or scatter. Registers at adjacent, aligned addresses
 * move as one vector. Where that rests on a stride or a mask that is known only at run time, one
 * test picks between all the vectors and all the single elements. */
#include "lower/gpu/staged.h"

/* What one register reads or writes. */
typedef struct {
    const Index **subscripts;
    Value *mask;
    int width;    /* how many registers, from this one on, may move together */
    Value *known; /* what an earlier load found there, or NULL */
} RegisterAccess;

typedef struct {
    Thread *thread;
    Builder *builder;
    const Op *op;
    Access access;
    Value *pointer;
    Value **strides;
    int64_t count;
    RegisterAccess *cells;
    Value *together; /* whether the widths may be used */
} ThreadAccess;

Value *buffer_pointer(const Thread *thread, const Value *buffer)
{
    const Op *op = buffer->op;
    if (op->def == TILE(view))
        return rewriter_value(thread->rewriter, op->operands[0]);
    return builder_op(thread->builder, TINY(table),
                      type_pointer(thread->builder->context, buffer->type->element), NO_OPERANDS,
                      op->attribute_count, op->attributes);
}

/* The value that says how far apart a dimension's neighbours are, or else the next one's extent. */
static const Value *buffer_pitch(const Value *buffer, int dimension, bool *is_stride)
{
    int given = 1 + buffer->type->rank + dimension;
    *is_stride = given < buffer->op->operand_count;
    return buffer->op->operands[*is_stride ? given : 2 + dimension];
}

Value **buffer_strides(const Thread *thread, const Value *buffer)
{
    int rank = buffer->type->rank;
    Value **strides = NEW_ARRAY(thread->arena, Value *, rank + 1);
    strides[rank ? rank - 1 : 0] = tiny_index(thread->builder, 1);
    for (int i = rank - 2; i >= 0; i--) {
        bool is_stride;
        strides[i] = rewriter_value(thread->rewriter, buffer_pitch(buffer, i, &is_stride));
        if (!is_stride)
            strides[i] = tiny_binary(thread->builder, OPERATION_MUL, strides[i + 1], strides[i]);
    }
    return strides;
}

static RegisterAccess cell_locate(Thread *thread, const Access *access, Register at)
{
    RegisterAccess cell = {NEW_ARRAY(thread->arena, const Index *, access->buffer->type->rank),
                           NULL, 1};
    for (int i = 0; i < access->buffer->type->rank; i++) {
        cell.subscripts[i] = register_form(thread, access->subscripts[i], at);
        int64_t axis = access->axes ? access->axes->items[i]->scalar.i : -1;
        if (axis >= 0)
            cell.subscripts[i] = index_add(thread->affine, cell.subscripts[i],
                                           register_position(thread, at, (int)axis));
    }
    return cell;
}

static Value *swizzle_offset(Builder *builder, const Value *buffer, Value *offset)
{
    int64_t shift = op_int(buffer->op, "swizzle", 0),
            bytes = scalar_type_bytes(buffer->type->element);
    if (!shift)
        return offset;
    Value *chunks = tiny_binary(builder, OPERATION_SHR, offset,
                                tiny_index(builder, shift - __builtin_ctz(ACCESS_BYTES)));
    chunks = tiny_binary(builder, OPERATION_AND, chunks,
                         tiny_index(builder, SWIZZLE_MASK * (ACCESS_BYTES / bytes)));
    return tiny_binary(builder, OPERATION_XOR, offset, chunks);
}

/* The subscripts' constants are added last. So registers, and a stencil's taps, share the rest, and
 * the constants end up in the instructions. */
static Value *cell_offset(const ThreadAccess *transfer, int64_t number)
{
    Builder *builder = transfer->builder;
    Value *shared = tiny_index(builder, 0), *rows = shared, *constant = shared;
    for (int i = 0; i < transfer->access.buffer->type->rank; i++) {
        const Index *form = transfer->cells[number].subscripts[i];
        Value *stride = transfer->strides[i];
        Value *at = form_value(transfer->thread,
                               index_offset(transfer->thread->affine, form, -form->constant),
                               (Register){transfer->access.type, number});
        shared = tiny_binary(builder, OPERATION_ADD, shared,
                             tiny_binary(builder, OPERATION_MUL, at, stride));
        Value **sum = value_constant(stride, &(Scalar){0}) ? &constant : &rows;
        *sum = tiny_binary(
            builder, OPERATION_ADD, *sum,
            tiny_binary(builder, OPERATION_MUL, stride, tiny_index(builder, form->constant)));
    }
    shared = tiny_binary(builder, OPERATION_ADD, shared, rows);
    return swizzle_offset(builder, transfer->access.buffer,
                          tiny_binary(builder, OPERATION_ADD, shared, constant));
}

int widest_vector(const Value *buffer)
{
    const Value *pointer = buffer->op->def == TILE(view) ? buffer->op->operands[0] : NULL;
    if (!pointer || buffer->type->element == TYPE_BOOL)
        return 1;
    const Op *moved = value_op(pointer, TINY(offset)), *shared = value_op(pointer, GPU(shared));
    bool aligned = (!pointer->op && !pointer->region->owner) ||
                   (moved && value_op(moved->operands[0], LOOP(scratch))) ||
                   (shared && op_int(shared, "offset", 0) % ACCESS_BYTES == 0);
    return aligned ? ACCESS_BYTES / scalar_type_bytes(buffer->type->element) : 1;
}

/* The test that a form is a multiple of `width`; NULL if it is not so in every thread alike. */
static Value *test_multiple(const ThreadAccess *transfer, const Index *form, int width)
{
    Thread *thread = transfer->thread;
    Builder *builder = transfer->builder;
    for (int i = form->count - 1; i >= 0; i--) {
        if (form->terms[i].coefficient % width == 0)
            form = index_without(thread->affine, form, i);
        else if (term_is_digit(thread, form->terms[i]))
            return NULL;
    }
    form = index_offset(thread->affine, form, int_mod(form->constant, width) - form->constant);
    if (index_is_constant(form))
        return form->constant ? NULL : tiny_bool(builder, true);
    Value *value = form_value(thread, form, (Register){0});
    Value *low = tiny_binary(builder, OPERATION_AND, value, tiny_index(builder, width - 1));
    return tiny_binary(builder, OPERATION_EQ, low, tiny_index(builder, 0));
}

static bool is_never(const Value *condition)
{
    Scalar constant;
    return value_constant(condition, &constant) && !constant.i;
}

static bool cells_adjoin(const ThreadAccess *transfer, const RegisterAccess *cells, int width)
{
    Thread *thread = transfer->thread;
    int last = transfer->access.buffer->type->rank - 1;
    for (int d = 0; d <= last; d++) {
        for (int i = 1; i < width; i++)
            if (is_never(cells[i].mask) || cells[0].known || cells[i].known ||
                cells[i].subscripts[d] !=
                    index_offset(thread->affine, cells[0].subscripts[d], d == last ? i : 0))
                return false;
        if (form_uses_tiles(thread, cells[0].subscripts[d]))
            return false;
    }
    return last >= 0;
}

/* The test that so many cells can move together; NULL if they never can. */
static Value *test_vector(const ThreadAccess *transfer, const RegisterAccess *cells, int width)
{
    Builder *builder = transfer->builder;
    const Value *buffer = transfer->access.buffer;
    int last = buffer->type->rank - 1;
    Value *test = cells_adjoin(transfer, cells, width)
                      ? test_multiple(transfer, cells[0].subscripts[last], width)
                      : NULL;
    for (int i = 0; test && i < last; i++) {
        bool is_stride;
        const Index *pitch =
            forms_index(transfer->thread->forms, buffer_pitch(buffer, i, &is_stride));
        Value *rows = is_stride || i == last - 1 ? test_multiple(transfer, pitch, width) : test;
        test = rows ? tiny_binary(builder, OPERATION_AND, rows, test) : NULL;
    }
    if (!test)
        return NULL;
    for (int i = 1; i < width; i++)
        if (cells[i].mask != cells[0].mask)
            test = tiny_binary(builder, OPERATION_AND, test,
                               tiny_binary(builder, OPERATION_EQ, cells[i].mask, cells[0].mask));
    return test;
}

static void find_vectors(ThreadAccess *transfer)
{
    int widest =
        op_combine(transfer->op) != COMBINE_NONE ? 1 : widest_vector(transfer->access.buffer);
    for (int64_t at = 0; at < transfer->count; at += transfer->cells[at].width) {
        Value *test = NULL;
        for (int width = widest; width > 1 && !test; width /= 2) {
            test = at + width <= transfer->count
                       ? test_vector(transfer, transfer->cells + at, width)
                       : NULL;
            if (test) {
                transfer->cells[at].width = width;
                transfer->together =
                    tiny_binary(transfer->builder, OPERATION_AND, transfer->together, test);
            }
        }
    }
}

static Value *vector_of(Builder *builder, Value *const *scalars, int width)
{
    Value *vector = tiny_splat(builder, scalars[0], width);
    for (int at = 1; at < width; at++) {
        int64_t lanes[ACCESS_BYTES];
        for (int i = 0; i < width; i++)
            lanes[i] = i == at ? width : i;
        vector =
            tiny_shuffle(builder, vector, tiny_splat(builder, scalars[at], width), lanes, width);
    }
    return vector;
}

/* Reads into `registers`, or writes from them, at the cell with this number. */
static void move_cells(const ThreadAccess *transfer, int64_t number, int width, Value **registers)
{
    Builder *builder = transfer->builder;
    ScalarType element = transfer->access.type->element;
    const Type *scalar = type_scalar(builder->context, element);
    Value *offset = cell_offset(transfer, number);
    if (buffer_panel(transfer->access.buffer))
        offset = panel_offset(transfer->thread, transfer->access.buffer, offset);
    const Attribute *align =
        width > 1 ? attribute_int(builder->context, (int64_t)width * scalar_type_bytes(element))
                  : NULL;
    if (op_combine(transfer->op) != COMBINE_NONE) {
        gpu_atomic(builder, op_combine(transfer->op), registers[0], transfer->pointer, offset);
    } else if (transfer->access.value) {
        Value *value = width > 1 ? vector_of(builder, registers, width) : registers[0];
        builder_op(builder, TINY(store), NULL, OPERANDS(value, transfer->pointer, offset),
                   ATTRIBUTES({"stream", op_attribute(transfer->op, "stream")}, {"align", align}));
    } else {
        Value *value = builder_op(
            builder, TINY(load), width > 1 ? type_vector(builder->context, element, width) : scalar,
            OPERANDS(transfer->pointer, offset), ATTRIBUTES({"align", align}));
        for (int i = 0; i < width; i++)
            registers[i] = width == 1 ? value : tiny_extract(builder, value, i);
    }
}

/* Moves the cells from `first` on that have its mask, under one branch. Returns the next cell. */
static int64_t move_run(const ThreadAccess *transfer, bool vectors, int64_t first,
                        Value **registers)
{
    Builder *builder = transfer->builder;
    Value *mask = transfer->cells[first].mask;
    bool guarded = !value_constant(mask, &(Scalar){0}) || is_never(mask);
    if (guarded)
        builder_enter(builder);
    int64_t at = first;
    while (at < transfer->count && transfer->cells[at].mask == mask && !transfer->cells[at].known) {
        int width = vectors ? transfer->cells[at].width : 1;
        move_cells(transfer, at, width, registers + at);
        at += width;
    }
    if (!guarded)
        return at;
    int count = transfer->access.value ? 0 : (int)(at - first);
    Region *then = loop_yield(builder, count, registers + first);
    builder_enter(builder);
    for (int i = 0; i < count; i++)
        registers[first + i] = tiny_constant(builder, registers[first + i]->type, (Scalar){0});
    Value **results = loop_if(builder, mask, then, loop_yield(builder, count, registers + first));
    for (int i = 0; i < count; i++)
        registers[first + i] = results[i];
    return at;
}

static Value **move_all(const ThreadAccess *transfer, bool vectors)
{
    const Access *access = &transfer->access;
    Value **registers = NEW_ARRAY(transfer->builder->arena, Value *, transfer->count);
    for (int64_t i = 0; access->value && i < transfer->count; i++)
        registers[i] = register_value(transfer->thread, access->value, (Register){access->type, i});
    for (int64_t at = 0; at < transfer->count;) {
        if (transfer->cells[at].known) {
            registers[at] = transfer->cells[at].known;
            at++;
        } else {
            at = move_run(transfer, vectors, at, registers);
        }
    }
    return registers;
}

static Value **move_either_way(const ThreadAccess *transfer)
{
    Builder *builder = transfer->builder;
    if (value_constant(transfer->together, &(Scalar){0}))
        return move_all(transfer, !is_never(transfer->together));
    Region *ways[2];
    for (int i = 0; i < 2; i++) {
        builder_enter(builder);
        ways[i] = loop_yield(builder, transfer->access.value ? 0 : (int)transfer->count,
                             move_all(transfer, i == 0));
    }
    return loop_if(builder, transfer->together, ways[0], ways[1]);
}

static ThreadAccess transfer_create(Thread *thread, const Op *op, Access access)
{
    int64_t count = type_registers(access.type);
    ThreadAccess transfer = {thread,
                             thread->builder,
                             op,
                             access,
                             buffer_pointer(thread, access.buffer),
                             buffer_strides(thread, access.buffer),
                             count,
                             NEW_ARRAY(thread->arena, RegisterAccess, count),
                             tiny_bool(thread->builder, true)};
    for (Register at = {access.type, 0}; at.number < count; at.number++)
        transfer.cells[at.number] = cell_locate(thread, &access, at);
    return transfer;
}

/* Where the thread remembers what it read of a cell under a mask; NULL if other tiles give the
 * address. A stencil's taps overlap, so most of theirs are found here. */
static Value **cell_memory(const ThreadAccess *transfer, const RegisterAccess *cell)
{
    Thread *thread = transfer->thread;
    const void *key[2 + MAX_TYPE_RANK] = {transfer->access.buffer, cell->mask};
    int rank = transfer->access.buffer->type->rank;
    for (int i = 0; i < rank; i++) {
        if (form_uses_tiles(thread, cell->subscripts[i]))
            return NULL;
        key[2 + i] = cell->subscripts[i];
    }
    return (Value **)map_slot(&thread->loaded, (const void *)key,
                              sizeof(void *) * (size_t)(2 + rank));
}

static void thread_load(ThreadAccess *transfer)
{
    Value ***memories = NEW_ARRAY(transfer->builder->arena, Value **, transfer->count);
    for (int64_t i = 0; i < transfer->count; i++) {
        memories[i] = cell_memory(transfer, &transfer->cells[i]);
        transfer->cells[i].known = memories[i] ? *memories[i] : NULL;
    }
    find_vectors(transfer);
    Value **registers = move_either_way(transfer);
    for (int64_t i = 0; i < transfer->count; i++) {
        if (transfer->cells[i].known)
            registers[i] = transfer->cells[i].known;
        else if (memories[i])
            *memories[i] = registers[i];
    }
    registers_set(transfer->thread, transfer->op->results[0], registers);
}

void thread_access(Thread *thread, const Op *op)
{
    Builder *builder = thread->builder;
    Access access;
    tile_access(op, &access);
    ThreadAccess transfer = transfer_create(thread, op, access);
    Value *acts = access.value ? thread_is_owner(thread, access.type) : tiny_bool(builder, true);
    for (Register at = {access.type, 0}; at.number < transfer.count; at.number++) {
        Value *used = tiny_binary(builder, OPERATION_AND, acts, register_is_used(thread, at));
        transfer.cells[at.number].mask =
            tiny_binary(builder, OPERATION_AND, used, register_value(thread, access.mask, at));
    }
    if (access.value) {
        find_vectors(&transfer);
        move_either_way(&transfer);
        thread_publish(thread, access.buffer);
    } else {
        thread_load(&transfer);
    }
}

void thread_prefetch(Thread *thread, const Op *op)
{
    Access access = {.buffer = op->operands[0],
                     .subscripts = op->operands + 1,
                     .type = type_scalar(thread->builder->context, op->operands[0]->type->element)};
    ThreadAccess transfer = transfer_create(thread, op, access);
    builder_op(thread->builder, TINY(prefetch), NULL,
               OPERANDS(transfer.pointer, cell_offset(&transfer, 0)), NO_ATTRIBUTES);
}
