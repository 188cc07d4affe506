/* Computes tiles of integers in fewer bits than their type has. People widen bytes to i32 to be
 * safe, where 16 bits would hold every value and give twice the lanes.
 *
 * A *short* value has a narrow twin with its low bits, which costs no truncation of a whole tile:
 * it comes from narrow values and scalars. Sums, products and logic need only their operands' low
 * bits. Other operations need operands whose ranges fit. Wide ops that nothing then uses are
 * dropped. */
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "ir/rewrite.h"
#include "lower/loop/flow.h"
#include "lower/passes.h"

/* With fewer narrow ops behind it, a value that is wanted wide may as well be computed wide. */
enum { WORTH_WIDENING = 2 };

typedef struct {
    Rewriter *rewriter;
    Ranges *ranges;
    ScalarType natural, integer; /* the narrow types */
    /* By the id of a source value: */
    bool *is_short;
    bool *is_regular; /* a tile of indexes that rests on no data */
    bool *refused;    /* a buffer or a carried value that must stay wide */
    int *depths;      /* how many narrow ops lead to it, up to WORTH_WIDENING */
    Value **twins;
    bool refuses, gains; /* in this round */
} Demoter;

/* Choosing */

static bool is_wide(const Demoter *demoter, const Value *value)
{
    ScalarType type = value->type->element;
    return scalar_type_is_integer(type) &&
           scalar_type_bytes(type) > scalar_type_bytes(demoter->natural);
}

static bool fits(const Demoter *demoter, const Value *value)
{
    Range range = ranges_of(demoter->ranges, value);
    return range_fits(range, demoter->natural) || range_fits(range, demoter->integer);
}

/* Unsigned 16-bit lanes divide best, and signed 32-bit ones convert and subscript best. */
static ScalarType type_for(const Demoter *demoter, Range range)
{
    bool is_natural =
        demoter->natural == TYPE_U16 ? range_fits(range, TYPE_U16) : !range_fits(range, TYPE_I32);
    return is_natural ? demoter->natural : demoter->integer;
}

static ScalarType type_that_holds(const Demoter *demoter, const Value *value)
{
    return type_for(demoter, ranges_of(demoter->ranges, value));
}

/* The pass `narrow` computes indices in 32 bits. */
static bool is_short(const Demoter *demoter, const Value *value)
{
    ScalarType type = value->type->element;
    return scalar_type_is_integer(type) &&
           (!type_is_tile(value->type) || !is_wide(demoter, value) ||
            (type == TYPE_INDEX && demoter->natural == TYPE_U32) || demoter->is_short[value->id]);
}

static bool needs_only_low_bits(const Demoter *demoter, const Op *op, Operation operation)
{
    switch (operation) {
    case OPERATION_ADD:
    case OPERATION_SUB:
    case OPERATION_MUL:
    case OPERATION_NEG:
    case OPERATION_AND:
    case OPERATION_OR:
    case OPERATION_XOR:
    case OPERATION_NOT:
    case OPERATION_SELECT:
    case OPERATION_CONVERT:
        return true;
    default:
        return operation == OPERATION_SHL && fits(demoter, op->operands[1]);
    }
}

static bool means_the_same_narrow(Operation operation)
{
    return operation == OPERATION_MIN || operation == OPERATION_MAX || operation == OPERATION_ABS ||
           operation == OPERATION_SHR || operation == OPERATION_FLOORDIV ||
           operation == OPERATION_MOD || operation_info(operation)->shape == SHAPE_TEST;
}

/* The narrow type in which an elementwise op can take its wide operands; false if there is none. */
static bool find_narrow_type(const Demoter *demoter, const Op *op, ScalarType *type)
{
    Operation operation;
    if (op->def != TILE(elementwise) || !op_operation(op, &operation))
        return false;
    const Value *result = op->results[0];
    Range all = is_wide(demoter, result) ? ranges_of(demoter->ranges, result) : RANGE_EMPTY;
    *type = is_wide(demoter, result) && fits(demoter, result) ? type_for(demoter, all)
                                                              : demoter->natural;
    bool has_wide = is_wide(demoter, result);
    for (int i = operation == OPERATION_SELECT; i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        if (operation == OPERATION_CONVERT && operand->type->element == TYPE_BOOL)
            return has_wide && result->type->element != TYPE_INDEX &&
                   demoter->is_short[operand->id];
        if (!is_short(demoter, operand) ||
            (operand->type->element == TYPE_INDEX && operation != OPERATION_CONVERT))
            return false;
        has_wide |= is_wide(demoter, operand);
        all = range_union(all, ranges_of(demoter->ranges, operand));
    }
    if (!has_wide || result->type->element == TYPE_INDEX ||
        scalar_type_is_float(result->type->element))
        return false;
    if (!is_wide(demoter, result) && operation_info(operation)->shape == SHAPE_SHIFT)
        return false;
    if (needs_only_low_bits(demoter, op, operation))
        return result->type->element != TYPE_BOOL;
    *type = type_for(demoter, all);
    bool saturates = operation == OPERATION_SATURATE && !is_wide(demoter, result);
    return (saturates || means_the_same_narrow(operation)) && range_fits(all, *type);
}

static void refuse(Demoter *demoter, const Value *home)
{
    demoter->refuses |= demoter->is_short[home->id];
    demoter->refused[home->id] = true;
}

/* A buffer or a carried value is taken to be short, until something wide is found to go into it. */
static void suppose_short(Demoter *demoter, const Value *home)
{
    bool may = home->type->rank && is_wide(demoter, home) && fits(demoter, home) &&
               !demoter->refused[home->id];
    demoter->is_short[home->id] = may;
    demoter->depths[home->id] = WORTH_WIDENING;
    demoter->gains |= may;
}

/* Machines gather only wide elements. */
static void judge_access(Demoter *demoter, const Op *op, const Access *access)
{
    bool suits = !access->value || is_short(demoter, access->value);
    for (int i = 0; demoter->is_short[access->buffer->id] && i < access->buffer->type->rank; i++)
        suits &= (!type_is_tile(access->subscripts[i]->type) ||
                  demoter->is_regular[access->subscripts[i]->id]);
    if (!suits)
        refuse(demoter, access->buffer);
    if (!access->value) {
        demoter->is_short[op->results[0]->id] = demoter->is_short[access->buffer->id];
        demoter->depths[op->results[0]->id] = WORTH_WIDENING;
    }
}

static void judge_region(Demoter *demoter, const Region *region);

static void judge_loop(Demoter *demoter, const Op *loop)
{
    const Region *body = loop->regions[0];
    for (int i = 0; i < loop->result_count; i++)
        suppose_short(demoter, body->arguments.items[1 + i]);
    judge_region(demoter, body);
    for (int i = 0; i < loop->result_count; i++) {
        const Value *carried = body->arguments.items[1 + i];
        if (!is_short(demoter, VEC_LAST(body->ops)->operands[i]))
            refuse(demoter, carried);
        demoter->is_short[loop->results[i]->id] = demoter->is_short[carried->id];
        demoter->depths[loop->results[i]->id] = WORTH_WIDENING;
    }
}

/* A mask that is made of short lanes, or of narrow ones. */
static bool is_short_test(const Demoter *demoter, const Op *op)
{
    bool found = op->results[0]->type->element == TYPE_BOOL && op->def == TILE(elementwise);
    for (int i = 0; found && i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        ScalarType type = operand->type->element;
        found =
            !type_is_tile(operand->type) || demoter->is_short[operand->id] ||
            (type != TYPE_BOOL && scalar_type_bytes(type) <= scalar_type_bytes(demoter->natural));
    }
    return found;
}

static void judge_value(Demoter *demoter, const Op *op)
{
    const Value *result = op->results[0];
    ScalarType type;
    bool narrows = find_narrow_type(demoter, op, &type);
    demoter->is_short[result->id] = narrows || is_short_test(demoter, op) ||
                                    (tile_repeats(op) && is_short(demoter, op->operands[0]));
    int depth = narrows && op->operand_count > 1;
    bool *is_regular = &demoter->is_regular[result->id];
    *is_regular = result->type->element == TYPE_INDEX;
    for (int i = 0; i < op->operand_count; i++)
        *is_regular &=
            !type_is_tile(op->operands[i]->type) || demoter->is_regular[op->operands[i]->id];
    for (int i = 0; i < op->operand_count; i++)
        depth += is_wide(demoter, op->operands[i]) ? demoter->depths[op->operands[i]->id] : 0;
    demoter->depths[result->id] =
        demoter->is_short[result->id] ? (int)int_min(depth, WORTH_WIDENING) : 0;
    demoter->gains |= narrows && depth > 0;
}

static void judge_region(Demoter *demoter, const Region *region)
{
    EACH (op, region->ops) {
        Access access;
        if (op->def == TILE(alloc))
            suppose_short(demoter, op->results[0]);
        else if (tile_access(op, &access))
            judge_access(demoter, op, &access);
        else if (op->def == LOOP(accumulate))
            judge_loop(demoter, op);
        else if (op->result_count == 1 && !op->def->regions)
            judge_value(demoter, op);
        for (int i = 0; op->def != LOOP(accumulate) && i < op->def->regions; i++)
            judge_region(demoter, op->regions[i]);
    }
}

/* Rewriting */

static Value *convert(const Demoter *demoter, ScalarType type, Value *value)
{
    return tile_apply(demoter->rewriter->builder, OPERATION_CONVERT, type, &value);
}

/* The value's low bits. */
static Value *twin_as(const Demoter *demoter, const Value *value, ScalarType type)
{
    Value *twin = demoter->twins[value->id];
    return convert(demoter, type, twin ? twin : rewriter_value(demoter->rewriter, value));
}

/* The twin's type must hold the value, as its buffer's or its loop's does. */
static void map_through_twin(Demoter *demoter, const Value *value, Value *twin)
{
    demoter->twins[value->id] = twin;
    rewriter_map(demoter->rewriter, value, convert(demoter, value->type->element, twin));
}

static Value *build_like(const Demoter *demoter, const Op *op, ScalarType element,
                         Value *const *operands)
{
    Builder *builder = demoter->rewriter->builder;
    const Type *type = op->result_count
                           ? type_with_element(builder->context, op->results[0]->type, element)
                           : NULL;
    return builder_op(builder, op->def, type, op->operand_count, operands, op->attribute_count,
                      op->attributes);
}

static void demote_access(Demoter *demoter, const Op *op, const Access *access)
{
    Value **operands = rewriter_operands(demoter->rewriter, op);
    ScalarType type = type_that_holds(demoter, access->buffer);
    if (access->value)
        operands[0] = tile_expand(demoter->rewriter->builder, twin_as(demoter, access->value, type),
                                  access->type);
    Value *loaded = build_like(demoter, op, type, operands);
    if (!access->value)
        map_through_twin(demoter, op->results[0], loaded);
}

static Value *carried_value(const Demoter *demoter, const Value *carried, const Value *value)
{
    return demoter->is_short[carried->id]
               ? twin_as(demoter, value, type_that_holds(demoter, carried))
               : rewriter_value(demoter->rewriter, value);
}

static void map_carried(Demoter *demoter, const Value *source, Value *value)
{
    if (demoter->is_short[source->id])
        map_through_twin(demoter, source, value);
    else
        rewriter_map(demoter->rewriter, source, value);
}

static void demote_loop(Demoter *demoter, const Op *op)
{
    Rewriter *rewriter = demoter->rewriter;
    const Region *body = op->regions[0];
    Value *const *carried = body->arguments.items + 1;
    Value **operands = rewriter_operands(rewriter, op), **values = operands + 2;
    for (int i = 0; i < op->result_count; i++)
        values[i] = carried_value(demoter, carried[i], op->operands[2 + i]);
    OpenLoop loop =
        loop_open(rewriter->builder, NULL, operands[0], operands[1], op->result_count, values);
    loop.unroll = op_int(op, "unroll", 0);
    loop.edges = op_attribute(op, "edges");
    rewriter_map(rewriter, body->arguments.items[0], loop.index);
    for (int i = 0; i < op->result_count; i++)
        map_carried(demoter, carried[i], loop.carried[i]);
    rewriter_splice(rewriter, body);
    for (int i = 0; i < op->result_count; i++)
        values[i] = carried_value(demoter, carried[i], VEC_LAST(body->ops)->operands[i]);
    rewriter->builder->span = op->span;
    values = loop_close(rewriter->builder, &loop, values);
    for (int i = 0; i < op->result_count; i++)
        map_carried(demoter, op->results[i], values[i]);
}

static bool demote_arithmetic(Demoter *demoter, const Op *op, ScalarType type)
{
    Rewriter *rewriter = demoter->rewriter;
    const Value *result = op->results[0];
    Operation operation;
    op_operation(op, &operation);
    Value **operands = rewriter_operands(rewriter, op);
    for (int i = operation == OPERATION_SELECT; i < op->operand_count; i++)
        operands[i] = twin_as(demoter, op->operands[i], type);
    bool has_twin = is_wide(demoter, result);
    Value *value =
        tile_apply(rewriter->builder, operation, has_twin ? type : result->type->element, operands);
    value = tile_expand(rewriter->builder, value, result->type);
    if (!has_twin)
        rewriter_map(rewriter, result, value);
    else if (fits(demoter, result) && demoter->depths[result->id] >= WORTH_WIDENING)
        map_through_twin(demoter, result,
                         convert(demoter, type_that_holds(demoter, result), value));
    else
        demoter->twins[result->id] = value;
    return rewriter->values[result->id];
}

static bool demote_hook(Rewriter *rewriter, const Op *op)
{
    Demoter *demoter = rewriter->pass;
    Access access;
    ScalarType type;
    if (find_narrow_type(demoter, op, &type))
        return demote_arithmetic(demoter, op, type);
    if (tile_repeats(op) && is_wide(demoter, op->results[0]) && is_short(demoter, op->results[0])) {
        Value *twin = twin_as(demoter, op->operands[0], type_that_holds(demoter, op->results[0]));
        demoter->twins[op->results[0]->id] =
            tile_expand(rewriter->builder, twin, op->results[0]->type);
        return false;
    }
    if (op->def == TILE(alloc) && demoter->is_short[op->results[0]->id])
        rewriter_map(rewriter, op->results[0],
                     build_like(demoter, op, type_that_holds(demoter, op->results[0]),
                                rewriter_operands(rewriter, op)));
    else if (tile_access(op, &access) && demoter->is_short[access.buffer->id])
        demote_access(demoter, op, &access);
    else if (op->def == LOOP(accumulate) && op->result_count)
        demote_loop(demoter, op);
    else
        return false;
    return true;
}

static const Kernel *demote_to(const Kernel *kernel, Ranges *ranges, ScalarType natural,
                               ScalarType integer)
{
    Arena *arena = context_arena(kernel->context);
    int count = kernel->value_count;
    Demoter demoter = {NULL,
                       ranges,
                       natural,
                       integer,
                       NEW_ARRAY(arena, bool, count),
                       NEW_ARRAY(arena, bool, count),
                       NEW_ARRAY(arena, bool, count),
                       NEW_ARRAY(arena, int, count),
                       NEW_ARRAY(arena, Value *, count)};
    do {
        demoter.refuses = demoter.gains = false;
        judge_region(&demoter, kernel->body);
    } while (demoter.refuses);
    if (!demoter.gains)
        return kernel;
    demoter.rewriter = rewriter_create(kernel, demote_hook, &demoter);
    return rewriter_run(demoter.rewriter);
}

Kernel *pass_demote(const Kernel *kernel, const Target *target)
{
    (void)target;
    Ranges *ranges = ranges_with_flow(kernel);
    const Kernel *halved = demote_to(kernel, ranges, TYPE_U16, TYPE_I16);
    return (Kernel *)demote_to(halved, halved == kernel ? ranges : ranges_with_flow(halved),
                               TYPE_U32, TYPE_I32);
}
