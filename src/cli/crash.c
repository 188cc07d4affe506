#include "cli/crash.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

/* A signal handler has no other way to be told. */
static const Compiler *volatile watched;

static bool say(const char *text)
{
    return write(STDERR_FILENO, text, strlen(text)) >= 0;
}

static void report_crash(int number)
{
    const Compiler *compiler = watched;
    const Pass *pass = compiler ? compiler->pipeline.running : NULL;
    const char *activity = pass ? pass->name : compiler ? compiler->activity : NULL;
    say("tegel: crashed");
    if (activity) {
        say(" in ");
        say(activity);
    }
    say("; this is a bug in tegel\n");
    raise(number);
}

void crash_watch(const Compiler *compiler)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    static char spare_stack[1 << 16]; /* in case it was the stack that ran out */
    watched = compiler;
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    struct sigaction action = {.sa_handler = report_crash, .sa_flags = SA_RESETHAND | SA_ONSTACK};
    for (int i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &action, NULL);
}
