/* The matrix instructions, with each element in the lane and register that the hardware has it in.
 * A step's products are added exactly and rounded once; a card may round otherwise. */
#include "evaluate/simulator/device.h"

#include <string.h>

enum { PIECE = 8, MOST_DEPTH = 32, ROW_BYTES = 16, GROUP_ROWS = 64, MOST_COLUMNS = 256 };

/* One element of an 8x8 piece of a warp's fragments. */
static Cell *fragment_cell(const SimulatedThread *warp, const Value *value, int piece, int row,
                           int column)
{
    int each = value->type->element == TYPE_I8 || value->type->element == TYPE_U8 ? 4 : 2;
    return &value_cells(&warp[4 * row + column / each], value)[each * piece + column % each];
}

/* Row m of a first factor. */
static void fragment_row(const SimulatedThread *warp, const Value *value, int m, Cell *cells)
{
    int half = matrix_steps(value->type->element) / 2;
    for (int k = 0; k < 2 * half; k++)
        cells[k] = *fragment_cell(warp, value, m / PIECE + k / half * 2, m % PIECE, k % half);
}

bool step_load_matrix(SimulatedThread *warp, DecodedOp *step)
{
    const Op *op = step->op;
    const Value *result = op->results[0];
    bool transposed = op_int(op, "transposed", 0);
    int64_t bytes = scalar_type_bytes(result->type->element);
    for (int lane = 0; lane < PIECE * result->type->shape[0] * bytes / 4; lane++) {
        const Address *row = value_address(&warp[lane], op->operands[0]);
        if (!check_shared(&warp[lane], op, row, ROW_BYTES) ||
            !memory_touch(&warp[lane], op, row->memory, row->offset, ROW_BYTES, ACCESS_READ))
            return false;
        for (int i = 0; i < ROW_BYTES / bytes; i++)
            *fragment_cell(warp, result, lane / PIECE, transposed ? i : lane % PIECE,
                           transposed ? lane % PIECE : i) =
                memory_read(row->memory, result->type->element, row->offset + bytes * i);
    }
    return true;
}

bool step_store_matrix(SimulatedThread *warp, DecodedOp *step)
{
    const Op *op = step->op;
    const Value *value = op->operands[0];
    for (int lane = 0; lane < WARP_THREADS; lane++) {
        const Address *row = value_address(&warp[lane], op->operands[1]);
        if (!check_shared(&warp[lane], op, row, ROW_BYTES) ||
            !memory_touch(&warp[lane], op, row->memory, row->offset, ROW_BYTES, ACCESS_WRITE))
            return false;
        for (int i = 0; i < PIECE; i++)
            memory_write(row->memory, op, value->type->element, row->offset + 2L * i,
                         *fragment_cell(warp, value, lane / PIECE, lane % PIECE, i));
    }
    return true;
}

Cell add_products(ScalarType factor, Cell sum, const Cell *a, const Cell *b)
{
    bool is_float = scalar_type_is_float(factor);
    for (int k = 0; k < matrix_steps(factor); k++) {
        if (is_float)
            sum.scalar.f += a[k].scalar.f * b[k].scalar.f;
        else
            sum.scalar.u += a[k].scalar.u * b[k].scalar.u;
        sum.undefined |= a[k].undefined || b[k].undefined;
    }
    return (Cell){is_float ? (Scalar){.f = (float)sum.scalar.f}
                           : scalar_from_int(TYPE_I32, sum.scalar.i),
                  sum.undefined};
}

bool step_mma(SimulatedThread *warp, DecodedOp *step)
{
    const Op *op = step->op;
    ScalarType factor = op->operands[1]->type->element;
    int half = matrix_steps(factor) / 2;
    Cell a[MOST_DEPTH] = {0}, b[PIECE][MOST_DEPTH] = {0};
    for (int k = 0; k < 2 * half; k++)
        for (int n = 0; n < PIECE; n++)
            b[n][k] = *fragment_cell(warp, op->operands[2], k / half, n, k % half);
    for (int m = 0; m < 2 * PIECE; m++) {
        fragment_row(warp, op->operands[1], m, a);
        for (int n = 0; n < PIECE; n++)
            *fragment_cell(warp, op->results[0], m / PIECE, m % PIECE, n) = add_products(
                factor, *fragment_cell(warp, op->operands[0], m / PIECE, m % PIECE, n), a, b[n]);
    }
    return true;
}

/* Where element (row, k) is, from the start of a factor, before the swizzle. */
static int64_t factor_offset(FactorLayout layout, int64_t row, int64_t k, int64_t bytes)
{
    int64_t width = layout.swizzle;
    if (!layout.transposed)
        return row / PIECE * layout.stride + row % PIECE * width + bytes * k;
    return row / (width / 2) * layout.leading + k / PIECE * layout.stride + k % PIECE * width +
           row % (width / 2) * 2;
}

/* Reads a factor, 16 bytes at a time, and keeps everyone from writing it until the wait. */
static bool factor_read(SimulatedThread *group, const Op *op, int operand, int rows,
                        Cell (*cells)[MOST_DEPTH])
{
    const Value *pointer = op->operands[operand];
    const Address *start = value_address(group, pointer);
    for (int i = 1; i < GROUP_THREADS; i++)
        if (value_address(&group[i], pointer)->offset != start->offset)
            return thread_fault(group, op, "is given different addresses by threads %d and %d",
                                group->number, group[i].number);
    if (!check_shared(group, op, start, ROW_BYTES))
        return false;
    FactorLayout layout = factor_layout(op, operand);
    int64_t bytes = scalar_type_bytes(pointer->type->element);
    int depth = matrix_steps(pointer->type->element);
    int row_step = layout.transposed ? PIECE : 1, k_step = layout.transposed ? 1 : depth / 2;
    for (int row = 0; row < rows; row += row_step)
        for (int k = 0; k < depth; k += k_step) {
            int64_t at = address_swizzled(start->offset + factor_offset(layout, row, k, bytes),
                                          layout.swizzle);
            if (!check_shared(group, op, &(Address){start->memory, .offset = at}, ROW_BYTES) ||
                !memory_touch(group, op, start->memory, at, ROW_BYTES, ACCESS_PRODUCT))
                return false;
            VEC_PUSH(group->machine->arena, group->products.spans,
                     (AsyncAccess){at, ROW_BYTES, group->products.batches});
            for (int i = 0; i < depth / 2; i++)
                *(layout.transposed ? &cells[row + i][k] : &cells[row][k + i]) =
                    memory_read(start->memory, pointer->type->element, at + bytes * i);
        }
    return true;
}

bool step_group_begin(SimulatedThread *group, DecodedOp *step)
{
    const Op *op = step->op;
    for (SimulatedThread *thread = group; thread < group + GROUP_THREADS; thread++)
        for (int i = 0; i < op->result_count; i++)
            memcpy(value_cells(thread, op->results[i]), value_cells(thread, op->operands[i]),
                   sizeof(Cell) * type_cell_count(op->results[i]->type));
    group->has_begun = true;
    return true;
}

/* The sum is worked out at once, and counts as undefined until it is due. */
bool step_group_mma(SimulatedThread *group, DecodedOp *step)
{
    const Op *op = step->op;
    int columns = 2 * (int)op->results[0]->type->shape[0];
    Cell a[GROUP_ROWS][MOST_DEPTH] = {0}, b[MOST_COLUMNS][MOST_DEPTH] = {0};
    if (!group->has_begun)
        return thread_fault(group, op, "needs a gpu.group_begin before its batch");
    bool is_held = !op_attribute(op, "a");
    for (int m = 0; is_held && m < GROUP_ROWS; m++)
        fragment_row(&group[(ptrdiff_t)(m / (2 * PIECE)) * WARP_THREADS], op->operands[1],
                     m % (2 * PIECE), a[m]);
    if ((!is_held && !factor_read(group, op, 1, GROUP_ROWS, a)) ||
        !factor_read(group, op, 2, columns, b))
        return false;
    for (int m = 0; m < GROUP_ROWS; m++)
        for (int n = 0; n < columns; n++) {
            const SimulatedThread *warp = &group[(ptrdiff_t)(m / (2 * PIECE)) * WARP_THREADS];
            int piece = n / PIECE * 2 + m / PIECE % 2;
            Cell sum = *fragment_cell(warp, op->operands[0], piece, m % PIECE, n % PIECE);
            sum = add_products(op->operands[1]->type->element,
                               (Cell){sum.scalar, sum.undefined && !sum.due}, a[m], b[n]);
            *fragment_cell(warp, op->results[0], piece, m % PIECE, n % PIECE) =
                (Cell){sum.scalar, true, sum.undefined ? 0 : group->products.batches + 1};
        }
    return true;
}
