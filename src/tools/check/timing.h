/* How long a call of native code takes. */
#pragma once

#include "kernel/runner.h"

typedef struct {
    double least, median; /* seconds for one call */
    int64_t calls;
    double preparing; /* seconds, once, if there are prepared arguments */
} Timing;

typedef struct {
    double seconds; /* to spend on each runner, unless a few calls take longer */
    bool cold;      /* empties the caches before each call */
} TimingOptions;

/* Times native runners in turns, so that a noisy spell falls on them all alike. Returns as
 * runner_call does. */
const char *runners_time(const Runner *runners, int count, const Call *call, TimingOptions options,
                         Timing *timings);
