#include "base/budget.h"

#include "base/bug.h"

#include <setjmp.h>
#include <stdlib.h>

typedef struct Held {
    Arena *arena;
    struct Held *older;
} Held;

typedef struct {
    WorkBudget *budget;
    uintptr_t stack_top;
    Span blamed;
    Held *held;
    jmp_buf landing;
} Meter;

/* Work is done in places that are handed nothing but their data, so this goes with the thread. */
static _Thread_local Meter *meter;

void budget_spend(int64_t steps)
{
    if (!meter)
        return;
    meter->budget->spent += steps;
    uintptr_t stack_bytes = meter->stack_top - (uintptr_t)__builtin_frame_address(0);
    if (meter->budget->spent > MAX_WORK || stack_bytes > MAX_STACK_BYTES)
        longjmp(meter->landing, 1);
}

void budget_blame(Span span)
{
    if (meter && span.source)
        meter->blamed = span;
}

void budget_note_memory(size_t bytes)
{
    if (meter)
        meter->budget->spent += (int64_t)(bytes / BYTES_PER_STEP);
}

void budget_note_created(Arena *arena)
{
    if (!meter)
        return;
    Held *held = malloc(sizeof(Held));
    if (!held)
        bug_out_of_memory();
    *held = (Held){arena, meter->held};
    meter->held = held;
}

void budget_note_destroyed(const Arena *arena)
{
    for (Held **link = meter ? &meter->held : NULL; link && *link; link = &(*link)->older) {
        Held *held = *link;
        if (held->arena == arena) {
            *link = held->older;
            free(held);
            return;
        }
    }
}

static bool run_to_end(void (*task)(void *context), void *context)
{
    if (setjmp(meter->landing))
        return false;
    task(context);
    return true;
}

static void explain(const Meter *stopped, const char *doing, Diagnostics *diagnostics)
{
    Diagnostic *error =
        stopped->budget->spent > MAX_WORK
            ? diagnostic_error(diagnostics, stopped->blamed,
                               "%s passes the limit of %d steps of work here", doing, MAX_WORK)
            : diagnostic_error(diagnostics, stopped->blamed,
                               "%s passes the limit of %d MB of stack here", doing,
                               MAX_STACK_BYTES >> 20);
    diagnostic_help(error,
                    "inline, unroll and nest less, or divide the work among several kernels");
}

bool budget_run(WorkBudget *budget, const char *doing, void (*task)(void *context), void *context,
                Diagnostics *diagnostics)
{
    Meter own = {budget, (uintptr_t)__builtin_frame_address(0)}, *outer = meter;
    meter = &own;
    bool finished = run_to_end(task, context);
    while (!finished && own.held)
        arena_destroy(own.held->arena);
    while (own.held)
        budget_note_destroyed(own.held->arena);
    meter = outer;
    if (!finished)
        explain(&own, doing, diagnostics);
    return finished;
}

void budget_abandon(void)
{
    meter = NULL;
}
