/* Gathers that read neighbouring elements at the same offsets, as interpolating in a table does,
 * become one short load for each lane and a transpose. That is several times quicker. */
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/forms.h"
#include "lower/passes.h"

enum { BLOCK = 4 /* lanes of 32 bits that shuffle cheaply among themselves */, MOST_LANES = 64 };

/* What gathers must share to be neighbours. */
typedef struct {
    const Value *memory, *offsets;
    const Index *base; /* without its constant */
    int64_t epoch;     /* no op between them writes anything */
} GatherBase;

typedef struct {
    GatherBase common;
    int64_t distance;
} GatherAddress;

typedef struct {
    const Op *op;
    GatherAddress address;
} Gather;

/* Two or four gathers of adjacent elements. */
typedef struct GatherRun {
    const Op *members[BLOCK];
    int length;
    bool is_gathered; /* as one wide element in each lane */
    int first;        /* the first member's distance from the one that comes first in the kernel */
    Value *slot;      /* of its own, or LLVM would keep the offsets in registers for the next run */
    struct GatherRun *next; /* with the same offsets */
} GatherRun;

typedef struct {
    Arena *arena;
    const Target *target;
    Forms *forms;
    VEC(Gather) gathers;
    Map addresses; /* the gather at each */
    Map runs;      /* by member */
    Map readers;   /* by offsets: a list of runs */
    int64_t epoch;
} GatherCoalescer;

static void find_gathers(GatherCoalescer *coalescer, const Region *region)
{
    Affine *affine = forms_affine(coalescer->forms);
    EACH (op, region->ops) {
        for (int i = 0; i < op->def->regions; i++) {
            coalescer->epoch++;
            find_gathers(coalescer, op->regions[i]);
        }
        coalescer->epoch += (op->def->traits & (EFFECT | HAS_BODY)) != 0;
        const Type *type = op->def == TINY(gather) && op->operand_count == 2 && !op->attribute_count
                               ? op->results[0]->type
                               : NULL;
        if (!type || type->shape[0] < BLOCK || type->shape[0] > MOST_LANES)
            continue;
        const Value *memory = op->operands[0];
        const Index *base = index_constant(affine, 0);
        for (; value_op(memory, TINY(offset)) && memory->op->operands[0]->type == memory->type;
             memory = memory->op->operands[0])
            base = index_add(affine, base, forms_index(coalescer->forms, memory->op->operands[1]));
        GatherAddress address = {{memory, op->operands[1],
                                  index_offset(affine, base, -base->constant), coalescer->epoch},
                                 base->constant};
        *map_slot(&coalescer->addresses, &address, sizeof address) = op;
        VEC_PUSH(coalescer->arena, coalescer->gathers, (Gather){op, address});
    }
}

/* The gather this far on from a spot, if there is one that is in no run yet. */
static const Op *neighbour(const GatherCoalescer *coalescer, GatherAddress address,
                           int64_t distance)
{
    address.distance += distance;
    const Op *op = map_find(&coalescer->addresses, &address, sizeof address);
    return op && !map_get(&coalescer->runs, op) ? op : NULL;
}

static void find_run(GatherCoalescer *coalescer, Gather gather)
{
    if (neighbour(coalescer, gather.address, 0) != gather.op)
        return;
    int first = 0, length = 1;
    while (first > 1 - BLOCK && neighbour(coalescer, gather.address, first - 1))
        first--;
    while (length < BLOCK && neighbour(coalescer, gather.address, first + length))
        length++;
    if (length == 1)
        return;
    GatherRun *run = NEW(coalescer->arena, GatherRun);
    run->length = length < BLOCK ? 2 : BLOCK;
    run->first = length < BLOCK && first < 0 ? -1 : first;
    const Value *offsets = gather.address.common.offsets;
    int bytes = scalar_type_bytes(gather.op->results[0]->type->element);
    run->is_gathered =
        bytes < 4 || (bytes == 4 && run->length == 2 && offsets->type->shape[0] >= 16 &&
                      coalescer->target->vector_bytes >= 64);
    if (!run->is_gathered) {
        run->next = map_get(&coalescer->readers, offsets);
        map_put(&coalescer->readers, offsets, run);
    }
    for (int i = 0; i < run->length; i++) {
        run->members[i] = neighbour(coalescer, gather.address, run->first + i);
        map_put(&coalescer->runs, run->members[i], run);
    }
}

/* Block by block, the even or the odd lanes of `a` and then those of `b`. */
static Value *deal(Builder *builder, Value *a, Value *b, int odd)
{
    int count = (int)a->type->shape[0];
    int64_t lanes[MOST_LANES];
    for (int i = 0; i < count; i++)
        lanes[i] = i / BLOCK * BLOCK + i % 2 * 2 + odd + (i % BLOCK < 2 ? 0 : count);
    return tiny_shuffle(builder, a, b, lanes, count);
}

/* A scalar load is quicker than taking a lane out of a register. */
static Value *spill(Builder *builder, Value *offsets)
{
    Context *context = builder->context;
    const Attribute *count = attribute_int(context, offsets->type->shape[0]);
    Value *slot = builder_op(builder, TINY(stack), type_pointer(context, offsets->type->element),
                             NO_OPERANDS, ATTRIBUTES({"count", count}));
    builder_op(builder, TINY(store), NULL, OPERANDS(offsets, slot, tiny_index(builder, 0)),
               NO_ATTRIBUTES);
    return slot;
}

/* Fills `vectors` with the `run` elements from each of the slot's offsets on. */
static void load_runs(Builder *builder, Value *pointer, Value *slot, int lanes, int run,
                      Value **vectors)
{
    Context *context = builder->context;
    int each = BLOCK / run;
    for (int i = 0; i < run; i++) {
        Value *parts[MOST_LANES] = {0};
        for (int j = 0; j < lanes / run; j++) {
            Value *lane = tiny_index(builder, j / each * BLOCK + i * each + j % each);
            Value *offset =
                builder_op(builder, TINY(load), type_scalar(context, slot->type->element),
                           OPERANDS(slot, lane), NO_ATTRIBUTES);
            offset = tiny_apply(builder, OPERATION_CONVERT, TYPE_INDEX, &offset);
            parts[j] =
                builder_op(builder, TINY(load), type_vector(context, pointer->type->element, run),
                           OPERANDS(pointer, offset), NO_ATTRIBUTES);
        }
        vectors[i] = tiny_join(builder, parts, lanes / run);
    }
    for (int round = 1; round < run; round *= 2) {
        Value *dealt[BLOCK];
        for (int i = 0; i < run; i++)
            dealt[i] = deal(builder, vectors[2 * i % run], vectors[2 * i % run + 1], 2 * i / run);
        for (int i = 0; i < run; i++)
            vectors[i] = dealt[i];
    }
}

static void gather_runs(Builder *builder, Value *pointer, Value *offsets, int run, Value **vectors)
{
    int lanes = (int)offsets->type->shape[0];
    const Type *type = type_vector(builder->context, pointer->type->element, run * lanes / 2);
    Value *halves[2];
    for (int i = 0; i < 2; i++) {
        Value *some = tiny_slice(builder, offsets, offsets, i * lanes / 2, lanes / 2);
        halves[i] = builder_op(builder, TINY(gather), type, OPERANDS(pointer, some),
                               ATTRIBUTES({"run", attribute_int(builder->context, run)}));
    }
    for (int i = 0; i < run; i++) {
        int64_t picks[MOST_LANES];
        for (int lane = 0; lane < lanes; lane++)
            picks[lane] = run * lane + i;
        vectors[i] = tiny_shuffle(builder, halves[0], halves[1], picks, lanes);
    }
}

static void make_run(Rewriter *rewriter, const Op *op, const GatherRun *run)
{
    Builder *builder = rewriter->builder;
    Value **operands = rewriter_operands(rewriter, op), *vectors[BLOCK] = {0};
    Value *pointer = tiny_offset(builder, operands[0], tiny_index(builder, run->first));
    if (run->is_gathered)
        gather_runs(builder, pointer, operands[1], run->length, vectors);
    else
        load_runs(builder, pointer, run->slot ? run->slot : spill(builder, operands[1]),
                  (int)operands[1]->type->shape[0], run->length, vectors);
    for (int i = 0; i < run->length; i++)
        rewriter_map(rewriter, run->members[i]->results[0], vectors[i]);
}

/* Offsets are stored as soon as they are known, so that they have arrived when they are wanted. */
static bool adjoin_hook(Rewriter *rewriter, const Op *op)
{
    const GatherCoalescer *coalescer = rewriter->pass;
    const GatherRun *own = map_get(&coalescer->runs, op);
    if (!own)
        rewriter_copy(rewriter, op);
    else if (op == own->members[-own->first])
        make_run(rewriter, op, own);
    for (int i = 0; i < op->result_count; i++)
        for (GatherRun *run = map_get(&coalescer->readers, op->results[i]); run; run = run->next)
            run->slot = spill(rewriter->builder, rewriter_value(rewriter, op->results[i]));
    return true;
}

Kernel *pass_adjoin(const Kernel *kernel, const Target *target)
{
    Arena *arena = context_arena(kernel->context);
    Map empty = {.arena = arena};
    GatherCoalescer coalescer = {arena, target, forms_create(kernel), {0}, empty, empty, empty};
    find_gathers(&coalescer, kernel->body);
    EACH (gather, coalescer.gathers)
        find_run(&coalescer, gather);
    return coalescer.runs.count ? rewriter_run(rewriter_create(kernel, adjoin_hook, &coalescer))
                                : (Kernel *)kernel;
}
