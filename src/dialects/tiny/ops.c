/* The tiny dialect's table, and the hooks that its rows name. */
#include "dialects/tiny/arithmetic.h"
#include "dialects/tiny/tiny.h"
#include "ir/rewrite.h"
#include "ir/text.h"
#include "ir/verify.h"

static const char *verify_vector_type(const Type *type)
{
    if (type->rank != 1)
        return "a vector has one extent";
    int64_t lanes = type->shape[0];
    if (lanes < 1 || lanes > MAX_VECTOR_LANES || lanes & (lanes - 1))
        return "a vector's lanes number a power of two, up to 4096";
    return NULL;
}

static const char *verify_pointer_type(const Type *type)
{
    return type->rank ? "a pointer has no extents" : NULL;
}

const TypeDef tiny_vector_type = {.name = "tiny.vector",
                                  .verify = verify_vector_type,
                                  .summary = "Lanes that one thread works on together",
                                  .letter = 'w',
                                  .holds_elements = true};
const TypeDef tiny_pointer_type = {.name = "tiny.ptr",
                                   .verify = verify_pointer_type,
                                   .summary = "The address of an element",
                                   .letter = 'p',
                                   .is_address = true};

static const Type *result_type(const Op *op)
{
    return op->results[0]->type;
}

static bool verify_lanes(const Op *op, Diagnostics *diagnostics, const Type *type)
{
    return !type->def || type->def == &tiny_vector_type ||
           op_error(op, diagnostics, "works on scalars and vectors, not %s",
                    type_text(diagnostics->arena, type));
}

/* That `found` has as many lanes as `like`, and holds `element`. */
static bool verify_like(const Op *op, Diagnostics *diagnostics, const char *role, const Type *found,
                        const Type *like, ScalarType element)
{
    if (found->def == like->def && found->element == element &&
        type_element_count(found) == type_element_count(like))
        return true;
    Type expected = {like->def, element, like->rank, like->shape};
    return verify_type(op, diagnostics, role, found, &expected);
}

/* That the result holds what the first operand holds. */
static bool verify_element(const Op *op, Diagnostics *diagnostics)
{
    return verify_like(op, diagnostics, "result", result_type(op), result_type(op),
                       op->operands[0]->type->element);
}

static bool verify_freeze(const Op *op, Diagnostics *diagnostics)
{
    const Type *type = op->operands[0]->type;
    if (type->def && type->def != &tiny_vector_type)
        return op_error(op, diagnostics, "needs a scalar or a vector");
    return verify_type(op, diagnostics, "result", op->results[0]->type, type);
}

static bool verify_regroup(const Op *op, Diagnostics *diagnostics)
{
    const Type *from = op->operands[0]->type, *to = result_type(op);
    bool integers = scalar_type_is_integer(from->element) && scalar_type_is_integer(to->element) &&
                    from->element != TYPE_INDEX && to->element != TYPE_INDEX;
    if (integers && from->shape[0] * scalar_type_bytes(from->element) ==
                        to->shape[0] * scalar_type_bytes(to->element))
        return true;
    return op_error(op, diagnostics,
                    "needs two vectors of sized integers, with as many bytes each");
}

static bool verify_constant(const Op *op, Diagnostics *diagnostics)
{
    const Type *type = result_type(op);
    const Attribute *value = op_attribute(op, "value");
    if (!verify_lanes(op, diagnostics, type))
        return false;
    if (value && value->kind == ATTRIBUTE_LIST && type->def)
        return verify_elements_listed(op, diagnostics, "value", type_element_count(type));
    return (value && value->kind == ATTRIBUTE_SCALAR && value->type == type->element) ||
           op_error(op, diagnostics, "needs a `value` of type %s", scalar_type_name(type->element));
}

static bool verify_mask(const Op *op, Diagnostics *diagnostics)
{
    return verify_like(op, diagnostics, "result", result_type(op), result_type(op), TYPE_BOOL);
}

static bool verify_bits(const Op *op, Diagnostics *diagnostics)
{
    const Type *mask = op->operands[0]->type;
    if (mask->element == TYPE_BOOL && mask->shape[0] <= 64 && result_type(op)->element == TYPE_U64)
        return true;
    return op_error(op, diagnostics, "needs a mask of at most 64 lanes, and gives a u64");
}

static bool verify_shuffle(const Op *op, Diagnostics *diagnostics)
{
    const Type *first = op->operands[0]->type;
    int64_t lanes = type_element_count(first);
    return verify_type(op, diagnostics, "second operand", op->operands[1]->type, first) &&
           verify_element(op, diagnostics) &&
           verify_ints(op, diagnostics, "lanes", type_element_count(result_type(op)), -1,
                       2 * lanes - 1);
}

static bool verify_sum(const Op *op, Diagnostics *diagnostics)
{
    return verify_element(op, diagnostics) &&
           (result_type(op)->element != TYPE_BOOL || op_error(op, diagnostics, "cannot add bools"));
}

static bool verify_reduce(const Op *op, Diagnostics *diagnostics)
{
    return verify_element(op, diagnostics) &&
           combine_verify(op, result_type(op)->element, diagnostics);
}

static bool verify_stack(const Op *op, Diagnostics *diagnostics)
{
    return verify_int(op, diagnostics, "count", 0, INT32_MAX);
}

static bool verify_table(const Op *op, Diagnostics *diagnostics)
{
    return verify_elements_listed(op, diagnostics, "values", DYNAMIC);
}

static bool verify_align(const Op *op, Diagnostics *diagnostics)
{
    if (!verify_optional_int(op, diagnostics, "align", 1, 1024))
        return false;
    int64_t bytes = op_int(op, "align", 1);
    return !(bytes & (bytes - 1)) ||
           op_error(op, diagnostics, "needs `align` to be a power of two");
}

static bool verify_adjacent(const Op *op, Diagnostics *diagnostics)
{
    PointerAccess access = tiny_access(op);
    if (op->operand_count > (access.value ? 4 : 3))
        return op_error(op, diagnostics, "takes nothing after its mask");
    return verify_lanes(op, diagnostics, access.type) &&
           verify_like(op, diagnostics, access.value ? "value" : "result", access.type, access.type,
                       access.pointer->type->element) &&
           (!access.mask ||
            verify_like(op, diagnostics, "mask", access.mask->type, access.type, TYPE_BOOL)) &&
           verify_optional_int(op, diagnostics, "stream", 0, 1) &&
           verify_optional_int(op, diagnostics, "phase", 0, 63) && verify_align(op, diagnostics);
}

static bool verify_scattered(const Op *op, Diagnostics *diagnostics)
{
    PointerAccess access = tiny_access(op);
    const Type *offsets = access.offset->type;
    if (!verify_adjacent(op, diagnostics) ||
        !verify_optional_int(op, diagnostics, "entries", 1, INT32_MAX) ||
        !verify_optional_int(op, diagnostics, "pairs", 1, 1) ||
        !verify_optional_int(op, diagnostics, "run", 2, 8))
        return false;
    int64_t run = tiny_gather_run(op);
    if (run > 1 && (access.value || access.mask || run & (run - 1) ||
                    run * scalar_type_bytes(access.type->element) > 8 || !offsets->def ||
                    type_element_count(access.type) != run * type_element_count(offsets)))
        return op_error(op, diagnostics,
                        "with a `run` must read so many lanes for each offset, with no mask; they "
                        "take 2, 4 or 8 bytes");
    return verify_lanes(op, diagnostics, offsets) &&
           verify_like(op, diagnostics, "offsets", offsets, run > 1 ? offsets : access.type,
                       offsets->element == TYPE_I32 ? TYPE_I32 : TYPE_INDEX);
}

static Operation operation_of(const Op *op)
{
    return (Operation)(op->def->code - TINY_OP_ARITHMETIC);
}

static bool verify_arithmetic(const Op *op, Diagnostics *diagnostics)
{
    if (!verify_lanes(op, diagnostics, result_type(op)))
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        const Type *type = op->operands[i]->type;
        if (!verify_like(op, diagnostics, "operands", type, result_type(op), type->element))
            return false;
    }
    return arithmetic_verify(op, operation_of(op), diagnostics);
}

/* splat(c) = c in every lane */
static Value *fold_splat(Builder *builder, const Op *op)
{
    Scalar value;
    if (!value_constant(op->operands[0], &value))
        return NULL;
    return tiny_constant(builder, result_type(op), value);
}

/* mask(c) = [0 < c, 1 < c, ...] */
static Value *fold_mask(Builder *builder, const Op *op)
{
    Scalar count;
    if (!value_constant(op->operands[0], &count))
        return NULL;
    int64_t lanes = result_type(op)->shape[0];
    Scalar *values = NEW_ARRAY(builder->arena, Scalar, lanes);
    for (int64_t lane = 0; lane < lanes; lane++)
        values[lane].i = lane < count.i;
    return tiny_constants(builder, result_type(op), values);
}

/* Whether the shuffle leaves each lane of this operand where it is. */
static bool shuffle_keeps(const Op *op, const Attribute *lanes, int operand)
{
    bool keeps = op->operands[operand]->type == result_type(op);
    for (int lane = 0; keeps && lane < lanes->count; lane++) {
        int64_t from = lanes->items[lane]->scalar.i;
        keeps = from < 0 || from == (int64_t)operand * lanes->count + lane;
    }
    return keeps;
}

/* shuffle(a, b, [0, 1, ...]) = a, and a shuffle of constants is a constant */
static Value *fold_shuffle(Builder *builder, const Op *op)
{
    const Attribute *lanes = op_attribute(op, "lanes");
    for (int operand = 0; operand < 2; operand++)
        if (shuffle_keeps(op, lanes, operand))
            return op->operands[operand];
    if (!value_op(op->operands[0], TINY(constant)) || !value_op(op->operands[1], TINY(constant)))
        return NULL;

    int64_t width = op->operands[0]->type->shape[0];
    Scalar *values = NEW_ARRAY(builder->arena, Scalar, lanes->count);
    for (int lane = 0; lane < lanes->count; lane++) {
        int64_t from = lanes->items[lane]->scalar.i < 0 ? 0 : lanes->items[lane]->scalar.i;
        tiny_constant_lane(op->operands[from / width], from % width, &values[lane]);
    }
    return tiny_constants(builder, result_type(op), values);
}

/* splat(a)[i] = a, and a known lane of a constant is a constant */
static Value *fold_extract(Builder *builder, const Op *op)
{
    const Value *vector = op->operands[0];
    Scalar lane;
    Scalar value;
    if (value_op(vector, TINY(splat)))
        return vector->op->operands[0];
    if (value_constant(vector, &value) ||
        (value_constant(op->operands[1], &lane) && lane.u < (uint64_t)vector->type->shape[0] &&
         tiny_constant_lane(vector, lane.i, &value)))
        return tiny_constant(builder, result_type(op), value);
    return NULL;
}

/* p + 0 = p */
static Value *fold_offset(Builder *builder, const Op *op)
{
    (void)builder;
    Scalar offset;
    bool stays = value_constant(op->operands[1], &offset) && offset.i == 0;
    return stays && op->operands[0]->type == result_type(op) ? op->operands[0] : NULL;
}

/* Vectors of constants fold lane by lane. */
static Value *fold_lanes(Builder *builder, const Op *op)
{
    const Type *type = result_type(op);
    ScalarType types[MAX_ARITY];
    for (int i = 0; i < op->operand_count; i++) {
        if (!value_op(op->operands[i], TINY(constant)))
            return NULL;
        types[i] = op->operands[i]->type->element;
    }
    if (operation_of(op) == OPERATION_BITCAST && scalar_type_is_float(type->element))
        return NULL; /* a lane may be a NaN whose payload matters */

    Scalar *values = NEW_ARRAY(builder->arena, Scalar, type->shape[0]);
    for (int64_t lane = 0; lane < type->shape[0]; lane++) {
        Scalar operands[MAX_ARITY];
        for (int i = 0; i < op->operand_count; i++)
            tiny_constant_lane(op->operands[i], lane, &operands[i]);
        values[lane] = operation_apply(operation_of(op), type->element, types, operands);
    }
    return tiny_constants(builder, type, values);
}

static Value *repeat(Builder *builder, Value *value, const Type *type)
{
    return value->type == type ? value : tiny_splat(builder, value, type->shape[0]);
}

static Value *fold_arithmetic(Builder *builder, const Op *op)
{
    const Type *type = result_type(op);
    Arithmetic arithmetic = arithmetic_create(operation_of(op), type->element, op->operands);
    Value *folded = arithmetic_fold(builder, &arithmetic);
    if (folded)
        return repeat(builder, folded, type);
    return type->def ? fold_lanes(builder, op) : NULL;
}

/* f(splat(a), splat(b)) = splat(f(a, b)) */
static void unsplat(Builder *builder, Arithmetic *arithmetic)
{
    Arithmetic scalar = *arithmetic;
    Scalar value;
    for (int i = 0; i < MAX_ARITY && scalar.operands[i]; i++)
        if (value_unrepeated(scalar.operands[i])->type->def &&
            !value_constant(scalar.operands[i], &value))
            return;
    for (int i = 0; i < MAX_ARITY && scalar.operands[i]; i++) {
        const Type *type = type_scalar(builder->context, scalar.operands[i]->type->element);
        scalar.operands[i] = value_constant(scalar.operands[i], &value)
                                 ? tiny_constant(builder, type, value)
                                 : value_unrepeated(scalar.operands[i]);
    }
    *arithmetic = scalar;
}

static bool canonicalize_arithmetic(Rewriter *rewriter, const Op *op)
{
    Builder *builder = rewriter->builder;
    Arithmetic arithmetic = arithmetic_create(operation_of(op), result_type(op)->element,
                                              rewriter_operands(rewriter, op));
    if (result_type(op)->def)
        unsplat(builder, &arithmetic);
    arithmetic_simplify(builder, &arithmetic);
    Value *value =
        tiny_apply(builder, arithmetic.operation, arithmetic.element, arithmetic.operands);
    rewriter_map(rewriter, op->results[0], repeat(builder, value, result_type(op)));
    return true;
}

/* A mask that is all true is no mask, and one that is all false leaves nothing to do. */
static bool canonicalize_mask(Rewriter *rewriter, const Op *op)
{
    PointerAccess access = tiny_access(op);
    Scalar on;
    if (!access.mask || !value_constant(rewriter_value(rewriter, access.mask), &on))
        return false;
    if (on.i)
        rewriter_copy_with(rewriter, op, op->operand_count - 1, rewriter_operands(rewriter, op));
    else if (!access.value)
        rewriter_map(rewriter, op->results[0],
                     tiny_constant(rewriter->builder, access.type, (Scalar){0}));
    return true;
}

const OpDef tiny_ops[TINY_OP_COUNT] = {
#define OP(name, ...) {"tiny." #name, TINY_OP_##name, __VA_ARGS__},
#include "dialects/tiny/ops.def"
#undef OP
#define OPERATION(NAME, name, arity, takes, shape, summary)           \
    {"tiny." #name,                                                   \
     TINY_OP_ARITHMETIC + OPERATION_##NAME,                           \
     (arity) == 1 ? "v" : ((arity) == 2 ? "vv" : "vvv"),              \
     "v",                                                             \
     0,                                                               \
     PURE | (OPERATION_COMMUTES(OPERATION_##NAME) ? COMMUTATIVE : 0), \
     verify_arithmetic,                                               \
     fold_arithmetic,                                                 \
     canonicalize_arithmetic,                                         \
     summary},
#include "base/operation.def"
#undef OPERATION
};

static const TypeDef *const types[] = {&tiny_vector_type, &tiny_pointer_type};

const Dialect tiny_dialect = {"tiny", tiny_ops, TINY_OP_COUNT, types, COUNT_OF(types)};
