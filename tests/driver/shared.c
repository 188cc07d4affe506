/* A block's shared memory, with the history of each byte. Accesses by one warp count as being in
 * order; races between its own threads are the simulator's to find. */
#include "driver/machine.h"

#include <stdlib.h>
#include <string.h>

struct Cell {
    uint64_t writers; /* the agents that stored its value: any one of them will do for a reader */
    uint32_t written_at;
    uint16_t readings; /* that are still running */
    uint8_t fillings;  /* likewise */
    bool is_atomic;
};

void shared_open(Block *block)
{
    block->shared = arena_alloc(block->arena, block->shared_bytes);
    block->cells = calloc(block->shared_bytes + 1, sizeof(Cell));
    block->read_at = calloc(block->shared_bytes + 1, sizeof(uint32_t) * (size_t)block->warp_count);
}

void shared_close(Block *block)
{
    free(block->cells);
    free(block->read_at);
}

uint32_t swizzled(uint32_t address, uint32_t width)
{
    return width ? address ^ (address >> 7 & (width / 16 - 1)) << 4 : address;
}

static uint32_t offset_of(const Warp *warp, uint32_t address, uint32_t bytes)
{
    uint32_t offset = address - SHARED_START, limit = warp->block->shared_bytes;
    if (offset > limit || bytes > limit - offset)
        fault("byte %d is outside the block's %u of shared memory", (int)offset, limit);
    return offset;
}

/* When each warp last read a byte. */
static uint32_t *read_times(const Block *block, uint32_t offset)
{
    return &block->read_at[(size_t)offset * (size_t)block->warp_count];
}

static bool sees_write(const Warp *warp, const Cell *cell)
{
    if (!cell->writers || cell->writers >> warp->number & 1)
        return true;
    for (uint64_t left = cell->writers; left; left &= left - 1)
        if (warp->clock.seen[__builtin_ctzll(left)] >= cell->written_at)
            return true;
    return false;
}

static void check_written(const Warp *warp, uint32_t offset)
{
    const Cell *cell = &warp->block->cells[offset];
    if (cell->fillings)
        fault("a cp.async to byte %u of shared memory has not been awaited", offset);
    if (sees_write(warp, cell))
        return;
    if (cell->writers >> MOST_WARPS)
        fault("a bulk copy to byte %u of shared memory has not been awaited", offset);
    fault("warp %d wrote byte %u of shared memory, with no barrier since",
          __builtin_ctzll(cell->writers), offset);
}

static void check_unread(const Warp *warp, uint32_t offset)
{
    if (warp->block->cells[offset].readings)
        fault("a wgmma or bulk store may still be reading byte %u of shared memory", offset);
    const uint32_t *times = read_times(warp->block, offset);
    for (int other = 0; other < warp->block->warp_count; other++)
        if (other != warp->number && times[other] > warp->clock.seen[other])
            fault("warp %d read byte %u of shared memory, with no barrier since", other, offset);
}

static void check_fenced(const Warp *warp, uint32_t offset)
{
    const Cell *cell = &warp->block->cells[offset];
    EACH_LANE (writer, (uint32_t)cell->writers)
        if (warp->clock.fenced[writer] >= cell->written_at)
            return;
    if ((uint32_t)cell->writers)
        fault("byte %u of shared memory was written with no fence.proxy.async since", offset);
}

const uint8_t *shared_read(Warp *warp, uint32_t address, uint32_t bytes)
{
    Block *block = warp->block;
    uint32_t first = offset_of(warp, address, bytes);
    for (uint32_t offset = first; offset < first + bytes; offset++) {
        check_written(warp, offset);
        read_times(block, offset)[warp->number] = block->now;
    }
    return block->shared + first;
}

/* Warps may race to store the same value. */
static void write_as(Warp *warp, int agent, uint32_t address, const uint8_t *data, uint32_t bytes)
{
    Block *block = warp->block;
    uint32_t first = offset_of(warp, address, bytes);
    for (uint32_t offset = first; offset < first + bytes; offset++, data++) {
        Cell *cell = &block->cells[offset];
        bool repeats = agent < MOST_WARPS && (uint32_t)cell->writers &&
                       block->shared[offset] == *data &&
                       (cell->fillings || !sees_write(warp, cell));
        if (!repeats) {
            check_written(warp, offset);
            check_unread(warp, offset);
            cell->writers = 0;
        }
        cell->writers |= (uint64_t)1 << agent;
        cell->written_at = block->now;
        cell->is_atomic = false;
        block->shared[offset] = *data;
    }
}

void shared_write(Warp *warp, uint32_t address, const void *data, uint32_t bytes)
{
    write_as(warp, warp->number, address, data, bytes);
}

uint8_t *shared_update(Warp *warp, uint32_t address, uint32_t bytes)
{
    Block *block = warp->block;
    uint32_t first = offset_of(warp, address, bytes);
    for (uint32_t offset = first; offset < first + bytes; offset++) {
        if (!block->cells[offset].is_atomic)
            check_written(warp, offset);
        check_unread(warp, offset);
        block->cells[offset] = (Cell){(uint64_t)1 << warp->number, block->now, .is_atomic = true};
    }
    return block->shared + first;
}

/* Asynchronous accesses */

static void queue_add(Warp *warp, Queue *queue, int lane, uint32_t address, uint32_t bytes)
{
    VEC_PUSH(warp->block->arena, queue->pending,
             (Transfer){address, bytes, lane, queue->committed[lane]});
}

const uint8_t *shared_read_async(Warp *warp, Queue *queue, int lane, uint32_t address,
                                 uint32_t bytes)
{
    uint32_t first = offset_of(warp, address, bytes);
    for (uint32_t offset = first; offset < first + bytes; offset++) {
        check_written(warp, offset);
        check_fenced(warp, offset);
        warp->block->cells[offset].readings++;
    }
    queue_add(warp, queue, lane, address, bytes);
    return warp->block->shared + first;
}

void shared_write_async(Warp *warp, int lane, uint32_t address, const void *data, uint32_t bytes)
{
    shared_write(warp, address, data, bytes);
    for (uint32_t i = 0; i < bytes; i++)
        warp->block->cells[address - SHARED_START + i].fillings++;
    queue_add(warp, &warp->copies, lane, address, bytes);
}

void shared_write_bulk(Warp *warp, Mbarrier *mbarrier, uint32_t address, const void *data,
                       uint32_t bytes)
{
    write_as(warp, MOST_WARPS + (int)(mbarrier - warp->block->mbarriers), address, data, bytes);
}

void queue_commit(Queue *queue, uint32_t lanes)
{
    EACH_LANE (lane, lanes)
        queue->committed[lane]++;
}

/* From here on it counts as an ordinary access by the warp. */
static void end_transfer(Warp *warp, Transfer transfer, bool writes)
{
    Block *block = warp->block;
    uint32_t first = transfer.address - SHARED_START;
    for (uint32_t offset = first; offset < first + transfer.bytes; offset++)
        if (writes) {
            block->cells[offset].fillings--;
            block->cells[offset].written_at = block->now;
        } else {
            block->cells[offset].readings--;
            read_times(block, offset)[warp->number] = block->now;
        }
}

void queue_wait(Warp *warp, Queue *queue, uint32_t lanes, uint32_t left)
{
    int kept = 0;
    EACH (transfer, queue->pending)
        if (lanes >> transfer.lane & 1 && transfer.group + left < queue->committed[transfer.lane])
            end_transfer(warp, transfer, queue == &warp->copies);
        else
            queue->pending.items[kept++] = transfer;
    queue->pending.count = kept;
}
