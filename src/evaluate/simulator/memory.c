/* The ops that make memory and addresses. New memory is undefined until it is written. */
#include "evaluate/simulator/machine.h"
#include "runtime/runtime.h"

#include <stdlib.h>

Allocation *memory_borrow(Simulator *machine, const char *name, void *bytes, int64_t size)
{
    Allocation *memory = NEW(machine->arena, Allocation);
    *memory = (Allocation){.name = name, .bytes = bytes, .size = size, .borrowed = true};
    VEC_PUSH(machine->arena, machine->lasting, memory);
    return memory;
}

void memory_free(Allocation *memory)
{
    if (!memory->borrowed)
        free(memory->bytes);
    free(memory->defined);
    free(memory->shadows);
    *memory = (Allocation){.lifetime = memory->lifetime + 1};
}

void memory_release(SimulatedThread *thread, int count)
{
    while (thread->scoped.count > count) {
        Allocation *memory = thread->scoped.items[--thread->scoped.count];
        memory_free(memory);
        VEC_PUSH(thread->machine->arena, thread->unused, memory);
    }
}

/* Points the op's result at new memory, which `owner` frees. Fails the call if there is none. */
static Allocation *allocate(SimulatedThread *thread, const Op *op, Allocations *owner, int64_t size,
                            const char *kind)
{
    Arena *arena = thread->machine->arena;
    Allocation *memory = thread->unused.count ? thread->unused.items[--thread->unused.count]
                                              : NEW(arena, Allocation);
    VEC_PUSH(arena, *owner, memory);
    if (size >= 0 && size < INT64_MAX / 2) {
        memory->bytes = calloc((size_t)size + 1, 1);
        memory->defined = calloc((size_t)size + 1, 1);
    }
    if (!memory->bytes || !memory->defined) {
        thread_report(thread, op, "cannot get %d bytes of scratch memory", &size);
        return NULL;
    }
    memory->name = op->results[0]->name ? op->results[0]->name : kind;
    memory->size = size;
    memory->private = thread->launch != NULL;
    *value_address(thread, op->results[0]) = (Address){memory, memory->lifetime, 0, 0};
    return memory;
}

bool step_scratch(SimulatedThread *thread, DecodedOp *step)
{
    const Cell *size = value_cells(thread, step->op->operands[0]);
    if (size->undefined)
        return thread_fault(thread, step->op, "has an undefined size");
    Allocation *memory =
        allocate(thread, step->op, &thread->machine->lasting, size->scalar.i, "scratch memory");
    if (memory)
        memory->slack = TEGEL_SCRATCH_SLACK;
    return memory != NULL;
}

static int64_t result_element_bytes(const Op *op)
{
    return scalar_type_bytes(op->results[0]->type->element);
}

bool step_stack(SimulatedThread *thread, DecodedOp *step)
{
    int64_t size = op_int(step->op, "count", 0) * result_element_bytes(step->op);
    return allocate(thread, step->op, &thread->scoped, size, "stack memory") != NULL;
}

/* Gives a buffer its slack, and the extents from operand `first` on. False if one is undefined. */
static bool set_extents(SimulatedThread *thread, const Op *op, int first)
{
    Address *buffer = value_address(thread, op->results[0]);
    buffer->slack = op_int(op, "slack", 0);
    bool defined = true;
    for (int i = first; i < first + op->results[0]->type->rank; i++) {
        const Cell *extent = value_cells(thread, op->operands[i]);
        buffer->extents[i - first] = extent->scalar.i < 0 ? 0 : extent->scalar.i;
        defined &= !extent->undefined;
    }
    return defined;
}

bool step_alloc(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    Address *buffer = value_address(thread, op->results[0]);
    if (!set_extents(thread, op, 0))
        return thread_fault(thread, op, "has an undefined extent");
    int64_t size = result_element_bytes(op);
    for (int axis = 0; axis < op->operand_count; axis++)
        if (__builtin_mul_overflow(size, buffer->extents[axis], &size))
            size = INT64_MAX;
    int64_t slack = buffer->slack;
    Allocation *memory = allocate(thread, op, &thread->scoped, size, "a buffer");
    if (memory)
        memory->slack = buffer->slack = slack;
    return memory != NULL;
}

bool step_table(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    const Type *type = op->results[0]->type;
    const Attribute *values = op_attribute(op, "values");
    int64_t bytes = result_element_bytes(op);
    if (!step->table) {
        unsigned char *data = arena_alloc(thread->machine->arena, (size_t)(values->count * bytes));
        for (int i = 0; i < values->count; i++)
            scalar_store(type->element, data + i * bytes, values->items[i]->scalar);
        step->table = memory_borrow(thread->machine, "a table", data, values->count * bytes);
        step->table->constant = true;
    }
    Address *address = value_address(thread, op->results[0]);
    *address = (Address){.memory = step->table};
    if (type->rank)
        address->extents[0] = values->count;
    return true;
}

bool step_offset(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    const Cell *offset = value_cells(thread, op->operands[1]);
    Address *moved = value_address(thread, op->results[0]);
    *moved = *value_address(thread, op->operands[0]);
    int64_t bytes = scalar_type_bytes(op->operands[0]->type->element);
    if (offset->undefined || __builtin_mul_overflow(bytes, offset->scalar.i, &bytes) ||
        __builtin_add_overflow(moved->offset, bytes, &moved->offset))
        moved->memory = NULL;
    return true;
}

bool step_view(SimulatedThread *thread, DecodedOp *step)
{
    Address *buffer = value_address(thread, step->op->results[0]);
    *buffer = *value_address(thread, step->op->operands[0]);
    if (!set_extents(thread, step->op, 1))
        buffer->memory = NULL;
    return true;
}
