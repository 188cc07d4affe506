/* Where a block waits for the divider, some of its vectors are divided by a constant in three
 * products instead. With r = 1 / b and q = a * r, the remainder a - q * b corrects q to the very
 * quotient that division rounds to (Markstein; Brisebarre, Muller and Raina). Nothing may overflow
 * or underflow on the way, and a test for that costs all that is gained. So this is for dividends
 * that are made from integers, as pixels are. */
#include "dialects/tiny/arithmetic.h"
#include "ir/rewrite.h"
#include "lower/arith/machine.h"
#include "lower/passes.h"

#include <math.h>

/* In simple ops on one register, where the divider is quickest. It takes twice as long on f64. */
enum { DIVIDE = 12, SQUARE_ROOT = 18, LOAD = 2, STORE = 4, PRODUCTS = 3 };

/* A divisor, and a dividend other than 0, must lie between these and their reciprocals. */
static const double LEAST_DIVISOR = 0x1p-30, LEAST_DIVIDEND = 0x1p-70;

/* Of a float that is a multiple of `unit`, and about `most` from 0 at the most. */
typedef struct {
    double unit, most;
} Grain;

static const Grain ANY_FLOAT = {0, INFINITY};

typedef struct {
    Arena *arena;
    const Target *target;
    Map grains;
    Map chosen; /* the divisions */
} Reciprocator;

/* What floats of at least this size are multiples of. */
static double last_place(ScalarType type, double size)
{
    return ldexp(1, ilogb(size) - (type == TYPE_F64 ? 52 : 23));
}

/* Of a division of f32 or f64 by a constant that is not too far from 1; else 0. */
static double divisor_of(const Op *op)
{
    Operation operation;
    Scalar divisor;
    return op_tiny_operation(op, &operation) && operation == OPERATION_DIV &&
                   !type_is_half(op->results[0]->type->element) &&
                   value_constant(op->operands[1], &divisor) && divisor.f >= LEAST_DIVISOR &&
                   divisor.f <= 1 / LEAST_DIVISOR
               ? divisor.f
               : 0;
}

static Grain grain_of(const Reciprocator *reciprocator, const Value *value)
{
    const Grain *grain = map_get(&reciprocator->grains, value);
    if (!scalar_type_is_float(value->type->element))
        return (Grain){1, ldexp(1, type_bits(value->type->element))};
    return grain ? *grain : ANY_FLOAT;
}

static Grain find_grain(const Reciprocator *reciprocator, const Op *op)
{
    ScalarType type = op->results[0]->type->element;
    Scalar constant;
    Operation operation;
    if (value_constant(op->results[0], &constant))
        return !isfinite(constant.f) ? ANY_FLOAT
               : constant.f == 0     ? (Grain){1, 0}
                                     : (Grain){last_place(type, constant.f), fabs(constant.f)};
    if (!op_tiny_operation(op, &operation))
        return ANY_FLOAT;
    Grain in[MAX_ARITY] = {0};
    for (int i = 0; i < op->operand_count; i++)
        in[i] = grain_of(reciprocator, op->operands[i]);
    Grain product = {in[0].unit * in[1].unit, in[0].most * in[1].most};
    double divisor = divisor_of(op);
    switch (operation) {
    case OPERATION_CONVERT:
    case OPERATION_NEG:
    case OPERATION_ABS:
        return in[0];
    case OPERATION_MUL:
        return product;
    case OPERATION_DIV:
        return divisor > 0 && in[0].unit > 0
                   ? (Grain){last_place(type, in[0].unit / divisor), in[0].most / divisor}
                   : ANY_FLOAT;
    case OPERATION_FMA:
        return (Grain){fmin(product.unit, in[2].unit), product.most + in[2].most};
    case OPERATION_ADD:
    case OPERATION_SUB:
    case OPERATION_MIN:
    case OPERATION_MAX:
        return (Grain){fmin(in[0].unit, in[1].unit), in[0].most + in[1].most};
    default:
        return ANY_FLOAT;
    }
}

static void note_grain(Reciprocator *reciprocator, const Op *op)
{
    ScalarType type = op->result_count == 1 ? op->results[0]->type->element : TYPE_BOOL;
    if (type != TYPE_F32 && type != TYPE_F64)
        return;
    Grain grain = find_grain(reciprocator, op);
    if (grain.unit >= LEAST_DIVIDEND && grain.most <= 1 / LEAST_DIVIDEND)
        map_put(&reciprocator->grains, op->results[0],
                arena_copy(reciprocator->arena, &grain, sizeof grain));
}

static double registers_of(const Reciprocator *reciprocator, const Op *op)
{
    const Value *value = op->result_count    ? op->results[0]
                         : op->operand_count ? op->operands[0]
                                             : NULL;
    return value ? (double)vector_registers(value->type, reciprocator->target->vector_bytes) : 0;
}

/* LLVM multiplies in place of dividing by a power of two. */
static double divider_time(const Reciprocator *reciprocator, const Op *op)
{
    Operation operation;
    if (!op_tiny_operation(op, &operation) ||
        (operation != OPERATION_DIV && operation != OPERATION_SQRT) ||
        frexp(divisor_of(op), &(int){0}) == 0.5)
        return 0;
    return (operation == OPERATION_DIV ? DIVIDE : SQUARE_ROOT) * registers_of(reciprocator, op) *
           (op->results[0]->type->element == TYPE_F64 ? 2 : 1);
}

/* Moves divisions off the divider until the other units are as busy. */
static void choose_divisions(Reciprocator *reciprocator, const Region *block)
{
    double divider = 0, others = 0;
    EACH (op, block->ops) {
        for (int i = 0; i < op->def->regions; i++)
            choose_divisions(reciprocator, op->regions[i]);
        note_grain(reciprocator, op);
        double weight = op->def == TINY(store)  ? STORE
                        : op->def == TINY(load) ? LOAD
                                                : !(op->def->traits & (CONSTANT | REPEATS));
        divider += divider_time(reciprocator, op);
        others += weight * registers_of(reciprocator, op);
    }
    EACH (op, block->ops) {
        double freed = divider_time(reciprocator, op),
               cost = PRODUCTS * registers_of(reciprocator, op);
        if (freed > 0 && others + cost < divider && divisor_of(op) > 0 &&
            map_get(&reciprocator->grains, op->operands[0])) {
            divider -= freed;
            others += cost;
            map_put(&reciprocator->chosen, op, op);
        }
    }
}

static Value *apply(Builder *builder, Operation operation, Value *a, Value *b, Value *c)
{
    return tiny_apply(builder, operation, a->type->element, (Value *[]){a, b, c});
}

/* The signs are so placed that a zero keeps its own. */
static bool reciprocal_hook(Rewriter *rewriter, const Op *op)
{
    const Reciprocator *reciprocator = rewriter->pass;
    Builder *builder = rewriter->builder;
    if (!map_get(&reciprocator->chosen, op))
        return false;
    Value *const *operands = rewriter_operands(rewriter, op);
    Value *a = operands[0], *b = operands[1];
    Value *one = tiny_constant(builder, a->type, (Scalar){.f = 1});
    Value *inverse = tiny_binary(builder, OPERATION_DIV, one, b);
    Value *rough = tiny_binary(builder, OPERATION_MUL, a, inverse);
    Value *excess =
        apply(builder, OPERATION_FMA, rough, b, apply(builder, OPERATION_NEG, a, NULL, NULL));
    Value *lack = apply(builder, OPERATION_NEG, excess, NULL, NULL);
    rewriter_map(rewriter, op->results[0], apply(builder, OPERATION_FMA, lack, inverse, rough));
    return true;
}

static bool divides_by_constant(const Op *op)
{
    return divisor_of(op) > 0 && op->results[0]->type->def;
}

Kernel *pass_reciprocal(const Kernel *kernel, const Target *target)
{
    Arena *arena = context_arena(kernel->context);
    Reciprocator reciprocator = {arena, target, {.arena = arena}, {.arena = arena}};
    if (region_has(kernel->body, divides_by_constant))
        choose_divisions(&reciprocator, kernel->body);
    return reciprocator.chosen.count
               ? rewriter_run(rewriter_create(kernel, reciprocal_hook, &reciprocator))
               : (Kernel *)kernel;
}
