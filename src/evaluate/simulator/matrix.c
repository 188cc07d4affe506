/* The matrix instructions, with each element in the lane and register that the hardware has it in.
 * A step's sixteen products are added exactly and rounded once; a card may round otherwise. */
#include "evaluate/simulator/device.h"

enum { PIECE = 8, DEPTH = 16, ROW_BYTES = 16, GROUP_ROWS = 64, MOST_COLUMNS = 256 };

/* One element of an 8x8 piece of a warp's fragments. */
static Cell *fragment_cell(const SimulatedThread *warp, const Value *value, int piece, int row,
                           int column)
{
    return &value_cells(&warp[4 * row + column / 2], value)[2 * piece + column % 2];
}

bool step_load_matrix(SimulatedThread *warp, DecodedOp *step)
{
    const Op *op = step->op;
    const Value *result = op->results[0];
    bool transposed = op_int(op, "transposed", 0);
    for (int lane = 0; lane < PIECE * result->type->shape[0] / 2; lane++) {
        const Address *row = value_address(&warp[lane], op->operands[0]);
        if (!check_shared(&warp[lane], op, row, ROW_BYTES) ||
            !memory_touch(&warp[lane], op, row->memory, row->offset, ROW_BYTES, ACCESS_READ))
            return false;
        for (int i = 0; i < PIECE; i++)
            *fragment_cell(warp, result, lane / PIECE, transposed ? i : lane % PIECE,
                           transposed ? lane % PIECE : i) =
                memory_read(row->memory, result->type->element, row->offset + 2L * i);
    }
    return true;
}

Cell add_products(Cell sum, const Cell *a, const Cell *b)
{
    for (int k = 0; k < DEPTH; k++) {
        sum.scalar.f += a[k].scalar.f * b[k].scalar.f;
        sum.undefined |= a[k].undefined || b[k].undefined;
    }
    return (Cell){{.f = (float)sum.scalar.f}, sum.undefined};
}

bool step_mma(SimulatedThread *warp, DecodedOp *step)
{
    const Op *op = step->op;
    Cell a[2 * PIECE][DEPTH], b[PIECE][DEPTH];
    for (int k = 0; k < DEPTH; k++) {
        for (int m = 0; m < 2 * PIECE; m++)
            a[m][k] = *fragment_cell(warp, op->operands[1], m / PIECE + k / PIECE * 2, m % PIECE,
                                     k % PIECE);
        for (int n = 0; n < PIECE; n++)
            b[n][k] = *fragment_cell(warp, op->operands[2], k / PIECE, n, k % PIECE);
    }
    for (int m = 0; m < 2 * PIECE; m++)
        for (int n = 0; n < PIECE; n++)
            *fragment_cell(warp, op->results[0], m / PIECE, m % PIECE, n) = add_products(
                *fragment_cell(warp, op->operands[0], m / PIECE, m % PIECE, n), a[m], b[n]);
    return true;
}

/* Where element (row, k) is, from the start of a factor, before the swizzle. */
static int64_t factor_offset(FactorLayout layout, int64_t row, int64_t k)
{
    int64_t width = layout.swizzle;
    if (!layout.transposed)
        return row / PIECE * layout.stride + row % PIECE * width + 2 * k;
    return row / (width / 2) * layout.leading + k / PIECE * layout.stride + k % PIECE * width +
           row % (width / 2) * 2;
}

/* Reads a factor, 16 bytes at a time, and keeps everyone from writing it until the wait. */
static bool factor_read(SimulatedThread *group, const Op *op, int operand, int rows,
                        Cell (*cells)[DEPTH])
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
    int row_step = layout.transposed ? PIECE : 1, k_step = layout.transposed ? 1 : PIECE;
    for (int row = 0; row < rows; row += row_step)
        for (int k = 0; k < DEPTH; k += k_step) {
            int64_t at =
                address_swizzled(start->offset + factor_offset(layout, row, k), layout.swizzle);
            if (!check_shared(group, op, &(Address){start->memory, .offset = at}, ROW_BYTES) ||
                !memory_touch(group, op, start->memory, at, ROW_BYTES, ACCESS_PRODUCT))
                return false;
            VEC_PUSH(group->machine->arena, group->products.spans,
                     (AsyncAccess){at, ROW_BYTES, group->products.batches});
            for (int i = 0; i < PIECE; i++)
                *(layout.transposed ? &cells[row + i][k] : &cells[row][k + i]) =
                    memory_read(start->memory, pointer->type->element, at + 2L * i);
        }
    return true;
}

bool step_group_begin(SimulatedThread *group, DecodedOp *step)
{
    (void)step;
    group->has_begun = true;
    return true;
}

/* The sum is worked out at once, and counts as undefined until it is due. */
bool step_group_mma(SimulatedThread *group, DecodedOp *step)
{
    const Op *op = step->op;
    int columns = 2 * (int)op->results[0]->type->shape[0];
    Cell a[GROUP_ROWS][DEPTH] = {0}, b[MOST_COLUMNS][DEPTH] = {0};
    if (!group->has_begun)
        return thread_fault(group, op, "needs a gpu.group_begin before its batch");
    if (!factor_read(group, op, 1, GROUP_ROWS, a) || !factor_read(group, op, 2, columns, b))
        return false;
    for (int m = 0; m < GROUP_ROWS; m++)
        for (int n = 0; n < columns; n++) {
            const SimulatedThread *warp = &group[(ptrdiff_t)(m / (2 * PIECE)) * WARP_THREADS];
            int piece = n / PIECE * 2 + m / PIECE % 2;
            Cell sum = *fragment_cell(warp, op->operands[0], piece, m % PIECE, n % PIECE);
            sum = add_products((Cell){sum.scalar, sum.undefined && !sum.due}, a[m], b[n]);
            *fragment_cell(warp, op->results[0], piece, m % PIECE, n % PIECE) =
                (Cell){sum.scalar, true, sum.undefined ? 0 : group->products.batches + 1};
        }
    return true;
}
