/* Loops, branches, threads, and the ends of a call. */
#include "simulator/machine.h"

#include <string.h>

/* More than one, so that each worker's share of scratch gets used. */
enum { WORKERS = 3 };

bool block_run(Thread *thread, const Block *block)
{
    int scoped = thread->scoped.count;
    bool goes_on = true;
    for (int i = 0; goes_on && i < block->count; i++)
        goes_on = block->steps[i].run(thread, &block->steps[i]);
    memory_release(thread, scoped);
    return goes_on;
}

/* Assigns all at once, since an iteration may yield its own arguments in another order. */
static void assign(Thread *thread, int count, Value *const *to, Value *const *from)
{
    Cell *at = thread->spare;
    for (int i = 0; i < count; at += type_cell_count(from[i++]->type))
        memcpy(at, value_cells(thread, from[i]), sizeof(Cell) * type_cell_count(from[i]->type));
    at = thread->spare;
    for (int i = 0; i < count; at += type_cell_count(to[i++]->type))
        memcpy(value_cells(thread, to[i]), at, sizeof(Cell) * type_cell_count(to[i]->type));
}

/* A scalar operand that decides what runs. */
static bool deciding_operand(Thread *thread, const Op *op, int operand, int64_t *value)
{
    const Cell *cell = value_cells(thread, op->operands[operand]);
    *value = cell->scalar.i;
    return !cell->undefined || thread_fault(thread, op, "depends on an undefined value");
}

static void set_index(Thread *thread, const Value *value, int64_t index)
{
    *value_cells(thread, value) = (Cell){.scalar.i = index};
}

bool step_accumulate(Thread *thread, Step *step)
{
    const Op *op = step->op;
    const Region *body = op->regions[0];
    Value *const *carried = body->arguments.items + 1;
    int64_t start = 0;
    int64_t end = 0;
    if (!deciding_operand(thread, op, 0, &start) || !deciding_operand(thread, op, 1, &end))
        return false;
    assign(thread, op->result_count, carried, op->operands + 2);
    for (int64_t index = start; index < end; index++) {
        set_index(thread, body->arguments.items[0], index);
        if (!block_run(thread, step->blocks))
            return false;
        assign(thread, op->result_count, carried, region_terminator(body)->operands);
    }
    assign(thread, op->result_count, op->results, carried);
    return true;
}

bool step_if(Thread *thread, Step *step)
{
    const Op *op = step->op;
    int64_t holds = 0;
    if (!deciding_operand(thread, op, 0, &holds))
        return false;
    const Block *block = &step->blocks[holds ? 0 : 1];
    if (!block_run(thread, block))
        return false;
    assign(thread, op->result_count, op->results, region_terminator(block->region)->operands);
    return true;
}

/* Moves a parallel loop's indices to the next point of its grid, if there is one. */
static bool grid_advance(Thread *thread, const Op *op)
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
bool step_parallel(Thread *thread, Step *step)
{
    const Op *op = step->op;
    EACH (index, op->regions[0]->arguments) {
        int64_t extent = 0;
        if (!deciding_operand(thread, op, index_at, &extent))
            return false;
        if (extent <= 0)
            return true;
        set_index(thread, index, 0);
    }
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

bool step_worker(Thread *thread, Step *step)
{
    set_index(thread, step->op->results[0], thread->worker);
    return true;
}

bool step_workers(Thread *thread, Step *step)
{
    set_index(thread, step->op->results[0], WORKERS);
    return true;
}

/* Fails the call with the op's message, whose numbers are the operands from `first` on. */
static bool report(Thread *thread, const Op *op, int first)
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

bool step_require(Thread *thread, Step *step)
{
    int64_t holds = 0;
    if (!deciding_operand(thread, step->op, 0, &holds))
        return false;
    if (!holds)
        report(thread, step->op, 1);
    return holds;
}

bool step_finish(Thread *thread, Step *step)
{
    int64_t holds = 0;
    return deciding_operand(thread, step->op, 0, &holds) && !holds;
}

bool step_report(Thread *thread, Step *step)
{
    return report(thread, step->op, 0);
}
