/* Constant bounds on integers that pass through carried values, branches and buffers. */
#pragma once

#include "lower/ranges.h"

/* Of every value after the kernel's checks. The range of a tile.alloc is that of all that is stored
 * in it; an element that was never stored, or that a mask left out, is arbitrary. */
Ranges *ranges_with_flow(const Kernel *kernel);
