/* Runs a launch: its blocks one after another, their warps in turn, and the paths of each warp. */
#include "driver/machine.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Launches take turns, under the driver's lock. */
static struct {
    jmp_buf ended;
    const Warp *warp;
    char *fault;
    size_t fault_bytes;
} running;

_Noreturn void fault(const char *format, ...)
{
    const Warp *warp = running.warp;
    int length = snprintf(
        running.fault, running.fault_bytes,
        "%.200s, block %d, warp %d, line %d of the PTX, `%s`: ", warp->block->function->name,
        warp->block->number, warp->number, warp->instruction->line, warp->instruction->mnemonic);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(running.fault + length, running.fault_bytes - (size_t)length, format, arguments);
    va_end(arguments);
    longjmp(running.ended, 1);
}

uint64_t *operand_row(const Warp *warp, int operand, int item)
{
    const Instruction *instruction = warp->instruction;
    if (operand >= instruction->operand_count || item >= instruction->operands[operand].items.count)
        fault("it has too few operands");
    return row_at(warp, instruction->operands[operand].items.items[item]);
}

uint64_t operand_uniform(const Warp *warp, int operand, uint32_t lanes)
{
    const uint64_t *row = operand_row(warp, operand, 0);
    uint64_t value = row[__builtin_ctz(lanes)];
    EACH_LANE (lane, lanes)
        if (row[lane] != value)
            fault("operand %d differs between threads", operand + 1);
    return value;
}

/* Instructions */

static void run_trap(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)warp, (void)instruction, (void)lanes;
    fault("a thread has trapped");
}

const Opcode control_opcodes[] = {
    {"bra", "uni", .traits = JUMPS},
    {"ret", "uni", .traits = EXITS},
    {"exit", "", .traits = EXITS},
    {"trap", "", .run = run_trap},
    {0},
};

static void compute_lanes(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    int count = instruction->operand_count - 1;
    uint64_t *result = operand_row(warp, 0, 0), sources[MOST_OPERANDS] = {0};
    const uint64_t *rows[MOST_OPERANDS];
    for (int i = 0; i < count; i++)
        rows[i] = operand_row(warp, i + 1, 0);
    if (instruction->operands[0].items.count > 1)
        fault("the tests' driver gives this only one result");
    EACH_LANE (lane, lanes) {
        for (int i = 0; i < count; i++)
            sources[i] = rows[i][lane];
        result[lane] = instruction->opcode->compute(instruction, sources);
    }
}

static uint32_t guarded_lanes(const Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    if (!instruction->is_guarded)
        return lanes;
    const uint64_t *guard = row_at(warp, instruction->guard);
    uint32_t on = 0;
    EACH_LANE (lane, lanes)
        on |= (uint32_t)((guard[lane] & 1) != instruction->guard_is_negated) << lane;
    return on;
}

static bool lacks_threads(const Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    unsigned traits = instruction->opcode->traits;
    uint32_t needed = traits & ALIGNED ? UINT32_MAX : 0;
    if (traits & MEMBERS)
        needed = (uint32_t)operand_uniform(warp, instruction->operand_count - 1, lanes);
    return needed & warp->live & ~lanes;
}

/* Paths */

/* Threads that come to where others are go on with them. */
static void add_path(Warp *warp, int at, uint32_t lanes)
{
    if (!lanes)
        return;
    Path *path = warp->paths;
    while (path < warp->paths + warp->path_count && path->at != at)
        path++;
    if (path == warp->paths + warp->path_count)
        warp->paths[warp->path_count++] = (Path){at};
    path->lanes |= lanes;
    path->is_stalled = false;
}

static Path *deepest_path(Warp *warp)
{
    const Instruction *instructions = warp->block->function->instructions.items;
    Path *best = NULL;
    for (Path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (!path->is_stalled &&
            (!best || instructions[path->at].depth > instructions[best->at].depth))
            best = path;
    return best;
}

static void end_threads(Warp *warp, uint32_t lanes)
{
    EACH (store, warp->stores.pending)
        if (lanes >> store.lane & 1)
            fault("a thread ends while its bulk store may still be reading shared memory");
    queue_commit(&warp->copies, lanes);
    queue_wait(warp, &warp->copies, lanes, 0);
    warp->live &= ~lanes;
    if (warp->live)
        return;
    if (warp->products.pending.count)
        fault("a warp ends while its wgmma may still be running");
    warp->block->live_warps--;
}

/* False if the path has to wait. */
static bool step(Warp *warp, Path *path)
{
    const Instruction *instruction = warp->instruction =
        &warp->block->function->instructions.items[path->at];
    const Opcode *opcode = instruction->opcode;
    uint32_t lanes = guarded_lanes(warp, instruction, path->lanes);
    warp->must_wait = lanes && lacks_threads(warp, instruction, lanes);
    if (lanes && !warp->must_wait) {
        if (warp->products.pending.count)
            products_watch(warp, instruction);
        if (opcode->compute)
            compute_lanes(warp, instruction, lanes);
        else if (opcode->run)
            opcode->run(warp, instruction, lanes);
        else if (opcode->traits & EXITS)
            end_threads(warp, lanes);
    }
    if (warp->must_wait)
        return false;
    warp->block->counts.instructions++;
    Path done = *path;
    *path = warp->paths[--warp->path_count];
    add_path(warp, done.at + 1,
             opcode->traits & (JUMPS | EXITS) ? done.lanes & ~lanes : done.lanes);
    if (opcode->traits & JUMPS)
        add_path(warp, instruction->target, lanes);
    return true;
}

/* Until it ends or has to wait. Returns whether it did anything. */
static bool run_warp(Warp *warp)
{
    bool has_run = false;
    running.warp = warp;
    for (int i = 0; i < warp->path_count; i++)
        warp->paths[i].is_stalled = false;
    for (Path *path; (path = deepest_path(warp));)
        if (step(warp, path))
            has_run = true;
        else
            path->is_stalled = true;
    return has_run;
}

/* Blocks */

static void start_warp(Warp *warp, const Launch *launch)
{
    Block *block = warp->block;
    int first = warp->number * LANES, count = block->threads - first;
    warp->live = (uint32_t)low_bits(UINT32_MAX, count < LANES ? count : LANES);
    for (int lane = 0; lane < LANES; lane++) {
        warp->registers[REGISTER_THREAD][lane] = (uint64_t)first + (uint64_t)lane;
        warp->registers[REGISTER_THREADS][lane] = (uint64_t)block->threads;
        warp->registers[REGISTER_BLOCK][lane] = (uint64_t)block->number;
        warp->registers[REGISTER_BLOCKS][lane] = (uint64_t)launch->blocks;
        warp->registers[REGISTER_LANE][lane] = (uint64_t)lane;
    }
    memset(warp->local, POISON, (size_t)block->function->local_bytes * LANES);
    for (int i = 0; i < COUNT_OF(warp->clock.seen); i++)
        warp->clock.seen[i] = warp->clock.fenced[i % MOST_WARPS] = block->now;
    warp->has_fenced_registers = false;
    add_path(warp, 0, warp->live);
}

static void run_block(Block *block, const Launch *launch)
{
    memset(block->shared, POISON, block->shared_bytes);
    block->live_warps = block->warp_count;
    block->mbarrier_count = 0;
    for (int i = 0; i < block->warp_count; i++)
        start_warp(&block->warps[i], launch);
    block->now++;
    for (bool has_run = true; has_run;) {
        uint32_t before = block->now;
        has_run = false;
        for (int i = 0; i < block->warp_count; i++)
            has_run |= run_warp(&block->warps[i]);
        has_run |= block->now != before;
    }
    for (int i = 0; i < block->warp_count; i++)
        if ((running.warp = &block->warps[i])->live)
            fault("it waits for ever");
    mbarriers_check_end(block);
}

/* Registers come from calloc, since a launch may never touch most of them. */
static Block *block_create(const Launch *launch)
{
    Arena *arena = arena_create();
    const Function *function = launch->function;
    Block *block = NEW(arena, Block);
    block->arena = arena;
    block->function = function;
    block->threads = launch->threads;
    block->warp_count = (launch->threads + LANES - 1) / LANES;
    block->shared_bytes = (uint32_t)launch->shared_bytes;
    block->parameters = arena_alloc(arena, (size_t)function->parameter_bytes);
    EACH (parameter, function->parameters)
        memcpy(block->parameters + parameter.offset, launch->parameters[parameter_at],
               (size_t)parameter.bytes);
    block->warps = NEW_ARRAY(arena, Warp, block->warp_count);
    for (int i = 0; i < block->warp_count; i++)
        block->warps[i] =
            (Warp){block, i, calloc((size_t)function->register_count, sizeof(Row)),
                   arena_alloc(arena, (size_t)function->local_bytes * LANES),
                   .product_groups = NEW_ARRAY(arena, uint32_t, function->register_count)};
    shared_open(block);
    return block;
}

static bool run_blocks(Block *block, const Launch *launch)
{
    if (setjmp(running.ended))
        return false;
    for (; block->number < launch->blocks; block->number++)
        run_block(block, launch);
    return true;
}

bool launch_run(const Launch *launch, Counts *counts, char *fault, size_t fault_bytes)
{
    running.fault = fault;
    running.fault_bytes = fault_bytes;
    Block *block = block_create(launch);
    bool is_sound = run_blocks(block, launch);
    *counts = block->counts;
    for (int i = 0; i < block->warp_count; i++)
        free(block->warps[i].registers);
    shared_close(block);
    arena_destroy(block->arena);
    return is_sound;
}
