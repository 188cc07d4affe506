/* Keeps loads, which wait until their pieces are needed, ahead of the writes that follow them. */
#include "lower/tiny/memory.h"

int64_t memory_version(const Splitter *splitter, const BufferState *memory)
{
    return int_max(splitter->last_fence, memory->last_write);
}

void memory_defer(Splitter *splitter, const Op *load)
{
    MemoryAccess *read = transfer_of(splitter, load);
    read->version = memory_version(splitter, read->memory);
    VEC_PUSH(splitter->arena, splitter->pending, load);
    VEC_PUSH(splitter->arena, read->memory->pending, load);
}

bool memory_is_waiting(Splitter *splitter, const Value *value)
{
    const MemoryAccess *read = value->op ? map_get(&splitter->transfers, value->op) : NULL;
    return read && !splitter->plans[value->id].eager &&
           read->version == memory_version(splitter, read->memory);
}

void memory_leave(Splitter *splitter)
{
    EACH (load, splitter->pending)
        transfer_of(splitter, load)->memory->pending.count = 0;
    splitter->pending.count = 0;
    splitter->last_fence = ++splitter->clock;
}

void memory_fence(Splitter *splitter)
{
    EACH (load, splitter->pending)
        pieces_force(splitter, load->results[0]);
    memory_leave(splitter);
}

/* Whether each piece of the store lands on the same piece of the load, and on no other. */
static bool same_pieces(Splitter *splitter, const MemoryAccess *write, const Op *load)
{
    const MemoryAccess *read = transfer_of(splitter, load);
    return write->distinct && write->access.buffer == read->access.buffer &&
           write->access.type == read->access.type && write->offset == read->offset &&
           write_lanes(splitter, write->op) == splitter->plans[load->results[0]->id].lanes;
}

void memory_begin_write(Splitter *splitter, MemoryAccess *write)
{
    /* A new view may take over the memory of one that has just been read for the last time. */
    const Op *view = write->access.buffer->op;
    if (!write->memory->last_write && view->parent == write->op->parent &&
        view->def == TILE(view) && value_op(view->operands[0], TINY(offset)))
        memory_fence(splitter);
    /* A tile that is updated in place goes piece by piece, or it would all be in registers. */
    EACH (load, write->memory->pending) {
        if (same_pieces(splitter, write, load)) {
            VEC_PUSH(splitter->arena, write->overwritten, load);
            transfer_of(splitter, load)->is_updated = true;
        } else
            pieces_force(splitter, load->results[0]);
    }
    write->memory->pending.count = 0;
    write->memory->last_write = ++splitter->clock;
}

Value *memory_written_piece(Splitter *splitter, const MemoryAccess *write, const Site *site)
{
    Value *piece = piece_vector(splitter, write->access.value, site);
    EACH (load, write->overwritten)
        piece_get(splitter, load->results[0], site);
    return piece;
}

void memory_end_write(Splitter *splitter, const MemoryAccess *write)
{
    EACH (load, write->overwritten)
        pieces_force(splitter, load->results[0]);
    write->memory->last_write = ++splitter->clock;
}
