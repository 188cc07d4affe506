/* Hands a stored tile straight to the loads of the same block, and then drops the buffers that
 * nothing reads. So an array that is one register tile never reaches memory. */
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "ir/rewrite.h"
#include "lower/passes.h"

/* The stores whose blocks are still as they left them. */
typedef struct KnownStore {
    Access access;
    const struct KnownStore *rest;
} KnownStore;

static const KnownStore *forget_writes(Arena *arena, const KnownStore *stored, const Op *op)
{
    Access access;
    for (int i = 0; stored && i < op->def->regions; i++)
        EACH (inner, op->regions[i]->ops)
            stored = forget_writes(arena, stored, inner);
    const Value *written = op->def == TILE(copy)                      ? op->operands[0]
                           : tile_access(op, &access) && access.value ? access.buffer
                                                                      : NULL;
    if (!stored || !written)
        return stored;
    if (stored->access.buffer == written)
        return stored->rest;
    const KnownStore *rest = forget_writes(arena, stored->rest, op);
    return rest == stored->rest
               ? stored
               : arena_copy(arena, &(KnownStore){stored->access, rest}, sizeof(KnownStore));
}

static bool covers(Context *context, const Access *store, const Access *load)
{
    Scalar all;
    if (store->buffer != load->buffer || store->axes != load->axes ||
        type_with_layout(context, store->type, load->type->layout) != load->type)
        return false;
    for (int i = 0; i < store->buffer->type->rank; i++)
        if (store->subscripts[i] != load->subscripts[i])
            return false;
    return store->mask == load->mask || (value_constant(store->mask, &all) && all.i);
}

static bool forward_hook(Rewriter *rewriter, const Op *op)
{
    Map *by_region = rewriter->pass;
    Arena *arena = rewriter->builder->arena;
    const KnownStore *before = map_get(by_region, op->parent),
                     *after = forget_writes(arena, before, op);
    Access access;
    if (tile_access(op, &access) && access.axes && value_op(access.buffer, TILE(alloc))) {
        if (access.value)
            after = arena_copy(arena, &(KnownStore){access, after}, sizeof(KnownStore));
        for (const KnownStore *stored = before; stored && !access.value; stored = stored->rest) {
            if (covers(rewriter->builder->context, &stored->access, &access)) {
                rewriter_map(rewriter, op->results[0],
                             tile_expand(rewriter->builder,
                                         rewriter_value(rewriter, stored->access.value),
                                         access.type));
                return true;
            }
        }
    }
    for (int i = 0; i < op->def->regions && op->def != LOOP(parallel); i++)
        map_put(by_region, op->regions[i], after);
    map_put(by_region, op->parent, after);
    return false;
}

static void find_uses(const Region *region, bool *used)
{
    EACH (op, region->ops) {
        Access access;
        bool writes = tile_access(op, &access) && access.value;
        for (int i = 0; i < op->operand_count && !writes; i++)
            used[op->operands[i]->id] = true;
        for (int i = 0; i < op->def->regions; i++)
            find_uses(op->regions[i], used);
    }
}

static bool drop_hook(Rewriter *rewriter, const Op *op)
{
    const bool *used = rewriter->pass;
    Access access;
    return tile_access(op, &access) && value_op(access.buffer, TILE(alloc)) &&
           !used[access.buffer->id];
}

Kernel *pass_promote(const Kernel *kernel, const Target *target)
{
    (void)target;
    Arena *arena = context_arena(kernel->context);
    Kernel *forwarded = rewriter_run(rewriter_create(kernel, forward_hook, &(Map){.arena = arena}));
    bool *used = NEW_ARRAY(arena, bool, forwarded->value_count);
    find_uses(forwarded->body, used);
    return rewriter_run(rewriter_create(forwarded, drop_hook, used));
}
