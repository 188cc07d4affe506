/* Holds every fold and simplification to the value that the operations themselves give. */
#include "dialects/dialects.h"
#include "dialects/tile/tile.h"
#include "dialects/tiny/tiny.h"

#include <criterion/criterion.h>
#include <math.h>

enum { SAMPLES = 9 };

static Scalar sample(ScalarType type, int which)
{
    static const double floats[] = {0.0, -0.0, 1, -1, 0.1, 300.5, NAN};
    static const int64_t integers[] = {0, 1, -1, 2, 7, -100, 64};
    if (type == TYPE_BOOL)
        return (Scalar){.i = which % 2};
    if (which >= COUNT_OF(floats))
        return which == COUNT_OF(floats) ? scalar_lowest(type) : scalar_highest(type);
    return scalar_type_is_float(type) ? scalar_from_double(type, floats[which])
                                      : scalar_from_int(type, integers[which]);
}

/* The value of arithmetic on constants and on the kernel's one argument. */
static Scalar evaluate(const Value *value, Scalar argument)
{
    Scalar operands[MAX_ARITY];
    ScalarType types[MAX_ARITY];
    Operation operation;
    if (value_constant(value, operands))
        return operands[0];
    if (!value->op)
        return argument;
    cr_assert(op_operation(value->op, &operation));
    for (int i = 0; i < value->op->operand_count; i++) {
        operands[i] = evaluate(value->op->operands[i], argument);
        types[i] = value->op->operands[i]->type->element;
    }
    return operation_apply(operation, value->type->element, types, operands);
}

typedef struct {
    Builder *builder;
    Value *argument;
    int changed; /* how many results were not the op that was asked for */
} Trial;

/* Builds the arithmetic as it stands and then with every rule, and compares the two. */
static void compare(Trial *trial, Operation operation, ScalarType result, Value *const *operands)
{
    Builder *builder = trial->builder;
    const OperationInfo *info = operation_info(operation);
    ScalarType types[MAX_ARITY];
    for (int i = 0; i < info->arity; i++)
        types[i] = operands[i]->type->element;
    if (!operation_accepts(operation, result, types))
        return;

    builder->folds = builder->shares = false;
    const Value *plain =
        builder_op(builder, TINY_ARITHMETIC(operation), type_scalar(builder->context, result),
                   info->arity, operands, NO_ATTRIBUTES);
    builder->folds = builder->shares = true;
    Arithmetic arithmetic = arithmetic_create(operation, result, operands);
    bool simplified = arithmetic_simplify(builder, &arithmetic);
    const Value *best = tiny_apply(builder, arithmetic.operation, result, arithmetic.operands);
    cr_assert_eq(best->type, plain->type);
    trial->changed += simplified || !value_op(best, plain->op->def);

    ScalarType type = trial->argument->type->element;
    for (int i = 0; i < SAMPLES; i++) {
        Scalar wanted = evaluate(plain, sample(type, i));
        Scalar found = evaluate(best, sample(type, i));
        bool both_nan = scalar_type_is_float(result) && isnan(wanted.f) && isnan(found.f);
        /* Through a float and back, a NaN's payload is unspecified. */
        if (wanted.u != found.u && !both_nan && operation != OPERATION_BITCAST)
            cr_assert_fail("%s of %s, with sample %d", info->name, scalar_type_name(type), i);
    }
}

static Value *constant(const Trial *trial, int which)
{
    const Type *type = trial->argument->type;
    return tiny_constant(trial->builder, type, sample(type->element, which));
}

static void try_binary(Trial *trial, Operation operation)
{
    Value *x = trial->argument;
    ScalarType type = x->type->element;
    ScalarType result = operation_info(operation)->shape == SHAPE_TEST ? TYPE_BOOL : type;
    if (!operation_accepts(operation, result, (ScalarType[]){type, type}))
        return;
    compare(trial, operation, result, (Value *[]){x, x});
    for (int i = 0; i < SAMPLES; i++) {
        Value *c = constant(trial, i);
        compare(trial, operation, result, (Value *[]){x, c});
        compare(trial, operation, result, (Value *[]){c, x});
        Value *inner = tiny_binary(trial->builder, operation, x, c);
        compare(trial, OPERATION_NOT, result, &inner);
        if (result == TYPE_BOOL)
            compare(trial, OPERATION_SELECT, type,
                    (Value *[]){tiny_apply(trial->builder, OPERATION_NOT, result, &inner), x, c});
        for (int j = 0; j < SAMPLES; j++)
            compare(trial, operation, result, (Value *[]){inner, constant(trial, j)});
    }
}

static void try_unary(Trial *trial, Operation operation)
{
    Value *x = trial->argument;
    ScalarType type = x->type->element;
    for (ScalarType through = 0; through < SCALAR_TYPE_COUNT; through++) {
        if (!operation_accepts(operation, through, &type))
            continue;
        compare(trial, operation, through, &x);
        Value *inner = tiny_apply(trial->builder, operation, through, &x);
        compare(trial, operation, type, &inner);
    }
}

static void try_ternary(Trial *trial, Operation operation)
{
    Value *x = trial->argument;
    for (int i = 0; i < SAMPLES * SAMPLES; i++) {
        Value *c = constant(trial, i / SAMPLES);
        Value *d = constant(trial, i % SAMPLES);
        compare(trial, operation, x->type->element, (Value *[]){x, c, d});
        compare(trial, operation, x->type->element, (Value *[]){c, x, d});
        compare(trial, operation, x->type->element, (Value *[]){c, d, x});
    }
}

Test(ir_arithmetic, every_rule_keeps_every_bit)
{
    static void (*const tries[])(Trial *, Operation) = {try_unary, try_binary, try_ternary};
    for (ScalarType type = 0; type < SCALAR_TYPE_COUNT; type++) {
        Arena *arena = arena_create();
        Trial trial = {.builder = builder_create(dialects_context(arena), "test")};
        trial.argument =
            builder_argument(trial.builder, type_scalar(trial.builder->context, type), "x");
        for (Operation operation = 0; operation < OPERATION_COUNT; operation++)
            tries[operation_info(operation)->arity - 1](&trial, operation);
        cr_assert_gt(trial.changed, 50, "few rules fired for %s", scalar_type_name(type));
        arena_destroy(arena);
    }
}

Test(ir_arithmetic, one_rule_serves_scalars_vectors_and_tiles)
{
    Arena *arena = arena_create();
    Context *context = dialects_context(arena);
    Builder *builder = builder_create(context, "test");
    const Type *f32 = type_scalar(context, TYPE_F32);
    Value *x = builder_argument(builder, f32, "x");
    Value *one = tiny_constant(builder, f32, (Scalar){.f = 1});
    Value *zero = tiny_constant(builder, f32, (Scalar){.f = 0});
    Value *vector = tiny_splat(builder, x, 8);
    Value *tile = tile_expand(builder, x, tile_iota(builder, 2, 1, 8)->type);

    cr_assert_eq(tiny_binary(builder, OPERATION_MUL, one, x), x);
    cr_assert_eq(tiny_binary(builder, OPERATION_MUL, one, vector), vector);
    cr_assert_eq(tile_binary(builder, OPERATION_MUL, one, tile), tile);
    cr_assert_neq(tiny_binary(builder, OPERATION_ADD, x, zero), x, "-0 + 0 is not -0");
    arena_destroy(arena);
}
