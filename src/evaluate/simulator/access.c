/* Loads, stores, gathers and scatters, one element at a time. Each must lie in the memory that its
 * address came from and, for a buffer, within every extent. */
#include "base/bug.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/arithmetic.h"
#include "dialects/tiny/tiny.h"
#include "evaluate/simulator/device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

Cell memory_read(const Allocation *memory, ScalarType type, int64_t at)
{
    int bytes = scalar_type_bytes(type);
    if (at > memory->size - bytes ||
        (memory->defined && memchr(memory->defined + at, 0, (size_t)bytes)))
        return (Cell){.undefined = true};
    return (Cell){.scalar = scalar_load(type, memory->bytes + at)};
}

void memory_write(Allocation *memory, const Op *op, ScalarType type, int64_t at, Cell cell)
{
    if (cell.undefined && !memory->defined) {
        memory->defined = malloc((size_t)memory->size);
        if (!memory->defined)
            BUG("out of memory");
        memset(memory->defined, 1, (size_t)memory->size);
    }
    if (memory->defined)
        memset(memory->defined + at, !cell.undefined, (size_t)scalar_type_bytes(type));
    if (cell.undefined)
        memory->last_spoiled = op;
    else
        scalar_store(type, memory->bytes + at, cell.scalar);
}

static AccessKind touch_of(const Op *op, const Allocation *memory, ScalarType type, int64_t at,
                           Cell cell)
{
    if (op->result_count || op->def == GPU(atomic))
        return op->result_count ? ACCESS_READ : ACCESS_ATOMIC;
    Cell old = memory_read(memory, type, at);
    bool same = old.undefined ? cell.undefined : !cell.undefined && old.scalar.u == cell.scalar.u;
    return same && op_combine(op) == COMBINE_NONE ? ACCESS_REWRITE : ACCESS_WRITE;
}

static const char *verb(const Op *op)
{
    return op->result_count ? "reads" : "writes";
}

static bool check_address(SimulatedThread *thread, const Op *op, const Address *address)
{
    if (!address->memory)
        return thread_fault(thread, op, "%s at an undefined address", verb(op));
    if (address->memory->lifetime != address->lifetime)
        return thread_fault(thread, op, "%s memory of a region that has ended", verb(op));
    if (address->memory->constant && !op->result_count)
        return thread_fault(thread, op, "writes to a table");
    if (thread->machine->has_launch && !thread->launch)
        return thread_fault(thread, op, "%s the device's memory from the host", verb(op));
    return true;
}

/* Moves element `at` of the op's result from, or of its first operand to, `offset` elements past an
 * address that has been checked. */
static bool transfer(SimulatedThread *thread, const DecodedOp *step, const Address *address,
                     int64_t offset, int64_t at)
{
    const Op *op = step->op;
    const Value *value = op->result_count ? op->results[0] : op->operands[0];
    ScalarType type = value->type->element;
    Allocation *memory = address->memory;
    int64_t bytes = scalar_type_bytes(type);
    int64_t limit = memory->size + (op->result_count ? memory->slack : 0);
    int64_t byte = 0;
    if (__builtin_mul_overflow(offset, bytes, &byte) ||
        __builtin_add_overflow(byte, address->offset, &byte))
        return thread_fault(thread, op, "%s far outside %s", verb(op), memory->name);
    if (byte < 0 || byte > limit - bytes)
        return thread_fault(thread, op, "%s element %" PRId64 " of %s, which has %" PRId64,
                            verb(op), byte / bytes, memory->name, memory->size / bytes);

    Cell *cell = &value_cells(thread, value)[at];
    if (thread->launch &&
        !memory_touch(thread, op, memory, byte, bytes, touch_of(op, memory, type, byte, *cell)))
        return false;
    if (op->result_count)
        *cell = memory_read(memory, type, byte);
    else if (step->combine == COMBINE_NONE)
        memory_write(memory, op, type, byte, *cell);
    else
        memory_write(memory, op, type, byte,
                     cell_combine(step->combine, type, memory_read(memory, type, byte), *cell));
    return true;
}

static bool mask_at(SimulatedThread *thread, const Op *op, const Value *mask, const Type *whole,
                    int64_t at, bool *on)
{
    Cell cell = mask ? cell_repeated(thread, mask, whole, at) : (Cell){.scalar.i = 1};
    *on = cell.scalar.i;
    return !cell.undefined || thread_fault(thread, op, "has an undefined mask");
}

/* Every piece of memory counts as aligned at its start. */
static bool check_alignment(SimulatedThread *thread, const Op *op, const Address *address,
                            int64_t offset)
{
    if (!op->attribute_count)
        return true;
    int64_t alignment = op_int(op, "align", 1);
    int64_t byte = address->offset + offset * scalar_type_bytes(tiny_access(op).type->element);
    return byte % alignment == 0 ||
           thread_fault(thread, op,
                        "%s at byte %" PRId64 " of %s, which is no multiple of %" PRId64, verb(op),
                        byte, address->memory->name, alignment);
}

/* A table's subscripts are clamped, not masked, so an element that does not count may have any. */
static bool read_anywhere(SimulatedThread *thread, const Op *op, const Address *address, int64_t at)
{
    if (!op->result_count || !address->memory || !address->memory->constant)
        return false;
    value_cells(thread, op->results[0])[at] = (Cell){.undefined = true};
    return true;
}

bool step_pointer_access(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    PointerAccess access = tiny_access(op);
    const Address *address = value_address(thread, access.pointer);
    for (int64_t lane = 0, lanes = type_element_count(access.type); lane < lanes; lane++) {
        bool on = false;
        if (!mask_at(thread, op, access.mask, access.type, lane, &on))
            return false;
        if (!on) {
            if (!access.value)
                value_cells(thread, op->results[0])[lane] = (Cell){0};
            continue;
        }
        int64_t run = lanes / type_element_count(access.offset->type);
        Cell offset = value_cells(thread, access.offset)[lane / run];
        offset.scalar.u += (uint64_t)(lane % run);
        if (offset.undefined && read_anywhere(thread, op, address, lane))
            continue;
        if (offset.undefined)
            return thread_fault(thread, op, "%s at an undefined offset", verb(op));
        if (!check_address(thread, op, address) ||
            !transfer(thread, step, address, offset.scalar.i, lane) ||
            !check_alignment(thread, op, address, offset.scalar.i - lane))
            return false;
    }
    return true;
}

bool step_download(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    const Address *address = value_address(thread, op->operands[0]);
    const Cell *offset = value_cells(thread, op->operands[1]);
    if (offset->undefined || !address->memory || address->memory->lifetime != address->lifetime)
        return thread_fault(thread, op, "reads at an undefined address");
    return transfer(thread, step, address, offset->scalar.i, 0);
}

bool step_atomic(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    const Address *address = value_address(thread, op->operands[1]);
    const Cell *offset = value_cells(thread, op->operands[2]);
    if (offset->undefined)
        return thread_fault(thread, op, "writes at an undefined offset");
    return check_address(thread, op, address) &&
           transfer(thread, step, address, offset->scalar.i, 0);
}

/* The position, along one axis, of the element at this place in row-major order. */
static int64_t position_along(const Type *type, int64_t axis, int64_t at)
{
    for (int64_t inner = type->rank - 1; inner > axis; inner--)
        at /= type->shape[inner];
    return at % type->shape[axis];
}

static Cell subscript_at(const SimulatedThread *thread, const Access *access, int dimension,
                         int64_t at)
{
    Cell subscript = cell_repeated(thread, access->subscripts[dimension], access->type, at);
    int64_t axis = access->axes ? access->axes->items[dimension]->scalar.i : -1;
    if (axis >= 0)
        subscript.scalar.u += (uint64_t)position_along(access->type, axis, at);
    return subscript;
}

bool buffer_stride(SimulatedThread *thread, const Value *buffer, int dimension, int64_t *stride)
{
    const Op *view = value_op(buffer, TILE(view));
    int rank = buffer->type->rank, given = 1 + rank + dimension;
    if (view && given < view->operand_count) {
        *stride = value_cells(thread, view->operands[given])->scalar.i;
        return true;
    }
    *stride = 1;
    for (int later = dimension + 1; later < rank; later++)
        if (__builtin_mul_overflow(*stride, value_address(thread, buffer)->extents[later], stride))
            return false;
    return true;
}

static bool transfer_element(SimulatedThread *thread, const DecodedOp *step, const Access *access,
                             int64_t at)
{
    const Op *op = step->op;
    const Address *buffer = value_address(thread, access->buffer);
    int rank = access->buffer->type->rank;
    if (!check_address(thread, op, buffer))
        return false;
    int64_t offset = 0;
    bool in_slack = false;
    for (int dimension = 0; dimension < rank; dimension++) {
        Cell cell = subscript_at(thread, access, dimension, at);
        int64_t subscript = cell.scalar.i;
        int64_t extent = buffer->extents[dimension];
        if (cell.undefined)
            return read_anywhere(thread, op, buffer, at) ||
                   thread_fault(thread, op, "%s at an undefined subscript", verb(op));
        in_slack = !access->value && dimension == rank - 1 && subscript >= extent &&
                   subscript - extent < buffer->slack / scalar_type_bytes(access->type->element);
        if (subscript < 0 || (subscript >= extent && !in_slack))
            return thread_fault(thread, op,
                                "%s %s at %" PRId64 " in dimension %d, whose extent is %" PRId64,
                                verb(op), access->buffer->name ? access->buffer->name : "a buffer",
                                subscript, dimension + 1, extent);
        int64_t stride;
        if (!buffer_stride(thread, access->buffer, dimension, &stride) ||
            __builtin_mul_overflow(subscript, stride, &stride) ||
            __builtin_add_overflow(offset, stride, &offset))
            return thread_fault(thread, op, "%s far outside %s", verb(op), buffer->memory->name);
    }
    if (!transfer(thread, step, buffer, offset, at))
        return false;
    if (in_slack)
        value_cells(thread, op->results[0])[at].undefined = true;
    return true;
}

bool step_tile_access(SimulatedThread *thread, DecodedOp *step)
{
    Access access;
    tile_access(step->op, &access);
    for (int64_t at = 0, count = type_element_count(access.type); at < count; at++) {
        bool on = false;
        if (!mask_at(thread, step->op, access.mask, access.type, at, &on) ||
            (on && !transfer_element(thread, step, &access, at)))
            return false;
        if (!on && !access.value)
            value_cells(thread, step->op->results[0])[at] = (Cell){.undefined = true};
    }
    return true;
}

/* For a prefetch, since no cache is simulated; and for the tile dialect's waits, since a block is
 * one thread at that stage. */
bool step_nothing(SimulatedThread *thread, DecodedOp *step)
{
    (void)thread;
    (void)step;
    return true;
}
