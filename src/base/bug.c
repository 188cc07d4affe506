#include "base/bug.h"

#include "base/budget.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    jmp_buf landing;
    char *message;
    size_t size;
    volatile Mishap mishap;
} Net;

/* A bug can strike where nothing is at hand, so the way out goes with the thread. */
static _Thread_local Net *net;

static _Noreturn void give_up(Mishap mishap, const char *report)
{
    if (net) {
        snprintf(net->message, net->size, "%s", report);
        net->mishap = mishap;
        budget_abandon();
        longjmp(net->landing, 1);
    }
    fprintf(stderr, "tegel: %s\n", report);
    abort();
}

_Noreturn void bug_report(const char *file, int line, const char *format, ...)
{
    char report[LONGEST_BUG_REPORT];
    size_t length =
        (size_t)snprintf(report, sizeof report, "internal error at %s:%d: ", file, line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report + length, sizeof report - length, format, arguments);
    va_end(arguments);
    give_up(MISHAP_BUG, report);
}

_Noreturn void bug_out_of_memory(void)
{
    give_up(MISHAP_MEMORY, "out of memory");
}

Mishap bug_catch(void (*work)(void *context), void *context, char *message, size_t size)
{
    Net own = {.size = size}, *outer = net;
    own.message = message;
    net = &own;
    if (!setjmp(own.landing))
        work(context);
    net = outer;
    return own.mishap;
}
