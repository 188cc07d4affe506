/* The matrix units: ldmatrix and stmatrix, mma, and wgmma, of which each warp does its 16 rows.
 *
 * Every fragment is made of matrices of 8 rows of 16 bytes. Such a matrix takes one register, and
 * lane 4r + c holds bytes 4c to 4c + 3 of its row r. */
#include "driver/machine.h"

#include <math.h>
#include <string.h>

enum { ROWS = 8, ROW_BYTES = 16, MOST_COLUMNS = 256, MOST_DEPTH = 32, GROUP_WARPS = 4 };

/* That holds a 16-bit element. */
static int lane_of(int row, int column)
{
    return 4 * row + column / 2;
}

static void run_move_matrices(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    bool stores = instruction->opcode->traits & NO_RESULT;
    int count = instruction->operands[stores].items.count;
    if (lanes != UINT32_MAX || count > LANES / ROWS || !HAS(instruction, shared))
        fault("it needs a whole warp, up to four matrices, and an address in shared memory");
    Row addresses = {0};
    for (int lane = 0; lane < ROWS * count; lane++)
        addresses[lane] = operand_address(warp, !stores, lane, SPACE_SHARED, ROW_BYTES);
    warp->block->counts.bank_conflicts +=
        count_bank_conflicts(addresses, (uint32_t)low_bits(UINT32_MAX, ROWS * count), ROW_BYTES);
    for (int i = 0; i < count; i++) {
        uint64_t *matrix = operand_row(warp, stores, i);
        if (!stores)
            memset(matrix, 0, sizeof(Row));
        for (int row = 0; row < ROWS; row++) {
            uint16_t halves[ROWS];
            if (!stores)
                memcpy(halves, shared_read(warp, addresses[ROWS * i + row], ROW_BYTES), ROW_BYTES);
            for (int column = 0; column < ROWS; column++) {
                int r = HAS(instruction, trans) ? column : row, c = row + column - r;
                if (stores)
                    halves[column] = (uint16_t)(matrix[lane_of(r, c)] >> 16 * (c % 2));
                else
                    matrix[lane_of(r, c)] |= (uint64_t)halves[column] << 16 * (c % 2);
            }
            if (stores)
                shared_write(warp, addresses[ROWS * i + row], halves, ROW_BYTES);
        }
    }
}

/* Products */

/* Rows of A, or columns of B. Each has 32 bytes along the sum. */
typedef struct {
    Type type;
    double values[MOST_COLUMNS][MOST_DEPTH];
} Factor;

static void set_element(Factor *factor, int row, int k, uint64_t bits)
{
    Type type = factor->type;
    factor->values[row][k] =
        type_is_float(type) ? float_value(type, bits) : (double)(int64_t)type_extend(type, bits);
}

/* The matrices go down the rows first, and then along the sum. Returns the sum's length. */
static int factor_from_registers(const Warp *warp, int operand, int rows, Factor *factor)
{
    int count = warp->instruction->operands[operand].items.count, high = rows / ROWS;
    int bits = factor->type.bits, each = 32 / bits;
    if ((bits != 8 && bits != 16) || count > 2 * high)
        fault("the tests' driver multiplies up to 32 bytes of 8- or 16-bit numbers");
    for (int i = 0; i < count; i++) {
        const uint64_t *matrix = operand_row(warp, operand, i);
        for (int lane = 0; lane < LANES; lane++)
            for (int j = 0; j < each; j++)
                set_element(factor, i % high * ROWS + lane / 4,
                            (i / high * 4 + lane % 4) * each + j, matrix[lane] >> bits * j);
    }
    return count / high * 4 * each;
}

/* The units keep more bits than an f32 while they add, and then cut off the rest. */
static uint64_t sum_bits(const Instruction *instruction, double sum)
{
    Type type = instruction->types[0];
    if (!type_is_float(type))
        return (uint32_t)(int64_t)(HAS(instruction, satfinite)
                                       ? fmin(fmax(sum, INT32_MIN), INT32_MAX)
                                       : sum);
    uint64_t nearest = float_bits(type, sum, TO_NEAREST);
    double value = float_value(type, nearest);
    return nearest - (isfinite(value) && fabs(value) > fabs(sum));
}

/* Four registers hold 8 columns of the sum: a lane has two adjacent ones, in two rows 8 apart.
 * `addend` is an operand, or -1 for none. */
static void multiply(Warp *warp, const Factor *a, const Factor *b, int depth, int addend, int sign)
{
    const Instruction *instruction = warp->instruction;
    Type type = instruction->types[0];
    if (warp->live != UINT32_MAX || type.bits != 32)
        fault("it needs a whole warp, and the tests' driver a sum of 32 bits");
    for (int i = 0; i < instruction->operands[0].items.count; i++) {
        const uint64_t *before = addend < 0 ? NULL : operand_row(warp, addend, i);
        uint64_t *after = operand_row(warp, 0, i);
        for (int lane = 0; lane < LANES; lane++) {
            const double *row = a->values[lane / 4 + i / 2 % 2 * ROWS];
            const double *column = b->values[i / 4 * ROWS + lane % 4 * 2 + i % 2];
            double sum = 0;
            for (int k = 0; k < depth; k++)
                sum += row[k] * column[k];
            double old = !before               ? 0
                         : type_is_float(type) ? float_value(type, before[lane])
                                               : (int32_t)before[lane];
            after[lane] = sum_bits(instruction, sign * sum + old);
        }
    }
}

static Factor first_factor, second_factor;

static void run_mma(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)lanes;
    first_factor.type = instruction->types[1];
    second_factor.type = instruction->types[2];
    int depth = factor_from_registers(warp, 1, 2 * ROWS, &first_factor);
    if (factor_from_registers(warp, 2, ROWS, &second_factor) != depth)
        fault("its factors differ in length");
    multiply(warp, &first_factor, &second_factor, depth, 3, 1);
}

/* Warp groups */

typedef struct {
    uint32_t start, leading, stride, swizzle; /* in bytes */
    bool is_transposed;                       /* adjacent elements are in different rows */
} Descriptor;

static Descriptor descriptor_of(const Warp *warp, int operand, bool is_transposed)
{
    static const uint32_t widths[] = {0, 128, 64, 32};
    uint64_t bits = operand_uniform(warp, operand, UINT32_MAX);
    if (bits & ~(uint64_t)0xc0003fff3fff3fff)
        fault("a descriptor has a base offset, or bits that mean nothing");
    return (Descriptor){(bits & 0x3fff) << 4, (bits >> 16 & 0x3fff) << 4,
                        (bits >> 32 & 0x3fff) << 4, widths[bits >> 62], is_transposed};
}

/* Of byte `k` along the sum in a row; or if it is transposed, of element `k`. */
static uint32_t descriptor_address(Descriptor d, uint32_t row, uint32_t k)
{
    uint32_t width = d.swizzle, offset;
    if (!d.is_transposed && width)
        offset = row / ROWS * d.stride + row % ROWS * width + k;
    else if (!d.is_transposed)
        offset = row / ROWS * d.stride + k / ROW_BYTES * d.leading + row % ROWS * ROW_BYTES;
    else if (width)
        offset =
            2 * row / width * d.leading + k / ROWS * d.stride + k % ROWS * width + 2 * row % width;
    else
        offset = row / ROWS * d.stride + k / ROWS * d.leading + k % ROWS * ROW_BYTES;
    return swizzled(d.start + offset, width);
}

/* It is read 16 bytes at a time. */
static void factor_from_shared(Warp *warp, Descriptor descriptor, int first, int rows,
                               Factor *factor)
{
    int bytes = factor->type.bits / 8, each = ROW_BYTES / bytes;
    bool turns = descriptor.is_transposed;
    for (int row = 0; row < rows; row += turns ? each : 1)
        for (int k = 0; k < 2 * each; k += turns ? 1 : each) {
            uint32_t address = descriptor_address(descriptor, (uint32_t)(first + row),
                                                  (uint32_t)(turns ? k : k * bytes));
            const uint8_t *data = shared_read_async(warp, &warp->products, 0, address, ROW_BYTES);
            for (int i = 0; i < each; i++, data += bytes)
                set_element(factor, turns ? row + i : row, turns ? k : k + i,
                            data[0] | data[bytes - 1] << 8);
        }
}

/* After D, A and B comes whether to add D. Floats then have the signs of A and B, and whether each
 * that is in shared memory is transposed. */
static void run_wgmma(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    int columns = 2 * instruction->operands[0].items.count, bits = instruction->type.bits;
    bool in_registers = instruction->operands[1].items.count > 1, is_float = bits == 16;
    if ((bits != 8 && bits != 16) || columns > MOST_COLUMNS)
        fault("the tests' driver multiplies up to 256 columns of 8- or 16-bit numbers");
    if ((warp->number | (GROUP_WARPS - 1)) >= warp->block->warp_count)
        fault("its group has fewer than four warps");
    if (!warp->has_fenced_registers)
        fault("no wgmma.fence has come before it");
    first_factor.type = instruction->types[1];
    second_factor.type = instruction->types[2];
    if (in_registers)
        factor_from_registers(warp, 1, 2 * ROWS, &first_factor);
    else
        factor_from_shared(warp,
                           descriptor_of(warp, 1, is_float && operand_uniform(warp, 6, lanes)),
                           warp->number % GROUP_WARPS * 2 * ROWS, 2 * ROWS, &first_factor);
    bool turns = is_float && operand_uniform(warp, in_registers ? 6 : 7, lanes);
    factor_from_shared(warp, descriptor_of(warp, 2, turns), 0, columns, &second_factor);
    bool negates = is_float && operand_uniform(warp, 4, lanes) != operand_uniform(warp, 5, lanes);
    multiply(warp, &first_factor, &second_factor, 8 * MOST_DEPTH / bits,
             operand_uniform(warp, 3, lanes) & 1 ? 0 : -1, negates ? -1 : 1);
    EACH (slot, instruction->operands[0].items)
        warp->product_groups[slot] = warp->products.committed[0] + 1;
}

static void run_group_fence(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)instruction, (void)lanes;
    warp->has_fenced_registers = true;
}

static void run_group_commit(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)instruction;
    queue_commit(&warp->products, lanes);
}

static void run_group_wait(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)instruction;
    uint32_t left = (uint32_t)operand_uniform(warp, 0, lanes);
    queue_wait(warp, &warp->products, lanes, left);
    if (warp->ended_groups + left < warp->products.committed[0])
        warp->ended_groups = warp->products.committed[0] - left;
}

void products_watch(Warp *warp, const Instruction *instruction)
{
    unsigned traits = instruction->opcode->traits;
    uint32_t latest = 0;
    for (int i = !(traits & NO_RESULT); i < instruction->operand_count; i++)
        EACH (slot, instruction->operands[i].items)
            if (slot >= 0 && warp->product_groups[slot] > latest)
                latest = warp->product_groups[slot];
    if (latest > warp->ended_groups && !(traits & MOVES))
        fault("it reads a sum that a wgmma may still be making");
    if (instruction->operand_count && !(traits & NO_RESULT))
        EACH (slot, instruction->operands[0].items)
            warp->product_groups[slot] = latest;
}

#define MATRICES "sync aligned m8n8 x# trans shared shared::cta"

const Opcode matrix_opcodes[] = {
    {"ldmatrix", MATRICES, .run = run_move_matrices, .traits = ALIGNED},
    {"stmatrix", MATRICES, .run = run_move_matrices, .traits = ALIGNED | SM_90A | NO_RESULT},
    {"mma", "sync aligned m16n8k# row col satfinite", .run = run_mma, .traits = ALIGNED},
    {"wgmma.mma_async", "sync aligned m64n#k# satfinite", .run = run_wgmma,
     .traits = ALIGNED | SM_90A},
    {"wgmma.fence", "sync aligned", .run = run_group_fence, .traits = ALIGNED | SM_90A},
    {"wgmma.commit_group", "sync aligned", .run = run_group_commit, .traits = ALIGNED | SM_90A},
    {"wgmma.wait_group", "sync aligned", .run = run_group_wait,
     .traits = ALIGNED | SM_90A | NO_RESULT},
    {"setmaxnreg", "inc dec sync aligned", .traits = ALIGNED | SM_90A | NO_RESULT},
    {0},
};
