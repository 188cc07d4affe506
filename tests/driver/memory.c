/* Loads, stores and atomics, in each state space. */
#include "driver/machine.h"

#include <inttypes.h>
#include <string.h>

/* A generic address has its space in its top bits. */
enum { SPACE_SHIFT = 60, WIDEST_ACCESS = 32 };

static Space space_of(const Instruction *instruction)
{
    return HAS(instruction, global)   ? SPACE_GLOBAL
           : HAS(instruction, shared) ? SPACE_SHARED
           : HAS(instruction, local)  ? SPACE_LOCAL
           : HAS(instruction, param)  ? SPACE_PARAM
                                      : SPACE_GENERIC;
}

static uint64_t convert_address(const Instruction *instruction, const uint64_t *sources)
{
    uint64_t window = (uint64_t)space_of(instruction) << SPACE_SHIFT;
    return HAS(instruction, to) ? sources[0] - window : sources[0] + window;
}

uint64_t operand_address(const Warp *warp, int operand, int lane, Space space, uint32_t alignment)
{
    const Instruction *instruction = warp->instruction;
    if (operand >= instruction->operand_count || !instruction->operands[operand].is_address)
        fault("operand %d is not an address", operand + 1);
    const Operand *given = &instruction->operands[operand];
    uint64_t address = row_at(warp, given->base)[lane] + (uint64_t)given->offset;
    if (address % alignment)
        fault("the address %#" PRIx64 " is not a multiple of %u", address, alignment);
    return space == SPACE_SHARED ? (uint32_t)address : address;
}

typedef struct {
    Space space;
    uint64_t address;
} Place;

static Place place_of(Space space, uint64_t address)
{
    if (space != SPACE_GENERIC)
        return (Place){space, address};
    space = address >> SPACE_SHIFT < SPACE_GENERIC ? (Space)(address >> SPACE_SHIFT) : SPACE_GLOBAL;
    return (Place){space, address - ((uint64_t)space << SPACE_SHIFT)};
}

/* In any space but shared memory. */
static uint8_t *memory_at(const Warp *warp, int lane, Place place, uint32_t bytes,
                          GlobalAccess access)
{
    const Function *function = warp->block->function;
    if (place.space == SPACE_GLOBAL)
        return global_access(place.address, bytes, access);
    bool is_local = place.space == SPACE_LOCAL;
    uint64_t limit = (uint64_t)(is_local ? function->local_bytes : function->parameter_bytes);
    if (place.address > limit || bytes > limit - place.address || (!is_local && access == WRITE))
        fault("the address %#" PRIx64 " is out of bounds", place.address);
    return (is_local ? warp->local + limit * (uint64_t)lane : warp->block->parameters) +
           place.address;
}

const uint8_t *constant_access(const Warp *warp, uint64_t address, uint32_t bytes)
{
    Place place = place_of(SPACE_GENERIC, address);
    if (place.space != SPACE_GLOBAL && place.space != SPACE_PARAM)
        fault("a tensor map must be in global memory, or stay in its parameter");
    return memory_at(warp, 0, place, bytes, READ);
}

/* Finds where each lane goes, and counts what that costs. */
static void find_places(Warp *warp, int operand, uint32_t lanes, uint32_t bytes, bool writes,
                        Place *places)
{
    Space space = space_of(warp->instruction);
    uint32_t by_space[SPACE_GENERIC] = {0};
    Row addresses;
    if (bytes > WIDEST_ACCESS)
        fault("it moves too much at once");
    EACH_LANE (lane, lanes) {
        places[lane] = place_of(space, operand_address(warp, operand, (int)lane, space, bytes));
        addresses[lane] = places[lane].address;
        by_space[places[lane].space] |= 1U << lane;
    }
    Counts *counts = &warp->block->counts;
    *(writes ? &counts->sectors_written : &counts->sectors_read) +=
        count_sectors(addresses, by_space[SPACE_GLOBAL]);
    counts->bank_conflicts += count_bank_conflicts(addresses, by_space[SPACE_SHARED], bytes);
}

static void run_load(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    int count = instruction->operands[0].items.count, each = type_bits(instruction->type) / 8;
    uint32_t bytes = (uint32_t)(count * each);
    Place places[LANES];
    find_places(warp, 1, lanes, bytes, false, places);
    EACH_LANE (lane, lanes) {
        const uint8_t *data = places[lane].space == SPACE_SHARED
                                  ? shared_read(warp, places[lane].address, bytes)
                                  : memory_at(warp, (int)lane, places[lane], bytes,
                                              HAS(instruction, nc) ? READ_ONLY : READ);
        for (int i = 0; i < count; i++) {
            uint64_t value = 0;
            memcpy(&value, data + i * each, (size_t)each);
            operand_row(warp, 0, i)[lane] = type_extend(instruction->type, value);
        }
    }
}

static void run_store(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    int count = instruction->operands[1].items.count, each = type_bits(instruction->type) / 8;
    uint32_t bytes = (uint32_t)(count * each);
    Place places[LANES];
    find_places(warp, 0, lanes, bytes, true, places);
    EACH_LANE (lane, lanes) {
        uint8_t data[WIDEST_ACCESS];
        for (int i = 0; i < count; i++)
            memcpy(data + i * each, &operand_row(warp, 1, i)[lane], (size_t)each);
        if (places[lane].space == SPACE_SHARED)
            shared_write(warp, places[lane].address, data, bytes);
        else
            memcpy(memory_at(warp, (int)lane, places[lane], bytes, WRITE), data, bytes);
    }
}

uint64_t combined(const Instruction *instruction, uint64_t a, uint64_t b)
{
    Type type = instruction->type;
    if (type_is_float(type)) {
        if (!HAS(instruction, add))
            fault("floats can only be added");
        return float_add(instruction, (uint64_t[]){a, b, 0});
    }
    a = type_extend(type, a);
    b = type_extend(type, b);
    bool is_less = type.kind == KIND_SIGNED ? (int64_t)a < (int64_t)b : a < b;
    return HAS(instruction, add)              ? a + b
           : HAS(instruction, and)            ? a & b
           : HAS(instruction, or)             ? a | b
           : HAS(instruction, xor)            ? a ^ b
           : HAS(instruction, exch)           ? b
           : HAS(instruction, min) == is_less ? a
                                              : b;
}

/* atom, and red, which has no result. In global memory, sums of f32 flush subnormals. */
static void run_atomic(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    int at = instruction->opcode->traits & NO_RESULT ? 0 : 1;
    uint32_t bytes = (uint32_t)type_bits(instruction->type) / 8;
    Place places[LANES];
    find_places(warp, at, lanes, bytes, true, places);
    EACH_LANE (lane, lanes) {
        bool is_shared = places[lane].space == SPACE_SHARED;
        uint8_t *memory = is_shared ? shared_update(warp, places[lane].address, bytes)
                                    : memory_at(warp, (int)lane, places[lane], bytes, WRITE);
        Instruction operation = *instruction;
        operation.modifiers |= (uint64_t)(!is_shared && operation.type.bits == 32) << MODIFIER_ftz;
        uint64_t old = 0, given = low_bits(operand_row(warp, at + 1, 0)[lane], 8 * (int)bytes);
        memcpy(&old, memory, bytes);
        uint64_t fresh = !HAS(instruction, cas) ? combined(&operation, old, given)
                         : old == given         ? operand_row(warp, at + 2, 0)[lane]
                                                : old;
        memcpy(memory, &fresh, bytes);
        if (at)
            operand_row(warp, 0, 0)[lane] = type_extend(instruction->type, old);
    }
}

#define SPACES "global shared shared::cta local "
#define ORDERS "weak volatile relaxed acquire release acq_rel cta gpu sys "
#define HINTS "ca cg cs lu cv wb wt L1::no_allocate L1::evict_first L1::evict_last L2::#B "
#define ATOMICS "add min max and or xor noftz"

const Opcode memory_opcodes[] = {
    {"cvta", SPACES "param to", convert_address},
    {"ld", SPACES ORDERS HINTS "param nc v#", .run = run_load},
    {"st", SPACES ORDERS HINTS "v#", .run = run_store, .traits = NO_RESULT},
    {"atom", SPACES ORDERS ATOMICS " cas exch", .run = run_atomic},
    {"red", SPACES ORDERS ATOMICS, .run = run_atomic, .traits = NO_RESULT},
    {"prefetch", "global L1 L2 tensormap", .traits = NO_RESULT},
    {0},
};
