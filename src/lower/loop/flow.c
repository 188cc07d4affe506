/* Each round starts from bounds that hold, and can only tighten them, so it may stop at any. */
#include "lower/loop/flow.h"

#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"

enum { MOST_ROUNDS = 4, LONGEST_CHAIN = 1024 };

typedef struct {
    Ranges *ranges;
    Arena *arena;
    Map stored; /* by buffer, in this round */
    Values buffers;
    bool tightened;
    int depth; /* along a chain of ops */
} FlowFinder;

/* A value is a carried one plus something in `added`, or else lies in `fresh`. */
typedef struct {
    Range added, fresh;
} Growth;

static bool is_empty(Range range)
{
    return range.least > range.most;
}

static Range shifted(Range range, Range by)
{
    return is_empty(range) || is_empty(by) ? RANGE_EMPTY : range_add(range, by);
}

static Growth growth_either(Growth a, Growth b)
{
    return (Growth){range_union(a.added, b.added), range_union(a.fresh, b.fresh)};
}

static const Value *yielded(const Region *region, int position)
{
    return VEC_LAST(region->ops)->operands[position];
}

static Growth loop_growth(FlowFinder *finder, const Op *loop, int position, Growth before);
static Growth growth_of(FlowFinder *finder, const Value *value, const Value *carried, Map *known);

static Growth find_growth(FlowFinder *finder, const Value *value, const Value *carried, Map *known)
{
    const Op *op = value->op;
    Growth apart = {RANGE_EMPTY, ranges_of(finder->ranges, value)}, growth;
    Operation operation;
    if (op->def == LOOP(accumulate))
        return loop_growth(finder, op, value->position,
                           growth_of(finder, op->operands[2 + value->position], carried, known));
    if (op->def == LOOP(if)) {
        growth = growth_of(finder, yielded(op->regions[0], value->position), carried, known);
        return growth_either(
            growth, growth_of(finder, yielded(op->regions[1], value->position), carried, known));
    }
    if (!op_operation(op, &operation))
        return apart;
    if (operation == OPERATION_SELECT || operation == OPERATION_MIN || operation == OPERATION_MAX) {
        growth = growth_of(finder, op->operands[op->operand_count - 2], carried, known);
        return growth_either(
            growth, growth_of(finder, op->operands[op->operand_count - 1], carried, known));
    }
    for (int i = 0; operation == OPERATION_ADD && i < 2; i++) {
        growth = growth_of(finder, op->operands[i], carried, known);
        Range term = ranges_of(finder->ranges, op->operands[1 - i]);
        if (!is_empty(growth.added))
            return (Growth){shifted(growth.added, term), shifted(growth.fresh, term)};
    }
    return apart;
}

static Growth growth_of(FlowFinder *finder, const Value *value, const Value *carried, Map *known)
{
    if (value == carried)
        return (Growth){range_point(0), RANGE_EMPTY};
    if (!value->op || !region_within(value->region, carried->region) ||
        finder->depth == LONGEST_CHAIN)
        return (Growth){RANGE_EMPTY, ranges_of(finder->ranges, value)};
    const Growth *found = map_get(known, value);
    if (found)
        return *found;
    finder->depth++;
    Growth growth = find_growth(finder, value, carried, known);
    finder->depth--;
    map_put(known, value, COPY_ARRAY(finder->arena, Growth, &growth, 1));
    return growth;
}

/* After any number of the loop's iterations, given how it starts. */
static Growth loop_growth(FlowFinder *finder, const Op *loop, int position, Growth before)
{
    const Region *body = loop->regions[0];
    Growth step = growth_of(finder, yielded(body, position), body->arguments.items[1 + position],
                            &(Map){.arena = finder->arena});
    Wide trips = ranges_of(finder->ranges, loop->operands[1]).most -
                 ranges_of(finder->ranges, loop->operands[0]).least;
    Range total =
        range_mul(range_union(step.added, range_point(0)), (Range){0, wide_max(trips, 0)});
    return (Growth){shifted(before.added, total),
                    shifted(range_union(before.fresh, step.fresh), total)};
}

/* A bound that does not fit the type is of sums that may have wrapped. */
static void learn(FlowFinder *finder, const Value *value, Range range)
{
    if (!range_fits(range, value->type->element) || is_empty(range))
        return;
    finder->tightened |= !range_within(ranges_of(finder->ranges, value), range);
    ranges_assume(finder->ranges, value, range);
}

static void bound_result(FlowFinder *finder, const Op *op, int position)
{
    const Value *result = op->results[position];
    if (op->def == LOOP(if)) {
        learn(finder, result,
              range_union(ranges_of(finder->ranges, yielded(op->regions[0], position)),
                          ranges_of(finder->ranges, yielded(op->regions[1], position))));
        return;
    }
    Growth start = {RANGE_EMPTY, ranges_of(finder->ranges, op->operands[2 + position])};
    Range range = loop_growth(finder, op, position, start).fresh;
    learn(finder, result, range);
    learn(finder, op->regions[0]->arguments.items[1 + position], range);
}

static void follow_buffers(FlowFinder *finder, const Op *op)
{
    Access access;
    bool accesses = tile_access(op, &access);
    if (op->def == TILE(alloc) && scalar_type_is_integer(op->results[0]->type->element)) {
        VEC_PUSH(finder->arena, finder->buffers, op->results[0]);
        map_put(&finder->stored, op->results[0], NEW(finder->arena, Range));
    }
    for (int i = 0; i < op->operand_count; i++) {
        Range *stored = map_get(&finder->stored, op->operands[i]);
        if (stored && accesses && !access.value)
            ranges_assume(finder->ranges, op->results[0], ranges_of(finder->ranges, access.buffer));
        else if (stored && accesses && !op_attribute(op, "combine"))
            *stored = range_union(*stored, ranges_of(finder->ranges, access.value));
        else if (stored)
            *stored = RANGE_ALL;
    }
}

static void follow_region(FlowFinder *finder, const Region *region)
{
    EACH (op, region->ops) {
        ranges_visit(finder->ranges, op);
        follow_buffers(finder, op);
        for (int i = 0; i < op->def->regions; i++)
            follow_region(finder, op->regions[i]);
        for (int i = 0; op->def->regions && i < op->result_count; i++)
            if (scalar_type_is_integer(op->results[i]->type->element))
                bound_result(finder, op, i);
    }
}

Ranges *ranges_with_flow(const Kernel *kernel)
{
    FlowFinder finder = {ranges_create(kernel), context_arena(kernel->context), .tightened = true};
    for (int round = 0; round < MOST_ROUNDS && finder.tightened; round++) {
        finder = (FlowFinder){finder.ranges, finder.arena, {.arena = finder.arena}};
        follow_region(&finder, kernel->body);
        EACH (buffer, finder.buffers)
            learn(&finder, buffer, *(const Range *)map_get(&finder.stored, buffer));
    }
    return finder.ranges;
}
