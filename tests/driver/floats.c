/* Arithmetic on floats, and conversions. An f64 has more than twice the bits of the other formats,
 * so to compute in it and round again gives the correctly rounded result. The instructions that
 * approximate are exact here. */
#include "driver/machine.h"

#include <math.h>

static uint64_t flushed(const Instruction *instruction, Type type, uint64_t bits)
{
    uint64_t exponent = type.kind == KIND_BFLOAT ? 0x7f80 : type.bits == 16 ? 0x7c00 : 0x7f800000;
    bool flushes = HAS(instruction, ftz) && type.bits < 64 && !(bits & exponent);
    return flushes ? bits & (uint64_t)1 << (type.bits - 1) : bits;
}

/* `half` picks one of a pair. */
static double source_value(const Instruction *instruction, uint64_t bits, int half)
{
    Type type = instruction->type;
    return float_value(type, flushed(instruction, type, bits >> 16 * half));
}

static uint64_t result_bits(const Instruction *instruction, long double value, Rounding rounding)
{
    Type type = instruction->types[0];
    if (HAS(instruction, sat))
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (HAS(instruction, relu) && value <= 0)
        value = 0;
    return flushed(instruction, type, float_bits(type, value, rounding));
}

/* Defines a LaneFunction by its value for the sources a, b and c. */
#define ARITHMETIC(name, value)                                                 \
    uint64_t name(const Instruction *instruction, const uint64_t *sources)      \
    {                                                                           \
        uint64_t bits = 0;                                                      \
        for (int half = 0; half <= instruction->type.is_pair; half++) {         \
            double a = source_value(instruction, sources[0], half);             \
            double b = source_value(instruction, sources[1], half);             \
            double c = source_value(instruction, sources[2], half);             \
            (void)b, (void)c;                                                   \
            bits |= result_bits(instruction, (value), TO_NEAREST) << 16 * half; \
        }                                                                       \
        return bits;                                                            \
    }

/* A NaN loses to a number, unless the instruction says .NaN; and -0 is less than +0. */
static double extreme(const Instruction *instruction, double a, double b, bool wants_least)
{
    if (isnan(a) || isnan(b))
        return HAS(instruction, NaN) ? NAN : isnan(a) ? b : a;
    bool is_less = a < b || (a == b && signbit(a));
    return is_less == wants_least ? a : b;
}

/* Rounded to odd, so that it may be rounded again. The product is exact. */
static double narrow_fma(double a, double b, double c)
{
    double product = a * b, sum = product + c, part = sum - product;
    double error = (product - (sum - part)) + (c - part);
    bool is_odd = float_bits((Type){KIND_FLOAT, 64}, sum, TO_NEAREST) & 1;
    return !isfinite(sum) || error == 0 || is_odd ? sum : nextafter(sum, error * INFINITY);
}

/* clang-format off */
ARITHMETIC(float_add, a + b)
ARITHMETIC(float_subtract, a - b)
ARITHMETIC(float_multiply, a * b)
ARITHMETIC(float_divide, a / b)
ARITHMETIC(float_negate, -a)
ARITHMETIC(float_absolute, fabs(a))
ARITHMETIC(float_minimum, extreme(instruction, a, b, true))
ARITHMETIC(float_maximum, extreme(instruction, a, b, false))
static ARITHMETIC(fused, instruction->type.bits == 64 ? fma(a, b, c) : narrow_fma(a, b, c))
static ARITHMETIC(reciprocal, 1 / a)
static ARITHMETIC(square_root, sqrt(a))
static ARITHMETIC(reciprocal_root, 1 / sqrt(a))
static ARITHMETIC(power_of_two, exp2(a))
static ARITHMETIC(logarithm, log2(a))
static ARITHMETIC(hyperbolic_tangent, tanh(a))

static uint64_t copy_sign(const Instruction *instruction, const uint64_t *sources)
/* clang-format on */
{
    uint64_t sign = (uint64_t)1 << (instruction->type.bits - 1);
    return (sources[0] & sign) | (sources[1] & (sign - 1));
}

/* Has a bit for each of a pair. */
uint64_t float_compare(const Instruction *instruction, const uint64_t *sources)
{
    uint64_t holds = 0;
    for (int half = 0; half <= instruction->type.is_pair; half++) {
        double a = source_value(instruction, sources[0], half);
        double b = source_value(instruction, sources[1], half);
        bool result = HAS(instruction, eq)    ? a == b
                      : HAS(instruction, ne)  ? a < b || a > b
                      : HAS(instruction, lt)  ? a < b
                      : HAS(instruction, le)  ? a <= b
                      : HAS(instruction, gt)  ? a > b
                      : HAS(instruction, ge)  ? a >= b
                      : HAS(instruction, equ) ? !(a < b || a > b)
                      : HAS(instruction, neu) ? a != b
                      : HAS(instruction, ltu) ? !(a >= b)
                      : HAS(instruction, leu) ? !(a > b)
                      : HAS(instruction, gtu) ? !(a <= b)
                      : HAS(instruction, geu) ? !(a < b)
                                              : isunordered(a, b) == HAS(instruction, nan);
        holds |= (uint64_t)result << half;
    }
    return holds;
}

/* Conversions */

static uint64_t saturated(Type type, long double value)
{
    bool is_signed = type.kind == KIND_SIGNED;
    long double limit = ldexpl(1, type.bits - is_signed);
    value = fminl(fmaxl(value, is_signed ? -limit : 0), limit - 1);
    return is_signed ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static uint64_t convert_one(const Instruction *instruction, uint64_t source)
{
    Type to = instruction->types[0], from = instruction->type;
    source = type_extend(from, source);
    if (!type_is_float(to) && !type_is_float(from) && !HAS(instruction, sat))
        return type_extend(to, source);
    long double value = type_is_float(from)        ? source_value(instruction, source, 0)
                        : from.kind == KIND_SIGNED ? (long double)(int64_t)source
                                                   : (long double)source;
    Rounding rounding = HAS(instruction, rz) || HAS(instruction, rzi)   ? TO_ZERO
                        : HAS(instruction, rm) || HAS(instruction, rmi) ? DOWNWARDS
                        : HAS(instruction, rp) || HAS(instruction, rpi) ? UPWARDS
                                                                        : TO_NEAREST;
    if (HAS(instruction, rni) || HAS(instruction, rzi) || HAS(instruction, rmi) ||
        HAS(instruction, rpi))
        value = round_whole(value, rounding);
    if (type_is_float(to))
        return result_bits(instruction, value, rounding);
    if (isnan(value)) /* gives 0, or only the top bit where either type has 64 bits */
        return type_extend(to, (uint64_t)(from.bits == 64 || to.bits == 64) << (to.bits - 1));
    return saturated(to, value);
}

/* Of two sources, the first goes to the high half. */
static uint64_t convert(const Instruction *instruction, const uint64_t *sources)
{
    uint64_t first = convert_one(instruction, sources[0]);
    return instruction->types[0].is_pair ? first << 16 | convert_one(instruction, sources[1])
                                         : first;
}

const Opcode float_opcodes[] = {
    {"fma", "rn ftz sat relu", fused},
    {"rcp", "rn approx ftz", reciprocal},
    {"sqrt", "rn approx ftz", square_root},
    {"rsqrt", "approx ftz", reciprocal_root},
    {"ex2", "approx ftz", power_of_two},
    {"lg2", "approx ftz", logarithm},
    {"tanh", "approx", hyperbolic_tangent},
    {"copysign", "", copy_sign},
    {"cvt", "rn rz rm rp rni rzi rmi rpi ftz sat relu", convert},
    {0},
};
