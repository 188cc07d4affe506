/* The runtime, called by kernels written in C. */
#include "runtime/runtime.h"

#include "runtime/float_mode.h"

#include <criterion/criterion.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TASKS = 1000, THREADS = 4 };

TestSuite(runtime, .timeout = 120);

typedef struct {
    int64_t count;
    int depth; /* of further calls from inside tasks */
    atomic_int visits[TASKS], busy[THREADS], faults;
} Tally;

static bool tally_is_right(int64_t count, int depth);

static void visit(TegelCall *call, void *captures, int64_t task, int64_t worker)
{
    Tally *tally = captures;
    if (worker >= call->workers || tally->busy[worker]++)
        tally->faults++;
    tally->visits[task]++;
    if (tally->depth > 0 && !tally_is_right(tally->count, tally->depth - 1))
        tally->faults++;
    tally->busy[worker]--;
}

static void visit_all(TegelCall *call, void *const *arguments)
{
    Tally *tally = arguments[0];
    int64_t *mine = call->scratch(call, sizeof *mine);
    *mine = tally->depth;
    call->parallel(call, visit, tally, tally->count);
    tally->faults += *mine != tally->depth;
}

static bool tally_is_right(int64_t count, int depth)
{
    char message[TEGEL_MESSAGE_SIZE];
    Tally tally = {.count = count, .depth = depth};
    bool right = tegel_run(visit_all, (void *[]){&tally}, THREADS, message) == 0 && !tally.faults;
    for (int task = 0; task < TASKS; task++)
        right = right && tally.visits[task] == (task < count);
    return right;
}

Test(runtime, each_task_runs_once_on_a_worker_of_its_own)
{
    for (int count = -1; count <= TASKS; count += 1 + count / 8)
        cr_assert(tally_is_right(count, 0), "%d tasks", count);
}

Test(runtime, a_task_may_call_a_kernel)
{
    cr_assert(tally_is_right(7, 3));
}

static void *call_often(void *faults)
{
    for (int i = 0; i < 200; i++)
        *(atomic_int *)faults += !tally_is_right(i, 0);
    return NULL;
}

Test(runtime, many_threads_may_call_at_once)
{
    atomic_int faults = 0;
    pthread_t callers[6];
    for (int i = 0; i < 6; i++)
        cr_assert_eq(pthread_create(&callers[i], NULL, call_often, &faults), 0);
    for (int i = 0; i < 6; i++)
        pthread_join(callers[i], NULL);
    cr_assert_eq(faults, 0);
}

/* Ends only if every worker has a thread. */
static void meet(TegelCall *call, void *captures, int64_t task, int64_t worker)
{
    (void)task;
    (void)worker;
    atomic_int *arrived = captures;
    ++*arrived;
    while (*arrived < call->workers)
        sched_yield();
}

static void meet_all(TegelCall *call, void *const *arguments)
{
    (void)arguments;
    atomic_int arrived = 0;
    call->parallel(call, meet, &arrived, call->workers);
}

Test(runtime, a_child_has_threads_even_if_forked_during_a_loop)
{
    char message[TEGEL_MESSAGE_SIZE];
    atomic_int faults = 0;
    pthread_t caller;
    cr_assert_eq(tegel_run(meet_all, NULL, THREADS, message), 0);
    cr_assert_eq(pthread_create(&caller, NULL, call_often, &faults), 0);
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(tegel_run(meet_all, NULL, THREADS, message) || !tally_is_right(TASKS, 0));
        }
        int status = -1;
        cr_assert(waitpid(child, &status, 0) == child && status == 0);
    }
    pthread_join(caller, NULL);
    cr_assert_eq(faults, 0);
}

static void report_task(TegelCall *call, void *format, int64_t task, int64_t worker)
{
    (void)worker;
    call->report(call, format, (int64_t[]){task, -task});
}

static void report_all(TegelCall *call, void *const *arguments)
{
    call->parallel(call, report_task, arguments[0], TASKS);
}

Test(runtime, one_report_wins_whole)
{
    char message[TEGEL_MESSAGE_SIZE];
    cr_assert_eq(tegel_run(report_all, (void *[]){"%d%%d %s %d%"}, 1, message), 1);
    cr_assert_str_eq(message, "0%d %s 0%");
    for (int i = 0; i < 100; i++) {
        cr_assert_eq(tegel_run(report_all, (void *[]){"%d %d"}, THREADS, message), 1);
        char *second;
        long first = strtol(message, &second, 10);
        cr_assert_eq(first, -strtol(second, NULL, 10), "%s", message);
    }
}

Test(runtime, a_long_message_is_cut_short)
{
    static char format[2 * TEGEL_MESSAGE_SIZE];
    char message[TEGEL_MESSAGE_SIZE];
    memset(format, 'x', sizeof format - 1);
    cr_assert_eq(tegel_run(report_all, (void *[]){format}, 1, message), 1);
    cr_assert_lt(strlen(message), TEGEL_MESSAGE_SIZE);
    cr_assert_str_eq(message + strlen(message) - 4, "x...");
}

static void get_scratch(TegelCall *call, void *const *arguments)
{
    int64_t bytes = *(int64_t *)arguments[0];
    char *memory = *(char **)arguments[1] = call->scratch(call, bytes);
    if (memory)
        memset(memory, 1, (size_t)bytes + TEGEL_SCRATCH_SLACK);
}

static char *scratch_of(int64_t bytes)
{
    char message[TEGEL_MESSAGE_SIZE];
    char *memory;
    int status = tegel_run(get_scratch, (void *[]){&bytes, (void *)&memory}, 1, message);
    cr_assert_eq(status, memory ? TEGEL_OK : TEGEL_NO_MEMORY);
    cr_assert_eq((uintptr_t)memory % TEGEL_SCRATCH_ALIGNMENT, 0);
    return memory;
}

Test(runtime, scratch_is_aligned_and_kept)
{
    cr_assert_not_null(scratch_of(0));
    char *large = scratch_of(3 << 20);
    cr_assert_not_null(large);
    cr_assert_eq(scratch_of(100), large);
    cr_assert_null(scratch_of(-1));
    cr_assert_null(scratch_of(INT64_MAX));
    cr_assert_not_null(scratch_of(100));
}

static void read_mode(TegelCall *call, void *const *arguments)
{
    (void)call;
    *(FloatMode *)arguments[0] = float_mode_read() & ~(FloatMode)FLOAT_MODE_FLAGS;
}

Test(runtime, the_caller_s_rounding_mode_is_set_aside_and_restored)
{
    char message[TEGEL_MESSAGE_SIZE];
    FloatMode inside;
    fesetround(FE_UPWARD);
    FloatMode callers = float_mode_read();
    cr_assert_eq(tegel_run(read_mode, (void *[]){&inside}, 1, message), 0);
    cr_assert_eq(float_mode_read(), callers);
    cr_assert_eq(inside, FLOAT_MODE_STANDARD);
}

Test(runtime, the_environment_sets_the_thread_count)
{
    setenv("TEGEL_THREADS", "37", 1);
    cr_assert_eq(tegel_default_threads(), 37);
}

Test(runtime, a_thread_count_that_is_no_number_means_every_core)
{
    cpu_set_t cores;
    cr_assert_eq(sched_getaffinity(0, sizeof cores, &cores), 0);
    setenv("TEGEL_THREADS", "999 or so", 1);
    int quota = tegel_cpu_quota("/proc/self");
    cr_assert_eq(tegel_default_threads(), quota < CPU_COUNT(&cores) ? quota : CPU_COUNT(&cores));
}
