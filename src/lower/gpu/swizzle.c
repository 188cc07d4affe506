/* Shared memory has 32 banks of one word, and a warp's access takes a turn for each word that it
 * needs of the busiest bank. A swizzle moves 16-byte chunks about within each line of 128 bytes, so
 * that a column is spread over the banks as a row is. We count the turns of each access's first
 * register under every swizzle, and take the cheapest. */
#include "lower/gpu/gpu.h"

enum { BANKS = 32, WORD_BYTES = 4, CHOICES = 7 /* none, and shifts from LINE_SHIFT up */ };

typedef struct {
    int64_t turns[CHOICES];
    bool escapes; /* something but a tile's access uses it, and would not know of a swizzle */
} BankConflicts;

static int choice_shift(int choice)
{
    return choice ? LINE_SHIFT + choice - 1 : 0;
}

typedef struct {
    const TileLayout *layout;
    int lane;
} WarpLane;

/* Everything but the position in the tile is the same for all lanes, and counts as 0. */
static int64_t lane_symbol(void *context, const Atom *symbol, int64_t argument)
{
    (void)argument;
    const WarpLane *lane = context;
    int axis;
    return forms_value(symbol, &axis) ? 0
                                      : digits_position(lane->layout->threads, lane->lane, axis);
}

static int64_t lane_address(Forms *forms, const Access *access, WarpLane lane)
{
    const Type *buffer = access->buffer->type;
    uint64_t offset = 0;
    for (int i = 0; i < buffer->rank; i++) {
        int64_t at = index_evaluate(forms_index(forms, access->subscripts[i]), lane_symbol, &lane);
        if (access->axes && access->axes->items[i]->scalar.i >= 0)
            at += digits_position(lane.layout->threads, lane.lane,
                                  (int)access->axes->items[i]->scalar.i);
        offset = offset * (uint64_t)buffer->shape[i] + (uint64_t)at;
    }
    return (int64_t)(offset * (uint64_t)scalar_type_bytes(buffer->element) % MAX_SHARED_BYTES);
}

/* The elements that a thread is likely to move at once. */
static int64_t likely_width(const Access *access)
{
    LayoutDigits registers = access->type->layout->registers;
    int last = access->buffer->type->rank - 1;
    int64_t axis = access->axes ? access->axes->items[last]->scalar.i : access->type->rank - 1;
    if (!registers.count || registers.items[0].axis != axis || registers.items[0].stride != 1)
        return 1;
    return int_gcd(registers.items[0].extent,
                   ACCESS_BYTES / scalar_type_bytes(access->type->element));
}

/* Wide accesses are served a line's worth of lanes at a time. */
static int64_t count_turns(const int64_t *addresses, int64_t bytes, int shift)
{
    int64_t words = int_max(bytes / WORD_BYTES, 1), group = WARP_THREADS / words, turns = 0;
    for (int64_t first = 0; first < WARP_THREADS; first += group) {
        int64_t seen[WARP_THREADS], load[BANKS] = {0}, most = 0;
        for (int64_t i = 0; i < group; i++) {
            int64_t address = addresses[first + i];
            seen[i] =
                (shift ? address ^ (address >> shift & SWIZZLE_MASK) * ACCESS_BYTES : address) /
                WORD_BYTES;
            int64_t twin = 0;
            while (seen[twin] != seen[i])
                twin++;
            if (twin == i)
                most = int_max(most, ++load[seen[i] % BANKS]);
        }
        turns += most;
    }
    return turns;
}

static void tally_access(BankConflicts *tally, Forms *forms, const Access *access)
{
    int64_t addresses[WARP_THREADS], width = likely_width(access);
    for (int lane = 0; lane < WARP_THREADS; lane++)
        addresses[lane] = lane_address(forms, access, (WarpLane){access->type->layout, lane});
    for (int choice = 0; choice < CHOICES; choice++)
        tally->turns[choice] +=
            digits_count(access->type->layout->registers) / width *
            count_turns(addresses, width * scalar_type_bytes(access->type->element),
                        choice_shift(choice));
}

void swizzles_count_conflicts(Map *conflicts, Forms *forms, const Region *region)
{
    EACH (op, region->ops) {
        if (op->def == TILE(alloc) && op->operand_count > 1)
            map_put(conflicts, op->results[0], NEW(conflicts->arena, BankConflicts));
        Access access;
        for (int i = 0; i < op->operand_count; i++) {
            BankConflicts *tally = map_get(conflicts, op->operands[i]);
            if (tally && !tile_access(op, &access))
                tally->escapes = true;
            else if (tally && access.type->layout)
                tally_access(tally, forms, &access);
        }
        for (int i = 0; i < op->def->regions; i++)
            swizzles_count_conflicts(conflicts, forms, op->regions[i]);
    }
}

int swizzle_choose(const Map *conflicts, const Value *buffer)
{
    const BankConflicts *tally = map_get(conflicts, buffer);
    if (!tally || tally->escapes)
        return 0;
    int best = 0;
    for (int choice = 1; choice < CHOICES; choice++)
        if (tally->turns[choice] < tally->turns[best])
            best = choice;
    /* A swizzled address costs a few more instructions, so it must save a third of the turns. */
    return 3 * tally->turns[best] <= 2 * tally->turns[0] ? choice_shift(best) : 0;
}
