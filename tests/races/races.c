/* Works the runtime hard from many threads, for ThreadSanitizer to watch. The kernel's own memory
 * is plain, so any order that the runtime promises and does not keep shows as a race. */
#include "runtime/runtime.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALLERS = 4, ROUNDS = 60, THREADS = 4, TASKS = 50 };

typedef struct {
    int depth;       /* of further calls from inside tasks */
    int64_t failing; /* the task that fails the call, or -1 */
    int64_t squares[TASKS], total;
    int64_t *by_worker; /* in scratch */
} Work;

static void call_kernel(int depth, int64_t failing);

static void square(TegelCall *call, void *captures, int64_t task, int64_t worker)
{
    (void)worker;
    Work *work = captures;
    int64_t *own = call->scratch(call, sizeof(int64_t));
    *own = task;
    work->squares[task] = *own * task;
    if (work->depth > 0 && task % (TASKS / 2) == 0)
        call_kernel(work->depth - 1, -1);
    if (work->failing >= 0 && task >= work->failing)
        call->report(call, "task %d", &task);
}

static void add(TegelCall *call, void *captures, int64_t task, int64_t worker)
{
    (void)call;
    Work *work = captures;
    work->by_worker[worker] += work->squares[TASKS - 1 - task];
}

static void kernel(TegelCall *call, void *const *arguments)
{
    Work *work = arguments[0];
    size_t bytes = sizeof(int64_t) * call->workers;
    work->by_worker = memset(call->scratch(call, (int64_t)bytes), 0, bytes);
    if (call->parallel(call, square, work, TASKS) || call->parallel(call, add, work, TASKS))
        return;
    for (int i = 0; i < call->workers; i++)
        work->total += work->by_worker[i];
}

static void call_kernel(int depth, int64_t failing)
{
    Work work = {depth, failing};
    char message[TEGEL_MESSAGE_SIZE] = "";
    int status = tegel_run(kernel, (void *[]){&work}, depth == 1 ? 0 : THREADS, message);
    bool right = failing < 0 ? !status && work.total == (TASKS - 1) * TASKS * (2 * TASKS - 1) / 6
                             : status && strstr(message, "task ") == message;
    if (!right) {
        fprintf(stderr, "races: a call gave status %d and `%s`\n", status, message);
        abort();
    }
}

static void *call_often(void *unused)
{
    for (int round = 0; round < ROUNDS; round++)
        call_kernel(round % 3, round % 4 ? -1 : round % TASKS);
    return unused;
}

int main(void)
{
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        if (pthread_create(&callers[i], NULL, call_often, NULL) != 0)
            return 1;
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    printf("races: none in %d calls from each of %d threads\n", ROUNDS, CALLERS);
}
