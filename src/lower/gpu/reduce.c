/* A reduction joins a thread's own registers, then a warp's lanes by shuffles, and then the warps
 * through a buffer. Every thread that holds a result joins in the same order, so all agree. */
#include "lower/gpu/thread.h"

#include <math.h>

typedef enum {
    PART_KEPT,     /* it tells results apart */
    PART_SHUFFLED, /* it is reduced, and is one bit of the lane */
    PART_STORED    /* it is reduced, and is not */
} ThreadBitsKind;

/* A digit of the thread's number, or some bits of one. */
typedef struct {
    ThreadBitsKind kind;
    int64_t place, extent;
} ThreadBits;

typedef VEC(ThreadBits) ThreadBitsList;

static ThreadBitsList find_parts(Arena *arena, const Op *reduce)
{
    const Type *result = reduce->results[0]->type;
    ThreadBitsList parts = {0};
    int64_t next = 1;
    EACH (digit, reduce->operands[0]->type->layout->threads) {
        int64_t place = next, extent = digit.extent;
        next *= extent;
        if (digit.axis < 0)
            continue;
        bool kept = result->rank && result->shape[digit.axis] > 1;
        for (; !kept && extent % 2 == 0 && WARP_THREADS % (2 * place) == 0; place *= 2, extent /= 2)
            VEC_PUSH(arena, parts, (ThreadBits){PART_SHUFFLED, place, 2});
        if (extent > 1)
            VEC_PUSH(arena, parts, (ThreadBits){kept ? PART_KEPT : PART_STORED, place, extent});
    }
    return parts;
}

static int64_t parts_count(ThreadBitsList parts, ThreadBitsKind kind)
{
    int64_t count = 1;
    EACH (part, parts)
        count *= part.kind == kind ? part.extent : 1;
    return count;
}

/* The number that this thread's parts of one kind make. */
static const Index *parts_form(Thread *thread, ThreadBitsList parts, ThreadBitsKind kind)
{
    const Index *form = index_constant(thread->affine, 0);
    int64_t place = 1;
    EACH (part, parts) {
        if (part.kind != kind)
            continue;
        form = index_add_scaled(thread->affine, form, place,
                                digit_form(thread, part.place, part.extent));
        place *= part.extent;
    }
    return form;
}

int64_t reduce_partials(Arena *arena, const Op *reduce)
{
    ThreadBitsList parts = find_parts(arena, reduce);
    int64_t stored = parts_count(parts, PART_STORED);
    return stored == 1
               ? 0
               : stored * parts_count(parts, PART_KEPT) * type_registers(reduce->results[0]->type);
}

static bool is_extreme(Combine combine, ScalarType element)
{
    return (combine == COMBINE_MIN || combine == COMBINE_MAX) &&
           (element == TYPE_F32 || element == TYPE_F64);
}

/* What a card's own min and max make of zeros and NaNs, some order of the steps does too. */
static Value *join(Builder *builder, Combine combine, Value *a, Value *b)
{
    if (!is_extreme(combine, a->type->element))
        return tiny_binary(builder, combine_operation(combine), a, b);
    return builder_op(
        builder, GPU(extreme), a->type, OPERANDS(a, b),
        ATTRIBUTES({"combine", attribute_string(builder->context, combine_name(combine))}));
}

static Value **join_registers(Thread *thread, const Op *op)
{
    Builder *builder = thread->builder;
    const Type *whole = op->operands[0]->type, *result = op->results[0]->type;
    Value **joined = NEW_ARRAY(thread->arena, Value *, type_registers(result));
    Value *identity = tiny_constant(builder, type_scalar(builder->context, whole->element),
                                    combine_neutral(op_combine(op), whole->element));
    /* A tile that starts from a constant, and so has no NaN, need meet that only once. */
    const Value *tile = op->operands[0];
    Operation operation;
    Scalar start;
    if (is_extreme(op_combine(op), whole->element) && tile->op &&
        op_operation(tile->op, &operation) && operation == combine_operation(op_combine(op)) &&
        value_constant(tile->op->operands[0], &start) && !isnan(start.f)) {
        tile = tile->op->operands[1];
        for (int64_t i = 0; i < type_registers(result); i++)
            joined[i] = tiny_constant(builder, identity->type, start);
    }
    for (Register at = {whole, 0}; at.number < type_registers(whole); at.number++) {
        Value *value = tile_select(builder, register_is_used(thread, at),
                                   register_value(thread, tile, at), identity);
        Value **into = &joined[layout_register_in(whole->layout, at.number, result)];
        *into = *into ? join(builder, op_combine(op), *into, value) : value;
    }
    return joined;
}

static Value *join_lanes(Thread *thread, Combine combine, ThreadBits part, Value *value)
{
    Builder *builder = thread->builder;
    Value *bit = tiny_index(builder, part.place);
    Value *partner = tiny_binary(builder, OPERATION_XOR, gpu_thread(builder), bit);
    Value *other = gpu_shuffle(builder, value, partner);
    if (!scalar_type_is_float(value->type->element) || combine == COMBINE_SUM ||
        combine == COMBINE_PROD || is_extreme(combine, value->type->element))
        return join(builder, combine, value, other);
    /* Of -0 and 0, min and max take the first, so both lanes must have the same one first. */
    Value *lower = tiny_binary(builder, OPERATION_LT, gpu_thread(builder), partner);
    Value *first = tile_select(builder, lower, value, other);
    return tiny_binary(builder, combine_operation(combine), first,
                       tile_select(builder, lower, other, value));
}

/* Whether this is the first of the lanes that have shuffled together. */
static Value *leads_lanes(Builder *builder, ThreadBitsList parts)
{
    int64_t bits = 0;
    EACH (part, parts)
        bits |= part.kind == PART_SHUFFLED ? part.place : 0;
    Value *mask = tiny_index(builder, bits);
    Value *lane = tiny_binary(builder, OPERATION_AND, gpu_thread(builder), mask);
    return tiny_binary(builder, OPERATION_EQ, lane, tiny_index(builder, 0));
}

/* The buffer is indexed by register, then by the kept parts, and then by the stored ones. */
static void join_warps(Thread *thread, const Op *op, ThreadBitsList parts, Value **joined)
{
    Builder *builder = thread->builder;
    Affine *affine = thread->affine;
    Register none = {0};
    int64_t count = type_registers(op->results[0]->type), stored = parts_count(parts, PART_STORED);
    int64_t pitch = stored * parts_count(parts, PART_KEPT);
    const Index *row = index_scale(affine, parts_form(thread, parts, PART_KEPT), stored);
    const Index *own = index_add(affine, row, parts_form(thread, parts, PART_STORED));
    Value *pointer = buffer_pointer(thread, op->operands[1]);

    Value *owns = thread_is_owner(thread, op->operands[0]->type);
    Value *writes = tiny_binary(builder, OPERATION_AND, owns, leads_lanes(builder, parts));
    builder_enter(builder);
    for (int64_t i = 0; i < count; i++)
        builder_op(builder, TINY(store), NULL,
                   OPERANDS(joined[i], pointer,
                            form_value(thread, index_offset(affine, own, i * pitch), none)),
                   NO_ATTRIBUTES);
    loop_if(builder, writes, loop_yield(builder, 0, NULL), NULL);
    gpu_barrier(builder);
    for (int64_t i = 0; i < count; i++)
        for (int64_t k = 0; k < stored; k++) {
            Value *offset = form_value(thread, index_offset(affine, row, i * pitch + k), none);
            Value *partial = builder_op(builder, TINY(load), joined[i]->type,
                                        OPERANDS(pointer, offset), NO_ATTRIBUTES);
            joined[i] = k ? join(builder, op_combine(op), joined[i], partial) : partial;
        }
}

void thread_reduce(Thread *thread, const Op *op)
{
    ThreadBitsList parts = find_parts(thread->arena, op);
    Value **joined = join_registers(thread, op);
    EACH (part, parts)
        for (int64_t i = 0; part.kind == PART_SHUFFLED && i < type_registers(op->results[0]->type);
             i++)
            joined[i] = join_lanes(thread, op_combine(op), part, joined[i]);
    if (op->operand_count > 1)
        join_warps(thread, op, parts, joined);
    registers_set(thread, op->results[0], joined);
}
