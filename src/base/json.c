#include "base/json.h"

#include "base/scalar.h"

#include <math.h>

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

/* With no `<` in it, nothing can end a script element that holds it. */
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
