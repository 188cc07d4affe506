/* The language's arithmetic on single values. Constant folding, the reference interpreter and the
 * simulator all come here, so this file is what the operations mean. */
#include "base/operation.h"

#include "base/bug.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const OperationInfo OPERATIONS[OPERATION_COUNT] = {
#define OPERATION(NAME, name, arity, takes, shape, summary) \
    {#name, arity, takes, SHAPE_##shape, summary},
#include "base/operation.def"
#undef OPERATION
};

const OperationInfo *operation_info(Operation operation)
{
    return &OPERATIONS[operation];
}

bool operation_parse(const char *name, Operation *operation)
{
    for (int i = 0; i < OPERATION_COUNT; i++) {
        if (strcmp(OPERATIONS[i].name, name) == 0) {
            *operation = (Operation)i;
            return true;
        }
    }
    return false;
}

ScalarType operation_result_type(Operation operation, const ScalarType *operand_types)
{
    OperationShape shape = OPERATIONS[operation].shape;
    ASSERT(shape != SHAPE_CONVERT);
    return shape == SHAPE_TEST ? TYPE_BOOL : operand_types[shape == SHAPE_SELECT];
}

static bool takes(const OperationInfo *info, ScalarType type)
{
    if (type == TYPE_BOOL)
        return info->takes & TAKES_BOOL;
    return info->takes & (scalar_type_is_float(type) ? TAKES_FLOAT : TAKES_INTEGER);
}

bool operation_accepts(Operation operation, ScalarType result, const ScalarType *operand_types)
{
    const OperationInfo *info = &OPERATIONS[operation];
    ScalarType type = operand_types[info->shape == SHAPE_SELECT];
    if (!takes(info, type))
        return false;
    switch (info->shape) {
    case SHAPE_SHIFT:
        return result == type && takes(info, operand_types[1]);
    case SHAPE_TEST:
        return result == TYPE_BOOL && operand_types[1] == type;
    case SHAPE_SELECT:
        return result == type && operand_types[0] == TYPE_BOOL && operand_types[2] == type;
    case SHAPE_CONVERT:
        return takes(info, result) && (operation != OPERATION_BITCAST ||
                                       scalar_type_bytes(result) == scalar_type_bytes(type));
    default:
        for (int i = 1; i < info->arity; i++)
            if (operand_types[i] != type)
                return false;
        return result == type;
    }
}

static bool is_less(ScalarType type, Scalar a, Scalar b)
{
    if (scalar_type_is_float(type))
        return a.f < b.f;
    return scalar_type_is_signed(type) ? a.i < b.i : a.u < b.u;
}

static bool is_equal(ScalarType type, Scalar a, Scalar b)
{
    return scalar_type_is_float(type) ? a.f == b.f : a.u == b.u;
}

/* Integers */

static bool is_negative(ScalarType type, Scalar a)
{
    return scalar_type_is_signed(type) && a.i < 0;
}

static uint64_t floor_divide(ScalarType type, Scalar a, Scalar b)
{
    if (b.u == 0)
        return 0;
    if (!scalar_type_is_signed(type))
        return a.u / b.u;
    if (b.i == -1) /* C leaves the least value's quotient undefined */
        return -a.u;
    return (uint64_t)(a.i / b.i - (a.i % b.i != 0 && (a.i < 0) != (b.i < 0)));
}

/* Right in the type's own bits; the caller wraps it. A negative count is huge when unsigned. */
static uint64_t integer_apply(Operation operation, ScalarType type, const Scalar *x)
{
    uint64_t a = x[0].u;
    switch (operation) {
    case OPERATION_ADD:
        return a + x[1].u;
    case OPERATION_SUB:
        return a - x[1].u;
    case OPERATION_MUL:
        return a * x[1].u;
    case OPERATION_FLOORDIV:
        return floor_divide(type, x[0], x[1]);
    case OPERATION_MOD:
        return x[1].u ? a - floor_divide(type, x[0], x[1]) * x[1].u : 0;
    case OPERATION_NEG:
        return -a;
    case OPERATION_ABS:
        return is_negative(type, x[0]) ? -a : a;
    case OPERATION_AND:
        return a & x[1].u;
    case OPERATION_OR:
        return a | x[1].u;
    case OPERATION_XOR:
        return a ^ x[1].u;
    case OPERATION_NOT:
        return type == TYPE_BOOL ? !a : ~a;
    case OPERATION_SHL:
        return x[1].u < 64 ? a << x[1].u : 0;
    case OPERATION_SHR: {
        uint64_t sign = is_negative(type, x[0]) ? UINT64_MAX : 0;
        return x[1].u < 64 ? ((a ^ sign) >> x[1].u) ^ sign : sign;
    }
    case OPERATION_POPCOUNT:
        return (uint64_t)__builtin_popcountll(a << (64 - 8 * scalar_type_bytes(type)));
    default:
        BUG("%s of %s", OPERATIONS[operation].name, scalar_type_name(type));
    }
}

/* Floats */

/* a + b, made odd in its last place if it is inexact. Rounding that to a narrower type gives what
 * rounding the exact sum would. */
static double add_to_odd(double a, double b)
{
    Scalar sum = {.f = a + b};
    double b_part = sum.f - a, lost = (a - (sum.f - b_part)) + (b - b_part);
    if (!isfinite(sum.f) || lost == 0 || sum.u % 2)
        return sum.f;
    return nextafter(sum.f, copysign(INFINITY, lost));
}

static double fused_multiply_add(ScalarType type, double a, double b, double c)
{
    if (type == TYPE_F64)
        return fma(a, b, c);
    return type == TYPE_F32 ? fmaf((float)a, (float)b, (float)c) : add_to_odd(a * b, c);
}

/* The caller rounds it to the type. A double has over twice the bits of the narrower types, so for
 * + - * / and sqrt the two roundings come to the same as one. */
static double float_apply(Operation operation, ScalarType type, const Scalar *x)
{
    double a = x[0].f;
    switch (operation) {
    case OPERATION_ADD:
        return a + x[1].f;
    case OPERATION_SUB:
        return a - x[1].f;
    case OPERATION_MUL:
        return a * x[1].f;
    case OPERATION_DIV:
        return a / x[1].f;
    case OPERATION_FMA:
        return fused_multiply_add(type, a, x[1].f, x[2].f);
    case OPERATION_NEG:
        return -a;
    case OPERATION_ABS:
        return fabs(a);
    case OPERATION_NEAR_EXP2:
        return a < FLT_MIN_EXP - 1 ? 0 : exp2(a);
    case OPERATION_SQRT:
        return sqrt(a);
    case OPERATION_FLOOR:
        return floor(a);
    case OPERATION_CEIL:
        return ceil(a);
    case OPERATION_ROUND:
        return rint(a);
    case OPERATION_TRUNC:
        return trunc(a);
    default:
        BUG("%s of %s", OPERATIONS[operation].name, scalar_type_name(type));
    }
}

/* Conversions */

static Scalar float_to_integer(ScalarType to, double value)
{
    Scalar lowest = scalar_lowest(to), highest = scalar_highest(to);
    if (isnan(value))
        return (Scalar){.i = 0};
    if (value <= (double)lowest.i)
        return lowest;
    if (value >= (double)highest.u)
        return highest;
    return value < 0 ? (Scalar){.i = (int64_t)value} : (Scalar){.u = (uint64_t)value};
}

static Scalar convert(ScalarType to, ScalarType from, Scalar a)
{
    if (!scalar_type_is_float(from))
        return scalar_type_is_signed(from) ? scalar_from_int(to, a.i)
                                           : scalar_from_unsigned(to, a.u);
    if (to == TYPE_BOOL)
        return (Scalar){.i = a.f != 0};
    return scalar_type_is_float(to) ? scalar_from_double(to, a.f) : float_to_integer(to, a.f);
}

static Scalar saturate(ScalarType to, ScalarType from, Scalar a)
{
    if (is_negative(from, a))
        return a.i < scalar_lowest(to).i ? scalar_lowest(to) : a;
    return a.u > scalar_highest(to).u ? scalar_highest(to) : a;
}

static Scalar bitcast(ScalarType to, ScalarType from, Scalar a)
{
    uint64_t bits = 0;
    scalar_store(from, &bits, a);
    return scalar_load(to, &bits);
}

Scalar operation_apply(Operation operation, ScalarType result, const ScalarType *operand_types,
                       const Scalar *operands)
{
    ScalarType type = operand_types[0];
    const Scalar *x = operands;
    switch (operation) {
    case OPERATION_MIN:
        return is_less(type, x[1], x[0]) ? x[1] : x[0];
    case OPERATION_MAX:
        return is_less(type, x[0], x[1]) ? x[1] : x[0];
    case OPERATION_EQ:
        return (Scalar){.i = is_equal(type, x[0], x[1])};
    case OPERATION_NE:
        return (Scalar){.i = !is_equal(type, x[0], x[1])};
    case OPERATION_LT:
        return (Scalar){.i = is_less(type, x[0], x[1])};
    case OPERATION_LE:
        return (Scalar){.i = is_less(type, x[0], x[1]) || is_equal(type, x[0], x[1])};
    case OPERATION_SELECT:
        return x[0].i ? x[1] : x[2];
    case OPERATION_CONVERT:
        return convert(result, type, x[0]);
    case OPERATION_SATURATE:
        return saturate(result, type, x[0]);
    case OPERATION_BITCAST:
        return bitcast(result, type, x[0]);
    default:
        if (scalar_type_is_float(type))
            return scalar_from_double(type, float_apply(operation, type, x));
        return scalar_from_int(type, (int64_t)integer_apply(operation, type, x));
    }
}

/* Reductions */

static const struct {
    const char *name;
    Operation operation; /* OPERATION_COUNT if a step is not one operation */
    unsigned takes;
} COMBINES[COMBINE_COUNT] = {
    [COMBINE_NONE] = {"none", OPERATION_COUNT, TAKES_ANY},
    [COMBINE_SUM] = {"sum", OPERATION_ADD, TAKES_NUMBER},
    [COMBINE_PROD] = {"prod", OPERATION_MUL, TAKES_NUMBER},
    [COMBINE_MIN] = {"min", OPERATION_MIN, TAKES_NUMBER},
    [COMBINE_MAX] = {"max", OPERATION_MAX, TAKES_NUMBER},
    [COMBINE_ANY] = {"any", OPERATION_OR, TAKES_BOOL},
    [COMBINE_ALL] = {"all", OPERATION_AND, TAKES_BOOL},
    [COMBINE_OR] = {"or", OPERATION_OR, TAKES_INTEGER},
    [COMBINE_AND] = {"and", OPERATION_AND, TAKES_INTEGER},
    [COMBINE_XOR] = {"xor", OPERATION_XOR, TAKES_INTEGER | TAKES_BOOL},
    [COMBINE_ARGMIN] = {"argmin", OPERATION_COUNT, TAKES_NUMBER},
    [COMBINE_ARGMAX] = {"argmax", OPERATION_COUNT, TAKES_NUMBER},
};

bool combine_is_search(Combine combine)
{
    return combine == COMBINE_ARGMIN || combine == COMBINE_ARGMAX;
}

bool combine_takes(Combine combine, ScalarType type)
{
    unsigned is = scalar_type_is_float(type) ? TAKES_FLOAT : TAKES_INTEGER;
    return COMBINES[combine].takes & (type == TYPE_BOOL ? TAKES_BOOL : is);
}

const char *combine_name(Combine combine)
{
    return COMBINES[combine].name;
}

bool combine_parse(const char *name, Combine *combine)
{
    for (int i = COMBINE_SUM; i < COMBINE_COUNT; i++) {
        if (strcmp(COMBINES[i].name, name) == 0) {
            *combine = (Combine)i;
            return true;
        }
    }
    return false;
}

Operation combine_operation(Combine combine)
{
    ASSERT(COMBINES[combine].operation != OPERATION_COUNT);
    return COMBINES[combine].operation;
}

Scalar combine_identity(Combine combine, ScalarType type)
{
    switch (combine) {
    case COMBINE_PROD:
    case COMBINE_ALL:
        return scalar_from_int(type, 1);
    case COMBINE_MIN:
    case COMBINE_ARGMIN:
        return scalar_highest(type);
    case COMBINE_MAX:
    case COMBINE_ARGMAX:
        return scalar_lowest(type);
    case COMBINE_AND:
        return scalar_from_int(type, -1);
    default:
        return scalar_from_int(type, 0);
    }
}

Scalar combine_neutral(Combine combine, ScalarType type)
{
    return combine == COMBINE_SUM && scalar_type_is_float(type) ? (Scalar){.f = -0.0}
                                                                : combine_identity(combine, type);
}

bool combine_is_atomic(Combine combine, ScalarType type)
{
    return scalar_type_is_integer(type) && scalar_type_bytes(type) >= 4 &&
           (combine == COMBINE_SUM || combine == COMBINE_MIN || combine == COMBINE_MAX);
}
