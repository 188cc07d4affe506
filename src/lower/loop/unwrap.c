/* A subscript that may wrap is worked out in i64, lane by lane, and nothing can be known of it.
 * That is so of `x + r` for any index r, and of `index(floor(u)) + 1`. But sizes and params are
 * nearly always modest. So a loop with such subscripts gets a version for when they are, in which
 * the first kind is plain index arithmetic, and the second takes 32 bits. */
#include "dialects/loop/loop.h"
#include "dialects/tile/tile.h"
#include "ir/rewrite.h"
#include "lower/passes.h"
#include "lower/ranges.h"

enum {
    MODEST = 1 << 27,
    /* A float's conversion has a 32-bit stand-in. That equals it up to NEAR, is INT32_MAX or
     * INT32_MIN where it saturates, and is otherwise held to FAR. Adding up to MOST_DRIFT keeps
     * those apart, and wraps in just the same lanes. */
    MOST_DRIFT = 1 << 28,
    MOST_F64_DRIFT = 1000, /* an f64 can lie 1024 short of saturating */
    NEAR = 1 << 29,
    FAR = 1 << 30,
    DEEPEST = 32
};

#define NEVER_WRAPS ((Wide)1 << 56)

/* What the gathers and scatters of one loop make their addresses and masks from. */
typedef struct {
    Map parts;
    VEC(const Value *) values;
    VEC(const Value *) invariants;
} Addressing;

typedef struct {
    Arena *arena;
    Rewriter *rewriter;
    Builder *builder;
    Ranges *known, *assumed; /* the second if every invariant is modest */
    Map fixed, invariants;
    Map loops;                /* each one's Addressing */
    const Addressing *modest; /* of the loop whose new version is being built */
    bool in_old_version;
} Unwrapper;

static bool is_long(const Value *value)
{
    return value->type->element == TYPE_INDEX || value->type->element == TYPE_I64;
}

static bool has_lanes(const Value *value)
{
    return value->type->rank && value->type->shape[value->type->rank - 1] > 1;
}

static Operation operation_of(const Value *value)
{
    Operation operation;
    return value->op && op_operation(value->op, &operation) ? operation : OPERATION_COUNT;
}

static bool converts_float(const Value *value)
{
    ScalarType from = operation_of(value) == OPERATION_CONVERT
                          ? value->op->operands[0]->type->element
                          : TYPE_BOOL;
    return is_long(value) && (from == TYPE_F32 || from == TYPE_F64);
}

/* Looks through conversions between index and i64. */
static const Value *same_number(const Value *value)
{
    while (is_long(value) && operation_of(value) == OPERATION_CONVERT &&
           is_long(value->op->operands[0]))
        value = value->op->operands[0];
    return value;
}

static void addressing_add(Unwrapper *unwrapper, Addressing *addressing, const Value *value)
{
    bool is_float = scalar_type_is_float(value->type->element);
    if ((is_float && !has_lanes(value)) || value_constant(value, &(Scalar){0}) ||
        map_get(&addressing->parts, value))
        return;
    map_put(&addressing->parts, value, value);
    VEC_PUSH(unwrapper->arena, addressing->values, value);
    const Op *op = value->op ? value->op : value->region->owner;
    bool is_made = value->op && (operation_of(value) != OPERATION_COUNT || tile_repeats(op));
    bool is_counter =
        !value->op && op && (op->def == LOOP(parallel) || op->def == LOOP(accumulate));
    if (is_counter ||
        (is_made && (value->type->def || !scalar_type_is_float(op->operands[0]->type->element)))) {
        int count = op->def == LOOP(accumulate) ? 2 : op->operand_count;
        for (int i = 0; i < count; i++)
            addressing_add(unwrapper, addressing, op->operands[i]);
    } else if (!value->type->def && scalar_type_is_integer(value->type->element) &&
               (is_made || !value->op) && value_is_fixed(value, &unwrapper->fixed)) {
        VEC_PUSH(unwrapper->arena, addressing->invariants, value);
        map_put(&unwrapper->invariants, value, value);
        ranges_assume(unwrapper->assumed, value, range_around_zero(MODEST));
    }
}

/* The extent of one of a buffer's dimensions; NULL for a table. */
static const Value *buffer_extent(const Value *buffer, int dimension)
{
    const Op *op = buffer->op;
    return op->def == TILE(table) ? NULL : op->operands[(op->def == TILE(view)) + dimension];
}

static bool carries_tile(const Op *loop)
{
    for (int i = 0; i < loop->result_count; i++)
        if (type_is_tile(loop->results[i]->type))
            return true;
    return false;
}

/* An accumulator's loop belongs to the loop around it. */
static void find_addressing(Unwrapper *unwrapper, const Region *region, Addressing *addressing)
{
    EACH (op, region->ops) {
        Access access;
        if (addressing && tile_access(op, &access) && !access.axes) {
            addressing_add(unwrapper, addressing, access.mask);
            for (int i = 0; i < access.buffer->type->rank; i++) {
                addressing_add(unwrapper, addressing, access.subscripts[i]);
                if (buffer_extent(access.buffer, i) && has_lanes(access.subscripts[i]))
                    addressing_add(unwrapper, addressing, buffer_extent(access.buffer, i));
            }
        }
        Addressing *inner = addressing;
        if (op->def == LOOP(parallel) || (op->def == LOOP(accumulate) && !carries_tile(op))) {
            inner = NEW(unwrapper->arena, Addressing);
            inner->parts.arena = unwrapper->arena;
            map_put(&unwrapper->loops, op, inner);
        }
        for (int i = 0; i < op->def->regions; i++)
            find_addressing(unwrapper, op->regions[i], inner);
    }
}

static Wide radius_of(const Unwrapper *unwrapper, const Value *value)
{
    return range_radius(ranges_of(unwrapper->assumed, value));
}

/* Whether it is arithmetic or a test in i64 that could as well be on indexes. */
static bool cannot_wrap(const Unwrapper *unwrapper, const Value *value)
{
    Operation operation = operation_of(value);
    if (operation == OPERATION_COUNT ||
        !(index_operation(operation) || operation_info(operation)->shape == SHAPE_TEST))
        return false;
    Value *const *operands = value->op->operands;
    return operands[0]->type->element == TYPE_I64 && radius_of(unwrapper, value) <= NEVER_WRAPS &&
           radius_of(unwrapper, operands[0]) <= NEVER_WRAPS &&
           radius_of(unwrapper, operands[1]) <= NEVER_WRAPS;
}

static bool gains(const Unwrapper *unwrapper, const Addressing *addressing)
{
    EACH (value, addressing->values)
        if (has_lanes(value) && (converts_float(value) || cannot_wrap(unwrapper, value)))
            return true;
    return false;
}

static Value *convert(const Unwrapper *unwrapper, ScalarType type, Value *value)
{
    return value->type->element == type
               ? value
               : tile_apply(unwrapper->builder, OPERATION_CONVERT, type, &value);
}

static Value *number(const Unwrapper *unwrapper, ScalarType type, int64_t value)
{
    Builder *builder = unwrapper->builder;
    return tiny_constant(builder, type_scalar(builder->context, type), (Scalar){.i = value});
}

static Value *held_to(const Unwrapper *unwrapper, Value *value, int64_t radius)
{
    ScalarType type = value->type->element;
    value = tile_binary(unwrapper->builder, OPERATION_MAX, value, number(unwrapper, type, -radius));
    return tile_binary(unwrapper->builder, OPERATION_MIN, value, number(unwrapper, type, radius));
}

/* A number that cannot wrap, as an index. A wide invariant is clamped, to show later passes so. */
static Value *as_index(const Unwrapper *unwrapper, const Value *source)
{
    source = same_number(source);
    Value *value = rewriter_value(unwrapper->rewriter, source);
    if (is_long(source) && map_get(&unwrapper->invariants, source) &&
        range_radius(ranges_of(unwrapper->known, source)) > NEVER_WRAPS)
        value = held_to(unwrapper, convert(unwrapper, TYPE_I64, value), MODEST);
    else if (operation_of(value) == OPERATION_CONVERT && value->type->element == TYPE_I64 &&
             is_long(value->op->operands[0]))
        value = value->op->operands[0];
    return convert(unwrapper, TYPE_INDEX, value);
}

static Value *conversion_stand_in(const Unwrapper *unwrapper, Value *real)
{
    Builder *builder = unwrapper->builder;
    Value *ends[2];
    for (int i = 0; i < 2; i++)
        ends[i] = tiny_constant(builder, type_scalar(builder->context, real->type->element),
                                (Scalar){.f = i ? 0x1p63 : -0x1p63});
    Value *value = held_to(unwrapper, convert(unwrapper, TYPE_I32, real), FAR);
    for (int i = 0; i < 2; i++) {
        Value *beyond = tile_binary(builder, OPERATION_LE, i ? ends[1] : real, i ? real : ends[0]);
        Value *limit = number(unwrapper, TYPE_I32, i ? INT32_MAX : INT32_MIN);
        value = tile_select(builder, beyond, limit, value);
    }
    return value;
}

static Value *stand_in(const Unwrapper *unwrapper, const Value *source, Wide drift, int depth);

/* A sum, a choice or a test of a stand-in and a number that is near; else NULL. */
static Value *on_stand_in(const Unwrapper *unwrapper, const Op *op, Operation operation, Wide drift,
                          int depth)
{
    bool adds = operation == OPERATION_ADD || operation == OPERATION_SUB;
    bool chooses = operation == OPERATION_MIN || operation == OPERATION_MAX;
    if (!adds && !chooses && operation_info(operation)->shape != SHAPE_TEST)
        return NULL;
    for (int i = 0; i < 2; i++) {
        const Value *other = op->operands[1 - i];
        Wide radius = radius_of(unwrapper, other), constant = 0;
        bool is_far = chooses && value_integer(other, &constant) && radius > INT32_MAX &&
                      radius <= NEVER_WRAPS;
        Value *sides[2] = {0};
        if (radius <= NEAR || is_far)
            sides[i] = stand_in(unwrapper, op->operands[i], drift + (adds ? radius : 0), depth + 1);
        if (!sides[i])
            continue;
        sides[1 - i] = is_far ? number(unwrapper, TYPE_I32, constant < 0 ? -FAR : FAR)
                              : convert(unwrapper, TYPE_I32, as_index(unwrapper, other));
        return tile_binary(unwrapper->builder, operation, sides[0], sides[1]);
    }
    return NULL;
}

/* The 32-bit stand-in for what is made from a float's conversion, with up to `drift` yet to be
 * added to it; else NULL. */
static Value *stand_in(const Unwrapper *unwrapper, const Value *source, Wide drift, int depth)
{
    source = same_number(source);
    Operation operation = operation_of(source);
    if (!is_long(source) || !has_lanes(source) || operation == OPERATION_COUNT || depth > DEEPEST)
        return NULL;
    if (!converts_float(source))
        return on_stand_in(unwrapper, source->op, operation, drift, depth);
    Value *real = rewriter_value(unwrapper->rewriter, source->op->operands[0]);
    return drift <= (real->type->element == TYPE_F64 ? MOST_F64_DRIFT : MOST_DRIFT)
               ? conversion_stand_in(unwrapper, real)
               : NULL;
}

/* For a subscript that is near in every lane that counts. A constant stays outside, where it shows
 * which reads are neighbours. */
static Value *near_subscript(const Unwrapper *unwrapper, const Value *source)
{
    source = same_number(source);
    Operation operation = operation_of(source);
    Wide constant = 0;
    bool shifts = (operation == OPERATION_ADD || operation == OPERATION_SUB) &&
                  value_integer(source->op->operands[1], &constant) &&
                  range_radius(range_point(constant)) <= MOST_F64_DRIFT;
    Value *value = stand_in(unwrapper, shifts ? source->op->operands[0] : source,
                            shifts ? range_radius(range_point(constant)) : 0, 0);
    value = value ? convert(unwrapper, TYPE_INDEX, value) : NULL;
    return value && shifts ? tile_binary(unwrapper->builder, operation, value,
                                         tiny_index(unwrapper->builder, (int64_t)constant))
                           : value;
}

static void unwrap_access(const Unwrapper *unwrapper, const Op *op, const Access *access)
{
    int rank = access->buffer->type->rank;
    Value **operands = rewriter_operands(unwrapper->rewriter, op);
    for (int i = 0; i < rank; i++) {
        const Value *extent = buffer_extent(access->buffer, i);
        Value *near = !extent || radius_of(unwrapper, extent) <= NEAR
                          ? near_subscript(unwrapper, access->subscripts[i])
                          : NULL;
        if (near)
            operands[op->operand_count - rank + i] = near;
    }
    rewriter_copy_with(unwrapper->rewriter, op, op->operand_count, operands);
}

/* What stands for a part of an address or a mask; NULL if it stays as it is. */
static Value *unwrap_value(const Unwrapper *unwrapper, const Value *source)
{
    Operation operation = operation_of(source);
    if (operation == OPERATION_COUNT || !is_long(source->op->operands[0]))
        return NULL;
    if (scalar_type_is_float(source->type->element)) /* few machines convert wide lanes */
        return operation == OPERATION_CONVERT &&
                       radius_of(unwrapper, source->op->operands[0]) <= NEAR
                   ? convert(unwrapper, TYPE_I32, as_index(unwrapper, source->op->operands[0]))
                   : NULL;
    bool is_test = operation_info(operation)->shape == SHAPE_TEST;
    if (is_test || (is_long(source) && radius_of(unwrapper, source) <= NEAR)) {
        Value *value = is_test ? on_stand_in(unwrapper, source->op, operation, 0, 0)
                               : stand_in(unwrapper, source, 0, 0);
        if (value)
            return value;
    }
    if (cannot_wrap(unwrapper, source)) {
        Value *a = as_index(unwrapper, source->op->operands[0]);
        return tile_binary(unwrapper->builder, operation, a,
                           as_index(unwrapper, source->op->operands[1]));
    }
    bool leaves_i64 = source->type->element == TYPE_INDEX && same_number(source) != source;
    return leaves_i64 && radius_of(unwrapper, source) <= NEVER_WRAPS ? as_index(unwrapper, source)
                                                                     : NULL;
}

/* Builds an invariant ahead of the loop that it may be in. */
static Value *all_modest(Unwrapper *unwrapper, const Op *loop, const Addressing *addressing)
{
    Builder *builder = unwrapper->builder;
    Value *all = tiny_bool(builder, true);
    Map done = {.arena = unwrapper->arena};
    EACH (invariant, addressing->invariants) {
        rewriter_hoist(unwrapper->rewriter, invariant, loop->regions[0], &done);
        Range known = ranges_of(unwrapper->known, invariant);
        ScalarType type = is_long(invariant) ? TYPE_I64 : invariant->type->element;
        Value *value = convert(unwrapper, type, rewriter_value(unwrapper->rewriter, invariant));
        if (known.least < -MODEST)
            all = tile_binary(
                builder, OPERATION_AND, all,
                tile_binary(builder, OPERATION_LE, number(unwrapper, type, -MODEST), value));
        if (known.most > MODEST)
            all = tile_binary(
                builder, OPERATION_AND, all,
                tile_binary(builder, OPERATION_LE, value, number(unwrapper, type, MODEST)));
        as_index(unwrapper, invariant);
    }
    return all;
}

/* The old version is marked as one for edges, which no later pass spends code on. */
static void version_loop(Unwrapper *unwrapper, const Op *loop, const Addressing *addressing)
{
    Rewriter *rewriter = unwrapper->rewriter;
    Value *condition = all_modest(unwrapper, loop, addressing);
    const Addressing *outer = unwrapper->modest;
    Op old = *loop;
    NamedAttribute edges = {"edges", attribute_int(unwrapper->builder->context, 1)};
    if (loop->def == LOOP(accumulate) && !loop->attribute_count) {
        old.attribute_count = 1;
        old.attributes = &edges;
    }
    Region *versions[2];
    for (int i = 0; i < 2; i++) {
        unwrapper->modest = i ? NULL : addressing;
        unwrapper->in_old_version = i;
        builder_enter(unwrapper->builder);
        rewriter_copy(rewriter, i ? &old : loop);
        Value **results = NEW_ARRAY(unwrapper->arena, Value *, loop->result_count);
        for (int j = 0; j < loop->result_count; j++)
            results[j] = rewriter_value(rewriter, loop->results[j]);
        versions[i] = loop_yield(unwrapper->builder, loop->result_count, results);
    }
    unwrapper->modest = outer;
    unwrapper->in_old_version = false;
    rewriter_map_results(rewriter, loop,
                         loop_if(unwrapper->builder, condition, versions[0], versions[1]));
}

static bool unwrap_op(Rewriter *rewriter, const Op *op)
{
    Unwrapper *unwrapper = rewriter->pass;
    ranges_visit(unwrapper->known, op);
    const Addressing *addressing = map_get(&unwrapper->loops, op), *modest = unwrapper->modest;
    if (addressing && !unwrapper->in_old_version && gains(unwrapper, addressing)) {
        version_loop(unwrapper, op, addressing);
        return true;
    }
    if (addressing) { /* the tests that were made are not for its subscripts */
        unwrapper->modest = NULL;
        rewriter_copy(rewriter, op);
        unwrapper->modest = modest;
        return true;
    }
    Access access;
    if (modest && tile_access(op, &access) && !access.axes) {
        unwrap_access(unwrapper, op, &access);
        return true;
    }
    Value *value = modest && op->result_count == 1 && map_get(&modest->parts, op->results[0])
                       ? unwrap_value(unwrapper, op->results[0])
                       : NULL;
    if (!value)
        return false;
    const Type *type = op->results[0]->type;
    value = convert(unwrapper, type->element, value);
    rewriter_map(rewriter, op->results[0], tile_expand(unwrapper->builder, value, type));
    return true;
}

static bool op_has_wide_lanes(const Op *op)
{
    const Value *result = op->result_count == 1 ? op->results[0] : NULL;
    return result && type_is_tile(result->type) && has_lanes(result) &&
           (result->type->element == TYPE_I64 || converts_float(result));
}

Kernel *pass_unwrap(const Kernel *kernel, const Target *target)
{
    (void)target;
    if (!region_has(kernel->body, op_has_wide_lanes))
        return (Kernel *)kernel;
    Arena *arena = context_arena(kernel->context);
    Map empty = {.arena = arena};
    Unwrapper unwrapper = {arena,
                           .known = ranges_create(kernel),
                           .assumed = ranges_create(kernel),
                           .fixed = empty,
                           .invariants = empty,
                           .loops = empty};
    find_addressing(&unwrapper, kernel->body, NULL);
    ranges_find_all(unwrapper.assumed);
    unwrapper.rewriter = rewriter_create(kernel, unwrap_op, &unwrapper);
    unwrapper.builder = unwrapper.rewriter->builder;
    return rewriter_run(unwrapper.rewriter);
}
