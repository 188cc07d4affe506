/* Only the data; templates/race.js draws it. */
#include "explain/race.h"

#include "explain/page.h"

const char *race_page(Arena *arena, const Race *race)
{
    Json json = {{.arena = arena}};
    json_open(&json, NULL, '{');
    json_string(&json, "name", race->algorithm->name);
    json_string(&json, "title", race->title);
    json_string(&json, "path", race->algorithm->source->path);
    json_string(&json, "algorithm", race->algorithm->source->text);
    json_number(&json, "operations", race->operations);
    json_number(&json, "bytes", race->bytes);
    json_open(&json, "entrants", '[');
    EACH (entrant, race->entrants) {
        const Source *script = entrant.variant->source;
        json_open(&json, NULL, '{');
        json_string(&json, "name", entrant.variant->name);
        json_string(&json, "script", script ? script->text : "");
        json_number(&json, "least", entrant.timing.least * 1e3);
        json_number(&json, "median", entrant.timing.median * 1e3);
        json_number(&json, "compile", entrant.compile_seconds * 1e3);
        json_string(&json, "check", entrant.check);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    return page_create("race", &json);
}
