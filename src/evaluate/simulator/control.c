/* Loops, branches, threads, and the ends of a call. */
#include "evaluate/simulator/machine.h"

#include <string.h>

/* More than one, so that each worker's share of scratch gets used. */
enum { WORKERS = 3 };

/* Assigns all at once, since an iteration may yield its own arguments in another order. */
static void assign(SimulatedThread *thread, int count, Value *const *to, Value *const *from)
{
    Cell *at = thread->spare;
    for (int i = 0; i < count; at += type_cell_count(from[i++]->type))
        memcpy(at, value_cells(thread, from[i]), sizeof(Cell) * type_cell_count(from[i]->type));
    at = thread->spare;
    for (int i = 0; i < count; at += type_cell_count(to[i++]->type))
        memcpy(value_cells(thread, to[i]), at, sizeof(Cell) * type_cell_count(to[i]->type));
}

/* A scalar operand that decides what runs. */
static bool deciding_operand(SimulatedThread *thread, const Op *op, int operand, int64_t *value)
{
    const Cell *cell = value_cells(thread, op->operands[operand]);
    *value = cell->scalar.i;
    return !cell->undefined || thread_fault(thread, op, "depends on an undefined value");
}

static void set_index(SimulatedThread *thread, const Value *value, int64_t index)
{
    *value_cells(thread, value) = (Cell){.scalar.i = index};
}

/* A thread keeps its place in frames of its own, so that it can stop at a barrier and go on later.
 */
void thread_enter(SimulatedThread *thread, const CompiledRegion *block, const DecodedOp *owner)
{
    VEC_PUSH(thread->machine->arena, thread->frames,
             (RegionFrame){block, owner, 0, thread->scoped.count});
}

/* Starts a loop's iteration, or ends the loop. */
static void iterate(SimulatedThread *thread, const DecodedOp *step, int64_t index,
                    Value *const *carried)
{
    const Op *op = step->op;
    Value *const *arguments = op->regions[0]->arguments.items;
    if (index >= value_cells(thread, op->operands[1])->scalar.i) {
        assign(thread, op->result_count, op->results, carried);
        return;
    }
    assign(thread, op->result_count, arguments + 1, carried);
    set_index(thread, arguments[0], index);
    thread_enter(thread, step->blocks, step);
}

static void thread_leave(SimulatedThread *thread)
{
    RegionFrame frame = thread->frames.items[--thread->frames.count];
    memory_release(thread, frame.scoped);
    if (!frame.owner)
        return;
    const Op *op = frame.owner->op;
    const Region *region = frame.block->region;
    Value *const *yielded = region_terminator(region)->operands;
    if (frame.owner->run == step_accumulate && !frame.is_last)
        iterate(thread, frame.owner, value_cells(thread, region->arguments.items[0])->scalar.i + 1,
                yielded);
    else
        assign(thread, op->result_count, op->results, yielded);
}

bool thread_resume(SimulatedThread *thread, int depth)
{
    int64_t *allowance = thread->machine->allowance;
    while (thread->frames.count > depth) {
        RegionFrame *frame = &VEC_LAST(thread->frames);
        if (frame->next == frame->block->count) {
            const Op *owner = frame->block->region->owner;
            if (--*allowance < 0 && owner)
                return thread_fault(thread, owner, "takes more work than is allowed");
            thread_leave(thread);
            continue;
        }
        DecodedOp *step = &frame->block->steps[frame->next++];
        *allowance -= step->cost;
        if (step->scope != SCOPE_THREAD) {
            thread->waiting = step;
            return true;
        }
        if (!step->run(thread, step))
            return false;
    }
    return true;
}

bool block_run(SimulatedThread *thread, const CompiledRegion *block)
{
    int scoped = thread->scoped.count;
    thread_enter(thread, block, NULL);
    bool goes_on = thread_resume(thread, thread->frames.count - 1);
    memory_release(thread, scoped);
    return goes_on;
}

bool step_accumulate(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    int64_t start = 0;
    int64_t end = 0;
    if (!deciding_operand(thread, op, 0, &start) || !deciding_operand(thread, op, 1, &end))
        return false;
    iterate(thread, step, start, op->operands + 2);
    return true;
}

bool step_break(SimulatedThread *thread, DecodedOp *step)
{
    int64_t holds = 0;
    if (!deciding_operand(thread, step->op, 0, &holds))
        return false;
    VEC_LAST(thread->frames).is_last |= holds != 0;
    return true;
}

bool step_if(SimulatedThread *thread, DecodedOp *step)
{
    int64_t holds = 0;
    if (!deciding_operand(thread, step->op, 0, &holds))
        return false;
    thread_enter(thread, &step->blocks[holds ? 0 : 1], step);
    return true;
}

bool grid_start(SimulatedThread *thread, const Op *op, bool *is_empty)
{
    EACH (index, op->regions[0]->arguments) {
        int64_t extent = 0;
        if (!*is_empty && !deciding_operand(thread, op, index_at, &extent))
            return false;
        *is_empty |= extent <= 0;
        set_index(thread, index, 0);
    }
    return true;
}

bool grid_advance(SimulatedThread *thread, const Op *op)
{
    for (int axis = op->operand_count - 1; axis >= 0; axis--) {
        Scalar *index = &value_cells(thread, op->regions[0]->arguments.items[axis])->scalar;
        if (++index->i < value_cells(thread, op->operands[axis])->scalar.i)
            return true;
        index->i = 0;
    }
    return false;
}

/* The iterations run in order, with the workers taking turns. */
bool step_parallel(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    bool is_empty = false;
    if (!grid_start(thread, op, &is_empty))
        return false;
    if (is_empty)
        return true;
    bool outermost = !thread->in_parallel;
    thread->in_parallel = true;
    do {
        if (!block_run(thread, step->blocks))
            return false;
        thread->worker = (thread->worker + outermost) % WORKERS;
    } while (grid_advance(thread, op));
    if (outermost) {
        thread->in_parallel = false;
        thread->worker = 0;
    }
    return true;
}

bool step_worker(SimulatedThread *thread, DecodedOp *step)
{
    set_index(thread, step->op->results[0], thread->worker);
    return true;
}

/* Simulated memory lies nowhere, and no result may depend on where. So any number will do. */
bool step_address(SimulatedThread *thread, DecodedOp *step)
{
    uint64_t address = 0;
    for (int i = 1; i < step->op->operand_count; i++)
        address = address * 3 + value_cells(thread, step->op->operands[i])->scalar.u + 1;
    set_index(thread, step->op->results[0], (int64_t)(address % INT32_MAX));
    return true;
}

bool step_workers(SimulatedThread *thread, DecodedOp *step)
{
    set_index(thread, step->op->results[0], WORKERS);
    return true;
}

/* Fails the call with the op's message, whose numbers are the operands from `first` on. */
static bool report(SimulatedThread *thread, const Op *op, int first)
{
    if (thread->machine->result.outcome != SIMULATION_DONE)
        return true;
    int64_t *values = NEW_ARRAY(thread->machine->arena, int64_t, op->operand_count);
    for (int i = first; i < op->operand_count; i++)
        if (!deciding_operand(thread, op, i, &values[i - first]))
            return false;
    thread_report(thread, op, op_string(op, "message"), values);
    return true;
}

bool step_require(SimulatedThread *thread, DecodedOp *step)
{
    int64_t holds = 0;
    if (!deciding_operand(thread, step->op, 0, &holds))
        return false;
    if (!holds)
        report(thread, step->op, 1);
    return holds;
}

bool step_finish(SimulatedThread *thread, DecodedOp *step)
{
    int64_t holds = 0;
    return deciding_operand(thread, step->op, 0, &holds) && !holds;
}

bool step_report(SimulatedThread *thread, DecodedOp *step)
{
    return report(thread, step->op, 0);
}

bool step_stopped(SimulatedThread *thread, DecodedOp *step)
{
    set_index(thread, step->op->results[0], thread->machine->result.outcome != SIMULATION_DONE);
    return true;
}
