/* Copies of whole boxes, and the signals that count them in. What would hang a card, or kill its
 * kernel, is a fault here. */
#include "evaluate/simulator/device.h"

#include <inttypes.h>

enum { SIGNAL_BYTES = 8, CHUNK = 16, BOX_ALIGNMENT = 128 };

static Signal *signal_at(const Launch *launch, const Address *address)
{
    for (int i = 0; i < launch->signals.count; i++)
        if (address->memory == &launch->shared && launch->signals.items[i].at == address->offset)
            return &launch->signals.items[i];
    return NULL;
}

/* NULL after a fault. */
static Signal *find_signal(SimulatedThread *thread, const Op *op, const Value *pointer)
{
    Signal *signal = signal_at(thread->launch, value_address(thread, pointer));
    if (signal && signal->made != thread->machine->epoch)
        return signal;
    thread_fault(thread, op, "needs a signal that was made before the last barrier");
    return NULL;
}

bool step_signal(SimulatedThread *thread, DecodedOp *step)
{
    Launch *launch = thread->launch;
    const Address *address = value_address(thread, step->op->operands[0]);
    if (!check_shared(thread, step->op, address, SIGNAL_BYTES) ||
        !memory_touch(thread, step->op, &launch->shared, address->offset, SIGNAL_BYTES,
                      ACCESS_WRITE))
        return false;
    if (signal_at(launch, address))
        return thread_fault(thread, step->op, "is given a signal that has not been retired");
    VEC_PUSH(thread->machine->arena, launch->signals,
             (Signal){address->offset, thread->machine->epoch});
    return true;
}

bool step_retire(SimulatedThread *thread, DecodedOp *step)
{
    Signal *signal = find_signal(thread, step->op, step->op->operands[0]);
    if (!signal)
        return false;
    if (signal->is_expected)
        return thread_fault(thread, step->op, "is in the middle of a round: a wait is missing");
    int64_t at = signal->at;
    *signal = thread->launch->signals.items[--thread->launch->signals.count];
    return memory_touch(thread, step->op, &thread->launch->shared, at, SIGNAL_BYTES, ACCESS_WRITE);
}

bool step_expect(SimulatedThread *thread, DecodedOp *step)
{
    Signal *signal = find_signal(thread, step->op, step->op->operands[0]);
    if (!signal)
        return false;
    if (signal->is_expected)
        return thread_fault(thread, step->op, "comes twice in one round of its signal");
    signal->is_expected = true;
    signal->missing += value_cells(thread, step->op->operands[1])->scalar.i;
    return true;
}

static bool check_box(SimulatedThread *thread, const Op *op, const BoxCopy *copy,
                      int64_t element_bytes)
{
    bool fits = value_address(thread, copy->array)->offset % CHUNK == 0 &&
                value_index(thread, copy->corner[copy->rank - 1]) * element_bytes % CHUNK == 0;
    for (int i = 0; i < copy->rank; i++) {
        int64_t extent = value_index(thread, copy->extents[i]);
        int64_t corner = value_index(thread, copy->corner[i]);
        fits &= extent > 0 && extent <= INT32_MAX && corner == (int32_t)corner &&
                (i == 0 || value_index(thread, copy->strides[i - 1]) * element_bytes % CHUNK == 0);
    }
    if (!fits)
        return thread_fault(thread, op,
                            "needs extents from 1 to 2^31 - 1, and its array, strides and corner "
                            "on multiples of 16 bytes");
    return check_shared(thread, op, value_address(thread, copy->to), BOX_ALIGNMENT);
}

/* Finds the chunk that starts at this element of the box, and returns how many of its bytes lie in
 * the array. */
static int64_t find_chunk(const SimulatedThread *thread, const BoxCopy *copy, int64_t element,
                          Address *from)
{
    int64_t element_bytes = scalar_type_bytes(copy->array->type->element);
    int64_t count = CHUNK;
    *from = *value_address(thread, copy->array);
    for (int i = copy->rank - 1; i >= 0; element /= copy->box[i--]) {
        bool is_last = i == copy->rank - 1;
        int64_t at = value_index(thread, copy->corner[i]) + element % copy->box[i];
        int64_t left = value_index(thread, copy->extents[i]) - at;
        if (at < 0 || left <= 0)
            return 0;
        if (is_last && left * element_bytes < CHUNK)
            count = left * element_bytes;
        from->offset += at * element_bytes * (is_last ? 1 : value_index(thread, copy->strides[i]));
    }
    return count;
}

bool step_copy_box(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    BoxCopy copy = box_copy(op);
    int64_t element_bytes = scalar_type_bytes(copy.array->type->element);
    Signal *signal = find_signal(thread, op, copy.signal);
    if (!signal || !check_box(thread, op, &copy, element_bytes))
        return false;
    int64_t bytes = element_bytes;
    for (int i = 0; i < copy.rank; i++)
        bytes *= copy.box[i];
    for (int64_t at = 0; at < bytes; at += CHUNK) {
        Address from;
        int64_t count = find_chunk(thread, &copy, at / element_bytes, &from);
        int64_t to = address_swizzled(value_address(thread, copy.to)->offset + at, copy.swizzle);
        if (!copy_start(thread, op, &signal->copies, (AsyncAccess){to, CHUNK}, &from, count))
            return false;
    }
    signal->missing -= bytes;
    return true;
}

/* Its source is read as a product's factors are, and never waited for. */
bool step_store_box(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    BoxCopy copy = box_copy(op);
    ScalarType element = copy.array->type->element;
    int64_t element_bytes = scalar_type_bytes(element), bytes = element_bytes;
    if (!check_box(thread, op, &copy, element_bytes))
        return false;
    for (int i = 0; i < copy.rank; i++)
        bytes *= copy.box[i];
    Address from = *value_address(thread, copy.to), to;
    for (int64_t at = 0, start = from.offset; at < bytes; at += CHUNK) {
        from.offset = address_swizzled(start + at, copy.swizzle);
        if (find_chunk(thread, &copy, at / element_bytes, &to) != CHUNK || !to.memory ||
            to.memory->constant || to.offset < 0 || to.offset > to.memory->size - CHUNK)
            return thread_fault(thread, op, "writes outside its array");
        if (!check_shared(thread, op, &from, CHUNK) ||
            !memory_touch(thread, op, from.memory, from.offset, CHUNK, ACCESS_PRODUCT) ||
            !memory_touch(thread, op, to.memory, to.offset, CHUNK, ACCESS_WRITE))
            return false;
        for (int64_t i = 0; i < CHUNK; i += element_bytes)
            memory_write(to.memory, op, element, to.offset + i,
                         memory_read(from.memory, element, from.offset + i));
    }
    return true;
}

bool step_await(SimulatedThread *threads, DecodedOp *step)
{
    const Op *op = step->op;
    Signal *signal = find_signal(threads, op, op->operands[0]);
    if (!signal)
        return false;
    if (!memory_touch(threads, op, &threads->launch->shared, signal->at, SIGNAL_BYTES, ACCESS_READ))
        return false;
    threads->launch->shared.shadows[signal->at].reader = MANY_THREADS;
    if ((value_index(threads, op->operands[1]) ^ signal->round) & 1)
        return true; /* the round before has ended, and that is all that a card asks */
    if (!signal->is_expected || signal->missing)
        return thread_fault(
            threads, op, "would wait for ever, since round %" PRId64 " of its signal %s",
            signal->round,
            signal->is_expected ? "expects other bytes than are copied" : "has no gpu.expect");
    EACH (span, signal->copies.spans)
        for (int64_t at = span.at; at < span.at + span.bytes; at++)
            threads->launch->shared.shadows[at] = (Shadow){0};
    signal->copies.spans.count = 0;
    signal->is_expected = false;
    signal->round++;
    return true;
}
