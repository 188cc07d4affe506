/* Instructions by which a warp's threads share registers. */
#include "driver/machine.h"

#include <string.h>

/* The fourth operand holds a mask that cuts the warp into segments, and the last lane of one. */
static void run_shuffle(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    Row given;
    memcpy(given, operand_row(warp, 1, 0), sizeof given);
    EACH_LANE (lane, lanes) {
        int own = (int)lane, b = operand_row(warp, 2, 0)[lane] & 31;
        uint64_t c = operand_row(warp, 3, 0)[lane];
        int segment = c >> 8 & 31, first = own & segment, last = first | (c & 31 & ~segment);
        int from = HAS(instruction, up)     ? own - b
                   : HAS(instruction, down) ? own + b
                   : HAS(instruction, bfly) ? own ^ b
                                            : first | (b & ~segment);
        bool in_range = HAS(instruction, up) ? from >= last : from <= last;
        from = in_range ? from : own;
        operand_row(warp, 0, 0)[lane] = lanes >> from & 1 ? (uint32_t)given[from] : POISON;
        if (instruction->operands[0].items.count > 1)
            operand_row(warp, 0, 1)[lane] = in_range;
    }
}

static void give_to_all(Warp *warp, uint32_t lanes, uint64_t value)
{
    EACH_LANE (lane, lanes)
        operand_row(warp, 0, 0)[lane] = value;
}

static void run_vote(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    uint32_t ayes = 0;
    EACH_LANE (lane, lanes)
        ayes |= (uint32_t)(operand_row(warp, 1, 0)[lane] & 1) << lane;
    give_to_all(warp, lanes,
                HAS(instruction, ballot) ? ayes
                : HAS(instruction, all)  ? ayes == lanes
                                         : ayes != 0);
}

static void run_reduce(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    const uint64_t *row = operand_row(warp, 1, 0);
    uint64_t total = row[__builtin_ctz(lanes)];
    EACH_LANE (lane, lanes & (lanes - 1))
        total = combined(instruction, total, row[lane]);
    give_to_all(warp, lanes, total);
}

static void run_elect(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    (void)instruction;
    uint32_t leader = (uint32_t)__builtin_ctz(lanes);
    give_to_all(warp, lanes, leader);
    EACH_LANE (lane, lanes)
        operand_row(warp, 0, 1)[lane] = lane == leader;
}

const Opcode warp_opcodes[] = {
    {"shfl.sync", "idx up down bfly", .run = run_shuffle, .traits = MEMBERS},
    {"vote.sync", "all any ballot", .run = run_vote, .traits = MEMBERS},
    {"redux.sync", "add min max and or xor", .run = run_reduce, .traits = MEMBERS},
    {"elect.sync", "", .run = run_elect, .traits = MEMBERS | SM_90A},
    {"bar.warp.sync", "", .traits = MEMBERS | NO_RESULT},
    {0},
};
