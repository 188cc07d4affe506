/* A thread's part of a load, store, gather or scatter. Cells at adjacent, aligned addresses move as
 * one vector. Where that rests on a stride or a mask that is known only at run time, one test picks
 * between all the vectors and all the single elements. */
#include "lower/gpu/staged.h"

#include <stdlib.h>

/* What one register reads or writes. The last dimensions of a buffer, as far as their strides are
 * constants, count as one: the column. */
typedef struct {
    const Index **rows; /* a subscript for every dimension, of which the first `row_count` count */
    const Index *column;
    const Index *run; /* the column less its constant */
    int row_count;
    Value *mask;
    Register at;
    int width; /* how many cells, from this one on, may move together */
} Cell;

typedef struct {
    Thread *thread;
    Builder *builder;
    const Op *op;
    Access access;
    Value *pointer;
    Value **strides;
    VEC(Cell) cells;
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

Value **buffer_strides(Thread *thread, const Value *buffer)
{
    const Index **forms = forms_strides(thread->forms, buffer, &(const Index *){NULL});
    Value **strides = NEW_ARRAY(thread->arena, Value *, buffer->type->rank);
    for (int i = 0; i < buffer->type->rank; i++)
        strides[i] = form_value(thread, forms[i], (Register){0});
    return strides;
}

/* Cells */

static Cell cell_locate(Thread *thread, const Access *access, Register at)
{
    Affine *affine = thread->affine;
    int rank = access->buffer->type->rank;
    const Index **strides = forms_strides(thread->forms, access->buffer, &(const Index *){NULL});
    Cell cell = {NEW_ARRAY(thread->arena, const Index *, rank), index_constant(affine, 0),
                 .row_count = rank, .at = at, .width = 1};
    for (int i = rank - 1; i >= 0; i--) {
        cell.rows[i] = register_form(thread, access->subscripts[i], at);
        int64_t axis = access->axes ? access->axes->items[i]->scalar.i : -1;
        if (axis >= 0)
            cell.rows[i] =
                index_add(affine, cell.rows[i], register_position(thread, at, (int)axis));
        if (cell.row_count == i + 1 && index_is_constant(strides[i]))
            cell.column = index_add_scaled(affine, cell.column, strides[i]->constant,
                                           cell.rows[--cell.row_count]);
    }
    cell.run = index_offset(affine, cell.column, -cell.column->constant);
    return cell;
}

/* Whether other tiles give its address, so that its forms do not tell it from other cells. */
static bool cell_is_indirect(const Thread *thread, const Cell *cell)
{
    for (int i = 0; i < cell->row_count; i++)
        if (form_uses_tiles(thread, cell->rows[i]))
            return true;
    return form_uses_tiles(thread, cell->run);
}

/* 0 if they differ at most by a constant along the column. */
static int runs_compare(const Cell *a, const Cell *b)
{
    for (int i = 0; i < a->row_count; i++)
        if (a->rows[i] != b->rows[i])
            return a->rows[i]->id - b->rows[i]->id;
    return a->run->id - b->run->id;
}

static int cells_compare(const void *first, const void *second)
{
    const Cell *a = first, *b = second;
    int order = runs_compare(a, b);
    if (!order && a->column != b->column)
        order = a->column->constant < b->column->constant ? -1 : 1;
    if (!order)
        order = a->mask->id - b->mask->id;
    return order ? order : (int)(a->at.number - b->at.number);
}

/* Where the thread remembers what it read of a cell under its mask. A stencil's taps overlap, so
 * most of theirs are found here. */
static Value **cell_memory(const ThreadAccess *transfer, const Cell *cell)
{
    const void *key[4 + MAX_TYPE_RANK] = {transfer->access.buffer, cell->mask, cell->column};
    int count = 3;
    for (int i = 0; i < cell->row_count; i++)
        key[count++] = cell->rows[i];
    if (cell_is_indirect(transfer->thread, cell)) {
        key[0] = transfer->op;
        key[count++] = index_constant(transfer->thread->affine, cell->at.number);
    }
    return (Value **)map_slot(&transfer->thread->loaded, (const void *)key,
                              sizeof(void *) * (size_t)count);
}

/* Addresses */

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

/* Moves the pointer on by what cells share, and returns the rest of the offset. That is a constant,
 * which ends up in the instruction, unless the buffer is swizzled. */
static Value *cell_address(const ThreadAccess *transfer, const Cell *cell, Value **pointer)
{
    Thread *thread = transfer->thread;
    Builder *builder = transfer->builder;
    const Value *buffer = transfer->access.buffer;
    if (buffer_panel(buffer)) {
        *pointer = staged_element(thread, buffer, cell->rows, cell->at);
        return tiny_index(builder, 0);
    }
    Value *shared = form_value(thread, cell->run, cell->at), *rows = tiny_index(builder, 0);
    for (int i = 0; i < cell->row_count; i++) {
        const Index *form = cell->rows[i];
        Value *stride = transfer->strides[i];
        Value *at =
            form_value(thread, index_offset(thread->affine, form, -form->constant), cell->at);
        shared = tiny_binary(builder, OPERATION_ADD, shared,
                             tiny_binary(builder, OPERATION_MUL, at, stride));
        rows = tiny_binary(
            builder, OPERATION_ADD, rows,
            tiny_binary(builder, OPERATION_MUL, stride, tiny_index(builder, form->constant)));
    }
    Value *constant = tiny_index(builder, cell->column->constant);
    *pointer = transfer->pointer;
    if (op_int(buffer->op, "swizzle", 0))
        return swizzle_offset(builder, buffer,
                              tiny_binary(builder, OPERATION_ADD, shared, constant));
    *pointer = tiny_offset(builder, tiny_offset(builder, *pointer, shared), rows);
    return constant;
}

/* Vectors */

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

static bool is_never(const Value *condition)
{
    Scalar constant;
    return value_constant(condition, &constant) && !constant.i;
}

/* The test that so many cells can move together; NULL if they never can. */
static Value *test_vector(const ThreadAccess *transfer, const Cell *cells, int width)
{
    Thread *thread = transfer->thread;
    Builder *builder = transfer->builder;
    for (int i = 1; i < width; i++)
        if (is_never(cells[i].mask) || runs_compare(cells, cells + i) ||
            cells[i].column->constant != cells->column->constant + i)
            return NULL;
    Value *test =
        cell_is_indirect(thread, cells) ? NULL : form_is_multiple(thread, cells->column, width);
    Value *rows =
        test ? strides_are_multiples(thread, transfer->access.buffer, cells->row_count, width)
             : NULL;
    if (!rows)
        return NULL;
    test = tiny_binary(builder, OPERATION_AND, test, rows);
    for (int i = 1; i < width; i++)
        if (cells[i].mask != cells->mask)
            test = tiny_binary(builder, OPERATION_AND, test,
                               tiny_binary(builder, OPERATION_EQ, cells[i].mask, cells->mask));
    return is_never(test) ? NULL : test;
}

static void find_vectors(ThreadAccess *transfer)
{
    Cell *cells = transfer->cells.items;
    int count = transfer->cells.count;
    int widest =
        op_combine(transfer->op) != COMBINE_NONE ? 1 : widest_vector(transfer->access.buffer);
    for (int at = 0; at < count; at += cells[at].width) {
        Value *test = NULL;
        for (int width = widest; width > 1 && !test; width /= 2) {
            test = at + width <= count ? test_vector(transfer, cells + at, width) : NULL;
            if (test) {
                cells[at].width = width;
                transfer->together =
                    tiny_binary(transfer->builder, OPERATION_AND, transfer->together, test);
            }
        }
    }
}

/* Moving */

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

/* Reads into `values`, or writes from them, at the cell and those after it. */
static void move_cells(const ThreadAccess *transfer, const Cell *cell, int width, Value **values)
{
    Builder *builder = transfer->builder;
    ScalarType element = transfer->access.type->element;
    const Type *scalar = type_scalar(builder->context, element);
    Value *pointer, *offset = cell_address(transfer, cell, &pointer);
    const Attribute *align =
        width > 1 ? attribute_int(builder->context, (int64_t)width * scalar_type_bytes(element))
                  : NULL;
    if (op_combine(transfer->op) != COMBINE_NONE) {
        gpu_atomic(builder, op_combine(transfer->op), values[0], pointer, offset);
    } else if (transfer->access.value) {
        Value *value = width > 1 ? vector_of(builder, values, width) : values[0];
        builder_op(builder, TINY(store), NULL, OPERANDS(value, pointer, offset),
                   ATTRIBUTES({"stream", op_attribute(transfer->op, "stream")}, {"align", align}));
    } else {
        Value *value = builder_op(
            builder, TINY(load), width > 1 ? type_vector(builder->context, element, width) : scalar,
            OPERANDS(pointer, offset), ATTRIBUTES({"align", align}));
        for (int i = 0; i < width; i++)
            values[i] = width == 1 ? value : tiny_extract(builder, value, i);
    }
}

/* Moves the cells from `first` on that have its mask, under one branch. Returns the next cell. */
static int move_run(const ThreadAccess *transfer, bool vectors, int first, Value **values)
{
    Builder *builder = transfer->builder;
    const Cell *cells = transfer->cells.items;
    Value *mask = cells[first].mask;
    bool guarded = !value_constant(mask, &(Scalar){0}) || is_never(mask);
    if (guarded)
        builder_enter(builder);
    int at = first;
    while (at < transfer->cells.count && cells[at].mask == mask) {
        int width = vectors ? cells[at].width : 1;
        move_cells(transfer, cells + at, width, values + at);
        at += width;
    }
    if (!guarded)
        return at;
    int count = transfer->access.value ? 0 : at - first;
    Region *then = loop_yield(builder, count, values + first);
    builder_enter(builder);
    for (int i = 0; i < count; i++)
        values[first + i] = tiny_constant(builder, values[first + i]->type, (Scalar){0});
    Value **results = loop_if(builder, mask, then, loop_yield(builder, count, values + first));
    for (int i = 0; i < count; i++)
        values[first + i] = results[i];
    return at;
}

static Value **move_all(const ThreadAccess *transfer, bool vectors)
{
    Value **values = NEW_ARRAY(transfer->builder->arena, Value *, transfer->cells.count);
    EACH (cell, transfer->cells)
        if (transfer->access.value)
            values[cell_at] = register_value(transfer->thread, transfer->access.value, cell.at);
    for (int at = 0; at < transfer->cells.count;)
        at = move_run(transfer, vectors, at, values);
    return values;
}

static void sort_cells(ThreadAccess *transfer)
{
    if (transfer->cells.count > 1 && !cell_is_indirect(transfer->thread, transfer->cells.items))
        qsort(transfer->cells.items, (size_t)transfer->cells.count, sizeof(Cell), cells_compare);
}

/* Returns what is read, cell by cell. */
static Value **move_either_way(ThreadAccess *transfer)
{
    Builder *builder = transfer->builder;
    find_vectors(transfer);
    if (value_constant(transfer->together, &(Scalar){0}))
        return move_all(transfer, !is_never(transfer->together));
    Region *ways[2];
    for (int i = 0; i < 2; i++) {
        builder_enter(builder);
        ways[i] = loop_yield(builder, transfer->access.value ? 0 : transfer->cells.count,
                             move_all(transfer, i == 0));
    }
    return loop_if(builder, transfer->together, ways[0], ways[1]);
}

static ThreadAccess transfer_create(Thread *thread, const Op *op, Access access)
{
    Value *pointer = buffer_pointer(thread, access.buffer);
    Value **strides = buffer_strides(thread, access.buffer);
    return (ThreadAccess){thread,
                          thread->builder,
                          op,
                          access,
                          pointer,
                          strides,
                          .together = tiny_bool(thread->builder, true)};
}

static void add_cells(ThreadAccess *transfer, const Access *access)
{
    Thread *thread = transfer->thread;
    Builder *builder = transfer->builder;
    Value *acts = access->value ? thread_is_owner(thread, access->type) : tiny_bool(builder, true);
    for (Register at = {access->type, 0}; at.number < thread_registers(thread, at.type);
         at.number++) {
        Cell cell = cell_locate(thread, access, at);
        Value *used = tiny_binary(builder, OPERATION_AND, acts, register_is_used(thread, at));
        cell.mask =
            tiny_binary(builder, OPERATION_AND, used, register_value(thread, access->mask, at));
        VEC_PUSH(thread->arena, transfer->cells, cell);
    }
}

/* The reads that soon follow an op, with nothing between that could change what they find. */
static Ops reads_after(const Thread *thread, const Op *op)
{
    enum { MOST_OPS_AHEAD = 400 };
    const Region *region = op->parent;
    Ops reads = {0};
    int at = op_position(op) + 1;
    for (int end = (int)int_min(at + MOST_OPS_AHEAD, region->ops.count);
         at < end && region->ops.items[at]->def->traits & (PURE | READS); at++)
        if (region->ops.items[at]->def->traits & READS &&
            !map_get(&thread->slices, region->ops.items[at]) == !thread->turn)
            VEC_PUSH(thread->arena, reads, region->ops.items[at]);
    return reads;
}

/* Whether one access is the other, moved by constants. */
static bool is_shifted(const Thread *thread, const Access *a, const Access *b)
{
    bool is =
        a->buffer == b->buffer && a->mask == b->mask && a->type == b->type && a->axes == b->axes;
    for (int i = 0; is && i < a->buffer->type->rank; i++) {
        const Index *form = forms_index(thread->forms, a->subscripts[i]);
        is = index_is_constant(
            index_sub(thread->affine, form, forms_index(thread->forms, b->subscripts[i])));
    }
    return is;
}

/* Adds the cells of later loads that lie close by in the same rows, as a stencil's taps and a
 * pixel's channels do. Together they make whole vectors. */
static void add_neighbours(ThreadAccess *transfer, Cell first)
{
    const Access *own = &transfer->access;
    Ops later = reads_after(transfer->thread, transfer->op);
    EACH (op, later) {
        Access other;
        if (!tile_access(op, &other) || !is_shifted(transfer->thread, &other, own))
            continue;
        Cell cell = cell_locate(transfer->thread, &other, first.at);
        if (!runs_compare(&first, &cell) &&
            llabs(cell.column->constant - first.column->constant) < ACCESS_BYTES)
            add_cells(transfer, &other);
    }
}

static void thread_load(ThreadAccess *transfer)
{
    Arena *arena = transfer->thread->arena;
    int count = transfer->cells.count;
    const Cell *own = COPY_ARRAY(arena, Cell, transfer->cells.items, count);
    if (!cell_is_indirect(transfer->thread, own))
        add_neighbours(transfer, own[0]);
    sort_cells(transfer);
    VEC(Value **) memories = {0};
    EACH (cell, transfer->cells) {
        Value **memory = cell_memory(transfer, &cell);
        if (*memory || (memories.count && VEC_LAST(memories) == memory))
            continue;
        transfer->cells.items[memories.count] = cell;
        VEC_PUSH(arena, memories, memory);
    }
    transfer->cells.count = memories.count;
    Value **values = move_either_way(transfer), **registers = NEW_ARRAY(arena, Value *, count);
    EACH (memory, memories)
        *memory = values[memory_at];
    for (int i = 0; i < count; i++)
        registers[i] = *cell_memory(transfer, own + i);
    registers_set(transfer->thread, transfer->op->results[0], registers);
}

void thread_access(Thread *thread, const Op *op)
{
    Access access;
    tile_access(op, &access);
    ThreadAccess transfer = transfer_create(thread, op, access);
    add_cells(&transfer, &access);
    if (!access.value) {
        thread_load(&transfer);
        return;
    }
    sort_cells(&transfer);
    move_either_way(&transfer);
    thread_publish(thread, access.buffer);
}

void thread_prefetch(Thread *thread, const Op *op)
{
    Access access = {.buffer = op->operands[0],
                     .subscripts = op->operands + 1,
                     .type = type_scalar(thread->builder->context, op->operands[0]->type->element)};
    ThreadAccess transfer = transfer_create(thread, op, access);
    Cell cell = cell_locate(thread, &access, (Register){access.type, 0});
    Value *pointer, *offset = cell_address(&transfer, &cell, &pointer);
    builder_op(thread->builder, TINY(prefetch), NULL, OPERANDS(pointer, offset), NO_ATTRIBUTES);
}
