/* Constant bounds on a kernel's integers, found as a pass goes through it from top to bottom. They
 * respect wrapping, and learn from each loop.require that the pass has gone by. */
#pragma once

#include "dialects/tiny/tiny.h"

/* Holds any integer of any type, and sums of them. */
typedef __int128 Wide;

/* Both ends are in it. For a vector it covers every lane. */
typedef struct {
    Wide least, most;
} Limits;

typedef struct Ranges Ranges;

Ranges *ranges_create(const Kernel *kernel);
/* To be called for each op in turn, before those in its regions. */
void ranges_visit(Ranges *ranges, const Op *op);
/* Of an integer or a bool. */
Limits ranges_of(const Ranges *ranges, const Value *value);

Limits limits_of_type(ScalarType type);
bool limits_within(Limits inner, Limits outer);
bool limits_fits(Limits limits, ScalarType type);
Limits limits_join(Limits a, Limits b);
/* Bounds on a binary operation's result, before it wraps. */
Limits limits_apply(Operation operation, Limits a, Limits b);

/* Whether the op is the tiny dialect's arithmetic, and which. */
bool op_tiny_operation(const Op *op, Operation *operation);
/* Whether the value is one integer in every lane, and which. */
bool value_integer(const Value *value, Wide *integer);
