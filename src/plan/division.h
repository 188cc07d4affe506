/* How a loop divides one of its leaves. */
#pragma once

#include "plan/planner.h"

/* A cut, and the interval that it divides. */
typedef struct {
    Cut cut;
    Piece *piece;
    int step;      /* its number, or -1 for a pure variable */
    int dimension; /* of a pure variable */
    Interval whole;
    const Index *count;
    bool sweeps;       /* it cuts the box of an update whose step runs along that dimension */
    bool reverse;      /* it starts from the end */
    bool shifts;       /* its first and last tiles move inwards, to overlap their neighbours */
    const Index *lead; /* by which the first one moves, or is cut short, to align the others */
} Division;

/* Sets `shifts` and `lead`, and the nest's peel. (alignment.c) */
void division_align(Planner *planner, Nest *nest, Division *division);
