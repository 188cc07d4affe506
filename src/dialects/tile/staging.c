#include "dialects/tile/staging.h"

#include "ir/verify.h"

#include <string.h>

enum { FIRST_CORNER = 4 };

bool op_is_staging(const Op *op)
{
    return op->def == TILE(copy) || op->def == TILE(await) || op->def == TILE(signals) ||
           op->def == TILE(barrier) || op->def == TILE(product) || op->def == TILE(settle);
}

TileCopy tile_copy(const Op *op)
{
    Value *const *operands = op->operands;
    int rank = operands[1]->type->rank, fixed = FIRST_CORNER + 2 * rank;
    TileCopy copy = {operands[0],
                     operands[1],
                     operands[2],
                     operands[3],
                     rank,
                     operands + FIRST_CORNER,
                     operands + FIRST_CORNER + rank,
                     op->operand_count > fixed ? operands[fixed] : NULL};
    for (int i = 0; i < rank; i++)
        copy.axes[i] = (int)op_attribute(op, "axes")->items[i]->scalar.i;
    return copy;
}

bool box_keeps_order(int rank, const int *axes, const int64_t *extents)
{
    int latest = -1;
    for (int i = 0; i < rank; i++) {
        if (extents[i] > 1 && axes[i] < latest)
            return false;
        latest = extents[i] > 1 ? axes[i] : latest;
    }
    return axes[rank - 1] == rank - 1;
}

TileFactor tile_factor(const Op *op, int side)
{
    bool is_held = type_is_tile(op->operands[1]->type);
    if (is_held && side == 0)
        return (TileFactor){.tile = op->operands[1]};
    return (TileFactor){op->operands[1 + side], NULL,
                        op->operands + 3 + (side && !is_held ? op->operands[1]->type->rank : 0),
                        op_attribute(op, "transposed")->items[side]->scalar.i != 0};
}

int64_t buffer_panel(const Value *buffer)
{
    return op_int(buffer->op, "panel", 0);
}

int64_t panel_for(int64_t row_bytes)
{
    return row_bytes % 128 == 0 ? 128 : row_bytes % 64 == 0 ? 64 : row_bytes % 32 == 0 ? 32 : 0;
}

/* Warps take 16 rows each in turn, as a warp group must, and a stretch of columns each. */
const TileLayout *layout_of_product(Context *context, const Type *sum, const int64_t warps[2])
{
    int64_t columns = sum->shape[1] / warps[1], rows = MATRIX_DEPTH * warps[0];
    LayoutDigit registers[] = {
        {2, 1, 1}, {2, 0, 8}, {columns / 8, 1, 8}, {sum->shape[0] / rows, 0, rows}};
    LayoutDigit threads[] = {
        {4, 1, 2}, {8, 0, 1}, {warps[0], 0, MATRIX_DEPTH}, {warps[1], 1, columns}};
    return layout_get(context, sum, (LayoutDigits){registers, COUNT_OF(registers)},
                      (LayoutDigits){threads, COUNT_OF(threads)});
}

static bool verify_staged(const Op *op, Diagnostics *diagnostics, const Value *buffer)
{
    const Type *type = buffer->type;
    const char *place = type->def == &tile_buffer_type ? op_string(buffer->op, "place") : NULL;
    bool fits = place && strcmp(place, "shared") == 0 && type->rank > 0;
    int64_t bytes = scalar_type_bytes(type->element);
    for (int i = 0; fits && i < type->rank; i++)
        fits = type->shape[i] > 0 && !__builtin_mul_overflow(bytes, type->shape[i], &bytes);
    return (fits && bytes <= MAX_SHARED_BYTES) ||
           op_error(op, diagnostics, "needs a tile.alloc in shared memory, with constant extents");
}

bool lies_in_fragments(const Type *type)
{
    const TileLayout *layout = type->layout;
    if (!layout || type->rank != 2 || scalar_type_bytes(type->element) != 2 ||
        layout->registers.count < 3 || layout->threads.count < 2 ||
        layout->registers.items[2].extent % 2)
        return false;
    LayoutDigit pieces = layout->registers.items[2];
    const LayoutDigit expected[] = {{2, 1, 1}, {2, 0, 8}, {pieces.extent, 1, 8}},
                      lanes[] = {{4, 1, 2}, {8, 0, 1}};
    return !memcmp(layout->registers.items, expected, sizeof expected) &&
           !memcmp(layout->threads.items, lanes, sizeof lanes) &&
           digits_count(layout->registers) * digits_count(layout->threads) ==
               type_element_count(type);
}

bool verify_panel(const Op *op, Diagnostics *diagnostics)
{
    if (!op_attribute(op, "panel"))
        return true;
    const Type *type = op->results[0]->type;
    int64_t panel = op_int(op, "panel", 0);
    if (!verify_int(op, diagnostics, "panel", 32, 128) ||
        !verify_staged(op, diagnostics, op->results[0]))
        return false;
    return (type->rank >= 3 && panel_for(panel) == panel && type->shape[type->rank - 2] % 8 == 0 &&
            type->shape[type->rank - 1] * scalar_type_bytes(type->element) % panel == 0) ||
           op_error(op, diagnostics,
                    "needs slots of rows in eights, and a `panel` of 32, 64 or 128 bytes that "
                    "divides a row");
}

static bool verify_index_run(const Op *op, Diagnostics *diagnostics, int first, int count)
{
    bool fits = first + count <= op->operand_count;
    for (int i = first; fits && i < first + count; i++)
        fits = type_is_scalar(op->operands[i]->type, TYPE_INDEX);
    return fits ||
           op_error(op, diagnostics, "needs %d indices from operand %d on", count, first + 1);
}

/* The operands from `first` on are none, or a signal for each slot of the first. */
static bool verify_signals_from(const Op *op, Diagnostics *diagnostics, int first)
{
    if (op->operand_count == first)
        return true;
    const Type *type = op->operands[first]->type;
    if (op->operand_count > first + 1 || type->element != TYPE_U64 || type->rank != 1 ||
        type->shape[0] != op->operands[0]->type->shape[0])
        return op_error(op, diagnostics,
                        "can end only in signals: a buffer with a u64 for each slot");
    return verify_staged(op, diagnostics, op->operands[first]);
}

bool verify_tile_copy(const Op *op, Diagnostics *diagnostics)
{
    const Type *to = op->operands[0]->type, *from = op->operands[1]->type;
    if (to->element != from->element || to->rank != from->rank + 1 || !from->rank ||
        value_op(op->operands[1], TILE(table)))
        return op_error(op, diagnostics,
                        "needs an array to copy from, with the element and rank of a slot");
    if (!verify_staged(op, diagnostics, op->operands[0]) ||
        !verify_index_run(op, diagnostics, FIRST_CORNER, 2 * from->rank) ||
        !verify_signals_from(op, diagnostics, FIRST_CORNER + 2 * from->rank) ||
        !verify_ints(op, diagnostics, "axes", from->rank, 0, from->rank - 1))
        return false;
    TileCopy copy = tile_copy(op);
    for (int i = 0; i < copy.rank; i++)
        for (int j = 0; j < i; j++)
            if (copy.axes[i] == copy.axes[j])
                return op_error(op, diagnostics, "needs each dimension in `axes` once");
    return true;
}

bool verify_tile_await(const Op *op, Diagnostics *diagnostics)
{
    return verify_staged(op, diagnostics, op->operands[0]) &&
           verify_signals_from(op, diagnostics, 2) &&
           verify_optional_int(op, diagnostics, "pending", 0, MAX_PENDING);
}

bool verify_tile_signals(const Op *op, Diagnostics *diagnostics)
{
    return verify_staged(op, diagnostics, op->operands[0]) &&
           verify_signals_from(op, diagnostics, 0) && verify_int(op, diagnostics, "open", 0, 1);
}

static bool verify_sum(const Op *op, Diagnostics *diagnostics)
{
    const Type *sum = op->results[0]->type;
    if ((sum->element != TYPE_F32 && sum->element != TYPE_I32) || sum->rank != 2 || !sum->layout)
        return op_error(op, diagnostics, "needs a sum of f32 or i32, with two axes and a layout");
    return verify_type(op, diagnostics, "sum", op->operands[0]->type, sum);
}

/* Whether the layout is the one that layout_of_product gives. */
static bool lies_as_product(const Type *sum, int64_t down, int64_t across)
{
    int64_t pieces = sum->shape[1] / across / 8, count = digits_count(sum->layout->registers);
    bool fits = sum->shape[0] % (MATRIX_DEPTH * down) == 0 && sum->shape[1] % (8 * across) == 0 &&
                digits_count(sum->layout->threads) == WARP_THREADS * down * across;
    for (int64_t i = 0; fits && i < count; i++)
        fits = digits_position(sum->layout->registers, i, 0) ==
                   i / 2 % 2 * 8 + i / 4 / pieces * MATRIX_DEPTH * down &&
               digits_position(sum->layout->registers, i, 1) == i % 2 + i / 4 % pieces * 8;
    for (int64_t i = 0; fits && i < WARP_THREADS * down * across; i++)
        fits = digits_position(sum->layout->threads, i, 0) ==
                   i / 4 % 8 + i / WARP_THREADS % down * MATRIX_DEPTH &&
               digits_position(sum->layout->threads, i, 1) ==
                   i % 4 * 2 + i / WARP_THREADS / down * pieces * 8;
    return fits;
}

static bool is_swizzled(const Value *factor)
{
    return value_op(factor, TILE(alloc)) && buffer_panel(factor);
}

/* Each warp must hold all the steps of its own rows. */
static bool verify_held_factor(const Op *op, Diagnostics *diagnostics)
{
    const Type *factor = op->operands[1]->type;
    const Attribute *const *warps = op_attribute(op, "warps")->items;
    return (factor->rank == 2 && factor->shape[0] == op->results[0]->type->shape[0] &&
            factor->shape[1] == op_int(op, "steps", 0) && warps[1]->scalar.i == 1 &&
            factor->layout && lies_as_product(factor, warps[0]->scalar.i, 1)) ||
           op_error(op, diagnostics,
                    "needs a factor in registers to be rows by `steps`, and to lie as a sum does "
                    "with one warp across");
}

bool verify_tile_product(const Op *op, Diagnostics *diagnostics)
{
    if (op->operand_count < 3)
        return op_error(op, diagnostics, "needs a sum and two factors");
    const Value *a = op->operands[1], *b = op->operands[2];
    ScalarType element = a->type->element;
    bool is_held = type_is_tile(a->type);
    if (!(is_held || is_swizzled(a)) || !is_swizzled(b) || !matrix_sum(element, b->type->element) ||
        matrix_sum(element, b->type->element) != op->results[0]->type->element)
        return op_error(
            op, diagnostics,
            "needs swizzled factors, both of f16 or both of bf16, or bytes for a sum of i32");
    bool is_half = scalar_type_bytes(element) == 2;
    if (!verify_sum(op, diagnostics) ||
        !verify_index_run(op, diagnostics, 3, (is_held ? 0 : a->type->rank) + b->type->rank) ||
        !verify_ints(op, diagnostics, "transposed", 2, 0, is_half) ||
        !verify_ints(op, diagnostics, "warps", 2, 1, MAX_BLOCK_THREADS / WARP_THREADS) ||
        !verify_int(op, diagnostics, "steps", MATRIX_DEPTH, 1 << 12) ||
        !verify_optional_int(op, diagnostics, "lags", 0, 1) ||
        (is_held && !verify_held_factor(op, diagnostics)))
        return false;
    const Attribute *const *warps = op_attribute(op, "warps")->items;
    return (op_int(op, "steps", 0) % matrix_steps(element) == 0 && (is_half || !is_held) &&
            lies_as_product(op->results[0]->type, warps[0]->scalar.i, warps[1]->scalar.i)) ||
           op_error(
               op, diagnostics,
               "needs `steps` in runs of 32 bytes, and a sum that lies as its `warps` hold one");
}

bool verify_tile_settle(const Op *op, Diagnostics *diagnostics)
{
    return verify_sum(op, diagnostics);
}
