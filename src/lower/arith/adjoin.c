/* Gathers that read neighbouring elements at the same offsets, as interpolating in a table does,
 * become one short load for each lane and a transpose. That is several times quicker. */
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "lower/forms.h"
#include "lower/passes.h"

enum { BLOCK = 4 /* lanes of 32 bits that shuffle cheaply among themselves */, MOST_LANES = 16 };

/* What gathers must share to be neighbours. */
typedef struct {
    const Value *memory, *offsets;
    const Index *base; /* without its constant */
    int64_t epoch;     /* no op between them writes anything */
} Site;

typedef struct {
    Site site;
    int64_t distance;
} Spot;

typedef struct {
    Forms *forms;
    Map gathers; /* by spot */
    Map spots;   /* by gather */
    Map results; /* by gather, once a neighbour has made it */
    int64_t epoch;
} Adjoining;

static void find_gathers(Adjoining *adjoining, const Region *region)
{
    Affine *affine = forms_affine(adjoining->forms);
    EACH (op, region->ops) {
        for (int i = 0; i < op->def->regions; i++) {
            adjoining->epoch++;
            find_gathers(adjoining, op->regions[i]);
        }
        adjoining->epoch += (op->def->traits & (EFFECT | HAS_BODY)) != 0;
        const Type *type =
            op->def == TINY(gather) && op->operand_count == 2 ? op->results[0]->type : NULL;
        if (!type || scalar_type_bytes(type->element) != 4 || type->shape[0] < BLOCK ||
            type->shape[0] > MOST_LANES)
            continue;
        const Value *memory = op->operands[0];
        const Index *base = index_constant(affine, 0);
        for (; value_op(memory, TINY(offset)) && memory->op->operands[0]->type == memory->type;
             memory = memory->op->operands[0])
            base = index_add(affine, base, forms_index(adjoining->forms, memory->op->operands[1]));
        Spot spot = {{memory, op->operands[1], index_offset(affine, base, -base->constant),
                      adjoining->epoch},
                     base->constant};
        *map_slot(&adjoining->gathers, &spot, sizeof spot) = op;
        map_put(&adjoining->spots, op, arena_copy(affine->arena, &spot, sizeof spot));
    }
}

/* The gather this far on from a spot, if there is one that is not yet made. */
static const Op *neighbour(const Adjoining *adjoining, Spot spot, int64_t distance)
{
    spot.distance += distance;
    const Op *op = map_find(&adjoining->gathers, &spot, sizeof spot);
    return op && !map_get(&adjoining->results, op) ? op : NULL;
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

/* Fills `vectors` with the `run` elements from each lane's offset on. */
static void load_runs(Builder *builder, Value *pointer, Value *offsets, int run, Value **vectors)
{
    Context *context = builder->context;
    int lanes = (int)offsets->type->shape[0], each = BLOCK / run;
    for (int i = 0; i < run; i++) {
        Value *parts[MOST_LANES] = {0};
        for (int j = 0; j < lanes / run; j++) {
            Value *offset = tiny_extract(builder, offsets, j / each * BLOCK + i * each + j % each);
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

static void make_run(Rewriter *rewriter, const Op *op, Spot spot)
{
    Adjoining *adjoining = rewriter->pass;
    Builder *builder = rewriter->builder;
    int first = 0, run = 1;
    while (first > 1 - BLOCK && neighbour(adjoining, spot, first - 1))
        first--;
    while (run < BLOCK && neighbour(adjoining, spot, first + run))
        run++;
    if (run == 1)
        return;
    if (run < BLOCK) {
        run = 2;
        first = first < 0 ? -1 : 0;
    }
    Value **operands = rewriter_operands(rewriter, op), *vectors[BLOCK];
    Value *pointer = tiny_offset(builder, operands[0], tiny_index(builder, first));
    load_runs(builder, pointer, operands[1], run, vectors);
    for (int i = 0; i < run; i++)
        map_put(&adjoining->results, neighbour(adjoining, spot, first + i), vectors[i]);
}

static bool adjoin_hook(Rewriter *rewriter, const Op *op)
{
    const Adjoining *adjoining = rewriter->pass;
    const Spot *spot = op->def == TINY(gather) ? map_get(&adjoining->spots, op) : NULL;
    if (!spot)
        return false;
    if (neighbour(adjoining, *spot, 0) == op)
        make_run(rewriter, op, *spot);
    Value *result = map_get(&adjoining->results, op);
    if (result)
        rewriter_map(rewriter, op->results[0], result);
    return result;
}

Kernel *pass_adjoin(const Kernel *kernel, const Target *target)
{
    Map empty = {.arena = context_arena(kernel->context)};
    Adjoining adjoining = {forms_create(kernel), empty, empty, empty, 0};
    (void)target;
    find_gathers(&adjoining, kernel->body);
    return adjoining.spots.count ? rewriter_run(rewriter_create(kernel, adjoin_hook, &adjoining))
                                 : (Kernel *)kernel;
}
