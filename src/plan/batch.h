/* The batch axes of a step loop: dimensions along which no step mixes elements, so that the loop
 * can run to its end on one part of its states at a time. They follow from the tree alone. */
#pragma once

#include "schedule/tree.h"

/* Dimensions of the loop's arrays that take the same variable in some read. */
typedef struct BatchAxis BatchAxis;

typedef struct {
    Map axes;        /* by group, one for each dimension */
    bool has_checks; /* whether a step, or a start that runs with the loop, may fail the call */
} Batch;

Batch batch_find(Arena *arena, ExprPool *pool, const Tree *tree, const Node *loop);
/* NULL if the dimension must stay whole, or the array is not the loop's. */
const BatchAxis *batch_axis(const Batch *batch, const Array *array, int dimension);
/* The first of the array's dimensions that lies along the axis, or -1. */
int batch_dimension(const Batch *batch, const Array *array, const BatchAxis *axis);
/* The axis along which a loop of `batch` cuts a copy of a last value. */
const BatchAxis *batch_cut_axis(const Batch *batch, Cut cut);
