/* The tile dialect's copies and products, before there are threads: each is done at once. */
#include "dialects/tile/staging.h"
#include "evaluate/simulator/machine.h"

#include <string.h>

/* False after a fault. */
static bool element_read(SimulatedThread *thread, const Op *op, const Value *buffer,
                         const int64_t *at, Cell *cell)
{
    const Address *address = value_address(thread, buffer);
    int64_t offset = 0, stride = 0, bytes = scalar_type_bytes(buffer->type->element);
    bool inside = address->memory != NULL;
    for (int i = 0; inside && i < buffer->type->rank; i++)
        inside = at[i] >= 0 && at[i] < address->extents[i] &&
                 buffer_stride(thread, buffer, i, &stride) &&
                 !__builtin_mul_overflow(at[i], stride, &stride) &&
                 !__builtin_add_overflow(offset, stride, &offset) && offset >= 0;
    if (!inside || address->offset < 0 ||
        offset >= (address->memory->size - address->offset) / bytes)
        return thread_fault(thread, op, "reads outside %s",
                            buffer->name ? buffer->name : "a buffer");
    *cell = memory_read(address->memory, buffer->type->element, address->offset + offset * bytes);
    return true;
}

bool step_tile_copy(SimulatedThread *thread, DecodedOp *step)
{
    TileCopy copy = tile_copy(step->op);
    const Type *type = copy.to->type;
    int64_t count = type_element_count(type) / type->shape[0];
    int64_t first =
        (int64_t)((uint64_t)value_index(thread, copy.turn) % (uint64_t)type->shape[0]) * count;
    for (int64_t element = 0; value_index(thread, copy.live) && element < count; element++) {
        int64_t at[MAX_TYPE_RANK] = {0}, rest = element;
        bool inside = true;
        for (int i = copy.rank - 1; i >= 0; rest /= type->shape[1 + i--]) {
            int axis = copy.axes[i];
            at[axis] = value_index(thread, copy.corner[axis]) + rest % type->shape[1 + i];
            inside &= at[axis] >= 0 && at[axis] < value_index(thread, copy.limits[axis]);
        }
        Cell cell = {0};
        if (inside && !element_read(thread, step->op, copy.from, at, &cell))
            return false;
        memory_write(value_address(thread, copy.to)->memory, step->op, type->element,
                     (first + element) * scalar_type_bytes(type->element), cell);
    }
    return true;
}

static bool factor_read(SimulatedThread *thread, const Op *op, int side, int64_t row, int64_t first,
                        Cell *cells)
{
    TileFactor factor = tile_factor(op, side);
    if (factor.tile) {
        const Cell *held = value_cells(thread, factor.tile);
        memcpy(cells, held + row * factor.tile->type->shape[1] + first,
               sizeof(Cell) * MATRIX_DEPTH);
        return true;
    }
    int rank = factor.buffer->type->rank;
    int64_t at[MAX_TYPE_RANK] = {0};
    for (int i = 0; i < rank; i++)
        at[i] = value_index(thread, factor.corner[i]);
    int64_t *k = &at[rank - 1 - factor.transposed];
    at[rank - 2 + factor.transposed] += row;
    *k += first;
    for (int i = 0; i < matrix_steps(factor.buffer->type->element); i++, ++*k)
        if (!element_read(thread, op, factor.buffer, at, &cells[i]))
            return false;
    return true;
}

bool step_product(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    const int64_t *shape = op->results[0]->type->shape;
    Cell *sums = value_cells(thread, op->results[0]);
    step_settle(thread, step);
    ScalarType factor = op->operands[1]->type->element;
    for (int64_t first = 0; first < op_int(op, "steps", 0); first += matrix_steps(factor))
        for (int64_t n = 0; n < shape[1]; n++) {
            Cell a[2 * MATRIX_DEPTH], b[2 * MATRIX_DEPTH];
            if (!factor_read(thread, op, 1, n, first, b))
                return false;
            for (int64_t m = 0; m < shape[0]; m++) {
                if (!factor_read(thread, op, 0, m, first, a))
                    return false;
                sums[m * shape[1] + n] = add_products(factor, sums[m * shape[1] + n], a, b);
            }
        }
    return true;
}

bool step_settle(SimulatedThread *thread, DecodedOp *step)
{
    const Value *result = step->op->results[0];
    memcpy(value_cells(thread, result), value_cells(thread, step->op->operands[0]),
           sizeof(Cell) * type_cell_count(result->type));
    return true;
}
