#include "tune/dials.h"

#include <stdlib.h>
#include <string.h>

static int dial_find(const Dial *dial, const char *value)
{
    EACH (known, dial->values)
        if (strcmp(known, value) == 0)
            return known_at;
    return -1;
}

static Dial dial_of(Arena *arena, const Knob *knob, Defines defines)
{
    Dial dial = {knob->name, knob->default_span};
    EACH (define, defines)
        dial.is_pinned |= strcmp(define.name, knob->name) == 0;
    Map listed = {.arena = arena};
    EACH (choice, knob->choices) {
        if (!dial.is_pinned && !map_get_name(&listed, choice))
            VEC_PUSH(arena, dial.values, choice);
        map_put_name(&listed, choice, choice);
    }
    if (dial_find(&dial, knob->value) < 0)
        VEC_PUSH(arena, dial.values, knob->value);
    dial.start = dial_find(&dial, knob->value);
    return dial;
}

static int compare_places(const void *a, const void *b)
{
    uint32_t first = ((const Dial *)a)->span.start, second = ((const Dial *)b)->span.start;
    return (first > second) - (first < second);
}

Dials dials_of(Arena *arena, const Source *script, const ScriptReport *report, Defines defines)
{
    Dials dials = {0};
    EACH (knob, report->knobs)
        if (knob.default_span.source == script)
            VEC_PUSH(arena, dials, dial_of(arena, &knob, defines));
    if (dials.count)
        qsort(dials.items, (size_t)dials.count, sizeof(Dial), compare_places);
    return dials;
}

const Source *dials_apply(Arena *arena, const Source *script, Dials dials, const int *choices)
{
    Text text = {.arena = arena};
    size_t copied = 0;
    EACH (dial, dials) {
        if (choices[dial_at] == dial.start && !dial.is_pinned)
            continue;
        text_append(&text, script->text + copied, dial.span.start - copied);
        text_add(&text, dial.values.items[choices[dial_at]]);
        copied = dial.span.end;
    }
    text_append(&text, script->text + copied, script->length - copied);
    return source_from_text(arena, script->path, text_string(&text), text.length);
}

const char *dials_describe(Arena *arena, Dials dials, const int *choices)
{
    Text text = {.arena = arena};
    EACH (dial, dials)
        if (choices[dial_at] != dial.start)
            text_format(&text, "%s%s=%s", text.length ? " " : "", dial.name,
                        dial.values.items[choices[dial_at]]);
    return text_string(&text);
}
