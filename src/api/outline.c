/* What the language server is told of an algorithm, and of the transforms. */
#include "api/kernel.h"

#include "base/json.h"
#include "program/outline.h"

#include <string.h>

/* "f32[0..H, -1..W + 1]", or only the type if there are no bounds. */
static const char *describe_array(const TegelKernel *kernel, const Array *array)
{
    Text text = {.arena = kernel->arena};
    text_add(&text, scalar_type_name(array->type));
    const Bounds *bounds = kernel->whole;
    for (int i = 0; bounds && i < bounds->algorithm->arrays.count; i++) {
        Box box = bounds->boxes[i];
        if (strcmp(bounds->algorithm->arrays.items[i]->name, array->name) != 0 || !box.live)
            continue;
        if (box.live->range.most <= 0)
            return arena_format(kernel->arena, "%s, never computed", text_string(&text));
        text_add(&text, "[");
        for (int d = 0; d < box.rank; d++)
            text_format(&text, "%s%s..%s", d ? ", " : "",
                        index_text(bounds->affine, box.intervals[d].start),
                        index_text(bounds->affine, box.intervals[d].end));
        text_add(&text, "]");
    }
    return text_string(&text);
}

static void write_name(const TegelKernel *kernel, Json *json, OutlineName name)
{
    json_open(json, NULL, '{');
    json_string(json, "name", name.name);
    json_string(json, "kind", name.kind);
    json_string(json, "detail",
                name.array   ? describe_array(kernel, name.array)
                : name.value ? name.value
                             : "");
    const Source *source = name.span.source;
    Position position = source ? span_position(name.span) : (Position){0};
    const char *line = source ? source->text + span_line_start(name.span) : "";
    json_string(json, "path", source ? source->path : "");
    json_number(json, "line", position.line);
    json_number(json, "column", position.column);
    json_string(json, "text", arena_string(kernel->arena, line, strcspn(line, "\r\n")));
    json_close(json, '}');
}

typedef struct {
    TegelKernel *kernel;
    Diagnostics faults;
    OutlineNames names;
} OutlineTask;

static void find_outline(void *context)
{
    OutlineTask *task = context;
    task->names = algorithm_outline(task->kernel->arena, task->kernel->source, &task->faults);
}

const char *api_outline(TegelKernel *kernel)
{
    Arena *arena = kernel->arena;
    OutlineTask task = {kernel, {arena}};
    if (kernel->source)
        budget_run(&(WorkBudget){0}, "reading the algorithm", find_outline, &task, &task.faults);
    Json json = {{.arena = arena}};
    Text faults = {.arena = arena};
    diagnostics_render(&task.faults, &faults, false);
    json_open(&json, NULL, '{');
    json_string(&json, "faults", text_string(&faults));
    json_open(&json, "names", '[');
    EACH (name, task.names)
        write_name(kernel, &json, name);
    json_close(&json, ']');
    json_open(&json, "transforms", '{');
    const TransformHelp *help;
    for (int i = 0; (help = transform_help_at(i)); i++)
        json_string(&json, help->name,
                    arena_format(arena, "%s\n\n```\n%s\n```\n\n%s", help->summary, help->usage,
                                 help->details));
    json_close(&json, '}');
    json_close(&json, '}');
    return text_string(&json.text);
}
