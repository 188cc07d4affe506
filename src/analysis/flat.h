/* Sizes multiply one another, a stride and a variable to make a flat subscript, as in
 * `(y * W + x) * 3`. Its constant range cannot show that it fits 64 bits, but the memory of the
 * arrays that have those sizes does. */
#pragma once

#include "affine/index.h"
#include "program/algorithm.h"

/* The most sizes that multiply to make any declared array's number of elements. */
int algorithm_size_degree(const Algorithm *algorithm);
/* Of a form whose symbols each have a Meaning, given that degree. */
bool form_is_flat_subscript(const Index *index, int size_degree);
