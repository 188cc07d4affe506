/* Faults in the compiler itself. A fault in the user's files is a diagnostic, never one
 * of these. */
#pragma once

#include <stddef.h>

_Noreturn void bug_report(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void bug_out_of_memory(void);

enum { LONGEST_BUG_REPORT = 4096 };

typedef enum { MISHAP_NONE, MISHAP_BUG, MISHAP_MEMORY } Mishap;

/* Either of those aborts the process; but within `work` it comes back here with a message, and
 * whatever the work held is abandoned. */
Mishap bug_catch(void (*work)(void *context), void *context, char *message, size_t size);

#define BUG(...) bug_report(__FILE__, __LINE__, __VA_ARGS__)
#define ASSERT(condition) ((condition) ? (void)0 : BUG("expected %s", #condition))
