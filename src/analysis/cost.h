/* What a processor's work costs, in cycles. The planner's choice of lanes, the automatic scheduler
 * and the reports all take their figures from here. */
#pragma once

#include "program/expr.h"
#include "target/target.h"

#define OPERATION_CYCLES 0.4 /* on one vector, or one scalar */
#define LOAD_CYCLES 0.5      /* of the same */
#define GATHER_CYCLES 1.2    /* of each lane */
#define MASKED_ACCESS 3      /* times a load or store, where a few lanes never fill their vector */

/* Up to this many elements apart, lanes are loaded whole and then shuffled. */
enum { NEAR_STRIDE = 8 };

/* What a range that rests on data is taken to hold. */
enum { GUESSED_STEPS = 16 };

/* How many simple operations the expression's own is worth, its operands aside. */
double operation_weight(const Expr *expr);

/* One row of a register tile, on its way to or from memory. */
typedef struct {
    double stride;  /* in elements, from lane to lane; infinite if it has no pattern */
    double lanes;   /* how many */
    int bytes;      /* of an element */
    double columns; /* how many of the tile's rows lie side by side in memory, this one included */
} RowAccess;

double row_access_cycles(const Target *target, RowAccess row);
/* Of moving one byte that lives among so many others. */
double byte_cycles(const Target *target, double working_set);
