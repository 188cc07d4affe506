/* The sums of products that a machine has an instruction for. */
#pragma once

#include "program/algorithm.h"
#include "target/target.h"

typedef struct {
    ScalarType sum, first, second;
    int length; /* products that one step adds to each lane */
    Feature feature;
    const char *name;
} DotUnit;

/* The CPU's unit that sums such values, or NULL. */
const DotUnit *dot_unit(const Expr *value);
/* Whether a GPU's matrix units sum such values. */
bool suits_matrix_units(const Expr *value);
