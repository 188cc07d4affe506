/* The three ways to run a call, behind one function. */
#pragma once

#include "kernel/call.h"
#include "kernel/compile.h"

/* Native code if `entry` is set, else the simulator if `kernel` is, else the reference. */
typedef struct {
    const Bounds *bounds;
    const Kernel *kernel;
    TegelEntry *entry;
    bool on_device;     /* the entry is for a GPU */
    int threads;        /* 0 for the default */
    int64_t *allowance; /* if it is not NULL, the simulator's: see kernel_simulate_within */
} Runner;

/* How the compiler's target runs a variant. False after an error. */
bool runner_prepare(Compiler *compiler, Variant *variant, int threads, Runner *runner);
/* Runs a call whose arrays are all there. NULL, or else why it failed, rendered and in whole lines.
 */
const char *runner_call(const Runner *runner, const Call *call);
/* The same, but it leaves inouts as the last call did. */
const char *runner_run(const Runner *runner, const Call *call);
