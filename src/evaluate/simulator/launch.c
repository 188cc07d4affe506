/* Launches. Blocks run one after another. Each thread of a block runs by itself until it reaches a
 * step that its warp, warp group or block takes together, and that step runs once all are there. */
#include "dialects/tiny/arithmetic.h"
#include "evaluate/simulator/device.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const int team_sizes[] = {[SCOPE_THREAD] = 1,
                                 [SCOPE_WARP] = WARP_THREADS,
                                 [SCOPE_GROUP] = GROUP_THREADS,
                                 [SCOPE_BLOCK] = MAX_BLOCK_THREADS};

static bool report_divergence(SimulatedThread *one, SimulatedThread *other)
{
    if (!one->waiting || (other->waiting && other->waiting->scope < one->waiting->scope))
        return report_divergence(other, one);
    return thread_fault(one, one->waiting->op, "is reached by thread %d, while thread %d %s",
                        one->number, other->number,
                        other->waiting ? "waits somewhere else" : "has ended");
}

/* Runs a team until all of it has ended, or waits at one step for a larger team. */
static bool team_run(SimulatedThread *threads, int count, SyncScope scope)
{
    if (scope == SCOPE_THREAD)
        return threads->waiting || thread_resume(threads, 0);
    int part = team_sizes[scope - 1];
    for (;;) {
        for (int first = 0; first < count; first += part)
            if (!team_run(threads + first, count - first < part ? count - first : part, scope - 1))
                return false;
        DecodedOp *step = threads->waiting;
        for (int i = part; i < count; i += part)
            if (threads[i].waiting != step)
                return report_divergence(threads, &threads[i]);
        if (!step || step->scope > scope)
            return true;
        if (count < team_sizes[scope] && scope != SCOPE_BLOCK && step->op->def != GPU(shuffle))
            return thread_fault(threads, step->op, "needs %d threads, and has only %d",
                                team_sizes[scope], count);
        if (!step->run(threads, step))
            return false;
        for (int i = 0; i < count; i++)
            threads[i].waiting = NULL;
    }
}

static bool block_of_threads_run(Launch *launch, const SimulatedThread *host, const DecodedOp *step)
{
    Allocation *shared = &launch->shared;
    memset(shared->defined, 0, (size_t)shared->size);
    memset(shared->shadows, 0, sizeof(Shadow) * (size_t)shared->size);
    launch->block_epoch = ++host->machine->epoch;
    for (int i = 0; i < launch->thread_count; i++) {
        SimulatedThread *thread = &launch->threads[i];
        EACH (coordinate, step->op->regions[0]->arguments)
            *value_cells(thread, coordinate) = *value_cells(host, coordinate);
        thread->copies.spans.count = thread->products.spans.count = 0;
        thread_enter(thread, step->blocks, NULL);
    }
    launch->signals.count = 0;
    if (!team_run(launch->threads, launch->thread_count, SCOPE_BLOCK))
        return false;
    EACH (signal, launch->signals)
        if (signal.copies.spans.count)
            return thread_fault(launch->threads, step->op,
                                "has a block that ends while a box is being copied: a wait is "
                                "missing");
    return true;
}

static bool grid_run(Launch *launch, SimulatedThread *host, const DecodedOp *step, Cell *cells)
{
    size_t cell_count = host->machine->cell_count;
    for (int i = 0; i < launch->thread_count; i++) {
        launch->threads[i] = (SimulatedThread){.machine = host->machine,
                                               .launch = launch,
                                               .number = i,
                                               .cells = cells + cell_count * (size_t)i,
                                               .spare = host->spare};
        memcpy(launch->threads[i].cells, host->cells, sizeof(Cell) * cell_count);
    }
    bool goes_on = block_of_threads_run(launch, host, step);
    while (goes_on && grid_advance(host, step->op))
        goes_on = block_of_threads_run(launch, host, step);
    for (int i = 0; i < launch->thread_count; i++)
        memory_release(&launch->threads[i], 0);
    return goes_on;
}

bool step_launch(SimulatedThread *host, DecodedOp *step)
{
    bool is_empty = false;
    if (!grid_start(host, step->op, &is_empty))
        return false;
    if (is_empty)
        return true;
    Simulator *machine = host->machine;
    size_t threads = (size_t)op_int(step->op, "threads", 1);
    size_t bytes = (size_t)op_int(step->op, "shared", 0);
    Launch launch = {.threads = calloc(threads, sizeof(SimulatedThread)),
                     .thread_count = (int)threads,
                     .first_epoch = machine->epoch + 1,
                     .shared = {.name = "shared memory",
                                .bytes = calloc(bytes + 1, 1),
                                .defined = calloc(bytes + 1, 1),
                                .shadows = calloc(bytes + 1, sizeof(Shadow)),
                                .size = (int64_t)bytes}};
    Cell *cells = calloc(threads * machine->cell_count + 1, sizeof(Cell));
    Allocation *shared = &launch.shared;
    bool goes_on = launch.threads && cells && shared->bytes && shared->defined && shared->shadows
                       ? grid_run(&launch, host, step, cells)
                       : thread_fault(host, step->op, "is too large to simulate");
    free(cells);
    free(launch.threads);
    memory_free(shared);
    return goes_on;
}

bool step_thread(SimulatedThread *thread, DecodedOp *step)
{
    *value_cells(thread, step->op->results[0]) = (Cell){.scalar.i = thread->number};
    return true;
}

bool step_shared(SimulatedThread *thread, DecodedOp *step)
{
    *value_address(thread, step->op->results[0]) =
        (Address){.memory = &thread->launch->shared, .offset = op_int(step->op, "offset", 0)};
    return true;
}

bool step_barrier(SimulatedThread *threads, DecodedOp *step)
{
    (void)step;
    threads->machine->epoch++;
    for (int i = 0; i < threads->launch->thread_count; i++)
        threads[i].published = threads[i].publications;
    return true;
}

bool step_extreme(SimulatedThread *thread, DecodedOp *step)
{
    const Op *op = step->op;
    Cell a = *value_cells(thread, op->operands[0]), b = *value_cells(thread, op->operands[1]);
    bool a_is_less = a.scalar.f < b.scalar.f || (a.scalar.f == b.scalar.f && signbit(a.scalar.f));
    bool takes_b =
        isnan(a.scalar.f) || (!isnan(b.scalar.f) && a_is_less == (op_combine(op) == COMBINE_MAX));
    *value_cells(thread, op->results[0]) =
        (Cell){takes_b ? b.scalar : a.scalar, a.undefined || b.undefined};
    return true;
}

bool step_warp_shuffle(SimulatedThread *threads, DecodedOp *step)
{
    const Op *op = step->op;
    int count = threads->launch->thread_count - threads->number;
    for (int i = 0; i < count && i < WARP_THREADS; i++) {
        Cell lane = *value_cells(&threads[i], op->operands[1]);
        int from = (int)(lane.scalar.u % WARP_THREADS);
        *value_cells(&threads[i], op->results[0]) =
            lane.undefined || from >= count ? (Cell){.undefined = true}
                                            : *value_cells(&threads[from], op->operands[0]);
    }
    return true;
}
