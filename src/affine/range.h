/* Interval arithmetic on integers. Its numbers are wider than any type of the language, so the
 * limits of a type are ordinary values, and a result that would wrap is one that does not fit. */
#pragma once

#include "base/operation.h"

__extension__ typedef __int128 Wide;

/* Both ends are included. An end of -NO_BOUND or NO_BOUND is open, and stays so in arithmetic. */
typedef struct {
    Wide least, most;
} Range;

#define NO_BOUND ((Wide)1 << 100)
#define RANGE_ALL ((Range){-NO_BOUND, NO_BOUND})
/* The identity of range_union. */
#define RANGE_EMPTY ((Range){NO_BOUND, -NO_BOUND})

static inline int64_t int_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t int_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline Wide wide_min(Wide a, Wide b)
{
    return a < b ? a : b;
}

static inline Wide wide_max(Wide a, Wide b)
{
    return a > b ? a : b;
}

/* As the language's `//` and `%`. */
int64_t int_div(int64_t a, int64_t b);
int64_t int_mod(int64_t a, int64_t b);
/* Rounds down, for a positive divisor. */
Wide wide_div(Wide a, Wide b);
int64_t int_gcd(int64_t a, int64_t b);
/* The least power of two that is at least `value`. */
int64_t int_round_to_power(int64_t value);
/* The nearest int64_t. */
int64_t int_saturate(Wide value);
/* a * b, saturated, for counts that are then held to a limit. */
int64_t int_product(int64_t a, int64_t b);
/* An integer or a bool as the number that it is. */
Wide scalar_wide(ScalarType type, Scalar value);

static inline Range range_point(Wide value)
{
    return (Range){value, value};
}

static inline Range range_around_zero(Wide radius)
{
    return (Range){-radius, radius};
}

static inline bool range_within(Range inner, Range outer)
{
    return inner.least >= outer.least && inner.most <= outer.most;
}

/* RANGE_ALL for a float. */
Range range_of_type(ScalarType type);
bool range_fits(Range range, ScalarType type);
/* The greatest magnitude in it. */
Wide range_radius(Range range);

Range range_union(Range a, Range b);
/* Its ends are crossed if nothing is in both. */
Range range_intersect(Range a, Range b);

/* These bound a result before it wraps. */
Range range_add(Range a, Range b);
Range range_mul(Range a, Range b);
Range range_binary(Operation operation, Range a, Range b);

/* What any operation can give in an integer `type`, wrapping included. */
Range range_apply(Operation operation, ScalarType type, const Range *operands);
