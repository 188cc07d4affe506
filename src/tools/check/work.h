/* How much a call computes, by the algorithm alone: what a schedule recomputes does not count. */
#pragma once

#include "analysis/bounds.h"
#include "kernel/call.h"

typedef struct {
    double arithmetic; /* operations on values, not on subscripts; a multiply-add is two */
    double effort;     /* parts of expressions that an interpreter would evaluate */
    double bytes;      /* of the inputs and outputs */
    bool has_output;   /* some output has an element */
    bool is_guess;     /* some range depends on data */
} WorkEstimate;

/* For a resolved call, whose arrays need not be there. Returns NULL, or else the message with which
 * the entry checks would fail it. */
const char *work_estimate(const Bounds *bounds, const Call *call, WorkEstimate *work);
