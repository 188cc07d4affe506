/* Asynchronous copies: cp.async, and the boxes that the tensor memory accelerator loads and stores.
 */
#include "driver/machine.h"

#include <string.h>

enum { CHUNK = 16, SECTOR = 32, BOX_ALIGNMENT = 128, MAP_ALIGNMENT = 64 };

/* A fourth operand says how many of the bytes to read, and the rest are zeros. */
static void run_copy(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    uint32_t bytes = (uint32_t)operand_uniform(warp, 2, lanes), readers = 0;
    Row to, from;
    if (bytes != CHUNK && (strstr(instruction->mnemonic, ".cg") || (bytes != 4 && bytes != 8)))
        fault("it cannot copy %u bytes", bytes);
    EACH_LANE (lane, lanes) {
        uint32_t read =
            instruction->operand_count > 3 ? (uint32_t)operand_row(warp, 3, 0)[lane] : bytes;
        uint8_t data[CHUNK] = {0};
        if (read > bytes)
            fault("it reads %u bytes of %u", read, bytes);
        to[lane] = operand_address(warp, 0, (int)lane, SPACE_SHARED, bytes);
        from[lane] = operand_address(warp, 1, (int)lane, SPACE_GLOBAL, read ? bytes : 1);
        if (read)
            memcpy(data, global_access(from[lane], read, READ), read);
        readers |= (uint32_t)(read > 0) << lane;
        shared_write_async(warp, (int)lane, to[lane], data, bytes);
    }
    warp->block->counts.sectors_read += count_sectors(from, readers);
    warp->block->counts.bank_conflicts += count_bank_conflicts(to, lanes, bytes);
}

static Queue *queue_of(Warp *warp, const Instruction *instruction)
{
    return instruction->opcode->traits & SM_90A ? &warp->stores : &warp->copies;
}

static void run_commit(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    queue_commit(queue_of(warp, instruction), lanes);
}

static void run_wait(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    queue_wait(warp, queue_of(warp, instruction), lanes, (uint32_t)operand_uniform(warp, 0, lanes));
}

static void run_wait_all(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    run_commit(warp, instruction, lanes);
    queue_wait(warp, &warp->copies, lanes, 0);
}

/* Boxes */

typedef struct {
    TensorMap map;
    int64_t corner[MAP_RANK];
    uint32_t start, bytes; /* in shared memory */
} Box;

static Box box_of(const Warp *warp, int tensor, int shared, int lane)
{
    Box box = {.start = operand_address(warp, shared, lane, SPACE_SHARED, BOX_ALIGNMENT)};
    uint64_t address = operand_address(warp, tensor, lane, SPACE_GENERIC, MAP_ALIGNMENT);
    memcpy(&box.map, constant_access(warp, address, sizeof box.map), sizeof box.map);
    if (box.map.signature != MAP_SIGNATURE)
        fault("its tensor map was never made");
    if ((int)box.map.rank != warp->instruction->operands[tensor].items.count)
        fault("its tensor map has %u dimensions", box.map.rank);
    box.bytes = box.map.element_bytes;
    for (uint32_t i = 0; i < box.map.rank; i++) {
        box.corner[i] = (int32_t)operand_row(warp, tensor, (int)i)[lane];
        box.bytes *= box.map.box[i];
    }
    if (box.corner[0] * box.map.element_bytes % CHUNK)
        fault("the box's rows do not start on 16 bytes");
    return box;
}

/* Sixteen bytes of a box. */
typedef struct {
    uint32_t shared;
    uint64_t global;
    uint32_t inside; /* how many of them the tensor has */
    bool opens_sector;
} Chunk;

/* In shared memory a row of a swizzled box takes the swizzle's whole width. */
static Chunk chunk_at(const Box *box, uint32_t offset)
{
    const TensorMap *map = &box->map;
    uint32_t row_bytes = map->box[0] * map->element_bytes;
    uint32_t row = offset / row_bytes, column = offset % row_bytes;
    uint32_t shared = box->start + row * (map->swizzle ? map->swizzle : row_bytes) + column;
    int64_t first = box->corner[0] * map->element_bytes + column;
    int64_t left = first < 0 ? 0 : (int64_t)map->extents[0] * map->element_bytes - first;
    uint64_t global = map->array + (uint64_t)first;
    for (uint32_t i = 1; i < map->rank; row /= map->box[i++]) {
        int64_t coordinate = box->corner[i] + row % map->box[i];
        left = coordinate >= 0 && coordinate < map->extents[i] ? left : 0;
        global += (uint64_t)coordinate * map->strides[i];
    }
    uint32_t inside = left < 0 ? 0 : left < CHUNK ? (uint32_t)left : CHUNK;
    return (Chunk){swizzled(shared, map->swizzle), global, inside,
                   inside && (column == 0 || global % SECTOR == 0)};
}

/* What lies outside the tensor is loaded as zeros, and counts all the same. */
static void load_box(Warp *warp, int lane)
{
    Box box = box_of(warp, 1, 0, lane);
    Mbarrier *mbarrier = mbarrier_for_copy(warp, 2, lane);
    for (uint32_t offset = 0; offset < box.bytes; offset += CHUNK) {
        Chunk chunk = chunk_at(&box, offset);
        uint8_t data[CHUNK] = {0};
        if (chunk.inside)
            memcpy(data, global_access(chunk.global, chunk.inside, READ), chunk.inside);
        shared_write_bulk(warp, mbarrier, chunk.shared, data, CHUNK);
        warp->block->counts.sectors_read += chunk.opens_sector;
    }
    mbarrier_count_bytes(warp->block, mbarrier, box.bytes);
}

/* A card clips a row only to 16 bytes, so it writes past one that ends between them. */
static void store_box(Warp *warp, int lane)
{
    Box box = box_of(warp, 0, 1, lane);
    for (uint32_t i = 0; i < box.map.rank; i++)
        if (box.corner[i] < 0)
            fault("a box cannot be stored at a negative coordinate");
    for (uint32_t offset = 0; offset < box.bytes; offset += CHUNK) {
        Chunk chunk = chunk_at(&box, offset);
        const uint8_t *data = shared_read_async(warp, &warp->stores, lane, chunk.shared, CHUNK);
        if (chunk.inside)
            memcpy(global_access(chunk.global, CHUNK, WRITE), data, CHUNK);
        warp->block->counts.sectors_written += chunk.opens_sector;
    }
}

static void run_copy_box(Warp *warp, const Instruction *instruction, uint32_t lanes)
{
    bool stores = instruction->operands[0].items.count > 0;
    EACH_LANE (lane, lanes)
        (stores ? store_box : load_box)(warp, (int)lane);
}

const Opcode copy_opcodes[] = {
    {"cp.async", "ca cg shared shared::cta global L2::#B", .run = run_copy, .traits = NO_RESULT},
    {"cp.async.commit_group", "", .run = run_commit},
    {"cp.async.wait_group", "", .run = run_wait, .traits = NO_RESULT},
    {"cp.async.wait_all", "", .run = run_wait_all},
    {"cp.async.bulk.tensor",
     "#d shared::cluster shared::cta global tile mbarrier::complete_tx::bytes bulk_group",
     .run = run_copy_box, .traits = SM_90A | NO_RESULT},
    {"cp.async.bulk.commit_group", "", .run = run_commit, .traits = SM_90A},
    {"cp.async.bulk.wait_group", "read", .run = run_wait, .traits = SM_90A | NO_RESULT},
    {0},
};
