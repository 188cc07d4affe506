/* Seeded random data, the same on every machine. */
#pragma once

#include "kernel/buffer.h"

typedef struct {
    uint64_t state; /* any value is a seed */
} Random;

/* Integers from `low` to `high`, both included; floats from `low` up to `high`. */
typedef struct {
    Scalar low, high;
} ValueRange;

uint64_t random_next(Random *random);
/* From 0 to count - 1. */
int random_below(Random *random, int count);
Scalar random_value(Random *random, ScalarType type, ValueRange range);
void random_fill(Random *random, const Buffer *buffer, ValueRange range);

/* Every value of an integer type or bool; 0 to 1 for a float, as in an image. */
ValueRange value_range_default(ScalarType type);
