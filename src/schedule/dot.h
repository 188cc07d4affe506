/* The sums of products that a CPU has an instruction for. */
#pragma once

#include "algorithm/algorithm.h"
#include "target/target.h"

typedef struct {
    ScalarType sum, first, second;
    int length; /* products that one step adds to each lane */
    Feature feature;
    const char *name;
} DotUnit;

/* The unit that sums such values, or NULL. */
const DotUnit *dot_unit(const Expr *value);
