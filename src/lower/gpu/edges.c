/* At a ragged edge a stencil's taps have masks and clamps of their own, and share no loads. Written
 * out, such a tile needs several times the registers of the interior, and all blocks would pay for
 * that. So there a thread loops over its vectors, and computes each afresh from the loads. */
#include "lower/gpu/thread.h"

enum { FEWEST_ROLLED_TAPS = 40 }; /* registers that are loaded from a buffer that is read again */

/* The ops that a store's tiles are made by, each after those that it uses. */
typedef struct {
    Arena *arena;
    const Op *store;
    Access written;
    LayoutDigits rolled;
    Map movable; /* the reads that no write or barrier parts from the store */
    Map seen, buffers;
    Ops ops;
    int64_t taps;
} Slice;

static bool is_rolled(const Slice *slice, const Type *type)
{
    EACH (digit, slice->rolled)
        if (type_is_tile(type) && type->shape[digit.axis] > 1)
            return true;
    return false;
}

static bool slice_add(Slice *slice, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++) {
        const Value *value = op->operands[i];
        const Op *source = value->op;
        if (!is_rolled(slice, value->type) || map_get(&slice->seen, value))
            continue;
        map_put(&slice->seen, value, value);
        Access access;
        bool reads = source && tile_access(source, &access);
        if (reads ? !map_get(&slice->movable, source) || access.buffer == slice->written.buffer
                  : !source || !(source->def == TILE(elementwise) || source->def == TILE(iota) ||
                                 tile_repeats(source)))
            return false;
        if (reads && map_get(&slice->buffers, access.buffer))
            slice->taps += type_registers(value->type);
        if (reads)
            map_put(&slice->buffers, access.buffer, source);
        if (!slice_add(slice, source))
            return false;
    }
    VEC_PUSH(slice->arena, slice->ops, op);
    return true;
}

static bool slice_find(Slice *slice)
{
    const TileLayout *layout = slice->written.type->layout;
    if (!layout || !layout->registers.count || value_constant(slice->written.mask, &(Scalar){0}))
        return false;
    slice->rolled = layout->registers;
    LayoutDigit first = layout->registers.items[0];
    if (first.stride == 1 && layout->threads.count && first.axis == layout->threads.items[0].axis) {
        slice->rolled.items++;
        slice->rolled.count--;
    }
    const Region *region = slice->store->parent;
    int at = op_position(slice->store) - 1;
    for (; at >= 0 && region->ops.items[at]->def->traits & (PURE | READS); at--)
        map_put(&slice->movable, region->ops.items[at], region);
    return slice->rolled.count && slice_add(slice, slice->store) &&
           slice->taps >= FEWEST_ROLLED_TAPS;
}

static void note_uses(Map *used, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        map_put(used, op->operands[i], op);
    for (int i = 0; i < op->def->regions; i++)
        EACH (inner, op->regions[i]->ops)
            note_uses(used, inner);
}

void thread_find_edges(Thread *thread, const Region *region)
{
    Arena *arena = thread->arena;
    Map used = {.arena = arena}, sliced = used;
    for (int at = region->ops.count - 1; at >= 0; at--) {
        const Op *op = region->ops.items[at];
        Slice slice = {arena, op, .movable.arena = arena, .seen.arena = arena,
                       .buffers.arena = arena};
        if (op->def == TILE(store) && tile_access(op, &slice.written) && slice_find(&slice)) {
            map_put(&thread->slices, op, COPY_ARRAY(arena, Slice, &slice, 1));
            EACH (inner, slice.ops) {
                map_put(&sliced, inner, op);
                for (int i = 0; i < inner->operand_count; i++)
                    if (!is_rolled(&slice, inner->operands[i]->type))
                        map_put(&used, inner->operands[i], inner);
            }
        } else if (map_get(&sliced, op) && !map_get(&used, op->results[0])) {
            map_put(&thread->slices, op, map_get(&thread->slices, map_get(&sliced, op)));
        } else {
            note_uses(&used, op);
        }
    }
}

static void roll_store(Thread *thread, Slice slice)
{
    Arena *arena = thread->arena;
    const Op *op = slice.store;
    Builder *builder = thread->builder;
    int64_t turns = digits_count(slice.rolled);
    Value *end = tiny_index(builder, turns);
    OpenLoop loop = loop_open(builder, "vector", tiny_index(builder, 0), end, 0, NULL);
    loop.edges = true;
    Turn turn = {slice.rolled, loop.index, type_registers(slice.written.type) / turns,
                 (int)slice.written.type->layout->registers.items[0].axis};
    thread->turn = &turn;
    Value ***outside = NEW_ARRAY(arena, Value **, slice.ops.count);
    EACH (inner, slice.ops) {
        outside[inner_at] = inner == op ? NULL : thread->registers[inner->results[0]->id];
        (tile_access(inner, &(Access){0}) ? thread_access : thread_compute)(thread, inner);
    }
    EACH (inner, slice.ops)
        if (inner != op)
            thread->registers[inner->results[0]->id] = outside[inner_at];
    thread->turn = NULL;
    thread->loaded = (Map){.arena = arena};
    loop_close(builder, &loop, NULL);
}

bool thread_edge_op(Thread *thread, const Op *op)
{
    const Slice *slice = map_get(&thread->slices, op);
    if (slice && slice->store == op)
        roll_store(thread, *slice);
    return slice;
}
