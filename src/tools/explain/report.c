/* An explanation as the data of its page; templates/explain.js does the rest.
 *
 * The lines of all source files are numbered in one run. Whatever came from some of them names a
 * set of those numbers, by its place in a list of sets. */
#include "schedule/draft.h"
#include "tools/explain/findings.h"
#include "tools/explain/page.h"

#include <string.h>

typedef struct {
    const Source *source;
    int first; /* the number of its first line */
    VEC(uint32_t) starts;
} PageFile;

typedef VEC(int) LineSet;

typedef struct {
    Explanation *explanation;
    Arena *arena;
    Json json;
    VEC(PageFile *) files;
    Map files_by_text;
    int line_count;
    VEC(LineSet) sets;
    Map set_numbers;
} PageWriter;

static const PageFile *writer_file(PageWriter *writer, const Source *source)
{
    PageFile *file = map_get(&writer->files_by_text, source->text);
    if (file)
        return file;
    file = NEW(writer->arena, PageFile);
    *file = (PageFile){source, writer->line_count};
    for (uint32_t at = 0; at < source->length || at == 0; at++)
        if (source_starts_line(source->text, at))
            VEC_PUSH(writer->arena, file->starts, at);
    writer->line_count += file->starts.count;
    map_put(&writer->files_by_text, source->text, file);
    VEC_PUSH(writer->arena, writer->files, file);
    return file;
}

/* -1 for nowhere. */
static int line_number(PageWriter *writer, Span span)
{
    if (!span.source)
        return -1;
    const PageFile *file = writer_file(writer, span.source);
    int low = 0, high = file->starts.count;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        *(file->starts.items[middle] <= span.start ? &low : &high) = middle;
    }
    return file->first + low;
}

static void write_set(PageWriter *writer, const char *key, Spans spans)
{
    LineSet set = {0};
    VEC_PUSH(writer->arena, set, -1); /* so that the key is never empty */
    EACH (span, spans)
        VEC_PUSH(writer->arena, set, line_number(writer, span));
    int **number = (int **)map_slot(&writer->set_numbers, set.items, sizeof(int) * set.count);
    if (!*number) {
        *number = COPY_ARRAY(writer->arena, int, &writer->sets.count, 1);
        VEC_PUSH(writer->arena, writer->sets, set);
    }
    json_number(&writer->json, key, **number);
}

static void write_loop_table(PageWriter *writer, LoopTable loop_table)
{
    Json *json = &writer->json;
    json_open(json, "tree", '[');
    EACH (loop_row, loop_table) {
        json_open(json, NULL, '{');
        json_number(json, "depth", loop_row.depth);
        json_string(json, "kind", loop_row.kind);
        json_string(json, "text", loop_row.text);
        json_string(json, "trips", loop_row.trips);
        json_string(json, "touches", loop_row.touches);
        json_number(json, "line", line_number(writer, loop_row.line));
        write_set(writer, "from", loop_row.lines);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_arrays(PageWriter *writer)
{
    Json *json = &writer->json;
    json_open(json, "arrays", '[');
    EACH (array_row, writer->explanation->array_table) {
        const char *cells[] = {array_row.name,  array_row.place, array_row.home,
                               array_row.shape, array_row.size,  array_row.computed};
        json_open(json, NULL, '{');
        json_open(json, "cells", '[');
        for (int i = 0; i < COUNT_OF(cells); i++)
            json_string(json, NULL, cells[i]);
        json_close(json, ']');
        write_set(writer, "from", (Spans){&array_row.span, 1});
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_advice(PageWriter *writer)
{
    Json *json = &writer->json;
    json_open(json, "advice", '[');
    EACH (advice, writer->explanation->advice) {
        json_open(json, NULL, '{');
        json_string(json, "kind", advice.kind);
        json_string(json, "message", advice.message);
        json_string(json, "help", advice.help);
        json_number(json, "line", line_number(writer, advice.span));
        write_set(writer, "from", (Spans){(Span[]){advice.span, advice.cause}, 2});
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_profile(PageWriter *writer, const Profile *profile)
{
    Json *json = &writer->json;
    json_open(json, "profile", '{');
    json_number(json, "ms", profile->seconds * 1e3);
    json_number(json, "samples", profile->samples);
    json_number(json, "elsewhere", profile->elsewhere);
    json_open(json, "definitions", '[');
    EACH (info, writer->explanation->infos) {
        json_open(json, NULL, '{');
        json_string(json, "name", info->name);
        json_number(json, "share", info->share);
        write_set(writer, "from", (Spans){&info->span, 1});
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "gauges", '[');
    Utilisations utilisations = profile_utilisations(writer->arena, profile);
    EACH (utilisation, utilisations) {
        json_open(json, NULL, '{');
        json_string(json, "name", utilisation.name);
        json_number(json, "fraction", utilisation.fraction);
        json_string(json, "text", utilisation.text);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_moment(PageWriter *writer, const Tree *tree, Span line)
{
    const Explanation *explanation = writer->explanation;
    Arena *scratch = arena_create();
    Problem problem;
    const Plan *plan =
        plan_build(scratch, explanation->variant.bounds, explanation->target, tree, &problem);
    json_open(&writer->json, NULL, '{');
    json_number(&writer->json, "line", line_number(writer, line));
    if (plan)
        write_loop_table(writer, loop_table_create(explanation, counts_create(scratch, tree, plan,
                                                                              explanation->call)));
    else
        json_string(&writer->json, "problem", problem.message);
    json_close(&writer->json, '}');
    arena_destroy(scratch);
}

/* A line that runs several times shows the tree after the last. */
static void write_history(PageWriter *writer)
{
    const Explanation *explanation = writer->explanation;
    VEC(const Moment *) latest = {0};
    Map seen = {.arena = writer->arena};
    for (const Moment *moment = explanation->history; moment; moment = moment->earlier) {
        const char *start = moment->line.source->text + moment->line.start;
        if (!map_get(&seen, start))
            VEC_PUSH(writer->arena, latest, moment);
        map_put(&seen, start, moment);
    }
    json_open(&writer->json, "history", '[');
    Draft plain = draft_plain(writer->arena, explanation->variant.bounds);
    write_moment(writer, &plain.tree, (Span){0});
    for (int i = latest.count - 1; i >= 0; i--)
        write_moment(writer, latest.items[i]->tree, latest.items[i]->line);
    json_close(&writer->json, ']');
}

static void write_listing(PageWriter *writer, const char *name, Listing listing)
{
    Json *json = &writer->json;
    json_open(json, NULL, '{');
    json_string(json, "name", name);
    json_open(json, "lines", '[');
    EACH (line, listing)
        json_string(json, NULL, line.text);
    json_close(json, ']');
    json_open(json, "from", '[');
    EACH (line, listing)
        write_set(writer, NULL, line.lines);
    json_close(json, ']');
    json_close(json, '}');
}

static bool write_stages(PageWriter *writer)
{
    const Explanation *explanation = writer->explanation;
    const Kernel *const *stages = explanation->variant.stages;
    Stage last = stage_last(explanation->target);
    const Code *llvm = backend_trace(writer->arena, stages[last], explanation->target, CODE_LLVM,
                                     explanation->compiler->diagnostics);
    if (!llvm)
        return false;
    json_open(&writer->json, "stages", '[');
    for (Stage stage = STAGE_TILE; stage <= last; stage++)
        write_listing(writer, stage_name(stage), listing_of_kernel(explanation, stages[stage]));
    write_listing(writer, "llvm", listing_of_llvm(explanation, llvm));
    write_listing(writer, "assembly", listing_of_assembly(explanation));
    json_close(&writer->json, ']');
    return true;
}

static void write_levels(PageWriter *writer)
{
    TileLevels levels = levels_find(writer->explanation);
    json_open(&writer->json, "levels", '[');
    EACH (level, levels) {
        json_open(&writer->json, NULL, '{');
        write_set(writer, "from", level.lines);
        level_write(writer->explanation->counts, &level, &writer->json);
        json_close(&writer->json, '}');
    }
    json_close(&writer->json, ']');
}

/* These come last, once everything that names a line has been written. */
static void write_sources(PageWriter *writer)
{
    Json *json = &writer->json;
    json_open(json, "files", '[');
    EACH (file, writer->files) {
        json_open(json, NULL, '{');
        json_string(json, "path", file->source->path);
        json_open(json, "lines", '[');
        EACH (start, file->starts) {
            const char *text = file->source->text + start;
            json_string(json, NULL, arena_string(writer->arena, text, strcspn(text, "\r\n")));
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "sets", '[');
    EACH (set, writer->sets) {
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
    PageWriter writer = {explanation,
                         arena,
                         {{.arena = arena}},
                         .files_by_text = {.arena = arena},
                         .set_numbers = {.arena = arena}};
    const Algorithm *algorithm = explanation->variant.bounds->algorithm;
    writer_file(&writer, algorithm->source);
    if (explanation->variant.source)
        writer_file(&writer, explanation->variant.source);

    json_open(&writer.json, NULL, '{');
    json_string(&writer.json, "name", algorithm->name);
    json_string(&writer.json, "title", explanation->title);
    write_loop_table(&writer, explanation->loop_table);
    write_arrays(&writer);
    write_advice(&writer);
    if (explanation->profile)
        write_profile(&writer, explanation->profile);
    write_levels(&writer);
    write_history(&writer);
    if (!write_stages(&writer))
        return NULL;
    write_sources(&writer);
    json_close(&writer.json, '}');
    return page_create("explain", &writer.json);
}
