#include "kernel/interrupts.h"

#include "base/arena.h"

#include <signal.h>

/* Signals belong to the whole process, so this does too. Only the commands come here. */
static volatile struct {
    sig_atomic_t pending;
    InterruptHandler *handler;
    void *context;
} held;

static void hold(int number)
{
    held.pending = number;
    InterruptHandler *handler = held.handler;
    if (handler)
        handler(held.context);
}

/* A signal that is ignored, as under nohup, stays so. */
static void set_action(void (*action)(int))
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    struct sigaction before;
    for (int i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = action}, NULL);
}

void interrupts_hold(InterruptHandler *handler, void *context)
{
    held.handler = NULL;
    held.context = context;
    held.handler = handler;
    set_action(hold);
}

bool interrupts_pending(void)
{
    return held.pending;
}

int interrupts_take(void)
{
    int number = held.pending;
    held.pending = 0;
    return number;
}

void interrupts_release(void)
{
    set_action(SIG_DFL);
    held.handler = NULL;
    if (held.pending)
        raise(held.pending);
}
