#include "driver/timing.h"

#include "base/clock.h"
#include "driver/device.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 2000, MOST_BATCH = 10000, CACHE_LINE = 64 };

/* Calls shorter than this are timed in batches, or the clock would be what is measured. */
static const double SHORTEST_SAMPLE = 2e-4, SHORTEST_DEVICE_SAMPLE = 5e-3;

typedef struct {
    DeviceCall *device; /* on a GPU, whose arrays stay there from call to call */
    int batch;
    double spent;
    VEC(double) samples;
} Lap;

/* Memory that is larger than every cache. Empty if it cannot be had. */
static Buffer make_sweeper(void)
{
    enum { ASSUMED_CACHE = 64 << 20 };
    long cache = sysconf(_SC_LEVEL3_CACHE_SIZE);
    Shape shape = {1, {2 * (cache > ASSUMED_CACHE ? cache : ASSUMED_CACHE)}};
    Buffer sweeper = {0};
    buffer_allocate(&sweeper, TYPE_U8, &shape, GUARD_NONE);
    return sweeper;
}

static const char *run_lap(const Runner *runner, const Call *call, const Buffer *sweeper, Lap *lap)
{
    double begun = clock_seconds();
    for (int64_t i = 0; i < sweeper->count; i += CACHE_LINE)
        sweeper->data[i]++;
    if (lap->device)
        device_call_sweep(lap->device, sweeper);

    const char *failure = NULL;
    double start = clock_seconds();
    for (int i = 0; i < lap->batch && !failure; i++)
        if (lap->device)
            device_call_start(lap->device, runner->entry);
        else
            failure = runner_call(runner, call);
    if (lap->device && (failure = device_call_wait(lap->device)))
        failure = text_whole_lines(call->arena, failure);
    double end = clock_seconds();
    VEC_PUSH(call->arena, lap->samples, (end - start) / lap->batch);
    lap->spent += end - begun;
    return failure;
}

static int compare_seconds(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static Timing summarise(Lap *lap)
{
    double *samples = lap->samples.items;
    int count = lap->samples.count;
    qsort(samples, count, sizeof *samples, compare_seconds);
    return (Timing){samples[0], (samples[(count - 1) / 2] + samples[count / 2]) / 2,
                    (int64_t)count * lap->batch};
}

/* The first call pays for page faults and threads. The second says how long a batch should be. */
static const char *warm_up(const Runner *runner, const Call *call, bool cold, Lap *lap)
{
    Lap trial = {lap->device, .batch = 1};
    const char *failure = run_lap(runner, call, &(Buffer){0}, &trial);
    lap->batch = 1;
    if (failure || cold || (!lap->device && trial.spent > 1000 * SHORTEST_SAMPLE))
        return failure;
    failure = run_lap(runner, call, &(Buffer){0}, &trial);
    double shortest = lap->device ? SHORTEST_DEVICE_SAMPLE : SHORTEST_SAMPLE;
    lap->batch = (int)fmin(1 + shortest / VEC_LAST(trial.samples), MOST_BATCH);
    return failure;
}

const char *runners_time(const Runner *runners, int count, const Call *call, TimingOptions options,
                         Timing *timings)
{
    Buffer sweeper = options.cold ? make_sweeper() : (Buffer){0};
    if (options.cold && !sweeper.count)
        return "tegel: error: out of memory for emptying the caches\n";

    Lap *laps = NEW_ARRAY(call->arena, Lap, count);
    DeviceCall *device = runners->on_device ? device_call_open(call) : NULL;
    for (int i = 0; i < count; i++)
        laps[i].device = device;
    const char *failure = NULL;
    for (int i = 0; i < count && !failure; i++)
        failure = warm_up(&runners[i], call, options.cold, &laps[i]);
    for (int round = 0; round < MOST_ROUNDS; round++)
        for (int i = 0; i < count && !failure; i++)
            if (round < LEAST_ROUNDS || laps[i].spent < options.seconds)
                failure = run_lap(&runners[i], call, &sweeper, &laps[i]);
    for (int i = 0; i < count && !failure; i++)
        timings[i] = summarise(&laps[i]);
    if (device)
        device_call_close(device);
    buffer_free(&sweeper);
    return failure;
}
