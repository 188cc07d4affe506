/* A tile.product, by warp groups where the card has them and the shapes suit, and else by warps.
 * The sum lies the same way for both: each thread has four registers of every 16x8 piece of its
 * warp. */
#include "lower/gpu/staged.h"

enum {
    PIECE = 8,
    GROUP_ROWS = GROUP_WARPS * MATRIX_DEPTH,
    MOST_GROUP_PIECES = 32,
    BLOCK_REGISTERS = 1 << 16,
    SPARE_REGISTERS = 32 /* that a thread needs beside its sums */
};

/* One factor. `row` and `column` are of the buffer, and are where this warp's part starts. */
typedef struct {
    StagedBuffer slots;
    bool transposed;
    Value *start, *row, *column;
} MatrixOperand;

typedef struct {
    Builder *builder;
    int64_t warps[2];
    int64_t bands, pieces; /* of a warp's sum, down and across */
    int64_t steps, depth;  /* in all, and of one instruction */
    MatrixOperand operands[2];
    Value **sums;
    Value **held; /* the registers of a first factor that is a tile; else NULL */
} MatrixProduct;

static Value *vector_join(Builder *builder, Value *const *scalars, int64_t count)
{
    if (count == 1)
        return tiny_splat(builder, scalars[0], 1);
    Value *low = vector_join(builder, scalars, count / 2);
    return tiny_slice(builder, low, vector_join(builder, scalars + count / 2, count / 2), 0,
                      (int)count);
}

static void vector_split(Builder *builder, Value *vector, Value **scalars)
{
    for (int64_t i = 0; i < vector->type->shape[0]; i++)
        scalars[i] = tiny_extract(builder, vector, i);
}

static Value *thread_digit(Builder *builder, int64_t place, int64_t extent, int64_t stride)
{
    Value *digit =
        small_apply(builder, OPERATION_FLOORDIV, small_of(builder, gpu_thread(builder)), place);
    return small_apply(builder, OPERATION_MUL, small_apply(builder, OPERATION_MOD, digit, extent),
                       stride);
}

/* Moves the operand along the sum's rows or columns, and along the steps. */
static MatrixOperand operand_moved(MatrixOperand operand, Value *along, Value *steps)
{
    Builder *builder = operand.slots.builder;
    operand.row =
        tiny_binary(builder, OPERATION_ADD, operand.row, operand.transposed ? steps : along);
    operand.column =
        tiny_binary(builder, OPERATION_ADD, operand.column, operand.transposed ? along : steps);
    return operand;
}

static Value *operand_at(const MatrixOperand *operand, int64_t along, int64_t step)
{
    Value *column = small_apply(operand->slots.builder, OPERATION_ADD, operand->column,
                                operand->transposed ? along : step);
    return slot_element(&operand->slots, operand->start, operand->row,
                        operand->transposed ? step : along, column);
}

static MatrixOperand operand_create(Thread *thread, TileFactor factor)
{
    Builder *builder = thread->builder;
    const Type *type = factor.buffer->type;
    MatrixOperand operand = {slots_of(thread, factor.buffer), factor.transposed,
                             .row = small_constant(builder, 0)};
    for (int i = 0; i < type->rank; i++) {
        Value *at = small_of(builder, rewriter_value(thread->rewriter, factor.corner[i]));
        if (i == 0)
            operand.start = slot_start(&operand.slots, at);
        else if (i == type->rank - 1)
            operand.column = at;
        else
            operand.row =
                tiny_binary(builder, OPERATION_ADD,
                            small_apply(builder, OPERATION_MUL, operand.row, type->shape[i]), at);
    }
    return operand;
}

/* Warps */

/* Points each lane at a row of one of four 8x8 pieces: two along one way, then two along the other.
 */
static MatrixOperand operand_by_lane(MatrixOperand operand, bool steps_first, int64_t count)
{
    Builder *builder = operand.slots.builder;
    int64_t steps = ACCESS_BYTES / operand.slots.element_bytes;
    Value *first = thread_digit(builder, PIECE, 2, steps_first ? steps : PIECE),
          *second = thread_digit(builder, 2L * PIECE, count / 2, steps_first ? PIECE : steps);
    operand = operand_moved(operand, steps_first ? second : first, steps_first ? first : second);
    operand.row =
        tiny_binary(builder, OPERATION_ADD, operand.row, thread_digit(builder, 1, PIECE, 1));
    return operand;
}

static Value *load_fragments(const MatrixOperand *operand, int64_t along, int64_t step,
                             int64_t count)
{
    Builder *builder = operand->slots.builder;
    Value *row = operand_at(operand, along, step);
    return builder_op(
        builder, GPU(load_matrix),
        type_vector(builder->context, row->type->element, 4 * count / operand->slots.element_bytes),
        OPERANDS(row),
        ATTRIBUTES(
            {"transposed", operand->transposed ? attribute_int(builder->context, 1) : NULL}));
}

/* Two 16x8 pieces that lie side by side as a sum's do are one fragment of a first factor. */
static Value *held_fragment(const MatrixProduct *multiplier, int64_t band, int64_t step)
{
    int64_t piece = (band * multiplier->steps + step) / PIECE;
    return vector_join(multiplier->builder, multiplier->held + 4 * piece, 8);
}

static void multiply_by_warps(const MatrixProduct *multiplier)
{
    Builder *builder = multiplier->builder;
    int64_t bands = multiplier->bands, pieces = multiplier->pieces, together = 2 - pieces % 2;
    Value *down = thread_digit(builder, WARP_THREADS, multiplier->warps[0], MATRIX_DEPTH);
    MatrixOperand a = multiplier->operands[0];
    if (!multiplier->held)
        a = operand_by_lane(operand_moved(a, down, small_constant(builder, 0)), false, 4);
    MatrixOperand b = operand_by_lane(multiplier->operands[1], true, 2 * together);
    Value **sums = NEW_ARRAY(builder->arena, Value *, bands * pieces),
          **rows = NEW_ARRAY(builder->arena, Value *, bands);
    for (int64_t i = 0; i < bands * pieces; i++)
        sums[i] = vector_join(builder, multiplier->sums + 4 * i, 4);
    for (int64_t step = 0; step < multiplier->steps; step += multiplier->depth) {
        for (int64_t band = 0; band < bands; band++)
            rows[band] =
                multiplier->held
                    ? held_fragment(multiplier, band, step)
                    : load_fragments(&a, band * MATRIX_DEPTH * multiplier->warps[0], step, 4);
        Value *loaded = NULL;
        for (int64_t piece = 0; piece < pieces; piece++) {
            if (piece % together == 0)
                loaded = load_fragments(&b, piece * PIECE, step, 2 * together);
            int lanes = (int)multiplier->depth / 4;
            Value *columns = tiny_slice(builder, loaded, loaded, piece % together * lanes, lanes);
            for (Value **sum = &sums[piece], **row = rows; row < rows + bands; row++, sum += pieces)
                *sum = builder_op(builder, GPU(mma), (*sum)->type, OPERANDS(*sum, *row, columns),
                                  NO_ATTRIBUTES);
        }
    }
    for (int64_t i = 0; i < bands * pieces; i++)
        vector_split(builder, sums[i], multiplier->sums + 4 * i);
}

/* Warp groups */

/* How many pieces of a row one instruction takes: the greatest power of two that divides them. */
static int64_t group_width(int64_t pieces)
{
    return int_min(pieces & -pieces, MOST_GROUP_PIECES);
}

/* A transposed factor must be taken in whole panels. */
static bool suits_groups(const Thread *thread, const MatrixProduct *multiplier)
{
    const MatrixOperand *b = &multiplier->operands[1];
    int64_t sums = 4 * multiplier->bands * multiplier->pieces;
    return target_has(thread->target, FEATURE_WARP_GROUPS) &&
           multiplier->warps[0] % GROUP_WARPS == 0 && thread->count % GROUP_THREADS == 0 &&
           sums + SPARE_REGISTERS <= int_min(BLOCK_REGISTERS / thread->count, 255) &&
           (!b->transposed || group_width(multiplier->pieces) * PIECE % b->slots.panel == 0);
}

/* A group's rows come in eights, where the swizzle starts again. So from the start of a panel the
 * way to any of its instructions' factors is a constant. */
static Value *group_operand_at(const MatrixOperand *operand, int64_t along, int64_t step)
{
    const StagedBuffer *slots = &operand->slots;
    Scalar corner;
    if (!value_constant(operand->column, &corner) || corner.i % slots->panel)
        return operand_at(operand, along, step);
    int64_t row = operand->transposed ? step : along, column = operand->transposed ? along : step;
    Value *first = operand_at(operand, 0, 0);
    return tiny_offset(
        slots->builder, first,
        tiny_index(slots->builder, (column / slots->panel * slots->rows + row) * slots->panel +
                                       column % slots->panel));
}

static const Attribute *describe_operand(const MatrixOperand *operand)
{
    const StagedBuffer *slots = &operand->slots;
    int64_t numbers[] = {slots->swizzle, operand->transposed ? slots->rows * slots->swizzle : 0,
                         PIECE * slots->swizzle, operand->transposed};
    return attribute_ints(slots->builder->context, numbers, COUNT_OF(numbers));
}

/* An op that hands on the vectors that it is given. */
static Value **hand_on(Builder *builder, const OpDef *def, Values vectors, int attribute_count,
                       const NamedAttribute *attributes)
{
    const Type **types = NEW_ARRAY(builder->arena, const Type *, vectors.count);
    EACH (vector, vectors)
        types[vector_at] = vector->type;
    return builder_build(builder, (OpSpec){def, vectors.count, vectors.items, vectors.count, types,
                                           attribute_count, attributes});
}

/* Waits for all products, and makes the sums readable. */
static void settle_sums(Builder *builder, Value **sums, int64_t count)
{
    int64_t lanes = 4 * group_width(count / 4);
    Values vectors = {0};
    for (int64_t at = 0; at < count; at += lanes)
        VEC_PUSH(builder->arena, vectors, vector_join(builder, sums + at, lanes));
    Value **results = hand_on(builder, GPU(group_wait), vectors,
                              ATTRIBUTES({"pending", attribute_int(builder->context, 0)}));
    for (int i = 0; i < vectors.count; i++)
        vector_split(builder, results[i], sums + i * lanes);
}

/* Returns the fragments of a first factor that is held, band by band. They and their sums have
 * just been worked out, and must be so before the batch begins. */
static Value **begin_batch(const MatrixProduct *multiplier, Value **sums, int64_t count)
{
    Builder *builder = multiplier->builder;
    Values given = {0};
    bool sums_too = multiplier->held && !value_constant(sums[0], &(Scalar){0});
    for (int64_t i = 0; sums_too && i < count; i++)
        VEC_PUSH(builder->arena, given, sums[i]);
    for (int64_t band = 0; multiplier->held && band < multiplier->bands; band++)
        for (int64_t step = 0; step < multiplier->steps; step += multiplier->depth)
            VEC_PUSH(builder->arena, given, held_fragment(multiplier, band, step));
    Value **results = hand_on(builder, GPU(group_begin), given, NO_ATTRIBUTES);
    for (int64_t i = 0; sums_too && i < count; i++)
        sums[i] = *results++;
    return results;
}

static void multiply_by_groups(const MatrixProduct *multiplier, bool lags)
{
    Builder *builder = multiplier->builder;
    int64_t width = group_width(multiplier->pieces),
            count = multiplier->bands * multiplier->pieces / width;
    Value *down =
        thread_digit(builder, GROUP_THREADS, multiplier->warps[0] / GROUP_WARPS, GROUP_ROWS);
    MatrixOperand a = multiplier->operands[0];
    /* A shuffle shows the assembler that a whole warp has one descriptor. */
    if (!multiplier->held && multiplier->warps[0] > GROUP_WARPS) {
        Value *uniform = gpu_shuffle(builder, down, tiny_index(builder, 0));
        a = operand_moved(a, uniform, small_constant(builder, 0));
    }
    const MatrixOperand *b = &multiplier->operands[1];
    Value **sums = NEW_ARRAY(builder->arena, Value *, count);
    for (int64_t i = 0; i < count; i++)
        sums[i] = vector_join(builder, multiplier->sums + 4 * width * i, 4 * width);
    Value **fragments = begin_batch(multiplier, sums, count);
    for (int64_t step = 0; step < multiplier->steps; step += multiplier->depth)
        for (int64_t i = 0; i < count; i++) {
            int64_t band = i * width / multiplier->pieces, piece = i * width % multiplier->pieces;
            Value *rows =
                multiplier->held
                    ? fragments[(band * multiplier->steps + step) / multiplier->depth]
                    : group_operand_at(&a, band * MATRIX_DEPTH * multiplier->warps[0], step);
            Value *columns = group_operand_at(b, piece * PIECE, step);
            sums[i] =
                builder_op(builder, GPU(group_mma), sums[i]->type, OPERANDS(sums[i], rows, columns),
                           ATTRIBUTES({"a", multiplier->held ? NULL : describe_operand(&a)},
                                      {"b", describe_operand(b)}));
        }
    builder_op(builder, GPU(group_commit), NULL, NO_OPERANDS, NO_ATTRIBUTES);
    for (int64_t i = 0; i < count; i++)
        vector_split(builder, sums[i], multiplier->sums + 4 * width * i);
    if (lags)
        builder_op(builder, GPU(group_wait), NULL, NO_OPERANDS,
                   ATTRIBUTES({"pending", attribute_int(builder->context, 1)}));
    else
        settle_sums(builder, multiplier->sums, 4 * width * count);
}

static Value **tile_registers(Thread *thread, const Value *tile)
{
    const Type *type = tile->type;
    Value **registers = NEW_ARRAY(thread->arena, Value *, type_registers(type));
    for (Register at = {type, 0}; at.number < type_registers(type); at.number++)
        registers[at.number] = register_value(thread, tile, at);
    return registers;
}

static void thread_product(Thread *thread, const Op *op, Value **sums)
{
    Builder *builder = thread->builder;
    const Attribute *const *warps = op_attribute(op, "warps")->items;
    const int64_t *shape = op->results[0]->type->shape;
    MatrixProduct multiplier = {builder,
                                {warps[0]->scalar.i, warps[1]->scalar.i},
                                .steps = op_int(op, "steps", 0),
                                .depth = matrix_steps(op->operands[2]->type->element),
                                .sums = sums};
    multiplier.bands = shape[0] / MATRIX_DEPTH / multiplier.warps[0];
    multiplier.pieces = shape[1] / PIECE / multiplier.warps[1];
    for (int side = 0; side < 2; side++) {
        TileFactor factor = tile_factor(op, side);
        if (factor.tile)
            multiplier.held = tile_registers(thread, factor.tile);
        else
            multiplier.operands[side] = operand_create(thread, factor);
    }
    Value *across = thread_digit(builder, WARP_THREADS * multiplier.warps[0], multiplier.warps[1],
                                 PIECE * multiplier.pieces);
    multiplier.operands[1] =
        operand_moved(multiplier.operands[1], across, small_constant(builder, 0));
    bool by_groups = suits_groups(thread, &multiplier);
    thread->lagging = by_groups && op_int(op, "lags", 0);
    if (by_groups)
        multiply_by_groups(&multiplier, thread->lagging);
    else
        multiply_by_warps(&multiplier);
}

bool thread_product_op(Thread *thread, const Op *op)
{
    if (op->def != TILE(product) && op->def != TILE(settle))
        return false;
    const Type *type = op->results[0]->type;
    Value **sums = tile_registers(thread, op->operands[0]);
    if (op->def == TILE(product))
        thread_product(thread, op, sums);
    else if (thread->lagging)
        settle_sums(thread->builder, sums, type_registers(type));
    registers_set(thread, op->results[0], sums);
    return true;
}

/* Each lane points at a row of one of four pieces, as for a first factor. */
bool thread_store_fragments(Thread *thread, const Op *op)
{
    Builder *builder = thread->builder;
    Affine *affine = thread->affine;
    Access access;
    Scalar number;
    if (op->def != TILE(store) || !tile_access(op, &access) || !buffer_panel(access.buffer) ||
        access.buffer->type->rank != 3 || !target_has(thread->target, FEATURE_WARP_GROUPS) ||
        !lies_in_fragments(access.type) ||
        digits_count(access.type->layout->threads) != thread->count ||
        !value_constant(access.mask, &number) || !number.i)
        return false;
    for (int i = 0; i < 3; i++)
        if (!value_constant(access.subscripts[i], &number) || number.i ||
            access.axes->items[i]->scalar.i != i - 1)
            return false;
    const Index *down =
        index_sub(affine, digit_form(thread, 1, MATRIX_DEPTH), digit_form(thread, 4, PIECE));
    const Index *across = index_scale(affine, digit_form(thread, MATRIX_DEPTH, 2), PIECE);
    across = index_add_scaled(affine, across, -2, digit_form(thread, 1, 4));
    Value **registers = tile_registers(thread, access.value);
    for (Register at = {access.type, 0}; at.number < type_registers(at.type); at.number += PIECE) {
        const Index *subscripts[3] = {index_constant(affine, 0)};
        subscripts[1] = index_add(affine, register_position(thread, at, 0), down);
        subscripts[2] = index_add(affine, register_position(thread, at, 1), across);
        Value *row = staged_element(thread, access.buffer, subscripts, at);
        builder_op(builder, GPU(store_matrix), NULL,
                   OPERANDS(vector_join(builder, registers + at.number, PIECE), row),
                   NO_ATTRIBUTES);
    }
    thread_publish(thread, access.buffer);
    return true;
}
