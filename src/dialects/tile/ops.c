/* The tile dialect's table, and the hooks that its rows name. */
#include "dialects/arith/arith.h"
#include "dialects/tile/staging.h"
#include "ir/rewrite.h"
#include "ir/text.h"
#include "ir/verify.h"

#include <string.h>

static const char *verify_tile_type(const Type *type)
{
    for (int axis = 0; axis < type->rank; axis++)
        if (type->shape[axis] < 1)
            return "a tile's extents are constants, and at least 1";
    if (type->rank == 0)
        return "a tile has at least one axis";
    if (type_element_count(type) > MAX_TILE_TYPE_ELEMENTS)
        return "a tile has at most 1048576 elements";
    return NULL;
}

const TypeDef tile_tile_type = {.name = "tile.tile",
                                .verify = verify_tile_type,
                                .summary = "A block of elements, as one value",
                                .letter = 't',
                                .holds_elements = true,
                                .print_layout = layout_print,
                                .read_layout = layout_read};
const TypeDef tile_buffer_type = {.name = "tile.buffer",
                                  .summary = "Row-major memory; `?` is an extent known at run time",
                                  .letter = 'm'};

static const Type *result_type(const Op *op)
{
    return op->results[0]->type;
}

static bool repeats_into(const Type *part, const Type *whole)
{
    if (!part->def)
        return true;
    bool repeats = type_is_tile(part) && type_is_tile(whole) && part->rank == whole->rank;
    for (int axis = 0; repeats && axis < part->rank; axis++)
        repeats = part->shape[axis] == 1 || part->shape[axis] == whole->shape[axis];
    return repeats;
}

/* That `part` holds `element`, and can be repeated to the shape of `whole`. */
static bool verify_part(const Op *op, Diagnostics *diagnostics, const char *role, const Type *part,
                        const Type *whole, ScalarType element)
{
    Arena *arena = diagnostics->arena;
    if (part->element != element)
        return op_error(op, diagnostics, "needs its %s to hold %s, not %s", role,
                        scalar_type_name(element), scalar_type_name(part->element));
    return repeats_into(part, whole) ||
           op_error(op, diagnostics, "needs its %s to fit the shape of %s, and %s does not", role,
                    type_text(arena, whole), type_text(arena, part));
}

static bool verify_broadcast(const Op *op, Diagnostics *diagnostics)
{
    return verify_part(op, diagnostics, "operand", op->operands[0]->type, result_type(op),
                       result_type(op)->element);
}

static bool verify_layout_cast(const Op *op, Diagnostics *diagnostics)
{
    return verify_broadcast(op, diagnostics) &&
           (type_element_count(op->operands[0]->type) == type_element_count(result_type(op)) ||
            op_error(op, diagnostics, "needs its operand to have its result's shape"));
}

static bool verify_iota(const Op *op, Diagnostics *diagnostics)
{
    const Type *type = result_type(op);
    if (!verify_int(op, diagnostics, "axis", 0, type->rank - 1))
        return false;
    if (type->shape[op_int(op, "axis", 0)] != type_element_count(type))
        return op_error(op, diagnostics, "needs every extent but that of its `axis` to be 1");
    return verify_part(op, diagnostics, "result", type, type, TYPE_INDEX);
}

static bool verify_elementwise(const Op *op, Diagnostics *diagnostics)
{
    Operation operation;
    if (!op_operation(op, &operation))
        return op_error(op, diagnostics, "needs an `operation`, such as \"add\" for tiny.add");
    for (int i = 0; i < op->operand_count; i++) {
        const Type *type = op->operands[i]->type;
        if (!verify_part(op, diagnostics, "operands", type, result_type(op), type->element))
            return false;
    }
    return arithmetic_verify(op, operation, diagnostics);
}

static bool verify_reduce(const Op *op, Diagnostics *diagnostics)
{
    const Type *whole = op->operands[0]->type;
    return verify_part(op, diagnostics, "result", result_type(op), whole, whole->element) &&
           combine_verify(op, whole->element, diagnostics);
}

static bool verify_slice(const Op *op, Diagnostics *diagnostics)
{
    const Type *whole = op->operands[0]->type, *part = result_type(op);
    int last = whole->rank - 1;
    bool fits = part->element == whole->element && !whole->layout && !part->layout &&
                (part->def ? type_is_tile(part) && part->rank == whole->rank : last == 0);
    for (int axis = 0; fits && axis < last; axis++)
        fits = part->shape[axis] == whole->shape[axis];
    if (!fits)
        return op_error(op, diagnostics,
                        "needs its result to differ from its operands only along the last axis");
    return verify_type(op, diagnostics, "second operand", op->operands[1]->type, whole) &&
           verify_int(op, diagnostics, "from", 0,
                      2 * whole->shape[last] - (part->def ? part->shape[last] : 1));
}

static bool verify_freeze(const Op *op, Diagnostics *diagnostics)
{
    return verify_type(op, diagnostics, "result", result_type(op), op->operands[0]->type);
}

static bool verify_factor(const Op *op, Diagnostics *diagnostics, const Type *factor)
{
    const Type *sum = result_type(op);
    int group = 4 / scalar_type_bytes(factor->element), last = sum->rank - 1;
    bool is_stacked = factor->rank == sum->rank + 1 && factor->shape[0] == group;
    if (factor->rank != op->operands[1]->type->rank ||
        (!is_stacked && (last < 0 || factor->rank != sum->rank ||
                         factor->shape[last] != group * sum->shape[last])))
        return op_error(op, diagnostics,
                        "needs both factors to have an extra, first axis of %d, or a last that is "
                        "as many times as long",
                        group);
    int64_t *shape = COPY_ARRAY(diagnostics->arena, int64_t, factor->shape + is_stacked, sum->rank);
    if (!is_stacked)
        shape[last] /= group;
    Type rest = {factor->def, factor->element, sum->rank, shape};
    return verify_part(op, diagnostics, "factors", &rest, sum, factor->element);
}

static bool verify_matmul(const Op *op, Diagnostics *diagnostics)
{
    const Type *sum = result_type(op), *b = op->operands[1]->type, *c = op->operands[2]->type;
    if (!arith_dot_accepts(sum->element, b->element, c->element))
        return op_error(op, diagnostics,
                        "adds products of bytes or of i16 to an i32 or u32, or of bf16 to an f32");
    return verify_part(op, diagnostics, "sum", op->operands[0]->type, sum, sum->element) &&
           verify_factor(op, diagnostics, b) && verify_factor(op, diagnostics, c);
}

/* That, from `first` on, there is an operand for each dimension of the buffer. */
static bool verify_dimensions(const Op *op, Diagnostics *diagnostics, const Type *buffer, int first,
                              const char *noun)
{
    return op->operand_count - first == buffer->rank ||
           op_error(op, diagnostics, "needs %s for each dimension of %s: %d, not %d", noun,
                    type_text(diagnostics->arena, buffer), buffer->rank, op->operand_count - first);
}

static bool verify_extents(const Op *op, Diagnostics *diagnostics, int first)
{
    const Type *type = result_type(op);
    int strides = op->def == TILE(view) ? op->operand_count - first - type->rank : 0;
    bool is_strided = strides > 0 && strides < type->rank;
    if ((!is_strided && !verify_dimensions(op, diagnostics, type, first, "an extent")) ||
        !verify_indices(op, diagnostics, first))
        return false;
    for (int axis = 0; axis < type->rank; axis++) {
        Scalar extent;
        if (type->shape[axis] != DYNAMIC &&
            (!value_constant(op->operands[first + axis], &extent) || extent.i != type->shape[axis]))
            return op_error(op, diagnostics, "needs operand %d to be the constant that %s has",
                            first + axis + 1, type_text(diagnostics->arena, type));
    }
    return verify_optional_int(op, diagnostics, "slack", 0, INT32_MAX);
}

static bool verify_view(const Op *op, Diagnostics *diagnostics)
{
    if (op_attribute(op, "swizzle") && !value_op(op->operands[0], GPU(shared)))
        return op_error(op, diagnostics, "can have a `swizzle` only in shared memory");
    return verify_part(op, diagnostics, "result", &(Type){.element = result_type(op)->element},
                       NULL, op->operands[0]->type->element) &&
           verify_extents(op, diagnostics, 1) &&
           verify_optional_int(op, diagnostics, "swizzle", 7, 20);
}

bool value_is_fixed(const Value *value, Map *fixed)
{
    const Op *op = value->op;
    if (!op || map_get(fixed, value))
        return op || value->region->depth == 0;
    if (!(op->def->traits & PURE))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (!value_is_fixed(op->operands[i], fixed))
            return false;
    map_put(fixed, value, value);
    return true;
}

static bool verify_alloc(const Op *op, Diagnostics *diagnostics)
{
    const char *place = op_string(op, "place");
    if (op_attribute(op, "place") &&
        (!place || (strcmp(place, "heap") != 0 && strcmp(place, "stack") != 0 &&
                    strcmp(place, "shared") != 0)))
        return op_error(op, diagnostics, "needs `place` to be \"heap\", \"stack\" or \"shared\"");
    Map fixed = {.arena = diagnostics->arena};
    for (int i = 0; i < op->operand_count; i++)
        if (!value_is_fixed(op->operands[i], &fixed))
            return op_error(
                op, diagnostics,
                "needs extents that come from the kernel's arguments by arithmetic alone");
    return verify_extents(op, diagnostics, 0) && verify_panel(op, diagnostics);
}

static bool verify_table(const Op *op, Diagnostics *diagnostics)
{
    if (result_type(op)->rank != 1)
        return op_error(op, diagnostics, "needs its result to have one dimension");
    return verify_elements_listed(op, diagnostics, "values", result_type(op)->shape[0]);
}

static bool verify_access(const Op *op, Diagnostics *diagnostics, const Access *access)
{
    const Type *buffer = access->buffer->type;
    const Type *type = access->type;
    if (type->def && !type_is_tile(type))
        return op_error(op, diagnostics, "works on scalars and tiles, not %s",
                        type_text(diagnostics->arena, type));
    return verify_part(op, diagnostics, access->value ? "value" : "result", type, type,
                       buffer->element) &&
           verify_part(op, diagnostics, "mask", access->mask->type, type, TYPE_BOOL) &&
           verify_dimensions(op, diagnostics, buffer, (int)(access->subscripts - op->operands),
                             "a subscript");
}

static bool verify_block(const Op *op, Diagnostics *diagnostics)
{
    Access access;
    return tile_access(op, &access) && verify_access(op, diagnostics, &access) &&
           verify_indices(op, diagnostics, (int)(access.subscripts - op->operands)) &&
           verify_ints(op, diagnostics, "axes", access.buffer->type->rank, -1,
                       access.type->rank - 1) &&
           verify_optional_int(op, diagnostics, "stream", 0, 1);
}

static bool verify_elements(const Op *op, Diagnostics *diagnostics)
{
    Access access;
    if (!tile_access(op, &access) || !verify_access(op, diagnostics, &access))
        return false;
    for (int i = 0; i < access.buffer->type->rank; i++)
        if (!verify_part(op, diagnostics, "subscripts", access.subscripts[i]->type, access.type,
                         TYPE_INDEX))
            return false;
    if (op_attribute(op, "combine") && !combine_verify(op, access.type->element, diagnostics))
        return false;
    return verify_optional_int(op, diagnostics, "stream", 0, 1);
}

static bool verify_place(const Op *op, Diagnostics *diagnostics)
{
    return verify_dimensions(op, diagnostics, op->operands[0]->type, 1, "a subscript") &&
           verify_indices(op, diagnostics, 1);
}

/* A broadcast to the same shape is nothing, and two repetitions are one. */
static Value *fold_broadcast(Builder *builder, const Op *op)
{
    Value *value = op->operands[0];
    if (value->type != result_type(op) && value_unrepeated(value) == value)
        return NULL;
    return tile_expand(builder, value, result_type(op));
}

/* Reducing along no axis is nothing. */
static Value *fold_reduce(Builder *builder, const Op *op)
{
    (void)builder;
    return op->operands[0]->type == result_type(op) ? op->operands[0] : NULL;
}

static Arithmetic arithmetic_of(const Op *op, Value *const *operands)
{
    Operation operation = OPERATION_COUNT;
    op_operation(op, &operation);
    return arithmetic_create(operation, result_type(op)->element, operands);
}

static Value *fold_elementwise(Builder *builder, const Op *op)
{
    Arithmetic arithmetic = arithmetic_of(op, op->operands);
    Value *folded = arithmetic_fold(builder, &arithmetic);
    return folded ? tile_expand(builder, folded, result_type(op)) : NULL;
}

/* f(broadcast(a), splat(b)) = broadcast(f(a, b)), which does the work on the smaller tile. */
static bool canonicalize_elementwise(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    Value **operands = rewriter_operands(rewriter, op);
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = value_unrepeated(operands[i]);
    Arithmetic arithmetic = arithmetic_of(op, operands);
    arithmetic_simplify(builder, &arithmetic);
    Value *value =
        tile_apply(builder, arithmetic.operation, arithmetic.element, arithmetic.operands);
    rewriter_map(rewriter, op->results[0], tile_expand(builder, value, result_type(op)));
    return true;
}

/* Masks and subscripts repeat by themselves, and a write whose mask is false does nothing. */
static bool canonicalize_access(Rewriter *rewriter, const Op *op)
{
    Value **operands = rewriter_operands(rewriter, op);
    int mask_at = op->result_count ? 1 : 2;
    for (int i = mask_at; i < op->operand_count; i++)
        operands[i] = value_unrepeated(operands[i]);
    Scalar on;
    if (op->result_count || !value_constant(operands[mask_at], &on) || on.i)
        rewriter_copy_with(rewriter, op, op->operand_count, operands);
    return true;
}

const OpDef tile_ops[TILE_OP_COUNT] = {
#define OP(name, ...) {"tile." #name, TILE_OP_##name, __VA_ARGS__},
#include "dialects/tile/ops.def"
#undef OP
};

static const TypeDef *const types[] = {&tile_tile_type, &tile_buffer_type};

const Dialect tile_dialect = {"tile", tile_ops, TILE_OP_COUNT, types, COUNT_OF(types)};
