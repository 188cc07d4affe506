/* The limit behind all the others. Input that keeps to each stated limit can still multiply them
 * together, so the compiler counts its work and gives up past a fixed amount. It counts steps and
 * not seconds, so that every machine accepts the same programs. */
#pragma once

#include "base/diagnostic.h"

enum {
    MAX_WORK = 60000000,      /* steps */
    WORK_PER_REGION = 200000, /* more to lower a kernel, so that a long pipeline is no blow-up */
    BYTES_PER_STEP = 16,      /* of memory that is taken */
    MAX_STACK_BYTES = 6 << 20
};

/* Steps spent so far. Several tasks may share one. */
typedef struct {
    int64_t spent;
} WorkBudget;

/* Runs `task`, unless the budget or the stack runs out first: then it is false, after an error that
 * says what it was `doing`. Arenas that the task made and had yet to destroy are destroyed. */
bool budget_run(WorkBudget *budget, const char *doing, void (*task)(void *context), void *context,
                Diagnostics *diagnostics);

/* The rest do nothing outside a task. */

/* May not return, so call it only where everything that outlives the task is whole. Looking in a
 * map and building an op both call it. A walk that does neither, over parts that may be shared or
 * deeply nested, must call it itself. */
void budget_spend(int64_t steps);
/* The place for that error to point at, from now on. */
void budget_blame(Span span);

/* For bug_catch, when a bug has ended the tasks that were under way. */
void budget_abandon(void);

/* For arenas to call. These always return. */
void budget_note_memory(size_t bytes);
void budget_note_created(Arena *arena);
void budget_note_destroyed(const Arena *arena);
