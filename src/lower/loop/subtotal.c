/* A long sum of small integers needs a wide total, but only once in a while. So its loop is cut
 * into strips, and each strip adds up a subtotal, whose range `demote` then finds to be narrow. */
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "ir/rewrite.h"
#include "lower/loop/flow.h"
#include "lower/passes.h"

enum { SHORTEST_STRIP = 32 };

typedef struct {
    const Ranges *ranges;
    const int *uses;
} SumFinder;

/* The most that one iteration adds, if the value is the carried one plus terms, each perhaps under
 * a condition, and nothing else sees it on the way. Otherwise an empty range. */
static Range find_terms(const SumFinder *finder, const Value *value, const Value *carried)
{
    Range terms = range_point(0);
    int uses = 1;
    while (finder->uses[value->id] == uses && value != carried && value->op) {
        const Op *op = value->op;
        const Value *skipped = NULL;
        if (value_is_operation(value, OPERATION_SELECT)) {
            skipped = op->operands[2];
            value = op->operands[1];
        }
        if (finder->uses[value->id] != (skipped ? 1 : uses) ||
            !value_is_operation(value, OPERATION_ADD))
            return RANGE_EMPTY;
        Value *const *sides = value->op->operands;
        int sum = range_radius(ranges_of(finder->ranges, sides[1])) >
                  range_radius(ranges_of(finder->ranges, sides[0]));
        if (skipped && sides[sum] != skipped)
            return RANGE_EMPTY;
        terms =
            range_add(terms, range_union(ranges_of(finder->ranges, sides[!sum]), range_point(0)));
        value = sides[sum];
        uses = skipped ? 2 : 1;
    }
    return value == carried && finder->uses[value->id] == uses ? terms : RANGE_EMPTY;
}

/* Lanes that are narrower than the data would have to be packed. 0 if the loop holds another. */
static int narrowest_useful_bytes(const Region *body)
{
    int bytes = 2;
    EACH (op, body->ops) {
        Access access;
        if (op->def->regions || op->def == LOOP(break))
            return 0;
        if (tile_access(op, &access) && access.type->rank)
            bytes = (int)int_max(bytes, scalar_type_bytes(access.type->element));
    }
    return bytes;
}

static bool is_wide_tile(const Type *type)
{
    return type_is_tile(type) && scalar_type_is_integer(type->element) &&
           type->element != TYPE_INDEX && scalar_type_bytes(type->element) > 2;
}

static bool carries_wide_tile(const Op *op)
{
    for (int i = 0; op->def == LOOP(accumulate) && i < op->result_count; i++)
        if (is_wide_tile(op->results[i]->type))
            return true;
    return false;
}

/* How many iterations a subtotal that is narrower than the total can take, or 0. */
static int64_t strip_length(const SumFinder *finder, const Op *loop, int position)
{
    const Region *body = loop->regions[0];
    const Value *carried = body->arguments.items[1 + position];
    ScalarType type = carried->type->element;
    if (!is_wide_tile(carried->type))
        return 0;
    Range terms = find_terms(finder, VEC_LAST(body->ops)->operands[position], carried);
    if (terms.least >= terms.most)
        return 0;
    for (int bytes = narrowest_useful_bytes(body); bytes && bytes < scalar_type_bytes(type);
         bytes *= 2) {
        Wide room = ((Wide)1 << (8 * bytes - (terms.least < 0 || bytes > 2))) - 1;
        if (range_radius(ranges_of(finder->ranges, carried)) <= room)
            break;
        if (room / range_radius(terms) >= SHORTEST_STRIP)
            return (int64_t)(room / range_radius(terms));
    }
    return 0;
}

/* It counts from 0, so that its ranges show how many iterations it has. */
static Value **emit_strip(Rewriter *rewriter, const Op *op, Value *first, Value *count,
                          Value *const *initial)
{
    Builder *builder = rewriter->builder;
    const Region *body = op->regions[0];
    OpenLoop loop = loop_open(builder, body->arguments.items[0]->name, tiny_index(builder, 0),
                              count, op->result_count, initial);
    EACH (argument, body->arguments)
        rewriter_map(rewriter, argument,
                     argument_at ? loop.carried[argument_at - 1]
                                 : tiny_binary(builder, OPERATION_ADD, first, loop.index));
    return loop_close(builder, &loop, rewriter_splice(rewriter, body));
}

static Value *emit_zeros(Builder *builder, const Type *type)
{
    const Type *element = type_scalar(builder->context, type->element);
    return tile_expand(builder, tiny_constant(builder, element, (Scalar){0}), type);
}

static void emit_strips(Rewriter *rewriter, const Op *op, int64_t length, const bool *is_sum)
{
    Builder *builder = rewriter->builder;
    Value **operands = rewriter_operands(rewriter, op), *most = tiny_index(builder, length);
    Value *trips = tiny_binary(builder, OPERATION_SUB, operands[1], operands[0]);
    Value *strips = tiny_binary(builder, OPERATION_ADD, trips, tiny_index(builder, length - 1));
    strips = tiny_binary(builder, OPERATION_FLOORDIV, strips, most);
    OpenLoop outer =
        loop_open(builder, "strip", tiny_index(builder, 0), strips, op->result_count, operands + 2);
    Value *done = tiny_binary(builder, OPERATION_MUL, outer.index, most);
    Value *count = tiny_binary(builder, OPERATION_SUB, trips, done);
    count = tiny_binary(builder, OPERATION_MIN, count, most);
    Value **values = NEW_ARRAY(builder->arena, Value *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        values[i] = is_sum[i] ? emit_zeros(builder, op->results[i]->type) : outer.carried[i];
    Value *first = tiny_binary(builder, OPERATION_ADD, operands[0], done);
    Value *const *results = emit_strip(rewriter, op, first, count, values);
    for (int i = 0; i < op->result_count; i++)
        values[i] = is_sum[i] ? tile_binary(builder, OPERATION_ADD, outer.carried[i], results[i])
                              : results[i];
    rewriter_map_results(rewriter, op, loop_close(builder, &outer, values));
}

static bool subtotal_hook(Rewriter *rewriter, const Op *op)
{
    const SumFinder *finder = rewriter->pass;
    if (!carries_wide_tile(op))
        return false;
    Range trips = range_binary(OPERATION_SUB, ranges_of(finder->ranges, op->operands[1]),
                               ranges_of(finder->ranges, op->operands[0]));
    if (trips.most < SHORTEST_STRIP || range_radius(trips) > INT64_MAX / 2)
        return false;
    bool *is_sum = NEW_ARRAY(rewriter->builder->arena, bool, op->result_count);
    int64_t length = INT64_MAX;
    for (int i = 0; i < op->result_count; i++) {
        int64_t own = strip_length(finder, op, i);
        is_sum[i] = own;
        length = own ? int_min(length, own) : length;
    }
    if (length < INT64_MAX)
        emit_strips(rewriter, op, length, is_sum);
    return length < INT64_MAX;
}

Kernel *pass_subtotal(const Kernel *kernel, const Target *target)
{
    (void)target;
    if (!region_has(kernel->body, carries_wide_tile))
        return (Kernel *)kernel;
    SumFinder finder = {ranges_with_flow(kernel), kernel_count_uses(kernel)};
    return rewriter_run(rewriter_create(kernel, subtotal_hook, &finder));
}
