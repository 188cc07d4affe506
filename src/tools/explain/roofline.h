/* What this machine can do at best, measured with two small kernels of our own. */
#pragma once

#include "kernel/call.h"
#include "kernel/compile.h"

typedef struct {
    double operations;       /* of the call, by the algorithm alone; 0 if that rests on data */
    double bytes;            /* of its inputs and outputs */
    double operations_limit; /* a second, in f32 multiply-adds that count as two */
    double bytes_limit;      /* a second, read and written by a copy of about that size */
} Roofline;

/* The compiler's target runs here. False after an error. */
bool roofline_measure(Compiler *compiler, const Bounds *bounds, const Call *call, int threads,
                      Roofline *roofline);
