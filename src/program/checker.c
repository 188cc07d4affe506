/* The checker's errors, and the limits that keep it from running or recursing without end. */
#include "program/checker.h"

#include "base/embedded.h"

#include <string.h>

enum { MAX_ERRORS = 20, MAX_CALLS_SHOWN = 3, MAX_QUOTE = 40 };

Checker checker_create(Arena *arena, ExprPool *pool, Diagnostics *diagnostics, ScopeFrame *frame)
{
    Map empty = {.arena = arena};
    return (Checker){.arena = arena,
                     .pool = pool,
                     .diagnostics = diagnostics,
                     .frame = frame,
                     .imported = empty,
                     .nexts = empty,
                     .libraries = empty,
                     .bindings = empty,
                     .calls = empty,
                     .reported = empty};
}

const Span *checker_blame(const Checker *checker, const Span *span)
{
    for (const ScopeFrame *frame = checker->frame; frame->caller; frame = frame->caller)
        if (frame->call && source_is_built_in(span->source))
            span = &frame->call->span;
    return span;
}

/* The innermost calls, and the outermost, which is in the statement being checked. */
static void note_calls(const Checker *checker, Diagnostic *error)
{
    int shown = 0;
    for (const ScopeFrame *frame = checker->frame; frame->caller; frame = frame->caller)
        if (frame->call && (++shown < MAX_CALLS_SHOWN || !frame->caller->caller))
            diagnostic_note(error, frame->call->mark, "in this call of %s", frame->call->text);
}

Diagnostic *checker_error(Checker *checker, Span span, const char *format, ...)
{
    bool heard = !checker->quiet && !checker->gave_up;
    const Span *blamed = checker_blame(checker, &span);
    if (heard) {
        void **seen = map_slot(&checker->reported, blamed, sizeof span);
        heard = !*seen;
        *seen = checker;
    }
    Diagnostics unheard = {.arena = checker->arena};
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *error =
        diagnostic_verror(heard ? checker->diagnostics : &unheard, *blamed, format, arguments);
    va_end(arguments);
    if (heard) {
        if (blamed == &span)
            note_calls(checker, error);
        else
            diagnostic_note(error, span, "it comes from this line of the library");
        checker->gave_up = ++checker->errors == MAX_ERRORS;
    } else {
        checker->work += 100;
    }
    return error;
}

/* Passing a limit ends the check. It is blamed on the statement's own text, not on some fn's. */
static void give_up(Checker *checker, Span span, const char *message, const char *help)
{
    if (checker->gave_up)
        return;
    for (const ScopeFrame *frame = checker->frame; frame->caller; frame = frame->caller)
        if (frame->call)
            span = frame->call->mark;
    diagnostic_help(diagnostic_error(checker->diagnostics, span, "%s", message), "%s", help);
    checker->errors++;
    checker->gave_up = true;
}

bool checker_spend(Checker *checker, Span span, int64_t work)
{
    checker->work += work;
    if (checker->work > MAX_EXPANSION)
        give_up(checker, span,
                arena_format(checker->arena, "expanding this program takes more than %d steps",
                             MAX_EXPANSION),
                "every fn and `for` is written out in full: use arrays, reductions and updates "
                "for long repetitions");
    return !checker->gave_up;
}

void checker_too_deep(Checker *checker, Span span)
{
    give_up(checker, span,
            arena_format(checker->arena, "this is more than %d operations deep once expanded",
                         MAX_EXPR_HEIGHT),
            "move a part of it to an array of its own");
}

const char *checker_quote(Checker *checker, Span span)
{
    if (!span.source || span.end - span.start > MAX_QUOTE)
        return "...";
    const char *text = span_text(checker->arena, span);
    return strpbrk(text, "\r\n") ? "..." : text;
}

const char *plural(int count)
{
    return count == 1 ? "" : "s";
}
