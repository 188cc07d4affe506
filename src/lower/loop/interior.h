/* What a loop's interior may assume: that tiles are full, and that no padding, clamp or condition
 * on indexes changes along the lanes. Each access is taken to happen, inside its array. Any other
 * condition is taken to go the way that it can go by more. A wrong guess costs speed and nothing
 * else. */
#pragma once

#include "lower/loop/simplify.h"

/* Forms of scalars that are at least 0 in the interior of a loop.accumulate or loop.parallel. They
 * use only its counters and values from outside it. `facts` are those outside. */
Indexes interior_conditions(Simplifier *simplifier, const Op *loop, const Facts *facts);
/* Just those that make the steps of an accumulator's loop full, which all but the last are. */
Indexes full_step_conditions(Simplifier *simplifier, const Op *loop, const Facts *facts);
/* Whether the op is a serial loop that reads other elements of a buffer than it writes there. */
bool loop_is_recurrence(const Op *loop);
/* Adds that the loops inside, which are unrolled in full, are not cut short by the last tile. */
void add_whole_unrolling(Simplifier *simplifier, const Op *loop, const Facts *facts,
                         Indexes *conditions);
