/* The life of one call: its threads, its floating-point mode and its failure. */
#include "runtime/cuda.h"
#include "runtime/float_mode.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_once_t threads_counted = PTHREAD_ONCE_INIT;
static int default_threads;

static void count_threads(void)
{
    const char *setting = getenv("TEGEL_THREADS");
    char *end = NULL;
    long count = setting ? strtol(setting, &end, 10) : 0;
    if (count < 1 || *end) {
        cpu_set_t cores;
        bool known = sched_getaffinity(0, sizeof cores, &cores) == 0;
        count = known ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
        int quota = tegel_cpu_quota("/proc/self");
        count = quota < count ? quota : count;
    }
    default_threads = count > TEGEL_MAX_THREADS ? TEGEL_MAX_THREADS : count < 1 ? 1 : (int)count;
}

int tegel_default_threads(void)
{
    pthread_once(&threads_counted, count_threads);
    return default_threads;
}

void tegel_report(TegelCall *call, const char *format, const int64_t *values)
{
    tegel_fail(call, TEGEL_FAILED, format, values);
}

void tegel_fail(TegelCall *call, int status, const char *format, const int64_t *values)
{
    if (!atomic_compare_exchange_strong(&call->failed, &(int){TEGEL_OK}, status))
        return;
    enum { ROOM_FOR_A_NUMBER = 24 };
    char *out = call->message;
    const char *limit = call->message + TEGEL_MESSAGE_SIZE - ROOM_FOR_A_NUMBER - sizeof "...";
    for (; *format && out < limit; format++) {
        if (format[0] == '%' && format[1] == 'd') {
            out += snprintf(out, ROOM_FOR_A_NUMBER, "%" PRId64, *values++);
            format++;
        } else {
            format += format[0] == '%' && format[1] == '%';
            *out++ = *format;
        }
    }
    snprintf(out, sizeof "...", "%s", *format ? "..." : "");
}

int64_t tegel_workers(const TegelOptions *options)
{
    int64_t threads = options->threads < 1 ? tegel_default_threads() : options->threads;
    return threads < TEGEL_MAX_THREADS ? threads : TEGEL_MAX_THREADS;
}

static int has_stopped(TegelCall *call)
{
    if (call->options.should_stop && pthread_equal(pthread_self(), call->caller) &&
        call->options.should_stop(call->options.stop_context))
        tegel_fail(call, TEGEL_STOPPED, "the call was asked to stop", NULL);
    return atomic_load_explicit(&call->failed, memory_order_relaxed);
}

void tegel_call_begin(TegelCall *call, char *message)
{
    /* GCC would turn memset into a string instruction, which takes a tenth of a small call. */
    explicit_bzero(call, sizeof *call);
    call->message = message;
}

int tegel_run(TegelEntry *entry, void *const *arguments, int threads, char *message)
{
    TegelCall call;
    tegel_call_begin(&call, message);
    call.options.threads = threads;
    return tegel_run_with(entry, arguments, &call);
}

int tegel_run_with(TegelEntry *entry, void *const *arguments, TegelCall *call)
{
    call->parallel = tegel_parallel;
    call->scratch = call->options.scratch ? tegel_borrow_scratch : tegel_scratch;
    call->report = tegel_report;
    call->workers = tegel_workers(&call->options);
    call->device_scratch = tegel_cuda_scratch;
    call->describe = tegel_cuda_describe;
    call->launch = tegel_cuda_launch;
    call->stopped = has_stopped;
    call->caller = pthread_self();
    call->download = tegel_cuda_download;
    call->message[0] = '\0';
    FloatMode callers = float_mode_set_standard();
    entry(call, arguments);
    float_mode_restore(callers);
    tegel_cuda_end(call);
    tegel_scratch_release(call);
    return atomic_load(&call->failed);
}
