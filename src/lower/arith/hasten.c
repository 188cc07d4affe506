/* Orders a block so that fewer vectors are live. A tile is split a row at a time, so whatever its
 * rows share stays live from the first row to the last. Where that overflows the registers, the
 * longest chain to each result goes first, and every op is taken as soon as its operands are there:
 * a filter then loads each vector, adds it to every row that wants it, and is done with it. */
#include "affine/range.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/passes.h"

enum { MOST_OPS = 8192 }; /* in a block, since its chains are followed by recursion */

typedef struct {
    Ops users;   /* once for each operand */
    int waiting; /* operands that the block has yet to compute */
    int depth;   /* of the longest chain that leads to it */
    bool is_placed;
} Dependence;

typedef struct {
    Arena *arena;
    const Target *target;
    Dependence *dependences; /* of an op with results, by its first one's id */
    int *uses_left;          /* by id */
    Map orders;              /* by a region's first op */
    Map skipped;
} Hastener;

static Dependence *dependence_of(const Hastener *hastener, const Op *op)
{
    return op->result_count ? &hastener->dependences[op->results[0]->id] : NULL;
}

static bool is_local(const Value *value, const Region *block)
{
    return value->op && value->region == block;
}

static int64_t most_live(const Hastener *hastener, const Region *block, const Op *const *order)
{
    int64_t live = 0, most = 0;
    EACH (op, block->ops)
        for (int i = 0; i < op->operand_count; i++)
            hastener->uses_left[op->operands[i]->id] += is_local(op->operands[i], block);
    for (int at = 0; at < block->ops.count; at++) {
        const Op *op = order[at];
        for (int i = 0; i < op->operand_count; i++)
            if (is_local(op->operands[i], block) && !--hastener->uses_left[op->operands[i]->id])
                live -= vector_registers(op->operands[i]->type, hastener->target->vector_bytes);
        for (int i = 0; i < op->result_count; i++)
            live += vector_registers(op->results[i]->type, hastener->target->vector_bytes);
        most = int_max(most, live);
    }
    return most;
}

static void find_dependences(const Hastener *hastener, const Region *block)
{
    EACH (op, block->ops)
        for (int i = 0; op->result_count && i < op->operand_count; i++) {
            if (!is_local(op->operands[i], block))
                continue;
            Dependence *own = dependence_of(hastener, op);
            Dependence *operand = dependence_of(hastener, op->operands[i]->op);
            own->depth = (int)int_max(own->depth, operand->depth + 1);
            own->waiting++;
            VEC_PUSH(hastener->arena, operand->users, op);
        }
}

/* Of those that the block has yet to compute; NULL if there is none. */
static const Op *deepest_operand(const Hastener *hastener, const Op *op)
{
    const Op *deepest = NULL;
    for (int i = 0; i < op->operand_count; i++) {
        const Op *source = is_local(op->operands[i], op->parent) ? op->operands[i]->op : NULL;
        if (source && !dependence_of(hastener, source)->is_placed &&
            (!deepest ||
             dependence_of(hastener, source)->depth > dependence_of(hastener, deepest)->depth))
            deepest = source;
    }
    return deepest;
}

/* Adds the op, and then the arithmetic that only waited for it. */
static void place(const Hastener *hastener, const Op *op, Ops *order)
{
    VEC_PUSH(hastener->arena, *order, op);
    for (int at = order->count - 1; op->result_count && at < order->count; at++) {
        const Op *placed = order->items[at];
        dependence_of(hastener, placed)->is_placed = true;
        EACH (user, dependence_of(hastener, placed)->users)
            if (!--dependence_of(hastener, user)->waiting && user->def->traits & PURE &&
                placed->results[0]->type->rank)
                VEC_PUSH(hastener->arena, *order, user);
    }
}

static void demand(const Hastener *hastener, const Op *op, Ops *order)
{
    for (const Op *operand; (operand = deepest_operand(hastener, op));)
        demand(hastener, operand, order);
    if (!op->result_count || !dependence_of(hastener, op)->is_placed)
        place(hastener, op, order);
}

/* Effects keep their order, and each load stays between the same two of them. */
static Ops eager_order(const Hastener *hastener, const Region *block)
{
    Ops order = {0}, loads = {0};
    find_dependences(hastener, block);
    EACH (op, block->ops) {
        if (op->def->traits & READS)
            VEC_PUSH(hastener->arena, loads, op);
        if (op->def->traits & (PURE | READS))
            continue;
        for (const Op *operand; (operand = deepest_operand(hastener, op));)
            demand(hastener, operand, &order);
        EACH (load, loads)
            demand(hastener, load, &order);
        loads.count = 0;
        place(hastener, op, &order);
    }
    return order;
}

static void plan_region(Hastener *hastener, const Region *region)
{
    bool is_block = region->owner && region->ops.count <= MOST_OPS;
    EACH (op, region->ops)
        for (int i = 0; i < op->def->regions; i++) {
            plan_region(hastener, op->regions[i]);
            is_block = false;
        }
    int64_t before =
        is_block ? most_live(hastener, region, (const Op *const *)region->ops.items) : 0;
    if (4 * before <= 3 * hastener->target->vector_registers)
        return;
    Ops order = eager_order(hastener, region);
    if (order.count < region->ops.count ||
        4 * most_live(hastener, region, order.items) > 3 * before)
        return;
    order.count--;
    EACH (op, order)
        map_put(&hastener->skipped, op, op);
    map_put(&hastener->orders, region->ops.items[0], COPY_ARRAY(hastener->arena, Ops, &order, 1));
}

static bool hasten_hook(Rewriter *rewriter, const Op *op)
{
    const Hastener *hastener = rewriter->pass;
    const Ops *order = map_get(&hastener->orders, op);
    for (int i = 0; order && i < order->count; i++) {
        rewriter->builder->span = order->items[i]->span;
        rewriter_copy(rewriter, order->items[i]);
    }
    return map_get(&hastener->skipped, op);
}

Kernel *pass_hasten(const Kernel *kernel, const Target *target)
{
    Arena *arena = context_arena(kernel->context);
    Hastener hastener = {arena,
                         target,
                         NEW_ARRAY(arena, Dependence, kernel->value_count),
                         NEW_ARRAY(arena, int, kernel->value_count),
                         {.arena = arena},
                         {.arena = arena}};
    plan_region(&hastener, kernel->body);
    return hastener.orders.count ? rewriter_run(rewriter_create(kernel, hasten_hook, &hastener))
                                 : (Kernel *)kernel;
}
