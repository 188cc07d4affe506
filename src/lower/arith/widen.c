/* Bytes that are widened to 16 bits, worked on and narrowed again need not change places. Seen as
 * 16-bit lanes, a vector of bytes has the even ones in its low halves and the odd ones in its high
 * halves, so masks and shifts do what would otherwise take shuffles. */
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/ranges.h"

/* A node of a union-find forest over the wide values. */
typedef struct {
    int parent;
    bool needs_order; /* of a root: some value of its group needs its lanes in order */
    Value *halves[2];
} WideGroup;

typedef struct {
    WideGroup *members;
    int lanes;     /* bytes in a register */
    Map loads;     /* of whole registers of bytes, by Spot */
    Map spots;     /* by load */
    int64_t epoch; /* counts the ops that may write, or begin or end a region */
    bool found;    /* some byte is widened */
} Widener;

typedef struct {
    const Value *pointer;
    int64_t offset, epoch;
} LoadAddress;

static bool is_vector_of(const Widener *widener, const Value *value, int bytes)
{
    const Type *type = value->type;
    return type->def == &tiny_vector_type && type->shape[0] == widener->lanes &&
           scalar_type_is_integer(type->element) && scalar_type_bytes(type->element) == bytes;
}

static bool is_uniform(const Value *value)
{
    return value_op(value, TINY(splat)) || value_constant(value, &(Scalar){0});
}

/* A wide value whose lanes differ. */
static bool is_wide(const Widener *widener, const Value *value)
{
    return is_vector_of(widener, value, 2) && !is_uniform(value);
}

static WideGroup *group_of(const Widener *widener, const Value *value)
{
    WideGroup *members = widener->members;
    int at = value->id;
    while (members[at].parent != at)
        at = members[at].parent = members[members[at].parent].parent;
    return &members[at];
}

/* Whether the op can work on even and odd lanes apart. */
static bool is_separable(const Widener *widener, const Op *op)
{
    Operation operation;
    if (!op_tiny_operation(op, &operation))
        return false;
    bool converts = operation == OPERATION_CONVERT;
    for (int i = 0; i < op->operand_count; i++)
        if (!is_vector_of(widener, op->operands[i], 2) &&
            !(converts && is_vector_of(widener, op->operands[i], 1)))
            return false;
    return is_vector_of(widener, op->results[0], 2) ||
           (converts && is_vector_of(widener, op->results[0], 1));
}

static void note_load(Widener *widener, const Op *op)
{
    Scalar offset;
    widener->epoch += (op->def->traits & (EFFECT | HAS_BODY | TERMINATOR)) != 0;
    if (op->def != TINY(load) || op->operand_count > 2 ||
        !is_vector_of(widener, op->results[0], 1) || !value_constant(op->operands[1], &offset))
        return;
    LoadAddress spot = {op->operands[0], offset.i, widener->epoch};
    *map_slot(&widener->loads, &spot, sizeof spot) = (void *)op;
    map_put(&widener->spots, op, arena_copy(widener->spots.arena, &spot, sizeof spot));
}

static void find_groups(Widener *widener, const Region *region)
{
    EACH (argument, region->arguments)
        group_of(widener, argument)->needs_order = true;
    EACH (op, region->ops) {
        bool separable = is_separable(widener, op);
        widener->found |= separable && is_vector_of(widener, op->operands[0], 1);
        note_load(widener, op);
        WideGroup *first = NULL;
        for (int i = 0; i < op->operand_count + op->result_count; i++) {
            const Value *value =
                i < op->operand_count ? op->operands[i] : op->results[i - op->operand_count];
            if (!is_wide(widener, value))
                continue;
            WideGroup *group = group_of(widener, value);
            first = first ? first : group;
            first->needs_order |= group->needs_order || !separable;
            group->parent = first->parent;
        }
        for (int i = 0; i < op->def->regions; i++)
            find_groups(widener, op->regions[i]);
    }
}

static bool is_halved(const Widener *widener, const Value *value)
{
    return is_wide(widener, value) && !group_of(widener, value)->needs_order;
}

static Value *with_constant(Builder *builder, Operation operation, Value *value, int constant)
{
    return tiny_binary(builder, operation, value,
                       tiny_constant(builder, value->type, (Scalar){.i = constant}));
}

/* The even bytes of a load at an odd offset are the odd bytes of the load before, and its odd bytes
 * the even ones of the load after. Gives that load, if the kernel has it. */
static const Op *neighbour_load(const Widener *widener, const Op *load, int half)
{
    const LoadAddress *own = map_get(&widener->spots, load);
    if (!own || own->offset % 2 == 0)
        return NULL;
    LoadAddress spot = {own->pointer, own->offset + (half ? 1 : -1), own->epoch};
    return map_find(&widener->loads, &spot, sizeof spot);
}

/* Builds the load unless that is done, and with it the neighbours that may stand in for it. */
static void build_load(Rewriter *rewriter, const Op *load)
{
    const Widener *widener = rewriter->pass;
    const Value *result = load->results[0];
    if (rewriter->values[result->id])
        return;
    const LoadAddress *spot = map_get(&widener->spots, load);
    Value *offset = tiny_index(rewriter->builder, spot->offset);
    rewriter_copy_with(rewriter, load, OPERANDS(rewriter_value(rewriter, spot->pointer), offset));
    for (int half = 0; half < 2; half++)
        if (neighbour_load(widener, load, half))
            build_load(rewriter, neighbour_load(widener, load, half));
}

static Value *half_of(Rewriter *rewriter, const Value *value, int half)
{
    const Widener *widener = rewriter->pass;
    Builder *builder = rewriter->builder;
    int lanes = widener->lanes / 2;
    Scalar constant;
    if (value_constant(value, &constant))
        return tiny_constant(builder, type_vector(builder->context, value->type->element, lanes),
                             constant);
    if (is_uniform(value))
        return tiny_splat(builder, rewriter_value(rewriter, value->op->operands[0]), lanes);
    if (is_wide(widener, value))
        return widener->members[value->id].halves[half];
    bool is_signed = scalar_type_is_signed(value->type->element);
    const Type *type = type_vector(builder->context, is_signed ? TYPE_I16 : TYPE_U16, lanes);
    const Op *neighbour = neighbour_load(widener, value->op, half);
    half ^= neighbour != NULL;
    Value *pairs =
        builder_op(builder, TINY(regroup), type,
                   OPERANDS(rewriter_value(rewriter, neighbour ? neighbour->results[0] : value)),
                   NO_ATTRIBUTES);
    if (half == 0 && !is_signed)
        return with_constant(builder, OPERATION_AND, pairs, UINT8_MAX);
    return with_constant(builder, OPERATION_SHR,
                         half ? pairs : with_constant(builder, OPERATION_SHL, pairs, 8), 8);
}

static bool widen_hook(Rewriter *rewriter, const Op *op)
{
    Widener *widener = rewriter->pass;
    Builder *builder = rewriter->builder;
    Operation operation;
    if (map_get(&widener->spots, op)) {
        build_load(rewriter, op);
        return true;
    }
    if (!op_tiny_operation(op, &operation))
        return false;
    const Value *result = op->results[0];
    if (is_halved(widener, result)) {
        for (int half = 0; half < 2; half++) {
            Value *operands[MAX_ARITY];
            for (int i = 0; i < op->operand_count; i++)
                operands[i] = half_of(rewriter, op->operands[i], half);
            widener->members[result->id].halves[half] =
                tiny_apply(builder, operation, result->type->element, operands);
        }
        return true;
    }
    if (!is_halved(widener, op->operands[0]))
        return false;
    Value *low =
        with_constant(builder, OPERATION_AND, half_of(rewriter, op->operands[0], 0), UINT8_MAX);
    Value *high = with_constant(builder, OPERATION_SHL, half_of(rewriter, op->operands[0], 1), 8);
    rewriter_map(rewriter, result,
                 builder_op(builder, TINY(regroup), result->type,
                            OPERANDS(tiny_binary(builder, OPERATION_OR, low, high)),
                            NO_ATTRIBUTES));
    return true;
}

Kernel *pass_widen(const Kernel *kernel, const Target *target)
{
    Arena *arena = context_arena(kernel->context);
    Widener widener = {NEW_ARRAY(arena, WideGroup, kernel->value_count),
                       target->vector_bytes,
                       {.arena = arena},
                       {.arena = arena}};
    for (int i = 0; i < kernel->value_count; i++)
        widener.members[i].parent = i;
    find_groups(&widener, kernel->body);
    return widener.found ? rewriter_run(rewriter_create(kernel, widen_hook, &widener))
                         : (Kernel *)kernel;
}
