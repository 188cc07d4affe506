#include "tools/check/timing.h"

#include "base/clock.h"
#include "kernel/device.h"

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
} TimedRunner;

/* Memory that is larger than every cache. Empty if it cannot be had. */
static Buffer make_eviction_buffer(void)
{
    enum { ASSUMED_CACHE = 64 << 20 };
    long cache = sysconf(_SC_LEVEL3_CACHE_SIZE);
    Shape shape = {1, {2 * (cache > ASSUMED_CACHE ? cache : ASSUMED_CACHE)}};
    Buffer eviction_buffer = {0};
    buffer_allocate(&eviction_buffer, TYPE_U8, &shape, GUARD_NONE);
    return eviction_buffer;
}

static const char *take_sample(const Runner *runner, const Call *call,
                               const Buffer *eviction_buffer, TimedRunner *timed)
{
    double begun = clock_seconds();
    if (timed->device)
        device_call_restore(timed->device);
    else
        call_restore(call);
    for (int64_t i = 0; i < eviction_buffer->count; i += CACHE_LINE)
        eviction_buffer->data[i]++;
    if (timed->device)
        device_call_sweep(timed->device, eviction_buffer);

    const char *failure = NULL;
    double start = clock_seconds();
    for (int i = 0; i < timed->batch && !failure; i++)
        if (timed->device)
            device_call_start(timed->device, runner->entry);
        else
            failure = runner_run(runner, call);
    if (timed->device && (failure = device_call_wait(timed->device)))
        failure = text_whole_lines(call->arena, failure);
    double end = clock_seconds();
    VEC_PUSH(call->arena, timed->samples, (end - start) / timed->batch);
    timed->spent += end - begun;
    return failure;
}

static int compare_seconds(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static Timing summarise(TimedRunner *timed, double preparing)
{
    double *samples = timed->samples.items;
    int count = timed->samples.count;
    qsort(samples, count, sizeof *samples, compare_seconds);
    return (Timing){samples[0], (samples[(count - 1) / 2] + samples[count / 2]) / 2,
                    (int64_t)count * timed->batch, preparing};
}

/* The first call pays for page faults and threads. The second says how long a batch should be. */
static const char *warm_up(const Runner *runner, const Call *call, bool cold, TimedRunner *timed)
{
    TimedRunner trial = {timed->device, .batch = 1};
    const char *failure = take_sample(runner, call, &(Buffer){0}, &trial);
    timed->batch = 1;
    if (failure || cold || call_restore(call) ||
        (!timed->device && trial.spent > 1000 * SHORTEST_SAMPLE))
        return failure;
    failure = take_sample(runner, call, &(Buffer){0}, &trial);
    double shortest = timed->device ? SHORTEST_DEVICE_SAMPLE : SHORTEST_SAMPLE;
    timed->batch = (int)fmin(1 + shortest / VEC_LAST(trial.samples), MOST_BATCH);
    return failure;
}

const char *runners_time(const Runner *runners, int count, const Call *call, TimingOptions options,
                         Timing *timings)
{
    Buffer eviction_buffer = options.cold ? make_eviction_buffer() : (Buffer){0};
    if (options.cold && !eviction_buffer.count)
        return "tegel: error: out of memory for emptying the caches\n";

    TimedRunner *timed = NEW_ARRAY(call->arena, TimedRunner, count);
    Runner *own = COPY_ARRAY(call->arena, Runner, runners, count);
    Call **calls = NEW_ARRAY(call->arena, Call *, count);
    const char *failure = NULL;
    for (int i = 0; i < count && !failure; i++) {
        double start = clock_seconds();
        calls[i] = (Call *)call;
        failure = runners[i].preparer ? runner_hold(&runners[i], call, &calls[i]) : NULL;
        timings[i].preparing = clock_seconds() - start;
        own[i].preparer = NULL;
        if (runners->on_device && !failure)
            timed[i].device =
                i && calls[i] == calls[0] ? timed[0].device : device_call_open(calls[i]);
    }
    for (int i = 0; i < count && !failure; i++)
        failure = warm_up(&own[i], calls[i], options.cold, &timed[i]);
    for (int round = 0; round < MOST_ROUNDS; round++)
        for (int i = 0; i < count && !failure; i++)
            if (round < LEAST_ROUNDS || timed[i].spent < options.seconds)
                failure = take_sample(&own[i], calls[i], &eviction_buffer, &timed[i]);
    for (int i = 0; i < count && !failure; i++)
        timings[i] = summarise(&timed[i], timings[i].preparing);
    for (int i = 0; i < count; i++) {
        if (timed[i].device && (!i || timed[i].device != timed[0].device))
            device_call_close(timed[i].device);
        if (calls[i] && calls[i] != call)
            call_release(calls[i]);
    }
    buffer_free(&eviction_buffer);
    return failure;
}
