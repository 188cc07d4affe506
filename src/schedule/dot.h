/* The sums of products that a machine has an instruction for. */
#pragma once

#include "program/algorithm.h"
#include "target/target.h"

/* A term of a sum, as a CPU's dot-product instruction takes it. */
typedef struct {
    const Expr *factors[2]; /* the second is NULL for 1 */
    ScalarType types[2];    /* in which each can be computed, from its conversions on */
    int length;             /* terms that one instruction adds to each lane; 0 if none can */
    bool is_on_target;
} DotProduct;

DotProduct dot_product(const Target *target, const Expr *term);
/* Whether a GPU's matrix units sum such terms. */
bool suits_matrix_units(const Expr *term);
