/* Ctrl-C and the other requests to stop. They end the program at once, except while it has files or
 * a child to tidy away. */
#pragma once

#include <stdbool.h>

/* Must be safe in a signal handler. */
typedef void InterruptHandler(void *context);

/* From now on a request waits for interrupts_release, and calls `handler` unless that is NULL. A
 * later call replaces the handler. */
void interrupts_hold(InterruptHandler *handler, void *context);
bool interrupts_pending(void);
/* The signal that waits, or 0. It is then the caller's to deal with. */
int interrupts_take(void);
/* Ends the program by the signal that waits, if one does. A handler may call this. */
void interrupts_release(void);
