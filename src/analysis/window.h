/* Computing a part of each output from a part of each input, so that arrays can be cut into chunks.
 * Sizes, coordinates and pads still speak of the whole arrays; only the memory is smaller. */
#pragma once

#include "program/algorithm.h"

/* Gives each input and output a Window, whose starts and extents are further sizes, named as in
 * `img.start0` and `img.extent0`. Short constant axes stay whole, as do those of an output that an
 * update runs along. Outputs that are defined together share one window. */
void algorithm_add_windows(Algorithm *algorithm);

/* The extents of the elements that a call is given. */
static inline const Expr *const *array_held_extents(const Array *array)
{
    return array->window ? array->window->extents : array->shape;
}

/* Whether its window may run past the end of an axis and go on from the start. Then the chunks at
 * the edges of an array that wraps need no more of it than the rest do. */
static inline bool array_is_circular(const Array *array)
{
    return array->window && array->kind == ARRAY_INPUT && array->pad == PAD_WRAP;
}
