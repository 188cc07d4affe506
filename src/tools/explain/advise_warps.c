/* Advice on a GPU's memory. Each access of the gpu stage is worked out for the first warp of a
 * block from the middle of the grid, in the first iteration of every loop. */
#include "dialects/arith/arith.h"
#include "dialects/gpu/gpu.h"
#include "dialects/loop/loop.h"
#include "dialects/tiny/tiny.h"
#include "tools/explain/findings.h"

#include <math.h>
#include <string.h>

enum { SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4, WIDEST_ACCESS = 16 };
enum { WASTEFUL_RATIO = 3, MANY_SECTORS = 8 };

/* A scalar in each thread. A pointer's is its distance in bytes from `base`. */
typedef struct {
    bool known;
    Scalar threads[WARP_THREADS];
    const Value *base;
    const char *name; /* of the array that a pointer is in, or NULL */
} WarpValue;

/* The worst of a leaf's accesses of one kind. */
typedef struct {
    double ratio; /* of the transactions that it takes to those that it might */
    int transactions;
    const char *verb, *name;
    bool piecemeal; /* neighbouring threads are close, but each takes less than lies between */
} AccessCost;

typedef struct {
    Explanation *explanation;
    WarpValue **values;    /* by value id */
    Map global, conflicts; /* AccessCost, by leaf */
} WarpEvaluator;

static const WarpValue *warp_value_of(WarpEvaluator *warp, const Value *value);

static WarpValue warp_value_uniform(Scalar value)
{
    WarpValue warp_value = {true};
    for (int thread = 0; thread < WARP_THREADS; thread++)
        warp_value.threads[thread] = value;
    return warp_value;
}

static WarpValue warp_value_of_argument(WarpEvaluator *warp, const Value *value)
{
    const Op *owner = value->region->owner;
    if (!owner) {
        const CallBinding *binding = warp->explanation->call->bindings.items[value->position];
        return binding->array ? (WarpValue){true, .base = value, .name = binding->name}
                              : warp_value_uniform(binding->value);
    }
    if (owner->def == LOOP(accumulate)) /* its start, or what it carries in */
        return *warp_value_of(warp, owner->operands[value->position ? value->position + 1 : 0]);
    WarpValue middle = *warp_value_of(warp, owner->operands[value->position]);
    for (int thread = 0; thread < WARP_THREADS; thread++)
        middle.threads[thread].i = (middle.threads[thread].i - 1) / 2;
    return middle;
}

/* A buffer of ours has the span of its array's name. */
static const char *buffer_name(const WarpEvaluator *warp, const Op *op)
{
    return op->span.source && !op_origin(warp->explanation, op)
               ? span_text(warp->explanation->arena, op->span)
               : NULL;
}

static WarpValue warp_value_moved(WarpEvaluator *warp, const Value *pointer, const Value *offset)
{
    WarpValue moved = *warp_value_of(warp, pointer);
    const WarpValue *by = warp_value_of(warp, offset);
    moved.known &= by->known;
    for (int thread = 0; thread < WARP_THREADS; thread++)
        moved.threads[thread].u +=
            by->threads[thread].u * scalar_type_bytes(pointer->type->element);
    return moved;
}

static WarpValue warp_value_of_arithmetic(WarpEvaluator *warp, const Op *op)
{
    WarpValue result = {true};
    for (int thread = 0; thread < WARP_THREADS && result.known; thread++) {
        Scalar operands[MAX_ARITY];
        ScalarType types[MAX_ARITY];
        for (int i = 0; i < op->operand_count; i++) {
            const WarpValue *operand = warp_value_of(warp, op->operands[i]);
            result.known &= operand->known;
            operands[i] = operand->threads[thread];
            types[i] = op->operands[i]->type->element;
        }
        result.known = result.known && arith_evaluate(op->def, op->results[0]->type->element, types,
                                                      operands, &result.threads[thread]);
    }
    return result;
}

static WarpValue warp_value_of_result(WarpEvaluator *warp, const Value *value)
{
    const Op *op = value->op;
    WarpValue warp_value = {true};
    Scalar constant;
    if (value_constant(value, &constant))
        return warp_value_uniform(constant);
    if (op->def == GPU(shared) || op->def == LOOP(scratch))
        return (WarpValue){true, .base = value,
                           .name = op->def == GPU(shared) ? buffer_name(warp, op) : NULL};
    if (op->def == TINY(offset)) {
        warp_value = warp_value_moved(warp, op->operands[0], op->operands[1]);
        warp_value.name = warp_value.name ? warp_value.name : buffer_name(warp, op);
        return warp_value;
    }
    if (op_is_arith(op) && !value->type->rank)
        return warp_value_of_arithmetic(warp, op);
    warp_value.known = op->def == GPU(thread);
    for (int thread = 0; thread < WARP_THREADS; thread++)
        warp_value.threads[thread].i = thread;
    return warp_value;
}

static const WarpValue *warp_value_of(WarpEvaluator *warp, const Value *value)
{
    if (!warp->values[value->id]) {
        WarpValue warp_value =
            value->op ? warp_value_of_result(warp, value) : warp_value_of_argument(warp, value);
        warp->values[value->id] = COPY_ARRAY(warp->explanation->arena, WarpValue, &warp_value, 1);
    }
    return warp->values[value->id];
}

/* Whether the thread gets as far as the op. What rests on data is taken to let it. */
static bool thread_reaches(WarpEvaluator *warp, const Op *op, int thread)
{
    for (const Region *region = op->parent; region->owner; region = region->outer) {
        const Op *owner = region->owner;
        if (owner->def == GPU(launch))
            return thread < op_int(owner, "threads", WARP_THREADS);
        const WarpValue *first = warp_value_of(warp, owner->operands[0]);
        if (owner->def == LOOP(if) && first->known &&
            (first->threads[thread].i != 0) != (region == owner->regions[0]))
            return false;
        const WarpValue *end =
            owner->def == LOOP(accumulate) ? warp_value_of(warp, owner->operands[1]) : NULL;
        if (end && end->known && first->known && first->threads[thread].i >= end->threads[thread].i)
            return false;
    }
    return false;
}

/* The different blocks of `unit` bytes that some threads touch. */
typedef struct {
    int64_t numbers[WARP_THREADS * WIDEST_ACCESS];
    int count;
} MemoryUnits;

static MemoryUnits find_units(WarpEvaluator *warp, const Op *op, const WarpValue *address,
                              int bytes, Range threads, int unit)
{
    MemoryUnits units = {0};
    for (int thread = (int)threads.least; thread <= threads.most; thread++) {
        bool reaches = thread_reaches(warp, op, thread);
        for (int byte = 0; reaches && byte < bytes; byte += unit) {
            int64_t number = int_div((int64_t)(address->threads[thread].u + byte), unit);
            int at = 0;
            while (at < units.count && units.numbers[at] != number)
                at++;
            units.numbers[at] = number;
            units.count += at == units.count;
        }
    }
    return units;
}

static AccessCost judge_global(WarpEvaluator *warp, const Op *op, const WarpValue *address,
                               int bytes)
{
    Range all = {0, WARP_THREADS - 1};
    int sectors = find_units(warp, op, address, bytes, all, SECTOR_BYTES).count;
    double needed =
        ceil((double)find_units(warp, op, address, bytes, all, bytes).count * bytes / SECTOR_BYTES);
    return (AccessCost){sectors >= MANY_SECTORS ? sectors / needed : 0, sectors};
}

/* As many threads are served together as would fill the banks. */
static AccessCost judge_shared(WarpEvaluator *warp, const Op *op, const WarpValue *address,
                               int bytes)
{
    int together = (int)int_min(BANKS * BANK_BYTES / bytes, WARP_THREADS), worst = 0;
    for (int first = 0; first < WARP_THREADS; first += together) {
        MemoryUnits words =
            find_units(warp, op, address, bytes, (Range){first, first + together - 1}, BANK_BYTES);
        int queues[BANKS] = {0};
        for (int i = 0; i < words.count; i++)
            worst = (int)int_max(worst, ++queues[int_mod(words.numbers[i], BANKS)]);
    }
    return (AccessCost){worst, worst};
}

/* Buffers that take turns in one place have one pointer, which bears only the first's name. */
static bool info_touches(const LeafInfo *info, const char *name)
{
    Arrays lists[] = {info->leaf->leaf.reads, info->work->targets};
    for (int i = 0; name && i < COUNT_OF(lists); i++)
        EACH (array, lists[i])
            if (strcmp(array->name, name) == 0)
                return true;
    return false;
}

static void judge_access(WarpEvaluator *warp, const Op *op, WarpValue address, int64_t bytes,
                         const char *verb)
{
    const OpOrigin *origin = op_origin(warp->explanation, op);
    if (!address.known || !address.base || !origin || !origin->info)
        return;
    bool shared = value_op(address.base, GPU(shared));
    AccessCost cost = (shared ? judge_shared : judge_global)(warp, op, &address,
                                                             (int)int_min(bytes, WIDEST_ACCESS));
    cost.verb = verb;
    cost.name = info_touches(origin->info, address.name) ? address.name : "a buffer";
    int64_t gap = (int64_t)(address.threads[1].u - address.threads[0].u);
    cost.piecemeal = gap > bytes && gap <= WIDEST_ACCESS;
    Map *faults = shared ? &warp->conflicts : &warp->global;
    const AccessCost *worst = map_get(faults, origin->info);
    if (!worst || cost.ratio > worst->ratio)
        map_put(faults, origin->info, COPY_ARRAY(faults->arena, AccessCost, &cost, 1));
}

static void judge_op(void *context, const Op *op)
{
    WarpEvaluator *warp = context;
    bool stores = op->def == TINY(store);
    if (stores || op->def == TINY(load)) {
        const Type *type = stores ? op->operands[0]->type : op->results[0]->type;
        int64_t element = scalar_type_bytes(type->element);
        judge_access(warp, op,
                     warp_value_moved(warp, op->operands[stores], op->operands[stores + 1]),
                     int_min(type_element_count(type) * element, op_int(op, "align", element)),
                     stores ? "writes" : "reads");
    } else if (op->def == GPU(copy)) {
        judge_access(warp, op, *warp_value_of(warp, op->operands[0]), op_int(op, "bytes", 1),
                     "writes");
        judge_access(warp, op, *warp_value_of(warp, op->operands[1]), op_int(op, "bytes", 1),
                     "reads");
    } else if (op->def == GPU(load_matrix)) {
        judge_access(warp, op, *warp_value_of(warp, op->operands[0]), WIDEST_ACCESS, "reads");
    }
}

void advise_on_warps(Explanation *explanation)
{
    static const char piecemeal[] =
        "each thread takes its neighbouring elements one at a time, as they "
        "may not be aligned; try a smaller `vector`";
    Arena *arena = explanation->arena;
    const Kernel *kernel = explanation->variant.stages[STAGE_GPU];
    WarpEvaluator warp = {explanation,
                          NEW_ARRAY(arena, WarpValue *, kernel->value_count),
                          {.arena = arena},
                          {.arena = arena}};
    region_visit(kernel->body, judge_op, &warp);
    EACH (info, explanation->infos) {
        const AccessCost *cost = map_get(&warp.global, info);
        if (cost && cost->ratio >= WASTEFUL_RATIO) {
            Advice *advice = advice_about(
                explanation, "uncoalesced", info,
                "when %s %s %s, a warp moves %d sectors of memory, %.0f times as many as it needs",
                info->name, cost->verb, cost->name, cost->transactions, cost->ratio);
            advice->weight = fmin(advice->weight * cost->ratio, 1);
            advice->help =
                cost->piecemeal
                    ? piecemeal
                    : "list the dimension that is last in memory last in `threads`, or go "
                      "through a `copy` in shared memory";
        }
        cost = map_get(&warp.conflicts, info);
        if (cost && cost->ratio > 1) {
            Advice *advice =
                advice_about(explanation, "bank-conflict", info,
                             "when %s %s %s, %d threads queue for one bank of shared memory",
                             info->name, cost->verb, cost->name, cost->transactions);
            advice->weight = fmin(advice->weight * (cost->ratio - 1), 1);
            advice->help =
                cost->piecemeal
                    ? piecemeal
                    : "run the threads along its rows, or `pack` it in the order that they take";
        }
    }
}
