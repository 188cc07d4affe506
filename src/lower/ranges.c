#include "lower/ranges.h"

#include "dialects/gpu/gpu.h"
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"

enum { MAX_CONDITION_DEPTH = 8 };

struct Ranges {
    const Kernel *kernel;
    Range *ranges; /* by id */
    bool *found;
    int facts, facts_spread;
};

bool value_integer(const Value *value, Wide *integer)
{
    Scalar constant;
    if (scalar_type_is_float(value->type->element) || !value_constant(value, &constant))
        return false;
    *integer = scalar_wide(value->type->element, constant);
    return true;
}

Ranges *ranges_create(const Kernel *kernel)
{
    Arena *arena = context_arena(kernel->context);
    Ranges *ranges = NEW(arena, Ranges);
    ranges->kernel = kernel;
    ranges->ranges = NEW_ARRAY(arena, Range, kernel->value_count);
    ranges->found = NEW_ARRAY(arena, bool, kernel->value_count);
    return ranges;
}

Range ranges_of(const Ranges *ranges, const Value *value)
{
    return ranges->found[value->id] ? ranges->ranges[value->id]
                                    : range_of_type(value->type->element);
}

/* Bounds that contradict each other belong to code that never runs, and are let be. */
static void tighten(Ranges *ranges, const Value *value, Range range)
{
    Range known = ranges_of(ranges, value);
    Range both = range_intersect(known, range);
    if (both.least <= both.most) {
        ranges->ranges[value->id] = both;
        ranges->found[value->id] = true;
    }
}

static Range of_constant(const Value *value)
{
    Range result = RANGE_EMPTY;
    bool listed = op_attribute(value->op, "value")->kind == ATTRIBUTE_LIST;
    for (int64_t lane = 0; lane < (listed ? type_element_count(value->type) : 1); lane++) {
        Scalar constant;
        tiny_constant_lane(value, lane, &constant);
        Wide integer = scalar_wide(value->type->element, constant);
        result = range_union(result, (Range){integer, integer});
    }
    return result;
}

/* Of the entries that a read of a constant table may give. */
static Range of_table(const Ranges *ranges, const Access *access)
{
    const Attribute *values = op_attribute(access->buffer->op, "values");
    Range at = ranges_of(ranges, access->subscripts[0]), result = RANGE_EMPTY;
    if (access->axes)
        at.most += type_element_count(access->type) - 1;
    for (Wide i = wide_max(at.least, 0); i <= at.most && i < values->count; i++)
        result = range_union(
            result, range_point(scalar_wide(access->type->element, values->items[i]->scalar)));
    return result;
}

static Value *const *operands_of(const Value *value, Operation wanted)
{
    Operation operation;
    value = value_unrepeated(value);
    return value->op && op_operation(value->op, &operation) && operation == wanted
               ? value->op->operands
               : NULL;
}

/* a * w + b * (whole - w), with w from 0 to `whole`, lies between a * whole and b * whole. */
static Range of_blend(const Ranges *ranges, const Value *first, const Value *second)
{
    Value *const *left = operands_of(first, OPERATION_MUL), *const *right =
                                                                operands_of(second, OPERATION_MUL);
    for (int i = 0; left && right && i < 4; i++) {
        const Value *weight = value_unrepeated(left[i % 2]);
        Value *const *rest = operands_of(right[i / 2], OPERATION_SUB);
        Wide whole;
        if (!rest || value_unrepeated(rest[1]) != weight ||
            !value_integer(value_unrepeated(rest[0]), &whole) ||
            !range_within(ranges_of(ranges, weight), (Range){0, whole}))
            continue;
        Range ends =
            range_union(ranges_of(ranges, left[1 - i % 2]), ranges_of(ranges, right[1 - i / 2]));
        Range blend = range_mul(ends, range_point(whole));
        return range_fits(blend, first->type->element) ? blend : RANGE_ALL;
    }
    return RANGE_ALL;
}

static Range of_arithmetic(const Ranges *ranges, const Op *op, Operation operation)
{
    Range operands[MAX_ARITY];
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = ranges_of(ranges, op->operands[i]);
    Range range = range_apply(operation, op->results[0]->type->element, operands);
    for (int i = 0; operation == OPERATION_ADD && i < 2; i++)
        range = range_intersect(range, of_blend(ranges, op->operands[i], op->operands[1 - i]));
    return range;
}

/* A group's factors take four bytes together. */
static Range of_dot_product(const Ranges *ranges, const Op *op)
{
    Range product =
        range_mul(ranges_of(ranges, op->operands[1]), ranges_of(ranges, op->operands[2]));
    Range group = range_point(4 / scalar_type_bytes(op->operands[1]->type->element));
    Range sum = range_add(ranges_of(ranges, op->operands[0]), range_mul(product, group));
    return range_fits(sum, op->results[0]->type->element) ? sum : RANGE_ALL;
}

static void find_result(Ranges *ranges, const Op *op)
{
    if (op->result_count != 1 || !scalar_type_is_integer(op->results[0]->type->element))
        return;
    Operation operation;
    Access access;
    Range result = RANGE_ALL;
    if (op_operation(op, &operation))
        result = of_arithmetic(ranges, op, operation);
    else if (op->def == TINY(constant))
        result = of_constant(op->results[0]);
    else if (tile_repeats(op) || op->def == TINY(splat) || op->def == TINY(extract))
        result = ranges_of(ranges, op->operands[0]);
    else if (op->def == GPU(thread) && region_launch(op->parent))
        result = (Range){0, op_int(region_launch(op->parent), "threads", 1) - 1};
    else if (tile_access(op, &access) && value_op(access.buffer, TILE(table)))
        result = of_table(ranges, &access);
    else if (op->def == TILE(matmul))
        result = of_dot_product(ranges, op);
    else if (op->def == TILE(iota))
        result = (Range){0, op->results[0]->type->shape[op_int(op, "axis", 0)] - 1};
    else if (op->def == TINY(shuffle))
        result =
            range_union(ranges_of(ranges, op->operands[0]), ranges_of(ranges, op->operands[1]));
    tighten(ranges, op->results[0], result);
}

/* a + gap <= b */
static void assume_order(Ranges *ranges, const Value *a, int gap, const Value *b)
{
    if (!scalar_type_is_integer(a->type->element))
        return;
    tighten(ranges, a, (Range){-NO_BOUND, ranges_of(ranges, b).most - gap});
    tighten(ranges, b, (Range){ranges_of(ranges, a).least + gap, NO_BOUND});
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
    tighten(ranges, index, (Range){least, ranges_of(ranges, end).most - 1});
}

static void find_ranges(Ranges *ranges, const Op *op)
{
    if (op->def == LOOP(accumulate))
        bound_index(ranges, op->regions[0]->arguments.items[0],
                    ranges_of(ranges, op->operands[0]).least, op->operands[1]);
    else if (op->def == LOOP(parallel) || op->def == GPU(launch))
        EACH (index, op->regions[0]->arguments)
            bound_index(ranges, index, 0, op->operands[index_at]);
    else
        find_result(ranges, op);
}

void ranges_visit(Ranges *ranges, const Op *op)
{
    bool always_runs = op->parent == ranges->kernel->body;
    if (always_runs && op->def->regions)
        spread_facts(ranges, op);
    if (always_runs && (op->def == LOOP(require) || op->def == LOOP(finish)))
        assume(ranges, op->operands[0], op->def == LOOP(require), 0);
    else
        find_ranges(ranges, op);
}

static void find_in_region(Ranges *ranges, const Region *region)
{
    EACH (op, region->ops) {
        find_ranges(ranges, op);
        for (int i = 0; i < op->def->regions; i++)
            find_in_region(ranges, op->regions[i]);
    }
}

void ranges_assume(Ranges *ranges, const Value *value, Range range)
{
    tighten(ranges, value, range);
}

void ranges_find_all(Ranges *ranges)
{
    find_in_region(ranges, ranges->kernel->body);
}

Ranges *ranges_everywhere(const Kernel *kernel)
{
    Ranges *ranges = ranges_create(kernel);
    ranges_find_all(ranges);
    return ranges;
}
