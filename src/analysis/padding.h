/* A copy of a padded array holds the padding that is read, and all that lies between. This finds
 * where that could be any amount, so that the reads can be brought near the array instead. */
#pragma once

#include "analysis/domain.h"

/* What the reads of an array cover, dimension by dimension. The masks have a bit for each. */
typedef struct {
    const Array *array;
    const Index *first[MAX_RANK]; /* where the first read starts */
    unsigned sparse;              /* a read leaps, or has no bound */
    unsigned distant;             /* a read may lie wholly far from the array */
    unsigned apart;               /* a read may start far from the first */
} Spread;

/* Takes in the reads of an unpadded definition, at these points. */
void spread_add(Spread *spread, const Definition *definition, Domain domain);
/* The dimensions along which there may be vast gaps between the elements that are read. */
unsigned spread_gaps(const Spread *spread);
/* A subscript for the same element of a padded array, at most its extent and one beyond it. */
const Expr *subscript_near(ExprPool *pool, Pad pad, const Expr *subscript, const Expr *extent);
