/* Self-contained HTML pages. A page is a template, a style sheet and a script, and the script
 * builds all else from JSON, so nothing that a user wrote is ever read as markup. */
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
void json_number(Json *json, const char *key, double value);

/* The page whose script is templates/NAME.js. */
const char *page_create(const char *name, const Json *data);
