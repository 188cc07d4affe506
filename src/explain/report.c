/* An explanation as the data of its page; templates/explain.js does the rest.
 *
 * The lines of all source files are numbered in one run. Whatever came from some of them names a
 * set of those numbers, by its place in a list of sets. */
#include "explain/findings.h"
#include "explain/page.h"
#include "schedule/draft.h"

#include <string.h>

typedef struct {
    const Source *source;
    int first; /* the number of its first line */
    VEC(uint32_t) starts;
} File;

typedef VEC(int) LineSet;

typedef struct {
    Explanation *explanation;
    Arena *arena;
    Json json;
    VEC(File *) files;
    Map files_by_text;
    int line_count;
    VEC(LineSet) sets;
    Map set_numbers;
} Report;

static const File *report_file(Report *report, const Source *source)
{
    File *file = map_get(&report->files_by_text, source->text);
    if (file)
        return file;
    file = NEW(report->arena, File);
    *file = (File){source, report->line_count};
    for (uint32_t at = 0; at < source->length || at == 0; at++)
        if (source_starts_line(source->text, at))
            VEC_PUSH(report->arena, file->starts, at);
    report->line_count += file->starts.count;
    map_put(&report->files_by_text, source->text, file);
    VEC_PUSH(report->arena, report->files, file);
    return file;
}

/* -1 for nowhere. */
static int line_number(Report *report, Span span)
{
    if (!span.source)
        return -1;
    const File *file = report_file(report, span.source);
    int low = 0, high = file->starts.count;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        *(file->starts.items[middle] <= span.start ? &low : &high) = middle;
    }
    return file->first + low;
}

static void write_set(Report *report, const char *key, Spans spans)
{
    LineSet set = {0};
    VEC_PUSH(report->arena, set, -1); /* so that the key is never empty */
    EACH (span, spans)
        VEC_PUSH(report->arena, set, line_number(report, span));
    int **number = (int **)map_slot(&report->set_numbers, set.items, sizeof(int) * set.count);
    if (!*number) {
        *number = COPY_ARRAY(report->arena, int, &report->sets.count, 1);
        VEC_PUSH(report->arena, report->sets, set);
    }
    json_number(&report->json, key, **number);
}

static void write_outline(Report *report, Outline outline)
{
    Json *json = &report->json;
    json_open(json, "tree", '[');
    EACH (branch, outline) {
        json_open(json, NULL, '{');
        json_number(json, "depth", branch.depth);
        json_string(json, "kind", branch.kind);
        json_string(json, "text", branch.text);
        json_string(json, "trips", branch.trips);
        json_string(json, "touches", branch.touches);
        json_number(json, "line", line_number(report, branch.line));
        write_set(report, "from", branch.lines);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_arrays(Report *report)
{
    Json *json = &report->json;
    json_open(json, "arrays", '[');
    EACH (holding, report->explanation->holdings) {
        const char *cells[] = {holding.name,  holding.place, holding.home,
                               holding.shape, holding.size,  holding.computed};
        json_open(json, NULL, '{');
        json_open(json, "cells", '[');
        for (int i = 0; i < COUNT_OF(cells); i++)
            json_string(json, NULL, cells[i]);
        json_close(json, ']');
        write_set(report, "from", (Spans){&holding.span, 1});
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_advice(Report *report)
{
    Json *json = &report->json;
    json_open(json, "advice", '[');
    EACH (advice, report->explanation->advice) {
        json_open(json, NULL, '{');
        json_string(json, "kind", advice.kind);
        json_string(json, "message", advice.message);
        json_string(json, "help", advice.help);
        json_number(json, "line", line_number(report, advice.span));
        write_set(report, "from", (Spans){(Span[]){advice.span, advice.cause}, 2});
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_profile(Report *report, const Profile *profile)
{
    Json *json = &report->json;
    json_open(json, "profile", '{');
    json_number(json, "ms", profile->seconds * 1e3);
    json_number(json, "samples", profile->samples);
    json_number(json, "elsewhere", profile->elsewhere);
    json_open(json, "definitions", '[');
    EACH (subject, report->explanation->subjects) {
        json_open(json, NULL, '{');
        json_string(json, "name", subject->name);
        json_number(json, "share", subject->share);
        write_set(report, "from", (Spans){&subject->span, 1});
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "gauges", '[');
    Gauges gauges = profile_gauges(report->arena, profile);
    EACH (gauge, gauges) {
        json_open(json, NULL, '{');
        json_string(json, "name", gauge.name);
        json_number(json, "fraction", gauge.fraction);
        json_string(json, "text", gauge.text);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_moment(Report *report, const Tree *tree, Span line)
{
    const Explanation *explanation = report->explanation;
    Arena *scratch = arena_create();
    Problem problem;
    const Plan *plan =
        plan_build(scratch, explanation->variant.bounds, explanation->target, tree, &problem);
    json_open(&report->json, NULL, '{');
    json_number(&report->json, "line", line_number(report, line));
    if (plan)
        write_outline(report, outline_create(explanation,
                                             census_take(scratch, tree, plan, explanation->call)));
    else
        json_string(&report->json, "problem", problem.message);
    json_close(&report->json, '}');
    arena_destroy(scratch);
}

/* A line that runs several times shows the tree after the last. */
static void write_history(Report *report)
{
    const Explanation *explanation = report->explanation;
    VEC(const Moment *) latest = {0};
    Map seen = {.arena = report->arena};
    for (const Moment *moment = explanation->history; moment; moment = moment->earlier) {
        const char *start = moment->line.source->text + moment->line.start;
        if (!map_get(&seen, start))
            VEC_PUSH(report->arena, latest, moment);
        map_put(&seen, start, moment);
    }
    json_open(&report->json, "history", '[');
    Draft plain = draft_plain(report->arena, explanation->variant.bounds);
    write_moment(report, &plain.tree, (Span){0});
    for (int i = latest.count - 1; i >= 0; i--)
        write_moment(report, latest.items[i]->tree, latest.items[i]->line);
    json_close(&report->json, ']');
}

static void write_listing(Report *report, const char *name, Listing listing)
{
    Json *json = &report->json;
    json_open(json, NULL, '{');
    json_string(json, "name", name);
    json_open(json, "lines", '[');
    EACH (line, listing)
        json_string(json, NULL, line.text);
    json_close(json, ']');
    json_open(json, "from", '[');
    EACH (line, listing)
        write_set(report, NULL, line.lines);
    json_close(json, ']');
    json_close(json, '}');
}

static bool write_stages(Report *report)
{
    const Explanation *explanation = report->explanation;
    const Kernel *const *stages = explanation->variant.stages;
    Stage last = stage_last(explanation->target);
    const Code *llvm = llvm_trace(report->arena, stages[last], explanation->target, CODE_LLVM,
                                  explanation->compiler->diagnostics);
    if (!llvm)
        return false;
    json_open(&report->json, "stages", '[');
    for (Stage stage = STAGE_TILE; stage <= last; stage++)
        write_listing(report, stage_name(stage), listing_of_kernel(explanation, stages[stage]));
    write_listing(report, "llvm", listing_of_llvm(explanation, llvm));
    write_listing(report, "assembly", listing_of_assembly(explanation));
    json_close(&report->json, ']');
    return true;
}

static void write_levels(Report *report)
{
    Levels levels = levels_find(report->explanation);
    json_open(&report->json, "levels", '[');
    EACH (level, levels) {
        json_open(&report->json, NULL, '{');
        write_set(report, "from", level.lines);
        level_write(report->explanation->census, &level, &report->json);
        json_close(&report->json, '}');
    }
    json_close(&report->json, ']');
}

/* These come last, once everything that names a line has been written. */
static void write_sources(Report *report)
{
    Json *json = &report->json;
    json_open(json, "files", '[');
    EACH (file, report->files) {
        json_open(json, NULL, '{');
        json_string(json, "path", file->source->path);
        json_open(json, "lines", '[');
        EACH (start, file->starts) {
            const char *text = file->source->text + start;
            json_string(json, NULL, arena_string(report->arena, text, strcspn(text, "\r\n")));
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "sets", '[');
    EACH (set, report->sets) {
        json_open(json, NULL, '[');
        EACH (line, set)
            if (line >= 0)
                json_number(json, NULL, line);
        json_close(json, ']');
    }
    json_close(json, ']');
}

const char *explanation_page(Explanation *explanation)
{
    Arena *arena = explanation->arena;
    Report report = {explanation,
                     arena,
                     {{.arena = arena}},
                     .files_by_text = {.arena = arena},
                     .set_numbers = {.arena = arena}};
    const Algorithm *algorithm = explanation->variant.bounds->algorithm;
    report_file(&report, algorithm->source);
    if (explanation->variant.source)
        report_file(&report, explanation->variant.source);

    json_open(&report.json, NULL, '{');
    json_string(&report.json, "name", algorithm->name);
    json_string(&report.json, "title", explanation->title);
    write_outline(&report, explanation->outline);
    write_arrays(&report);
    write_advice(&report);
    if (explanation->profile)
        write_profile(&report, explanation->profile);
    write_levels(&report);
    write_history(&report);
    if (!write_stages(&report))
        return NULL;
    write_sources(&report);
    json_close(&report.json, '}');
    return page_create("explain", &report.json);
}
