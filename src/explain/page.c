#include "explain/page.h"

#include "base/embedded.h"
#include "base/scalar.h"

#include <math.h>
#include <string.h>

static void json_begin(Json *json, const char *key)
{
    text_add(&json->text, json->follows ? "," : "");
    if (key)
        text_format(&json->text, "\"%s\":", key);
    json->follows = true;
}

void json_open(Json *json, const char *key, char bracket)
{
    json_begin(json, key);
    text_append(&json->text, &bracket, 1);
    json->follows = false;
}

void json_close(Json *json, char bracket)
{
    text_append(&json->text, &bracket, 1);
    json->follows = true;
}

/* With no `<` in it, nothing can end the script element that holds it. */
void json_string(Json *json, const char *key, const char *value)
{
    json_begin(json, key);
    text_add(&json->text, "\"");
    for (const char *at = value; *at; at++) {
        if (*at == '"' || *at == '\\' || *at == '\t')
            text_format(&json->text, "\\%c", *at == '\t' ? 't' : *at);
        else if (*at == '<' || (unsigned char)*at < ' ')
            text_format(&json->text, "\\u%04x", *at);
        else
            text_append(&json->text, at, 1);
    }
    text_add(&json->text, "\"");
}

void json_number(Json *json, const char *key, double value)
{
    json_begin(json, key);
    if (!isfinite(value))
        text_add(&json->text, "null");
    else if (value == floor(value))
        text_format(&json->text, "%.0f", value);
    else
        text_add(&json->text,
                 scalar_format(json->text.arena, TYPE_F32, (Scalar){.f = (float)value}));
}

static const char *template_text(Arena *arena, const char *name, const char *extension)
{
    return embedded_find(arena_format(arena, "src/explain/templates/%s.%s", name, extension))->text;
}

const char *page_create(const char *name, const Json *data)
{
    Arena *arena = data->text.arena;
    /* In the order of their places in the template, each of which is written `$$`. */
    const char *const parts[] = {template_text(arena, "page", "css"), text_string(&data->text),
                                 template_text(arena, "page", "js"),
                                 template_text(arena, name, "js")};
    const char *rest = template_text(arena, "page", "html");
    Text page = {.arena = arena};
    for (int i = 0; i < COUNT_OF(parts); i++) {
        const char *place = strstr(rest, "$$");
        text_append(&page, rest, (size_t)(place - rest));
        text_add(&page, parts[i]);
        rest = place + strlen("$$");
    }
    text_add(&page, rest);
    return text_string(&page);
}
