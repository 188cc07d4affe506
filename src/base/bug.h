/* Faults in the compiler itself. A fault in the user's files is a diagnostic, never one of these.
 */
#pragma once

_Noreturn void bug_report(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define BUG(...) bug_report(__FILE__, __LINE__, __VA_ARGS__)
#define ASSERT(condition) ((condition) ? (void)0 : BUG("expected %s", #condition))
