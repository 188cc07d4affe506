/* Decodes a kernel into steps, and makes one call of it. */
#include "base/bug.h"
#include "dialects/arith/arith.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"
#include "evaluate/simulator/device.h"
#include "runtime/runtime.h"

#include <string.h>

/* The most elements that a kernel's values may have between them. */
enum { MAX_CELLS = 1 << 26 };

static const struct {
    const OpDef *def;
    StepFunction *run;
    SyncScope scope;
} step_functions[] = {
    {TILE(splat), step_repeat},
    {TILE(broadcast), step_repeat},
    {TILE(layout_cast), step_repeat},
    {TILE(iota), step_iota},
    {TILE(reduce), step_reduce},
    {TILE(slice), step_slice},
    {TILE(freeze), step_freeze},
    {TILE(matmul), step_dot},
    {TILE(view), step_view},
    {TILE(alloc), step_alloc},
    {TILE(table), step_table},
    {TILE(load), step_tile_access},
    {TILE(store), step_tile_access},
    {TILE(gather), step_tile_access},
    {TILE(scatter), step_tile_access},
    {TILE(prefetch), step_nothing},
    {TILE(address), step_address},
    {TILE(copy), step_tile_copy},
    {TILE(await), step_nothing},
    {TILE(signals), step_nothing},
    {TILE(barrier), step_nothing},
    {TILE(product), step_product},
    {TILE(settle), step_settle},

    {LOOP(accumulate), step_accumulate},
    {LOOP(if), step_if},
    {LOOP(break), step_break},
    {LOOP(parallel), step_parallel},
    {LOOP(worker), step_worker},
    {LOOP(workers), step_workers},
    {LOOP(scratch), step_scratch},
    {LOOP(require), step_require},
    {LOOP(finish), step_finish},
    {LOOP(report), step_report},
    {LOOP(stopped), step_stopped},
    {LOOP(download), step_download},

    {TINY(constant), step_constant},
    {TINY(splat), step_repeat},
    {TINY(mask), step_mask},
    {TINY(bits), step_bits},
    {TINY(shuffle), step_shuffle},
    {TINY(regroup), step_regroup},
    {TINY(freeze), step_freeze},
    {TINY(extract), step_extract},
    {TINY(sum), step_reduce},
    {TINY(reduce), step_reduce},
    {TINY(offset), step_offset},
    {TINY(stack), step_stack},
    {TINY(table), step_table},
    {TINY(load), step_pointer_access},
    {TINY(store), step_pointer_access},
    {TINY(gather), step_pointer_access},
    {TINY(scatter), step_pointer_access},
    {TINY(prefetch), step_nothing},
    {TINY(address), step_address},

    {ARITH(dot), step_dot},

    {GPU(launch), step_launch},
    {GPU(thread), step_thread},
    {GPU(shared), step_shared},
    {GPU(barrier), step_barrier, SCOPE_BLOCK},
    {GPU(shuffle), step_warp_shuffle, SCOPE_WARP},
    {GPU(extreme), step_extreme},
    {GPU(atomic), step_atomic},
    {GPU(copy), step_copy},
    {GPU(commit), step_commit},
    {GPU(wait), step_wait},
    {GPU(load_matrix), step_load_matrix, SCOPE_WARP},
    {GPU(store_matrix), step_store_matrix, SCOPE_WARP},
    {GPU(mma), step_mma, SCOPE_WARP},
    {GPU(signal), step_signal},
    {GPU(retire), step_retire},
    {GPU(expect), step_expect},
    {GPU(copy_box), step_copy_box},
    {GPU(store_box), step_store_box},
    {GPU(await), step_await, SCOPE_BLOCK},
    {GPU(publish), step_publish},
    {GPU(group_begin), step_group_begin, SCOPE_GROUP},
    {GPU(group_mma), step_group_mma, SCOPE_GROUP},
    {GPU(group_commit), step_group_commit, SCOPE_GROUP},
    {GPU(group_wait), step_group_wait, SCOPE_GROUP},
};

bool thread_fault(SimulatedThread *thread, const Op *op, const char *format, ...)
{
    Simulator *machine = thread->machine;
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(machine->arena, format, arguments);
    va_end(arguments);
    machine->result = (Simulation){
        SIMULATION_FAULT, arena_format(machine->result_arena, "%s %s", op->def->name, message),
        op->span};
    return false;
}

void thread_report(SimulatedThread *thread, const Op *op, const char *format, const int64_t *values)
{
    Simulator *machine = thread->machine;
    if (machine->result.outcome != SIMULATION_DONE)
        return;
    TegelCall call = {.message = arena_alloc(machine->result_arena, TEGEL_MESSAGE_SIZE)};
    tegel_report(&call, format, values);
    machine->result = (Simulation){SIMULATION_FAILED, call.message, op->span};
}

size_t type_cell_count(const Type *type)
{
    if (!type->def || type->def->holds_elements)
        return (size_t)type_element_count(type);
    return (sizeof(Address) + sizeof(int64_t) * (size_t)type->rank) / sizeof(Cell) + 1;
}

static bool step_unlaunched(SimulatedThread *thread, DecodedOp *step)
{
    return thread_fault(thread, step->op, "cannot run until its loop has become a gpu.launch");
}

static DecodedOp decode_op(const Op *op)
{
    DecodedOp step = {.op = op, .combine = op->def == TINY(sum) ? COMBINE_SUM : op_combine(op)};
    for (int i = 0; i < COUNT_OF(step_functions); i++)
        if (step_functions[i].def == op->def)
            step = (DecodedOp){op, step_functions[i].scope, step_functions[i].run,
                               .combine = step.combine};
    if (op_is_gpu(op) && op->def != GPU(launch) && !region_launch(op->parent))
        step = (DecodedOp){op, SCOPE_THREAD, step_unlaunched};
    if (!step.run && op_is_arith(op))
        step.run = step_machine_arithmetic;
    if (!step.run && op_operation(op, &step.operation))
        step.run = step_arithmetic;
    if (!step.run)
        BUG("the simulator cannot run %s", op->def->name);
    step.cost = 1;
    for (int i = 0; i < op->operand_count; i++)
        step.cost += (int64_t)type_cell_count(op->operands[i]->type);
    return step;
}

static CompiledRegion decode_region(Simulator *machine, const Region *region)
{
    CompiledRegion block = {region, NEW_ARRAY(machine->arena, DecodedOp, region->ops.count), 0};
    EACH (op, region->ops) {
        if (op->def->traits & TERMINATOR)
            break;
        machine->has_launch |= op->def == GPU(launch);
        DecodedOp step = decode_op(op);
        if (op->def->regions)
            step.blocks = NEW_ARRAY(machine->arena, CompiledRegion, op->def->regions);
        for (int i = 0; i < op->def->regions; i++)
            step.blocks[i] = decode_region(machine, op->regions[i]);
        block.steps[block.count++] = step;
    }
    return block;
}

static void bind_arguments(SimulatedThread *thread, const Kernel *kernel, void *const *arguments,
                           const size_t *bytes)
{
    Simulator *machine = thread->machine;
    EACH (argument, kernel->body->arguments) {
        void *given = arguments[argument_at];
        if (!argument->type->def) {
            value_cells(thread, argument)->scalar = scalar_load(argument->type->element, given);
            continue;
        }
        const char *name = argument->name
                               ? argument->name
                               : arena_format(machine->arena, "argument %d", argument_at + 1);
        value_address(thread, argument)->memory =
            memory_borrow(machine, name, given, (int64_t)bytes[argument_at]);
    }
}

/* An output may hold undefined values for a while, but not when the call ends. */
static void check_outputs(SimulatedThread *thread)
{
    EACH (memory, thread->machine->lasting) {
        if (!memory->borrowed || !memory->defined)
            continue;
        const unsigned char *flag = memchr(memory->defined, 0, (size_t)memory->size);
        if (flag) {
            thread_fault(thread, memory->last_spoiled,
                         "leaves an undefined value in %s, at byte %td", memory->name,
                         flag - memory->defined);
            return;
        }
    }
}

Simulation kernel_simulate(Arena *arena, const Kernel *kernel, void *const *arguments,
                           const size_t *bytes)
{
    return kernel_simulate_within(arena, kernel, arguments, bytes, &(int64_t){INT64_MAX});
}

Simulation kernel_simulate_within(Arena *arena, const Kernel *kernel, void *const *arguments,
                                  const size_t *bytes, int64_t *allowance)
{
    Simulator machine = {.arena = arena_create(), .result_arena = arena};
    machine.allowance = allowance;
    cells_place(&machine, kernel);
    CompiledRegion body = decode_region(&machine, kernel->body);
    if (machine.cell_count > MAX_CELLS) {
        arena_destroy(machine.arena);
        return (Simulation){SIMULATION_FAULT,
                            arena_format(arena,
                                         "the kernel is too large to simulate: its values "
                                         "have more than %d elements",
                                         MAX_CELLS),
                            kernel->span};
    }

    SimulatedThread thread = {.machine = &machine,
                              .cells = NEW_ARRAY(machine.arena, Cell, machine.cell_count),
                              .spare = NEW_ARRAY(machine.arena, Cell, machine.spare_count)};
    bind_arguments(&thread, kernel, arguments, bytes);
    block_run(&thread, &body);
    if (machine.result.outcome == SIMULATION_DONE)
        check_outputs(&thread);

    EACH (memory, machine.lasting)
        memory_free(memory);
    arena_destroy(machine.arena);
    return machine.result;
}
