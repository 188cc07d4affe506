/* Computes vectors of `index` in 32 bits. Their lanes are seldom small, but they are seldom far
 * apart either: x + [0, 1, 2, ...] is a wide scalar and a narrow vector. Arithmetic keeps the two
 * apart for as long as it can, and a gather adds the scalar to its pointer. */
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/ranges.h"

/* base + small, wrapping at 64 bits. */
typedef struct {
    Value *base;  /* a scalar index; NULL if the value has no such form */
    Value *small; /* of i32: a vector, or the scalar 0 if every lane is the same */
    Range small_range, range;
} NarrowIndex;

typedef struct {
    Rewriter *rewriter;
    Builder *builder;
    Ranges *ranges;
    NarrowIndex *splits; /* by the id of a source value */
} Narrower;

#define NO_SPLIT ((NarrowIndex){0})

static Value *convert(const Narrower *narrower, ScalarType type, Value *value)
{
    return tiny_apply(narrower->builder, OPERATION_CONVERT, type, &value);
}

static Value *apply(const Narrower *narrower, Operation operation, Value *a, Value *b)
{
    return tiny_binary(narrower->builder, operation, a, b);
}

static Value *apply_constant(const Narrower *narrower, Operation operation, Value *a, Wide b)
{
    const Type *type = type_scalar(narrower->builder->context, a->type->element);
    return apply(narrower, operation, a,
                 tiny_constant(narrower->builder, type, (Scalar){.i = (int64_t)b}));
}

static Value *as_vector(const Narrower *narrower, Value *value, const Type *like)
{
    return value->type->def ? value : tiny_splat(narrower->builder, value, like->shape[0]);
}

static NarrowIndex split_uniform(const Narrower *narrower, Value *base)
{
    return (NarrowIndex){.base = base,
                         .small = convert(narrower, TYPE_I32, tiny_index(narrower->builder, 0))};
}

static NarrowIndex split_small(const Narrower *narrower, Value *small, Range range)
{
    if (!small->type->def)
        return split_uniform(narrower, convert(narrower, TYPE_INDEX, small));
    return (NarrowIndex){tiny_index(narrower->builder, 0), small, range, range};
}

static bool is_uniform(NarrowIndex split)
{
    return !split.small->type->def;
}

static bool is_narrow(NarrowIndex split)
{
    return range_fits(split.range, TYPE_I32);
}

/* Whether it is so far from the limits that neither its sum nor a difference of bases wraps. */
static bool is_exact(NarrowIndex split)
{
    return range_within(split.range, (Range){-((Wide)1 << 61), (Wide)1 << 61});
}

static Value *low_half(const Narrower *narrower, NarrowIndex split)
{
    return apply(narrower, OPERATION_ADD, split.small, convert(narrower, TYPE_I32, split.base));
}

static NarrowIndex split_of(const Narrower *narrower, const Value *source)
{
    NarrowIndex split = narrower->splits[source->id];
    Range range = ranges_of(narrower->ranges, source);
    if (!split.base && scalar_type_is_integer(source->type->element) &&
        range_fits(range, TYPE_I32)) {
        Value *value = rewriter_value(narrower->rewriter, source);
        split = split_small(narrower, convert(narrower, TYPE_I32, value), range);
    }
    split.range = range;
    return split;
}

/* Sums, and products with a scalar, work on each part. */
static NarrowIndex split_linear(const Narrower *narrower, Operation operation, NarrowIndex a,
                                NarrowIndex b)
{
    bool scales = operation == OPERATION_MUL;
    if (scales && !is_uniform(b))
        return is_uniform(a) ? split_linear(narrower, operation, b, a) : NO_SPLIT;
    Range range = range_binary(operation, a.small_range, scales ? b.range : b.small_range);
    if (!range_fits(range, TYPE_I32))
        return NO_SPLIT;
    return (NarrowIndex){
        .base = apply(narrower, operation, a.base, b.base),
        .small = apply(narrower, operation, a.small, scales ? low_half(narrower, b) : b.small),
        .small_range = range,
    };
}

/* (base + small) // c = base // c + (base % c + small) // c, and likewise for %. */
static NarrowIndex split_division(const Narrower *narrower, Operation operation, NarrowIndex a,
                                  NarrowIndex b)
{
    Wide divisor;
    if (!is_exact(a) || !is_uniform(b) || !value_integer(b.base, &divisor) || divisor <= 0)
        return NO_SPLIT;
    if (!range_fits((Range){0, 2 * divisor}, TYPE_I32))
        return NO_SPLIT;
    Range range = range_binary(OPERATION_ADD, a.small_range, (Range){0, divisor - 1});
    Value *rest = convert(narrower, TYPE_I32, apply(narrower, OPERATION_MOD, a.base, b.base));
    /* Where the sum could wrap, small's own quotient is taken out first. */
    bool may_wrap = !range_fits(range, TYPE_I32);
    Value *small = may_wrap ? apply_constant(narrower, OPERATION_MOD, a.small, divisor) : a.small;
    small =
        apply_constant(narrower, operation, apply(narrower, OPERATION_ADD, small, rest), divisor);
    if (may_wrap && operation == OPERATION_FLOORDIV)
        small = apply(narrower, OPERATION_ADD, small,
                      apply_constant(narrower, operation, a.small, divisor));
    NarrowIndex result = split_small(narrower, small, range_binary(operation, range, b.range));
    if (operation == OPERATION_FLOORDIV)
        result.base = apply(narrower, OPERATION_FLOORDIV, a.base, b.base);
    return result;
}

/* Lanes that are divided by a wide scalar m with one wide division. Those before the next multiple
 * of m follow on from the lowest; the rest start again from 0, and so are small. A negative m is
 * turned round, and the lanes with it. */
typedef struct {
    Value *sign, *quotient, *rest; /* of m; and of the lowest that a lane can be, over m */
    Value *lanes;                  /* how far each is beyond that */
    Value *room, *size;            /* the way to the next multiple, and m, as far as lanes go */
    Wide spread;
} SteppedLanes;

static bool steps_find(const Narrower *narrower, NarrowIndex a, NarrowIndex m, SteppedLanes *steps)
{
    if (!a.base || !m.base || !is_uniform(m) || !is_exact(a) || !is_exact(m) ||
        !range_within(a.small_range, (Range){-(1 << 28), 1 << 28}))
        return false;
    Range small = a.small_range;
    steps->sign = tiny_index(narrower->builder, 1);
    if (m.range.least < 0) {
        small = range_around_zero(range_radius(small));
        steps->sign = apply_constant(narrower, OPERATION_OR,
                                     apply_constant(narrower, OPERATION_SHR, m.base, 63), 1);
    }
    small.least = wide_min(small.least, 0); /* so that the chunks of a row share the division */
    steps->spread = small.most - small.least + 1;
    Value *size = apply(narrower, OPERATION_MUL, m.base, steps->sign);
    Value *lowest = apply_constant(
        narrower, OPERATION_ADD, apply(narrower, OPERATION_MUL, a.base, steps->sign), small.least);
    steps->quotient = apply(narrower, OPERATION_FLOORDIV, lowest, size);
    steps->rest = apply(narrower, OPERATION_MOD, lowest, size);
    Value *lanes =
        apply(narrower, OPERATION_MUL, a.small, convert(narrower, TYPE_I32, steps->sign));
    steps->lanes = apply_constant(narrower, OPERATION_SUB, lanes, small.least);
    Value *room = apply(narrower, OPERATION_SUB, size, steps->rest);
    steps->room =
        convert(narrower, TYPE_I32, apply_constant(narrower, OPERATION_MIN, room, steps->spread));
    size = apply_constant(narrower, OPERATION_MAX, size, 0);
    steps->size =
        convert(narrower, TYPE_I32, apply_constant(narrower, OPERATION_MIN, size, steps->spread));
    return true;
}

/* Counts from the multiple before. The min and max change nothing, but give the range. */
static Value *steps_divide(const Narrower *narrower, Operation operation, const SteppedLanes *steps)
{
    Value *start = apply(narrower, OPERATION_SUB, steps->size, steps->room);
    start = apply_constant(narrower, OPERATION_MAX, start, 0);
    start = apply_constant(narrower, OPERATION_MIN, start, steps->spread);
    return apply(narrower, operation, apply(narrower, OPERATION_ADD, steps->lanes, start),
                 steps->size);
}

static NarrowIndex split_stepped(const Narrower *narrower, NarrowIndex a, NarrowIndex m)
{
    SteppedLanes steps;
    if (!steps_find(narrower, a, m, &steps) || !steps.lanes->type->def)
        return NO_SPLIT;
    return (NarrowIndex){steps.quotient, steps_divide(narrower, OPERATION_FLOORDIV, &steps),
                         .small_range = {0, steps.spread}};
}

/* The nearest i32 to each lane, or NULL if that would take wide lanes. */
static Value *saturated(const Narrower *narrower, NarrowIndex split)
{
    if (is_narrow(split))
        return low_half(narrower, split);
    if (!is_uniform(split))
        return NULL;
    return tiny_apply(narrower->builder, OPERATION_SATURATE, TYPE_I32, &split.base);
}

/* The chosen base serves both sides. The other's distance from it matters only up to `reach`,
 * beyond which that side loses in every lane. */
static NarrowIndex split_choice(const Narrower *narrower, Operation operation, NarrowIndex a,
                                NarrowIndex b, Range range)
{
    Value *nearest[] = {saturated(narrower, a), saturated(narrower, b)};
    if (range_fits(range, TYPE_I32) && nearest[0] && nearest[1])
        return split_small(narrower, apply(narrower, operation, nearest[0], nearest[1]), range);

    Range both = range_union(a.small_range, b.small_range);
    Wide reach = both.most - both.least;
    Range widest = {both.least - reach, both.most + reach};
    if (!is_exact(a) || !is_exact(b) || !range_fits(widest, TYPE_I32))
        return NO_SPLIT;
    Value *base = apply(narrower, operation, a.base, b.base);
    Value *sides[2];
    for (int i = 0; i < 2; i++) {
        NarrowIndex side = i ? b : a;
        Value *distance = apply(narrower, OPERATION_SUB, side.base, base);
        distance = apply_constant(narrower, operation, distance,
                                  operation == OPERATION_MIN ? reach : -reach);
        sides[i] =
            apply(narrower, OPERATION_ADD, side.small, convert(narrower, TYPE_I32, distance));
    }
    return (NarrowIndex){
        .base = base, .small = apply(narrower, operation, sides[0], sides[1]), .small_range = both};
}

/* Any operation means the same in 32 bits if its operands and result fit; some look only at the low
 * halves of their operands. */
static NarrowIndex split_whole(const Narrower *narrower, Operation operation, int count,
                               const NarrowIndex *operands, Range range)
{
    bool needs_all = operation != OPERATION_ADD && operation != OPERATION_SUB &&
                     operation != OPERATION_MUL && operation != OPERATION_AND;
    if (!range_fits(range, TYPE_I32) || operation == OPERATION_POPCOUNT)
        return NO_SPLIT;
    Value *halves[MAX_ARITY];
    for (int i = 0; i < count; i++) {
        if (needs_all && !is_narrow(operands[i]))
            return NO_SPLIT;
        halves[i] = low_half(narrower, operands[i]);
    }
    return split_small(narrower, tiny_apply(narrower->builder, operation, TYPE_I32, halves), range);
}

/* Two splits with one base, so that lanes can be taken from either. False if there are none. */
static bool share_base(const Narrower *narrower, NarrowIndex *a, NarrowIndex *b)
{
    if (!a->base || !b->base)
        return false;
    if (a->base == b->base)
        return true;
    if (!is_narrow(*a) || !is_narrow(*b))
        return false;
    Value *zero = tiny_index(narrower->builder, 0);
    *a = (NarrowIndex){zero, low_half(narrower, *a), a->range, a->range};
    *b = (NarrowIndex){zero, low_half(narrower, *b), b->range, b->range};
    return true;
}

/* A select or a shuffle. */
static NarrowIndex split_lanes(const Narrower *narrower, const Op *op)
{
    int first = op->operand_count - 2;
    NarrowIndex a = split_of(narrower, op->operands[first]);
    NarrowIndex b = split_of(narrower, op->operands[first + 1]);
    if (!share_base(narrower, &a, &b))
        return NO_SPLIT;
    Value *operands[MAX_ARITY] = {rewriter_value(narrower->rewriter, op->operands[0])};
    operands[first] = as_vector(narrower, a.small, op->operands[0]->type);
    operands[first + 1] = as_vector(narrower, b.small, op->operands[0]->type);
    const Type *type =
        type_with_element(narrower->builder->context, op->results[0]->type, TYPE_I32);
    return (NarrowIndex){.base = a.base,
                         .small = builder_op(narrower->builder, op->def, type, op->operand_count,
                                             operands, op->attribute_count, op->attributes),
                         .small_range = range_union(a.small_range, b.small_range)};
}

static NarrowIndex split_arithmetic(const Narrower *narrower, const Op *op, Operation operation)
{
    if (operation == OPERATION_SELECT)
        return split_lanes(narrower, op);
    NarrowIndex *operands = NEW_ARRAY(narrower->builder->arena, NarrowIndex, op->operand_count);
    for (int i = 0; i < op->operand_count; i++)
        if (!(operands[i] = split_of(narrower, op->operands[i])).base)
            return NO_SPLIT;
    if (operation_info(operation)->shape == SHAPE_CONVERT)
        return operands[0];

    NarrowIndex a = operands[0];
    NarrowIndex b = operands[op->operand_count - 1];
    Range range = ranges_of(narrower->ranges, op->results[0]);
    NarrowIndex result = NO_SPLIT;
    bool shifts = operation == OPERATION_SHL || operation == OPERATION_SHR;
    if (shifts && b.range.least == b.range.most && range_within(b.range, (Range){0, 30})) {
        int64_t power = (int64_t)1 << b.range.least;
        operation = operation == OPERATION_SHL ? OPERATION_MUL : OPERATION_FLOORDIV;
        b = operands[1] = split_uniform(narrower, tiny_index(narrower->builder, power));
        b.range = operands[1].range = (Range){power, power};
    }
    if (operation == OPERATION_MIN || operation == OPERATION_MAX)
        return split_choice(narrower, operation, a, b, range);
    if (operation == OPERATION_ADD || operation == OPERATION_SUB || operation == OPERATION_MUL)
        result = split_linear(narrower, operation, a, b);
    else if (operation == OPERATION_NEG)
        result = split_linear(narrower, OPERATION_SUB,
                              split_uniform(narrower, tiny_index(narrower->builder, 0)), a);
    if (!result.base)
        result = split_whole(narrower, operation, op->operand_count, operands, range);
    if (!result.base && (operation == OPERATION_FLOORDIV || operation == OPERATION_MOD))
        result = split_division(narrower, operation, a, b);
    if (!result.base && operation == OPERATION_FLOORDIV)
        result = split_stepped(narrower, a, b);
    return result;
}

static NarrowIndex split_result(const Narrower *narrower, const Op *op)
{
    Operation operation;
    Scalar constant;
    if (op->def == TINY(splat))
        return split_uniform(narrower, rewriter_value(narrower->rewriter, op->operands[0]));
    if (value_constant(op->results[0], &constant))
        return split_uniform(narrower, tiny_index(narrower->builder, constant.i));
    if (op->def == TINY(shuffle))
        return split_lanes(narrower, op);
    return op_tiny_operation(op, &operation) ? split_arithmetic(narrower, op, operation) : NO_SPLIT;
}

/* a.base + a.small < b.base + b.small is a.small - b.small < b.base - a.base. A right side that is
 * beyond 32 bits decides every lane alike. */
static Value *narrow_test(const Narrower *narrower, Operation test, NarrowIndex a, NarrowIndex b)
{
    if (is_narrow(a) && is_narrow(b)) {
        Value *first = low_half(narrower, a);
        return apply(narrower, test, first, low_half(narrower, b));
    }
    Range range = range_binary(OPERATION_SUB, a.small_range, b.small_range);
    if (!is_exact(a) || !is_exact(b) || !range_fits(range, TYPE_I32))
        return NULL;
    Value *left = apply(narrower, OPERATION_SUB, a.small, b.small);
    Value *right = apply(narrower, OPERATION_SUB, b.base, a.base);
    Value *nearest = tiny_apply(narrower->builder, OPERATION_SATURATE, TYPE_I32, &right);
    Value *lanes = apply(narrower, test, left, nearest);
    if (range.least > INT32_MIN && range.most < INT32_MAX)
        return lanes;
    Value *fits = apply(narrower, OPERATION_EQ, convert(narrower, TYPE_INDEX, nearest), right);
    Value *alike = apply(narrower, test, tiny_index(narrower->builder, 0), right);
    return tiny_apply(narrower->builder, OPERATION_SELECT, TYPE_BOOL,
                      (Value *[]){fits, lanes, alike});
}

static Value *narrow_conversion(const Narrower *narrower, ScalarType type, NarrowIndex a)
{
    if (scalar_type_is_integer(type) && scalar_type_bytes(type) == 8)
        return NULL;
    if (is_narrow(a) || scalar_type_is_integer(type))
        return convert(narrower, type, low_half(narrower, a));
    /* Few machines convert wide lanes, and an f64 holds each part and their sum exactly. */
    if (!range_within(a.range, (Range){-((Wide)1 << 52), (Wide)1 << 52}))
        return NULL;
    Value *base = convert(narrower, TYPE_F64, a.base);
    return convert(narrower, type,
                   apply(narrower, OPERATION_ADD, convert(narrower, TYPE_F64, a.small), base));
}

/* a % m for a wide scalar m, as padding that wraps or reflects needs it. */
static Value *narrow_modulo(const Narrower *narrower, const Op *op)
{
    SteppedLanes steps;
    NarrowIndex a = split_of(narrower, op->operands[0]);
    if (!steps_find(narrower, a, split_of(narrower, op->operands[1]), &steps))
        return NULL;
    Value *parts[MAX_ARITY] = {apply(narrower, OPERATION_LT, steps.lanes, steps.room)};
    parts[1] =
        apply(narrower, OPERATION_ADD, convert(narrower, TYPE_INDEX, steps.lanes), steps.rest);
    parts[2] = convert(narrower, TYPE_INDEX, steps_divide(narrower, OPERATION_MOD, &steps));
    return apply(narrower, OPERATION_MUL,
                 tiny_apply(narrower->builder, OPERATION_SELECT, TYPE_INDEX, parts), steps.sign);
}

static bool is_index_vector(const Value *value)
{
    return value->type->def == &tiny_vector_type && value->type->element == TYPE_INDEX;
}

/* An op that takes index vectors and gives something else. */
static Value *narrow_use(const Narrower *narrower, const Op *op)
{
    Operation operation;
    if (!op_tiny_operation(op, &operation) || !is_index_vector(op->operands[0]))
        return NULL;
    NarrowIndex a = split_of(narrower, op->operands[0]);
    NarrowIndex b = split_of(narrower, op->operands[op->operand_count - 1]);
    if (!a.base || !b.base)
        return NULL;
    if (operation == OPERATION_CONVERT)
        return narrow_conversion(narrower, op->results[0]->type->element, a);
    if (operation_info(operation)->shape == SHAPE_TEST)
        return narrow_test(narrower, operation, a, b);
    return NULL;
}

static bool narrow_access(const Narrower *narrower, const Op *op)
{
    PointerAccess access = tiny_access(op);
    NarrowIndex split =
        is_index_vector(access.offset) ? split_of(narrower, access.offset) : NO_SPLIT;
    if (!split.base)
        return false;
    Value **operands = rewriter_operands(narrower->rewriter, op);
    Value **address = operands + (access.value != NULL);
    address[0] = tiny_offset(narrower->builder, address[0], split.base);
    address[1] = as_vector(narrower, split.small, access.type);
    rewriter_copy_with(narrower->rewriter, op, op->operand_count, operands);
    return true;
}

static bool narrow_op(Rewriter *rewriter, const Op *op)
{
    const Narrower *narrower = rewriter->pass;
    ranges_visit(narrower->ranges, op);
    if (op->def == TINY(gather) || op->def == TINY(scatter))
        return narrow_access(narrower, op);
    if (op->result_count != 1 || op->results[0]->type->def != &tiny_vector_type)
        return false;
    const Value *result = op->results[0];
    Value *value = NULL;
    if (is_index_vector(result)) {
        NarrowIndex split = narrower->splits[result->id] = split_result(narrower, op);
        /* The wide form is for whoever cannot use the parts; if there is nobody, it is dropped. */
        if (split.base)
            value = apply(narrower, OPERATION_ADD, convert(narrower, TYPE_INDEX, split.small),
                          split.base);
        else if (op->def == TINY_ARITHMETIC(OPERATION_MOD))
            value = narrow_modulo(narrower, op);
    } else {
        value = narrow_use(narrower, op);
    }
    if (value)
        rewriter_map(rewriter, result, as_vector(narrower, value, result->type));
    return value != NULL;
}

Kernel *pass_narrow(const Kernel *kernel, const Target *target)
{
    (void)target;
    Narrower narrower = {
        .ranges = ranges_create(kernel),
        .splits = NEW_ARRAY(context_arena(kernel->context), NarrowIndex, kernel->value_count),
    };
    narrower.rewriter = rewriter_create(kernel, narrow_op, &narrower);
    narrower.builder = narrower.rewriter->builder;
    return rewriter_run(narrower.rewriter);
}
