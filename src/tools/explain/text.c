/* An explanation for a terminal: the loops, the arrays, any profile, and then the advice. */
#include "tools/explain/findings.h"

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
    EACH (loop_row, explanation->loop_table)
        VEC_PUSH(
            arena, rows,
            (TableRow){{arena_format(arena, "%*s%s", 2 * loop_row.depth + 2, "", loop_row.text),
                        loop_row.trips, loop_row.touches, line_text(arena, loop_row.line)}});
    table_print(out, "lrrl", rows);
}

static void print_arrays(const Explanation *explanation, Text *out)
{
    Arena *arena = explanation->arena;
    TableRows rows = {0};
    VEC_PUSH(arena, rows, (TableRow){{"Arrays", "place", "in loop", "buffer", "size", "computed"}});
    EACH (array_row, explanation->array_table)
        VEC_PUSH(arena, rows,
                 (TableRow){{arena_format(arena, "  %s", array_row.name), array_row.place,
                             array_row.home, array_row.shape, array_row.size, array_row.computed}});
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
    EACH (info, explanation->infos)
        VEC_PUSH(arena, rows, time_row(arena, profile, info->name, info->share, info->span));
    VEC_PUSH(arena, rows,
             time_row(arena, profile, "(waiting, and the runtime)", profile->elsewhere, (Span){0}));
    VEC_PUSH(arena, rows, time_row(arena, profile, "(the whole call)", 1, (Span){0}));
    table_print(out, "lrrl", rows);
    text_add(out, "\nLimits\n");
    Utilisations utilisations = profile_utilisations(arena, profile);
    EACH (utilisation, utilisations)
        text_format(out, "  %-10s  %s\n", utilisation.name, utilisation.text);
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
