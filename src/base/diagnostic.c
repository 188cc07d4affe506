#include "base/diagnostic.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void add_remark(Diagnostic *diagnostic, Severity severity, Span span, const char *format,
                       va_list arguments) PRINTF(4, 0);

static void add_remark(Diagnostic *diagnostic, Severity severity, Span span, const char *format,
                       va_list arguments)
{
    const char *message = arena_vformat(diagnostic->arena, format, arguments);
    VEC_PUSH(diagnostic->arena, diagnostic->remarks, (Remark){severity, span, message});
}

static Diagnostic *add_diagnostic(Diagnostics *diagnostics)
{
    Diagnostic *diagnostic = NEW(diagnostics->arena, Diagnostic);
    diagnostic->arena = diagnostics->arena;
    VEC_PUSH(diagnostics->arena, diagnostics->list, diagnostic);
    return diagnostic;
}

Diagnostic *diagnostic_verror(Diagnostics *diagnostics, Span span, const char *format,
                              va_list arguments)
{
    Diagnostic *diagnostic = add_diagnostic(diagnostics);
    add_remark(diagnostic, SEVERITY_ERROR, span, format, arguments);
    return diagnostic;
}

Diagnostic *diagnostic_error(Diagnostics *diagnostics, Span span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *diagnostic = diagnostic_verror(diagnostics, span, format, arguments);
    va_end(arguments);
    return diagnostic;
}

Diagnostic *diagnostic_warning(Diagnostics *diagnostics, Span span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Diagnostic *diagnostic = add_diagnostic(diagnostics);
    add_remark(diagnostic, SEVERITY_WARNING, span, format, arguments);
    va_end(arguments);
    return diagnostic;
}

void diagnostic_note(Diagnostic *diagnostic, Span span, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_remark(diagnostic, SEVERITY_NOTE, span, format, arguments);
    va_end(arguments);
}

void diagnostic_help(Diagnostic *diagnostic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_remark(diagnostic, SEVERITY_HELP, (Span){0}, format, arguments);
    va_end(arguments);
}

int diagnostics_error_count(const Diagnostics *diagnostics)
{
    int count = 0;
    EACH (diagnostic, diagnostics->list)
        count += diagnostic->remarks.items[0].severity == SEVERITY_ERROR;
    return count;
}

static const struct {
    const char *label, *colour;
} severities[] = {
    [SEVERITY_ERROR] = {"error", "\033[1;31m"},
    [SEVERITY_WARNING] = {"warning", "\033[1;35m"},
    [SEVERITY_NOTE] = {"note", "\033[1;36m"},
    [SEVERITY_HELP] = {"help", "\033[1;32m"},
};

/* Control characters in the user's text must not reach a terminal as commands. */
static void add_printable(Text *out, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool control = (unsigned char)bytes[i] < ' ' && bytes[i] != '\t' && bytes[i] != '\n';
        text_append(out, control ? "?" : &bytes[i], 1);
    }
}

/* The span's first line, or as much of a very long one as lies near it, and the marker. */
static void render_excerpt(Span span, Text *out, const char *colour, const char *plain)
{
    enum { CONTEXT = 160 };
    const char *text = span.source->text;
    uint32_t start = span_line_start(span), end = span.start;
    while (span.start - start > CONTEXT ||
           (start < span.start && !utf8_starts_character(text[start])))
        start++;
    while (end < span.source->length && text[end] != '\n' && text[end] != '\r' &&
           (end - span.start < CONTEXT || !utf8_starts_character(text[end])))
        end++;
    text_format(out, "%5d | ", span_position(span).line);
    add_printable(out, text + start, end - start);
    text_add(out, "\n      | ");
    for (uint32_t at = start; at < span.start; at++)
        if (utf8_starts_character(text[at]))
            text_add(out, text[at] == '\t' ? "\t" : " ");
    text_format(out, "%s^", colour);
    for (uint32_t at = span.start + 1; at < span.end && at < end; at++)
        if (utf8_starts_character(text[at]))
            text_add(out, "^");
    text_format(out, "%s\n", plain);
}

void span_render_place(Span span, Text *out)
{
    Position position = span_position(span);
    add_printable(out, span.source->path, strlen(span.source->path));
    text_format(out, ":%d:%d", position.line, position.column);
}

void span_render_excerpt(Span span, Text *out)
{
    render_excerpt(span, out, "", "");
}

void diagnostic_render(const Diagnostic *diagnostic, Text *out, bool colour)
{
    EACH (remark, diagnostic->remarks) {
        const char *tint = colour ? severities[remark.severity].colour : "";
        const char *plain = colour ? "\033[0m" : "";
        if (remark_at == 0 && diagnostic->rendered) {
            text_add(out, diagnostic->rendered);
            continue;
        }
        if (remark.span.source) {
            span_render_place(remark.span, out);
            text_add(out, ": ");
        } else if (remark_at == 0) {
            text_add(out, "tegel: ");
        }
        text_format(out, "%s%s:%s ", tint, severities[remark.severity].label, plain);
        add_printable(out, remark.message, strlen(remark.message));
        text_add(out, "\n");
        if (remark.span.source)
            render_excerpt(remark.span, out, tint, plain);
    }
}

void diagnostics_render(const Diagnostics *diagnostics, Text *out, bool colour)
{
    EACH (diagnostic, diagnostics->list)
        diagnostic_render(diagnostic, out, colour);
}

enum { LONGEST_NAME = 64 };

static int smaller(int a, int b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours; case is free. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int change = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int best =
                smaller(cost[i - 1][j - 1] + change, smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            cost[i][j] = swapped ? smaller(best, cost[i - 2][j - 2] + 1) : best;
        }
    }
    return cost[a_length][b_length];
}

const char *spelling_suggest(const char *name, const char *const *candidates, int count)
{
    int length = (int)strnlen(name, LONGEST_NAME);
    int limit = (length + 1) / 3 + 1;
    const char *best = NULL;
    for (int i = 0; i < count; i++) {
        int other = (int)strnlen(candidates[i], LONGEST_NAME);
        if (abs(other - length) >= limit || !strcmp(name, candidates[i]))
            continue;
        int distance = edit_distance(name, length, candidates[i], other);
        if (distance < limit) {
            limit = distance;
            best = candidates[i];
        }
    }
    return best;
}
