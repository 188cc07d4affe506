/* Runs IR of any stage, slowly and suspiciously: it knows which elements are undefined, and where
 * every piece of memory ends. */
#pragma once

#include "ir/ir.h"

typedef enum {
    SIMULATION_DONE,   /* the call succeeded */
    SIMULATION_FAILED, /* the call failed, as native code would, with the same message */
    SIMULATION_FAULT,  /* the IR is wrong: a stray access, or an undefined value that matters */
} SimulationOutcome;

typedef struct {
    SimulationOutcome outcome;
    const char *message; /* NULL if done */
    Span span;           /* of the op that failed or faulted */
} Simulation;

/* Calls a kernel that verifies. For each of its arguments, `arguments` has an array's address or
 * the address of a scalar's value, and `bytes` has an array's size (anything for a scalar). The
 * message is kept in `arena`. */
Simulation kernel_simulate(Arena *arena, const Kernel *kernel, void *const *arguments,
                           const size_t *bytes);
/* The same, but each op takes its elements from `allowance`. Once that is negative, the call ends
 * with a fault. */
Simulation kernel_simulate_within(Arena *arena, const Kernel *kernel, void *const *arguments,
                                  const size_t *bytes, int64_t *allowance);
