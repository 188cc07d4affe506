/* The four formats of floats, and rounding to them. */
#include "driver/machine.h"

#include <math.h>
#include <string.h>

static double single_value(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

double float_value(Type type, uint64_t bits)
{
    if (type.bits == 64) {
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type.bits == 32 || type.kind == KIND_BFLOAT)
        return single_value((uint32_t)bits << (32 - type.bits));
    /* In an f32's fields, an f16 differs only by its exponent's bias. */
    uint32_t moved = (uint32_t)(bits & 0x8000) << 16 | (uint32_t)(bits & 0x7fff) << 13;
    bool is_finite = (bits & 0x7c00) != 0x7c00;
    return is_finite ? single_value(moved) * 0x1p112 : single_value(moved | 0x7f800000);
}

long double round_whole(long double value, Rounding rounding)
{
    return rounding == TO_NEAREST  ? rintl(value)
           : rounding == TO_ZERO   ? truncl(value)
           : rounding == DOWNWARDS ? floorl(value)
                                   : ceill(value);
}

static uint64_t host_bits(Type type, long double value)
{
    uint64_t bits = 0;
    if (type.bits == 32)
        memcpy(&bits, &(float){(float)value}, sizeof(float));
    else
        memcpy(&bits, &(double){(double)value}, sizeof(double));
    return bits;
}

uint64_t float_bits(Type type, long double value, Rounding rounding)
{
    uint64_t sign = (uint64_t)1 << (type.bits - 1);
    if (isnan(value))
        return sign - 1;
    if (type.bits >= 32 && rounding == TO_NEAREST)
        return host_bits(type, value);
    int fraction = type.bits == 64 ? 52 : type.bits == 32 ? 23 : type.kind == KIND_FLOAT ? 10 : 7;
    int least_exponent = 2 - (1 << (type.bits - fraction - 2));
    uint64_t infinity = sign - ((uint64_t)1 << fraction), magnitude = value ? infinity : 0;
    if (value && !isinf(value)) {
        int exponent = ilogbl(value) < least_exponent ? least_exponent : ilogbl(value);
        long double whole = fabsl(round_whole(scalbnl(value, fraction - exponent), rounding));
        /* The leading bit, and any carry out of the fraction, add to the exponent's field. */
        magnitude = ((uint64_t)(exponent - least_exponent) << fraction) + (uint64_t)whole;
        bool may_overflow = rounding == TO_NEAREST || rounding == (value < 0 ? DOWNWARDS : UPWARDS);
        if (magnitude >= infinity)
            magnitude = may_overflow ? infinity : infinity - 1;
    }
    return signbit(value) ? sign | magnitude : magnitude;
}
