/* A machine multiplies bytes either of unlike signs or of like signs. For the other kind, one
 * factor's top bit is flipped, which moves it by 128 into the other type:
 *
 *     dot(a, b) = dot(a ^ 0x80, b) - dot(0x80, b)
 *
 * The second term is shared by all the sums that have the same b, and a loop adds it up apart. */
#include "dialects/loop/loop.h"
#include "ir/rewrite.h"
#include "lower/arith/machine.h"
#include "lower/passes.h"

/* What becomes of a dot product whose loop corrects it afterwards. */
typedef struct {
    int kept;       /* the operand that keeps its sign; 0 if it is not in such a loop */
    Value **excess; /* where the second term is added up; NULL if another sum does that */
} DotRole;

typedef struct {
    const Target *target;
    int *uses;      /* by value id */
    DotRole *roles; /* by the id of the result */
} SignFlipper;

static bool needs_flip(const Target *target, const Op *op)
{
    if (!op || op->def != ARITH(dot) || scalar_type_bytes(op->operands[1]->type->element) != 1)
        return false;
    bool alike = op->operands[1]->type == op->operands[2]->type;
    return !target_has(target, alike ? FEATURE_DOT_ALIKE : FEATURE_DOT_I8);
}

static bool any_needs_flip(const Target *target, const Region *region)
{
    bool found = false;
    EACH (op, region->ops) {
        found |= needs_flip(target, op);
        for (int i = 0; i < op->def->regions; i++)
            found |= any_needs_flip(target, op->regions[i]);
    }
    return found;
}

static Value *zero_of(Builder *builder, const Type *type)
{
    return tiny_constant(builder, type, (Scalar){0});
}

static Value *build_dot(Builder *builder, Value *sum, Value *a, Value *b)
{
    return builder_op(builder, ARITH(dot), sum->type, OPERANDS(sum, a, b), NO_ATTRIBUTES);
}

static Value *flip_dot(Rewriter *rewriter, const Op *op, DotRole role)
{
    Builder *builder = rewriter->builder;
    Value **operands = rewriter_operands(rewriter, op);
    Value *sum = operands[0], *kept = operands[role.kept == 1 ? 1 : 2];
    Value *other = operands[role.kept == 1 ? 2 : 1];
    ScalarType type = other->type->element == TYPE_I8 ? TYPE_U8 : TYPE_I8;
    other = machine_bitcast(builder, type, other);
    Value *bias = machine_resplat(builder, machine_integer(builder, type, 0x80), other->type);
    if (role.excess)
        *role.excess = build_dot(builder, *role.excess, bias, kept);
    if (!role.kept)
        sum = machine_binary(builder, ARITH(sub), sum,
                             build_dot(builder, zero_of(builder, sum->type), bias, kept));
    return build_dot(builder, sum, machine_binary(builder, ARITH(xor), other, bias), kept);
}

/* The dot products that lead to one of a loop's next values, if they alone see that value. */
static Ops chain_of(const SignFlipper *flipper, Arena *arena, const Region *body, int result)
{
    Ops chain = {0};
    const Value *value = VEC_LAST(body->ops)->operands[result];
    for (; flipper->uses[value->id] == 1; value = value->op->operands[0]) {
        if (value == body->arguments.items[1 + result])
            return chain;
        if (value->region != body || !needs_flip(flipper->target, value->op))
            break;
        VEC_PUSH(arena, chain, value->op);
    }
    return (Ops){0};
}

/* Numbers the chains so that those with the same factors on one side are equal. Returns how many
 * numbers it used. */
static int number_chains(Arena *arena, const Ops *chains, int count, int side, int *numbers)
{
    Map firsts = {.arena = arena};
    int used = 0;
    for (int i = 0; i < count; i++) {
        if (!chains[i].count)
            continue;
        VEC(const void *) key = {0};
        EACH (op, chains[i]) {
            VEC_PUSH(arena, key, op->operands[side]);
            VEC_PUSH(arena, key, op->operands[3 - side]->type);
            VEC_PUSH(arena, key, op->results[0]->type);
        }
        void **first =
            map_slot(&firsts, (const void *)key.items, sizeof(void *) * (size_t)key.count);
        numbers[i] = *first ? *(int *)*first : used++;
        *first = &numbers[i];
    }
    return used;
}

static bool flip_loop(Rewriter *rewriter, const Op *op)
{
    SignFlipper *flipper = rewriter->pass;
    Builder *builder = rewriter->builder;
    Arena *arena = builder->arena;
    const Region *body = op->regions[0];
    int count = op->result_count, *numbers = NEW_ARRAY(arena, int, count);
    Ops *chains = NEW_ARRAY(arena, Ops, count);
    for (int i = 0; i < count; i++)
        chains[i] = chain_of(flipper, arena, body, i);
    int with_first = number_chains(arena, chains, count, 1, numbers);
    int kept = with_first < number_chains(arena, chains, count, 2, numbers) ? 1 : 2;
    int extra = number_chains(arena, chains, count, kept, numbers);
    if (!extra)
        return false;

    Value **operands = rewriter_operands(rewriter, op);
    Value **carried = NEW_ARRAY(arena, Value *, count + extra);
    for (int i = 0; i < count; i++) {
        Value **excess = &carried[count + numbers[i]];
        carried[i] = operands[2 + i];
        EACH (dot, chains[i])
            flipper->roles[dot->results[0]->id] = (DotRole){kept, *excess ? NULL : excess};
        if (chains[i].count)
            *excess = zero_of(builder, carried[i]->type);
    }
    OpenLoop loop = loop_open(builder, body->arguments.items[0]->name, operands[0], operands[1],
                              count + extra, COPY_ARRAY(arena, Value *, carried, count + extra));
    rewriter_map(rewriter, body->arguments.items[0], loop.index);
    for (int i = 0; i < count + extra; i++) {
        carried[i] = loop.carried[i];
        if (i < count)
            rewriter_map(rewriter, body->arguments.items[1 + i], carried[i]);
    }
    Value **next = rewriter_splice(rewriter, body);
    for (int i = 0; i < count; i++)
        carried[i] = next[i];
    builder->span = op->span;
    Value **results = loop_close(builder, &loop, carried);
    for (int i = 0; i < count; i++)
        rewriter_map(rewriter, op->results[i],
                     chains[i].count ? machine_binary(builder, ARITH(sub), results[i],
                                                      results[count + numbers[i]])
                                     : results[i]);
    return true;
}

static bool flip_op(Rewriter *rewriter, const Op *op)
{
    const SignFlipper *flipper = rewriter->pass;
    if (op->def == LOOP(accumulate))
        return flip_loop(rewriter, op);
    if (!needs_flip(flipper->target, op))
        return false;
    const Value *result = op->results[0];
    rewriter_map(rewriter, result, flip_dot(rewriter, op, flipper->roles[result->id]));
    return true;
}

Kernel *pass_signs(const Kernel *kernel, const Target *target)
{
    Arena *arena = context_arena(kernel->context);
    if (!target_dots_bytes(target) || !any_needs_flip(target, kernel->body))
        return (Kernel *)kernel;
    SignFlipper flipper = {target, kernel_count_uses(kernel),
                           NEW_ARRAY(arena, DotRole, kernel->value_count)};
    return rewriter_run(rewriter_create(kernel, flip_op, &flipper));
}
