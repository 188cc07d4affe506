/* Keeps a crash or an endless loop from taking the fuzzer with it. */
#include "fuzz/differential/fuzz.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

void isolate_allow(int seconds)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

double isolate_seconds(void)
{
    struct rusage spent;
    getrusage(RUSAGE_CHILDREN, &spent);
    return (double)(spent.ru_utime.tv_sec + spent.ru_stime.tv_sec) +
           1e-6 * (double)(spent.ru_utime.tv_usec + spent.ru_stime.tv_usec);
}

const char *isolate(Arena *arena, const char *(*job)(void *context), void *context)
{
    int ends[2];
    fflush(NULL);
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        return "the fuzzer cannot start a process";
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        const char *fault = job(context);
        fputs(fault ? fault : "", stderr);
        fflush(NULL);
        _exit(fault != NULL);
    }

    close(ends[1]);
    Text said = {.arena = arena};
    char bytes[4096];
    for (ssize_t count; (count = read(ends[0], bytes, sizeof bytes)) > 0;)
        text_append(&said, bytes, count);
    close(ends[0]);
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status))
        text_add(&said,
                 WTERMSIG(status) == SIGPROF ? "it ran out of time" : strsignal(WTERMSIG(status)));
    return status ? text_string(&said) : NULL;
}
