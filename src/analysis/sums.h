/* Sums that give the same result in narrower integers. */
#pragma once

#include "analysis/translate.h"

/* The sum that is computed, and the power of two that its result is then divided by. */
typedef struct {
    const Expr *reduce;
    int shift;
} NarrowSum;

/* An integer sum of widened terms, in the narrowest type that is sure to hold it; likewise a float
 * sum that never rounds, since its terms are made of small integers. Any other reduction stays as
 * it is. */
NarrowSum sum_narrowed(Translator *translator, const Facts *facts, const Expr *reduce);
/* The same for a sum in f32 that is written out: the operation, or an equal one in integers. */
const Expr *arithmetic_narrowed(Translator *translator, const Expr *expr);
/* The original's result, of this type, from the narrow one's. */
const Expr *sum_restored(ExprPool *pool, const Expr *result, int shift, ScalarType type);
