/* The values of expressions at one point of a call, for estimates that look at no array. A point is
 * a map that holds values by variable, and gains them by expression. */
#pragma once

#include "driver/call.h"

/* What a range that rests on data is taken to hold. */
enum { GUESSED_STEPS = 16 };

void point_set(Map *point, const Variable *variable, int64_t value);
/* A variable that the point lacks is 0. NULL if the expression rests on data. */
const Scalar *point_value(const Call *call, Map *point, const Expr *expr);
