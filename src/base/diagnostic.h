/* Errors in the user's files and data, kept as data and rendered on request. */
#pragma once

#include "base/source.h"
#include "base/text.h"
#include "base/vec.h"

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE, SEVERITY_HELP } Severity;

typedef struct {
    Severity severity;
    Span span; /* may be nowhere */
    const char *message;
} Remark;

typedef struct {
    Arena *arena;
    VEC(Remark) remarks;  /* the first is the error or warning itself */
    const char *rendered; /* if not NULL, is shown in place of the first */
} Diagnostic;

/* `(Diagnostics){.arena = arena}` is empty. Lowering `list.count` takes the latest back. */
typedef struct {
    Arena *arena;
    VEC(Diagnostic *) list;
} Diagnostics;

Diagnostic *diagnostic_error(Diagnostics *diagnostics, Span span, const char *format, ...)
    PRINTF(3, 4);
Diagnostic *diagnostic_verror(Diagnostics *diagnostics, Span span, const char *format,
                              va_list arguments) PRINTF(3, 0);
Diagnostic *diagnostic_warning(Diagnostics *diagnostics, Span span, const char *format, ...)
    PRINTF(3, 4);
void diagnostic_note(Diagnostic *diagnostic, Span span, const char *format, ...) PRINTF(3, 4);
void diagnostic_help(Diagnostic *diagnostic, const char *format, ...) PRINTF(2, 3);

int diagnostics_error_count(const Diagnostics *diagnostics);

/* Each remark as `file:line:column: error: message` (`tegel: error: message` if it is nowhere),
 * then the source line with a marker under it. */
void diagnostic_render(const Diagnostic *diagnostic, Text *out, bool colour);
void diagnostics_render(const Diagnostics *diagnostics, Text *out, bool colour);
/* Two parts of that: `file:line:column`, and the source line with its marker. */
void span_render_place(Span span, Text *out);
void span_render_excerpt(Span span, Text *out);

/* The candidate that `name` is most likely a misspelling of, or NULL if none is close. */
const char *spelling_suggest(const char *name, const char *const *candidates, int count);
