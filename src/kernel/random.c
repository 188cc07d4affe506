#include "kernel/random.h"

/* Steele, Lea and Flood's SplitMix64. */
uint64_t random_next(Random *random)
{
    uint64_t bits = random->state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

int random_below(Random *random, int count)
{
    return (int)(random_next(random) % count);
}

Scalar random_value(Random *random, ScalarType type, ValueRange range)
{
    uint64_t bits = random_next(random);
    if (scalar_type_is_float(type)) {
        double fraction = (double)(bits >> 11) * 0x1p-53;
        return scalar_from_double(type, range.low.f * (1 - fraction) + range.high.f * fraction);
    }
    uint64_t count = range.high.u - range.low.u + 1; /* 0 for all 64-bit values */
    return (Scalar){.u = range.low.u + (count ? bits % count : bits)};
}

void random_fill(Random *random, const Buffer *buffer, ValueRange range)
{
    for (int64_t i = 0; i < buffer->count; i++)
        buffer_set(buffer, i, random_value(random, buffer->type, range));
}

ValueRange value_range_default(ScalarType type)
{
    if (scalar_type_is_float(type))
        return (ValueRange){{.f = 0}, {.f = 1}};
    return (ValueRange){scalar_lowest(type), scalar_highest(type)};
}
