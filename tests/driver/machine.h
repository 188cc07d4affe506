/* A card that runs one block at a time, and its warps in turn, each until it has to wait.
 *
 * Asynchronous work is done as soon as it is issued. What it touches is marked until the wait that
 * ends it, so a wait, fence or barrier that is missing is a fault whatever the order of the warps.
 */
#pragma once

#include "driver/ptx.h"

enum {
    MOST_WARPS = 32,
    MOST_MBARRIERS = 32,
    BARRIERS = 16,
    POISON = 0xcd /* fills memory that nothing has written */
};

#define EACH_LANE(lane, lanes)                                               \
    for (uint32_t lane##_left = (lanes), lane;                               \
         lane##_left && (lane = (uint32_t)__builtin_ctz(lane##_left), true); \
         lane##_left &= lane##_left - 1)

/* A vector clock. Its agents are the warps, and then the mbarriers, for the copies they count. */
typedef struct {
    uint32_t seen[MOST_WARPS + MOST_MBARRIERS]; /* each one's accesses up to then came before */
    uint32_t fenced[MOST_WARPS];                /* and these are visible to the async proxy */
} Clock;

typedef struct {
    uint32_t address, bytes;
    int lane;
    uint32_t group; /* counted from 0 in its thread */
} Transfer;

/* Asynchronous accesses of one kind to shared memory, which are committed and awaited in groups. */
typedef struct {
    VEC(Transfer) pending;
    uint32_t committed[LANES];
} Queue;

typedef struct {
    int arrived;
    uint32_t round;
    Clock gathered, passed;
} Barrier;

typedef struct {
    uint32_t address, initialised_at, copied_at, phase;
    int initialiser; /* a warp */
    bool is_valid;
    int64_t expected, pending, bytes;
    Clock gathered, passed;
} Mbarrier;

typedef struct {
    int64_t instructions; /* each counted once for a warp */
    int64_t sectors_read, sectors_written, bank_conflicts;
} Counts;

typedef struct Cell Cell;

typedef struct {
    Arena *arena;
    const Function *function;
    uint8_t *parameters;
    int number, threads, warp_count, live_warps;
    Warp *warps;
    uint8_t *shared;
    uint32_t shared_bytes;
    Cell *cells; /* the history of each byte of shared memory */
    uint32_t *read_at;
    uint32_t now;
    Barrier barriers[BARRIERS];
    Mbarrier mbarriers[MOST_MBARRIERS];
    int mbarrier_count;
    Counts counts;
} Block;

/* Threads of a warp that are at the same instruction. */
typedef struct {
    int at;
    uint32_t lanes;
    bool is_stalled;
} Path;

struct Warp {
    Block *block;
    int number;
    Row *registers;
    uint8_t *local;
    uint32_t live;
    Path paths[LANES];
    int path_count;
    const Instruction *instruction;
    bool must_wait;         /* set by an instruction that is to be tried again later */
    uint32_t awaited_round; /* of the barrier at which it has arrived; 0 if at none */
    Clock clock;
    Queue copies, stores, products;
    uint32_t *product_groups; /* for each register, how many groups must end before it is read */
    uint32_t ended_groups;
    bool has_fenced_registers;
};

static inline uint64_t *row_at(const Warp *warp, Slot slot)
{
    return slot >= 0 ? warp->registers[slot]
                     : (uint64_t *)warp->block->function->constants.items[~slot];
}

static inline uint64_t low_bits(uint64_t value, int bits)
{
    return (unsigned)bits < 64 ? value & (((uint64_t)1 << bits) - 1) : value;
}

static inline int type_bits(Type type)
{
    return type.bits << type.is_pair;
}

static inline bool type_is_float(Type type)
{
    return type.kind >= KIND_FLOAT;
}

static inline uint64_t type_extend(Type type, uint64_t value)
{
    int spare = -type_bits(type) & 63;
    return type.kind == KIND_SIGNED ? (uint64_t)((int64_t)(value << spare) >> spare)
                                    : value << spare >> spare;
}

/* block.c */

typedef struct {
    const Function *function;
    void **parameters;
    int blocks, threads, shared_bytes;
} Launch;

/* False after a fault, which is then described in `fault`. */
bool launch_run(const Launch *launch, Counts *counts, char *fault, size_t fault_bytes);
/* Ends the launch, naming the instruction that is running. */
_Noreturn void fault(const char *format, ...) PRINTF(1, 2);
/* An item of one of the running instruction's operands. */
uint64_t *operand_row(const Warp *warp, int operand, int item);
/* For an operand that is the same in all of these lanes. */
uint64_t operand_uniform(const Warp *warp, int operand, uint32_t lanes);

/* Each of these tables ends with an empty row. */
extern const Opcode control_opcodes[], integer_opcodes[], float_opcodes[], memory_opcodes[],
    warp_opcodes[], barrier_opcodes[], copy_opcodes[], matrix_opcodes[];

/* numbers.c */

typedef enum { TO_NEAREST, TO_ZERO, DOWNWARDS, UPWARDS } Rounding;

double float_value(Type type, uint64_t bits);
uint64_t float_bits(Type type, long double value, Rounding rounding);
long double round_whole(long double value, Rounding rounding);

/* floats.c, for the instructions that take both integers and floats. */
LaneFunction float_add, float_subtract, float_multiply, float_divide, float_negate, float_absolute,
    float_minimum, float_maximum, float_compare;

/* global.c */

typedef enum { READ, READ_ONLY, WRITE } GlobalAccess;

/* NULL if there is not so much. The module's own tables are on card -1. */
void *global_allocate(size_t bytes, int card);
bool global_free(void *memory);
/* -1 for the host's memory. */
int global_card(const void *memory);
bool global_holds(const void *memory, size_t bytes);
void global_begin_launch(int card, bool reaches_host);
/* Faults unless the launch may do this. */
uint8_t *global_access(uint64_t address, uint32_t bytes, GlobalAccess access);

/* memory.c */

typedef enum { SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_PARAM, SPACE_GENERIC } Space;

/* Of one of the running instruction's operands. Faults unless it is a multiple of `alignment`. */
uint64_t operand_address(const Warp *warp, int operand, int lane, Space space, uint32_t alignment);
/* Two values, joined as an atomic or a reduction says. */
uint64_t combined(const Instruction *instruction, uint64_t a, uint64_t b);
/* Memory in the launch's parameters or global memory, by its generic address. */
const uint8_t *constant_access(const Warp *warp, uint64_t address, uint32_t bytes);

/* shared.c: each access faults if it is out of bounds, or races with another warp's. */

void shared_open(Block *block);
void shared_close(Block *block);
const uint8_t *shared_read(Warp *warp, uint32_t address, uint32_t bytes);
void shared_write(Warp *warp, uint32_t address, const void *data, uint32_t bytes);
uint8_t *shared_update(Warp *warp, uint32_t address, uint32_t bytes);
/* A read through the async proxy, which lasts until its group in the queue is awaited. */
const uint8_t *shared_read_async(Warp *warp, Queue *queue, int lane, uint32_t address,
                                 uint32_t bytes);
/* A write by cp.async, which lasts likewise. */
void shared_write_async(Warp *warp, int lane, uint32_t address, const void *data, uint32_t bytes);
/* A write that only those who wait for the mbarrier may see. */
void shared_write_bulk(Warp *warp, Mbarrier *mbarrier, uint32_t address, const void *data,
                       uint32_t bytes);
void queue_commit(Queue *queue, uint32_t lanes);
/* Ends all but each lane's latest `left` groups. */
void queue_wait(Warp *warp, Queue *queue, uint32_t lanes, uint32_t left);
/* Where a swizzle of this width in bytes, or 0 for none, puts an address. */
uint32_t swizzled(uint32_t address, uint32_t width);

/* barriers.c */

/* The one that an operand names, for a bulk copy to count its bytes on. */
Mbarrier *mbarrier_for_copy(Warp *warp, int operand, int lane);
void mbarrier_count_bytes(Block *block, Mbarrier *mbarrier, uint32_t bytes);
/* Faults if the block has ended with a bulk copy that nobody awaited. */
void mbarriers_check_end(const Block *block);

/* counts.c: of one access by these lanes, of `bytes` each. */

int count_sectors(const uint64_t *addresses, uint32_t lanes);
int count_bank_conflicts(const uint64_t *addresses, uint32_t lanes, uint32_t bytes);

/* copies.c */

enum { MAP_RANK = 5, MAP_SIGNATURE = 0x70616d74 };

/* What cuTensorMapEncodeTiled leaves in its 128 bytes. */
typedef struct {
    uint32_t signature, rank, element_bytes, swizzle;
    uint64_t array;
    uint64_t strides[MAP_RANK]; /* in bytes, the fastest first */
    uint32_t extents[MAP_RANK], box[MAP_RANK];
} TensorMap;

/* matrix.c: for any other instruction, faults if it uses a sum that a wgmma is still making. */
void products_watch(Warp *warp, const Instruction *instruction);
