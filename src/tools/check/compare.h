/* Holds a kernel's output to what was expected of it. */
#pragma once

#include "kernel/buffer.h"

typedef struct {
    bool exact;      /* the same bits, but for which NaN */
    double error;    /* otherwise the largest that passes: see Comparison */
    bool off_by_one; /* an integer may also be, as when it was rounded from a float */
} Tolerance;

typedef struct {
    int64_t wrong, first_wrong; /* how many elements fail, and where the first is */
    bool unwritten;             /* the first still has its poison */
    /* The largest difference, as a fraction of the expected element or, since a sum can cancel to
     * nearly nothing, of the array's mean magnitude if that is greater. */
    double error;
} Comparison;

/* Fills the buffer with the opposite of every expected bit, so that no element is right by luck. */
void buffer_poison(const Buffer *buffer, const Buffer *expected);
Comparison buffer_compare(const Buffer *buffer, const Buffer *expected, Tolerance tolerance);
