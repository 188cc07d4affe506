/* Constant bounds on integers, with arithmetic that saturates. */
#pragma once

#include "base/operation.h"

/* Both inclusive. INT64_MIN and INT64_MAX mean that there is none. */
typedef struct {
    int64_t least, most;
} Range;

#define RANGE_ALL ((Range){INT64_MIN, INT64_MAX})

static inline int64_t int_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t int_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* As the language's `//` and `%`. */
int64_t int_div(int64_t a, int64_t b);
int64_t int_mod(int64_t a, int64_t b);
int64_t int_gcd(int64_t a, int64_t b);
/* The least power of two that is at least `value`. */
int64_t int_round_to_power(int64_t value);

static inline Range range_point(int64_t value)
{
    return (Range){value, value};
}

static inline bool range_is_bounded(Range range)
{
    return range.least != INT64_MIN && range.most != INT64_MAX;
}

static inline bool range_within(Range inner, Range outer)
{
    return inner.least >= outer.least && inner.most <= outer.most;
}

/* Of a bool or an integer type. */
Range range_of_type(ScalarType type);

Range range_add(Range a, Range b);
Range range_mul(Range a, Range b);
Range range_div(Range a, Range b);
Range range_mod(Range a, Range b);
Range range_min(Range a, Range b);
Range range_max(Range a, Range b);
Range range_union(Range a, Range b);
/* What the operation can give in an integer `type`, wrapping included, on operands in these ranges.
 */
Range range_apply(Operation operation, ScalarType type, const Range *operands);
