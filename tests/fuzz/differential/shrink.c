/* Makes a faulty case small. It edits the text blindly, and lets the compiler throw out the edits
 * that make no sense. */
#include "fuzz/differential/fuzz.h"

#include <ctype.h>
#include <string.h>

enum { SECONDS_IN_ALL = 20, SECONDS_EACH = 5 }; /* of processor time */

/* Whether two faults seem to have one cause. */
static bool faults_alike(const char *a, const char *b)
{
    /* The kind comes before the first colon, and an internal error's place before the third. */
    size_t length = strcspn(a, ":\n");
    for (int more = strncmp(a, "tegel:", 6) == 0 ? 2 : 0; more > 0 && a[length]; more--)
        length += 1 + strcspn(a + length + 1, ":\n");
    return strncmp(a, b, length) == 0;
}

typedef struct {
    Arena *arena;
    Program best, candidate;
    const char *fault;
    bool edits_schedule;
    double end;
} Shrinker;

static const char *judge_candidate(void *context)
{
    Shrinker *shrinker = context;
    isolate_allow(SECONDS_EACH);
    return program_judge(shrinker->arena, shrinker->candidate, false);
}

static const char *text_of(const Shrinker *shrinker)
{
    return shrinker->edits_schedule ? shrinker->best.schedule : shrinker->best.algorithm;
}

/* Keeps the edit of [start, end) if the fault survives it. */
static bool try_edit(Shrinker *shrinker, int start, int end, const char *with, int length)
{
    const char *text = text_of(shrinker);
    if (length >= end - start || isolate_seconds() > shrinker->end)
        return false;
    shrinker->candidate = shrinker->best;
    *(shrinker->edits_schedule ? &shrinker->candidate.schedule : &shrinker->candidate.algorithm) =
        arena_format(shrinker->arena, "%.*s%.*s%s", start, text, length, with, text + end);
    const char *fault = isolate(shrinker->arena, judge_candidate, shrinker);
    if (!fault || !faults_alike(shrinker->fault, fault))
        return false;
    shrinker->best = shrinker->candidate;
    shrinker->fault = fault;
    return true;
}

static void drop_lines(Shrinker *shrinker)
{
    for (int end = (int)strlen(text_of(shrinker)), start; end > 0; end = start) {
        for (start = end - 1; start > 0 && text_of(shrinker)[start - 1] != '\n';)
            start--;
        try_edit(shrinker, start, end, "", 0);
    }
}

/* Where the name, number or bracket at `start` ends, with all brackets that follow it. */
static int term_end(const char *text, int start)
{
    int at = start, depth = 0;
    if (at > 0 && isalnum(text[at - 1]))
        return start;
    while (isalnum(text[at]))
        at++;
    for (; text[at] && (depth || strchr("([{", text[at])); at++)
        depth += !!strchr("([{", text[at]) - !!strchr(")]}", text[at]);
    return at;
}

/* Puts in a term's place one of the terms just inside it, or 1. */
static bool shrink_term(Shrinker *shrinker, int start, int end)
{
    const char *text = text_of(shrinker);
    const char *open = strpbrk(text + start, "([{");
    /* What keeps sums exact and hides a NaN's bits has to stay. */
    if (!open || open >= text + end || strncmp(text + start, "whole", 5) == 0 ||
        strncmp(text + start, "number", 6) == 0)
        return false;
    if (try_edit(shrinker, start, end, "1", 1))
        return true;
    for (int at = (int)(open - text) + 1; at < end; at++) {
        int inner_end = term_end(text, at);
        if (inner_end == at)
            continue;
        if (try_edit(shrinker, start, end, text + at, inner_end - at))
            return true;
        at = inner_end - 1;
    }
    return false;
}

/* Drops a clause, or the last of a list or of a sum: from `start` to the end of its bracket. */
static bool drop_rest(Shrinker *shrinker, int start)
{
    static const char *const openings[] = {" where ", " pad ", " along ", " + ",
                                           " - ",     " * ",   ", r"};
    const char *text = text_of(shrinker);
    for (int i = 0; i < COUNT_OF(openings); i++) {
        if (strncmp(text + start, openings[i], strlen(openings[i])) != 0)
            continue;
        int end = start + 1;
        while (text[end] && !strchr(")]},\n", text[end]) && strncmp(text + end, " for ", 5) != 0)
            end = term_end(text, end) > end ? term_end(text, end) : end + 1;
        return try_edit(shrinker, start, end, "", 0);
    }
    return false;
}

static void shrink_terms(Shrinker *shrinker)
{
    bool on_the_right = shrinker->edits_schedule;
    for (int at = 0; text_of(shrinker)[at]; at++) {
        const char *text = text_of(shrinker);
        if (strncmp(text + at, "\nfn ", 4) == 0 || strncmp(text + at, "\nconst ", 7) == 0)
            at += (int)strcspn(text + at + 1, "\n");
        on_the_right = text[at] == '=' || (on_the_right && text[at] != '\n');
        while (drop_rest(shrinker, at) ||
               (on_the_right && !shrinker->edits_schedule &&
                shrink_term(shrinker, at, term_end(text_of(shrinker), at)))) {
        }
    }
}

Program program_shrink(Arena *arena, Program program, const char **fault)
{
    Shrinker shrinker = {arena, program, program, .end = isolate_seconds() + SECONDS_IN_ALL};
    /* With every check made, another may see the fault first. */
    shrinker.fault = isolate(arena, judge_candidate, &shrinker);
    if (!shrinker.fault)
        return program;
    for (Program before = {0}; before.algorithm != shrinker.best.algorithm ||
                               before.schedule != shrinker.best.schedule;) {
        before = shrinker.best;
        for (int part = 0; part < 4; part++) {
            shrinker.edits_schedule = part % 2 == 0;
            (part < 2 ? drop_lines : shrink_terms)(&shrinker);
        }
    }
    *fault = shrinker.fault;
    return shrinker.best;
}
