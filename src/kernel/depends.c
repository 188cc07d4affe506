/* The file that -MD writes. Each source also gets an empty rule, so that Make carries on when an
 * import has been deleted. */
#include "kernel/library.h"

#include <string.h>

static bool add_path(Text *text, const char *path, Diagnostics *diagnostics)
{
    if (strpbrk(path, "\n\r\t\\;|%(")) {
        diagnostic_help(diagnostic_error(diagnostics, (Span){0},
                                         "-MD cannot write the path %s so that Make will read it",
                                         path),
                        "leave tabs, line breaks and \\ ; | %% ( out of the name");
        return false;
    }
    for (const char *at = path; *at; at++) {
        if (*at == '=') /* no escape keeps Make from reading an assignment */
            text_add(text, "$(strip =)");
        else
            text_format(text, "%s%c", *at == '$' ? "$" : strchr(" #:*?[", *at) ? "\\" : "", *at);
    }
    return true;
}

bool depends_format(TargetVariants targets, const char *library, const char *header, Text *rules,
                    Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    Text empty_rules = {.arena = arena};
    Map seen = {.arena = arena};
    bool sound = add_path(rules, library, diagnostics);
    text_add(rules, " ");
    sound = sound && add_path(rules, header, diagnostics);
    text_add(rules, ":");
    EACH (scheduled, targets) {
        Sources sources = variant_sources(arena, scheduled.variant->bounds, scheduled.variant);
        EACH (source, sources) {
            if (!source->on_disk || map_get_name(&seen, source->path))
                continue;
            map_put_name(&seen, source->path, source);
            Text path = {.arena = arena};
            sound = sound && add_path(&path, source->path, diagnostics);
            text_format(rules, " %s", text_string(&path));
            text_format(&empty_rules, "%s:\n", text_string(&path));
        }
    }
    text_format(rules, "\n%s", text_string(&empty_rules));
    return sound;
}
