#include "tools/tune/tunables.h"

#include <stdlib.h>
#include <string.h>

static int tunable_find(const Tunable *tunable, const char *value)
{
    EACH (known, tunable->values)
        if (strcmp(known, value) == 0)
            return known_at;
    return -1;
}

static Tunable tunable_of(Arena *arena, const Knob *knob, Defines defines)
{
    Tunable tunable = {arena_format(arena, "%s", knob->name), knob->default_span};
    EACH (define, defines)
        tunable.is_pinned |= strcmp(define.name, knob->name) == 0;
    Map listed = {.arena = arena};
    EACH (choice, knob->choices) {
        if (!tunable.is_pinned && !map_get_name(&listed, choice))
            VEC_PUSH(arena, tunable.values, arena_format(arena, "%s", choice));
        map_put_name(&listed, choice, choice);
    }
    if (tunable_find(&tunable, knob->value) < 0)
        VEC_PUSH(arena, tunable.values, arena_format(arena, "%s", knob->value));
    tunable.start = tunable_find(&tunable, knob->value);
    return tunable;
}

static int compare_places(const void *a, const void *b)
{
    uint32_t first = ((const Tunable *)a)->span.start, second = ((const Tunable *)b)->span.start;
    return (first > second) - (first < second);
}

Tunables tunables_of(Arena *arena, const Source *script, const ScriptReport *report,
                     Defines defines)
{
    Tunables tunables = {0};
    EACH (knob, report->knobs)
        if (knob.default_span.source == script)
            VEC_PUSH(arena, tunables, tunable_of(arena, &knob, defines));
    if (tunables.count)
        qsort(tunables.items, (size_t)tunables.count, sizeof(Tunable), compare_places);
    return tunables;
}

const Source *tunables_apply(Arena *arena, const Source *script, Tunables tunables,
                             const int *choices)
{
    Text text = {.arena = arena};
    size_t copied = 0;
    EACH (tunable, tunables) {
        if (choices[tunable_at] == tunable.start && !tunable.is_pinned)
            continue;
        text_append(&text, script->text + copied, tunable.span.start - copied);
        text_add(&text, tunable.values.items[choices[tunable_at]]);
        copied = tunable.span.end;
    }
    text_append(&text, script->text + copied, script->length - copied);
    return source_from_text(arena, script->path, text_string(&text), text.length);
}

const char *tunables_describe(Arena *arena, Tunables tunables, const int *choices)
{
    Text text = {.arena = arena};
    EACH (tunable, tunables)
        if (choices[tunable_at] != tunable.start)
            text_format(&text, "%s%s=%s", text.length ? " " : "", tunable.name,
                        tunable.values.items[choices[tunable_at]]);
    return text_string(&text);
}
