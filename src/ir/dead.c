/* Removes dead code: marks what the effects need, then sweeps the rest away. Nothing is live until
 * it is shown to be, so a carried value that only feeds itself goes too. */
#include "ir/rewrite.h"

typedef struct {
    Arena *arena;
    bool *live;     /* by value id */
    Values pending; /* live, and not yet followed to what they need */
    Map owners;     /* the live ops with regions */
} Liveness;

static void mark_value(Liveness *liveness, Value *value)
{
    if (!liveness->live[value->id]) {
        liveness->live[value->id] = true;
        VEC_PUSH(liveness->arena, liveness->pending, value);
    }
}

/* How many of its last operands, and of its body's last arguments, go with its results. */
static int carried_count(const Op *op)
{
    return op->def->traits & CARRIES ? op->result_count : 0;
}

/* An op that stays needs its operands, and the ops around it. */
static void mark_op(Liveness *liveness, const Op *op)
{
    for (; op && !(op->def->regions && map_get(&liveness->owners, op)); op = op->parent->owner) {
        if (op->def->regions)
            map_put(&liveness->owners, op, op);
        for (int i = 0; i < op->operand_count - carried_count(op); i++)
            mark_value(liveness, op->operands[i]);
        if (op->def->regions && !(op->def->traits & HAS_BODY))
            for (int i = 0; i < op->result_count; i++)
                mark_value(liveness, op->results[i]);
    }
}

static void mark_effects(Liveness *liveness, const Region *region)
{
    EACH (op, region->ops) {
        if (op_has_effect(op))
            mark_op(liveness, op);
        for (int i = 0; i < op->def->regions; i++)
            mark_effects(liveness, op->regions[i]);
    }
}

static void follow_argument(Liveness *liveness, const Value *argument)
{
    const Op *owner = argument->region->owner;
    int from_end = argument->region->arguments.count - argument->position;
    if (owner && from_end <= carried_count(owner))
        mark_value(liveness, owner->results[owner->result_count - from_end]);
}

static void follow_result(Liveness *liveness, const Value *result)
{
    const Op *op = result->op;
    mark_op(liveness, op);
    for (int i = 0; i < op->def->regions; i++)
        mark_value(liveness, region_terminator(op->regions[i])->operands[result->position]);
    if (op->def->traits & CARRIES)
        mark_value(liveness, op->operands[op->operand_count - op->result_count + result->position]);
}

static bool op_stays(const Liveness *liveness, const Op *op)
{
    if (op->def->regions)
        return map_get(&liveness->owners, op) != NULL;
    for (int i = 0; i < op->result_count; i++)
        if (liveness->live[op->results[i]->id])
            return true;
    return !(op->def->traits & (PURE | READS));
}

/* `values` ends in one for each of the op's results. Drops those of dead results, and returns how
 * many values are left. */
static int keep_live(const Liveness *liveness, const Op *op, Value **values, int count)
{
    int first = count - op->result_count;
    int kept = first;
    for (int i = 0; i < op->result_count; i++)
        if (liveness->live[op->results[i]->id])
            values[kept++] = values[first + i];
    return kept;
}

static void renumber(Value **values, int count)
{
    for (int i = 0; i < count; i++)
        values[i]->position = i;
}

static void sweep_results(const Liveness *liveness, Op *op)
{
    for (int i = 0; i < op->def->regions; i++) {
        Op *end = VEC_LAST(op->regions[i]->ops);
        end->operand_count = keep_live(liveness, op, end->operands, end->operand_count);
    }
    if (op->def->traits & CARRIES) {
        Values *arguments = &op->regions[0]->arguments;
        arguments->count = keep_live(liveness, op, arguments->items, arguments->count);
        renumber(arguments->items, arguments->count);
        op->operand_count = keep_live(liveness, op, op->operands, op->operand_count);
    }
    op->result_count = keep_live(liveness, op, op->results, op->result_count);
    renumber(op->results, op->result_count);
}

static void sweep(const Liveness *liveness, Region *region)
{
    int kept = 0;
    EACH (op, region->ops) {
        if (!op_stays(liveness, op))
            continue;
        region->ops.items[kept++] = op;
        if (op->def->regions && op->result_count)
            sweep_results(liveness, op);
        for (int i = 0; i < op->def->regions; i++)
            sweep(liveness, op->regions[i]);
    }
    region->ops.count = kept;
}

void kernel_remove_dead(Kernel *kernel)
{
    Arena *arena = arena_create();
    Liveness liveness = {.arena = arena,
                         .live = NEW_ARRAY(arena, bool, kernel->value_count),
                         .owners = {.arena = arena}};
    mark_effects(&liveness, kernel->body);
    while (liveness.pending.count) {
        const Value *value = liveness.pending.items[--liveness.pending.count];
        if (value->op)
            follow_result(&liveness, value);
        else
            follow_argument(&liveness, value);
    }
    sweep(&liveness, kernel->body);
    arena_destroy(arena);
}
