/* Where a thread keeps each value. Cells are used again once their value is dead, since a block of
 * a thousand threads has a thousand copies of them all. */
#include "dialects/tile/tile.h"
#include "evaluate/simulator/machine.h"

typedef VEC(size_t) FreeCells;

typedef struct {
    Simulator *machine;
    const Op **last_user; /* by id: the op, of the value's own region, that last needs it */
    Map dying;            /* from an op to the Values that it last needs */
    Map vacant;           /* from a number of cells to Vacancies */
} CellAllocator;

static void note_use(CellAllocator *allocator, const Value *value, const Op *user)
{
    while (user->parent != value->region)
        user = user->parent->owner;
    allocator->last_user[value->id] = user;
    /* An access through a view looks at its strides. */
    const Op *view = value_op(value, TILE(view));
    for (int i = 1 + value->type->rank; view && i < view->operand_count; i++)
        note_use(allocator, view->operands[i], user);
}

static void find_last_users(CellAllocator *allocator, const Region *region)
{
    EACH (op, region->ops) {
        for (int i = 0; i < op->operand_count; i++)
            note_use(allocator, op->operands[i], op);
        for (int i = 0; i < op->def->regions; i++)
            find_last_users(allocator, op->regions[i]);
    }
}

static FreeCells *vacancies_for(CellAllocator *allocator, const Value *value)
{
    size_t count = type_cell_count(value->type);
    void **slot = map_slot(&allocator->vacant, &count, sizeof count);
    if (!*slot)
        *slot = NEW(allocator->machine->arena, FreeCells);
    return *slot;
}

/* `holder` is the op until whose end the values must last, or NULL for their last user. */
static void place_values(CellAllocator *allocator, int count, Value *const *values,
                         const Op *holder)
{
    Simulator *machine = allocator->machine;
    size_t together = 0;
    for (int i = 0; i < count; i++) {
        Value *value = values[i];
        FreeCells *vacancies = vacancies_for(allocator, value);
        together += type_cell_count(value->type);
        if (vacancies->count) {
            machine->first_cell[value->id] = vacancies->items[--vacancies->count];
        } else {
            machine->first_cell[value->id] = machine->cell_count;
            machine->cell_count += type_cell_count(value->type);
        }
        const Op *last = holder ? holder : allocator->last_user[value->id];
        if (!last)
            continue;
        if (!map_get(&allocator->dying, last))
            map_put(&allocator->dying, last, NEW(machine->arena, Values));
        Values *dying = map_get(&allocator->dying, last);
        VEC_PUSH(machine->arena, *dying, value);
    }
    if (together > machine->spare_count)
        machine->spare_count = together;
}

static void place_region(CellAllocator *allocator, const Region *region)
{
    place_values(allocator, region->arguments.count, region->arguments.items, region->owner);
    EACH (op, region->ops) {
        place_values(allocator, op->result_count, op->results, NULL);
        for (int i = 0; i < op->def->regions; i++)
            place_region(allocator, op->regions[i]);
        const Values *dying = map_get(&allocator->dying, op);
        for (int i = 0; dying && i < dying->count; i++) {
            FreeCells *vacancies = vacancies_for(allocator, dying->items[i]);
            VEC_PUSH(allocator->machine->arena, *vacancies,
                     allocator->machine->first_cell[dying->items[i]->id]);
        }
    }
}

void cells_place(Simulator *machine, const Kernel *kernel)
{
    Arena *arena = machine->arena;
    CellAllocator allocator = {machine,
                               NEW_ARRAY(arena, const Op *, kernel->value_count),
                               {.arena = arena},
                               {.arena = arena}};
    machine->first_cell = NEW_ARRAY(arena, size_t, kernel->value_count);
    find_last_users(&allocator, kernel->body);
    place_region(&allocator, kernel->body);
}
