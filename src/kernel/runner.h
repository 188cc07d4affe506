/* The three ways to run a call, behind one function. */
#pragma once

#include "kernel/call.h"
#include "kernel/compile.h"

/* Native code if `entry` is set, else the simulator if `kernel` is, else the reference. */
typedef struct Runner {
    const Bounds *bounds;
    const Kernel *kernel;
    TegelEntry *entry;
    bool on_device;     /* the entry is for a GPU */
    int threads;        /* 0 for the default */
    int64_t *allowance; /* if it is not NULL, the simulator's: see kernel_simulate_within */
    const struct Runner *preparer; /* if the variant has prepared arguments */
} Runner;

/* How the compiler's target runs a variant. False after an error. */
bool runner_prepare(Compiler *compiler, Variant *variant, int threads, Runner *runner);
/* The part of that which only a variant with prepared arguments needs. */
bool runner_add_preparer(Compiler *compiler, Variant *variant, Runner *runner);
/* Runs a call whose arrays are all there. NULL, or else why it failed, rendered and in whole lines.
 */
const char *runner_call(const Runner *runner, const Call *call);
/* The same, but it leaves inouts as the last call did. */
const char *runner_run(const Runner *runner, const Call *call);
/* Runs the preparer, and gives the call that the runner's own code takes, to be released. It
 * borrows the given call's arrays. Returns as runner_call does. */
const char *runner_hold(const Runner *runner, const Call *given, Call **call);
