/* The assembler moves no load up past a branch, or past a store that may touch the same element.
 * A division or a square root branches, and each step of a scan stores. So a thread makes the loads
 * that follow those first, and waits for the memory once. */
#include "lower/gpu/thread.h"

enum { MOST_OPS_AHEAD = 400, MOST_REGISTERS_AHEAD = 32 };

/* Whether the load needs only what is defined ahead of the value. */
static bool is_ready_before(const Thread *thread, const Access *access, const Value *value)
{
    Indexes symbols = {0};
    for (int i = 0; i < access->buffer->type->rank; i++)
        index_symbols(thread->affine, forms_index(thread->forms, access->subscripts[i]), &symbols);
    EACH (symbol, symbols) {
        const Value *used = forms_value(index_atom(symbol), NULL);
        if (used && used->id >= value->id)
            return false;
    }
    return access->mask->id < value->id && access->buffer->id < value->id;
}

/* Whether they lie in different rows or columns of one buffer. */
static bool are_apart(const Thread *thread, const Access *load, const Access *store)
{
    for (int i = 0; load->buffer == store->buffer && load->axes && i < load->axes->count; i++) {
        const Index *form = forms_index(thread->forms, load->subscripts[i]);
        const Index *gap =
            index_sub(thread->affine, form, forms_index(thread->forms, store->subscripts[i]));
        if (load->axes->items[i]->scalar.i < 0 && store->axes->items[i]->scalar.i < 0 &&
            index_is_constant(gap) && gap->constant)
            return true;
    }
    return false;
}

/* Returns the loads from the device's memory that could be made at the op, and whether any lies
 * beyond a store. */
static Ops find_loads(const Thread *thread, const Op *op, bool *passes_store)
{
    const Region *region = op->parent;
    VEC(Access) stores = {0};
    Ops loads = {0};
    int64_t registers = 0, start, end;
    int at = op_position(op);
    for (int last = (int)int_min(at + MOST_OPS_AHEAD, region->ops.count - 1); at++ < last;) {
        const Op *later = region->ops.items[at];
        Access access;
        bool is_access = tile_access(later, &access);
        if (later->def == TILE(store))
            VEC_PUSH(thread->arena, stores, access);
        else if (!(later->def->traits & (PURE | READS)))
            break;
        bool can = is_access && !access.value && !map_get(&thread->slices, later) &&
                   !view_in_shared(access.buffer, &start, &end) &&
                   is_ready_before(thread, &access, op->results[0]);
        EACH (store, stores)
            can = can && are_apart(thread, &access, &store);
        if (can && (registers += type_registers(access.type)) > MOST_REGISTERS_AHEAD)
            break;
        if (can)
            VEC_PUSH(thread->arena, loads, later);
        *passes_store |= can && stores.count;
    }
    return loads;
}

bool thread_load_ahead(Thread *thread, const Op *op)
{
    Operation operation;
    bool branches =
        op_operation(op, &operation) && (operation == OPERATION_DIV || operation == OPERATION_SQRT);
    bool passes_store = false;
    if (map_get(&thread->early, op))
        return true;
    Ops loads =
        branches || op->def == TILE(load) ? find_loads(thread, op, &passes_store) : (Ops){0};
    if (!branches && !passes_store)
        return false;
    EACH (load, loads) {
        if (!map_get(&thread->early, load))
            thread_access(thread, load);
        map_put(&thread->early, load, op);
    }
    return false;
}
