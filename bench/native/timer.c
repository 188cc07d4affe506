/* Times calls from C, so that Python's overhead counts against no contestant. */

#include <stdint.h>
#include <time.h>

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Returns the mean seconds of `count` calls, or -1 as soon as one fails. */
double time_calls(int (*entry)(void *), void *argument, int64_t count)
{
    double start = seconds_now();
    for (int64_t call = 0; call < count; call++) {
        if (entry(argument) != 0)
            return -1;
    }
    return (seconds_now() - start) / (double)count;
}
