/* An explanation for a terminal: the loops, the arrays, any profile, and then the advice. */
#include "explain/findings.h"

#include <string.h>

enum { MOST_COLUMNS = 6 };

typedef struct {
    const char *cells[MOST_COLUMNS];
} TableRow;

typedef VEC(TableRow) TableRows;

/* `alignments` has an `l` or `r` for each column. One that is empty but for its heading is left
 * out. */
static void table_print(Text *out, const char *alignments, TableRows rows)
{
    int widths[MOST_COLUMNS] = {0};
    bool used[MOST_COLUMNS] = {true};
    EACH (row, rows)
        for (int i = 0; alignments[i]; i++) {
            widths[i] = (int)int_max(widths[i], (int64_t)strlen(row.cells[i]));
            used[i] |= row_at > 0 && *row.cells[i];
        }
    text_add(out, "\n");
    EACH (row, rows) {
        for (int i = 0; alignments[i]; i++)
            if (used[i])
                text_format(out, "%*s  ", alignments[i] == 'l' ? -widths[i] : widths[i],
                            row.cells[i]);
        while (out->bytes[out->length - 1] == ' ')
            out->length--;
        text_add(out, "\n");
    }
}

static void print_loops(const Explanation *explanation, Text *out)
{
    Arena *arena = explanation->arena;
    TableRows rows = {0};
    VEC_PUSH(arena, rows, (TableRow){{"Loops", "trips", "a trip touches", "made by"}});
    EACH (branch, explanation->outline)
        VEC_PUSH(arena, rows,
                 (TableRow){{arena_format(arena, "%*s%s", 2 * branch.depth + 2, "", branch.text),
                             branch.trips, branch.touches, line_text(arena, branch.line)}});
    table_print(out, "lrrl", rows);
}

static void print_arrays(const Explanation *explanation, Text *out)
{
    Arena *arena = explanation->arena;
    TableRows rows = {0};
    VEC_PUSH(arena, rows, (TableRow){{"Arrays", "place", "in loop", "buffer", "size", "computed"}});
    EACH (holding, explanation->holdings)
        VEC_PUSH(arena, rows,
                 (TableRow){{arena_format(arena, "  %s", holding.name), holding.place, holding.home,
                             holding.shape, holding.size, holding.computed}});
    table_print(out, "llllrr", rows);
}

static TableRow time_row(Arena *arena, const Profile *profile, const char *name, double share,
                         Span span)
{
    return (TableRow){{arena_format(arena, "  %s", name),
                       arena_format(arena, "%.3g", share * profile->seconds * 1e3),
                       arena_format(arena, "%.1f%%", share * 100), line_text(arena, span)}};
}

static void print_profile(const Explanation *explanation, Text *out)
{
    Arena *arena = explanation->arena;
    const Profile *profile = explanation->profile;
    TableRows rows = {0};
    VEC_PUSH(arena, rows, (TableRow){{"Time", "ms", "share", "defined at"}});
    EACH (subject, explanation->subjects)
        VEC_PUSH(arena, rows,
                 time_row(arena, profile, subject->name, subject->share, subject->span));
    VEC_PUSH(arena, rows,
             time_row(arena, profile, "(waiting, and the runtime)", profile->elsewhere, (Span){0}));
    VEC_PUSH(arena, rows, time_row(arena, profile, "(the whole call)", 1, (Span){0}));
    table_print(out, "lrrl", rows);
    text_add(out, "\nLimits\n");
    Gauges gauges = profile_gauges(arena, profile);
    EACH (gauge, gauges)
        text_format(out, "  %-10s  %s\n", gauge.name, gauge.text);
}

static void print_advice(const Explanation *explanation, Text *out, bool colour)
{
    Diagnostics diagnostics = {.arena = explanation->arena};
    EACH (advice, explanation->advice) {
        Diagnostic *warning =
            diagnostic_warning(&diagnostics, advice.span, "%s [%s]", advice.message, advice.kind);
        diagnostic_help(warning, "%s", advice.help);
        text_add(out, "\n");
        diagnostic_render(warning, out, colour);
    }
    if (!explanation->advice.count)
        text_add(out, "\nNo advice.\n");
}

const char *explanation_text(const Explanation *explanation, bool colour)
{
    Text out = {.arena = explanation->arena};
    text_format(&out, "%s\n", explanation->title);
    print_loops(explanation, &out);
    print_arrays(explanation, &out);
    if (explanation->profile)
        print_profile(explanation, &out);
    print_advice(explanation, &out, colour);
    return text_string(&out);
}
