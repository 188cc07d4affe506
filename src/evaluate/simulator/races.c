/* Who may touch a byte, and when: races between threads, and work that has not been waited for. */
#include "evaluate/simulator/device.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_other_block(const Launch *launch, uint32_t epoch)
{
    return epoch >= launch->first_epoch && epoch < launch->block_epoch;
}

/* NULL, or how an earlier access races with one by `self` now. */
static const char *find_race(const SimulatedThread *thread, int self, uint32_t epoch, int other,
                             const char *did)
{
    Arena *arena = thread->machine->arena;
    if (is_other_block(thread->launch, epoch))
        return arena_format(arena, "another block %s: a race", did);
    if (epoch != thread->machine->epoch || (other == self && self != MANY_THREADS))
        return NULL;
    const char *who =
        other == MANY_THREADS ? "other threads" : arena_format(arena, "thread %d", other);
    return arena_format(arena, "%s %s with no barrier since: a race", who, did);
}

/* NULL, or why the byte may not be touched so. */
static const char *find_hazard(const SimulatedThread *thread, const Shadow *shadow,
                               AccessKind touch)
{
    bool reads = touch == ACCESS_READ || touch == ACCESS_PRODUCT;
    int self = touch == ACCESS_PRODUCT ? MANY_THREADS : thread->number;
    if (shadow->copying)
        return "a copy is still filling: a wait is missing";
    if (shadow->products && !reads)
        return "a product is still reading: a wait is missing";
    bool agrees = touch == (shadow->atomic ? ACCESS_ATOMIC : ACCESS_REWRITE);
    const char *race =
        agrees ? NULL : find_race(thread, self, shadow->written, shadow->writer, "wrote");
    if (!race && !reads)
        race = find_race(thread, self, shadow->read, shadow->reader, "read");
    if (!race && touch == ACCESS_PRODUCT &&
        thread->launch->threads[shadow->writer].published < shadow->publication)
        return "its writer has not published";
    return race;
}

static void note_read(const SimulatedThread *thread, Shadow *shadow, int reader)
{
    uint32_t now = thread->machine->epoch;
    if (is_other_block(thread->launch, shadow->read))
        return;
    shadow->reader = shadow->read == now && shadow->reader != reader ? MANY_THREADS : reader;
    shadow->read = now;
}

static void note_write(const SimulatedThread *thread, Shadow *shadow, bool atomic)
{
    uint32_t now = thread->machine->epoch;
    if (atomic && is_other_block(thread->launch, shadow->written))
        return;
    bool joins = atomic && shadow->written == now && shadow->writer != thread->number;
    shadow->writer = joins ? MANY_THREADS : thread->number;
    shadow->publication = atomic ? 0 : thread->publications + 1;
    shadow->written = now;
    shadow->atomic = atomic;
}

bool memory_touch(SimulatedThread *thread, const Op *op, Allocation *memory, int64_t at,
                  int64_t bytes, AccessKind touch)
{
    bool reads = touch == ACCESS_READ || touch == ACCESS_PRODUCT;
    if (!memory->shadows) {
        if (memory->private || memory->constant)
            return true;
        memory->shadows = calloc((size_t)memory->size + 1, sizeof(Shadow));
        if (!memory->shadows)
            return thread_fault(thread, op, "touches more memory than can be simulated");
    }
    for (int64_t byte = at; byte < at + bytes && byte < memory->size; byte++) {
        Shadow *shadow = &memory->shadows[byte];
        const char *hazard = find_hazard(thread, shadow, touch);
        if (hazard)
            return thread_fault(thread, op, "in thread %d %s byte %" PRId64 " of %s, which %s",
                                thread->number, reads ? "reads" : "writes", byte, memory->name,
                                hazard);
        if (touch == ACCESS_PRODUCT)
            shadow->products++;
        else if (reads)
            note_read(thread, shadow, thread->number);
        else
            note_write(thread, shadow, touch == ACCESS_ATOMIC);
    }
    return true;
}

static bool check_span(SimulatedThread *thread, const Op *op, const Address *address, int64_t bytes,
                       int64_t alignment)
{
    const Allocation *memory = address->memory;
    if (address->offset < 0 || address->offset > memory->size - bytes)
        return thread_fault(
            thread, op, "touches %" PRId64 " bytes at byte %" PRId64 " of %s, which has %" PRId64,
            bytes, address->offset, memory->name, memory->size);
    return address->offset % alignment == 0 ||
           thread_fault(thread, op, "needs a multiple of %" PRId64 ", not byte %" PRId64 " of %s",
                        alignment, address->offset, memory->name);
}

bool check_shared(SimulatedThread *thread, const Op *op, const Address *address, int64_t bytes)
{
    if (address->memory != &thread->launch->shared)
        return thread_fault(thread, op, "needs an address in shared memory");
    return check_span(thread, op, address, bytes, bytes);
}

static bool check_source(SimulatedThread *thread, const Op *op, const Address *from, int64_t count,
                         int64_t bytes)
{
    const Allocation *memory = from->memory;
    if (!memory || memory->private || memory == &thread->launch->shared)
        return thread_fault(thread, op, "needs to read from an array");
    return check_span(thread, op, from, count, bytes) &&
           memory_touch(thread, op, from->memory, from->offset, count, ACCESS_READ);
}

/* The bytes move at once, and nobody may look at them until the wait. */
bool copy_start(SimulatedThread *thread, const Op *op, Queue *queue, AsyncAccess to,
                const Address *from, int64_t count)
{
    Allocation *shared = &thread->launch->shared;
    if (!check_shared(thread, op, &(Address){shared, .offset = to.at}, to.bytes) ||
        (count && !check_source(thread, op, from, count, to.bytes)) ||
        !memory_touch(thread, op, shared, to.at, to.bytes, ACCESS_WRITE))
        return false;
    for (int64_t i = 0; i < to.bytes; i++) {
        const Allocation *source = i < count ? from->memory : NULL;
        shared->bytes[to.at + i] = source ? source->bytes[from->offset + i] : 0;
        shared->defined[to.at + i] =
            !source || !source->defined || source->defined[from->offset + i];
        shared->shadows[to.at + i].copying = true;
    }
    VEC_PUSH(thread->machine->arena, queue->spans, to);
    return true;
}

bool step_copy(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    const Address *to = value_address(thread, op->operands[0]);
    Cell count = *value_cells(thread, op->operands[2]);
    int64_t bytes = op_int(op, "bytes", 0);
    if (count.undefined || count.scalar.u > (uint64_t)bytes)
        return thread_fault(thread, op, "needs a count from 0 to %" PRId64, bytes);
    return check_shared(thread, op, to, bytes) &&
           copy_start(thread, op, &thread->copies,
                      (AsyncAccess){to->offset, bytes, thread->copies.batches},
                      value_address(thread, op->operands[1]), count.scalar.i);
}

/* Ends the work of all but the latest batches. */
static void queue_drain(SimulatedThread *thread, Queue *queue, int64_t pending)
{
    int kept = 0;
    EACH (span, queue->spans) {
        if (span.batch >= queue->batches - pending) {
            queue->spans.items[kept++] = span;
            continue;
        }
        Shadow *shadow = thread->launch->shared.shadows + span.at;
        for (const Shadow *end = shadow + span.bytes; shadow < end; shadow++) {
            if (queue == &thread->copies) {
                shadow->copying = false;
                note_write(thread, shadow, false);
            } else {
                shadow->products--;
                note_read(thread, shadow, MANY_THREADS);
            }
        }
    }
    queue->spans.count = kept;
}

bool step_commit(SimulatedThread *thread, DecodedOp *step)
{
    (void)step;
    thread->copies.batches++;
    return true;
}

bool step_wait(SimulatedThread *thread, DecodedOp *step)
{
    queue_drain(thread, &thread->copies, op_int(step->op, "pending", 0));
    return true;
}

bool step_publish(SimulatedThread *thread, DecodedOp *step)
{
    (void)step;
    thread->publications++;
    return true;
}

bool step_group_commit(SimulatedThread *threads, DecodedOp *step)
{
    (void)step;
    threads->products.batches++;
    threads->has_begun = false;
    return true;
}

bool step_group_wait(SimulatedThread *threads, DecodedOp *step)
{
    const Op *op = step->op;
    int64_t pending = op_int(op, "pending", 0);
    queue_drain(threads, &threads->products, pending);
    for (const SimulatedThread *thread = threads; thread < threads + GROUP_THREADS; thread++)
        for (int i = 0; i < op->result_count; i++)
            for (int64_t at = 0; at < type_element_count(op->results[i]->type); at++) {
                Cell cell = value_cells(thread, op->operands[i])[at];
                if (cell.due && cell.due <= threads->products.batches - pending)
                    cell = (Cell){cell.scalar};
                value_cells(thread, op->results[i])[at] = cell;
            }
    return true;
}
