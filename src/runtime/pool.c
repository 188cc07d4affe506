/* The thread pool. A parallel loop is a job that its caller starts on at once, and that idle
 * threads may join. Nobody waits for a thread to become free, so loops may nest and callers may be
 * many. */
#include "runtime/float_mode.h"
#include "runtime/runtime.h"

#include <pthread.h>
#include <signal.h>

enum {
    SPINS = 2000, /* tens of microseconds: enough to bridge the gap between two loops */
    BATCHES_PER_WORKER = 16,
    STACK_BYTES = 8 << 20
};

typedef struct ParallelJob {
    TegelCall *call;
    TegelTask *task;
    void *captures;
    int64_t count, batch;
    int seats, seats_taken; /* a seat is a worker number; the caller has 0 */
    atomic_int helping;
    struct ParallelJob *link;
    _Alignas(64) _Atomic uint64_t next; /* apart from what is only read */
} ParallelJob;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t job_posted, helper_left;
    ParallelJob *jobs;
    int threads, sleeping;
    atomic_int running; /* threads that are in a job */
    atomic_uint posts;
    bool has_stopped;
} ThreadPool;

#define EMPTY_POOL                           \
    {.lock = PTHREAD_MUTEX_INITIALIZER,      \
     .job_posted = PTHREAD_COND_INITIALIZER, \
     .helper_left = PTHREAD_COND_INITIALIZER}

static ThreadPool pool = EMPTY_POOL;
static pthread_t pool_threads[TEGEL_MAX_THREADS];

/* A child has none of its parent's threads, and one of them may have held the lock. */
static void forget_threads(void)
{
    pool = (ThreadPool)EMPTY_POOL;
}

__attribute__((constructor)) static void watch_fork(void)
{
    pthread_atfork(NULL, NULL, forget_threads);
}

static void spin_once(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

static void job_work(ParallelJob *job, int worker)
{
    while (!atomic_load_explicit(&job->call->failed, memory_order_relaxed)) {
        uint64_t first = atomic_fetch_add(&job->next, (uint64_t)job->batch);
        if (first >= (uint64_t)job->count)
            return;
        int64_t left = job->count - (int64_t)first;
        for (int64_t i = 0; i < job->batch && i < left; i++)
            job->task(job->call, job->captures, (int64_t)first + i, worker);
    }
}

static ParallelJob *find_job(void)
{
    ParallelJob *job = pool.jobs;
    while (job && (job->seats_taken == job->seats || job->next >= (uint64_t)job->count))
        job = job->link;
    return job;
}

/* These two are entered and left with the lock held. */
static void help_with(ParallelJob *job)
{
    int seat = job->seats_taken++;
    job->helping++;
    pool.running++;
    pthread_mutex_unlock(&pool.lock);
    job_work(job, seat);
    pool.running--;
    /* Once this is 0 the caller may return, and the job is gone. */
    bool last = --job->helping == 0;
    pthread_mutex_lock(&pool.lock);
    if (last)
        pthread_cond_broadcast(&pool.helper_left);
}

static void await_post(void)
{
    unsigned seen = pool.posts;
    pthread_mutex_unlock(&pool.lock);
    for (int i = 0; i < SPINS && pool.posts == seen; i++)
        spin_once();
    pthread_mutex_lock(&pool.lock);
    pool.sleeping++;
    while (pool.posts == seen)
        pthread_cond_wait(&pool.job_posted, &pool.lock);
    pool.sleeping--;
}

static void *serve(void *unused)
{
    float_mode_set_standard();
    pthread_mutex_lock(&pool.lock);
    while (!pool.has_stopped) {
        ParallelJob *job = find_job();
        if (job)
            help_with(job);
        else
            await_post();
    }
    pthread_mutex_unlock(&pool.lock);
    return unused;
}

/* dlclose takes away the code that the threads wait in. This also runs at exit, which must not wait
 * for a loop that another thread is in. Later loops run on their callers alone. */
__attribute__((destructor)) static void stop_threads(void)
{
    pthread_mutex_lock(&pool.lock);
    int count = pool.running ? 0 : pool.threads;
    pool.has_stopped = true;
    pool.posts++;
    pthread_cond_broadcast(&pool.job_posted);
    pthread_mutex_unlock(&pool.lock);
    for (int i = 0; i < count; i++)
        pthread_join(pool_threads[i], NULL);
}

/* Failing to start one only means less help. The program's signals are left to its own threads. */
static void start_threads(int wanted)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    sigset_t blocked;
    sigset_t callers;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    while (pool.threads < wanted && pool.threads < TEGEL_MAX_THREADS &&
           pthread_create(&pool_threads[pool.threads], &attributes, serve, NULL) == 0)
        pool.threads++;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static void job_post(ParallelJob *job)
{
    int helpers = job->seats - 1;
    pthread_mutex_lock(&pool.lock);
    if (pool.threads < helpers && !pool.has_stopped)
        start_threads(helpers);
    job->link = pool.jobs;
    pool.jobs = job;
    pool.posts++;
    int sleeping = pool.sleeping;
    pthread_mutex_unlock(&pool.lock);
    if (sleeping > helpers)
        for (int i = 0; i < helpers; i++)
            pthread_cond_signal(&pool.job_posted);
    else if (sleeping > 0)
        pthread_cond_broadcast(&pool.job_posted);
}

static void job_finish(ParallelJob *job)
{
    pthread_mutex_lock(&pool.lock);
    ParallelJob **place = &pool.jobs;
    while (*place != job)
        place = &(*place)->link;
    *place = job->link;
    pthread_mutex_unlock(&pool.lock);

    for (int i = 0; i < SPINS && job->helping; i++)
        spin_once();
    if (!job->helping)
        return;
    pthread_mutex_lock(&pool.lock);
    while (job->helping)
        pthread_cond_wait(&pool.helper_left, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

/* On the caller's own threads, each of their tasks is a seat. So they need not number their
 * threads, or run the tasks at the same time. */
static void take_seat(void *job, int64_t seat)
{
    FloatMode theirs = float_mode_set_standard();
    job_work(job, (int)seat);
    float_mode_restore(theirs);
}

int tegel_parallel(TegelCall *call, TegelTask *task, void *captures, int64_t count)
{
    int64_t seats = count < call->workers ? count : call->workers;
    if (seats <= 1) {
        for (int64_t i = 0; i < count && !call->failed; i++)
            task(call, captures, i, 0);
        return call->failed;
    }
    int64_t batch = count / (seats * BATCHES_PER_WORKER);
    ParallelJob job = {
        call, task, captures, count, batch > 1 ? batch : 1, (int)seats, .seats_taken = 1};
    if (call->options.parallel_for) {
        call->options.parallel_for(call->options.parallel_context, take_seat, &job, seats);
    } else {
        job_post(&job);
        job_work(&job, 0);
        job_finish(&job);
    }
    return call->failed;
}
