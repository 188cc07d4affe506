/* A tile.copy, by one thread that has the box copied for it, or by all threads a piece at a time.
 * Pieces are 16 bytes where the source turns out to be aligned, and else single elements. */
#include "lower/gpu/copies.h"

enum {
    MOST_UNROLLED_PIECES = 16,
    LEAST_PIECE_BYTES = 4, /* that can be copied asynchronously */
    TURNING_RUN = 4 /* threads in a row that read adjacent elements of a box that is turned */
};

/* How threads share out a slot: a piece's number, read as digits, gives its position. */
typedef struct {
    int64_t width, count;
    LayoutDigits digits;
    bool may_overhang; /* the limits */
} CopyPartition;

static Value *add_product(Builder *builder, Value *sum, Value *a, Value *b)
{
    return tiny_binary(builder, OPERATION_ADD, sum, tiny_binary(builder, OPERATION_MUL, a, b));
}

static CopyPartition pieces_create(const StagedCopy *copy, int64_t width, bool may_overhang)
{
    Arena *arena = copy->thread->arena;
    int last = copy->op.rank - 1;
    CopyPartition pieces = {width, copy->slots.rows * copy->slots.columns / width,
                            .may_overhang = may_overhang};
    int64_t taken[MAX_TYPE_RANK];
    for (int i = 0; i <= last; i++) {
        bool turns = i < last && copy->op.axes[i] == last && copy->extents[i] % TURNING_RUN == 0;
        taken[i] = turns ? TURNING_RUN : i == last ? width : 1;
        if (turns)
            VEC_PUSH(arena, pieces.digits, (LayoutDigit){TURNING_RUN, i, 1});
    }
    for (int i = last; i >= 0; i--)
        VEC_PUSH(arena, pieces.digits, (LayoutDigit){copy->extents[i] / taken[i], i, taken[i]});
    return pieces;
}

static void move_piece(const StagedCopy *copy, const CopyPartition *pieces, Value *to, Value *from,
                       Value *elements)
{
    Builder *builder = copy->builder;
    int64_t bytes = pieces->width * copy->slots.element_bytes;
    Value *zero = tiny_index(builder, 0);
    if (bytes >= LEAST_PIECE_BYTES && !copy->op.signals) {
        Value *count =
            add_product(builder, zero, elements, tiny_index(builder, copy->slots.element_bytes));
        builder_op(builder, GPU(copy), NULL, OPERANDS(to, from, count),
                   ATTRIBUTES({"bytes", attribute_int(builder->context, bytes)}));
        return;
    }
    const Type *type = type_scalar(builder->context, to->type->element);
    Value *inside = tiny_binary(builder, OPERATION_LT, zero, elements);
    Value *value =
        builder_op(builder, TINY(load), type, OPERANDS(from, zero, inside), NO_ATTRIBUTES);
    builder_op(builder, TINY(store), NULL, OPERANDS(value, to, zero), NO_ATTRIBUTES);
}

/* Copies piece `number + more`, where adding the two carries from no digit to the next. */
static void copy_piece(const StagedCopy *copy, const CopyPartition *pieces, Value *number,
                       int64_t more)
{
    Builder *builder = copy->builder;
    int last = copy->op.rank - 1;
    Value *at[MAX_TYPE_RANK], *zero = tiny_index(builder, 0);
    for (int i = 0; i <= last; i++)
        at[i] = small_constant(builder, 0);
    EACH (digit, pieces->digits) {
        Value *value = small_apply(builder, OPERATION_MOD, number, digit.extent);
        at[digit.axis] =
            add_product(builder, at[digit.axis], value, small_constant(builder, digit.stride));
        number = small_apply(builder, OPERATION_FLOORDIV, number, digit.extent);
    }
    Value *row = small_constant(builder, 0), *offset = zero, *further = zero;
    Value *elements = tiny_index(builder, pieces->width);
    int64_t more_rows = 0;
    for (int i = 0; i <= last; i++) {
        int axis = copy->op.axes[i];
        int64_t step = digits_position(pieces->digits, more, i);
        Value *coordinate =
            tiny_binary(builder, OPERATION_ADD, copy->op.corner[axis], small_widen(builder, at[i]));
        offset = add_product(builder, offset, coordinate, copy->strides[axis]);
        further = add_product(builder, further, tiny_index(builder, step), copy->strides[axis]);
        if (i < last) {
            row = add_product(builder, at[i], row, small_constant(builder, copy->extents[i]));
            more_rows = more_rows * copy->extents[i] + step;
        }
        if (!pieces->may_overhang)
            continue;
        Value *limit = copy->op.limits[axis];
        if (i == last)
            elements = tiny_binary(builder, OPERATION_MIN, elements,
                                   tiny_binary(builder, OPERATION_SUB, limit, coordinate));
        elements = tiny_apply(builder, OPERATION_SELECT, TYPE_INDEX,
                              (Value *[]){is_below(builder, coordinate, limit), elements, zero});
    }
    Value *column =
        small_apply(builder, OPERATION_ADD, at[last], digits_position(pieces->digits, more, last));
    Value *from = tiny_offset(builder, tiny_offset(builder, copy->source, offset), further);
    move_piece(copy, pieces, slot_element(&copy->slots, copy->start, row, more_rows, column), from,
               elements);
}

/* Whether each thread has the same few pieces, at constant distances from its first. */
static bool unrolls(const CopyPartition *pieces, int64_t threads)
{
    if (pieces->may_overhang || pieces->count % threads ||
        pieces->count / threads > MOST_UNROLLED_PIECES)
        return false;
    EACH (digit, pieces->digits) {
        if (threads % digit.extent)
            return digit.extent % threads == 0;
        threads /= digit.extent;
    }
    return true;
}

static void copy_pieces(const StagedCopy *copy, int64_t width, bool may_overhang)
{
    Builder *builder = copy->builder;
    CopyPartition pieces = pieces_create(copy, width, may_overhang);
    int64_t threads = copy->thread->count;
    Value *number = small_of(builder, gpu_thread(builder));
    if (unrolls(&pieces, threads)) {
        for (int64_t more = 0; more < pieces.count; more += threads)
            copy_piece(copy, &pieces, number, more);
        return;
    }
    Value *left = tiny_binary(builder, OPERATION_SUB,
                              small_constant(builder, pieces.count + threads - 1), number);
    Value *rounds = small_widen(builder, small_apply(builder, OPERATION_FLOORDIV, left, threads));
    OpenLoop loop = loop_open(builder, "piece", tiny_index(builder, 0), rounds, 0, NULL);
    Value *stride = small_constant(builder, threads);
    copy_piece(copy, &pieces, add_product(builder, number, small_of(builder, loop.index), stride),
               0);
    loop_close(builder, &loop, NULL);
}

static Value *test_inside(const StagedCopy *copy)
{
    Builder *builder = copy->builder;
    Value *test = tiny_bool(builder, true);
    for (int i = 0; i < copy->op.rank; i++) {
        int axis = copy->op.axes[i];
        Value *limit = index_plus(builder, copy->op.limits[axis], 1 - copy->extents[i]);
        test = both(builder, test, is_below(builder, copy->op.corner[axis], limit));
    }
    return test;
}

/* Ends a region that is open, and opens the one for when its condition fails. */
static Region *otherwise(Builder *builder)
{
    Region *then = loop_yield(builder, 0, NULL);
    builder_enter(builder);
    return then;
}

static void copy_by_threads(const StagedCopy *copy)
{
    Builder *builder = copy->builder;
    Value *aligned = test_aligned(copy);
    Scalar known;
    bool has_vectors = !value_constant(aligned, &known) || known.i;
    int64_t width = has_vectors ? ACCESS_BYTES / copy->slots.element_bytes : 1;
    Value *inside = test_inside(copy);
    if (has_vectors)
        builder_enter(builder);
    builder_enter(builder);
    copy_pieces(copy, width, false);
    Region *whole = otherwise(builder);
    copy_pieces(copy, width, true);
    loop_if(builder, inside, whole, loop_yield(builder, 0, NULL));
    if (!has_vectors)
        return;
    Region *vectors = otherwise(builder);
    copy_pieces(copy, 1, true);
    loop_if(builder, aligned, vectors, loop_yield(builder, 0, NULL));
}

/* Boxes, by one thread */

static Value *signal_of(const Thread *thread, const Value *signals, Value *slot)
{
    Value *offset = small_widen(thread->builder, slot);
    return tiny_offset(thread->builder, buffer_pointer(thread, signals), offset);
}

/* The first thread ends the signal's round: when the box has come, or with no box at once. */
static void signal_copy(const StagedCopy *copy, bool with_box)
{
    Builder *builder = copy->builder;
    const StagedBuffer *slots = &copy->slots;
    Value *first = is_first_thread(copy->thread);
    builder_enter(builder);
    Value *signal = signal_of(copy->thread, copy->op.signals, copy->slot);
    Value *bytes =
        tiny_index(builder, with_box ? slots->rows * slots->columns * slots->element_bytes : 0);
    builder_op(builder, GPU(expect), NULL, OPERANDS(signal, bytes), NO_ATTRIBUTES);
    if (with_box)
        copy_panels(copy, signal);
    loop_if(builder, first, loop_yield(builder, 0, NULL), NULL);
}

static void copy_by_signal(const StagedCopy *copy)
{
    Builder *builder = copy->builder;
    Value *mapped = test_mapped(copy);
    Scalar known;
    builder_enter(builder);
    if (!value_constant(mapped, &known) || known.i)
        signal_copy(copy, true);
    Region *boxes = otherwise(builder);
    copy_pieces(copy, 1, true);
    thread_publish(copy->thread, copy->op.to);
    signal_copy(copy, false);
    loop_if(builder, mapped, boxes, loop_yield(builder, 0, NULL));
}

static void thread_copy(Thread *thread, const Op *op)
{
    Builder *builder = thread->builder;
    StagedCopy copy = {thread, builder, tile_copy(op), slots_of(thread, op->operands[0]),
                       op->operands[0]->type->shape + 1};
    Op mapped = *op;
    mapped.operands = rewriter_operands(thread->rewriter, op);
    TileCopy numbers = tile_copy(&mapped);
    copy.column = forms_index(thread->forms, copy.op.corner[copy.op.rank - 1]);
    copy.op.corner = numbers.corner;
    copy.op.limits = numbers.limits;
    builder_enter(builder);
    copy.slot =
        small_apply(builder, OPERATION_MOD, small_of(builder, numbers.turn), copy.slots.slots);
    copy.start = slot_start(&copy.slots, copy.slot);
    copy.source = buffer_pointer(thread, copy.op.from);
    copy.strides = buffer_strides(thread, copy.op.from);
    (copy.op.signals ? copy_by_signal : copy_by_threads)(&copy);
    loop_if(builder, numbers.live, loop_yield(builder, 0, NULL), NULL);
    if (!copy.op.signals)
        builder_op(builder, GPU(commit), NULL, NO_OPERANDS, NO_ATTRIBUTES);
}

static void thread_await(Thread *thread, const Op *op)
{
    Builder *builder = thread->builder;
    if (op->operand_count == 2) {
        builder_op(
            builder, GPU(wait), NULL, NO_OPERANDS,
            ATTRIBUTES({"pending", attribute_int(builder->context, op_int(op, "pending", 0))}));
        thread_publish(thread, op->operands[0]);
        return;
    }
    int64_t depth = op->operands[0]->type->shape[0];
    Value *turn = small_of(builder, rewriter_value(thread->rewriter, op->operands[1]));
    Value *signal =
        signal_of(thread, op->operands[2], small_apply(builder, OPERATION_MOD, turn, depth));
    Value *round = small_widen(builder, small_apply(builder, OPERATION_FLOORDIV, turn, depth));
    builder_op(builder, GPU(await), NULL, OPERANDS(signal, round), NO_ATTRIBUTES);
}

static void thread_signals(Thread *thread, const Op *op)
{
    Builder *builder = thread->builder;
    Value *first = is_first_thread(thread);
    builder_enter(builder);
    for (int64_t slot = 0; slot < op->operands[0]->type->shape[0]; slot++)
        builder_op(builder, op_int(op, "open", 0) ? GPU(signal) : GPU(retire), NULL,
                   OPERANDS(signal_of(thread, op->operands[0], small_constant(builder, slot))),
                   NO_ATTRIBUTES);
    loop_if(builder, first, loop_yield(builder, 0, NULL), NULL);
}

void thread_publish(const Thread *thread, const Value *buffer)
{
    if (buffer_panel(buffer) && target_has(thread->target, FEATURE_WARP_GROUPS))
        builder_op(thread->builder, GPU(publish), NULL, NO_OPERANDS, NO_ATTRIBUTES);
}

bool thread_copy_op(Thread *thread, const Op *op)
{
    if (op->def == TILE(copy))
        thread_copy(thread, op);
    else if (op->def == TILE(await))
        thread_await(thread, op);
    else if (op->def == TILE(signals))
        thread_signals(thread, op);
    else if (op->def == TILE(barrier))
        gpu_barrier(thread->builder);
    else
        return false;
    return true;
}
