/* Constant bounds on a kernel's integers, found as a pass goes through it from top to bottom. They
 * respect wrapping, and learn from each loop.require that the pass has gone by. */
#pragma once

#include "affine/range.h"
#include "dialects/tiny/arithmetic.h"
#include "dialects/tiny/tiny.h"

typedef struct Ranges Ranges;

Ranges *ranges_create(const Kernel *kernel);
/* To be called for each op in turn, before those in its regions. */
void ranges_visit(Ranges *ranges, const Op *op);
/* The bounds of the whole kernel at once. They take no loop.require as met, so they hold before one
 * too. */
Ranges *ranges_everywhere(const Kernel *kernel);
/* The same, after some values have been taken to lie in ranges. */
void ranges_assume(Ranges *ranges, const Value *value, Range range);
void ranges_find_all(Ranges *ranges);
/* Of an integer or a bool; for a vector or a tile, of all its elements. */
Range ranges_of(const Ranges *ranges, const Value *value);

/* Whether the value is one integer in every lane, and which. */
bool value_integer(const Value *value, Wide *integer);
