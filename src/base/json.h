/* Writes JSON, a value at a time. */
#pragma once

#include "base/text.h"

/* `(Json){{.arena = arena}}` is empty. In these, `key` is NULL inside a list and at the top. */
typedef struct {
    Text text;
    bool follows; /* the next value needs a comma */
} Json;

/* `bracket` is one of `{`, `}`, `[` and `]`. */
void json_open(Json *json, const char *key, char bracket);
void json_close(Json *json, char bracket);
void json_string(Json *json, const char *key, const char *value);
/* A whole number is exact, and any other has the precision of an f32. */
void json_number(Json *json, const char *key, double value);
