#include "lower/arith/ranges.h"

#include "dialects/loop/loop.h"

enum { MAX_CONDITION_DEPTH = 8 };

/* Wider than any type, so it always counts as wrapping. */
#define UNBOUNDED ((Limits){-((Wide)1 << 100), (Wide)1 << 100})

struct Ranges {
    const Kernel *kernel;
    Limits *limits; /* by id */
    bool *found;
    int facts, facts_spread;
};

static Wide wide_min(Wide a, Wide b)
{
    return a < b ? a : b;
}

static Wide wide_max(Wide a, Wide b)
{
    return a > b ? a : b;
}

static Wide wide_of(ScalarType type, Scalar value)
{
    return scalar_type_is_signed(type) ? (Wide)value.i : (Wide)value.u;
}

bool op_tiny_operation(const Op *op, Operation *operation)
{
    int code = op->def->code;
    *operation = (Operation)(code - TINY_OP_ARITHMETIC);
    return code >= TINY_OP_ARITHMETIC && code < TINY_OP_COUNT && op->def == &tiny_ops[code];
}

bool value_integer(const Value *value, Wide *integer)
{
    Scalar constant;
    if (scalar_type_is_float(value->type->element) || !value_constant(value, &constant))
        return false;
    *integer = wide_of(value->type->element, constant);
    return true;
}

Limits limits_of_type(ScalarType type)
{
    if (scalar_type_is_float(type))
        return UNBOUNDED;
    return (Limits){wide_of(type, scalar_lowest(type)), wide_of(type, scalar_highest(type))};
}

bool limits_within(Limits inner, Limits outer)
{
    return outer.least <= inner.least && inner.most <= outer.most;
}

bool limits_fits(Limits limits, ScalarType type)
{
    return limits_within(limits, limits_of_type(type));
}

Limits limits_join(Limits a, Limits b)
{
    return (Limits){wide_min(a.least, b.least), wide_max(a.most, b.most)};
}

static Limits multiply(Limits a, Limits b)
{
    Limits result = {UNBOUNDED.most, UNBOUNDED.least};
    for (int corner = 0; corner < 4; corner++) {
        Wide product;
        if (__builtin_mul_overflow(corner & 1 ? a.most : a.least, corner & 2 ? b.most : b.least,
                                   &product))
            return UNBOUNDED;
        result = limits_join(result, (Limits){product, product});
    }
    return result;
}

static Wide divide_down(Wide a, Wide b)
{
    return a / b - (a % b < 0);
}

static Limits divide(Limits a, Limits b)
{
    if (b.least < 0)
        return UNBOUNDED;
    if (b.least == 0)
        return limits_join(a, (Limits){0, 0});
    return (Limits){divide_down(a.least, a.least < 0 ? b.least : b.most),
                    divide_down(a.most, a.most < 0 ? b.most : b.least)};
}

static Limits modulo(Limits a, Limits b)
{
    Limits result = {wide_min(b.least + 1, 0), wide_max(b.most - 1, 0)};
    if (a.least >= 0)
        result.most = wide_min(result.most, a.most);
    return result;
}

static Limits shift(Operation operation, Limits a, Limits count)
{
    if (!limits_within(count, (Limits){0, 63}))
        return operation == OPERATION_SHR ? limits_join(a, (Limits){-(a.least < 0), 0}) : UNBOUNDED;
    Limits power = {(Wide)1 << count.least, (Wide)1 << count.most};
    return operation == OPERATION_SHR ? divide(a, power) : multiply(a, power);
}

static Limits combine_bits(Operation operation, Limits a, Limits b)
{
    if (operation == OPERATION_AND && (a.least >= 0 || b.least >= 0))
        return (Limits){0, a.least < 0 ? b.most : b.least < 0 ? a.most : wide_min(a.most, b.most)};
    if (a.least < 0 || b.least < 0)
        return UNBOUNDED;
    Wide ones = 0;
    while (ones < a.most || ones < b.most)
        ones = 2 * ones + 1;
    return (Limits){0, ones};
}

Limits limits_apply(Operation operation, Limits a, Limits b)
{
    switch (operation) {
    case OPERATION_ADD:
        return (Limits){a.least + b.least, a.most + b.most};
    case OPERATION_SUB:
        return (Limits){a.least - b.most, a.most - b.least};
    case OPERATION_MUL:
        return multiply(a, b);
    case OPERATION_FLOORDIV:
        return divide(a, b);
    case OPERATION_MOD:
        return modulo(a, b);
    case OPERATION_MIN:
        return (Limits){wide_min(a.least, b.least), wide_min(a.most, b.most)};
    case OPERATION_MAX:
        return (Limits){wide_max(a.least, b.least), wide_max(a.most, b.most)};
    case OPERATION_SHL:
    case OPERATION_SHR:
        return shift(operation, a, b);
    case OPERATION_AND:
    case OPERATION_OR:
    case OPERATION_XOR:
        return combine_bits(operation, a, b);
    default:
        return UNBOUNDED;
    }
}

Ranges *ranges_create(const Kernel *kernel)
{
    Arena *arena = context_arena(kernel->context);
    Ranges *ranges = NEW(arena, Ranges);
    ranges->kernel = kernel;
    ranges->limits = NEW_ARRAY(arena, Limits, kernel->value_count);
    ranges->found = NEW_ARRAY(arena, bool, kernel->value_count);
    return ranges;
}

Limits ranges_of(const Ranges *ranges, const Value *value)
{
    return ranges->found[value->id] ? ranges->limits[value->id]
                                    : limits_of_type(value->type->element);
}

/* Bounds that contradict each other belong to code that never runs, and are let be. */
static void tighten(Ranges *ranges, const Value *value, Limits limits)
{
    Limits known = ranges_of(ranges, value);
    Limits both = {wide_max(known.least, limits.least), wide_min(known.most, limits.most)};
    if (both.least <= both.most) {
        ranges->limits[value->id] = both;
        ranges->found[value->id] = true;
    }
}

static Limits of_constant(const Value *value)
{
    Limits result = {UNBOUNDED.most, UNBOUNDED.least};
    bool listed = op_attribute(value->op, "value")->kind == ATTRIBUTE_LIST;
    for (int64_t lane = 0; lane < (listed ? type_element_count(value->type) : 1); lane++) {
        Scalar constant;
        tiny_constant_lane(value, lane, &constant);
        Wide integer = wide_of(value->type->element, constant);
        result = limits_join(result, (Limits){integer, integer});
    }
    return result;
}

static Limits of_arithmetic(const Ranges *ranges, const Op *op, Operation operation)
{
    Limits a = ranges_of(ranges, op->operands[0]);
    Limits limits = limits_of_type(op->results[0]->type->element);
    switch (operation) {
    case OPERATION_NEG:
        return (Limits){-a.most, -a.least};
    case OPERATION_ABS:
        return (Limits){wide_max(a.least, 0), wide_max(a.most, -a.least)};
    case OPERATION_POPCOUNT:
        return (Limits){0, 64};
    case OPERATION_CONVERT:
    case OPERATION_BITCAST:
        return a;
    case OPERATION_SATURATE:
        a = limits_apply(OPERATION_MAX, a, (Limits){limits.least, limits.least});
        return limits_apply(OPERATION_MIN, a, (Limits){limits.most, limits.most});
    case OPERATION_SELECT:
        return limits_join(ranges_of(ranges, op->operands[1]), ranges_of(ranges, op->operands[2]));
    default:
        if (op->operand_count != 2)
            return UNBOUNDED;
        return limits_apply(operation, a, ranges_of(ranges, op->operands[1]));
    }
}

static void find_result(Ranges *ranges, const Op *op)
{
    if (op->result_count != 1 || !scalar_type_is_integer(op->results[0]->type->element))
        return;
    Operation operation;
    Limits result = UNBOUNDED;
    if (op_tiny_operation(op, &operation))
        result = of_arithmetic(ranges, op, operation);
    else if (op->def == TINY(constant))
        result = of_constant(op->results[0]);
    else if (op->def == TINY(splat) || op->def == TINY(extract))
        result = ranges_of(ranges, op->operands[0]);
    else if (op->def == TINY(shuffle))
        result =
            limits_join(ranges_of(ranges, op->operands[0]), ranges_of(ranges, op->operands[1]));
    if (limits_fits(result, op->results[0]->type->element))
        tighten(ranges, op->results[0], result);
}

/* a + gap <= b */
static void assume_order(Ranges *ranges, const Value *a, int gap, const Value *b)
{
    if (!scalar_type_is_integer(a->type->element))
        return;
    tighten(ranges, a, (Limits){UNBOUNDED.least, ranges_of(ranges, b).most - gap});
    tighten(ranges, b, (Limits){ranges_of(ranges, a).least + gap, UNBOUNDED.most});
    ranges->facts++;
}

static void assume(Ranges *ranges, const Value *condition, bool holds, int depth)
{
    Operation operation;
    if (depth > MAX_CONDITION_DEPTH || !condition->op ||
        !op_tiny_operation(condition->op, &operation))
        return;
    Value *const *operands = condition->op->operands;
    if (operation == OPERATION_NOT) {
        assume(ranges, operands[0], !holds, depth + 1);
    } else if (operation == (holds ? OPERATION_AND : OPERATION_OR)) {
        assume(ranges, operands[0], holds, depth + 1);
        assume(ranges, operands[1], holds, depth + 1);
    } else if (operation == (holds ? OPERATION_EQ : OPERATION_NE)) {
        assume_order(ranges, operands[0], 0, operands[1]);
        assume_order(ranges, operands[1], 0, operands[0]);
    } else if (operation == OPERATION_LT || operation == OPERATION_LE) {
        assume_order(ranges, operands[!holds], (operation == OPERATION_LT) == holds,
                     operands[holds]);
    }
}

/* What was computed for the entry checks is used again after them, and by then more is known.
 * Waiting for the facts to double keeps this from being quadratic. */
static void spread_facts(Ranges *ranges, const Op *until)
{
    if (ranges->facts <= 2 * ranges->facts_spread)
        return;
    ranges->facts_spread = ranges->facts;
    EACH (op, ranges->kernel->body->ops) {
        if (op == until)
            break;
        find_result(ranges, op);
    }
}

static void bound_index(Ranges *ranges, const Value *index, Wide least, const Value *end)
{
    tighten(ranges, index, (Limits){least, ranges_of(ranges, end).most - 1});
}

void ranges_visit(Ranges *ranges, const Op *op)
{
    bool always_runs = op->parent == ranges->kernel->body;
    if (always_runs && op->def->regions)
        spread_facts(ranges, op);
    if (always_runs && (op->def == LOOP(require) || op->def == LOOP(finish)))
        assume(ranges, op->operands[0], op->def == LOOP(require), 0);
    else if (op->def == LOOP(accumulate))
        bound_index(ranges, op->regions[0]->arguments.items[0],
                    ranges_of(ranges, op->operands[0]).least, op->operands[1]);
    else if (op->def == LOOP(parallel))
        EACH (index, op->regions[0]->arguments)
            bound_index(ranges, index, 0, op->operands[index_at]);
    else
        find_result(ranges, op);
}
