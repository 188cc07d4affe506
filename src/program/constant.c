/* Untyped constants: exact integers, and floats in f64. */
#include "program/checker.h"

#include "base/bug.h"

#include <math.h>
#include <string.h>

/* Integers stay within this many bits and a sign, so negating one cannot overflow. */
enum { WIDE_BITS = 126 };

const CheckedValue *constant_integer(Checker *checker, Span span, Wide integer)
{
    return value_make(checker,
                      (CheckedValue){.kind = VALUE_INTEGER, .span = span, .integer = integer});
}

const CheckedValue *constant_real(Checker *checker, Span span, double real)
{
    return value_make(checker, (CheckedValue){.kind = VALUE_FLOAT, .span = span, .real = real});
}

const double *named_constant(const char *name)
{
    static const struct {
        const char *name;
        double value;
    } constants[] = {{"pi", M_PI}, {"inf", INFINITY}, {"nan", NAN}};
    for (int i = 0; i < COUNT_OF(constants); i++)
        if (!strcmp(name, constants[i].name))
            return &constants[i].value;
    return NULL;
}

double constant_as_real(const CheckedValue *constant)
{
    return constant->kind == VALUE_FLOAT ? constant->real : (double)constant->integer;
}

const char *constant_format(Checker *checker, const CheckedValue *constant)
{
    if (constant->kind == VALUE_FLOAT)
        return scalar_format(checker->arena, TYPE_F64, (Scalar){.f = constant->real});
    char digits[48], *start = digits + sizeof digits;
    Wide rest = constant->integer < 0 ? -constant->integer : constant->integer;
    do {
        *--start = (char)('0' + (int)(rest % 10));
        rest /= 10;
    } while (rest);
    if (constant->integer < 0)
        *--start = '-';
    return arena_string(checker->arena, start, (size_t)(digits + sizeof digits - start));
}

static Wide widen(ScalarType type, Scalar value)
{
    return scalar_type_is_signed(type) ? (Wide)value.i : (Wide)value.u;
}

bool constant_fits(Wide integer, ScalarType type)
{
    return integer >= widen(type, scalar_lowest(type)) &&
           integer <= widen(type, scalar_highest(type));
}

const CheckedValue *constant_untyped(Checker *checker, const CheckedValue *value)
{
    if (!value || value->kind != VALUE_TYPED || value->expr->kind != EXPR_CONSTANT ||
        value->expr->type == TYPE_BOOL)
        return value;
    const Expr *expr = value->expr;
    if (scalar_type_is_float(expr->type))
        return constant_real(checker, value->span, expr->constant.f);
    return constant_integer(checker, value->span, widen(expr->type, expr->constant));
}

/* Cuts an integer to the bits that a double holds, keeping a trace of those lost in the last, so
 * that rounding the double to a narrower type is the same as rounding the integer. */
static double round_to_odd(Wide integer)
{
    Wide magnitude = integer < 0 ? -integer : integer;
    int shift = 0;
    for (; magnitude >> 53; shift++)
        magnitude = magnitude >> 1 | (magnitude & 1);
    return ldexp((double)(integer < 0 ? -magnitude : magnitude), shift);
}

const Expr *constant_settle(Checker *checker, const CheckedValue *constant, ScalarType type)
{
    bool is_integer = constant->kind == VALUE_INTEGER;
    if (scalar_type_is_float(type)) {
        double real = is_integer && type != TYPE_F64 ? round_to_odd(constant->integer)
                                                     : constant_as_real(constant);
        Scalar rounded = scalar_from_double(type, real);
        return is_integer && isinf(rounded.f) ? NULL : expr_constant(checker->pool, type, rounded);
    }
    if (type == TYPE_BOOL || !is_integer || !constant_fits(constant->integer, type))
        return NULL;
    return expr_constant(checker->pool, type, (Scalar){.u = (uint64_t)constant->integer});
}

static Wide floor_divide(Wide a, Wide b)
{
    return b ? a / b - (a % b && (a < 0) != (b < 0)) : 0;
}

static Wide shift_right(Wide a, Wide count)
{
    return a >> (count < 0 || count > WIDE_BITS ? WIDE_BITS : count);
}

static bool shift_left(Wide a, Wide count, Wide *result)
{
    *result = 0;
    if (count < 0 || !a)
        return true;
    return count <= WIDE_BITS && !__builtin_mul_overflow(a, (Wide)1 << count, result);
}

static Wide fold_without_overflow(Operation operation, Wide a, Wide b)
{
    switch (operation) {
    case OPERATION_ADD:
        return a + b;
    case OPERATION_SUB:
        return a - b;
    case OPERATION_FLOORDIV:
        return floor_divide(a, b);
    case OPERATION_MOD:
        return b ? a - floor_divide(a, b) * b : 0;
    case OPERATION_NEG:
        return -a;
    case OPERATION_ABS:
        return a < 0 ? -a : a;
    case OPERATION_MIN:
        return b < a ? b : a;
    case OPERATION_MAX:
        return b > a ? b : a;
    case OPERATION_AND:
        return a & b;
    case OPERATION_OR:
        return a | b;
    case OPERATION_XOR:
        return a ^ b;
    case OPERATION_NOT:
        return ~a;
    case OPERATION_SHR:
        return shift_right(a, b);
    case OPERATION_POPCOUNT:
        return __builtin_popcountll((uint64_t)a) + __builtin_popcountll((uint64_t)(a >> 64));
    case OPERATION_EQ:
        return a == b;
    case OPERATION_NE:
        return a != b;
    case OPERATION_LT:
        return a < b;
    case OPERATION_LE:
        return a <= b;
    default:
        BUG("%s is no operation on integers", operation_info(operation)->name);
    }
}

static const CheckedValue *fold_integers(Checker *checker, Span span, Operation operation, Wide a,
                                         Wide b)
{
    Wide result = 0, limit = (Wide)1 << WIDE_BITS;
    bool exact = true;
    if (operation == OPERATION_MUL)
        exact = !__builtin_mul_overflow(a, b, &result);
    else if (operation == OPERATION_SHL)
        exact = shift_left(a, b, &result);
    else
        result = fold_without_overflow(operation, a, b);
    if (!exact || result >= limit || result <= -limit) {
        diagnostic_help(
            checker_error(checker, span, "this constant has more than %d bits", WIDE_BITS),
            "for arithmetic that wraps, give it a type, as in `u64(1)`");
        return NULL;
    }
    if (operation_info(operation)->shape == SHAPE_TEST)
        return value_typed(checker, span, expr_bool(checker->pool, result != 0));
    return constant_integer(checker, span, result);
}

const CheckedValue *constant_fold(Checker *checker, Span span, Operation operation,
                                  const CheckedValue *const *operands)
{
    const OperationInfo *info = operation_info(operation);
    bool exact = info->takes & TAKES_INTEGER;
    for (int i = 0; i < info->arity; i++)
        exact &= operands[i]->kind == VALUE_INTEGER;
    if (exact)
        return fold_integers(checker, span, operation, operands[0]->integer,
                             operands[info->arity - 1]->integer);

    Form form = {.model = {.kind = EXPR_OPERATION, .operation = operation}};
    if (!form_accepts(checker, span, &form, TYPE_F64))
        return NULL;
    const Expr *reals[MAX_ARITY];
    for (int i = 0; i < info->arity; i++)
        reals[i] = constant_settle(checker, operands[i], TYPE_F64);
    return constant_untyped(
        checker, value_typed(checker, span, expr_operation(checker->pool, operation, reals)));
}
