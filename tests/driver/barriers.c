/* Barriers, mbarriers and fences, each of which puts some accesses before others. */
#include "driver/machine.h"

#include <string.h>

enum { MBARRIER_BYTES = 8, MOST_MBARRIER_COUNT = (1 << 20) - 1 };

static void join(Clock *into, const Clock *other)
{
    for (int i = 0; i < COUNT_OF(into->seen); i++)
        into->seen[i] = into->seen[i] > other->seen[i] ? into->seen[i] : other->seen[i];
    for (int i = 0; i < COUNT_OF(into->fenced); i++)
        into->fenced[i] = into->fenced[i] > other->fenced[i] ? into->fenced[i] : other->fenced[i];
}

/* Sets what the warp has done apart from what it will do. */
static void tick(Warp *warp)
{
    warp->clock.seen[warp->number] = warp->block->now++;
}

static void run_proxy_fence(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)instruction, (void)lanes;
    tick(warp);
    for (int i = 0; i < MOST_WARPS; i++)
        warp->clock.fenced[i] = warp->clock.seen[i];
}

/* With no count, it is for all the warps that have not ended. */
static void run_barrier(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    Block *block = warp->block;
    uint32_t number = (uint32_t)operand_uniform(warp, 0, lanes);
    if (number >= BARRIERS)
        fault("there is no barrier %u", number);
    Barrier *barrier = &block->barriers[number];
    if (!warp->awaited_round) {
        tick(warp);
        join(&barrier->gathered, &warp->clock);
        barrier->arrived++;
        warp->awaited_round = barrier->round + 1;
    }
    int expected = instruction->operand_count > 1 ? (int)operand_uniform(warp, 1, lanes) / LANES
                                                  : block->live_warps;
    if (barrier->round < warp->awaited_round && barrier->arrived >= expected)
        *barrier = (Barrier){.round = barrier->round + 1, .passed = barrier->gathered};
    warp->must_wait = !HAS(instruction, arrive) && barrier->round < warp->awaited_round;
    if (warp->must_wait)
        return;
    warp->awaited_round = 0;
    if (!HAS(instruction, arrive))
        join(&warp->clock, &barrier->passed);
}

/* Mbarriers */

/* An address that the block has not used for one before gets one that is not valid. */
static Mbarrier *mbarrier_at(Warp *warp, int operand, int lane)
{
    Block *block = warp->block;
    uint32_t address = operand_address(warp, operand, lane, SPACE_SHARED, MBARRIER_BYTES);
    for (int i = 0; i < block->mbarrier_count; i++)
        if (block->mbarriers[i].address == address)
            return &block->mbarriers[i];
    if (block->mbarrier_count == MOST_MBARRIERS)
        fault("the tests' driver has only %d mbarriers for a block", MOST_MBARRIERS);
    block->mbarriers[block->mbarrier_count] = (Mbarrier){address};
    return &block->mbarriers[block->mbarrier_count++];
}

/* Its state is kept apart. To read its bytes shows whether anything races with mbarrier.init, or
 * has overwritten them. */
static const uint64_t MBARRIER_MARK = 0x726569727261626d;

static Mbarrier *valid_mbarrier(Warp *warp, int operand, int lane)
{
    Mbarrier *mbarrier = mbarrier_at(warp, operand, lane);
    const uint8_t *bytes = shared_read(warp, mbarrier->address, MBARRIER_BYTES);
    if (!mbarrier->is_valid || memcmp(bytes, &MBARRIER_MARK, MBARRIER_BYTES) != 0)
        fault("no mbarrier is there");
    return mbarrier;
}

static void run_initialise(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)instruction;
    EACH_LANE (lane, lanes) {
        Mbarrier *mbarrier = mbarrier_at(warp, 0, (int)lane);
        uint32_t count = (uint32_t)operand_row(warp, 1, 0)[lane];
        if (count < 1 || count > MOST_MBARRIER_COUNT)
            fault("an mbarrier cannot count to %u", count);
        shared_write(warp, mbarrier->address, &MBARRIER_MARK, MBARRIER_BYTES);
        *mbarrier = (Mbarrier){mbarrier->address,
                               .initialised_at = warp->block->now,
                               .copied_at = mbarrier->copied_at,
                               .initialiser = warp->number,
                               .is_valid = true,
                               .expected = count,
                               .pending = count};
    }
}

static void run_invalidate(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)instruction;
    EACH_LANE (lane, lanes) {
        Mbarrier *mbarrier = valid_mbarrier(warp, 0, (int)lane);
        shared_write(warp, mbarrier->address, &(uint64_t){0}, MBARRIER_BYTES);
        mbarrier->is_valid = false;
    }
}

static void end_phase_if_due(Mbarrier *mbarrier)
{
    if (mbarrier->pending || mbarrier->bytes)
        return;
    mbarrier->phase++;
    mbarrier->pending = mbarrier->expected;
    mbarrier->passed = mbarrier->gathered;
}

/* Its third operand counts bytes with .expect_tx, and else arrivals. */
static void run_arrive(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    EACH_LANE (lane, lanes) {
        Mbarrier *mbarrier = valid_mbarrier(warp, 1, (int)lane);
        uint32_t count =
            instruction->operand_count > 2 ? (uint32_t)operand_row(warp, 2, 0)[lane] : 1;
        tick(warp);
        join(&mbarrier->gathered, &warp->clock);
        operand_row(warp, 0, 0)[lane] = mbarrier->phase;
        mbarrier->bytes += HAS(instruction, expect_tx) ? count : 0;
        mbarrier->pending -= HAS(instruction, expect_tx) ? 1 : count;
        if (mbarrier->pending < 0)
            fault("more threads arrive than the mbarrier's phase expects");
        end_phase_if_due(mbarrier);
    }
}

static void run_expect(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)instruction;
    EACH_LANE (lane, lanes)
        valid_mbarrier(warp, 0, (int)lane)->bytes += (uint32_t)operand_row(warp, 1, 0)[lane];
}

/* It may suspend the thread for as long as the card likes, and here does until it can say yes. */
static void run_try_wait(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)instruction;
    EACH_LANE (lane, lanes)
        warp->must_wait |=
            !((valid_mbarrier(warp, 1, (int)lane)->phase ^ operand_row(warp, 2, 0)[lane]) & 1);
    EACH_LANE (lane, warp->must_wait ? 0 : lanes) {
        join(&warp->clock, &mbarrier_at(warp, 1, (int)lane)->passed);
        operand_row(warp, 0, 0)[lane] = true;
    }
}

Mbarrier *mbarrier_for_copy(Warp *warp, int operand, int lane)
{
    Mbarrier *mbarrier = valid_mbarrier(warp, operand, lane);
    if (warp->clock.fenced[mbarrier->initialiser] < mbarrier->initialised_at)
        fault("the mbarrier was initialised with no fence.proxy.async since");
    return mbarrier;
}

void mbarrier_count_bytes(Block *block, Mbarrier *mbarrier, uint32_t bytes)
{
    mbarrier->copied_at = block->now++;
    mbarrier->gathered.seen[MOST_WARPS + (mbarrier - block->mbarriers)] = mbarrier->copied_at;
    mbarrier->bytes -= bytes;
    end_phase_if_due(mbarrier);
}

void mbarriers_check_end(const Block *block)
{
    for (int i = 0; i < block->mbarrier_count; i++) {
        bool is_awaited = false;
        for (const Warp *warp = block->warps; warp < block->warps + block->warp_count; warp++)
            is_awaited |= warp->clock.seen[MOST_WARPS + i] >= block->mbarriers[i].copied_at;
        if (!is_awaited)
            fault("the block ends while a bulk copy may still be writing its shared memory");
    }
}

#define MBARRIERS "shared shared::cta release acquire cta "

/* Every access is at once visible to all here, so the ordinary fences have nothing to do. */
const Opcode barrier_opcodes[] = {
    {"bar", "cta sync arrive", .run = run_barrier, .traits = ALIGNED | NO_RESULT},
    {"barrier", "cta sync arrive aligned", .run = run_barrier, .traits = ALIGNED | NO_RESULT},
    {"membar", "cta gl sys"},
    {"fence", "sc acq_rel cta gpu sys"},
    {"fence.proxy.async", "shared::cta", .run = run_proxy_fence, .traits = SM_90A},
    {"mbarrier.init", MBARRIERS, .run = run_initialise, .traits = NO_RESULT},
    {"mbarrier.inval", MBARRIERS, .run = run_invalidate, .traits = NO_RESULT},
    {"mbarrier.arrive", MBARRIERS "expect_tx", .run = run_arrive},
    {"mbarrier.expect_tx", MBARRIERS "relaxed", .run = run_expect, .traits = SM_90A | NO_RESULT},
    {"mbarrier.try_wait.parity", MBARRIERS, .run = run_try_wait, .traits = SM_90A},
    {0},
};
