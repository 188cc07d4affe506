/* Only the data; templates/bench.js draws it. */
#include "tools/explain/bench_page.h"

#include "tools/explain/page.h"

const char *bench_page(Arena *arena, const BenchReport *report)
{
    Json json = {{.arena = arena}};
    json_open(&json, NULL, '{');
    json_string(&json, "name", report->algorithm->name);
    json_string(&json, "title", report->title);
    json_string(&json, "path", report->algorithm->source->path);
    json_string(&json, "algorithm", report->algorithm->source->text);
    json_number(&json, "operations", report->operations);
    json_number(&json, "bytes", report->bytes);
    json_open(&json, "rows", '[');
    EACH (row, report->rows) {
        const Source *script = row.variant->source;
        json_open(&json, NULL, '{');
        json_string(&json, "name", row.variant->name);
        json_string(&json, "script", script ? script->text : "");
        json_number(&json, "least", row.timing.least * 1e3);
        json_number(&json, "median", row.timing.median * 1e3);
        json_number(&json, "compile", row.compile_seconds * 1e3);
        json_string(&json, "check", row.check);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    return page_create("bench", &json);
}
